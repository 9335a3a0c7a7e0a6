//! Eigenvalues and eigenvectors of a symmetric matrix: `A = Z · diag(w) · Zᵀ`.

mod cpu;
mod cuda;
mod tridiagonal;

use crate::driver::{DeviceMemoryMut, DeviceSliceMut};
use crate::matrix::{Call, MatrixMut};
use crate::{DnHandle, Eigenvectors, Real, Result, Triangle};

pub trait Eigen<T> {
    fn syevd(
        &self,
        vectors: Eigenvectors,
        triangle: Triangle,
        a: MatrixMut<'_, T>,
        w: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;
}

/// Finds the eigenvalues `w`, in ascending order, of the symmetric `n` × `n` matrix of which `A` holds
/// one triangle. If vectors are asked for, they become the columns of `A`; else `A` is left as it is.
///
/// `info[0]` becomes 0; or [`NOT_FINITE`](crate::NOT_FINITE) if the triangle has a NaN or an
/// infinity; or positive if the iteration did not converge. The results are then meaningless.
///
/// ```
/// # use gpu_solver::driver::{Context, DeviceBuffer};
/// # use gpu_solver::{DnHandle, Eigenvectors, Triangle, syevd};
/// # let (context, handle) = (Context::current()?, DnHandle::new()?);
/// let mut a = DeviceBuffer::from_slice(&context, &[2.0f64, 1.0, 1.0, 2.0])?;
/// let (mut w, mut info) = (DeviceBuffer::new(&context, 2)?, DeviceBuffer::new(&context, 1)?);
///
/// syevd(&handle, Eigenvectors::Yes, Triangle::Lower, 2, &mut a, 2, &mut w, &mut info)?;
/// assert_eq!(format!("{:.3?}", w.to_vec()?), "[1.000, 3.000]");
/// # Ok::<(), gpu_solver::Error>(())
/// ```
pub fn syevd<T: Real>(
    handle: &DnHandle,
    vectors: Eigenvectors,
    triangle: Triangle,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    w: &mut impl DeviceMemoryMut<T>,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    syevd_strided_batched(handle, vectors, triangle, n, a, lda, 0, w, info, 1)
}

/// [`syevd`] for a batch.
pub fn syevd_strided_batched<T: Real>(
    handle: &DnHandle,
    vectors: Eigenvectors,
    triangle: Triangle,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    stride_a: i64,
    w: &mut impl DeviceMemoryMut<T>,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("syevd", handle);
    let n = call.size("n", n)?;
    let a = call.matrix_mut("a", a, (n, n), lda, call.batch(count, stride_a)?)?;
    let w = call.vector_mut("w", w, n * a.count)?;
    let info = call.vector_mut("info", info, a.count)?;
    if a.is_empty() {
        return call.succeed(info);
    }
    T::backend(handle).syevd(vectors, triangle, a, w, info)
}
