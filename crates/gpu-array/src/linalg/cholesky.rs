//! The Cholesky factorisation. A row-major `L` is the solver's column-major `U`, so nothing is
//! transposed.

use super::batch::Batch;
use super::right_hand_sides::RightHandSides;
use super::{Triangle, complex};
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{potrf_strided_batched, potrs_strided_batched};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DynArray, Element, Field, GpuArray};

/// The lower triangular `l` for which `a = l · lᵀ`. Only the lower triangle of `a` is read.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[4.0, 2.0, 2.0, 10.0], &[2, 2])?;
/// assert_eq!(format!("{:.1}", linalg::cholesky(&a)?.flatten()?), "[2.0 0.0 1.0 3.0]");
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn cholesky<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    GpuArray::adopt(as_dyn_array(a).cholesky()?)
}

/// Factors a symmetric positive definite matrix once, to solve many systems with it. Only the lower
/// triangle of `a` is read.
pub fn cho_factor<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<CholeskyFactor<T>> {
    let a = as_dyn_array(a);
    let batch = Batch::square("cholesky", &a)?;
    let real = real_factor(&batch, &a)?;
    Ok(if batch.dtype.is_complex() {
        CholeskyFactor {
            lower: GpuArray::adopt(complex::cholesky_factor(&real)?)?,
            embedded: Some(real),
            batch,
        }
    } else {
        CholeskyFactor { lower: GpuArray::adopt(real)?, embedded: None, batch }
    })
}

/// What [`cho_factor`] gives.
#[derive(Debug)]
pub struct CholeskyFactor<T: Element = f32> {
    batch: Batch,
    lower: GpuArray<T>,
    /// The factor of a complex matrix's real embedding.
    embedded: Option<DynArray>,
}

impl<T: Field> CholeskyFactor<T> {
    /// Solves `a · x = b`.
    pub fn solve<B: AbleElementWise<T> + ?Sized>(&self, b: &B) -> Result<GpuArray<T>> {
        let lower = self.embedded.as_ref().unwrap_or(&self.lower.array);
        GpuArray::adopt(complex::solve_as_real(&self.batch, &as_dyn_array(b), |batch, b| {
            substitute(batch, lower, b)
        })?)
    }

    /// What [`cholesky`] would give.
    pub fn lower(&self) -> &GpuArray<T> {
        &self.lower
    }
}

impl DynArray {
    /// [`linalg::cholesky`](super::cholesky()).
    pub fn cholesky(&self) -> Result<Self> {
        let batch = Batch::square("cholesky", self)?;
        let real = real_factor(&batch, self)?;
        if batch.dtype.is_complex() {
            batch.factory.adopt(complex::cholesky_factor(&real)?)
        } else {
            Ok(real)
        }
    }
}

/// The factor of `a`, or of its real embedding.
fn real_factor(own: &Batch, a: &DynArray) -> Result<DynArray> {
    let mut lower = a.local().tril(0)?;
    own.expect_finite("a", &lower)?;
    if own.dtype.is_complex() {
        lower = complex::with_real_diagonal(&lower)?.real_embedding()?;
    }
    let batch = own.as_real()?;
    let mut lower = crate::core::Dense { factory: batch.factory, ..lower.to_dense(batch.dtype)? };
    let mut info = batch.info()?;
    let (ld, stride) = batch.ld_and_stride();
    with_real!(batch.dtype, T => potrf_strided_batched(
        batch.handle()?,
        Triangle::Upper,
        batch.n,
        &mut lower.slice_mut::<T>()?,
        ld,
        stride,
        &mut info,
        batch.count,
    ))?;
    if let Some((matrix, minor)) = batch.failure(&info)? {
        let minor = (minor as u32).div_ceil((batch.n / own.n) as u32);
        return Err(ArrOgpuErr::NotPositiveDefinite { operation: "cholesky", matrix, minor });
    }
    Ok(lower.finish())
}

fn substitute(batch: &Batch, lower: &DynArray, b: &DynArray) -> Result<DynArray> {
    let mut x = RightHandSides::new(batch, b)?;
    let mut info = x.info()?;
    let (ld, stride) = batch.ld_and_stride();
    DynArray::read([&x.broadcast_to_groups(batch, lower)?], |[lower]| {
        Ok(with_real!(batch.dtype, T => potrs_strided_batched(
            batch.handle()?,
            Triangle::Upper,
            batch.n,
            x.nrhs,
            &lower.cast::<T>()?,
            ld,
            stride,
            &mut x.columns.slice_mut::<T>()?,
            x.ld,
            x.stride,
            &mut info,
            x.count,
        ))?)
    })?;
    x.finish(b)
}
