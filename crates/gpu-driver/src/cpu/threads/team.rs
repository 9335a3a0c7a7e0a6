//! A team of helper threads that poll for a leader's jobs, so that starting a job takes no system
//! call.
//!
//! The leader never waits for a helper to arrive, only for those that are inside a job to leave it.
//! So a helper that is late, or busy elsewhere, costs speed and nothing else.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::time::Duration;

use crate::internal::lock;

/// A waiting thread spins for this many polls. Then it yields the core at each poll, in case the
/// awaited thread needs it.
const SPINS: u32 = 2000;
/// After this many polls the wait has lasted milliseconds, so the thread sleeps between polls.
const POLLS: u32 = 20_000;
const SLEEP: Duration = Duration::from_micros(50);

/// How many helpers may take part, and what they run.
type Job<'a> = (usize, &'a (dyn Fn() + Sync));

#[derive(Default)]
pub struct WorkerTeam {
    /// Incremented when a job opens and when it closes, so it is odd while helpers may join.
    round: AtomicUsize,
    /// The open [`Job`], which lives on the leader's stack.
    job: AtomicPtr<()>,
    /// The helpers that have joined the job and not yet left it.
    active_helpers: AtomicUsize,
    dismissed: AtomicBool,
    /// A helper's panic, for the leader to pass on.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl WorkerTeam {
    /// Runs `job` here, and on those of the first `helpers` helpers that come in time.
    ///
    /// # Safety
    ///
    /// No other call of this on the same team is in progress.
    pub unsafe fn lead(&self, helpers: usize, job: &(dyn Fn() + Sync)) {
        let published: Job<'_> = (helpers, job);
        self.job.store(std::ptr::from_ref(&published).cast_mut().cast(), Relaxed);
        self.round.fetch_add(1, Release);
        let own_panic = catch_unwind(AssertUnwindSafe(job)).err();
        self.round.fetch_add(1, SeqCst);
        wait_until(|| self.active_helpers.load(SeqCst) == 0);
        // A helper's panic is taken even if it is not the one passed on, or the next job would get it.
        let helpers_panic = lock(&self.panic).take();
        if let Some(panic) = own_panic.or(helpers_panic) {
            resume_unwind(panic);
        }
    }

    /// Takes part in jobs, as helper `index`, until `jobs` have been opened or the team is dismissed.
    pub fn serve(&self, index: usize, jobs: usize) {
        let mut round = 0usize;
        while round.div_ceil(2) < jobs {
            wait_until(|| self.round.load(Relaxed) != round || self.dismissed.load(Relaxed));
            if self.dismissed.load(Relaxed) {
                return;
            }
            round = self.round.load(Acquire);
            if round % 2 == 1 {
                self.active_helpers.fetch_add(1, SeqCst);
                let _leave = OnDrop(|| _ = self.active_helpers.fetch_sub(1, Release));
                if self.round.load(SeqCst) == round {
                    // SAFETY: the job was still open after this thread counted itself in, so the
                    // leader, who closes it before it reads the count, keeps it alive until we leave.
                    let (helpers, job) = unsafe { *self.job.load(Relaxed).cast::<Job<'_>>() };
                    if index < helpers
                        && let Err(panic) = catch_unwind(AssertUnwindSafe(job))
                    {
                        *lock(&self.panic) = Some(panic);
                    }
                }
            }
        }
    }

    pub fn dismiss(&self) {
        self.dismissed.store(true, Relaxed);
    }
}

fn wait_until(ready: impl Fn() -> bool) {
    let mut polls = 0;
    while !ready() {
        match polls {
            ..SPINS => std::hint::spin_loop(),
            SPINS..POLLS => std::thread::yield_now(),
            _ => std::thread::sleep(SLEEP),
        }
        polls = POLLS.min(polls + 1);
    }
}

/// Runs when it is dropped, by a panic too.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_job_in_which_both_threads_panic_leaves_nothing_for_the_next() {
        let team = WorkerTeam::default();
        let both_inside = Barrier::new(2);
        // SAFETY: only this thread leads, one job at a time.
        let lead = |job| catch_unwind(AssertUnwindSafe(|| unsafe { team.lead(1, job) }));
        let failing = || {
            both_inside.wait();
            panic!("in both threads");
        };
        std::thread::scope(|scope| {
            scope.spawn(|| team.serve(0, 1));
            assert!(lead(&failing).is_err());
        });
        assert!(lead(&|| ()).is_ok());
    }
}
