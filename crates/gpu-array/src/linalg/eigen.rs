//! Eigenvalues and eigenvectors.

use super::batch::Batch;
use super::{Triangle, complex, schur};
use crate::error::{ArrOgpuErr, Result};
use crate::solver::{Eigenvectors, syevd_strided_batched};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, Complex, DynArray, Element, Field, GpuArray};

/// `a = eigenvectors · diag(eigenvalues) · eigenvectorsᵀ`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Eigh<T: Element = f32> {
    /// In ascending order.
    pub eigenvalues: GpuArray<T::Real>,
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
pub fn eigh<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Eigh<T>> {
    let (values, vectors) = as_dyn_array(a).eigh()?;
    Ok(Eigh { eigenvalues: GpuArray::adopt(values)?, eigenvectors: GpuArray::adopt(vectors)? })
}

/// The eigenvalues that [`eigh`] gives, without the work of finding vectors.
pub fn eigvalsh<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T::Real>> {
    GpuArray::adopt(as_dyn_array(a).eigvalsh()?)
}

/// `a · eigenvectors = eigenvectors · diag(eigenvalues)`, in the complex type `T`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Eig<T: Element = Complex<f32>> {
    /// In no particular order.
    pub eigenvalues: GpuArray<T>,
    /// A column of length 1 for each eigenvalue, whose largest element is real.
    pub eigenvectors: GpuArray<T>,
}

/// The eigenvalues and eigenvectors of any square matrix. The host finds them, in `f64`.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let quarter_turn = module.array_from_vector(&[0.0, -1.0, 1.0, 0.0], &[2, 2])?;
/// let values = linalg::eig(&quarter_turn)?.eigenvalues;
/// assert!(values.imag()?.abs()?.allclose(&1.0)?);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn eig<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Eig<T::Complex>> {
    let (values, vectors) = as_dyn_array(a).eig()?;
    Ok(Eig { eigenvalues: GpuArray::adopt(values)?, eigenvectors: GpuArray::adopt(vectors)? })
}

/// The eigenvalues that [`eig`] gives, without the work of finding vectors.
pub fn eigvals<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T::Complex>> {
    GpuArray::adopt(as_dyn_array(a).eigvals()?)
}

impl DynArray {
    /// The eigenvalues and the eigenvectors of [`linalg::eigh`](super::eigh()).
    pub fn eigh(&self) -> Result<(Self, Self)> {
        let batch = Batch::square("eigh", self)?;
        if batch.dtype.is_complex() {
            return complex::eigh(&batch, self);
        }
        let (values, columns) = symmetric(&batch, self, Eigenvectors::Yes)?;
        Ok((values, batch.transposed(&columns)?.finish()))
    }

    /// [`linalg::eigvalsh`](super::eigvalsh()).
    pub fn eigvalsh(&self) -> Result<Self> {
        let batch = Batch::square("eigvalsh", self)?;
        if !batch.dtype.is_complex() {
            return Ok(symmetric(&batch, self, Eigenvectors::No)?.0);
        }
        let lower = self.local().tril(0)?;
        batch.expect_finite("a", &lower)?;
        let embedded = complex::with_real_diagonal(&lower)?.real_embedding()?;
        complex::one_of_each_pair(&symmetric(&batch.as_real()?, &embedded, Eigenvectors::No)?.0)
    }

    /// The eigenvalues and the eigenvectors of [`linalg::eig`](super::eig()).
    pub fn eig(&self) -> Result<(Self, Self)> {
        general(&Batch::square("eig", self)?, self, true)
    }

    /// [`linalg::eigvals`](super::eigvals()).
    pub fn eigvals(&self) -> Result<Self> {
        Ok(general(&Batch::square("eigvals", self)?, self, false)?.0)
    }
}

/// The eigenvalues of real matrices, and their vectors as rows.
pub(super) fn symmetric(
    batch: &Batch,
    a: &DynArray,
    vectors: Eigenvectors,
) -> Result<(DynArray, DynArray)> {
    let mut columns = batch.transposed(a)?;
    let mut values = batch.dense(batch.dtype, &[batch.n])?;
    let mut info = batch.info()?;
    let (ld, stride) = batch.ld_and_stride();
    with_real!(batch.dtype, T => syevd_strided_batched(
        batch.handle()?,
        vectors,
        Triangle::Lower,
        batch.n,
        &mut columns.slice_mut::<T>()?,
        ld,
        stride,
        &mut values.slice_mut::<T>()?,
        &mut info,
        batch.count,
    ))?;
    batch.expect_converged(&info, || batch.expect_finite("a", &a.local().tril(0)?))?;
    let values = values.finish();
    batch.expect_in_range(&values)?;
    Ok((values, columns.finish()))
}

/// The eigenvalues of any square matrices, on the host. Unless `wants_vectors`, the vectors have no
/// columns.
fn general(batch: &Batch, a: &DynArray, wants_vectors: bool) -> Result<(DynArray, DynArray)> {
    batch.expect_finite("a", a)?;
    let n = batch.n as usize;
    let width = if wants_vectors { batch.n } else { 0 };
    let mut matrices = a.to_vec::<Complex<f64>>()?;
    let mut values = crate::driver::internal::zeroed_vec(batch.count as usize * n)?;
    let mut vectors = crate::driver::internal::zeroed_vec(values.len() * width as usize)?;
    let nonempty_matrices = if n == 0 { 0 } else { batch.count as usize };
    for position in 0..nonempty_matrices {
        let matrix = &mut matrices[position * n * n..][..n * n];
        let vectors = wants_vectors.then(|| &mut vectors[position * n * n..][..n * n]);
        if !schur::eigenpairs(matrix, &mut values[position * n..][..n], vectors) {
            return Err(ArrOgpuErr::NotConverged {
                operation: batch.operation,
                matrix: batch.batch_index(position),
            });
        }
    }
    let upload = |numbers: &[Complex<f64>], sizes: &[i32]| {
        batch.factory.upload(numbers, &batch.shape(sizes))?.converted(batch.dtype.to_complex())
    };
    let values = upload(&values, &[batch.n])?;
    batch.expect_in_range(&values)?;
    Ok((values, upload(&vectors, &[batch.n, width])?))
}
