//! The point that codes are measured from: near the mean of the rows, but not at it.
//!
//! The centre outlives the rows that are removed, and an exact mean would reveal one to whoever has the
//! others. So it is rounded to a coarse grid. The grid is shifted at random, which also dithers sparse
//! rows: their codes would otherwise have a few values, with errors that add up.

use super::distance::Scaled;
use crate::random::uniform;

/// A row this many times farther out than the typical one would drag the centre away from the others.
pub const OUTLIER: f32 = 16.0;
/// The grid's step is at least this many times the most that one row moves the mean.
const STEP: f64 = 16.0;
/// Rows are all the same if they differ from their mean by less than this share of it.
const ROUNDING: f64 = 1e-12;

/// The centre of `rows`, or the origin if they are all the same.
pub fn of(rows: &[Scaled<'_>], dim: usize, seed: u64) -> Vec<f32> {
    let Some(all) = Mean::of(rows, dim) else { return vec![0.0; dim] };
    let mut sorted = all.deviations.clone();
    let (_, median, _) = sorted.select_nth_unstable_by(rows.len() / 2, f64::total_cmp);
    let near = rows.iter().zip(&all.deviations).filter(|it| *it.1 <= f64::from(OUTLIER) * *median);
    let mean = Mean::of(&Vec::from_iter(near.map(|(&row, _)| row)), dim).unwrap_or(all);

    let step =
        (STEP * largest(&mean.deviations) / mean.deviations.len() as f64).log2().ceil().exp2();
    let round = |(at, value): (u64, f64)| {
        let shift = f64::from(uniform(!seed, at));
        (((value / step - shift).round() + shift) * step) as f32
    };
    (0..).zip(mean.values).map(round).collect()
}

struct Mean {
    values: Vec<f64>,
    /// For each row, the most that it differs in one coordinate.
    deviations: Vec<f64>,
}

impl Mean {
    /// Returns `None` if the `rows` are all the same.
    fn of(rows: &[Scaled<'_>], dim: usize) -> Option<Self> {
        let mut values = vec![0.0; dim];
        for &Scaled(row, factor) in rows {
            values.iter_mut().zip(row).for_each(|(total, x)| *total += f64::from(x * factor));
        }
        values.iter_mut().for_each(|total| *total /= rows.len().max(1) as f64);
        let deviation = |&Scaled(row, factor): &Scaled<'_>| {
            let each = row.iter().zip(&values).map(|(x, mean)| f64::from(x * factor) - mean);
            each.map(f64::abs).fold(0.0, f64::max)
        };
        let deviations: Vec<_> = rows.iter().map(deviation).collect();
        (largest(&deviations) > ROUNDING * largest(&values)).then_some(Self { values, deviations })
    }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIM: usize = 200;

    fn centre(values: &[f32]) -> Vec<f32> {
        of(&Vec::from_iter(values.chunks(DIM).map(|row| Scaled(row, 1.0))), DIM, 0)
    }

    /// Values from 100 to 101.
    fn rows(count: usize) -> Vec<f32> {
        (0..(count * DIM) as u64).map(|at| 100.0 + uniform(1, at)).collect()
    }

    #[test]
    fn a_row_cannot_be_worked_out_from_the_centre_and_the_other_rows() {
        for count in [5, 50, 1000] {
            let values = rows(count);
            let mut error = 0.0;
            for (at, centre) in centre(&values).into_iter().enumerate() {
                let total: f64 = values.chunks(DIM).map(|row| f64::from(row[at])).sum();
                // The error of a row that is worked out as the count times the centre, less the other
                // rows.
                error += (count as f64 * f64::from(centre) - total).abs() / DIM as f64;
            }
            // Guessing 100.5 for every value is out by 0.25.
            assert!(error > 1.0, "{error}");
        }
        for copies in [0, 1, 100] {
            assert_eq!(centre(&rows(1).repeat(copies)), [0.0; DIM]);
        }
    }

    #[test]
    fn it_lies_among_the_rows_even_if_one_has_a_stray_value() {
        let mut values = rows(1000);
        values[7] = 0.0;
        assert!(centre(&values).iter().all(|value| (value - 100.5).abs() < 0.06));
    }
}
