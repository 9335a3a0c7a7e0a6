//! Building a graph, which runs on a thread of its own so that Python can be interrupted meanwhile.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use gpu_accel::index::{GpuIndexBuilder, GpuIndexBuilderConfig};
use pyo3::prelude::*;

use super::index::Index;
use super::rows::{HostRows, counted_from};
use crate::error::Result;
use crate::interpreter::{call, detach};

/// How often signals are looked at, and progress is shown.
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
        detach(py, || self.0.add(ids, rows)).map_err(|error| counted_from(first, error))
    }

    fn sample_queries(&mut self, py: Python<'_>, queries: HostRows) -> Result<()> {
        let queries = queries.view()?;
        Ok(detach(py, || self.0.sample_queries(queries))?)
    }

    /// `report` is given the share that is done. An exception in it, or a signal's, ends the build.
    fn build(&mut self, report: &Bound<'_, PyAny>) -> Result<Index> {
        let (py, caller) = (report.py(), std::thread::current());
        let (done, is_cancelled, is_over) =
            (AtomicU32::new(0), AtomicBool::new(false), AtomicBool::new(false));
        let progress = |share: f32| {
            done.store(share.to_bits(), Relaxed);
            if is_cancelled.load(Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        std::thread::scope(|scope| {
            let build = || {
                let outcome = self.0.build_with_progress(progress);
                is_over.store(true, Relaxed);
                caller.unpark();
                outcome
            };
            let worker =
                std::thread::Builder::new().spawn_scoped(scope, build).map_err(PyErr::from)?;
            let mut watched = Ok(());
            while watched.is_ok() && !is_over.load(Relaxed) && !worker.is_finished() {
                detach(py, || std::thread::park_timeout(POLL));
                let share = f32::from_bits(done.load(Relaxed));
                watched = py.check_signals().and_then(|()| call(report, (share,), None).map(drop));
            }
            is_cancelled.store(watched.is_err(), Relaxed);
            let outcome = detach(py, || worker.join())
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            watched?;
            Ok(Index::of_graph(outcome?))
        })
    }
}
