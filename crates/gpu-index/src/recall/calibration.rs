//! The recall that each width gives, measured when the index is built or tuned.
//!
//! The queries are the caller's sample, or else some of the index's own rows, each searched for as if it
//! were not there.

use bytemuck::{Pod, Zeroable};

use super::drift::{Signal, SignalStats};
use super::method::{SearchMethod, WalkRequest};
use super::{MIN_WIDTH, mean_and_error};
use crate::ops::internal::HostRows;
use crate::ops::store::filter::{Filter, Selection};
use crate::ops::store::ids::Ids;
use crate::progress::ProgressSpan;
use crate::random::sample;
use crate::{Hit, Result};

/// The rows that stand in for queries, and the most sample queries that are used.
pub const OWN_ROWS: usize = 512;
pub const MAX_QUERIES: usize = 1024;
/// Fewer sample queries do not spare a search any audits.
const TRUSTED_QUERIES: usize = 256;
/// Each `k` that is measured, and for one query in how many. A larger one averages more hits.
const PLAN: [(usize, usize); 3] = [(1, 1), (10, 1), (100, 8)];
/// The `k` whose walks give the signals.
const USUAL_K: usize = 10;
/// A width is chosen so that the mean recall, less this many standard errors, is enough.
const SAFETY_STANDARD_ERRORS: f32 = 1.5;
const WIDTH_STEP: f32 = 1.4;
/// Measuring stops at this recall, as a sample of this size can say little about a higher one.
const ENOUGH: f32 = 0.998;
/// The sample cannot confirm a recall above this, even if it had no misses.
const MAX_CONFIRMED: f32 = 0.9995;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Measurement {
    pub k: u32,
    pub width: u32,
    /// The sample's mean, less `SAFETY_STANDARD_ERRORS` times its standard error.
    pub recall: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Calibration {
    /// In order of `k`, and then of width.
    pub table: Vec<Measurement>,
    /// The signals of the sample queries, if there were enough of those.
    pub sample: Option<SignalStats>,
}

impl Calibration {
    /// Calibrates on sample `queries`. There are at most [`MAX_QUERIES`], and they are finite.
    pub fn of_queries(
        method: &impl SearchMethod,
        queries: &HostRows<'_>,
        seed: u64,
        span: ProgressSpan<'_>,
    ) -> Result<Self> {
        Self::measure(method, queries, None, seed, span)
    }

    /// Measures recall at growing widths. If the queries are rows of the index, `slots` has their slots.
    pub fn measure(
        method: &impl SearchMethod,
        queries: &HostRows<'_>,
        slots: Option<&[u32]>,
        seed: u64,
        span: ProgressSpan<'_>,
    ) -> Result<Self> {
        let ids = method.ids();
        let mut calibration = Self::default();
        if queries.count == 0 || method.calibration_limits(1).widest <= 1 {
            return Ok(calibration);
        }
        let open = Filter::default();
        let max_hits = Selection::new(&open, ids, PLAN[PLAN.len() - 1].0 + 1);
        let truth = method.scan(&max_hits, queries, &Vec::from_iter(0..queries.count))?;

        for (index, (k, thinning)) in PLAN.into_iter().enumerate() {
            let selection = &Selection::new(&open, ids, k);
            let limits = method.calibration_limits(k);
            let trial = |at: usize| {
                Trial::new(ids, queries.row(at), slots.map(|it| it[at]), &truth[at].hits, k)
            };
            let count = (queries.count / thinning).max(OWN_ROWS / thinning);
            let mut trials: Vec<_> = sample(seed, queries.count, count).filter_map(trial).collect();
            let mut width = k;
            let mut budget = limits.total_width;
            while width < limits.widest {
                // A query whose neighbours have all been found is not asked again.
                let open: Vec<_> = trials.iter_mut().filter(|trial| trial.found < k).collect();
                let Some(left) = budget.checked_sub(open.len() * width) else { break };
                let done = (index + 1) as f32 / (PLAN.len() + 1) as f32;
                let request = WalkRequest { selection, width, budget: f32::INFINITY };
                let run = |(): &mut (), trial: &mut Trial<'_>| trial.run(method, request);
                span.part(done, done).for_each(open.into_iter(), || (), run)?;
                let (mean, mut error) =
                    mean_and_error(trials.iter().map(|it| it.found as f32 / k as f32));
                if slots.is_none() {
                    // A caller's sample may be tiny, and then its being all right says little.
                    error = error.hypot(0.5 / queries.count as f32);
                }
                let recall = mean - SAFETY_STANDARD_ERRORS * error;
                calibration.table.push(Measurement { k: k as u32, width: width as u32, recall });
                if mean >= ENOUGH {
                    break;
                }
                width = (width as f32 * WIDTH_STEP).ceil() as usize;
                budget = left;
            }
            if k == USUAL_K && slots.is_none() && queries.count >= TRUSTED_QUERIES {
                calibration.sample =
                    SignalStats::of(&Vec::from_iter(trials.iter().filter_map(|it| it.signal)));
            }
        }
        Ok(calibration)
    }

    /// The width that gives `recall` among `k` hits, or `None` if no measured one is known to.
    pub fn width(&self, k: usize, recall: f32) -> Option<usize> {
        if recall > MAX_CONFIRMED {
            return None;
        }
        let measured = |k: usize| self.measured_width(k as u32, recall);
        let above = PLAN.iter().map(|&(k, _)| k).find(|&above| above >= k);
        let below = PLAN.iter().map(|&(k, _)| k).rfind(|&below| below <= k)?;
        let width = match above {
            None => measured(below)? * k as f32 / below as f32,
            Some(above) if above == below => measured(k)?,
            Some(above) => {
                let low = measured(below)?;
                let high = measured(above).unwrap_or(f32::INFINITY);
                let along = (k as f32 / below as f32).ln() / (above as f32 / below as f32).ln();
                // A width in proportion to `k` is always enough.
                (low * (high / low).powf(along)).min(low * k as f32 / below as f32)
            }
        };
        Some(MIN_WIDTH.max(width.ceil() as usize))
    }

    fn measured_width(&self, k: u32, recall: f32) -> Option<f32> {
        let mut narrower: Option<&Measurement> = None;
        for wider in self.table.iter().filter(|measurement| measurement.k == k) {
            if wider.recall >= recall {
                let Some(narrower) = narrower else { return Some(wider.width as f32) };
                let along = (recall - narrower.recall) / (wider.recall - narrower.recall);
                return Some(narrower.width as f32 * (1.0 - along) + wider.width as f32 * along);
            }
            narrower = Some(wider);
        }
        None
    }
}

/// One query of the sample.
struct Trial<'a> {
    query: &'a [f32],
    /// Its slot, if it is a row.
    slot: Option<u32>,
    /// The true distance of its `k`th neighbour. Any hit within it is right, so ties do not matter.
    radius: f32,
    found: usize,
    signal: Option<Signal>,
}

impl<'a> Trial<'a> {
    fn new(
        ids: &Ids,
        query: &'a [f32],
        slot: Option<u32>,
        truth: &[Hit],
        k: usize,
    ) -> Option<Self> {
        let own = slot.and_then(|slot| ids.id(slot));
        let last = truth.iter().filter(|hit| Some(hit.id) != own).nth(k - 1)?;
        Some(Self { query, slot, radius: last.distance, found: 0, signal: None })
    }

    fn run(&mut self, method: &impl SearchMethod, request: WalkRequest<'_>) -> Result<()> {
        let attempt = method.attempt(request, self.query, self.radius, self.slot)?;
        // A query that no walk can answer is scanned for, and gets all its hits.
        self.found = attempt.right.unwrap_or(request.selection.k);
        self.signal = attempt.signal;
        Ok(())
    }
}
