//! Triangular solves on the CPU. Recursion turns most of the work into products, and the small
//! triangles that remain are solved with a right-hand side in each SIMD lane.

use std::ops::Range;

use super::{Form, Triangular};
use crate::cpu::batch::{self, Cost};
use crate::cpu::{Accum, Cpu, MatMut, MatRef, Scalar, column_blocks, copy, multiply, scale};
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, dispatch};
use crate::driver::internal::threads;
use crate::matrix::{Matrix, MatrixMut};
use crate::{Diagonal, Result, Side, Transpose, Triangle};

/// The largest triangle that is solved by substitution.
const LEAF_ORDER: usize = 32;
/// The bytes of right-hand sides that substitution takes at a time: enough to hide its latency.
const STRIP_BYTES: usize = 256;
/// Fewer right-hand sides than this are not worth transposing into SIMD lanes.
const MIN_SIMD_RHS: usize = 4;

impl<T: Scalar> Triangular<T> for Cpu {
    fn trsm(&self, form: Form, alpha: T, a: Matrix<'_, T>, b: MatrixMut<'_, T>) -> Result<()> {
        let cost = Cost::per_element(&b, a.rows);
        batch::for_each(cost, b.host_batch().enumerate(), |(index, mut b)| {
            scale(b.rb_mut(), alpha);
            if alpha != T::ZERO {
                solve(form, a.host(index, Transpose::No), b);
            }
        });
        Ok(())
    }
}

/// Overwrites `b` with the solution. Either matrix may be stored by rows.
pub fn solve<T: Scalar>(form: Form, a: MatRef<'_, T>, b: MatMut<'_, T>) {
    // X · A = B is Aᵀ · Xᵀ = Bᵀ.
    let b = if form.side == Side::Right { b.transpose() } else { b };
    let flipped = (form.side == Side::Right) != (form.transpose == Transpose::Yes);
    let a = if flipped { a.transpose() } else { a };
    let upper = (form.triangle == Triangle::Upper) != flipped;

    let workers = threads::for_flops((a.nrows() * a.nrows()).saturating_mul(b.ncols()));
    if workers == 1 {
        return recurse(a, upper, form.diagonal, b);
    }
    let width = b.ncols().div_ceil(workers);
    threads::for_each(workers, column_blocks(b, width), |b| recurse(a, upper, form.diagonal, b));
}

fn recurse<T: Scalar>(a: MatRef<'_, T>, upper: bool, diagonal: Diagonal, b: MatMut<'_, T>) {
    if a.nrows() <= LEAF_ORDER {
        return if b.ncols() < MIN_SIMD_RHS {
            substitute_each(a, upper, diagonal, b)
        } else {
            dispatch!(simd => substitute(simd, a, upper, diagonal, b))
        };
    }
    let half = (a.nrows() / 2).next_multiple_of(LEAF_ORDER / 2);
    let (a11, a12, a21, a22) = a.split_at(half, half);
    let (b1, b2) = b.split_at_row(half);
    let ((first, mut known), coupling, (second, mut rest)) =
        if upper { ((a22, b2), a12, (a11, b1)) } else { ((a11, b1), a21, (a22, b2)) };
    recurse(first, upper, diagonal, known.rb_mut());
    multiply(rest.rb_mut(), Accum::Add, -T::ONE, coupling, known.rb());
    recurse(second, upper, diagonal, rest);
}

/// The row that is solved at `step`, and the rows that are known by then.
#[inline(always)]
fn row_at_step(order: usize, upper: bool, step: usize) -> (usize, Range<usize>) {
    if upper { (order - 1 - step, order - step..order) } else { (step, 0..step) }
}

fn substitute_each<T: Scalar>(
    a: MatRef<'_, T>,
    upper: bool,
    diagonal: Diagonal,
    mut b: MatMut<'_, T>,
) {
    for j in 0..b.ncols() {
        for (i, known) in (0..a.nrows()).map(|step| row_at_step(a.nrows(), upper, step)) {
            let rest = known.fold(b[(i, j)], |rest, k| rest - a[(i, k)] * b[(k, j)]);
            b[(i, j)] = if diagonal == Diagonal::Unit { rest } else { rest / a[(i, i)] };
        }
    }
}

#[inline(always)]
fn substitute<S: Simd, T: Scalar>(
    simd: S,
    a: MatRef<'_, T>,
    upper: bool,
    diagonal: Diagonal,
    b: MatMut<'_, T>,
) {
    let order = a.nrows();
    let lanes = <T::Native<S>>::LEN;
    let width = (STRIP_BYTES / size_of::<T>()).min(8 * lanes);
    let mut strip = vec![T::ZERO; order * width];
    for mut b in column_blocks(b, width) {
        let columns = b.ncols();
        let rows = MatMut::new(&mut strip, (width, order), width).transpose();
        copy(rows.get(.., ..columns), b.rb());
        for step in 0..order {
            let (i, known) = row_at_step(order, upper, step);
            let mut rest = [<T::Native<S>>::splat(simd, T::ZERO); 8];
            let rest = &mut rest[..width / lanes];
            for (rest, x) in rest.iter_mut().zip(strip[i * width..].chunks_exact(lanes)) {
                *rest = <T::Native<S>>::from_slice(simd, x);
            }
            let solved = strip[known.start * width..].chunks_exact(width);
            for (k, solved) in known.zip(solved) {
                let factor = <T::Native<S>>::splat(simd, -a[(i, k)]);
                for (rest, x) in rest.iter_mut().zip(solved.chunks_exact(lanes)) {
                    *rest = factor.mul_add(<T::Native<S>>::from_slice(simd, x), *rest);
                }
            }
            for (&rest, x) in rest.iter().zip(strip[i * width..][..width].chunks_exact_mut(lanes)) {
                match diagonal {
                    Diagonal::Unit => rest.store_slice(x),
                    Diagonal::NonUnit => {
                        (rest / <T::Native<S>>::splat(simd, a[(i, i)])).store_slice(x)
                    }
                }
            }
        }
        let rows = MatRef::new(&strip, (width, order), width).transpose();
        copy(b.rb_mut(), rows.get(.., ..columns));
    }
}
