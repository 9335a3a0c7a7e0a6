//! The everyday functions as methods, for chains such as `a.transpose()?.qr()?`.

use super::{Eigh, Lstsq, Qr, Real, Svd};
use crate::error::Result;
use crate::{ArrayBase, ArrayCompute, GpuArray, Storage};

macro_rules! methods {
    ($($name:ident($($b:ident: $B:ident)?) -> $output:ident;)*) => {
        /// Linear algebra. [`linalg`](crate::linalg) has the rest.
        impl<T: Real, S: Storage<Element = T>> ArrayBase<S> {$(
            #[doc = concat!("[`linalg::", stringify!($name), "`](super::", stringify!($name), "()) of `self`.")]
            pub fn $name$(<$B: ArrayCompute<T> + ?Sized>)?(&self $(, $b: &$B)?) -> Result<$output<T>> {
                super::$name(self $(, $b)?)
            }
        )*}
    };
}

methods! {
    qr() -> Qr;
    lstsq(b: B) -> Lstsq;
    solve(b: B) -> GpuArray;
    inv() -> GpuArray;
    det() -> GpuArray;
    cholesky() -> GpuArray;
    eigh() -> Eigh;
    svd() -> Svd;
}
