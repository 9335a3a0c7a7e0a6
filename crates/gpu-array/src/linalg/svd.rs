//! The singular value decomposition, and what follows from it.

use super::batch::{Batch, spacing};
use super::{Real, View};
use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{SingularVectors, gesvd_strided_batched};
use crate::{ArrayCompute, Element, Expr, GpuArray};

/// `a = u · diag(s) · vh`. The signs of the vectors may differ between devices.
#[derive(Debug)]
#[non_exhaustive]
pub struct Svd<T: Element = f32> {
    /// The left singular vectors, as columns.
    pub u: GpuArray<T>,
    /// The singular values, in descending order.
    pub s: GpuArray<T>,
    /// The right singular vectors, as rows.
    pub vh: GpuArray<T>,
}

/// The thin SVD of an `m` × `n` matrix, with `min(m, n)` vectors on each side: NumPy's
/// `full_matrices=False`.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[0.0, 3.0, 0.0, 4.0, 0.0, 0.0], &[2, 3])?;
/// let linalg::Svd { u, s, vh, .. } = linalg::svd(&a)?;
/// assert_eq!(format!("{s:.2}"), "[4.00 3.00]");
/// assert!(u.mul(&s)?.matmul(&vh)?.sub(&a)?.norm()?.item()? < 1e-5);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn svd<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<Svd<T>> {
    with_vectors(view_of(a), SingularVectors::Thin)
}

/// [`svd`] with a square `u` and `vh`: NumPy's `full_matrices=True`.
pub fn svd_full<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<Svd<T>> {
    with_vectors(view_of(a), SingularVectors::Full)
}

/// The singular values, in descending order.
pub fn svdvals<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    Ok(with_vectors(view_of(a), SingularVectors::None)?.s)
}

/// The Moore–Penrose pseudo-inverse, of the rank that [`matrix_rank`] gives.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[1.0f64, 2.0, 2.0, 4.0], &[2, 2])?;
/// assert_eq!(linalg::matrix_rank(&a)?.item()?, 1);
/// assert_eq!(format!("{:.2}", linalg::pinv(&a)?.flatten()?), "[0.04 0.08 0.08 0.16]");
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn pinv<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    compiled!(pseudo_inverse: fn(View<T>, Option<f64>) -> GpuArray<T>)(view_of(a), None)
}

/// [`pinv`], counting singular values up to `rtol` times the largest as zero.
pub fn pinv_with<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A, rtol: f64) -> Result<GpuArray<T>> {
    compiled!(pseudo_inverse: fn(View<T>, Option<f64>) -> GpuArray<T>)(view_of(a), Some(rtol))
}

/// How many singular values stand above rounding error.
///
/// The cut-off is a few dozen ε of the largest at most. NumPy's `max(m, n) · ε` would be 12% of it for
/// a million rows of `f32`.
pub fn matrix_rank<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<i64>> {
    compiled!(rank: fn(View<T>, Option<f64>) -> GpuArray<i64>)(view_of(a), None)
}

/// How many singular values are above `rtol` times the largest.
pub fn matrix_rank_with<T: Real, A: ArrayCompute<T> + ?Sized>(
    a: &A,
    rtol: f64,
) -> Result<GpuArray<i64>> {
    compiled!(rank: fn(View<T>, Option<f64>) -> GpuArray<i64>)(view_of(a), Some(rtol))
}

/// The largest singular value over the smallest, which is infinite if that is zero.
pub fn cond<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    compiled!(condition: fn(View<T>) -> GpuArray<T>)(view_of(a))
}

fn with_vectors<T: Real>(a: View<T>, vectors: SingularVectors) -> Result<Svd<T>> {
    let batch = Batch::of("svd", &a)?;
    compiled!(decompose: fn(&Batch, View<T>, SingularVectors) -> Svd<T>)(&batch, a, vectors)
}

/// The solver sees `aᵀ = v · diag(s) · uᵀ`, and its column-major factors are our row-major ones.
pub(super) fn decompose<T: Real>(
    batch: &Batch,
    a: View<T>,
    vectors: SingularVectors,
) -> Result<Svd<T>> {
    let (a, m, n) = (a.packed()?, batch.m, batch.n);
    let (left, right) = match vectors {
        SingularVectors::None => (0, 0),
        SingularVectors::Thin => (batch.order(), batch.order()),
        SingularVectors::Full => (m, n),
    };
    let (mut u, mut vh) = (batch.scratch(&[m, left])?, batch.scratch(&[right, n])?);
    let (mut s, mut info) = (batch.scratch(&[batch.order()])?, batch.info()?);
    let [(lda, stride_a), (ldv, stride_v), (ldu, stride_u)] =
        [spacing(n, m), spacing(n, right), spacing(left, m)];
    gesvd_strided_batched(
        batch.handle()?,
        vectors,
        vectors,
        n,
        m,
        &a.as_device_slice()?,
        lda,
        stride_a,
        &mut s.as_device_slice_mut()?,
        &mut vh.as_device_slice_mut()?,
        ldv,
        stride_v,
        &mut u.as_device_slice_mut()?,
        ldu,
        stride_u,
        &mut info,
        batch.count,
    )?;
    batch.expect_converged(&info, || batch.expect_finite("a", a.expr()))?;
    batch.expect_in_range(&s)?;
    Ok(Svd { u, s, vh })
}

/// Which of the singular values `s` are above `cutoff` times their matrix's largest.
fn significant<T: Real>(s: &GpuArray<T>, cutoff: f64) -> Result<GpuArray<bool>> {
    let last = s.dim() - 1;
    let largest = s.with_layout(s.layout.part(last, 0..s.shape()[last].min(1)));
    s.greater(&(&largest * Expr::constant(cutoff)))
}

fn rank<T: Real>(a: View<T>, rtol: Option<f64>) -> Result<GpuArray<i64>> {
    let batch = Batch::of("matrix_rank", &a)?;
    let cutoff = batch.cutoff::<T>(rtol)?;
    if batch.needs_widening::<T>() {
        return rank(a.cast::<f64>()?.view()?, Some(cutoff));
    }
    let s = decompose(&batch, a, SingularVectors::None)?.s;
    significant(&s, cutoff)?.count_nonzero_axis(&[batch.axes.len() as u32])
}

fn pseudo_inverse<T: Real>(a: View<T>, rtol: Option<f64>) -> Result<GpuArray<T>> {
    let batch = Batch::of("pinv", &a)?;
    let cutoff = batch.cutoff::<T>(rtol)?;
    let inverse = if batch.needs_widening::<T>() {
        pseudo_inverse(a.cast::<f64>()?.view()?, Some(cutoff))?.cast()?
    } else {
        let Svd { u, s, vh } = decompose(&batch, a, SingularVectors::Thin)?;
        let divisors = significant(&s, cutoff)?.select(&s, &Expr::constant(f64::INFINITY))?;
        let scaled = vh.div(&divisors.unsqueeze(s.dim() as u32)?)?;
        scaled.matrix_transpose()?.matmul(&u.matrix_transpose()?)?
    };
    batch.expect_in_range(&inverse)?;
    Ok(inverse)
}

fn condition<T: Real>(a: View<T>) -> Result<GpuArray<T>> {
    let batch = Batch::of("cond", &a)?;
    if batch.order() == 0 {
        return Err(ArrOgpuErr::bad_shape("cond", a.shape(), "it has no singular values"));
    }
    let s = decompose(&batch, a, SingularVectors::None)?.s;
    let by_position = s.moveaxis(batch.axes.len() as u32, 0)?;
    let (largest, smallest) = (by_position.index(&[0])?, by_position.index(&[-1])?);
    let singular = smallest.expr().equal(Expr::constant(0.0));
    singular.select(Expr::constant(f64::INFINITY), &largest / &smallest).eval()
}
