//! The builder: its statistics, its progress, and that a seed gives one graph.

use std::ops::ControlFlow;
use std::process::Command;

use gpu_conformance::{assert_error, context};

use super::*;

/// Large enough for the partition to split it.
fn base() -> Array2<f32> {
    clustered(if is_reduced() { 1100 } else { 9000 }, 40, 30, 0.7)
}

/// A file's sections, but for the summary, which has the timings.
fn graph(index: &GraphIndex) -> Vec<u8> {
    files::Sections::of(&files::saved(index)).0[1..].concat()
}

#[test]
fn a_seed_gives_the_graph_that_one_thread_of_the_cpu_builds() {
    const REFERENCE: &str = "GPU_CONFORMANCE_REFERENCE";
    const ROWS: &str = "GPU_CONFORMANCE_ROWS";
    let mut base = std::env::var(ROWS)
        .map_or_else(|_| base(), |rows| clustered(rows.parse().unwrap(), 40, 30, 0.7));
    // Codes cannot tell these apart, so their links come from the rows.
    base.slice_mut(gpu_array::ndarray::s![..60, ..]).mapv_inplace(|value| 3.0 + 1e-4 * value);
    let config = GpuIndexBuilderConfig::default().seed(5);
    let updated = |config| {
        let mut index = builder(base.view(), config).build().unwrap();
        index.add_rows(&clustered(200, 40, 30, 0.7)).unwrap();
        graph(&index)
    };
    if let Some(path) = std::env::var_os(REFERENCE) {
        return std::fs::write(path, updated(config)).unwrap();
    }
    let (file, test) = (tempfile::NamedTempFile::new().unwrap(), std::thread::current());
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args([test.name().unwrap(), "--exact"])
        .env(REFERENCE, file.path())
        .env(ROWS, base.nrows().to_string());
    assert!(
        child
            .env("GPU_ACCEL_DEVICE", "cpu")
            .env("GPU_ACCEL_THREADS", "1")
            .output()
            .unwrap()
            .status
            .success()
    );

    let reference = std::fs::read(file).unwrap();
    assert!(updated(config.clone()) == reference);
    assert!(updated(config.clone().mixed_precision(false)) == reference);
    assert!(updated(config.seed(6)) != reference);
}

#[test]
fn the_statistics_say_what_ran() {
    let (base, gpu) = (base(), context().device().gpu_properties());
    let gpu = gpu.filter(|_| gpu_accel::driver::DeviceChoice::current().unwrap().requires_gpu());
    for mixed in [true, false] {
        let start = std::time::Instant::now();
        let index = builder(base.view(), GpuIndexBuilderConfig::default().mixed_precision(mixed))
            .build()
            .unwrap();
        let stats = index.stats();
        assert!(u128::from(stats.build_time_ms) <= start.elapsed().as_millis());
        assert!(stats.vectors_indexed == base.nrows() && stats.batches_processed > 1);
        assert!(stats.graph_assembly_time_ms <= stats.build_time_ms);
        let implied = stats.vectors_indexed as f64 / stats.throughput_vps * 1e3;
        assert!((implied - stats.build_time_ms as f64).abs() < 1.01);
        if let Some(gpu) = gpu {
            assert!(
                stats.peak_gpu_memory_bytes > 0
                    && (0.0..=100.0).contains(&stats.gpu_utilization_pct)
            );
            let tensor_cores = mixed && gpu.compute_capability >= (7, 0);
            assert_eq!(
                (stats.used_mixed_precision, stats.used_tensor_cores),
                (mixed, tensor_cores)
            );
        } else if !context().device().is_gpu() {
            assert_eq!(
                (stats.gpu_compute_time_ms, stats.transfer_time_ms, stats.peak_gpu_memory_bytes),
                (0, 0, 0)
            );
            assert!(
                stats.gpu_utilization_pct == 0.0
                    && !stats.used_mixed_precision
                    && !stats.used_tensor_cores
            );
        }
    }
}

#[test]
fn progress_rises_to_one_and_a_cancelled_build_loses_nothing() {
    let base = base();
    let mut builder = builder(base.view(), Default::default());
    for stop in [0.0, 0.3, 0.95] {
        let mut calls_after = 0;
        let cancelled = builder.build_with_progress(|done| {
            calls_after += usize::from(done >= stop);
            if done >= stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        assert!(matches!(cancelled, Err(GpuError::Cancelled)) && calls_after == 1);
    }
    let mut reports = Vec::new();
    let index = builder
        .build_with_progress(|done| {
            reports.push(done);
            ControlFlow::Continue(())
        })
        .unwrap();
    assert!(reports.is_sorted() && reports.len() > 10 && reports.ends_with(&[1.0]));
    assert!(builder.is_empty() && graph(&index) == graph(&build(base.view(), Metric::L2)));
}

#[test]
fn the_builder_refuses_bad_rows_and_keeps_the_good() {
    let mut builder = GpuIndexBuilder::new(Default::default()).unwrap();
    assert_error(builder.add_vector(1, &[]), &["empty"]);
    assert_error(builder.add_vector(1, &vec![0.0; 65_537]), &["65537", "65536"]);
    assert_error(builder.add_vector(1, &[f32::NAN]), &["NaN"]);
    builder.add_vector(70, &[1.0, 2.0]).unwrap();
    assert_error(builder.add_vector(70, &[3.0, 4.0]), &["id 70"]);
    assert_error(builder.add_vector(71, &[3.0]), &["is 1", "must be 2"]);
    let resident =
        ArrOgpuModule::default().array_from_vector(&[3.0, 5.0, 4.0, 6.0], &[2, 2]).unwrap();
    builder.add([50, 90], &resident.transpose().unwrap()).unwrap();
    let index = builder.build().unwrap();
    assert_eq!(ids(&index.search(&[5.0, 6.0], 9, &SearchParams::default()).unwrap()), [90, 50, 70]);
}
