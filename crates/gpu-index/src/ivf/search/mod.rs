//! Searches the lists.
//!
//! A [`query`] ranks the centroids, and visits the nearest lists. There each row gets a least score that it can
//! be trusted to have, and goes on a [`shortlist`] if that might make it a hit. The shortlist's rows are read in
//! the order of those scores, until the next could not beat the last hit.
//!
//! To the planner, a walk is such a search of some lists, and a scan one of them all with a wide margin. What
//! codes cannot help with is [`exact`].

mod cuda;
mod exact;
mod method;
mod query;
mod shortlist;

use std::cell::Cell;

use bytemuck::cast_slice;

use self::query::{Query, Visit};
use self::shortlist::Shortlist;
use super::list::{BITS, Codes, FACTORS, OFFSETS, SLOTS, block_len};
use super::storage::Storage;
use super::{IvfIndex, Partition};
use crate::driver::cpu::simd::*;
use crate::driver::cpu::threads;
use crate::ops::HostRows;
use crate::ops::store::filter::{Allowed, Selection};
use crate::ops::store::ids::Ids;
use crate::ops::store::params::Effort;
use crate::recall::drift::Signal;
use crate::recall::job::Job;
use crate::recall::method::threads_for;
use crate::space::signs::LANES;
use crate::{Hit, MeasuredRecall, Neighbors, Result, SearchParams};

/// A thread's queries go through the lists together, so that each list comes from memory once. The tables of
/// more than this many bytes of them outgrow the second-level cache.
const TABLE_BYTES_PER_TASK: usize = 256 << 10;
/// Tasks for each thread, so that one slow thread does not leave the others idle for long.
const TASKS_EACH: usize = 4;
/// Each query first visits this many of its nearest lists by itself, which gives it a tight limit.
const FIRST_VISITS: usize = 2;

impl IvfIndex {
    /// The lists that `params` stand for now among `k` hits, before a filter adds to them, or none if all would
    /// be searched.
    pub fn probes(&self, k: usize, params: &SearchParams<'_>) -> Result<Option<usize>> {
        Ok(match params.effort()? {
            Effort::Width(probes) => Some(probes.max(1).min(self.lists())),
            Effort::Recall(recall) => {
                let width =
                    self.planner.width(&self.searcher(&self.storage.load()), k, recall, params);
                width.map(|width| (method::probes(k, width).ceil() as usize).min(self.lists()))
            }
        })
    }

    /// The recall that searches for `k` hits with `params` really get, by audits against a search of every list.
    /// It is none when [`GraphIndex::measured_recall`](crate::GraphIndex::measured_recall) is.
    pub fn measured_recall(
        &self,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Option<MeasuredRecall>> {
        self.planner.measured_recall(&self.searcher(&self.storage.load()), k, params)
    }

    pub(super) fn searcher<'a>(&'a self, storage: &'a Storage) -> Searcher<'a> {
        Searcher {
            partition: &self.partition,
            ids: &self.catalog.ids,
            storage,
            lists: self.lists(),
        }
    }

    pub(super) fn plan_and_search(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        let (effort, storage) = (params.effort()?, self.storage.load_full());
        queries.check(
            operation,
            "queries",
            if self.dim() == 0 { queries.dim } else { self.dim() },
        )?;
        let (searcher, selection) =
            (self.searcher(&storage), Selection::new(params.row_filter(), &self.catalog.ids, k));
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
                (probes < searcher.lists).then(|| method::width(selection.k, probes))
            }
            Effort::Recall(recall) if self.planner.is_frozen => {
                self.planner.calibration.width(selection.k, recall)
            }
            Effort::Recall(recall) => self.planner.search(&mut job, recall).map(|()| None)?,
        };
        if let Some(width) = width.filter(|_| !searcher.would_read_all(&selection)) {
            job.walk(width, searcher.exact_cost(selection.passing, 1))?;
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
    /// Those that are not vacant.
    lists: usize,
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

/// What a thread reuses from task to task.
#[derive(Default)]
struct Scratch {
    queries: Vec<(Query, Shortlist)>,
    ranking: query::Ranking,
    buffers: shortlist::Buffers,
    /// The numbers of the queries that visit each list, with their visits.
    visits: Vec<(u32, Visit)>,
    starts: Vec<usize>,
}

impl Scratch {
    /// Lends this thread's scratch space. A filter that searches too gets a new one.
    fn with<R>(body: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static SPARE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });
        let mut scratch = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = body(&mut scratch);
        // A batch's is too large to keep.
        if scratch.queries.len() <= 1 {
            let _ = SPARE.try_with(|spare| spare.set(Some(scratch)));
        }
        result
    }
}

impl Pass<'_> {
    /// The outcome for each of the `chosen` queries, which are finite.
    fn run(self, queries: &HostRows<'_>, chosen: &[usize]) -> Result<Vec<Outcome>> {
        let mut outcomes = cuda::run(self, queries, chosen)?;
        outcomes.resize_with(chosen.len(), || None);
        let open = Vec::from_iter((0..chosen.len()).filter(|&at| outcomes[at].is_none()));
        let rows = Vec::from_iter(open.iter().map(|&at| queries.row(chosen[at])));
        open.into_iter()
            .zip(self.on_cpu(&rows)?)
            .for_each(|(at, outcome)| outcomes[at] = Some(outcome));
        Ok(outcomes.into_iter().flatten().collect())
    }

    fn on_cpu(self, queries: &[&[f32]]) -> Result<Vec<Outcome>> {
        let threads = threads_for(
            queries.len() as f32 * self.searcher.pass_cost(self.selection.k, self.probes),
        );
        let most = TABLE_BYTES_PER_TASK / (4 * self.searcher.partition.frame.code_len());
        let tasks = queries.len().div_ceil(most.max(1)).max(if threads == 1 {
            1
        } else {
            TASKS_EACH * threads
        });
        let tasks = Vec::from_iter(
            queries.chunks(queries.len().div_ceil(tasks.next_multiple_of(threads)).max(1)),
        );
        let found = threads::map(threads, tasks.len(), |task| {
            Scratch::with(|scratch| self.task(tasks[task], scratch))
        });
        found.into_iter().try_fold(Vec::new(), |mut all, outcomes| {
            all.extend(outcomes?);
            Ok(all)
        })
    }

    fn task(self, rows: &[&[f32]], scratch: &mut Scratch) -> Result<Vec<Outcome>> {
        let Scratch { queries, ranking, buffers, visits, starts } = scratch;
        queries.resize_with(rows.len(), Default::default);
        let alone = if rows.len() == 1 { usize::MAX } else { FIRST_VISITS };
        for ((query, shortlist), row) in queries.iter_mut().zip(rows) {
            query.set(self, row, ranking, alone);
            shortlist.start(self, query);
            for visit in query.visits.iter().take(alone) {
                self.visit(query, row, visit, shortlist, buffers)?;
            }
        }

        if rows.len() > 1 {
            group_by_list(queries, self.searcher.partition.lists.len(), starts, visits);
            for (at, visit) in visits.iter() {
                let (query, shortlist) = &mut queries[*at as usize];
                self.visit(query, rows[*at as usize], visit, shortlist, buffers)?;
            }
        }
        let finish = |((query, shortlist), row): (&mut (Query, Shortlist), &&[f32])| {
            shortlist.read(self, query, row, usize::MAX, buffers)?;
            Ok(shortlist.outcome(self, query))
        };
        queries.iter_mut().zip(rows).map(finish).collect()
    }

    #[inline(always)]
    fn passes(&self, slot: u32) -> bool {
        match self.allowed {
            Some(allowed) => allowed.contains(slot),
            None => {
                let filter = self.selection.filter;
                filter.is_open() || self.searcher.ids.id(slot).is_some_and(|id| filter.passes(id))
            }
        }
    }

    fn visit(
        self,
        query: &Query,
        row: &[f32],
        visit: &Visit,
        shortlist: &mut Shortlist,
        buffers: &mut shortlist::Buffers,
    ) -> Result<()> {
        if !shortlist.is_given_up(self) {
            let Searcher { partition, storage, .. } = self.searcher;
            let codes = storage.codes(visit.list, &partition.lists[visit.list as usize])?;
            dispatch!(simd => self.screen(simd, query, visit, codes, shortlist));
            shortlist.shorten(self, query, row, buffers)?;
        }
        Ok(())
    }

    /// Offers the rows of a list whose least scores are within the shortlist's limit. `lists.cu` is the same.
    #[inline(always)]
    fn screen<S: Simd>(
        &self,
        simd: S,
        query: &Query,
        visit: &Visit,
        codes: &Codes,
        shortlist: &mut Shortlist,
    ) {
        let (lines, block_len) =
            (codes.lines(), block_len(self.searcher.partition.frame.code_len()));
        for (at, block) in lines.chunks_exact(block_len).enumerate() {
            let next = lines.get((at + 1) * block_len..(at + 2) * block_len).unwrap_or(block);
            let products = query.probe.tables.products(
                simd,
                cast_slice(&block[BITS..]),
                cast_slice(&next[BITS..]),
            );
            prefetch_all(&next[..SLOTS]);
            let (offsets, factors) =
                (cast_slice::<_, [f32; 8]>(&block[OFFSETS].0), block[FACTORS].0.as_chunks::<8>().0);
            let (mut scores, mut within) = ([[0.0; 8]; 4], 0);
            for part in 0..4 {
                let factors = u32x8::load_array_ref(simd, &factors[part]);
                let (slopes, errors) = (
                    (factors & 0xffff_0000).bitcast::<f32x8<S>>(),
                    (factors << 16).bitcast::<f32x8<S>>(),
                );
                let own = f32x8::load_array_ref(simd, &offsets[part]) * visit.weight + visit.base;
                let least = own - errors * visit.reach - slopes * products[part];
                least.store_array(&mut scores[part]);
                within |= (least.simd_le(shortlist.limit).to_bitmask() as u32) << (8 * part);
            }
            within &= u32::MAX >> LANES.saturating_sub(codes.len() - at * LANES);
            while within != 0 {
                let lane = within.trailing_zeros() as usize % LANES;
                within &= within - 1;
                let (slot, least) = (block[SLOTS].0[lane], scores.as_flattened()[lane]);
                if self.passes(slot) {
                    let error = f32::from_bits(block[FACTORS].0[lane] << 16);
                    shortlist.offer(slot, least, least + 2.0 * (error * visit.reach + visit.slack));
                }
            }
        }
    }
}

/// Sorts the visits that `queries` have still to make by their lists, by counting.
fn group_by_list(
    queries: &[(Query, Shortlist)],
    lists: usize,
    starts: &mut Vec<usize>,
    visits: &mut Vec<(u32, Visit)>,
) {
    let all = || {
        (0..).zip(queries).flat_map(|(at, (query, _))| {
            query.visits.iter().skip(FIRST_VISITS).map(move |visit| (at, *visit))
        })
    };
    starts.clear();
    starts.resize(lists + 1, 0);
    all().for_each(|(_, visit)| starts[visit.list as usize + 1] += 1);
    (0..lists).for_each(|list| starts[list + 1] += starts[list]);
    visits.resize(starts[lists], Default::default());
    for pair @ (_, visit) in all() {
        visits[starts[visit.list as usize]] = pair;
        starts[visit.list as usize] += 1;
    }
}
