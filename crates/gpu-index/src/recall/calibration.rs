//! The recall that each width gives, measured when the index is built or tuned.
//!
//! The queries are the caller's sample, or else some of the index's own rows. The search for a row keeps
//! off its node, whose links would lead straight to the answer, and so behaves as it would for a new one.

use bytemuck::{Pod, Zeroable};

use super::drift::{Signal, Spread};
use super::{NARROWEST, mean_and_error};
use crate::build::progress::Span;
use crate::ops::HostRows;
use crate::ops::store::filter::Filter;
use crate::random::sample;
use crate::search::scan::Scan;
use crate::search::{Scratch, Search, SearchSpace};
use crate::{Hit, Result};

/// The rows that stand in for queries, and the most sample queries that are used.
const OWN_ROWS: usize = 512;
pub const MOST_QUERIES: usize = 1024;
/// Fewer sample queries do not spare a search any audits.
const TRUSTED_QUERIES: usize = 256;
/// Each `k` that is measured, and for one query in how many. A larger one averages more hits.
const PLAN: [(usize, usize); 3] = [(1, 1), (10, 1), (100, 8)];
/// The `k` whose walks give the signals.
const USUAL_K: usize = 10;
/// A width is chosen so that the mean recall, less this many standard errors, is enough.
const CAUTION: f32 = 1.5;
const WIDTH_STEP: f32 = 1.4;
/// A sample of this size can say little about a recall above this.
const ENOUGH: f32 = 0.998;
/// It can say nothing about one above this, even if it had no misses.
const MOST_CONFIRMED: f32 = 0.9995;
/// No walk is wider than one for this many rows.
pub const ROWS_PER_WIDTH: usize = 8;
/// For each `k`, the widths of all searches add up to at most this many a row, and `SPARE_VISITS` more.
const VISITS_PER_ROW: usize = 8;
const SPARE_VISITS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Measurement {
    pub k: u32,
    pub width: u32,
    /// The sample's mean, less `CAUTION` times its standard error.
    pub recall: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Calibration {
    /// In order of `k`, and then of width.
    pub table: Vec<Measurement>,
    /// The signals of the sample queries, if there were enough of those.
    pub sample: Option<Spread>,
}

impl Calibration {
    /// `nodes` are the slots that are linked.
    pub fn of_rows(
        space: SearchSpace<'_>,
        nodes: &[u32],
        seed: u64,
        span: Span<'_>,
    ) -> Result<Self> {
        let slots = Vec::from_iter(sample(seed, nodes.len(), OWN_ROWS).map(|at| nodes[at]));
        let values = slots.iter().flat_map(|&slot| space.points.row(slot)).copied().collect();
        let queries = HostRows { values, count: slots.len(), dim: space.points.frame.dim() };
        Self::measure(space, &queries, Some(&slots), seed, span)
    }

    /// There are at most [`MOST_QUERIES`], and they are finite.
    pub fn of_queries(
        space: SearchSpace<'_>,
        queries: &HostRows<'_>,
        seed: u64,
        span: Span<'_>,
    ) -> Result<Self> {
        Self::measure(space, queries, None, seed, span)
    }

    /// `slots` are those of the queries, if they are rows.
    fn measure(
        space: SearchSpace<'_>,
        queries: &HostRows<'_>,
        slots: Option<&[u32]>,
        seed: u64,
        span: Span<'_>,
    ) -> Result<Self> {
        let (rows, mut calibration) = (space.ids.live(), Self::default());
        if queries.count == 0 || rows / ROWS_PER_WIDTH <= 1 {
            return Ok(calibration);
        }
        let allowed = Filter::default().allowed(space.ids);
        let scan =
            Scan { space, allowed: allowed.as_deref(), k: rows.min(PLAN[PLAN.len() - 1].0 + 1) };
        let truth = scan.run(queries, &Vec::from_iter(0..queries.count))?;

        for (index, (k, thinning)) in PLAN.into_iter().enumerate() {
            let trial = |at: usize| {
                Trial::new(space, queries.row(at), slots.map(|it| it[at]), &truth[at].hits, k)
            };
            let count = (queries.count / thinning).max(OWN_ROWS / thinning);
            let mut trials = Vec::from_iter(sample(seed, queries.count, count).filter_map(trial));
            let (mut width, mut budget) = (k, VISITS_PER_ROW * rows + SPARE_VISITS);
            while width < rows / ROWS_PER_WIDTH {
                // A query whose neighbours have all been found is not asked again.
                let open = Vec::from_iter(trials.iter_mut().filter(|trial| trial.found < k));
                let Some(left) = budget.checked_sub(open.len() * width) else { break };
                let done = (index + 1) as f32 / (PLAN.len() + 1) as f32;
                span.part(done, done).for_each(
                    open.into_iter(),
                    Scratch::default,
                    |scratch, trial| {
                        trial.run(Search::unlimited(space, k, width), scratch);
                        Ok(())
                    },
                )?;
                let (mean, mut error) =
                    mean_and_error(trials.iter().map(|it| it.found as f32 / k as f32));
                if slots.is_none() {
                    // A caller's sample may be tiny, and then its being all right says little.
                    error = error.hypot(0.5 / queries.count as f32);
                }
                let recall = mean - CAUTION * error;
                calibration.table.push(Measurement { k: k as u32, width: width as u32, recall });
                if mean >= ENOUGH {
                    break;
                }
                (width, budget) = ((width as f32 * WIDTH_STEP).ceil() as usize, left);
            }
            if k == USUAL_K && slots.is_none() && queries.count >= TRUSTED_QUERIES {
                calibration.sample =
                    Spread::of(&Vec::from_iter(trials.iter().filter_map(|it| it.signal)));
            }
        }
        Ok(calibration)
    }

    /// The width that gives `recall` among `k` hits, or none if no measured one is known to.
    pub fn width(&self, k: usize, recall: f32) -> Option<usize> {
        let measured =
            |k: usize| self.measured_width(k as u32, recall).filter(|_| recall <= MOST_CONFIRMED);
        let above = PLAN.iter().map(|&(k, _)| k).find(|&above| above >= k);
        let below = PLAN.iter().map(|&(k, _)| k).rfind(|&below| below <= k)?;
        let width = match above {
            None => measured(below)? * k as f32 / below as f32,
            Some(above) if above == below => measured(k)?,
            Some(above) => {
                let (low, high) = (measured(below)?, measured(above).unwrap_or(f32::INFINITY));
                let along = (k as f32 / below as f32).ln() / (above as f32 / below as f32).ln();
                // A width in proportion to `k` is always enough.
                (low * (high / low).powf(along)).min(low * k as f32 / below as f32)
            }
        };
        Some(NARROWEST.max(width.ceil() as usize))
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
        space: SearchSpace<'_>,
        query: &'a [f32],
        slot: Option<u32>,
        truth: &[Hit],
        k: usize,
    ) -> Option<Self> {
        let own = slot.and_then(|slot| space.ids.id(slot));
        let last = truth.iter().filter(|hit| Some(hit.id) != own).nth(k - 1)?;
        Some(Self { query, slot, radius: last.distance, found: 0, signal: None })
    }

    fn run(&mut self, mut search: Search<'_>, scratch: &mut Scratch) {
        let others;
        match self.slot {
            // The node of a row with twins would be there without it, so only the row itself is left out.
            Some(slot) if search.space.graph.twins.next(slot).is_some() => {
                let own = search.space.ids.id(slot);
                others = Some(Filter::default().and(move |id| Some(id) != own));
            }
            slot => (search.space.avoided, others) = (slot, None),
        }
        // A query that no walk can answer is scanned for, and gets all its hits.
        let right = |hits: &[Hit]| hits.iter().filter(|hit| hit.distance <= self.radius).count();
        self.found = Search { filter: others.as_ref(), ..search }
            .run(self.query, scratch)
            .map_or(search.k, right);
        self.signal = scratch.signal;
    }
}
