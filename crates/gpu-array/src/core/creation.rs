//! Arrays from a rule. They are made on the device, with nothing uploaded.

use super::{DynArray, Factory, Mode, Operand};
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, DType, Scalar};

/// Arrays from a rule.
///
/// ```
/// use gpu_array::{DType, DynArray};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// assert_eq!(DynArray::zeros(&module, &[2, 3], DType::I8)?.shape(), [2, 3]);
/// assert_eq!(DynArray::arange(&module, 10, 0, -4, DType::I64)?.to_vec::<i64>()?, [10, 6, 2]);
/// assert_eq!(DynArray::linspace(&module, 0, 1, 2, false, DType::F32)?.to_vec::<f32>()?, [0.0, 0.5]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// An array of zeros.
    #[doc(alias = "empty")]
    pub fn zeros(module: &ArrOgpuModule, shape: &[usize], dtype: DType) -> Result<Self> {
        Ok(module.factory(Mode::Shared)?.zeroed(dtype, shape)?.finish())
    }

    /// An array of ones.
    pub fn ones(module: &ArrOgpuModule, shape: &[usize], dtype: DType) -> Result<Self> {
        Self::full(module, shape, 1, dtype)
    }

    /// An array with `value` everywhere.
    pub fn full(
        module: &ArrOgpuModule,
        shape: &[usize],
        value: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Self> {
        module.factory(Mode::Shared)?.full(shape, value.into(), dtype)
    }

    /// An array of this one's shape, type and device, with `value` everywhere.
    #[doc(alias = "zeros_like", alias = "ones_like")]
    pub fn full_like(&self, value: impl Into<Scalar>) -> Result<Self> {
        self.factory().full(self.layout()?.shape(), value.into(), self.dtype)
    }

    /// `start`, `start + step`, … up to but not including `stop`.
    pub fn arange(
        module: &ArrOgpuModule,
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Self> {
        let bounds = [start.into(), stop.into(), step.into()];
        module.factory(Mode::Shared)?.arange(bounds, Factory::range_len(bounds)?, dtype)
    }

    /// `count` evenly spaced numbers from `start` toward `stop`, which is the last if `endpoint`.
    pub fn linspace(
        module: &ArrOgpuModule,
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        count: usize,
        endpoint: bool,
        dtype: DType,
    ) -> Result<Self> {
        module.factory(Mode::Shared)?.linspace([start.into(), stop.into()], count, endpoint, dtype)
    }

    /// A matrix with ones on the diagonal that is `k` above the main one, and zeros elsewhere.
    pub fn eye(
        module: &ArrOgpuModule,
        rows: usize,
        columns: usize,
        k: i64,
        dtype: DType,
    ) -> Result<Self> {
        module.factory(Mode::Shared)?.eye(rows, columns, k, dtype)
    }

    /// For each of the one-dimensional `axes`, a read-only array of the grid that they span, holding
    /// that coordinate. It takes only the memory of its axis. Axis `i` of the grid is `axes[i]`, as with NumPy's `indexing="ij"`.
    pub fn meshgrid(axes: &[Self]) -> Result<Vec<Self>> {
        let grid: Vec<_> = axes.iter().map(Self::len).collect();
        let spread = |(position, axis): (usize, &Self)| {
            let mut shape = vec![1; grid.len()];
            shape[position] = grid[position];
            axis.factory().adopt(axis.to_shape(&shape)?)?.broadcast(&grid)
        };
        axes.iter().enumerate().map(spread).collect()
    }

    /// A copy with zeros below the diagonal that is `k` above the main one, in each matrix.
    pub fn triu(&self, k: i64) -> Result<Self> {
        self.diagonal_numbers("triu")?.greater_equal(k)?.select(self, false)
    }

    /// A copy with zeros above the diagonal that is `k` above the main one, in each matrix.
    pub fn tril(&self, k: i64) -> Result<Self> {
        self.diagonal_numbers("tril")?.less_equal(k)?.select(self, false)
    }

    /// For each vector along the last axis, the square matrix that has it for its diagonal.
    #[doc(alias = "diag")]
    pub fn to_diagonal(&self) -> Result<Self> {
        let len = self.shape()[self.axis("to_diagonal", -1)?];
        self.factory().diagonal_numbers(len, len)?.equal(0)?.select(self.unsqueeze(-1)?, false)
    }

    fn diagonal_numbers(&self, operation: &'static str) -> Result<Self> {
        let rows = self.row_axis(operation)?;
        self.factory().diagonal_numbers(self.shape()[rows], self.shape()[rows + 1])
    }
}

impl Factory {
    pub fn full(self, shape: &[usize], value: Scalar, dtype: DType) -> Result<DynArray> {
        Operand::Scalar(value).expect_to_fit("full", dtype)?;
        let array = self.dense(dtype, shape)?.finish();
        array.assign(value)?;
        Ok(array)
    }

    /// How many numbers `arange` gives, or `usize::MAX` if there are more.
    pub fn range_len([start, stop, step]: [Scalar; 3]) -> Result<usize> {
        if let [Some(start), Some(stop), Some(step)] = [start, stop, step].map(Scalar::to_integer)
            && step != 0
        {
            let span = stop.saturating_sub(start).saturating_mul(step.signum()).max(0);
            return Ok(span
                .unsigned_abs()
                .div_ceil(step.unsigned_abs())
                .try_into()
                .unwrap_or(usize::MAX));
        }
        let count = ((stop.to_f64() - start.to_f64()) / step.to_f64()).ceil();
        if !count.is_finite() || [start, stop, step].iter().any(|bound| bound.dtype().is_complex())
        {
            let reason = format!("steps of {step} do not lead from {start} to {stop}");
            return Err(ArrOgpuErr::invalid("arange", reason));
        }
        Ok(count as usize)
    }

    pub fn arange(
        self,
        [start, _, step]: [Scalar; 3],
        count: usize,
        dtype: DType,
    ) -> Result<DynArray> {
        let indices = self.indices(count, 0)?;
        let (Some(first), Some(stride), false) =
            (start.to_integer(), step.to_integer(), dtype.is_inexact())
        else {
            return (indices.converted(DType::F64)? * step.to_f64() + start.to_f64())
                .converted(dtype);
        };
        for end in [0, count.saturating_sub(1)].into_iter().take(count) {
            let value = first.saturating_add(stride.saturating_mul(end as i128));
            Operand::Scalar(Scalar::Int(value)).expect_to_fit("arange", dtype)?;
        }
        // A step that the type cannot hold wraps, and so does the sum, back to what it should be.
        let wrapping = if dtype == DType::Bool { DType::I64 } else { dtype };
        let [start, step] = [start, step].map(|number| Operand::Element(number, wrapping));
        (indices.converted(wrapping)? * step + start).converted(dtype)
    }

    pub fn linspace(
        self,
        [start, stop]: [Scalar; 2],
        count: usize,
        endpoint: bool,
        dtype: DType,
    ) -> Result<DynArray> {
        let indices = self.indices(count, 0)?;
        let steps = if endpoint { count.saturating_sub(1) } else { count }.max(1);
        let part = |start: f64, stop: f64| {
            let mut step = (stop - start) / steps as f64;
            if step.is_infinite() {
                step = stop / steps as f64 - start / steps as f64;
            }
            indices.equal(steps)?.select(stop, indices.converted(DType::F64)? * step + start)
        };
        let (from, to) = (start.to_complex(), stop.to_complex());
        let mut values = part(from.re, to.re)?;
        if start.dtype().is_complex() || stop.dtype().is_complex() {
            values = values.complex(part(from.im, to.im)?)?;
        } else if dtype.is_integer() {
            values = values.floor()?;
        }
        values.converted(dtype)
    }

    pub fn eye(self, rows: usize, columns: usize, k: i64, dtype: DType) -> Result<DynArray> {
        let local = Self { mode: self.mode.max(Mode::Local), ..self };
        let is_on_diagonal = local.diagonal_numbers(rows, columns)?.equal(k)?;
        self.adopt(is_on_diagonal.converted(dtype)?)
    }

    /// How far above the main diagonal each element of a matrix is.
    fn diagonal_numbers(self, rows: usize, columns: usize) -> Result<DynArray> {
        self.mode.checked_len(&[rows, columns])?;
        let numbers = |len, after| self.indices(len, after)?.converted(DType::I64);
        numbers(columns, 0)?.sub(numbers(rows, 1)?)
    }
}
