//! The threads that help a caller, and how they are brought to a job.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::count;
use super::crew::{Crew, OnDrop};

/// How long a helper looks for another job before it sleeps. One that slept between the calls of a
/// loop would miss much of each, and is often woken on the caller's own core.
pub(super) const LINGER: Duration = Duration::from_micros(300);

thread_local! {
    /// Whether this thread is on a job that has the other threads busy too.
    pub(super) static SHARING: Cell<bool> = const { Cell::new(false) };
    /// The helpers that this thread keeps awake, unless it is leading them in a job just now.
    static CREW: RefCell<Option<Arc<Crew>>> = const { RefCell::new(None) };
    pub(super) static KEEPING_AWAKE: Cell<bool> = const { Cell::new(false) };
    /// The share that this thread starts on: the first for a caller, and the others for the helpers.
    pub(super) static HOME: Cell<usize> = const { Cell::new(0) };
    /// Whether this helper is on a job, or lingering after one.
    static BUSY: Cell<bool> = const { Cell::new(false) };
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
            // One that is inside another job, or lingering already, goes back to that.
            let outermost = !BUSY.replace(true);
            crew.serve(index, jobs);
            if outermost {
                linger();
                BUSY.set(false);
            }
        });
    }
    crew
}

/// Has a helper run the pool's jobs until none has come for [`LINGER`].
fn linger() {
    let mut idle_since = Instant::now();
    loop {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => idle_since = Instant::now(),
            _ if idle_since.elapsed() < LINGER => std::thread::yield_now(),
            _ => return,
        }
    }
}

/// Runs `job` here, and on up to `threads − 1` helpers.
pub(super) fn together(threads: usize, job: &(dyn Fn() + Sync)) {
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

/// `None` if the system refused the threads.
type Pool = OnceLock<Option<rayon::ThreadPool>>;

/// Null, or this process's pool, which is never freed.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());

/// In a forked child the pool's threads do not exist, so its next job must start new ones.
#[cfg(unix)]
pub fn forget_helpers() {
    POOL.swap(std::ptr::null_mut(), AcqRel);
}

/// A pool of our own, so that the cap holds and the user's global pool stays theirs to configure.
/// If the system refuses the threads, the caller does all the work.
fn helpers() -> Option<&'static rayon::ThreadPool> {
    if POOL.load(Acquire).is_null() {
        crate::cpu::fork::watch();
        // A thread that loses this race leaks a few bytes, and starts no threads.
        let empty = Box::into_raw(Box::default());
        let _ = POOL.compare_exchange(std::ptr::null_mut(), empty, AcqRel, Acquire);
    }
    // SAFETY: a pointer there came from a box that is never freed.
    let pool = unsafe { POOL.load(Acquire).as_ref() }?;
    let build = || {
        let builder =
            rayon::ThreadPoolBuilder::new().thread_name(|index| format!("gpu-accel-{index}"));
        builder
            .start_handler(|index| HOME.set(index + 1))
            .num_threads((count() - 1).max(1))
            .build()
            .ok()
    };
    pool.get_or_init(build).as_ref()
}
