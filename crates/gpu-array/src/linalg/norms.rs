//! Norms of vectors and matrices. No power of an element overflows or underflows on the way.

use super::batch::Batch;
use super::svd::singular_values;
use super::working_dtype;
use crate::error::{ArrOgpuErr, Result};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, Axes, DynArray, Field, GpuArray};

/// The norms of a matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The square root of the sum of squares.
    #[default]
    Frobenius,
    /// The largest sum of magnitudes in a column.
    One,
    /// The largest singular value.
    Two,
    /// The largest sum of magnitudes in a row.
    Infinity,
    /// The sum of the singular values.
    Nuclear,
    /// The least sum of magnitudes in a column: NumPy's `ord=-1`.
    MinusOne,
    /// The least singular value.
    MinusTwo,
    /// The least sum of magnitudes in a row.
    MinusInfinity,
}

/// The norm of each matrix.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[1.0, -2.0, 3.0, 4.0], &[2, 2])?;
/// assert_eq!(linalg::matrix_norm(&a, linalg::MatrixNorm::One)?.item()?, 6.0);
/// assert_eq!(linalg::vector_norm(&a, 1.0)?.item()?, 10.0);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn matrix_norm<T: Field, A: AbleElementWise<T> + ?Sized>(
    a: &A,
    norm: MatrixNorm,
) -> Result<GpuArray<T::Real>> {
    GpuArray::adopt(as_dyn_array(a).matrix_norm(norm)?)
}

/// `sum(|x|^ord)^(1 / ord)` over all elements. An `ord` of ±∞ gives the largest or least magnitude,
/// and 0 counts the nonzero elements.
pub fn vector_norm<T: Field, A: AbleElementWise<T> + ?Sized>(
    x: &A,
    ord: f64,
) -> Result<GpuArray<T::Real>> {
    GpuArray::adopt(as_dyn_array(x).vector_norm(.., ord)?)
}

/// [`vector_norm`] along `axes`, which the result lacks.
pub fn vector_norm_axis<T: Field, A: AbleElementWise<T> + ?Sized>(
    x: &A,
    axes: &[u32],
    ord: f64,
) -> Result<GpuArray<T::Real>> {
    GpuArray::adopt(as_dyn_array(x).vector_norm(Axes::of_method("vector_norm_axis", axes), ord)?)
}

impl DynArray {
    /// [`linalg::vector_norm`](super::vector_norm()) along `axes`.
    pub fn vector_norm(&self, axes: impl Into<Axes>, ord: f64) -> Result<Self> {
        let axes = axes.into();
        let dtype = working_dtype(&[self]);
        if ord == 2.0 && dtype == self.dtype() && !self.device().is_gpu() {
            // Scaling takes another pass, and is needed only near the ends of the range.
            let plain = self.norm(axes.clone())?;
            let least =
                dtype.float_info().map_or(0.0, |info| info.smallest_normal.sqrt() / info.epsilon);
            let is_safe = |length: f64| (least..f64::INFINITY).contains(&length);
            let all_safe = match plain.len() {
                0 => false,
                1 => is_safe(plain.to_scalar()?.to_f64()),
                _ => is_safe(plain.min(..)?.item()?) && is_safe(plain.max(..)?.item()?),
            };
            if all_safe {
                return self.factory().adopt(plain);
            }
        }
        let magnitudes = self.local().converted(dtype)?.abs()?;
        self.factory().adopt(lengths(&magnitudes, axes, ord)?)
    }

    /// [`linalg::matrix_norm`](super::matrix_norm()).
    pub fn matrix_norm(&self, norm: MatrixNorm) -> Result<Self> {
        use MatrixNorm::*;

        let batch = Batch::of("matrix_norm", self)?;
        let vectors = match norm {
            Frobenius => return self.vector_norm([-2, -1], 2.0),
            One | MinusOne => self.vector_norm(-2, 1.0)?,
            Infinity | MinusInfinity => self.vector_norm(-1, 1.0)?,
            Two | MinusTwo | Nuclear => singular_values(&batch, self)?,
        };
        match norm {
            Nuclear => vectors.vector_norm(-1, 1.0),
            MinusOne | MinusTwo | MinusInfinity => vectors.vector_norm(-1, f64::NEG_INFINITY),
            _ => vectors.vector_norm(-1, f64::INFINITY),
        }
    }
}

/// The `ord`-norms along `axes`, scaled by the extreme magnitude so that no power overflows or
/// underflows.
fn lengths(magnitudes: &DynArray, axes: Axes, ord: f64) -> Result<DynArray> {
    axes.of(magnitudes, "vector_norm")?;
    let extreme = |axes| if ord > 0.0 { magnitudes.max(axes) } else { magnitudes.min(axes) };
    if ord.is_nan() {
        return Err(ArrOgpuErr::invalid("vector_norm", "ord is NaN"));
    } else if ord == 0.0 {
        return magnitudes.count_nonzero(axes)?.converted(magnitudes.dtype());
    } else if ord == 1.0 || magnitudes.is_empty() {
        return magnitudes.sum(axes);
    } else if ord.is_infinite() {
        return extreme(axes);
    }

    let extreme = extreme(Axes::keep(axes.clone()))?;
    let unit = (extreme.isfinite()? & extreme.greater(0)?).select(&extreme, 1)?.computed_copy()?;
    let root = (magnitudes / &unit).pow(ord)?.sum(axes)?.pow(ord.recip())?;
    unit.to_shape(root.shape())?.mul(root)
}
