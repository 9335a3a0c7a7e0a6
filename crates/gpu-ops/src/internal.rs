//! What the layers above need beyond the public API. It may change in any release.
//!
//! The traits add methods to the public types, and each is implemented beside its type.

use std::cmp::Ordering;
use std::fmt::Display;

use crate::Hit;
pub use crate::devices::{on_each_device, split_over_devices, with_timing_events};
use crate::driver::internal::simd::Simd;
use crate::error::Result;
pub use crate::kmeans::{GpuUsage, kmeans_with_progress};
pub use crate::placement::{Work, gpus_for};
pub use crate::search::{HostRows, cosine_similarities_on};
use crate::store::filter::Filter;
use crate::store::params::Effort;

/// Checks that give a [`GpuError`](crate::GpuError).
pub trait ErrorExt {
    /// Fails unless the size of `what` is the `expected` one.
    fn expect_size(
        operation: &'static str,
        what: impl Display,
        found: usize,
        expected: u128,
    ) -> Result<()>;

    /// Fails if `what` is over its `limit`.
    fn expect_at_most(
        operation: &'static str,
        what: &'static str,
        found: u128,
        limit: usize,
    ) -> Result<()>;
}

/// More methods of [`Metric`](crate::Metric).
pub trait MetricExt {
    /// The distance between `a` and `b`. It is finite exactly when all their elements are.
    fn between<S: Simd>(self, simd: S, a: &[f32], b: &[f32]) -> f64;

    /// [`between`](Self::between), prefetching the row that is read `next` as it goes.
    fn between_fetching<S: Simd>(self, simd: S, a: &[f32], b: &[f32], next: &[f32]) -> f64;
}

/// More methods of [`Hit`].
pub trait HitExt {
    /// Nearer first, and then the lower id.
    fn rank(&self, other: &Self) -> Ordering;
}

/// More methods of [`Neighbors`](crate::Neighbors).
pub trait NeighborsExt: Sized {
    /// Room for `k` hits for each query, with none found yet.
    fn new(queries: usize, k: usize) -> Result<Self>;

    /// Every query's hits, one after another.
    fn hits_mut(&mut self) -> &mut [Hit];
}

/// More methods of [`SearchParams`](crate::SearchParams).
pub trait ParamsExt<'a> {
    /// The recall or the width that was asked for. A recall out of range is an error.
    fn effort(&self) -> Result<Effort>;

    /// The rows that may be returned.
    fn row_filter(&self) -> &Filter<'a>;
}
