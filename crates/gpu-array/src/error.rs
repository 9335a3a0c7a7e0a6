//! What can go wrong with an array.

use std::path::PathBuf;
use std::sync::Arc;

use crate::driver::{self, Device};
use crate::{DType, solver};

pub(crate) type Result<T, E = ArrOgpuErr> = std::result::Result<T, E>;

/// Why an array operation failed. Its inputs are as they were.
///
/// ```
/// use gpu_array::ArrOgpuErr;
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.ones::<f32>(&[2, 3])?;
/// let error = a.matmul(&a).unwrap_err();
/// assert!(matches!(error, ArrOgpuErr::ShapeMismatch { .. }));
/// assert!(error.to_string().ends_with("the inner sizes 3 and 2 differ"));
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum ArrOgpuErr {
    #[error("{operation}: the shapes {left:?} and {right:?} are incompatible: {reason}")]
    ShapeMismatch { operation: &'static str, left: Vec<usize>, right: Vec<usize>, reason: String },

    #[error("{operation}: the shape {shape:?} is invalid: {reason}")]
    BadShape { operation: &'static str, shape: Vec<usize>, reason: String },

    /// The limit of a typed array. A [`DynArray`](crate::DynArray) may be larger.
    #[error(
        "the shape {shape:?} is too large: an array has at most 4294967295 elements and 64 axes"
    )]
    TooLarge { shape: Vec<u64> },

    #[error("{operation}: there is no axis {axis} in an array of rank {rank}")]
    AxisOutOfRange { operation: &'static str, axis: isize, rank: usize },

    #[error("{operation}: axis {axis} is repeated in {axes:?}")]
    RepeatedAxis { operation: &'static str, axis: isize, axes: Vec<isize> },

    #[error("{operation}: index {index} is out of range for axis {axis}, of length {len}")]
    IndexOutOfRange { operation: &'static str, index: i64, axis: u32, len: usize },

    #[error("{operation}: the element type {dtype} is not supported: {reason}")]
    BadType { operation: &'static str, dtype: DType, reason: String },

    #[error("{operation}: the number {value} is out of range for {dtype}")]
    ScalarOutOfRange { operation: &'static str, value: i128, dtype: DType },

    #[error("{operation}: the array is read-only, as broadcast views and sliding windows are")]
    ReadOnly { operation: &'static str },

    #[error("{operation}: {reason}")]
    InvalidArgument { operation: &'static str, reason: String },

    #[error("{operation}: one array is on {left} and another on {right}")]
    DifferentDevices { operation: &'static str, left: Device, right: Device },

    #[error("{operation}: a matrix of the shape {shape:?} is not square")]
    NotSquare { operation: &'static str, shape: Vec<usize> },

    /// `index` is that of the element, so it begins with the matrix's index in its batch.
    #[error("{operation}: {argument} has a NaN or an infinity at {index:?}")]
    NotFinite { operation: &'static str, argument: &'static str, index: Vec<u32> },

    /// `matrix` is an index into the batch, and is empty for a single matrix. Pivots count from
    /// one.
    #[error(
        "{operation}: {} is singular: pivot {pivot} is zero to working precision; `lstsq` accepts such a matrix",
        named(matrix)
    )]
    Singular { operation: &'static str, matrix: Vec<u32>, pivot: u32 },

    #[error("{operation}: {} is not positive definite at leading minor {minor}", named(matrix))]
    NotPositiveDefinite { operation: &'static str, matrix: Vec<u32>, minor: u32 },

    #[error("{operation}: the iteration did not converge for {}", named(matrix))]
    NotConverged { operation: &'static str, matrix: Vec<u32> },

    #[error("{operation}: the result for {} overflows {dtype}; scale the input", named(matrix))]
    Overflow { operation: &'static str, matrix: Vec<u32>, dtype: DType },

    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: Arc<std::io::Error> },

    #[error("{}: {reason}", path.display())]
    BadFile { path: PathBuf, reason: String },

    /// `option` is the method of [`ReadOptions`](crate::ReadOptions) that would resolve the
    /// ambiguity.
    #[error("{}: {reason}; set the option `{option}`", path.display())]
    AmbiguousFile { path: PathBuf, reason: String, option: &'static str },

    #[error(transparent)]
    Driver(#[from] driver::Error),

    #[error(transparent)]
    Solver(solver::Error),
}

/// A count with its noun, for a message: "1 row" or "2 rows".
pub(crate) fn counted(count: usize, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

fn named(matrix: &[u32]) -> String {
    if matrix.is_empty() { "the matrix".into() } else { format!("matrix {matrix:?} of the batch") }
}

impl ArrOgpuErr {
    pub(crate) fn mismatch(
        operation: &'static str,
        left: &[usize],
        right: &[usize],
        reason: impl Into<String>,
    ) -> Self {
        Self::ShapeMismatch {
            operation,
            left: left.to_vec(),
            right: right.to_vec(),
            reason: reason.into(),
        }
    }

    pub(crate) fn bad_shape(
        operation: &'static str,
        shape: &[usize],
        reason: impl Into<String>,
    ) -> Self {
        Self::BadShape { operation, shape: shape.to_vec(), reason: reason.into() }
    }

    pub(crate) fn bad_type(
        operation: &'static str,
        dtype: DType,
        reason: impl Into<String>,
    ) -> Self {
        Self::BadType { operation, dtype, reason: reason.into() }
    }

    pub(crate) fn invalid(operation: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidArgument { operation, reason: reason.into() }
    }
}

/// A device's failure is the same error whichever layer met it.
impl From<solver::Error> for ArrOgpuErr {
    fn from(error: solver::Error) -> Self {
        match error {
            solver::Error::Driver(error) => Self::Driver(error),
            other => Self::Solver(other),
        }
    }
}
