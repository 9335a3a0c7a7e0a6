//! Finds a block of a program's points in one array's memory, and copies it in or out.

use std::ops::Range;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::program::Access;
use crate::driver::cpu::simd::{Simd, SimdBase, SimdIntElement, dispatch};
use crate::layout::merged_axes;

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

    /// The place of all of the block's points, if they have only one.
    #[inline]
    pub fn single_place(&self, block: Block) -> Option<u32> {
        let (row, column) = self.split(block.start);
        let within_row = block.rows == 1 && column + block.columns <= self.row_len;
        (self.step == 0 && within_row).then(|| self.place(row, column, |_| ()))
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
            block_done = dispatch!(simd => self.transpose(simd, block, memory, values));
        }
        self.for_each_run(block, |first, step, run| {
            let skipped = if run.start < block_done.0 * block.columns { block_done.1 } else { 0 };
            let (first, values) = (advance(first, step, skipped), &mut values[run][skipped..]);
            match step {
                _ if values.is_empty() => {}
                0 if values.len() < 64 => values.fill(memory[first as usize]),
                0 => dispatch!(_ => values.fill(memory[first as usize])),
                1 => values.copy_from_slice(&memory[first as usize..][..values.len()]),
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
    /// and gives the rows and columns that this covered.
    #[inline(always)]
    fn transpose<S: Simd, T: Pod + SimdIntElement>(
        &self,
        simd: S,
        block: Block,
        memory: &[T],
        values: &mut [T],
    ) -> (usize, usize) {
        type Line<T, S> = <<T as SimdIntElement>::Native<S> as SimdBase<S>>::Block;
        let side = Line::<T, S>::LEN;
        let (rows, columns) = (block.rows / side * side, block.columns / side * side);
        let (row, column) = self.split(block.start);
        let corner = self.place(row, column, |_| ());
        for column in (0..columns).step_by(side) {
            let mut sources = [&memory[..0]; 16];
            for (index, source) in sources[..side].iter_mut().enumerate() {
                *source =
                    &memory[advance(corner, self.tile_steps.1, column + index) as usize..][..rows];
            }
            for row in (0..rows).step_by(side) {
                let mut lines = [Line::<T, S>::splat(simd, T::zeroed()); 16];
                for index in 0..side {
                    lines[index] = Line::<T, S>::from_slice(simd, &sources[index][row..row + side]);
                }
                // Each perfect shuffle moves one bit of the row number into the column number.
                for _ in 0..side.ilog2() {
                    let before = lines;
                    for index in 0..side / 2 {
                        (lines[2 * index], lines[2 * index + 1]) =
                            before[index].interleave(before[index + side / 2]);
                    }
                }
                for (index, line) in lines[..side].iter().enumerate() {
                    line.store_slice(&mut values[(row + index) * block.columns + column..][..side]);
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
