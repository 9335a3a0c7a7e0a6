//! A strict stand-in for the CUDA driver, NVRTC, cuBLAS, cuSOLVER and cuFFT, for tests without a GPU.
//!
//! The crate is built twice. As a shared library it exports NVIDIA's entry points, and the product
//! loads it in place of NVIDIA's libraries from a folder that [`install`] prepares. As a Rust
//! library it gives tests a [`Control`], which talks to that loaded copy. The README lists the
//! checks and the settings.
//!
//! ```no_run
//! if let Some(control) = gpu_emulator::Control::attach() {
//!     let before = control.counters();
//!     // Run something on the device.
//!     assert_eq!(control.counters().launches, before.launches + 1);
//!     assert_eq!(control.counters().violations, 0);
//! }
//! ```
//!
//! The entry points exist only on Linux for x86-64. Elsewhere the shared library is empty.

mod control;
mod counters;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod cuda;
mod install;

pub use control::Control;
pub use counters::Counters;
pub use install::install;
