//! The everyday functions as methods, for chains such as `a.transpose()?.qr()?`.

use super::{Eigh, Lstsq, Qr, Svd};
use crate::error::Result;
use crate::{AbleElementWise, ArrayBase, Field, GpuArray, Storage};

macro_rules! methods {
    ($($name:ident($($b:ident: $B:ident)?) -> $output:ident;)*) => {
        /// Linear algebra. [`linalg`](crate::linalg) has the rest.
        impl<T: Field, S: Storage<Element = T>> ArrayBase<S> {$(
            #[doc = concat!("[`linalg::", stringify!($name), "`](super::", stringify!($name), "()) of `self`.")]
            pub fn $name$(<$B: AbleElementWise<T> + ?Sized>)?(&self $(, $b: &$B)?) -> Result<$output<T>> {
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
