//! A query, in the forms that rows are scored with. A lower score is nearer.

use crate::Metric;
use crate::driver::internal::bytes::{Dot, dispatch_dot};
use crate::driver::internal::simd::{Simd, dispatch};
use crate::space::frame::{Rotated, inverse_length};
use crate::space::signs::Tables;
use crate::space::{Code, Frame, Norms, Points, Scaled};

/// Sketches suit a query whose products with `SAMPLED_ROWS` rows are at least `MIN_SPREAD` of the
/// usual size.
const SAMPLED_ROWS: usize = 24;
const MIN_SPREAD: f32 = 0.4;

/// The forms to make of a query. Each comes with those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum QueryForms {
    Row,
    Code,
    /// Lookup tables, scaled so that this many lookups add up in a byte.
    Tables(usize),
}

#[derive(Debug, Default)]
pub struct PreparedQuery {
    /// Whether a score is twice an inner product, negated, and not a squared distance.
    pub by_product: bool,
    /// What the query has been multiplied by.
    pub factor: f32,
    scaled: Vec<f32>,
    rotated: Rotated,
    code: Vec<u8>,
    norms: Norms,
    pub tables: Tables,
}

impl PreparedQuery {
    /// Prepares `query`, and returns whether a walk can rank rows by it. It cannot if the query is zero
    /// where a direction is needed, or lies too far outside the frame.
    pub fn set(&mut self, frame: &Frame, query: &[f32], forms: QueryForms) -> bool {
        let by_product = frame.metric == Metric::InnerProduct;
        self.by_product = by_product;
        dispatch!(simd => {
            let by_direction = by_product || frame.metric == Metric::Cosine;
            let factor = if by_direction { inverse_length(simd, query) } else { frame.unit };
            self.factor = factor;
            self.scaled.resize(query.len(), 0.0);
            self.scaled.iter_mut().zip(query).for_each(|(scaled, value)| *scaled = value * factor);
            if forms >= QueryForms::Code {
                self.code.resize(frame.code_len(), 0);
                let vector = (query, factor, !by_product);
                self.norms = frame.encode(simd, vector, &mut self.rotated, &mut self.code);
            }
            if let QueryForms::Tables(lookups) = forms {
                self.tables.fill(simd, &self.rotated.values, lookups);
            }
            factor != 0.0 && Frame::holds(&self.scaled)
        })
    }

    /// The query as it is scored: times [`factor`](Self::factor).
    pub fn scaled(&self) -> &[f32] {
        &self.scaled
    }

    #[inline(always)]
    pub fn code(&self) -> Code<'_> {
        Code { bytes: &self.code, norms: self.norms }
    }

    #[inline(always)]
    pub fn score_code<S: Simd>(&self, tokens: (S, impl Dot<S>), code: Code<'_>) -> f32 {
        let product = self.code().twice_products(tokens, [code])[0];
        if self.by_product { -product } else { self.norms.square + code.norms.square - product }
    }

    #[inline(always)]
    pub fn score_row<S: Simd>(&self, simd: S, points: &Points, slot: u32) -> f32 {
        let query = Scaled(&self.scaled, 1.0);
        let row = points.scaled(slot);
        if self.by_product { -2.0 * query.product(simd, row) } else { query.distance(simd, row) }
    }

    /// Whether sketches can rank rows by their products with this query.
    ///
    /// A sketch's error is proportional to the lengths of the query and the rows. So it swamps the
    /// products if most of the query lies in directions in which the rows hardly differ. A sample of the
    /// rows shows whether it does.
    pub fn suits_sketches(&self, points: &Points) -> bool {
        let step = points.len().div_ceil(SAMPLED_ROWS).max(1);
        let (mut products, mut lengths) = (0.0, 0.0);
        dispatch_dot!((simd, dot) => for slot in (0..points.len() as u32).step_by(step) {
            let code = points.code(slot);
            products += self.score_code((simd, dot), code).abs();
            lengths += code.norms.square.sqrt();
        });
        // What the products of a query in a random direction would come to.
        let usual = 1.6 * lengths * (self.norms.square / points.frame.dim() as f32).sqrt();
        products >= MIN_SPREAD * usual
    }

    /// The standard deviation of the error in the `score` that [`score_code`](Self::score_code) gave.
    pub fn error(&self, code: Code<'_>, score: f32) -> f32 {
        let (own, other) = (self.code().noise(), code.noise());
        if self.by_product {
            return 2.0 * (own * code.norms.square + other * self.norms.square).sqrt();
        }
        2.0 * (own + other).sqrt() * score.max((own + other) * self.code.len() as f32).sqrt()
    }
}
