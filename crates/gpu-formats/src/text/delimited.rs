//! CSV, TSV and the like, as programs, spreadsheets and people save them. The layout is judged from the
//! first rows, and then every row must fit it.

use std::collections::HashSet;

use super::Text;
use super::delimiter::find_delimiter;
use super::header::{Sample, has_every_name, is_lone_header};
use super::rows::{Row, Rows};
use super::sums::Sums;
use super::totals::Totals;
use crate::error::{NO_ROWS, Result, counted, quoted, refuse};
use crate::table::cells::{Cell, consecutive_start, count_values, is_word};
use crate::table::number::{Numbers, is_number};
use crate::table::{LeftOut, Records};
use crate::{LabelColumn, ReadOptions, Table};

/// Of skipped lines and of blank rows, this many are reported.
const MAX_REPORTED: usize = 100;

pub fn open(text: Text, options: &ReadOptions) -> Result<Table> {
    let delimiter = find_delimiter(&text, options.decimal_mark)?;
    let (rows, outcome) = Rows::new(&text, delimiter)?.sample();
    outcome?;
    let (comments, rows): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.is_comment);
    let lone_header = match &rows[..] {
        [] if options.header != Some(false) => comments.last(),
        [row] if is_lone_header(row, options) => Some(row),
        _ => None,
    };
    if let Some(header) = lone_header {
        let sampled = comments.len() + rows.len();
        if Rows::new(&text, delimiter)?.has_more_than(sampled)? {
            refuse!("it has no rows of numbers in its first {}", counted(sampled, "line"));
        }
        if options.matching.as_ref().is_some_and(|names| !has_every_name(header, names)) {
            let line = text.line_at(header.end);
            let first = quoted(header.cell(0));
            refuse!(
                "line {line}: it begins {first} and is not known as the header of the other tables, and no rows follow it"
            );
        }
        refuse!("{NO_ROWS}");
    }
    let sample = Sample::new(&rows)?;
    let header_row = sample.find_header(&text, options)?;
    let (above, body) = rows.split_at(sample.data_start(header_row));
    if body.is_empty() {
        refuse!("it has no rows of numbers below its header");
    }
    let header = match header_row {
        Some(at) => Some(rows[at].clone()),
        None => sample.header_in_comments(&comments, &body[0]),
    };
    let names = match &header {
        Some(header) => column_names(header, sample.typical, body, delimiter),
        None => vec![String::new(); sample.typical.extent()],
    };
    let skipped = (0..above.len()).filter(|&at| sample.might_be_data(at, header_row));
    let layout = Layout {
        delimiter,
        width: names.len(),
        value_cells: sample.typical.value_cells(),
        start: above.last().map_or(0, |row| row.end),
        skipped_lines: skipped.take(MAX_REPORTED).map(|at| text.line_at(above[at].end)).collect(),
        label_column: match &options.label_column {
            Some(LabelColumn::At(column)) => Some(*column),
            Some(LabelColumn::Named(name)) => {
                names.iter().position(|other| other.to_lowercase() == name.to_lowercase())
            }
            _ => None,
        },
        header,
        checks_totals: !options.keep_totals,
        empty_sums: Sums::new(body, options.decimal_mark),
    };
    let has_header = layout.header.is_some();
    if has_header && options.header.is_none() {
        // The header may be a title after all.
        layout.expect_width(&body[0], &text).map_err(|error| error.suggest_option("header"))?;
    }
    let numbers =
        Numbers { mark: options.decimal_mark, prefers_point: matches!(delimiter, b',' | b' ') };
    let records = Delimited { pass: Pass::new(&text, &layout)?, text, layout };
    Table::infer(records, names, has_header, numbers, options)
}

fn column_names(header: &Row, typical: &Row, body: &[Row], delimiter: u8) -> Vec<String> {
    let mut names: Vec<_> = header.cells.iter().take(header.extent()).map(String::from).collect();
    // R gives the column of row names no cell in the header. A decimal comma also adds a cell to a row.
    let mut seen = HashSet::new();
    let is_row_name = |cell| {
        seen.insert(cell)
            && (is_word(cell) || (delimiter != b',' && consecutive_start([cell]).is_some()))
    };
    let mut firsts = body.iter().map(|row| row.cell(0));
    let is_one_short =
        header.cells.len() + 1 == typical.cells.len() && names.len() < typical.extent();
    if is_one_short && (consecutive_start(firsts.clone()) == Some(1) || firsts.all(is_row_name)) {
        names.insert(0, String::new());
    }
    names
}

/// What the first rows show of the whole table.
struct Layout {
    delimiter: u8,
    header: Option<Row>,
    width: usize,
    /// The cells of a typical row that hold values.
    value_cells: usize,
    /// Where the last row above the data ends.
    start: u64,
    skipped_lines: Vec<u64>,
    /// The caller has said that this column holds labels, so `Total` there is only one of them.
    label_column: Option<usize>,
    /// Whether the last row has yet to be checked for totals. One whole pass settles it.
    checks_totals: bool,
    /// What each pass starts from.
    empty_sums: Sums,
}

impl Layout {
    /// A row with too few cells or too many may have its values in the wrong columns.
    fn expect_width(&self, row: &Row, text: &Text) -> Result<()> {
        let len = row.cells.len();
        let width = self.width;
        let count = if len < width { len } else { row.extent().max(width) };
        if count != width {
            let line = text.line_at(row.end);
            let first = quoted(row.cell(0));
            let cells = counted(count, "cell");
            let model = if self.header.is_some() { "the header" } else { "the usual row" };
            refuse!("line {line}: it begins {first} and has {cells}; {model} has {width}");
        }
        Ok(())
    }

    /// Refuses a row whose lines would be whole rows, but for two stray quotes that join them.
    fn expect_quotes_closed(&self, row: &Row, text: &Text) -> Result<()> {
        const BREAKS: [char; 2] = ['\n', '\r'];
        if !row.cells.as_slice().contains(BREAKS) {
            return Ok(());
        }
        // The other cells may have delimiters within, so each gets a stand-in.
        let stand_in = |cell| match count_values(cell) {
            1.. => "0",
            0 if str::contains(cell, BREAKS) => cell,
            0 => "a",
        };
        let delimiter = char::from(self.delimiter);
        let cells: Vec<_> = row.cells.iter().map(stand_in).collect();
        let unquoted = cells.join(&delimiter.to_string()).replace("\r\n", "\n");
        let is_row = |line: &&str| {
            let mut row = Row::default();
            row.fill(line.split(delimiter), self.delimiter);
            row.cells.len() == self.width && row.value_cells() >= self.value_cells
        };
        let lines = unquoted.split(BREAKS);
        if lines.clone().filter(is_row).count() > 1 {
            let line = (text.line_at(row.end) + 1).saturating_sub(lines.count() as u64);
            refuse!("line {line}: a quote is not closed before the rows below it");
        }
        Ok(())
    }

    /// Files that were joined end to end repeat their header.
    fn repeats_header(&self, row: &Row) -> bool {
        self.header.as_ref().is_some_and(|header| {
            header.cells == row.cells && header.cells.iter().any(|cell| !is_number(cell))
        })
    }
}

struct Delimited {
    text: Text,
    layout: Layout,
    pass: Pass,
}

/// The state of one pass over the rows.
struct Pass {
    rows: Rows,
    row: Row,
    /// The next row is read into this, so that `row` is still the last row of data at the end.
    next: Row,
    count: u64,
    totals: Totals,
    sums: Sums,
    blank_rows: Vec<u64>,
}

impl Pass {
    fn new(text: &Text, layout: &Layout) -> Result<Self> {
        let rows = Rows::new(text, layout.delimiter)?;
        Ok(Self {
            rows,
            row: Row::default(),
            next: Row::default(),
            count: 0,
            totals: Totals::default(),
            sums: layout.empty_sums.clone(),
            blank_rows: Vec::new(),
        })
    }

    /// Refuses a table that ends in totals, unless their label is in the stated `label_column`.
    fn expect_no_totals(&self, label_column: Option<usize>, text: &Text) -> Result<()> {
        if self.count >= 3
            && let Some((end, column)) = self.totals.last
            && Some(column) != label_column
        {
            let line = text.line_at(end);
            refuse!(label_column: "line {line} seems to be a row of totals; remove it, or keep it by naming its column as that of the labels");
        }
        let has_stated_label = label_column.is_some_and(|at| !self.row.cell(at).is_empty());
        if !has_stated_label && let Some(summary) = self.sums.summary_in(&self.row) {
            let line = text.line_at(self.row.end);
            refuse!(keep_totals: "line {line} has the {summary} of the rows above it; remove it, unless it is data");
        }
        Ok(())
    }
}

impl Records for Delimited {
    fn restart(&mut self) -> Result<()> {
        self.pass = Pass::new(&self.text, &self.layout)?;
        Ok(())
    }

    fn advance(&mut self) -> Result<bool> {
        let Self { text, layout, pass } = self;
        while pass.rows.read(&mut pass.next, layout.width == 1)? {
            let row = &pass.next;
            if row.end > layout.start && !row.is_comment && !layout.repeats_header(row) {
                layout.expect_quotes_closed(row, text)?;
                layout.expect_width(row, text)?;
                if row.blank_above >= layout.width && pass.blank_rows.len() < MAX_REPORTED {
                    pass.blank_rows.push(pass.count);
                }
                if layout.checks_totals {
                    pass.totals.add(row);
                    pass.sums.add(row);
                }
                std::mem::swap(&mut pass.row, &mut pass.next);
                pass.count += 1;
                return Ok(true);
            }
        }
        if layout.checks_totals {
            pass.expect_no_totals(layout.label_column, text)?;
            layout.checks_totals = false;
        }
        Ok(false)
    }

    fn cell(&mut self, column: usize) -> Result<Cell<'_>> {
        Ok(Cell::Untyped(self.pass.row.cell(column)))
    }

    fn location(&self) -> String {
        format!("line {}", self.text.line_at(self.pass.row.end))
    }

    fn left_out(&self) -> LeftOut {
        let lines = self.layout.skipped_lines.clone();
        let blank_rows = self.pass.blank_rows.clone();
        LeftOut { lines, blank_rows, ..LeftOut::default() }
    }
}
