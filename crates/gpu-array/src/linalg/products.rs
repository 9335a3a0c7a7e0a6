//! Products and sums that need no factorisation. Like `matmul`, they let NaN spread.

use super::batch::Batch;
use super::{Real, View, inv};
use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrayCompute, GpuArray, Number};

/// The sum of the main diagonal of each matrix.
pub fn trace<T: Number, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T::Sum>> {
    if a.dim() < 2 {
        return Err(ArrOgpuErr::bad_shape("trace", a.shape(), "a matrix has two axes"));
    }
    let diagonals = view_of(a).diagonal()?;
    diagonals.sum_axis(&[diagonals.dim() as u32 - 1])
}

/// The matrix of the products `x[i] · y[j]` of two vectors.
pub fn outer<T, A, B>(x: &A, y: &B) -> Result<GpuArray<T>>
where
    T: Number,
    A: ArrayCompute<T> + ?Sized,
    B: ArrayCompute<T> + ?Sized,
{
    if x.dim() != 1 || y.dim() != 1 {
        return Err(ArrOgpuErr::mismatch("outer", x.shape(), y.shape(), "both must be vectors"));
    }
    view_of(x).unsqueeze(1)?.mul(y)
}

/// The cross products along the last axis, which has length 3. The other axes broadcast.
pub fn cross<T, A, B>(x: &A, y: &B) -> Result<GpuArray<T>>
where
    T: Number,
    A: ArrayCompute<T> + ?Sized,
    B: ArrayCompute<T> + ?Sized,
{
    if x.shape().last() != Some(&3) || y.shape().last() != Some(&3) {
        let reason = "both last axes must have length 3";
        return Err(ArrOgpuErr::mismatch("cross", x.shape(), y.shape(), reason));
    }
    let (x, y) = (view_of(x), view_of(y));
    let next = |vectors: &View<T>| vectors.roll(-1, vectors.dim() as u32 - 1);
    next(&(&x * &next(&y)? - &next(&x)? * &y).eval()?.view()?)
}

/// A square matrix to a whole power, by repeated squaring. A negative power is one of the inverse.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let fibonacci = module.array_from_vector(&[1.0, 1.0, 1.0, 0.0], &[2, 2])?;
/// assert_eq!(linalg::matrix_power(&fibonacci, 10)?.to_vec()?, [89.0, 55.0, 55.0, 34.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn matrix_power<T: Real, A: ArrayCompute<T> + ?Sized>(
    a: &A,
    power: i32,
) -> Result<GpuArray<T>> {
    compiled!(raised: fn(View<T>, i32) -> GpuArray<T>)(view_of(a), power)
}

fn raised<T: Real>(a: View<T>, power: i32) -> Result<GpuArray<T>> {
    let batch = Batch::square("matrix_power", &a)?;
    let Some(top_bit) = power.unsigned_abs().checked_ilog2() else {
        return batch.module.eye::<T>(batch.n as u32)?.broadcast(a.shape())?.contiguous();
    };
    let base = if power < 0 { inv(&a) } else { a.contiguous() }?;
    (0..top_bit).rev().try_fold(base.contiguous()?, |result, bit| {
        let squared = result.matmul(&result)?;
        if power.unsigned_abs() >> bit & 1 == 1 { squared.matmul(&base) } else { Ok(squared) }
    })
}
