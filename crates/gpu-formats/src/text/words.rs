//! Word vectors as word2vec, fastText and GloVe write them: a word and its numbers on each line, with the
//! counts of words and of numbers on a first line or not.
//!
//! Nothing is quoted, since `"` and `,` are words. A word may be a number, or have spaces in it, so the
//! numbers are counted from the end of the line.

use std::ops::Range;

use super::{MAX_COLUMNS, Splitter, Text};
use crate::error::{Result, counted, quoted, refuse};
use crate::table::Records;
use crate::table::cells::{Cell, consecutive_start, count_values, resembles_number};
use crate::table::names::identifies_rows;
use crate::table::number::{DecimalMark, Numbers, is_number};
use crate::{Column, Kind, ReadOptions, Table};

/// Other kinds of space occur within words.
const SEPARATORS: [char; 2] = [' ', '\t'];

/// Whether a text that begins with `lines` is word vectors and not a table.
pub fn are_word_vectors(lines: &[String]) -> bool {
    let is_entry = |line: &str| {
        let values = guess_values(line);
        // In `a, 1, 2` and in `row 1,5`, the commas are delimiters.
        let is_plain = |value: &&str| {
            is_number(value) && !value.ends_with(',') && (values.len() > 1 || !value.contains(','))
        };
        !values.is_empty() && values.iter().all(is_plain)
    };
    let has_word = |line: &str| {
        let word = fields(line).next().unwrap_or_default();
        count_values(word) == 0 && !resembles_number(word) && !word.ends_with([',', ';', '|'])
    };
    let Some(first) = lines.first() else { return false };
    if let (Some((_, dim)), Some(second)) = (counts(first), lines.get(1)) {
        return is_entry(second)
            && (has_word(second) || (dim > 1 && guess_values(second).len() == dim));
    }
    let values = guess_values(first);
    let starts_with_label_name = fields(first).next().is_some_and(identifies_rows);
    let is_header = values.len() > 1
        && consecutive_start(values).is_some_and(|start| start == 0 || starts_with_label_name);
    // A table with tabs is read as one, unless it has a word that would open a quote there.
    let has_tabs = first.rsplit_once('\t').is_some_and(|(_, last)| !last.contains(' '));
    let is_table = has_tabs && !lines.iter().any(|line| line.starts_with("\"\t"));
    let entries = lines.iter().filter(|line| has_word(line) && is_entry(line)).count();
    is_entry(first) && !is_header && !is_table && 2 * entries > lines.len()
}

pub fn open(text: Text, options: &ReadOptions) -> Result<Table> {
    let lines = text.first_lines()?;
    let Some(first) = lines.first() else { refuse!("it is empty") };
    let counts = counts(first);
    let dim = counts.map_or_else(|| guess_values(first).len(), |(_, dim)| dim);
    if dim == 0 {
        refuse!("its first line, {}, gives its words no numbers", quoted(first));
    }
    if dim > MAX_COLUMNS {
        refuse!("its first line gives each word {dim} values, and the limit is {MAX_COLUMNS}");
    }
    let mut values = lines.iter().flat_map(|line| fields(line).rev().take(dim));
    let mark = options.decimal_mark.or_else(|| values.find_map(DecimalMark::implied_by));

    let claimed = counts.map(|(words, _)| words);
    let mut words = Words { lines: text.records(None)?, dim, claimed, count: 0, cells: Vec::new() };
    words.restart()?;
    let mut columns = vec![Column::nameless(Kind::Number); dim + 1];
    columns[0].kind = Kind::Text;
    Ok(Table::new(words, columns, Numbers::preferring_point(mark)))
}

fn fields(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(SEPARATORS).filter(|field| !field.is_empty())
}

/// The numbers of words and of values, if that is what `line` is.
pub fn counts(line: &str) -> Option<(u64, usize)> {
    let fields: Vec<_> = fields(line).take(3).collect();
    match fields[..] {
        [words, dim] => words.parse().ok().zip(dim.parse().ok()),
        _ => None,
    }
}

/// The values on a line, where it is not yet known how many there should be.
fn guess_values(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches(SEPARATORS);
    let (_, rest) = line.split_once('\t').or_else(|| line.split_once(' ')).unwrap_or_default();
    fields(rest).skip_while(|field| !resembles_number(field)).collect()
}

struct Words {
    lines: Splitter,
    dim: usize,
    /// The number of words, if the first line gives it.
    claimed: Option<u64>,
    count: u64,
    /// Where the values are in the line, last first, and then the word.
    cells: Vec<Range<usize>>,
}

impl Words {
    /// Splits the line into `cells`, and returns whether it has a word and `dim` values.
    fn split(&mut self) -> bool {
        let line = self.lines.line();
        let is_separator = |byte: &u8| SEPARATORS.contains(&char::from(*byte));
        let mut end = line.len();
        self.cells.clear();
        while self.cells.len() < self.dim {
            let Some(separator) = line.as_bytes()[..end].iter().rposition(is_separator) else {
                return false;
            };
            self.cells.push(separator + 1..end);
            end = line.as_bytes()[..separator]
                .iter()
                .rposition(|byte| !is_separator(byte))
                .map_or(0, |last| last + 1);
        }
        let word = line[..end].trim_start_matches(SEPARATORS);
        self.cells.push(end - word.len()..end);

        // `Windows 7` is a word if the counts or a tab say so. Otherwise the line may have a value too many.
        let Some(last) = word.rsplit_once(SEPARATORS).map(|(_, last)| last) else { return true };
        let ends_at_tab = line[end..].starts_with('\t') && !word.contains('\t');
        let is_counted = self.claimed.is_some() && consecutive_start([last]).is_some();
        ends_at_tab || is_counted || !is_number(last)
    }
}

impl Records for Words {
    fn restart(&mut self) -> Result<()> {
        self.lines = self.lines.text.records(None)?;
        self.count = 0;
        if self.claimed.is_some() {
            self.lines.advance_line()?;
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<bool> {
        if !self.lines.advance_line()? {
            if let Some(claimed) = self.claimed
                && claimed != self.count
            {
                refuse!(
                    "its first line claims {}, and it has {}",
                    counted(claimed, "word"),
                    self.count
                );
            }
            return Ok(false);
        }
        if !self.split() {
            let mut fields = fields(self.lines.line());
            let word = quoted(fields.next().unwrap_or_default());
            let count = fields.count();
            refuse!(
                "{}: {word} has {}, and each word should have {}",
                self.location(),
                counted(count, "value"),
                self.dim
            );
        }
        self.count += 1;
        Ok(true)
    }

    fn cell(&mut self, column: usize) -> Result<Cell<'_>> {
        Ok(Cell::Untyped(&self.lines.line()[self.cells[self.dim - column].clone()]))
    }

    fn location(&self) -> String {
        self.lines.location()
    }
}
