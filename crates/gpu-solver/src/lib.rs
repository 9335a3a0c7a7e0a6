//! Dense linear algebra on device buffers, in the conventions of cuSOLVER and LAPACK: column-major
//! matrices with leading dimensions, and packed factors. A GPU runs cuSOLVER and cuBLAS; the CPU
//! gives the same layout with nothing to install.
//!
//! ```
//! use gpu_solver::driver::{Context, Device, DeviceBuffer};
//! use gpu_solver::{DnHandle, geqrf};
//!
//! let context = Context::new(&Device::get(0)?)?;
//! let mut a = DeviceBuffer::from_slice(&context, &[3.0f32, 4.0])?;
//! let mut tau = DeviceBuffer::new(&context, 1)?;
//! let mut info = DeviceBuffer::new(&context, 1)?;
//!
//! geqrf(&DnHandle::new()?, 2, 1, &mut a, 2, &mut tau, &mut info)?;
//! assert!((a.to_vec()?[0] + 5.0).abs() < 1e-5);
//! # Ok::<(), gpu_solver::Error>(())
//! ```
//!
//! Every routine checks its sizes first, and changes nothing if they are wrong. A matrix of `n`
//! columns in a whole buffer needs `ld · n` elements. In a borrowed part of a buffer it may end with
//! its last element, so that it can be a corner of a larger matrix.

#![allow(clippy::too_many_arguments, reason = "the signatures are LAPACK's")]

mod cpu;
mod cuda;
mod error;
mod handle;
mod matrix;
mod options;
mod product;
mod qr;
mod real;
mod triangular;

pub use gpu_driver as driver;

pub use driver::sys::types::cusolver::cusolverDnHandle_t;
pub use error::{Error, Result};
pub use handle::DnHandle;
pub use options::{Diagonal, Side, Transpose, Triangle};
pub use product::{gemm, gemm_strided_batched};
pub use qr::{geqrf, orgqr, ormqr};
pub use real::Real;
pub use triangular::trsm;
