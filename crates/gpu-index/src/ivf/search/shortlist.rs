//! The rows that may be among one query's hits, and the reading of them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use super::query::Query;
use super::{Outcome, Pass};
use crate::array::f16;
use crate::driver::internal::simd::dispatch;
use crate::ops::internal::HitExt;
use crate::ops::internal::MetricExt;
use crate::recall::drift;
use crate::sort_key::{from_sort_key, to_sort_key};
use crate::{Hit, Result};

/// A shortlist is trimmed once it has this many rows for each hit, and `SPARE_ROWS` more.
const ROWS_PER_HIT: usize = 8;
const SPARE_ROWS: usize = 1024;
/// Trimming reads this many rows for each hit, to lower the limit. If the list stays long its capacity
/// doubles, and after `MAX_DOUBLINGS` all its rows are read.
const READ_PER_HIT: usize = 2;
const MAX_DOUBLINGS: u32 = 4;
/// If one of the first few rows takes this long, rows are coming from the disk, and are asked for this many at a
/// time. That changes when they arrive, and never which are read.
const TIMED_ROWS: usize = 3;
const SLOW_READ: Duration = Duration::from_micros(20);
const READ_AHEAD: usize = 24;

/// The smallest `k` of some numbers, as a max-heap.
#[derive(Default)]
struct SmallestK(BinaryHeap<u32>);

impl SmallestK {
    /// Adds `value`, and returns the `k`th smallest once there are `k`.
    #[inline(always)]
    fn offer(&mut self, value: f32, k: usize) -> Option<f32> {
        if self.0.len() < k {
            self.0.push(to_sort_key(value));
        } else if let Some(mut last) = self.0.peek_mut().filter(|last| to_sort_key(value) < **last)
        {
            *last = to_sort_key(value);
        }
        if self.0.len() == k { self.0.peek().map(|&last| from_sort_key(last)) } else { None }
    }
}

/// Reused from row to row.
#[derive(Default)]
pub struct Buffers {
    row: Vec<f32>,
    halves: Vec<f16>,
}

#[derive(Default)]
pub struct Shortlist {
    k: usize,
    /// No row with a higher score can be a hit.
    pub limit: f32,
    /// The unread rows: each one's lower bound in the high half, and its slot in the low half.
    rows: Vec<Reverse<u64>>,
    doublings: u32,
    /// The smallest upper bounds on scores, and the smallest distances of the rows that have been read.
    upper_bounds: SmallestK,
    distances: SmallestK,
    hits: Vec<(Hit, u32)>,
    rows_read: usize,
    /// The cost of everything but reading rows.
    cost: f32,
}

impl Shortlist {
    pub fn start(&mut self, pass: Pass<'_>, query: &Query) {
        let lists = &pass.searcher.partition.lists;
        let rows = query.visits.iter().map(|visit| lists[visit.list as usize].len).sum::<usize>();
        self.cost = pass.searcher.screening_cost(query.visits.len() as f32, rows as f32);
        self.k = pass.selection.k;
        self.limit = f32::INFINITY;
        self.doublings = 0;
        self.rows_read = 0;
        self.rows.clear();
        self.upper_bounds.0.clear();
        self.distances.0.clear();
        self.hits.clear();
    }

    fn cost(&self, pass: Pass<'_>) -> f32 {
        self.cost + self.rows_read as f32 * pass.searcher.row_cost()
    }

    pub fn is_given_up(&self, pass: Pass<'_>) -> bool {
        self.cost(pass) > pass.budget
    }

    /// Adds a row whose score lies between `lower` and `upper`.
    #[inline(always)]
    pub fn offer(&mut self, slot: u32, lower: f32, upper: f32) {
        self.rows.push(Reverse(u64::from(to_sort_key(lower)) << 32 | u64::from(slot)));
        if upper < self.limit
            && let Some(bound) = self.upper_bounds.offer(upper, self.k)
        {
            self.limit = self.limit.min(bound);
        }
    }

    /// Reads some rows if the list has grown long, which keeps its memory bounded.
    #[inline]
    pub fn trim(
        &mut self,
        pass: Pass<'_>,
        query: &Query,
        row: &[f32],
        buffers: &mut Buffers,
    ) -> Result<()> {
        let room = (ROWS_PER_HIT * self.k + SPARE_ROWS) << self.doublings;
        if self.rows.len() > room {
            let max_rows =
                if self.doublings < MAX_DOUBLINGS { READ_PER_HIT * self.k } else { usize::MAX };
            self.read(pass, query, row, max_rows, buffers)?;
            self.doublings += u32::from(self.rows.len() > room / 2);
        }
        Ok(())
    }

    fn drop_ruled_out(&mut self) {
        let limit = to_sort_key(self.limit);
        self.rows.retain(|row| (row.0 >> 32) as u32 <= limit);
    }

    /// Reads up to `max_rows` rows, in the order of their lower bounds, until none is left that could be a
    /// hit.
    pub fn read(
        &mut self,
        pass: Pass<'_>,
        query: &Query,
        query_row: &[f32],
        max_rows: usize,
        buffers: &mut Buffers,
    ) -> Result<()> {
        self.drop_ruled_out();
        let mut rows = BinaryHeap::from(std::mem::take(&mut self.rows));
        let searcher = pass.searcher;
        let Buffers { row, halves } = buffers;
        let metric = searcher.partition.frame.metric;
        row.resize(query_row.len(), 0.0);
        // How many of the next rows have been asked for, once rows have proved slow.
        let mut requested = None;
        for count in 0..max_rows {
            let is_within_limit =
                |row: &Reverse<u64>| from_sort_key((row.0 >> 32) as u32) <= self.limit;
            let key = match rows.pop() {
                Some(next) if is_within_limit(&next) && !self.is_given_up(pass) => next.0,
                _ => {
                    rows.clear();
                    break;
                }
            };
            let slot = key as u32;
            // The next row is at the top of the heap, and the one after it just below.
            rows.iter().take(3).for_each(|next| searcher.storage.prefetch_entry(next.0 as u32));
            let in_file = |next: &Reverse<u64>| {
                if is_within_limit(next) { searcher.storage.in_file(next.0 as u32) } else { None }
            };
            if let Some((file, record)) = rows.peek().and_then(in_file) {
                file.prefetch(record);
            }
            if requested == Some(0) {
                let next: Vec<_> = std::iter::from_fn(|| rows.pop()).take(READ_AHEAD).collect();
                next.iter().filter_map(in_file).for_each(|(file, record)| file.read_ahead(record));
                rows.extend(next);
                requested = Some(READ_AHEAD);
            }
            let start = (count < TIMED_ROWS).then(Instant::now);
            searcher.storage.read_into(&[slot], row, halves)?;
            let is_slow = start.is_some_and(|start| start.elapsed() > SLOW_READ);
            if let Some(requested) = &mut requested {
                *requested -= 1;
            } else if is_slow {
                requested = Some(0);
            }
            self.rows_read += 1;
            // Adding zero turns −0 into 0.
            let distance = dispatch!(simd => metric.between(simd, query_row, row)) as f32 + 0.0;
            let last = self.distances.offer(distance, self.k);
            if last.is_none_or(|last| distance <= last) {
                self.hits.extend(searcher.ids.id(slot).map(|id| (Hit { id, distance }, slot)));
            }
            if let Some(last) = last {
                self.limit = self.limit.min(query.score_of(pass, last));
            }
            if self.hits.len() / 2 > self.k.max(SPARE_ROWS) {
                self.keep_nearest();
            }
        }
        self.rows = rows.into_vec();
        self.drop_ruled_out();
        Ok(())
    }

    fn keep_nearest(&mut self) {
        self.hits.sort_unstable_by(|a, b| a.0.rank(&b.0));
        self.hits.truncate(self.k);
    }

    /// Whether it has too few hits, and more lists might make them up.
    pub fn is_short(&self, pass: Pass<'_>, query: &Query) -> bool {
        let could_visit_more = (1..pass.searcher.lists).contains(&query.visits.len())
            && pass.probes <= query.visits.len() as f32 + 1.0;
        self.hits.len() < self.k && could_visit_more && !self.is_given_up(pass)
    }

    /// The result, once the list has been read to its end.
    pub fn outcome(&mut self, pass: Pass<'_>, query: &Query) -> Outcome {
        let outcome =
            Outcome { cost: self.cost(pass), rows_read: self.rows_read, ..Outcome::default() };
        if self.is_given_up(pass) || self.hits.len() < self.k {
            return outcome;
        }
        self.keep_nearest();
        let score = |rank: usize| query.score_of(pass, self.hits[rank.min(self.k - 1)].0.distance);
        let list = *pass.searcher.partition.list_of.at(self.hits[0].1 as usize);
        let own =
            query.visits.iter().find(|visit| visit.list == list).map_or(0.0, |visit| visit.base);
        let nearer_lists = query.visits.iter().filter(|visit| visit.base < own).count();
        let signal = Some(drift::signal(score, nearer_lists, 1.0));
        Outcome { hits: Some(self.hits.iter().map(|hit| hit.0).collect()), signal, ..outcome }
    }
}
