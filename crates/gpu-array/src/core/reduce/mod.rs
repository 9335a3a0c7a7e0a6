//! Reductions, each written once in terms of the kernels' folds.

mod axes;
mod fold;
mod nan;
mod scan;
mod statistics;

pub use axes::Axes;
use axes::CheckedAxes;

use super::DynArray;
use crate::DType;
use crate::error::Result;
use crate::kernels::reduce::Fold;

/// Reductions. They are tree-shaped, compute pending work as they go, and accumulate the half types
/// in `f32`. Complex numbers are ordered by their real parts first.
///
/// ```
/// use gpu_array::{Axes, DynArray};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[1u8, 5, 3, 1], &[2, 2])?;
/// assert_eq!(a.sum(..)?.item::<u64>()?, 10);
/// assert_eq!(a.mean(0)?.to_vec::<f64>()?, [2.0, 3.0]);
/// assert_eq!(a.max(Axes::keep(-1))?.shape(), [2, 1]);
/// assert_eq!(a.argmax(1)?.to_vec::<i64>()?, [1, 0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The sum. Integers give `i64`, or `u64` if they are unsigned.
    pub fn sum(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.sum_or_product(Fold::Sum, axes.into().checked(self, "sum")?)
    }

    /// The product, in the type of a [`sum`](Self::sum).
    pub fn prod(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.sum_or_product(Fold::Product, axes.into().checked(self, "prod")?)
    }

    /// The least element, or NaN if there is one.
    pub fn min(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.fold(Fold::Min, axes.into().checked(self, "min")?)?.converted(self.dtype)
    }

    /// The greatest element, or NaN if there is one.
    pub fn max(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.fold(Fold::Max, axes.into().checked(self, "max")?)?.converted(self.dtype)
    }

    /// Where the first NaN, or else the first least element, comes in row-major order.
    pub fn argmin(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.position_of_extreme(false, axes.into())?.converted(DType::I64)
    }

    /// Where the first NaN, or else the first greatest element, comes in row-major order.
    pub fn argmax(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.position_of_extreme(true, axes.into())?.converted(DType::I64)
    }

    /// As `u32` if that holds it.
    pub(crate) fn position_of_extreme(&self, greatest: bool, axes: Axes) -> Result<Self> {
        let (fold, name) =
            if greatest { (Fold::ArgMax, "argmax") } else { (Fold::ArgMin, "argmin") };
        self.fold(fold, axes.checked(self, name)?)
    }

    /// Whether any element is nonzero.
    pub fn any(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.any_or_all(Fold::Max, false, axes.into().checked(self, "any")?)
    }

    /// Whether every element is nonzero.
    pub fn all(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.any_or_all(Fold::Min, true, axes.into().checked(self, "all")?)
    }

    /// How many elements are nonzero.
    pub fn count_nonzero(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.count_true(axes.into().checked(self, "count_nonzero")?)
    }

    fn count_true(&self, over: CheckedAxes) -> Result<Self> {
        let ones =
            self.local().converted(DType::Bool)?.converted(DType::for_indices(over.count(self)))?;
        self.factory().adopt(ones.fold(Fold::Sum, over)?.converted(DType::I64)?)
    }

    fn sum_or_product(&self, fold: Fold, over: CheckedAxes) -> Result<Self> {
        let dtype = self.dtype.sum_dtype();
        self.fold_as(dtype.wide(), fold, over)?.converted(dtype)
    }

    /// `any` and `all` are the maximum and minimum of booleans, but are also defined for no
    /// elements.
    fn any_or_all(&self, extreme: Fold, if_empty: bool, over: CheckedAxes) -> Result<Self> {
        if over.count(self) == 0 {
            return self.factory().full(&over.result_shape(self), if_empty.into(), DType::Bool);
        }
        self.fold_as(DType::Bool, extreme, over)
    }
}
