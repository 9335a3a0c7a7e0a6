//! Solving with a triangular matrix.

pub mod cpu;
mod cuda;

use crate::driver::{DeviceMemory, DeviceMemoryMut};
use crate::matrix::{Call, Matrix, MatrixMut};
use crate::{Diagonal, DnHandle, Real, Result, Side, Transpose, Triangle};

/// How a stored matrix is read as a triangular one, and applied.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub side: Side,
    pub triangle: Triangle,
    pub transpose: Transpose,
    pub diagonal: Diagonal,
}

impl Form {
    pub fn left(triangle: Triangle, transpose: Transpose, diagonal: Diagonal) -> Self {
        Self { side: Side::Left, triangle, transpose, diagonal }
    }
}

pub trait Triangular<T> {
    fn trsm(&self, form: Form, alpha: T, a: Matrix<'_, T>, b: MatrixMut<'_, T>) -> Result<()>;
}

/// Solves `op(A) · X = alpha · B` (left) or `X · op(A) = alpha · B` (right), and overwrites the
/// `m` × `n` matrix `B` with `X`.
///
/// As in the BLAS, a zero on the diagonal is not reported: it gives infinities or NaN.
///
/// ```
/// # use gpu_solver::driver::{Context, DeviceBuffer};
/// # use gpu_solver::{Diagonal, DnHandle, Side, Transpose, Triangle, trsm};
/// # let (context, handle) = (Context::current()?, DnHandle::new()?);
/// let a = DeviceBuffer::from_slice(&context, &[2.0f32, 1.0, 0.0, 4.0])?;
/// let mut b = DeviceBuffer::from_slice(&context, &[2.0, 9.0])?;
///
/// let (side, triangle, diagonal) = (Side::Left, Triangle::Lower, Diagonal::NonUnit);
/// trsm(&handle, side, triangle, Transpose::No, diagonal, 2, 1, 1.0, &a, 2, &mut b, 2)?;
/// assert_eq!(b.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), gpu_solver::Error>(())
/// ```
pub fn trsm<T: Real>(
    handle: &DnHandle,
    side: Side,
    triangle: Triangle,
    transpose: Transpose,
    diagonal: Diagonal,
    m: i32,
    n: i32,
    alpha: T,
    a: &impl DeviceMemory<T>,
    lda: i32,
    b: &mut impl DeviceMemoryMut<T>,
    ldb: i32,
) -> Result<()> {
    trsm_strided_batched(
        handle, side, triangle, transpose, diagonal, m, n, alpha, a, lda, 0, b, ldb, 0, 1,
    )
}

/// [`trsm`] for a batch.
pub fn trsm_strided_batched<T: Real>(
    handle: &DnHandle,
    side: Side,
    triangle: Triangle,
    transpose: Transpose,
    diagonal: Diagonal,
    m: i32,
    n: i32,
    alpha: T,
    a: &impl DeviceMemory<T>,
    lda: i32,
    stride_a: i64,
    b: &mut impl DeviceMemoryMut<T>,
    ldb: i32,
    stride_b: i64,
    count: i32,
) -> Result<()> {
    let call = Call::new("trsm", handle);
    let (m, n) = (call.size("m", m)?, call.size("n", n)?);
    let order = side.order(m, n);
    let a = call.matrix("a", a, (order, order), lda, call.batch(count, stride_a)?)?;
    let b = call.matrix_mut("b", b, (m, n), ldb, call.batch(count, stride_b)?)?;
    if b.is_empty() {
        return Ok(());
    }
    T::backend(handle).trsm(Form { side, triangle, transpose, diagonal }, alpha, a, b)
}
