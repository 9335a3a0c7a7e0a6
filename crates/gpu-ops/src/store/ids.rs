//! The ids that callers give their rows, and the slots in which an index keeps those rows.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::column::Column;
use super::file::{Reader, Writer};
use super::params::SearchParams;
use crate::driver::cpu::simd::prefetch;
use crate::error::{GpuError, Result};
use crate::search::Allowed;

/// The most slots that an index has. A slot's number fits a `u32`, with all ones left over for "none".
const MOST_SLOTS: usize = u32::MAX as usize;

/// Each slot's id, and whether its row has been removed. Slots are only ever appended.
#[derive(Debug, Default)]
pub struct Ids {
    ids: Column<u64>,
    /// A bit for each slot.
    removed: Column<u64>,
    removed_count: usize,
    /// Searches do not need it, so it is made on first use.
    slots: OnceLock<HashMap<u64, u32>>,
}

/// The ids of an update, as a list. An id given twice is an error.
pub fn distinct(ids: impl IntoIterator<Item: Borrow<u64>>, most: usize) -> Result<Vec<u64>> {
    // One more than can be right is enough to refuse them, and an endless range is not followed.
    let ids: Vec<u64> =
        ids.into_iter().take(most.saturating_add(1)).map(|id| *id.borrow()).collect();
    if !ids.is_sorted_by(|a, b| a < b) {
        let mut seen = HashSet::with_capacity(ids.len());
        if let Some(&id) = ids.iter().find(|&&id| !seen.insert(id)) {
            return Err(GpuError::RepeatedId { id });
        }
    }
    Ok(ids)
}

/// Refuses more slots than an index can have.
pub(super) fn expect_slots(operation: &'static str, found: u128) -> Result<()> {
    GpuError::expect_at_most(operation, "the number of rows", found, MOST_SLOTS)
}

impl Ids {
    /// The slots, removed ones included.
    #[inline]
    pub fn slots(&self) -> usize {
        self.ids.len()
    }

    /// The rows that have not been removed.
    #[inline]
    pub fn live(&self) -> usize {
        self.slots() - self.removed_count
    }

    /// The id of the row in `slot`, unless that has been removed.
    #[inline]
    pub fn id(&self, slot: u32) -> Option<u64> {
        let slot = slot as usize;
        let removed = self.removed_count > 0 && self.removed[slot / 64] >> (slot % 64) & 1 == 1;
        (!removed).then(|| self.ids[slot])
    }

    /// Starts to bring the id of `slot` into the cache.
    #[inline]
    pub fn prefetch(&self, slot: u32) {
        prefetch(&self.ids[slot as usize]);
    }

    /// The id of each slot, removed ones included.
    pub(super) fn of_slots(&self) -> &[u64] {
        &self.ids
    }

    /// The slots that a search may return, or `None` if that is all of them.
    pub(super) fn allowed(&self, params: &SearchParams<'_>) -> Option<Allowed> {
        let filter = params.predicate();
        (filter.is_some() || self.removed_count > 0).then(|| {
            let mut allowed = Allowed::new(self.slots(), &self.removed);
            if let Some(filter) = filter {
                allowed.retain(|slot| filter(self.ids[slot]));
            }
            allowed
        })
    }

    /// The slot and the id of each row that has not been removed.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u64)> + Clone {
        (0..self.slots() as u32).filter_map(|slot| Some((slot, self.id(slot)?)))
    }

    /// The slot of the row with `id`.
    pub fn slot(&self, id: u64) -> Option<u32> {
        let table = || self.iter().map(|(slot, id)| (id, slot)).collect();
        self.slots.get_or_init(table).get(&id).copied()
    }

    /// The slots of `ids`, which must all be here.
    pub fn find(&self, ids: &[u64]) -> Result<Vec<u32>> {
        ids.iter().map(|&id| self.slot(id).ok_or(GpuError::UnknownId { id })).collect()
    }

    /// Refuses `ids` if any is here.
    pub fn expect_absent(&self, ids: &[u64]) -> Result<()> {
        let taken = |id: &&u64| self.live() > 0 && self.slot(**id).is_some();
        ids.iter().find(taken).map_or(Ok(()), |&id| Err(GpuError::IdExists { id }))
    }

    /// Makes room for `more` slots, after which neither `append` nor `remove` can fail.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        expect_slots("add", self.slots() as u128 + more as u128)?;
        self.ids.reserve(more)?;
        self.removed.reserve(more.div_ceil(64))
    }

    /// Gives the next slots to `ids`, which are distinct and absent.
    pub fn append(&mut self, ids: &[u64]) -> Result<()> {
        self.reserve(ids.len())?;
        let first = self.slots() as u32;
        self.ids.extend(ids)?;
        self.removed.grow(self.ids.len().div_ceil(64) - self.removed.len())?;
        if let Some(table) = self.slots.get_mut().filter(|_| first > 0) {
            table.extend(ids.iter().copied().zip(first..));
        } else {
            self.slots.take();
        }
        Ok(())
    }

    /// Marks `slots`, which are distinct and live, as removed.
    pub fn remove(&mut self, slots: &[u32]) -> Result<()> {
        let removed = self.removed.to_mut()?;
        for slot in slots.iter().map(|&slot| slot as usize) {
            removed[slot / 64] |= 1 << (slot % 64);
            if let Some(table) = self.slots.get_mut() {
                table.remove(&self.ids[slot]);
            }
        }
        self.removed_count += slots.len();
        Ok(())
    }

    /// Adds two sections: the ids, and the bits of the removed slots.
    pub fn write<'a>(&'a self, file: &mut Writer<'a>) {
        file.section(&self.ids);
        file.section(&self.removed);
    }

    /// Reads what [`write`](Self::write) added.
    pub fn read(file: &mut Reader) -> Result<Self> {
        let ids: Column<u64> = file.section("ids", None)?;
        file.require(ids.len() <= MOST_SLOTS, "it has too many rows")?;
        let removed: Column<u64> = file.section("removed rows", Some(ids.len().div_ceil(64)))?;
        let beyond = removed.get(ids.len() / 64).is_some_and(|last| last >> (ids.len() % 64) != 0);
        file.require(!beyond, "it marks a row past the last as removed")?;
        let removed_count = removed.iter().map(|word| word.count_ones() as usize).sum();
        Ok(Self { ids, removed, removed_count, slots: OnceLock::new() })
    }
}
