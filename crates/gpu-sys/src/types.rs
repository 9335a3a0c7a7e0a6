//! The C types of each library.

pub use cudarc::cublas::sys as cublas;
pub use cudarc::cufft::sys as cufft;
pub use cudarc::driver::sys as driver;
pub use cudarc::nvrtc::sys as nvrtc;

/// cuSOLVER's types. cudarc has them only together with all of cuSOLVER, cuSPARSE and cuBLASLt, which
/// take half a minute to compile, so the few that the entry points need are declared here.
#[allow(non_camel_case_types)]
pub mod cusolver {
    pub use super::cublas::{cublasFillMode_t, cublasOperation_t, cublasSideMode_t, cudaStream_t};

    /// What a handle points to.
    #[derive(Debug)]
    #[repr(C)]
    pub struct cusolverDnContext {
        _opaque: [u8; 0],
    }

    /// A handle of the dense solvers. `.cast()` gives another binding's type for it.
    pub type cusolverDnHandle_t = *mut cusolverDnContext;

    /// Whether an eigensolver computes vectors.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(u32)]
    pub enum cusolverEigMode_t {
        /// Values alone.
        CUSOLVER_EIG_MODE_NOVECTOR = 0,
        /// Values and vectors.
        CUSOLVER_EIG_MODE_VECTOR = 1,
    }

    #[cfg(check_signatures)]
    const _: () = {
        use cudarc::cusolver::sys::cusolverEigMode_t as Theirs;
        use cusolverEigMode_t::*;
        assert!(CUSOLVER_EIG_MODE_NOVECTOR as u32 == Theirs::CUSOLVER_EIG_MODE_NOVECTOR as u32);
        assert!(CUSOLVER_EIG_MODE_VECTOR as u32 == Theirs::CUSOLVER_EIG_MODE_VECTOR as u32);
    };
}
