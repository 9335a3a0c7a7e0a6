//! The conformance suite. Every case takes its expected values from outside the code under test.

mod driver;
mod ops;
mod search;
mod solver;
