//! Searches and indexes, against an `f64` brute force.

mod any_index;
mod blocks;
mod flat_index;
mod graph;
mod ivf;
mod kmeans;
mod knn;
mod trials;

use fastrand::Rng;
use gpu_accel::ndarray::{self, Array2, ArrayView1, ArrayView2};
use gpu_accel::prelude::*;

const METRICS: [Metric; 3] = [Metric::L2, Metric::Cosine, Metric::InnerProduct];

fn distance(metric: Metric, a: ArrayView1<f32>, b: ArrayView1<f32>) -> f64 {
    let sum = |term: fn(f64, f64) -> f64| {
        a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum::<f64>()
    };
    match (metric, sum(|a, b| a * b)) {
        (Metric::L2, _) => sum(|a, b| (a - b) * (a - b)).sqrt(),
        (Metric::Cosine, 0.0) => 1.0,
        (Metric::Cosine, product) => 1.0 - product / (sum(|a, _| a * a) * sum(|_, b| b * b)).sqrt(),
        (_, product) => -product,
    }
}

/// Checks each hit, whose id is a row of `base`, against the brute force's of its rank.
#[track_caller]
fn assert_exact(
    neighbors: &Neighbors,
    base: ArrayView2<f32>,
    queries: ArrayView2<f32>,
    k: usize,
    metric: Metric,
) {
    assert_eq!((neighbors.len(), neighbors.k()), (queries.nrows(), k.min(base.nrows())));

    // Only rounding to f32, and the f64 noise in a cosine, may separate two distances.
    let noise = if metric == Metric::Cosine { 1e-14 } else { 2e-45 };
    let same = |found: f32, exact: f64| {
        found == exact as f32 || (f64::from(found) - exact).abs() <= 1.2e-7 * exact.abs() + noise
    };
    for (hits, query) in neighbors.iter().zip(queries.rows()) {
        let exact: Vec<_> =
            base.rows().into_iter().map(|row| distance(metric, query, row)).collect();
        let mut sorted = exact.clone();
        sorted.sort_by(f64::total_cmp);
        for (hit, &best) in hits.iter().zip(&sorted) {
            assert!(
                same(hit.distance, exact[hit.id as usize]) && same(hit.distance, best),
                "{metric}: {hit:?}, not {best}"
            );
        }
        assert!(hits.is_sorted_by(|a, b| (a.distance, a.id) < (b.distance, b.id)), "{hits:?}");
    }
}

fn ids(hits: &[Hit]) -> Vec<u64> {
    hits.iter().map(|hit| hit.id).collect()
}

fn line(positions: impl IntoIterator<Item = f32>) -> Array2<f32> {
    ndarray::Array1::from_iter(positions).insert_axis(ndarray::Axis(1))
}

/// Rows of the kinds that defeat a search by products alone.
fn awkward_rows(rng: &mut Rng, kind: u8, shape: (usize, usize)) -> Array2<f32> {
    let mut rows = Array2::from_shape_simple_fn(shape, || rng.f32() - 0.5);
    for mut row in rows.rows_mut() {
        match kind {
            0 => {}
            1 => row += 1e4,
            2 => row += [-3e3, 5e3][rng.usize(..2)],
            3 => row.mapv_inplace(|x| (3.0 * x).round()),
            4 => row *= 10f32.powi(rng.i32(-38..38)),
            5 => row *= 1e-21,
            _ => row *= 3e18,
        }
    }
    rows
}
