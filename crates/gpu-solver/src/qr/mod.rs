//! The QR factorisation by Householder reflections, packed as LAPACK packs it.
//!
//! `A = Q · R` with `Q = H₀ · H₁ ⋯`, and `Hⱼ = I − tau[j] · v · vᵀ`. The vector `v` is zero above row
//! `j` and one there; the rest of it is stored below the diagonal in column `j`, and `R` on and above.

pub mod cpu;
mod cuda;
pub mod householder;

use crate::driver::{DeviceMemory, DeviceMemoryMut, DeviceSlice, DeviceSliceMut};
use crate::matrix::{Batch, Call, Matrix, MatrixMut};
use crate::{DnHandle, Real, Result, Side, Transpose};

pub trait Qr<T> {
    fn geqrf(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;

    fn orgqr(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSlice<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;

    fn ormqr(
        &self,
        side: Side,
        transpose: Transpose,
        a: Matrix<'_, T>,
        tau: DeviceSlice<'_, T>,
        c: MatrixMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()>;
}

/// Factors the `m` × `n` matrix `A` as `Q · R`, in place.
///
/// `R` is left on and above the diagonal. `Q` is the product of `min(m, n)` reflections
/// `I − tau[j] · v · vᵀ`, each `v` stored below the diagonal in column `j` without its leading one.
///
/// `info[0]` becomes 0, or [`NOT_FINITE`](crate::NOT_FINITE) if `A` has a NaN or an infinity. Then
/// all of `A` becomes NaN, and `tau` zero.
pub fn geqrf<T: Real>(
    handle: &DnHandle,
    m: i32,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    tau: &mut impl DeviceMemoryMut<T>,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    geqrf_strided_batched(handle, m, n, a, lda, 0, tau, info, 1)
}

/// [`geqrf`] for a batch.
pub fn geqrf_strided_batched<T: Real>(
    handle: &DnHandle,
    m: i32,
    n: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    stride_a: i64,
    tau: &mut impl DeviceMemoryMut<T>,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("geqrf", handle);
    let (m, n) = (call.size("m", m)?, call.size("n", n)?);
    let a = call.matrix_mut("a", a, (m, n), lda, call.batch(count, stride_a)?)?;
    let tau = call.vector_mut("tau", tau, m.min(n) * a.count)?;
    let info = call.vector_mut("info", info, a.count)?;
    if a.is_empty() { call.succeed(info) } else { T::backend(handle).geqrf(a, tau, info) }
}

/// Overwrites `A` with the first `n` columns of the `Q` whose first `k` reflections [`geqrf`] left
/// in it. It needs `m ≥ n ≥ k`.
pub fn orgqr<T: Real>(
    handle: &DnHandle,
    m: i32,
    n: i32,
    k: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    tau: &impl DeviceMemory<T>,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    orgqr_strided_batched(handle, m, n, k, a, lda, 0, tau, info, 1)
}

/// [`orgqr`] for a batch. `tau` has `k` elements for each matrix.
pub fn orgqr_strided_batched<T: Real>(
    handle: &DnHandle,
    m: i32,
    n: i32,
    k: i32,
    a: &mut impl DeviceMemoryMut<T>,
    lda: i32,
    stride_a: i64,
    tau: &impl DeviceMemory<T>,
    info: &mut impl DeviceMemoryMut<i32>,
    count: i32,
) -> Result<()> {
    let call = Call::new("orgqr", handle);
    let m = call.size("m", m)?;
    let n = call.at_most("n", n, ("m", m))?;
    let k = call.at_most("k", k, ("n", n))?;
    let a = call.matrix_mut("a", a, (m, n), lda, call.batch(count, stride_a)?)?;
    let tau = call.vector("tau", tau, k * a.count)?;
    let info = call.vector_mut("info", info, a.count)?;
    if a.is_empty() { call.succeed(info) } else { T::backend(handle).orgqr(a, tau, info) }
}

/// Overwrites the `m` × `n` matrix `C` with `op(Q) · C` (left) or `C · op(Q)` (right), where `Q` is
/// the product of the `k` reflections that [`geqrf`] left in `A`.
pub fn ormqr<T: Real>(
    handle: &DnHandle,
    side: Side,
    transpose: Transpose,
    m: i32,
    n: i32,
    k: i32,
    a: &impl DeviceMemory<T>,
    lda: i32,
    tau: &impl DeviceMemory<T>,
    c: &mut impl DeviceMemoryMut<T>,
    ldc: i32,
    info: &mut impl DeviceMemoryMut<i32>,
) -> Result<()> {
    let call = Call::new("ormqr", handle);
    let (m, n) = (call.size("m", m)?, call.size("n", n)?);
    let order = side.order(m, n);
    let k = call.at_most("k", k, ("the order of Q", order))?;
    let a = call.matrix("a", a, (order, k), lda, Batch::ONE)?;
    let c = call.matrix_mut("c", c, (m, n), ldc, Batch::ONE)?;
    let (tau, info) = (call.vector("tau", tau, k)?, call.vector_mut("info", info, 1)?);
    if a.is_empty() || c.is_empty() {
        return call.succeed(info);
    }
    T::backend(handle).ormqr(side, transpose, a, tau, c, info)
}
