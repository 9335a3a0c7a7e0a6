//! Rules rows out by an `f32` product, and never one that belongs in the result.
//!
//! Rows are first *prepared*: moved by a centre for L2, which keeps the bound tight for data far from the
//! origin; scaled to length 1 for cosine; left alone for the inner product. With `q` and `b` prepared,
//! a row can be nearer than the farthest hit so far only if
//!
//! ```text
//! q · b + weight(q) · bonus(b) ≥ limit(q, farthest)
//! ```
//!
//! A sum of `d` products, in any order, is off by at most about `d · 2⁻²⁴ · ‖q‖ · ‖b‖`. `slack` is
//! over twice what that, the norms and the preparation can lose together, and `tiny` covers underflow.
//! A row too large or too small for this is *unbounded*: it is prepared as zeros, and always passes.
//! `search.cu` has the same rules.

use super::Metric;

/// Squared norms up to this leave every partial sum finite.
const LARGEST_SQUARE: f32 = 1e36;
/// Below this, a squared norm has lost too much to underflow to scale a row by.
const SMALLEST_SQUARE: f32 = 1e-25;
/// The rows, evenly spaced, whose mean is the centre.
pub(super) const CENTRE_SAMPLE: usize = 64;

/// The squared norm that marks an unbounded row.
pub(super) const UNBOUNDED: f32 = f32::INFINITY;

#[derive(Clone, Copy)]
pub(super) struct Screen {
    pub metric: Metric,
    pub slack: f32,
    pub tiny: f32,
    /// The squared norms, before any scaling, of the rows that the bound holds for.
    pub bounded: [f32; 2],
}

impl Screen {
    pub fn new(metric: Metric, dim: usize) -> Self {
        let slack = (2 * dim + 16) as f32 * f32::EPSILON;
        let least = if metric == Metric::Cosine { SMALLEST_SQUARE } else { 0.0 };
        // With a million dimensions the errors stop being small, and nothing is ruled out.
        let most = if slack < 0.25 { LARGEST_SQUARE } else { -1.0 };
        Self {
            metric,
            slack,
            tiny: (2 * dim + 16) as f32 * f32::MIN_POSITIVE,
            bounded: [least, most],
        }
    }

    #[inline(always)]
    pub fn weight(&self, square: f32) -> f32 {
        if self.metric == Metric::InnerProduct && square != UNBOUNDED {
            self.slack * (square + self.tiny).sqrt()
        } else {
            1.0
        }
    }

    #[inline(always)]
    pub fn bonus(&self, square: f32) -> f32 {
        match self.metric {
            _ if square == UNBOUNDED => f32::INFINITY,
            Metric::L2 => -0.5 * (1.0 - self.slack) * square,
            Metric::Cosine => 0.0,
            Metric::InnerProduct => (square + self.tiny).sqrt(),
        }
    }

    #[inline(always)]
    pub fn limit(&self, square: f32, farthest: f32) -> f32 {
        match self.metric {
            _ if square == UNBOUNDED => f32::NEG_INFINITY,
            Metric::L2 => 0.5 * ((1.0 - self.slack) * square - farthest * farthest) - self.tiny,
            Metric::Cosine => 1.0 - self.slack - farthest,
            Metric::InnerProduct => -farthest - self.tiny,
        }
    }
}
