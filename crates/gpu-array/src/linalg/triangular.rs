//! Substitution with a triangular matrix.

use super::batch::Batch;
use super::right_hand_sides::{RightHandSides, broadcast_rhs};
use super::{Triangle, complex};
use crate::error::Result;
use crate::solver::{Diagonal, Side, Transpose, trsm_strided_batched};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DynArray, Field, GpuArray};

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
    T: Field,
    A: AbleElementWise<T> + ?Sized,
    B: AbleElementWise<T> + ?Sized,
{
    GpuArray::adopt(as_dyn_array(a).solve_triangular(&as_dyn_array(b), triangle)?)
}

impl DynArray {
    /// [`linalg::solve_triangular`](super::solve_triangular()).
    pub fn solve_triangular(&self, b: &Self, triangle: Triangle) -> Result<Self> {
        let batch = Batch::square("solve_triangular", self)?.promoted_with(b);
        let a =
            if triangle == Triangle::Lower { self.local().tril(0) } else { self.local().triu(0) }?;
        let mut a = a.packed(batch.dtype)?;
        let mut b = b.clone();
        a.evaluate()?;
        batch.expect_finite("a", &a)?;
        batch.expect_pivots(&a.diagonal(0)?.equal(0)?)?;
        if batch.dtype.is_complex() {
            // Multiplying each equation by a phase that makes its diagonal element real also makes
            // the embedding triangular.
            broadcast_rhs(&batch, &b)?;
            batch.expect_finite("b", &b)?;
            let phases = a.diagonal(0)?.sign()?.conjugated()?.unsqueeze(-1)?;
            a = complex::with_real_diagonal(&(a * &phases))?;
            if b.dim() == 1 {
                let x = substitute(&batch, &a, &(b.unsqueeze(1)? * phases), triangle)?;
                return x.to_shape(&batch.shape(&[batch.n]));
            }
            b = &b * phases;
        }
        substitute(&batch, &a, &b, triangle)
    }
}

/// The triangles `a` are finite, and their diagonals are real, with no zero.
pub(super) fn substitute(
    own: &Batch,
    a: &DynArray,
    b: &DynArray,
    triangle: Triangle,
) -> Result<DynArray> {
    let a = complex::as_real(own, a)?;
    // The solver sees each row-major matrix as its transpose.
    let stored = if triangle == Triangle::Lower { Triangle::Upper } else { Triangle::Lower };
    complex::solve_as_real(own, b, |batch, b| {
        let mut x = RightHandSides::new(batch, b)?;
        let (lda, stride_a) = batch.ld_and_stride();
        DynArray::read([&x.broadcast_to_groups(batch, &a)?], |[a]| {
            Ok(with_real!(batch.dtype, T => trsm_strided_batched(
                batch.handle()?,
                Side::Left,
                stored,
                Transpose::Yes,
                Diagonal::NonUnit,
                batch.n,
                x.nrhs,
                T::from(1i8),
                &a.cast::<T>()?,
                lda,
                stride_a,
                &mut x.columns.slice_mut::<T>()?,
                x.ld,
                x.stride,
                x.count,
            ))?)
        })?;
        x.finish(b)
    })
}
