//! Means, variances, and the reductions that go through `exp`.

use super::{Axes, CheckedAxes};
use crate::DType;
use crate::core::DynArray;
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::reduce::Fold;

/// From this length on, a row's mean is computed once for the row even when it is fused.
const LONG_ROW: usize = 128;

/// Statistics. Integers give `f64`, and the variance of complex numbers is real.
impl DynArray {
    /// The mean.
    pub fn mean(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.wide_mean(axes.into().checked(self, "mean")?)?.converted(self.dtype.mean_dtype())
    }

    /// The variance, with the count less `ddof` as its divisor.
    pub fn var(&self, axes: impl Into<Axes>, ddof: f64) -> Result<Self> {
        self.wide_variance(axes.into().checked(self, "var")?, ddof)?
            .converted(self.variance_dtype())
    }

    /// The square root of the [variance](Self::var).
    pub fn std(&self, axes: impl Into<Axes>, ddof: f64) -> Result<Self> {
        self.wide_variance(axes.into().checked(self, "std")?, ddof)?
            .sqrt()?
            .converted(self.variance_dtype())
    }

    /// The square root of the sum of squared magnitudes.
    pub fn norm(&self, axes: impl Into<Axes>) -> Result<Self> {
        let over = axes.into().checked(self, "norm")?;
        self.widened()?
            .abs_squared()?
            .fold(Fold::Sum, over)?
            .sqrt()?
            .converted(self.variance_dtype())
    }

    /// `log(sum(exp(self)))`, without overflow.
    pub fn logsumexp(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.expect_real("logsumexp")?;
        let over = axes.into().checked(self, "logsumexp")?;
        let x = self.widened()?;
        // What is subtracted so that `exp` cannot overflow: the maximum, where that is finite.
        let most = x.fold(
            if over.count(self) == 0 { Fold::Sum } else { Fold::Max },
            over.with_keepdims(),
        )?;
        let shift = most.isfinite()?.select(&most, 0)?.computed_copy()?;
        let sum = (&x - &shift).exp()?.fold(Fold::Sum, over)?;
        (shift.to_shape(sum.shape())? + sum.log()?).converted(self.dtype.mean_dtype())
    }

    /// `exp(self)`, scaled to sum to 1 along `axes`. Large inputs do not overflow.
    pub fn softmax(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.expect_real("softmax")?;
        let over = axes.into().checked(self, "softmax")?.with_keepdims();
        let x = self.widened()?;
        if over.count(self) == 0 {
            return self.cast(self.dtype.mean_dtype());
        }
        let weights = (&x - x.fold(Fold::Max, over)?).exp()?;
        (&weights / weights.fold(Fold::Sum, over)?).converted(self.dtype.mean_dtype())
    }

    /// The covariance of each row of a matrix with each other, over the columns. A vector is one row, and
    /// gives a number. The divisor is the count of columns less `ddof`, which NumPy sets to 1.
    pub fn cov(&self, ddof: f64) -> Result<Self> {
        let rows = self.variables("cov")?;
        let centred = (&rows - rows.mean(Axes::keep(-1))?).computed_copy()?;
        let products = centred.matmul(&centred.conjugated()?.transpose()?)?;
        let covariances = products / (rows.shape()[1] as f64 - ddof).max(0.0);
        let shape: &[usize] = if self.dim() == 2 { covariances.shape() } else { &[] };
        covariances.to_shape(shape)?.converted(self.dtype.mean_dtype())
    }

    /// Pearson's correlation of each row of a matrix with each other.
    pub fn corrcoef(&self) -> Result<Self> {
        let covariances = self.variables("corrcoef")?.cov(0.0)?.computed_copy()?;
        let std_devs = covariances.diagonal(0)?.real()?.sqrt()?.computed_copy()?;
        let mut correlations = covariances / std_devs.unsqueeze(1)? / std_devs;
        // Rounding could take them just past 1.
        correlations = if self.dtype.is_complex() {
            let (re, im) = correlations.parts()?;
            re.clip(-1, 1)?.complex(im.clip(-1, 1)?)?
        } else {
            correlations.clip(-1, 1)?
        };
        let shape: &[usize] = if self.dim() == 2 { correlations.shape() } else { &[] };
        correlations.to_shape(shape)?.converted(self.dtype.mean_dtype())
    }

    fn variables(&self, operation: &'static str) -> Result<Self> {
        match self.layout()?.rank() {
            1 => self.unsqueeze(0)?.widened(),
            2 => self.widened(),
            _ => Err(ArrOgpuErr::bad_shape(
                operation,
                self.shape(),
                "it must be a vector or a matrix",
            )),
        }
    }

    /// In the type that statistics are accumulated in.
    pub(super) fn widened(&self) -> Result<Self> {
        self.converted(self.dtype.mean_dtype().wide())
    }

    pub(super) fn variance_dtype(&self) -> DType {
        self.dtype.mean_dtype().real()
    }

    fn wide_mean(&self, over: CheckedAxes) -> Result<Self> {
        self.fold_as(self.dtype.mean_dtype().wide(), Fold::Sum, over)?.div(over.count(self) as f64)
    }

    /// Two passes, so that a large mean costs no digits.
    fn wide_variance(&self, over: CheckedAxes, ddof: f64) -> Result<Self> {
        let mut mean = self.wide_mean(over.with_keepdims())?;
        // Fused, its division would be made again for each element, except along a long row.
        let has_long_rows = over.count(self) >= LONG_ROW && mean.shape().last() == Some(&1);
        if !has_long_rows && !self.device().is_gpu() {
            mean = mean.computed_copy()?;
        }
        let deviations = self.widened()? - mean;
        deviations
            .abs_squared()?
            .fold(Fold::Sum, over)?
            .div((over.count(self) as f64 - ddof).max(0.0))
    }
}
