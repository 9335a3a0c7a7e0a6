//! The triangle `R` of a tall matrix's QR factorisation, without `Q` (Demmel, Grigori, Hoemmen and
//! Langou). Rows are read once, in blocks, and each block is folded into a triangle.

mod cpu;
mod cuda;

use crate::driver::{DeviceMemory, DeviceMemoryMut};
use crate::matrix::{Batch, Call, Matrix, MatrixMut};
use crate::{DnHandle, Real, Result, Transpose};

/// Two matrices that stand side by side once transposed as they say. Either may have no columns.
pub type Columns<'a, T> = [(Matrix<'a, T>, Transpose); 2];

pub trait Tsqr<T> {
    fn tsqr(&self, rows: usize, columns: Columns<'_, T>, r: MatrixMut<'_, T>) -> Result<()>;
}

/// Folds the `m` rows of `[op(A) op(B)]` into the upper triangle `R`, of order `n + nrhs`, so that
/// `Rᵀ · R` grows by their Gram matrix. `op(A)` has `n` columns, and `op(B)` has `nrhs`, which may be
/// zero. Rows that are stored one after another are `Transpose::Yes`.
///
/// Starting from zeros, `R` becomes the triangle of the QR factorisation of `[op(A) op(B)]`, up to
/// the signs of its rows. So its leading `n` × `n` block and the one beside it give the least-squares
/// solution, and the columns of its last block have the norms of the residuals. More rows may be
/// folded in later, and so may another triangle.
///
/// Nothing below the diagonal of `R` is read or written. If the rows or `R` have a NaN or an
/// infinity, the whole triangle becomes NaN. The result does not depend on the number of threads.
///
/// ```
/// # use gpu_solver::driver::{Context, DeviceBuffer};
/// # use gpu_solver::{DnHandle, Transpose::No, tsqr};
/// # let (context, handle) = (Context::current()?, DnHandle::new()?);
/// let mut r = DeviceBuffer::<f64>::zeros(&context, 4)?;
/// for (x, y) in [([1.0, 2.0], [3.0, 6.0]), ([3.0, 4.0], [9.0, 12.0])] {
///     let a = DeviceBuffer::from_slice(&context, &x)?;
///     let b = DeviceBuffer::from_slice(&context, &y)?;
///     tsqr(&handle, No, No, 2, 1, 1, &a, 2, &b, 2, &mut r, 2)?;
/// }
/// let r = r.to_vec()?;
/// assert!((r[2] / r[0] - 3.0).abs() < 1e-12); // The slope of y against x.
/// # Ok::<(), gpu_solver::Error>(())
/// ```
pub fn tsqr<T: Real>(
    handle: &DnHandle,
    transa: Transpose,
    transb: Transpose,
    m: i32,
    n: i32,
    nrhs: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    b: &impl DeviceMemory<T>,
    ldb: i32,
    r: &mut impl DeviceMemoryMut<T>,
    ldr: i32,
) -> Result<()> {
    let call = Call::new("tsqr", handle);
    let (m, n, nrhs) = (call.size("m", m)?, call.size("n", n)?, call.size("nrhs", nrhs)?);
    let a = call.matrix("a", a, transa.stored(m, n), lda, Batch::ONE)?;
    let b = call.matrix("b", b, transb.stored(m, nrhs), ldb, Batch::ONE)?;
    let r = call.matrix_mut("r", r, (n + nrhs, n + nrhs), ldr, Batch::ONE)?;
    if m == 0 || r.is_empty() {
        return Ok(());
    }
    T::backend(handle).tsqr(m, [(a, transa), (b, transb)], r)
}
