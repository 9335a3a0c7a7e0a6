//! What can go wrong with an operation.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::array::ArrOgpuErr;
use crate::internal::ErrorExt;
use crate::{driver, solver};

pub(crate) type Result<T, E = GpuError> = std::result::Result<T, E>;

/// Why an operation failed.
///
/// ```
/// use gpu_ops::{GpuError, Metric, knn};
///
/// let outcome = knn(&[[0.0], [f32::NAN]], &[1.0], 1, Metric::L2);
/// assert!(matches!(outcome, Err(GpuError::NotFinite { row: 1, .. })));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum GpuError {
    #[error("{operation}: {what} is {found}, and must be {expected}")]
    ShapeMismatch { operation: &'static str, what: String, expected: u128, found: usize },

    #[error("{operation}: the input is empty, so there is no result")]
    EmptyInput { operation: &'static str },

    #[error("{operation}: {what} is {found}, and the limit is {limit}")]
    TooLarge { operation: &'static str, what: &'static str, limit: usize, found: u128 },

    #[error("row {row} of the {matrix} holds NaN or an infinity, which has no distance")]
    NotFinite { matrix: &'static str, row: usize },

    #[error("{0:?} is not a metric: expected l2, cosine or ip")]
    UnknownMetric(String),

    #[error("the id {id} is in the index already: use `upsert` to replace its row")]
    IdExists { id: u64 },

    #[error("the id {id} is given twice")]
    RepeatedId { id: u64 },

    #[error("the id {id} is not in the index")]
    UnknownId { id: u64 },

    #[error("the key {key:?} is in the index already: use `upsert_keyed` to replace its row")]
    KeyExists { key: String },

    #[error("the key {key:?} is given twice")]
    RepeatedKey { key: String },

    #[error("the key {key:?} is not in the index")]
    UnknownKey { key: String },

    #[error("{key:?} is the label of {rows} rows, so it is not a key: use their ids")]
    AmbiguousKey { key: String, rows: usize },

    #[error("the filter changed its answer for an id during a search, so too few rows pass")]
    InconsistentFilter,

    #[error("the radius is NaN, and must be a number")]
    InvalidRadius,

    #[error("the recall asked for is {0}, and must be above 0 and at most 1")]
    InvalidRecall(f32),

    #[error(
        "kmeans: the number of clusters is {clusters}, and must be from 1 to the number of rows, {rows}"
    )]
    InvalidClusters { clusters: usize, rows: usize },

    #[error(
        "row {row} of the vectors is too large or too small for f16: scale the rows, or store f32"
    )]
    BeyondHalf { row: usize },

    #[error(
        "an index holds f32, in which {percent}% of these rows' neighbours are wrong: subtract a common \
         origin from all rows and queries"
    )]
    BeyondSingle { percent: u32 },

    #[error("the memory budget is {found} bytes, and must be at least {least}")]
    TooLittleMemory { found: usize, least: usize },

    #[error("{}: {cause}", path.display())]
    InFile {
        path: PathBuf,
        #[source]
        cause: Box<Self>,
    },

    #[error(
        "another writer has changed {} since this index read or saved it: load it again, and hold \
         `lock_file` from loading to saving. To keep this state, use `save_copy` or save to another \
         path, which works unless that writer has erased something that it needs",
        path.display()
    )]
    IndexChanged { path: PathBuf },

    #[error("the build was cancelled")]
    Cancelled,

    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: Arc<io::Error> },

    #[error("{} is not a usable index: {reason}", path.display())]
    BadIndexFile { path: PathBuf, reason: String },

    #[error(
        "{} has format version {found}, and this release reads up to {newest}: upgrade gpu-accel",
        path.display()
    )]
    NewerIndexFile { path: PathBuf, found: u32, newest: u32 },

    #[error("on {device}: {cause}")]
    OnDevice {
        device: driver::Device,
        #[source]
        cause: Box<Self>,
    },

    #[error("the worker of {device}: {reason}")]
    WorkerLost { device: driver::Device, reason: String },

    #[error(transparent)]
    Driver(#[from] driver::Error),

    #[error(transparent)]
    Array(ArrOgpuErr),
}

impl GpuError {
    /// Turns an error about a row of a block into one about the whole matrix, in which the block starts at
    /// `first_row`. An error that names no row is unchanged.
    ///
    /// ```
    /// use gpu_ops::GpuError;
    ///
    /// let error = GpuError::NotFinite { matrix: "base", row: 2 }.offset_row(1000);
    /// assert!(matches!(error, GpuError::NotFinite { row: 1002, .. }));
    /// ```
    #[must_use]
    pub fn offset_row(self, first_row: usize) -> Self {
        match self {
            Self::NotFinite { matrix, row } => Self::NotFinite { matrix, row: first_row + row },
            Self::BeyondHalf { row } => Self::BeyondHalf { row: first_row + row },
            other => other,
        }
    }

    /// Converts a size to the `i32` that the BLAS takes.
    pub(crate) fn blas_size(
        operation: &'static str,
        what: &'static str,
        size: usize,
    ) -> Result<i32> {
        Self::expect_at_most(operation, what, size as u128, i32::MAX as usize)?;
        Ok(size as i32)
    }
}

impl ErrorExt for GpuError {
    fn expect_size(
        operation: &'static str,
        what: impl std::fmt::Display,
        found: usize,
        expected: u128,
    ) -> Result<()> {
        if found as u128 == expected {
            return Ok(());
        }
        Err(Self::ShapeMismatch { operation, what: what.to_string(), expected, found })
    }

    fn expect_at_most(
        operation: &'static str,
        what: &'static str,
        found: u128,
        limit: usize,
    ) -> Result<()> {
        if found <= limit as u128 {
            return Ok(());
        }
        Err(Self::TooLarge { operation, what, limit, found })
    }
}

/// A device's failure is the same error whichever layer met it.
impl From<ArrOgpuErr> for GpuError {
    fn from(error: ArrOgpuErr) -> Self {
        match error {
            ArrOgpuErr::Driver(error) => Self::Driver(error),
            other => Self::Array(other),
        }
    }
}

impl From<solver::Error> for GpuError {
    fn from(error: solver::Error) -> Self {
        ArrOgpuErr::from(error).into()
    }
}
