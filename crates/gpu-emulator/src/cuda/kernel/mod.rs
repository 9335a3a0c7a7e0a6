//! Running CUDA C++ on the host.
//!
//! An [`Image`] is only a labelled source. The `compiler` turns it into a shared library with g++,
//! against `cuda.hpp` and `runtime.hpp`, with every memory access instrumented. A [`Launch`] runs
//! one `block` at a time, with a `fiber` for each thread. Whenever a thread needs something, such
//! as a barrier or permission to access an allocation, it puts a request in the `mailbox` and
//! switches back. So no Rust code runs on a fiber, and a thread that faults is simply never
//! resumed.

mod block;
mod compiler;
mod fiber;
mod image;
mod launch;
mod mailbox;
mod module;
mod processor;

pub use compiler::{compile, keep_source};
pub use image::{Image, Target};
pub use launch::Launch;
pub use module::{Kernel, Module};
