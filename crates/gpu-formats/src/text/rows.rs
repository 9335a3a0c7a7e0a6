//! Cuts delimited text into rows of cells, by the delimiter that its first lines suggest.

use csv::StringRecord;

use super::{Splitter, Text};
use crate::error::{Result, refuse};
use crate::table::cells::{count_values, marks_missing};
use crate::table::number::{DecimalMark, is_number};

/// Those that are rarer within a cell come first.
const DELIMITERS: &[u8] = b"\t;|, ";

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

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn values(&self) -> usize {
        self.cells.iter().map(count_values).sum()
    }

    /// The cells that hold a number, a boolean or a vector.
    pub fn value_cells(&self) -> usize {
        self.cells.iter().filter(|cell| count_values(cell) > 0).count()
    }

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
        let (mut rows, mut row) = (Vec::new(), Row::default());
        while self.splitter.is_in_sample() {
            match self.read(&mut row, false) {
                Ok(true) => rows.push(row.clone()),
                outcome => return (rows, outcome.map(drop)),
            }
        }
        (rows, Ok(()))
    }

    /// Reads the next row that is not blank, if there is one. In a table of `one_column`, a line with
    /// only `""` is a row: pandas writes a missing value so.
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

/// The first delimiter that cuts values out of nearly as many lines as any does, gives them a header if
/// any does, and cuts out nearly as many.
pub fn find_delimiter(text: &Text, mark: Option<DecimalMark>) -> Result<u8> {
    struct Score {
        delimiter: u8,
        rows: usize,
        values: usize,
        has_header: bool,
    }
    let lines = text.first_lines()?;
    let mut scores = Vec::new();
    for &delimiter in DELIMITERS {
        if lines.iter().any(|line| line.as_bytes().contains(&delimiter)) {
            // Under the wrong delimiter, quotes may not pair up.
            let (rows, _) = Rows::new(text, delimiter)?.sample();
            let cut = rows.iter().filter(|row| row.cells.len() > 1 && !row.is_comment);
            let counts: Vec<_> = cut.map(Row::values).filter(|&values| values > 0).collect();
            // Spaces cut numbers out of prose too, so their count sets no standard.
            let values = if delimiter == b' ' { 0 } else { counts.iter().sum() };
            let (words, data) =
                rows.split_at(rows.iter().position(|row| row.values() > 0).unwrap_or(0));
            let is_header = |row: &Row| row.filled() > 1 && row.cells.len() == data[0].cells.len();
            let has_header = delimiter != b' ' && words.iter().any(is_header);
            scores.push(Score { delimiter, rows: counts.len(), values, has_header });
        }
    }
    let most_rows = scores.iter().map(|score| score.rows).max().unwrap_or(0);
    scores.retain(|score| 2 * score.rows > most_rows);
    if scores.iter().any(|score| score.has_header) {
        scores.retain(|score| score.has_header);
    }
    let most_values = scores.iter().map(|score| score.values).max().unwrap_or(0);
    let best = scores.iter().find(|score| 2 * score.values > most_values || most_values == 0);
    let delimiter = best.map_or(b',', |score| score.delimiter);

    // A single column may seem to be two, by decimal commas or by a number in its title.
    let count = |is_so: fn(&str) -> bool| lines.iter().filter(|line| is_so(line.trim())).count();
    let may_be_decimal = count(|line| DecimalMark::Comma.parse(line).is_some()) >= most_rows;
    if delimiter == b',' && most_rows > 0 && may_be_decimal {
        let has_one_name = !lines[0].contains([',', '#']) && !is_number(lines[0].trim());
        if mark == Some(DecimalMark::Comma) {
            return Ok(b';');
        } else if mark.is_none() && has_one_name && count(is_number) + 1 == lines.len() {
            refuse!(decimal_mark: "it may be one column with decimal commas, or two below a title");
        }
    }
    Ok(if count(|line| line.parse::<f64>().is_ok()) > most_rows { b',' } else { delimiter })
}
