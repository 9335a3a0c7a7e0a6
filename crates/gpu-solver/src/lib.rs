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
//!
//! A `_strided_batched` routine works on `count` matrices that lie a fixed stride apart. Matrices
//! that are written may not overlap; a stride of zero uses one input for all. Its vectors (`tau`,
//! `ipiv`, `s`, `w`) follow one another without gaps, and `info` has an element for each matrix.
//!
//! ```
//! # use gpu_solver::driver::{Context, DeviceBuffer};
//! # use gpu_solver::{DnHandle, Transpose::No, gemm_strided_batched};
//! # let (context, handle) = (Context::current()?, DnHandle::new()?);
//! // One 2 × 2 matrix, which swaps two elements, times each of two vectors.
//! let a = DeviceBuffer::from_slice(&context, &[0.0f32, 1.0, 1.0, 0.0])?;
//! let b = DeviceBuffer::from_slice(&context, &[1.0, 2.0, 3.0, 4.0])?;
//! let mut c = DeviceBuffer::new(&context, 4)?;
//!
//! gemm_strided_batched(&handle, No, No, 2, 1, 2, 1.0, &a, 2, 0, &b, 2, 2, 0.0, &mut c, 2, 2, 2)?;
//! assert_eq!(c.to_vec()?, [2.0, 1.0, 4.0, 3.0]);
//! # Ok::<(), gpu_solver::Error>(())
//! ```

#![allow(clippy::too_many_arguments, reason = "the signatures are LAPACK's")]

mod cholesky;
mod cpu;
mod cuda;
mod divide;
mod eigen;
mod error;
mod handle;
mod jacobi;
mod lu;
mod matrix;
mod options;
mod product;
mod qr;
mod real;
mod svd;
mod triangular;
mod tsqr;

#[doc(hidden)]
pub mod internal;

pub use gpu_driver as driver;

pub use cholesky::{potrf, potrf_strided_batched, potrs, potrs_strided_batched};
pub use driver::sys::types::cusolver::cusolverDnHandle_t;
pub use eigen::{syevd, syevd_strided_batched};
pub use error::{Error, NOT_FINITE, Result};
pub use handle::DnHandle;
pub use lu::{getrf, getrf_strided_batched, getrs, getrs_strided_batched, solve_strided_batched};
pub use options::{Diagonal, Eigenvectors, Side, SingularVectors, Transpose, Triangle};
pub use product::{gemm, gemm_strided_batched};
pub use qr::{geqrf, geqrf_strided_batched, orgqr, orgqr_strided_batched, ormqr};
pub use real::Real;
pub use svd::{gesvd, gesvd_strided_batched};
pub use triangular::{trsm, trsm_strided_batched};
pub use tsqr::tsqr;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
