//! Search on the CPU: how the work is shared among threads.
//!
//! A task is a block of queries against a shard of the rows. There is one shard unless the queries are
//! too few to keep every thread busy.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::distance::cosine;
use super::neighbors::Nearest;
use super::rows::Matrix;
use super::screen::{CENTRE_SAMPLE, Screen};
use super::tiles::Task;
use super::{Backend, Hit, Metric, Neighbors};
use crate::driver::cpu::simd::dispatch;
use crate::driver::cpu::threads;
use crate::error::{GpuError, Result};

/// Each task prepares every row of its shard, which this many queries make a small share of its time.
const BLOCK_QUERIES: usize = 512;
/// Blocks are cut at multiples of the widest panel of queries.
const PANEL_QUERIES: usize = 64;
/// Tasks for each thread, so that one slow thread does not leave the others idle for long.
const TASKS_EACH: usize = 4;
/// What a thread scores at a time against one query.
const SCORED_VALUES: usize = 1 << 16;

pub(super) struct Cpu;

/// A row-major matrix on the host.
#[derive(Clone, Copy)]
pub(super) struct HostRows<'a> {
    values: &'a [f32],
    pub len: usize,
    pub dim: usize,
}

impl<'a> HostRows<'a> {
    fn of(matrix: &'a Matrix<'_>) -> Result<Self> {
        let values = matrix
            .slice(0..matrix.rows)?
            .as_host()
            .expect("the CPU searches only what is on the host");
        Ok(Self { values, len: matrix.rows, dim: matrix.dim })
    }

    #[inline(always)]
    pub fn row(self, index: usize) -> &'a [f32] {
        &self.values[index * self.dim..][..self.dim]
    }

    fn part(self, rows: Range<usize>) -> Self {
        Self {
            values: &self.values[rows.start * self.dim..rows.end * self.dim],
            len: rows.len(),
            dim: self.dim,
        }
    }

    fn expect_finite(self, matrix: &'static str) -> Result<()> {
        let row = self
            .values
            .iter()
            .position(|value| !value.is_finite())
            .map(|position| position / self.dim);
        row.map_or(Ok(()), |row| Err(GpuError::NotFinite { matrix, row }))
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
        let (base, queries, k) = (HostRows::of(base)?, HostRows::of(queries)?, out.k());
        let (screen, centre) = (Screen::new(metric, base.dim), centre(base, metric));
        let workers = threads::for_flops(
            (2 * base.dim + 8).saturating_mul(base.len).saturating_mul(queries.len.max(8)),
        );

        let wanted = if workers == 1 { 1 } else { TASKS_EACH * workers };
        let blocks =
            queries.len.div_ceil(BLOCK_QUERIES).max(wanted.min(queries.len / (2 * PANEL_QUERIES)));
        let block = queries.len.div_ceil(blocks).next_multiple_of(PANEL_QUERIES);
        // Each shard must find a nearest k of its own, which is wasted unless it has many more rows.
        let shards = wanted.div_ceil(queries.len.div_ceil(block)).min(base.len / k / 64).max(1);
        let mut others =
            (1..shards).map(|_| Neighbors::new(queries.len, k)).collect::<Result<Vec<_>>>()?;

        let results = [&mut *out].into_iter().chain(&mut others).enumerate();
        let tasks = results.flat_map(|(shard, result)| {
            result.hits.chunks_mut(block * k).enumerate().map(move |task| (shard, task))
        });
        let all_finite = AtomicBool::new(true);
        threads::for_each(workers, tasks, |(shard, (index, hits))| {
            let queries = queries.part(index * block..index * block + hits.len() / k);
            let task = Task {
                base,
                rows: threads::share(base.len, shards, shard),
                queries,
                screen,
                centre: &centre,
                hits,
                k,
            };
            all_finite.fetch_and(task.run().is_some(), Ordering::Relaxed);
        });
        if !all_finite.into_inner() {
            queries.expect_finite("queries").and(base.expect_finite("base"))?;
        }

        threads::for_each(
            workers.min(queries.len * k / 1024),
            out.hits.chunks_mut(block * k).enumerate(),
            |(index, hits)| {
                for (query, hits) in (index * block..).zip(hits.chunks_mut(k)) {
                    let mut nearest = Nearest(hits);
                    others
                        .iter()
                        .flat_map(|other| &other[query])
                        .for_each(|&hit: &Hit| nearest.offer(hit));
                    nearest.finish();
                }
            },
        );
        Ok(())
    }

    fn cosine_similarities(
        &self,
        vectors: &Matrix<'_>,
        query: &Matrix<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        let (vectors, query) = (HostRows::of(vectors)?, HostRows::of(query)?.row(0));
        let each = SCORED_VALUES.div_ceil(vectors.dim.max(1));
        threads::for_each(
            threads::for_bytes(2 * size_of_val(vectors.values)),
            out.chunks_mut(each).enumerate(),
            |(task, scores)| {
                dispatch!(simd => for (row, score) in (task * each..).zip(scores) {
                    *score = cosine(simd, query, vectors.row(row)) as f32;
                });
            },
        );
        Ok(())
    }
}

/// Any point would keep the search right. One among the data keeps it quick.
fn centre(base: HostRows<'_>, metric: Metric) -> Vec<f32> {
    let (mut centre, count) = (vec![0.0; base.dim], base.len.min(CENTRE_SAMPLE));
    for row in (0..count)
        .filter(|_| metric == Metric::L2)
        .map(|sample| base.row(base.len / count * sample))
    {
        centre.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / count as f32);
    }
    centre
}
