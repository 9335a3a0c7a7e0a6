//! Weights audits by how many of the latest queries were like them.
//!
//! Audits are few and come in bursts, so they misrepresent queries that come in runs, and can miss a
//! hard minority altogether. But every walk gives a [`Signal`]. Each query votes for the audit whose
//! signal is nearest its own (nearest-neighbour importance weighting; Loog, 2012). The query needs an
//! audit itself if that one is unlike it, or already has too many votes. That audit's misses also
//! estimate the query's own, and when the estimated misses mount up, old votes are discounted at once.

use std::collections::VecDeque;

use super::audit::{Audit, Curve};
use super::drift::{FEATURES, OutlierCount, Signal, SignalStats};
use crate::driver::internal::simd::dispatch;

/// The latest audits that are kept. It is a power of two.
const WINDOW: usize = 1024;
/// Votes fade so that an audit has about this many, while there are no more audits than are needed.
pub const USUAL_VOTES: f32 = 8.0;
const MAX_VOTES: f32 = 3.0 * USUAL_VOTES;
/// The most queries of a large batch that one signal votes for.
const MAX_WEIGHT: usize = 4;
/// A query is unlike an audit beyond this squared distance, in deviations.
const UNLIKE: f32 = 9.0;
/// Each vote adds this to an audit's squared distance. Audits that are alike then share their votes
/// evenly, and give a steadier mean.
const CROWDING: f32 = 0.25 / USUAL_VOTES;
/// When the queries' likely misses exceed what is allowed by this many whole answers, only this share of
/// the votes is kept.
const MAX_EXCESS_MISSES: f32 = 3.0;
const VOTES_KEPT_AFTER_EXCESS: f32 = 0.125;
/// The coordinate of an audit whose walk gave no signal. It is far from every query.
const NO_SIGNAL: f32 = 1e6;

/// The numbers and signals of an even sample of a call's queries.
pub trait Signals: Iterator<Item = (usize, Signal)> + Clone {}

impl<I: Iterator<Item = (usize, Signal)> + Clone> Signals for I {}

/// The walks of one call.
pub struct Walks<S> {
    pub step: f32,
    pub queries: usize,
    pub signals: S,
    /// The cost of all the walks.
    pub cost: f32,
}

/// A query that needs an audit.
#[derive(Clone, Copy)]
pub struct AuditRequest {
    /// Its number in its batch.
    pub query: usize,
    pub signal: Signal,
    pub votes: f32,
}

#[derive(Debug)]
struct Entry {
    audit: Audit,
    /// Whether it was drawn at random, and since the last drift.
    is_drawn: bool,
}

#[derive(Debug, Default)]
pub struct WeightedAudits {
    /// The oldest is first.
    entries: VecDeque<Entry>,
    votes: Vec<f32>,
    /// The votes that have been cast since the last count.
    uncounted: f32,
    /// For each feature: 1 over its deviation, and each audit's value times that. The first vote
    /// after a change works them out.
    scales: Signal,
    coordinates: [Vec<f32>; FEATURES],
    /// How far the queries' likely misses have run above what is allowed.
    excess_misses: f32,
    outliers: OutlierCount,
}

impl WeightedAudits {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The audits that are a random sample of the queries since the last drift.
    pub fn drawn(&self) -> impl DoubleEndedIterator<Item = &Audit> + Clone {
        self.entries.iter().filter(|entry| entry.is_drawn).map(|entry| &entry.audit)
    }

    /// Begins a new random sample. The old audits keep their votes, as queries like theirs may come
    /// back.
    pub fn restart_sample(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.is_drawn = false);
    }

    pub fn add(&mut self, audit: Audit, votes: f32, is_drawn: bool) {
        if self.len() == WINDOW {
            self.entries.pop_front();
            self.votes.remove(0);
        }
        self.entries.push_back(Entry { audit, is_drawn });
        self.votes.push(votes);
        self.uncounted += votes;
        self.coordinates.iter_mut().for_each(Vec::clear);
    }

    /// Whether enough has changed to be worth a [`count`](Self::count).
    pub fn is_count_due(&self) -> bool {
        self.excess_misses > MAX_EXCESS_MISSES || self.uncounted >= (32 + self.len() / 4) as f32
    }

    /// Decays old votes, at a rate that suits `needed` audits, and returns the weighted means.
    pub fn count(&mut self, needed: usize) -> Curve {
        let age = std::mem::take(&mut self.uncounted).max(0.0) / (USUAL_VOTES * needed as f32);
        let mut kept = (1.0 + age).recip();
        if self.excess_misses > MAX_EXCESS_MISSES {
            kept *= VOTES_KEPT_AFTER_EXCESS;
            self.excess_misses = 0.0;
        }
        self.votes.iter_mut().for_each(|votes| *votes = (*votes * kept).max(1e-6));
        self.coordinates.iter_mut().for_each(Vec::clear);
        Curve::of(self.entries.iter().map(|entry| &entry.audit).zip(self.votes.iter().copied()))
    }

    /// Computes each audit's standardised coordinates, for the votes of walks at `step`.
    fn standardise(&mut self, step: f32) {
        let signals = self.entries.iter().map(|entry| entry.audit.signal_at(step));
        let Some(stats) = SignalStats::of(&Vec::from_iter(signals.clone().flatten())) else {
            return;
        };
        self.scales = stats.deviation.map(f32::recip);
        for (feature, coordinates) in self.coordinates.iter_mut().enumerate() {
            let point = |signal: Signal| signal[feature] * self.scales[feature];
            coordinates.clear();
            coordinates.extend(signals.clone().map(|signal| signal.map_or(NO_SIGNAL, point)));
        }
    }

    /// Gives at most `most` queries that need an audit, each with the votes that its audit is to be added
    /// with. The walks should not fall below `min_recall`.
    pub fn vote(
        &mut self,
        walks: &Walks<impl Signals>,
        min_recall: f32,
        most: usize,
    ) -> Vec<AuditRequest> {
        let Walks { step, queries, ref signals, .. } = *walks;
        let audits = self.len();
        let mut requests = Vec::new();
        if self.coordinates[0].is_empty() {
            self.standardise(step);
        }
        if self.coordinates[0].is_empty() {
            return requests;
        }
        let sampled = signals.clone().count();
        let weight = (queries / sampled.max(1)).clamp(1, MAX_WEIGHT) as f32;
        // The votes of one large batch would be too many for any audit, until they had faded.
        let max_votes = MAX_VOTES * (1.0 + weight * sampled as f32 / WINDOW as f32);
        for (query, signal) in signals.clone() {
            let point: Signal = std::array::from_fn(|at| signal[at] * self.scales[at]);
            let (nearest, square) = self.nearest(point);
            let is_unlike = self.outliers.are_too_many(square > UNLIKE);
            self.votes[nearest] += weight;
            if let Some(entry) = self.entries.get(nearest) {
                self.excess_misses =
                    (self.excess_misses + min_recall - entry.audit.recall(step)).max(0.0);
            }
            if requests.len() < most && (is_unlike || self.votes[nearest] > max_votes) {
                // Later queries of this batch can vote for it, as if it had been audited already.
                let votes = if is_unlike { weight } else { self.votes[nearest] / 2.0 };
                self.votes[nearest] -= votes;
                self.votes.push(votes);
                self.coordinates
                    .iter_mut()
                    .zip(point)
                    .for_each(|(coordinates, value)| coordinates.push(value));
                requests.push(AuditRequest { query, signal, votes });
            }
        }
        self.uncounted += weight * sampled as f32;
        for (request, votes) in requests.iter_mut().zip(self.votes.drain(audits..)) {
            request.votes = votes;
            self.uncounted -= votes;
        }
        self.coordinates.iter_mut().for_each(|coordinates| coordinates.truncate(audits));
        requests
    }

    /// The audit that a query at `point` votes for, and its squared distance.
    fn nearest(&self, point: Signal) -> (usize, f32) {
        // Positive floats are ordered as their bits are, and the low bits can carry the position.
        const POSITION: u32 = 2 * WINDOW as u32 - 1;
        let len = self.votes.len();
        let coordinates = self.coordinates.each_ref().map(|coordinates| &coordinates[..len]);
        let mut least = u32::MAX;
        dispatch!(_simd => for (at, votes) in self.votes.iter().enumerate() {
            let mut square = CROWDING * votes;
            for feature in 0..FEATURES {
                let difference = coordinates[feature][at] - point[feature];
                square += difference * difference;
            }
            least = least.min(square.to_bits() & !POSITION | at as u32);
        });
        let nearest = (least & POSITION) as usize;
        (nearest, f32::from_bits(least) - CROWDING * self.votes[nearest])
    }
}
