//! The matrix product on one thread (Goto and van de Geijn). Blocks of both factors are packed into
//! buffers that stay in cache, and a tile of the result is summed in registers.

use std::cell::Cell;
use std::ops::Range;

use super::lookahead::{Stream, Upcoming};
use super::transpose::copy;
use super::vector::{load, store};
use super::{MatMut, MatRef, Scalar, thin};
use crate::Triangle;
use crate::driver::internal::Aligned;
use crate::driver::internal::simd::{self, Simd, SimdBase, SimdFloat, dispatch, prefetch};

/// The columns of a tile. With two vectors of rows it fills 16 registers, and with four, 32.
pub const TILE_COLUMNS: usize = 6;
/// The last tile may have only this many, which is what a power of two leaves over.
const NARROW_TILE_COLUMNS: usize = 4;
/// The block size along the inner dimension, in bytes. The columns of `B` for one tile then fill a
/// third of the L1 cache.
const DEPTH_BYTES: usize = 2048;
/// The elements of padding between the packed columns of `B`, which spread them over the cache's
/// sets.
const PADDING: usize = 16;
/// The packed block of `A` should stay in the L2 cache, and that of `B` in the L3.
const A_BYTES: usize = 256 << 10;
const B_COLUMNS: usize = 176 * TILE_COLUMNS;
/// With up to this many rows or columns, a product is limited by reading its larger factor from
/// memory, which is quickest in long runs.
const SKINNY: usize = 48;
/// With up to this many rows, contiguous columns of `B` are read too seldom to be worth packing.
const FEW_ROWS: usize = 1024;
/// A `B` within this many bytes stays in the L1 cache however it is stored.
const L1_BYTES: usize = 16 << 10;
/// Up to this many multiplications take less time than setting up for vectors.
const TINY: usize = 128;
/// With fewer rows, columns or terms than this, a product is not limited by the width of vectors.
const LARGE: usize = 24;

/// The terms in one pass of a tile's loop.
const UNROLL: usize = 4;

thread_local! {
    static SCRATCH: Cell<Aligned<u8>> = Cell::default();
}

/// Lends this thread's scratch space, which starts on a cache line and holds anything.
#[inline]
pub fn with_scratch<T: Scalar, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    let mut bytes = SCRATCH.take();
    bytes.resize(len * size_of::<T>()).expect("the kernels' blocks are a few megabytes at most");
    let result = work(bytemuck::cast_slice_mut(&mut bytes));
    SCRATCH.set(bytes);
    result
}

/// Whether a product is added to its destination, or replaces it.
#[derive(Clone, Copy, PartialEq)]
pub enum Accum {
    Add,
    Replace,
}

/// `m, k, n, alpha, a, b, beta, c`, with a row stride and a column stride after each matrix.
#[rustfmt::skip]
pub type Gemm<T> =
    unsafe fn(usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize);

/// `c = alpha · a · b`, or `c += alpha · a · b`.
pub fn multiply<T: Scalar>(
    mut c: MatMut<'_, T>,
    accumulate: Accum,
    alpha: T,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    let (m, n) = c.shape();
    let k = a.ncols();
    assert!(a.nrows() == m && b.shape() == (k, n));
    if (m * n).saturating_mul(k) <= TINY {
        for j in 0..n {
            for i in 0..m {
                let sum = (0..k).fold(T::ZERO, |sum, term| sum + a[(i, term)] * b[(term, j)]);
                c[(i, j)] =
                    alpha * sum + if accumulate == Accum::Add { c[(i, j)] } else { T::ZERO };
            }
        }
    } else if thin::is_suitable(a, b) {
        thin::multiply(c, accumulate, alpha, a, b);
    } else if m.min(n).min(k) >= LARGE && simd::has_unused_wider_vectors() {
        let beta = if accumulate == Accum::Add { T::ONE } else { T::ZERO };
        let [(a, a_row, a_col), (b, b_row, b_col), (c, c_row, c_col)] =
            [a, b, c.rb()].map(|view| {
                (view.address(0, 0), view.row_stride() as isize, view.col_stride() as isize)
            });
        // SAFETY: these are the views' own shapes and strides, and `c` is borrowed mutably.
        unsafe { T::GEMM(m, k, n, alpha, a, a_row, a_col, b, b_row, b_col, beta, c, c_row, c_col) }
    } else {
        Update { accumulate, alpha, part: None }.run(c, a, b);
    }
}

/// `c -= a · b` on and below the diagonal.
pub fn subtract_lower<T: Scalar>(c: MatMut<'_, T>, a: MatRef<'_, T>, b: MatRef<'_, T>) {
    Update { accumulate: Accum::Add, alpha: -T::ONE, part: Some(Triangle::Lower) }.run(c, a, b);
}

/// How a product is written: its scale, and the triangle of the destination to update, if not all.
#[derive(Clone, Copy)]
struct Update<T> {
    accumulate: Accum,
    alpha: T,
    part: Option<Triangle>,
}

impl<T: Scalar> Update<T> {
    fn run(self, c: MatMut<'_, T>, a: MatRef<'_, T>, b: MatRef<'_, T>) {
        if c.row_stride() != 1 && c.col_stride() == 1 {
            let flipped = Self { part: self.part.map(Triangle::flipped), ..self };
            return flipped.run(c.transpose(), b.transpose(), a.transpose());
        }
        let in_place = b.row_stride() == 1 && c.nrows() <= FEW_ROWS
            || b.nrows() * b.row_stride() + b.ncols() * b.col_stride() <= L1_BYTES / size_of::<T>();
        let (depth, a_len) = block_sizes(c.shape(), a, in_place);
        let b_len = if in_place { 0 } else { packed_ld(depth) * c.ncols().min(B_COLUMNS) };
        with_scratch(a_len + b_len, |scratch| {
            let copies = scratch.split_at_mut(a_len).into();
            dispatch!(simd => self.choose_tile_height(simd, c, a, b, depth, copies));
        });
    }

    #[inline(always)]
    fn choose_tile_height<S: Simd>(
        self,
        simd: S,
        c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        depth: usize,
        copies: [&mut [T]; 2],
    ) {
        if c.nrows() <= <T::Native<S>>::LEN * simd::registers::<S>() / 16 {
            self.by_blocks::<S, 1>(simd, c, a, b, depth, copies);
        } else if const { simd::registers::<S>() >= 32 } {
            self.by_blocks::<S, 4>(simd, c, a, b, depth, copies);
        } else {
            self.by_blocks::<S, 2>(simd, c, a, b, depth, copies);
        }
    }

    /// A tile is `V` vectors tall. `B` is packed, or read in place if its buffer is empty.
    #[inline(always)]
    fn by_blocks<S: Simd, const V: usize>(
        self,
        simd: S,
        mut c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        depth: usize,
        [a_packed, b_packed]: [&mut [T]; 2],
    ) {
        let height = V * <T::Native<S>>::LEN;
        let max_rows = a_packed.len() / depth / height * height;
        for columns in even_ranges(c.ncols(), B_COLUMNS, TILE_COLUMNS) {
            for terms in even_ranges(a.ncols(), depth, 1) {
                let update = Self {
                    accumulate: if terms.start == 0 { self.accumulate } else { Accum::Add },
                    ..self
                };
                let passes = terms.len() / UNROLL;
                let next_terms = terms.end..a.ncols().min(terms.end + terms.len());
                let mut block = b.get(terms.clone(), columns.clone());
                if !b_packed.is_empty() {
                    copy(MatMut::new(b_packed, block.shape(), packed_ld(depth)), block);
                    block = MatRef::new(b_packed, block.shape(), packed_ld(depth));
                }

                for rows in even_ranges(c.nrows(), max_rows, height) {
                    pack_strips(a_packed, a.get(rows.clone(), terms.clone()), height);
                    let next_a = if rows.end < c.nrows() {
                        a.get(rows.end..c.nrows().min(rows.end + rows.len()), terms.clone())
                    } else {
                        a.get(..c.nrows().min(max_rows), next_terms.clone())
                    };
                    let mut next_a = Upcoming::new(next_a, passes);
                    for j in columns.clone().step_by(TILE_COLUMNS) {
                        let panel = block.get(.., j - columns.start..);
                        let c = c.rb_mut();
                        update.tiles::<S, V>(
                            simd,
                            c,
                            (rows.clone(), j),
                            a_packed,
                            panel,
                            &mut next_a,
                        );
                    }
                }
            }
        }
    }

    /// The rows to write in column `j` of a destination that has `rows` rows.
    #[inline(always)]
    fn written_rows(self, j: usize, rows: usize) -> Range<usize> {
        match self.part {
            None => 0..rows,
            Some(Triangle::Lower) => j..rows,
            Some(Triangle::Upper) => 0..rows.min(j + 1),
        }
    }

    /// Computes the tiles in `rows` whose first column is `j`. `strips` has a packed strip of `A`
    /// for each. They prefetch parts of the `upcoming` block as they go.
    #[inline(always)]
    fn tiles<S: Simd, const V: usize>(
        self,
        simd: S,
        mut c: MatMut<'_, T>,
        (rows, j): (Range<usize>, usize),
        strips: &[T],
        b: MatRef<'_, T>,
        upcoming: &mut Upcoming,
    ) {
        assert!(c.row_stride() == 1 && j < c.ncols());
        let lanes = <T::Native<S>>::LEN;
        let width = TILE_COLUMNS.min(c.ncols() - j);
        let height = V * lanes;
        let strip_len = V * lanes * b.nrows();
        let [first, last] =
            [self.written_rows(j, c.nrows()), self.written_rows(j + width - 1, c.nrows())];
        let alpha = <T::Native<S>>::splat(simd, self.alpha);
        for (strip, i) in rows.step_by(height).enumerate() {
            if i + height <= first.start || i >= last.end {
                continue;
            }
            for offset in 0..TILE_COLUMNS {
                let top = c.address(i, j + offset);
                for line in 0..height * size_of::<T>() / 64 {
                    prefetch(top.wrapping_byte_add(64 * line));
                }
                prefetch(top.wrapping_add(height - 1));
            }
            let a = &strips[strip * strip_len..][..strip_len];
            let idle = Stream::idle(a.as_ptr());
            let streams = [(); 2].map(|()| upcoming.next().unwrap_or(idle));
            // With a known step, the loop's addresses all fit the registers.
            let sums = match b.row_stride() {
                1 if width <= NARROW_TILE_COLUMNS => {
                    let narrow =
                        sum_tile::<S, T, V, NARROW_TILE_COLUMNS, 2>(simd, a, b, 1, streams);
                    let mut sums = [narrow[0]; TILE_COLUMNS];
                    sums[..NARROW_TILE_COLUMNS].copy_from_slice(&narrow);
                    sums
                }
                1 => sum_tile::<S, T, V, TILE_COLUMNS, 2>(simd, a, b, 1, streams),
                step => sum_tile::<S, T, V, TILE_COLUMNS, 2>(simd, a, b, step, streams),
            };

            // The vectors that are written whole in every column.
            let whole = if i < last.start { 0 } else { first.end.saturating_sub(i) / lanes };
            for (offset, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    if offset < width && vector < whole {
                        let top = c.address(i + vector * lanes, j + offset);
                        // SAFETY: these rows and this column are within `c`, which is stored by columns.
                        let target = unsafe { std::slice::from_raw_parts_mut(top, lanes) };
                        let value = match self.accumulate {
                            Accum::Add => {
                                sum.mul_add(alpha, <T::Native<S>>::from_slice(simd, target))
                            }
                            Accum::Replace => sum * alpha,
                        };
                        value.store_slice(target);
                    }
                }
            }
            let rest = i + whole * lanes..last.end.min(i + height);
            if !rest.is_empty() {
                let mut spilled = [[T::ZERO; 64]; TILE_COLUMNS];
                for (sums, spilled) in sums.into_iter().zip(&mut spilled) {
                    store::<S, T, V>(sums, spilled);
                }
                self.write_edge(c.rb_mut(), rest, j, &spilled[..width], i);
            }
        }
    }

    /// Writes `rows` of a partial tile, whose `sums` start at `(top, j)`.
    #[inline(never)]
    fn write_edge(
        self,
        mut c: MatMut<'_, T>,
        rows: Range<usize>,
        j: usize,
        sums: &[[T; 64]],
        top: usize,
    ) {
        for (j, sums) in (j..).zip(sums) {
            let written_rows = self.written_rows(j, c.nrows());
            let column = c.column_mut(j);
            for i in rows.start.max(written_rows.start)..rows.end.min(written_rows.end) {
                let old = if self.accumulate == Accum::Add { column[i] } else { T::ZERO };
                column[i] = self.alpha * sums[i - top] + old;
            }
        }
    }
}

/// The block size along the inner dimension, and the elements in a packed block of `A`. For a
/// factorisation's update they never depend on the update's width, which varies with the thread
/// count.
fn block_sizes<T>(
    (rows, columns): (usize, usize),
    a: MatRef<'_, T>,
    b_in_place: bool,
) -> (usize, usize) {
    // The deepest block of `A` must still hold a strip of the tallest tile: four vectors of 64 bytes.
    const { assert!(A_BYTES / (2 * DEPTH_BYTES / size_of::<T>()) >= 4 * 64) };
    let usual = DEPTH_BYTES / size_of::<T>();
    let (depth, a_bytes) = if rows <= SKINNY && b_in_place {
        (2 * usual, A_BYTES)
    } else if columns <= SKINNY && rows > FEW_ROWS && a.row_stride() == 1 && a.ncols() > usual {
        // Each block of `A` is used so briefly that the next is being prefetched all the time, and
        // the cache must hold both.
        (if columns <= SKINNY / 2 { usual / 8 } else { usual / 4 }, A_BYTES / 4)
    } else {
        (usual, A_BYTES)
    };
    (depth.min(a.ncols()).max(1), a_bytes / size_of::<T>())
}

/// The leading dimension of the packed block of `B`.
fn packed_ld(depth: usize) -> usize {
    depth.next_multiple_of(2 * PADDING) + PADDING
}

/// Multiplies a packed strip, `V` vectors tall, by the first `N` columns of `b`. If `b` has fewer,
/// its last column is repeated. `step` is the row stride of `b`. The `streams` are prefetched
/// meanwhile.
#[inline(always)]
pub fn sum_tile<S: Simd, T: Scalar, const V: usize, const N: usize, const STREAMS: usize>(
    simd: S,
    a: &[T],
    b: MatRef<'_, T>,
    step: usize,
    mut streams: [Stream; STREAMS],
) -> [[T::Native<S>; V]; N] {
    let height = V * <T::Native<S>>::LEN;
    assert!(a.len() == height * b.nrows() && b.ncols() > 0 && step == b.row_stride());
    let mut sums = [[<T::Native<S>>::splat(simd, T::ZERO); V]; N];
    let mut columns = [std::ptr::null(); N];
    for (j, column) in columns.iter_mut().enumerate() {
        *column = b.address(0, j.min(b.ncols() - 1));
    }
    let mut groups = a.chunks_exact(UNROLL * height);
    let mut offset = 0;
    // SAFETY: `a` has a term for each row of `b`, so `offset` is that of a row.
    unsafe {
        for a in &mut groups {
            for stream in &mut streams {
                prefetch(stream.start);
                stream.start = stream.start.wrapping_add(stream.step);
            }
            for term in 0..UNROLL {
                add_term::<S, T, V, N>(simd, &mut sums, &a[term * height..], columns, offset);
                offset += step;
            }
        }
        for a in groups.remainder().chunks_exact(height) {
            add_term::<S, T, V, N>(simd, &mut sums, a, columns, offset);
            offset += step;
        }
    }
    sums
}

/// # Safety
///
/// Each of `columns` can be read at `offset`.
#[inline(always)]
unsafe fn add_term<S: Simd, T: Scalar, const V: usize, const N: usize>(
    simd: S,
    sums: &mut [[T::Native<S>; V]; N],
    a: &[T],
    columns: [*const T; N],
    offset: usize,
) {
    let a = load::<S, T, V>(simd, a);
    for j in 0..N {
        // SAFETY: the caller's obligation.
        let b = <T::Native<S>>::splat(simd, unsafe { *columns[j].add(offset) });
        for i in 0..V {
            sums[j][i] = a[i].mul_add(b, sums[j][i]);
        }
    }
}

/// Packs `a` as consecutive column-major strips of `height` rows. The last strip is padded with
/// zeros, because stale values might be subnormal, which is slow.
#[inline(always)]
pub fn pack_strips<T: Scalar>(to: &mut [T], a: MatRef<'_, T>, height: usize) {
    /// Columns read side by side: few enough for the processor to see each as a stream.
    const STREAMS: usize = 8;
    let (rows, depth) = a.shape();
    let whole = if a.row_stride() == 1 { rows / height } else { 0 };
    for first in (0..depth).step_by(STREAMS) {
        for (strip, to) in to.chunks_exact_mut(height * depth).take(whole).enumerate() {
            for (j, to) in
                (first..first + STREAMS).zip(to[first * height..].chunks_exact_mut(height))
            {
                to.copy_from_slice(&a.column(j)[strip * height..][..height]);
            }
        }
    }
    for (top, to) in (0..rows).step_by(height).zip(to.chunks_exact_mut(height * depth)).skip(whole)
    {
        if top + height > rows {
            to.fill(T::ZERO);
        }
        let from = a.get(top..rows.min(top + height), ..);
        let to = MatMut::new(to, (height, depth), height);
        copy(to.get(..from.nrows(), ..), from);
    }
}

/// Cuts `0..len` into nearly equal ranges of at most `max_len`, which start at multiples of `alignment`.
fn even_ranges(len: usize, max_len: usize, alignment: usize) -> impl Iterator<Item = Range<usize>> {
    let step = if len <= max_len {
        max_len
    } else {
        len.div_ceil(len.div_ceil(max_len)).next_multiple_of(alignment)
    };
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
