//! Cuts delimited text into rows of cells.

use csv::StringRecord;

use super::{Splitter, Text};
use crate::error::Result;
use crate::table::cells::{count_values, marks_missing};

/// A row that is not blank, with its cells trimmed.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub cells: StringRecord,
    /// Where it ends in the text.
    pub end: u64,
    /// Whether it begins as NumPy's comments do, and is not data with such a label.
    pub is_comment: bool,
    /// The most cells of any blank row just above it, or 0 if there is none.
    pub blank_above: usize,
}

impl Row {
    /// Empty beyond the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or("")
    }

    /// The number of cells up to the last that is filled.
    pub fn extent(&self) -> usize {
        (0..self.cells.len()).rfind(|&at| !self.cell(at).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn filled_cells(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of values, where a vector counts as its length.
    pub fn value_count(&self) -> usize {
        self.cells.iter().map(count_values).sum()
    }

    /// The cells that hold a number, a boolean or a vector.
    pub fn value_cells(&self) -> usize {
        self.cells.iter().filter(|cell| count_values(cell) > 0).count()
    }

    /// Replaces the cells by `fields`, and decides whether the row is a comment.
    pub fn fill<'a>(&mut self, fields: impl Iterator<Item = &'a str>, delimiter: u8) {
        self.cells.clear();
        let mut fields = fields.map(trimmed);
        while let Some(field) = fields.next() {
            if opens_vector(field) {
                self.cells.push_field(&rejoined(field, &mut fields));
            } else if delimiter == b' ' {
                // A run of blanks is one delimiter.
                self.cells.extend(field.split('\t').filter(|part| !part.is_empty()));
            } else {
                self.cells.push_field(field);
            }
        }
        let mut rest = self.cells.iter().skip(1);
        let is_value = |cell| count_values(cell) > 0 || marks_missing(cell);
        self.is_comment = match delimiter {
            b' ' => self.cell(0) == "#" && (self.extent() == 1 || !rest.all(is_value)),
            _ => self.cell(0).starts_with("# ") && !rest.any(is_value),
        };
    }
}

/// One pass over the rows of a delimited text.
pub struct Rows {
    splitter: Splitter,
    delimiter: u8,
}

impl Rows {
    pub fn new(text: &Text, delimiter: u8) -> Result<Self> {
        Ok(Self { splitter: text.records(Some(delimiter))?, delimiter })
    }

    /// The first rows that are not blank, and the error that ended them early, if one did.
    pub fn sample(mut self) -> (Vec<Row>, Result<()>) {
        let mut rows = Vec::new();
        let mut row = Row::default();
        while self.splitter.is_in_sample() {
            match self.read(&mut row, false) {
                Ok(true) => rows.push(row.clone()),
                outcome => return (rows, outcome.map(drop)),
            }
        }
        (rows, Ok(()))
    }

    /// Whether more than `count` rows are not blank.
    pub fn has_more_than(mut self, count: usize) -> Result<bool> {
        let mut row = Row::default();
        for _ in 0..=count {
            if !self.read(&mut row, false)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Reads the next row that is not blank, if there is one. In a table of `one_column`, a line with
    /// only `""` is a row: that is how pandas writes a missing value.
    pub fn read(&mut self, row: &mut Row, one_column: bool) -> Result<bool> {
        row.blank_above = 0;
        loop {
            let line = self.splitter.reader.position().line();
            if !self.splitter.advance()? {
                return Ok(false);
            }
            let record = &self.splitter.record;
            if one_column && self.splitter.reader.position().line() > line + 1 {
                row.blank_above = 1;
            }
            row.fill(record.iter(), self.delimiter);
            if row.extent() > 0 || (one_column && *record == [""][..]) {
                row.end = self.splitter.end();
                return Ok(true);
            }
            row.blank_above = row.blank_above.max(record.len());
        }
    }
}

fn trimmed(field: &str) -> &str {
    // Files that were joined end to end have a byte-order mark within.
    let cell = field.trim_start_matches('\u{feff}').trim();
    match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        // After a space, a quote is not the first byte of its field, so it is still there.
        Some(inside) if field.starts_with(' ') => inside,
        _ => cell,
    }
}

/// Whether a field is the start of a vector in brackets, which had no quotes to keep it whole.
fn opens_vector(field: &str) -> bool {
    field.strip_prefix('[').is_some_and(|rest| rest.trim().parse::<f64>().is_ok())
}

/// Joins the fields of such a vector, up to its closing bracket.
fn rejoined<'a>(first: &str, rest: impl Iterator<Item = &'a str>) -> String {
    let mut vector = first.to_owned();
    for field in rest {
        vector.extend([" ", field]);
        if field.ends_with(']') {
            break;
        }
    }
    vector
}
