//! Other ways to look at the same elements.

use super::metadata::{lens, signed};
use super::{ArrayBase, GpuArray, Storage};
use crate::core::Mode;
use crate::error::Result;
use crate::{Axes, Element, Indices, SliceRangeNegativeAble};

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
        Ok(ArrayBase::wrap(self.array.clone()))
    }

    /// Stretches axes of length 1, and adds leading ones, to reach `shape`.
    pub fn broadcast(&self, shape: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        self.array.broadcast(&lens(shape)).map(ArrayBase::wrap)
    }

    /// Reorders the axes: axis `i` of the view is axis `axes[i]` of the array.
    pub fn permute(&self, axes: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        self.array.permute(&signed(axes)).map(ArrayBase::wrap)
    }

    /// Reverses the order of the axes, like NumPy's `.T`.
    pub fn transpose(&self) -> Result<ArrayBase<S::View<'_>>> {
        self.array.transpose().map(ArrayBase::wrap)
    }

    /// Swaps the last two axes, which transposes each matrix of a batch.
    pub fn matrix_transpose(&self) -> Result<ArrayBase<S::View<'_>>> {
        self.array.matrix_transpose().map(ArrayBase::wrap)
    }

    /// Moves one axis to another position, keeping the order of the others.
    pub fn moveaxis(&self, from: u32, to: u32) -> Result<ArrayBase<S::View<'_>>> {
        self.array.moveaxis(from as isize, to as isize).map(ArrayBase::wrap)
    }

    /// The same elements, in the same row-major order, under another shape.
    ///
    /// Where no strides can do that, as after some permutations, the view owns a copy.
    pub fn to_shape(&self, shape: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        self.array.to_shape(&lens(shape)).map(ArrayBase::wrap)
    }

    /// [`to_shape`](Self::to_shape) with one axis.
    pub fn flatten(&self) -> Result<ArrayBase<S::View<'_>>> {
        self.array.ravel().map(ArrayBase::wrap)
    }

    /// Fixes the leading axes at `indices`, which are integers of any type. A negative index counts from the end.
    pub fn index<I: Indices + ?Sized>(&self, indices: &I) -> Result<ArrayBase<S::View<'_>>> {
        self.array.index(indices).map(ArrayBase::wrap)
    }

    /// Keeps a part of each leading axis: `a.slicing(&[r(0..2), r(-2..)])`, or with [`s!`](crate::s).
    pub fn slicing(&self, ranges: &[SliceRangeNegativeAble]) -> Result<ArrayBase<S::View<'_>>> {
        self.array.slicing(ranges).map(ArrayBase::wrap)
    }

    /// Drops `axes`, which must have length 1.
    pub fn squeeze(&self, axes: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        self.array.squeeze(Axes::of_method("squeeze", axes)).map(ArrayBase::wrap)
    }

    /// Inserts an axis of length 1 at position `axis`.
    pub fn unsqueeze(&self, axis: u32) -> Result<ArrayBase<S::View<'_>>> {
        self.array.unsqueeze(axis as isize).map(ArrayBase::wrap)
    }

    /// Reverses the elements along `axes`.
    pub fn flip(&self, axes: &[u32]) -> Result<ArrayBase<S::View<'_>>> {
        self.array.flip(Axes::of_method("flip", axes)).map(ArrayBase::wrap)
    }

    /// The main diagonal of each matrix in the last two axes.
    pub fn diagonal(&self) -> Result<ArrayBase<S::View<'_>>> {
        self.array.diagonal(0).map(ArrayBase::wrap)
    }

    /// The views at each index of `axis`, which they lack.
    pub fn unstack(
        &self,
        axis: u32,
    ) -> Result<impl ExactSizeIterator<Item = ArrayBase<S::View<'_>>>> {
        Ok(self.array.unstack(axis as isize)?.map(ArrayBase::wrap))
    }

    /// Cuts `axis` into `sections` equally long views.
    pub fn split(&self, sections: u32, axis: u32) -> Result<Vec<ArrayBase<S::View<'_>>>> {
        let parts = self.array.split(sections as usize, axis as isize)?;
        Ok(parts.into_iter().map(ArrayBase::wrap).collect())
    }

    /// Cuts `axis` into `sections` views, of which the first may be one entry longer than the last.
    pub fn array_split(&self, sections: u32, axis: u32) -> Result<Vec<ArrayBase<S::View<'_>>>> {
        let parts = self.array.array_split(sections as usize, axis as isize)?;
        Ok(parts.into_iter().map(ArrayBase::wrap).collect())
    }

    /// Cuts `axis` before each of `indices`, which are bounds as those of a slice are.
    pub fn split_at(&self, indices: &[i64], axis: u32) -> Result<Vec<ArrayBase<S::View<'_>>>> {
        Ok(self.array.split_at(indices, axis as isize)?.into_iter().map(ArrayBase::wrap).collect())
    }

    /// All the windows of `len` entries along `axis`, which then counts them. A new last axis runs along each.
    #[doc(alias = "sliding_window_view")]
    pub fn sliding_windows(&self, len: u32, axis: u32) -> Result<ArrayBase<S::View<'_>>> {
        let windows = self.array.sliding_windows(len as usize, axis as isize)?;
        Mode::Typed.checked_len(windows.shape())?;
        Ok(ArrayBase::wrap(windows))
    }
}

impl<T: Element> GpuArray<T> {
    /// The array under another shape with as many elements. Nothing is copied.
    ///
    /// The array is dropped if the shape does not fit: [`to_shape`](Self::to_shape) only borrows it.
    pub fn into_shape(self, shape: &[u32]) -> Result<Self> {
        self.array.to_shape(&lens(shape)).map(ArrayBase::wrap)
    }
}
