//! The columns of a table, chosen by name or by number.

use std::fmt;
use std::path::Path;

use gpu_formats::{Contents, Kind, Scalar, Table};

use super::load::Reader;
use super::{DecimalMark, Format, InputFile, LeftOut, ReadOptions, VectorFile, in_file};
use crate::core::Mode;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, DType, GpuArray};

/// Chosen columns of a table, read in blocks of rows and in one pass, so it need not fit in memory.
///
/// It reads every [`Format`], by the same rules as a [`VectorFile`] does. The columns of an array, and
/// of a table with no header, have only numbers.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("flats.csv");
/// std::fs::write(&path, "city,area,price\nOslo,40,310.5\nRome,65,280\n")?;
/// let mut table = gpu_array::CsvRows::open(&path, "price")?;
/// let columns = [table.position("price")?, table.position("area")?];
/// assert_eq!(table.read(&module, &columns, 100)?.to_vec()?, [310.5, 40.0, 280.0, 65.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct CsvRows {
    input: InputFile,
    options: ReadOptions,
    format: Format,
    rows: Rows,
    names: Vec<String>,
    /// Why a read failed. It consumed rows that it did not return, so every later read fails too.
    failure: Option<ArrOgpuErr>,
}

enum Rows {
    Table(Box<Table>),
    Array(Box<VectorFile>),
}

impl CsvRows {
    /// Opens a table that has a column called `key`, by which its header is told from a title.
    pub fn open(path: impl AsRef<Path>, key: &str) -> Result<Self> {
        let table =
            Self::from_input(&InputFile::open(path)?, &ReadOptions::default().header_name(key))?;
        table.position(key)?;
        Ok(table)
    }

    /// Opens a table with `options`. An array of one axis is one column.
    pub fn from_input(input: &InputFile, options: &ReadOptions) -> Result<Self> {
        let (format, contents) =
            gpu_formats::open(&input.0, options).map_err(in_file(input.path()))?;
        let (names, rows) = match contents {
            Contents::Table(table) => {
                let names = table.columns().iter().map(|column| column.name.clone()).collect();
                (names, Rows::Table(table.into()))
            }
            Contents::Tensor(tensor) => {
                let reader = Reader { input: input.clone(), format, tensor };
                let array = VectorFile::new(reader, options, |len| [len, 1])?;
                (vec![String::new(); array.dim()], Rows::Array(array.into()))
            }
        };
        Ok(Self {
            input: input.clone(),
            options: options.clone(),
            format,
            rows,
            names,
            failure: None,
        })
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        self.input.path()
    }

    /// The format that it is read in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of rows, if the file is an array. A table's is known only once they are read.
    pub fn rows(&self) -> Option<usize> {
        match &self.rows {
            Rows::Table(_) => None,
            Rows::Array(array) => Some(array.rows()),
        }
    }

    /// Sets the decimal mark, for a file whose numbers do not show it.
    pub fn set_decimal_mark(&mut self, mark: DecimalMark) {
        if let Rows::Table(table) = &mut self.rows {
            table.set_decimal_mark(mark);
        }
    }

    /// The name of each of the file's columns. Some may be empty.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns that have a name, or a value in the first rows.
    pub fn used_columns(&self) -> Vec<usize> {
        let is_blank = |at: usize| self.table().is_some_and(|table| table.columns()[at].is_blank());
        (0..self.names.len()).filter(|&at| !is_blank(at)).collect()
    }

    /// The columns of words, dates or codes.
    pub fn text_columns(&self) -> Vec<usize> {
        let columns = self.table().map(Table::columns).unwrap_or_default();
        (0..columns.len()).filter(|&at| columns[at].kind == Kind::Text).collect()
    }

    /// The columns that the options chose. Without a choice, those of numbers, booleans and vectors, and
    /// not those of ids, labels or text.
    pub fn value_columns(&self) -> Result<Vec<usize>> {
        match self.table() {
            Some(table) => table.value_columns(&self.options).map_err(in_file(self.path())),
            None if self.options.chosen_columns().is_empty() => Ok(self.used_columns()),
            None => self.options.chosen_columns().iter().map(|name| self.position(name)).collect(),
        }
    }

    /// The position of the one column called `name`, where case counts only if it must. Failing that,
    /// `name` may be a number from 1, which counts all the file's columns.
    pub fn position(&self, name: &str) -> Result<usize> {
        let count = self.names.len();
        match (self.table(), name.parse::<usize>()) {
            (Some(table), _) => table.position(name).map_err(in_file(self.path())),
            (None, Ok(number @ 1..)) if number <= count => Ok(number - 1),
            (None, _) => Err(self.bad(format!(
                "no column is called {name:?}: it is an array, so give a number from 1 to {count}"
            ))),
        }
    }

    /// Makes [`read`](Self::read) give indicator columns for those of `terms` that hold text, as R's
    /// models do: one for each level but the alphabetically first, which is the baseline. Without an
    /// `intercept`, the first such column needs no baseline.
    ///
    /// The levels are those of the rows that lack nothing in `terms` or `others`. Finding them takes a
    /// pass over the table, so call this before reading.
    pub fn use_indicators(
        &mut self,
        terms: &[usize],
        others: &[usize],
        intercept: bool,
    ) -> Result<()> {
        let Rows::Table(table) = &mut self.rows else { return Ok(()) };
        let outcome = table.use_indicators(terms, others, intercept).map_err(in_file(self.path()));
        self.failure = outcome.clone().err();
        outcome
    }

    /// A name for each value that [`read`](Self::read) gives for `columns`: `area`, `city=Oslo`,
    /// `embedding[0]`, or a column's number from 1.
    pub fn value_names(&self, columns: &[usize]) -> Vec<String> {
        let names = |&column: &usize| match self.table() {
            Some(table) => table.value_names(column),
            None => vec![column.saturating_add(1).to_string()],
        };
        columns.iter().flat_map(names).collect()
    }

    /// The parts of a table that are not in the columns that were `used`.
    pub fn left_out(&self, used: &[usize]) -> LeftOut {
        self.table().map(|table| table.left_out(used)).unwrap_or_default()
    }

    /// The `columns` of the next `rows` rows, or of as many as are left. Once a row has given an
    /// error, the file gives no more rows.
    pub fn read(
        &mut self,
        module: &ArrOgpuModule,
        columns: &[usize],
        rows: u32,
    ) -> Result<GpuArray<f64>> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if let Some(column) = columns.iter().find(|&&column| column >= self.names.len()) {
            return Err(self.bad(format!("it has no column {column}")));
        }
        let block = match &mut self.rows {
            Rows::Table(table) => read_table(table, self.input.path(), module, columns, rows),
            Rows::Array(array) => read_array(array, module, columns, rows),
        };
        self.failure = block.as_ref().err().cloned();
        block
    }

    fn table(&self) -> Option<&Table> {
        match &self.rows {
            Rows::Table(table) => Some(table),
            Rows::Array(_) => None,
        }
    }

    fn bad(&self, reason: String) -> ArrOgpuErr {
        ArrOgpuErr::BadFile { path: self.path().into(), reason }
    }
}

fn read_table(
    table: &mut Table,
    path: &Path,
    module: &ArrOgpuModule,
    columns: &[usize],
    rows: u32,
) -> Result<GpuArray<f64>> {
    let mut bytes = Vec::new();
    let rows =
        table.read(columns, rows.into(), Scalar::F64, &mut bytes).map_err(|error| match error {
            gpu_formats::Error::Missing(reason) => {
                ArrOgpuErr::AmbiguousFile { path: path.into(), reason, option: "allow_missing" }
            }
            other => in_file(path)(other),
        })?;
    let shape = [rows as usize, table.width(columns)];
    GpuArray::adopt(module.factory(Mode::Typed)?.upload_bytes(DType::F64, &bytes, &shape)?)
}

fn read_array(
    array: &mut VectorFile,
    module: &ArrOgpuModule,
    columns: &[usize],
    rows: u32,
) -> Result<GpuArray<f64>> {
    let block = array.read(module, rows)?;
    if columns.iter().copied().eq(0..array.dim()) {
        return Ok(block);
    }
    let columns: Vec<_> = columns.iter().map(|&column| column as u32).collect();
    block.take(&module.array_from_slice(&columns, &[columns.len() as u32])?, 1)
}

impl fmt::Debug for CsvRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("CsvRows");
        fields.field("path", &self.path()).field("names", &self.names).finish_non_exhaustive()
    }
}
