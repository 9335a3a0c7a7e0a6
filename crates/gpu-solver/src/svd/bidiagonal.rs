//! Reduces a matrix to upper bidiagonal form by reflections from both sides.
//!
//! A step takes one pass over the trailing matrix (Howell and others). While a column is in cache,
//! it gets the last step's update and this step's left reflection, and is added into the product
//! with the right reflection, which is known up to a factor before the pass ends.

use crate::cpu::vector::{add_outer, axpy, dot, load_at, store_at};
use crate::cpu::{MatMut, Scalar, column_blocks};
use crate::divide::Band;
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, dispatch};
use crate::driver::internal::threads;
use crate::qr::householder::reflect_unless_negligible;

/// The vectors of a pass that are as long as its columns.
#[derive(Clone, Copy)]
struct Pass<'a, T> {
    /// The pending update is `u · yᵀ + z · vᵀ`.
    u: &'a [T],
    z: &'a [T],
    /// This step's left reflection.
    next: &'a [T],
    tau: T,
}

/// Reduces an `a` that is no wider than tall, and whose largest element is near one. The left
/// reflections are packed in `a` as `geqrf` packs them, and the right ones in `right` below its first
/// row, if they are wanted.
pub fn reduce<T: Scalar>(
    mut a: MatMut<'_, T>,
    mut right: Option<MatMut<'_, T>>,
    [left_tau, right_tau]: [&mut [T]; 2],
) -> Band {
    let (m, n) = a.shape();
    let mut band = Band::zeros(n);
    let [mut u, mut z] = [(); 2].map(|()| vec![T::ZERO; m]);
    let [mut y, mut v] = [(); 2].map(|()| vec![T::ZERO; n]);
    let mut products = vec![vec![T::ZERO; m]; threads::for_flops(8 * m * n)];
    for k in 0..n {
        let (current, mut rest) = a.rb_mut().get(k.., k..).split_at_col(1);
        let next = current.into_column(0);
        axpy(next, -y[k], &u[k..]);
        axpy(next, -v[k], &z[k..]);
        let (beta, tau) =
            reflect_unless_negligible(std::mem::replace(&mut next[0], T::ONE), &mut next[1..]);
        band.values[k] = beta.widen();
        left_tau[k] = tau;
        if k + 1 == n {
            break;
        }

        // The pass leaves this step's `y` in `y`, and in `v` the row that is to be reflected.
        let y = &mut y[k + 1..];
        let v = &mut v[k + 1..];
        let pass = Pass { u: &u[k..], z: &z[k..], next, tau };
        let width =
            y.len().div_ceil(threads::for_flops(8 * next.len() * y.len()).min(products.len()));
        let products = &mut products[..y.len().div_ceil(width)];
        let workers = products.len();
        let parts =
            column_blocks(rest.rb_mut(), width).zip(y.chunks_mut(width).zip(v.chunks_mut(width)));
        threads::for_each(
            workers,
            parts.zip(&mut *products).enumerate(),
            |(part, ((columns, (y, v)), product))| {
                product[k..].fill(T::ZERO);
                dispatch!(simd => pass.sweep(simd, columns, y, v, &mut product[k..], part == 0));
            },
        );

        let z = &mut z[k..];
        let first = std::mem::replace(&mut v[0], T::ONE);
        let (beta, tau) = reflect_unless_negligible(first, &mut v[1..]);
        band.off_diagonal[k] = beta.widen();
        right_tau[k] = tau;
        z.fill(T::ZERO);
        if tau != T::ZERO {
            axpy(z, tau, rest.rb().column(0));
            axpy(z, -tau * T::narrow(dot(y, v)), next);
            for product in &*products {
                axpy(z, tau / (first - beta), &product[k..]);
            }
        }
        u[k..].copy_from_slice(next);
        if let Some(right) = &mut right {
            right.column_mut(k)[k + 1..].copy_from_slice(v);
        }
    }
    band
}

impl<T: Scalar> Pass<'_, T> {
    /// Adds the columns to `product`, each times its element of the new row. The matrix's first
    /// column is left out, as the reflection gives it a weight of its own.
    #[inline(always)]
    fn sweep<S: Simd>(
        self,
        simd: S,
        mut a: MatMut<'_, T>,
        y: &mut [T],
        v: &mut [T],
        product: &mut [T],
        has_first: bool,
    ) {
        let mut j = 0;
        while j < a.ncols() {
            let columns = a.rb_mut().get(.., j..);
            let y = &mut y[j..];
            let v = &mut v[j..];
            if j == 0 && has_first || y.len() < 4 {
                let [column] = self.update::<S, 1>(simd, columns.into_columns(), y, v);
                if j > 0 || !has_first {
                    axpy(product, v[0], column);
                }
                j += 1;
            } else {
                let columns = self.update::<S, 4>(simd, columns.into_columns(), y, v);
                let columns = columns.map(|column| &*column);
                add_outer(simd, [&mut *product], columns, [[v[0], v[1], v[2], v[3]]]);
                j += 4;
            }
        }
    }

    #[inline(always)]
    fn update<'a, S: Simd, const N: usize>(
        self,
        simd: S,
        a: [&'a mut [T]; N],
        y: &mut [T],
        v: &mut [T],
    ) -> [&'a mut [T]; N] {
        let Self { u, z, next, tau } = self;
        let m = u.len();
        let lanes = <T::Native<S>>::LEN;
        assert!(z.len() == m && next.len() == m && a.iter().all(|a| a.len() == m));
        let zero = <T::Native<S>>::splat(simd, T::ZERO);
        let mut factors = [[zero; 2]; N];
        let mut sums = [zero; N];
        for (j, factors) in factors.iter_mut().enumerate() {
            *factors = [<T::Native<S>>::splat(simd, -y[j]), <T::Native<S>>::splat(simd, -v[j])];
        }
        for i in (m % lanes..m).step_by(lanes) {
            // SAFETY: the slices have `m` elements, and `m − i` is a whole number of vectors.
            unsafe {
                let u = load_at(simd, u, i);
                let z = load_at(simd, z, i);
                let next = load_at(simd, next, i);
                for j in 0..N {
                    let element =
                        z.mul_add(factors[j][1], u.mul_add(factors[j][0], load_at(simd, a[j], i)));
                    store_at::<S, T>(element, a[j], i);
                    sums[j] = element.mul_add(next, sums[j]);
                }
            }
        }
        for j in 0..N {
            let mut sum = sums[j].reduce_sum();
            for i in 0..m % lanes {
                a[j][i] -= u[i] * y[j] + z[i] * v[j];
                sum += a[j][i] * next[i];
            }
            y[j] = tau * sum;
            v[j] = a[j][0] - y[j];
        }
        a
    }
}
