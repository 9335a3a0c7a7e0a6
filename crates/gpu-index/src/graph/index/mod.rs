//! The index that users hold.

#[cfg(test)]
mod churn;
mod file;
mod search;
mod tuning;
mod update;

use std::borrow::Cow;
use std::fmt;
use std::mem::replace;
use std::path::Path;
use std::sync::Arc;

use crate::graph::Graph;
use crate::graph::build::Built;
use crate::graph::search::SearchSpace;
use crate::graph::update::sweep::Sweep;
use crate::ops::internal::HostRows;
use crate::ops::store::batch::Batch;
use crate::ops::store::catalog::Catalog;
use crate::ops::store::ids::Ids;
use crate::ops::store::index::Structure;
use crate::ops::store::pages::Paged;
use crate::ops::store::snapshot::Publisher;
use crate::progress::ProgressSpan;
use crate::recall::planner::Planner;
use crate::recall::tuning::Tuning;
use crate::space::{Frame, Points};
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
    planner: Planner,
    tuning: Option<Tuning>,
    /// The statistics of the last full build.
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
        span: ProgressSpan<'_>,
    ) -> Result<Self> {
        let mut frame = Frame::fit(config.metric, rows, config.seed);
        frame.whitening = tuning.as_ref().and_then(|tuning| tuning.whitening.clone());
        let mut points = Points::new(Arc::new(frame), replace(rows, Paged::new(0)));
        let queries = tuning.as_ref().map(|tuning| &*tuning.queries);
        let Built { ids, graph, calibration, stats } =
            match crate::graph::build::build(&mut points, ids, config, queries, span) {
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
            planner: Planner::new(calibration),
            tuning,
            stats,
            is_mapped: false,
            publisher: Publisher::default(),
        })
    }

    fn space(&self) -> SearchSpace<'_> {
        SearchSpace::new(&self.points, &self.graph, &self.catalog.ids)
    }

    crate::ops::inherent_index_methods!();

    /// The row with `id`, as it was given.
    pub fn get(&self, id: u64) -> Option<&[f32]> {
        self.catalog.ids.slot(id).map(|slot| self.points.row(slot))
    }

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

    fn row_len(&self) -> usize {
        self.points.rows.width()
    }

    fn read_row(&self, id: u64) -> Result<Option<Cow<'_, [f32]>>> {
        Ok(self.get(id).map(Cow::Borrowed))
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
            points: self.points.clone(),
            graph: self.graph.clone(),
            sweep: self.sweep.clone(),
            planner: self.planner.clone(),
            tuning: self.tuning.clone(),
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
        f.debug_struct("GraphIndex")
            .field("len", &self.len())
            .field("dim", &self.dim())
            .field("metric", &self.metric())
            .finish_non_exhaustive()
    }
}
