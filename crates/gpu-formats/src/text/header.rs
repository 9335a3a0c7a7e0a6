//! Where the data of a delimited table begin, and which row above them is the header.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Text;
use super::rows::Row;
use crate::ReadOptions;
use crate::error::{Result, refuse};
use crate::table::cells::{count_from, count_values, is_word, marks_no_number};
use crate::table::names::identifies_rows;
use crate::table::number::{any_number, is_number};

/// A header that is known by a name is looked for this far down.
const MOST_ROWS_ABOVE: usize = 100;
const MOST_ROWS_OF_UNITS: usize = 3;
const YEARS: std::ops::Range<u64> = 1900..2100;

/// A table's first rows, less its comments.
pub struct Sample<'a> {
    rows: &'a [Row],
    /// The first row of the commonest shape, counting each row by its values.
    pub typical: &'a Row,
}

impl<'a> Sample<'a> {
    pub fn new(rows: &'a [Row]) -> Result<Self> {
        let mut shapes = BTreeMap::new();
        for row in rows {
            let values = row.values();
            shapes.entry((values, row.filled())).or_insert((0, row)).0 += values;
        }
        match shapes.into_values().max_by_key(|&(values, _)| values) {
            Some((1.., typical)) => Ok(Self { rows, typical }),
            Some(_) => refuse!("it has no rows of numbers"),
            None => refuse!("it is empty"),
        }
    }

    /// The position of the header, if there is one.
    pub fn header(&self, text: &Text, options: &ReadOptions) -> Result<Option<usize>> {
        let (rows, values) = (self.rows, self.typical.values());
        let first_full = rows.iter().position(|row| row.values() >= values).unwrap_or(0);
        if options.header == Some(false) {
            // The option may be meant for another file, and words above all the values are no row.
            let is_header = |row: &Row| row.values() == 0 && self.has_all_names(row);
            return Ok(rows[..first_full].iter().position(is_header));
        }
        // A small number may be a column's position, and any row may hold it.
        let is_position =
            |name: &&str| name.parse().is_ok_and(|at: usize| at <= self.typical.extent());
        if let Some(name) = options.header_name.as_deref().filter(|name| !is_position(name)) {
            let searched =
                if is_number(name) { first_full + 1 } else { rows.len().min(MOST_ROWS_ABOVE) };
            let is_header = |row: &Row| {
                let is_unlike_data = row.values() < values || is_number(name);
                let is_filled = row.filled() + 1 >= self.typical.filled();
                has_name(row, name) && is_unlike_data && is_filled && self.fits(row)
            };
            if let Some(found) = rows[..searched].iter().position(is_header) {
                return Ok(Some(found));
            }
        }
        let named = (0..=first_full).filter(|&at| self.has_names(&rows[at]));
        if let Some(best) = named.max_by_key(|&at| (self.merit(&rows[at]), Reverse(at))) {
            return Ok(Some(best));
        }

        let near_data =
            (first_full.saturating_sub(1)..=first_full).filter(|&at| self.fits(&rows[at]));
        for at in near_data.clone() {
            match numbers_columns(&rows[at], &rows[at + 1..]) {
                Verdict::Data => {}
                Verdict::Doubt if options.header.is_none() => {
                    let line = text.line_at(rows[at].end);
                    refuse!(header: "line {line} may be a header of numbers, or a row")
                }
                _ => return Ok(Some(at)),
            }
        }
        // Names may look like values, as `10%` and `True` do.
        let mut well_filled = near_data.filter(|&at| 2 * rows[at].filled() > self.typical.filled());
        Ok(options.header.map(|_| well_filled.next().unwrap_or(first_full)))
    }

    /// The last of `comments` above the `first` row, if it names the columns as NumPy's `savetxt` does.
    pub fn header_among(&self, comments: &[Row], first: &Row) -> Option<Row> {
        let mut header = comments.iter().rfind(|comment| comment.end < first.end)?.clone();
        let name = header.cell(0).trim_start_matches(['#', ' ']);
        // In `# of rooms`, the mark is a word.
        if !name.starts_with("of ") {
            let name = (!name.is_empty()).then_some(name);
            header.cells = name.into_iter().chain(header.cells.iter().skip(1)).collect();
        }
        self.has_all_names(&header).then_some(header)
    }

    /// Whether a row that is skipped for being above the data is worth telling the user of.
    pub fn might_be_data(&self, at: usize, header: Option<usize>) -> bool {
        let row = &self.rows[at];
        match header {
            Some(header) => at > header || (at < header && row.values() > 0),
            // A label with no values looks like a title that a spreadsheet has padded.
            None => {
                row.cells.len() == self.typical.cells.len() && self.above(row, false).any(is_word)
            }
        }
    }

    /// The position of the first row of data. Those above it are titles, the `header` and units.
    pub fn start(&self, header: Option<usize>) -> usize {
        // A row with a value, or with the mark of a missing one, must not pass for a title.
        let may_be_data = |row: &Row| row.values() > 0 || row.cells.iter().any(marks_no_number);
        let found = match header {
            Some(header) => (header + 1..self.rows.len()).find(|&at| {
                at > header + MOST_ROWS_OF_UNITS
                    || may_be_data(&self.rows[at])
                    || !self.has_units(&self.rows[at])
            }),
            None => self.rows.iter().position(may_be_data),
        };
        found.unwrap_or(self.rows.len())
    }

    /// The cells of `row` that stand above values, or with `false`, above anything else.
    fn above<'r>(&self, row: &'r Row, values: bool) -> impl Iterator<Item = &'r str> {
        let pairs = row.cells.iter().zip(&self.typical.cells);
        pairs.filter(move |(_, below)| (count_values(below) > 0) == values).map(|(cell, _)| cell)
    }

    /// Whether `row` is as wide as the data. R gives the column of row names no cell.
    fn fits(&self, row: &Row) -> bool {
        (self.typical.extent()..=self.typical.cells.len() + 1).contains(&(row.extent() + 1))
    }

    fn has_names(&self, row: &Row) -> bool {
        let words = self.above(row, true).filter(|cell| is_word(cell)).count();
        let is_one_title = row.filled() == 1 && row.extent() < self.typical.extent();
        words > row.values() && !is_one_title
    }

    fn has_all_names(&self, row: &Row) -> bool {
        self.has_names(row) && row.extent() == self.typical.extent()
    }

    /// Orders rows of words by how like a header they are, and how unlike a title or units.
    fn merit(&self, row: &Row) -> impl Ord {
        let names_labels = row.cells.iter().any(identifies_rows);
        let is_prose = row.filled() == 1 && row.cell(row.extent() - 1).contains(' ');
        (self.fits(row), row.values() == 0, names_labels, row.filled(), !is_prose)
    }

    /// Whether a row with no values is one of units. With one cell of text, it may be a damaged row.
    fn has_units(&self, row: &Row) -> bool {
        let has_label = self.above(row, false).any(|cell| !cell.is_empty());
        let is_unit = |cell: &&str| match *cell {
            "%" | "$" | "€" | "£" | "¥" => true,
            // It stands for no unit, and beside a label for no value.
            "-" | "–" | "[-]" => !has_label,
            _ => is_word(cell),
        };
        match self.above(row, true).filter(is_unit).count() {
            0 => false,
            1 => !has_label && self.typical.extent() > 1,
            _ => true,
        }
    }
}

fn has_name(row: &Row, name: &str) -> bool {
    let name = name.to_lowercase();
    row.cells.iter().any(|cell| cell.to_lowercase() == name)
}

enum Verdict {
    Header,
    Data,
    Doubt,
}

/// Whether `row` is a header of numbers, such as pandas' `0,1,2` or years.
fn numbers_columns(row: &Row, below: &[Row]) -> Verdict {
    let (numbered, others): (Vec<_>, Vec<_>) =
        (0..row.extent()).partition(|&at| is_number(row.cell(at)));
    let is_whole = |row: &Row, column: usize| row.cell(column).parse::<i64>().is_ok();
    let (Some(&first), Some(next)) = (numbered.first(), below.first()) else {
        return Verdict::Data;
    };
    if !numbered.iter().all(|&column| is_whole(row, column)) {
        return Verdict::Data;
    }
    // pandas writes even a whole float with a point.
    let is_float = |row: &Row, column| !row.cell(column).is_empty() && !is_whole(row, column);
    let above_floats = below.iter().all(|row| numbered.iter().all(|&column| is_float(row, column)));
    let labels: Vec<_> = others.into_iter().filter(|&at| !next.cell(at).is_empty()).collect();
    // A cell that only a header would have: `id`, an empty one, or a word above a number.
    let name = labels.iter().map(|&at| (row.cell(at), next.cell(at))).find_map(|(cell, below)| {
        (cell.is_empty() || identifies_rows(cell) || (is_word(cell) && is_number(below)))
            .then_some(cell)
    });
    let count = numbered.len();
    let next_value = any_number(next.cell(first)).unwrap_or(0.0) as u64;
    let cells = || numbered.iter().map(|&column| row.cell(column));
    let values: Vec<i128> = cells().filter_map(|cell| cell.parse().ok()).collect();
    let is_scale = count > 2
        && values[0] >= 100
        && values
            .windows(2)
            .all(|pair| pair[1] > pair[0] && pair[1] - pair[0] == values[1] - values[0]);
    match (count_from(cells()), name) {
        // `,0,1` and `word,0,1`.
        (Some(0), Some(_)) => Verdict::Header,
        // `id,1,2`. With an empty corner it may be a row that lacks its label.
        (Some(1), Some(name)) if above_floats || !name.is_empty() => Verdict::Header,
        (Some(1), Some(_)) => Verdict::Data,
        // `0,1,2` above floats, but `0,1` may be a point.
        (Some(0), None) if above_floats && count > 2 => Verdict::Header,
        (Some(0), None) if above_floats => Verdict::Doubt,
        // `0,1,2` above integers, unless they count on.
        (Some(0), None) if count > 2 && next_value != count as u64 => Verdict::Doubt,
        // `sample,1,2,3` above floats.
        (Some(1), None) if above_floats && !labels.is_empty() && count > 2 => Verdict::Doubt,
        // `name,2019,2020`, or the years alone.
        (Some(year), _) if count > 1 && YEARS.contains(&year) && !YEARS.contains(&next_value) => {
            if name.is_some() {
                Verdict::Header
            } else {
                Verdict::Doubt
            }
        }
        // `name,10,20`, or the wavelengths `400,410,420`, above floats.
        _ if above_floats && (name.is_some() || is_scale) => Verdict::Doubt,
        _ => Verdict::Data,
    }
}
