//! Blocks of Householder reflections in the compact form `H₀ · H₁ ⋯ = I − V · T · Vᵀ`, with `T` upper
//! triangular (Schreiber and Van Loan), made by recursion on the columns (Elmroth and Gustavson).
//!
//! `V` is always explicit here, with its ones and zeros written out, so that every product is a
//! plain one. The triangle of `R` that belongs in their place is kept aside meanwhile.

use crate::cpu::vector::{add_outer, axpy, divide, dot, dots};
use crate::cpu::{Accum, Mat, MatMut, MatRef, Scalar, copy, multiply};
use crate::driver::internal::simd::{Simd, dispatch};
use crate::{Result, Transpose};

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
        return factor_narrow(panel, r, t);
    }
    let half = (panel.ncols() / 2).next_multiple_of(NARROW);
    let (mut left, mut right) = panel.split_at_col(half);
    let (r11, r12, _, r22) = r.split_at(half, half);
    let (mut t11, t12, _, mut t22) = t.split_at(half, half);

    factor(left.rb_mut(), r11, t11.rb_mut());
    apply(left.rb(), t11.rb(), Transpose::Yes, right.rb_mut());
    let (mut top, mut bottom) = right.split_at_row(half);
    copy(r12, top.rb());
    top.fill(T::ZERO);
    factor(bottom.rb_mut(), r22, t22.rb_mut());

    let inner_product = product(left.rb().get(half.., ..).transpose(), bottom.rb());
    multiply(t12, Accum::Replace, -T::ONE, product(t11.rb(), inner_product.rb()).rb(), t22.rb());
}

/// The `V` and `T` of reflections that are packed as LAPACK packs them.
pub fn unpack<T: Scalar>(packed: MatRef<'_, T>, tau: &[T]) -> Result<(Mat<T>, Mat<T>)> {
    let mut v = Mat::try_zeros(packed.nrows(), packed.ncols())?;
    copy(v.rb_mut(), packed);
    for j in 0..tau.len() {
        let v = v.rb_mut().into_column(j);
        v[..j].fill(T::ZERO);
        v[j] = T::ONE;
    }
    let inner_products = product(v.rb().transpose(), v.rb());
    let mut t = Mat::zeros(tau.len(), tau.len());
    for (j, &tau) in tau.iter().enumerate() {
        append_to_t(t.rb_mut(), tau, &inner_products.rb().column(j)[..j]);
    }
    Ok((v, t))
}

/// LAPACK's `geqr2`: factors `a` one reflection at a time, and packs them in it.
pub fn factor_packed<T: Scalar>(mut a: MatMut<'_, T>, tau: &mut [T]) {
    for (j, tau) in tau.iter_mut().enumerate() {
        let (current, later) = a.rb_mut().get(j.., j..).split_at_col(1);
        let (first, v) = current.into_column(0).split_at_mut(1);
        (first[0], *tau) = reflect(first[0], v);
        apply_one(*tau, v, later);
    }
}

/// LAPACK's `orm2r`: overwrites `c` with `op(Q) · c`, one packed reflection at a time.
pub fn apply_packed<T: Scalar>(
    a: MatRef<'_, T>,
    tau: &[T],
    transpose: Transpose,
    mut c: MatMut<'_, T>,
) {
    for step in 0..tau.len() {
        let j = if transpose == Transpose::Yes { step } else { tau.len() - 1 - step };
        apply_one(tau[j], &a.column(j)[j + 1..], c.rb_mut().get(j.., ..));
    }
}

/// Applies one reflection to `c`. `v` is without its leading one.
fn apply_one<T: Scalar>(tau: T, v: &[T], c: MatMut<'_, T>) {
    let (heads, tails) = c.split_at_row(1);
    dispatch!(simd => reflect_columns(simd, [tau], [v], heads, tails));
}

fn factor_narrow<T: Scalar>(mut panel: MatMut<'_, T>, mut r: MatMut<'_, T>, mut t: MatMut<'_, T>) {
    let mut tau = [T::ZERO; NARROW];
    let tau = &mut tau[..panel.ncols()];
    factor_packed(panel.rb_mut(), tau);
    for (j, &tau) in tau.iter().enumerate() {
        let top = &mut panel.column_mut(j)[..=j];
        r.column_mut(j)[..=j].copy_from_slice(top);
        top.fill(T::ZERO);
        top[j] = T::ONE;
        let below = panel.rb().get(j.., ..);
        let mut inner_products = [T::ZERO; NARROW];
        for (index, inner_product) in inner_products[..j].iter_mut().enumerate() {
            *inner_product = T::narrow(dot(below.column(index), below.column(j)));
        }
        append_to_t(t.rb_mut(), tau, &inner_products[..j]);
    }
}

/// Finds the reflection that takes `(first, tail)` to `(beta, 0, …)`, with the signs of LAPACK's
/// `larfg`. It gives `beta` and `tau`, and `tail` becomes that of `v`.
pub fn reflect<T: Scalar>(first: T, tail: &mut [T]) -> (T, T) {
    let mut alpha: f64 = first.into();
    let mut squares = dot(tail, tail);
    let mut scale = 1.0;
    if !(T::SAFE_SQUARES.contains(&squares) && T::SAFE_SQUARES.contains(&(squares + alpha * alpha)))
    {
        if tail.iter().all(|&x| x == T::ZERO) {
            return (first, T::ZERO);
        }
        scale = tail.iter().fold(alpha.abs(), |largest, &x| largest.max(x.into().abs()));
        tail.iter_mut().for_each(|x| *x = T::narrow((*x).into() / scale));
        alpha /= scale;
        squares = dot(tail, tail);
    }
    let beta = -(squares + alpha * alpha).sqrt().copysign(alpha);
    divide(tail, T::narrow(alpha - beta));
    (T::narrow(beta * scale), T::narrow((beta - alpha) / beta))
}

/// Like [`reflect`], within a matrix whose largest element is near one. A tail far below rounding
/// error counts as zero, so that the noise in a matrix of low rank does not decay to subnormals.
pub fn reflect_unless_negligible<T: Scalar>(first: T, tail: &mut [T]) -> (T, T) {
    if dot(tail, tail) < T::EPSILON.powi(4) {
        tail.fill(T::ZERO);
    }
    reflect(first, tail)
}

/// Applies `R` reflections in turn to the columns of `heads` above `tails`. In the rows of `heads`
/// their vectors are those of the identity, and `v` is the rest of them.
#[inline(always)]
pub fn reflect_columns<S: Simd, T: Scalar, const R: usize>(
    simd: S,
    tau: [T; R],
    v: [&[T]; R],
    mut heads: MatMut<'_, T>,
    mut tails: MatMut<'_, T>,
) {
    let mut inner_products = [[T::ZERO; R]; R];
    for later in 1..R {
        for earlier in 0..later {
            inner_products[later][earlier] = T::narrow(dot(v[later], v[earlier]));
        }
    }
    let reflections = Reflections { tau, v, inner_products };
    let mut j = 0;
    while j < tails.ncols() {
        let heads = heads.rb_mut().get(.., j..);
        let tails = tails.rb_mut().get(.., j..);
        j += match tails.ncols() {
            1 => reflections.apply::<S, 1>(simd, heads, tails),
            2 | 3 => reflections.apply::<S, 2>(simd, heads, tails),
            _ => reflections.apply::<S, 4>(simd, heads, tails),
        };
    }
}

struct Reflections<'a, T, const R: usize> {
    tau: [T; R],
    v: [&'a [T]; R],
    /// The inner products of each vector with those before it.
    inner_products: [[T; R]; R],
}

impl<T: Scalar, const R: usize> Reflections<'_, T, R> {
    /// Reflects the first `N` columns, and gives `N`.
    #[inline(always)]
    fn apply<S: Simd, const N: usize>(
        &self,
        simd: S,
        mut heads: MatMut<'_, T>,
        tails: MatMut<'_, T>,
    ) -> usize {
        let mut weights = dots::<S, T, R, N>(simd, self.v, tails.rb().columns());
        for (j, weights) in weights.iter_mut().enumerate() {
            for (i, head) in heads.column_mut(j)[..R].iter_mut().enumerate() {
                let mut product = *head + weights[i];
                for (&inner_product, &weight) in self.inner_products[i].iter().zip(&weights[..i]) {
                    product += inner_product * weight;
                }
                weights[i] = -self.tau[i] * product;
                *head += weights[i];
            }
        }
        add_outer(simd, tails.into_columns(), self.v, weights);
        N
    }
}

/// Adds to `t` the column of one more reflection, given its inner products with the earlier ones.
fn append_to_t<T: Scalar>(t: MatMut<'_, T>, tau: T, inner_products: &[T]) {
    let j = inner_products.len();
    let (earlier, rest) = t.split_at_col(j);
    let new = rest.into_column(0);
    for (index, &inner_product) in inner_products.iter().enumerate() {
        axpy(&mut new[..=index], -tau * inner_product, earlier.rb().column(index));
    }
    new[j] = tau;
}

fn product<T: Scalar>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> Mat<T> {
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    multiply(c.rb_mut(), Accum::Replace, T::ONE, a, b);
    c
}
