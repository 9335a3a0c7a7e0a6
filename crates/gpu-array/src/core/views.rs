//! Other ways to look at the same elements.

use std::ops::Range;

use super::{Axes, DynArray};
use crate::error::{ArrOgpuErr, Result, counted};
use crate::layout::{AxisSet, Layout, Shape, axis_index, broadcast_shapes, checked_len};
use crate::{DType, Indices, SliceRangeNegativeAble};

/// Views. Each is an array of its own that shares the elements, and keeps them alive.
///
/// ```
/// use gpu_array::{DType, DynArray, s};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::arange(&module, 0, 6, 1, DType::I64)?.reshape(&[2, -1])?;
/// a.transpose()?.slicing(s![1.., -1])?.assign(0)?;
/// assert_eq!(a.to_vec::<i64>()?, [0, 1, 2, 3, 0, 0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// Stretches axes of length 1, and adds leading ones, to reach `shape`. The view is read-only.
    #[doc(alias = "broadcast_to")]
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        self.broadcast_for("broadcast", shape)
    }

    pub(crate) fn broadcast_for(&self, operation: &'static str, shape: &[usize]) -> Result<Self> {
        self.check()?;
        self.mode.checked_len(shape)?;
        Ok(self.with_layout(self.layout.broadcast(operation, shape)?).read_only())
    }

    /// The arrays, each [broadcast](Self::broadcast) to the shape that they share.
    pub fn broadcast_arrays(arrays: &[Self]) -> Result<Vec<Self>> {
        let mut shape = Shape::new();
        for array in arrays {
            shape = broadcast_shapes("broadcast_arrays", &shape, array.layout()?.shape())?;
        }
        arrays.iter().map(|array| array.broadcast(&shape)).collect()
    }

    /// A view through which the elements cannot be written.
    pub fn read_only(&self) -> Self {
        Self { is_writable: false, ..self.clone() }
    }

    /// Reorders the axes: axis `i` of the view is axis `axes[i]` of the array.
    #[doc(alias = "permute_dims")]
    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        AxisSet::new("permute", axes, self.layout()?.rank())?;
        if axes.len() != self.dim() {
            let reason = format!("{axes:?} does not name every axis");
            return Err(ArrOgpuErr::bad_shape("permute", self.shape(), reason));
        }
        let axes: Shape =
            axes.iter().map(|&axis| self.axis("permute", axis)).collect::<Result<_>>()?;
        Ok(self.with_layout(self.layout.permuted(&axes)))
    }

    /// Reverses the order of the axes, like NumPy's `.T`.
    pub fn transpose(&self) -> Result<Self> {
        Ok(self.with_layout(self.layout()?.transposed()))
    }

    /// Swaps the last two axes, which transposes each matrix of a batch.
    pub fn matrix_transpose(&self) -> Result<Self> {
        let rows = self.row_axis("matrix_transpose")?;
        Ok(self.with_layout(self.layout.moved(rows, rows + 1)))
    }

    /// Moves one axis to another position, keeping the order of the others.
    pub fn moveaxis(&self, from: isize, to: isize) -> Result<Self> {
        Ok(self.moved(self.axis("moveaxis", from)?, self.axis("moveaxis", to)?))
    }

    /// Exchanges two axes.
    pub fn swapaxes(&self, first: isize, second: isize) -> Result<Self> {
        let mut axes: Shape = (0..self.dim()).collect();
        axes.swap(self.axis("swapaxes", first)?, self.axis("swapaxes", second)?);
        Ok(self.with_layout(self.layout.permuted(&axes)))
    }

    /// The same elements, in the same row-major order, under another shape.
    ///
    /// Where no strides can do that, as after some permutations, it is a copy.
    pub fn to_shape(&self, shape: &[usize]) -> Result<Self> {
        self.check()?;
        let len = self.mode.checked_len(shape)?;
        if len != self.len() {
            let reason =
                format!("they have {} and {}", self.len(), counted(len, "element", "elements"));
            return Err(ArrOgpuErr::mismatch("to_shape", self.shape(), shape, reason));
        }
        Ok(match self.layout.reshaped(shape) {
            Some(layout) => self.with_layout(layout),
            None => Self { layout: Layout::dense(shape), ..self.computed_copy()? },
        })
    }

    /// [`to_shape`](Self::to_shape), where one length may be -1, to be inferred from the others.
    pub fn reshape(&self, shape: &[isize]) -> Result<Self> {
        let mut lens: Shape = shape.iter().map(|len| len.unsigned_abs()).collect();
        let mut open = (0..shape.len()).filter(|&axis| shape[axis] < 0);
        if let Some(axis) = open.next() {
            let len = self.layout()?.len();
            let known = checked_len(&lens)?;
            if shape[axis] != -1
                || open.next().is_some()
                || known == 0
                || !len.is_multiple_of(known)
            {
                let reason = format!(
                    "cannot infer the shape {shape:?} from its {}",
                    counted(len, "element", "elements")
                );
                return Err(ArrOgpuErr::bad_shape("reshape", self.shape(), reason));
            }
            lens[axis] = len / known;
        }
        self.to_shape(&lens)
    }

    /// [`to_shape`](Self::to_shape) with one axis.
    pub fn ravel(&self) -> Result<Self> {
        self.to_shape(&[self.len()])
    }

    /// A copy with one axis.
    pub fn flatten(&self) -> Result<Self> {
        self.factory().adopt(self.ravel()?)
    }

    /// Fixes the leading axes at `indices`. A negative index counts from the end.
    pub fn index<I: Indices + ?Sized>(&self, indices: &I) -> Result<Self> {
        let entries: smallvec::SmallVec<[_; 4]> = indices.entries().collect();
        self.sliced("index", &entries)
    }

    /// Keeps a part of each leading axis: `a.slicing(s![1.., ..;-1])`.
    #[inline]
    pub fn slicing(&self, ranges: &[SliceRangeNegativeAble]) -> Result<Self> {
        self.sliced("slicing", ranges)
    }

    #[inline]
    pub(crate) fn sliced(
        &self,
        operation: &'static str,
        entries: &[SliceRangeNegativeAble],
    ) -> Result<Self> {
        Ok(self.with_layout(self.layout()?.sliced(operation, entries)?))
    }

    /// Drops `axes`, which must have length 1. With `..`, it drops all that have.
    pub fn squeeze(&self, axes: impl Into<Axes>) -> Result<Self> {
        let mut axes = axes.into();
        if axes.is_all() {
            let ones = (0..self.dim()).filter(|&axis| self.shape()[axis] == 1);
            axes = ones.map(|axis| axis as isize).collect::<Vec<_>>().into();
        }
        let dropped = axes.of(self, "squeeze")?;
        if let Some(axis) =
            (0..self.dim()).find(|&axis| dropped.contains(axis) && self.shape()[axis] != 1)
        {
            let reason = format!("the length of axis {axis} is not 1");
            return Err(ArrOgpuErr::bad_shape("squeeze", self.shape(), reason));
        }
        Ok(self.with_layout(self.layout.without(dropped)))
    }

    /// Inserts an axis of length 1, which has the position `axis` in the view.
    #[doc(alias = "expand_dims")]
    pub fn unsqueeze(&self, axis: isize) -> Result<Self> {
        self.with_new_axis(axis_index("unsqueeze", axis, self.layout()?.rank() + 1)?)
    }

    /// Reverses the elements along `axes`.
    pub fn flip(&self, axes: impl Into<Axes>) -> Result<Self> {
        Ok(self.with_layout(self.layout.flipped(axes.into().of(self, "flip")?)))
    }

    /// The diagonal that is `k` above the main one, of each matrix in the last two axes.
    pub fn diagonal(&self, k: i64) -> Result<Self> {
        let rows = self.row_axis("diagonal")?;
        let axis = if k < 0 { rows } else { rows + 1 };
        let len = self.shape()[axis];
        let skipped = usize::try_from(k.unsigned_abs()).map_or(len, |skipped| skipped.min(len));
        Ok(self.with_layout(self.layout.part(axis, skipped..len).diagonal(rows, rows + 1)))
    }

    /// The views at each index of `axis`, which they lack.
    pub fn unstack(&self, axis: isize) -> Result<impl ExactSizeIterator<Item = Self> + use<>> {
        let axis = self.axis("unstack", axis)?;
        let whole = self.clone();
        Ok((0..self.shape()[axis]).map(move |index| whole.entry(axis, index)))
    }

    /// Cuts `axis` into `sections` equally long views.
    pub fn split(&self, sections: usize, axis: isize) -> Result<Vec<Self>> {
        let len = self.shape()[self.axis("split", axis)?];
        if sections == 0 || !len.is_multiple_of(sections) {
            let reason = format!(
                "a length of {len} is not divisible by {sections}; `array_split` allows unequal parts"
            );
            return Err(ArrOgpuErr::bad_shape("split", self.shape(), reason));
        }
        self.array_split(sections, axis)
    }

    /// Cuts `axis` into `sections` views, of which the first may be one entry longer than the last.
    pub fn array_split(&self, sections: usize, axis: isize) -> Result<Vec<Self>> {
        let axis = self.axis("array_split", axis)?;
        if sections == 0 {
            return Err(ArrOgpuErr::invalid("array_split", "there must be at least one section"));
        }
        let mut parts = crate::driver::internal::vec_with_capacity(sections)?;
        let range = |index| {
            crate::driver::internal::threads::even_part(self.shape()[axis], sections, index)
        };
        parts.extend((0..sections).map(|index| self.part(axis, range(index))));
        Ok(parts)
    }

    /// Cuts `axis` before each of `indices`, which are bounds as those of a slice are.
    pub fn split_at(&self, indices: &[i64], axis: isize) -> Result<Vec<Self>> {
        let axis = self.axis("split_at", axis)?;
        let bounds = || indices.iter().copied().map(Some);
        let part = |(start, end)| {
            let mut entries = vec![crate::r(..); axis];
            entries.push(SliceRangeNegativeAble::new(start, end, 1));
            self.slicing(&entries)
        };
        [None].into_iter().chain(bounds()).zip(bounds().chain([None])).map(part).collect()
    }

    /// All the windows of `len` entries along `axis`, which then counts them. A new last axis runs along
    /// each. The view is read-only.
    #[doc(alias = "sliding_window_view")]
    pub fn sliding_windows(&self, len: usize, axis: isize) -> Result<Self> {
        let axis = self.axis("sliding_windows", axis)?;
        if len > self.shape()[axis] {
            let reason = format!("axis {axis} is shorter than a window of {len}");
            return Err(ArrOgpuErr::bad_shape("sliding_windows", self.shape(), reason));
        }
        Ok(self.with_layout(self.layout.windows(axis, len)?).read_only())
    }

    /// The real parts. A real array is its own.
    pub fn real(&self) -> Result<Self> {
        if self.dtype.is_complex() { self.complex_part(0) } else { self.clone().checked() }
    }

    /// The imaginary parts. Those of a real array are zeros, and read-only.
    pub fn imag(&self) -> Result<Self> {
        if self.dtype.is_complex() {
            return self.complex_part(1);
        }
        self.factory().zeroed(self.dtype, &[])?.finish().broadcast(self.layout()?.shape())
    }

    fn complex_part(&self, part: usize) -> Result<Self> {
        Ok(Self { dtype: self.dtype.real(), ..self.with_layout(self.layout()?.complex_part(part)) })
    }

    /// Both parts of complex numbers, along a new last axis.
    pub(crate) fn as_pairs(&self) -> Result<Self> {
        Ok(Self { dtype: self.dtype.real(), ..self.with_layout(self.layout()?.complex_parts()?) })
    }

    /// The complex numbers whose parts lie along the last axis, which has length 2.
    pub(crate) fn into_complex(self) -> Result<Self> {
        let pairs = self.factory().adopt(self)?;
        let layout = Layout::dense(&pairs.shape()[..pairs.dim() - 1]);
        Ok(Self { dtype: pairs.dtype.to_complex(), layout, ..pairs })
    }

    /// The same bits as another type of the same size, neither of which is `bool`.
    #[doc(alias = "view")]
    pub fn reinterpret(&self, dtype: DType) -> Result<Self> {
        self.check()?;
        if dtype != self.dtype
            && (dtype.size() != self.dtype.size() || [dtype, self.dtype].contains(&DType::Bool))
        {
            let reason =
                format!("it must have the size of {}, and neither may be bool", self.dtype);
            return Err(ArrOgpuErr::bad_type("reinterpret", dtype, reason));
        }
        Ok(Self { dtype, ..self.clone() })
    }

    /// Whether the two may have an element in common. It compares only their address ranges.
    pub fn may_share_memory(&self, other: &Self) -> Result<bool> {
        self.evaluate()?;
        other.evaluate()?;
        Ok(std::ptr::eq(self.device(), other.device()) && self.overlaps(other))
    }

    /// A view of the same storage with another layout.
    #[inline]
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), layout, ..*self }
    }

    /// A view of a range of `axis`, which must lie within it.
    pub(crate) fn part(&self, axis: usize, range: Range<usize>) -> Self {
        self.with_layout(self.layout.part(axis, range))
    }

    /// A view at one index of `axis`, which the view lacks.
    pub(crate) fn entry(&self, axis: usize, index: usize) -> Self {
        self.with_layout(self.layout.entry(axis, index))
    }

    pub(crate) fn moved(&self, from: usize, to: usize) -> Self {
        self.with_layout(self.layout.moved(from, to))
    }

    pub(crate) fn with_new_axis(&self, axis: usize) -> Result<Self> {
        Ok(self.with_layout(self.layout()?.unsqueezed(axis)?))
    }

    /// The second to last axis.
    pub(crate) fn row_axis(&self, operation: &'static str) -> Result<usize> {
        let axis = self.layout()?.rank().checked_sub(2);
        axis.ok_or_else(|| ArrOgpuErr::bad_shape(operation, self.shape(), "a matrix has two axes"))
    }
}
