//! Finds what each column holds, from its name and its first cells.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::cells::{self, Cell};
use super::number::{DecimalMark, any_number};
use super::{Records, SAMPLE_BYTES, SAMPLE_ROWS, names};
use crate::error::Result;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Numbers. A cell that is not one is an error when it is read.
    Number,
    /// `true` and `false`, which are read as 1 and 0.
    Boolean,
    /// This many numbers in each cell.
    Vector(usize),
    /// Row numbers or ids, which are not values.
    Id,
    /// Numbers that may be values or labels, as in a column called `class`.
    NumberOrLabel,
    /// Words, dates or codes.
    Text,
    /// Nothing.
    Empty,
    /// A type that is neither numbers nor text.
    Other,
}

/// One column of a [`Table`](super::Table).
#[derive(Clone, Debug)]
pub struct Column {
    /// Its name in the header, which is empty if it has none.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
    /// The decimal mark that its first numbers prove, if they do.
    pub(super) decimal_mark: Option<DecimalMark>,
}

impl Column {
    pub(crate) fn nameless(kind: Kind) -> Self {
        Self { name: String::new(), kind, decimal_mark: None }
    }

    /// Whether it has no name and no cells, as the margin of a spreadsheet has none.
    pub fn is_blank(&self) -> bool {
        self.kind == Kind::Empty && self.name.is_empty()
    }
}

/// The columns of `records`, which are left at their start.
pub fn infer(
    records: &mut dyn Records,
    names: Vec<String>,
    has_header: bool,
) -> Result<Vec<Column>> {
    /// At least this many rows are sampled, however long they are.
    const MIN_ROWS: usize = 8;
    let mut tallies = vec![Tally::default(); names.len()];
    let mut rows = 0;
    let mut bytes = 0;
    while rows < SAMPLE_ROWS && (bytes < SAMPLE_BYTES || rows < MIN_ROWS) && records.advance()? {
        for (column, tally) in tallies.iter_mut().enumerate() {
            bytes += tally.add(records.cell(column)?);
        }
        rows += 1;
    }
    records.restart()?;

    // pandas gives no name to any level of an index.
    let first_filled = tallies.iter().position(|tally| tally.filled > 0);
    let unnamed =
        if has_header { names.iter().take_while(|name| name.is_empty()).count() } else { 0 };
    let columns =
        names.into_iter().zip(tallies).enumerate().map(|(position, (name, tally))| Column {
            decimal_mark: tally.decimal_mark,
            kind: tally.kind(&name, Some(position) == first_filled, position < unnamed),
            name,
        });
    Ok(columns.collect())
}

/// Counts of what the sampled cells of one column hold.
#[derive(Clone, Default)]
struct Tally {
    filled: usize,
    /// Hashes, by which the distinct ones are counted.
    numbers: Vec<u64>,
    words: Vec<u64>,
    booleans: usize,
    others: usize,
    vectors: usize,
    vector_len: Option<usize>,
    /// Cells such as `$1.50` and `10kg`.
    near_numbers: usize,
    has_fraction: bool,
    has_leading_zero: bool,
    last_number: Option<f64>,
    /// Whether some number is not one more than the last.
    has_jump: bool,
    decimal_mark: Option<DecimalMark>,
}

impl Tally {
    /// Returns about the bytes that the cell would take as text.
    fn add(&mut self, cell: Cell) -> usize {
        self.filled += usize::from(!cell.is_blank());
        match cell {
            _ if cell.is_missing() => {}
            Cell::Untyped(text) | Cell::Text(text) if cells::vector_elements(text).is_some() => {
                self.add_vector(cells::count_values(text));
            }
            Cell::Untyped(text) => self.add_untyped(text),
            // Digits alone may be a code, but a fraction is a number that was saved as a string.
            Cell::Text(text) if text.contains('.') && text.parse::<f64>().is_ok() => {
                self.add_untyped(text)
            }
            Cell::Text(text) => self.words.push(hash(text)),
            Cell::Boolean(_) => self.booleans += 1,
            Cell::Integer(value) => self.add_number(value as f64),
            Cell::Float(value) => self.add_number(value),
            Cell::Vector(values) => self.add_vector(values.len()),
            Cell::Null | Cell::Other => self.others += 1,
        }
        match cell {
            Cell::Untyped(text) | Cell::Text(text) => text.len() + 1,
            Cell::Vector(values) => size_of_val(values),
            _ => size_of::<f64>(),
        }
    }

    fn add_untyped(&mut self, text: &str) {
        if let Some(value) = any_number(text) {
            self.add_number(value);
            self.decimal_mark = self.decimal_mark.or_else(|| DecimalMark::implied_by(text));
            self.has_leading_zero |=
                text.len() > 1 && text.starts_with('0') && text.parse::<u64>().is_ok();
        } else if cells::boolean(text).is_some() {
            self.booleans += 1;
        } else if cells::is_word(text) {
            self.words.push(hash(text));
        } else {
            self.near_numbers += 1;
        }
    }

    fn add_number(&mut self, value: f64) {
        self.numbers.push(value.to_bits());
        self.has_fraction |= value.fract() != 0.0;
        self.has_jump |= self.last_number.is_some_and(|last| value != last + 1.0);
        self.last_number = Some(value);
    }

    fn add_vector(&mut self, len: usize) {
        self.vectors += 1;
        self.vector_len.get_or_insert(len);
    }

    /// `is_first` is for the first column that has any cells, and `is_unnamed_index` for the leading ones
    /// that have no name in the header.
    fn kind(self, name: &str, is_first: bool, is_unnamed_index: bool) -> Kind {
        let is_whole = !self.numbers.is_empty() && !self.has_fraction;
        let counts_rows = names::is_counter(name) && self.numbers.len() > 1 && !self.has_jump;
        let has_id_name = is_unnamed_index || names::is_id(name) || names::is_row_number(name);
        let has_label_name = has_id_name || names::is_label(name);
        let has_codes = !self.words.is_empty() || self.near_numbers > 0;
        let numbers = distinct(self.numbers);
        let words = distinct(self.words);

        match self.vector_len {
            Some(len) if self.vectors >= words + self.others => Kind::Vector(len),
            _ if self.filled == 0 => Kind::Empty,
            _ if self.others > 0 && numbers == 0 && words == 0 => Kind::Other,
            // Labels may include numbers, and values may include words such as `unknown`. Such words
            // repeat or are rare, so the distinct ones are counted.
            _ if words > numbers + self.booleans.min(2) => Kind::Text,
            _ if has_label_name && has_codes && !self.has_fraction => Kind::Text,
            _ if self.booleans > 0 && numbers == 0 => Kind::Boolean,
            _ if is_whole && (has_id_name || counts_rows) => Kind::Id,
            _ if names::is_pandas_index(name) => Kind::Id,
            _ if is_whole && is_first && self.has_leading_zero => Kind::Id,
            _ if is_unnamed_index || (is_whole && has_label_name) => Kind::NumberOrLabel,
            _ => Kind::Number,
        }
    }
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

fn distinct(mut hashes: Vec<u64>) -> usize {
    hashes.sort_unstable();
    hashes.dedup();
    hashes.len()
}
