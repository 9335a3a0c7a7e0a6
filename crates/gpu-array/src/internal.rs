//! What the layers above need beyond the public API. It may change in any release.
//!
//! The traits add methods to the public types, and each is implemented beside its type.

use crate::Operand;
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::error::Result;
pub use crate::files::{delete_abandoned_temporaries, files_below, write_atomically};
pub use crate::kernels::operations::Op;
pub use crate::kernels::use_wide_indices;
use crate::solver::DnHandle;

/// More methods of [`ArrOgpuModule`](crate::ArrOgpuModule).
pub trait ModuleExt {
    /// The handle that the module's products and factorisations share.
    fn solver(&self) -> Result<&'static DnHandle>;
}

/// [`DynArray`](crate::DynArray)'s elementwise methods, for a caller that has the operation as a
/// value, or a number as the first operand.
pub trait ApplyExt: Sized {
    /// `op` of the `operands`, which broadcast and promote.
    fn apply(op: Op, operands: &[Operand<'_>]) -> Result<Self>;
}

/// The same in place.
pub trait UpdateExt {
    /// `self = op(self, value)`. The result must be of the array's kind, or a lower one.
    fn update(&self, op: Op, value: Operand<'_>) -> Result<()>;
}

/// More methods of [`Expr`](crate::Expr), for operands that are only borrowed slices.
pub trait ExprExt<'a, T>: Sized {
    /// The elements of `slice`, as a row-major array of `shape`.
    fn from_device_slice(slice: &DeviceSlice<'a, T>, shape: &[usize]) -> Result<Self>;

    /// Computes a vector into `slice`.
    fn eval_into_device_slice(&self, slice: DeviceSliceMut<'_, T>) -> Result<()>;

    /// The softmax, with its last pass left to run.
    fn softmax_expr(&self, axis: u32) -> Result<Self>;
}
