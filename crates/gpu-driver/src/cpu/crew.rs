//! Helpers that poll for a leader's jobs, so that handing one over takes no system call.
//!
//! The leader never waits for a helper to arrive, only for those that are inside a job to leave it.
//! So a helper that is late, or busy elsewhere, costs speed and nothing else.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Polls before each further one gives the core away, in case the awaited thread needs it.
const SPINS: u32 = 2000;

type Job<'a> = (usize, &'a (dyn Fn() + Sync));

#[derive(Default)]
pub struct Crew {
    /// Odd while `job` is on offer.
    round: AtomicUsize,
    job: AtomicPtr<()>,
    inside: AtomicUsize,
    dismissed: AtomicBool,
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
        let _close = OnDrop(|| {
            self.round.fetch_add(1, SeqCst);
            wait_until(|| self.inside.load(SeqCst) == 0);
        });
        job();
    }

    /// Takes part in jobs, as helper `index`, until the crew is dismissed.
    pub fn serve(&self, index: usize) {
        let mut round = 0;
        loop {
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
                    if index < helpers {
                        job();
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
        if polls < SPINS {
            polls += 1;
            std::hint::spin_loop();
        } else {
            std::thread::yield_now();
        }
    }
}

/// Runs when it is dropped, by a panic too.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
