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
    /// Rows, columns and leading dimension, which came in as these types.
    pub fn sizes(&self) -> (c_int, c_int, c_int) {
        (self.rows as c_int, self.columns as c_int, self.ld as c_int)
    }

    /// The address of each matrix, given the first's.
    pub fn members<T>(&self, first: *mut T) -> impl Iterator<Item = *mut T> {
        (0..self.count).map(move |index| first.wrapping_add(index * self.stride))
    }
}

/// Whether a batch suits the libraries' batched routines. They are made for matrices too small to
/// occupy a GPU one at a time, and are slower than a loop on larger ones.
pub fn is_many_small<D>(a: &Strided<D>) -> bool {
    const LARGEST: usize = 256;
    a.count > 1 && a.rows == a.columns && a.rows <= LARGEST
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

/// cuSOLVER counts workspace in an `int`, and lets the count overflow.
pub fn expect_countable(name: &str, value: i64) -> Result<()> {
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
