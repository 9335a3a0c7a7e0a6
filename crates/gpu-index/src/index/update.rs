//! Changes to a built index.
//!
//! A new row is linked in by search and prune. A removed one keeps its node, which searches pass
//! through. Once these come to a quarter of the last build, the graph is built again: building is so
//! much quicker than inserting that this adds little, and it renews the calibration too.

use std::borrow::Borrow;
use std::mem::take;
use std::ops::{ControlFlow, Range};

use super::{Batch, GraphIndex, id_after, insert};
use crate::build::progress::Reporter;
use crate::ops::HostRows;
use crate::ops::store::ids::distinct;
use crate::{GpuError, Result, Rows};

/// The graph is built again when the rows added and removed are more than one for this many built.
const BUILT_PER_CHANGE: usize = 4;

/// A change that fails leaves the index as it was. One in many [rebuilds](Self::rebuild) it.
impl GraphIndex {
    /// Adds `rows`, with one id for each. An id that is in the index already is an error.
    pub fn add(
        &mut self,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: impl Rows,
    ) -> Result<()> {
        self.insert(Batch::new("add", ids, HostRows::new(&rows, "add")?, self.dim())?)
    }

    /// Adds `rows` under new ids, which follow the highest that the index has ever had.
    ///
    /// ```
    /// # let mut builder = gpu_index::GpuIndexBuilder::new(Default::default())?;
    /// builder.add([70, 50], &[[0.0], [1.0]])?;
    /// let mut index = builder.build()?;
    /// index.remove([70])?;
    /// assert_eq!(index.add_rows(&[[2.0], [3.0]])?, 71..73);
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn add_rows(&mut self, rows: impl Rows) -> Result<Range<u64>> {
        let (operation, rows) = ("add_rows", HostRows::new(&rows, "add_rows")?);
        let (what, found) = ("the next id", u128::from(self.next_id) + rows.count as u128);
        let end = found.try_into().map_err(|_| GpuError::TooLarge {
            operation,
            what,
            limit: usize::MAX,
            found,
        })?;
        let ids = self.next_id..end;
        self.insert(Batch::new(operation, ids.clone(), rows, self.dim())?).map(|()| ids)
    }

    fn insert(&mut self, batch: Batch<'_>) -> Result<()> {
        self.ids.expect_absent(&batch.ids)?;
        self.change(&[], &batch)
    }

    /// Adds `rows`, with one id for each, in place of any that have those ids.
    ///
    /// ```
    /// # let mut builder = gpu_index::GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&[[0.0], [10.0]])?;
    /// let mut index = builder.build()?;
    /// index.upsert([1, 7], &[[11.0], [70.0]])?;
    /// assert_eq!((index.len(), index.get(1)), (3, Some(&[11.0][..])));
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn upsert(
        &mut self,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: impl Rows,
    ) -> Result<()> {
        let batch = Batch::new("upsert", ids, HostRows::new(&rows, "upsert")?, self.dim())?;
        let replaced: Vec<u32> = batch.ids.iter().filter_map(|&id| self.ids.slot(id)).collect();
        self.change(&replaced, &batch)
    }

    /// Removes the rows with `ids`. An id that is not in the index is an error.
    ///
    /// No search returns them again, but their values stay in memory and in saved files until the next
    /// [`rebuild`](Self::rebuild).
    pub fn remove(&mut self, ids: impl IntoIterator<Item: Borrow<u64>>) -> Result<()> {
        let ids = distinct(ids, self.len())?;
        self.change(&self.ids.find(&ids)?, &self.no_rows())?;
        ids.iter().for_each(|id| drop(self.labels.remove(id)));
        Ok(())
    }

    /// Builds the graph anew from the current rows, drops removed ones, and calibrates again.
    ///
    /// Updates do this by themselves when they come to a quarter of the rows of the last build. It takes
    /// a build's time and memory, beside the old index.
    pub fn rebuild(&mut self) -> Result<()> {
        self.rebuild_with(&[], &self.no_rows())
    }

    fn no_rows(&self) -> Batch<'static> {
        Batch { ids: Vec::new(), values: Vec::new().into(), dim: self.dim() }
    }

    fn change(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        let (slots, built, count) = (self.ids.slots(), self.stats.vectors_indexed, added.ids.len());
        let changes = (slots - built) + (slots - self.len()) + removed.len() + count;
        if changes > built / BUILT_PER_CHANGE || count > 0 && self.graph.entries.is_empty() {
            return self.rebuild_with(removed, added);
        }
        if count > 0 {
            self.ids.reserve(count)?;
            self.points.reserve(count)?;
            self.graph.reserve(&self.points, count)?;
        }
        // Nothing fails after this call.
        self.ids.remove(removed)?;
        self.next_id = self.next_id.max(id_after(added.ids.iter().copied()));
        if count > 0 {
            self.ids.append(&added.ids)?;
            self.points.rows.extend(&added.values)?;
            self.points.encode_new()?;
            insert::link_new(&self.points, &mut self.graph)?;
        }
        Ok(())
    }

    fn rebuild_with(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        let (ids, mut rows) = self.stored().compact(removed, (&added.ids, &added.values))?;
        // Opening a file does not look at its rows' values, and a build relies on them.
        let all = HostRows { values: rows[..].into(), count: ids.slots(), dim: added.dim };
        all.check("rebuild", "index", added.dim)?;
        let silent = Reporter::new(|_| ControlFlow::Continue(()));
        let built = Self::build(&self.config, added.dim, &mut rows, &ids, silent.whole())?;
        *self = Self {
            labels: take(&mut self.labels),
            column_names: take(&mut self.column_names),
            next_id: self.next_id.max(built.next_id),
            ..built
        };
        Ok(())
    }
}
