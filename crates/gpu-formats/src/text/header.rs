//! Where the data of a delimited table begin, and which row above them is the header.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::Text;
use super::delimiter::DELIMITERS;
use super::numeric_header::{self, Verdict};
use super::rows::Row;
use crate::ReadOptions;
use crate::error::{Result, refuse};
use crate::table::cells::{consecutive_start, count_values, is_word, marks_missing_or_infinite};
use crate::table::names::identifies_rows;
use crate::table::number::is_number;

/// A header that is known by a name is looked for this far down.
const MAX_ROWS_ABOVE: usize = 100;
const MAX_ROWS_OF_UNITS: usize = 3;

/// A table's first rows, less its comments.
pub struct Sample<'a> {
    rows: &'a [Row],
    /// The first row of the commonest shape: its counts of values and of filled cells. Each row is weighted by
    /// its number of values.
    pub typical: &'a Row,
}

impl<'a> Sample<'a> {
    pub fn new(rows: &'a [Row]) -> Result<Self> {
        let mut shapes = BTreeMap::new();
        for row in rows {
            let values = row.value_count();
            let (weight, _) = shapes.entry((values, row.filled_cells())).or_insert((0, row));
            *weight += values;
        }
        match shapes.into_values().max_by_key(|&(weight, _)| weight) {
            Some((1.., typical)) => Ok(Self { rows, typical }),
            Some(_) => refuse!("it has no rows of numbers"),
            None => refuse!("it is empty"),
        }
    }

    /// The position of the header, if there is one.
    pub fn find_header(&self, text: &Text, options: &ReadOptions) -> Result<Option<usize>> {
        if options.header == Some(false) {
            // The option may be meant for another file, and a row of words above all the values is not data.
            let is_header = |row: &Row| row.value_count() == 0 && self.has_all_names(row);
            return Ok(self.rows[..self.first_full_row()].iter().position(is_header));
        }
        if let Some(name) = &options.header_name
            && let Some(header) = self.header_containing(name)
        {
            return Ok(Some(header));
        }
        if let Some(header) = self.header_of_words() {
            return Ok(Some(header));
        }
        let is_stated = options.header == Some(true);
        if let Some(header) = self.header_of_numbers(text, is_stated)? {
            return Ok(Some(header));
        }
        Ok(if is_stated { Some(self.header_by_position()) } else { None })
    }

    /// The position of the first row that has as many values as the typical one.
    fn first_full_row(&self) -> usize {
        let values = self.typical.value_count();
        self.rows.iter().position(|row| row.value_count() >= values).unwrap_or(0)
    }

    /// The first row that has the column name `name` and the shape of a header.
    fn header_containing(&self, name: &str) -> Option<usize> {
        // A small number may be a column's position, and any row may hold it.
        if name.parse().is_ok_and(|at: usize| at <= self.typical.extent()) {
            return None;
        }
        let searched = if is_number(name) {
            self.first_full_row() + 1
        } else {
            self.rows.len().min(MAX_ROWS_ABOVE)
        };
        let typical_values = self.typical.value_count();
        let is_header = |row: &Row| {
            let is_unlike_data = row.value_count() < typical_values || is_number(name);
            let is_filled = row.filled_cells() + 1 >= self.typical.filled_cells();
            has_name(row, name) && is_unlike_data && is_filled && self.is_as_wide_as_data(row)
        };
        self.rows[..searched].iter().position(is_header)
    }

    /// The row of words above the data that looks most like a header. The first wins a tie.
    fn header_of_words(&self) -> Option<usize> {
        let candidates = (0..=self.first_full_row()).filter(|&at| self.has_names(&self.rows[at]));
        candidates.max_by_key(|&at| (self.header_score(&self.rows[at]), Reverse(at)))
    }

    /// A header such as `0,1,2`. An ambiguous row is an error, unless the caller has stated that there is a header.
    fn header_of_numbers(&self, text: &Text, is_stated: bool) -> Result<Option<usize>> {
        for at in self.rows_at_top_of_data() {
            match numeric_header::judge(&self.rows[at], &self.rows[at + 1..]) {
                Verdict::Data => {}
                Verdict::Ambiguous if !is_stated => {
                    let line = text.line_at(self.rows[at].end);
                    refuse!(header: "line {line} may be a header of numbers, or a row")
                }
                Verdict::Header | Verdict::Ambiguous => return Ok(Some(at)),
            }
        }
        Ok(None)
    }

    /// The row to take when the caller states a header whose names look like values, as `10%` and `True` do.
    fn header_by_position(&self) -> usize {
        let is_mostly_filled =
            |&at: &usize| 2 * self.rows[at].filled_cells() > self.typical.filled_cells();
        self.rows_at_top_of_data().find(is_mostly_filled).unwrap_or_else(|| self.first_full_row())
    }

    /// The row above the first full one, and that one, if they are as wide as the data.
    fn rows_at_top_of_data(&self) -> impl Iterator<Item = usize> {
        let first_full = self.first_full_row();
        (first_full.saturating_sub(1)..=first_full)
            .filter(|&at| self.is_as_wide_as_data(&self.rows[at]))
    }

    /// The last of `comments` above the `first` row, if it names the columns as NumPy's `savetxt` does.
    pub fn header_in_comments(&self, comments: &[Row], first: &Row) -> Option<Row> {
        let mut header = comments.iter().rfind(|comment| comment.end < first.end)?.clone();
        let name = header.cell(0).trim_start_matches(['#', ' ']);
        // In `# of rooms`, the `#` is part of the name.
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
            Some(header) => at > header || (at < header && row.value_count() > 0),
            // A label with no values looks like a title that a spreadsheet has padded.
            None => {
                row.cells.len() == self.typical.cells.len()
                    && self.in_label_columns(row).any(is_word)
            }
        }
    }

    /// The position of the first row of data. Those above it are titles, the `header` and units.
    pub fn data_start(&self, header: Option<usize>) -> usize {
        // A row with a value, or with the mark of a missing one, must not pass for a title.
        let may_be_data =
            |row: &Row| row.value_count() > 0 || row.cells.iter().any(marks_missing_or_infinite);
        let Some(header) = header else {
            return self.rows.iter().position(may_be_data).unwrap_or(self.rows.len());
        };
        let is_units = |row: &&Row| !may_be_data(row) && self.has_units(row);
        let below = self.rows[header + 1..].iter().take(MAX_ROWS_OF_UNITS);
        header + 1 + below.take_while(is_units).count()
    }

    /// The cells of `row` in the columns where the typical row has values.
    fn in_value_columns<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        let pairs = row.cells.iter().zip(&self.typical.cells);
        pairs.filter(|(_, typical)| count_values(typical) > 0).map(|(cell, _)| cell)
    }

    /// The cells of `row` in the other columns.
    fn in_label_columns<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        let pairs = row.cells.iter().zip(&self.typical.cells);
        pairs.filter(|(_, typical)| count_values(typical) == 0).map(|(cell, _)| cell)
    }

    /// Whether `row` is as wide as the data. R gives the column of row names no cell.
    fn is_as_wide_as_data(&self, row: &Row) -> bool {
        (self.typical.extent()..=self.typical.cells.len() + 1).contains(&(row.extent() + 1))
    }

    /// Whether `row` has more words than values where the data have values, and is not a lone title.
    fn has_names(&self, row: &Row) -> bool {
        let words = self.in_value_columns(row).filter(|cell| is_word(cell)).count();
        let is_one_title = row.filled_cells() == 1 && row.extent() < self.typical.extent();
        words > row.value_count() && !is_one_title
    }

    fn has_all_names(&self, row: &Row) -> bool {
        self.has_names(row) && row.extent() == self.typical.extent()
    }

    /// Orders rows of words by how like a header they are, and how unlike a title or units.
    fn header_score(&self, row: &Row) -> impl Ord {
        let names_labels = row.cells.iter().any(identifies_rows);
        let is_prose = row.filled_cells() == 1 && row.cell(row.extent() - 1).contains(' ');
        (
            self.is_as_wide_as_data(row),
            row.value_count() == 0,
            names_labels,
            row.filled_cells(),
            !is_prose,
        )
    }

    /// Whether a row with no values is one of units. With one cell of text, it may be a damaged row.
    fn has_units(&self, row: &Row) -> bool {
        let has_label = self.in_label_columns(row).any(|cell| !cell.is_empty());
        let is_unit = |cell: &&str| match *cell {
            "%" | "$" | "€" | "£" | "¥" => true,
            // A dash means "no unit", but beside a label it means a missing value.
            "-" | "–" | "[-]" => !has_label,
            _ => is_word(cell),
        };
        match self.in_value_columns(row).filter(is_unit).count() {
            0 => false,
            1 => !has_label && self.typical.extent() > 1,
            _ => true,
        }
    }
}

/// Whether `row`, the only one of its file, is a header.
pub fn is_lone_header(row: &Row, options: &ReadOptions) -> bool {
    if let Some(is_stated) = options.header {
        return is_stated;
    }
    if row.cells.iter().all(|cell| cell.is_empty() || is_word(cell)) {
        return true;
    }
    // pandas' `,0,1` and `id,0,1`.
    let names_index = row.cell(0).is_empty() || identifies_rows(row.cell(0));
    if names_index && consecutive_start(row.cells.iter().skip(1)) == Some(0) {
        return true;
    }
    // Its `0,1,2` is known only by another table's names.
    options.matching.as_ref().is_some_and(|names| names.len() > 2 && row.cells.iter().eq(names))
}

/// Whether there are `names`, and `header`, which may be a comment, has them all.
pub fn has_every_name(header: &Row, names: &[String]) -> bool {
    let bare = |name: &str| name.trim_matches(['#', ' ', '"']).to_lowercase();
    let mut cells: HashSet<_> = header.cells.iter().map(bare).collect();
    // With no values to show the delimiter, the line was split at commas.
    for &delimiter in DELIMITERS {
        for cell in header.cells.iter() {
            cells.extend(cell.split(char::from(delimiter)).map(bare));
        }
    }
    !names.is_empty() && names.iter().all(|name| cells.contains(&bare(name)))
}

fn has_name(row: &Row, name: &str) -> bool {
    let name = name.to_lowercase();
    row.cells.iter().any(|cell| cell.to_lowercase() == name)
}
