//! Products and sums that need no factorisation. Like `matmul`, they let NaN spread.

use super::batch::Batch;
use crate::error::{ArrOgpuErr, Result};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, Arithmetic, DynArray, Field, GpuArray};

/// The sum of the main diagonal of each matrix.
pub fn trace<T: Arithmetic, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T::Sum>> {
    GpuArray::adopt(as_dyn_array(a).trace(0)?)
}

/// The matrix of the products `x[i] · y[j]` of two vectors.
pub fn outer<T, A, B>(x: &A, y: &B) -> Result<GpuArray<T>>
where
    T: Arithmetic,
    A: AbleElementWise<T> + ?Sized,
    B: AbleElementWise<T> + ?Sized,
{
    GpuArray::adopt(as_dyn_array(x).outer(&as_dyn_array(y))?)
}

/// The cross products along the last axis, which has length 3. The other axes broadcast.
pub fn cross<T, A, B>(x: &A, y: &B) -> Result<GpuArray<T>>
where
    T: Arithmetic,
    A: AbleElementWise<T> + ?Sized,
    B: AbleElementWise<T> + ?Sized,
{
    GpuArray::adopt(as_dyn_array(x).cross(&as_dyn_array(y))?)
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
pub fn matrix_power<T: Field, A: AbleElementWise<T> + ?Sized>(
    a: &A,
    power: i32,
) -> Result<GpuArray<T>> {
    GpuArray::adopt(as_dyn_array(a).matrix_power(power.into())?)
}

impl DynArray {
    /// The sum of the diagonal that is `k` above the main one, of each matrix.
    pub fn trace(&self, k: i64) -> Result<Self> {
        self.row_axis("trace")?;
        self.diagonal(k)?.sum(-1)
    }

    /// [`linalg::outer`](super::outer()).
    pub fn outer(&self, other: &Self) -> Result<Self> {
        self.expect_same_device(other, "outer")?;
        if self.dim() != 1 || other.dim() != 1 {
            let reason = "both must be vectors";
            return Err(ArrOgpuErr::mismatch("outer", self.shape(), other.shape(), reason));
        }
        self.unsqueeze(1)?.mul(other)
    }

    /// [`linalg::cross`](super::cross()).
    pub fn cross(&self, other: &Self) -> Result<Self> {
        self.expect_same_device(other, "cross")?;
        if self.shape().last() != Some(&3) || other.shape().last() != Some(&3) {
            let reason = "both last axes must have length 3";
            return Err(ArrOgpuErr::mismatch("cross", self.shape(), other.shape(), reason));
        }
        let next = |vectors: &Self| vectors.roll(-1, -1);
        next(&(self * next(other)? - next(self)? * other))
    }

    /// [`linalg::matrix_power`](super::matrix_power()). Integers stay integers, unless the power is negative.
    pub fn matrix_power(&self, power: i64) -> Result<Self> {
        let batch = Batch::square("matrix_power", self)?;
        let Some(top_bit) = power.unsigned_abs().checked_ilog2() else {
            let n = batch.n as usize;
            return batch
                .factory
                .eye(n, n, 0, self.dtype())?
                .broadcast(self.shape())?
                .computed_copy();
        };
        let base = if power < 0 { self.inv() } else { self.computed_copy() }?;
        (0..top_bit).rev().try_fold(base.clone(), |result, bit| {
            let squared = result.matmul(&result)?;
            if power.unsigned_abs() >> bit & 1 == 1 { squared.matmul(&base) } else { Ok(squared) }
        })
    }
}
