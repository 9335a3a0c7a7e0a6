//! Typed arrays from a rule, and random ones.

use std::ops::Range;

use super::metadata::lens;
use super::{ArrayBase, ArrayCompute, GpuArray, GpuArrayView, Storage};
use crate::core::{Factory, Mode};
use crate::error::Result;
use crate::{ArrOgpuModule, DType, DynArray, Element, Float, Generator, Integer, Number, Scalar};

/// Arrays from a rule. They are made on the device, with nothing uploaded.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// assert_eq!(module.zeros::<f64>(&[2, 3])?.shape(), &[2, 3]);
/// assert_eq!(module.arange(10, 0, -4)?.to_vec()?, [10, 6, 2]);
/// assert_eq!(module.linspace(0.0f32, 1.0, 3)?.to_vec()?, [0.0, 0.5, 1.0]);
/// assert_eq!(module.eye::<u8>(2)?.to_vec()?, [1, 0, 0, 1]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl ArrOgpuModule {
    /// An array of zeros.
    pub fn zeros<T: Element>(&self, shape: &[u32]) -> Result<GpuArray<T>> {
        Ok(GpuArray::wrap(self.factory(Mode::Typed)?.zeroed(T::DTYPE, &lens(shape))?.finish()))
    }

    /// An array of ones.
    pub fn ones<T: Element>(&self, shape: &[u32]) -> Result<GpuArray<T>> {
        self.factory(Mode::Typed)?.full(&lens(shape), 1.into(), T::DTYPE).map(GpuArray::wrap)
    }

    /// An array with `value` everywhere.
    pub fn full<T: Element>(&self, shape: &[u32], value: T) -> Result<GpuArray<T>> {
        self.factory(Mode::Typed)?.full(&lens(shape), value.into(), T::DTYPE).map(GpuArray::wrap)
    }

    /// `start`, `start + step`, … up to but not including `stop`.
    pub fn arange<T: Number>(&self, start: T, stop: T, step: T) -> Result<GpuArray<T>> {
        let bounds = [start, stop, step];
        let mut count = Factory::range_len(bounds.map(T::into))?;
        if T::DTYPE.is_float() && size_of::<T>() < 8 && count > 1 && reaches_stop(bounds, count)? {
            count -= 1;
        }
        GpuArray::adopt(self.factory(Mode::Typed)?.arange(bounds.map(T::into), count, T::DTYPE)?)
    }

    /// `count` evenly spaced numbers from `start` to `stop`, both included.
    pub fn linspace<T: Float>(&self, start: T, stop: T, count: u32) -> Result<GpuArray<T>> {
        let factory = self.factory(Mode::Typed)?;
        GpuArray::adopt(factory.linspace(
            [start.into(), stop.into()],
            count as usize,
            true,
            T::DTYPE,
        )?)
    }

    /// The `n` × `n` identity matrix.
    pub fn eye<T: Element>(&self, n: u32) -> Result<GpuArray<T>> {
        self.eye_offset(n, n, 0)
    }

    /// A matrix with ones on the diagonal that is `k` above the main one, and zeros elsewhere.
    pub fn eye_offset<T: Element>(&self, rows: u32, columns: u32, k: i64) -> Result<GpuArray<T>> {
        self.factory(Mode::Typed)?
            .eye(rows as usize, columns as usize, k, T::DTYPE)
            .map(GpuArray::wrap)
    }

    /// For each of the one-dimensional `axes`, a view of the grid that they span, holding that
    /// coordinate. Axis `i` of the grid is `axes[i]`, as with NumPy's `indexing="ij"`.
    pub fn meshgrid<'a, T: Element, A: ArrayCompute<T> + ?Sized>(
        &self,
        axes: &[&'a A],
    ) -> Result<Vec<GpuArrayView<'a, GpuArray<T>>>> {
        let axes: Vec<_> = axes.iter().map(|axis| axis.inner().0.clone()).collect();
        Ok(DynArray::meshgrid(&axes)?.into_iter().map(ArrayBase::wrap).collect())
    }
}

/// Whether the last of `count` values is `stop` but for rounding. A step such as `0.01f32` is a
/// little less than what was written, which would otherwise add a value at the end of the range.
fn reaches_stop<T: Number>(bounds: [T; 3], count: usize) -> Result<bool> {
    let [start, stop, step] = bounds.map(|bound| bound.into().to_f64());
    let as_written =
        bounds.map(|bound| bound.to_string().parse().map_or(bound.into(), Scalar::Float));
    Ok(Factory::range_len(as_written)? < count
        || T::DTYPE.rounded(start + (count - 1) as f64 * step) == stop)
}

/// Triangles and diagonals.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[1, 2, 3, 4], &[2, 2])?;
/// assert_eq!(a.triu(0)?.to_vec()?, [1, 2, 0, 4]);
/// assert_eq!(a.tril(-1)?.to_vec()?, [0, 0, 3, 0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// A copy with zeros below the diagonal that is `k` above the main one, in each matrix.
    pub fn triu(&self, k: i64) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.triu(k)?)
    }

    /// A copy with zeros above the diagonal that is `k` above the main one, in each matrix.
    pub fn tril(&self, k: i64) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.tril(k)?)
    }

    /// For each vector along the last axis, the square matrix that has it for its diagonal.
    #[doc(alias = "diag")]
    pub fn to_diagonal(&self) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.to_diagonal()?)
    }
}

impl Generator {
    /// Numbers spread evenly over `[0, 1)`.
    pub fn uniform<T: Float>(&mut self, shape: &[u32]) -> Result<GpuArray<T>> {
        self.draw_uniform(Mode::Typed, &lens(shape), T::DTYPE).map(GpuArray::wrap)
    }

    /// Normal numbers of mean 0 and variance 1, by the Box–Muller transform.
    pub fn normal<T: Float>(&mut self, shape: &[u32]) -> Result<GpuArray<T>> {
        self.draw_normal(Mode::Typed, &lens(shape), T::DTYPE).map(GpuArray::wrap)
    }

    /// Whole numbers spread over `range`, evenly to within its length over 2⁶³.
    pub fn integers<T: Integer>(&mut self, range: Range<T>, shape: &[u32]) -> Result<GpuArray<T>> {
        let [start, end] = [range.start, range.end].map(|end| end.into().to_integer().unwrap_or(0));
        self.draw_integers(Mode::Typed, start..end, &lens(shape), T::DTYPE).map(GpuArray::wrap)
    }

    /// The numbers below `len`, shuffled.
    pub fn permutation(&mut self, len: u32) -> Result<GpuArray<u32>> {
        self.draw_permutation(Mode::Typed, len as usize, DType::U32).map(GpuArray::wrap)
    }
}
