//! Maps a block of a program's points to offsets in one strided array, and gathers their elements.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use crate::driver::cpu::simd::{Simd, SimdBase, SimdIntElement, dispatch, prefetch_all, transpose};
use crate::dtype::with_size;
use crate::kernels::program::Access;
use crate::layout::{advance, merge_axes};

/// How many rows ahead a tile is prefetched. Its rows are too short for the hardware prefetcher.
const AHEAD: usize = 8;
/// A row this short takes less time to copy than its offset takes to compute.
const SHORT_ROW: usize = 8;

/// Points of a program. With one row they are consecutive, and may run across its axes. With more
/// they are a tile of its last two axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    /// The first point, counted in row-major order.
    pub start: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Block {
    pub fn run(start: usize, len: usize) -> Self {
        Self { start, rows: 1, columns: len }
    }

    pub fn len(self) -> usize {
        self.rows * self.columns
    }
}

/// Computes one operand's offsets. Its axes are merged without regard to the other operands, so a
/// contiguous one has a single axis whatever the others' strides are.
pub(crate) struct Indexer {
    offset: usize,
    outer: SmallVec<[(usize, isize); 2]>,
    row_len: usize,
    step: isize,
    /// The strides of the program's last two axes.
    tile_steps: (isize, isize),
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
        let tile_steps = strides.last_chunk().map_or((0, 0), |&[down, across]| (down, across));
        Self { offset, outer: axes.collect(), row_len, step, tile_steps }
    }

    /// Whether consecutive points have consecutive offsets throughout.
    pub fn is_flat(&self) -> bool {
        self.outer.is_empty() && self.step == 1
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
        (block.rows == 1 && column + block.columns <= self.row_len)
            .then(|| self.offset_at(row, column))
    }

    /// The block's offsets, if they are consecutive.
    #[inline]
    pub fn consecutive(&self, block: Block) -> Option<Range<usize>> {
        if self.step != 1 {
            return None;
        }
        let first = self.within_row(block)?;
        Some(first..first + block.columns)
    }

    /// Copies the block's elements, of `size` bytes each, from `memory` to `out`.
    pub fn gather(&self, block: Block, size: usize, memory: &[u8], out: &mut [u8]) {
        let done = match size {
            _ if block.rows == 1 || self.tile_steps.0 != 1 => (0, 0),
            1 => self.transpose_squares::<u8, 16>(block, memory, out),
            2 => self.transpose_squares::<u16, 8>(block, memory, out),
            4 => self.transpose_squares::<u32, 4>(block, memory, out),
            8 => self.transpose_squares::<u64, 2>(block, memory, out),
            _ => (0, 0),
        };
        with_size!(size, T => self.gather_rest::<T>(block, done, cast_slice(memory), cast_slice_mut(out)));
    }

    /// Gathers the block but for its first `rows` × `columns`, which have been transposed already.
    fn gather_rest<T: Pod>(
        &self,
        block: Block,
        (rows, columns): (usize, usize),
        memory: &[T],
        values: &mut [T],
    ) {
        if self.has_short_rows(block) {
            return self.for_each_point(block, |offset, point| values[point] = memory[offset]);
        }
        self.for_each_run(block, |first, step, run| {
            let skipped = if run.start < rows * block.columns { columns } else { 0 };
            let first = advance(first, step, skipped);
            let values = &mut values[run][skipped..];
            match step {
                _ if values.is_empty() => {}
                0 if values.len() < 64 => values.fill(memory[first]),
                0 => dispatch!(narrow _ => values.fill(memory[first])),
                1 => {
                    if block.rows > 1 {
                        prefetch_run(memory.as_ptr(), self.row_ahead(first), values.len());
                    }
                    values.copy_from_slice(&memory[first..][..values.len()]);
                }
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

    /// The offset of the tile row to prefetch while the one at `first` is copied.
    #[inline]
    pub fn row_ahead(&self, first: usize) -> usize {
        advance(first, self.tile_steps.0, AHEAD)
    }

    /// Calls `visit` for each evenly spaced run of the block, with its first offset, its step, and
    /// which of the block's points it is.
    #[inline]
    pub fn for_each_run(&self, block: Block, mut visit: impl FnMut(usize, isize, Range<usize>)) {
        let (mut row, mut column) = self.split(block.start);
        let mut offset = self.offset_at(row, column);
        if block.rows > 1 {
            let (down, across) = self.tile_steps;
            let run = |row: usize| row * block.columns..(row + 1) * block.columns;
            return (0..block.rows)
                .for_each(|row| visit(advance(offset, down, row), across, run(row)));
        }
        // The row's index along each outer axis, innermost first.
        let mut counters = SmallVec::<[usize; 4]>::new();
        for &(len, _) in self.outer.iter().rev() {
            counters.push(row % len);
            row /= len;
        }
        let mut done = 0;
        let counters = &mut counters[..];
        let outer = &self.outer[..];
        while done < block.columns {
            let len = (self.row_len - column).min(block.columns - done);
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
        self.row_len <= SHORT_ROW && block.rows == 1 && block.columns > 4 * SHORT_ROW
    }

    /// Calls `visit` with the offset of each point of a block of one row, and which of them it is.
    #[inline]
    pub fn for_each_point(&self, block: Block, mut visit: impl FnMut(usize, usize)) {
        let mut outer = self.outer.clone();
        let (rows_in_run, down) = outer.pop().unwrap_or((1, 0));
        let row_starts = Self { outer, row_len: rows_in_run, step: down, ..*self };
        let (first_row, mut column) = self.split(block.start);
        let rows = Block::run(first_row, (column + block.columns).div_ceil(self.row_len));
        let mut point = 0;
        row_starts.for_each_run(rows, |first, down, run| {
            for row in 0..run.len() {
                let start = advance(first, down, row);
                let end = self.row_len.min(column + block.columns - point);
                for column in std::mem::take(&mut column)..end {
                    visit(advance(start, self.step, column), point);
                    point += 1;
                }
            }
        });
    }

    /// Gathers the whole squares of a tile whose columns are contiguous, transposing each in
    /// registers, and gives the rows and columns that this covered. `SIDE` elements make 128 bits.
    fn transpose_squares<T: Pod + SimdIntElement, const SIDE: usize>(
        &self,
        block: Block,
        memory: &[u8],
        values: &mut [u8],
    ) -> (usize, usize) {
        let memory = cast_slice(memory);
        let values = cast_slice_mut(values);
        dispatch!(narrow simd => self.transpose::<_, T, SIDE>(simd, block, memory, values))
    }

    #[inline(always)]
    fn transpose<S: Simd, T: Pod + SimdIntElement, const SIDE: usize>(
        &self,
        simd: S,
        block: Block,
        memory: &[T],
        values: &mut [T],
    ) -> (usize, usize) {
        type Line<T, S> = <<T as SimdIntElement>::Native<S> as SimdBase<S>>::Block;
        let (rows, columns) = (block.rows / SIDE * SIDE, block.columns / SIDE * SIDE);
        let corner = self.offset_of(block.start);
        for column in (0..columns).step_by(SIDE) {
            let mut sources = [&memory[..0]; SIDE];
            for (index, source) in sources.iter_mut().enumerate() {
                *source = &memory[advance(corner, self.tile_steps.1, column + index)..][..rows];
            }
            for index in 0..SIDE {
                let first = advance(corner, self.tile_steps.1, column + AHEAD.max(SIDE) + index);
                prefetch_run(memory.as_ptr(), first, rows);
            }
            for row in (0..rows).step_by(SIDE) {
                let mut lines = [Line::<T, S>::splat(simd, T::zeroed()); SIDE];
                for index in 0..SIDE {
                    lines[index] = Line::<T, S>::from_slice(simd, &sources[index][row..row + SIDE]);
                }
                for (index, line) in transpose(lines).iter().enumerate() {
                    line.store_slice(&mut values[(row + index) * block.columns + column..][..SIDE]);
                }
            }
        }
        (rows, columns)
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
