//! What an index does when another writer has changed its file.
//!
//! A commit erases what it replaces. An index that was opened before it goes on answering from the state that
//! it read, until it needs something that has been erased. It then opens the file's latest state, and does the
//! whole call again on that. So no answer is a mixture of two states.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::IvfIndex;
use crate::lock::exclusively;
use crate::ops::store::index::Structure;
use crate::ops::store::snapshot::publish;
use crate::{GpuError, Result};

impl IvfIndex {
    /// Reloads the file that it was opened from or saved to if that has changed, and returns whether it
    /// had. If the index also has unsaved changes, that is an error, and they are kept. An unsaved
    /// [`set_frozen`](Self::set_frozen) is no error, and still holds afterwards.
    ///
    /// If a new file has replaced the old one at that path, it loads the new one.
    pub fn refresh(&mut self) -> Result<bool> {
        let Some(saved) = self.storage.load().saved.clone() else { return Ok(false) };
        let replacement = saved.shared.replacement();
        if replacement.is_none() && saved.is_latest()? {
            return Ok(false);
        }
        if !*self.is_saved.get_mut() {
            return Err(saved.changed());
        }
        let latest = match replacement {
            Some(path) => self.pass_frozen_to(Self::load(path)?),
            None => retry_during_commits(saved.path(), || self.read_again())?,
        };
        *self = Self { publisher: take(&mut self.publisher), ..latest };
        publish(self);
        Ok(true)
    }

    /// Whether searches have moved on to a later state of its file, because another writer has erased
    /// something that they needed. [`refresh`](Self::refresh) then brings its ids and labels up to date too.
    pub fn is_outdated(&self) -> bool {
        self.successor.load().is_some()
    }

    /// `later`, with this index's unsaved [`set_frozen`](Self::set_frozen) if it has one.
    pub(super) fn pass_frozen_to(&self, mut later: Self) -> Self {
        if self.overrides_frozen.load(Relaxed) {
            later.override_frozen(self.is_frozen());
        }
        later
    }

    /// Runs `read` on this index, or on a later state of its file if that has overtaken it.
    pub(super) fn with_latest<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        if !self.is_saved.load(Relaxed) {
            // A later state would lack the unsaved changes.
            self.expect_current()?;
            return read(self);
        }
        let successor = self.successor.load_full();
        let latest = successor.as_deref().unwrap_or(self);
        match read(latest) {
            Err(GpuError::IndexChanged { path }) => retry_during_commits(&path, || {
                let next = Arc::new(latest.read_again()?);
                self.successor.store(Some(next.clone()));
                read(&next)
            }),
            outcome => outcome,
        }
    }
}

/// Retries `read` while commits interrupt it. After two tries it takes the lock, so that writers wait.
pub fn retry_during_commits<T>(path: &std::path::Path, read: impl Fn() -> Result<T>) -> Result<T> {
    for _ in 0..2 {
        match read() {
            Err(GpuError::IndexChanged { .. }) => {}
            outcome => return outcome,
        }
    }
    exclusively(path, &read).unwrap_or_else(|_| read())
}
