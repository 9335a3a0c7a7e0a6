//! The work that reaches the device: all of it, in few launches, with no needless wait or compile.

use gpu_conformance::context;
use gpu_emulator::Counters;
use gpu_solver::driver::Kernel;

use crate::isolation::{emulator, is_child, isolated, run_child};
use crate::workloads;

/// The result of `work`, and by how much it raised a counter.
fn counting<T>(counter: fn(Counters) -> u64, work: impl FnOnce() -> T) -> (T, u64) {
    let before = counter(emulator().counters());
    (work(), counter(emulator().counters()) - before)
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn each_solver_routine_is_one_call_of_nvidias_libraries() {
    isolated(&[], || {
        assert_eq!(counting(|it| it.library_calls, || workloads::solver().unwrap()).1, 5);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_kernel_compiles_once_and_a_second_process_finds_it_on_disk() {
    if is_child() {
        let (context, source) = (context(), r#"extern "C" __global__ void idle() {}"#);
        for _ in 0..3 {
            Kernel::compile(&context, source, "idle").unwrap();
        }
        return println!("compiled {}.", emulator().counters().compilations);
    }
    let cache = tempfile::tempdir().unwrap();
    let settings = [("GPU_ACCEL_CACHE_DIR", cache.path().to_str().unwrap())];
    // The other is the trial kernel, by which the device was chosen.
    assert!(run_child(&settings).contains("compiled 2."));
    assert!(run_child(&settings).contains("compiled 0."));

    for entry in cache.path().read_dir().unwrap() {
        std::fs::write(entry.unwrap().path(), "a damaged entry of some length").unwrap();
    }
    assert!(run_child(&settings).contains("compiled 2."));
}
