//! The inverted-file index: lists of one-bit codes in memory, over rows on disk.
//!
//! | Part | Modules |
//! | --- | --- |
//! | What is in memory | [`centroids`], [`list`] |
//! | Where the rows lie | [`storage`], [`spool`], [`file`](mod@file) |
//! | Making and changing the lists | [`train`], [`edit`], [`update`] |
//! | What users hold | [`builder`], [`input`], [`search`], [`reload`] |

mod builder;
mod centroids;
mod edit;
mod file;
mod input;
mod list;
mod reload;
mod search;
mod spool;
mod storage;
mod train;
mod update;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arc_swap::{ArcSwap, ArcSwapOption};
pub use builder::{IvfBuilder, IvfConfig};

use self::centroids::Centroids;
use self::list::List;
use self::storage::Storage;
use crate::ops::internal::HostRows;
use crate::ops::store::batch::Batch;
use crate::ops::store::catalog::Catalog;
use crate::ops::store::index::Structure;
use crate::ops::store::pages::Paged;
use crate::ops::store::snapshot::Publisher;
use crate::recall::planner::Planner;
use crate::recall::tuning::Tuning;
use crate::space::Frame;
use crate::{GpuIndexBuildStats, Metric, Neighbors, Result, SearchParams, VectorIndex};

/// The list, or the record, of a slot that has no row.
const NONE: u32 = u32::MAX;

/// An index for more rows than fit in memory, from an [`IvfBuilder`] or a file.
///
/// It groups the rows into lists by k-means, and keeps one bit of each coordinate in memory. The rows
/// themselves are on disk, and a search reads only those that their bits cannot rule out. So hits have
/// their true distances, and of rows at the same distance the lower id comes first. Large batches are
/// scored on the GPUs, if there are any.
///
/// Any number of threads may search it at once. [`VectorIndex`] has more methods, for keys, radii and readers
/// that search while the index changes.
///
/// ```
/// use gpu_index::{Hit, IvfBuilder, IvfIndex, SearchParams};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("line.index");
/// let mut builder = IvfBuilder::new(Default::default())?;
/// builder.add_rows(&Vec::from_iter((0..500).map(|at| [at as f32, 0.0])))?;
/// builder.build()?.save(&path)?;
///
/// let mut index = IvfIndex::load(&path)?;
/// index.remove([42])?;
/// index.save(&path)?; // writes only what has changed
/// assert_eq!(index.search(&[41.75, 0.0], 1, &SearchParams::recall(0.99))?, [Hit { id: 41, distance: 0.75 }]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct IvfIndex {
    config: IvfConfig,
    catalog: Catalog,
    partition: Partition,
    /// A save moves the rows into its file, and so replaces this.
    storage: ArcSwap<Storage>,
    planner: Planner,
    tuning: Option<Tuning>,
    /// The statistics of the last full build.
    stats: GpuIndexBuildStats,
    /// Whether it has no unsaved changes that a later state of its file would lack.
    is_saved: AtomicBool,
    /// Whether it has been frozen or unfrozen since it was saved. Later states of its file inherit that.
    overrides_frozen: AtomicBool,
    /// A later state of its file, which answers searches once another writer has erased something that
    /// this one needs.
    successor: ArcSwapOption<Self>,
    publisher: Publisher<Self>,
}

/// The lists, and which of them each row is in. A clone shares its memory.
#[derive(Clone, Debug)]
struct Partition {
    frame: Arc<Frame>,
    centroids: Arc<Centroids>,
    /// One for each centroid.
    lists: Arc<[Arc<List>]>,
    /// For each slot. Every change to a slot writes here, which is how a save finds what has changed.
    list_of: Paged<u32>,
}

impl IvfIndex {
    crate::ops::inherent_index_methods!();

    /// What was measured when the lists were last built whole.
    pub fn stats(&self) -> &GpuIndexBuildStats {
        &self.stats
    }

    /// The number of lists, which is the most that a search can probe.
    pub fn lists(&self) -> usize {
        self.partition.centroids.in_use()
    }

    /// Whether the rows are stored as `f16`.
    pub fn has_half_rows(&self) -> bool {
        self.config.half_rows
    }
}

impl Structure for IvfIndex {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn catalog_mut(&mut self) -> &mut Catalog {
        *self.is_saved.get_mut() = false;
        &mut self.catalog
    }

    fn row_len(&self) -> usize {
        self.partition.frame.dim()
    }

    fn read_row(&self, id: u64) -> Result<Option<Cow<'_, [f32]>>> {
        self.with_latest(|index| {
            let read = |slot| index.storage.load().read(&[slot]).map(|row| row.to_vec().into());
            index.catalog.ids.slot(id).map(read).transpose()
        })
    }

    fn fixed_dim(&self) -> Option<usize> {
        (self.dim() > 0).then_some(self.dim())
    }

    fn publisher(&self) -> &Publisher<Self> {
        &self.publisher
    }

    fn share(&self) -> Self {
        Self {
            config: self.config.clone(),
            catalog: self.catalog.clone(),
            partition: self.partition.clone(),
            storage: self.storage.load_full().into(),
            planner: self.planner.clone(),
            tuning: self.tuning.clone(),
            stats: self.stats.clone(),
            is_saved: self.is_saved.load(Relaxed).into(),
            overrides_frozen: self.overrides_frozen.load(Relaxed).into(),
            successor: self.successor.load_full().into(),
            publisher: Publisher::default(),
        }
    }

    fn nearest(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        self.with_latest(|index| index.plan_and_search(operation, queries, k, params))
    }

    fn change(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        self.transact(|index| index.update(removed, added))
    }

    fn expect_current(&self) -> Result<()> {
        match &self.storage.load().saved {
            Some(saved) if self.is_outdated() => Err(saved.changed()),
            _ => Ok(()),
        }
    }

    fn with_one_state<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        self.with_latest(|index| {
            let outcome = read(index);
            // If one of its searches has moved on, all of them are repeated.
            index.expect_current()?;
            outcome
        })
    }
}

impl VectorIndex for IvfIndex {
    fn metric(&self) -> Metric {
        self.config.metric
    }

    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Self::save(self, path)
    }

    fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load(path)
    }
}

impl fmt::Debug for IvfIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IvfIndex")
            .field("len", &self.len())
            .field("dim", &self.dim())
            .field("metric", &self.metric())
            .field("lists", &self.lists())
            .finish_non_exhaustive()
    }
}
