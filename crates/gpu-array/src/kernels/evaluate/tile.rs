//! Reading an operand that is transposed against a program's last two axes.
//!
//! A tile of it is transposed into a buffer that stays in the second-level cache. The program then
//! runs along the tile's rows, and reads its other operands in place.

use bytemuck::Pod;

use super::indexer::{Block, prefetch_run};
use crate::driver::internal::simd::{Simd, SimdBase, SimdIntElement, dispatch, transpose};
use crate::driver::internal::threads::chunk_ranges;
use crate::dtype::with_size;
use crate::layout::advance;

/// Rows shorter than this are run several at a time, since each block has a fixed cost.
const MIN_SEPARATE_ROW: usize = 128;
/// The elements between longer rows in the buffer, which spread a column over the cache's sets.
const PADDING: usize = 16;
/// How many columns ahead the operand is prefetched. They are too short for the hardware prefetcher.
const AHEAD: usize = 8;

/// A rectangle of a program's last two axes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tile {
    /// The first point, counted in row-major order.
    pub start: usize,
    pub rows: usize,
    pub columns: usize,
    /// The length of the program's last axis.
    pub row_len: usize,
}

impl Tile {
    /// Whether the rows are short and whole, and so follow one another in the buffer too.
    fn is_packed(self) -> bool {
        self.columns == self.row_len && self.columns < MIN_SEPARATE_ROW
    }

    /// The elements from one row of the buffer to the next.
    fn pitch(self) -> usize {
        if self.is_packed() { self.columns } else { self.columns + PADDING }
    }

    pub fn buffer_len(self) -> usize {
        self.rows * self.pitch()
    }

    /// The tile's points, in blocks of whole rows. `capacity` is at least a row.
    pub fn blocks(self, capacity: usize) -> impl Iterator<Item = Block> {
        let rows_in_block = if self.is_packed() { capacity / self.columns } else { 1 };
        chunk_ranges(0..self.rows, rows_in_block).map(move |rows| {
            Block::run(self.start + rows.start * self.row_len, rows.len() * self.columns)
        })
    }

    /// Where one of the [`blocks`](Self::blocks) starts in the buffer.
    #[inline]
    pub fn position(self, block: Block) -> usize {
        (block.start - self.start) / self.row_len * self.pitch()
    }

    /// Fills `buffer` from `memory`, whose elements have `size` bytes. There the tile's columns are
    /// contiguous and `step` apart, and the first starts at `corner`.
    pub fn load(
        self,
        size: usize,
        memory: &[u8],
        (corner, step): (usize, isize),
        buffer: &mut [u8],
    ) {
        let columns = Columns { memory, corner, step };
        let buffer = &mut buffer[..self.buffer_len() * size];
        let done = match size {
            1 => dispatch!(narrow simd => self.load_squares::<_, u8, 16>(simd, columns, buffer)),
            2 => dispatch!(narrow simd => self.load_squares::<_, u16, 8>(simd, columns, buffer)),
            4 => dispatch!(narrow simd => self.load_squares::<_, u32, 4>(simd, columns, buffer)),
            8 => dispatch!(narrow simd => self.load_squares::<_, u64, 2>(simd, columns, buffer)),
            _ => (0, 0),
        };
        with_size!(size, T => self.load_edges::<T>(done, columns, bytemuck::cast_slice_mut(buffer)));
    }

    /// Transposes the whole squares in registers, and gives the rows and columns that this covered.
    /// `SIDE` elements make 128 bits.
    #[inline(always)]
    fn load_squares<S: Simd, T: Pod + SimdIntElement, const SIDE: usize>(
        self,
        simd: S,
        source: Columns<'_>,
        buffer: &mut [u8],
    ) -> (usize, usize) {
        type Line<T, S> = <<T as SimdIntElement>::Native<S> as SimdBase<S>>::Block;
        let memory: &[T] = bytemuck::cast_slice(source.memory);
        let buffer: &mut [T] = bytemuck::cast_slice_mut(buffer);
        let rows = self.rows / SIDE * SIDE;
        let columns = self.columns / SIDE * SIDE;
        let pitch = self.pitch();
        assert!(columns <= pitch && rows * pitch <= buffer.len());
        for column in (0..columns).step_by(SIDE) {
            let mut sources = [&memory[..0]; SIDE];
            for (index, elements) in sources.iter_mut().enumerate() {
                *elements = &memory[source.start(column + index)..][..rows];
                prefetch_run(memory.as_ptr(), source.start(column + AHEAD.max(SIDE) + index), rows);
            }
            for row in (0..rows).step_by(SIDE) {
                let mut lines = [Line::<T, S>::splat(simd, T::zeroed()); SIDE];
                for index in 0..SIDE {
                    // SAFETY: the column has `rows` elements, which is a multiple of `SIDE`.
                    let elements = unsafe { sources[index].get_unchecked(row..row + SIDE) };
                    lines[index] = Line::<T, S>::from_slice(simd, elements);
                }
                for (index, line) in transpose(lines).iter().enumerate() {
                    let at = (row + index) * pitch + column;
                    // SAFETY: the square is within `rows` × `columns`, which the buffer holds.
                    line.store_slice(unsafe { buffer.get_unchecked_mut(at..at + SIDE) });
                }
            }
        }
        (rows, columns)
    }

    /// Copies the elements outside the first `rows` × `columns`.
    fn load_edges<T: Pod>(
        self,
        (rows, columns): (usize, usize),
        source: Columns<'_>,
        buffer: &mut [T],
    ) {
        let memory: &[T] = bytemuck::cast_slice(source.memory);
        let pitch = self.pitch();
        let first_column = if rows == self.rows { columns } else { 0 };
        for column in first_column..self.columns {
            let elements = &memory[source.start(column)..][..self.rows];
            let first_row = if column < columns { rows } else { 0 };
            for row in first_row..self.rows {
                buffer[row * pitch + column] = elements[row];
            }
        }
    }
}

/// Where a tile's columns are in an operand's memory.
#[derive(Clone, Copy)]
struct Columns<'a> {
    memory: &'a [u8],
    corner: usize,
    step: isize,
}

impl Columns<'_> {
    #[inline(always)]
    fn start(self, column: usize) -> usize {
        advance(self.corner, self.step, column)
    }
}
