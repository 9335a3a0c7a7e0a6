//! Notices a table that ends in rows which sum up the others.

use std::collections::HashSet;

use super::rows::Row;
use crate::table::cells::is_any_of;

const TOTALS: &[&str] = &["total", "totals", "grand total", "subtotal"];
/// These may be categories, so they mark a summary only where no earlier row has the same.
const SUMMARIES: &[&str] = &["sum", "mean"];
/// These are commoner still, and must also come first in their row.
const LEADING_SUMMARIES: &[&str] = &["average", "all"];
/// What may follow a summary.
const STATISTICS: &[&str] = &[
    "count", "n", "sd", "se", "sem", "std", "stdev", "std dev", "var", "variance", "median", "min",
    "max", "minimum", "maximum",
];

#[derive(Default)]
pub struct Totals {
    seen: HashSet<String>,
    /// If the rows so far end in a summary: the offset of the end of its last row, and its label's column.
    pub last: Option<(u64, usize)>,
}

impl Totals {
    pub fn add(&mut self, row: &Row) {
        let before = self.last.take();
        let filled = row.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
        for (position, (column, cell)) in filled.enumerate() {
            if !cell.starts_with(char::is_alphabetic) {
                continue;
            }
            let word = cell.trim_end_matches(':');
            let is_summary =
                is_any_of(word, SUMMARIES) || (position == 0 && is_any_of(word, LEADING_SUMMARIES));
            if is_any_of(word, TOTALS) || (is_summary && self.seen.insert(word.to_lowercase())) {
                self.last = Some((row.end, column));
            } else if before.is_some() && is_any_of(word, STATISTICS) {
                self.last = before;
            }
        }
    }
}
