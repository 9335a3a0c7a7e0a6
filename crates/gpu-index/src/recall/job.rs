//! The queries of one call, as they are answered by walks and scans on all threads.

use super::audit::Audit;
use super::history::AuditAllowance;
use super::method::{Answer, QueryState, SearchMethod, WalkRequest, threads_for};
use super::weighting::Signals;
use crate::driver::internal::threads;
use crate::ops::internal::HostRows;
use crate::ops::internal::NeighborsExt;
use crate::ops::store::filter::{Selection, spreading_stride};
use crate::random::mix;
use crate::{GpuError, Neighbors, Result};

/// The most signals of one batch that are looked at.
const MAX_SIGNALS: usize = 512;

pub struct Job<'a, M> {
    pub method: &'a M,
    /// Its `k` is at least 1.
    pub selection: &'a Selection<'a>,
    /// There is at least one.
    pub queries: &'a HostRows<'a>,
    neighbors: Neighbors,
    progress: Vec<QueryState>,
}

impl<'a, M: SearchMethod> Job<'a, M> {
    pub fn new(
        method: &'a M,
        selection: &'a Selection<'a>,
        queries: &'a HostRows<'a>,
    ) -> Result<Self> {
        let neighbors = Neighbors::new(queries.count, selection.k)?;
        let progress = vec![QueryState::default(); queries.count];
        Ok(Self { method, selection, queries, neighbors, progress })
    }

    /// The walk of each of its queries at `width`.
    pub fn request(&self, width: usize, budget: f32) -> WalkRequest<'a> {
        WalkRequest { selection: self.selection, width, budget }
    }

    /// Walks for each query that has not been scanned for. Gives the cost of all the walks.
    pub fn walk(&mut self, width: usize, budget: f32) -> Result<f32> {
        let request = self.request(width, budget);
        self.method.walk(request, self.queries, self.neighbors.hits_mut(), &mut self.progress)?;
        let walked = self.progress.iter().filter(|progress| progress.answer != Answer::Scanned);
        Ok(walked.map(|progress| progress.cost).sum())
    }

    /// The signals of its walks, shuffled so that runs in the batch do not look like drift.
    pub fn signals(&self) -> impl Signals {
        let numbered = |query: usize| Some((query, self.progress[query].signal?));
        self.shuffled(0).take(MAX_SIGNALS).filter_map(numbered)
    }

    /// Scans for each query that has no answer, and gives the hits of all.
    pub fn finish(mut self) -> Result<Neighbors> {
        let is_unfiltered = |&query: &usize| self.progress[query].answer == Answer::NotYet;
        self.scan(Vec::from_iter((0..self.queries.count).filter(is_unfiltered)))?;
        Ok(self.neighbors)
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
        if self.selection.allowed().is_some_and(|allowed| allowed.count() < k) {
            return Err(GpuError::InconsistentFilter);
        }
        for (&query, found) in
            chosen.iter().zip(self.method.scan(self.selection, self.queries, &chosen)?)
        {
            self.neighbors.hits_mut()[query * k..][..k].copy_from_slice(&found.hits);
            self.progress[query] =
                QueryState { answer: Answer::Scanned, signal: None, cost: found.cost };
        }
        Ok(())
    }

    /// Audits as many random queries as the allowance pays for.
    pub fn audit_some(&mut self, allowance: AuditAllowance, budget: f32) -> Result<Vec<Audit>> {
        let chosen: Vec<_> = self.shuffled(allowance.seed).take(allowance.audits).collect();
        self.audit(chosen, allowance.credit, budget)
    }

    /// Scans for the `chosen` queries, and audits them in turn until their walks have cost the `credit`.
    pub fn audit(&mut self, chosen: Vec<usize>, credit: f32, budget: f32) -> Result<Vec<Audit>> {
        self.scan(chosen.clone())?;
        let request = self.request(0, budget);
        let mut audits = Vec::<Audit>::new();
        let mut spent = 0.0;
        while audits.len() < chosen.len() && spent < credit {
            let each = if audits.is_empty() { 2.0 * budget } else { spent / audits.len() as f32 };
            let rest = &chosen[audits.len()..];
            let count = (((credit - spent) / each) as usize).clamp(1, rest.len());
            let made = threads::map(threads_for(count as f32 * each), count, |at| {
                let radius = self.neighbors[rest[at]][self.selection.k - 1].distance;
                Audit::of(self.method, request, self.queries.row(rest[at]), radius)
            });
            audits.extend(made.into_iter().collect::<Result<Vec<_>>>()?);
            spent = audits.iter().map(|audit| audit.spent).sum();
        }
        for (audit, &query) in audits.iter_mut().zip(&chosen) {
            audit.ranking = self.progress[query].cost;
        }
        Ok(audits)
    }

    /// The queries' numbers, in an order of which any prefix is an even sample.
    fn shuffled(&self, seed: u64) -> impl Iterator<Item = usize> + Clone + use<M> {
        let count = self.queries.count;
        let stride = spreading_stride(self.queries.count);
        let first = (mix(seed, 0) % count as u64) as usize;
        std::iter::successors(Some(first), move |query| Some((query + stride) % count)).take(count)
    }
}
