//! Inputs that graph indexes are known to get wrong.

use gpu_accel::ndarray::{Axis, array, concatenate};
use gpu_conformance::assert_error;

use super::*;

fn found(index: &GraphIndex, query: &[f32], k: usize) -> Vec<u64> {
    let hits = index.search(query, k, &SearchParams::default()).unwrap();
    assert_eq!(index.search(query, k, &scanning()).unwrap(), hits);
    ids(&hits)
}

#[test]
fn tiny_indexes_build_and_each_row_finds_itself() {
    for rows in [1, 2, 32, 33, 34, 200] {
        let base = clustered(rows, 64, 1, 1.0);
        let index = build(base.view(), Metric::L2);
        for (id, row) in (0..).zip(base.rows()) {
            assert_eq!(found(&index, &row.to_vec(), 1), [id]);
        }
        assert_eq!(found(&index, &[0.0; 64], usize::MAX).len(), rows);
        assert_eq!(found(&index, &[0.0; 64], 0), [0; 0]);
    }
}

#[test]
fn an_empty_index_finds_nothing_and_takes_rows() {
    let mut index = GpuIndexBuilder::new(Default::default()).unwrap().build().unwrap();
    assert!(
        index.is_empty()
            && found(&index, &[1.0], 3).is_empty()
            && index.stats().throughput_vps == 0.0
    );
    index.add([70, 50, 90], &[[0.0], [1.0], [2.0]]).unwrap();
    assert_eq!(found(&index, &[1.25], 10), [50, 90, 70]);
    index.remove([50, 70, 90]).unwrap();
    assert_eq!((index.dim(), found(&index, &[1.0], 3)), (1, vec![]));
}

#[test]
fn points_far_from_the_origin_keep_their_distances() {
    let index = build(line([1e6, 1e6 + 1.0, 1e6 + 3.0]).view(), Metric::L2);
    let hits = index.search(&[1e6 + 2.75], 3, &SearchParams::default()).unwrap();
    assert_eq!(hits, [(2, 0.25), (1, 1.75), (0, 2.75)].map(|(id, distance)| Hit { id, distance }));
}

#[test]
fn thousands_of_identical_rows_hide_nothing_and_can_all_be_found() {
    let distinct = array![[2.0, 1.0], [2.5, 1.0], [3.0, 1.0]];
    let index = build(concatenate![Axis(0), Array2::ones((5000, 2)), distinct].view(), Metric::L2);
    assert_eq!(found(&index, &[2.4, 1.0], 3), [5001, 5000, 5002]);
    assert_eq!(found(&index, &[1.0, 1.0], 3), [0, 1, 2]);
    for id in [0, 2500, 4999] {
        let params = SearchParams::ef(4).filter(|other| other == id);
        assert_eq!(ids(&index.search(&[1.0, 1.0], 3, &params).unwrap()), [id]);
    }
}

#[test]
fn a_line_is_searched_whole_through_a_filter_and_after_most_of_it_has_gone() {
    let len = affordable(10_000) as u64;
    let mut index = build(line((0..len).map(|at| at as f32)).view(), Metric::L2);
    for k in [len / 10, len * 4096 / 10_000] {
        assert!(found(&index, &[0.0], k as usize).into_iter().eq(0..k));
    }
    assert!((0..len).all(|id| found(&index, &[id as f32], 1) == [id]));
    let sparse = SearchParams::default().filter(|id| id % (len / 10) == 0);
    assert_eq!(
        ids(&index.search(&[0.0], 5, &sparse).unwrap()),
        [0, 1, 2, 3, 4].map(|n| n * len / 10)
    );

    // The first stretch is too short to cause a rebuild.
    for (from, to) in [(0, len / 5), (len / 5, len - 10)] {
        index.remove(from..to).unwrap();
        assert!(found(&index, &[0.0], 5).into_iter().eq(to..to + 5));
    }
}

#[test]
fn zero_rows_and_queries_lie_at_a_cosine_distance_of_one() {
    let mut base = clustered(affordable(2400), 64, 10, 0.5).mapv(f32::abs);
    base.rows_mut().into_iter().step_by(3).for_each(|mut row| row.fill(0.0));
    let index = build(base.view(), Metric::Cosine);
    assert_eq!(found(&index, &base.row(4).to_vec(), 1), [4]);
    assert_eq!(found(&index, &[-1.0; 64], 3), [0, 3, 6]);
    let hits = index.search(&[0.0; 64], 2, &SearchParams::default()).unwrap();
    assert_eq!(hits, [0, 1].map(|id| Hit { id, distance: 1.0 }));

    for metric in METRICS {
        let mut index = build(Array2::zeros((300, 3)).view(), metric);
        index.add([300], &[1.0, 2.0, 3.0]).unwrap();
        assert_eq!(found(&index, &[1.0, 2.0, 3.0], 2), [300, 0]);
    }
}

#[test]
fn a_filter_may_search_the_index_itself() {
    let index = build(line((0..400).map(|at| at as f32)).view(), Metric::L2);
    let above_its_neighbour =
        SearchParams::default().filter(|id| found(&index, &[id as f32], 2)[1] < id);
    assert_eq!(ids(&index.search(&[0.0], 2, &above_its_neighbour).unwrap()), [1, 2]);
}

/// Rows of zeros and ones lie at few distances, and their ids run against the order of adding.
#[test]
fn an_exact_batch_gives_ties_to_the_lower_id_and_skips_what_it_must() {
    let mut rng = Rng::with_seed(7);
    let mut bits = |rows| Array2::from_shape_simple_fn((rows, 40), || f32::from(rng.bool()));
    let (base, queries) = (bits(affordable(1600)), bits(60));
    let id_of = |row: usize| 3 * (base.nrows() - row) as u64;
    for metric in METRICS {
        let config = GpuIndexBuilderConfig::default().metric(metric);
        let mut builder = GpuIndexBuilder::new(config).unwrap();
        builder.add((0..base.nrows()).map(id_of), &base).unwrap();
        let mut index = builder.build().unwrap();
        index.remove((0..20).map(id_of)).unwrap();

        let params = SearchParams::recall(1.0).filter(|id| id % 5 != 0);
        // Each of these is screened in another way.
        for count in [1, 9, 60] {
            let queries = queries.slice(gpu_accel::ndarray::s![..count, ..]);
            let found = index.search_batch(queries, 7, &params).unwrap();
            assert_eq!(found.len(), count);
            for (hits, query) in found.iter().zip(queries.rows()) {
                let hit = |row| (distance(metric, query, base.row(row)) as f32, id_of(row));
                let mut all =
                    Vec::from_iter((20..base.nrows()).map(hit).filter(|it| it.1 % 5 != 0));
                all.sort_by(|a, b| a.partial_cmp(b).unwrap());
                assert_eq!(Vec::from_iter(hits.iter().map(|hit| (hit.distance, hit.id))), all[..7]);
            }
        }
        assert_error(index.search_batch(&[f32::NAN; 40], 1, &params), &["row 0 of the queries"]);
    }
}
