//! Chooses between changing the graph in place and building it again.

use std::mem::take;

use super::GraphIndex;
use crate::graph::update::Editor;
use crate::ops::internal::HostRows;
use crate::ops::store::batch::Batch;
use crate::ops::store::catalog::Catalog;
use crate::ops::store::index::Structure;
use crate::ops::store::rows::Stored;
use crate::ops::store::snapshot::publish;
use crate::progress::ProgressSpan;
use crate::recall::planner::Planner;
use crate::recall::tuning::Tuning;
use crate::{GpuError, Result};

/// Adding a row in place costs about as much as building this many, and removing one this many.
const BUILT_PER_ADDED: usize = 8;
const BUILT_PER_REMOVED: usize = 4;
/// An index with fewer rows than this is built again when it has grown by a quarter or shrunk by half,
/// so that its frame and its layers are not those of its first few rows.
const SMALL: usize = 1 << 16;

impl GraphIndex {
    /// Builds the graph anew from the current rows, gives back the memory of removed ones, and calibrates
    /// again. It takes a build's time and memory, beside the old index, which readers go on searching.
    ///
    /// Updates do not need it. It helps once the rows have moved far from those of the last build.
    pub fn rebuild(&mut self) -> Result<()> {
        self.rebuild_with(&[], &Batch::empty(self.dim()), self.tuning.clone())?;
        publish(self);
        Ok(())
    }

    pub(super) fn update(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        let before = self.len();
        let built = self.stats.vectors_indexed;
        let count = added.ids.len();
        let after = before - removed.len() + count;
        let is_quicker = BUILT_PER_ADDED * count + BUILT_PER_REMOVED * removed.len() > before;
        let is_resized = after > built.saturating_add(built / 4) || after < built / 2;
        if is_quicker || after < SMALL && is_resized {
            return self.rebuild_with(removed, added, self.tuning.clone());
        }
        // Shared memory is copied as it is changed, which can fail halfway.
        let backup = (self.is_mapped || self.publisher.has_readers()).then(|| self.share());
        let outcome = self.editor().change(removed, added);
        match (&outcome, backup) {
            (Ok(()), _) => self.planner.note_changes(removed.len() + count),
            (Err(_), Some(backup)) => self.replace_with(backup),
            (Err(_), None) => {}
        }
        outcome
    }

    pub(super) fn editor(&mut self) -> Editor<'_> {
        let Self { points, graph, catalog, sweep, .. } = self;
        Editor { points, graph, ids: &mut catalog.ids, sweep }
    }

    pub(super) fn rebuild_with(
        &mut self,
        removed: &[u32],
        added: &Batch<'_>,
        tuning: Option<Tuning>,
    ) -> Result<()> {
        let stored = Stored { ids: &self.catalog.ids, rows: &self.points.rows };
        let (ids, mut rows) = stored.compact(removed, added)?;
        // Opening a file does not look at its rows' values, and a build relies on them.
        if let Some(row) = (0..rows.len()).find(|&row| !HostRows::is_finite(rows.get(row))) {
            return Err(GpuError::NotFinite { matrix: "index", row });
        }
        let built = Self::build(&self.config, &mut rows, &ids, tuning, ProgressSpan::SILENT)?;
        let catalog = Catalog { ids: built.catalog.ids, ..take(&mut self.catalog) };
        let planner = Planner { is_frozen: self.planner.is_frozen, ..built.planner };
        self.replace_with(Self { catalog, planner, ..built });
        Ok(())
    }

    /// Replaces this index with `other`, but keeps its readers.
    fn replace_with(&mut self, other: Self) {
        *self = Self { publisher: take(&mut self.publisher), ..other };
    }
}
