//! Computes a [`Program`](super::program::Program)'s values, for [`map`](super::map) to store or
//! [`reduce`](super::reduce) to fold.

pub(super) mod cpu;
pub(super) mod cuda;
pub(super) mod plan;
mod registers;
pub(super) mod walk;
