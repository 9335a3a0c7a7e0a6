//! The scan of an index's codes, and the choice between it and a walk.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpu_accel::ndarray::Axis;
use gpu_conformance::{assert_error, for_seeds};

use super::super::{assert_exact, awkward_rows};
use super::*;

#[test]
fn a_scan_of_awkward_rows_matches_brute_force() {
    let mut case = 0;
    for_seeds(if is_slow() { 7 } else { 147 }, |rng| {
        let dim = [1, 3, 32, 45, 130][rng.usize(..5)];
        let queries = [1, 3, 5, 17, 40][rng.usize(..5)];
        let [base, queries] = [rng.usize(1..affordable(700)), queries]
            .map(|rows| awkward_rows(rng, case % 7, (rows, dim)));
        let (k, metric) = ([1, 3, 10, 70][rng.usize(..4)], METRICS[usize::from(case % 3)]);
        let found = build(base.view(), metric).search_batch(&queries, k, &scanning()).unwrap();
        assert_exact(&found, base.view(), queries.view(), k, metric);
        case += 1;
    });
}

/// The rounding errors of such rows are less like noise than any others'.
#[test]
fn a_scan_of_sparse_rows_does_too() {
    let mut rng = Rng::with_seed(3);
    for (metric, dim) in
        METRICS.into_iter().flat_map(|metric| [(metric, 2), (metric, 256), (metric, 1000)])
    {
        let mut all = Array2::zeros((affordable(1200), dim));
        for mut row in all.rows_mut() {
            row[rng.usize(..2)] = 1.0 + 0.1 * rng.f32();
            row[rng.usize(..dim)] += 0.1 * rng.f32();
        }
        let (queries, base) = all.view().split_at(Axis(0), 20);
        let found = build(base, metric).search_batch(queries, 5, &scanning()).unwrap();
        assert_exact(&found, base, queries, 5, metric);
    }
}

/// Most rows are one row, and the filter refuses all of those.
#[test]
fn a_long_chain_of_twins_counts_towards_a_walks_cost() {
    let mut base = clustered(affordable(16_000), 8, 20, 0.7);
    let (twins, twin) = (base.nrows() as u64 * 3 / 5, base.row(0).to_owned());
    base.rows_mut().into_iter().take(twins as usize).for_each(|mut row| row.assign(&twin));
    let (index, asked) = (build(base.view(), Metric::L2), AtomicUsize::new(0));
    let params = SearchParams::default().filter(|id| {
        asked.fetch_add(1, Relaxed);
        id >= twins
    });
    assert!(index.search(&twin.to_vec(), 10, &params).unwrap().iter().all(|hit| hit.id >= twins));
    assert!(asked.load(Relaxed) <= base.nrows() * 8 / 5, "{asked:?}");
}

#[test]
fn a_strict_filter_is_asked_about_each_row_once_for_a_whole_batch() {
    let all = clustered(affordable(16_000), 32, 20, 0.7);
    let (queries, base) = all.view().split_at(Axis(0), 100);
    let (index, asked) = (build_auditing(base, Metric::L2), AtomicUsize::new(0));
    for params in [SearchParams::default(), SearchParams::ef(20)] {
        let params = params.filter(|id| {
            asked.fetch_add(1, Relaxed);
            id % 1000 == 0
        });
        let found = index.search_batch(queries, 1, &params).unwrap();
        assert!(asked.swap(0, Relaxed) <= base.nrows() * 5 / 4);
        assert_eq!(
            found,
            index
                .search_batch(queries, 1, &SearchParams::recall(1.0).filter(|id| id % 1000 == 0))
                .unwrap()
        );
    }
}

/// The filter passes half of the rows, but none in the half of the space where the query is.
#[test]
fn a_walk_that_finds_nothing_to_return_is_given_up() {
    let base = line((0..affordable(16_000)).map(|at| at as f32));
    let (index, half) = (build(base.view(), Metric::L2), base.nrows() as u64 / 2);
    let asked = AtomicUsize::new(0);
    let params = SearchParams::default().filter(|id| {
        asked.fetch_add(1, Relaxed);
        id >= half
    });
    assert_eq!(ids(&index.search(&[0.0], 2, &params).unwrap()), [half, half + 1]);
    assert!(asked.load(Relaxed) <= base.nrows() * 5 / 4);
}

#[test]
fn a_filter_that_changes_its_mind_is_an_error() {
    let index = build(line((0..affordable(16_000)).map(|at| at as f32)).view(), Metric::L2);
    let asked = AtomicUsize::new(0);
    let tiring = scanning().filter(|_| asked.fetch_add(1, Relaxed) < 25);
    assert_error(index.search(&[0.0], 5, &tiring), &["filter changed"]);
}
