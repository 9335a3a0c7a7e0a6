//! Building an index, which runs on a thread of its own so that Python can be interrupted meanwhile.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use gpu_accel::index::{GpuError, GpuIndexBuilder, GpuIndexBuilderConfig, IvfBuilder, IvfConfig};
use pyo3::prelude::*;

use super::index::Index;
use super::rows::HostRows;
use crate::error::Result;
use crate::interpreter::{call, detach};

/// How often signals are checked, and progress is shown.
const POLL: Duration = Duration::from_millis(50);

#[pyclass(module = "gpu_accel._core")]
pub struct GraphBuilder(GpuIndexBuilder);

#[pymethods]
impl GraphBuilder {
    #[new]
    fn new(metric: &str, seed: u64) -> Result<Self> {
        let config = GpuIndexBuilderConfig::default().metric(metric.parse()?).seed(seed);
        Ok(Self(GpuIndexBuilder::new(config)?))
    }

    fn add(&mut self, py: Python<'_>, rows: HostRows, ids: Vec<u64>) -> Result<()> {
        let (rows, first) = (rows.view()?, self.0.len());
        Ok(detach(py, || self.0.add(ids, rows)).map_err(|error| error.offset_row(first))?)
    }

    fn sample_queries(&mut self, py: Python<'_>, queries: HostRows) -> Result<()> {
        let queries = queries.view()?;
        Ok(detach(py, || self.0.sample_queries(queries))?)
    }

    fn build(&mut self, report: &Bound<'_, PyAny>) -> Result<Index> {
        watched(report, |progress| self.0.build_with_progress(progress)).map(Index::of_graph)
    }
}

#[pyclass(module = "gpu_accel._core")]
pub struct ListBuilder(IvfBuilder);

#[pymethods]
impl ListBuilder {
    #[new]
    fn new(
        metric: &str,
        seed: u64,
        half: bool,
        memory_budget: usize,
        scratch_folder: Option<PathBuf>,
    ) -> Result<Self> {
        let mut config = IvfConfig::default().metric(metric.parse()?).seed(seed).half_rows(half);
        (config.memory_budget, config.scratch_folder) = (memory_budget, scratch_folder);
        Ok(Self(IvfBuilder::new(config)?))
    }

    fn add(&mut self, py: Python<'_>, rows: HostRows, ids: Vec<u64>) -> Result<()> {
        let (rows, first) = (rows.view()?, self.0.len());
        Ok(detach(py, || self.0.add(ids, rows)).map_err(|error| error.offset_row(first))?)
    }

    fn add_path(&mut self, path: PathBuf, report: &Bound<'_, PyAny>) -> Result<()> {
        watched(report, |progress| self.0.add_path_with_progress(path, progress))
    }

    fn sample_queries(&mut self, py: Python<'_>, queries: HostRows) -> Result<()> {
        let queries = queries.view()?;
        Ok(detach(py, || self.0.sample_queries(queries))?)
    }

    fn build(&mut self, report: &Bound<'_, PyAny>) -> Result<Index> {
        watched(report, |progress| self.0.build_with_progress(progress)).map(Index::of_ivf)
    }
}

/// Runs `work` on another thread, and gives `report` the share that is done. An exception in that, or a signal's,
/// ends the work.
pub fn watched<T: Send>(
    report: &Bound<'_, PyAny>,
    work: impl FnOnce(&(dyn Fn(f32) -> ControlFlow<()> + Sync)) -> Result<T, GpuError> + Send,
) -> Result<T> {
    let (py, caller) = (report.py(), std::thread::current());
    let (done, is_cancelled, is_over) =
        (AtomicU32::new(0), AtomicBool::new(false), AtomicBool::new(false));
    let progress = |share: f32| {
        done.store(share.to_bits(), Relaxed);
        if is_cancelled.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    std::thread::scope(|scope| {
        let build = || {
            let outcome = work(&progress);
            is_over.store(true, Relaxed);
            caller.unpark();
            outcome
        };
        let worker = std::thread::Builder::new().spawn_scoped(scope, build).map_err(PyErr::from)?;
        let mut watched = Ok(());
        while watched.is_ok() && !is_over.load(Relaxed) && !worker.is_finished() {
            detach(py, || std::thread::park_timeout(POLL));
            let share = f32::from_bits(done.load(Relaxed));
            watched = py.check_signals().and_then(|()| call(report, (share,), None).map(drop));
        }
        is_cancelled.store(watched.is_err(), Relaxed);
        let outcome =
            detach(py, || worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        watched?;
        Ok(outcome?)
    })
}
