//! What the conformance suite's cases share. The cases are in `tests/suite`, and run on whichever
//! device `GPU_ACCEL_DEVICE` selects. The solver's cases are in `gpu-solver/tests/solver`, so that
//! they build without the layers above it.

#[path = "../../gpu-solver/tests/solver/harness.rs"]
mod harness;
#[cfg(doctest)]
mod manual;

use fastrand::Rng;

pub use harness::{assert_error, context, is_emulated, is_reduced};

/// Runs `case` once for each seed below `count`, and names the seed if it fails.
pub fn for_seeds(count: u64, mut case: impl FnMut(&mut Rng)) {
    struct ReportSeedOnPanic(u64);

    impl Drop for ReportSeedOnPanic {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("the failing seed is {}", self.0);
            }
        }
    }

    for seed in 0..count {
        let _report = ReportSeedOnPanic(seed);
        case(&mut Rng::with_seed(seed));
    }
}
