//! What all device tests share: the device under test, the input sizes, and checks on errors.
//!
//! `gpu-conformance` includes this file by its path. It lives here because a layer may not depend on
//! any workspace crate but the one below it, even in its tests.

use gpu_solver::driver::{Context, Device, DeviceChoice};

/// Makes a test of each generic function, for each precision.
#[macro_export]
macro_rules! in_both_precisions {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            #[test]
            fn f32() {
                super::$case::<f32>();
            }

            #[test]
            fn f64() {
                super::$case::<f64>();
            }
        }
    )*};
}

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

/// Asserts that `result` is an error whose message has each of `parts` in it.
#[track_caller]
pub fn assert_error<T, E: std::error::Error>(result: Result<T, E>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error about {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks some of {parts:?}");
}
