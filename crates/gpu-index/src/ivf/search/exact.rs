//! Exact search, of rows that are read from the disk a block at a time.

use super::Searcher;
use crate::driver::internal::Aligned;
use crate::ops::internal::HitExt;
use crate::ops::internal::HostRows;
use crate::ops::internal::NeighborsExt;
use crate::ops::store::filter::Allowed;
use crate::ops::store::ids::Ids;
use crate::ops::store::pages::Paged;
use crate::ops::store::rows::Stored;
use crate::{Hit, Neighbors, Result, parallel};

/// A block has about this many values, and at least a few rows for each hit.
const BLOCK_VALUES: usize = 1 << 22;
const ROWS_PER_HIT: usize = 4;

impl Searcher<'_> {
    /// The `queries` have been checked, and `k` is at most the rows that are `allowed`.
    pub(super) fn exact(
        &self,
        queries: &HostRows<'_>,
        k: usize,
        allowed: Option<&Allowed>,
    ) -> Result<Neighbors> {
        let slots: Box<dyn Iterator<Item = u32>> = match allowed {
            Some(allowed) => Box::new(allowed.slots()),
            None => Box::new(0..self.ids.slots() as u32),
        };
        let mut slots = slots.peekable();
        let block_len = (BLOCK_VALUES / self.storage.dim).max(ROWS_PER_HIT * k);
        let mut nearest = Neighbors::new(queries.count, k)?;
        let mut merged = Vec::new();
        while k > 0 && slots.peek().is_some() {
            let block: Vec<_> = slots.by_ref().take(block_len).collect();
            let mut ids = Ids::default();
            ids.append(&Vec::from_iter(block.iter().filter_map(|&slot| self.ids.id(slot))))?;
            let stored = Stored { ids: &ids, rows: &self.read_block(&block)? };
            let found =
                stored.search(self.partition.frame.metric, queries, k.min(block.len()), None)?;
            for (hits, found) in nearest.hits_mut().chunks_mut(k).zip(&found) {
                merged.clear();
                merged.extend(hits.iter().chain(found));
                merged.sort_by(Hit::rank);
                hits.copy_from_slice(&merged[..k]);
            }
        }
        Ok(nearest)
    }

    fn read_block(&self, slots: &[u32]) -> Result<Paged<f32>> {
        let storage = self.storage;
        let piece = self.storage.piece_len();
        let mut rows = Aligned::zeroed(slots.len() * storage.dim)?;
        let pieces = slots.chunks(piece).zip(rows.chunks_mut(piece * storage.dim));
        if slots.len() > piece {
            parallel::try_for_each(pieces, Vec::new, |halves, (slots, rows)| {
                storage.read_into(slots, rows, halves)
            })?;
        } else {
            storage.read_into(slots, &mut rows, &mut Vec::new())?;
        }
        Paged::from_column(rows.into(), storage.dim, slots.len())
    }
}
