//! When work is worth more than one thread, and how it is shared out.
//!
//! The calling thread always works too, so a job starts at once and the helpers join as they wake.
//! Work inside a parallel job stays on its own thread, so routines can call one another freely.

mod helpers;
mod loops;
mod team;

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

#[cfg(unix)]
pub(super) use helpers::forget_helpers;
pub use helpers::with_workers_awake;
use helpers::{IDLE_POLL_TIME, IN_PARALLEL_JOB, KEEPING_AWAKE};
pub use loops::{
    chunk_ranges, even_part, for_each, for_each_chunk, for_each_range, for_each_with, map,
};

use crate::settings;

/// Waking a helper takes some tens of microseconds, so each must have about that much to do.
const BYTES_PER_THREAD: usize = 1 << 20;
const FLOPS_PER_THREAD: usize = 2 << 20;
/// A helper that is still polling after the last job starts in a few microseconds.
const BYTES_PER_POLLING_THREAD: usize = 192 << 10;
/// A helper that is kept awake starts in under a microsecond, so far less is worth sharing.
const BYTES_PER_AWAKE_THREAD: usize = 21 << 10;
const FLOPS_PER_AWAKE_THREAD: usize = 85 << 10;

/// The most threads that one job uses: the processor's, or `GPU_ACCEL_THREADS` if that is fewer.
pub fn count() -> usize {
    cap().load(Relaxed)
}

/// Changes [`count`], for a process that learns its share of the cores only after it has started. The pool keeps the
/// size that it had at the first job that was shared out.
pub fn set_count(threads: NonZeroUsize) {
    cap().store(threads.min(cores()).get(), Relaxed);
}

fn cap() -> &'static AtomicUsize {
    static CAP: OnceLock<AtomicUsize> = OnceLock::new();
    CAP.get_or_init(|| {
        let setting = settings::active().ok().and_then(|active| active.threads);
        setting.unwrap_or(NonZeroUsize::MAX).min(cores()).get().into()
    })
}

fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// The threads worth using on a job that moves `bytes` through memory.
#[inline]
pub fn for_bytes(bytes: usize) -> usize {
    allowed_threads(if KEEPING_AWAKE.get() {
        bytes / BYTES_PER_AWAKE_THREAD
    } else {
        bytes / BYTES_PER_THREAD
    })
}

/// Like [`for_bytes`], for a job that a user's loop may repeat. If the last such job was very
/// recent, the helpers are still polling, so smaller jobs are worth sharing. Call it once for each
/// job.
#[inline]
pub fn for_recurring_bytes(bytes: usize) -> usize {
    thread_local! {
        static LAST_ASKED: Cell<Option<Instant>> = const { Cell::new(None) };
    }
    let wanted = bytes / BYTES_PER_POLLING_THREAD;
    if wanted < 2 || KEEPING_AWAKE.get() {
        return for_bytes(bytes);
    }
    let now = Instant::now();
    let is_recurring =
        LAST_ASKED.replace(Some(now)).is_some_and(|last| now - last < IDLE_POLL_TIME);
    if is_recurring { allowed_threads(wanted) } else { for_bytes(bytes) }
}

/// The threads worth using on a job of `flops` vectorised operations.
#[inline]
pub fn for_flops(flops: usize) -> usize {
    allowed_threads(if KEEPING_AWAKE.get() {
        flops / FLOPS_PER_AWAKE_THREAD
    } else {
        flops / FLOPS_PER_THREAD
    })
}

#[inline]
fn allowed_threads(wanted: usize) -> usize {
    if wanted < 2 || IN_PARALLEL_JOB.get() { 1 } else { wanted.min(count()) }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn small_work_stays_on_the_calling_thread() {
        let caller = std::thread::current().id();
        assert_eq!(map(for_bytes(4096), 50, |_| std::thread::current().id()), [caller; 50]);
    }

    #[test]
    fn teams_of_many_callers_finish_every_item_of_nested_jobs() {
        let rounds = || {
            for round in 0..2000 {
                let sums = map(3, 5, |i| map(2, 2, |j| round + i + j).iter().sum::<usize>());
                assert_eq!(sums, [1, 3, 5, 7, 9].map(|sum| 2 * round + sum));
            }
        };
        std::thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| with_workers_awake(3, rounds)))
        });
    }

    #[test]
    fn every_chunk_is_visited_once() {
        for (threads, len, piece) in [(1, 10, 3), (2, 0, 4), (3, 1000, 7), (8, 5, 2), (2, 64, 64)] {
            let mut values = vec![0; len];
            for_each_chunk(
                threads,
                (&mut values, piece),
                || (),
                |(), start, chunk| {
                    (start..).zip(chunk).for_each(|(index, value)| *value += index + 1);
                },
            );
            assert!(values.into_iter().eq(1..=len));
        }
    }

    #[test]
    fn a_panic_in_a_teams_job_reaches_the_caller() {
        let job = || for_each(2, 0..100, |item| assert_ne!(item, 70));
        assert!(std::panic::catch_unwind(|| with_workers_awake(2, job)).is_err());
        assert_eq!(with_workers_awake(2, || map(2, 3, |i| i)), [0, 1, 2]);
    }

    #[test]
    fn a_user_may_hold_a_lock_around_a_job_in_their_own_pool() {
        use rayon::prelude::*;

        let users = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let total = Mutex::new(0);
        let pause = std::time::Duration::from_millis(2);
        users.install(|| {
            (0..16).into_par_iter().with_max_len(1).for_each(|_| {
                let mut total = total.try_lock().expect("another task ran inside our job");
                *total += map(2, 2, |item| std::thread::sleep(pause * (1 + item as u32))).len();
            });
        });
        assert_eq!(total.into_inner().unwrap(), 32);
    }

    #[test]
    fn nested_jobs_inside_a_users_pool_finish_in_order() {
        let users = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let sums = users.install(|| map(4, 20, |i| map(4, 10, |j| i * j).iter().sum::<usize>()));
        assert_eq!(sums, (0..20).map(|i| i * 45).collect::<Vec<_>>());
    }
}
