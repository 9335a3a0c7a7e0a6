//! The index that users hold.

mod batch;
mod file;
mod insert;
mod labels;
mod lock;
mod search;
mod update;

use std::fmt;
use std::mem::take;

pub use batch::Batch;
use labels::Labels;
pub use lock::IndexFileLock;

use crate::build::Built;
use crate::build::progress::Span;
use crate::graph::Graph;
use crate::ops::store::column::Column;
use crate::ops::store::column_names::ColumnNames;
use crate::ops::store::ids::Ids;
use crate::ops::store::rows::Stored;
use crate::search::calibration::Calibration;
use crate::space::{Frame, Points};
use crate::{GpuIndexBuildStats, GpuIndexBuilderConfig, Metric, Result};

/// An index for approximate nearest-neighbour search, from a [`GpuIndexBuilder`](crate::GpuIndexBuilder)
/// or a file. It holds a copy of its rows, in the host's memory.
///
/// Any number of threads may search it at once, and they take no locks.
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
    points: Points,
    ids: Ids,
    graph: Graph,
    calibration: Calibration,
    /// Those of the last whole build. Slots past its `vectors_indexed` were inserted since.
    stats: GpuIndexBuildStats,
    labels: Labels,
    column_names: ColumnNames,
    /// Above every id that the index has had.
    next_id: u64,
}

impl GraphIndex {
    /// Takes `rows`, but only if it succeeds.
    pub(crate) fn build(
        config: &GpuIndexBuilderConfig,
        dim: usize,
        rows: &mut Column<f32>,
        ids: &Ids,
        span: Span<'_>,
    ) -> Result<Self> {
        let mut points = Points::new(Frame::fit(config.metric, rows, dim, config.seed), take(rows));
        match crate::build::build(&mut points, ids, config, span) {
            Ok(Built { ids, graph, calibration, stats }) => {
                let (labels, next_id) = (Labels::new(), id_after(ids.iter().map(|(_, id)| id)));
                Ok(Self {
                    config: config.clone(),
                    points,
                    ids,
                    graph,
                    calibration,
                    stats,
                    labels,
                    column_names: ColumnNames::default(),
                    next_id,
                })
            }
            Err(error) => {
                *rows = points.rows;
                Err(error)
            }
        }
    }

    fn stored(&self) -> Stored<'_> {
        Stored { ids: &self.ids, values: &self.points.rows, dim: self.dim() }
    }

    /// The row with `id`, as it was given.
    pub fn get(&self, id: u64) -> Option<&[f32]> {
        self.ids.slot(id).map(|slot| self.points.row(slot))
    }

    /// Whether there is a row with `id`.
    pub fn contains(&self, id: u64) -> bool {
        self.ids.slot(id).is_some()
    }

    /// The ids of the rows, in no particular order.
    pub fn ids(&self) -> impl Iterator<Item = u64> + Clone {
        self.ids.iter().map(|(_, id)| id)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ids.live()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of a row. It is 0 until the first is added.
    pub fn dim(&self) -> usize {
        self.points.frame.dim()
    }

    /// How distances are measured.
    pub fn metric(&self) -> Metric {
        self.config.metric
    }

    /// The name of each element of a vector, if they have been set.
    pub fn column_names(&self) -> Option<&[String]> {
        self.column_names.get()
    }

    /// Names the elements of a vector, as a table's header does. There must be [`dim`](Self::dim) names.
    /// They are saved with the index, and no search looks at them.
    pub fn set_column_names(&mut self, names: Vec<String>) -> Result<()> {
        self.column_names = ColumnNames::new(names, self.dim())?;
        Ok(())
    }

    /// What was measured when the graph was last built whole.
    pub fn stats(&self) -> &GpuIndexBuildStats {
        &self.stats
    }
}

impl fmt::Debug for GraphIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("GraphIndex").field("len", &self.len()).field("dim", &self.dim()))
            .field("metric", &self.metric())
            .finish_non_exhaustive()
    }
}

fn id_after(ids: impl Iterator<Item = u64>) -> u64 {
    ids.max().map_or(0, |highest| highest.saturating_add(1))
}
