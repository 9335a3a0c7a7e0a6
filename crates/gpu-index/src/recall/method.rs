//! What the planner needs of an index. Costs are modelled nanoseconds of one thread.

use super::drift::Signal;
use crate::driver::internal::threads;
use crate::ops::internal::HostRows;
use crate::ops::store::filter::Selection;
use crate::ops::store::ids::Ids;
use crate::{Hit, Result};

/// The arithmetic that a thread does in a nanosecond, as the choice of threads counts it.
const FLOPS_PER_NANOSECOND: f32 = 40.0;

/// The threads that are worth using for work of this `cost`.
pub fn threads_for(cost: f32) -> usize {
    threads::for_flops((cost * FLOPS_PER_NANOSECOND) as usize)
}

/// An index's two ways to search.
pub trait SearchMethod: Sync {
    fn ids(&self) -> &Ids;

    /// Which of its ways of walking this is, if it has several. Each has audits of its own.
    fn variant(&self) -> usize {
        0
    }

    /// About the least that a walk for `k` hits costs at `width`.
    fn walk_cost(&self, k: usize, width: usize) -> f32;

    /// A relative cost: one query's walks at two widths cost in the ratio of these values.
    fn extent(&self, k: usize, width: usize) -> f32;

    /// Each query's part of a scan for this many `queries`.
    fn scan_cost(&self, selection: &Selection<'_>, queries: usize) -> f32;

    fn calibration_limits(&self, k: usize) -> Limits;

    /// Walks for each query that has not been scanned for, and writes its `hits` and its `progress`.
    fn walk(
        &self,
        request: WalkRequest<'_>,
        queries: &HostRows<'_>,
        hits: &mut [Hit],
        progress: &mut [QueryState],
    ) -> Result<()>;

    /// Walks for a query whose true hits lie within `radius`. If it is the row in the slot `own`, the walk
    /// goes as it would without that row.
    fn attempt(
        &self,
        request: WalkRequest<'_>,
        query: &[f32],
        radius: f32,
        own: Option<u32>,
    ) -> Result<Attempt>;

    /// Scans for the `chosen` queries. If any of `queries` is not finite, the error names the first.
    fn scan(
        &self,
        selection: &Selection<'_>,
        queries: &HostRows<'_>,
        chosen: &[usize],
    ) -> Result<Vec<Scanned>>;
}

/// The parameters of a walk.
#[derive(Clone, Copy)]
pub struct WalkRequest<'a> {
    /// Its `k` is at least 1.
    pub selection: &'a Selection<'a>,
    pub width: usize,
    /// The walk is given up once it has cost this much.
    pub budget: f32,
}

/// How far a calibration goes for one `k`.
pub struct Limits {
    /// Every width is below this.
    pub widest: usize,
    /// The most that the widths of all its walks add up to.
    pub total_width: usize,
}

/// How a query has been answered.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Answer {
    #[default]
    NotYet,
    Walked,
    Scanned,
}

#[derive(Clone, Copy, Default)]
pub struct QueryState {
    pub answer: Answer,
    /// The signal of its last walk.
    pub signal: Option<Signal>,
    /// The cost of that walk, or of the rows that its scan read.
    pub cost: f32,
}

impl QueryState {
    /// The state after a walk, whose hits are copied to `out` unless it was given up.
    pub fn of_walk(
        found: Option<&[Hit]>,
        out: &mut [Hit],
        signal: Option<Signal>,
        cost: f32,
    ) -> Self {
        out.iter_mut().zip(found.unwrap_or_default()).for_each(|(out, hit)| *out = *hit);
        Self { answer: if found.is_some() { Answer::Walked } else { Answer::NotYet }, signal, cost }
    }
}

/// How a walk fared against the truth.
pub struct Attempt {
    /// How many of its hits are right, or `None` if it was given up.
    pub right: Option<usize>,
    pub cost: f32,
    pub signal: Option<Signal>,
}

/// Any hit within the `radius` of the last true one is right, so ties do not matter.
pub fn count_right(hits: &[Hit], radius: f32) -> usize {
    hits.iter().filter(|hit| hit.distance <= radius).count()
}

pub struct Scanned {
    pub hits: Vec<Hit>,
    /// The cost of reranking the rows that codes could not rule out.
    pub cost: f32,
}
