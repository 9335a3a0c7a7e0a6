//! One thread's queries, as they go through their lists on the CPU.

use std::cell::Cell;

use bytemuck::cast_slice;

use super::query::{self, Query, Visit};
use super::shortlist::{self, Shortlist};
use super::{LOOKUPS, Outcome, Pass};
use crate::Result;
use crate::driver::internal::simd::*;
use crate::ivf::list::{BITS, Codes, FACTORS, Line, OFFSETS, SLOTS, block_len};
use crate::scratch::{Cache, with_cached};
use crate::space::signs::{LANES, Tables};

/// A list is screened for up to this many queries at once, which share the unpacking of its bits.
const BUNDLE: usize = 4;
/// A query whose lists have too few rows starts again with this many times the lists.
const WIDENING: f32 = 3.0;
/// Each query first visits this many of its nearest lists by itself, which gives it a tight limit.
const FIRST_VISITS: usize = 2;

/// What a thread reuses from task to task.
#[derive(Default)]
struct Scratch {
    queries: Vec<Query>,
    shortlists: Vec<Shortlist>,
    ranking: query::Ranking,
    buffers: shortlist::Buffers,
    /// The numbers of the queries that visit each list, with their visits.
    visits: Vec<(u32, Visit)>,
    starts: Vec<usize>,
}

impl Scratch {
    /// Runs `body` with this thread's scratch space. That of a batch is too large to keep afterwards.
    fn with<R>(body: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static CACHE: Cache<Scratch> = const { Cell::new(None) });
        with_cached(&CACHE, |scratch| scratch.queries.len() <= 1, body)
    }
}

/// The outcome for each of `rows`.
pub fn run(pass: Pass<'_>, rows: &[&[f32]]) -> Result<Vec<Outcome>> {
    Scratch::with(|scratch| {
        let Scratch { queries, shortlists, ranking, buffers, visits, starts } = scratch;
        queries.resize_with(rows.len(), Query::default);
        shortlists.resize_with(rows.len(), Shortlist::default);
        let alone = if rows.len() == 1 { usize::MAX } else { FIRST_VISITS };
        for ((query, shortlist), row) in queries.iter_mut().zip(&mut *shortlists).zip(rows) {
            query.set(pass, row, ranking, alone);
            shortlist.start(pass, query);
        }
        let mut task = Task { pass, rows, queries, shortlists, buffers };
        for (at, query) in (0..).zip(task.queries) {
            query.visits.iter().take(alone).try_for_each(|&visit| task.visit(&[(at, visit)]))?;
        }
        if rows.len() > 1 {
            group_by_list(task.queries, pass.searcher.partition.lists.len(), starts, visits);
            visits
                .chunk_by(|a, b| a.1.list == b.1.list)
                .try_for_each(|visits| task.visit(visits))?;
        }
        (0..rows.len()).map(|at| task.finish(at)).collect()
    })
}

/// Counting sort, by list, of the visits that `queries` have still to make.
fn group_by_list(
    queries: &[Query],
    lists: usize,
    starts: &mut Vec<usize>,
    visits: &mut Vec<(u32, Visit)>,
) {
    let all = || {
        (0..).zip(queries).flat_map(|(at, query)| {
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

struct Task<'a> {
    pass: Pass<'a>,
    rows: &'a [&'a [f32]],
    queries: &'a [Query],
    shortlists: &'a mut [Shortlist],
    buffers: &'a mut shortlist::Buffers,
}

impl Task<'_> {
    /// Makes `visits`, which are to one list. Each has the number of its query.
    fn visit(&mut self, visits: &[(u32, Visit)]) -> Result<()> {
        let pass = self.pass;
        let list = visits[0].1.list;
        if visits.iter().all(|&(at, _)| self.shortlists[at as usize].is_given_up(pass)) {
            return Ok(());
        }
        let codes =
            pass.searcher.storage.codes(list, &pass.searcher.partition.lists[list as usize])?;
        let (bundles, rest) = visits.as_chunks::<BUNDLE>();
        let (pairs, rest) = rest.as_chunks::<2>();
        dispatch!(simd => {
            for bundle in bundles {
                self.screen(simd, bundle, codes);
            }
            for pair in pairs {
                self.screen(simd, pair, codes);
            }
            for &visit in rest {
                self.screen(simd, &[visit], codes);
            }
        });
        for at in visits.iter().map(|&(at, _)| at as usize) {
            self.shortlists[at].trim(pass, &self.queries[at], self.rows[at], self.buffers)?;
        }
        Ok(())
    }

    /// Offers each query the rows whose lower bounds are within its limit. `lists.cu` rounds in the same
    /// way.
    #[inline(always)]
    fn screen<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        visits: &[(u32, Visit); N],
        codes: &Codes,
    ) {
        let lines = codes.lines();
        let block_len = block_len(self.pass.searcher.partition.frame.code_len());
        let mut tables = [&self.queries[visits[0].0 as usize].prepared.tables; N];
        for at in 1..N {
            tables[at] = &self.queries[visits[at].0 as usize].prepared.tables;
        }
        for (first, start) in (0..codes.len()).step_by(LANES).zip((0..).step_by(block_len)) {
            let block = &lines[start..start + block_len];
            let next = lines.get(start + block_len..start + 2 * block_len).unwrap_or(block);
            let products = Tables::products::<S, N, LOOKUPS>(
                simd,
                tables,
                cast_slice(&block[BITS..]),
                cast_slice(&next[BITS..]),
            );
            prefetch_all(&next[..SLOTS]);
            let offsets = cast_slice::<_, [f32; 8]>(&block[OFFSETS].0);
            let factors = block[FACTORS].0.as_chunks::<8>().0;
            for ((at, visit), products) in visits.iter().zip(&products) {
                let limit = self.shortlists[*at as usize].limit;
                let mut scores = *products;
                for part in 0..4 {
                    let factors = u32x8::load_array_ref(simd, &factors[part]);
                    let slopes = (factors & 0xffff_0000).bitcast::<f32x8<S>>();
                    let errors = (factors << 16).bitcast::<f32x8<S>>();
                    let own =
                        f32x8::load_array_ref(simd, &offsets[part]) * visit.weight + visit.base;
                    scores[part] = own - errors * visit.reach - slopes * products[part];
                }
                let lower = scores[0].min(scores[1]).min(scores[2].min(scores[3]));
                if lower.simd_le(limit).any_true() {
                    let mut within = 0;
                    let mut stored = [[0.0; 8]; 4];
                    for part in 0..4 {
                        within |= (scores[part].simd_le(limit).to_bitmask() as u32) << (8 * part);
                        scores[part].store_array(&mut stored[part]);
                    }
                    within &= u32::MAX >> LANES.saturating_sub(codes.len() - first);
                    self.offer(*at, visit, block, within, stored.as_flattened());
                }
            }
        }
    }

    /// Offers a query the rows of a `block` that have their bit set in `within`.
    #[inline(never)]
    fn offer(
        &mut self,
        query: u32,
        visit: &Visit,
        block: &[Line],
        mut within: u32,
        scores: &[f32],
    ) {
        let shortlist = &mut self.shortlists[query as usize];
        while within != 0 {
            let lane = within.trailing_zeros() as usize % LANES;
            within &= within - 1;
            let slot = block[SLOTS].0[lane];
            let lower = scores[lane];
            if lower <= shortlist.limit && self.pass.passes(slot) {
                let error = f32::from_bits(block[FACTORS].0[lane] << 16);
                shortlist.offer(slot, lower, lower + 2.0 * (error * visit.reach + visit.slack));
            }
        }
    }

    fn finish(&mut self, at: usize) -> Result<Outcome> {
        let query = &self.queries[at];
        let shortlist = &mut self.shortlists[at];
        shortlist.read(self.pass, query, self.rows[at], usize::MAX, self.buffers)?;
        let outcome = shortlist.outcome(self.pass, query);
        if !shortlist.is_short(self.pass, query) {
            return Ok(outcome);
        }
        // A scan would be a better answer, but the planner relies on a wider walk never being worse.
        let wider = Pass { probes: WIDENING * query.visits.len() as f32, ..self.pass };
        let again = run(wider, &self.rows[at..=at])?.swap_remove(0);
        Ok(Outcome { cost: outcome.cost + again.cost, ..again })
    }
}
