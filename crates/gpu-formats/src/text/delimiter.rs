//! Finds the delimiter of a table from its first lines.

use super::Text;
use super::rows::{Row, Rows};
use crate::error::{Result, quoted, refuse};
use crate::table::number::{DecimalMark, is_number};

/// Those that are rarer within a cell come first, and win a tie.
pub const DELIMITERS: &[u8] = b"\t;|, ";

/// How well one delimiter splits the first rows.
struct Score {
    delimiter: u8,
    /// The rows that it splits into several cells, with a value among them.
    rows: usize,
    /// The values in those rows.
    values: usize,
    /// Whether a row of words above the values gets as many cells as they do.
    has_header: bool,
}

impl Score {
    fn of(text: &Text, delimiter: u8) -> Result<Self> {
        // Under the wrong delimiter, quotes may not pair up, so an error only ends the sample.
        let (rows, _) = Rows::new(text, delimiter)?.sample();
        let split = rows.iter().filter(|row| row.cells.len() > 1 && !row.is_comment);
        let counts: Vec<_> = split.map(Row::value_count).filter(|&values| values > 0).collect();
        if delimiter == b' ' {
            // Spaces also split prose into words and numbers, so only their count of rows is evidence.
            return Ok(Self { delimiter, rows: counts.len(), values: 0, has_header: false });
        }
        let first_data = rows.iter().position(|row| row.value_count() > 0).unwrap_or(0);
        let (words, data) = rows.split_at(first_data);
        let is_header =
            |row: &Row| row.filled_cells() > 1 && row.cells.len() == data[0].cells.len();
        let has_header = words.iter().any(is_header);
        Ok(Self { delimiter, rows: counts.len(), values: counts.iter().sum(), has_header })
    }
}

/// The delimiter of the table in `text`. `mark` is the decimal mark, if the caller has stated it.
pub fn find_delimiter(text: &Text, mark: Option<DecimalMark>) -> Result<u8> {
    let lines = text.first_lines()?;
    let mut scores = Vec::new();
    for &delimiter in DELIMITERS {
        if lines.iter().any(|line| line.as_bytes().contains(&delimiter)) {
            scores.push(Score::of(text, delimiter)?);
        }
    }
    let max_rows = scores.iter().map(|score| score.rows).max().unwrap_or(0);
    let delimiter = best_delimiter(scores, max_rows);

    // A single column may seem to be two, because of decimal commas or of a number in its title.
    let count = |test: fn(&str) -> bool| lines.iter().filter(|line| test(line.trim())).count();
    let may_be_decimal = count(|line| DecimalMark::Comma.parse(line).is_some()) >= max_rows;
    if delimiter == b',' && max_rows > 0 && may_be_decimal {
        if mark == Some(DecimalMark::Comma) {
            // Any other delimiter leaves the one column whole.
            return Ok(b';');
        }
        let has_one_name = !lines[0].contains([',', '#']) && !is_number(lines[0].trim());
        if mark.is_none() && has_one_name && count(is_number) + 1 == lines.len() {
            refuse!(decimal_mark: "it may be one column with decimal commas, or two below a title");
        }
        if mark.is_none()
            && let Some(line) = line_with_decimal_comma(&lines)
        {
            refuse!(decimal_mark: "it may be one column with decimal commas, as in {}, or two of whole numbers", quoted(line));
        }
    }
    let is_one_column = count(|line| line.parse::<f64>().is_ok()) > max_rows;
    Ok(if is_one_column { b',' } else { delimiter })
}

/// A line such as `3,05` or `-0,5`, which is not how two whole numbers are written, if every comma in `lines`
/// may be a decimal one.
fn line_with_decimal_comma(lines: &[String]) -> Option<&str> {
    let is_padded = |digits: &str| digits.len() > 1 && digits.starts_with('0');
    let mut found = None;
    for line in lines.iter().map(|line| line.trim()) {
        let Some((whole, fraction)) = line.split_once(',') else { continue };
        if DecimalMark::Comma.parse(line).is_none() || is_padded(whole) {
            return None;
        }
        if found.is_none() && (is_padded(fraction) || whole == "-0") {
            found = Some(line);
        }
    }
    found
}

/// The first delimiter that splits over half as many rows as the best, gives a header if any of those does,
/// and finds over half as many values as the best that is left.
fn best_delimiter(mut scores: Vec<Score>, max_rows: usize) -> u8 {
    scores.retain(|score| 2 * score.rows > max_rows);
    if scores.iter().any(|score| score.has_header) {
        scores.retain(|score| score.has_header);
    }
    let max_values = scores.iter().map(|score| score.values).max().unwrap_or(0);
    let best = scores.iter().find(|score| 2 * score.values > max_values || max_values == 0);
    best.map_or(b',', |score| score.delimiter)
}
