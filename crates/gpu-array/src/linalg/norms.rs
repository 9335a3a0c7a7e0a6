//! Norms of vectors and matrices. No power of an element overflows or underflows on the way.

use super::batch::Batch;
use super::svd::decompose;
use super::{Real, View};
use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::axis_set;
use crate::solver::SingularVectors;
use crate::{ArrayCompute, Expr, GpuArray};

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
pub fn matrix_norm<T: Real, A: ArrayCompute<T> + ?Sized>(
    a: &A,
    norm: MatrixNorm,
) -> Result<GpuArray<T>> {
    compiled!(of_matrices: fn(View<T>, MatrixNorm) -> GpuArray<T>)(view_of(a), norm)
}

/// `sum(|x|^ord)^(1 / ord)` over all elements. An `ord` of ±∞ gives the largest or least magnitude,
/// and 0 counts the elements other than zero.
pub fn vector_norm<T: Real, A: ArrayCompute<T> + ?Sized>(x: &A, ord: f64) -> Result<GpuArray<T>> {
    vector_norm_axis(x, &Vec::from_iter(0..x.dim() as u32), ord)
}

/// [`vector_norm`] along `axes`, which the result lacks.
pub fn vector_norm_axis<T: Real, A: ArrayCompute<T> + ?Sized>(
    x: &A,
    axes: &[u32],
    ord: f64,
) -> Result<GpuArray<T>> {
    axis_set("vector_norm_axis", axes, x.dim())?;
    compiled!(lengths: fn(&View<T>, &[u32], f64) -> GpuArray<T>)(&view_of(x), axes, ord)
}

pub(super) fn lengths<T: Real>(x: &View<T>, axes: &[u32], ord: f64) -> Result<GpuArray<T>> {
    let magnitudes = x.expr().abs();
    if ord.is_nan() {
        return Err(ArrOgpuErr::invalid("vector_norm", "ord is NaN"));
    } else if ord == 0.0 {
        return x.count_nonzero_axis(axes)?.cast();
    } else if ord == 1.0 || x.is_empty() {
        return magnitudes.sum_axis(axes);
    } else if ord.is_infinite() {
        return if ord > 0.0 { magnitudes.max_axis(axes) } else { magnitudes.min_axis(axes) };
    }

    let extreme = if ord > 0.0 {
        magnitudes.max_axis_keep_dim(axes)
    } else {
        magnitudes.min_axis_keep_dim(axes)
    }?;
    let usable = extreme.expr().isfinite() & extreme.expr().greater(Expr::constant(0.0));
    let unit = usable.select(&extreme, Expr::constant(1.0)).eval()?;
    let scaled = magnitudes / &unit;
    let root = if ord == 2.0 {
        scaled.square().sum_axis(axes)?.into_expr().sqrt()
    } else {
        scaled.pow(Expr::constant(ord)).sum_axis(axes)?.into_expr().pow(Expr::constant(ord.recip()))
    };
    let unit = unit.squeeze(axes)?;
    (root * &unit).eval()
}

fn of_matrices<T: Real>(a: View<T>, norm: MatrixNorm) -> Result<GpuArray<T>> {
    let batch = Batch::of("matrix_norm", &a)?;
    let (rows, columns) = (batch.axes.len() as u32, batch.axes.len() as u32 + 1);
    let singular_values = || decompose(&batch, a.clone(), SingularVectors::None).map(|svd| svd.s);
    let (vectors, ord) = match norm {
        MatrixNorm::Frobenius => return lengths(&a, &[rows, columns], 2.0),
        MatrixNorm::One => (lengths(&a, &[rows], 1.0)?, f64::INFINITY),
        MatrixNorm::Infinity => (lengths(&a, &[columns], 1.0)?, f64::INFINITY),
        MatrixNorm::Two => (singular_values()?, f64::INFINITY),
        MatrixNorm::Nuclear => (singular_values()?, 1.0),
    };
    lengths(&vectors.view()?, &[rows], ord)
}
