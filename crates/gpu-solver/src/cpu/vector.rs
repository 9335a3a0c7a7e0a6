//! Loops over vectors. Those that take `simd` are inlined into a caller that has chosen the
//! instruction set. The others choose for themselves, so that each is compiled only once for each.

use super::Scalar;
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, dispatch};

/// The sums of blocks of this length are added in `f64`, so that a long `f32` column keeps its
/// digits.
const BLOCK_LEN: usize = 4096;

/// The inner product.
pub fn dot<T: Scalar>(x: &[T], y: &[T]) -> f64 {
    dispatch!(simd => dot_with(simd, x, y))
}

#[inline(always)]
fn dot_with<S: Simd, T: Scalar>(simd: S, x: &[T], y: &[T]) -> f64 {
    const ACCUMULATORS: usize = 4;
    let lanes = <T::Native<S>>::LEN;
    let mut total = 0.0;
    for (x, y) in x.chunks(BLOCK_LEN).zip(y.chunks(BLOCK_LEN)) {
        let mut sums = [<T::Native<S>>::splat(simd, T::ZERO); ACCUMULATORS];
        let mut xs = x.chunks_exact(ACCUMULATORS * lanes);
        let mut ys = y.chunks_exact(ACCUMULATORS * lanes);
        for (x, y) in (&mut xs).zip(&mut ys) {
            for (index, sum) in sums.iter_mut().enumerate() {
                let x = <T::Native<S>>::from_slice(simd, &x[index * lanes..][..lanes]);
                *sum =
                    x.mul_add(<T::Native<S>>::from_slice(simd, &y[index * lanes..][..lanes]), *sum);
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

/// The inner products of each of `N` columns with each of `R` vectors, all of one length.
#[inline(always)]
pub fn dots<S: Simd, T: Scalar, const R: usize, const N: usize>(
    simd: S,
    x: [&[T]; R],
    columns: [&[T]; N],
) -> [[T; R]; N] {
    let len = x[0].len();
    let lanes = <T::Native<S>>::LEN;
    assert!(x.iter().all(|x| x.len() == len) && columns.iter().all(|column| column.len() == len));
    let zero = <T::Native<S>>::splat(simd, T::ZERO);
    let whole = len / lanes * lanes;
    let mut totals = [[zero; R]; N];
    for start in (0..whole).step_by(BLOCK_LEN / 4) {
        let mut sums = [[zero; R]; N];
        for offset in (start..whole.min(start + BLOCK_LEN / 4)).step_by(lanes) {
            for j in 0..N {
                // SAFETY: `offset + lanes` is at most `whole`, and so at most the slices' length.
                let y = unsafe { load_at(simd, columns[j], offset) };
                for i in 0..R {
                    // SAFETY: as above.
                    sums[j][i] = unsafe { load_at(simd, x[i], offset) }.mul_add(y, sums[j][i]);
                }
            }
        }
        for j in 0..N {
            for i in 0..R {
                totals[j][i] += sums[j][i];
            }
        }
    }
    let mut products = [[T::ZERO; R]; N];
    for j in 0..N {
        for i in 0..R {
            products[j][i] = totals[j][i].reduce_sum();
        }
    }
    for offset in whole..len {
        for j in 0..N {
            for i in 0..R {
                products[j][i] += x[i][offset] * columns[j][offset];
            }
        }
    }
    products
}

/// Adds `weights[j][i] · x[i]` to each column `j`.
#[inline(always)]
pub fn add_outer<S: Simd, T: Scalar, const R: usize, const N: usize>(
    simd: S,
    columns: [&mut [T]; N],
    x: [&[T]; R],
    weights: [[T; R]; N],
) {
    let len = x[0].len();
    let lanes = <T::Native<S>>::LEN;
    assert!(x.iter().all(|x| x.len() == len) && columns.iter().all(|column| column.len() == len));
    let whole = len / lanes * lanes;
    for offset in (0..whole).step_by(lanes) {
        let mut x_vectors = [<T::Native<S>>::splat(simd, T::ZERO); R];
        // SAFETY: `offset + lanes` is at most `whole`, and so at most the slices' length.
        unsafe {
            for i in 0..R {
                x_vectors[i] = load_at(simd, x[i], offset);
            }
            for j in 0..N {
                let mut y = load_at(simd, columns[j], offset);
                for i in 0..R {
                    y = x_vectors[i].mul_add(<T::Native<S>>::splat(simd, weights[j][i]), y);
                }
                store_at::<S, T>(y, columns[j], offset);
            }
        }
    }
    for offset in whole..len {
        for j in 0..N {
            for i in 0..R {
                columns[j][offset] += weights[j][i] * x[i][offset];
            }
        }
    }
}

/// `y += alpha · x`.
pub fn axpy<T: Scalar>(y: &mut [T], alpha: T, x: &[T]) {
    dispatch!(_simd => for (y, &x) in y.iter_mut().zip(x) {
        *y += alpha * x;
    });
}

/// `x /= divisor`, by the reciprocal unless that would leave the normal range.
pub fn divide<T: Scalar>(x: &mut [T], divisor: T) {
    if (T::LEAST_NORMAL..1.0 / T::LEAST_NORMAL).contains(&divisor.widen().abs()) {
        let reciprocal = T::ONE / divisor;
        dispatch!(_simd => for x in x {
            *x *= reciprocal;
        });
    } else {
        x.iter_mut().for_each(|x| *x /= divisor);
    }
}

/// The first `N` vectors of `x`.
#[inline(always)]
pub fn load<S: Simd, T: Scalar, const N: usize>(simd: S, x: &[T]) -> [T::Native<S>; N] {
    let lanes = <T::Native<S>>::LEN;
    let x = &x[..N * lanes];
    let mut vectors = [<T::Native<S>>::splat(simd, T::ZERO); N];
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

/// Loads a vector with no bounds check, for loops over so many slices that the checks would cost
/// more than the arithmetic.
///
/// # Safety
///
/// `x` has a whole vector from `offset` on.
#[inline(always)]
pub unsafe fn load_at<S: Simd, T: Scalar>(simd: S, x: &[T], offset: usize) -> T::Native<S> {
    // SAFETY: the caller's obligation.
    <T::Native<S>>::from_slice(simd, unsafe {
        x.get_unchecked(offset..offset + <T::Native<S>>::LEN)
    })
}

/// # Safety
///
/// As for [`load_at`].
#[inline(always)]
pub unsafe fn store_at<S: Simd, T: Scalar>(vector: T::Native<S>, x: &mut [T], offset: usize) {
    // SAFETY: the caller's obligation.
    vector.store_slice(unsafe { x.get_unchecked_mut(offset..offset + <T::Native<S>>::LEN) });
}
