//! Searches the lists.
//!
//! A [`query`] ranks the centroids, and probes the nearest lists. There a [`screen`] gives each row a
//! statistical lower bound on its score, and puts it on a [`shortlist`] if that might make it a hit. The
//! shortlist's rows are read in the order of those bounds, until the next could not beat the last hit.
//!
//! To the planner, a walk is such a search of some lists, and a scan is one of all the lists with a wide
//! margin. Where codes cannot help, the search is [`exact`].

mod cuda;
mod exact;
mod method;
mod query;
mod screen;
mod shortlist;

use super::storage::Storage;
use super::{IvfIndex, Partition};
use crate::driver::internal::threads;
use crate::ops::internal::HostRows;
use crate::ops::internal::NeighborsExt;
use crate::ops::internal::ParamsExt;
use crate::ops::store::filter::{Allowed, Selection};
use crate::ops::store::ids::Ids;
use crate::ops::store::params::Effort;
use crate::recall::drift::Signal;
use crate::recall::job::Job;
use crate::recall::method::threads_for;
use crate::{Hit, MeasuredRecall, Neighbors, Result, SearchParams};

/// A thread's queries go through the lists together, so that each list comes from memory once. The tables of
/// more than this many bytes of them outgrow the second-level cache.
const TABLE_BYTES_PER_TASK: usize = 256 << 10;
/// Tasks for each thread, so that one slow thread does not leave the others idle for long.
const TASKS_EACH: usize = 4;
/// The lookups in a query's tables that add up in a byte.
const LOOKUPS: usize = 4;

impl IvfIndex {
    /// The number of lists that a search for `k` hits with `params` would probe now, before a filter
    /// adds to them, or `None` if it would search all.
    pub fn probes(&self, k: usize, params: &SearchParams<'_>) -> Result<Option<usize>> {
        Ok(match params.effort()? {
            Effort::Width(probes) => Some(probes.max(1).min(self.lists())),
            Effort::Recall(_) if self.planner.is_frozen && !params.row_filter().is_unfiltered() => {
                None
            }
            effort @ Effort::Recall(recall) => {
                let width = self.planner.width(
                    &self.searcher(&self.storage.load(), effort),
                    k,
                    recall,
                    params,
                );
                width.map(|width| (method::probes(k, width).ceil() as usize).min(self.lists()))
            }
        })
    }

    /// The recall that searches for `k` hits with `params` really get, by audits against a search of every list.
    /// It is `None` when [`GraphIndex::measured_recall`](crate::GraphIndex::measured_recall) is.
    pub fn measured_recall(
        &self,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Option<MeasuredRecall>> {
        self.planner.measured_recall(
            &self.searcher(&self.storage.load(), params.effort()?),
            k,
            params,
        )
    }

    pub(super) fn searcher<'a>(&'a self, storage: &'a Storage, effort: Effort) -> Searcher<'a> {
        Searcher {
            partition: &self.partition,
            ids: &self.catalog.ids,
            storage,
            lists: self.lists(),
            variant: method::variant(effort),
        }
    }

    pub(super) fn plan_and_search(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        let effort = params.effort()?;
        let storage = self.storage.load_full();
        let dim = if self.dim() == 0 { queries.dim } else { self.dim() };
        queries.check(operation, "queries", dim)?;
        let searcher = self.searcher(&storage, effort);
        let selection = Selection::new(params.row_filter(), &self.catalog.ids, k);
        if queries.count == 0 || selection.k == 0 {
            return Neighbors::new(queries.count, selection.k);
        }
        if matches!(effort, Effort::Recall(1.0)) {
            let k =
                selection.allowed().map_or(selection.k, |allowed| allowed.count().min(selection.k));
            return searcher.exact(queries, k, selection.allowed());
        }

        let mut job = Job::new(&searcher, &selection, queries)?;
        let width = match effort {
            // A search of all the lists is a scan.
            Effort::Width(probes) => {
                if probes < searcher.lists {
                    Some(method::width(selection.k, probes))
                } else {
                    None
                }
            }
            // The rows that pass may lie far from the query, which a calibration knows nothing of.
            Effort::Recall(_) if self.planner.is_frozen && !selection.filter.is_unfiltered() => {
                None
            }
            Effort::Recall(recall) if self.planner.is_frozen => {
                self.planner.calibration.width(selection.k, recall)
            }
            Effort::Recall(recall) => {
                self.planner.search(&mut job, recall)?;
                return job.finish();
            }
        };
        if let Some(width) = width
            && !searcher.would_read_all(&selection)
        {
            job.walk(width, f32::INFINITY)?;
        }
        job.finish()
    }
}

/// What is searched.
#[derive(Clone, Copy)]
pub struct Searcher<'a> {
    partition: &'a Partition,
    ids: &'a Ids,
    storage: &'a Storage,
    /// The number of lists that are not vacant.
    lists: usize,
    /// The index of the margins in use, which depend on the recall asked for.
    variant: usize,
}

/// One search of the lists, for any number of queries.
#[derive(Clone, Copy)]
struct Pass<'a> {
    searcher: Searcher<'a>,
    selection: &'a Selection<'a>,
    /// The slots that pass the filter, if that has been worked out for all of them.
    allowed: Option<&'a Allowed>,
    /// The lists that a query visits, on average.
    probes: f32,
    /// A row is trusted to be no nearer than its estimate less this many standard errors.
    margin: f32,
    /// A query is given up once it has cost this much.
    budget: f32,
}

/// What a pass gives for one query.
#[derive(Default)]
struct Outcome {
    /// None if it was given up, or found too few.
    hits: Option<Vec<Hit>>,
    cost: f32,
    rows_read: usize,
    signal: Option<Signal>,
}

impl Pass<'_> {
    /// The outcome for each of the `chosen` queries, which are finite.
    fn run(self, queries: &HostRows<'_>, chosen: &[usize]) -> Result<Vec<Outcome>> {
        let mut outcomes = cuda::run(self, queries, chosen)?;
        outcomes.resize_with(chosen.len(), || None);
        let open: Vec<_> = (0..chosen.len()).filter(|&at| outcomes[at].is_none()).collect();
        let rows: Vec<_> = open.iter().map(|&at| queries.row(chosen[at])).collect();
        for (at, outcome) in open.into_iter().zip(self.on_cpu(&rows)?) {
            outcomes[at] = Some(outcome);
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    fn on_cpu(self, queries: &[&[f32]]) -> Result<Vec<Outcome>> {
        let threads = threads_for(
            queries.len() as f32 * self.searcher.pass_cost(self.selection.k, self.probes),
        );
        let most = TABLE_BYTES_PER_TASK / (4 * self.searcher.partition.frame.code_len());
        let min_tasks = if threads == 1 { 1 } else { TASKS_EACH * threads };
        let task_count =
            queries.len().div_ceil(most.max(1)).max(min_tasks).next_multiple_of(threads);
        let tasks: Vec<_> = queries.chunks(queries.len().div_ceil(task_count).max(1)).collect();
        let mut all = Vec::new();
        for outcomes in threads::map(threads, tasks.len(), |task| screen::run(self, tasks[task])) {
            all.extend(outcomes?);
        }
        Ok(all)
    }

    #[inline(always)]
    fn passes(&self, slot: u32) -> bool {
        match self.allowed {
            Some(allowed) => allowed.contains(slot),
            None => {
                let filter = self.selection.filter;
                filter.is_unfiltered()
                    || self.searcher.ids.id(slot).is_some_and(|id| filter.passes(id))
            }
        }
    }
}
