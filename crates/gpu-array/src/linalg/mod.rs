//! NumPy's `linalg`, on either device, for `f32` and `f64`.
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
//! Inputs are never changed.
//!
//! A matrix that is singular, not positive definite or not finite is an error that says where, and so
//! is a result that overflows. To find that out, a call on a GPU waits for its work.

/// `compiled!(body: fn(..) -> R)` is `body::<T>` as this crate compiled it, so that a caller's crate
/// instantiates only the wrapper that names it.
macro_rules! compiled {
    ($body:path: fn($($argument:ty),*) -> $output:ty) => {{
        type Body<T> = fn($($argument),*) -> $crate::error::Result<$output>;
        static BODIES: (Body<f32>, Body<f64>) = ($body, $body);
        $crate::linalg::of_type::<Body<T>>([&BODIES.0, &BODIES.1])
    }};
}

mod batch;
mod cholesky;
mod determinant;
mod eigen;
mod least_squares;
mod lu;
mod methods;
mod norms;
mod products;
mod qr;
mod right_sides;
mod svd;
mod triangular;
mod truncated_svd;

use std::any::Any;

pub use cholesky::{CholeskyFactor, cho_factor, cholesky};
pub use determinant::{Slogdet, det, slogdet};
pub use eigen::{Eigh, eigh, eigvalsh};
pub use least_squares::{LeastSquares, Lstsq, LstsqOptions, Model, Regression, lstsq, lstsq_with};
pub use lu::{Lu, LuFactors, inv, lu, lu_factor, solve};
pub use norms::{MatrixNorm, matrix_norm, vector_norm, vector_norm_axis};
pub use products::{cross, matrix_power, outer, trace};
pub use qr::{Qr, QrFactors, qr, qr_complete, qr_factor};
pub use svd::{Svd, cond, matrix_rank, matrix_rank_with, pinv, pinv_with, svd, svd_full, svdvals};
pub use triangular::solve_triangular;
pub use truncated_svd::{Sketch, truncated_svd, truncated_svd_with};

pub use crate::solver::Triangle;
use crate::{Float, GpuArray, GpuArrayView, solver};

/// `f32` or `f64`. Other arrays must be [`cast`](crate::ArrayBase::cast) first.
pub trait Real: Float<Wide = Self> + solver::Real {}

impl Real for f32 {}
impl Real for f64 {}

type View<'a, T> = GpuArrayView<'a, GpuArray<T>>;

fn of_type<F: Any + Copy>(candidates: [&dyn Any; 2]) -> F {
    *candidates.into_iter().find_map(<dyn Any>::downcast_ref).expect("a `Real` is f32 or f64")
}

fn epsilon<T: Real>() -> f64 {
    libm::scalbn(1.0, 1 - T::DTYPE.digits() as i32)
}
