//! The singular value decomposition: `A = U · diag(s) · Vᵀ`.

mod bidiagonal;
mod cpu;
mod cuda;

use crate::driver::{DeviceMemory, DeviceMemoryMut, DeviceSliceMut};
use crate::matrix::{Call, Matrix, MatrixMut};
use crate::{DnHandle, Real, Result, SingularVectors, orgqr_strided_batched};

pub trait Svd<T> {
    /// The shapes of `u` and `vt` say which vectors are wanted, and may be empty.
    fn gesvd(
        &self,
        a: Matrix<'_, T>,
        s: DeviceSliceMut<'_, T>,
        u: MatrixMut<'_, T>,
        vt: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;
}

/// Finds the `min(m, n)` singular values `s`, in descending order, of the `m` × `n` matrix `A`, which
/// may be wide and is left as it is.
///
/// The left vectors become the columns of `U`, which has `m` rows, and the right ones the rows of
/// `VT`, which has `n` columns.
///
/// `info[0]` becomes 0; or [`NOT_FINITE`](crate::NOT_FINITE) if `A` has a NaN or an infinity; or
/// positive if the iteration did not converge. The results are then meaningless.
///
/// ```
/// # use gpu_solver::driver::{Context, DeviceBuffer};
/// # use gpu_solver::{DnHandle, SingularVectors::Thin, gesvd};
/// # let (context, handle) = (Context::current()?, DnHandle::new()?);
/// let a = DeviceBuffer::from_slice(&context, &[3.0f64, 0.0, 0.0, 0.0, 0.0, 4.0])?;
/// let (mut u, mut vt) = (DeviceBuffer::new(&context, 6)?, DeviceBuffer::new(&context, 4)?);
/// let (mut s, mut info) = (DeviceBuffer::new(&context, 2)?, DeviceBuffer::new(&context, 1)?);
///
/// gesvd(&handle, Thin, Thin, 3, 2, &a, 3, &mut s, &mut u, 3, &mut vt, 2, &mut info)?;
/// assert_eq!(format!("{:.3?}", s.to_vec()?), "[4.000, 3.000]");
/// # Ok::<(), gpu_solver::Error>(())
/// ```
pub fn gesvd<T: Real>(
    handle: &DnHandle,
    jobu: SingularVectors,
    jobvt: SingularVectors,
    m: i32,
    n: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    s: &mut impl DeviceMemoryMut<T>,
    u: &mut impl DeviceMemoryMut<T>,
    ldu: i32,
    vt: &mut impl DeviceMemoryMut<T>,
    ldvt: i32,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    gesvd_strided_batched(handle, jobu, jobvt, m, n, a, lda, 0, s, u, ldu, 0, vt, ldvt, 0, info, 1)
}

/// [`gesvd`] for a batch.
pub fn gesvd_strided_batched<T: Real>(
    handle: &DnHandle,
    jobu: SingularVectors,
    jobvt: SingularVectors,
    m: i32,
    n: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    stride_a: i64,
    s: &mut impl DeviceMemoryMut<T>,
    u: &mut impl DeviceMemoryMut<T>,
    ldu: i32,
    stride_u: i64,
    vt: &mut impl DeviceMemoryMut<T>,
    ldvt: i32,
    stride_vt: i64,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("gesvd", handle);
    let (m, n) = (call.size("m", m)?, call.size("n", n)?);
    let left = jobu.count(m, m.min(n));
    let right = jobvt.count(n, m.min(n));
    let a = call.matrix("a", a, (m, n), lda, call.batch(count, stride_a)?)?;
    let s = call.vector_mut("s", s, m.min(n) * a.count)?;
    // As in LAPACK, a `U` that is not wanted needs only a leading dimension of one.
    let u_rows = if jobu == SingularVectors::None { 0 } else { m };
    let u = call.matrix_mut("u", u, (u_rows, left), ldu, call.batch(count, stride_u)?)?;
    let vt = call.matrix_mut("vt", vt, (right, n), ldvt, call.batch(count, stride_vt)?)?;
    let mut info = call.vector_mut("info", info, a.count)?;
    if !a.is_empty() {
        return T::backend(handle).gesvd(a, s, u, vt, info);
    }
    // The full basis of an empty matrix is the identity, which is the product of no reflections.
    for mut basis in [u, vt].into_iter().filter(|basis| !basis.is_empty()) {
        let (n, _, ld) = basis.sizes();
        let stride = basis.stride as i64;
        orgqr_strided_batched(handle, n, n, 0, &mut basis.data, ld, stride, &s, &mut info, count)?;
    }
    call.succeed(info)
}
