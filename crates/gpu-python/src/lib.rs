//! `gpu_accel._core`: the part of the Python package that is in Rust.
//!
//! It converts Python's objects, calls the facade, and converts the results and errors. What a loop does
//! at every step is here, namely operators and indexing. NumPy's signatures are in `python/gpu_accel`.

#![cfg(feature = "extension")]
#![expect(missing_debug_implementations, reason = "no Rust program uses this crate")]

mod array;
mod device;
mod dtype;
mod error;
mod functions;
mod input;
mod interop;
mod interpreter;
mod least_squares;
mod search;
mod settings;
mod ufunc;

use pyo3::prelude::*;

/// Arrays rely on the global interpreter lock.
#[pymodule(name = "_core", gil_used = true)]
fn core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<least_squares::LeastSquares>()?;
    module.add_class::<device::Device>()?;
    module.add_class::<ufunc::Elementwise>()?;
    interpreter::watch_forks(module.py())?;
    dtype::load(module.py())?;
    settings::add_to(module)?;
    device::add_to(module)?;
    input::add_to(module)?;
    functions::add_to(module)?;
    array::add_to(module)?;
    interop::add_to(module)?;
    search::add_to(module)
}
