//! Maps a block of a program's points to offsets in one strided array, and gathers their elements.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use crate::driver::internal::simd::{dispatch, prefetch_all};
use crate::dtype::with_size;
use crate::kernels::program::Access;
use crate::layout::{advance, merge_axes};

/// A row this short takes less time to copy than its offset takes to compute.
const SHORT_ROW: usize = 8;

/// Consecutive points of a program, which may run across its axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    /// The first point, counted in row-major order.
    pub start: usize,
    len: usize,
}

impl Block {
    pub fn run(start: usize, len: usize) -> Self {
        Self { start, len }
    }

    pub fn len(self) -> usize {
        self.len
    }
}

/// Computes one operand's offsets. Its axes are merged without regard to the other operands, so a
/// contiguous one has a single axis whatever the others' strides are.
pub(crate) struct Indexer {
    offset: usize,
    outer: SmallVec<[(usize, isize); 2]>,
    row_len: usize,
    step: isize,
    /// Whether it is contiguous along the program's second to last axis, and not along the last.
    is_transposed: bool,
}

impl Indexer {
    pub fn new(shape: &[usize], access: &Access<'_>) -> Self {
        Self::over(shape, &access.strides, access.offset)
    }

    #[inline]
    pub fn over(shape: &[usize], strides: &[isize], offset: usize) -> Self {
        let merged = merge_axes(shape, 0..shape.len(), [strides]);
        let mut axes = merged.iter().map(|merged| (merged.len, strides[merged.axis]));
        let (row_len, step) = axes.next_back().unwrap_or((1, 1));
        let is_transposed = matches!(strides, [.., 1, across] if across.unsigned_abs() > 1);
        Self { offset, outer: axes.collect(), row_len, step, is_transposed }
    }

    /// Whether consecutive points have consecutive offsets throughout.
    pub fn is_flat(&self) -> bool {
        self.outer.is_empty() && self.step == 1
    }

    /// Whether a [`Tile`](super::tile::Tile) of it has contiguous columns, a [`step`](Self::step) apart.
    pub fn is_transposed(&self) -> bool {
        self.is_transposed
    }

    /// The stride along a row.
    #[inline]
    pub fn step(&self) -> isize {
        self.step
    }

    /// After how many points the offsets repeat, if they are those of one broadcast row.
    pub fn period(&self) -> Option<usize> {
        match self.outer[..] {
            [] if self.step == 0 => Some(1),
            [(_, 0)] => Some(self.row_len),
            _ => None,
        }
    }

    #[inline]
    pub fn offset_of(&self, point: usize) -> usize {
        let (row, column) = self.split(point);
        self.offset_at(row, column)
    }

    /// The block's first offset, if all its points are in one row.
    #[inline]
    pub fn within_row(&self, block: Block) -> Option<usize> {
        let (row, column) = self.split(block.start);
        (column + block.len <= self.row_len).then(|| self.offset_at(row, column))
    }

    /// The block's offsets, if they are consecutive.
    #[inline]
    pub fn consecutive(&self, block: Block) -> Option<Range<usize>> {
        if self.step != 1 {
            return None;
        }
        let first = self.within_row(block)?;
        Some(first..first + block.len)
    }

    /// Copies the block's elements, of `size` bytes each, from `memory` to `out`.
    pub fn gather(&self, block: Block, size: usize, memory: &[u8], out: &mut [u8]) {
        with_size!(size, T => self.gather_as::<T>(block, cast_slice(memory), cast_slice_mut(out)));
    }

    fn gather_as<T: Pod>(&self, block: Block, memory: &[T], values: &mut [T]) {
        if self.has_short_rows(block) {
            return self.for_each_point(block, |offset, point| values[point] = memory[offset]);
        }
        self.for_each_run(block, |first, step, run| {
            let values = &mut values[run];
            match step {
                0 if values.len() < 64 => values.fill(memory[first]),
                0 => dispatch!(narrow _ => values.fill(memory[first])),
                1 => values.copy_from_slice(&memory[first..][..values.len()]),
                -1 => {
                    let backwards = memory[..=first].iter().rev();
                    values.iter_mut().zip(backwards).for_each(|(value, &element)| *value = element);
                }
                _ => {
                    for (index, value) in values.iter_mut().enumerate() {
                        *value = memory[advance(first, step, index)];
                    }
                }
            }
        });
    }

    /// Calls `visit` for each evenly spaced run of the block, with its first offset, its step, and
    /// which of the block's points it is.
    #[inline]
    pub fn for_each_run(&self, block: Block, mut visit: impl FnMut(usize, isize, Range<usize>)) {
        let (mut row, mut column) = self.split(block.start);
        let mut offset = self.offset_at(row, column);
        // The row's index along each outer axis, innermost first.
        let mut counters = SmallVec::<[usize; 4]>::new();
        for &(len, _) in self.outer.iter().rev() {
            counters.push(row % len);
            row /= len;
        }
        let mut done = 0;
        let counters = &mut counters[..];
        let outer = &self.outer[..];
        while done < block.len {
            let len = (self.row_len - column).min(block.len - done);
            visit(offset, self.step, done..done + len);
            done += len;
            offset = advance(offset, self.step.wrapping_neg(), std::mem::take(&mut column));
            for (counter, &(len, stride)) in counters.iter_mut().zip(outer.iter().rev()) {
                *counter += 1;
                offset = advance(offset, stride, 1);
                if *counter < len {
                    break;
                }
                *counter = 0;
                offset = advance(offset, stride.wrapping_neg(), len);
            }
        }
    }

    /// Whether the block is better visited [a point at a time](Self::for_each_point).
    #[inline]
    pub fn has_short_rows(&self, block: Block) -> bool {
        self.row_len <= SHORT_ROW && block.len > 4 * SHORT_ROW
    }

    /// Calls `visit` with the offset of each point of the block, and which of them it is.
    #[inline]
    pub fn for_each_point(&self, block: Block, mut visit: impl FnMut(usize, usize)) {
        let mut outer = self.outer.clone();
        let (rows_in_run, down) = outer.pop().unwrap_or((1, 0));
        let row_starts = Self { outer, row_len: rows_in_run, step: down, ..*self };
        let (first_row, mut column) = self.split(block.start);
        let rows = Block::run(first_row, (column + block.len).div_ceil(self.row_len));
        let mut point = 0;
        row_starts.for_each_run(rows, |first, down, run| {
            for row in 0..run.len() {
                let start = advance(first, down, row);
                let end = self.row_len.min(column + block.len - point);
                for column in std::mem::take(&mut column)..end {
                    visit(advance(start, self.step, column), point);
                    point += 1;
                }
            }
        });
    }

    /// A point's row and column.
    #[inline]
    fn split(&self, point: usize) -> (usize, usize) {
        if self.outer.is_empty() {
            (0, point)
        } else {
            (point / self.row_len, point % self.row_len)
        }
    }

    #[inline]
    fn offset_at(&self, mut row: usize, column: usize) -> usize {
        let mut offset = advance(self.offset, self.step, column);
        let Some((&(_, outermost), others)) = self.outer.split_first() else { return offset };
        for &(len, stride) in others.iter().rev() {
            offset = advance(offset, stride, row % len);
            row /= len;
        }
        advance(offset, outermost, row)
    }
}

/// Starts to fetch `len` elements from offset `first`, which need not be within `memory`.
#[inline(always)]
pub(crate) fn prefetch_run<T>(memory: *const T, first: usize, len: usize) {
    prefetch_all(std::ptr::slice_from_raw_parts(memory.wrapping_add(first), len));
}
