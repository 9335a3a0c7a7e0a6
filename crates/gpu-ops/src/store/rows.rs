//! An index's rows as a whole: checked on their way in, copied without the removed ones, and scanned.

use std::borrow::Borrow;

use super::column::Column;
use super::ids::{Ids, distinct, expect_slots};
use super::params::SearchParams;
use crate::error::{GpuError, Result};
pub use crate::search::MOST_DIMENSIONS;
use crate::search::{Allowed, Corpus, RowSlice, Screen};
use crate::{HostRows, Metric, Neighbors};

/// Refuses vectors that are longer than an index takes.
pub fn expect_dim(operation: &'static str, dim: usize) -> Result<()> {
    GpuError::expect_at_most(operation, "the length of a vector", dim as u128, MOST_DIMENSIONS)
}

/// The ids of an update, if there is a distinct one for each of `rows`, which are finite and `dim` long.
pub fn ids_for(
    operation: &'static str,
    ids: impl IntoIterator<Item: Borrow<u64>>,
    rows: &HostRows<'_>,
    dim: usize,
) -> Result<Vec<u64>> {
    expect_slots(operation, rows.count as u128)?;
    let ids = distinct(ids, rows.count)?;
    let what = match ids.len() > rows.count {
        true => "the number of ids, counted until there were too many,",
        false => "the number of ids",
    };
    GpuError::expect_size(operation, what, ids.len(), rows.count as u128)?;
    rows.check(operation, "vectors", dim).map(|()| ids)
}

/// A row for each slot of an index.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    /// Whose they are.
    pub ids: &'a Ids,
    /// One after another.
    pub values: &'a [f32],
    /// The length of each.
    pub dim: usize,
}

impl<'a> Stored<'a> {
    pub(super) fn as_slice(self) -> RowSlice<'a> {
        RowSlice { values: self.values, len: self.ids.slots(), dim: self.dim }
    }

    /// A copy of the live rows but those in the slots `dropped`, and after them some new ones.
    pub fn compact(
        self,
        dropped: &[u32],
        (new_ids, new_values): (&[u64], &[f32]),
    ) -> Result<(Ids, Column<f32>)> {
        let mut dropped = dropped.to_vec();
        dropped.sort_unstable();
        let kept = self.ids.iter().filter(|(slot, _)| dropped.binary_search(slot).is_err());
        let (mut ids, mut values) = (Ids::default(), Column::default());
        values.reserve((self.ids.live() - dropped.len()) * self.dim + new_values.len())?;
        kept.clone().try_for_each(|(slot, _)| values.extend(self.as_slice().row(slot as usize)))?;
        values.extend(new_values)?;
        ids.append(&Vec::from_iter(kept.map(|(_, id)| id).chain(new_ids.iter().copied())))?;
        Ok((ids, values))
    }

    /// Exact search on the CPU, where ties go to the lower id. The `queries` have been checked.
    pub fn scan(
        self,
        metric: Metric,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        let allowed = self.ids.allowed(params);
        let k = k.min(allowed.as_ref().map_or(self.ids.live(), Allowed::count));
        let mut neighbors = Neighbors::new(queries.count, k)?;
        if queries.count > 0 && k > 0 {
            let (base, screen) = (self.as_slice(), Screen::new(metric, self.dim));
            let (allowed, ids) = (allowed.as_ref(), Some(self.ids.of_slots()));
            Corpus { base, screen, centre: &base.centre(screen), codes: None, allowed, ids }
                .search(queries.as_slice(), &mut neighbors)?;
        }
        Ok(neighbors)
    }
}
