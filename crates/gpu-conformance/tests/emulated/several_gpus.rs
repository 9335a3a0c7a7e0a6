//! A flat index on three GPUs of small and unequal memory.

use fastrand::Rng;
use gpu_accel::ndarray::{Array2, ArrayView2, s};
use gpu_accel::prelude::*;
use gpu_conformance::assert_error;
use gpu_emulator::Counters;

use crate::isolation::{emulator, isolated};

const THREE_SMALL: [(&str, &str); 1] = [("GPU_EMULATOR_DEVICES", "1M,256K,512K")];

fn random(seed: u64, rows: usize) -> Array2<f32> {
    let mut rng = Rng::with_seed(seed);
    Array2::from_shape_simple_fn((rows, 64), || rng.f32())
}

/// By how much `work` raises a counter of each GPU.
fn counting(counter: fn(Counters) -> u64, work: impl FnOnce()) -> [u64; 3] {
    let read = || [0, 1, 2].map(|ordinal| counter(emulator().device_counters(ordinal)));
    let (before, (), after) = (read(), work(), read());
    [0, 1, 2].map(|ordinal| after[ordinal] - before[ordinal])
}

/// Checks one query and a batch against the CPU, and that every GPU worked on both.
fn check(index: &FlatIndex, base: ArrayView2<f32>) {
    let base = ArrOgpuModule::on(&Device::cpu()).unwrap().array_from_ndarray(&base).unwrap();
    for queries in [random(1, 1), random(2, 9)] {
        let expected = knn(&base, &queries, 5, index.metric()).unwrap();
        let search = || index.search_batch(&queries, 5, &SearchParams::default()).unwrap();
        assert!(!counting(|it| it.launches, || assert_eq!(search(), expected)).contains(&0));
    }
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn the_hits_are_one_devices_whether_the_rows_fit_all_some_or_none() {
    isolated(&THREE_SMALL, || {
        // The GPUs keep 2,000 of these rows between them, and the smallest 290.
        for (rows, metric) in
            [(600, Metric::L2), (1500, Metric::Cosine), (8000, Metric::InnerProduct)]
        {
            let base = random(0, rows);
            let index = FlatIndex::from_rows(&base, metric).unwrap();
            check(&index, base.view());

            let (query, thirds) = (base.row(1), SearchParams::default().filter(|id| id % 3 == 0));
            let mut on_one = knn(base.slice(s![..;3, ..]), query, 5, metric).unwrap()[0].to_vec();
            on_one.iter_mut().for_each(|hit| hit.id *= 3);
            assert_eq!(index.search_batch(query, 5, &thirds).unwrap()[0], on_one);
        }
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn rows_are_uploaded_once_and_one_query_needs_no_product() {
    isolated(&THREE_SMALL, || {
        let base = random(0, 900);
        let mut index = FlatIndex::from_rows(base.slice(s![..600, ..]), Metric::L2).unwrap();
        let search = |index: &FlatIndex| {
            drop(index.search(&[0.5; 64], 3, &SearchParams::default()).unwrap())
        };
        let uploads = |index: &FlatIndex| counting(|it| it.uploads, || search(index));
        let (first, later) = (uploads(&index), uploads(&index));
        // The rows, their codes, their terms, and the centre that their halves are made with.
        assert_eq!(first, later.map(|uploads| uploads + 4));
        assert_eq!(counting(|it| it.library_calls, || search(&index)), [0; 3]);

        index.add(600..620, base.slice(s![600..620, ..])).unwrap();
        assert_eq!(uploads(&index), [later[0], later[1], first[2]]);
        check(&index, base.slice(s![..620, ..]));
        index.add(620..900, base.slice(s![620.., ..])).unwrap();
        check(&index, base.view());

        drop(index);
        let in_use = |device| Context::new(device).unwrap().memory_info().unwrap().in_use;
        assert!(Device::all().unwrap().iter().map(in_use).eq([0; 3]));
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_gpu_that_fails_is_named_and_the_next_search_works() {
    isolated(&THREE_SMALL, || {
        let base = random(0, 600);
        let index = FlatIndex::from_rows(&base, Metric::L2).unwrap();
        check(&index, base.view());

        let context = Context::new(&Device::cuda(2).unwrap()).unwrap();
        let hog: Vec<_> =
            std::iter::from_fn(|| DeviceBuffer::<u8>::new(&context, 1024).ok()).collect();
        let outcome = index.search_batch(&random(1, 9), 5, &SearchParams::default());
        assert_error(outcome, &["on cuda:2", "out of memory"]);
        drop(hog);
        check(&index, base.view());
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn under_auto_a_search_too_small_to_repay_the_streaming_stays_on_the_cpu() {
    isolated(&[THREE_SMALL[0], ("GPU_ACCEL_DEVICE", "auto"), ("GPU_ACCEL_THREADS", "1")], || {
        let index = FlatIndex::from_rows(&random(0, 8000), Metric::L2).unwrap();
        // A long job has paid for the GPUs' start.
        assert_eq!(
            gpu_accel::ops::internal::gpus_for(gpu_accel::ops::internal::Work {
                values: 0,
                flops: 1e13
            })
            .unwrap()
            .len(),
            3
        );
        for (queries, on_gpus) in [(1, false), (7, false), (12, true)] {
            let search = || index.search_batch(&random(1, queries), 1, &SearchParams::default());
            let launches = counting(|it| it.launches, || drop(search().unwrap()));
            assert_eq!(launches.map(|launches| launches > 0), [on_gpus; 3]);
        }
    });
}
