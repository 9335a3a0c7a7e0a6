//! A column of text as indicator columns, one for each of its levels but a baseline, as in R's models.

use std::collections::{BTreeSet, HashMap};

use super::cells::Cell;
use super::values::{Parser, push_indicator};
use super::{Kind, Table};
use crate::Scalar;
use crate::error::{Result, refuse};

/// More levels than this are far more likely names than categories.
const MAX_LEVELS: usize = 2_000;

/// The distinct values of a categorical column.
pub struct Levels {
    sorted: Vec<String>,
    positions: HashMap<String, usize>,
    /// Whether the first level goes without an indicator.
    has_baseline: bool,
}

impl Levels {
    fn new(levels: BTreeSet<String>, has_baseline: bool) -> Self {
        let mut sorted = Vec::from_iter(levels);
        sorted.sort_by_cached_key(|level| level.to_lowercase());
        let positions = sorted.iter().cloned().zip(0..).collect();
        Self { sorted, positions, has_baseline }
    }

    /// The levels that have an indicator column.
    pub fn indicated(&self) -> impl ExactSizeIterator<Item = &String> {
        self.sorted.iter().skip(self.has_baseline.into())
    }

    pub fn append(
        &self,
        cell: Cell,
        parser: &Parser,
        scalar: Scalar,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if lacks_level(cell) {
            return parser.append_missing(cell, self.indicated().len(), scalar, out);
        }
        // A level that is only in incomplete rows has no position, and the caller drops those rows.
        let position = self.positions.get(&*cell.text()).copied();
        for level in usize::from(self.has_baseline)..self.sorted.len() {
            push_indicator(position == Some(level), scalar, out);
        }
        Ok(())
    }
}

/// Whether a cell is missing. The text `None` is more often a category than a missing value.
fn lacks_level(cell: Cell) -> bool {
    cell.is_missing() && !cell.text().eq_ignore_ascii_case("none")
}

impl Table {
    /// From now on, those of `terms` that hold text are read as indicators. This takes a pass over the
    /// table, after which reading starts from the first row.
    ///
    /// The levels are those of the rows that lack nothing in `terms` or `others`. In alphabetical order,
    /// the first is the baseline. Without an `intercept`, the first such column needs no baseline.
    pub fn use_indicators(
        &mut self,
        terms: &[usize],
        others: &[usize],
        intercept: bool,
    ) -> Result<()> {
        for &column in terms.iter().chain(others) {
            self.expect_column(column)?;
        }
        let (text, mut numbers): (Vec<_>, Vec<_>) =
            terms.iter().partition(|&&column| self.columns[column].kind == Kind::Text);
        if text.is_empty() {
            return Ok(());
        }
        numbers.extend(others);

        let mut found = vec![BTreeSet::new(); text.len()];
        self.restart()?;
        while self.advance()? {
            if self.parser.allow_missing && !self.is_complete(&numbers, &text)? {
                continue;
            }
            for (&column, levels) in text.iter().zip(&mut found) {
                let cell = self.records.cell(column)?;
                if !lacks_level(cell) && !levels.contains(&*cell.text()) {
                    levels.insert(cell.text().into_owned());
                }
                if levels.len() > MAX_LEVELS {
                    let title = self.title(column);
                    refuse!(
                        "the column {title:?} has more than {MAX_LEVELS} categories, which is the limit"
                    );
                }
            }
        }
        for (position, (column, levels)) in text.into_iter().zip(found).enumerate() {
            if levels.len() < 2 {
                let title = self.title(column);
                let count = levels.len();
                refuse!(
                    "the column {title:?} needs two categories or more in complete rows, and has {count}"
                );
            }
            self.categories.insert(column, Levels::new(levels, intercept || position > 0));
        }
        self.restart()
    }

    fn is_complete(&mut self, numbers: &[usize], text: &[usize]) -> Result<bool> {
        for &column in numbers {
            let cell = self.records.cell(column)?;
            if cell.is_missing() || cell.has_missing_element() {
                return Ok(false);
            }
        }
        for &column in text {
            if lacks_level(self.records.cell(column)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
