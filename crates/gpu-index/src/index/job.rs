//! The queries of one call, as they are answered by walks and scans on all threads.

use crate::driver::cpu::threads;
use crate::ops::HostRows;
use crate::ops::store::filter::{Selection, spreading_stride};
use crate::random::mix;
use crate::recall::audit::Audit;
use crate::recall::drift::Signal;
use crate::recall::track::Allowance;
use crate::search::scan::Scan;
use crate::search::{Scratch, Search, SearchSpace, cost};
use crate::space::Precision;
use crate::{GpuError, Neighbors, Result};

/// Few enough to share a batch out evenly.
const QUERIES_PER_TASK: usize = 8;
/// The arithmetic that a thread does in a nanosecond, as the choice of threads counts it.
const FLOPS_PER_NANOSECOND: f32 = 40.0;
/// The most signals of one batch that are looked at.
const MOST_SIGNALS: usize = 512;

/// How a query has been answered.
#[derive(Clone, Copy, Default, PartialEq)]
enum Answer {
    #[default]
    NotYet,
    Walked,
    Scanned,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    answer: Answer,
    /// Of its last walk.
    signal: Option<Signal>,
    /// Of that walk, or of the rows that its scan read.
    cost: f32,
}

pub struct Job<'a> {
    pub space: SearchSpace<'a>,
    /// Its `k` is at least 1.
    pub selection: &'a Selection<'a>,
    /// There is at least one.
    pub queries: &'a HostRows<'a>,
    pub neighbors: Neighbors,
    progress: Vec<Progress>,
}

impl<'a> Job<'a> {
    pub fn new(
        space: SearchSpace<'a>,
        selection: &'a Selection<'a>,
        queries: &'a HostRows<'a>,
    ) -> Result<Self> {
        let neighbors = Neighbors::new(queries.count, selection.k)?;
        Ok(Self {
            space,
            selection,
            queries,
            neighbors,
            progress: vec![Progress::default(); queries.count],
        })
    }

    /// The search of each of its queries at `width`.
    pub fn search(&self, width: usize, budget: f32) -> Search<'a> {
        let Selection { filter, k, passing, .. } = *self.selection;
        let share = passing as f32 / self.space.ids.live() as f32;
        let filter = if filter.is_open() { None } else { Some(filter) };
        Search { space: self.space, filter, share, k, width: width.max(k), budget }
    }

    /// Walks for each query that has not been scanned for. Gives the cost of all the walks.
    pub fn walk(&mut self, search: Search<'_>) -> f32 {
        let (queries, k) = (self.queries, search.k);
        let flops =
            queries.count as f32 * cost::walk(self.space, search.width) * FLOPS_PER_NANOSECOND;
        let hits = self.neighbors.hits_mut().chunks_mut(QUERIES_PER_TASK * k);
        let tasks = hits.zip(self.progress.chunks_mut(QUERIES_PER_TASK)).enumerate();
        threads::for_each(threads::for_flops(flops as usize), tasks, |(task, (hits, progress))| {
            Scratch::with(|scratch| {
                let own = (task * QUERIES_PER_TASK..).zip(hits.chunks_mut(k).zip(progress));
                for (query, (hits, progress)) in own.filter(|it| it.1.1.answer != Answer::Scanned) {
                    let found = search.run(queries.row(query), scratch);
                    let answer = if found.is_some() { Answer::Walked } else { Answer::NotYet };
                    hits.iter_mut()
                        .zip(found.unwrap_or_default())
                        .for_each(|(hit, found)| *hit = *found);
                    *progress =
                        Progress { answer, signal: scratch.signal, cost: scratch.walker.cost };
                }
            })
        });
        let walked = self.progress.iter().filter(|progress| progress.answer != Answer::Scanned);
        walked.map(|progress| progress.cost).sum()
    }

    /// Some queries' numbers and signals, in an order that hides any order that they came in.
    pub fn signals(&self) -> Vec<(usize, Signal)> {
        let numbered = |query: usize| Some((query, self.progress[query].signal?));
        self.spread(0).take(MOST_SIGNALS).filter_map(numbered).collect()
    }

    /// Scans for each query that has no answer.
    pub fn scan_unanswered(&mut self) -> Result<()> {
        let is_open = |&query: &usize| self.progress[query].answer == Answer::NotYet;
        self.scan(Vec::from_iter((0..self.queries.count).filter(is_open)))
    }

    /// Scans for each query, unless that has been done.
    pub fn scan_all(&mut self) -> Result<()> {
        self.scan(Vec::from_iter(0..self.queries.count))
    }

    fn scan(&mut self, mut chosen: Vec<usize>) -> Result<()> {
        chosen.retain(|&query| self.progress[query].answer != Answer::Scanned);
        if chosen.is_empty() {
            return Ok(());
        }
        let k = self.selection.k;
        let scan = Scan { space: self.space, allowed: self.selection.allowed(), k };
        if scan.allowed.is_some_and(|allowed| allowed.count() < k) {
            return Err(GpuError::InconsistentFilter);
        }
        for (&query, found) in chosen.iter().zip(scan.run(self.queries, &chosen)?) {
            self.neighbors.hits_mut()[query * k..][..k].copy_from_slice(&found.hits);
            let cost = found.rows_read as f32 * cost::score(self.space, Precision::Rows);
            self.progress[query] = Progress { answer: Answer::Scanned, signal: None, cost };
        }
        Ok(())
    }

    /// Audits as many random queries as the allowance pays for.
    pub fn audit_some(&mut self, allowance: Allowance, budget: f32) -> Result<Vec<Audit>> {
        let chosen = Vec::from_iter(self.spread(allowance.seed).take(allowance.audits));
        self.audit(chosen, allowance.credit, budget)
    }

    /// Scans for the `chosen` queries, and audits them in turn until their walks have cost the `credit`.
    pub fn audit(&mut self, chosen: Vec<usize>, credit: f32, budget: f32) -> Result<Vec<Audit>> {
        self.scan(chosen.clone())?;
        let (search, mut audits) = (self.search(0, budget), Vec::<Audit>::new());
        let mut spent = 0.0;
        while audits.len() < chosen.len() && spent < credit {
            let each = if audits.is_empty() { 2.0 * budget } else { spent / audits.len() as f32 };
            let rest = &chosen[audits.len()..];
            let count = (((credit - spent) / each) as usize).clamp(1, rest.len());
            let threads = threads::for_flops((count as f32 * each * FLOPS_PER_NANOSECOND) as usize);
            audits.extend(threads::map(threads, count, |at| {
                let radius = self.neighbors[rest[at]][search.k - 1].distance;
                Scratch::with(|scratch| {
                    Audit::of(search, self.queries.row(rest[at]), radius, scratch)
                })
            }));
            spent = audits.iter().map(|audit| audit.spent).sum();
        }
        for (audit, &query) in audits.iter_mut().zip(&chosen) {
            audit.ranking = self.progress[query].cost;
        }
        Ok(audits)
    }

    /// The queries' numbers, in an order of which any start is an even sample.
    fn spread(&self, seed: u64) -> impl Iterator<Item = usize> + use<> {
        let (count, stride) = (self.queries.count, spreading_stride(self.queries.count));
        let first = (mix(seed, 0) % count as u64) as usize;
        std::iter::successors(Some(first), move |query| Some((query + stride) % count)).take(count)
    }
}
