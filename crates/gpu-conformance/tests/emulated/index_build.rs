//! The indexes on several small GPUs.

use gpu_accel::ndarray::Array2;
use gpu_accel::prelude::*;

use crate::isolation::{emulator, is_child, run_child};

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn three_small_gpus_all_work_and_build_what_the_cpu_does() {
    if !is_child() {
        let hits = |settings| {
            run_child(settings).lines().find(|it| it.contains("hits")).unwrap().to_owned()
        };
        return assert_eq!(
            hits(&[("GPU_EMULATOR_DEVICES", "24M,6M,12M")]),
            hits(&[("GPU_ACCEL_DEVICE", "cpu")])
        );
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let [base, queries] =
        [1500, 30].map(|rows| Array2::from_shape_simple_fn((rows, 64), || rng.f32()));
    let mut builder = GpuIndexBuilder::new(Default::default()).unwrap();
    builder.add_rows(&base).unwrap();
    let index = builder.build().unwrap();
    // So narrow a search misses much, and what it misses depends on every link.
    println!("\nhits {:?}", index.search_batch(&queries, 10, &SearchParams::ef(10)).unwrap());

    if Device::get(0).unwrap().is_gpu() {
        assert!((0..3).all(|ordinal| emulator().device_counters(ordinal).library_calls > 1));
        let stats = index.stats();
        assert!(stats.used_tensor_cores && (1..24 << 20).contains(&stats.peak_gpu_memory_bytes));
        assert!(stats.gpu_compute_time_ms > 0 && stats.gpu_utilization_pct > 0.0, "{stats:?}");
    }
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn three_gpus_share_the_lists_and_find_what_the_cpu_does() {
    if !is_child() {
        let hits = |settings| {
            run_child(settings).lines().find(|it| it.contains("hits")).unwrap().to_owned()
        };
        return assert_eq!(
            hits(&[("GPU_EMULATOR_DEVICES", "24M,6M,12M")]),
            hits(&[("GPU_ACCEL_DEVICE", "cpu")])
        );
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let [base, queries] =
        [1500, 30].map(|rows| Array2::from_shape_simple_fn((rows, 70), || rng.f32()));
    let mut builder = IvfBuilder::new(Default::default()).unwrap();
    builder.add_rows(&base).unwrap();
    let index = builder.build().unwrap();
    let is_gpu = Device::get(0).unwrap().is_gpu();
    let launches = || {
        [0, 1, 2]
            .map(|ordinal| if is_gpu { emulator().device_counters(ordinal).launches } else { 0 })
    };
    let before = launches();
    let params = [
        SearchParams::probes(3),
        SearchParams::probes(5).filter(|id| id % 3 > 0),
        SearchParams::probes(99),
    ];
    println!(
        "\nhits {:?}",
        params.map(|params| index.search_batch(&queries, 10, &params).unwrap())
    );

    if is_gpu {
        assert!(launches().iter().zip(before).all(|(&after, before)| after > before));
        let stats = index.stats();
        assert!(
            stats.used_tensor_cores
                && stats.peak_gpu_memory_bytes > 0
                && stats.batches_processed > 1,
            "{stats:?}"
        );
    }
}
