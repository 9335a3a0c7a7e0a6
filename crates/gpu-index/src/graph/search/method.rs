//! The graph's walks and scans, as the planner asks for them.

use super::scan::{Found, Scan};
use super::{Scratch, Search, SearchSpace, cost};
use crate::driver::internal::threads;
use crate::ops::internal::HostRows;
use crate::ops::store::filter::{Filter, Selection};
use crate::ops::store::ids::Ids;
use crate::progress::ProgressSpan;
use crate::random::sample;
use crate::recall::calibration::{Calibration, OWN_ROWS};
use crate::recall::method::{
    Answer, Attempt, Limits, QueryState, Scanned, SearchMethod, WalkRequest, count_right,
    threads_for,
};
use crate::space::Precision;
use crate::{Hit, Result};

/// A walk's width is at most the number of rows divided by this.
pub const ROWS_PER_WIDTH: usize = 8;
/// For each `k`, a calibration visits at most this many nodes a row, and `SPARE_VISITS` more.
const VISITS_PER_ROW: usize = 8;
const SPARE_VISITS: usize = 1 << 20;
/// A walk visits about this many nodes more than its width, on its way to the query.
const APPROACH: usize = 20;
/// Memory limits a scan for few queries, so more threads than this do not shorten it.
const MAX_SCANNING_THREADS: usize = 4;
/// Few enough to share a batch out evenly.
const QUERIES_PER_TASK: usize = 8;

impl<'a> SearchSpace<'a> {
    pub fn walk_for(self, WalkRequest { selection, width, budget }: WalkRequest<'a>) -> Search<'a> {
        let Selection { filter, k, passing, .. } = *selection;
        let share = passing as f32 / self.ids.live() as f32;
        let filter = if filter.is_unfiltered() { None } else { Some(filter) };
        Search { space: self, filter, share, k, width: width.max(k), budget }
    }

    /// Calibrates with some of the linked `nodes` as queries.
    pub fn calibrate_on_rows(
        self,
        nodes: &[u32],
        seed: u64,
        span: ProgressSpan<'_>,
    ) -> Result<Calibration> {
        let slots: Vec<_> = sample(seed, nodes.len(), OWN_ROWS).map(|at| nodes[at]).collect();
        let values = slots.iter().flat_map(|&slot| self.points.row(slot)).copied().collect();
        let queries = HostRows { values, count: slots.len(), dim: self.points.frame.dim() };
        Calibration::measure(&self, &queries, Some(&slots), seed, span)
    }
}

impl SearchMethod for SearchSpace<'_> {
    fn ids(&self) -> &Ids {
        self.ids
    }

    fn walk_cost(&self, _: usize, width: usize) -> f32 {
        cost::walk(*self, width)
    }

    fn extent(&self, _: usize, width: usize) -> f32 {
        (width + APPROACH) as f32
    }

    /// A scan shares even one query among the threads, and a walk cannot.
    fn scan_cost(&self, selection: &Selection<'_>, queries: usize) -> f32 {
        let threads = Scan::threads(*self, selection.passing, queries).min(MAX_SCANNING_THREADS);
        cost::scan(*self, selection, queries) * queries.min(threads) as f32 / threads as f32
    }

    fn calibration_limits(&self, _: usize) -> Limits {
        let rows = self.ids.live();
        Limits { widest: rows / ROWS_PER_WIDTH, total_width: VISITS_PER_ROW * rows + SPARE_VISITS }
    }

    fn walk(
        &self,
        request: WalkRequest<'_>,
        queries: &HostRows<'_>,
        hits: &mut [Hit],
        progress: &mut [QueryState],
    ) -> Result<()> {
        let search = self.walk_for(request);
        let threads = threads_for(queries.count as f32 * cost::walk(*self, search.width));
        let hits = hits.chunks_mut(QUERIES_PER_TASK * search.k);
        let tasks = hits.zip(progress.chunks_mut(QUERIES_PER_TASK)).enumerate();
        threads::for_each(threads, tasks, |(task, (hits, progress))| {
            Scratch::with(|scratch| {
                let own = (task * QUERIES_PER_TASK..).zip(hits.chunks_mut(search.k).zip(progress));
                for (query, (hits, progress)) in own {
                    if progress.answer != Answer::Scanned {
                        let is_found = search.run(queries.row(query), scratch).is_some();
                        let found = is_found.then_some(&scratch.hits[..]);
                        *progress =
                            QueryState::of_walk(found, hits, scratch.signal, scratch.walker.cost);
                    }
                }
            })
        });
        Ok(())
    }

    /// When the query is one of the rows, the walk avoids its node, whose links would lead straight to
    /// the answer.
    fn attempt(
        &self,
        request: WalkRequest<'_>,
        query: &[f32],
        radius: f32,
        own: Option<u32>,
    ) -> Result<Attempt> {
        let mut search = self.walk_for(request);
        // The node of a row with duplicates would be there without it, so only the row itself is left out.
        let all_but_own;
        if let Some(slot) = own
            && self.graph.duplicates.next(slot).is_some()
        {
            let own_id = self.ids.id(slot);
            all_but_own = Filter::default().and(move |id| Some(id) != own_id);
            search.filter = Some(&all_but_own);
        } else {
            search.space.avoided = own;
        }
        Ok(Scratch::with(|scratch| {
            let right = search.run(query, scratch).map(|hits| count_right(hits, radius));
            Attempt { right, cost: scratch.walker.cost, signal: scratch.signal }
        }))
    }

    fn scan(
        &self,
        selection: &Selection<'_>,
        queries: &HostRows<'_>,
        chosen: &[usize],
    ) -> Result<Vec<Scanned>> {
        let scan = Scan { space: *self, allowed: selection.allowed(), k: selection.k };
        let each = cost::score(*self, Precision::Rows);
        let scanned = |Found { hits, rows_read }| Scanned { hits, cost: rows_read as f32 * each };
        Ok(scan.run(queries, chosen)?.into_iter().map(scanned).collect())
    }
}
