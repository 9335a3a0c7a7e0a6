//! Whether rounding to `f32`, as an index does, changes which rows are nearest.

use super::{BlockSearch, distance};
use crate::Metric;
use crate::array::ndarray::{ArrayView2, Axis, s};
use crate::error::{GpuError, Result};

/// How many rows [`check_f32_ranking`] samples as queries.
pub const F32_CHECK_QUERIES: usize = 128;
/// The highest result of [`misranked_in_f32`] that an index accepts. It is small beside what the default recall
/// gives up.
pub const MAX_MISRANKED_IN_F32: f64 = 0.02;

const NEIGHBOURS: usize = 11;
/// Blocks of this many values keep the copies small.
const BLOCK_VALUES: usize = 1 << 22;
/// A hit counts as wrong if it is farther than the true one by this share of the gap between the query's
/// first and last neighbour.
const TOLERANCE: f64 = 0.01;
/// Among near-copies that gap is noise, so it counts as at least this share of the median gap.
const MIN_GAP: f64 = 1e-3;

/// Refuses `rows` for an index, with [`GpuError::BeyondSingle`], if rounding them to `f32` would misrank more than
/// [`MAX_MISRANKED_IN_F32`] of their neighbours. The queries are an evenly spaced sample of the rows.
///
/// Rows that are not finite in `f32` pass, so that adding them to the index can name the one at fault.
///
/// ```
/// use gpu_ops::array::ndarray::Array2;
/// use gpu_ops::{Metric, check_f32_ranking};
///
/// let near_origin = Array2::from_shape_fn((50, 1), |(row, _)| 0.01 * row as f64);
/// assert!(check_f32_ranking(near_origin.view(), Metric::L2).is_ok());
/// assert!(check_f32_ranking((near_origin + 5.4e6).view(), Metric::L2).is_err());
/// ```
pub fn check_f32_ranking(rows: ArrayView2<f64>, metric: Metric) -> Result<()> {
    let is_exact = rows.iter().all(|&value| f64::from(value as f32) == value);
    let is_finite = rows.iter().all(|&value| (value as f32).is_finite());
    if is_exact || !is_finite {
        return Ok(());
    }
    let step = rows.nrows().div_ceil(F32_CHECK_QUERIES);
    let queries = rows.slice(s![..;step, ..]).to_owned();
    let misranked = misranked_in_f32(rows, queries.view(), metric)?;
    if misranked > MAX_MISRANKED_IN_F32 {
        return Err(GpuError::BeyondSingle { percent: (100.0 * misranked).round() as u32 });
    }
    Ok(())
}

/// The share of the nearest rows to `queries` that are wrong once both are rounded to `f32`. A row that
/// is all but as near as the true one is not wrong. It searches twice, so give it a sample of queries.
///
/// ```
/// use gpu_ops::array::ndarray::Array2;
/// use gpu_ops::{Metric, misranked_in_f32};
///
/// let near_origin = Array2::from_shape_fn((50, 1), |(row, _)| 0.01 * row as f64);
/// assert_eq!(misranked_in_f32(near_origin.view(), near_origin.view(), Metric::L2)?, 0.0);
/// let far = near_origin + 5.4e6;
/// assert!(misranked_in_f32(far.view(), far.view(), Metric::L2)? > 0.5);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub fn misranked_in_f32(
    base: ArrayView2<f64>,
    queries: ArrayView2<f64>,
    metric: Metric,
) -> Result<f64> {
    let rounded_queries = queries.mapv(|value| value as f32);
    let mut exact = BlockSearch::new(queries, NEIGHBOURS, metric)?;
    let mut rounded = BlockSearch::new(rounded_queries.view(), NEIGHBOURS, metric)?;
    super::Floats::F64(base).expect_finite("base")?;
    for block in base.axis_chunks_iter(Axis(0), BLOCK_VALUES.div_ceil(base.ncols().max(1))) {
        exact.push(block)?;
        rounded.push(block.mapv(|value| value as f32).view())?;
    }
    if base.is_empty() || queries.is_empty() {
        return Ok(0.0);
    }

    let gaps: Vec<_> =
        exact.nearest.iter().map(|hits| hits[hits.len() - 1].0 - hits[0].0).collect();
    let median_gap = *gaps.clone().select_nth_unstable_by(gaps.len() / 2, f64::total_cmp).1;
    let (mut wrong, mut all) = (0, 0);
    for (query, gap) in gaps.into_iter().enumerate() {
        let tolerance = TOLERANCE * gap.max(MIN_GAP * median_gap);
        for (&(least, _), &(_, id)) in exact.nearest[query].iter().zip(&rounded.nearest[query]) {
            let found = distance(metric, queries.row(query), base.row(id as usize));
            wrong += u64::from(found - least > tolerance);
            all += 1u64;
        }
    }
    Ok(wrong as f64 / all as f64)
}
