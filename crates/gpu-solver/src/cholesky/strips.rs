//! Cholesky of a matrix that fits a core's own cache, at nearly the speed of a product.
//!
//! The matrix is packed into the product kernel's strips of rows, so that the factor is written in
//! the form in which it is next read. The algorithm is left-looking: a tile gets all of its updates
//! and its triangular solve in registers, and is stored once.

use super::cpu::Outcome;
use crate::cpu::kernel::{pack_strips, sum_tile, with_scratch};
use crate::cpu::vector::{load, store};
use crate::cpu::{MatMut, MatRef, Scalar, copy};
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, dispatch};

/// A tile is `VECTORS` SIMD vectors tall and `COLUMNS` wide. `COLUMNS` divides its height.
const VECTORS: usize = 2;
const COLUMNS: usize = 4;

/// Factors the lower triangle of `a`, which may be stored by rows.
pub fn factor<T: Scalar>(a: MatMut<'_, T>) -> Outcome {
    let padded = a.nrows().next_multiple_of(VECTORS * 64 / size_of::<T>());
    with_scratch(padded * padded, |strips| dispatch!(simd => factor_in(simd, a, strips)))
}

#[inline(always)]
fn factor_in<S: Simd, T: Scalar>(simd: S, mut a: MatMut<'_, T>, strips: &mut [T]) -> Outcome {
    let order = a.nrows();
    let height = VECTORS * <T::Native<S>>::LEN;
    let strip_len = height * order.next_multiple_of(COLUMNS);
    let strips = &mut strips[..order.div_ceil(height) * strip_len];
    for (index, strip) in strips.chunks_exact_mut(strip_len).enumerate() {
        let top = index * height;
        let end = order.min((index + 1) * height);
        pack_strips(&mut strip[..height * end], a.rb().get(top..end, ..end), height);
    }

    for j in (0..order).step_by(COLUMNS) {
        let (diagonal_strip, below) = strips[j / height * strip_len..].split_at_mut(strip_len);
        let (factored, tile) = diagonal_strip.split_at_mut(j * height);
        let top = j % height;
        let factored = &*factored;
        let rows =
            MatRef::new(factored, (height, j), height).get(top..top + COLUMNS, ..).transpose();

        let rest = updated_tile(simd, tile, factored, rows);
        for (column, rest) in tile.chunks_exact_mut(height).zip(rest) {
            store::<S, T, VECTORS>(rest, column);
        }
        let corner = MatRef::new(&tile[top..], (COLUMNS, COLUMNS), height);
        let triangle = DiagonalBlock::factor(corner, order - j).map_err(|pivot| j + pivot)?;
        triangle.solve(simd, rest, tile);
        (0..COLUMNS).for_each(|k| tile[k * height + top + k] = triangle.lower[k][k]);

        for strip in below.chunks_exact_mut(strip_len) {
            let (factored, tile) = strip.split_at_mut(j * height);
            triangle.solve(simd, updated_tile(simd, tile, factored, rows), tile);
        }
    }

    for (top, strip) in (0..order).step_by(height).zip(strips.chunks_exact(strip_len)) {
        let end = order.min(top + height);
        let from = MatRef::new(strip, (end - top, end), height);
        let mut to = a.rb_mut().get(top..end, ..end);
        if to.row_stride() == 1 && to.nrows() == height {
            (0..top).for_each(|j| to.column_mut(j)[..height].copy_from_slice(from.column(j)));
        } else {
            copy(to.rb_mut().get(.., ..top), from.get(.., ..top));
        }
        for j in top..end {
            (j - top..end - top).for_each(|i| to[(i, j)] = from[(i, j)]);
        }
    }
    Ok(())
}

/// `tile − factored · rows`.
#[inline(always)]
fn updated_tile<S: Simd, T: Scalar>(
    simd: S,
    tile: &[T],
    factored: &[T],
    rows: MatRef<'_, T>,
) -> [[T::Native<S>; VECTORS]; COLUMNS] {
    let mut sums =
        sum_tile::<S, T, VECTORS, COLUMNS, 0>(simd, factored, rows, rows.row_stride(), []);
    for (k, sums) in sums.iter_mut().enumerate() {
        let column = load::<S, T, VECTORS>(simd, &tile[k * VECTORS * <T::Native<S>>::LEN..]);
        for index in 0..VECTORS {
            sums[index] = column[index] - sums[index];
        }
    }
    sums
}

/// The Cholesky factor of the square where a tile meets the diagonal.
struct DiagonalBlock<T> {
    /// By rows.
    lower: [[T; COLUMNS]; COLUMNS],
    reciprocals: [T; COLUMNS],
}

impl<T: Scalar> DiagonalBlock<T> {
    /// Rows and columns from `order` on are padding.
    fn factor(a: MatRef<'_, T>, order: usize) -> Result<Self, usize> {
        let mut lower = [[T::ZERO; COLUMNS]; COLUMNS];
        let mut reciprocals = [T::ZERO; COLUMNS];
        for i in 0..COLUMNS.min(order) {
            for j in 0..=i {
                let rest = (0..j).fold(a[(i, j)], |rest, k| rest - lower[i][k] * lower[j][k]);
                lower[i][j] = if j < i { rest * reciprocals[j] } else { rest };
            }
            let pivot = lower[i][i].widen();
            if !(pivot > 0.0 && pivot.is_finite()) {
                return Err(i);
            }
            lower[i][i] = T::narrow(pivot.sqrt());
            reciprocals[i] = T::ONE / lower[i][i];
        }
        Ok(Self { lower, reciprocals })
    }

    /// Stores `x · L⁻ᵀ` in `tile`.
    #[inline(always)]
    fn solve<S: Simd>(&self, simd: S, mut x: [[T::Native<S>; VECTORS]; COLUMNS], tile: &mut [T]) {
        for j in 0..COLUMNS {
            for index in 0..VECTORS {
                let mut rest = x[j][index];
                for (factored, &factor) in x.iter().zip(&self.lower[j][..j]) {
                    rest = factored[index].mul_add(<T::Native<S>>::splat(simd, -factor), rest);
                }
                x[j][index] = rest * <T::Native<S>>::splat(simd, self.reciprocals[j]);
            }
            store::<S, T, VECTORS>(x[j], &mut tile[j * VECTORS * <T::Native<S>>::LEN..]);
        }
    }
}
