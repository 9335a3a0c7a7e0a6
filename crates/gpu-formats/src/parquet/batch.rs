//! One column of one row group, decoded a batch of rows at a time.

use std::ops::Range;
use std::sync::Arc;

use ::parquet::basic::Type;
use ::parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use ::parquet::data_type::{ByteArray, DataType};
use ::parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use half::f16;

use super::pages::{Bytes, Pages};
use super::schema::{Interpretation, Leaf};
use crate::error::{Result, catching_panics, refuse};
use crate::table::cells::Cell;

/// A row's levels and values are decoded whole, and a few bytes can claim any number of them.
const MAX_LIST_LEN: u64 = 1 << 22;

/// A column chunk, and the batch of its rows that is decoded.
pub struct Chunk {
    file: Arc<Bytes>,
    metadata: ColumnChunkMetaData,
    leaf: Leaf,
    rows: u64,
    batch_rows: u64,
    /// Whether the reader is kept between batches, with its page and dictionary.
    stays_open: bool,
    /// Its next row is `batch.end`.
    reader: Option<ColumnReader>,
    /// The rows that are decoded.
    batch: Range<u64>,
    values: Values,
    /// Each row's range in `values`, which is empty for a null. There are none if each row has one value.
    spans: Vec<Range<usize>>,
    /// Buffers for the last cell that was returned.
    vector: Vec<f64>,
    text: String,
}

/// The values of a batch that are not null, as they are stored.
enum Values {
    Booleans(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    Bytes(Vec<ByteArray>),
}

/// Parquet's definition and repetition levels, which mark the nulls and where each list starts.
#[derive(Default)]
struct Levels {
    definition: Vec<i16>,
    repetition: Vec<i16>,
}

impl Chunk {
    pub fn new(
        file: Arc<Bytes>,
        group: &RowGroupMetaData,
        leaf: Leaf,
        batch_bytes: usize,
        stays_open: bool,
    ) -> Self {
        let metadata = group.column(leaf.index).clone();
        let rows = group.num_rows() as u64;
        let value_bytes = match metadata.column_type() {
            Type::BOOLEAN | Type::INT32 | Type::FLOAT => 4,
            Type::INT64 | Type::DOUBLE => 8,
            _ => size_of::<ByteArray>() as u64,
        };
        let decoded = (metadata.num_values() as u64).saturating_mul(value_bytes);
        let row_bytes = decoded.max(metadata.uncompressed_size() as u64) / rows.max(1);
        Self {
            file,
            metadata,
            leaf,
            rows,
            batch_rows: (batch_bytes as u64 / row_bytes.max(1)).max(1),
            stays_open,
            reader: None,
            batch: 0..0,
            values: Values::Booleans(Vec::new()),
            spans: Vec::new(),
            vector: Vec::new(),
            text: String::new(),
        }
    }

    pub fn cell(&mut self, row: u64) -> Result<Cell<'_>> {
        if !self.batch.contains(&row) {
            catching_panics(|| self.decode_from(row))?;
        }
        let at = (row - self.batch.start) as usize;
        let interpretation = self.leaf.interpretation;
        let span = self.spans.get(at).cloned().unwrap_or(at..at + 1);
        if span.is_empty() {
            return Ok(Cell::Null);
        }
        if !self.leaf.is_list {
            return Ok(self.values.get(span.start, interpretation, &mut self.text));
        }
        self.vector.clear();
        match &self.values {
            Values::Floats(values) => {
                self.vector.extend(values[span].iter().copied().map(f64::from))
            }
            Values::Doubles(values) => self.vector.extend(&values[span]),
            values => {
                for at in span {
                    self.vector.push(match values.get(at, interpretation, &mut self.text) {
                        Cell::Float(value) => value,
                        Cell::Boolean(value) => f64::from(u8::from(value)),
                        Cell::Integer(value) => value as f64,
                        _ => return Ok(Cell::Other),
                    });
                }
            }
        }
        Ok(Cell::Vector(&self.vector))
    }

    fn decode_from(&mut self, first: u64) -> Result<()> {
        let name = self.metadata.column_path();
        let column = self.metadata.column_descr_ptr();
        if self.metadata.num_values() as u64 / self.rows > MAX_LIST_LEN {
            refuse!("the lists in {name} are longer than the limit of {MAX_LIST_LEN} values");
        }
        let (mut reader, position) = match self.reader.take() {
            Some(reader) if self.batch.end <= first => (reader, self.batch.end),
            _ => {
                let pages = Pages::new(self.file.clone(), &self.metadata, self.rows)?;
                (get_column_reader(column.clone(), Box::new(pages)), 0)
            }
        };
        self.batch = 0..0;
        let count = self.batch_rows.min(self.rows - first);
        let rows = (first - position, count);
        let levels = &mut Levels::default();
        self.values = match &mut reader {
            ColumnReader::BoolColumnReader(reader) => Values::Booleans(read(reader, rows, levels)?),
            ColumnReader::Int32ColumnReader(reader) => Values::Int32(read(reader, rows, levels)?),
            ColumnReader::Int64ColumnReader(reader) => Values::Int64(read(reader, rows, levels)?),
            ColumnReader::FloatColumnReader(reader) => Values::Floats(read(reader, rows, levels)?),
            ColumnReader::DoubleColumnReader(reader) => {
                Values::Doubles(read(reader, rows, levels)?)
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                Values::Bytes(read(reader, rows, levels)?)
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => Values::Bytes(
                read(reader, rows, levels)?.into_iter().map(ByteArray::from).collect(),
            ),
            ColumnReader::Int96ColumnReader(_) => refuse!("{name} holds timestamps"),
        };
        self.spans = levels.spans(column.max_def_level());
        if (self.leaf.is_list || !self.spans.is_empty()) && self.spans.len() as u64 != count {
            refuse!("it is damaged: the levels of {name} do not match its rows");
        }
        self.batch = first..first + count;
        self.reader = self.stays_open.then_some(reader);
        Ok(())
    }
}

/// Skips `skipped` rows, and reads the next `count`.
fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    (skipped, count): (u64, u64),
    levels: &mut Levels,
) -> Result<Vec<T::T>> {
    let skipped = skipped as usize;
    let count = count as usize;
    let mut values = Vec::with_capacity(count);
    let Levels { definition, repetition } = levels;
    if reader.skip_records(skipped)? != skipped
        || reader.read_records(count, Some(definition), Some(repetition), &mut values)?.0 != count
    {
        refuse!("it is damaged: a column has fewer rows than its row group claims");
    }
    Ok(values)
}

impl Levels {
    /// Where each row's values are. A row that is null, empty or has a null in its list gets none.
    fn spans(&self, max_level: i16) -> Vec<Range<usize>> {
        let count_defined =
            |levels: &[i16]| levels.iter().filter(|&&level| level == max_level).count();
        let mut end = 0;
        let mut span = |levels: &[i16]| {
            let start = end;
            end += count_defined(levels);
            if end - start == levels.len() { start..end } else { 0..0 }
        };
        if !self.repetition.is_empty() {
            let mut rest = &self.definition[..];
            let rows = self.repetition.chunk_by(|_, &level| level > 0);
            rows.map(|row| span(rest.split_off(..row.len()).unwrap_or_default())).collect()
        } else if count_defined(&self.definition) < self.definition.len() {
            self.definition.chunks(1).map(span).collect()
        } else {
            Vec::new()
        }
    }
}

impl Values {
    /// The value at `at`. A cell of text is stored in `text`, and borrows from it.
    fn get<'a>(&self, at: usize, interpretation: Interpretation, text: &'a mut String) -> Cell<'a> {
        let integer = match (self, interpretation) {
            (Self::Booleans(values), _) => return Cell::Boolean(values[at]),
            (Self::Floats(values), _) => return Cell::Float(values[at].into()),
            (Self::Doubles(values), _) => return Cell::Float(values[at]),
            (Self::Int32(values), Interpretation::Unsigned) => values[at].cast_unsigned().into(),
            (Self::Int64(values), Interpretation::Unsigned) => values[at].cast_unsigned().into(),
            (Self::Int32(values), _) => values[at].into(),
            (Self::Int64(values), _) => values[at].into(),
            (Self::Bytes(values), _) => match (values[at].data(), interpretation) {
                (&[low, high], Interpretation::Float16) => {
                    return Cell::Float(f16::from_le_bytes([low, high]).into());
                }
                (bytes @ [first, ..], Interpretation::Decimal { .. }) if bytes.len() <= 16 => {
                    let sign = if *first >= 0x80 { -1 } else { 0 };
                    bytes.iter().fold(sign, |value: i128, &byte| value << 8 | i128::from(byte))
                }
                (bytes, Interpretation::Text) => {
                    *text = String::from_utf8_lossy(bytes).into_owned();
                    return Cell::Text(text);
                }
                (bytes, Interpretation::Uuid) => {
                    let digits = |(at, byte)| {
                        format!("{}{byte:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" })
                    };
                    *text = bytes.iter().enumerate().map(digits).collect();
                    return Cell::Text(text);
                }
                _ => return Cell::Other,
            },
        };
        match interpretation {
            Interpretation::Decimal { scale: scale @ 1.. } => {
                Cell::Float(integer as f64 / 10f64.powi(scale))
            }
            _ => Cell::Integer(integer),
        }
    }
}
