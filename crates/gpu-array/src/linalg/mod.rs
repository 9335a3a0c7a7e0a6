//! NumPy's `linalg`, on either device, for `f32`, `f64` and the complex types.
//!
//! ```
//! use gpu_array::{ArrOgpuModule, linalg};
//!
//! let module = ArrOgpuModule::default();
//! let a = module.array_from_slice(&[1.0f64, 0.0, 1.0, 1.0, 1.0, 2.0], &[3, 2])?;
//! let b = module.array_from_slice(&[1.0, 3.0, 5.0], &[3])?;
//!
//! let line = linalg::lstsq(&a, &b)?;
//! assert_eq!(line.rank, 2);
//! assert!((line.solution.to_vec()?[1] - 2.0).abs() < 1e-14);
//! # Ok::<(), gpu_array::ArrOgpuErr>(())
//! ```
//!
//! A matrix is the last two axes of any array or view, and the axes before them are a batch. Where
//! there are two operands their batches broadcast, and a right-hand side of rank 1 is one vector.
//! Inputs are never changed. For complex matrices, read "Hermitian" for "symmetric", and the conjugate
//! transpose for `ᵀ`.
//!
//! Each function is also a method of [`DynArray`], which computes integers as `f64` and the half types
//! as `f32`.
//!
//! A matrix that is singular, not positive definite or not finite is an error that says where, and so
//! is a result that overflows. To find that out, a call on a GPU waits for its work.

/// `with_real!(dtype, T => expression)` names `f32` or `f64`, for a call of the solver.
macro_rules! with_real {
    ($dtype:expr, $alias:ident => $body:expr) => {
        match $dtype {
            $crate::DType::F32 => {
                type $alias = f32;
                $body
            }
            _ => {
                type $alias = f64;
                $body
            }
        }
    };
}

mod batch;
mod cholesky;
mod complex;
mod determinant;
mod eigen;
mod least_squares;
mod lu;
mod methods;
mod norms;
mod products;
mod qr;
mod right_hand_sides;
mod schur;
mod small;
mod svd;
mod triangular;
mod truncated_svd;

pub use cholesky::{CholeskyFactor, cho_factor, cholesky};
pub use determinant::{Slogdet, det, slogdet};
pub use eigen::{Eig, Eigh, eig, eigh, eigvals, eigvalsh};
pub use least_squares::{
    LeastSquares, Lstsq, LstsqOptions, Model, Regression, RowSummary, lstsq, lstsq_with,
};
pub use lu::{Lu, LuFactors, inv, lu, lu_factor, solve};
pub use norms::{MatrixNorm, matrix_norm, vector_norm, vector_norm_axis};
pub use products::{cross, matrix_power, outer, trace};
pub use qr::{Qr, QrFactors, qr, qr_complete, qr_factor};
pub use svd::{Svd, cond, matrix_rank, matrix_rank_with, pinv, pinv_with, svd, svd_full, svdvals};
pub use triangular::solve_triangular;
pub use truncated_svd::{Sketch, truncated_svd, truncated_svd_with};

pub use crate::solver::Triangle;
use crate::{DType, DynArray, Field, Float, solver};

/// `f32` or `f64`.
pub trait Real: Field + Float<Wide = Self> + solver::Real {}

impl Real for f32 {}
impl Real for f64 {}

/// The type that a matrix is factored in.
fn working_dtype(arrays: &[&DynArray]) -> DType {
    arrays.iter().map(|array| array.dtype()).fold(DType::Bool, DType::promote).mean_dtype().wide()
}
