//! The index that users hold.

#[cfg(test)]
mod churn;
mod file;
mod job;
mod lock;
mod search;
mod tuning;
mod update;

use std::fmt;
use std::mem::replace;
use std::path::Path;
use std::sync::Arc;

pub use lock::IndexFileLock;
pub use search::MeasuredRecall;
pub use tuning::Tuning;

use crate::build::Built;
use crate::build::progress::Span;
use crate::graph::Graph;
use crate::ops::HostRows;
use crate::ops::store::batch::Batch;
use crate::ops::store::catalog::Catalog;
use crate::ops::store::ids::Ids;
use crate::ops::store::index::Structure;
use crate::ops::store::pages::Paged;
use crate::ops::store::snapshot::Publisher;
use crate::recall::calibration::Calibration;
use crate::recall::monitor::Monitor;
use crate::search::SearchSpace;
use crate::space::{Frame, Points};
use crate::update::sweep::Sweep;
use crate::{
    GpuIndexBuildStats, GpuIndexBuilderConfig, Metric, Neighbors, Result, SearchParams, VectorIndex,
};

/// An index for approximate nearest-neighbour search, from a [`GpuIndexBuilder`](crate::GpuIndexBuilder)
/// or a file. It holds a copy of its rows, in the host's memory.
///
/// Any number of threads may search it at once, and none waits for another. Hits have their true
/// distances, and of rows at the same distance the lower id comes first. [`VectorIndex`] has more methods,
/// for keys, radii and readers that search while the index changes.
///
/// ```
/// use gpu_index::{GpuIndexBuilder, Hit, SearchParams};
///
/// let mut builder = GpuIndexBuilder::new(Default::default())?;
/// builder.add_rows(&Vec::from_iter((0..500).map(|at| [at as f32, 0.0])))?;
/// let index = builder.build()?;
///
/// let odd_ids = SearchParams::recall(0.99).filter(|id| id % 2 == 1);
/// assert_eq!(index.search(&[41.75, 0.0], 1, &odd_ids)?, [Hit { id: 41, distance: 0.75 }]);
/// # Ok::<(), gpu_index::GpuError>(())
/// ```
pub struct GraphIndex {
    config: GpuIndexBuilderConfig,
    catalog: Catalog,
    points: Points,
    graph: Graph,
    sweep: Sweep,
    calibration: Arc<Calibration>,
    tuning: Option<Tuning>,
    is_frozen: bool,
    /// What searches have learnt. Snapshots share it.
    monitor: Arc<Monitor>,
    /// The rows that have been added and removed since the calibration.
    changes: u64,
    /// Those of the last whole build.
    stats: GpuIndexBuildStats,
    /// Whether some of its memory may be a mapped file.
    is_mapped: bool,
    publisher: Publisher<Self>,
}

impl GraphIndex {
    /// Takes `rows`, but only if it succeeds.
    pub(crate) fn build(
        config: &GpuIndexBuilderConfig,
        rows: &mut Paged<f32>,
        ids: &Ids,
        tuning: Option<Tuning>,
        span: Span<'_>,
    ) -> Result<Self> {
        let mut frame = Frame::fit(config.metric, rows, config.seed);
        frame.whitening = tuning.as_ref().and_then(|tuning| tuning.whitening.clone());
        let mut points = Points::new(Arc::new(frame), replace(rows, Paged::new(0)));
        let queries = tuning.as_ref().map(|tuning| &*tuning.queries);
        let Built { ids, graph, calibration, stats } =
            match crate::build::build(&mut points, ids, config, queries, span) {
                Ok(built) => built,
                Err(error) => {
                    *rows = points.rows;
                    return Err(error);
                }
            };
        let mut catalog = Catalog::default();
        catalog.note_ids(ids.iter().map(|(_, id)| id));
        Ok(Self {
            config: config.clone(),
            catalog: Catalog { ids, ..catalog },
            points,
            graph,
            sweep: Sweep::default(),
            calibration: Arc::new(calibration),
            tuning,
            is_frozen: false,
            monitor: Arc::default(),
            changes: 0,
            stats,
            is_mapped: false,
            publisher: Publisher::default(),
        })
    }

    fn space(&self) -> SearchSpace<'_> {
        SearchSpace::new(&self.points, &self.graph, &self.catalog.ids)
    }

    crate::ops::everyday_index_methods!();

    /// What was measured when the graph was last built whole.
    pub fn stats(&self) -> &GpuIndexBuildStats {
        &self.stats
    }
}

impl Structure for GraphIndex {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn catalog_mut(&mut self) -> &mut Catalog {
        &mut self.catalog
    }

    fn rows(&self) -> &Paged<f32> {
        &self.points.rows
    }

    fn fixed_dim(&self) -> Option<usize> {
        Some(self.dim()).filter(|&dim| dim > 0)
    }

    fn publisher(&self) -> &Publisher<Self> {
        &self.publisher
    }

    fn share(&self) -> Self {
        Self {
            config: self.config.clone(),
            catalog: self.catalog.clone(),
            points: self.points.clone(),
            graph: self.graph.clone(),
            sweep: self.sweep.clone(),
            calibration: self.calibration.clone(),
            tuning: self.tuning.clone(),
            monitor: self.monitor.clone(),
            stats: self.stats.clone(),
            publisher: Publisher::default(),
            ..*self
        }
    }

    fn nearest(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        self.plan_and_search(operation, queries, k, params)
    }

    fn change(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        self.update(removed, added)
    }
}

impl VectorIndex for GraphIndex {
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

impl fmt::Debug for GraphIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("GraphIndex").field("len", &self.len()).field("dim", &self.dim()))
            .field("metric", &self.metric())
            .finish_non_exhaustive()
    }
}
