//! The recall that each width gives, measured against exact search when the index is built.
//!
//! The queries are a sample of the index's own rows. Each search keeps off its query's node, whose
//! links would lead straight to the answer, and so behaves as it would for a new row.

use bytemuck::{Pod, Zeroable};

use super::walk::Ground;
use super::{Scratch, Search, worth_walking};
use crate::build::progress::Span;
use crate::graph::NONE;
use crate::ops::HostRows;
use crate::ops::store::column::Column;
use crate::ops::store::ids::Ids;
use crate::ops::store::rows::Stored;
use crate::random::sample;
use crate::{Hit, Result};

/// Each `k` that is measured, and its queries. A larger one averages more hits, and needs fewer.
const PLAN: [(usize, usize); 3] = [(1, 512), (10, 512), (100, 64)];
const WIDTH_STEP: f32 = 1.4;
/// A narrower walk saves next to nothing.
const NARROWEST: usize = 10;
const CAUTION: f32 = 1.5;
/// A sample of this size can say little about a recall above this.
const ENOUGH: f32 = 0.998;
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

/// In order of `k`, and then of width.
#[derive(Debug, Default)]
pub struct Calibration(pub Column<Measurement>);

impl Calibration {
    /// `nodes` are the slots that are linked.
    pub fn measure(
        ground: Ground<'_>,
        ids: &Ids,
        nodes: &[u32],
        seed: u64,
        span: Span<'_>,
    ) -> Result<Self> {
        let (points, mut table) = (ground.points, Column::default());
        if nodes.is_empty() || !worth_walking(1, points.len()) {
            return Ok(Self(table));
        }
        let slots: Vec<u32> = sample(seed, nodes.len(), PLAN[0].1).map(|at| nodes[at]).collect();
        let values = slots.iter().flat_map(|&slot| points.row(slot)).copied().collect();
        let (dim, deepest) = (points.frame.dim(), PLAN[PLAN.len() - 1].0);
        let queries = HostRows { values, count: slots.len(), dim };
        // So few queries would not repay sending every row to a GPU again.
        let stored = Stored { ids, values: &points.rows, dim };
        let truth = stored.scan(points.frame.metric, &queries, deepest + 1, &Default::default())?;

        for (index, (k, count)) in PLAN.into_iter().enumerate() {
            let mut trials: Vec<_> = sample(seed, slots.len(), count)
                .filter_map(|at| Trial::new(slots[at], ids, &truth[at], k))
                .collect();
            let (mut width, mut budget) = (k, VISITS_PER_ROW * points.len() + SPARE_VISITS);
            while worth_walking(width, points.len()) {
                // A query whose neighbours have all been found is not asked again.
                let open: Vec<_> = trials.iter_mut().filter(|trial| trial.found < k).collect();
                let Some(left) = budget.checked_sub(open.len() * width) else { break };
                let search = Search { ground, ids, filter: None, k, width: Some(width) };
                let done = (index + 1) as f32 / (PLAN.len() + 1) as f32;
                span.part(done, done).for_each(
                    open.into_iter(),
                    Scratch::default,
                    |scratch, trial| {
                        trial.run(search, scratch);
                        Ok(())
                    },
                )?;
                let (mean, error) =
                    mean_and_error(trials.iter().map(|t| t.found as f32 / k as f32));
                let recall = mean - CAUTION * error;
                table.extend(&[Measurement { k: k as u32, width: width as u32, recall }])?;
                if mean >= ENOUGH {
                    break;
                }
                (width, budget) = ((width as f32 * WIDTH_STEP).ceil() as usize, left);
            }
        }
        Ok(Self(table))
    }

    /// The width that gives `recall` among `k` hits, or none if no measured one is known to.
    pub fn width(&self, k: usize, recall: f32) -> Option<usize> {
        let measured = |k: usize| self.measured_width(k as u32, recall).filter(|_| recall < 1.0);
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
        for wider in self.0.iter().filter(|measurement| measurement.k == k) {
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
struct Trial {
    slot: u32,
    /// The true distance of its `k`th neighbour. Any hit within it is right, so ties do not matter.
    radius: f32,
    found: usize,
}

impl Trial {
    fn new(slot: u32, ids: &Ids, truth: &[Hit], k: usize) -> Option<Self> {
        let last = truth.iter().filter(|hit| Some(hit.id) != ids.id(slot)).nth(k - 1)?;
        Some(Self { slot, radius: last.distance, found: 0 })
    }

    fn run(&mut self, search: Search<'_>, scratch: &mut Scratch) {
        // The node of a row with twins would be there without it, so only the row itself is left out.
        let own = search.ids.id(self.slot);
        let others = |id| Some(id) != own;
        let search = match search.ground.graph.next_twin[self.slot as usize] {
            NONE => {
                Search { ground: Ground { avoided: Some(self.slot), ..search.ground }, ..search }
            }
            _ => Search { filter: Some(&others), ..search },
        };
        let hits = search.run(search.ground.points.row(self.slot), scratch);
        self.found = hits.iter().filter(|hit| hit.distance <= self.radius).count();
    }
}

fn mean_and_error(values: impl ExactSizeIterator<Item = f32> + Clone) -> (f32, f32) {
    let count = values.len().max(1) as f32;
    let mean = values.clone().sum::<f32>() / count;
    (mean, values.map(|value| (value - mean).powi(2)).sum::<f32>().sqrt() / count)
}
