//! The conformance suite. Every case takes its expected values from outside the code under test.

mod array;
mod driver;
mod linalg;
mod ops;
mod search;
mod solver;
