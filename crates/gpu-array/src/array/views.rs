//! Other ways to look at the same elements.

use super::memory::Dense;
use super::storage::Storage;
use super::{ArrayBase, GpuArray};
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{Layout, axis_index};
use crate::{Element, SliceRangeNegativeAble};

/// Views. None of these copies an element, but for [`to_shape`](Self::to_shape) when it must.
///
/// ```
/// use gpu_array::s;
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.arange(0, 6, 1)?.into_shape(&[2, 3])?;
/// let corner = a.transpose()?.slicing(s![1.., ..;-1])?;
/// assert_eq!(corner.to_vec()?, [4, 1, 5, 2]);
/// assert_eq!(a.index(&[-1])?.broadcast(&[2, 3])?.to_vec()?, [3, 4, 5, 3, 4, 5]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// A view of the whole array.
    pub fn view(&self) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.clone()))
    }

    /// Stretches axes of length 1, and adds leading ones, to reach `shape`.
    pub fn broadcast(&self, shape: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.broadcast("broadcast", shape)?))
    }

    /// Reorders the axes: axis `i` of the view is axis `axes[i]` of the array.
    pub fn permute(&self, axes: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.permuted(axes)?))
    }

    /// Reverses the order of the axes, like NumPy's `.T`.
    pub fn transpose(&self) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.transposed()))
    }

    /// Swaps the last two axes, which transposes each matrix of a batch.
    pub fn matrix_transpose(&self) -> Result<ArrayBase<S::View<'_>>> {
        let Some(rows) = (self.dim() as u32).checked_sub(2) else {
            return Err(ArrOgpuErr::bad_shape(
                "matrix_transpose",
                self.shape(),
                "a matrix has two axes",
            ));
        };
        self.moveaxis(rows, rows + 1)
    }

    /// Moves one axis to another position, keeping the order of the others.
    pub fn moveaxis(&self, from: u32, to: u32) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.moved("moveaxis", from, to)?))
    }

    /// The same elements, in the same row-major order, under another shape.
    ///
    /// Where no strides can do that, as after some permutations, the view owns a copy.
    pub fn to_shape(&self, shape: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        Ok(match self.layout.reshaped(shape)? {
            Some(layout) => self.with_layout(layout),
            None => ArrayBase { layout: Layout::dense(shape), ..self.packed()? },
        })
    }

    /// [`to_shape`](Self::to_shape) with one axis.
    pub fn flatten(&self) -> Result<ArrayBase<S::View<'_>>> {
        self.to_shape(&[self.len() as u32])
    }

    /// Fixes the leading axes at `indices`. A negative index counts from the end.
    pub fn index(&self, indices: &[i32]) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.indexed(indices)?))
    }

    /// Keeps a part of each leading axis: `a.slicing(&[r(0..2), r(-2..)])`, or with [`s!`](crate::s).
    pub fn slicing(&self, ranges: &[SliceRangeNegativeAble]) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.sliced("slicing", ranges)?))
    }

    /// Drops `axes`, which must have length 1.
    pub fn squeeze(&self, axes: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.squeezed(axes)?))
    }

    /// Inserts an axis of length 1 at position `axis`.
    pub fn unsqueeze(&self, axis: u32) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.unsqueezed("unsqueeze", axis)?))
    }

    /// Reverses the elements along `axes`.
    pub fn flip(&self, axes: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.flipped(axes)?))
    }

    /// The main diagonal of each matrix in the last two axes.
    pub fn diagonal(&self) -> Result<ArrayBase<S::View<'_>>> {
        Ok(self.with_layout(self.layout.diagonal()?))
    }

    /// The views at each index of `axis`, which they lack.
    pub fn unstack(
        &self,
        axis: u32,
    ) -> Result<impl ExactSizeIterator<Item = ArrayBase<S::View<'_>>>> {
        let len = self.shape()[axis_index("unstack", axis, self.dim())?];
        let stacked = self.layout.moved("unstack", axis, 0)?;
        Ok((0..len).map(move |index| self.with_layout(stacked.entry(index))))
    }

    /// A contiguous view, which owns a copy if the elements do not lie so already.
    pub(crate) fn packed(&self) -> Result<ArrayBase<S::View<'_>>> {
        if self.is_contiguous() {
            return self.view();
        }
        let Dense { memory, layout } = self.contiguous()?.into_dense();
        Ok(ArrayBase { storage: self.storage.view_of_copy(memory), layout })
    }

    pub(crate) fn with_layout(&self, layout: Layout) -> ArrayBase<S::View<'_>> {
        ArrayBase { storage: self.storage.view(), layout }
    }
}

impl<T: Element> GpuArray<T> {
    /// The array under another shape with as many elements. Nothing is copied.
    ///
    /// The array is dropped if the shape does not fit: [`to_shape`](Self::to_shape) only borrows it.
    pub fn into_shape(self, shape: &[u32]) -> Result<Self> {
        self.layout.reshaped(shape)?;
        Ok(Self { layout: Layout::dense(shape), ..self })
    }
}
