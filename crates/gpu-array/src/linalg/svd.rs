//! The singular value decomposition, and what follows from it.

use super::batch::{Batch, adjoint, ld_and_stride};
use super::complex;
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{SingularVectors, gesvd_strided_batched};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DynArray, Element, Field, GpuArray};

/// `u`, `s` and `vh`.
pub(super) type Factors = (DynArray, DynArray, DynArray);

/// `a = u · diag(s) · vh`. The signs of the vectors may differ between devices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Svd<T: Element = f32> {
    /// The left singular vectors, as columns.
    pub u: GpuArray<T>,
    /// The singular values, in descending order.
    pub s: GpuArray<T::Real>,
    /// The right singular vectors, as rows.
    pub vh: GpuArray<T>,
}

impl<T: Element> Svd<T> {
    pub(super) fn adopt((u, s, vh): Factors) -> Result<Self> {
        Ok(Self { u: GpuArray::adopt(u)?, s: GpuArray::adopt(s)?, vh: GpuArray::adopt(vh)? })
    }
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
pub fn svd<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Svd<T>> {
    Svd::adopt(as_dyn_array(a).svd()?)
}

/// [`svd`] with a square `u` and `vh`: NumPy's `full_matrices=True`.
pub fn svd_full<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Svd<T>> {
    Svd::adopt(as_dyn_array(a).svd_full()?)
}

/// The singular values, in descending order.
pub fn svdvals<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T::Real>> {
    GpuArray::adopt(as_dyn_array(a).svdvals()?)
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
pub fn pinv<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    GpuArray::adopt(as_dyn_array(a).pinv(None)?)
}

/// [`pinv`], counting singular values up to `rtol` times the largest as zero.
pub fn pinv_with<T: Field, A: AbleElementWise<T> + ?Sized>(
    a: &A,
    rtol: f64,
) -> Result<GpuArray<T>> {
    GpuArray::adopt(as_dyn_array(a).pinv(Some(rtol))?)
}

/// How many singular values stand above rounding error.
///
/// The cut-off is a few dozen ε of the largest at most. NumPy's `max(m, n) · ε` would be 12% of it for
/// a million rows of `f32`.
pub fn matrix_rank<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<i64>> {
    GpuArray::adopt(as_dyn_array(a).matrix_rank(None)?)
}

/// How many singular values are above `rtol` times the largest.
pub fn matrix_rank_with<T: Field, A: AbleElementWise<T> + ?Sized>(
    a: &A,
    rtol: f64,
) -> Result<GpuArray<i64>> {
    GpuArray::adopt(as_dyn_array(a).matrix_rank(Some(rtol))?)
}

/// The largest singular value over the smallest, which is infinite if that is zero.
pub fn cond<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T::Real>> {
    GpuArray::adopt(as_dyn_array(a).cond()?)
}

impl DynArray {
    /// The `u`, `s` and `vh` of [`linalg::svd`](super::svd()).
    pub fn svd(&self) -> Result<(Self, Self, Self)> {
        decompose(&Batch::of("svd", self)?, self, SingularVectors::Thin)
    }

    /// Those of [`linalg::svd_full`](super::svd_full()).
    pub fn svd_full(&self) -> Result<(Self, Self, Self)> {
        decompose(&Batch::of("svd", self)?, self, SingularVectors::Full)
    }

    /// [`linalg::svdvals`](super::svdvals()).
    pub fn svdvals(&self) -> Result<Self> {
        singular_values(&Batch::of("svd", self)?, self)
    }

    /// [`linalg::pinv`](super::pinv()), or with an `rtol`, [`pinv_with`](super::pinv_with()).
    pub fn pinv(&self, rtol: Option<f64>) -> Result<Self> {
        let batch = Batch::of("pinv", self)?;
        let cutoff = batch.cutoff(rtol)?;
        let (u, s, vh) = decompose(&batch.for_ranks(), self, SingularVectors::Thin)?;
        let divisors = significant(&s, cutoff)?.select(&s, f64::INFINITY)?;
        let inverse =
            adjoint(&(vh / divisors.unsqueeze(-1)?))?.matmul(&adjoint(&u)?)?.packed(batch.dtype)?;
        batch.expect_in_range(&inverse)?;
        Ok(inverse)
    }

    /// [`linalg::matrix_rank`](super::matrix_rank()), or with an `rtol`,
    /// [`matrix_rank_with`](super::matrix_rank_with()).
    pub fn matrix_rank(&self, rtol: Option<f64>) -> Result<Self> {
        let batch = Batch::of("matrix_rank", self)?;
        let cutoff = batch.cutoff(rtol)?;
        significant(&singular_values(&batch.for_ranks(), self)?, cutoff)?.count_nonzero(-1)
    }

    /// [`linalg::cond`](super::cond()).
    pub fn cond(&self) -> Result<Self> {
        let batch = Batch::of("cond", self)?;
        if batch.order() == 0 {
            return Err(ArrOgpuErr::bad_shape("cond", self.shape(), "it has no singular values"));
        }
        let by_position = singular_values(&batch, self)?.moveaxis(-1, 0)?;
        let largest = by_position.index(&[0])?;
        let smallest = by_position.index(&[-1])?;
        smallest.equal(0)?.select(f64::INFINITY, largest / &smallest)
    }
}

pub(super) fn singular_values(batch: &Batch, a: &DynArray) -> Result<DynArray> {
    let (_, s, _) =
        decompose(&batch.as_real()?, &complex::as_real(batch, a)?, SingularVectors::None)?;
    if batch.dtype.is_complex() { complex::one_of_each_pair(&s) } else { Ok(s) }
}

/// The solver sees `aᵀ = v · diag(s) · uᵀ`, and its column-major factors are our row-major ones.
pub(super) fn decompose(batch: &Batch, a: &DynArray, vectors: SingularVectors) -> Result<Factors> {
    if batch.dtype.is_complex() {
        return complex::svd(batch, a, vectors);
    }
    let Batch { m, n, dtype, .. } = *batch;
    let (left, right) = match vectors {
        SingularVectors::None => (0, 0),
        SingularVectors::Thin => (batch.order(), batch.order()),
        SingularVectors::Full => (m, n),
    };
    let mut u = batch.dense(dtype, &[m, left])?;
    let mut vh = batch.dense(dtype, &[right, n])?;
    let mut s = batch.dense(dtype, &[batch.order()])?;
    let mut info = batch.info()?;
    let [(lda, stride_a), (ldv, stride_v), (ldu, stride_u)] =
        [ld_and_stride(n, m), ld_and_stride(n, right), ld_and_stride(left, m)];
    DynArray::read([&a.packed(dtype)?], |[a]| {
        Ok(with_real!(dtype, T => gesvd_strided_batched(
            batch.handle()?,
            vectors,
            vectors,
            n,
            m,
            &a.cast::<T>()?,
            lda,
            stride_a,
            &mut s.slice_mut::<T>()?,
            &mut vh.slice_mut::<T>()?,
            ldv,
            stride_v,
            &mut u.slice_mut::<T>()?,
            ldu,
            stride_u,
            &mut info,
            batch.count,
        ))?)
    })?;
    batch.expect_converged(&info, || batch.expect_finite("a", a))?;
    let s = s.finish();
    batch.expect_in_range(&s)?;
    Ok((u.finish(), s, vh.finish()))
}

/// Which of the singular values `s` are above `cutoff` times their matrix's largest.
fn significant(s: &DynArray, cutoff: f64) -> Result<DynArray> {
    let last = s.dim() - 1;
    s.greater(s.part(last, 0..s.shape()[last].min(1)) * cutoff)
}
