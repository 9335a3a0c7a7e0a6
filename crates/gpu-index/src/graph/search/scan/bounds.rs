//! Bounds on a true score, from the product of two codes.
//!
//! Rounding adds noise of deviation `σ = step / √12` to each coordinate. An inner product is then off by
//! about `σ(q)·‖x‖ + σ(x)·‖q‖`. A distance is off by about `σ(q) + σ(x)`, and its square by at most the
//! squared lengths of the two errors besides.
//!
//! That takes the coordinates' errors to be independent. But a sparse vector is rotated to a few distinct
//! values, and equal values have equal errors, which add up against another sparse vector. So the margins
//! are widened for a query whose code repeats itself, as far as the worst case.

use crate::Metric;
use crate::driver::internal::simd::*;
use crate::space::frame::MAX_COORDINATE;
use crate::space::{Code, Frame, Norms};

/// The standard errors on each side of a score. A hit is lost only if its error and a rival's together
/// come to twice this.
const STANDARD_ERRORS: f32 = 5.0;
/// The margin for each unit of a code's step.
const MARGIN: f32 = STANDARD_ERRORS * 0.288_675_13;
/// What scaling a row to length 1 can move it by.
const NORMALISING_ERROR: f32 = 4e-7;
/// A length that is added to cover squares that underflow.
const TINY: f32 = 1e-15;
/// A row with a greater square may have been clamped, so its code says nothing.
const UNBOUNDED: f32 = MAX_COORDINATE * MAX_COORDINATE / 4.0;

/// The chance that two bytes are equal, in the code of a dense vector.
const USUAL_COINCIDENCE: f32 = 1.0 / 70.0;

/// What the bounds need of a query.
#[derive(Clone, Copy)]
pub struct Query {
    norms: Norms,
    /// The factor by which its margins are widened.
    widening: f32,
}

/// `scale`, `a`, `b` and `limit` in the test of [`scan`](super).
pub type QueryTerms = [f32; 4];

#[derive(Clone, Copy)]
pub struct Bounds {
    by_product: bool,
    /// The most that a code's squared error can be, over its squared step.
    squared_error: f32,
    min_margin: f32,
    /// The widening at which a margin is the worst case.
    max_widening: f32,
}

impl Bounds {
    /// Terms with which no pair passes.
    pub const NOTHING: QueryTerms = [0.0, 0.0, 0.0, f32::NAN];

    pub fn new(frame: &Frame) -> Self {
        Self {
            by_product: frame.metric == Metric::InnerProduct,
            squared_error: frame.code_len() as f32 / 4.0,
            min_margin: if frame.metric == Metric::Cosine { NORMALISING_ERROR } else { TINY },
            max_widening: (frame.code_len() as f32).sqrt() / 2.0 / MARGIN,
        }
    }

    pub fn query(self, code: Code<'_>) -> Query {
        let mut counts = [0u32; 256];
        code.bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        let len = code.bytes.len() as f32;
        let equal_to_each =
            counts.iter().map(|&count| u64::from(count).pow(2)).sum::<u64>() as f32 / len;
        let widening = (equal_to_each / (1.0 + len * USUAL_COINCIDENCE)).sqrt();
        Query { norms: code.norms, widening: widening.clamp(1.0, self.max_widening) }
    }

    #[inline(always)]
    fn margin(self, norms: Norms) -> f32 {
        MARGIN * norms.step + self.min_margin
    }

    #[inline(always)]
    fn slack(self, norms: Norms) -> f32 {
        self.squared_error * norms.step * norms.step
    }

    /// Lower and upper bounds on a pair's distance, or on twice its inner product, negated.
    #[inline]
    pub fn between(self, query: Query, row: Norms, twice_product: f32) -> [f32; 2] {
        let Query { norms: query, widening } = query;
        if row.square > UNBOUNDED {
            return [f32::NEG_INFINITY, f32::INFINITY];
        }
        if self.by_product {
            let error =
                self.margin(query) * row.square.sqrt() + self.margin(row) * query.square.sqrt();
            return [
                -twice_product - 2.0 * widening * error,
                -twice_product + 2.0 * widening * error,
            ];
        }
        // Under cosine a zero row is as far as a perpendicular one, and its code makes it nearer.
        let square =
            if row.factor == 0.0 { 2.0 } else { query.square + row.square - twice_product };
        let slack = self.slack(query) + self.slack(row);
        let margin = widening * (self.margin(query) + self.margin(row));
        [(square - slack).max(0.0).sqrt() - margin, (square + slack).max(0.0).sqrt() + margin]
    }

    /// The terms with which a pair passes if its lower bound is at most `limit`.
    #[inline]
    pub fn query_terms(self, query: Query, limit: f32) -> QueryTerms {
        let Query { norms: query, widening } = query;
        let scale = 2.0 * query.step;
        let reach = limit + widening * self.margin(query);
        if self.by_product {
            [
                scale,
                2.0 * widening * self.margin(query),
                2.0 * widening * query.square.sqrt(),
                -limit,
            ]
        } else if limit == f32::INFINITY {
            [scale, 0.0, 1.0, f32::NEG_INFINITY]
        } else {
            [scale, 2.0 * widening * reach, 1.0, query.square - self.slack(query) - reach * reach]
        }
    }

    /// `step`, `u` and `v` in that test, for the first of `rows`, one in each lane.
    #[inline(always)]
    pub fn row_terms<S: Simd>(self, simd: S, rows: &[Norms]) -> [S::f32s; 3] {
        // The fields of each are `factor`, `step`, `square` and `sum`.
        let lanes = S::f32s::LEN;
        let fields: &[f32] = bytemuck::cast_slice(&rows[..lanes]);
        let mut parts = [S::f32s::splat(simd, 0.0); 4];
        for (at, part) in parts.iter_mut().enumerate() {
            *part = S::f32s::from_slice(simd, &fields[at * lanes..][..lanes]);
        }
        let (low, high) = (parts[0].deinterleave(parts[1]), parts[2].deinterleave(parts[3]));
        let (step, square) = (low.1.deinterleave(high.1).0, low.0.deinterleave(high.0).1);

        let margin = step * MARGIN + self.min_margin;
        let widest = margin * self.max_widening;
        let slack = step * self.squared_error * step;
        let [u, v] = if self.by_product {
            [square.sqrt(), margin]
        } else {
            [margin, widest * widest + slack - square]
        };
        [step, u, square.simd_gt(UNBOUNDED).select(S::f32s::splat(simd, f32::INFINITY), v)]
    }
}
