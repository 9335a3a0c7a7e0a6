//! The element types, and the back-end trait that the CPU and CUDA implement.

use std::fmt::Debug;

use crate::DnHandle;
use crate::cholesky::Cholesky;
use crate::driver::Pod;
use crate::eigen::Eigen;
use crate::lu::Lu;
use crate::product::Product;
use crate::qr::Qr;
use crate::svd::Svd;
use crate::triangular::Triangular;
use crate::tsqr::Tsqr;

/// `f32` or `f64`.
pub trait Real: Pod + Debug + PartialOrd + From<i8> + Send + Sync + Sealed {}

pub trait Sealed: Sized {
    const NOT_A_NUMBER: Self;

    /// This is implemented for each type and never inlined, so that the kernels are compiled once,
    /// in this crate, and not again in every crate that calls a routine.
    fn backend(handle: &DnHandle) -> &dyn Backend<Self>;
}

/// Every family of routines. A back end is given checked arguments, and no empty matrix to write.
/// Vectors, such as `tau` and `info`, have exactly the elements that the batch needs.
pub trait Backend<T>:
    Product<T> + Triangular<T> + Qr<T> + Tsqr<T> + Lu<T> + Cholesky<T> + Eigen<T> + Svd<T>
{
}

impl<T, B> Backend<T> for B where
    B: Product<T> + Triangular<T> + Qr<T> + Tsqr<T> + Lu<T> + Cholesky<T> + Eigen<T> + Svd<T>
{
}

macro_rules! real {
    ($($ty:ty),*) => {$(
        impl Real for $ty {}

        impl Sealed for $ty {
            const NOT_A_NUMBER: Self = Self::NAN;

            #[inline(never)]
            fn backend(handle: &DnHandle) -> &dyn Backend<Self> {
                handle.backend()
            }
        }
    )*};
}

real!(f32, f64);
