//! The graph index: built on the device under test, and searched on the CPU.

mod building;
mod files;
mod pitfalls;
mod planning;
mod recall;
mod unlike_queries;
mod updates;

use fastrand::Rng;
use gpu_accel::ndarray::{Array2, ArrayView2};
use gpu_accel::prelude::*;
use gpu_conformance::is_reduced;

use super::trials::{affordable, clustered, is_slow};
use super::{METRICS, distance, ids, line};

fn builder(base: ArrayView2<f32>, config: GpuIndexBuilderConfig) -> GpuIndexBuilder {
    let mut builder = GpuIndexBuilder::new(config).unwrap();
    builder.add_rows(base).unwrap();
    builder
}

/// It is frozen, since an index this small would otherwise answer most of a test's queries by a scan.
fn build(base: ArrayView2<f32>, metric: Metric) -> GraphIndex {
    let mut index = build_auditing(base, metric);
    index.set_frozen(true);
    index
}

fn build_auditing(base: ArrayView2<f32>, metric: Metric) -> GraphIndex {
    builder(base, GpuIndexBuilderConfig::default().metric(metric)).build().unwrap()
}

/// No calibration confirms this recall, so a frozen index scans for it.
fn scanning() -> SearchParams<'static> {
    SearchParams::recall(0.999_999)
}

/// The share of the hits that a brute force over the rows that `passes` would have given, ties aside.
/// Every query must get `k` distinct hits that pass, in order and with their true distances. The index
/// is frozen, so each must get the same alone.
#[track_caller]
fn recall_among(
    index: &GraphIndex,
    queries: ArrayView2<f32>,
    (k, params): (usize, &SearchParams),
    passes: impl Fn(u64) -> bool,
) -> f64 {
    let (found, mut right) = (index.search_batch(queries, k, params).unwrap(), 0);
    let rows: Vec<_> = index.ids().filter(|&id| passes(id)).flat_map(|id| index.get(id)).collect();
    assert_eq!(found.k(), k.min(rows.len()));
    for (hits, query) in found.iter().zip(queries.rows()) {
        assert_eq!(index.search(&query.to_vec(), k, params).unwrap(), hits);
        assert!(hits.is_sorted_by(|a, b| (a.distance, a.id) < (b.distance, b.id)), "{hits:?}");
        let exact = |row: &[f32]| distance(index.metric(), query, row.into());
        let mut all: Vec<f64> = rows.iter().map(|row| exact(row)).collect();
        let radius = *all.select_nth_unstable_by(found.k() - 1, f64::total_cmp).1;
        for hit in hits {
            let exact = exact(index.get(hit.id).unwrap());
            assert!(
                passes(hit.id)
                    && (f64::from(hit.distance) - exact).abs() <= 2e-7 * exact.abs() + 1e-14
            );
            right += usize::from(exact <= radius + 1e-14);
        }
    }
    right as f64 / (found.len() * found.k()) as f64
}

#[track_caller]
fn recall(index: &GraphIndex, queries: ArrayView2<f32>, k: usize, params: &SearchParams) -> f64 {
    recall_among(index, queries, (k, params), |_| true)
}
