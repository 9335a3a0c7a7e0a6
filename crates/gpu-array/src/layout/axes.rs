//! Checking axes and indices, and the layouts that only rearrange axes.

use std::ops::Range;

use super::{Layout, Shape, advance, checked_len};
use crate::error::{ArrOgpuErr, Result};

/// Checks `axis` for an array of `rank`, and normalises it. A negative one counts from the end.
pub fn axis_index(operation: &'static str, axis: isize, rank: usize) -> Result<usize> {
    let from_start = if axis < 0 { axis + rank as isize } else { axis };
    if (0..rank as isize).contains(&from_start) {
        Ok(from_start as usize)
    } else {
        Err(ArrOgpuErr::AxisOutOfRange { operation, axis, rank })
    }
}

/// Checks `index` for an axis of `len`, and normalises it. A negative one counts from the end.
#[inline]
pub fn position(operation: &'static str, index: i64, axis: usize, len: usize) -> Result<usize> {
    let from_start = if index < 0 { index + len as i64 } else { index };
    if (0..len as i64).contains(&from_start) {
        Ok(from_start as usize)
    } else {
        Err(ArrOgpuErr::IndexOutOfRange { operation, index, axis: axis as u32, len })
    }
}

/// Some of an array's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AxisSet(u64);

impl AxisSet {
    pub fn new(operation: &'static str, axes: &[isize], rank: usize) -> Result<Self> {
        let mut set = Self(0);
        for &axis in axes {
            let index = axis_index(operation, axis, rank)?;
            if set.contains(index) {
                return Err(ArrOgpuErr::RepeatedAxis { operation, axis, axes: axes.to_vec() });
            }
            set.0 |= 1 << index;
        }
        Ok(set)
    }

    pub fn all(rank: usize) -> Self {
        Self(u64::MAX.unbounded_shr(u64::BITS - rank as u32))
    }

    pub fn only(axis: usize) -> Self {
        Self(1 << axis)
    }

    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The axes of an array of `rank` that are in the set, and those that are not.
    pub fn partition(self, rank: usize) -> (Shape, Shape) {
        (0..rank).partition(|&axis| self.contains(axis))
    }
}

impl Layout {
    /// `axes` names each axis once.
    pub fn permuted(&self, axes: &[usize]) -> Self {
        Self::from_axes(axes.iter().map(|&axis| self.axis(axis)), self.offset)
    }

    pub fn transposed(&self) -> Self {
        Self::from_axes(self.axes().rev(), self.offset)
    }

    pub fn moved(&self, from: usize, to: usize) -> Self {
        let mut layout = self.clone();
        let (len, stride) = (layout.shape.remove(from), layout.strides.remove(from));
        layout.shape.insert(to, len);
        layout.strides.insert(to, stride);
        layout
    }

    /// Fixes each of `axes` at index 0, and drops it.
    pub fn without(&self, axes: AxisSet) -> Self {
        let kept = (0..self.rank()).filter(|&axis| !axes.contains(axis));
        Self::from_axes(kept.map(|axis| self.axis(axis)), self.offset)
    }

    pub fn unsqueezed(&self, axis: usize) -> Result<Self> {
        let mut layout = self.clone();
        layout.shape.insert(axis, 1);
        layout.strides.insert(axis, 0);
        checked_len(&layout.shape)?;
        Ok(layout)
    }

    pub fn flipped(&self, axes: AxisSet) -> Self {
        let mut layout = self.clone();
        for axis in (0..self.rank()).filter(|&axis| axes.contains(axis)) {
            let len = self.shape[axis];
            layout = layout.stepped(axis, len.saturating_sub(1), len, -1);
        }
        layout
    }

    /// Axis `kept` runs along the main diagonal of itself and axis `dropped`.
    pub fn diagonal(&self, kept: usize, dropped: usize) -> Self {
        let mut layout = self.clone();
        layout.shape[kept] = self.shape[kept].min(self.shape[dropped]);
        layout.strides[kept] = self.strides[kept].wrapping_add(self.strides[dropped]);
        layout.without(AxisSet::only(dropped))
    }

    /// Keeps `len` entries of `axis`, `step` apart from `start` on. They must all be there.
    pub fn stepped(mut self, axis: usize, start: usize, len: usize, step: isize) -> Self {
        if len > 0 {
            assert!(start.max(advance(start, step, len - 1)) < self.shape[axis]);
            self.offset = advance(self.offset, self.strides[axis], start);
        }
        self.shape[axis] = len;
        self.strides[axis] = self.strides[axis].wrapping_mul(step);
        self
    }

    /// Keeps a range of `axis`, which must lie within it.
    pub fn part(&self, axis: usize, range: Range<usize>) -> Self {
        self.clone().stepped(axis, range.start, range.len(), 1)
    }

    /// Fixes `axis` at `index`, which must be within it.
    pub fn entry(&self, axis: usize, index: usize) -> Self {
        self.part(axis, index..index + 1).without(AxisSet::only(axis))
    }

    /// Replaces `axes` by `count` axes of length 1, which leaves the offset at which each sub-array
    /// over `axes` starts. Those sub-arrays may be empty, so the offsets must not be read from.
    pub fn starts_of(&self, axes: Range<usize>, count: usize) -> Self {
        let ones = std::iter::repeat_n((1, 0), count);
        let kept = self.axes().take(axes.start).chain(ones).chain(self.axes().skip(axes.end));
        Self::from_axes(kept, self.offset)
    }

    /// Splits `axis` into two, of lengths `lens`. Their product must be its length.
    pub fn split(mut self, axis: usize, lens: [usize; 2]) -> Self {
        let outer_stride = self.strides[axis].wrapping_mul(lens[1] as isize);
        self.shape[axis] = lens[1];
        self.shape.insert(axis, lens[0]);
        self.strides.insert(axis, outer_stride);
        self
    }

    /// `axis` counts the windows of `len` that fit along it, and a new last axis runs along each.
    pub fn windows(&self, axis: usize, len: usize) -> Result<Self> {
        assert!(len <= self.shape[axis]);
        let mut layout = self.clone();
        layout.shape[axis] = self.shape[axis] - len + 1;
        layout.shape.push(len);
        layout.strides.push(self.strides[axis]);
        checked_len(&layout.shape)?;
        Ok(layout)
    }

    /// The layout of the real parts of these complex numbers (0), or of their imaginary parts (1).
    pub fn complex_part(&self, part: usize) -> Self {
        let axes = self.axes().map(|(len, stride)| (len, stride.wrapping_mul(2)));
        Self::from_axes(axes, self.offset.wrapping_mul(2).wrapping_add(part))
    }

    /// The layout of both parts of these complex numbers, along a new last axis.
    pub fn complex_parts(&self) -> Result<Self> {
        let mut layout = self.complex_part(0);
        layout.shape.push(2);
        layout.strides.push(1);
        checked_len(&layout.shape)?;
        Ok(layout)
    }

    /// Keeps only the first and last `edge` entries of the axes that are longer than both together.
    /// Each such axis becomes two, of lengths 2 and `edge`.
    pub fn edges(&self, edge: usize) -> Self {
        let split = |(len, stride): (usize, isize)| {
            if len > 2 * edge {
                vec![(2, stride.wrapping_mul((len - edge) as isize)), (edge, stride)]
            } else {
                vec![(len, stride)]
            }
        };
        Self::from_axes(self.axes().flat_map(split), self.offset)
    }

    fn axis(&self, axis: usize) -> (usize, isize) {
        (self.shape[axis], self.strides[axis])
    }
}
