//! Loops over vectors. They are inlined into their callers, which choose the instruction set.

use faer::MatRef;

use super::{Scalar, column};
use crate::driver::cpu::simd::{Simd, SimdBase, SimdFloat};

/// Runs of this length are summed in `f64`, so that a long `f32` column keeps its digits.
const RUN: usize = 4096;

/// The inner product.
#[inline(always)]
pub fn dot<S: Simd, T: Scalar>(simd: S, x: &[T], y: &[T]) -> f64 {
    const CHAINS: usize = 4;
    let lanes = <T::Native<S>>::LEN;
    let mut total = 0.0;
    for (x, y) in x.chunks(RUN).zip(y.chunks(RUN)) {
        let mut sums = [<T::Native<S>>::splat(simd, T::ZERO); CHAINS];
        let (mut xs, mut ys) = (x.chunks_exact(CHAINS * lanes), y.chunks_exact(CHAINS * lanes));
        for (x, y) in (&mut xs).zip(&mut ys) {
            for (chain, sum) in sums.iter_mut().enumerate() {
                let x = <T::Native<S>>::from_slice(simd, &x[chain * lanes..][..lanes]);
                *sum =
                    x.mul_add(<T::Native<S>>::from_slice(simd, &y[chain * lanes..][..lanes]), *sum);
            }
        }
        let mut sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum();
        for (&x, &y) in xs.remainder().iter().zip(ys.remainder()) {
            sum += x * y;
        }
        total += sum.into();
    }
    total
}

/// The inner products of `x` with `N` columns of its length, which share the loads of `x`.
#[inline(always)]
pub fn dots<S: Simd, T: Scalar, const N: usize>(simd: S, x: &[T], columns: [&[T]; N]) -> [T; N] {
    let step = 2 * <T::Native<S>>::LEN;
    let mut totals = [0.0; N];
    for (run, x) in x.chunks(RUN).enumerate() {
        let mut own = columns;
        for column in &mut own {
            *column = &column[run * RUN..][..x.len()];
        }
        let mut sums = [[<T::Native<S>>::splat(simd, T::ZERO); 2]; N];
        let whole = x.len() / step * step;
        for index in 0..x.len() / step {
            let x = load::<S, T, 2>(simd, &x[index * step..]);
            for j in 0..N {
                let y = load::<S, T, 2>(simd, &own[j][index * step..]);
                sums[j] = [x[0].mul_add(y[0], sums[j][0]), x[1].mul_add(y[1], sums[j][1])];
            }
        }
        for j in 0..N {
            let mut sum = (sums[j][0] + sums[j][1]).reduce_sum();
            for (&x, &y) in x[whole..].iter().zip(&own[j][whole..]) {
                sum += x * y;
            }
            totals[j] += sum.widen();
        }
    }
    totals.map(T::narrow)
}

/// Adds `weights[j] · x` to each column `j`.
#[inline(always)]
pub fn add_outer<S: Simd, T: Scalar, const N: usize>(
    simd: S,
    columns: [&mut [T]; N],
    x: &[T],
    weights: [T; N],
) {
    let step = 2 * <T::Native<S>>::LEN;
    assert!(columns.iter().all(|column| column.len() == x.len()));
    for index in 0..x.len() / step {
        let x = load::<S, T, 2>(simd, &x[index * step..]);
        for j in 0..N {
            let (place, weight) =
                (&mut columns[j][index * step..], <T::Native<S>>::splat(simd, weights[j]));
            let y = load::<S, T, 2>(simd, place);
            store::<S, T, 2>([x[0].mul_add(weight, y[0]), x[1].mul_add(weight, y[1])], place);
        }
    }
    for (i, &x) in x.iter().enumerate().skip(x.len() / step * step) {
        for j in 0..N {
            columns[j][i] += weights[j] * x;
        }
    }
}

/// `y += alpha · x`, which the compiler vectorises for the caller's instruction set.
#[inline(always)]
pub fn axpy<T: Scalar>(y: &mut [T], alpha: T, x: &[T]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y += alpha * x;
    }
}

/// `x /= divisor`, by the reciprocal unless that would leave the normal range.
#[inline(always)]
pub fn divide<T: Scalar>(x: &mut [T], divisor: T) {
    if (T::LEAST_NORMAL..1.0 / T::LEAST_NORMAL).contains(&divisor.widen().abs()) {
        let reciprocal = T::ONE / divisor;
        for x in x {
            *x *= reciprocal;
        }
    } else {
        x.iter_mut().for_each(|x| *x /= divisor);
    }
}

/// `y -= a · x`, reading and writing `y` once.
#[inline(always)]
pub fn subtract_columns<S: Simd, T: Scalar>(simd: S, y: &mut [T], a: MatRef<'_, T>, x: &[T]) {
    let done = subtract_strips::<S, T, 8>(simd, y, 0, a, x);
    let done = subtract_strips::<S, T, 2>(simd, y, done, a, x);
    let done = subtract_strips::<S, T, 1>(simd, y, done, a, x);
    for (k, &x) in x.iter().enumerate() {
        for (y, &a) in y[done..].iter_mut().zip(&column(a, k)[done..]) {
            *y -= a * x;
        }
    }
}

/// Does as many strips of `N` vectors as fit after row `start`, and gives the row that follows.
#[inline(always)]
fn subtract_strips<S: Simd, T: Scalar, const N: usize>(
    simd: S,
    y: &mut [T],
    mut start: usize,
    a: MatRef<'_, T>,
    x: &[T],
) -> usize {
    let lanes = <T::Native<S>>::LEN;
    for y in y[start..].chunks_exact_mut(N * lanes) {
        let mut rest = load::<S, T, N>(simd, y);
        for (k, &x) in x.iter().enumerate() {
            let (a, x) =
                (load::<S, T, N>(simd, &column(a, k)[start..]), <T::Native<S>>::splat(simd, -x));
            for index in 0..N {
                rest[index] = a[index].mul_add(x, rest[index]);
            }
        }
        store::<S, T, N>(rest, y);
        start += N * lanes;
    }
    start
}

/// The first place of the largest magnitude in `x`, which is not empty. NaN makes it arbitrary.
#[inline(always)]
pub fn position_of_largest<S: Simd, T: Scalar>(simd: S, x: &[T]) -> usize {
    let run = 4 * <T::Native<S>>::LEN;
    let (mut largest, mut start) = (T::ZERO, 0);
    for (index, x) in x.chunks_exact(run).enumerate() {
        let [a, b, c, d] = load::<S, T, 4>(simd, x);
        let own = a.abs().max(b.abs()).max(c.abs().max(d.abs())).reduce_max();
        if own > largest {
            (largest, start) = (own, index * run);
        }
    }
    let (mut largest, mut place) = (0.0, 0);
    for index in (start..x.len().min(start + run)).chain(x.len() / run * run..x.len()) {
        if x[index].widen().abs() > largest {
            (largest, place) = (x[index].widen().abs(), index);
        }
    }
    place
}

/// The first `N` vectors of `x`.
#[inline(always)]
pub fn load<S: Simd, T: Scalar, const N: usize>(simd: S, x: &[T]) -> [T::Native<S>; N] {
    let lanes = <T::Native<S>>::LEN;
    let (x, mut vectors) = (&x[..N * lanes], [<T::Native<S>>::splat(simd, T::ZERO); N]);
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = <T::Native<S>>::from_slice(simd, &x[index * lanes..][..lanes]);
    }
    vectors
}

#[inline(always)]
pub fn store<S: Simd, T: Scalar, const N: usize>(vectors: [T::Native<S>; N], x: &mut [T]) {
    let lanes = <T::Native<S>>::LEN;
    let x = &mut x[..N * lanes];
    for (index, vector) in vectors.iter().enumerate() {
        vector.store_slice(&mut x[index * lanes..][..lanes]);
    }
}
