//! Tall QR on the CPU. A leaf of the tree folds a few blocks of rows into a triangle, one after
//! another, and the triangles are folded together in pairs. The sizes alone fix the tree.

use super::{Columns, Tsqr};
use crate::cpu::vector::{axpy, dot};
use crate::cpu::{Cpu, Mat, MatMut, MatRef, Scalar, Workspace, copy, range};
use crate::driver::internal::simd::{Simd, dispatch, prefetch};
use crate::driver::internal::threads;
use crate::matrix::MatrixMut;
use crate::qr::householder::{reflect, reflect_columns};
use crate::{Result, qr};

/// Up to this many columns, a block stays in cache, and reflections are quickest without forming products.
const NARROW: usize = 96;
/// The bytes in a column of a narrow block: long enough to amortise the sum across a vector's lanes.
const COLUMN_BYTES: usize = 1024;
/// Rounding error grows with this, and the share of the work that is merging falls.
const BLOCKS_PER_LEAF: usize = 16;

impl<T: Scalar> Tsqr<T> for Cpu {
    fn tsqr(&self, rows: usize, columns: Columns<'_, T>, r: MatrixMut<'_, T>) -> Result<()> {
        let [a, b] = columns.map(|(matrix, transpose)| matrix.host(0, transpose));
        let order = r.rows;
        let mut r = r.host_mut();
        let height = if order <= NARROW { COLUMN_BYTES / size_of::<T>() } else { 8 * order };
        let leaf_rows = height * BLOCKS_PER_LEAF;

        let workers = threads::for_flops((2 * order * order).saturating_mul(rows));
        let leaves = threads::map(workers, rows.div_ceil(leaf_rows), |leaf| {
            let leaf_range = leaf * leaf_rows..rows.min((leaf + 1) * leaf_rows);
            let mut triangle = Mat::try_zeros(order, order)?;
            fold(triangle.rb_mut(), a.get(leaf_range.clone(), ..), b.get(leaf_range, ..), height)?;
            Ok(triangle)
        });
        let mut triangles = leaves.into_iter().collect::<Result<Vec<_>>>()?;
        let merge =
            |r: MatMut<'_, T>, other: &Mat<T>| fold(r, other.rb(), other.rb().get(.., ..0), order);
        while triangles.len() > 1 {
            let workers = threads::for_flops(order.pow(3) * triangles.len());
            let merged = threads::map(workers, triangles.len().div_ceil(2), |pair| {
                let mut first = Mat::try_zeros(order, order)?;
                first.rb_mut().copy_upper(triangles[2 * pair].rb());
                if let Some(second) = triangles.get(2 * pair + 1) {
                    merge(first.rb_mut(), second)?;
                }
                Ok(first)
            });
            triangles = merged.into_iter().collect::<Result<_>>()?;
        }
        merge(r.rb_mut(), &triangles[0])?;

        // What is not finite in the rows reaches the triangle, so they need no pass of their own.
        if !(0..order).all(|j| range::is_finite(r.rb().get(..=j, j..=j))) {
            (0..order).for_each(|j| r.column_mut(j)[..=j].fill(T::NOT_A_NUMBER));
        }
        Ok(())
    }
}

/// Folds `[a b]` into the upper triangle of `r`, `height` rows at a time.
fn fold<T: Scalar>(
    mut r: MatMut<'_, T>,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
    height: usize,
) -> Result<()> {
    let order = r.nrows();
    let top = if order <= NARROW { 0 } else { order };
    let mut workspace = Workspace::new(top + height.min(a.nrows()), order)?;
    for start in (0..a.nrows()).step_by(height) {
        let rows = start..a.nrows().min(start + height);
        let mut stack = workspace.get().get(..top + rows.len(), ..);
        let (left, right) = stack.rb_mut().get(top.., ..).split_at_col(a.ncols());
        copy(left, a.get(rows.clone(), ..));
        copy(right, b.get(rows.clone(), ..));
        if order <= NARROW {
            let ahead = a.get(rows.end..a.nrows().min(rows.end + height), ..);
            dispatch!(simd => fold_narrow(simd, r.rb_mut(), stack, ahead));
        } else {
            stack.rb_mut().get(..top, ..).fill(T::ZERO);
            stack.rb_mut().get(..top, ..).copy_upper(r.rb());
            qr::cpu::factor(stack.rb_mut(), &mut vec![T::ZERO; order]);
            r.copy_upper(stack.rb().get(..top, ..));
        }
    }
    Ok(())
}

/// Each reflection involves only one row of the triangle, as in LAPACK's `tpqrt`. They are applied in
/// pairs, which halves the loads and stores. Meanwhile the block `ahead` is fetched from memory.
#[inline(always)]
fn fold_narrow<S: Simd, T: Scalar>(
    simd: S,
    mut r: MatMut<'_, T>,
    mut block: MatMut<'_, T>,
    ahead: MatRef<'_, T>,
) {
    let order = r.nrows();
    let ahead = if ahead.row_stride() == 1 { ahead } else { ahead.transpose() };
    for j in (0..order).step_by(2) {
        for index in j * ahead.ncols() / order..order.min(j + 2) * ahead.ncols() / order {
            ahead.column(index).iter().step_by(64 / size_of::<T>()).for_each(|x| prefetch(x));
        }
        let (first, rest) = block.rb_mut().get(.., j..).split_at_col(1);
        let v = first.into_column(0);
        let mut tau = [T::ZERO; 2];
        (r[(j, j)], tau[0]) = reflect(r[(j, j)], v);
        if j + 1 < order {
            let (second, later) = rest.split_at_col(1);
            let w = second.into_column(0);
            let weight = -tau[0] * (r[(j, j + 1)] + T::narrow(dot(v, w)));
            r[(j, j + 1)] += weight;
            axpy(w, weight, v);
            (r[(j + 1, j + 1)], tau[1]) = reflect(r[(j + 1, j + 1)], w);
            reflect_columns(simd, tau, [v, w], r.rb_mut().get(j.., j + 2..), later);
        }
    }
}
