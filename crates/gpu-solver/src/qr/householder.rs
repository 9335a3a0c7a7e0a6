//! Blocks of Householder reflections in the compact form `H₀ · H₁ ⋯ = I − V · T · Vᵀ`, with `T` upper
//! triangular (Schreiber and Van Loan), made by recursion on the columns (Elmroth and Gustavson).
//!
//! `V` is always explicit here, with its ones and zeros written out, so that every product is a
//! plain one. The triangle of `R` that belongs in their place is kept aside meanwhile.

use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, RowMut};

use crate::Transpose;
use crate::cpu::vector::{add_outer, axpy, dot, dots};
use crate::cpu::{Scalar, column, column_mut, columns, columns_mut, multiply};
use crate::driver::cpu::simd::{Simd, dispatch};

/// Below this width, matrix products have too little to reuse to beat vector operations.
const NARROW: usize = 8;

/// Overwrites `c` with `op(I − V · T · Vᵀ) · c`.
pub fn apply<T: Scalar>(
    v: MatRef<'_, T>,
    t: MatRef<'_, T>,
    transpose: Transpose,
    c: MatMut<'_, T>,
) {
    let t = if transpose == Transpose::Yes { t.transpose() } else { t };
    let w = product(t, product(v.transpose(), c.rb()).rb());
    multiply(c, Accum::Add, -T::ONE, v, w.rb());
}

/// Factors a panel that is no wider than tall. It becomes `V`, and the upper triangles of `r` and
/// `t` are filled; `tau` is the diagonal of `t`.
pub fn factor<T: Scalar>(panel: MatMut<'_, T>, r: MatMut<'_, T>, t: MatMut<'_, T>) {
    if panel.ncols() <= NARROW {
        return dispatch!(simd => factor_narrow(simd, panel, r, t));
    }
    let half = (panel.ncols() / 2).next_multiple_of(NARROW);
    let (mut left, mut right) = panel.split_at_col_mut(half);
    let (r11, mut r12, _, r22) = r.split_at_mut(half, half);
    let (mut t11, t12, _, mut t22) = t.split_at_mut(half, half);

    factor(left.rb_mut(), r11, t11.rb_mut());
    apply(left.rb(), t11.rb(), Transpose::Yes, right.rb_mut());
    let (mut top, mut bottom) = right.split_at_row_mut(half);
    r12.copy_from(top.rb());
    top.fill(T::ZERO);
    factor(bottom.rb_mut(), r22, t22.rb_mut());

    let overlap = product(left.rb().get(half.., ..).transpose(), bottom.rb());
    multiply(t12, Accum::Replace, -T::ONE, product(t11.rb(), overlap.rb()).rb(), t22.rb());
}

/// The `V` and `T` of reflections that are packed as LAPACK packs them.
pub fn unpack<T: Scalar>(packed: MatRef<'_, T>, tau: &[T]) -> (Mat<T>, Mat<T>) {
    let mut v = packed.to_owned();
    for j in 0..tau.len() {
        let v = column_mut(v.rb_mut(), j);
        v[..j].fill(T::ZERO);
        v[j] = T::ONE;
    }
    let overlaps = product(v.transpose(), v.rb());
    let mut t = Mat::zeros(tau.len(), tau.len());
    for (j, &tau) in tau.iter().enumerate() {
        extend(t.rb_mut(), tau, &column(overlaps.rb(), j)[..j]);
    }
    (v, t)
}

#[inline(always)]
fn factor_narrow<S: Simd, T: Scalar>(
    simd: S,
    mut panel: MatMut<'_, T>,
    mut r: MatMut<'_, T>,
    mut t: MatMut<'_, T>,
) {
    for j in 0..panel.ncols() {
        let (done, rest) = panel.rb_mut().split_at_col_mut(j);
        let (current, later) = rest.split_at_col_mut(1);
        let (above, v) = column_mut(current, 0).split_at_mut(j);
        let (beta, tau) = reflect(simd, std::mem::replace(&mut v[0], T::ONE), &mut v[1..]);
        column_mut(r.rb_mut(), j)[..j].swap_with_slice(above);
        above.fill(T::ZERO);
        r[(j, j)] = beta;

        let (heads, tails) = later.get_mut(j.., ..).split_at_row_mut(1);
        reflect_columns(simd, tau, &v[1..], heads.row_mut(0), tails);
        let mut overlaps = [T::ZERO; NARROW];
        for (index, overlap) in overlaps[..j].iter_mut().enumerate() {
            *overlap = T::narrow(dot(simd, &column(done.rb(), index)[j..], v));
        }
        extend(t.rb_mut(), tau, &overlaps[..j]);
    }
}

/// Finds the reflection that takes `(first, tail)` to `(beta, 0, …)`, with the signs of LAPACK's
/// `larfg`. It gives `beta` and `tau`, and `tail` becomes that of `v`.
#[inline(always)]
pub fn reflect<S: Simd, T: Scalar>(simd: S, first: T, tail: &mut [T]) -> (T, T) {
    let mut alpha: f64 = first.into();
    let (mut squares, mut unit) = (dot(simd, tail, tail), 1.0);
    if !(T::SAFE_SQUARES.contains(&squares) && T::SAFE_SQUARES.contains(&(squares + alpha * alpha)))
    {
        if tail.iter().all(|&x| x == T::ZERO) {
            return (first, T::ZERO);
        }
        unit = tail.iter().fold(alpha.abs(), |largest, &x| largest.max(x.into().abs()));
        tail.iter_mut().for_each(|x| *x = T::narrow((*x).into() / unit));
        (alpha, squares) = (alpha / unit, dot(simd, tail, tail));
    }
    let beta = -(squares + alpha * alpha).sqrt().copysign(alpha);
    let factor = T::narrow(1.0 / (alpha - beta));
    for x in tail {
        *x *= factor;
    }
    (T::narrow(beta * unit), T::narrow((beta - alpha) / beta))
}

/// Like [`reflect`], within a matrix whose largest element is near one. A tail far below rounding
/// error counts as zero, so that the noise in a matrix of low rank does not decay to subnormals.
#[inline(always)]
pub fn reflect_unless_negligible<S: Simd, T: Scalar>(simd: S, first: T, tail: &mut [T]) -> (T, T) {
    if dot(simd, tail, tail) < T::EPSILON.powi(4) {
        tail.fill(T::ZERO);
    }
    reflect(simd, first, tail)
}

/// Applies a reflection to columns whose first elements are `heads`, and whose others are `tails`.
/// `v` is without its leading one.
#[inline(always)]
pub fn reflect_columns<S: Simd, T: Scalar>(
    simd: S,
    tau: T,
    v: &[T],
    mut heads: RowMut<'_, T>,
    mut tails: MatMut<'_, T>,
) {
    let whole = tails.ncols() / 4 * 4;
    for j in (0..whole).step_by(4) {
        reflect_group::<S, T, 4>(
            simd,
            tau,
            v,
            heads.rb_mut().get_mut(j..),
            tails.rb_mut().get_mut(.., j..),
        );
    }
    for j in whole..tails.ncols() {
        let (x, head) = (column_mut(tails.rb_mut(), j), &mut heads[j]);
        let weight = -tau * (*head + T::narrow(dot(simd, v, x)));
        *head += weight;
        axpy(x, weight, v);
    }
}

#[inline(always)]
fn reflect_group<S: Simd, T: Scalar, const N: usize>(
    simd: S,
    tau: T,
    v: &[T],
    mut heads: RowMut<'_, T>,
    tails: MatMut<'_, T>,
) {
    let mut weights = dots::<S, T, N>(simd, v, columns(tails.rb()));
    for (j, weight) in weights.iter_mut().enumerate() {
        *weight = -tau * (heads[j] + *weight);
        heads[j] += *weight;
    }
    add_outer(simd, columns_mut(tails), v, weights);
}

/// Adds to `t` the column of one more reflection, given its inner products with the earlier ones.
#[inline(always)]
fn extend<T: Scalar>(t: MatMut<'_, T>, tau: T, overlaps: &[T]) {
    let j = overlaps.len();
    let (earlier, rest) = t.split_at_col_mut(j);
    let new = column_mut(rest, 0);
    for (index, &overlap) in overlaps.iter().enumerate() {
        axpy(&mut new[..=index], -tau * overlap, column(earlier.rb(), index));
    }
    new[j] = tau;
}

fn product<T: Scalar>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> Mat<T> {
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    multiply(c.rb_mut(), Accum::Replace, T::ONE, a, b);
    c
}
