//! Exact search, the indexes and k-means. The package cuts long jobs into short calls, between which Python can
//! be interrupted.

mod build;
mod files;
mod index;
mod rows;

use gpu_accel::array::{DType, DynArray, GpuArray};
use gpu_accel::ops::internal::kmeans_with_progress;
use gpu_accel::ops::{
    BlockSearch, Floats, GpuError, Hit, KMeansOptions, Neighbors, misranked_in_f32,
};
use pyo3::prelude::*;

pub use self::rows::HostRows;
use crate::array::{Array, cpu};
use crate::error::{Result, value_error};
use crate::input::Input;
use crate::interpreter::{detach, items};

/// The hits' ids and their distances, as arrays on the CPU.
fn to_arrays<'a>(hits: impl Iterator<Item = &'a Hit>, shape: &[usize]) -> Result<(Array, Array)> {
    let (ids, distances): (Vec<u64>, Vec<f32>) = hits.map(|hit| (hit.id, hit.distance)).unzip();
    let (ids, distances) = (
        DynArray::from_slice(&cpu()?, &ids, shape)?,
        DynArray::from_slice(&cpu()?, &distances, shape)?,
    );
    Ok((Array::new(ids), Array::new(distances)))
}

fn table(neighbors: &Neighbors) -> Result<(Array, Array)> {
    to_arrays(neighbors.iter().flatten(), &[neighbors.len(), neighbors.k()])
}

/// Exact search of the rows of each of `blocks` in turn. Taking the next block runs Python's code.
///
/// The distances are `float64`, so that hits can be merged with others in the right order.
#[pyfunction]
fn search_blocks(
    blocks: &Bound<'_, PyAny>,
    queries: HostRows,
    first_query: usize,
    k: usize,
    metric: &str,
) -> Result<(Array, Array)> {
    let (py, metric, mut first_row) = (blocks.py(), metric.parse()?, 0);
    let mut search = BlockSearch::new(queries.floats()?, k, metric)
        .map_err(|error| error.offset_row(first_query))?;
    for block in items(blocks)? {
        let block: HostRows = block?.extract()?;
        let rows = block.floats()?;
        let count = rows.dim().0;
        detach(py, || search.push(rows)).map_err(|error| error.offset_row(first_row))?;
        first_row += count;
    }
    let hits = search.unrounded_hits();
    let shape = [hits.len(), k.min(first_row)];
    let (distances, ids): (Vec<f64>, Vec<u64>) = hits.flatten().copied().unzip();
    let ids = DynArray::from_slice(&cpu()?, &ids, &shape)?;
    Ok((Array::new(ids), Array::new(DynArray::from_slice(&cpu()?, &distances, &shape)?)))
}

/// Rows of `float32` that stay on their GPU from search to search.
#[pyclass(module = "gpu_accel._core", frozen)]
struct ResidentRows(GpuArray);

#[pymethods]
impl ResidentRows {
    #[new]
    fn new(py: Python<'_>, rows: Input) -> Result<Self> {
        detach(py, || Ok(Self(rows.array.cast(DType::F32)?.try_into()?)))
    }

    fn search(
        &self,
        py: Python<'_>,
        queries: &Self,
        k: usize,
        metric: &str,
    ) -> Result<(Array, Array)> {
        detach(py, || table(&gpu_accel::ops::knn(&self.0, &queries.0, k, metric.parse()?)?))
    }
}

/// The share of the nearest rows to `queries` that rounding both to `float32` would make wrong.
#[pyfunction]
fn misranked(py: Python<'_>, rows: HostRows, queries: HostRows, metric: &str) -> Result<f64> {
    let (Floats::F64(rows), Floats::F64(queries)) = (rows.floats()?, queries.floats()?) else {
        return Err(value_error("only float64 is rounded"));
    };
    detach(py, || Ok(misranked_in_f32(rows, queries, metric.parse()?)?))
}

/// The centroids, the labels and the inertia.
#[pyfunction]
fn kmeans(
    rows: HostRows,
    clusters: usize,
    seed: u64,
    iterations: usize,
    tolerance: f64,
    report: &Bound<'_, PyAny>,
) -> Result<(Array, Array, f64)> {
    let rows = rows.view::<f32>()?;
    let options = KMeansOptions::default().seed(seed).iterations(iterations).tolerance(tolerance);
    let (fit, _) = build::watched(report, |progress| {
        let progress = |share| progress(share).continue_value().ok_or(GpuError::Cancelled);
        kmeans_with_progress(rows, clusters, &options, &progress)
    })?;
    let labels = DynArray::from_slice(&cpu()?, &fit.labels, &[fit.labels.len()])?;
    Ok((Array::from_ndarray(&fit.centroids)?, Array::new(labels), fit.inertia))
}

/// Each row's nearest centroid, its distance from that, and the sum of each centroid's rows.
#[pyfunction]
fn assign_clusters(
    py: Python<'_>,
    rows: HostRows,
    centroids: HostRows,
) -> Result<(Array, Array, Array)> {
    let (rows, centroids) = (rows.view::<f32>()?, centroids.view::<f32>()?);
    detach(py, || {
        let found = gpu_accel::ops::assign_clusters(rows, centroids)?;
        let (labels, distances) = to_arrays(found.nearest.iter(), &[found.nearest.len()])?;
        Ok((labels, distances, Array::from_ndarray(&found.sums)?))
    })
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(search_blocks, module)?)?;
    module.add_function(wrap_pyfunction!(misranked, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans, module)?)?;
    module.add_function(wrap_pyfunction!(assign_clusters, module)?)?;
    module.add_class::<files::VectorFile>()?;
    module.add_class::<ResidentRows>()?;
    module.add_class::<build::GraphBuilder>()?;
    module.add_class::<build::ListBuilder>()?;
    module.add_class::<index::Index>()?;
    module.add_class::<index::Snapshot>()?;
    module.add_class::<index::FileLock>()?;
    module.add_class::<index::Params>()
}
