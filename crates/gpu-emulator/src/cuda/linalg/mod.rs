//! Reference loops behind cuBLAS and cuSOLVER, written from the BLAS and LAPACK definitions.
//!
//! A routine loads each [`Operand`] into a dense [`Matrix`], computes in the operands' own
//! precision, and stores the result. So the arithmetic never meets a pointer or a stride.

mod blas;
mod elimination;
mod householder;
mod jacobi;
mod matrix;
mod operand;
mod real;

pub use blas::{Side, Triangle, add_product, solve_triangular};
pub use elimination::{cholesky, lu};
pub use householder::{apply_q, factorize, form_q};
pub use jacobi::{eigen, svd};
pub use matrix::Matrix;
pub use operand::Operand;
pub use real::Real;
