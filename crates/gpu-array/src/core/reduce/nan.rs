//! Reductions that take NaN for a missing value.

use super::{Axes, CheckedAxes};
use crate::DType;
use crate::core::{DynArray, Operand};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::reduce::Fold;

/// Reductions that leave NaN out. Where nothing is left, a sum is 0, a product 1, an index an error, and
/// any other NaN.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[1.0, f64::NAN, 4.0], &[3])?;
/// assert_eq!(a.nanmean(..)?.item::<f64>()?, 2.5);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The [`sum`](Self::sum) of what is not NaN.
    pub fn nansum(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.replace_nan(0)?.sum_or_product(Fold::Sum, axes.into().checked(self, "nansum")?)
    }

    /// The [`prod`](Self::prod) of what is not NaN.
    pub fn nanprod(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.replace_nan(1)?.sum_or_product(Fold::Product, axes.into().checked(self, "nanprod")?)
    }

    /// The [`cumsum`](Self::cumsum) of what is not NaN.
    pub fn nancumsum(&self, axis: isize) -> Result<Self> {
        self.replace_nan(0)?.cumsum(axis)
    }

    /// The [`cumprod`](Self::cumprod) of what is not NaN.
    pub fn nancumprod(&self, axis: isize) -> Result<Self> {
        self.replace_nan(1)?.cumprod(axis)
    }

    /// The least element that is not NaN.
    pub fn nanmin(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.nan_extreme(Fold::Min, axes.into().checked(self, "nanmin")?)
    }

    /// The greatest element that is not NaN.
    pub fn nanmax(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.nan_extreme(Fold::Max, axes.into().checked(self, "nanmax")?)
    }

    /// Where the first [`nanmin`](Self::nanmin) comes.
    pub fn nanargmin(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.nan_position(Fold::Min, axes.into().checked(self, "nanargmin")?)
    }

    /// Where the first [`nanmax`](Self::nanmax) comes.
    pub fn nanargmax(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.nan_position(Fold::Max, axes.into().checked(self, "nanargmax")?)
    }

    /// The [`mean`](Self::mean) of what is not NaN.
    pub fn nanmean(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.wide_nan_mean(axes.into().checked(self, "nanmean")?)?
            .converted(self.dtype.mean_dtype())
    }

    /// The [`var`](Self::var) of what is not NaN.
    pub fn nanvar(&self, axes: impl Into<Axes>, ddof: f64) -> Result<Self> {
        self.wide_nan_variance(axes.into().checked(self, "nanvar")?, ddof)?
            .converted(self.variance_dtype())
    }

    /// The [`std`](Self::std) of what is not NaN.
    pub fn nanstd(&self, axes: impl Into<Axes>, ddof: f64) -> Result<Self> {
        self.wide_nan_variance(axes.into().checked(self, "nanstd")?, ddof)?
            .sqrt()?
            .converted(self.variance_dtype())
    }

    fn replace_nan<'a>(&self, value: impl Into<Operand<'a>>) -> Result<Self> {
        if self.dtype.is_inexact() {
            self.isnan()?.select(value, self)
        } else {
            self.clone().checked()
        }
    }

    /// How many are not NaN, in the type that statistics are accumulated in.
    fn count_not_nan(&self, over: CheckedAxes) -> Result<Self> {
        self.equal(self)?.count_true(over)?.converted(self.variance_dtype().wide())
    }

    fn nan_extreme(&self, fold: Fold, over: CheckedAxes) -> Result<Self> {
        let worst_value = if fold == Fold::Max { f64::NEG_INFINITY } else { f64::INFINITY };
        let extreme = self.replace_nan(worst_value)?.fold(fold, over)?.converted(self.dtype)?;
        if !self.dtype.is_inexact() {
            return Ok(extreme);
        }
        self.isnan()?.fold(Fold::Min, over)?.select(f64::NAN, extreme)
    }

    fn nan_position(&self, fold: Fold, over: CheckedAxes) -> Result<Self> {
        let extreme = self.nan_extreme(fold, over.with_keepdims())?.computed_copy()?;
        if extreme.not_equal(&extreme)?.any(..)?.item()? {
            let reason = "along some line, every element is NaN";
            return Err(ArrOgpuErr::invalid(over.operation, reason));
        }
        self.equal(extreme)?.fold(Fold::ArgMax, over)?.converted(DType::I64)
    }

    fn wide_nan_mean(&self, over: CheckedAxes) -> Result<Self> {
        self.replace_nan(0)?.widened()?.fold(Fold::Sum, over)?.div(self.count_not_nan(over)?)
    }

    fn wide_nan_variance(&self, over: CheckedAxes, ddof: f64) -> Result<Self> {
        let squares =
            (self.widened()? - self.wide_nan_mean(over.with_keepdims())?).abs_squared()?;
        let sum = self.equal(self)?.select(squares, 0)?.fold(Fold::Sum, over)?;
        let divisor = self.count_not_nan(over)? - ddof;
        divisor.greater(0)?.select(sum / &divisor, f64::NAN)
    }
}
