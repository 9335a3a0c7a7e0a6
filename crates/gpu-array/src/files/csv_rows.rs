//! The columns of a table, chosen by name.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::formats::NamedColumns;
use super::{DecimalMark, in_file, io_error};
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, GpuArray};

/// A CSV or TSV file with named columns, read in blocks of rows, so it need not fit in memory.
///
/// The delimiter, the decimal mark and the encoding are found from the file. Titles above the header,
/// blank rows and repeats of the header are skipped. Anything else that is not a number, or could be
/// two, is an error that gives its line. To read every column of numbers, with or without a header, use
/// a [`VectorFile`](super::VectorFile).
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
    path: PathBuf,
    table: NamedColumns,
    /// Why a read failed. It took rows that it did not give, so none can follow it.
    failure: Option<ArrOgpuErr>,
}

impl CsvRows {
    /// Opens a table that has a column called `key`, by which its header is told from a title.
    pub fn open(path: impl AsRef<Path>, key: &str) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(io_error(path))?;
        let table = NamedColumns::open(file, key).map_err(in_file(path))?;
        Ok(Self { path: path.into(), table, failure: None })
    }

    /// Sets the decimal mark, for a file whose numbers do not show it.
    pub fn set_decimal_mark(&mut self, mark: DecimalMark) {
        self.table.set_decimal_mark(mark);
    }

    /// The header's cells. Some may be empty.
    pub fn names(&self) -> &[String] {
        self.table.names()
    }

    /// The columns that have a name, or a value in the first rows.
    pub fn used_columns(&self) -> Vec<usize> {
        (0..self.names().len()).filter(|&column| self.table.is_used(column)).collect()
    }

    /// The columns whose first rows have words or dates, and no numbers.
    pub fn text_columns(&self) -> Vec<usize> {
        (0..self.names().len()).filter(|&column| self.table.is_text(column)).collect()
    }

    /// The position of the one column called `name`. Case counts only if it must.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.table.position(name).map_err(in_file(&self.path))
    }

    /// The `columns` of the next `rows` rows, or of as many as are left. Once a row has given an
    /// error, the file gives no more rows.
    pub fn read(
        &mut self,
        module: &ArrOgpuModule,
        columns: &[usize],
        rows: u32,
    ) -> Result<GpuArray<f64>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let block = self.table.read(columns, rows).map_err(in_file(&self.path)).and_then(
            |(values, rows)| module.array_from_slice(&values, &[rows, columns.len() as u32]),
        );
        // A column that is not there is refused before any row is taken.
        if columns.iter().all(|&column| column < self.names().len()) {
            self.failure = block.as_ref().err().cloned();
        }
        block
    }
}

impl fmt::Debug for CsvRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("CsvRows");
        fields.field("path", &self.path).field("names", &self.names()).finish_non_exhaustive()
    }
}
