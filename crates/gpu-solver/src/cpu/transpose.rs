//! Copies between matrices that may be stored in different orders.

use super::{MatMut, MatRef, Scalar};
use crate::driver::internal::simd::{Simd, SimdBase, dispatch, transpose};

/// `to = from`.
pub fn copy<T: Scalar>(mut to: MatMut<'_, T>, from: MatRef<'_, T>) {
    assert_eq!(to.shape(), from.shape());
    match (to.row_stride(), from.row_stride()) {
        (1, 1) => (0..to.ncols()).for_each(|j| to.column_mut(j).copy_from_slice(from.column(j))),
        (1, _) => dispatch!(narrow simd => rows_to_columns(simd, to, from)),
        _ => copy(to.transpose(), from.transpose()),
    }
}

/// Transposes squares of four in registers, a cache line of each column at a time.
#[inline(always)]
fn rows_to_columns<S: Simd, T: Scalar>(simd: S, mut to: MatMut<'_, T>, from: MatRef<'_, T>) {
    assert!(to.shape() == from.shape() && to.row_stride() == 1 && from.col_stride() == 1);
    let rows = to.nrows() / 4 * 4;
    let columns = to.ncols() / 4 * 4;
    let line = 64 / size_of::<T>();
    for top in (0..rows).step_by(line) {
        for j in (0..columns).step_by(4) {
            for i in (top..rows.min(top + line)).step_by(4) {
                let mut square = [<T::Quad<S>>::splat(simd, T::ZERO); 4];
                for (offset, row) in square.iter_mut().enumerate() {
                    // SAFETY: the square lies within `from`, whose rows are contiguous.
                    let elements =
                        unsafe { std::slice::from_raw_parts(from.address(i + offset, j), 4) };
                    *row = <T::Quad<S>>::from_slice(simd, elements);
                }
                for (offset, column) in transpose(square).iter().enumerate() {
                    // SAFETY: the square lies within `to`, whose columns are contiguous.
                    column.store_slice(unsafe {
                        std::slice::from_raw_parts_mut(to.address(i, j + offset), 4)
                    });
                }
            }
        }
    }
    for i in rows..to.nrows() {
        (0..columns).for_each(|j| to[(i, j)] = from[(i, j)]);
    }
    for j in columns..to.ncols() {
        (0..to.nrows()).for_each(|i| to[(i, j)] = from[(i, j)]);
    }
}
