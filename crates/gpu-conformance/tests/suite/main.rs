//! The conformance suite. Every case takes its expected values from outside the code under test.

#[macro_use(in_both_precisions)]
extern crate gpu_conformance;

mod array;
mod driver;
mod dynamic;
mod linalg;
mod ops;
mod search;
