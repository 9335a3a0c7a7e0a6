//! Computes a [`Program`](super::program::Program)'s values, for [`map`](super::map) to store or
//! [`reduce`](super::reduce) to fold.

mod chain;
pub(super) mod cpu;
pub(super) mod cuda;
pub(super) mod indexer;
pub(super) mod plan;
pub(super) mod registers;
pub(super) mod tile;
