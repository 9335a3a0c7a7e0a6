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
mod search;
mod ufunc;

use std::num::NonZeroUsize;

use gpu_accel::driver::Settings;
use pyo3::prelude::*;

/// Takes the settings that Python users expect to count. It must come before any other use.
#[pyfunction]
fn configure(threads: Option<NonZeroUsize>, path: Vec<std::path::PathBuf>) -> error::Result<()> {
    gpu_accel::sys::set_python_path(path);
    Ok(threads.map_or(Ok(()), |threads| Settings::default().threads(threads).apply())?)
}

/// Arrays rely on the global interpreter lock.
#[pymodule(name = "_core", gil_used = true)]
fn core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(configure, module)?)?;
    module.add_class::<device::Device>()?;
    module.add_class::<ufunc::Elementwise>()?;
    interpreter::watch_forks(module.py())?;
    dtype::load(module.py())?;
    device::add_to(module)?;
    input::add_to(module)?;
    functions::add_to(module)?;
    array::add_to(module)?;
    interop::add_to(module)?;
    search::add_to(module)
}
