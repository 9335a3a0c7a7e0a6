//! Reaches NVIDIA's CUDA libraries when the program runs, so that building needs no toolkit.
//!
//! [`driver()`], [`nvrtc()`], [`cublas()`], [`cusolver()`] and [`cufft()`] each find their library once,
//! verify every entry point that the project calls, and return a table of checked wrappers. A library
//! that cannot be used is an [`Unavailable`] value that names the cause and the fix, never a panic.
//!
//! ```
//! match gpu_sys::nvrtc() {
//!     Ok(nvrtc) => println!("NVRTC {} from {}", nvrtc.version(), nvrtc.path().display()),
//!     Err(reason) => println!("{reason}"),
//! }
//! ```
//!
//! The [`types`] are nearly all cudarc's. The function tables are ours, because cudarc's own loader
//! panics on a missing symbol and cannot be told which copy of a library to open.

mod error;
mod library;
mod loader;
mod search_path;
pub mod types;

#[allow(
    non_snake_case,
    clippy::missing_safety_doc,
    clippy::too_many_arguments,
    clippy::type_complexity
)]
mod generated {
    pub mod cublas;
    pub mod cufft;
    pub mod cusolver;
    pub mod driver;
    pub mod nvrtc;
}

pub use error::{CallError, Unavailable};
pub use generated::{
    cublas::Cublas, cufft::Cufft, cusolver::Cusolver, driver::Driver, nvrtc::Nvrtc,
};
pub use library::{Library, Version};
pub use loader::{Loaded, cublas, cufft, cusolver, driver, find_solvers, nvrtc};
pub use search_path::set_python_path;
