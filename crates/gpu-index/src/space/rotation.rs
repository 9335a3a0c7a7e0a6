//! A random rotation in `n log n` steps. It spreads a vector's length evenly over its coordinates, so
//! that a few bits for each describe it well.

use crate::driver::internal::simd::*;
use crate::random::mix;

/// Two rounds of random signs and butterflies. The first mixes every coordinate into every other, and a
/// short second one breaks up the patterns that it makes of sparse vectors.
#[derive(Clone, Debug)]
pub struct Rotation {
    /// For each round, a sign for each coordinate, scaled so that the whole keeps lengths.
    signs: Vec<f32>,
    /// The butterfly stages of each round, an even number in all.
    stages: [u32; 2],
}

impl Rotation {
    /// `len` is a multiple of 32.
    pub fn new(len: usize, seed: u64) -> Self {
        let first = len.next_power_of_two().ilog2();
        let stages = [first, 2 - first % 2];
        // A stage multiplies lengths by √2, which the first round's signs undo exactly.
        let shrink = 1.0 / (1 << ((stages[0] + stages[1]) / 2)) as f32;
        let size = |at: usize| if at < len { shrink } else { 1.0 };
        let sign = |at: usize| if mix(seed, at as u64) & 1 == 1 { -size(at) } else { size(at) };
        Self { signs: (0..2 * len).map(sign).collect(), stages }
    }

    /// Rotates `values`. `spare` is as long.
    #[inline(always)]
    pub fn apply<'a, S: Simd>(&self, simd: S, mut values: &'a mut [f32], mut spare: &'a mut [f32]) {
        for (signs, stages) in self.signs.chunks_exact(values.len()).zip(self.stages) {
            values.iter_mut().zip(signs).for_each(|(value, sign)| *value *= sign);
            for _ in 0..stages {
                butterflies(simd, values, spare);
                // The stages are even in number, so the result ends where it started.
                std::mem::swap(&mut values, &mut spare);
            }
        }
    }
}

/// The sums of neighbouring pairs, then their differences. Repeated, this is the Hadamard transform if
/// the length is a power of two, and orthogonal at any length.
#[inline(always)]
fn butterflies<S: Simd>(simd: S, from: &[f32], to: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let (sums, differences) = to.split_at_mut(from.len() / 2);
    let outputs = sums.chunks_exact_mut(lanes).zip(differences.chunks_exact_mut(lanes));
    for (pairs, (sums, differences)) in from.chunks_exact(2 * lanes).zip(outputs) {
        let low = S::f32s::from_slice(simd, &pairs[..lanes]);
        let (even, odd) = low.deinterleave(S::f32s::from_slice(simd, &pairs[lanes..]));
        (even + odd).store_slice(sums);
        (even - odd).store_slice(differences);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_become_orthonormal_and_spread_out() {
        for len in [64, 192, 832] {
            let rotation = Rotation::new(len, 7);
            let image = |axis: usize| {
                let mut values: Vec<f32> = (0..len).map(|at| f32::from(at == axis)).collect();
                dispatch!(simd => rotation.apply(simd, &mut values, &mut vec![0.0; len]));
                values
            };
            let images = [0, 1, len / 2, len - 1].map(image);
            for (i, a) in images.iter().enumerate() {
                assert!(a.iter().all(|value| value.abs() < 6.0 / (len as f32).sqrt()));
                for (j, b) in images.iter().enumerate() {
                    let product: f32 = a.iter().zip(b).map(|(a, b)| a * b).sum();
                    assert!((product - f32::from(i == j)).abs() < 1e-5, "{len}: {product}");
                }
            }
        }
    }
}
