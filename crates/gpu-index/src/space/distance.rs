//! The inner loops of the two precisions: products of codes, and differences of rows.

use super::frame::{BIAS, Norms};
use crate::driver::internal::bytes::Dot;
use crate::driver::internal::simd::*;

/// A vector as seven-bit coordinates.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub bytes: &'a [u8],
    pub norms: Norms,
}

impl Code<'_> {
    /// Twice its inner product with each of `others`.
    #[inline(always)]
    pub fn twice_products<S: Simd, const N: usize>(
        self,
        (simd, dot): (S, impl Dot<S>),
        others: [Code<'_>; N],
    ) -> [f32; N] {
        let lanes = S::u8s::LEN;
        let len = self.bytes.len();
        let mut sums = [S::i32s::splat(simd, 0); N];
        let mut at = 0;
        while at + 2 * lanes <= len {
            let own = [signed(simd, self.bytes, at), signed(simd, self.bytes, at + lanes)];
            for (sum, other) in sums.iter_mut().zip(&others) {
                let bytes = &other.bytes[..len];
                *sum =
                    dot.add_two(*sum, [load(simd, bytes, at), load(simd, bytes, at + lanes)], own);
            }
            at += 2 * lanes;
        }
        // Only vectors of a whole chunk can leave one over.
        if lanes == 64 && at < len {
            for (sum, other) in sums.iter_mut().zip(&others) {
                *sum = dot.add(*sum, load(simd, other.bytes, at), signed(simd, self.bytes, at));
            }
        }
        let mut products = [0.0; N];
        for index in 0..N {
            let bias = self.norms.sum.wrapping_mul(BIAS.into());
            let steps = sums[index].reduce_sum().wrapping_sub(bias);
            products[index] = 2.0 * (self.norms.step * others[index].norms.step) * steps as f32;
        }
        products
    }

    /// Its squared distance from each of `others`.
    #[inline(always)]
    pub fn distances<S: Simd, const N: usize>(
        self,
        tokens: (S, impl Dot<S>),
        others: [Code<'_>; N],
    ) -> [f32; N] {
        let mut distances = self.twice_products(tokens, others);
        for (distance, other) in distances.iter_mut().zip(others) {
            *distance = (self.norms.square + other.norms.square - *distance).max(0.0);
        }
        distances
    }

    /// The variance that rounding adds to each coordinate.
    #[inline(always)]
    pub fn noise(self) -> f32 {
        self.norms.step * self.norms.step / 12.0
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &[u8], at: usize) -> S::u8s {
    S::u8s::from_slice(simd, &bytes[at..at + S::u8s::LEN])
}

#[inline(always)]
fn signed<S: Simd>(simd: S, bytes: &[u8], at: usize) -> S::i8s {
    (load(simd, bytes, at) - BIAS).bitcast()
}

/// A row, and what it is multiplied by.
#[derive(Clone, Copy)]
pub struct Scaled<'a>(pub &'a [f32], pub f32);

impl Scaled<'_> {
    /// Its squared distance from `other`, or the largest number if that overflows.
    #[inline(always)]
    pub fn distance<S: Simd>(self, simd: S, other: Scaled<'_>) -> f32 {
        self.sum::<S, true>(simd, other).min(f32::MAX)
    }

    #[inline(always)]
    pub fn product<S: Simd>(self, simd: S, other: Scaled<'_>) -> f32 {
        self.sum::<S, false>(simd, other)
    }

    #[inline(always)]
    fn sum<S: Simd, const DIFFERENCES: bool>(self, simd: S, other: Scaled<'_>) -> f32 {
        let (a, a_rest) = self.0.as_chunks::<16>();
        let (b, b_rest) = other.0.as_chunks::<16>();
        let mut sums = f32x16::splat(simd, 0.0);
        for (a, b) in a.iter().zip(b) {
            let a = f32x16::load_array_ref(simd, a) * self.1;
            let b = f32x16::load_array_ref(simd, b) * other.1;
            sums += if DIFFERENCES { (a - b) * (a - b) } else { a * b };
        }
        let mut sum = if a.is_empty() { 0.0 } else { sums.reduce_sum() };
        for (a, b) in a_rest.iter().zip(b_rest) {
            let a = a * self.1;
            let b = b * other.1;
            sum += if DIFFERENCES { (a - b) * (a - b) } else { a * b };
        }
        sum
    }
}
