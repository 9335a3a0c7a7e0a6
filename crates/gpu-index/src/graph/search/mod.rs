//! The two ways to find a query's hits. A [`walk`] is a beam search for candidates, the best of which
//! are then reranked by their true distance. A [`scan`] looks at every row. `graph/index/search.rs`
//! chooses between them, by their [`cost`].

mod beam;
pub mod cost;
pub mod method;
pub mod scan;
pub mod walk;

use std::cell::Cell;

use self::walk::{SIGNIFICANT_ERRORS, Walker};
use crate::driver::internal::simd::{dispatch, prefetch_all};
use crate::graph::sketch;
use crate::graph::{Graph, Scored};
use crate::ops::internal::HitExt;
use crate::ops::internal::MetricExt;
use crate::ops::store::filter::Filter;
use crate::ops::store::ids::Ids;
use crate::recall::drift::{self, Signal};
use crate::scratch::{Cache, with_cached};
use crate::space::query::QueryForms;
use crate::space::{Points, Precision};
use crate::{Hit, Metric};

/// Two scores from rows that differ by more than this share are in the right order.
const ROUNDING: f32 = 1e-5;
/// The values of each likely hit that are fetched together, before any is needed.
const ROW_HEAD: usize = 64;
/// Under a filter, a walk is wide enough if the width asked for is less than this many times the nodes
/// that pass.
const TOLERATED_SHORTFALL: f32 = 1.3;
/// A filter that passes less than this share may pass all the rows near the query, so the first walk is
/// not widened for it. If that walk is wasted, it is a small part of the next.
const MIN_SHARE_TO_WIDEN_FOR: f32 = 0.25;

/// What is searched.
#[derive(Clone, Copy)]
pub struct SearchSpace<'a> {
    pub points: &'a Points,
    pub graph: &'a Graph,
    pub ids: &'a Ids,
    /// A slot for a walk to avoid, as if its row had never been added.
    pub avoided: Option<u32>,
    /// The layer that a walk ends in.
    pub level: usize,
}

impl<'a> SearchSpace<'a> {
    pub fn new(points: &'a Points, graph: &'a Graph, ids: &'a Ids) -> Self {
        Self { points, graph, ids, avoided: None, level: 0 }
    }

    /// The slot of a node that a walk has found.
    pub fn slot(self, found: Scored) -> u32 {
        self.graph.layers[self.level].slot(found.node())
    }
}

/// A search by walking.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub space: SearchSpace<'a>,
    pub filter: Option<&'a Filter<'a>>,
    /// About what share of the rows the filter passes.
    pub share: f32,
    /// At least 1.
    pub k: usize,
    /// At least `k`. Under a filter, the walk is widened until about this many of its nodes pass.
    pub width: usize,
    /// The walk is given up once it has cost this much.
    pub budget: f32,
}

#[derive(Debug, Default)]
pub struct Scratch {
    pub walker: Walker,
    /// What the last search's walk was like, if it got so far.
    pub signal: Option<Signal>,
    /// The slots and ids that get their true distance.
    shortlist: Vec<(u32, u64)>,
    hits: Vec<Hit>,
}

impl Scratch {
    /// Runs `body` with this thread's scratch space.
    pub fn with<R>(body: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static CACHE: Cache<Scratch> = const { Cell::new(None) });
        with_cached(&CACHE, |_| true, body)
    }
}

impl<'a> Search<'a> {
    /// A search with no filter, which is never given up for its cost.
    #[cfg(test)]
    pub fn unlimited(space: SearchSpace<'a>, k: usize, width: usize) -> Self {
        Self { space, filter: None, share: 1.0, k, width, budget: f32::INFINITY }
    }

    /// The `k` nearest rows that pass, nearest first. Returns `None` if a scan must find them, or
    /// `query` is not finite.
    pub fn run<'s>(&self, query: &[f32], scratch: &'s mut Scratch) -> Option<&'s [Hit]> {
        if !self.walk(query, scratch) {
            return None;
        }
        let Scratch { shortlist, hits, .. } = scratch;
        rank(self.space.points, query, self.k, shortlist.iter().copied(), hits);
        // Zero rows are not in the graph, and lie at a cosine distance of 1.
        let is_cosine = self.space.points.frame.metric == Metric::Cosine;
        let beats_zero_rows = hits.last().is_some_and(|last| last.distance < 1.0);
        if is_cosine && !beats_zero_rows { None } else { Some(hits) }
    }

    /// Whether a walk can be expected to stay within the budget, if the rows that pass lie anywhere.
    pub fn is_affordable(&self) -> bool {
        self.can_afford((self.width as f32 / self.share) as usize, 0.0)
    }

    fn can_afford(&self, width: usize, spent: f32) -> bool {
        width < self.space.points.len() && spent + cost::walk(self.space, width) <= self.budget
    }

    /// The rows of `node` that may be returned. Those that the filter refuses add to the `cost`, and end
    /// the list once that is over the budget.
    fn rows_of(&self, node: Scored, cost: &mut f32) -> impl Iterator<Item = (u32, u64)> {
        let passes = |id: &u64| self.filter.is_none_or(|filter| filter.passes(*id));
        let duplicates = self.space.graph.duplicates.chain(node.node());
        let rows =
            duplicates.map(move |slot| Some((slot, self.space.ids.id(slot).filter(passes)?)));
        let is_affordable = |row: &Option<_>| {
            *cost += if row.is_none() { cost::DUPLICATE } else { 0.0 };
            *cost <= self.budget
        };
        rows.take_while(is_affordable).flatten()
    }

    /// Fills the shortlist with at least `k` rows, or says that a scan must find them.
    fn walk(&self, query: &[f32], scratch: &mut Scratch) -> bool {
        let Scratch { walker, signal, shortlist, .. } = scratch;
        *signal = None;
        walker.start(self.budget);
        let mut width = self.width;
        if self.share >= MIN_SHARE_TO_WIDEN_FOR {
            width = (width as f32 / self.share) as usize;
        }
        let mut coded = self.space.graph.has_sketches();
        let forms = if coded { QueryForms::Tables(sketch::LOOKUPS) } else { QueryForms::Row };
        if !self.can_afford(width, 0.0)
            || !walker.prepared.set(&self.space.points.frame, query, forms)
        {
            return false;
        }
        while self.can_afford(width, walker.cost) {
            let precision = walker.walk(self.space, width, coded);
            if walker.is_over_budget() || walker.found.is_empty() {
                return false;
            }
            coded = precision == Precision::Codes;
            // The recall is that of a walk of the wanted width only if about as many of its nodes pass.
            let near = &walker.found[..walker.found.len().min(width)];
            let has_row = |node: &&Scored| self.rows_of(**node, &mut walker.cost).next().is_some();
            let passed = match self.filter {
                None => near.len(),
                Some(_) => near.iter().filter(has_row).count(),
            };
            let share = passed.max(1) as f32 / near.len() as f32;
            let score = |rank| walker.ranked(rank).map_or(0.0, |found| found.score());
            *signal = Some(drift::signal(score, walker.visits_to_nearest, share));
            let shortfall = self.width as f32 / (width as f32 * share);
            let is_enough = passed >= self.k.min(near.len()) && shortfall < TOLERATED_SHORTFALL;
            if is_enough && self.choose(walker, precision, shortlist) {
                return true;
            }
            width = (width as f32 * shortfall.clamp(1.5, 16.0)).ceil() as usize;
        }
        false
    }

    /// Lists the first `k` rows found, and those whose scores are too close to tell from them.
    fn choose(
        &self,
        walker: &mut Walker,
        precision: Precision,
        list: &mut Vec<(u32, u64)>,
    ) -> bool {
        let SearchSpace { points, graph, ids, .. } = self.space;
        let mut limit = None;
        list.clear();
        for node in walker.found.iter().take(self.k) {
            let row = points.row(node.node());
            ids.prefetch(node.node());
            prefetch_all(&row[..row.len().min(ROW_HEAD)]);
            graph.duplicates.prefetch(node.node());
        }
        for &node in &walker.found {
            if limit.is_some_and(|limit| node.score() > limit) {
                break;
            }
            list.extend(self.rows_of(node, &mut walker.cost).take(self.k));
            if limit.is_none() && list.len() >= self.k {
                let error_bound = match precision {
                    Precision::Codes => {
                        SIGNIFICANT_ERRORS
                            * walker.prepared.error(points.code(node.node()), node.score())
                    }
                    Precision::Rows => ROUNDING * node.score().abs(),
                };
                limit = Some(node.score() + error_bound);
            }
        }
        limit.is_some() && !walker.is_over_budget()
    }
}

/// Leaves the nearest `k` of `rows` in `hits`, by their true distances.
fn rank(
    points: &Points,
    query: &[f32],
    k: usize,
    rows: impl Iterator<Item = (u32, u64)>,
    hits: &mut Vec<Hit>,
) {
    let mut rows = rows.peekable();
    hits.clear();
    dispatch!(simd => while let Some((slot, id)) = rows.next() {
        let next = rows.peek().map_or(&[][..], |&(next, _)| points.row(next));
        // Adding zero turns −0 into 0.
        let distance = points.frame.metric.between_fetching(simd, query, points.row(slot), next) as f32 + 0.0;
        hits.push(Hit { id, distance });
        if hits.len() / 2 > k.max(64) {
            hits.select_nth_unstable_by(k, Hit::rank);
            hits.truncate(k);
        }
    });
    hits.sort_unstable_by(Hit::rank);
    hits.truncate(k);
}
