//! The solver's routines, judged as LAPACK's are: by residuals in units of n·ε.
//!
//! The tests run on whichever device `GPU_ACCEL_DEVICE` selects.

#[macro_use]
mod harness;

mod arguments;
mod cholesky;
mod eigen;
mod handle;
mod lu;
mod product;
mod qr;
mod reference;
mod samples;
mod scipy;
mod stored;
mod svd;
mod triangular;
mod tsqr;
