//! Eigenvalues and eigenvectors of symmetric matrices.

use super::batch::{Batch, transposed};
use super::{Real, Triangle, View};
use crate::array::contract::view_of;
use crate::error::Result;
use crate::solver::{Eigenvectors, syevd_strided_batched};
use crate::{ArrayCompute, Element, GpuArray};

/// `a = eigenvectors · diag(eigenvalues) · eigenvectorsᵀ`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Eigh<T: Element = f32> {
    /// In ascending order.
    pub eigenvalues: GpuArray<T>,
    /// Orthonormal columns, one for each eigenvalue. Their signs may differ between devices.
    pub eigenvectors: GpuArray<T>,
}

/// The eigenvalues and eigenvectors of a symmetric matrix. Only its lower triangle is read.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[2.0, 1.0, 1.0, 2.0], &[2, 2])?;
/// let linalg::Eigh { eigenvalues, eigenvectors, .. } = linalg::eigh(&a)?;
/// assert_eq!(format!("{eigenvalues:.2}"), "[1.00 3.00]");
/// assert!((&a.matmul(&eigenvectors)? - &eigenvectors * &eigenvalues).norm()?.item()? < 1e-5);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn eigh<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<Eigh<T>> {
    compiled!(decompose: fn(View<T>, Eigenvectors) -> Eigh<T>)(view_of(a), Eigenvectors::Yes)
}

/// The eigenvalues that [`eigh`] gives, without the work of finding vectors.
pub fn eigvalsh<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    let decompose = compiled!(decompose: fn(View<T>, Eigenvectors) -> Eigh<T>);
    Ok(decompose(view_of(a), Eigenvectors::No)?.eigenvalues)
}

fn decompose<T: Real>(a: View<T>, vectors: Eigenvectors) -> Result<Eigh<T>> {
    let wanted = vectors == Eigenvectors::Yes;
    let batch = Batch::square(if wanted { "eigh" } else { "eigvalsh" }, &a)?;
    let (mut columns, mut eigenvalues) = (transposed(&a)?, batch.scratch(&[batch.n])?);
    let (mut info, (ld, stride)) = (batch.info()?, batch.spacing());
    syevd_strided_batched(
        batch.handle()?,
        vectors,
        Triangle::Lower,
        batch.n,
        &mut columns.as_device_slice_mut()?,
        ld,
        stride,
        &mut eigenvalues.as_device_slice_mut()?,
        &mut info,
        batch.count,
    )?;
    batch.expect_converged(&info, || batch.expect_finite("a", a.tril(0)?.expr()))?;
    batch.expect_in_range(&eigenvalues)?;
    Ok(Eigh { eigenvalues, eigenvectors: if wanted { transposed(&columns)? } else { columns } })
}
