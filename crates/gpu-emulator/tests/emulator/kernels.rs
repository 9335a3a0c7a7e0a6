//! Running kernels: `correct.cu` must work, and each fault in `faulty.cu` must be caught.

use crate::harness::*;

const CORRECT: &str = include_str!("correct.cu");
const FAULTY: &str = include_str!("faulty.cu");
const ORDERS: [&[(&str, &str)]; 2] = [&[], &[("GPU_EMULATOR_ORDER", "reverse")]];

#[test]
#[ignore = "needs g++"]
fn a_reduction_is_right_in_both_orders() {
    for order in ORDERS {
        isolated(order, &[], || {
            let gpu = Gpu::open(0);
            let n = 100_001_u32;
            let input = gpu.upload(&(1..=n).map(|i| i as f32).collect::<Vec<_>>());
            let sum = kernel(CORRECT, "sum");
            let out = gpu.upload(&[0.0]);
            let arguments = [argument(&input), argument(&out), argument(&n)];
            assert_eq!(gpu.launch(sum, [n.div_ceil(256), 1, 1], [256, 1, 1], &arguments), 0);
            assert_eq!(gpu.download::<f64>(out, 1), [100_001.0 * 100_002.0 / 2.0]);
        });
    }
}

#[test]
#[ignore = "needs g++"]
fn threads_know_their_indices_and_arguments_are_copied_at_the_launch() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        let out = allocate(4 * 720);
        let mut weights = [0, 1, 2, 6, 24, 120, 360];
        let arguments = [argument(&weights), argument(&out)];
        assert_eq!(gpu.launch(kernel(CORRECT, "place"), [5, 3, 2], [2, 3, 4], &arguments), 0);
        weights.fill(0);
        assert_eq!(gpu.download::<i32>(out, 720), (6..726).collect::<Vec<_>>());
    });
}

#[test]
#[ignore = "needs g++"]
fn intrinsics_behave_as_documented() {
    for order in ORDERS {
        isolated(order, &[], || {
            let gpu = Gpu::open(0);
            let intrinsics = kernel(CORRECT, "intrinsics");
            let failed = gpu.upload(&[0]);
            let arguments = [argument(&failed), argument(&0_f32)];
            assert_eq!(gpu.launch(intrinsics, [2, 1, 1], [64, 1, 1], &arguments), 0);
            assert_eq!(gpu.download::<i32>(failed, 1), [0], "a line of correct.cu");
        });
    }
}

#[test]
#[ignore = "needs g++"]
fn each_fault_is_a_sticky_error_that_names_its_kernel() {
    let cases = [
        ("reads_past_the_end", 700, "thread [63, 0, 0]: reading: 4 bytes at offset 256"),
        ("writes_before_the_start", 700, "thread [0, 0, 0]: writing: 4 bytes at offset -4"),
        ("misaligns_a_vector", 716, "thread [0, 0, 0]: line 9: a misaligned access"),
        ("overruns_shared_memory", 700, "thread [63, 0, 0]: line 12: an index is out of bounds"),
        ("divides_by_zero", 719, "thread [0, 0, 0]: line 15"),
        ("exits_before_a_barrier", 719, "line 16: only 63 of 64 threads"),
        ("splits_at_a_barrier", 719, "line 18: only 32 of 64 threads"),
        ("shuffles_with_an_exited_lane", 719, "line 21: a shuffle names lanes 0x20"),
        ("disagrees_on_a_mask", 719, "line 22: deadlock"),
    ];
    let messages = cases.map(|(name, _, what)| format!("kernel {name}: block [0, 0, 0]: {what}"));
    isolated(&[], &messages.each_ref().map(String::as_str), || {
        for (name, status, _) in cases {
            let gpu = Gpu::open(0);
            let data = allocate(256);
            assert_eq!(gpu.launch(kernel(FAULTY, name), [1; 3], [64, 1, 1], &[argument(&data)]), 0);
            assert_eq!([gpu.wait(), gpu.wait()], [status; 2], "{name}");
        }
    });
}

#[test]
#[ignore = "needs g++"]
fn a_dropped_barrier_shows_in_one_of_the_orders() {
    for order in ORDERS {
        isolated(order, &[], || {
            let gpu = Gpu::open(0);
            let data = allocate(256);
            gpu.launch(kernel(FAULTY, "drops_a_barrier"), [1; 3], [64, 1, 1], &[argument(&data)]);
            let is_right = gpu.download::<f32>(data, 64) == [1.0; 64];
            assert_eq!(is_right, std::env::var_os("GPU_EMULATOR_ORDER").is_none());
        });
    }
}

#[test]
#[ignore = "needs g++"]
fn a_free_before_a_queued_kernel_is_caught() {
    isolated(&[], &["has been freed"], || {
        let gpu = Gpu::open(0);
        let data = allocate(256);
        gpu.launch(kernel(FAULTY, "drops_a_barrier"), [1; 3], [64, 1, 1], &[argument(&data)]);
        assert_eq!(status!(cuMemFree_v2(data)), 700);
    });
}

#[test]
#[ignore = "needs g++"]
fn launches_beyond_the_limits_are_refused() {
    let violations = ["a grid of [0,", "a grid of [1, 65536", "a block of", "exceed its 64"];
    isolated(&[], &violations, || {
        let gpu = Gpu::open(0);
        let function = kernel(FAULTY, "drops_a_barrier");
        let launch = |grid, block| gpu.launch(function, grid, block, &[argument(&NULL)]);
        assert_eq!(launch([0, 1, 1], [1; 3]), 1);
        assert_eq!(launch([1, 65536, 1], [1; 3]), 1);
        assert_eq!(launch([1; 3], [1, 1, 65]), 1);
        assert_eq!(launch([1; 3], [13, 5, 1]), 1);
    });
}
