//! Reduces a symmetric matrix to tridiagonal form by reflections.
//!
//! Each step multiplies the trailing matrix by a vector, and then gives it a rank-two update. One
//! pass does the update of one step and the product of the next, so each element is loaded once a
//! step (Van Zee and others).

use crate::cpu::vector::{axpy, dot, load_at, store_at};
use crate::cpu::{MatMut, Scalar};
use crate::divide::Band;
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, dispatch};
use crate::driver::internal::threads;
use crate::qr::householder::reflect_unless_negligible;

/// Reduces the lower triangle of `a`, whose largest element is near one. Below its first row, `a`
/// and `tau` are left holding `Q` as `geqrf` packs it.
pub fn reduce<T: Scalar>(mut a: MatMut<'_, T>, tau: &mut [T]) -> Band {
    let n = a.nrows();
    let mut band = Band::zeros(n);
    // The pending update is `v · wᵀ + w · vᵀ`. All vectors are indexed by `a`'s rows.
    let [mut v, mut w, mut next] = [(); 3].map(|()| vec![T::ZERO; n]);
    let mut products = vec![vec![T::ZERO; n]; threads::for_flops(4 * n * n)];
    for k in 0..n {
        let (current, rest) = a.rb_mut().get(.., k..).split_at_col(1);
        let current = &mut current.into_column(0)[k..];
        axpy(current, -w[k], &v[k..]);
        axpy(current, -v[k], &w[k..]);
        if let [_, first, tail @ ..] = current {
            let beta;
            (beta, tau[k]) = reflect_unless_negligible(*first, tail);
            band.off_diagonal[k] = beta.widen();
            *first = T::ONE;
        }
        band.values[k] = current[0].widen();
        if k + 1 == n {
            break;
        }
        next[k + 1..].copy_from_slice(&current[1..]);

        // Parts of the triangle with equal areas.
        let len = n - k - 1;
        let mut rest = Some(rest);
        let workers = threads::for_flops(4 * len * len).min(products.len());
        let remaining = |part| (len as f64 * (1.0 - part as f64 / workers as f64).sqrt()) as usize;
        let parts = products[..workers].iter_mut().enumerate().filter_map(|(part, product)| {
            let (columns, later) = rest.take()?.split_at_col(remaining(part) - remaining(part + 1));
            rest = Some(later);
            Some((n - remaining(part), columns, product))
        });
        threads::for_each(workers, parts, |(start, columns, product)| {
            product[k + 1..].fill(T::ZERO);
            dispatch!(simd => sweep(simd, columns, start, [&v, &w, &next], product));
        });

        std::mem::swap(&mut v, &mut next);
        let v = &v[k + 1..];
        let w = &mut w[k + 1..];
        w.fill(T::ZERO);
        for product in &products[..workers] {
            axpy(w, tau[k], &product[k + 1..]);
        }
        axpy(w, T::narrow(-0.5 * tau[k].widen() * dot(w, v)), v);
    }
    band
}

/// Updates the columns from `start` on by `v` and `w`, and adds their part of `A · x` to `y`.
#[inline(always)]
fn sweep<S: Simd, T: Scalar>(
    simd: S,
    mut a: MatMut<'_, T>,
    start: usize,
    vectors: [&[T]; 3],
    y: &mut [T],
) {
    let pairs = a.ncols() / 2 * 2;
    for j in (0..pairs).step_by(2) {
        sweep_columns::<S, T, 2>(
            simd,
            a.rb_mut().get(.., j..).into_columns(),
            start + j,
            vectors,
            y,
        );
    }
    if pairs < a.ncols() {
        sweep_columns::<S, T, 1>(
            simd,
            a.get(.., pairs..).into_columns(),
            start + pairs,
            vectors,
            y,
        );
    }
}

#[inline(always)]
fn sweep_columns<S: Simd, T: Scalar, const N: usize>(
    simd: S,
    a: [&mut [T]; N],
    first: usize,
    [v, w, x]: [&[T]; 3],
    y: &mut [T],
) {
    let n = y.len();
    let lanes = <T::Native<S>>::LEN;
    assert!([v, w, x].iter().all(|vector| vector.len() == n) && a.iter().all(|a| a.len() == n));
    let zero = <T::Native<S>>::splat(simd, T::ZERO);
    let (mut factors, mut sums) = ([[zero; 3]; N], [[zero; 2]; N]);
    for (j, factors) in (first..).zip(&mut factors) {
        *factors = [
            <T::Native<S>>::splat(simd, -v[j]),
            <T::Native<S>>::splat(simd, -w[j]),
            <T::Native<S>>::splat(simd, x[j]),
        ];
    }
    let below = n - (n - first - N) / lanes * lanes;
    for i in (below..n).step_by(lanes) {
        // SAFETY: the slices have `n` elements, and `n − i` is a whole number of vectors.
        unsafe {
            let (v, w, x) = (load_at(simd, v, i), load_at(simd, w, i), load_at(simd, x, i));
            let mut total = load_at(simd, y, i);
            for j in 0..N {
                let element =
                    w.mul_add(factors[j][0], v.mul_add(factors[j][1], load_at(simd, a[j], i)));
                store_at::<S, T>(element, a[j], i);
                // Two accumulators alternate, so that neither waits for its last term.
                sums[j] = [sums[j][1], element.mul_add(x, sums[j][0])];
                total = element.mul_add(factors[j][2], total);
            }
            store_at::<S, T>(total, y, i);
        }
    }
    for ((j, a), sums) in (first..).zip(a).zip(sums) {
        a[j] -= v[j] * w[j] + w[j] * v[j];
        let mut sum = (sums[0] + sums[1]).reduce_sum() + a[j] * x[j];
        for i in j + 1..below {
            a[i] -= v[i] * w[j] + w[i] * v[j];
            sum += a[i] * x[i];
            y[i] += a[i] * x[j];
        }
        y[j] += sum;
    }
}
