//! NVIDIA GPUs: finding the usable ones, their back end, and compiling and launching kernels.

mod backend;
mod current;
mod disk_cache;
mod gpu;
mod kernel;
mod launch;
mod nvrtc;
mod staging;

pub use current::Current;
pub(crate) use gpu::{Gpu, gpu_count, usable_gpu};
pub use gpu::{GpuProperties, has_opened_a_gpu};
pub use kernel::Kernel;
pub use launch::{Dim3, Launch};
