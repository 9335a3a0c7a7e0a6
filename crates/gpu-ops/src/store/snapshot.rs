//! Searching an index on some threads while another changes it.
//!
//! Each update ends by publishing a copy of the index that shares all its memory. A reader takes the
//! latest copy with one atomic operation, and nothing changes that copy afterwards.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;

use super::index::Structure;

/// A handle from which any thread can take the latest state of an index, from
/// [`VectorIndex::reader`](crate::VectorIndex::reader). It outlives the index, and then gives its last state.
#[derive(Debug)]
pub struct IndexReader<I>(Arc<ArcSwap<I>>);

impl<I> IndexReader<I> {
    /// The index as its last finished update left it. This never waits, and copies nothing.
    pub fn snapshot(&self) -> Snapshot<I> {
        Snapshot(self.0.load_full())
    }
}

impl<I> Clone for IndexReader<I> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// An index as it was at one moment. It has all the methods that take `&self`, `save` among them.
///
/// It keeps alive whatever memory later updates have replaced, so take a new one for each request.
#[derive(Debug)]
pub struct Snapshot<I>(Arc<I>);

impl<I> Clone for Snapshot<I> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<I> Deref for Snapshot<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.0
    }
}

/// The writer's end of an index's snapshots. It holds nothing until there is a reader.
#[derive(Debug)]
pub struct Publisher<I>(OnceLock<IndexReader<I>>);

impl<I> Default for Publisher<I> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<I> Publisher<I> {
    /// Whether a reader has ever been made, so that the index's memory may be shared.
    pub fn has_readers(&self) -> bool {
        self.0.get().is_some()
    }
}

pub(super) fn reader<I: Structure>(index: &I) -> IndexReader<I> {
    let first = || IndexReader(Arc::new(ArcSwap::from_pointee(copy_for_readers(index))));
    index.publisher().0.get_or_init(first).clone()
}

/// Shows the readers of `index` its present state. Every method that changes it ends with this.
pub fn publish<I: Structure>(index: &I) {
    if let Some(reader) = index.publisher().0.get() {
        reader.0.store(Arc::new(copy_for_readers(index)));
    }
}

fn copy_for_readers<I: Structure>(index: &I) -> I {
    // Otherwise the first reader to look an id up would make the table, while the others waited.
    index.catalog().ids.prepare_lookups();
    index.share()
}
