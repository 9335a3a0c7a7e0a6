//! Changes to an index. Each is made on a copy that shares its memory, so one that fails changes nothing.

use std::mem::take;
use std::sync::Arc;

use super::edit::Editor;
use super::storage::Storage;
use super::{IvfConfig, IvfIndex, train};
use crate::ops::store::batch::Batch;
use crate::ops::store::index::Structure;
use crate::ops::store::params::Effort;
use crate::ops::store::snapshot::publish;
use crate::progress::ProgressSpan;
use crate::recall::calibration::Calibration;
use crate::recall::tuning::Tuning;
use crate::{Result, Rows};

/// An index with fewer rows than this is built again when it has doubled or halved, so that its frame is
/// not that of its first few rows.
const SMALL: usize = 1 << 16;

impl IvfIndex {
    /// Makes the lists anew from the current rows, which stay where they are on disk.
    ///
    /// Updates do not need it. It helps once most rows have been removed or replaced.
    pub fn rebuild(&mut self) -> Result<()> {
        self.transact(|index| index.train(ProgressSpan::SILENT))?;
        publish(self);
        Ok(())
    }

    /// Calibrates the index on a sample of the queries that it will get, as
    /// [`GraphIndex::tune`](crate::GraphIndex::tune) does. Under the inner product it fits the codes to them too,
    /// which takes a [rebuild](Self::rebuild).
    pub fn tune(&mut self, queries: impl Rows) -> Result<()> {
        let IvfConfig { metric, seed, .. } = self.config;
        let tuning = Tuning::new("tune", queries, self.fixed_dim(), metric, seed)?;
        let dim = tuning.dim();
        let changes_codes = tuning.changes_codes(&self.partition.frame);
        self.transact(|index| {
            index.tuning = Some(tuning);
            index.storage.store(Arc::new(Storage { dim, ..Storage::clone(&index.storage.load()) }));
            if changes_codes {
                index.train(ProgressSpan::SILENT)
            } else {
                index.calibrate(ProgressSpan::SILENT)
            }
        })?;
        publish(self);
        Ok(())
    }

    /// Whether it has been given sample queries.
    pub fn is_tuned(&self) -> bool {
        self.tuning.is_some()
    }

    /// Stops the audits, or starts them again. This is saved with the index.
    ///
    /// A frozen index probes as many lists as its [tuning](Self::tune) called for, so a query's result depends
    /// on no other query. Without tuning, or under a filter, it probes them all.
    pub fn set_frozen(&mut self, is_frozen: bool) {
        if is_frozen == self.is_frozen() {
            return;
        }
        self.override_frozen(is_frozen);
        publish(self);
    }

    /// Sets the flag here and in the later state that searches have moved on to, if there is one.
    pub(super) fn override_frozen(&mut self, is_frozen: bool) {
        self.planner.is_frozen = is_frozen;
        *self.overrides_frozen.get_mut() = true;
        if let Some(successor) = self.successor.load_full() {
            // Snapshots share the successor, and must not change.
            let mut copy = successor.share();
            copy.override_frozen(is_frozen);
            self.successor.store(Some(Arc::new(copy)));
        }
    }

    /// Whether it is [frozen](Self::set_frozen).
    pub fn is_frozen(&self) -> bool {
        self.planner.is_frozen
    }

    pub(super) fn transact(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.expect_current()?;
        let mut copy = self.share();
        change(&mut copy)?;
        *self = Self { is_saved: false.into(), publisher: take(&mut self.publisher), ..copy };
        Ok(())
    }

    pub(super) fn update(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        let ids = &mut self.catalog.ids;
        let had_lists = self.partition.centroids.in_use() > 0;
        let mut storage = Storage { dim: added.dim, ..Storage::clone(&self.storage.load()) };
        ids.remove(removed);
        storage.remove(removed)?;

        let mut slots: Vec<_> = ids.removed().iter().take(added.ids.len()).collect();
        let (reusing, appended) = added.ids.split_at(slots.len());
        for (&slot, &id) in slots.iter().zip(reusing) {
            ids.occupy(slot, id)?;
        }
        ids.append(appended)?;
        slots.extend((ids.slots() - appended.len()) as u32..ids.slots() as u32);
        storage.add(&slots, &added.values)?;
        self.storage.store(Arc::new(storage));

        let rows = self.len();
        let built = self.stats.vectors_indexed;
        let is_resized = rows > built.saturating_mul(2) || rows < built / 2;
        if !had_lists || slots.len() > rows / 2 || rows.min(built) < SMALL && is_resized {
            return self.train(ProgressSpan::SILENT);
        }
        let storage = self.storage.load_full();
        let mut editor = Editor::new(&self.config, self.partition.clone(), &storage);
        editor.remove(removed)?;
        editor.insert(&slots, ProgressSpan::SILENT)?;
        self.partition = editor.finish(rows, ProgressSpan::SILENT)?;
        self.planner.note_changes(removed.len() + slots.len());
        Ok(())
    }

    fn train(&mut self, span: ProgressSpan<'_>) -> Result<()> {
        let whitening = self.tuning.as_ref().and_then(|tuning| tuning.whitening.clone());
        let rows = (&self.catalog.ids, &*self.storage.load_full());
        (self.partition, self.stats) = train::build(&self.config, rows, whitening, span)?;
        self.calibrate(span.part(1.0, 1.0))
    }

    /// Only sample queries calibrate it. Without them, its first searches do.
    pub(super) fn calibrate(&mut self, span: ProgressSpan<'_>) -> Result<()> {
        let storage = self.storage.load_full();
        let calibration = match &self.tuning {
            Some(tuning) => Calibration::of_queries(
                &self.searcher(&storage, Effort::Width(1)),
                &tuning.queries,
                self.config.seed,
                span,
            )?,
            None => Calibration::default(),
        };
        self.planner.recalibrate(calibration);
        Ok(())
    }
}
