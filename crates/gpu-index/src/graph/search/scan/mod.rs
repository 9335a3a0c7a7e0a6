//! Looks at the code of every row that is allowed, and at the row itself only if it may be a hit.
//!
//! The rotation makes a code's rounding errors as good as independent, so a score from codes is bounded
//! by some standard errors. That is far tighter than the worst case, which exact search must allow for.
//! A pair is looked into only if
//!
//! ```text
//! Q · X · scale(q) · step(x) + a(q) · u(x) + b(q) · v(x) ≥ limit(q)
//! ```
//!
//! where `Q` and `X` are the codes, and [`bounds`] gives the other terms.

mod bounds;
mod products;
mod shortlist;
mod tile;

use std::ops::Range;

use self::bounds::Bounds;
use self::products::{CodedQueries, GROUP_QUERIES};
use self::shortlist::Shortlists;
use self::tile::{Gathered, Page};
use super::{SearchSpace, cost, rank};
use crate::driver::internal::bytes::dispatch_dot;
use crate::driver::internal::threads;
use crate::ops::internal::HitExt;
use crate::ops::internal::HostRows;
use crate::ops::store::filter::Allowed;
use crate::ops::store::pages::PAGE;
use crate::ops::store::rows::Stored;
use crate::space::query::{PreparedQuery, QueryForms};
use crate::{Hit, Result};

/// Up to this many queries would leave most of a vector's lanes idle, so each is scanned by itself.
pub const MAX_SCANNED_SINGLY: usize = 4;
/// The codes of more queries than this outgrow the second-level cache.
const BLOCK_QUERIES: usize = 256;
/// A query of a batch falls back to exact search if its shortlist has this many more rows than are worth
/// reading.
const SPARE_SHORTLISTED: usize = 256;
/// With no more rows than this for each hit, reading them all is quicker than coding the query.
const RANKED_PER_HIT: usize = 3;

/// What a scan gives for one query.
pub struct Found {
    pub hits: Vec<Hit>,
    /// The rows that it had to read.
    pub rows_read: usize,
}

/// A search of all the rows that are allowed.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub space: SearchSpace<'a>,
    /// None if that is every slot.
    pub allowed: Option<&'a Allowed>,
    /// At least 1, and at most the rows that are allowed.
    pub k: usize,
}

impl Scan<'_> {
    /// The threads that are worth using for this many `queries` and `rows`.
    pub fn threads(space: SearchSpace<'_>, rows: usize, queries: usize) -> usize {
        let bytes = rows * space.points.frame.code_len();
        threads::for_bytes(bytes.saturating_mul(1 + queries / 8))
    }

    /// The hits of each of the `chosen` queries. If one is not finite, the error names the first that is not.
    pub fn run(self, queries: &HostRows<'_>, chosen: &[usize]) -> Result<Vec<Found>> {
        if self.rows() <= RANKED_PER_HIT * self.k {
            queries.check("search", "queries", queries.dim)?;
            return Ok(self.by_rows(queries, chosen));
        }
        let mut found = self.by_codes(queries, chosen);
        let failed: Vec<_> = (0..chosen.len()).filter(|&at| found[at].is_none()).collect();
        if !failed.is_empty() {
            queries.check("search", "queries", queries.dim)?;
            let SearchSpace { points, ids, .. } = self.space;
            let hard = queries.select(failed.iter().map(|&at| chosen[at]));
            let exact = Stored { ids, rows: &points.rows }.search(
                points.frame.metric,
                &hard,
                self.k,
                self.allowed,
            )?;
            for (&at, hits) in failed.iter().zip(&exact) {
                found[at] = Some(Found {
                    hits: hits.to_vec(),
                    rows_read: cost::rows_worth_reading(self.space, self.rows()),
                });
            }
        }
        Ok(found.into_iter().flatten().collect())
    }

    fn by_rows(self, queries: &HostRows<'_>, chosen: &[usize]) -> Vec<Found> {
        let SearchSpace { points, ids, .. } = self.space;
        let mut tile = Gathered::default();
        let mut pages = 0..points.len().div_ceil(PAGE);
        let mut rows = Vec::new();
        while !pages.is_empty() {
            tile.fill(points, self.allowed, &mut pages);
            rows.extend(tile.slots.iter().filter_map(|&slot| Some((slot, ids.id(slot)?))));
        }
        let threads = threads::for_bytes(chosen.len() * rows.len() * (256 + 4 * queries.dim));
        threads::map(threads, chosen.len(), |at| {
            let mut hits = Vec::with_capacity(rows.len());
            rank(points, queries.row(chosen[at]), self.k, rows.iter().copied(), &mut hits);
            Found { hits, rows_read: rows.len() }
        })
    }

    /// A query gets `None` if its code is too coarse to find its hits.
    fn by_codes(self, queries: &HostRows<'_>, chosen: &[usize]) -> Vec<Option<Found>> {
        let pages = self.space.points.len().div_ceil(PAGE);
        let threads = Self::threads(self.space, self.rows(), chosen.len());
        let blocks = chosen.len().div_ceil(BLOCK_QUERIES).max(1);
        let block = chosen.len().div_ceil(blocks).max(1).next_multiple_of(GROUP_QUERIES);
        let blocks: Vec<_> = chosen.chunks(block).collect();
        // Each shard must find a nearest k of its own, which is wasted unless it has many more rows.
        let shards = match blocks.len() {
            blocks if blocks.is_multiple_of(threads) || blocks > 4 * threads => 1,
            _ => threads.min(self.rows() / self.k / 64).max(1),
        };
        let found = threads::map(threads, blocks.len() * shards, |task| {
            let block: Vec<_> = blocks[task / shards].iter().map(|&at| queries.row(at)).collect();
            self.search_shard(&block, threads::even_part(pages, shards, task % shards))
        });

        let mut found = found.into_iter();
        let mut all = Vec::with_capacity(chosen.len());
        while let Some(mut block) = found.next() {
            for shard in found.by_ref().take(shards - 1) {
                for (so_far, more) in block.iter_mut().zip(shard) {
                    *so_far = match (so_far.take(), more) {
                        (Some(so_far), Some(more)) => Some(self.merge(so_far, more)),
                        _ => None,
                    };
                }
            }
            all.extend(block.into_iter().map(|found| found.filter(|it| it.hits.len() == self.k)));
        }
        all
    }

    fn rows(self) -> usize {
        self.allowed.map_or(self.space.points.len(), Allowed::count)
    }

    fn merge(self, mut found: Found, more: Found) -> Found {
        found.hits.extend(more.hits);
        found.hits.sort_by(Hit::rank);
        found.hits.truncate(self.k);
        Found { rows_read: found.rows_read + more.rows_read, ..found }
    }

    fn search_shard(self, queries: &[&[f32]], pages: Range<usize>) -> Vec<Option<Found>> {
        let SearchSpace { points, ids, .. } = self.space;
        let mut prepared = PreparedQuery::default();
        let mut lists = Shortlists::new(Bounds::new(&points.frame), queries.len(), self.k);
        let mut coded = CodedQueries::new(points.frame.code_len());
        for query in queries {
            let has_code = prepared.set(&points.frame, query, QueryForms::Code);
            coded.push(prepared.code());
            lists.push(prepared.code(), has_code);
        }

        let is_batch = queries.len() > MAX_SCANNED_SINGLY;
        let mut tile = Gathered::default();
        let mut pages = pages;
        let mut gathered = 0;
        dispatch_dot!((simd, dot) => while !pages.is_empty() && !lists.are_all_given_up() {
            if !is_batch && let Some(page) = Page::new(points, self.allowed, pages.start) {
                coded.singly((simd, dot), &page, &mut lists);
                pages.start += 1;
                continue;
            }
            tile.fill(points, self.allowed, &mut pages);
            if is_batch {
                // A batch can fall back to exact search, whose screen is finer. The first few rows may
                // all be alike, so at least a sixth of the rows count as seen.
                gathered += tile.slots.len();
                let worth = cost::rows_worth_reading(self.space, gathered.max(self.rows() / 6));
                lists.max_rows = 4 * self.k + SPARE_SHORTLISTED + worth;
            }
            coded.score((simd, dot), &tile, &mut lists);
        });

        let finish = |(at, query): (usize, &&[f32])| {
            let rows = lists.slots(at)?.filter_map(|slot| Some((slot, ids.id(slot)?)));
            let mut hits = Vec::new();
            let mut rows_read = 0;
            rank(points, query, self.k, rows.inspect(|_| rows_read += 1), &mut hits);
            Some(Found { hits, rows_read })
        };
        queries.iter().enumerate().map(finish).collect()
    }
}
