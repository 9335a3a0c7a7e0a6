//! Reading and writing elements at indices that arrays give.
//!
//! Indices are checked before use, so on a GPU these methods wait for them.

mod masks;
mod selection;
mod selectors;

use selection::Selection;
pub use selectors::Selector;

use super::{DynArray, Operand};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::Cpu;
use crate::kernels::select::Transfer;
use crate::{DType, Kind};

/// Selection by an array of integers. A negative index counts from the end. [`at`](Self::at) takes
/// several such arrays.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[5, 1, 3, 4, 9, 2], &[2, 3])?;
/// let columns = DynArray::from_slice(&module, &[-1i8, 0], &[2])?;
/// assert_eq!(a.take(&columns, -1)?.to_vec::<i32>()?, [3, 5, 2, 4]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The entries of `axis` at `indices`, whose shape takes the axis's place: `a[indices]` for axis 0.
    pub fn take(&self, indices: &Self, axis: isize) -> Result<Self> {
        let axis = self.axis("take", axis)?;
        if let Some(taken) = self.small_take(indices) {
            return Ok(taken);
        }
        self.take_in_bounds(&self.positions("take", indices, axis)?, axis)
    }

    /// For each index of `indices`, the element there but with that value for its index along `axis`.
    /// With those of [`argsort`](Self::argsort), it sorts. The other axes broadcast.
    pub fn take_along_axis(&self, indices: &Self, axis: isize) -> Result<Self> {
        self.along_axis("take_along_axis", indices, axis)?.read()
    }

    /// Sets the elements that [`take_along_axis`](Self::take_along_axis) would read.
    pub fn put_along_axis<'a>(
        &self,
        indices: &Self,
        values: impl Into<Operand<'a>>,
        axis: isize,
    ) -> Result<()> {
        self.along_axis("put_along_axis", indices, axis)?.write(Transfer::Put, &values.into())
    }

    /// Sets the entries of `axis` at `indices` to `values`: `a[indices] = values` for axis 0. Where an
    /// index is repeated, the CPU keeps the last value, and a GPU any one for each element.
    pub fn put<'a>(
        &self,
        indices: &Self,
        values: impl Into<Operand<'a>>,
        axis: isize,
    ) -> Result<()> {
        self.selection("put", indices, axis)?.write(Transfer::Put, &values.into())
    }

    /// Adds `values` to the entries of `axis` at `indices`, once for each time that an index occurs:
    /// NumPy's `add.at`. On a GPU the order of those additions, and so their rounding, may vary.
    pub fn scatter_add<'a>(
        &self,
        indices: &Self,
        values: impl Into<Operand<'a>>,
        axis: isize,
    ) -> Result<()> {
        self.selection("scatter_add", indices, axis)?.write(Transfer::Add, &values.into())
    }

    /// [`take`](Self::take), at positions that are known to be within the axis.
    pub(crate) fn take_in_bounds(&self, positions: &Self, axis: usize) -> Result<Self> {
        Selection::new("take", self, axis, vec![positions.clone()])?.read()
    }

    /// `scatter_add` along axis 0, without checking the positions. Any that equals the axis's
    /// length is skipped. The array is contiguous.
    pub(super) fn scatter_add_in_bounds(
        &self,
        positions: &Self,
        values: Operand<'_>,
    ) -> Result<()> {
        Selection::new("scatter_add", self, 0, vec![positions.clone()])?
            .write(Transfer::Add, &values)
    }

    pub(super) fn take_along_in_bounds(&self, positions: &Self, axis: usize) -> Result<Self> {
        Selection::along("take_along_axis", self, axis, positions.clone())?.read()
    }

    fn selection(&self, operation: &'static str, indices: &Self, axis: isize) -> Result<Selection> {
        let axis = self.axis(operation, axis)?;
        Selection::new(operation, self, axis, vec![self.positions(operation, indices, axis)?])
    }

    fn along_axis(
        &self,
        operation: &'static str,
        indices: &Self,
        axis: isize,
    ) -> Result<Selection> {
        let axis = self.axis(operation, axis)?;
        let fits = |(other, (&len, &own)): (usize, (&usize, &usize))| {
            other == axis || len == own || len == 1 || own == 1
        };
        if indices.layout()?.rank() != self.dim()
            || !self.shape().iter().zip(indices.shape()).enumerate().all(fits)
        {
            let reason = format!("they need the same rank, and must broadcast but for axis {axis}");
            return Err(ArrOgpuErr::mismatch(operation, self.shape(), indices.shape(), reason));
        }
        Selection::along(operation, self, axis, self.positions(operation, indices, axis)?)
    }

    /// Checks that the indices are within `axis`, and wraps the negative ones. The wrapping is
    /// deferred.
    fn positions(&self, operation: &'static str, indices: &Self, axis: usize) -> Result<Self> {
        self.expect_same_device(indices, operation)?;
        if !indices.dtype.is_integer() {
            return Err(ArrOgpuErr::bad_type(operation, indices.dtype, "indices are integers"));
        }
        let indices = indices.local();
        let len = self.shape()[axis];
        if indices.are_positions_on_the_host(len)? {
            return Ok(indices);
        }
        let mut outside = indices.greater_equal(len)?;
        let mut positions = indices.clone();
        if indices.dtype.kind() == Kind::Signed {
            let indices = indices.converted(DType::I64)?;
            outside = indices.less(-(len as i64))? | outside;
            positions = indices.less(0)?.select(&indices + len, &indices)?;
        }
        if outside.any(..)?.item()? {
            let index = indices.ravel()?.take_in_bounds(&outside.argmax(..)?, 0)?.to_scalar()?;
            let index =
                index.to_integer().and_then(|index| index.try_into().ok()).unwrap_or(i64::MAX);
            return Err(ArrOgpuErr::IndexOutOfRange { operation, index, axis: axis as u32, len });
        }
        Ok(positions)
    }

    /// Whether these are contiguous `i64` on the CPU, and all from 0 to below `len`. Most indices
    /// are.
    fn are_positions_on_the_host(&self, len: usize) -> Result<bool> {
        let is_plain = self.dtype == DType::I64 && self.is_contiguous() && !self.is_deferred();
        if !is_plain || self.device().is_gpu() {
            return Ok(false);
        }
        Self::read([self], |[bytes]| {
            let indices = Cpu::read::<i64>(&bytes).iter();
            // The sign bit is set by an index that is negative, or that is not below the length.
            let signs = indices
                .fold(0, |signs, &index| signs | index | (len as i64 - 1).wrapping_sub(index));
            Ok(signs >= 0)
        })
    }
}
