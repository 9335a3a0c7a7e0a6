//! Named, typed columns. Text, Parquet and word vectors are all read as a `Table`, so that one set of rules
//! says which columns are values, whatever the format and the command.

mod categories;
pub mod cells;
mod choice;
mod kinds;
mod matrix;
pub mod names;
pub mod number;
mod values;

use std::collections::BTreeMap;
use std::{fmt, io};

use categories::Levels;
use cells::Cell;
pub use kinds::{Column, Kind};
pub use number::DecimalMark;
use number::Numbers;
use values::Parser;

use crate::error::{Error, Result, counted, listed, quoted, refuse};
use crate::{LabelColumn, ReadOptions, Scalar};

/// A table's layout and types are judged from this many rows, or from those in this many bytes.
pub const SAMPLE_ROWS: usize = 10_000;
pub const SAMPLE_BYTES: usize = 1 << 20;

/// The rows of a table, as a cursor that each format implements. It starts before the first row.
pub trait Records: Send + Sync {
    /// Goes back to before the first row.
    fn restart(&mut self) -> Result<()>;

    /// Moves to the next row, if there is one.
    fn advance(&mut self) -> Result<bool>;

    fn cell(&mut self, column: usize) -> Result<Cell<'_>>;

    /// Where the row is, for a message: "line 7". This may be slow.
    fn location(&self) -> String;

    /// The number of rows, if it is known without a pass over them.
    fn rows(&self) -> Option<u64> {
        None
    }

    /// Whether the column's type shows that `f32` holds its values exactly.
    fn fits_f32(&self, _column: usize) -> bool {
        false
    }

    /// What the file has besides these rows and columns, as far as it has been read.
    fn left_out(&self) -> LeftOut {
        LeftOut::default()
    }
}

/// The parts of a table that are not among the values that were read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// Each column's name, or else its number from 1. The column of labels is one of them.
    pub columns: Vec<String>,
    /// The lines, from 1, that were taken for units or for notes with numbers in them.
    pub lines: Vec<u64>,
    /// The first few blank rows that might have been rows of missing values, each as the number of rows above it.
    pub blank_rows: Vec<u64>,
}

/// A table, which is read a row at a time.
pub struct Table {
    records: Box<dyn Records>,
    columns: Vec<Column>,
    has_header: bool,
    parser: Parser,
    /// The column of labels that the caller has named.
    stated_label: Option<usize>,
    /// The columns with no name, and nothing in the first rows.
    blank: Vec<usize>,
    /// The columns of text that are read as indicators.
    categories: BTreeMap<usize, Levels>,
    rows_read: u64,
}

impl Table {
    /// Finds the types of the columns from the first rows. Each column has a name, which may be empty.
    pub(crate) fn infer(
        mut records: impl Records + 'static,
        names: Vec<String>,
        has_header: bool,
        numbers: Numbers,
        options: &ReadOptions,
    ) -> Result<Self> {
        let columns = kinds::infer(&mut records, names, has_header)?;
        let mut table = Self { has_header, ..Self::new(records, columns, numbers) };
        table.parser.allow_missing = options.allow_missing;
        match &options.label_column {
            None => {}
            Some(LabelColumn::None) => table.treat_as_numbers(&[Kind::Id, Kind::NumberOrLabel]),
            Some(LabelColumn::Named(name)) => table.set_label(table.position(name))?,
            Some(LabelColumn::At(position)) => table.set_label(table.expect_column(*position))?,
        }
        Ok(table)
    }

    /// A table with no header, whose format gives its types.
    pub(crate) fn new(
        records: impl Records + 'static,
        columns: Vec<Column>,
        numbers: Numbers,
    ) -> Self {
        Self {
            records: Box::new(records),
            blank: (0..columns.len()).filter(|&at| columns[at].is_blank()).collect(),
            columns,
            has_header: false,
            parser: Parser { numbers, allow_missing: false },
            stated_label: None,
            categories: BTreeMap::new(),
            rows_read: 0,
        }
    }

    fn set_label(&mut self, column: Result<usize>) -> Result<()> {
        self.stated_label = Some(column.map_err(|error| error.suggest_option("label_column"))?);
        self.treat_as_numbers(&[Kind::NumberOrLabel]);
        Ok(())
    }

    fn treat_as_numbers(&mut self, kinds: &[Kind]) {
        for column in self.columns.iter_mut().filter(|column| kinds.contains(&column.kind)) {
            column.kind = Kind::Number;
        }
    }

    /// Every column of the file, in its order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// A column's name, or if it has none, its number from 1.
    pub fn title(&self, column: usize) -> String {
        match self.columns.get(column) {
            Some(Column { name, .. }) if !name.is_empty() => name.clone(),
            _ => column.saturating_add(1).to_string(),
        }
    }

    /// The one column called `name`, where case counts only if it must. Failing that, `name` may be a
    /// number from 1.
    pub fn position(&self, name: &str) -> Result<usize> {
        let named = |is_same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.columns.len()).filter(|&at| is_same(&self.columns[at].name)).collect()
        };
        let mut found = named(&|other| other == name);
        if found.is_empty() {
            let name = name.trim().to_lowercase();
            found = named(&|other| other.to_lowercase() == name);
        }
        match (&found[..], name.parse::<usize>()) {
            ([column], _) => Ok(*column),
            ([_, _, ..], _) => refuse!("more than one column is called {name:?}"),
            ([], Ok(number @ 1..)) => self.expect_column(number - 1),
            _ if self.has_header => {
                let names = listed(self.columns.iter().map(|column| &column.name));
                refuse!("no column is called {name:?}: the header is {names}")
            }
            _ => refuse!(
                "no column is called {name:?}: it has no header, so give a number from 1 to {}",
                self.columns.len()
            ),
        }
    }

    fn expect_column(&self, column: usize) -> Result<usize> {
        let count = self.columns.len();
        if column >= count {
            refuse!("it has no such column: it has {}", counted(count, "column"));
        }
        Ok(column)
    }

    /// Sets the decimal mark, for a file whose numbers do not show it.
    pub fn set_decimal_mark(&mut self, mark: DecimalMark) {
        self.parser.numbers.mark = Some(mark);
    }

    /// A name for each value that [`read`](Self::read) gives for `column`.
    pub fn value_names(&self, column: usize) -> Vec<String> {
        let title = self.title(column);
        match (self.columns.get(column).map(|column| column.kind), self.categories.get(&column)) {
            (_, Some(levels)) => {
                levels.indicated().map(|level| format!("{title}={level}")).collect()
            }
            (Some(Kind::Vector(len)), _) => (0..len).map(|at| format!("{title}[{at}]")).collect(),
            _ => vec![title],
        }
    }

    /// The number of values that [`read`](Self::read) gives for each row of `columns`.
    pub fn width(&self, columns: &[usize]) -> usize {
        let width = |at: &usize| match (self.columns.get(*at), self.categories.get(at)) {
            (_, Some(levels)) => levels.indicated().len(),
            (Some(Column { kind: Kind::Vector(len), .. }), _) => *len,
            _ => 1,
        };
        columns.iter().map(width).sum()
    }

    /// Appends the values in `columns` of the next `rows` rows to `out`, as elements of the type
    /// `scalar`. Returns the number of rows, which is less only at the end.
    pub fn read(
        &mut self,
        columns: &[usize],
        rows: u64,
        scalar: Scalar,
        out: &mut Vec<u8>,
    ) -> Result<u64> {
        for &column in columns {
            self.expect_column(column)?;
        }
        self.learn_decimal_mark(columns);
        let row_bytes = self.width(columns).saturating_mul(scalar.size());
        for row in 0..rows {
            out.try_reserve(row_bytes).map_err(io::Error::from)?;
            if !self.advance()? {
                return Ok(row);
            }
            self.append_row(columns, scalar, out)?;
        }
        Ok(rows)
    }

    /// The cells of `column` in `rows`, which must ascend. Reading then starts again from the first row.
    pub fn texts(&mut self, column: usize, rows: &[u64]) -> Result<Vec<String>> {
        self.expect_column(column)?;
        self.restart()?;
        let mut texts = Vec::with_capacity(rows.len());
        for &row in rows {
            while self.rows_read <= row && self.advance()? {}
            if self.rows_read.checked_sub(1) != Some(row) {
                refuse!("it has no row {row}, or the rows that were asked for do not ascend");
            }
            texts.push(self.records.cell(column)?.text().into_owned());
        }
        self.restart()?;
        Ok(texts)
    }

    /// All that is not in the columns that were `used`. Columns with no name and no cell do not count.
    pub fn left_out(&self, used: &[usize]) -> LeftOut {
        let mut is_left_out: Vec<_> =
            self.columns.iter().map(|column| !column.is_blank()).collect();
        for &column in used.iter().filter(|&&column| column < self.columns.len()) {
            is_left_out[column] = false;
        }
        let mut left_out = self.records.left_out();
        let titles = (0..self.columns.len()).filter(|&at| is_left_out[at]).map(|at| self.title(at));
        left_out.columns.splice(..0, titles);
        left_out
    }

    /// Takes the mark from the columns that are to be read, or else from any others of numbers.
    fn learn_decimal_mark(&mut self, columns: &[usize]) {
        if self.parser.numbers.mark.is_none() {
            let chosen = columns.iter().map(|&at| &self.columns[at]);
            self.parser.numbers.mark = (chosen.chain(&self.columns))
                .filter(|column| column.kind != Kind::Text)
                .find_map(|column| column.decimal_mark);
        }
    }

    fn restart(&mut self) -> Result<()> {
        self.rows_read = 0;
        self.records.restart()
    }

    fn advance(&mut self) -> Result<bool> {
        let has_row = self.records.advance()?;
        self.rows_read += u64::from(has_row);
        Ok(has_row)
    }

    fn append_row(&mut self, columns: &[usize], scalar: Scalar, out: &mut Vec<u8>) -> Result<()> {
        for &column in columns {
            let cell = self.records.cell(column)?;
            let kind = self.columns[column].kind;
            let outcome = match self.categories.get(&column) {
                Some(levels) => levels.append(cell, &self.parser, scalar, out),
                None => self.parser.append(cell, kind, scalar, out),
            };
            if let Err(error) = outcome {
                let is_word = cells::is_word(&cell.text());
                return Err(self.explain(error, column, is_word));
            }
        }
        self.expect_blanks()
    }

    /// A column with no name that is blank in the first rows is not reported, so it must hold no values.
    fn expect_blanks(&mut self) -> Result<()> {
        for &column in &self.blank {
            if cells::count_values(&self.records.cell(column)?.text()) > 0 {
                refuse!(
                    "{} has a value, and is empty in the first rows",
                    self.cell_location(column)
                );
            }
        }
        Ok(())
    }

    /// Adds a cell's location to its error. If the cell is a word, it also suggests the option that may be missing.
    fn explain(&self, mut error: Error, column: usize, is_word: bool) -> Error {
        let mut filled = (0..self.columns.len()).filter(|&at| !self.columns[at].is_blank());
        let may_be_labels = filled.next() == Some(column) && filled.next().is_some();
        if is_word && self.columns[column].kind == Kind::Number {
            if !self.has_header && self.rows_read == 1 {
                error = error.suggest_option("header");
            } else if may_be_labels && self.stated_label.is_none() {
                error = error.suggest_option("label_column");
            }
        }
        error.at(self.cell_location(column))
    }

    fn cell_location(&self, column: usize) -> String {
        match self.columns[column].name.as_str() {
            "" => format!("{}: column {}", self.records.location(), column + 1),
            name => format!("{}: column {}", self.records.location(), quoted(name)),
        }
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("columns", &self.columns).finish_non_exhaustive()
    }
}
