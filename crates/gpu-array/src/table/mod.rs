//! Tables of numbers in delimited text, as spreadsheets and people write them.

mod dialect;
mod number;

use std::fmt;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, Reader};
use dialect::Dialect;
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use number::DecimalMark;

use crate::error::{ArrOgpuErr, Result};
use crate::npy::io_error;
use crate::{ArrOgpuModule, GpuArray};

/// The bytes that a table's layout is judged from.
const SAMPLE: u64 = 1 << 20;

/// A CSV or TSV file with named columns, read in blocks of rows, so it need not fit in memory.
///
/// The delimiter, the decimal mark and the encoding are found from the file. Titles above the header,
/// blank rows and repeats of the header are skipped. Anything else that is not a number, or could be
/// two, is an error that gives its line.
pub struct CsvRows {
    path: PathBuf,
    dialect: Dialect,
    reader: Reader<Box<dyn Read + Send>>,
    names: Vec<String>,
    /// The first rows below the header.
    sample: Vec<Vec<String>>,
    decimal: Option<DecimalMark>,
}

impl CsvRows {
    /// Opens a table that has a column called `key`, by which its header is told from a title.
    pub fn open(path: impl AsRef<Path>, key: &str) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(io_error(path))?;
        let mut text = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        let mut start = Vec::new();
        text.by_ref().take(SAMPLE).read_to_end(&mut start).map_err(io_error(path))?;
        let bad = |reason: &str| ArrOgpuErr::BadFile { path: path.into(), reason: reason.into() };
        if start.contains(&0) {
            return Err(bad("it is not text; save it as CSV"));
        }

        let dialect = Dialect::of(&start);
        let mut sample = dialect.rows(&start);
        let header = dialect::header(&sample, key).ok_or_else(|| bad("it is empty"))?;
        let names = sample.drain(..=header).next_back().unwrap_or_default();
        if start.len() as u64 == SAMPLE {
            // It may be cut short.
            sample.pop();
        }
        // With a last terminator, the reader is always on the line after the row that it gave.
        let whole = Cursor::new(start).chain(text).chain(Cursor::new([dialect.terminator]));
        let reader = dialect.reader(Box::new(whole) as _);
        let mut table = Self { path: path.into(), dialect, reader, names, sample, decimal: None };
        table.position(key)?;
        for _ in 0..=header {
            table.advance(&mut ByteRecord::new())?;
        }
        Ok(table)
    }

    /// Sets the decimal mark, for a file whose numbers do not show it.
    pub fn set_decimal_mark(&mut self, mark: DecimalMark) {
        self.decimal = Some(mark);
    }

    /// The header's cells. Some may be empty.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns that have a name, or a value in the first rows.
    pub fn used_columns(&self) -> Vec<usize> {
        let mut columns = Vec::from_iter(0..self.names.len());
        let rows = || self.sample.iter().chain([&self.names]);
        columns.retain(|&column| rows().any(|row| row.get(column).is_some_and(|x| !x.is_empty())));
        columns
    }

    /// The position of the one column called `name`. Case counts only if it must.
    pub fn position(&self, name: &str) -> Result<usize> {
        let names = &self.names;
        let found = dialect::position(names, name).ok_or_else(|| {
            self.bad(format!("no column is called {name:?}: the header is {names:?}"))
        })?;
        if names[found + 1..].contains(&names[found]) {
            return Err(self.bad(format!("more than one column is called {name:?}")));
        }
        Ok(found)
    }

    /// The `columns` of the next `rows` rows, or of as many as are left.
    pub fn read(
        &mut self,
        module: &ArrOgpuModule,
        columns: &[usize],
        rows: u32,
    ) -> Result<GpuArray<f64>> {
        if let Some(column) = columns.iter().find(|&&column| column >= self.names.len()) {
            return Err(self.bad(format!("it has no column {column}")));
        }
        self.decimal = self.decimal.or_else(|| {
            let cells = self.sample.iter().flat_map(|row| columns.iter().flat_map(|&i| row.get(i)));
            cells.into_iter().find_map(|cell| DecimalMark::shown_by(cell))
        });
        let (mut values, mut count, mut record) = (Vec::new(), 0, ByteRecord::new());
        while count < rows && self.advance(&mut record)? {
            let cells = self.dialect.cells(&record);
            if cells.iter().all(|cell| cell.is_empty()) || cells == self.names {
                continue;
            }
            self.check_row(&cells)?;
            for &column in columns {
                let value = self.number(cells.get(column).map_or("", |cell| cell));
                let name = &self.names[column];
                values.push(value.map_err(|why| self.bad_line(format!("column {name:?} {why}")))?);
            }
            count += 1;
        }
        module.array_from_slice(&values, &[count, columns.len() as u32])
    }

    fn advance(&mut self, record: &mut ByteRecord) -> Result<bool> {
        self.reader.read_byte_record(record).map_err(|error| io_error(&self.path)(error.into()))
    }

    /// A row with too few cells or too many may have its values under the wrong names.
    fn check_row(&self, cells: &[impl AsRef<str>]) -> Result<()> {
        let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut cells = cells.iter().map(AsRef::as_ref);
        let (count, first) = (cells.len(), cells.clone().next().unwrap_or(""));
        if count < named || cells.clone().skip(named).any(|cell| !cell.is_empty()) {
            let reason =
                format!("it begins {first:?} and has {count} cells; the header has {named}");
            return Err(self.bad_line(reason));
        }
        if cells.any(|cell| cell.eq_ignore_ascii_case("total")) {
            return Err(self.bad_line("it is a row of totals; remove it".into()));
        }
        Ok(())
    }

    fn number(&mut self, text: &str) -> Result<f64, String> {
        let usual = self.dialect.delimiter == b',' && !text.contains(',');
        let mark = self.decimal.or(usual.then_some(DecimalMark::Point));
        if let Some(value) = mark.and_then(|mark| mark.parse(text)) {
            return Ok(value);
        }
        match ([DecimalMark::Point, DecimalMark::Comma].map(|mark| mark.parse(text)), mark) {
            _ if text.is_empty() => Err("is empty".into()),
            ([None, None], _) => Err(format!("has {text:?}, which is not a finite number")),
            (_, Some(mark)) => {
                Err(format!("has {text:?}, but the decimal mark is a {}", mark.name()))
            }
            ([Some(x), Some(y)], None) if x != y => {
                Err(format!("has {text:?}, which may be {x} or {y}; give the decimal mark"))
            }
            ([Some(value), _] | [_, Some(value)], None) => {
                self.decimal = DecimalMark::shown_by(text);
                Ok(value)
            }
        }
    }

    fn bad(&self, reason: String) -> ArrOgpuErr {
        ArrOgpuErr::BadFile { path: self.path.clone(), reason }
    }

    fn bad_line(&self, reason: String) -> ArrOgpuErr {
        let next = self.reader.position();
        let line = if self.dialect.terminator == b'\n' { next.line() - 1 } else { next.record() };
        self.bad(format!("line {line}: {reason}"))
    }
}

impl fmt::Debug for CsvRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("CsvRows");
        fields.field("path", &self.path).field("names", &self.names).finish_non_exhaustive()
    }
}
