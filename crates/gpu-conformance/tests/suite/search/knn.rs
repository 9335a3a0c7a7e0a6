//! Search of rows that are given with the queries.

use fastrand::Rng;
use gpu_accel::ndarray::{self, Array2, ArrayView2, ShapeBuilder, array};
use gpu_accel::ops::cosine_similarities;
use gpu_accel::prelude::*;
use gpu_conformance::{assert_error, for_seeds, is_reduced};

use super::{METRICS, assert_exact, awkward_rows, distance, ids, line};

/// Searches arrays on the device under test, and checks each hit against the brute force's of its rank.
#[track_caller]
fn checked_knn(
    base: ArrayView2<f32>,
    queries: ArrayView2<f32>,
    k: usize,
    metric: Metric,
) -> Neighbors {
    let module = ArrOgpuModule::default();
    let neighbors = knn(
        &module.array_from_ndarray(&base).unwrap(),
        &module.array_from_ndarray(&queries).unwrap(),
        k,
        metric,
    )
    .unwrap();
    assert_exact(&neighbors, base, queries, k, metric);
    neighbors
}

#[test]
fn random_searches_match_brute_force() {
    let (cases, most_queries) = if is_reduced() { (21, 6) } else { (210, 150) };
    let mut case = 0;
    for_seeds(cases, |rng| {
        let (dim, rows, queries) =
            ([1, 2, 7, 16, 33, 130][rng.usize(..6)], rng.usize(1..700), rng.usize(1..most_queries));
        let (base, queries) =
            (awkward_rows(rng, case % 7, (rows, dim)), awkward_rows(rng, case % 7, (queries, dim)));
        checked_knn(
            base.view(),
            queries.view(),
            [1, 3, 10, 70][rng.usize(..4)],
            METRICS[usize::from(case % 3)],
        );
        case += 1;
    });
}

#[test]
fn a_querys_result_does_not_depend_on_its_batch() {
    let (mut rng, batch) = (Rng::with_seed(3), if is_reduced() { 5 } else { 700 });
    let (base, queries) =
        (awkward_rows(&mut rng, 2, (9000, 24)), awkward_rows(&mut rng, 2, (batch, 24)));
    for metric in METRICS {
        let together = knn(&base, &queries, 5, metric).unwrap();
        for few in [0..1, batch - 4..batch] {
            let alone =
                checked_knn(base.view(), queries.slice(ndarray::s![few.clone(), ..]), 5, metric);
            assert!(few.zip(&alone).all(|(query, hits)| together[query] == *hits));
        }
    }
}

/// The rows lie on one line, so halves round all of a query's products the same way, and by more than each
/// row is better than those before it.
#[test]
fn rounding_to_halves_hides_no_neighbour() {
    let base = Array2::from_shape_fn((200, 64), |(row, _)| {
        (1.0 + 5e-7 * row as f32) * if row % 7 < 3 { -1.0 } else { 1.0 }
    });
    let queries = Array2::from_shape_fn((20, 64), |(query, axis)| {
        1.0 + f32::from(axis == 1) * 0.37 * query as f32
    });
    checked_knn(base.view(), queries.view(), 3, Metric::InnerProduct);
}

#[test]
fn points_far_from_the_origin_keep_their_distances() {
    for batch in [1, if is_reduced() { 20 } else { 1000 }] {
        let neighbors = checked_knn(
            line([1e6, 1e6 + 1.0, 1e6 + 3.0]).view(),
            line(vec![1e6 + 2.75; batch]).view(),
            3,
            Metric::L2,
        );
        let expected = [(2, 0.25), (1, 1.75), (0, 2.75)].map(|(id, distance)| Hit { id, distance });
        assert!(neighbors.iter().all(|hits| hits == expected));
    }
}

#[test]
fn thousands_of_copies_neither_hide_other_points_nor_lose_their_order() {
    let mut base = Array2::ones((5003, 2));
    base.slice_mut(ndarray::s![5000.., 0]).assign(&array![2.0, 2.5, 3.0]);
    let neighbors = checked_knn(
        base.view(),
        array![[2.4, 1.0], [0.0, 1.0], [1.0, 1.0], [9.0, 1.0]].view(),
        3,
        Metric::L2,
    );
    assert_eq!(
        [0, 1, 2].map(|query| ids(&neighbors[query])),
        [[5001, 5000, 5002], [0, 1, 2], [0, 1, 2]]
    );
}

#[test]
fn any_k_gives_all_there_are_and_no_filler() {
    let origin = line([0.0]);
    let search = |rows: u16, k| {
        ids(&checked_knn(line((0..rows).map(f32::from)).view(), origin.view(), k, Metric::L2)[0])
    };
    assert_eq!(search(3, usize::MAX), [0, 1, 2]);
    assert_eq!(search(10_000, 4096), (0..4096).collect::<Vec<_>>());
    assert!(search(3, 0).is_empty() && search(0, 5).is_empty());
    assert!(knn(&origin, &line([]), 3, Metric::L2).unwrap().is_empty());
    for metric in METRICS {
        assert_eq!(
            ids(&checked_knn(
                Array2::zeros((9, 0)).view(),
                Array2::zeros((5, 0)).view(),
                2,
                metric
            )[4]),
            [0, 1]
        );
    }
}

#[test]
#[should_panic(expected = "there is no query 1")]
fn a_query_past_the_last_is_a_panic_even_with_no_hits() {
    let _ = &knn(&line([0.0]), &line([0.0]), 0, Metric::L2).unwrap()[1];
}

#[test]
fn cosines_hold_at_any_scale() {
    let vectors = array![[1e-25, 0.0], [0.0, 0.0], [-3e30, 0.0], [3.0, 4.0], [f32::NAN, 1.0]];
    let scores = cosine_similarities(&vectors, &array![1.0, 0.0]).unwrap();
    assert!(scores[..4] == [1.0, 0.0, -1.0, 0.6] && scores[4].is_nan(), "{scores:?}");

    let neighbors = checked_knn(
        vectors.slice(ndarray::s![..4, ..]),
        array![[1.0, 0.0]].view(),
        4,
        Metric::Cosine,
    );
    assert_eq!(ids(&neighbors[0]), [0, 3, 1, 2]);
}

#[test]
fn cosines_of_any_length_match_brute_force() {
    for dim in [1, 7, 8, 16, 25, 32, 49, 200] {
        let vectors = awkward_rows(&mut Rng::with_seed(5), 0, (6, dim));
        let scores = cosine_similarities(&vectors, vectors.row(0)).unwrap();
        assert_eq!((scores.len(), scores[0]), (6, 1.0));
        for (row, score) in vectors.rows().into_iter().zip(scores) {
            let exact = 1.0 - distance(Metric::Cosine, vectors.row(0), row);
            assert!((f64::from(score) - exact).abs() < 1e-7, "{score} is not {exact}");
        }
    }
}

#[test]
fn every_kind_of_operand_gives_the_same_result() {
    let (module, mut rng) = (ArrOgpuModule::default(), Rng::with_seed(4));
    let (base, queries) = (awkward_rows(&mut rng, 0, (50, 6)), awkward_rows(&mut rng, 0, (5, 6)));
    let expected = checked_knn(base.view(), queries.view(), 4, Metric::L2);

    let mut fortran = Array2::zeros((50, 6).f());
    fortran.assign(&base);
    let transposed = module.array_from_ndarray(&base.t()).unwrap();
    assert_eq!(knn(&fortran, queries.view(), 4, Metric::L2).unwrap(), expected);
    assert_eq!(knn(&transposed.transpose().unwrap(), &queries, 4, Metric::L2).unwrap(), expected);
    assert_eq!(knn(base.view(), queries.row(2), 4, Metric::L2).unwrap()[0], expected[2]);
}

#[test]
fn bad_input_is_named() {
    let good = Array2::<f32>::ones((40, 3));
    assert_error(knn(&good, &array![[1.0, 2.0]], 1, Metric::L2), &["length of a query is 2", "3"]);
    assert_error(knn(&good, &array![[[1.0]]], 1, Metric::L2), &["[1, 1, 1]"]);
    for (metric, value) in METRICS.into_iter().zip([f32::NAN, f32::INFINITY, f32::NEG_INFINITY]) {
        let mut bad = good.clone();
        (bad[(31, 2)], bad[(39, 0)]) = (value, value);
        for queries in [1, 8] {
            assert_error(
                knn(&bad, &Array2::zeros((queries, 3)), 1, metric),
                &["row 31 of the base"],
            );
        }
        assert_error(knn(&good, &bad, 1, metric), &["row 31 of the queries"]);
    }
}
