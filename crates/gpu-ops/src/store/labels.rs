//! Optional names for rows. A label that only one row has is that row's key.

use std::sync::Arc;

use super::shared_map::SharedMap;
use crate::error::{GpuError, Result};

/// Each id's label, and each label's ids.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    by_id: SharedMap<u64, Arc<str>>,
    holders: SharedMap<Arc<str>, Holders>,
}

/// The rows that have a label.
#[derive(Clone, Copy, Debug, Default)]
struct Holders {
    count: usize,
    /// The XOR of their ids, which is the id itself when only one row has the label.
    ids: u64,
}

impl Labels {
    /// The label of `id`.
    pub fn get(&self, id: u64) -> Option<&str> {
        self.by_id.get(&id).map(|label| &**label)
    }

    /// The id of the row that has `key`, if any does. It is an error if several do.
    pub fn find(&self, key: &str) -> Result<Option<u64>> {
        match self.holders.get(key) {
            None => Ok(None),
            Some(&Holders { count: 1, ids }) => Ok(Some(ids)),
            Some(holders) => Err(GpuError::AmbiguousKey { key: key.into(), rows: holders.count }),
        }
    }

    /// Gives `id` a label, replacing any that it had.
    pub fn set(&mut self, id: u64, label: &str) {
        self.remove(id);
        let label = Arc::<str>::from(label);
        let Holders { count, ids } = self.holders.get(&label).copied().unwrap_or_default();
        self.holders.insert(label.clone(), Holders { count: count + 1, ids: ids ^ id });
        self.by_id.insert(id, label);
    }

    /// Forgets the label of `id`, if it has one.
    pub fn remove(&mut self, id: u64) {
        let Some(label) = self.by_id.remove(&id) else { return };
        if let Some(Holders { count: count @ 2.., ids }) = self.holders.remove(&label) {
            self.holders.insert(label, Holders { count: count - 1, ids: ids ^ id });
        }
    }

    /// The ids whose labels have been set or removed since an `earlier` clone, some of them twice.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = u64> + 'a {
        self.by_id.changed_since(&earlier.by_id).copied()
    }

    /// As a file holds them: each one's id and length, in the order of the ids, and all their text.
    pub fn flatten(&self) -> (Vec<[u64; 2]>, String) {
        let mut all: Vec<_> = self.by_id.iter().collect();
        all.sort_unstable_by_key(|&(id, _)| id);
        all.into_iter().map(|(&id, label)| ([id, label.len() as u64], &**label)).unzip()
    }

    /// The inverse of [`flatten`](Self::flatten). Returns `None` if a label is truncated or is not
    /// UTF-8.
    pub fn unflatten(entries: &[[u64; 2]], mut text: &[u8]) -> Option<Self> {
        let mut labels = Self::default();
        for &[id, len] in entries {
            let bytes = text.split_off(..usize::try_from(len).ok()?)?;
            labels.set(id, str::from_utf8(bytes).ok()?);
        }
        Some(labels)
    }
}
