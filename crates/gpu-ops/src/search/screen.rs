//! Screening: rules rows out by a cheap `f32` product, under an error bound that never rules out a true
//! hit.
//!
//! Rows are first *prepared*. For cosine they are scaled to length 1, which makes the distance half of
//! the squared L2 one. For both those metrics they are then moved by a centre, which keeps the bound tight
//! for data far from the origin. With `q` and `b` prepared, a row can be nearer than the farthest hit so
//! far only if
//!
//! ```text
//! q · b + weight(q) · bias(b) ≥ limit(q, farthest)
//! ```
//!
//! A sum of `d` products, in any order, is off by at most about `d · 2⁻²⁴ · ‖q‖ · ‖b‖`. `slack` is
//! over twice what that, the norms and the preparation can lose together, and `tiny` covers underflow.
//! A row too large or too small for this is *unbounded*: it is prepared as zeros, and always passes.
//! `search.cu` has the same rules.

use super::Metric;
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, dispatch};

/// Squared norms up to this leave every partial sum finite.
const LARGEST_SQUARE: f32 = 1e36;
/// Below this, a squared norm has lost too much to underflow to scale a row by.
const SMALLEST_SQUARE: f32 = 1e-25;
/// The rows, evenly spaced, whose mean is the centre.
const CENTRE_SAMPLE: usize = 64;

/// The squared norm that marks an unbounded row.
const UNBOUNDED: f32 = f32::INFINITY;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Screen {
    pub metric: Metric,
    /// A bound on the relative rounding error of a product.
    pub slack: f32,
    /// A bound on the absolute error from underflow.
    pub tiny: f32,
    /// The squared norms, before any scaling, of the rows that the bound holds for.
    pub bounded: [f32; 2],
}

impl Screen {
    pub fn new(metric: Metric, dim: usize) -> Self {
        let slack = (2 * dim + 16) as f32 * f32::EPSILON;
        let min_square = if metric == Metric::Cosine { SMALLEST_SQUARE } else { 0.0 };
        // With a million dimensions the errors stop being small, and nothing is ruled out.
        let max_square = if slack < 0.25 { LARGEST_SQUARE } else { -1.0 };
        Self {
            metric,
            slack,
            tiny: (2 * dim + 16) as f32 * f32::MIN_POSITIVE,
            bounded: [min_square, max_square],
        }
    }

    /// Which of `rows` rows the centre is taken from.
    pub fn sample(&self, rows: usize) -> impl ExactSizeIterator<Item = usize> + use<> {
        let count = if self.metric == Metric::InnerProduct { 0 } else { rows.min(CENTRE_SAMPLE) };
        (0..count).map(move |index| rows / count * index)
    }

    /// The centre, from the rows of [`sample`](Self::sample). Any point would keep the search right. One
    /// among the data keeps it quick.
    pub fn centre<'a>(
        &self,
        dim: usize,
        sample: impl ExactSizeIterator<Item = &'a [f32]>,
    ) -> Vec<f32> {
        let origin = vec![0.0; dim];
        let count = sample.len() as f32;
        let (mut centre, mut prepared) = (origin.clone(), origin.clone());
        for row in sample {
            self.prepare(row, &origin, &mut prepared);
            centre.iter_mut().zip(&prepared).for_each(|(mean, value)| *mean += value / count);
        }
        centre
    }

    /// Prepares a row, and gives its squared norm afterwards. A row that is not finite is unbounded, so
    /// it passes the screen, and its exact distance then reports it.
    pub fn prepare(&self, row: &[f32], centre: &[f32], out: &mut [f32]) -> f32 {
        dispatch!(simd => {
            let unscaled = (self.metric == Metric::Cosine).then(#[inline(always)] || squared_norm(simd, row));
            let scale = unscaled.map_or(1.0, |square| square.sqrt().recip());
            for ((out, value), centre) in out.iter_mut().zip(row).zip(centre) {
                *out = value * scale - centre;
            }
            let square = squared_norm(simd, out);
            let [min_square, max_square] = self.bounded;
            if (min_square..=max_square).contains(&unscaled.unwrap_or(square)) {
                return square;
            }
            out.fill(0.0);
            UNBOUNDED
        })
    }

    /// The query's factor in the test, from its prepared squared norm.
    #[inline(always)]
    pub fn weight(&self, square: f32) -> f32 {
        if self.metric == Metric::InnerProduct && square != UNBOUNDED {
            self.slack * (square + self.tiny).sqrt()
        } else {
            1.0
        }
    }

    /// The row's term in the test, from its prepared squared norm.
    #[inline(always)]
    pub fn bias(&self, square: f32) -> f32 {
        match self.metric {
            _ if square == UNBOUNDED => f32::INFINITY,
            Metric::L2 | Metric::Cosine => -0.5 * (1.0 - self.slack) * square,
            Metric::InnerProduct => (square + self.tiny).sqrt(),
        }
    }

    /// The right side of the test, from the query's prepared squared norm and the distance of its
    /// farthest hit.
    #[inline(always)]
    pub fn limit(&self, square: f32, farthest: f32) -> f32 {
        match self.metric {
            _ if square == UNBOUNDED => f32::NEG_INFINITY,
            Metric::L2 => 0.5 * ((1.0 - self.slack) * square - farthest * farthest) - self.tiny,
            Metric::Cosine => 0.5 * (1.0 - self.slack) * square - farthest - self.slack,
            Metric::InnerProduct => -farthest - self.tiny,
        }
    }
}

#[inline(always)]
fn squared_norm<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut sums = [S::f32s::splat(simd, 0.0); 2];
    let mut pairs = values.chunks_exact(2 * lanes(simd));
    for pair in &mut pairs {
        for (half, sum) in sums.iter_mut().enumerate() {
            let values = load(simd, &pair[half * lanes(simd)..]);
            *sum = values.mul_add(values, *sum);
        }
    }
    pairs
        .remainder()
        .iter()
        .fold((sums[0] + sums[1]).reduce_sum(), |sum, value| sum + value * value)
}

#[inline(always)]
pub(super) fn lanes<S: Simd>(_: S) -> usize {
    S::f32s::LEN
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f32]) -> S::f32s {
    S::f32s::from_slice(simd, &values[..lanes(simd)])
}
