//! The index's searches: their arguments, and how a batch is shared among threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::GraphIndex;
use crate::driver::cpu::threads;
use crate::ops::HostRows;
use crate::ops::store::params::Effort;
use crate::search::walk::Ground;
use crate::search::{Scratch, Search};
use crate::{Hit, Neighbors, Result, Rows, SearchParams};

/// Few enough to share a batch out evenly.
const QUERIES_PER_TASK: usize = 8;

impl GraphIndex {
    /// The `k` rows nearest to `query`, nearest first, with their true distances. If fewer pass the
    /// filter, all of them are given. Of rows at the same distance, the lower id comes first.
    pub fn search(&self, query: &[f32], k: usize, params: &SearchParams<'_>) -> Result<Vec<Hit>> {
        self.check("search", &HostRows::new(&query, "search")?)?;
        let run = |search: Search<'_>| Scratch::with(|scratch| search.run(query, scratch).to_vec());
        Ok(self.plan(k, params)?.map_or(Vec::new(), run))
    }

    /// [`search`](Self::search) for each row of `queries`, on all threads.
    ///
    /// ```
    /// # use gpu_index::{GpuIndexBuilder, SearchParams};
    /// # let mut builder = GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&[[0.0], [10.0], [20.0]])?;
    /// let index = builder.build()?;
    ///
    /// let neighbors = index.search_batch(&[[19.0], [2.0]], 1, &SearchParams::default())?;
    /// assert_eq!((neighbors[0][0].id, neighbors[1][0].id), (2, 0));
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn search_batch(
        &self,
        queries: impl Rows,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        const OPERATION: &str = "search_batch";
        let (queries, dim) = (HostRows::new(&queries, OPERATION)?, self.dim());
        let k = params
            .predicate()
            .map_or(k, |filter| self.ids().filter(|&id| filter(id)).take(k).count());
        let Some(search) = self.plan(k, params)?.filter(|_| queries.dim == dim) else {
            return self.check(OPERATION, &queries).and(Neighbors::new(queries.count, 0));
        };
        let Some(width) = search.first_width() else {
            self.check(OPERATION, &queries)?;
            return self.stored().scan(self.metric(), &queries, k, params);
        };

        let (k, faulty) = (search.k, AtomicBool::new(false));
        let mut neighbors = Neighbors::new(queries.count, k)?;
        let threads = threads::for_flops(queries.values.len().saturating_mul(64 * width));
        let hits = neighbors.hits_mut().chunks_mut(QUERIES_PER_TASK * k);
        let tasks = queries.values.chunks(QUERIES_PER_TASK * dim).zip(hits);
        threads::for_each(threads, tasks, |(queries, hits)| {
            Scratch::with(|scratch| {
                for (query, hits) in queries.chunks(dim).zip(hits.chunks_mut(k)) {
                    // A pass of its own over the queries would be a good part of a narrow search.
                    if !HostRows::is_finite(query) {
                        return faulty.store(true, Relaxed);
                    }
                    let found = search.run(query, scratch);
                    hits.iter_mut().zip(found).for_each(|(hit, found)| *hit = *found);
                }
            })
        });
        if faulty.into_inner() {
            self.check(OPERATION, &queries)?;
        }
        Ok(neighbors)
    }

    /// The width that `params` stand for among `k` hits, before a filter widens it. It is none if the
    /// recall asked for is above any that the build measured, so that the search is exact.
    pub fn width(&self, k: usize, params: &SearchParams<'_>) -> Result<Option<usize>> {
        Ok(match params.effort()? {
            Effort::Recall(recall) => self.calibration.width(k, recall),
            Effort::Width(width) => Some(width.max(k)),
        })
    }

    fn check(&self, operation: &'static str, queries: &HostRows<'_>) -> Result<()> {
        queries.check(operation, "queries", if self.dim() == 0 { queries.dim } else { self.dim() })
    }

    /// It is none if there can be no hits.
    fn plan<'a>(&'a self, k: usize, params: &'a SearchParams<'_>) -> Result<Option<Search<'a>>> {
        let (k, ground) = (k.min(self.len()), Ground::new(&self.points, &self.graph));
        let width = self.width(k, params)?;
        Ok((k > 0).then(|| Search { ground, ids: &self.ids, filter: params.predicate(), k, width }))
    }
}
