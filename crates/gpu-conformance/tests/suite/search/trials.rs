//! Data for the approximate indexes, and their recall on it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use gpu_accel::driver::internal::simd::Level;
use gpu_accel::ndarray::{Array2, ArrayView2, Axis};
use gpu_accel::prelude::*;
use gpu_conformance::is_reduced;

/// The emulator multiplies a thousand times more slowly, and unoptimised portable vectors twenty times.
pub fn is_slow() -> bool {
    is_reduced() || matches!(Level::current(), Level::Portable(_))
}

pub fn affordable(rows: usize) -> usize {
    if is_slow() { rows / 8 } else { rows }
}

/// Rows in `clusters` groups that have unit distances between them, and `spread` within them.
pub fn clustered(rows: usize, dim: usize, clusters: usize, spread: f32) -> Array2<f32> {
    let mut rng = Rng::with_seed((rows * dim) as u64);
    let centres = Array2::from_shape_simple_fn((clusters, dim), || rng.f32() - 0.5);
    Array2::from_shape_fn((rows, dim), |(row, at)| {
        centres[[row % clusters, at]] + spread * (rng.f32() - 0.5)
    })
}

pub const QUERIES: usize = 1000;
pub const LEAST_RECALL: f64 = 0.94;

/// Makes data. Its sets have one `part` in so many of their rows.
pub struct Maker {
    pub rng: Rng,
    pub part: usize,
}

impl Maker {
    pub fn noise(&mut self, rows: usize, dim: usize) -> Array2<f32> {
        let normal = || {
            (-2.0 * (1.0 - self.rng.f32()).ln()).sqrt()
                * (std::f32::consts::TAU * self.rng.f32()).cos()
        };
        Array2::from_shape_simple_fn((rows, dim), normal)
    }

    /// So many `rows`, each a random one of `centres` plus noise.
    pub fn around(&mut self, centres: &Array2<f32>, rows: usize, spread: f32) -> Array2<f32> {
        let chosen = Vec::from_iter((0..rows).map(|_| self.rng.usize(..centres.nrows())));
        centres.select(Axis(0), &chosen) + self.noise(rows, centres.ncols()) * spread
    }

    pub fn clustered(&mut self, rows: usize, dim: usize) -> Array2<f32> {
        let centres = self.noise(200, dim);
        self.around(&centres, rows, 0.3)
    }
}

pub fn unit(mut rows: Array2<f32>) -> Array2<f32> {
    rows.rows_mut().into_iter().for_each(|mut row| row /= row.dot(&row).sqrt());
    rows
}

/// Queries, with the distance of each one's last true hit.
pub struct Trial {
    pub queries: Array2<f32>,
    pub k: usize,
    pub radii: Vec<f32>,
}

impl Trial {
    pub fn new(base: ArrayView2<f32>, queries: Array2<f32>, k: usize, metric: Metric) -> Self {
        let radii = knn(base, &queries, k, metric)
            .unwrap()
            .iter()
            .map(|hits| hits[k - 1].distance)
            .collect();
        Self { queries, k, radii }
    }

    pub fn recall<'a>(&self, found: impl Iterator<Item = &'a [Hit]>) -> f64 {
        let right = found
            .zip(&self.radii)
            .map(|(hits, &radius)| hits.iter().filter(|hit| hit.distance <= radius).count());
        right.sum::<usize>() as f64 / (self.k * self.radii.len()) as f64
    }

    pub fn in_a_batch(&self, index: &impl VectorIndex, params: &SearchParams) -> f64 {
        self.recall(index.search_batch(&self.queries, self.k, params).unwrap().iter())
    }

    pub fn singly(&self, index: &impl VectorIndex, params: &SearchParams) -> f64 {
        let search = |query: &[f32]| index.search(query, self.k, params).unwrap();
        let found =
            Vec::from_iter(self.queries.rows().into_iter().map(|query| search(&query.to_vec())));
        self.recall(found.iter().map(Vec::as_slice))
    }

    /// Each of the `threads` takes the next `batch` of queries when it is free.
    pub fn on_threads(
        &self,
        index: &impl VectorIndex,
        params: &SearchParams,
        batch: usize,
        threads: usize,
    ) -> f64 {
        let batches = Vec::from_iter(self.queries.axis_chunks_iter(Axis(0), batch));
        let (found, next) = (vec![OnceLock::new(); batches.len()], AtomicUsize::new(0));
        let work = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for at in numbers.take_while(|&at| at < batches.len()) {
                found[at].set(index.search_batch(batches[at], self.k, params).unwrap()).unwrap();
            }
        };
        std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
        self.recall(found.iter().flat_map(|found| found.get().unwrap()))
    }
}
