//! Finds a block of a program's points in one array's memory, and copies it in or out.

use std::ops::Range;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::program::Access;
use crate::driver::cpu::simd::{Simd, SimdBase, SimdIntElement, dispatch, prefetch_all, transpose};
use crate::layout::merged_axes;

/// A tile's lines are too short for the processor to fetch ahead, so we do, by this many.
const AHEAD: usize = 8;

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

/// An access with its axes merged by itself: a contiguous operand stays flat whatever the others are.
pub(crate) struct Walk {
    offset: u32,
    outer: SmallVec<[(u32, u32); 4]>,
    row_len: usize,
    step: u32,
    /// The strides of the program's last two axes.
    tile_steps: (u32, u32),
}

impl Walk {
    pub fn new(shape: &[u32], access: &Access<'_>) -> Self {
        let mut outer = merged_axes(shape.iter().copied().zip(access.strides.iter().copied()));
        let (row_len, step) = outer.pop().unwrap_or((1, 1));
        let tile_steps = (access.strides[shape.len().saturating_sub(2)], access.inner_stride());
        Self { offset: access.offset, outer, row_len: row_len as usize, step, tile_steps }
    }

    pub fn is_flat(&self) -> bool {
        self.outer.is_empty() && self.step == 1
    }

    /// After how many points the places repeat, if they are those of one broadcast row.
    pub fn period(&self) -> Option<usize> {
        match self.outer[..] {
            [] if self.step == 0 => Some(1),
            [(_, 0)] => Some(self.row_len),
            _ => None,
        }
    }

    pub fn repeats_along_rows(&self) -> bool {
        self.step == 0
    }

    pub fn row_len(&self) -> usize {
        self.row_len
    }

    /// The place of `point`, and how many points its row has from there on.
    #[inline]
    pub fn rest_of_row(&self, point: usize) -> (usize, usize) {
        let (row, column) = self.split(point);
        (self.place(row, column, |_| ()) as usize, self.row_len - column)
    }

    /// The block's places, if they are consecutive.
    #[inline]
    pub fn consecutive(&self, block: Block) -> Option<Range<usize>> {
        if block.rows > 1 || self.step != 1 {
            return None;
        }
        let (row, column) = self.split(block.start);
        let first = (column + block.columns <= self.row_len)
            .then(|| self.place(row, column, |_| ()))? as usize;
        Some(first..first + block.columns)
    }

    pub fn gather<T: Pod + SimdIntElement>(&self, block: Block, memory: &[T], values: &mut [T]) {
        let mut block_done = (0, 0);
        if block.rows > 1 && self.tile_steps.0 == 1 {
            block_done = dispatch!(narrow simd => if const { size_of::<T>() == 1 } {
                self.transpose::<_, T, 16>(simd, block, memory, values)
            } else if const { size_of::<T>() == 2 } {
                self.transpose::<_, T, 8>(simd, block, memory, values)
            } else if const { size_of::<T>() == 4 } {
                self.transpose::<_, T, 4>(simd, block, memory, values)
            } else {
                self.transpose::<_, T, 2>(simd, block, memory, values)
            });
        }
        self.for_each_run(block, |first, step, run| {
            let skipped = if run.start < block_done.0 * block.columns { block_done.1 } else { 0 };
            let (first, values) = (advance(first, step, skipped), &mut values[run][skipped..]);
            match step {
                _ if values.is_empty() => {}
                0 if values.len() < 64 => values.fill(memory[first as usize]),
                0 => dispatch!(narrow _ => values.fill(memory[first as usize])),
                1 => {
                    if block.rows > 1 {
                        prefetch_run(memory.as_ptr(), self.row_ahead(first), values.len());
                    }
                    values.copy_from_slice(&memory[first as usize..][..values.len()]);
                }
                u32::MAX => {
                    let backwards = memory[..=first as usize].iter().rev();
                    values.iter_mut().zip(backwards).for_each(|(value, &element)| *value = element);
                }
                _ => (0..).zip(values).for_each(|(index, value)| {
                    *value = memory[advance(first, step, index) as usize]
                }),
            }
        });
    }

    /// The place of a tile's row that will be wanted a little after the one at `first`.
    #[inline]
    pub fn row_ahead(&self, first: u32) -> u32 {
        advance(first, self.tile_steps.0, AHEAD)
    }

    /// Calls `visit` for each evenly spaced run of the block, with its first place, its step, and
    /// which of the block's points it is.
    #[inline]
    pub fn for_each_run(&self, block: Block, mut visit: impl FnMut(u32, u32, Range<usize>)) {
        let (row, mut column) = self.split(block.start);
        let mut counters = SmallVec::<[u32; 4]>::new();
        let mut place = self.place(row, column, |index| counters.push(index));
        if block.rows > 1 {
            let (down, across) = self.tile_steps;
            let run = |row: usize| row * block.columns..(row + 1) * block.columns;
            return (0..block.rows)
                .for_each(|row| visit(advance(place, down, row), across, run(row)));
        }
        let (mut done, counters, outer) = (0, &mut counters[..], &self.outer[..]);
        while done < block.columns {
            let len = (self.row_len - column).min(block.columns - done);
            visit(place, self.step, done..done + len);
            done += len;
            place = advance(place, self.step.wrapping_neg(), std::mem::take(&mut column));
            for (counter, &(len, stride)) in counters.iter_mut().zip(outer.iter().rev()) {
                (*counter, place) = (*counter + 1, place.wrapping_add(stride));
                if *counter < len {
                    break;
                }
                (*counter, place) = (0, place.wrapping_sub(len.wrapping_mul(stride)));
            }
        }
    }

    /// Gathers the whole squares of a tile whose columns are contiguous, turning each in registers,
    /// and gives the rows and columns that this covered. `SIDE` elements make 128 bits.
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
        let (row, column) = self.split(block.start);
        let corner = self.place(row, column, |_| ());
        for column in (0..columns).step_by(SIDE) {
            let mut sources = [&memory[..0]; SIDE];
            for (index, source) in sources.iter_mut().enumerate() {
                *source =
                    &memory[advance(corner, self.tile_steps.1, column + index) as usize..][..rows];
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

    #[inline]
    fn split(&self, point: usize) -> (u32, usize) {
        if self.outer.is_empty() {
            (0, point)
        } else {
            ((point / self.row_len) as u32, point % self.row_len)
        }
    }

    /// Also reports the row's index along each outer axis, innermost first.
    #[inline]
    fn place(&self, mut row: u32, column: usize, mut index_along: impl FnMut(u32)) -> u32 {
        let mut place = advance(self.offset, self.step, column);
        for &(len, stride) in self.outer.iter().rev() {
            index_along(row % len);
            (place, row) = (advance(place, stride, (row % len) as usize), row / len);
        }
        place
    }
}

#[inline(always)]
pub(crate) fn advance(place: u32, step: u32, count: usize) -> u32 {
    place.wrapping_add(step.wrapping_mul(count as u32))
}

/// Starts to fetch `len` elements from place `first`, which need not be within `memory`.
#[inline(always)]
pub(crate) fn prefetch_run<T>(memory: *const T, first: u32, len: usize) {
    prefetch_all(std::ptr::slice_from_raw_parts(memory.wrapping_add(first as usize), len));
}
