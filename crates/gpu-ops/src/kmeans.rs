//! k-means: Lloyd's iterations from a k-means++ start.
//!
//! Nearly all of the work is finding each row's nearest centroid, which is an exact search. So it runs on
//! either device, and gives the same clusters on both and on any number of threads.

use std::time::Duration;

use crate::array::ndarray::Array2;
use crate::devices::timed;
use crate::driver::internal::simd::dispatch;
use crate::driver::internal::threads::chunk_ranges;
use crate::driver::internal::zeroed_vec;
use crate::driver::{Context, DeviceBuffer, DeviceSlice};
use crate::error::{GpuError, Result};
use crate::internal::MetricExt;
use crate::placement::{Placement, Work};
use crate::search::HostRows;
use crate::search::{Precision, context_of, nearest_row};
use crate::{Hit, Metric, Rows};

/// The initial centroids are chosen from a sample of this many rows per cluster, and of at least
/// `MIN_CANDIDATES`.
const CANDIDATES_PER_CLUSTER: usize = 8;
const MIN_CANDIDATES: usize = 4096;
/// The most centroids that are drawn before all the candidates' distances are brought up to date.
const MAX_DRAWN_AT_ONCE: usize = 512;
/// The products between two reports of progress: a fraction of a second on one core.
const PRODUCTS_PER_PIECE: usize = 1 << 34;

/// How [`kmeans`] runs. Start from the default.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KMeansOptions {
    /// The same rows and seed give the same clusters.
    pub seed: u64,
    /// The most times that the centroids move. The default is 25.
    pub iterations: usize,
    /// It stops once a move lowers the inertia by no more than this share. The default is 10⁻⁴.
    pub tolerance: f64,
}

impl Default for KMeansOptions {
    fn default() -> Self {
        Self { seed: 0, iterations: 25, tolerance: 1e-4 }
    }
}

impl KMeansOptions {
    /// Sets [`seed`](field@Self::seed).
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets [`iterations`](field@Self::iterations).
    #[must_use]
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Sets [`tolerance`](field@Self::tolerance).
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }
}

/// What [`kmeans`] finds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KMeans {
    /// A row for each cluster.
    pub centroids: Array2<f32>,
    /// Each row's cluster. No centroid is nearer to the row than that one's.
    pub labels: Vec<u32>,
    /// The sum of the squared distances from the rows to their centroids.
    pub inertia: f64,
    /// The times that the centroids moved.
    pub iterations: usize,
}

/// How a fit used the GPU. After a fit on the CPU, everything but `searches` is zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuUsage {
    /// The searches for nearest centroids.
    pub searches: usize,
    /// Whether they were screened in `f16`.
    pub used_tensor_cores: bool,
    /// Uploading the rows.
    pub copying: Duration,
    /// Searching.
    pub computing: Duration,
    /// The most memory that it had in use between searches, over what was before.
    pub peak_bytes: usize,
}

/// Groups `rows` into `clusters` clusters, by Euclidean distance. No cluster is empty.
///
/// The arguments and the choice of device are as for [`knn`](crate::knn). There must be from one cluster to
/// as many as there are rows.
///
/// ```
/// use gpu_ops::{KMeansOptions, kmeans};
///
/// let fit = kmeans(&[[0.0], [2.0], [10.0], [12.0]], 2, &KMeansOptions::default().seed(7))?;
/// assert_eq!(fit.centroids[[fit.labels[3] as usize, 0]], 11.0);
/// assert_eq!(fit.inertia, 4.0);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub fn kmeans(rows: impl Rows, clusters: usize, options: &KMeansOptions) -> Result<KMeans> {
    Ok(kmeans_with_progress(rows, clusters, options, &|_| Ok(()))?.0)
}

/// [`kmeans`], calling `progress` often with the share that is done. An error from that ends it.
pub fn kmeans_with_progress(
    rows: impl Rows,
    clusters: usize,
    options: &KMeansOptions,
    progress: &dyn Fn(f32) -> Result<()>,
) -> Result<(KMeans, GpuUsage)> {
    const OPERATION: &str = "kmeans";
    let (input_context, rows) = (context_of(&rows, OPERATION)?, HostRows::new(&rows, OPERATION)?);
    if rows.dim == 0 && rows.count > 0 {
        return Err(GpuError::EmptyInput { operation: OPERATION });
    }
    if clusters == 0 || clusters > rows.count {
        return Err(GpuError::InvalidClusters { clusters, rows: rows.count });
    }
    GpuError::blas_size(OPERATION, "the number of clusters", clusters)?;
    rows.check(OPERATION, "rows", rows.dim)?;

    let passes = options.iterations.saturating_add(1);
    let mut search = Search::new(&rows, input_context, clusters, passes)?;
    let first = initial_centroids(&search.placement, &rows, clusters, options.seed, progress)?;
    let mut fit = Fit::new(&rows, first)?;
    let mut iterations = 0usize;
    let mut inertia_before = f64::INFINITY;
    loop {
        let report = |share: f32| progress(((iterations as f32 + share) / passes as f32).min(1.0));
        let mut nearest: Vec<Hit> = search.run(&fit.centroids, &report)?;
        // A centroid that is moved onto a row keeps that row, so this loop ends.
        while fit.fill_empty_clusters(&mut nearest) {
            nearest = search.run(&fit.centroids, &report)?;
        }
        fit.relabel(&nearest);
        let inertia: f64 = nearest.iter().map(square).sum();
        let has_converged = inertia >= inertia_before * (1.0 - options.tolerance);
        if has_converged || iterations == options.iterations {
            let centroids = Array2::from_shape_vec((clusters, rows.dim), fit.centroids)
                .expect("there is a centroid for each cluster");
            let found = KMeans { centroids, labels: fit.labels, inertia, iterations };
            return Ok((found, search.usage));
        }
        fit.move_centroids();
        iterations += 1;
        inertia_before = inertia;
    }
}

/// What [`assign_clusters`] finds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Assignment {
    /// Each row's nearest centroid, and its distance from that.
    pub nearest: Vec<Hit>,
    /// For each centroid, the sum of the rows that it is nearest to.
    pub sums: Array2<f64>,
}

/// One pass of k-means over some of the rows, for data that lie on several machines or do not fit in
/// memory. A centroid's next value is the total of its sums over the number of its rows.
///
/// ```
/// let pass = gpu_ops::assign_clusters(&[[0.0], [2.0], [10.0]], &[[1.5], [8.0]])?;
/// assert_eq!((pass.nearest[2].id, pass.nearest[2].distance), (1, 2.0));
/// assert_eq!(pass.sums.as_slice().unwrap(), [2.0, 10.0]);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub fn assign_clusters(rows: impl Rows, centroids: impl Rows) -> Result<Assignment> {
    const OPERATION: &str = "assign_clusters";
    let input_context = context_of(&rows, OPERATION)?;
    let rows = HostRows::new(&rows, OPERATION)?;
    let centroids = HostRows::new(&centroids, OPERATION)?;
    let clusters = centroids.count;
    let dim = centroids.dim;
    if centroids.values.is_empty() {
        return Err(GpuError::EmptyInput { operation: OPERATION });
    }
    centroids.check(OPERATION, "centroids", dim)?;
    rows.check(OPERATION, "rows", dim)?;

    let nearest =
        Search::new(&rows, input_context, clusters, 1)?.run(&centroids.values, &|_| Ok(()))?;
    let mut sums = zeroed_vec(clusters * dim)?;
    dispatch!(_simd => for (at, hit) in nearest.iter().enumerate() {
        add(&mut sums[hit.id as usize * dim..][..dim], rows.row(at), 1.0);
    });
    let sums =
        Array2::from_shape_vec((clusters, dim), sums).expect("there is a sum for each cluster");
    Ok(Assignment { nearest, sums })
}

/// A distance that has overflowed counts as the largest number.
fn square(hit: &Hit) -> f64 {
    f64::from(hit.distance.min(f32::MAX)).powi(2)
}

/// Finds the nearest centroids of rows that are uploaded once, if a GPU has room for them.
struct Search<'a> {
    rows: &'a HostRows<'a>,
    placement: Placement,
    resident: Option<DeviceBuffer<f32>>,
    usage: GpuUsage,
    bytes_before: usize,
}

impl<'a> Search<'a> {
    fn new(
        rows: &'a HostRows<'a>,
        input_context: Option<Context>,
        clusters: usize,
        passes: usize,
    ) -> Result<Self> {
        let values = rows.values.len();
        let work = Work { values, flops: 2.0 * values as f64 * clusters as f64 * passes as f64 };
        let placement = Placement::for_inputs(input_context, 0, work)?;
        let bytes_before = placement.context.memory_info()?.in_use;
        let mut resident = None;
        let mut usage = GpuUsage::default();
        if placement.is_gpu() && size_of_val(&*rows.values) <= placement.resident_capacity()? {
            let upload = || Ok(Some(DeviceBuffer::from_slice(&placement.context, &rows.values)?));
            (resident, usage.copying) = timed(&placement.context, upload)?;
        }
        Ok(Self { rows, placement, resident, usage, bytes_before })
    }

    fn run(&mut self, centroids: &[f32], report: &dyn Fn(f32) -> Result<()>) -> Result<Vec<Hit>> {
        let HostRows { values, count, dim } = self.rows;
        let placement = &self.placement;
        let all: DeviceSlice<'_, f32> =
            self.resident.as_ref().map_or(values[..].into(), DeviceBuffer::as_slice);
        let mut nearest = crate::driver::internal::vec_with_capacity(*count)?;
        let piece =
            if placement.is_gpu() { *count } else { PRODUCTS_PER_PIECE.div_ceil(centroids.len()) };
        for part in chunk_ranges(0..*count, piece) {
            let rows = all.slice(part.start * dim..part.end * dim)?;
            let (hits, time) =
                timed(&placement.context, || nearest_row(placement, centroids, rows, *dim))?;
            nearest.extend(hits);
            self.usage.searches += 1;
            if placement.is_gpu() {
                self.usage.used_tensor_cores =
                    Precision::quickest(placement, *dim) == Precision::Halves;
                let in_use =
                    placement.context.memory_info()?.in_use.saturating_sub(self.bytes_before);
                self.usage.peak_bytes = self.usage.peak_bytes.max(in_use);
                self.usage.computing += time;
            }
            report(part.end as f32 / *count as f32)?;
        }
        Ok(nearest)
    }
}

/// k-means++: each centroid is a row, drawn in proportion to its squared distance from those before it.
///
/// Several are drawn before the distances are updated. Rejection sampling corrects for that: a draw that
/// lies near an earlier one of the same round is kept only with the probability that its new distance
/// gives it.
fn initial_centroids(
    placement: &Placement,
    rows: &HostRows<'_>,
    clusters: usize,
    seed: u64,
    progress: &dyn Fn(f32) -> Result<()>,
) -> Result<Vec<f32>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let dim = rows.dim;
    let count = MIN_CANDIDATES.max(CANDIDATES_PER_CLUSTER.saturating_mul(clusters));
    let candidates =
        rows.select(rng.choose_multiple(0..rows.count, count.min(rows.count)).into_iter());
    let on_device = placement.input(&candidates.values[..])?;
    let mut squares = vec![f64::INFINITY; candidates.count];
    let mut centroids = candidates.row(rng.usize(..candidates.count)).to_vec();
    let mut measured_len = 0;
    while centroids.len() < clusters * dim {
        let nearest = nearest_row(placement, &centroids[measured_len..], on_device.slice(), dim)?;
        squares.iter_mut().zip(&nearest).for_each(|(least, hit)| *least = least.min(square(hit)));
        measured_len = centroids.len();
        let mut total = 0.0;
        let mut totals = Vec::with_capacity(squares.len());
        for square in &squares {
            total += square;
            totals.push(total);
        }
        if total == 0.0 {
            // Every candidate is a centroid. The rest will be empty, and move to the farthest rows.
            return Ok(centroids.iter().copied().cycle().take(clusters * dim).collect());
        }
        let chosen = measured_len / dim;
        for _ in 0..chosen.min(clusters - chosen).min(MAX_DRAWN_AT_ONCE) {
            let target = rng.f64() * total;
            let drawn = totals.partition_point(|&total| total <= target).min(totals.len() - 1);
            let row = candidates.row(drawn);
            let least = (rng.f64() * squares[drawn]).sqrt();
            let is_apart =
                |other: &[f32]| dispatch!(simd => Metric::L2.between(simd, row, other)) > least;
            if centroids[measured_len..].chunks(dim).all(is_apart) {
                centroids.extend_from_slice(row);
            }
        }
        progress(0.0)?;
    }
    Ok(centroids)
}

/// The current clusters. Each keeps a running sum of its rows, which is updated only for rows that
/// change cluster.
struct Fit<'a> {
    rows: &'a HostRows<'a>,
    centroids: Vec<f32>,
    labels: Vec<u32>,
    sums: Vec<f64>,
    /// The largest magnitude that has been subtracted from each sum.
    largest_removed: Vec<f32>,
    counts: Vec<usize>,
}

impl<'a> Fit<'a> {
    const UNLABELLED: u32 = u32::MAX;

    fn new(rows: &'a HostRows<'a>, centroids: Vec<f32>) -> Result<Self> {
        let clusters = centroids.len() / rows.dim;
        let sums = zeroed_vec(centroids.len())?;
        let labels = vec![Self::UNLABELLED; rows.count];
        Ok(Self {
            rows,
            centroids,
            labels,
            sums,
            largest_removed: vec![0.0; clusters],
            counts: vec![0; clusters],
        })
    }

    /// Counts each cluster's rows, and moves each empty cluster onto one of the rows that are farthest
    /// from their centroids. Returns whether the rows must be assigned again.
    fn fill_empty_clusters(&mut self, nearest: &mut [Hit]) -> bool {
        self.counts.fill(0);
        nearest.iter().for_each(|hit| self.counts[hit.id as usize] += 1);
        let mut empty: Vec<_> = (0..self.counts.len()).filter(|&at| self.counts[at] == 0).collect();
        if empty.is_empty() {
            return false;
        }
        let mut farthest: Vec<_> = (0..nearest.len()).collect();
        farthest.sort_by(|&a, &b| nearest[b].distance.total_cmp(&nearest[a].distance));
        let dim = self.rows.dim;
        let mut has_moved = false;
        for row in farthest {
            let Some(&cluster) = empty.last() else { break };
            let Hit { id, distance } = nearest[row];
            if self.counts[id as usize] > 1 {
                empty.pop();
                self.counts[id as usize] -= 1;
                self.counts[cluster] = 1;
                self.centroids[cluster * dim..][..dim].copy_from_slice(self.rows.row(row));
                nearest[row] = Hit { id: cluster as u64, distance: 0.0 };
                has_moved |= distance > 0.0;
            }
        }
        has_moved
    }

    fn relabel(&mut self, nearest: &[Hit]) {
        let dim = self.rows.dim;
        dispatch!(_simd => for (at, (label, hit)) in self.labels.iter_mut().zip(nearest).enumerate() {
            let row = self.rows.row(at);
            let old = std::mem::replace(label, hit.id as u32);
            if old != *label {
                add(&mut self.sums[*label as usize * dim..][..dim], row, 1.0);
                if old != Self::UNLABELLED {
                    add(&mut self.sums[old as usize * dim..][..dim], row, -1.0);
                    self.largest_removed[old as usize] = self.largest_removed[old as usize].max(largest(row));
                }
            }
        });
    }

    fn move_centroids(&mut self) {
        /// Subtracting a row from a sum leaves its rounding error behind. If the row was this many times
        /// larger than the centroid, that error matters, and the sums are computed afresh.
        const CANCELLATION_RATIO: f32 = 65536.0;
        let dim = self.rows.dim;
        let has_lost_precision = |(centroid, &largest_removed): (&[f32], &f32)| {
            largest_removed > CANCELLATION_RATIO * largest(centroid)
        };
        self.divide_sums();
        if self.centroids.chunks(dim).zip(&self.largest_removed).any(has_lost_precision) {
            self.sums.fill(0.0);
            self.largest_removed.fill(0.0);
            for (at, &label) in self.labels.iter().enumerate() {
                add(&mut self.sums[label as usize * dim..][..dim], self.rows.row(at), 1.0);
            }
            self.divide_sums();
        }
    }

    fn divide_sums(&mut self) {
        let dim = self.rows.dim;
        let clusters = self.centroids.chunks_mut(dim).zip(self.sums.chunks(dim)).zip(&self.counts);
        for ((centroid, sums), &count) in clusters {
            for (value, sum) in centroid.iter_mut().zip(sums) {
                *value = ((sum / count as f64) as f32).clamp(f32::MIN, f32::MAX);
            }
        }
    }
}

#[inline(always)]
fn add(sums: &mut [f64], row: &[f32], sign: f64) {
    sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += sign * f64::from(value));
}

/// The largest magnitude in `row`. It compares the bits as integers, which have the same order and are
/// vectorised.
#[inline(always)]
fn largest(row: &[f32]) -> f32 {
    f32::from_bits(row.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0))
}
