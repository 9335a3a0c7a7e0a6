//! Reports how far a build has come, and stops it when asked to.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use crate::driver::cpu::threads;
use crate::driver::lock;
use crate::{GpuError, Result};

/// The user's side of a build.
pub trait Report: Sync {
    /// Says that `fraction` of the build is done. The error is that it has been cancelled.
    fn report(&self, fraction: f32) -> Result<()>;
}

/// Passes fractions to a callback, one call at a time and never backwards, until it says to stop.
pub struct Reporter<F>(Mutex<(F, Option<f32>)>);

impl<F: FnMut(f32) -> ControlFlow<()> + Send> Reporter<F> {
    pub fn new(callback: F) -> Self {
        Self(Mutex::new((callback, Some(0.0))))
    }

    pub fn whole(&self) -> Span<'_> {
        Span { reporter: self, from: 0.0, to: 1.0 }
    }
}

impl<F: FnMut(f32) -> ControlFlow<()> + Send> Report for Reporter<F> {
    fn report(&self, fraction: f32) -> Result<()> {
        let (callback, reached) = &mut *lock(&self.0);
        *reached = reached.map(|reached| reached.max(fraction));
        reached.take_if(|reached| callback(*reached).is_break());
        reached.map(drop).ok_or(GpuError::Cancelled)
    }
}

struct Silent;

impl Report for Silent {
    fn report(&self, _: f32) -> Result<()> {
        Ok(())
    }
}

/// The part of a build that one step takes.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    reporter: &'a dyn Report,
    from: f32,
    to: f32,
}

impl Span<'_> {
    /// For work that nobody watches.
    pub const SILENT: Self = Self { reporter: &Silent, from: 0.0, to: 1.0 };

    /// The stretch between two fractions of this one.
    pub fn part(self, from: f32, to: f32) -> Self {
        Self { from: self.at(from), to: self.at(to), ..self }
    }

    fn at(self, fraction: f32) -> f32 {
        self.from * (1.0 - fraction) + self.to * fraction
    }

    pub fn report(self, fraction: f32) -> Result<()> {
        self.reporter.report(self.at(fraction))
    }

    /// Runs `work` on each item, on all threads, until one fails or the build is cancelled.
    pub fn for_each<I: ExactSizeIterator + Send, S>(
        self,
        items: I,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I::Item) -> Result<()> + Sync,
    ) -> Result<()> {
        let (total, done, failure) = (items.len(), AtomicUsize::new(0), OnceLock::new());
        let items = items.take_while(|_| failure.get().is_none());
        threads::for_each_with(threads::for_flops(usize::MAX), items, scratch, |scratch, item| {
            let report = |()| self.report((done.fetch_add(1, Relaxed) + 1) as f32 / total as f32);
            if let Err(error) = work(scratch, item).and_then(report) {
                failure.get_or_init(|| error);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}
