//! The methods that every kind of index has, written once, and the few that each kind supplies.

use std::borrow::{Borrow, Cow};
use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;

use super::batch::{Batch, expect_count};
use super::catalog::{Catalog, distinct_keys};
use super::column_names::ColumnNames;
use super::filter::IdSet;
use super::ids::distinct;
use super::params::SearchParams;
use super::snapshot::{self, IndexReader, Publisher, publish};
use super::{all_neighbors, radius};
use crate::error::{GpuError, Result};
use crate::search::HostRows;
use crate::{Hit, Metric, Neighbors, Rows};

/// What differs from one kind of index to another. Programs use [`VectorIndex`] instead.
pub trait Structure: Debug + Send + Sync + Sized {
    /// The ids, labels and column names.
    fn catalog(&self) -> &Catalog;

    /// The same, to change.
    fn catalog_mut(&mut self) -> &mut Catalog;

    /// The length of a row.
    fn row_len(&self) -> usize;

    /// The row with `id`, if there is one.
    fn read_row(&self, id: u64) -> Result<Option<Cow<'_, [f32]>>>;

    /// The length that a new row must have, or `None` if the first row is still to fix it.
    fn fixed_dim(&self) -> Option<usize>;

    /// Publishes snapshots to the index's readers.
    fn publisher(&self) -> &Publisher<Self>;

    /// A copy that shares all its memory, and has no readers.
    fn share(&self) -> Self;

    /// Checks `queries` and `params`, and searches.
    fn nearest(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors>;

    /// Removes the live rows in the distinct slots `removed`, and adds rows whose ids are then absent.
    /// Of the catalog it changes only the ids, and if it fails it changes nothing.
    fn change(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()>;

    /// Fails if its searches have moved on to a later state of its file than that of its catalog.
    fn expect_current(&self) -> Result<()> {
        Ok(())
    }

    /// Runs `read`, which may search many times, so that all its searches see one state of the file.
    fn with_one_state<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        read(self)
    }
}

/// An index of vectors: a [`FlatIndex`](crate::FlatIndex), or `gpu-index`'s `GraphIndex` or `IvfIndex`.
///
/// Every row has a number for its id, and may have a label. A label that only one row has is its *key*.
/// An update that fails changes nothing.
///
/// ```
/// use gpu_ops::{FlatIndex, Metric, SearchParams, VectorIndex};
///
/// let mut index = FlatIndex::new(2, Metric::L2)?;
/// index.add_keyed(["cat", "dog"], &[[1.0, 0.0], [0.0, 1.0]])?;
/// let hits = index.search(&[0.2, 0.9], 1, &SearchParams::default())?;
/// assert_eq!(index.key(hits[0].id), Some("dog"));
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub trait VectorIndex: Structure {
    /// How distances are measured.
    fn metric(&self) -> Metric;

    /// Writes the index to a file, which holds nothing of any removed or replaced row. A crash or a full
    /// disk leaves the old index there, or the new.
    fn save(&self, path: impl AsRef<Path>) -> Result<()>;

    /// Reads what [`save`](Self::save) wrote. Damage is an error.
    fn load(path: impl AsRef<Path>) -> Result<Self>;

    /// The number of rows.
    fn len(&self) -> usize {
        self.catalog().ids.live()
    }

    /// Whether there are none.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of a row.
    fn dim(&self) -> usize {
        self.row_len()
    }

    /// The ids of the rows: in the order of adding in a `FlatIndex`, and in none in particular elsewhere.
    fn ids(&self) -> impl Iterator<Item = u64> + Clone {
        self.catalog().ids.iter().map(|(_, id)| id)
    }

    /// Whether there is a row with `id`.
    fn contains(&self, id: u64) -> bool {
        self.catalog().ids.slot(id).is_some()
    }

    /// The row with `id`, as it was given. It is an error if there is none.
    fn row(&self, id: u64) -> Result<Cow<'_, [f32]>> {
        self.read_row(id)?.ok_or(GpuError::UnknownId { id })
    }

    /// The `k` rows nearest to `query`, nearest first. If fewer pass the filter, all of them are given.
    fn search(&self, query: &[f32], k: usize, params: &SearchParams<'_>) -> Result<Vec<Hit>> {
        Ok(self.nearest("search", &HostRows::new(&query, "search")?, k, params)?.into_hits())
    }

    /// [`search`](Self::search) for each row of `queries`, on all threads.
    fn search_batch(
        &self,
        queries: impl Rows,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        self.nearest("search_batch", &HostRows::new(&queries, "search_batch")?, k, params)
    }

    /// The rows whose distance from `query` is at most `radius`, nearest first.
    ///
    /// ```
    /// # use gpu_ops::{FlatIndex, Metric, SearchParams, VectorIndex};
    /// let index = FlatIndex::from_rows(&[[0.0], [10.0], [20.0]], Metric::L2)?;
    /// let hits = index.search_within(&[12.0], 8.0, &SearchParams::default())?;
    /// assert!(hits.iter().map(|hit| hit.id).eq([1, 2]));
    /// # Ok::<(), gpu_ops::GpuError>(())
    /// ```
    fn search_within(
        &self,
        query: &[f32],
        radius: f32,
        params: &SearchParams<'_>,
    ) -> Result<Vec<Hit>> {
        Ok(radius::search(self, "search_within", query, radius, params)?.swap_remove(0))
    }

    /// [`search_within`](Self::search_within) for each row of `queries`, on all threads.
    fn search_batch_within(
        &self,
        queries: impl Rows,
        radius: f32,
        params: &SearchParams<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        radius::search(self, "search_batch_within", queries, radius, params)
    }

    /// The `k` nearest other rows of every row, in the order of [`ids`](Self::ids).
    ///
    /// A filter limits the hits, and not the rows that are asked about. All rows get the same number of
    /// hits, which is at most one less than the rows that pass. If another writer erases rows from an IVF
    /// index's file, it fails with [`IndexChanged`](GpuError::IndexChanged) until that index is refreshed.
    ///
    /// ```
    /// # use gpu_ops::{FlatIndex, Metric, SearchParams, VectorIndex};
    /// let index = FlatIndex::from_rows(&[[0.0], [10.0], [12.0]], Metric::L2)?;
    /// let neighbors = index.all_neighbors(1, &SearchParams::default())?;
    /// assert!(index.ids().zip(&neighbors).map(|(id, hits)| (id, hits[0].id)).eq([(0, 1), (1, 2), (2, 1)]));
    /// # Ok::<(), gpu_ops::GpuError>(())
    /// ```
    fn all_neighbors(&self, k: usize, params: &SearchParams<'_>) -> Result<Neighbors> {
        let neighbors = all_neighbors::search(self, k, params);
        // The neighbours in a later state would not match `ids`.
        self.expect_current()?;
        neighbors
    }

    /// Adds `rows`, with one id for each. An id that is here already, or is given twice, is an error.
    fn add(&mut self, ids: impl IntoIterator<Item: Borrow<u64>>, rows: impl Rows) -> Result<()> {
        let batch = Batch::new("add", ids, HostRows::new(&rows, "add")?, self.fixed_dim())?;
        self.catalog().ids.expect_absent(&batch.ids)?;
        write_rows(self, &batch, |_| ())
    }

    /// Adds `rows` under new ids, which follow the highest that the index has ever had.
    fn add_rows(&mut self, rows: impl Rows) -> Result<Range<u64>> {
        let rows = HostRows::new(&rows, "add_rows")?;
        let ids = self.catalog().unused_ids("add_rows", rows.count)?;
        let batch = Batch::new("add_rows", ids.clone(), rows, self.fixed_dim())?;
        write_rows(self, &batch, |_| ())?;
        Ok(ids)
    }

    /// Adds `rows`, with one id for each, replacing any that have those ids.
    fn upsert(&mut self, ids: impl IntoIterator<Item: Borrow<u64>>, rows: impl Rows) -> Result<()> {
        let batch = Batch::new("upsert", ids, HostRows::new(&rows, "upsert")?, self.fixed_dim())?;
        write_rows(self, &batch, |_| ())
    }

    /// Removes the rows with `ids`. An id that is not here, or is given twice, is an error.
    fn remove(&mut self, ids: impl IntoIterator<Item: Borrow<u64>>) -> Result<()> {
        let ids = distinct(ids, self.len())?;
        self.change(&self.catalog().ids.find(&ids)?, &Batch::empty(self.dim()))?;
        for &id in ids.iter() {
            self.catalog_mut().labels.remove(id);
        }
        publish(self);
        Ok(())
    }

    /// Adds `rows`, with one key for each, and gives their new ids. A key that is here already, or is
    /// given twice, is an error.
    fn add_keyed(
        &mut self,
        keys: impl IntoIterator<Item: AsRef<str>>,
        rows: impl Rows,
    ) -> Result<Vec<u64>> {
        write_keyed(self, "add_keyed", keys, rows, false)
    }

    /// Like [`add_keyed`](Self::add_keyed), but a key that is here already gets its new row, and keeps its id.
    fn upsert_keyed(
        &mut self,
        keys: impl IntoIterator<Item: AsRef<str>>,
        rows: impl Rows,
    ) -> Result<Vec<u64>> {
        write_keyed(self, "upsert_keyed", keys, rows, true)
    }

    /// Removes the rows with `keys`. A key that is not here, or is given twice, is an error.
    fn remove_keys(&mut self, keys: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let keys = distinct_keys(keys, self.len())?;
        let ids = keys.iter().map(|key| self.id_of(key.as_ref())).collect::<Result<Vec<_>>>()?;
        self.remove(ids)
    }

    /// The id of the row with `key`. It is an error if no row has that label, or if several have.
    fn id_of(&self, key: &str) -> Result<u64> {
        self.catalog().labels.find(key)?.ok_or_else(|| GpuError::UnknownKey { key: key.into() })
    }

    /// A filter for [`SearchParams::only`], of the rows that have `keys` now. A key that no row has is
    /// ignored, and a label that several have is an error.
    fn ids_of(&self, keys: impl IntoIterator<Item: AsRef<str>>) -> Result<IdSet> {
        let labels = &self.catalog().labels;
        keys.into_iter().filter_map(|key| labels.find(key.as_ref()).transpose()).collect()
    }

    /// The key of the row with `id`: its label, if no other row has the same.
    fn key(&self, id: u64) -> Option<&str> {
        self.label(id).filter(|label| self.catalog().labels.find(label).is_ok())
    }

    /// The label of the row with `id`, if it has one.
    fn label(&self, id: u64) -> Option<&str> {
        self.catalog().labels.get(id)
    }

    /// Labels the row with `id`. The label outlasts an upsert, and goes when the row is removed.
    fn set_label(&mut self, id: u64, label: &str) -> Result<()> {
        self.expect_current()?;
        self.catalog().ids.slot(id).ok_or(GpuError::UnknownId { id })?;
        self.catalog_mut().labels.set(id, label);
        publish(self);
        Ok(())
    }

    /// The name of each element of a vector, if they have been set.
    fn column_names(&self) -> Option<&[String]> {
        self.catalog().column_names.get()
    }

    /// Names the elements of a vector, as a table's header does. There must be [`dim`](Self::dim) names.
    /// They are saved with the index, and no search looks at them.
    fn set_column_names(&mut self, names: Vec<String>) -> Result<()> {
        self.expect_current()?;
        self.catalog_mut().column_names = ColumnNames::new(names, self.dim())?;
        publish(self);
        Ok(())
    }

    /// A handle for other threads, through which they search while this one goes on changing the index.
    /// They see each update whole or not at all, and neither side waits for the other.
    ///
    /// ```
    /// # use gpu_ops::{FlatIndex, Metric, SearchParams, VectorIndex};
    /// let mut index = FlatIndex::from_rows(&[[0.0], [10.0]], Metric::L2)?;
    /// let reader = index.reader();
    /// let searcher = std::thread::spawn(move || reader.snapshot().search(&[9.0], 1, &SearchParams::default()));
    /// index.add([7], &[9.0])?;
    /// assert!([1, 7].contains(&searcher.join().unwrap()?[0].id));
    /// # Ok::<(), gpu_ops::GpuError>(())
    /// ```
    fn reader(&self) -> IndexReader<Self> {
        snapshot::reader(self)
    }
}

/// Adds `batch`, replacing any rows that have its ids, and calls `finish` before readers see that.
fn write_rows(
    index: &mut impl Structure,
    batch: &Batch<'_>,
    finish: impl FnOnce(&mut Catalog),
) -> Result<()> {
    let replaced = index.catalog().ids.find_present(&batch.ids);
    index.change(&replaced, batch)?;
    index.catalog_mut().note_ids(batch.ids.iter().copied());
    finish(index.catalog_mut());
    publish(index);
    Ok(())
}

fn write_keyed(
    index: &mut impl Structure,
    operation: &'static str,
    keys: impl IntoIterator<Item: AsRef<str>>,
    rows: impl Rows,
    may_exist: bool,
) -> Result<Vec<u64>> {
    let rows = HostRows::new(&rows, operation)?;
    let keys = distinct_keys(keys, rows.count)?;
    expect_count(operation, "keys", keys.len(), rows.count)?;
    let ids = index.catalog().ids_for_keys(operation, &keys, may_exist)?;
    let batch = Batch::new(operation, ids, rows, index.fixed_dim())?;
    write_rows(index, &batch, |catalog| catalog.set_keys(&batch.ids, &keys))?;
    Ok(batch.ids)
}
