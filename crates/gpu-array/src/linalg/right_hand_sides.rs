//! The `B` of `A · X = B`, broadcast against a batch and copied for the solver to overwrite.

use super::batch::{Batch, ld_and_stride};
use crate::DynArray;
use crate::core::Dense;
use crate::driver::DeviceBuffer;
use crate::driver::internal::BufferExt;
use crate::error::{ArrOgpuErr, Result, counted};
use crate::layout::broadcast_shapes;

/// `b` as a batch of matrices with the rows of `a`, stretched to the batch that the two share.
pub(super) fn broadcast_rhs(a: &Batch, b: &DynArray) -> Result<DynArray> {
    let refuse = |reason: String| {
        ArrOgpuErr::mismatch(a.operation, &a.shape(&[a.m, a.n]), b.shape(), reason)
    };
    b.check()?;
    a.factory.device.check_same_device(b.device(), a.operation)?;
    let matrices = if b.dim() == 1 { b.unsqueeze(1)? } else { b.clone() };
    let Some((axes, &[rows, columns])) = matrices.shape().split_last_chunk() else {
        return Err(refuse("the right-hand side must be a vector or a matrix".into()));
    };
    if rows != a.m as usize {
        let hint = if b.shape().last() == Some(&(a.m as usize)) && a.count > 1 {
            "; a batch of vectors needs a last axis of length 1"
        } else {
            ""
        };
        return Err(refuse(format!(
            "a has {} and b has {rows}{hint}",
            counted(a.m as usize, "row", "rows")
        )));
    }
    let axes = broadcast_shapes(a.operation, &a.axes, axes)
        .map_err(|_| refuse("the batch axes do not broadcast".into()))?;
    matrices.broadcast(&[&axes[..], &[rows, columns]].concat())
}

/// Column-major right-hand sides, in `count` groups of `nrhs` that each have their own matrix.
pub(super) struct RightHandSides {
    pub columns: Dense,
    pub count: i32,
    pub nrhs: i32,
    pub ld: i32,
    pub stride: i64,
    pub batch: Batch,
}

impl RightHandSides {
    pub fn new(a: &Batch, b: &DynArray) -> Result<Self> {
        let matrices = broadcast_rhs(a, b)?;
        let batch =
            Batch { factory: a.factory, dtype: a.dtype, ..Batch::of(a.operation, &matrices)? };
        let (count, nrhs) = match batch.n.checked_mul(batch.count) {
            Some(all) if a.count == 1 => (1, all),
            _ => (batch.count, batch.n),
        };
        let (ld, stride) = ld_and_stride(batch.m, nrhs);
        let columns = batch.transposed(&matrices)?;
        Ok(Self { columns, count, nrhs, ld, stride, batch })
    }

    pub fn info(&self) -> Result<DeviceBuffer<i32>> {
        Ok(DeviceBuffer::scratch(&self.batch.factory.device.context, self.count as usize)?)
    }

    /// Broadcasts `blocks`, which has a block for each matrix of `a`, to a contiguous array with
    /// one for each group.
    pub fn broadcast_to_groups(&self, a: &Batch, blocks: &DynArray) -> Result<DynArray> {
        if self.count == a.count {
            return blocks.packed(blocks.dtype());
        }
        blocks
            .broadcast(&[&self.batch.axes, &blocks.shape()[a.axes.len()..]].concat())?
            .packed(blocks.dtype())
    }

    /// The solutions that overwrote `b`, in row-major order.
    pub fn finish(self, b: &DynArray) -> Result<DynArray> {
        let Self { batch, columns, .. } = self;
        let columns = columns.finish();
        if let Err(overflow) = batch.expect_in_range(&columns) {
            batch.expect_finite("b", b)?;
            return Err(overflow);
        }
        in_row_major_order(&batch, &columns, b)
    }
}

/// The column-major solutions for `b`, whose sizes are those of `batch`.
pub(super) fn in_row_major_order(
    batch: &Batch,
    columns: &DynArray,
    b: &DynArray,
) -> Result<DynArray> {
    match (b.dim(), batch.n) {
        (1, _) => columns.to_shape(&batch.shape(&[batch.m])),
        (_, 1) => columns.to_shape(&batch.shape(&[batch.m, 1])),
        _ => Ok(batch.transposed(columns)?.finish()),
    }
}
