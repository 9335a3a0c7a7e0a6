//! Arrays from a rule. They are made on the device, with nothing uploaded.

use crate::array::contract::view_of;
use crate::array::memory::Dense;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{checked_len, narrowed};
use crate::{
    ArrOgpuModule, ArrayBase, ArrayCompute, Element, Expr, Float, GpuArray, GpuArrayView, Number,
    Storage,
};

/// Arrays from a rule.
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
        let mut array = self.scratch::<T>(shape)?.into_dense();
        array.memory.bytes_mut()?.zero(self.site()?.stream())?;
        Ok(GpuArray::new(array))
    }

    /// An array of ones.
    pub fn ones<T: Element>(&self, shape: &[u32]) -> Result<GpuArray<T>> {
        self.filled(shape, &Expr::constant(1.0))
    }

    /// An array with `value` everywhere.
    pub fn full<T: Element>(&self, shape: &[u32], value: T) -> Result<GpuArray<T>> {
        self.filled(shape, &crate::IntoExpr::into_expr(value))
    }

    /// `start`, `start + step`, … up to but not including `stop`.
    pub fn arange<T: Number>(&self, start: T, stop: T, step: T) -> Result<GpuArray<T>> {
        let count = match (start.to_i64(), stop.to_i64(), step.to_i64()) {
            (Some(start), Some(stop), Some(step)) if step != 0 => {
                let span = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
                (span.max(0) as u64).div_ceil(step.unsigned_abs())
            }
            _ => float_steps(start, stop, step)?,
        };
        let indices = Expr::indices(self.site()?, &narrowed([count])?, 0);
        if T::DTYPE.is_float() {
            (indices.cast::<f64>() * step.to_f64() + start.to_f64()).cast().eval()
        } else {
            (indices.cast::<T>() * step + start).eval()
        }
    }

    /// `count` evenly spaced numbers from `start` to `stop`, both included.
    pub fn linspace<T: Float>(&self, start: T, stop: T, count: u32) -> Result<GpuArray<T>> {
        let (indices, last) =
            (Expr::indices(self.site()?, &[count], 0), count.saturating_sub(1).max(1));
        let step = (stop.to_f64() - start.to_f64()) / f64::from(last);
        indices
            .equal(last)
            .select(stop, (indices.cast::<f64>() * step + start.to_f64()).cast::<T>())
            .eval()
    }

    /// The `n` × `n` identity matrix.
    pub fn eye<T: Element>(&self, n: u32) -> Result<GpuArray<T>> {
        self.eye_offset(n, n, 0)
    }

    /// A matrix with ones on the diagonal that is `k` above the main one, and zeros elsewhere.
    pub fn eye_offset<T: Element>(&self, rows: u32, columns: u32, k: i64) -> Result<GpuArray<T>> {
        self.diagonals("eye", &[rows, columns])?.equal(k).cast().eval()
    }

    /// For each of the one-dimensional `axes`, a view of the grid that they span, holding that
    /// coordinate. Axis `i` of the grid is `axes[i]`, as with NumPy's `indexing="ij"`.
    pub fn meshgrid<'a, T: Element, A: ArrayCompute<T> + ?Sized>(
        &self,
        axes: &[&'a A],
    ) -> Result<Vec<GpuArrayView<'a, GpuArray<T>>>> {
        let grid: Vec<u32> = axes.iter().map(|axis| axis.len()).collect();
        let spread = |(position, axis): (usize, &&'a A)| {
            let mut shape = vec![1; grid.len()];
            shape[position] = grid[position];
            view_of(*axis).to_shape(&shape)?.broadcast(&grid)
        };
        axes.iter().enumerate().map(spread).collect()
    }

    /// An array whose every element the caller will write.
    pub(crate) fn scratch<T: Element>(&self, shape: &[u32]) -> Result<GpuArray<T>> {
        Dense::scratch(self.site()?, T::DTYPE, shape).map(GpuArray::new)
    }

    fn filled<T: Element>(&self, shape: &[u32], value: &Expr<'_, T>) -> Result<GpuArray<T>> {
        let mut array = self.scratch(shape)?;
        array.assign(value)?;
        Ok(array)
    }

    /// How far above the main diagonal each place in the last two axes of `shape` is.
    fn diagonals(&self, operation: &'static str, shape: &[u32]) -> Result<Expr<'static, i64>> {
        let Some(matrix) = shape.last_chunk::<2>() else {
            return Err(ArrOgpuErr::bad_shape(operation, shape, "a matrix has two axes"));
        };
        checked_len(matrix)?;
        let [rows, columns] = [0, 1]
            .map(|axis| self.site().map(|site| Expr::indices(site, matrix, axis).cast::<i64>()));
        Ok(columns? - rows?)
    }
}

/// The length of a range of floats.
fn float_steps<T: Number>(start: T, stop: T, step: T) -> Result<u64> {
    let steps = |[start, stop, step]: [f64; 3]| ((stop - start) / step).ceil();
    let exact = [start, stop, step].map(T::to_f64);
    let count = steps(exact);
    if !count.is_finite() {
        let reason = format!("steps of {step} do not lead from {start} to {stop}");
        return Err(ArrOgpuErr::invalid("arange", reason));
    }
    // A step such as 0.01f32 is a little short, which must not let in `stop` itself, nor a number
    // that only this rounding sets apart from it.
    let reaches_stop = || {
        let as_written = [start, stop, step].map(|x| x.to_string().parse().unwrap_or(x.to_f64()));
        steps(as_written) < count
            || T::DTYPE.rounded(exact[0] + (count - 1.0) * exact[2]) == exact[1]
    };
    Ok(count as u64 - u64::from(size_of::<T>() < 8 && count > 1.0 && reaches_stop()))
}

/// Triangles of each matrix in the last two axes.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[1, 2, 3, 4], &[2, 2])?;
/// assert_eq!(a.triu(0)?.to_vec()?, [1, 2, 0, 4]);
/// assert_eq!(a.tril(-1)?.to_vec()?, [0, 0, 3, 0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// A copy with zeros below the diagonal that is `k` above the main one.
    pub fn triu(&self, k: i64) -> Result<GpuArray<T>> {
        self.module()
            .diagonals("triu", self.shape())?
            .greater_equal(k)
            .select(self, Expr::constant(0.0))
            .eval()
    }

    /// A copy with zeros above the diagonal that is `k` above the main one.
    pub fn tril(&self, k: i64) -> Result<GpuArray<T>> {
        self.module()
            .diagonals("tril", self.shape())?
            .less_equal(k)
            .select(self, Expr::constant(0.0))
            .eval()
    }
}
