//! What the conformance suite's cases share. The cases are in `tests/suite`, and run on whichever
//! device `GPU_ACCEL_DEVICE` selects.

#[cfg(doctest)]
mod manual;

use fastrand::Rng;
use gpu_solver::driver::{Context, Device, DeviceChoice};

/// The device under test. Where CUDA was asked for, getting the CPU is a failure, not a skip.
pub fn context() -> Context {
    let device = Device::get(0).unwrap();
    assert!(device.is_gpu() || !DeviceChoice::current().unwrap().requires_gpu());
    Context::new(&device).unwrap()
}

/// Whether the device is the emulated driver.
pub fn is_emulated() -> bool {
    context().device().name().unwrap().starts_with("Emulated GPU")
}

/// Whether cases keep to small inputs and few kernels. `GPU_CONFORMANCE_SIZES` is `reduced` or `full`.
/// Without it they do so only on the emulator, where each kernel costs a compile and large inputs are slow.
pub fn is_reduced() -> bool {
    match std::env::var("GPU_CONFORMANCE_SIZES").as_deref() {
        Ok("reduced") => true,
        Ok("full") => false,
        Ok(other) => panic!("GPU_CONFORMANCE_SIZES is {other:?}, not `reduced` or `full`"),
        Err(_) => is_emulated(),
    }
}

/// Runs `case` once for each seed below `count`, and names the seed if it fails.
pub fn for_seeds(count: u64, mut case: impl FnMut(&mut Rng)) {
    struct Blame(u64);

    impl Drop for Blame {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("the failing seed is {}", self.0);
            }
        }
    }

    for seed in 0..count {
        let _blame = Blame(seed);
        case(&mut Rng::with_seed(seed));
    }
}

/// Asserts that `result` is an error whose message has each of `parts` in it.
#[track_caller]
pub fn assert_error<T, E: std::error::Error>(result: Result<T, E>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error about {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks some of {parts:?}");
}
