//! Row-major arrays as the solver's batches of column-major matrices, and its failures as errors.

use super::working_dtype;
use crate::core::{Dense, Factory};
use crate::driver::DeviceBuffer;
use crate::driver::internal::BufferExt;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{Shape, checked_len, unravel};
use crate::solver::{DnHandle, NOT_FINITE};
use crate::{DType, DynArray};

/// Down a column longer than this, a plain factorisation in `f32` can round by more than
/// [`Batch::cutoff`] allows for.
const LONG_COLUMN: i32 = 1 << 12;

/// An operand's sizes, checked and in the solver's types.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    pub operation: &'static str,
    pub factory: Factory,
    /// The type that it is computed in.
    pub dtype: DType,
    /// The shape of the batch: all the axes but the last two.
    pub axes: Shape,
    /// The number of matrices, each of which is `m` × `n`.
    pub count: i32,
    pub m: i32,
    pub n: i32,
}

impl Batch {
    pub fn of(operation: &'static str, a: &DynArray) -> Result<Self> {
        let refuse = |reason| ArrOgpuErr::bad_shape(operation, a.shape(), reason);
        let (axes, &[m, n]) = a
            .layout()?
            .shape()
            .split_last_chunk()
            .ok_or_else(|| refuse("a matrix has two axes"))?;
        let [Ok(count), Ok(m), Ok(n)] = [checked_len(axes)?, m, n].map(i32::try_from) else {
            return Err(refuse("rows, columns and matrices may each number at most 2147483647"));
        };
        Ok(Self {
            operation,
            factory: a.factory(),
            dtype: working_dtype(&[a]),
            axes: axes.into(),
            count,
            m,
            n,
        })
    }

    pub fn square(operation: &'static str, a: &DynArray) -> Result<Self> {
        let batch = Self::of(operation, a)?;
        if batch.m != batch.n {
            return Err(ArrOgpuErr::NotSquare { operation, shape: a.shape().to_vec() });
        }
        Ok(batch)
    }

    /// The same batch, computed in a type that also holds `b`.
    pub fn promoted_with(self, b: &DynArray) -> Self {
        Self { dtype: self.dtype.promote(working_dtype(&[b])), ..self }
    }

    pub fn handle(&self) -> Result<&'static DnHandle> {
        self.factory.device.solver()
    }

    /// The length of a diagonal.
    pub fn order(&self) -> i32 {
        self.m.min(self.n)
    }

    /// The leading dimension and stride of these matrices when they are packed column-major.
    pub fn ld_and_stride(&self) -> (i32, i64) {
        ld_and_stride(self.m, self.n)
    }

    /// The shape of an array with a block of `sizes` for each matrix.
    pub fn shape(&self, sizes: &[i32]) -> Shape {
        self.axes.iter().copied().chain(sizes.iter().map(|&size| size as usize)).collect()
    }

    pub fn dense(&self, dtype: DType, sizes: &[i32]) -> Result<Dense> {
        self.factory.dense(dtype, &self.shape(sizes))
    }

    /// A copy with each matrix transposed, which turns row-major into column-major and back.
    pub fn transposed(&self, a: &DynArray) -> Result<Dense> {
        Ok(Dense { factory: self.factory, ..a.matrix_transpose()?.to_dense(self.dtype)? })
    }

    pub fn info(&self) -> Result<DeviceBuffer<i32>> {
        Ok(DeviceBuffer::scratch(&self.factory.device.context, self.count as usize)?)
    }

    /// The index in the batch of the matrix at the row-major `position`.
    pub fn batch_index(&self, position: usize) -> Vec<u32> {
        narrow(&unravel(position, &self.axes))
    }

    /// The batch index and the LAPACK `info` of the first matrix that failed.
    pub fn failure(&self, info: &DeviceBuffer<i32>) -> Result<Option<(Vec<u32>, i32)>> {
        let failed = info.to_vec()?.into_iter().enumerate().find(|&(_, code)| code != 0);
        Ok(failed.map(|(position, code)| (self.batch_index(position), code)))
    }

    /// Reads the `info` of an iterative routine, which says that the input is not finite, but not
    /// where. `locate` then returns the error that does.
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

    pub fn expect_finite(&self, argument: &'static str, values: &DynArray) -> Result<()> {
        match first_true(&!values.local().isfinite()?)? {
            Some(index) => {
                Err(ArrOgpuErr::NotFinite { operation: self.operation, argument, index })
            }
            None => Ok(()),
        }
    }

    /// Returns `Overflow` if `result`, computed from finite input, is not finite. Its leading axes
    /// are the batch's.
    pub fn expect_in_range(&self, result: &DynArray) -> Result<()> {
        let Some(mut matrix) = first_true(&!result.local().isfinite()?)? else { return Ok(()) };
        matrix.truncate(self.axes.len());
        Err(ArrOgpuErr::Overflow { operation: self.operation, matrix, dtype: result.dtype() })
    }

    /// Checks the `factors` of `a`. The solver makes them NaN if `a` is not finite.
    pub fn expect_factored(&self, factors: &DynArray, a: &DynArray) -> Result<()> {
        if let Err(overflow) = self.expect_in_range(factors) {
            self.expect_finite("a", a)?;
            return Err(overflow);
        }
        Ok(())
    }

    /// Returns `Singular` for the first zero pivot. `is_zero_pivot` has a boolean for each pivot of
    /// each matrix.
    pub fn expect_pivots(&self, is_zero_pivot: &DynArray) -> Result<()> {
        let Some(mut matrix) = first_true(is_zero_pivot)? else { return Ok(()) };
        let pivot = matrix.pop().map_or(0, |index| index + 1);
        Err(ArrOgpuErr::Singular { operation: self.operation, matrix, pivot })
    }

    /// Whether a factorisation that decides a rank should be made in `f64`.
    pub fn needs_widening(&self) -> bool {
        self.dtype.epsilon() > f64::EPSILON && self.m.max(self.n) > LONG_COLUMN
    }

    /// The same batch, in the precision that deciding a rank needs.
    pub fn for_ranks(&self) -> Self {
        let dtype = if self.needs_widening() { self.dtype.promote(DType::F64) } else { self.dtype };
        Self { dtype, ..self.clone() }
    }

    /// `rtol` if it is given and valid, else the default for these matrices.
    pub fn cutoff(&self, rtol: Option<f64>) -> Result<f64> {
        match rtol {
            None => Ok(default_cutoff(self.dtype.epsilon(), self.m.into(), self.n.into())),
            Some(rtol) if rtol >= 0.0 => Ok(rtol),
            Some(rtol) => {
                let reason = format!("rtol is {rtol}, and must be at least 0");
                Err(ArrOgpuErr::invalid(self.operation, reason))
            }
        }
    }
}

/// The fraction of the largest singular value at or below which another is only rounding error.
///
/// NumPy's `ε · max(m, n)` is 0.12 for a million rows of `f32`. Our long sums in `f32` are trees, whose
/// error grows with the logarithm of the length; those in `f64` may be plain, and grow with its root.
pub(super) fn default_cutoff(epsilon: f64, m: f64, n: f64) -> f64 {
    let long = m.max(n).max(1.0);
    let short = m.min(n);
    epsilon * (2.0 + long.log2() + short.sqrt()) + f64::EPSILON * long.sqrt()
}

/// The leading dimension and stride of packed column-major matrices.
pub(super) fn ld_and_stride(rows: i32, columns: i32) -> (i32, i64) {
    (rows.max(1), i64::from(rows) * i64::from(columns))
}

/// The first `rows` and `columns` of each matrix.
pub(super) fn top_left(a: &DynArray, rows: i32, columns: i32) -> DynArray {
    let last = a.dim() - 1;
    a.part(last - 1, 0..rows as usize).part(last, 0..columns as usize)
}

/// Each matrix's conjugate transpose.
pub(super) fn adjoint(a: &DynArray) -> Result<DynArray> {
    a.conjugated()?.matrix_transpose()
}

/// The index of the first element that is true.
pub(super) fn first_true(mask: &DynArray) -> Result<Option<Vec<u32>>> {
    if mask.layout()?.len() == 0 || !mask.any(..)?.item()? {
        return Ok(None);
    }
    Ok(Some(narrow(&unravel(mask.argmax(..)?.item::<i64>()? as usize, mask.shape()))))
}

/// The index as `u32`, which holds any of the solver's sizes.
fn narrow(index: &[usize]) -> Vec<u32> {
    index.iter().map(|&index| index as u32).collect()
}
