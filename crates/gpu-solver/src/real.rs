//! The element types, and the seam between this layer and a kind of device.

use std::fmt::Debug;

use crate::DnHandle;
use crate::driver::Pod;
use crate::product::Product;
use crate::qr::Qr;
use crate::triangular::Triangular;

/// `f32` or `f64`.
pub trait Real: Pod + Debug + PartialOrd + From<i8> + Send + Sync + Sealed {}

pub trait Sealed: Sized {
    /// Being written for each type, this has the kernels compiled here, once, and not again in every
    /// crate that calls a routine.
    fn backend(handle: &DnHandle) -> &dyn Backend<Self>;
}

/// Every family of routines. A back end is given checked arguments, and no empty matrix to write.
pub trait Backend<T>: Product<T> + Triangular<T> + Qr<T> {}

impl<T, B: Product<T> + Triangular<T> + Qr<T>> Backend<T> for B {}

macro_rules! real {
    ($($ty:ty),*) => {$(
        impl Real for $ty {}

        impl Sealed for $ty {
            fn backend(handle: &DnHandle) -> &dyn Backend<Self> {
                handle.backend()
            }
        }
    )*};
}

real!(f32, f64);
