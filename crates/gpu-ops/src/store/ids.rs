//! The ids that callers give their rows, and the slots in which an index keeps those rows.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::bits::Bits;
use super::column::Column;
use super::file::{Reader, Writer};
use super::pages::Paged;
use super::shared_map::SharedMap;
use crate::driver::internal::simd::prefetch;
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;
use crate::search::Allowed;

/// The most slots that an index has. A slot's number fits a `u32`, with all ones left over for "none".
const MAX_SLOTS: usize = u32::MAX as usize;

/// Each slot's id, and whether its row has been removed. A clone shares its memory.
#[derive(Clone, Debug)]
pub struct Ids {
    ids: Paged<u64>,
    removed: Bits,
    /// Searches do not need it, so it is made on first use.
    slots: OnceLock<SharedMap<u64, u32>>,
    version: u64,
}

impl Default for Ids {
    fn default() -> Self {
        Self::new(Paged::new(1), Bits::default())
    }
}

fn new_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// The ids of an update, as a list. An id given twice is an error.
pub fn distinct(ids: impl IntoIterator<Item: Borrow<u64>>, most: usize) -> Result<Vec<u64>> {
    // Stop at one too many, so that an endless range is refused too.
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
    GpuError::expect_at_most(operation, "the number of rows", found, MAX_SLOTS)
}

impl Ids {
    /// The `ids` of each slot, which are distinct but for those that are `removed`.
    pub fn new(ids: Paged<u64>, removed: Bits) -> Self {
        Self { ids, removed, slots: OnceLock::new(), version: new_version() }
    }

    /// The slots, removed ones included.
    #[inline]
    pub fn slots(&self) -> usize {
        self.ids.len()
    }

    /// The rows that have not been removed.
    #[inline]
    pub fn live(&self) -> usize {
        self.slots() - self.removed.count()
    }

    /// The tombstones: the slots whose rows have been removed.
    #[inline]
    pub fn removed(&self) -> &Bits {
        &self.removed
    }

    /// A number that only a clone can share, and only until either is changed.
    pub(super) fn version(&self) -> u64 {
        self.version
    }

    /// The id of the row in `slot`, unless that has been removed.
    #[inline]
    pub fn id(&self, slot: u32) -> Option<u64> {
        (!self.removed.contains(slot)).then(|| *self.ids.at(slot as usize))
    }

    /// Starts to bring the id of `slot` into the cache.
    #[inline]
    pub fn prefetch(&self, slot: u32) {
        prefetch(self.ids.at(slot as usize));
    }

    /// The id of each slot, removed ones included.
    pub(super) fn of_slots(&self) -> &Paged<u64> {
        &self.ids
    }

    /// The slots that have a row.
    pub(super) fn all_live(&self) -> Allowed {
        Allowed::all_but(self.slots(), self.removed.words())
    }

    /// Those of `candidates` whose ids pass `filter`.
    pub(super) fn passing(&self, candidates: Allowed, filter: impl Fn(u64) -> bool) -> Allowed {
        candidates.retain(|panel| self.ids.page(panel), |&id| filter(id))
    }

    /// The slot and the id of each row that has not been removed.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u64)> + Clone {
        (0..self.slots() as u32).filter_map(|slot| Some((slot, self.id(slot)?)))
    }

    /// The slots that have a row, in ascending order.
    pub fn live_slots(&self) -> Vec<u32> {
        self.iter().map(|(slot, _)| slot).collect()
    }

    /// The slot of the row with `id`.
    pub fn slot(&self, id: u64) -> Option<u32> {
        self.table().get(&id).copied()
    }

    /// Makes the table that [`slot`](Self::slot) needs, if it is not there yet.
    pub(super) fn prepare_lookups(&self) {
        self.table();
    }

    fn table(&self) -> &SharedMap<u64, u32> {
        self.slots.get_or_init(|| self.iter().map(|(slot, id)| (id, slot)).collect())
    }

    /// The slots of `ids`, which must all be here.
    pub fn find(&self, ids: &[u64]) -> Result<Vec<u32>> {
        ids.iter().map(|&id| self.slot(id).ok_or(GpuError::UnknownId { id })).collect()
    }

    /// The slots of those of `ids` that are here.
    pub fn find_present(&self, ids: &[u64]) -> Vec<u32> {
        if self.live() == 0 {
            return Vec::new();
        }
        ids.iter().filter_map(|&id| self.slot(id)).collect()
    }

    /// Refuses `ids` if any is here.
    pub fn expect_absent(&self, ids: &[u64]) -> Result<()> {
        match ids.iter().find(|&&id| self.live() > 0 && self.slot(id).is_some()) {
            Some(&id) => Err(GpuError::IdExists { id }),
            None => Ok(()),
        }
    }

    /// Makes room for `more` slots, after which `append` cannot fail.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        expect_slots("add", self.slots() as u128 + more as u128)?;
        self.ids.reserve(more)
    }

    /// Gives the next slots to `ids`, which are distinct and absent.
    pub fn append(&mut self, ids: &[u64]) -> Result<()> {
        self.reserve(ids.len())?;
        let first = self.slots() as u32;
        self.ids.extend(ids, ids.len())?;
        if first > 0
            && let Some(table) = self.slots.get_mut()
        {
            for (&id, slot) in ids.iter().zip(first..) {
                table.insert(id, slot);
            }
        } else {
            self.slots.take();
        }
        self.version = new_version();
        Ok(())
    }

    /// Gives `slot`, which has no row, to `id`, which is absent.
    pub fn occupy(&mut self, slot: u32, id: u64) -> Result<()> {
        self.ids.set(slot as usize, id)?;
        self.removed.set(slot, false);
        if let Some(table) = self.slots.get_mut() {
            table.insert(id, slot);
        }
        self.version = new_version();
        Ok(())
    }

    /// Marks `slots`, which are distinct and live, as removed.
    pub fn remove(&mut self, slots: &[u32]) {
        for &slot in slots {
            self.removed.set(slot, true);
            if let Some(table) = self.slots.get_mut() {
                table.remove(self.ids.at(slot as usize));
            }
        }
        self.version = new_version();
    }

    /// Adds two sections: the ids of the `live` slots, and a clear bit for each.
    pub fn write<'a>(&'a self, file: &mut Writer<'a>, live: &'a [u32]) {
        file.records(&self.ids, live);
        file.section(vec![0u64; live.len().div_ceil(64)]);
    }

    /// Reads what [`write`](Self::write) added. A graph of version 1 may have removed slots.
    pub fn read(file: &mut Reader) -> Result<Self> {
        let ids: Column<u64> = file.section("ids", None)?;
        let slots = ids.len();
        file.require(slots <= MAX_SLOTS, "it has too many rows")?;
        let removed: Column<u64> = file.section("removed rows", Some(slots.div_ceil(64)))?;
        let beyond = removed.get(slots / 64).is_some_and(|last| last >> (slots % 64) != 0);
        file.require(!beyond, "it marks a row past the last as removed")?;
        Ok(Self::new(Paged::from_column(ids, 1, slots)?, Bits::from_words(removed.to_vec())))
    }
}
