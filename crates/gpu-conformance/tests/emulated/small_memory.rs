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
