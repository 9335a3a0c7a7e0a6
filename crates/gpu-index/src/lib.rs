//! Approximate nearest-neighbour search. A [`GraphIndex`] is the quickest, and lies in memory. An
//! [`IvfIndex`] keeps only a bit of each coordinate there, and its rows on disk. Both use NVIDIA GPUs where
//! there are any, and the CPU elsewhere.
//!
//! ```
//! use gpu_index::{GpuIndexBuilder, GpuIndexBuilderConfig, SearchParams};
//!
//! let mut builder = GpuIndexBuilder::new(GpuIndexBuilderConfig::default())?;
//! for id in 0..1000 {
//!     builder.add_vector(id, &[id as f32, 1.0])?;
//! }
//! let mut index = builder.build()?;
//!
//! let hits = index.search(&[41.75, 1.0], 2, &SearchParams::recall(0.95))?;
//! assert_eq!((hits[0].id, hits[0].distance), (42, 0.25));
//!
//! index.remove([42])?;
//! assert_eq!(index.search(&[41.75, 1.0], 1, &SearchParams::default())?[0].id, 41);
//! # Ok::<(), gpu_index::GpuError>(())
//! ```

// `graph` and `ivf` are the two indexes. They share the other modules: above all `space`, which quantises
// rows, and `recall`, which turns a target recall into a search width.
mod graph;
mod ivf;
mod lock;
mod parallel;
mod progress;
mod random;
mod recall;
mod scratch;
mod sort_key;
mod space;
mod stats;

pub use gpu_ops as ops;
pub use gpu_ops::{
    GpuError, Hit, IdSet, IndexReader, Metric, Neighbors, Rows, SearchParams, Snapshot,
    VectorIndex, array, driver, solver,
};

pub use graph::{GpuIndexBuilder, GpuIndexBuilderConfig, GraphIndex};
pub use ivf::{IvfBuilder, IvfConfig, IvfIndex};
pub use lock::IndexFileLock;
pub use recall::planner::MeasuredRecall;
pub use stats::GpuIndexBuildStats;

type Result<T, E = GpuError> = std::result::Result<T, E>;
