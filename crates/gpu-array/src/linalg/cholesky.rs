//! The Cholesky factorisation. A row-major `L` is the solver's column-major `U`, so nothing is
//! transposed.

use super::batch::Batch;
use super::right_sides::RightSides;
use super::{Real, Triangle, View};
use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{potrf_strided_batched, potrs_strided_batched};
use crate::{ArrayCompute, Element, GpuArray};

/// The lower triangular `l` for which `a = l · lᵀ`. Only the lower triangle of `a` is read.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[4.0, 2.0, 2.0, 10.0], &[2, 2])?;
/// assert_eq!(format!("{:.1}", linalg::cholesky(&a)?.flatten()?), "[2.0 0.0 1.0 3.0]");
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn cholesky<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    Ok(cho_factor(a)?.lower)
}

/// Factors a symmetric positive definite matrix once, to solve many systems with it. Only the lower
/// triangle of `a` is read.
pub fn cho_factor<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<CholeskyFactor<T>> {
    compiled!(CholeskyFactor::new: fn(View<T>) -> CholeskyFactor<T>)(view_of(a))
}

/// What [`cho_factor`] gives.
#[derive(Debug)]
pub struct CholeskyFactor<T: Element = f32> {
    batch: Batch,
    lower: GpuArray<T>,
}

impl<T: Real> CholeskyFactor<T> {
    /// Solves `a · x = b`.
    pub fn solve<B: ArrayCompute<T> + ?Sized>(&self, b: &B) -> Result<GpuArray<T>> {
        compiled!(CholeskyFactor::substitute: fn(&CholeskyFactor<T>, View<T>) -> GpuArray<T>)(
            self,
            view_of(b),
        )
    }

    /// What [`cholesky`] would give.
    pub fn lower(&self) -> &GpuArray<T> {
        &self.lower
    }

    fn new(a: View<T>) -> Result<Self> {
        let batch = Batch::square("cholesky", &a)?;
        let (mut lower, mut info, (ld, stride)) = (a.tril(0)?, batch.info()?, batch.spacing());
        batch.expect_finite("a", lower.expr())?;
        potrf_strided_batched(
            batch.handle()?,
            Triangle::Upper,
            batch.n,
            &mut lower.as_device_slice_mut()?,
            ld,
            stride,
            &mut info,
            batch.count,
        )?;
        if let Some((matrix, minor)) = batch.failure(&info)? {
            let minor = minor as u32;
            return Err(ArrOgpuErr::NotPositiveDefinite { operation: "cholesky", matrix, minor });
        }
        Ok(Self { batch, lower })
    }

    fn substitute(&self, b: View<T>) -> Result<GpuArray<T>> {
        let mut x = RightSides::new(&self.batch, &b)?;
        let (lower, (ld, stride)) =
            (x.align(&self.batch, self.lower.view()?)?, self.batch.spacing());
        let mut info = x.info()?;
        potrs_strided_batched(
            self.batch.handle()?,
            Triangle::Upper,
            self.batch.n,
            x.nrhs,
            &lower.as_device_slice()?,
            ld,
            stride,
            &mut x.columns.as_device_slice_mut()?,
            x.ld,
            x.stride,
            &mut info,
            x.count,
        )?;
        x.finish(&b)
    }
}
