//! Reports how far a build has come, and stops it when asked to.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::driver::internal::lock;
use crate::{GpuError, Result, parallel};

/// Receives a build's progress.
pub trait Report: Sync {
    /// Reports that `fraction` of the build is done. Fails if the build has been cancelled.
    fn report(&self, fraction: f32) -> Result<()>;
}

/// Passes fractions to a callback, one call at a time and never backwards, until it says to stop.
pub struct Reporter<F>(Mutex<State<F>>);

struct State<F> {
    callback: F,
    /// The highest fraction so far.
    reached: f32,
    is_cancelled: bool,
}

impl<F: FnMut(f32) -> ControlFlow<()> + Send> Reporter<F> {
    pub fn new(callback: F) -> Self {
        Self(Mutex::new(State { callback, reached: 0.0, is_cancelled: false }))
    }

    pub fn whole(&self) -> ProgressSpan<'_> {
        ProgressSpan { reporter: self, from: 0.0, to: 1.0 }
    }
}

impl<F: FnMut(f32) -> ControlFlow<()> + Send> Report for Reporter<F> {
    fn report(&self, fraction: f32) -> Result<()> {
        let state = &mut *lock(&self.0);
        if !state.is_cancelled {
            state.reached = state.reached.max(fraction);
            state.is_cancelled = (state.callback)(state.reached).is_break();
        }
        if state.is_cancelled { Err(GpuError::Cancelled) } else { Ok(()) }
    }
}

struct Silent;

impl Report for Silent {
    fn report(&self, _: f32) -> Result<()> {
        Ok(())
    }
}

/// The range of a build's overall progress that one step covers.
#[derive(Clone, Copy)]
pub struct ProgressSpan<'a> {
    reporter: &'a dyn Report,
    from: f32,
    to: f32,
}

impl ProgressSpan<'_> {
    /// For work that has no progress callback.
    pub const SILENT: Self = Self { reporter: &Silent, from: 0.0, to: 1.0 };

    /// The part of this span between two fractions of it.
    pub fn part(self, from: f32, to: f32) -> Self {
        Self { from: self.at(from), to: self.at(to), ..self }
    }

    fn at(self, fraction: f32) -> f32 {
        self.from * (1.0 - fraction) + self.to * fraction
    }

    pub fn report(self, fraction: f32) -> Result<()> {
        self.reporter.report(self.at(fraction))
    }

    /// As [`parallel::try_for_each`], but it reports after each item, and stops if the build is
    /// cancelled.
    pub fn for_each<I: ExactSizeIterator + Send, S>(
        self,
        items: I,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I::Item) -> Result<()> + Sync,
    ) -> Result<()> {
        let total = items.len();
        let done = AtomicUsize::new(0);
        parallel::try_for_each(items, scratch, |scratch, item| {
            work(scratch, item)?;
            self.report((done.fetch_add(1, Relaxed) + 1) as f32 / total as f32)
        })
    }
}
