//! The LU factorisation with partial pivoting, `P · A = L · U`, packed as LAPACK packs it.

mod cpu;
mod cuda;
mod lanes;
mod narrow;

use crate::driver::{DeviceMemory, DeviceMemoryMut, DeviceSlice, DeviceSliceMut};
use crate::matrix::{Call, Matrix, MatrixMut};
use crate::triangular::{Form, Triangular};
use crate::{Diagonal, DnHandle, Real, Result, Transpose, Triangle};

pub trait Lu<T>: Triangular<T> {
    fn getrf(
        &self,
        a: MatrixMut<'_, T>,
        pivots: DeviceSliceMut<'_, i32>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;

    /// `B = op(P) · B`. There is a pivot for each row of each matrix, or one set for all.
    fn permute(
        &self,
        transpose: Transpose,
        pivots: DeviceSlice<'_, i32>,
        b: MatrixMut<'_, T>,
    ) -> Result<()>;

    fn solve(
        &self,
        a: (Matrix<'_, T>, Transpose),
        b: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;

    fn getrs(
        &self,
        transpose: Transpose,
        a: Matrix<'_, T>,
        pivots: DeviceSlice<'_, i32>,
        mut b: MatrixMut<'_, T>,
    ) -> Result<()>
    where
        T: Real,
    {
        let [lower, upper] = triangles(transpose);
        if transpose == Transpose::No {
            self.permute(transpose, pivots, b.view_mut())?;
            self.trsm(lower, 1.into(), a.view(), b.view_mut())?;
            self.trsm(upper, 1.into(), a, b)
        } else {
            self.trsm(upper, 1.into(), a.view(), b.view_mut())?;
            self.trsm(lower, 1.into(), a, b.view_mut())?;
            self.permute(transpose, pivots, b)
        }
    }
}

/// How `L` and `U` are read from the packed factors.
fn triangles(transpose: Transpose) -> [Form; 2] {
    [
        Form::left(Triangle::Lower, transpose, Diagonal::Unit),
        Form::left(Triangle::Upper, transpose, Diagonal::NonUnit),
    ]
}

/// Factors the `m` × `n` matrix `A` as `Pᵀ · L · U`, in place.
///
/// `U` is left on and above the diagonal, and `L` below it without its ones. Row `i` was exchanged
/// with row `ipiv[i] − 1`, for each `i` below `min(m, n)` in turn.
///
/// `info[0]` becomes 0, or `j` if `U[j − 1, j − 1]` is the first zero on the diagonal; the factors
/// are complete even then. It becomes [`NOT_FINITE`](crate::NOT_FINITE) if `A` has a NaN or an
/// infinity. Then all of `A` becomes NaN, and no rows are exchanged.
///
/// ```
/// # use gpu_solver::driver::{Context, DeviceBuffer};
/// # use gpu_solver::{DnHandle, Transpose, getrf, getrs};
/// # let (context, handle) = (Context::current()?, DnHandle::new()?);
/// let mut a = DeviceBuffer::from_slice(&context, &[1.0f32, 4.0, 2.0, 4.0])?;
/// let (mut ipiv, mut info) = (DeviceBuffer::new(&context, 2)?, DeviceBuffer::new(&context, 1)?);
/// getrf(&handle, 2, 2, &mut a, 2, &mut ipiv, &mut info)?;
/// assert_eq!((ipiv.to_vec()?, info.to_vec()?), (vec![2, 2], vec![0]));
///
/// let mut b = DeviceBuffer::from_slice(&context, &[5.0, 12.0])?;
/// getrs(&handle, Transpose::No, 2, 1, &a, 2, &ipiv, &mut b, 2, &mut info)?;
/// assert_eq!(b.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), gpu_solver::Error>(())
/// ```
pub fn getrf<T: Real>(
    handle: &DnHandle,
    m: i32,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    ipiv: &mut impl DeviceMemoryMut<i32>,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    getrf_strided_batched(handle, m, n, a, lda, 0, ipiv, info, 1)
}

/// [`getrf`] for a batch.
pub fn getrf_strided_batched<T: Real>(
    handle: &DnHandle,
    m: i32,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    stride_a: i64,
    ipiv: &mut impl DeviceMemoryMut<i32>,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("getrf", handle);
    let (m, n) = (call.size("m", m)?, call.size("n", n)?);
    let a = call.matrix_mut("a", a, (m, n), lda, call.batch(count, stride_a)?)?;
    let pivots = call.vector_mut("ipiv", ipiv, m.min(n) * a.count)?;
    let info = call.vector_mut("info", info, a.count)?;
    if a.is_empty() { call.succeed(info) } else { T::backend(handle).getrf(a, pivots, info) }
}

/// Solves `op(A) · X = B` with the factors that [`getrf`] left, and overwrites the `n` × `nrhs`
/// matrix `B` with `X`. `info[0]` becomes 0.
///
/// A pivot outside `1..=n` is an error. To check them, a call on a GPU waits for the pivots.
pub fn getrs<T: Real>(
    handle: &DnHandle,
    transpose: Transpose,
    n: i32,
    nrhs: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    ipiv: &impl DeviceMemory<i32>,
    b: &mut impl DeviceMemoryMut<T>,
    ldb: i32,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    getrs_strided_batched(handle, transpose, n, nrhs, a, lda, 0, ipiv, b, ldb, 0, info, 1)
}

/// [`getrs`] for a batch. If `stride_a` is zero, the first `n` pivots serve for all.
pub fn getrs_strided_batched<T: Real>(
    handle: &DnHandle,
    transpose: Transpose,
    n: i32,
    nrhs: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    stride_a: i64,
    ipiv: &impl DeviceMemory<i32>,
    b: &mut impl DeviceMemoryMut<T>,
    ldb: i32,
    stride_b: i64,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("getrs", handle);
    let (a, b) = call.system(n, nrhs, (a, lda, stride_a), (b, ldb, stride_b), count)?;
    let sets = if a.stride == 0 { a.count.min(1) } else { a.count };
    let pivots = call.vector("ipiv", ipiv, a.rows * sets)?;
    let info = call.vector_mut("info", info, a.count)?;
    check_pivots(call, &pivots, n)?;
    if !b.is_empty() {
        T::backend(handle).getrs(transpose, a, pivots, b)?;
    }
    call.succeed(info)
}

/// Solves `op(A) · X = B` for each of a batch, and overwrites the `n` × `nrhs` matrices `B` with `X`.
///
/// It factors `op(A)` as [`getrf`] does, but leaves `A` as it is and keeps no factors, which makes it
/// the quickest way to solve many small systems.
///
/// Each `info` becomes 0; or [`NOT_FINITE`](crate::NOT_FINITE) if `A` or `B` has a NaN or an
/// infinity; or else `j` if pivot `j` is zero. After a failure that `B` is meaningless. If `nrhs` is
/// zero, `A` is not examined.
///
/// ```
/// # use gpu_solver::driver::{Context, DeviceBuffer};
/// # use gpu_solver::{DnHandle, Transpose, solve_strided_batched};
/// # let (context, handle) = (Context::current()?, DnHandle::new()?);
/// // Two 2 × 2 systems, of which the second is singular.
/// let a = DeviceBuffer::from_slice(&context, &[2.0f32, 0.0, 0.0, 4.0, 1.0, 2.0, 2.0, 4.0])?;
/// let mut b = DeviceBuffer::from_slice(&context, &[2.0, 8.0, 1.0, 1.0])?;
/// let mut info = DeviceBuffer::new(&context, 2)?;
///
/// solve_strided_batched(&handle, Transpose::No, 2, 1, &a, 2, 4, &mut b, 2, 2, &mut info, 2)?;
/// assert_eq!(info.to_vec()?, [0, 2]);
/// assert_eq!(b.slice(..2)?.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), gpu_solver::Error>(())
/// ```
pub fn solve_strided_batched<T: Real>(
    handle: &DnHandle,
    transpose: Transpose,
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
    let call = Call::new("solve", handle);
    let (a, b) = call.system(n, nrhs, (a, lda, stride_a), (b, ldb, stride_b), count)?;
    let info = call.vector_mut("info", info, a.count)?;
    if b.is_empty() {
        call.succeed(info)
    } else {
        T::backend(handle).solve((a, transpose), b, info)
    }
}

fn check_pivots(call: Call<'_>, pivots: &DeviceSlice<'_, i32>, n: i32) -> Result<()> {
    let downloaded;
    let pivots = match pivots.as_host() {
        Some(pivots) => pivots,
        None => {
            downloaded = pivots.to_vec()?;
            &downloaded
        }
    };
    let Some(index) = pivots.iter().position(|pivot| !(1..=n).contains(pivot)) else {
        return Ok(());
    };
    let requirement = format!("from 1 to n, which is {n}");
    Err(call.invalid(format_args!("ipiv[{index}]"), pivots[index].into(), requirement))
}
