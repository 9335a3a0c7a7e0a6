//! What an index knows of its rows apart from their values.

use std::ops::Range;

use foldhash::HashSet;

use super::column_names::ColumnNames;
use super::ids::Ids;
use super::labels::Labels;
use crate::error::{GpuError, Result};

/// The ids, labels and column names of an index. A clone shares its memory.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Which slot each row is in.
    pub ids: Ids,
    /// The rows' labels and keys.
    pub labels: Labels,
    /// The names of a vector's elements.
    pub column_names: ColumnNames,
    /// Above every id that the index has had.
    pub next_id: u64,
}

impl Catalog {
    /// Keeps `next_id` above `ids`.
    pub fn note_ids(&mut self, ids: impl Iterator<Item = u64>) {
        self.next_id = ids.fold(self.next_id, |next, id| next.max(id.saturating_add(1)));
    }

    /// The next `count` ids that have never been used.
    pub fn unused_ids(&self, operation: &'static str, count: usize) -> Result<Range<u64>> {
        let found = u128::from(self.next_id) + count as u128;
        let too_large =
            GpuError::TooLarge { operation, what: "the next id", limit: usize::MAX, found };
        Ok(self.next_id..u64::try_from(found).map_err(|_| too_large)?)
    }

    /// An id for each of `keys`: that of its row if it has one and `may_exist`, and else an unused one.
    pub fn ids_for_keys(
        &self,
        operation: &'static str,
        keys: &[impl AsRef<str>],
        may_exist: bool,
    ) -> Result<Vec<u64>> {
        let mut found = Vec::with_capacity(keys.len());
        for key in keys.iter().map(AsRef::as_ref) {
            match self.labels.find(key)? {
                Some(_) if !may_exist => return Err(GpuError::KeyExists { key: key.into() }),
                id => found.push(id),
            }
        }
        let new_keys = found.iter().filter(|id| id.is_none()).count();
        let mut unused = self.unused_ids(operation, new_keys)?;
        Ok(found.into_iter().filter_map(|id| id.or_else(|| unused.next())).collect())
    }

    /// Gives each of `ids` its key.
    pub fn set_keys(&mut self, ids: &[u64], keys: &[impl AsRef<str>]) {
        for (&id, key) in ids.iter().zip(keys) {
            self.labels.set(id, key.as_ref());
        }
    }
}

/// The keys of an update, as a list. A key given twice is an error.
pub fn distinct_keys<K: AsRef<str>>(
    keys: impl IntoIterator<Item = K>,
    most: usize,
) -> Result<Vec<K>> {
    // Stop at one too many, so that an endless iterator is refused too.
    let keys: Vec<_> = keys.into_iter().take(most.saturating_add(1)).collect();
    let mut seen = HashSet::default();
    if let Some(key) = keys.iter().map(AsRef::as_ref).find(|&key| !seen.insert(key)) {
        return Err(GpuError::RepeatedKey { key: key.into() });
    }
    drop(seen);
    Ok(keys)
}
