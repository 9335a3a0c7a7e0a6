//! N-dimensional arrays, dense solvers and vector search. One binary uses NVIDIA GPUs where it finds
//! them and a tuned CPU path elsewhere, and it builds with no CUDA toolkit.
//!
//! ```
//! use gpu_accel::prelude::*;
//!
//! let module = ArrOgpuModule::default();
//! let points = module.random(1).normal::<f32>(&[1000, 16])?;
//! let lengths = (&points * &points).sum_axis_keep_dim(&[1])?.sqrt()?;
//! let unit = points.div(&lengths)?;
//!
//! let neighbors = knn(&unit, &unit.slicing(s![..5])?, 3, Metric::Cosine)?;
//! assert_eq!(neighbors[4][0].id, 4);
//! # Ok::<(), GpuError>(())
//! ```
//!
//! [`prelude`] has the everyday types. Each layer is a module here, and a crate of its own:
//!
//! | module | what it is for |
//! | --- | --- |
//! | [`index`] | approximate search, on a graph or in lists over rows on disk |
//! | [`ops`] | exact search, k-means, and operations on slices |
//! | [`array`](mod@array) | arrays, fused expressions, `linalg` and files |
//! | [`solver`] | LAPACK-style routines on device buffers |
//! | [`driver`] | devices, streams, buffers and your own kernels |
//! | [`sys`] | finding and loading NVIDIA's libraries |

#[cfg(feature = "candle")]
mod accelerator;

pub use gpu_index as index;
pub use gpu_index::array::ndarray;
pub use gpu_index::driver::sys;
pub use gpu_index::{array, driver, ops, solver};
#[cfg(feature = "candle")]
pub use {
    accelerator::{DeviceType, GPUAccelerator},
    candle_core,
};

/// The everyday types: `use gpu_accel::prelude::*;`.
///
/// It leaves out `PowTrait` and `CheckArrayType`, whose `get` methods clash.
pub mod prelude {
    pub use crate::array::{
        AbleElementWise, ArrOgpuErr, ArrOgpuModule, ArrayCompute, ArrayType, Axes, Bins, Complex,
        DType, DynArray, Expr, GpuArray, GpuArrayView, GpuArrayViewMut, NewAxis, Overlap, Padding,
        SliceRangeNegativeAble, bf16, concatenate, einsum, f16, fft, linalg, r, s, stack,
    };
    pub use crate::driver::{Context, Device, DeviceBuffer, Event, Stream, init};
    pub use crate::index::{
        GpuIndexBuildStats, GpuIndexBuilder, GpuIndexBuilderConfig, GraphIndex, IvfBuilder,
        IvfConfig, IvfIndex,
    };
    pub use crate::ops::{
        ActivationFunction, FlatIndex, GpuArrayOps, GpuError, Hit, IdSet, IndexReader,
        KMeansOptions, Metric, Neighbors, SearchParams, VectorIndex, kmeans, knn,
    };
    pub use crate::solver::{DnHandle, geqrf};
    #[cfg(feature = "candle")]
    pub use crate::{DeviceType, GPUAccelerator};
}

/// Compiles and runs the README's sample.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;
