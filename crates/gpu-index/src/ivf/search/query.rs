//! A query in the forms that lists are scored with, and the lists that it visits.
//!
//! A score is a squared distance in the frame, or twice an inner product there, negated.

use bytemuck::{Pod, Zeroable, cast_slice};

use super::{LOOKUPS, Pass};
use crate::Metric;
use crate::driver::internal::bytes::dispatch_dot;
use crate::driver::internal::simd::dispatch;
use crate::ivf::centroids::Centroids;
use crate::ops::internal::MetricExt;
use crate::ops::store::file::checksum;
use crate::random::uniform;
use crate::sort_key::to_sort_key;
use crate::space::query::{PreparedQuery, QueryForms};

/// Keeps margins above whatever underflow has lost.
const MIN_MARGIN: f32 = 1e-18;

/// One query's probe of one list: the terms of the scores that depend only on the query and the
/// centroid.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Visit {
    pub list: u32,
    /// The centroid's own score, less `slack`.
    pub base: f32,
    /// The most that rounding the query has moved that score.
    pub slack: f32,
    /// What a row's offset is multiplied by.
    pub weight: f32,
    /// What its error is multiplied by.
    pub reach: f32,
}

#[derive(Default)]
pub struct Query {
    pub prepared: PreparedQuery,
    /// It is empty if codes cannot tell rows apart by this query.
    pub visits: Vec<Visit>,
    /// For an inner product, the score of the origin.
    origin: f64,
}

/// Reused from query to query.
#[derive(Default)]
pub struct Ranking {
    products: Vec<f32>,
    scores: Vec<f32>,
    group_minima: Vec<f32>,
    keys: Vec<u64>,
}

impl Query {
    /// Prepares the query `row`, and chooses the lists to probe. The first `in_order` visits are sorted,
    /// nearest first.
    pub fn set(&mut self, pass: Pass<'_>, row: &[f32], ranking: &mut Ranking, in_order: usize) {
        let frame = &*pass.searcher.partition.frame;
        let centroids = &*pass.searcher.partition.centroids;
        self.visits.clear();
        if !self.prepared.set(frame, row, QueryForms::Tables(LOOKUPS)) {
            return;
        }
        if self.prepared.by_product {
            self.origin = -2.0
                * dispatch!(simd => Metric::InnerProduct.between(simd, self.prepared.scaled(), &frame.centre));
        }
        // A hash of the query rounds a fractional number of probes up or down, so that recall rises
        // smoothly between whole numbers.
        let probes = pass.probes + uniform(checksum(cast_slice(&row[..row.len().min(16)])), 0);
        ranking.rank(
            &self.prepared,
            centroids,
            (probes as usize).clamp(1, pass.searcher.lists),
            in_order,
        );

        let code = self.prepared.code();
        let len = frame.code_len() as f32;
        let margin = pass.margin;
        let noise = code.noise();
        let own = code.norms.square;
        // Rounding for the tables, and for the code, each act as a part of the query that nothing accounts for.
        let rounding = len * (self.prepared.tables.gain.powi(2) / 12.0 + noise);
        self.visits.extend(ranking.keys.iter().map(|&key| {
            let list = key as u32;
            let product = ranking.products[list as usize];
            let square = centroids.norms[list as usize].square;
            let (score, weight, unexplained, slack);
            if self.prepared.by_product {
                score = -product;
                weight = product / 2.0 / square.max(MIN_MARGIN);
                unexplained = own - weight * product / 2.0;
                slack = 2.0 * margin * (noise * square).sqrt();
            } else {
                score = own + square - product;
                weight = 1.0;
                unexplained = score;
                slack = 2.0 * margin * (noise * score.max(0.0)).sqrt() + 2.0 * noise * len;
            }
            let reach = margin * (unexplained.max(0.0) + rounding).sqrt() + MIN_MARGIN;
            let slack = slack + MIN_MARGIN.powi(2);
            Visit { list, base: score - slack, slack, weight, reach }
        }));
    }

    /// The greatest score of a row whose distance rounds to `distance`.
    pub fn score_of(&self, pass: Pass<'_>, distance: f32) -> f32 {
        let frame = &pass.searcher.partition.frame;
        let distance = f64::from(distance.next_up());
        let unit = f64::from(frame.unit);
        let score = match frame.metric {
            Metric::Cosine => 2.0 * distance,
            Metric::InnerProduct => {
                // Scaling the query has rounded its product with the centre.
                let rounding = self.origin.abs() * f64::from(f32::EPSILON);
                2.0 * distance * unit * f64::from(self.prepared.factor) + self.origin + rounding
            }
            _ => (distance * unit).powi(2),
        };
        (score as f32).next_up()
    }
}

impl Ranking {
    /// Leaves the numbers of the `count` nearest lists in the low halves of `keys`.
    fn rank(
        &mut self,
        prepared: &PreparedQuery,
        centroids: &Centroids,
        count: usize,
        in_order: usize,
    ) {
        let Self { products, scores, group_minima, keys } = self;
        let weight = f32::from(!prepared.by_product);
        // Split the lists into groups, and take each group's minimum. At least `count` lists score no
        // more than the `count`th smallest of those, so only such lists need sorting.
        let groups = (2 * count).next_multiple_of(16).min(centroids.len());
        dispatch_dot!((simd, dot) => {
            centroids.twice_products((simd, dot), prepared.code(), products);
            scores.clear();
            scores.extend(centroids.norms.iter().zip(&*products).map(|(norms, product)| match norms.factor {
                0.0 => f32::INFINITY,
                _ => (weight * norms.square - product).min(f32::MAX),
            }));
            group_minima.clear();
            group_minima.resize(groups, f32::INFINITY);
            for scores in scores.chunks(groups) {
                group_minima.iter_mut().zip(scores).for_each(|(min, &score)| *min = if score < *min { score } else { *min });
            }
        });
        let bound = group_minima
            .select_nth_unstable_by_key(count - 1, |&score| to_sort_key(score))
            .1
            .min(f32::MAX);
        keys.clear();
        let near = (0..).zip(&*scores).filter(|(_, score)| **score <= bound);
        keys.extend(
            near.map(|(list, &score): (u64, _)| u64::from(to_sort_key(score)) << 32 | list),
        );
        if count < keys.len() {
            keys.select_nth_unstable(count);
            keys.truncate(count);
        }
        let first = in_order.min(keys.len());
        if first < keys.len() {
            keys.select_nth_unstable(first);
        }
        keys[..first].sort_unstable();
    }
}
