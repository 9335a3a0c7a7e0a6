//! Approximate nearest-neighbour search on a graph that is built from matrix products: on NVIDIA GPUs
//! where there are any, and on the CPU elsewhere. The index is searched on any machine.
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

// From the bottom up: `space` holds the rows and their codes, `graph` the links between them, `search`
// walks or scans those, `recall` says how widely, `build` makes them, `update` changes them, and `index`
// is what users hold.
mod build;
mod builder;
mod graph;
mod index;
mod random;
mod recall;
mod search;
mod space;
mod stats;
mod update;

pub use gpu_ops as ops;
pub use gpu_ops::{
    GpuError, Hit, IdSet, IndexReader, Metric, Neighbors, Rows, SearchParams, Snapshot,
    VectorIndex, array, driver, solver,
};

pub use builder::{GpuIndexBuilder, GpuIndexBuilderConfig};
pub use index::{GraphIndex, IndexFileLock, MeasuredRecall};
pub use stats::GpuIndexBuildStats;

type Result<T, E = GpuError> = std::result::Result<T, E>;
