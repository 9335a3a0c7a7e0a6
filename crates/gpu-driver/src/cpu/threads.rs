//! When work is worth more than one thread, and how it is shared out.
//!
//! The calling thread always works too, so a job starts at once and the helpers join as they wake.
//! Work inside a shared job is worth no further threads, so routines can call one another freely.

use std::cell::{Cell, RefCell};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::crew::{Crew, OnDrop};
use crate::{lock, settings};

/// Waking a helper takes some tens of microseconds, so each must have about that much to do.
const BYTES_PER_THREAD: usize = 1 << 20;
const FLOPS_PER_THREAD: usize = 2 << 20;
/// A helper that is kept awake starts in under a microsecond, so far less is worth sharing.
const BYTES_PER_AWAKE_THREAD: usize = 21 << 10;
const FLOPS_PER_AWAKE_THREAD: usize = 85 << 10;
/// How long a helper looks for another job before it sleeps. One that slept between the calls of a
/// loop would miss much of each, and is often woken on the caller's own core.
const LINGER: Duration = Duration::from_micros(300);

thread_local! {
    /// Whether this thread is on a job that has the other threads busy too.
    static SHARING: Cell<bool> = const { Cell::new(false) };
    /// The helpers that this thread keeps awake, unless it is leading them in a job just now.
    static CREW: RefCell<Option<Arc<Crew>>> = const { RefCell::new(None) };
    static KEEPING_AWAKE: Cell<bool> = const { Cell::new(false) };
    static LINGERING: Cell<bool> = const { Cell::new(false) };
}

/// The most threads that one job uses: the processor's, or `GPU_ACCEL_THREADS` if that is fewer.
pub fn count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        settings::active()
            .ok()
            .and_then(|active| active.threads)
            .map_or(cores, |cap| cap.min(cores))
            .get()
    })
}

/// The threads worth using on a job that moves `bytes` through memory.
#[inline]
pub fn for_bytes(bytes: usize) -> usize {
    at_most(if KEEPING_AWAKE.get() {
        bytes / BYTES_PER_AWAKE_THREAD
    } else {
        bytes / BYTES_PER_THREAD
    })
}

/// The threads worth using on a job of `flops` vectorised operations.
#[inline]
pub fn for_flops(flops: usize) -> usize {
    at_most(if KEEPING_AWAKE.get() {
        flops / FLOPS_PER_AWAKE_THREAD
    } else {
        flops / FLOPS_PER_THREAD
    })
}

#[inline]
fn at_most(shares: usize) -> usize {
    if shares < 2 || SHARING.get() { 1 } else { shares.min(count()) }
}

/// Cuts `range` into ranges of `len`, or of 1 if that is 0. The last may be shorter.
#[inline]
pub fn pieces(
    range: Range<usize>,
    len: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    let len = len.max(1);
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
}

/// Share `index` of `0..len` cut into `shares` that differ by at most 1.
pub fn share(len: usize, shares: usize, index: usize) -> Range<usize> {
    let boundary = |index: usize| len / shares * index + index.min(len % shares);
    boundary(index)..boundary(index + 1)
}

/// Runs `work` on each item, on up to `threads` threads. Items start in their order.
#[inline]
pub fn for_each<I: Iterator + Send>(threads: usize, items: I, work: impl Fn(I::Item) + Sync) {
    for_each_with(threads, items, || (), |(), item| work(item));
}

/// Like [`for_each`], with scratch space that each thread makes once.
#[inline]
pub fn for_each_with<I: Iterator + Send, S>(
    threads: usize,
    items: I,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, I::Item) + Sync,
) {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    let items = Mutex::new(items.fuse());
    let next = || lock(&items).next();
    together(threads, &|| {
        let mut own = None;
        while let Some(item) = next() {
            work(own.get_or_insert_with(&scratch), item);
        }
    });
}

/// Collects `work(0)` to `work(len - 1)`, computed on up to `threads` threads.
pub fn map<T: Send>(threads: usize, len: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut results: Vec<Option<T>> = (0..len).map(|_| None).collect();
    for_each(threads, results.iter_mut().enumerate(), |(index, result)| {
        *result = Some(work(index))
    });
    results.into_iter().flatten().collect()
}

/// Runs `body`, which shares out many short jobs, with `threads − 1` helpers kept awake for them.
pub fn keeping_awake<R>(threads: usize, body: impl FnOnce() -> R) -> R {
    let wanted = threads > 1 && !KEEPING_AWAKE.get();
    let Some(pool) = wanted.then(helpers).flatten() else { return body() };
    let crew = hire(pool, threads - 1, usize::MAX);
    let _dismiss = OnDrop(|| {
        crew.dismiss();
        CREW.set(None);
        KEEPING_AWAKE.set(false);
    });
    CREW.set(Some(crew.clone()));
    KEEPING_AWAKE.set(true);
    body()
}

/// Helpers for up to `jobs` jobs. Nothing waits for them through rayon: on a thread of the user's own
/// pool that would run their other tasks meanwhile, and deadlock on any lock that the caller holds.
fn hire(pool: &rayon::ThreadPool, helpers: usize, jobs: usize) -> Arc<Crew> {
    let crew = Arc::new(Crew::default());
    for index in 0..helpers {
        let crew = crew.clone();
        pool.spawn(move || {
            crew.serve(index, jobs);
            linger();
        });
    }
    crew
}

/// Has a helper run the pool's jobs until none has come for [`LINGER`].
fn linger() {
    if LINGERING.replace(true) {
        return;
    }
    let mut idle_since = Instant::now();
    loop {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => idle_since = Instant::now(),
            _ if idle_since.elapsed() < LINGER => std::thread::yield_now(),
            _ => return LINGERING.set(false),
        }
    }
}

fn together(threads: usize, job: &(dyn Fn() + Sync)) {
    let Some(pool) = (threads > 1).then(helpers).flatten() else { return job() };
    let job = || {
        let was_sharing = SHARING.replace(true);
        let _restore = OnDrop(|| SHARING.set(was_sharing));
        job();
    };
    if KEEPING_AWAKE.get() {
        // The pool's threads are in the crew, so a job within a job of the crew's gets none.
        let Some(crew) = CREW.take() else { return job() };
        let _put_back = OnDrop(|| CREW.set(Some(crew.clone())));
        // SAFETY: only this thread leads the crew, and it has just taken it from its place.
        return unsafe { crew.lead(threads - 1, &job) };
    }
    // SAFETY: the crew is new, and no other thread has it to lead.
    unsafe { hire(pool, threads.min(count()) - 1, 1).lead(threads - 1, &job) }
}

/// A pool of our own, so that the cap holds and the user's global pool stays theirs to configure.
/// If the system refuses the threads, the caller does all the work.
fn helpers() -> Option<&'static rayon::ThreadPool> {
    static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
    let build = || {
        let builder =
            rayon::ThreadPoolBuilder::new().thread_name(|index| format!("gpu-accel-{index}"));
        builder.num_threads((count() - 1).max(1)).build().ok()
    };
    POOL.get_or_init(build).as_ref()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_work_stays_on_the_calling_thread() {
        let caller = std::thread::current().id();
        assert_eq!(map(for_bytes(4096), 50, |_| std::thread::current().id()), [caller; 50]);
    }

    #[test]
    fn crews_of_many_callers_finish_every_item_of_nested_jobs() {
        let rounds = || {
            for round in 0..2000 {
                let sums = map(3, 5, |i| map(2, 2, |j| round + i + j).iter().sum::<usize>());
                assert_eq!(sums, [1, 3, 5, 7, 9].map(|sum| 2 * round + sum));
            }
        };
        std::thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| keeping_awake(3, rounds)))
        });
    }

    #[test]
    fn a_panic_in_a_crews_job_reaches_the_caller() {
        let job = || for_each(2, 0..100, |item| assert_ne!(item, 70));
        assert!(std::panic::catch_unwind(|| keeping_awake(2, job)).is_err());
        assert_eq!(keeping_awake(2, || map(2, 3, |i| i)), [0, 1, 2]);
    }

    #[test]
    fn a_user_may_hold_a_lock_around_a_job_in_their_own_pool() {
        use rayon::prelude::*;

        let users = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (total, pause) = (Mutex::new(0), std::time::Duration::from_millis(2));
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
