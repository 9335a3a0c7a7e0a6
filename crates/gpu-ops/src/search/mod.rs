//! Exact nearest-neighbour search.
//!
//! Products in `f32` are quick, and wrong when points are close compared with their size. So products
//! only [`screen`] the rows, under a rigorous bound on their error, and so do the still quicker products
//! of their [`codes`] in bytes. The few rows that might enter a query's nearest `k` get their
//! [`distance`] computed directly, in `f64`, and only that is ranked. The result therefore depends
//! neither on the other queries, nor on tiles, threads or the data's origin.

mod allowed;
mod base;
mod blocks;
mod coarse;
mod codes;
mod cpu;
mod cuda;
mod distance;
mod host;
mod neighbors;
mod rows;
mod screen;
mod task;
mod tiles;

pub use allowed::Allowed;
pub(crate) use base::Base;
pub use blocks::{
    BlockSearch, F32_CHECK_QUERIES, Floats, MAX_MISRANKED_IN_F32, check_f32_ranking,
    misranked_in_f32,
};
pub use codes::MAX_DIMENSIONS;
pub(crate) use codes::{Codes, PANEL, Terms, panel_len};
pub(crate) use cpu::Corpus;
pub(crate) use cuda::{Precision, Preparation, Prepared, RowRange, Search};
pub use distance::Metric;
pub use host::HostRows;
pub(crate) use host::RowSlice;
pub use neighbors::{Hit, Neighbors};
pub use rows::Rows;
use rows::{Matrix, Values};
pub(crate) use screen::Screen;

use crate::array::ArrOgpuErr;
use crate::driver::internal::zeroed_vec;
use crate::driver::{Context, DeviceSlice};
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;
use crate::internal::NeighborsExt;
use crate::placement::{Placement, Work};

/// Neither matrix is empty, but their rows may be. They are on the back end's device or on the host.
trait Backend {
    /// Fills `out`, whose `k` is at least 1 and at most the rows of `base`.
    fn knn(
        &self,
        base: &Matrix<'_>,
        queries: &Matrix<'_>,
        metric: Metric,
        out: &mut Neighbors,
    ) -> Result<()>;

    fn cosine_similarities(
        &self,
        vectors: &Matrix<'_>,
        query: &Matrix<'_>,
        out: &mut [f32],
    ) -> Result<()>;
}

/// For each row of `queries`, the `k` nearest rows of `base`, nearest first.
///
/// A hit's id is its row number, and ties go to the lower one. If `base` has fewer than `k` rows, all
/// are given. A row with NaN or an infinity is an error.
///
/// The search runs on the device that holds our arrays. With only host data, it runs on the default
/// device if the job is worth the copy. The full distance matrix is never stored.
///
/// ```
/// use gpu_ops::{Hit, Metric, knn};
///
/// let base = [[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]];
/// let neighbors = knn(&base, &[[6.0, 8.0]], 2, Metric::L2)?;
/// assert_eq!(neighbors[0], [Hit { id: 2, distance: 0.0 }, Hit { id: 1, distance: 5.0 }]);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub fn knn(base: impl Rows, queries: impl Rows, k: usize, metric: Metric) -> Result<Neighbors> {
    search(&base.matrix("knn")?, &queries.matrix("knn")?, k, metric)
}

fn search(base: &Matrix<'_>, queries: &Matrix<'_>, k: usize, metric: Metric) -> Result<Neighbors> {
    let backend = backend("knn", base, queries, 0)?;
    let mut neighbors = Neighbors::new(queries.rows, k.min(base.rows))?;
    if queries.rows > 0 && neighbors.k() > 0 {
        backend.knn(base, queries, metric, &mut neighbors)?;
    }
    Ok(neighbors)
}

/// The device that `rows` must be searched on, if they are an array of ours.
pub(crate) fn context_of(rows: &impl Rows, operation: &'static str) -> Result<Option<Context>> {
    Ok(rows.matrix(operation)?.input_context)
}

/// For each row of `queries`, which are on the device of `placement` or on the host, the nearest row of
/// `base` by L2.
pub(crate) fn nearest_row(
    placement: &Placement,
    base: &[f32],
    queries: DeviceSlice<'_, f32>,
    dim: usize,
) -> Result<Vec<Hit>> {
    let [base, queries] = [base.into(), queries].map(|values: DeviceSlice<'_, f32>| Matrix {
        rows: values.len() / dim,
        dim,
        values: Values::Borrowed(values),
        input_context: Some(placement.context.clone()),
    });
    Ok(search(&base, &queries, 1, Metric::L2)?.into_hits())
}

/// The cosine of the angle between the one row of `query` and each row of `vectors`.
///
/// A zero vector scores 0, and NaN propagates. The arguments and the choice of device are as for [`knn`].
///
/// ```
/// let scores = gpu_ops::cosine_similarities(&[[3.0, 4.0], [0.0, 0.0]], &[1.0, 0.0])?;
/// assert_eq!(scores, [0.6, 0.0]);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub fn cosine_similarities(vectors: impl Rows, query: impl Rows) -> Result<Vec<f32>> {
    cosine_similarities_on(vectors, query, 0)
}

/// [`cosine_similarities`], with `device_id` instead of the default device.
pub fn cosine_similarities_on(
    vectors: impl Rows,
    query: impl Rows,
    device_id: u32,
) -> Result<Vec<f32>> {
    const OPERATION: &str = "cosine_similarities";
    let (vectors, query) = (vectors.matrix(OPERATION)?, query.matrix(OPERATION)?);
    GpuError::expect_size(OPERATION, "the number of queries", query.rows, 1)?;
    let backend = backend(OPERATION, &vectors, &query, device_id)?;
    let mut scores = zeroed_vec(vectors.rows)?;
    if vectors.rows > 0 {
        backend.cosine_similarities(&vectors, &query, &mut scores)?;
    }
    Ok(scores)
}

/// Checks that the matrices can be compared, and gives the back end of the device that will do it.
fn backend(
    operation: &'static str,
    base: &Matrix<'_>,
    queries: &Matrix<'_>,
    device_id: u32,
) -> Result<Box<dyn Backend>> {
    GpuError::expect_size(operation, "the length of a query", queries.dim, base.dim as u128)?;
    GpuError::blas_size(operation, "the length of a row", base.dim)?;
    if let (Some(left), Some(right)) = (&base.input_context, &queries.input_context)
        && left != right
    {
        let [left, right] = [left, right].map(|context| context.device().clone());
        return Err(ArrOgpuErr::DifferentDevices { operation, left, right }.into());
    }
    let input_context = base.input_context.as_ref().or(queries.input_context.as_ref()).cloned();
    let work = Work {
        values: base.rows * base.dim + queries.rows * base.dim,
        flops: 2.0 * base.rows as f64 * queries.rows as f64 * base.dim as f64,
    };
    let placement = Placement::for_inputs(input_context, device_id, work)?;
    Ok(if placement.is_gpu() { Box::new(cuda::Cuda { placement }) } else { Box::new(cpu::Cpu) })
}
