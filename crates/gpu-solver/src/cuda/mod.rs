//! What a GPU's routines share: the libraries' handles, workspace, and their option codes.

mod kernels;
mod session;
mod small;

use std::ffi::c_int;

pub use kernels::{NULL, element_name};
pub use session::Cuda;
pub use small::Teams;

use crate::driver::sys::types::{cublas, cusolver};
use crate::matrix::Strided;
use crate::{Diagonal, Eigenvectors, Result, Side, Transpose, Triangle};

impl<D> Strided<D> {
    /// Rows, columns and leading dimension, as cuBLAS and cuSOLVER take them. The caller gave them
    /// as `i32`, so they fit.
    pub fn sizes(&self) -> (c_int, c_int, c_int) {
        (self.rows as c_int, self.columns as c_int, self.ld as c_int)
    }

    /// The address of each matrix, given the first's.
    pub fn matrix_pointers<T>(&self, first: *mut T) -> impl Iterator<Item = *mut T> {
        (0..self.count).map(move |index| first.wrapping_add(index * self.stride))
    }
}

/// Whether a batch suits the libraries' batched routines. They are made for matrices too small to
/// occupy a GPU one at a time, and are slower than a loop on larger ones.
pub fn suits_batched_routines<D>(a: &Strided<D>) -> bool {
    const MAX_ORDER: usize = 256;
    a.count > 1 && a.rows == a.columns && a.rows <= MAX_ORDER
}

/// Calls the entry point of `T`'s precision. Pointers to `T` are passed with `.cast()`.
macro_rules! by_precision {
    ($ty:ty: $library:expr, $single:ident | $double:ident, $($argument:expr),* $(,)?) => {
        match size_of::<$ty>() {
            4 => $library.$single($($argument),*),
            _ => $library.$double($($argument),*),
        }
    };
}

pub(crate) use by_precision;

macro_rules! option_codes {
    ($($option:ident => $code:ty { $($ours:ident => $theirs:ident),* })*) => {$(
        impl $option {
            /// The option as NVIDIA's libraries number it.
            pub(crate) fn code(self) -> $code {
                match self {
                    $(Self::$ours => <$code>::$theirs),*
                }
            }
        }
    )*};
}

option_codes! {
    Transpose => cublas::cublasOperation_t { No => CUBLAS_OP_N, Yes => CUBLAS_OP_T }
    Side => cublas::cublasSideMode_t { Left => CUBLAS_SIDE_LEFT, Right => CUBLAS_SIDE_RIGHT }
    Triangle => cublas::cublasFillMode_t { Upper => CUBLAS_FILL_MODE_UPPER, Lower => CUBLAS_FILL_MODE_LOWER }
    Eigenvectors => cusolver::cusolverEigMode_t { No => CUSOLVER_EIG_MODE_NOVECTOR, Yes => CUSOLVER_EIG_MODE_VECTOR }
    Diagonal => cublas::cublasDiagType_t { NonUnit => CUBLAS_DIAG_NON_UNIT, Unit => CUBLAS_DIAG_UNIT }
}

/// Refuses a size that does not fit an `int`. cuSOLVER counts workspace in one, and lets it
/// overflow.
pub fn check_fits_int(name: &str, value: i64) -> Result<()> {
    if (0..=i32::MAX.into()).contains(&value) {
        return Ok(());
    }
    let requirement = format!("from 0 to {}: the matrix is too large", i32::MAX);
    Err(crate::Error::InvalidArgument {
        routine: "cuSOLVER",
        name: name.into(),
        value,
        requirement,
    })
}
