//! The matrix product on one thread (Goto and van de Geijn). Blocks of both factors are copied to
//! where they stay in cache, and a tile of the result is summed in registers.
//!
//! faer takes the products that are too small or thin to repay the copies. On the others it measured
//! up to a third slower, most of all where leading dimensions are powers of two.

use std::cell::RefCell;
use std::ops::Range;

use faer::prelude::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};

use super::transpose::copy;
use super::vector::{load, store};
use super::{Scalar, column, column_mut};
use crate::Triangle;
use crate::driver::cpu::simd::{self, Simd, SimdBase, SimdFloat, dispatch, prefetch};

/// The columns of a tile. With two vectors of rows it fills 16 registers, and with four, 32.
const TILE_COLUMNS: usize = 6;
/// The terms that are summed at a time: a tile's columns of `B` then fill a third of the L1 cache.
const DEPTH: usize = 256;
/// The step between the copied columns of `B`, which spreads them over the cache's sets.
const PITCH: usize = DEPTH + 16;
/// The copied block of `A` is to stay in the L2 cache, and that of `B` in the L3.
const A_BYTES: usize = 192 << 10;
const B_COLUMNS: usize = 176 * TILE_COLUMNS;
/// With fewer rows, columns or terms than this, copying does not pay.
const THIN: usize = 24;

thread_local! {
    static COPIES: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// `c = alpha · a · b`, or `c += alpha · a · b`.
pub fn multiply<T: Scalar>(
    c: MatMut<'_, T>,
    accumulate: Accum,
    alpha: T,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    if c.nrows().min(c.ncols()).min(a.ncols()) < THIN || simd::may_be_outmatched() {
        return faer::linalg::matmul::matmul(c, accumulate, a, b, alpha, Par::Seq);
    }
    Update { accumulate, alpha, part: None }.run(c, a, b);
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
            return flipped.run(c.transpose_mut(), b.transpose(), a.transpose());
        }
        let b_bytes =
            PITCH * c.ncols().min(B_COLUMNS).next_multiple_of(TILE_COLUMNS) * size_of::<T>();
        COPIES.with_borrow_mut(|bytes| {
            bytes.resize(bytes.len().max(A_BYTES + b_bytes + 64), 0);
            let start = bytes.as_ptr().align_offset(64);
            let (a_copy, b_copy) = bytes[start..][..A_BYTES + b_bytes].split_at_mut(A_BYTES);
            let copies = [a_copy, b_copy].map(bytemuck::cast_slice_mut);
            dispatch!(simd => self.by_widest_tiles(simd, c, a, b, copies));
        });
    }

    #[inline(always)]
    fn by_widest_tiles<S: Simd>(
        self,
        simd: S,
        c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        copies: [&mut [T]; 2],
    ) {
        if const { simd::registers::<S>() >= 32 } {
            self.by_blocks::<S, 4>(simd, c, a, b, copies);
        } else {
            self.by_blocks::<S, 2>(simd, c, a, b, copies);
        }
    }

    /// A tile is `V` vectors tall.
    #[inline(always)]
    fn by_blocks<S: Simd, const V: usize>(
        self,
        simd: S,
        mut c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        [a_copy, b_copy]: [&mut [T]; 2],
    ) {
        let height = V * <T::Native<S>>::LEN;
        for columns in shares(c.ncols(), B_COLUMNS, TILE_COLUMNS) {
            for terms in shares(a.ncols(), DEPTH, 1) {
                let depth = terms.len();
                let update = Self {
                    accumulate: if terms.start == 0 { self.accumulate } else { Accum::Add },
                    ..self
                };
                let to = MatMut::from_column_major_slice_with_stride_mut(
                    b_copy,
                    depth,
                    columns.len(),
                    PITCH,
                );
                copy(to, b.get(terms.clone(), columns.clone()));

                for rows in shares(c.nrows(), a_copy.len() / DEPTH / height * height, height) {
                    copy_strips(a_copy, a.get(rows.clone(), terms.clone()), height);
                    let b_strips = b_copy.chunks_exact(TILE_COLUMNS * PITCH);
                    for (j, b) in columns.clone().step_by(TILE_COLUMNS).zip(b_strips) {
                        for (i, a) in
                            rows.clone().step_by(height).zip(a_copy.chunks_exact(height * depth))
                        {
                            update.tile::<S, V>(simd, c.rb_mut(), (i, j), a, b);
                        }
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

    #[inline(always)]
    fn tile<S: Simd, const V: usize>(
        self,
        simd: S,
        mut c: MatMut<'_, T>,
        (i, j): (usize, usize),
        a: &[T],
        b: &[T],
    ) {
        let (height, width) = (V * <T::Native<S>>::LEN, TILE_COLUMNS.min(c.ncols() - j));
        let [first, last] = [self.written(j, c.nrows()), self.written(j + width - 1, c.nrows())];
        if i + height <= first.start || i >= last.end {
            return;
        }
        for offset in 0..TILE_COLUMNS {
            let top =
                c.as_ptr().wrapping_offset((j + offset) as isize * c.col_stride()).wrapping_add(i);
            (0..height)
                .step_by(64 / size_of::<T>())
                .chain([height - 1])
                .for_each(|row| prefetch(top.wrapping_add(row)));
        }

        let sums = sum_tile::<S, T, V>(simd, a, b);
        let alpha = <T::Native<S>>::splat(simd, self.alpha);
        if width == TILE_COLUMNS && last.start <= i && i + height <= first.end {
            for (offset, &sums) in sums.iter().enumerate() {
                let place = &mut column_mut(c.rb_mut(), j + offset)[i..];
                let mut values = load::<S, T, V>(simd, place);
                for (value, sum) in values.iter_mut().zip(sums) {
                    *value = if self.accumulate == Accum::Add {
                        sum.mul_add(alpha, *value)
                    } else {
                        sum * alpha
                    };
                }
                store::<S, T, V>(values, place);
            }
            return;
        }
        let mut spilled = [[T::ZERO; 64]; TILE_COLUMNS];
        for (sums, spilled) in sums.iter().zip(&mut spilled) {
            store::<S, T, V>(*sums, spilled);
        }
        for (j, sums) in (j..j + width).zip(&spilled) {
            let rows = self.written(j, c.nrows());
            let (start, end) = (rows.start.clamp(i, i + height), rows.end.min(i + height));
            let place = column_mut(c.rb_mut(), j).get_mut(start..end).unwrap_or_default();
            for (value, &sum) in place.iter_mut().zip(&sums[start - i..]) {
                *value =
                    self.alpha * sum + if self.accumulate == Accum::Add { *value } else { T::ZERO };
            }
        }
    }
}

#[inline(always)]
fn sum_tile<S: Simd, T: Scalar, const V: usize>(
    simd: S,
    a: &[T],
    b: &[T],
) -> [[T::Native<S>; V]; TILE_COLUMNS] {
    const UNROLL: usize = 4;
    let (height, b) = (V * <T::Native<S>>::LEN, &b[..TILE_COLUMNS * PITCH]);
    let mut sums = [[<T::Native<S>>::splat(simd, T::ZERO); V]; TILE_COLUMNS];
    let groups = a.chunks_exact(UNROLL * height);
    let (done, rest) = (groups.len() * UNROLL, groups.remainder());
    for (group, a) in (0..DEPTH / UNROLL).zip(groups) {
        for step in 0..UNROLL {
            add_term::<S, T, V>(simd, &mut sums, &a[step * height..], &b[group * UNROLL + step..]);
        }
    }
    for (term, a) in (done..DEPTH).zip(rest.chunks_exact(height)) {
        add_term::<S, T, V>(simd, &mut sums, a, &b[term..]);
    }
    sums
}

#[inline(always)]
fn add_term<S: Simd, T: Scalar, const V: usize>(
    simd: S,
    sums: &mut [[T::Native<S>; V]; TILE_COLUMNS],
    a: &[T],
    b: &[T],
) {
    let a = load::<S, T, V>(simd, a);
    for j in 0..TILE_COLUMNS {
        let b = <T::Native<S>>::splat(simd, b[j * PITCH]);
        for i in 0..V {
            sums[j][i] = a[i].mul_add(b, sums[j][i]);
        }
    }
}

/// Stores each strip of `height` rows by columns, one after another. What pads the last is arbitrary.
#[inline(always)]
fn copy_strips<T: Scalar>(to: &mut [T], a: MatRef<'_, T>, height: usize) {
    /// Columns read side by side: few enough for the processor to see each as a stream.
    const STREAMS: usize = 8;
    let (rows, depth) = a.shape();
    let whole = if a.row_stride() == 1 { rows / height } else { 0 };
    for first in (0..depth).step_by(STREAMS) {
        for (strip, to) in to.chunks_exact_mut(height * depth).take(whole).enumerate() {
            for (j, to) in
                (first..first + STREAMS).zip(to[first * height..].chunks_exact_mut(height))
            {
                to.copy_from_slice(&column(a, j)[strip * height..][..height]);
            }
        }
    }
    for (top, to) in (0..rows).step_by(height).zip(to.chunks_exact_mut(height * depth)).skip(whole)
    {
        let (from, to) = (
            a.get(top..rows.min(top + height), ..),
            MatMut::from_column_major_slice_mut(to, height, depth),
        );
        copy(to.get_mut(..from.nrows(), ..), from);
    }
}

/// Cuts `0..len` into nearly equal ranges of at most `most`, which start at multiples of `unit`.
fn shares(len: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let step = len.div_ceil(len.div_ceil(most).max(1)).max(1).next_multiple_of(unit);
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}
