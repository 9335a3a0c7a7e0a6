//! Products whose result has very few rows or columns. They use each element of the larger factor
//! too seldom for packing to be worth it, so they read it in place, in order.

use super::vector::{add_outer, axpy, dots};
use super::{Accum, Mat, MatMut, MatRef, Scalar, copy};
use crate::driver::internal::simd::{Simd, dispatch};
use crate::driver::internal::threads::chunk_ranges;

/// With up to this many columns, most of a register tile would be wasted.
const MAX_COLUMNS: usize = 3;
/// If the inner products are long and contiguous, packing is not worth it for up to this many
/// columns.
const MAX_COLUMNS_IF_LONG: usize = 8;
const MIN_LONG_LEN: usize = 64;
/// The rows or columns of the larger factor that are read side by side.
const STREAMS: usize = 4;
/// The elements of each that are read at a time, so that they are in cache for all of the columns.
const BLOCK_LEN: usize = 4096;

pub fn is_suitable<T>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> bool {
    let long = a.col_stride() == 1 && b.row_stride() == 1 && a.ncols() >= MIN_LONG_LEN;
    a.nrows().min(b.ncols()) <= if long { MAX_COLUMNS_IF_LONG } else { MAX_COLUMNS }
}

pub fn multiply<T: Scalar>(
    mut c: MatMut<'_, T>,
    accumulate: Accum,
    alpha: T,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    if c.nrows() < c.ncols() {
        return multiply(c.transpose(), accumulate, alpha, b.transpose(), a.transpose());
    }
    if accumulate == Accum::Replace {
        c.fill(T::ZERO);
    }
    if a.col_stride() == 1 && (a.row_stride() != 1 || a.nrows() < a.ncols()) {
        for terms in chunk_ranges(0..a.ncols(), BLOCK_LEN) {
            let rows = a.get(.., terms.clone()).transpose();
            let b = b.get(terms, ..);
            let contiguous = (b.row_stride() != 1).then(|| Mat::copy_of(b));
            let b = contiguous.as_ref().map_or(b, Mat::rb);
            dispatch!(narrow simd => add_inner_products(simd, c.rb_mut(), alpha, rows, b));
        }
        return;
    }
    for rows in chunk_ranges(0..a.nrows(), BLOCK_LEN) {
        let a = a.get(rows.clone(), ..);
        let mut c = c.rb_mut().get(rows, ..);
        let mut contiguous = (c.row_stride() != 1).then(|| Mat::copy_of(c.rb()));
        let sums = contiguous.as_mut().map_or(c.rb_mut(), Mat::rb_mut);
        dispatch!(narrow simd => add_columns(simd, sums, alpha, a, b));
        if let Some(contiguous) = contiguous {
            copy(c, contiguous.rb());
        }
    }
}

/// `c += alpha · rowsᵀ · b`.
#[inline(always)]
fn add_inner_products<S: Simd, T: Scalar>(
    simd: S,
    mut c: MatMut<'_, T>,
    alpha: T,
    rows: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    let (m, n) = c.shape();
    // Each stream runs on from one group's row to the next group's.
    let group_step = m.div_ceil(STREAMS);
    for top in 0..group_step {
        let group = (top..m).step_by(group_step);
        // A group that is short repeats a row.
        let mut group_rows = [rows.column(top); STREAMS];
        for (i, row) in group.clone().zip(&mut group_rows) {
            *row = rows.column(i);
        }
        for j in (1..n).step_by(2) {
            let products = dots::<S, T, 2, STREAMS>(simd, b.get(.., j - 1..).columns(), group_rows);
            for (i, [first, second]) in group.clone().zip(products) {
                c[(i, j - 1)] += alpha * first;
                c[(i, j)] += alpha * second;
            }
        }
        if n % 2 == 1 {
            for (i, [product]) in group.zip(dots(simd, [b.column(n - 1)], group_rows)) {
                c[(i, n - 1)] += alpha * product;
            }
        }
    }
}

/// `c += alpha · a · b`, where `c` and `a` are stored by columns.
#[inline(always)]
fn add_columns<S: Simd, T: Scalar>(
    simd: S,
    mut c: MatMut<'_, T>,
    alpha: T,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    let whole = a.ncols() / STREAMS * STREAMS;
    for first in (0..whole).step_by(STREAMS) {
        let columns = a.get(.., first..).columns::<STREAMS>();
        for j in 0..c.ncols() {
            let weights = std::array::from_fn(|k| alpha * b[(first + k, j)]);
            add_outer(simd, [c.column_mut(j)], columns, [weights]);
        }
    }
    for k in whole..a.ncols() {
        (0..c.ncols()).for_each(|j| axpy(c.column_mut(j), alpha * b[(k, j)], a.column(k)));
    }
}
