//! What the layers above need beyond the public API. It may change in any release.

use crate::driver::Context;
pub use crate::product::half::{Half, half_products};

/// More methods of [`DnHandle`](crate::DnHandle).
pub trait HandleExt {
    /// Like [`on`](crate::DnHandle::on), but each of NVIDIA's libraries is opened by the first
    /// routine that needs it.
    fn lazy(context: &Context) -> Self;
}
