//! LU of a narrow panel, which is what the other threads wait for.
//!
//! It is Crout's method on a copy that is padded with zeros to whole vectors. A pivot's row moves out
//! of the copy and leaves zeros too, so no loop has an uneven end.

use crate::Result;
use crate::cpu::vector::{divide, load, store};
use crate::cpu::{MatMut, Scalar, Workspace, copy};
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, SimdMask, dispatch};

/// Below this width, matrix products have too little to reuse to beat vector operations.
pub const WIDEST: usize = 16;
/// The vectors of a column that are updated side by side.
const UNROLL: usize = 4;
/// The widest vector.
const VECTOR_BYTES: usize = 64;

/// Room for the copy of any panel of a matrix of this shape.
pub fn workspace<T: Scalar>((rows, columns): (usize, usize)) -> Result<Workspace<T>> {
    Workspace::new(padded::<T>(rows), columns.min(WIDEST))
}

fn padded<T>(rows: usize) -> usize {
    rows.next_multiple_of(UNROLL * VECTOR_BYTES / size_of::<T>())
}

/// Factors a panel that is no wider than tall.
pub fn factor<T: Scalar>(panel: MatMut<'_, T>, pivots: &mut [i32], workspace: &mut Workspace<T>) {
    let (rows, width) = panel.shape();
    let mut work = workspace.get().get(..padded::<T>(rows), ..width);
    copy(work.rb_mut().get(..rows, ..), panel.rb());
    work.rb_mut().get(rows.., ..).fill(T::ZERO);

    let mut top = [[T::ZERO; WIDEST]; WIDEST];
    for (j, pivot) in pivots.iter_mut().enumerate() {
        let mut above = [T::ZERO; WIDEST];
        (0..j).for_each(|k| above[k] = top[k][j]);
        // NaN makes the choice arbitrary, and may spread to the zeros.
        let row =
            dispatch!(simd => update(simd, work.rb_mut(), rows, &above[..j])).clamp(j, rows - 1);
        *pivot = row as i32 + 1;

        let mut pivot_row = [T::ZERO; WIDEST];
        for (k, element) in pivot_row[..width].iter_mut().enumerate() {
            let column = work.column_mut(k);
            *element = column[row];
            column[row] = column[j];
            column[j] = T::ZERO;
        }
        top[j] = pivot_row;
        for (earlier, &multiplier) in top[..j].iter().zip(&top[j]) {
            (0..WIDEST).for_each(|k| pivot_row[k] -= multiplier * earlier[k]);
        }
        top[j][j + 1..].copy_from_slice(&pivot_row[j + 1..]);
        if top[j][j] != T::ZERO {
            divide(
                &mut work.column_mut(j)[..rows.next_multiple_of(VECTOR_BYTES / size_of::<T>())],
                top[j][j],
            );
        }
    }

    for (i, row) in top[..width].iter().enumerate() {
        (0..width).for_each(|j| work[(i, j)] = row[j]);
    }
    copy(panel, work.rb().get(..rows, ..));
}

/// Subtracts from the next column each earlier one times its element of `above`, and gives the
/// first row that has the largest magnitude.
#[inline(always)]
fn update<S: Simd, T: Scalar>(simd: S, work: MatMut<'_, T>, rows: usize, above: &[T]) -> usize {
    let lanes = <T::Native<S>>::LEN;
    let (done, rest) = work.split_at_col(above.len());
    let column = &mut rest.into_column(0)[..rows.next_multiple_of(UNROLL * lanes)];
    let mut largest = <T::Native<S>>::splat(simd, T::ZERO);
    for (index, run) in column.chunks_exact_mut(UNROLL * lanes).enumerate() {
        let mut rest = load::<S, T, UNROLL>(simd, run);
        for (k, &weight) in above.iter().enumerate() {
            let earlier =
                load::<S, T, UNROLL>(simd, &done.rb().column(k)[index * UNROLL * lanes..]);
            for index in 0..UNROLL {
                rest[index] =
                    earlier[index].mul_add(<T::Native<S>>::splat(simd, -weight), rest[index]);
            }
        }
        store::<S, T, UNROLL>(rest, run);
        let [a, b, c, d] = rest;
        largest = largest.max(a.abs().max(b.abs()).max(c.abs().max(d.abs())));
    }
    let largest = <T::Native<S>>::splat(simd, largest.reduce_max());
    for (index, vector) in column.chunks_exact(lanes).enumerate() {
        let found = <T::Native<S>>::from_slice(simd, vector).abs().simd_eq(largest).to_bitmask();
        if found != 0 {
            return index * lanes + found.trailing_zeros() as usize;
        }
    }
    0
}
