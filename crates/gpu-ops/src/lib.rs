//! Whole operations that choose their own device: exact nearest-neighbour search, k-means, and
//! arithmetic on plain slices.
//!
//! ```
//! use gpu_ops::array::ndarray::array;
//! use gpu_ops::{GpuArrayOps, Metric, knn};
//!
//! let points = array![[0.0, 0.0], [3.0, 4.0], [1.0, 0.0]];
//! let nearest = knn(&points, &array![[3.0, 3.0]], 2, Metric::L2)?;
//! assert_eq!((nearest[0][0].id, nearest[0][0].distance), (1, 1.0));
//!
//! assert_eq!(GpuArrayOps::add_arrays(&[1.0, 2.0], &[3.0, 4.0], 0)?, [4.0, 6.0]);
//! # Ok::<(), gpu_ops::GpuError>(())
//! ```
//!
//! Arrays are computed on the device that holds them. Host data goes to a GPU when the job is large
//! enough to be worth the copy, or always under `GPU_ACCEL_DEVICE=cuda`. On the CPU it is not copied.

mod devices;
mod error;
mod kmeans;
mod placement;
mod search;
mod slices;
pub mod store;

#[doc(hidden)]
pub mod internal;

pub use gpu_array as array;
pub use gpu_array::{driver, solver};

pub use error::GpuError;
pub use kmeans::{Assignment, KMeans, KMeansOptions, assign_clusters, kmeans};
pub use search::{Hit, Metric, Neighbors, Rows, cosine_similarities, knn};

pub use search::{
    BlockSearch, F32_CHECK_QUERIES, Floats, MAX_MISRANKED_IN_F32, check_f32_ranking,
    misranked_in_f32,
};
pub use slices::{ActivationFunction, GpuArrayOps};
pub use store::filter::IdSet;
pub use store::flat::FlatIndex;
pub use store::index::VectorIndex;
pub use store::params::SearchParams;
pub use store::snapshot::{IndexReader, Snapshot};
