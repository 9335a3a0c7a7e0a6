//! The `B` of `A · X = B`, broadcast against a batch and copied for the solver to overwrite.

use super::batch::{Batch, spacing, transposed};
use super::{Real, View};
use crate::driver::DeviceBuffer;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::broadcast_shapes;
use crate::{Element, GpuArray};

/// `b` as a batch of matrices with the rows of `a`, stretched to the batch that the two share.
pub(super) fn as_matrices<'b, T: Real>(a: &Batch, b: &View<'b, T>) -> Result<View<'b, T>> {
    let refuse = |reason: String| {
        ArrOgpuErr::mismatch(a.operation, &a.shape(&[a.m, a.n]), b.shape(), reason)
    };
    a.module.site()?.expect_same(b.site(), a.operation)?;
    let matrices = if b.dim() == 1 { b.unsqueeze(1)? } else { b.clone() };
    let Some((axes, &[rows, columns])) = matrices.shape().split_last_chunk() else {
        return Err(refuse("the right-hand side must be a vector or a matrix".into()));
    };
    if rows != a.m as u32 {
        let hint = if b.shape().last() == Some(&(a.m as u32)) && a.count > 1 {
            "; a batch of vectors needs a last axis of length 1"
        } else {
            ""
        };
        return Err(refuse(format!("a has {} rows and b has {rows}{hint}", a.m)));
    }
    let axes = broadcast_shapes(a.operation, &a.axes, axes)
        .map_err(|_| refuse("the batch axes do not broadcast".into()))?;
    matrices.broadcast(&[&axes[..], &[rows, columns]].concat())
}

/// Column-major right-hand sides, in `count` groups of `nrhs` that each have their own matrix.
pub(super) struct RightSides<T> {
    pub columns: GpuArray<T>,
    pub count: i32,
    pub nrhs: i32,
    pub ld: i32,
    pub stride: i64,
    pub batch: Batch,
    vector: bool,
}

impl<T: Real> RightSides<T> {
    pub fn new(a: &Batch, b: &View<T>) -> Result<Self> {
        let matrices = as_matrices(a, b)?;
        let batch = Batch::of(a.operation, &matrices)?;
        let (count, nrhs) = match batch.n.checked_mul(batch.count) {
            Some(all) if a.count == 1 => (1, all),
            _ => (batch.count, batch.n),
        };
        let (ld, stride) = spacing(batch.m, nrhs);
        let columns = transposed(&matrices)?;
        Ok(Self { columns, count, nrhs, ld, stride, batch, vector: b.dim() == 1 })
    }

    pub fn info(&self) -> Result<DeviceBuffer<i32>> {
        Ok(DeviceBuffer::scratch(self.batch.module.context()?, self.count as usize)?)
    }

    /// `blocks` has a block for each matrix of `a`. This has one for each group, side by side.
    pub fn align<'a, U: Element>(&self, a: &Batch, blocks: View<'a, U>) -> Result<View<'a, U>> {
        if self.count == a.count {
            return blocks.packed();
        }
        blocks.broadcast(&[&self.batch.axes, &blocks.shape()[a.axes.len()..]].concat())?.packed()
    }

    /// The solutions that took the place of `b`, in row-major order.
    pub fn finish(self, b: &View<T>) -> Result<GpuArray<T>> {
        let Batch { m, n, .. } = self.batch;
        if let Err(overflow) = self.batch.expect_in_range(&self.columns) {
            return self.batch.expect_finite("b", b.expr()).and(Err(overflow));
        }
        match (self.vector, n) {
            (true, _) => self.columns.into_shape(&self.batch.shape(&[m])),
            (_, 1) => self.columns.into_shape(&self.batch.shape(&[m, 1])),
            _ => transposed(&self.columns),
        }
    }
}
