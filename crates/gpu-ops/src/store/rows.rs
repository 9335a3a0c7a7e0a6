//! An index's rows as a whole: copied without the removed ones, and searched exactly.

use super::batch::Batch;
use super::ids::Ids;
use super::pages::Paged;
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;
use crate::internal::NeighborsExt;
use crate::search::HostRows;
pub use crate::search::MAX_DIMENSIONS;
use crate::search::{Allowed, Base, Corpus, Screen};
use crate::{Metric, Neighbors};

/// Refuses vectors that are longer than an index takes.
pub fn expect_dim(operation: &'static str, dim: usize) -> Result<()> {
    GpuError::expect_at_most(operation, "the length of a vector", dim as u128, MAX_DIMENSIONS)
}

/// A row for each slot of an index.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    /// The rows' ids.
    pub ids: &'a Ids,
    /// Their values.
    pub rows: &'a Paged<f32>,
}

impl Stored<'_> {
    /// A copy of the live rows but those in the slots `dropped`, and after them the `added` ones.
    pub fn compact(self, dropped: &[u32], added: &Batch<'_>) -> Result<(Ids, Paged<f32>)> {
        let mut dropped = dropped.to_vec();
        dropped.sort_unstable();
        let kept = self.ids.iter().filter(|(slot, _)| dropped.binary_search(slot).is_err());
        let mut ids = Ids::default();
        let mut rows = Paged::new(added.dim);
        rows.reserve(self.ids.live() - dropped.len() + added.ids.len())?;
        for (slot, _) in kept.clone() {
            rows.extend(self.rows.get(slot as usize), 1)?;
        }
        rows.extend(&added.values, added.ids.len())?;
        ids.append(&Vec::from_iter(kept.map(|(_, id)| id).chain(added.ids.iter().copied())))?;
        Ok((ids, rows))
    }

    /// Exact search on the CPU, where ties go to the lower id. The `queries` have been checked, and `k`
    /// is at most the rows that are `allowed`.
    pub fn search(
        self,
        metric: Metric,
        queries: &HostRows<'_>,
        k: usize,
        allowed: Option<&Allowed>,
    ) -> Result<Neighbors> {
        let mut neighbors = Neighbors::new(queries.count, k)?;
        if queries.count > 0 && k > 0 {
            let base = Base::paged(self.rows);
            let screen = Screen::new(metric, self.rows.width());
            let ids = Some(self.ids.of_slots());
            Corpus { base, screen, centre: &base.centre(screen), codes: None, allowed, ids }
                .search(queries.as_slice(), &mut neighbors)?;
        }
        Ok(neighbors)
    }
}
