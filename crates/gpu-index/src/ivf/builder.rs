//! Takes rows a batch at a time, keeps them on disk, and builds an index of them.

use std::borrow::Borrow;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::storage::Storage;
use super::{IvfIndex, train};
use crate::driver::{Device, DeviceChoice};
use crate::ops::internal::HostRows;
use crate::ops::store::batch::Batch;
use crate::ops::store::catalog::Catalog;
use crate::ops::store::file::io_error;
use crate::progress::Reporter;
use crate::recall::tuning::Tuning;
use crate::{GpuError, Metric, Result, Rows};

/// Less would not hold the buffers of a few threads.
const MIN_MEMORY_BUDGET: usize = 16 << 20;

/// How an [`IvfIndex`] is built. Start from the default, which suits any data.
///
/// ```
/// use gpu_index::{IvfBuilder, IvfConfig, Metric};
///
/// let config = IvfConfig::default().metric(Metric::Cosine).half_rows(true);
/// assert!(IvfBuilder::new(config)?.build()?.has_half_rows());
/// # Ok::<(), gpu_index::GpuError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct IvfConfig {
    /// How distances are measured. The default is [`Metric::L2`].
    pub metric: Metric,
    /// The same rows, seed and budget give the same lists, on any number of threads and on either device.
    pub seed: u64,
    /// Whether rows are rounded to `f16`, which halves the file. Distances are then to the rounded rows, and a
    /// row that `f16` cannot hold is refused.
    pub half_rows: bool,
    /// The bytes that a build may use beside the index itself. The default is 512 MiB, and the least 16 MiB.
    pub memory_budget: usize,
    /// Where rows are kept until the index is saved. The default is the system's temporary folder.
    pub scratch_folder: Option<PathBuf>,
}

impl Default for IvfConfig {
    fn default() -> Self {
        Self {
            metric: Metric::default(),
            seed: 0,
            half_rows: false,
            memory_budget: 512 << 20,
            scratch_folder: None,
        }
    }
}

impl IvfConfig {
    /// Sets [`metric`](field@Self::metric).
    #[must_use]
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Sets [`seed`](field@Self::seed).
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets [`half_rows`](field@Self::half_rows).
    #[must_use]
    pub fn half_rows(self, half_rows: bool) -> Self {
        Self { half_rows, ..self }
    }

    /// Sets [`memory_budget`](field@Self::memory_budget).
    #[must_use]
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { memory_budget: bytes, ..self }
    }

    /// Sets [`scratch_folder`](field@Self::scratch_folder).
    #[must_use]
    pub fn scratch_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch_folder: Some(folder.into()), ..self }
    }
}

/// Takes rows a batch at a time, and builds an [`IvfIndex`] of them. They go straight to a temporary file, so
/// there may be far more than fit in memory.
///
/// The first row fixes the length of all, from 1 to 65,536. A call that fails changes nothing.
///
/// ```
/// use gpu_index::IvfBuilder;
///
/// let mut builder = IvfBuilder::new(Default::default())?;
/// builder.add([70, 50], &[[0.0, 0.0], [3.0, 4.0]])?;
/// builder.add_rows(&[[1.0, 0.0]])?;
/// assert!(builder.build()?.ids().eq([70, 50, 71]));
/// # Ok::<(), gpu_index::GpuError>(())
/// ```
#[derive(Clone, Debug)]
pub struct IvfBuilder {
    pub(super) config: IvfConfig,
    pub(super) catalog: Catalog,
    storage: Storage,
    tuning: Option<Tuning>,
}

impl IvfBuilder {
    /// A builder with no rows. It fails if `GPU_ACCEL_DEVICE` requires a GPU and none is usable.
    pub fn new(config: IvfConfig) -> Result<Self> {
        if DeviceChoice::current()?.requires_gpu() {
            Device::get(0)?;
        }
        if config.memory_budget < MIN_MEMORY_BUDGET {
            return Err(GpuError::TooLittleMemory {
                found: config.memory_budget,
                least: MIN_MEMORY_BUDGET,
            });
        }
        if let Some(folder) = &config.scratch_folder {
            tempfile::tempfile_in(folder).map_err(io_error("make a file in", folder))?;
        }
        Ok(Self::empty(config))
    }

    fn empty(config: IvfConfig) -> Self {
        let storage = Storage::new(0, config.half_rows, config.scratch_folder.clone());
        Self { config, catalog: Catalog::default(), storage, tuning: None }
    }

    /// Adds `rows`, with one unused id for each.
    pub fn add(
        &mut self,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: impl Rows,
    ) -> Result<()> {
        self.append(Batch::new("add", ids, HostRows::new(&rows, "add")?, self.fixed_dim())?)
    }

    /// Adds `rows` under ids that follow the highest so far: from 0, if they are the first.
    pub fn add_rows(&mut self, rows: impl Rows) -> Result<()> {
        let rows = HostRows::new(&rows, "add_rows")?;
        let ids = self.catalog.unused_ids("add_rows", rows.count)?;
        self.append(Batch::new("add_rows", ids, rows, self.fixed_dim())?)
    }

    /// Takes a sample of the queries that the index will get, as [`IvfIndex::tune`] does, but with no second
    /// build. They must be as long as the rows.
    pub fn sample_queries(&mut self, queries: impl Rows) -> Result<()> {
        let IvfConfig { metric, seed, .. } = self.config;
        let tuning = Tuning::new("sample_queries", queries, self.fixed_dim(), metric, seed)?;
        self.storage.dim = tuning.dim();
        self.tuning = Some(tuning);
        Ok(())
    }

    pub(super) fn fixed_dim(&self) -> Option<usize> {
        (self.storage.dim > 0).then_some(self.storage.dim)
    }

    fn append(&mut self, batch: Batch<'_>) -> Result<()> {
        let Catalog { ids, next_id, .. } = &mut self.catalog;
        // Ids above all earlier ones cannot be duplicates, which saves building the lookup table.
        if batch.ids.iter().any(|&id| id < *next_id || id == u64::MAX) {
            ids.expect_absent(&batch.ids)?;
        }
        ids.reserve(batch.ids.len())?;
        let slots: Vec<_> = (ids.slots() as u32..).take(batch.ids.len()).collect();
        let mut storage = Storage { dim: batch.dim, ..self.storage.clone() };
        storage.add(&slots, &batch.values)?;
        ids.append(&batch.ids)?;
        self.storage = storage;
        self.catalog.note_ids(batch.ids.into_iter());
        Ok(())
    }

    /// The rows that have been added.
    pub fn len(&self) -> usize {
        self.catalog.ids.slots()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Builds the index, and moves the rows into it. If that fails, the builder keeps them.
    pub fn build(&mut self) -> Result<IvfIndex> {
        self.build_with_progress(|_| ControlFlow::Continue(()))
    }

    /// [`build`](Self::build), calling `progress` often with the share that is done, from 0 to 1.
    ///
    /// The calls come from any of the build's threads, one at a time. Returning `Break` ends the build
    /// with [`GpuError::Cancelled`].
    pub fn build_with_progress(
        &mut self,
        progress: impl FnMut(f32) -> ControlFlow<()> + Send,
    ) -> Result<IvfIndex> {
        let reporter = Reporter::new(progress);
        let Self { config, catalog, storage, tuning } = self.clone();
        let whitening = tuning.as_ref().and_then(|tuning| tuning.whitening.clone());
        let span = reporter.whole();
        let share = if tuning.is_some() { 0.8 } else { 1.0 };
        let (partition, stats) =
            train::build(&config, (&catalog.ids, &storage), whitening, span.part(0.0, share))?;
        let mut index = IvfIndex {
            config,
            catalog,
            partition,
            storage: Arc::new(storage).into(),
            planner: Default::default(),
            tuning,
            stats,
            is_saved: false.into(),
            overrides_frozen: false.into(),
            successor: Default::default(),
            publisher: Default::default(),
        };
        index.calibrate(span.part(share, 1.0))?;
        span.report(1.0)?;
        *self = Self::empty(index.config.clone());
        Ok(index)
    }
}
