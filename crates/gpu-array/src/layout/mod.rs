//! Where an array's elements are in its memory.
//!
//! Invariants, which only this module can break and which kernels trust:
//!
//! - No length, and no array's number of elements, exceeds `isize::MAX`.
//! - Element `[i, j, …]` is at `offset + i · strides[0] + j · strides[1] + …`, and that is within the
//!   memory. An empty array's offset and strides mean nothing, so arithmetic on them wraps.
//! - Two elements share an offset only after broadcasting or in sliding windows, and such views are
//!   read-only.

mod axes;
mod broadcast;
mod reshape;
mod slicing;

use std::ops::Range;

use smallvec::SmallVec;

pub(crate) use axes::{AxisSet, axis_index, position};
pub(crate) use broadcast::{broadcast_shapes, broadcast_strides};
pub(crate) use reshape::merge_axes;
pub use slicing::{Indices, NewAxis, SliceIndex, SliceRangeNegativeAble, r};

use crate::error::{ArrOgpuErr, Result};

/// NumPy's limit.
pub(crate) const MAX_RANK: usize = 64;

/// A layout of up to this many axes needs no allocation.
pub(crate) const INLINE_RANK: usize = 4;

pub(crate) type Shape = SmallVec<[usize; INLINE_RANK]>;
pub(crate) type Strides = SmallVec<[isize; INLINE_RANK]>;

/// An array's shape, strides and offset. It counts elements, not bytes.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    shape: Shape,
    strides: Strides,
    offset: usize,
}

impl Layout {
    /// The row-major layout of a shape that is known not to be too large.
    #[inline(always)]
    pub fn dense(shape: &[usize]) -> Self {
        // These are built in registers. Moving a layout that has just been written to memory stalls
        // the processor for as long as a small operation takes.
        let step = |inner: isize, len: usize| inner.wrapping_mul(len.max(1) as isize);
        let (lens, strides) = match *shape {
            [] => ([0; 4], [0; 4]),
            [len] => ([len, 0, 0, 0], [1, 0, 0, 0]),
            [a, b] => ([a, b, 0, 0], [step(1, b), 1, 0, 0]),
            [a, b, c] => ([a, b, c, 0], [step(step(1, c), b), step(1, c), 1, 0]),
            [a, b, c, d] => {
                let matrix = step(step(1, d), c);
                ([a, b, c, d], [step(matrix, b), matrix, step(1, d), 1])
            }
            _ => return Self::dense_of_any_rank(shape),
        };
        Self {
            shape: Shape::from_buf_and_len(lens, shape.len()),
            strides: Strides::from_buf_and_len(strides, shape.len()),
            offset: 0,
        }
    }

    fn dense_of_any_rank(shape: &[usize]) -> Self {
        let mut strides = Strides::from_slice(bytemuck::cast_slice(shape));
        let mut step = 1isize;
        for stride in strides.iter_mut().rev() {
            let len = std::mem::replace(stride, step);
            step = step.wrapping_mul(len.max(1));
        }
        Self { shape: shape.into(), strides, offset: 0 }
    }

    /// The layout of a foreign array, with the offset that puts its lowest element at 0.
    pub fn strided(operation: &'static str, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let len = checked_len(shape)?;
        let refuse =
            |why| ArrOgpuErr::bad_shape(operation, shape, format!("the strides {strides:?} {why}"));
        if strides.len() != shape.len() {
            return Err(refuse("are not one for each axis"));
        }
        let mut layout = Self { shape: shape.into(), strides: strides.into(), offset: 0 };
        if len == 0 {
            return Ok(layout);
        }
        let mut span = 0usize;
        for (axis_len, stride) in shape.iter().zip(strides) {
            let reach = (axis_len - 1).saturating_mul(stride.unsigned_abs());
            span = span.saturating_add(reach);
            if span > isize::MAX as usize / size_of::<[f64; 2]>() {
                return Err(refuse("reach beyond any memory"));
            }
            layout.offset += if *stride < 0 { reach } else { 0 };
        }
        Ok(layout)
    }

    fn from_axes(axes: impl IntoIterator<Item = (usize, isize)>, offset: usize) -> Self {
        let (shape, strides) = axes.into_iter().unzip();
        Self { shape, strides, offset }
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Each axis's length and stride.
    #[inline]
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub fn len(&self) -> usize {
        len_of(&self.shape)
    }

    /// Whether the elements are contiguous, in row-major order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let step = |expected: isize, (len, stride): (usize, isize)| {
            (len == 1 || stride == expected).then(|| expected.wrapping_mul(len as isize))
        };
        self.axes().try_rfold(1, step).is_some() || self.len() == 0
    }

    /// The offsets from the lowest element's to the highest's.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        let mut span = self.offset..self.offset.wrapping_add(1);
        for (len, stride) in self.axes() {
            match len {
                0 => return 0..0,
                _ if stride < 0 => span.start = advance(span.start, stride, len - 1),
                _ => span.end = advance(span.end, stride, len - 1),
            }
        }
        span
    }

    /// The same layout within its [`span`](Self::span) alone.
    pub fn within_span(&self) -> Self {
        Self { offset: self.offset.wrapping_sub(self.span().start), ..self.clone() }
    }

    /// Whether two elements may share an offset. They cannot if each stride exceeds the span of all
    /// the axes with smaller strides.
    pub fn may_overlap_itself(&self) -> bool {
        let mut axes: Vec<_> = self.axes().filter(|&(len, _)| len > 1).collect();
        axes.sort_by_key(|&(_, stride)| stride.unsigned_abs());
        let mut reach = 0;
        let within_reach = |(len, stride): (usize, isize)| {
            let overlaps = stride.unsigned_abs() <= reach;
            reach += (len - 1) * stride.unsigned_abs();
            overlaps
        };
        self.len() > 0 && axes.into_iter().any(within_reach)
    }
}

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            shape: inline_copy(&self.shape),
            strides: inline_copy(&self.strides),
            offset: self.offset,
        }
    }
}

/// `SmallVec::from_slice`, without the call to `memcpy` that is most of its time.
#[inline]
fn inline_copy<T: Copy + Default>(numbers: &[T]) -> SmallVec<[T; 4]> {
    if numbers.len() > 4 {
        return SmallVec::from_slice(numbers);
    }
    let few = std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or_default());
    SmallVec::from_buf_and_len(few, numbers.len())
}

/// The offset `count` strides on from `offset`.
#[inline(always)]
pub(crate) fn advance(offset: usize, stride: isize, count: usize) -> usize {
    offset.wrapping_add_signed(stride.wrapping_mul(count as isize))
}

/// The elements in a shape that is known not to be too large. The product wraps, since the other
/// axes of an empty shape may overflow before its zero is reached.
#[inline]
pub(crate) fn len_of(shape: &[usize]) -> usize {
    shape.iter().fold(1, |product, &len| product.wrapping_mul(len))
}

/// The elements in a shape, unless it is too large for any array.
#[inline]
pub(crate) fn checked_len(shape: &[usize]) -> Result<usize> {
    len_up_to(shape, isize::MAX as usize).ok_or_else(|| {
        let reason = "it is too large: an array has at most 2⁶³ − 1 elements and 64 axes";
        ArrOgpuErr::bad_shape("array", shape, reason)
    })
}

/// The elements in a shape, if neither they nor any one length exceed `max`.
#[inline]
pub(crate) fn len_up_to(shape: &[usize], max: usize) -> Option<usize> {
    let len = shape.iter().fold(1usize, |product, &len| product.saturating_mul(len));
    let fits = len <= max && shape.len() <= MAX_RANK && shape.iter().all(|&len| len <= max);
    fits.then_some(len)
}

/// The index in `shape` of the element that comes at `position` in row-major order.
pub(crate) fn unravel(mut position: usize, shape: &[usize]) -> Shape {
    let mut index = Shape::from_slice(shape);
    for entry in index.iter_mut().rev() {
        let len = (*entry).max(1);
        *entry = position % len;
        position /= len;
    }
    index
}
