//! Checking axes and indices, and the layouts that only rearrange axes.

use super::{Layout, checked_len};
use crate::error::{ArrOgpuErr, Result};

pub fn axis_index(operation: &'static str, axis: u32, rank: usize) -> Result<usize> {
    Some(axis as usize).filter(|&index| index < rank).ok_or(ArrOgpuErr::AxisOutOfRange {
        operation,
        axis,
        rank,
    })
}

/// For each axis of an array of `rank`, whether it is among `axes`.
pub fn axis_set(operation: &'static str, axes: &[u32], rank: usize) -> Result<Vec<bool>> {
    let mut chosen = vec![false; rank];
    for &axis in axes {
        if std::mem::replace(&mut chosen[axis_index(operation, axis, rank)?], true) {
            return Err(ArrOgpuErr::RepeatedAxis { operation, axis, axes: axes.to_vec() });
        }
    }
    Ok(chosen)
}

/// Where `index` points along an axis of `len`. A negative one counts from the end.
pub fn position(operation: &'static str, index: i64, axis: usize, len: u32) -> Result<u32> {
    let from_start = if index < 0 { index + i64::from(len) } else { index };
    let within = u32::try_from(from_start).ok().filter(|&position| position < len);
    within.ok_or(ArrOgpuErr::IndexOutOfRange { operation, index, axis: axis as u32, len })
}

impl Layout {
    pub(crate) fn permuted(&self, axes: &[u32]) -> Result<Self> {
        axis_set("permute", axes, self.rank())?;
        if axes.len() != self.rank() {
            return Err(ArrOgpuErr::bad_shape(
                "permute",
                &self.shape,
                format!("{axes:?} does not name every axis"),
            ));
        }
        Ok(Self::from_axes(axes.iter().map(|&axis| self.axis(axis as usize)), self.offset))
    }

    pub(crate) fn transposed(&self) -> Self {
        Self::from_axes(self.axes().rev(), self.offset)
    }

    pub(crate) fn moved(&self, operation: &'static str, from: u32, to: u32) -> Result<Self> {
        let mut axes: Vec<_> = self.axes().collect();
        let axis = axes.remove(axis_index(operation, from, self.rank())?);
        axes.insert(axis_index(operation, to, self.rank())?, axis);
        Ok(Self::from_axes(axes, self.offset))
    }

    pub(crate) fn squeezed(&self, axes: &[u32]) -> Result<Self> {
        let dropped = axis_set("squeeze", axes, self.rank())?;
        if let Some(axis) = axes.iter().find(|&&axis| self.shape[axis as usize] != 1) {
            return Err(ArrOgpuErr::bad_shape(
                "squeeze",
                &self.shape,
                format!("the length of axis {axis} is not 1"),
            ));
        }
        Ok(Self::from_axes(
            self.axes().zip(dropped).filter_map(|(axis, dropped)| (!dropped).then_some(axis)),
            self.offset,
        ))
    }

    pub(crate) fn unsqueezed(&self, operation: &'static str, axis: u32) -> Result<Self> {
        let (mut layout, axis) = (self.clone(), axis_index(operation, axis, self.rank() + 1)?);
        layout.shape.insert(axis, 1);
        layout.stride.insert(axis, 0);
        checked_len(&layout.shape)?;
        Ok(layout)
    }

    pub(crate) fn flipped(&self, axes: &[u32]) -> Result<Self> {
        axis_set("flip", axes, self.rank())?;
        Ok(axes.iter().fold(self.clone(), |layout, &axis| {
            let len = layout.shape[axis as usize];
            layout.stepped(axis as usize, len.saturating_sub(1), len, u32::MAX)
        }))
    }

    /// The last two axes give way to one along their main diagonal.
    pub(crate) fn diagonal(&self) -> Result<Self> {
        let mut axes: Vec<_> = self.axes().collect();
        let (Some(columns), Some(rows)) = (axes.pop(), axes.last_mut()) else {
            return Err(ArrOgpuErr::bad_shape("diagonal", &self.shape, "a matrix has two axes"));
        };
        *rows = (rows.0.min(columns.0), rows.1.wrapping_add(columns.1));
        Ok(Self::from_axes(axes, self.offset))
    }

    /// Keeps `len` entries of `axis`, `step` apart from `start` on. They must all be there.
    pub(crate) fn stepped(mut self, axis: usize, start: u32, len: u32, step: u32) -> Self {
        debug_assert!(
            len == 0
                || start.max(start.wrapping_add((len - 1).wrapping_mul(step))) < self.shape[axis]
        );
        if len > 0 {
            self.offset = self.offset.wrapping_add(start.wrapping_mul(self.stride[axis]));
        }
        (self.shape[axis], self.stride[axis]) = (len, self.stride[axis].wrapping_mul(step));
        self
    }

    /// Keeps a range of `axis`, which must lie within it.
    pub(crate) fn part(&self, axis: usize, range: std::ops::Range<u32>) -> Self {
        self.clone().stepped(axis, range.start, range.end - range.start, 1)
    }

    /// Where each line along `axis` starts. The axis may be empty, so the places are only numbers.
    pub(crate) fn start_of(&self, axis: usize) -> Self {
        let mut layout = self.clone();
        layout.shape[axis] = 1;
        layout
    }

    /// Makes two axes of one, whose length is the product of `lens`.
    pub(crate) fn split(mut self, axis: usize, lens: [u32; 2]) -> Self {
        let outer_stride = self.stride[axis].wrapping_mul(lens[1]);
        self.shape[axis] = lens[1];
        self.shape.insert(axis, lens[0]);
        self.stride.insert(axis, outer_stride);
        self
    }

    /// Fixes the first axis at `index`, which must be within it.
    pub(crate) fn entry(&self, index: u32) -> Self {
        Self::from_axes(
            self.axes().skip(1),
            self.offset.wrapping_add(index.wrapping_mul(self.stride[0])),
        )
    }

    /// Keeps only the first and last `edge` entries of the axes that are longer than both together.
    /// Each such axis becomes two, of lengths 2 and `edge`.
    pub(crate) fn edges(&self, edge: u32) -> Self {
        let split = |(len, stride): (u32, u32)| match len > 2 * edge {
            true => vec![(2, stride.wrapping_mul(len - edge)), (edge, stride)],
            false => vec![(len, stride)],
        };
        Self::from_axes(self.axes().flat_map(split), self.offset)
    }

    fn axis(&self, axis: usize) -> (u32, u32) {
        (self.shape[axis], self.stride[axis])
    }
}
