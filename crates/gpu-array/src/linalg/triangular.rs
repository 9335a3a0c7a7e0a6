//! Substitution with a triangular matrix.

use super::batch::Batch;
use super::right_sides::RightSides;
use super::{Real, Triangle, View};
use crate::array::contract::view_of;
use crate::error::Result;
use crate::solver::{Diagonal, Side, Transpose, trsm_strided_batched};
use crate::{ArrayCompute, Expr, GpuArray};

/// Solves `a · x = b`, where `a` is the given triangle of a square matrix. The other is not read.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[2.0, 0.0, 1.0, 4.0], &[2, 2])?;
/// let b = module.array_from_vector(&[2.0, 9.0], &[2])?;
/// assert_eq!(linalg::solve_triangular(&a, &b, linalg::Triangle::Lower)?.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn solve_triangular<T, A, B>(a: &A, b: &B, triangle: Triangle) -> Result<GpuArray<T>>
where
    T: Real,
    A: ArrayCompute<T> + ?Sized,
    B: ArrayCompute<T> + ?Sized,
{
    compiled!(checked: fn(View<T>, View<T>, Triangle) -> GpuArray<T>)(
        view_of(a),
        view_of(b),
        triangle,
    )
}

fn checked<T: Real>(a: View<T>, b: View<T>, triangle: Triangle) -> Result<GpuArray<T>> {
    let batch = Batch::square("solve_triangular", &a)?;
    let a = if triangle == Triangle::Lower { a.tril(0) } else { a.triu(0) }?;
    batch.expect_finite("a", a.expr())?;
    batch.expect_pivots(a.diagonal()?.expr().equal(Expr::constant(0.0)))?;
    substitute(&batch, a.view()?, &b, triangle)
}

/// The triangles `a` are finite, with no zero on their diagonals.
pub(super) fn substitute<T: Real>(
    batch: &Batch,
    a: View<T>,
    b: &View<T>,
    triangle: Triangle,
) -> Result<GpuArray<T>> {
    let mut x = RightSides::new(batch, b)?;
    let (a, (lda, stride_a)) = (x.align(batch, a)?, batch.spacing());
    // The solver sees each row-major matrix as its transpose.
    let stored = if triangle == Triangle::Lower { Triangle::Upper } else { Triangle::Lower };
    trsm_strided_batched(
        batch.handle()?,
        Side::Left,
        stored,
        Transpose::Yes,
        Diagonal::NonUnit,
        batch.n,
        x.nrhs,
        T::from(1),
        &a.as_device_slice()?,
        lda,
        stride_a,
        &mut x.columns.as_device_slice_mut()?,
        x.ld,
        x.stride,
        x.count,
    )?;
    x.finish(b)
}
