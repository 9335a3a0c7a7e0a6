//! Complex matrices, with a solver that supports only real ones.
//!
//! A matrix's [real embedding](DynArray::real_embedding) has the same inverse, Cholesky factor and
//! least-squares solutions, and each singular value or eigenvalue twice. So those come from the real
//! routines, at their speed and on either device. The factors that an embedding does not determine come
//! from [`elimination`] and [`reflections`], a column at a time.

mod elimination;
mod reflections;

pub(super) use elimination::eliminate;
pub(super) use reflections::{eigh, qr, svd};

use super::batch::Batch;
use super::right_hand_sides::broadcast_rhs;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::Shape;
use crate::{DynArray, s};

impl Batch {
    /// The batch that the solver sees: this one, or that of its real embeddings.
    pub(super) fn as_real(&self) -> Result<Self> {
        if !self.dtype.is_complex() {
            return Ok(self.clone());
        }
        let Some((m, n)) = self.m.checked_mul(2).zip(self.n.checked_mul(2)) else {
            let reason = "a complex matrix may have at most 1073741823 rows and columns";
            return Err(ArrOgpuErr::bad_shape(
                self.operation,
                &self.shape(&[self.m, self.n]),
                reason,
            ));
        };
        Ok(Self { dtype: self.dtype.real(), m, n, ..self.clone() })
    }
}

/// The matrices that the solver sees: `a` if the batch is real, and otherwise its embedding.
pub(super) fn as_real(batch: &Batch, a: &DynArray) -> Result<DynArray> {
    if !batch.dtype.is_complex() {
        return Ok(a.clone());
    }
    batch.expect_finite("a", a)?;
    a.converted(batch.dtype)?.real_embedding()
}

/// Solves for `b`, given a way to solve the real batch. Each row of a complex `b` becomes a row of real
/// parts and a row of imaginary ones, and the solution's rows are joined again.
pub(super) fn solve_as_real(
    batch: &Batch,
    b: &DynArray,
    solve: impl FnOnce(&Batch, &DynArray) -> Result<DynArray>,
) -> Result<DynArray> {
    if !batch.dtype.is_complex() {
        return solve(batch, b);
    }
    broadcast_rhs(batch, b)?;
    batch.expect_finite("b", b)?;
    let from_last = usize::from(b.dim() > 1);
    let axis = b.dim() - 1 - from_last;
    let mut shape = Shape::from_slice(b.shape());
    shape[axis] *= 2;
    let rows = b.converted(batch.dtype)?.as_pairs()?.moved(b.dim(), axis + 1).to_shape(&shape)?;

    let x = solve(&batch.as_real()?, &rows)?;
    let axis = x.dim() - 1 - from_last;
    let pairs = x.with_layout(x.layout()?.clone().split(axis, [x.shape()[axis] / 2, 2]));
    pairs.moved(axis + 1, x.dim()).into_complex()
}

/// A copy with the diagonal's imaginary parts zeroed, as those of a Hermitian matrix are taken to
/// be.
pub(super) fn with_real_diagonal(a: &DynArray) -> Result<DynArray> {
    let copy = a.computed_copy()?;
    copy.diagonal(0)?.imag()?.assign(0)?;
    Ok(copy)
}

/// A complex matrix's values, from those of its embedding.
pub(super) fn one_of_each_pair(values: &DynArray) -> Result<DynArray> {
    values.moveaxis(-1, 0)?.slicing(s![..;2])?.moveaxis(0, -1)?.computed_copy()
}

/// The complex factor, from that of the embedding. Each element is there twice, and only their mean
/// is as accurate as the real factor is. Multiplying each column by a phase then makes the diagonal
/// real again.
pub(super) fn cholesky_factor(real: &DynArray) -> Result<DynArray> {
    let rows = real.dim() - 2;
    let n = real.shape()[rows] / 2;
    let blocks = real
        .local()
        .with_layout(real.layout()?.clone().split(rows + 1, [n, 2]).split(rows, [n, 2]));
    let part = |row, column| blocks.entry(rows + 3, column).entry(rows + 1, row);
    let lower = ((part(0, 0) + part(1, 1)) * 0.5).complex((part(1, 0) - part(0, 1)) * 0.5)?;
    let phases = lower.diagonal(0)?.sign()?.conjugated()?.unsqueeze(-2)?;
    with_real_diagonal(&(lower * phases))
}
