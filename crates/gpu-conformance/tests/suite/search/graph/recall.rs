//! The recall on held-out queries, for data of many kinds.

use gpu_accel::ndarray::Axis;

use super::*;

const QUERIES: usize = 120;

#[track_caller]
fn check(all: &Array2<f32>, metric: Metric) {
    let (queries, base) = all.view().split_at(Axis(0), QUERIES);
    let index = build(base, metric);
    let (asked, wide) = (SearchParams::recall(0.95), SearchParams::ef(base.nrows() / 10));
    let width = index.width(10, &asked).unwrap();
    assert!(is_slow() || width.is_some_and(|width| width < base.nrows() / 12), "{width:?}");
    let found = [asked, wide].map(|params| recall(&index, queries, 10, &params));
    assert!(found[0] >= 0.93 && (is_slow() || found[1] >= 0.98), "{metric}: {found:?}");
}

#[test]
fn each_metric_gives_the_recall_asked_for() {
    for (metric, dim) in METRICS.into_iter().zip([70, 130, 40]) {
        check(&clustered(affordable(6000), dim, 60, 0.7), metric);
    }
}

#[test]
fn short_rows_do_too() {
    for (metric, dim) in
        [(Metric::L2, 1), (Metric::Cosine, 2), (Metric::InnerProduct, 5), (Metric::L2, 17)]
    {
        check(&clustered(affordable(5000), dim, 1, 2.0), metric);
    }
}

#[test]
fn clusters_that_are_tight_and_far_apart_are_searched_like_any_data() {
    // Codes cannot tell the rows of such a cluster apart, and it is larger or smaller than a leaf.
    for (clusters, spread) in [(3, 1e-4), (150, 1e-3)] {
        check(&clustered(affordable(4800), 64, clusters, spread), Metric::L2);
    }
}

#[test]
fn a_tight_cluster_and_wild_outliers_among_ordinary_rows_disturb_nothing() {
    let mut all = clustered(affordable(4800), 64, 40, 0.7);
    for (at, mut row) in all.rows_mut().into_iter().enumerate() {
        match at {
            _ if at % 5 == 0 => row.mapv_inplace(|value| 3.0 + 1e-4 * value),
            201 | 202 => row *= 1e30,
            _ => {}
        }
    }
    check(&all, Metric::L2);
}

#[test]
fn the_scale_and_the_origin_do_not_matter() {
    let all = clustered(affordable(3200), 48, 40, 0.7);
    for (scale, shift) in [(1e-25, 0.0), (1e25, 0.0), (1.0, 1e4)] {
        check(&(&all * scale + shift), Metric::L2);
    }
    check(&(&all * 1e-25), Metric::Cosine);
}

#[test]
fn other_numbers_of_hits_and_other_recalls_are_calibrated_too() {
    let all = clustered(affordable(8000), 64, 20, 0.7);
    let (queries, base) = all.view().split_at(Axis(0), QUERIES);
    let index = build(base, Metric::L2);
    for (k, asked, least) in [(1, 0.95, 0.9), (30, 0.9, 0.88), (150, 0.95, 0.93), (10, 1.0, 1.0)] {
        let found = recall(&index, queries, k, &SearchParams::recall(asked));
        assert!(found >= least, "{found} of {k}, for {asked}");
    }
}

#[test]
fn a_filter_keeps_the_recall_however_few_pass_and_wherever_they_lie() {
    let all = clustered(affordable(6000), 64, 20, 0.7);
    let (queries, base) = all.view().split_at(Axis(0), QUERIES);
    let index = build(base, Metric::L2);
    // The third passes one cluster alone, and the last fewer than `k` rows.
    let filters: [fn(u64) -> bool; 5] =
        [|id| id % 3 != 0, |id| id % 7 == 0, |id| id % 20 == 0, |id| id % 101 == 0, |id| id < 4];
    for passes in filters {
        let params = SearchParams::default().filter(passes);
        assert!(recall_among(&index, queries, (10, &params), passes) >= 0.93);
    }
    let nothing = SearchParams::default().filter(|_| false);
    assert_eq!(index.search_batch(queries, 10, &nothing).unwrap().k(), 0);
}
