//! How a table is laid out, judged from its first lines.

use std::borrow::Cow;
use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};

use super::number::is_number;

/// Those that are rarer within a cell come first.
const DELIMITERS: &[u8] = b"\t;|, ";

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    pub terminator: u8,
}

impl Dialect {
    /// The first delimiter that cuts numbers out of nearly as many lines as any does.
    pub fn of(sample: &[u8]) -> Self {
        let terminator = if sample.contains(&b'\n') { b'\n' } else { b'\r' };
        let scored = |&delimiter| {
            let dialect = Self { delimiter, terminator };
            let rows = dialect.rows(sample);
            (dialect, rows.iter().filter(|row| row.len() > 1 && has_number(row)).count())
        };
        let scores: Vec<_> = DELIMITERS.iter().map(scored).collect();
        let best = scores.iter().map(|&(_, score)| score).max().unwrap_or(0);
        let found = scores.into_iter().find(|&(_, score)| 2 * score > best);
        found.map_or(Self { delimiter: b',', terminator }, |(dialect, _)| dialect)
    }

    pub fn reader<R: Read>(self, source: R) -> Reader<R> {
        ReaderBuilder::new()
            .delimiter(self.delimiter)
            .terminator(Terminator::Any(self.terminator))
            .has_headers(false)
            .flexible(true)
            .from_reader(source)
    }

    /// Trimmed. Text that is not UTF-8 is taken as Latin-1, and a run of spaces is one delimiter.
    pub fn cells(self, record: &ByteRecord) -> Vec<Cow<'_, str>> {
        let text = |bytes| match str::from_utf8(bytes) {
            Ok(text) => Cow::from(text.trim()),
            Err(_) => {
                String::from_iter(bytes.iter().copied().map(char::from)).trim().to_owned().into()
            }
        };
        record.iter().map(text).filter(|cell| self.delimiter != b' ' || !cell.is_empty()).collect()
    }

    pub fn rows(self, sample: &[u8]) -> Vec<Vec<String>> {
        let records = self.reader(sample).into_byte_records().map_while(Result::ok);
        records
            .map(|record| self.cells(&record).into_iter().map(Cow::into_owned).collect())
            .collect()
    }
}

/// Which row is the header: the first that names `key`, is about as full as the rows of numbers, and
/// stands above one. If none does, the first row that is as full.
pub fn header(rows: &[Vec<String>], key: &str) -> Option<usize> {
    let filled = |row: &Vec<String>| row.iter().filter(|cell| !cell.is_empty()).count();
    let mut widths: Vec<_> = rows.iter().filter(|row| has_number(row)).map(filled).collect();
    widths.sort_unstable();
    // An index column often has no name.
    let least = widths.get(widths.len() / 2).map_or(1, |&usual| (usual - 1).max(usual.min(2)));
    let mut full = (0..rows.len()).filter(|&index| filled(&rows[index]) >= least);
    let mut named = full.clone().filter(|&index| position(&rows[index], key).is_some());
    let above_numbers = |index: &usize| {
        rows[index + 1..].iter().find(|row| filled(row) > 0).is_some_and(|row| has_number(row))
    };
    named.clone().find(above_numbers).or_else(|| named.next()).or_else(|| full.next())
}

/// Where `name` is, or failing that, where it is in another case.
pub fn position(names: &[String], name: &str) -> Option<usize> {
    let loosely = || names.iter().position(|other| other.to_lowercase() == name.to_lowercase());
    names.iter().position(|other| other == name).or_else(loosely)
}

fn has_number(row: &[String]) -> bool {
    row.iter().any(|cell| is_number(cell))
}
