//! Search on the CPU: how the work is shared among threads.
//!
//! A task is a block of queries against a shard of the rows. There is one shard unless the queries are
//! too few to keep every thread busy.

use std::sync::OnceLock;

use super::allowed::Allowed;
use super::base::Base;
use super::codes::{Codes, PANEL};
use super::distance::Direction;
use super::host::RowSlice;
use super::rows::Matrix;
use super::screen::Screen;
use super::task::Task;
use super::{Backend, Metric, Neighbors};
use crate::driver::internal::simd::dispatch;
use crate::driver::internal::threads;
use crate::error::Result;
use crate::internal::NeighborsExt;
use crate::store::pages::Paged;

/// More queries than this outgrow the second-level cache.
const BLOCK_QUERIES: usize = 512;
/// A task prepares every row of its shard, unless their codes are kept. This many queries make that a
/// small share of its time.
const QUERIES_TO_PREPARE_FOR: usize = 256;
/// Blocks are cut at multiples of the widest panel of queries.
const PANEL_QUERIES: usize = 64;
/// Tasks for each thread, so that one slow thread does not leave the others idle for long.
const TASKS_EACH: usize = 4;
/// What a thread scores at a time against one query.
const SCORED_VALUES: usize = 1 << 16;

pub(super) struct Cpu;

/// The rows to search, with what is known of them beforehand.
#[derive(Clone, Copy)]
pub(crate) struct Corpus<'a> {
    pub base: Base<'a>,
    pub screen: Screen,
    pub centre: &'a [f32],
    pub codes: Option<&'a Codes>,
    pub allowed: Option<&'a Allowed>,
    /// The rows' ids, which also break ties, if those are not the row numbers. Only the CPU uses them.
    pub ids: Option<&'a Paged<u64>>,
}

impl Corpus<'_> {
    #[inline]
    pub(super) fn allows(&self, row: usize) -> bool {
        self.allowed.is_none_or(|allowed| allowed.contains(row as u32))
    }

    /// Fills `out`, whose `k` is at least 1 and at most the rows that are allowed.
    pub fn search(self, queries: RowSlice<'_>, out: &mut Neighbors) -> Result<()> {
        let Self { base, codes, .. } = self;
        let k = out.k();
        let workers = threads::for_flops(
            (2 * base.dim + 8).saturating_mul(base.len).saturating_mul(queries.len.max(2)),
        );

        let wanted = if workers == 1 { 1 } else { TASKS_EACH * workers };
        let fewest = if codes.is_some() { PANEL_QUERIES } else { QUERIES_TO_PREPARE_FOR };
        let blocks = queries.len.div_ceil(BLOCK_QUERIES).max(wanted.min(queries.len / fewest));
        let block = queries.len.div_ceil(blocks).next_multiple_of(PANEL_QUERIES);
        // Each shard must find a nearest k of its own, which is wasted unless it has many more rows.
        let shards = match queries.len.div_ceil(block) {
            blocks if blocks.is_multiple_of(workers) => 1,
            blocks => wanted.div_ceil(blocks).min(workers).min(base.len / k / 64).max(1),
        };
        let mut others =
            (1..shards).map(|_| Neighbors::new(queries.len, k)).collect::<Result<Vec<_>>>()?;

        let results = [&mut *out].into_iter().chain(&mut others).enumerate();
        let tasks = results.flat_map(|(shard, result)| {
            result.hits.chunks_mut(block * k).enumerate().map(move |task| (shard, task))
        });
        let failure = OnceLock::new();
        threads::for_each(workers, tasks, |(shard, (index, hits))| {
            let queries = queries.part(index * block..index * block + hits.len() / k);
            let panels = threads::even_part(base.len.div_ceil(PANEL), shards, shard);
            let rows = panels.start * PANEL..base.len.min(panels.end * PANEL);
            if let Err(error) = (Task { corpus: self, rows, queries, hits, k }).run() {
                failure.get_or_init(|| error);
            }
        });
        if let Some(error) = failure.into_inner() {
            // Any task may be the first to meet a bad row, so look for the first one in order.
            queries.expect_finite("queries")?;
            base.expect_finite("base")?;
            return Err(error);
        }
        out.finish_with(&others, workers);
        Ok(())
    }
}

impl Backend for Cpu {
    fn knn(
        &self,
        base: &Matrix<'_>,
        queries: &Matrix<'_>,
        metric: Metric,
        out: &mut Neighbors,
    ) -> Result<()> {
        let (base, screen) = (Base::contiguous(RowSlice::of(base)?), Screen::new(metric, base.dim));
        let centre = &base.centre(screen);
        Corpus { base, screen, centre, codes: None, allowed: None, ids: None }
            .search(RowSlice::of(queries)?, out)
    }

    fn cosine_similarities(
        &self,
        vectors: &Matrix<'_>,
        query: &Matrix<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        let vectors = RowSlice::of(vectors)?;
        let query = RowSlice::of(query)?.row(0);
        let query = dispatch!(simd => Direction::new(simd, query));
        let each = SCORED_VALUES.div_ceil(vectors.dim.max(1));
        threads::for_each(
            threads::for_bytes(2 * size_of_val(vectors.values)),
            out.chunks_mut(each).enumerate(),
            |(task, scores)| {
                dispatch!(simd => for (row, score) in (task * each..).zip(scores) {
                    *score = query.cosine(simd, vectors.row(row)) as f32;
                });
            },
        );
        Ok(())
    }
}
