//! The Cholesky factorisation of a symmetric positive definite matrix: `A = L · Lᵀ = Uᵀ · U`.

mod cpu;
mod cuda;
mod strips;

use crate::driver::{DeviceMemory, DeviceMemoryMut, DeviceSliceMut};
use crate::matrix::{Call, MatrixMut};
use crate::triangular::Form;
use crate::{Diagonal, DnHandle, Real, Result, Transpose, Triangle};

pub trait Cholesky<T> {
    fn potrf(
        &self,
        triangle: Triangle,
        a: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;
}

/// Overwrites one triangle of the symmetric `n` × `n` matrix `A` with its Cholesky factor, `L` or
/// `U`. The other triangle is neither read nor written.
///
/// `info[0]` becomes 0, or `j` if the leading minor of order `j` is the first that is not positive
/// definite or not finite. The triangle is then meaningless.
///
/// ```
/// # use gpu_solver::driver::{Context, DeviceBuffer};
/// # use gpu_solver::{DnHandle, Triangle, potrf, potrs};
/// # let (context, handle) = (Context::current()?, DnHandle::new()?);
/// let mut a = DeviceBuffer::from_slice(&context, &[4.0f64, 2.0, 2.0, 10.0])?;
/// let mut info = DeviceBuffer::new(&context, 1)?;
/// potrf(&handle, Triangle::Lower, 2, &mut a, 2, &mut info)?;
/// assert_eq!(info.to_vec()?, [0]);
///
/// let mut b = DeviceBuffer::from_slice(&context, &[8.0, 22.0])?;
/// potrs(&handle, Triangle::Lower, 2, 1, &a, 2, &mut b, 2, &mut info)?;
/// assert_eq!(format!("{:.3?}", b.to_vec()?), "[1.000, 2.000]");
/// # Ok::<(), gpu_solver::Error>(())
/// ```
pub fn potrf<T: Real>(
    handle: &DnHandle,
    triangle: Triangle,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    potrf_strided_batched(handle, triangle, n, a, lda, 0, info, 1)
}

/// [`potrf`] for a batch.
pub fn potrf_strided_batched<T: Real>(
    handle: &DnHandle,
    triangle: Triangle,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    stride_a: i64,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("potrf", handle);
    let n = call.size("n", n)?;
    let a = call.matrix_mut("a", a, (n, n), lda, call.batch(count, stride_a)?)?;
    let info = call.vector_mut("info", info, a.count)?;
    if a.is_empty() { call.succeed(info) } else { T::backend(handle).potrf(triangle, a, info) }
}

/// Solves `A · X = B` with the factor that [`potrf`] left, and overwrites the `n` × `nrhs` matrix `B`
/// with `X`. `info[0]` becomes 0.
pub fn potrs<T: Real>(
    handle: &DnHandle,
    triangle: Triangle,
    n: i32,
    nrhs: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    b: &mut impl DeviceMemoryMut<T>,
    ldb: i32,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    potrs_strided_batched(handle, triangle, n, nrhs, a, lda, 0, b, ldb, 0, info, 1)
}

/// [`potrs`] for a batch.
pub fn potrs_strided_batched<T: Real>(
    handle: &DnHandle,
    triangle: Triangle,
    n: i32,
    nrhs: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    stride_a: i64,
    b: &mut impl DeviceMemoryMut<T>,
    ldb: i32,
    stride_b: i64,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("potrs", handle);
    let (a, mut b) = call.system(n, nrhs, (a, lda, stride_a), (b, ldb, stride_b), count)?;
    let info = call.vector_mut("info", info, a.count)?;
    if !b.is_empty() {
        let first = if triangle == Triangle::Lower { Transpose::No } else { Transpose::Yes };
        for transpose in [first, first.flipped()] {
            let form = Form::left(triangle, transpose, Diagonal::NonUnit);
            T::backend(handle).trsm(form, 1.into(), a.view(), b.view_mut())?;
        }
    }
    call.succeed(info)
}
