//! What the benchmark suites share: their inputs, and one way to time and report a contender.
//!
//! `python/harness.py` does the same for the Python peers, and must be changed with it.

#[cfg(feature = "ours")]
mod bandwidth;
#[cfg(feature = "ours")]
pub mod index;
mod inputs;
mod matrices;
#[cfg(feature = "ours")]
mod ours;
#[cfg(feature = "ours")]
mod peak;
#[cfg(feature = "ours")]
mod rows;
mod suite;
#[cfg(feature = "ours")]
mod work;

pub use inputs::{
    BROADCASTS, COSINES, FashionMnist, SHAPES, SIDE, factors, indices, truths, uniform,
};
pub use matrices::{ORDERS, definite, general, log_determinant};
#[cfg(feature = "ours")]
pub use ours::{Answer, is_emulated};
#[cfg(feature = "ours")]
pub use peak::Precision;
#[cfg(feature = "ours")]
pub use rows::array;
pub use suite::{Row, Suite, note};
