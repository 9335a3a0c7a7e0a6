//! The process's threads and GPU, as far as Python configures them.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use gpu_accel::driver::Settings;
use gpu_accel::driver::internal::threads;
use pyo3::prelude::*;

use crate::error::Result;

/// More workers than any machine has.
const MAX_RANKS: u32 = 1024;

/// Takes the settings that Python users expect to count. It must come before any other use.
#[pyfunction]
fn configure(threads: Option<NonZeroUsize>, is_worker: bool, path: Vec<PathBuf>) -> Result<()> {
    gpu_accel::sys::set_python_path(path);
    if threads.is_none() && !is_worker {
        return Ok(());
    }
    let mut settings = Settings::default();
    if let Some(threads) = threads {
        settings = settings.threads(threads);
    }
    if is_worker && let Some(rank) = claim_local_rank() {
        settings = settings.local_rank(rank);
    }
    Ok(settings.apply()?)
}

/// The lowest number that no other worker on this machine has. The claim is a lock on an empty file, which the system
/// releases when the process ends, so a worker that replaces a lost one gets the GPU that it left.
fn claim_local_rank() -> Option<u32> {
    (0..MAX_RANKS).find(|rank| {
        let path = std::env::temp_dir().join(format!("gpu-accel-worker-{rank}.lock"));
        // A file that another user made can be locked too, but only read.
        let Ok(file) = File::create_new(&path).or_else(|_| File::open(&path)) else { return false };
        file.try_lock().map(|()| std::mem::forget(file)).is_ok()
    })
}

/// Sets the most threads that one job uses.
#[pyfunction]
fn set_threads(count: NonZeroUsize) {
    threads::set_count(count);
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(configure, module)?)?;
    module.add_function(wrap_pyfunction!(set_threads, module)?)
}
