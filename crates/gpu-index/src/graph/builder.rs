//! Collects rows, and builds an index of them.

use std::borrow::Borrow;
use std::mem::{replace, take};
use std::ops::ControlFlow;

use crate::driver::{Device, DeviceChoice};
use crate::graph::index::GraphIndex;
use crate::ops::internal::HostRows;
use crate::ops::store::batch::Batch;
use crate::ops::store::ids::Ids;
use crate::ops::store::pages::Paged;
use crate::progress::Reporter;
use crate::recall::tuning::Tuning;
use crate::{Metric, Result, Rows};

/// How an index is built. Start from the default, which suits any data.
///
/// ```
/// use gpu_index::{GpuIndexBuilder, GpuIndexBuilderConfig, Metric};
///
/// let config = GpuIndexBuilderConfig::default().metric(Metric::Cosine).seed(7);
/// assert_eq!(GpuIndexBuilder::new(config)?.build()?.metric(), Metric::Cosine);
/// # Ok::<(), gpu_index::GpuError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GpuIndexBuilderConfig {
    /// How distances are measured. The default is [`Metric::L2`].
    pub metric: Metric,
    /// The same rows and seed give the same graph, on any number of threads.
    pub seed: u64,
    /// Whether a GPU multiplies in `f16`, on its tensor cores. The factors are small integers, which
    /// `f16` holds exactly, so it is on by default.
    pub mixed_precision: bool,
}

impl Default for GpuIndexBuilderConfig {
    fn default() -> Self {
        Self { metric: Metric::default(), seed: 0, mixed_precision: true }
    }
}

impl GpuIndexBuilderConfig {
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

    /// Sets [`mixed_precision`](field@Self::mixed_precision).
    #[must_use]
    pub fn mixed_precision(self, mixed_precision: bool) -> Self {
        Self { mixed_precision, ..self }
    }
}

/// Collects rows, and builds a [`GraphIndex`] of them.
///
/// The first row fixes the length of all, from 1 to 65,536. A call that fails changes nothing.
///
/// ```
/// use gpu_index::{GpuIndexBuilder, GpuIndexBuilderConfig};
///
/// let mut builder = GpuIndexBuilder::new(GpuIndexBuilderConfig::default())?;
/// builder.add([70, 50], &[[0.0, 0.0], [3.0, 4.0]])?;
/// builder.add_vector(90, &[1.0, 0.0])?;
/// let index = builder.build()?;
/// assert_eq!((index.len(), index.dim(), index.stats().vectors_indexed), (3, 2, 3));
/// # Ok::<(), gpu_index::GpuError>(())
/// ```
#[derive(Debug)]
pub struct GpuIndexBuilder {
    config: GpuIndexBuilderConfig,
    rows: Paged<f32>,
    ids: Ids,
    tuning: Option<Tuning>,
}

impl GpuIndexBuilder {
    /// A builder with no rows. It fails if `GPU_ACCEL_DEVICE` requires a GPU and none is usable.
    pub fn new(config: GpuIndexBuilderConfig) -> Result<Self> {
        if DeviceChoice::current()?.requires_gpu() {
            Device::get(0)?;
        }
        Ok(Self { config, rows: Paged::new(0), ids: Ids::default(), tuning: None })
    }

    /// Adds one row, under an id that has not been used.
    pub fn add_vector(&mut self, id: u64, vector: &[f32]) -> Result<()> {
        self.add([id], vector)
    }

    /// Adds `rows`, with one unused id for each.
    pub fn add(
        &mut self,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: impl Rows,
    ) -> Result<()> {
        self.append(Batch::new("add", ids, HostRows::new(&rows, "add")?, self.fixed_dim())?)
    }

    /// Adds `rows`, each with its position in the builder as its id: from 0, if they are the first.
    pub fn add_rows(&mut self, rows: impl Rows) -> Result<()> {
        let rows = HostRows::new(&rows, "add_rows")?;
        let ids = self.len() as u64..(self.len() + rows.count) as u64;
        self.append(Batch::new("add_rows", ids, rows, self.fixed_dim())?)
    }

    /// Takes a sample of the queries that the index will get, as [`GraphIndex::tune`] does, but with no
    /// second build. They must be as long as the rows.
    ///
    /// ```
    /// # let mut builder = gpu_index::GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&[[0.0, 0.0], [3.0, 4.0]])?;
    /// builder.sample_queries(&[[9.0, 9.0], [8.0, 9.0]])?;
    /// assert!(builder.build()?.is_tuned());
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn sample_queries(&mut self, queries: impl Rows) -> Result<()> {
        let GpuIndexBuilderConfig { metric, seed, .. } = self.config;
        let dim = if self.is_empty() { None } else { self.fixed_dim() };
        let tuning = Tuning::new("sample_queries", queries, dim, metric, seed)?;
        if self.is_empty() {
            self.rows = Paged::new(tuning.dim());
        }
        self.tuning = Some(tuning);
        Ok(())
    }

    fn fixed_dim(&self) -> Option<usize> {
        (self.rows.width() > 0).then_some(self.rows.width())
    }

    fn append(&mut self, batch: Batch<'_>) -> Result<()> {
        self.ids.expect_absent(&batch.ids)?;
        self.ids.reserve(batch.ids.len())?;
        if self.fixed_dim().is_some() {
            self.rows.extend(&batch.values, batch.ids.len())?;
        } else {
            let mut rows = Paged::new(batch.dim);
            rows.extend(&batch.values, batch.ids.len())?;
            self.rows = rows;
        }
        self.ids.append(&batch.ids)
    }

    /// The rows that have been added.
    pub fn len(&self) -> usize {
        self.ids.slots()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Builds the index, and moves the rows into it. If that fails, the builder keeps them.
    pub fn build(&mut self) -> Result<GraphIndex> {
        self.build_with_progress(|_| ControlFlow::Continue(()))
    }

    /// [`build`](Self::build), calling `progress` often with the share that is done, from 0 to 1.
    ///
    /// The calls come from any of the build's threads, one at a time. Returning `Break` ends the build
    /// with [`GpuError::Cancelled`](crate::GpuError::Cancelled).
    ///
    /// ```
    /// use std::ops::ControlFlow;
    ///
    /// # let mut builder = gpu_index::GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&[[0.0], [1.0]])?;
    /// let stop_halfway = |done| if done < 0.5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    /// assert!(builder.build_with_progress(stop_halfway).is_err());
    /// assert_eq!(builder.len(), 2);
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn build_with_progress(
        &mut self,
        progress: impl FnMut(f32) -> ControlFlow<()> + Send,
    ) -> Result<GraphIndex> {
        let reporter = Reporter::new(progress);
        // Should `progress` panic, the builder is left empty, and not with ids that have no rows.
        let mut rows = replace(&mut self.rows, Paged::new(0));
        let ids = take(&mut self.ids);
        let tuning = self.tuning.take();
        let built =
            GraphIndex::build(&self.config, &mut rows, &ids, tuning.clone(), reporter.whole());
        if built.is_err() {
            self.rows = rows;
            self.ids = ids;
            self.tuning = tuning;
        }
        built
    }
}
