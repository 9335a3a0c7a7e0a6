//! The matrix product on one thread (Goto and van de Geijn). Blocks of both factors are copied to
//! where they stay in cache, and a tile of the result is summed in registers.

use std::cell::Cell;
use std::ops::Range;

use super::transpose::copy;
use super::vector::{load, store};
use super::{MatMut, MatRef, Scalar, thin};
use crate::Triangle;
use crate::driver::cpu::Aligned;
use crate::driver::cpu::simd::{self, Simd, SimdBase, SimdFloat, dispatch, prefetch};

/// The columns of a tile. With two vectors of rows it fills 16 registers, and with four, 32.
pub const TILE_COLUMNS: usize = 6;
/// The bytes of each column of `B` that are summed at a time. A tile's then fill a third of the L1 cache.
const DEPTH_BYTES: usize = 2048;
/// What lies between the copied columns of `B`, to spread them over the cache's sets.
const GAP: usize = 16;
/// The copied block of `A` is to stay in the L2 cache, and that of `B` in the L3.
const A_BYTES: usize = 256 << 10;
const B_COLUMNS: usize = 176 * TILE_COLUMNS;
/// Up to this many rows or columns, a product waits for memory to deliver its larger factor, which
/// it does best in long runs.
const SKINNY: usize = 48;
/// With up to this many rows, contiguous columns of `B` are read too seldom to repay a copy.
const FEW_ROWS: usize = 1024;
/// A `B` within this many bytes stays in the L1 cache however it is stored.
const NEAR_BYTES: usize = 16 << 10;
/// Up to this many multiplications take less time than setting up for vectors.
const TINY: usize = 128;
/// With fewer rows, columns or terms than this, a product is not limited by the width of vectors.
const LARGE: usize = 24;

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

/// What becomes of the values that a product's result had.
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
    let ((m, n), k) = (c.shape(), a.ncols());
    assert!(a.nrows() == m && b.shape() == (k, n));
    if (m * n).saturating_mul(k) <= TINY {
        for j in 0..n {
            for i in 0..m {
                let sum = (0..k).fold(T::ZERO, |sum, term| sum + a[(i, term)] * b[(term, j)]);
                c[(i, j)] =
                    alpha * sum + if accumulate == Accum::Add { c[(i, j)] } else { T::ZERO };
            }
        }
    } else if thin::suits(a, b) {
        thin::multiply(c, accumulate, alpha, a, b);
    } else if m.min(n).min(k) >= LARGE && simd::may_be_outmatched() {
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

/// What a product does to its result.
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
            || b.nrows() * b.row_stride() + b.ncols() * b.col_stride()
                <= NEAR_BYTES / size_of::<T>();
        let depth = depth(c.shape(), a, in_place);
        let a_len = A_BYTES / size_of::<T>();
        let b_len = if in_place { 0 } else { pitch(depth) * c.ncols().min(B_COLUMNS) };
        with_scratch(a_len + b_len, |scratch| {
            let copies = scratch.split_at_mut(a_len).into();
            dispatch!(simd => self.by_fitting_tiles(simd, c, a, b, depth, copies));
        });
    }

    #[inline(always)]
    fn by_fitting_tiles<S: Simd>(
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

    /// A tile is `V` vectors tall. `B` is copied unless there is no space for it.
    #[inline(always)]
    fn by_blocks<S: Simd, const V: usize>(
        self,
        simd: S,
        mut c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        depth: usize,
        [a_copy, b_copy]: [&mut [T]; 2],
    ) {
        let height = V * <T::Native<S>>::LEN;
        let most_rows = a_copy.len() / depth / height * height;
        for columns in shares(c.ncols(), B_COLUMNS, TILE_COLUMNS) {
            for terms in shares(a.ncols(), depth, 1) {
                let update = Self {
                    accumulate: if terms.start == 0 { self.accumulate } else { Accum::Add },
                    ..self
                };
                let mut b = b.get(terms.clone(), columns.clone());
                if !b_copy.is_empty() {
                    copy(MatMut::new(b_copy, b.shape(), pitch(depth)), b);
                    b = MatRef::new(b_copy, b.shape(), pitch(depth));
                }

                for rows in shares(c.nrows(), most_rows, height) {
                    copy_strips(a_copy, a.get(rows.clone(), terms.clone()), height);
                    for j in columns.clone().step_by(TILE_COLUMNS) {
                        let b = b.get(.., j - columns.start..);
                        update.tiles::<S, V>(simd, c.rb_mut(), rows.clone(), j, a_copy, b);
                    }
                }
            }
        }
    }

    /// The rows that are written in column `j` of `rows`.
    #[inline(always)]
    fn written(self, j: usize, rows: usize) -> Range<usize> {
        match self.part {
            None => 0..rows,
            Some(Triangle::Lower) => j..rows,
            Some(Triangle::Upper) => 0..rows.min(j + 1),
        }
    }

    /// The tiles in `rows` whose first column is `j`. `strips` has a strip of `A` for each.
    #[inline(always)]
    fn tiles<S: Simd, const V: usize>(
        self,
        simd: S,
        mut c: MatMut<'_, T>,
        rows: Range<usize>,
        j: usize,
        strips: &[T],
        b: MatRef<'_, T>,
    ) {
        assert!(c.row_stride() == 1 && j < c.ncols());
        let (lanes, width) = (<T::Native<S>>::LEN, TILE_COLUMNS.min(c.ncols() - j));
        let (height, strip_len) = (V * lanes, V * lanes * b.nrows());
        let [first, last] = [self.written(j, c.nrows()), self.written(j + width - 1, c.nrows())];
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
            // With a known step, the loop's addresses all fit the registers.
            let sums = match b.row_stride() {
                1 => sum_tile::<S, T, V, TILE_COLUMNS>(simd, a, b, 1),
                step => sum_tile::<S, T, V, TILE_COLUMNS>(simd, a, b, step),
            };

            // The vectors that are written whole in every column.
            let whole = if i < last.start { 0 } else { first.end.saturating_sub(i) / lanes };
            for (offset, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    if offset < width && vector < whole {
                        let top = c.address(i + vector * lanes, j + offset);
                        // SAFETY: these rows and this column are within `c`, which is stored by columns.
                        let place = unsafe { std::slice::from_raw_parts_mut(top, lanes) };
                        let value = match self.accumulate {
                            Accum::Add => {
                                sum.mul_add(alpha, <T::Native<S>>::from_slice(simd, place))
                            }
                            Accum::Replace => sum * alpha,
                        };
                        value.store_slice(place);
                    }
                }
            }
            let rest = i + whole * lanes..last.end.min(i + height);
            if !rest.is_empty() {
                let mut spilled = [[T::ZERO; 64]; TILE_COLUMNS];
                for (sums, spilled) in sums.into_iter().zip(&mut spilled) {
                    store::<S, T, V>(sums, spilled);
                }
                self.write(c.rb_mut(), rest, j, &spilled[..width], i);
            }
        }
    }

    /// `rows` of a tile at an edge, whose `sums` start at `(top, j)`.
    #[inline(never)]
    fn write(
        self,
        mut c: MatMut<'_, T>,
        rows: Range<usize>,
        j: usize,
        sums: &[[T; 64]],
        top: usize,
    ) {
        for (j, sums) in (j..).zip(sums) {
            let (written, column) = (self.written(j, c.nrows()), c.column_mut(j));
            for i in rows.start.max(written.start)..rows.end.min(written.end) {
                let old = if self.accumulate == Accum::Add { column[i] } else { T::ZERO };
                column[i] = self.alpha * sums[i - top] + old;
            }
        }
    }
}

/// The terms to sum at a time. Those of a factorisation's update are never cut by its width, which
/// varies with the thread count.
fn depth<T>((rows, columns): (usize, usize), a: MatRef<'_, T>, b_in_place: bool) -> usize {
    // The deepest block of `A` must still hold a strip of the tallest tile: four vectors of 64 bytes.
    const { assert!(A_BYTES / (2 * DEPTH_BYTES / size_of::<T>()) >= 4 * 64) };
    let usual = DEPTH_BYTES / size_of::<T>();
    let depth = if rows <= SKINNY && b_in_place {
        2 * usual
    } else if columns <= SKINNY && rows > FEW_ROWS && a.row_stride() == 1 && a.ncols() > usual {
        usual / 8
    } else {
        usual
    };
    depth.min(a.ncols()).max(1)
}

/// The step between the copied columns of `B`.
fn pitch(depth: usize) -> usize {
    depth.next_multiple_of(2 * GAP) + GAP
}

/// A strip of `V` vectors times the first `N` columns of `b`, whose last stands in for any it lacks.
/// `step` is the row stride of `b`.
#[inline(always)]
pub fn sum_tile<S: Simd, T: Scalar, const V: usize, const N: usize>(
    simd: S,
    a: &[T],
    b: MatRef<'_, T>,
    step: usize,
) -> [[T::Native<S>; V]; N] {
    const UNROLL: usize = 4;
    let height = V * <T::Native<S>>::LEN;
    assert!(a.len() == height * b.nrows() && b.ncols() > 0 && step == b.row_stride());
    let mut sums = [[<T::Native<S>>::splat(simd, T::ZERO); V]; N];
    let mut columns = [std::ptr::null(); N];
    for (j, column) in columns.iter_mut().enumerate() {
        *column = b.address(0, j.min(b.ncols() - 1));
    }
    let (mut groups, mut place) = (a.chunks_exact(UNROLL * height), 0);
    // SAFETY: `a` has a term for each row of `b`, so `place` is that of a row.
    unsafe {
        for a in &mut groups {
            for term in 0..UNROLL {
                add_term::<S, T, V, N>(simd, &mut sums, &a[term * height..], columns, place);
                place += step;
            }
        }
        for a in groups.remainder().chunks_exact(height) {
            add_term::<S, T, V, N>(simd, &mut sums, a, columns, place);
            place += step;
        }
    }
    sums
}

/// # Safety
///
/// Each of `columns` can be read at `place`.
#[inline(always)]
unsafe fn add_term<S: Simd, T: Scalar, const V: usize, const N: usize>(
    simd: S,
    sums: &mut [[T::Native<S>; V]; N],
    a: &[T],
    columns: [*const T; N],
    place: usize,
) {
    let a = load::<S, T, V>(simd, a);
    for j in 0..N {
        // SAFETY: the caller's obligation.
        let b = <T::Native<S>>::splat(simd, unsafe { *columns[j].add(place) });
        for i in 0..V {
            sums[j][i] = a[i].mul_add(b, sums[j][i]);
        }
    }
}

/// Stores each strip of `height` rows by columns, one after another. Zeros pad the last, since
/// what was there might be subnormal, and slow.
#[inline(always)]
pub fn copy_strips<T: Scalar>(to: &mut [T], a: MatRef<'_, T>, height: usize) {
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
        let (from, to) =
            (a.get(top..rows.min(top + height), ..), MatMut::new(to, (height, depth), height));
        copy(to.get(..from.nrows(), ..), from);
    }
}

/// Cuts `0..len` into nearly equal ranges of at most `most`, which start at multiples of `unit`.
fn shares(len: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let step =
        if len <= most { most } else { len.div_ceil(len.div_ceil(most)).next_multiple_of(unit) };
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
