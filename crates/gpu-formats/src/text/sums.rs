//! Notices by its numbers that a table's last row holds the sums or the means of the rows above it.

use super::rows::Row;
use crate::DecimalMark;
use crate::table::cells::{consecutive_start, is_word};
use crate::table::number::is_number;

/// This many columns are evidence enough, and each one's numbers are parsed a second time.
const MAX_COLUMNS: usize = 3;
/// Any third row may be the sum or the midpoint of two others by design.
const MIN_ROWS_ABOVE: u64 = 3;
/// A match counts only if an ordinary row would make it less often than this.
const MAX_CHANCE: f64 = 1e-6;
/// A column speaks for a row of means if an ordinary row would match it less often than this.
const MAX_CHANCE_OF_ONE_MEAN: f64 = 0.01;
/// The summary may have been computed in `f32`.
const RELATIVE_ERROR: f64 = 3e-7;

/// Running sums of some of a table's columns.
#[derive(Clone)]
pub struct Sums {
    mark: DecimalMark,
    columns: Vec<ColumnSum>,
}

impl Sums {
    /// Sums of no rows yet, for the columns of numbers that vary in `sample` and do not number its rows.
    pub fn new(sample: &[Row], mark: Option<DecimalMark>) -> Self {
        let above_last = &sample[..sample.len().saturating_sub(1)];
        let cells = |column| above_last.iter().map(move |row| row.cell(column));
        let is_evidence = |&column: &usize| {
            let first = sample[0].cell(column);
            is_number(first)
                && cells(column).any(|cell| cell != first)
                && consecutive_start(cells(column)).is_none()
        };
        let width = sample.first().map_or(0, Row::extent);
        let chosen: Vec<_> = (0..width).filter(is_evidence).take(MAX_COLUMNS).collect();
        let implied = || chosen.iter().flat_map(|&at| cells(at)).find_map(DecimalMark::implied_by);
        Self {
            mark: mark.or_else(implied).unwrap_or(DecimalMark::Point),
            columns: chosen.iter().map(|&at| ColumnSum { at, ..ColumnSum::default() }).collect(),
        }
    }

    pub fn add(&mut self, row: &Row) {
        for column in &mut self.columns {
            column.add(self.mark.parse(row.cell(column.at)));
        }
    }

    /// "sums" or "means", if that is what `last`, the row that was last added, holds.
    pub fn summary_in(&self, last: &Row) -> Option<&'static str> {
        if self.is_beyond_chance(ColumnSum::chance_of_sum) {
            return Some("sums");
        }
        // Embeddings often end in their mean, as the vector for unknown words.
        let has_label = last.cells.iter().any(is_word);
        // One column may end in its mean because that was filled in for a missing value.
        let chances = self.columns.iter().filter_map(|column| column.chance_of_mean(column.last?));
        let has_several = chances.filter(|&chance| chance < MAX_CHANCE_OF_ONE_MEAN).count() >= 2;
        let has_means = has_several && self.is_beyond_chance(ColumnSum::chance_of_mean);
        (has_means && !has_label).then_some("means")
    }

    /// Whether every column with a number in the last row matches, and that is no coincidence.
    fn is_beyond_chance(&self, chance_of: fn(&ColumnSum, f64) -> Option<f64>) -> bool {
        let mut chance = 1.0;
        for column in &self.columns {
            let Some(last) = column.last else { continue };
            match chance_of(column, last) {
                Some(own) if column.count >= MIN_ROWS_ABOVE => chance *= own,
                _ => return false,
            }
        }
        chance < MAX_CHANCE
    }
}

/// A column's last number, and what is known of those above it.
#[derive(Clone, Default)]
struct ColumnSum {
    at: usize,
    last: Option<f64>,
    previous: f64,
    sum: f64,
    largest: f64,
    count: u64,
}

impl ColumnSum {
    fn add(&mut self, value: Option<f64>) {
        if let Some(previous) = std::mem::replace(&mut self.last, value) {
            self.previous = previous;
            self.sum += previous;
            self.largest = self.largest.max(previous.abs());
            self.count += 1;
        }
    }

    fn chance_of_sum(&self, last: f64) -> Option<f64> {
        let count = self.count as f64;
        // A spreadsheet adds the exact values and saves rounded ones.
        let roundings = if last.fract() == 0.0 { 1.0 } else { 2.0 * count.sqrt() };
        let chance = self.chance_of_match(last, self.sum, roundings)?;
        // In a column that doubles, the previous row is as close to the sum above it, so a match says nothing.
        let sum_above_previous = self.sum - self.previous;
        if (self.previous - sum_above_previous).abs() <= 2.0 * tolerance(last, roundings) {
            return Some(1.0);
        }
        // Only one row in so many is the largest.
        Some(if last.abs() > self.largest { chance / count } else { chance })
    }

    fn chance_of_mean(&self, last: f64) -> Option<f64> {
        self.chance_of_match(last, self.sum / self.count as f64, 1.0)
    }

    /// `None` unless `last` is `expected` to within so many `roundings`. Otherwise about how often an ordinary
    /// number would be as close, where the step from the previous row shows how far numbers spread.
    fn chance_of_match(&self, last: f64, expected: f64, roundings: f64) -> Option<f64> {
        let error = (last - expected).abs();
        if error > tolerance(last, roundings) {
            return None;
        }
        // Sparse and centred columns give zero by design.
        if last == 0.0 {
            return Some(1.0);
        }
        let window = last_digit_unit(last).max(2.0 * error);
        Some((window / (last - self.previous).abs()).min(1.0))
    }
}

/// How far from its exact value so many `roundings` may have taken `value`.
fn tolerance(value: f64, roundings: f64) -> f64 {
    (0.5 * roundings * last_digit_unit(value).min(1.0)).max(RELATIVE_ERROR * value.abs())
}

/// The place value of the last digit that is not zero: 0.01 for 1.25, and 100 for 1200.
fn last_digit_unit(value: f64) -> f64 {
    let text = format!("{value:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    10f64.powi(exponent.parse().unwrap_or(0) - decimals as i32)
}
