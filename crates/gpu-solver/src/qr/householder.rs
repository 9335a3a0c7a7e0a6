//! Blocks of Householder reflections in the compact form `H₀ · H₁ ⋯ = I − V · T · Vᵀ`, with `T` upper
//! triangular (Schreiber and Van Loan), made by recursion on the columns (Elmroth and Gustavson).
//!
//! `V` is always explicit here, with its ones and zeros written out, so that every product is a
//! plain one. The triangle of `R` that belongs in their place is kept aside meanwhile.

use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef};

use crate::Transpose;
use crate::cpu::{Scalar, axpy, column, column_mut, dot, multiply};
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
        let (current, mut later) = rest.split_at_col_mut(1);
        let (above, v) = column_mut(current, 0).split_at_mut(j);
        let (beta, tau) = reflect(simd, v);
        column_mut(r.rb_mut(), j)[..j].swap_with_slice(above);
        above.fill(T::ZERO);
        r[(j, j)] = beta;

        for index in 0..later.ncols() {
            let x = &mut column_mut(later.rb_mut(), index)[j..];
            axpy(x, -tau * T::narrow(dot(simd, v, x)), v);
        }
        let mut overlaps = [T::ZERO; NARROW];
        for (index, overlap) in overlaps[..j].iter_mut().enumerate() {
            *overlap = T::narrow(dot(simd, &column(done.rb(), index)[j..], v));
        }
        extend(t.rb_mut(), tau, &overlaps[..j]);
    }
}

/// Turns `x` into the `v` whose reflection takes it to `(beta, 0, …)`, and gives `beta` and `tau`,
/// with the signs of LAPACK's `larfg`.
#[inline(always)]
fn reflect<S: Simd, T: Scalar>(simd: S, x: &mut [T]) -> (T, T) {
    let first = std::mem::replace(&mut x[0], T::ONE);
    let (mut alpha, tail): (f64, _) = (first.into(), &mut x[1..]);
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
