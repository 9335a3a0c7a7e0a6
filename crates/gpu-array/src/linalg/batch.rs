//! Row-major arrays as the solver's batches of column-major matrices, and its failures as errors.

use super::{Real, View, epsilon};
use crate::driver::DeviceBuffer;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{Layout, checked_len};
use crate::solver::{DnHandle, NOT_FINITE};
use crate::{ArrOgpuModule, ArrayBase, Element, Expr, GpuArray, Storage};

/// Down a column longer than this, a plain factorisation in `f32` can round by more than
/// [`Batch::cutoff`] allows for.
const LONG_COLUMN: i32 = 1 << 12;

/// An operand's sizes, checked and in the solver's types.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    pub operation: &'static str,
    pub module: ArrOgpuModule,
    pub axes: Vec<u32>,
    pub count: i32,
    pub m: i32,
    pub n: i32,
}

impl Batch {
    pub fn of<T: Element>(operation: &'static str, a: &View<T>) -> Result<Self> {
        let refuse = |reason| ArrOgpuErr::bad_shape(operation, a.shape(), reason);
        let (axes, &[m, n]) =
            a.shape().split_last_chunk().ok_or_else(|| refuse("a matrix has two axes"))?;
        let [Ok(count), Ok(m), Ok(n)] = [checked_len(axes)?, m, n].map(i32::try_from) else {
            return Err(refuse("rows, columns and matrices may each number at most 2147483647"));
        };
        let module = ArrOgpuModule::clone(a.module());
        Ok(Self { operation, module, axes: axes.to_vec(), count, m, n })
    }

    pub fn square<T: Element>(operation: &'static str, a: &View<T>) -> Result<Self> {
        let batch = Self::of(operation, a)?;
        if batch.m != batch.n {
            return Err(ArrOgpuErr::NotSquare { operation, shape: a.shape().clone() });
        }
        Ok(batch)
    }

    pub fn handle(&self) -> Result<&'static DnHandle> {
        self.module.solver()
    }

    /// The length of a diagonal.
    pub fn order(&self) -> i32 {
        self.m.min(self.n)
    }

    /// The leading dimension and stride of these matrices when they are packed column-major.
    pub fn spacing(&self) -> (i32, i64) {
        spacing(self.m, self.n)
    }

    /// The shape of an array with a block of `sizes` for each matrix.
    pub fn shape(&self, sizes: &[i32]) -> Vec<u32> {
        self.axes.iter().copied().chain(sizes.iter().map(|&size| size as u32)).collect()
    }

    pub fn scratch<T: Element>(&self, sizes: &[i32]) -> Result<GpuArray<T>> {
        self.module.scratch(&self.shape(sizes))
    }

    pub fn info(&self) -> Result<DeviceBuffer<i32>> {
        Ok(DeviceBuffer::scratch(self.module.context()?, self.count as usize)?)
    }

    /// The place in the batch of the matrix that comes at `position`.
    pub fn place(&self, position: usize) -> Vec<u32> {
        unravel(position, &self.axes)
    }

    /// The place and the `info` of the first matrix that failed.
    pub fn failure(&self, info: &DeviceBuffer<i32>) -> Result<Option<(Vec<u32>, i32)>> {
        let failed = info.to_vec()?.into_iter().enumerate().find(|&(_, code)| code != 0);
        Ok(failed.map(|(position, code)| (self.place(position), code)))
    }

    /// Reads the `info` of an iterative routine, which tells that input is not finite, but not where.
    pub fn expect_converged(
        &self,
        info: &DeviceBuffer<i32>,
        locate: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some((matrix, code)) = self.failure(info)? else { return Ok(()) };
        if code == NOT_FINITE {
            locate()?;
        }
        Err(ArrOgpuErr::NotConverged { operation: self.operation, matrix })
    }

    pub fn expect_finite<T: Real>(&self, argument: &'static str, values: Expr<T>) -> Result<()> {
        first_true(&!values.isfinite())?.map_or(Ok(()), |index| {
            Err(ArrOgpuErr::NotFinite { operation: self.operation, argument, index })
        })
    }

    /// Checks what was computed from finite input. It has a block for each matrix.
    pub fn expect_in_range<T: Real>(&self, result: &GpuArray<T>) -> Result<()> {
        first_true(&!result.expr().isfinite())?.map_or(Ok(()), |mut matrix| {
            matrix.truncate(self.axes.len());
            Err(ArrOgpuErr::Overflow { operation: self.operation, matrix, dtype: T::DTYPE })
        })
    }

    /// Checks the `factors` of `a`. The solver makes them NaN if `a` is not finite.
    pub fn expect_factored<T: Real>(&self, factors: &GpuArray<T>, a: &View<T>) -> Result<()> {
        self.expect_in_range(factors)
            .or_else(|overflow| self.expect_finite("a", a.expr()).and(Err(overflow)))
    }

    /// `vanishes` tells of each pivot of each matrix whether it counts as zero.
    pub fn expect_pivots(&self, vanishes: Expr<bool>) -> Result<()> {
        first_true(&vanishes)?.map_or(Ok(()), |mut matrix| {
            let pivot = matrix.pop().map_or(0, |index| index + 1);
            Err(ArrOgpuErr::Singular { operation: self.operation, matrix, pivot })
        })
    }

    /// Whether a factorisation that decides a rank should be made in `f64`.
    pub fn needs_widening<T: Real>(&self) -> bool {
        epsilon::<T>() > f64::EPSILON && self.m.max(self.n) > LONG_COLUMN
    }

    /// `rtol` if it is given and valid, else the default for these matrices.
    pub fn cutoff<T: Real>(&self, rtol: Option<f64>) -> Result<f64> {
        match rtol {
            None => Ok(default_cutoff(epsilon::<T>(), self.m.into(), self.n.into())),
            Some(rtol) if rtol >= 0.0 => Ok(rtol),
            Some(rtol) => {
                let reason = format!("rtol is {rtol}, and must be at least 0");
                Err(ArrOgpuErr::invalid(self.operation, reason))
            }
        }
    }
}

/// The share of the largest singular value at or below which another is only rounding error.
///
/// NumPy's `ε · max(m, n)` is 0.12 for a million rows of `f32`. Our long sums in `f32` are trees, whose
/// error grows with the logarithm of the length; those in `f64` may be plain, and grow with its root.
pub(super) fn default_cutoff(epsilon: f64, m: f64, n: f64) -> f64 {
    let (long, short) = (m.max(n).max(1.0), m.min(n));
    epsilon * (2.0 + long.log2() + short.sqrt()) + f64::EPSILON * long.sqrt()
}

/// The leading dimension and stride of packed column-major matrices.
pub(super) fn spacing(rows: i32, columns: i32) -> (i32, i64) {
    (rows.max(1), i64::from(rows) * i64::from(columns))
}

/// A copy with each matrix transposed, which turns row-major into column-major and back.
pub(super) fn transposed<T: Element>(
    a: &ArrayBase<impl Storage<Element = T>>,
) -> Result<GpuArray<T>> {
    a.matrix_transpose()?.contiguous()
}

/// The first `rows` and `columns` of each matrix.
pub(super) fn corner<T: Element>(a: View<T>, rows: i32, columns: i32) -> View<T> {
    let last = a.dim() - 1;
    a.with_layout(a.layout.part(last - 1, 0..rows as u32).part(last, 0..columns as u32))
}

/// The index of the first element that is true.
pub(super) fn first_true(mask: &Expr<bool>) -> Result<Option<Vec<u32>>> {
    if mask.shape()?.contains(&0) || !mask.any()?.item()? {
        return Ok(None);
    }
    Ok(Some(unravel(mask.argmax()?.item()? as usize, mask.shape()?)))
}

fn unravel(position: usize, shape: &[u32]) -> Vec<u32> {
    let dense = Layout::dense(shape);
    dense.axes().map(|(len, stride)| position as u32 / stride.max(1) % len).collect()
}
