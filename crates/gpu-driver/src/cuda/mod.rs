//! NVIDIA GPUs: finding the usable ones, their back end, and compiling and launching kernels.

mod backend;
mod disk_cache;
mod gpu;
mod kernel;
mod launch;
mod nvrtc;
mod staging;

pub use gpu::GpuProperties;
pub(crate) use gpu::{Gpu, gpu_count, usable_gpu};
pub use kernel::Kernel;
pub use launch::{Dim3, Launch};
