//! Helpers that poll for a leader's jobs, so that handing one over takes no system call.
//!
//! The leader never waits for a helper to arrive, only for those that are inside a job to leave it.
//! So a helper that is late, or busy elsewhere, costs speed and nothing else.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::time::Duration;

use crate::lock;

/// Polls before each further one gives the core away, in case the awaited thread needs it.
const SPINS: u32 = 2000;
/// After this many polls the wait has lasted milliseconds, and a nap adds little to it.
const POLLS: u32 = 20_000;
const NAP: Duration = Duration::from_micros(50);

type Job<'a> = (usize, &'a (dyn Fn() + Sync));

#[derive(Default)]
pub struct Crew {
    /// Odd while `job` is on offer.
    round: AtomicUsize,
    job: AtomicPtr<()>,
    inside: AtomicUsize,
    dismissed: AtomicBool,
    /// A helper's panic, for the leader to pass on.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Crew {
    /// Runs `job` here, and on those of the first `helpers` helpers that come in time.
    ///
    /// # Safety
    ///
    /// No other call of this on the same crew is in progress.
    pub unsafe fn lead(&self, helpers: usize, job: &(dyn Fn() + Sync)) {
        let offer: Job<'_> = (helpers, job);
        self.job.store(std::ptr::from_ref(&offer).cast_mut().cast(), Relaxed);
        self.round.fetch_add(1, Release);
        let own_panic = catch_unwind(AssertUnwindSafe(job)).err();
        self.round.fetch_add(1, SeqCst);
        wait_until(|| self.inside.load(SeqCst) == 0);
        // A helper's panic is taken even if it is not the one passed on, or the next job would get it.
        let helpers_panic = lock(&self.panic).take();
        if let Some(panic) = own_panic.or(helpers_panic) {
            resume_unwind(panic);
        }
    }

    /// Takes part in jobs, as helper `index`, until `jobs` have been offered or the crew is dismissed.
    pub fn serve(&self, index: usize, jobs: usize) {
        let mut round = 0usize;
        while round.div_ceil(2) < jobs {
            wait_until(|| self.round.load(Relaxed) != round || self.dismissed.load(Relaxed));
            if self.dismissed.load(Relaxed) {
                return;
            }
            round = self.round.load(Acquire);
            if round % 2 == 1 {
                self.inside.fetch_add(1, SeqCst);
                let _leave = OnDrop(|| _ = self.inside.fetch_sub(1, Release));
                if self.round.load(SeqCst) == round {
                    // SAFETY: the offer was still open after this thread counted itself in, so the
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
            _ => std::thread::sleep(NAP),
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
        let (crew, both_inside) = (Crew::default(), Barrier::new(2));
        // SAFETY: only this thread leads, one job at a time.
        let lead = |job| catch_unwind(AssertUnwindSafe(|| unsafe { crew.lead(1, job) }));
        let failing = || {
            both_inside.wait();
            panic!("in both threads");
        };
        std::thread::scope(|scope| {
            scope.spawn(|| crew.serve(0, 1));
            assert!(lead(&failing).is_err());
        });
        assert!(lead(&|| ()).is_ok());
    }
}
