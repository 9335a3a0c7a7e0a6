//! Host data that is larger than the GPU's memory goes through it piece by piece.

use gpu_accel::ndarray::Array2;
use gpu_accel::ops::cosine_similarities;
use gpu_accel::prelude::*;

use crate::isolation::{emulator, isolated};

const SMALL: [(&str, &str); 1] = [("GPU_EMULATOR_DEVICES", "1M")];

#[test]
#[ignore = "needs the emulated driver"]
fn a_search_passes_over_tiles_of_rows_and_batches_of_queries() {
    isolated(&SMALL, || {
        // Row `i` is at `i` along the first axis, so its neighbours are plain to see.
        let along = |rows, step: f32| {
            Array2::from_shape_fn((rows, 100), |(row, axis)| {
                f32::from(axis == 0) * row as f32 * step
            })
        };
        let base = along(3000, 1.0);
        for (queries, k) in [(3, 2), (8, 600)] {
            let neighbors = knn(&base, &along(queries, 400.25), k, Metric::L2).unwrap();
            for (query, hits) in neighbors.iter().enumerate() {
                let mut expected: Vec<_> = (0..3000)
                    .map(|id| Hit { id, distance: (id as f32 - query as f32 * 400.25).abs() })
                    .collect();
                expected.sort_by(|a, b| a.distance.total_cmp(&b.distance));
                assert_eq!(hits, &expected[..k]);
            }
        }
        let scores = cosine_similarities(&base, base.row(7)).unwrap();
        assert!(scores[0] == 0.0 && scores[1..] == [1.0; 2999]);
        assert!(emulator().counters().launches > 50);
    });
}

#[test]
#[ignore = "needs the emulated driver"]
fn slices_are_added_and_reduced_in_pieces() {
    isolated(&SMALL, || {
        let values: Vec<_> = (0..300_001).map(|index| (index % 11) as f32).collect();
        let doubled: Vec<_> = values.iter().map(|value| 2.0 * value).collect();
        assert!(GpuArrayOps::add_arrays(&values, &values, 0).unwrap() == doubled);
        assert_eq!(GpuArrayOps::reduce_sum(&values, 0).unwrap(), values.iter().sum::<f32>());
        assert!(emulator().counters().launches > 50);
    });
}

#[test]
#[ignore = "needs the emulated driver"]
fn a_softmax_is_taken_in_pieces() {
    isolated(&SMALL, || {
        let values: Vec<_> = (0..300_001).map(|index| 990.0 + (index / 30_000) as f32).collect();
        let weight = |value: &f32| f64::from(value - 1000.0).exp();
        let total: f64 = values.iter().map(weight).sum();
        let found = GpuArrayOps::apply_activation(&values, ActivationFunction::Softmax, 0).unwrap();
        let error = |(value, &found)| (f64::from(found) * total / weight(value) - 1.0).abs();
        assert!(
            found.len() == values.len() && values.iter().zip(&found).map(error).all(|it| it < 1e-5)
        );
    });
}

#[test]
#[ignore = "needs the emulated driver"]
fn matrices_are_multiplied_in_blocks() {
    isolated(&SMALL, || {
        for (m, n, k) in [(600, 501, 3), (3, 5, 100_001), (90_000, 2, 3), (131, 257, 150)] {
            // Small whole numbers have exact products in any order.
            let matrix =
                |shape| Array2::from_shape_fn(shape, |(i, j)| ((3 * i + j) % 7) as f32 - 2.0);
            let (a, b) = (matrix((m, k)), matrix((k, n)));
            let [left, right] = [&a, &b].map(|it| it.as_slice().unwrap());
            let product = GpuArrayOps::matrix_multiply(left, right, m, n, k, 0).unwrap();
            assert!(product.iter().eq(&a.dot(&b)), "{m} × {n} × {k}");
        }
    });
}

#[test]
#[ignore = "needs the emulated driver"]
fn ten_times_the_rows_take_no_more_of_the_gpus_memory() {
    isolated(&SMALL, || {
        let context = Context::current().unwrap();
        let peaks = [1000, 10_000].map(|rows| {
            let base = Array2::from_shape_fn((rows, 64), |(row, _)| row.min(2 + row % 998) as f32);
            assert_eq!(knn(&base, base.row(0), 2, Metric::L2).unwrap()[0][1].distance, 8.0);
            context.memory_info().unwrap().peak_in_use
        });
        assert_eq!(peaks[0], peaks[1]);
    });
}

#[test]
#[ignore = "needs the emulated driver"]
fn tight_clusters_far_apart_are_searched_in_f32_after_one_tile() {
    isolated(&[("GPU_EMULATOR_DEVICES", "8M")], || {
        let mut rng = fastrand::Rng::with_seed(1);
        // Preparing the queries again is one more launch.
        let mut launches = |gap: f32| {
            let mut rows = |count| {
                Array2::from_shape_fn((count, 16), |(row, _)| rng.f32() + gap * (row % 2) as f32)
            };
            let (base, queries, before) = (rows(17_000), rows(16), emulator().counters().launches);
            let nearest = |query| {
                let distance = |row: usize| (&base.row(row) - &queries.row(query)).pow2().sum();
                (0..base.nrows()).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap()
                    as u64
            };
            let found = knn(&base, &queries, 1, Metric::L2).unwrap();
            assert!(found.iter().map(|hits| hits[0].id).eq((0..16).map(nearest)));
            emulator().counters().launches - before
        };
        assert_eq!(launches(0.0) + 1, launches(50.0));
    });
}

#[test]
#[ignore = "needs the emulated driver"]
fn reflections_too_long_for_cusolvers_workspace_are_applied_in_blocks() {
    isolated(&SMALL, || {
        let a = ArrOgpuModule::default().random(1).normal::<f32>(&[1500, 12]).unwrap();
        let before = emulator().counters().library_calls;
        let qr = linalg::qr(&a).unwrap();
        assert_eq!(emulator().counters().library_calls - before, 1 + 3);
        assert!(
            qr.q.matmul(&qr.r)
                .unwrap()
                .sub(&a)
                .unwrap()
                .abs()
                .unwrap()
                .max()
                .unwrap()
                .item()
                .unwrap()
                < 1e-4
        );
    });
}
