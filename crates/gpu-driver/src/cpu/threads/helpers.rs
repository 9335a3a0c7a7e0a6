//! The pool of helper threads, and how a caller's job is handed to them.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::count;
use super::team::{OnDrop, WorkerTeam};

/// How long a helper looks for another job before it sleeps. One that slept between the calls of a
/// loop would miss much of each, and is often woken on the caller's own core.
pub(super) const IDLE_POLL_TIME: Duration = Duration::from_micros(300);

thread_local! {
    /// Whether this thread is inside a job that runs on several threads.
    pub(super) static IN_PARALLEL_JOB: Cell<bool> = const { Cell::new(false) };
    /// The team that this thread keeps awake. It is taken out while the team runs a job.
    static AWAKE_TEAM: RefCell<Option<Arc<WorkerTeam>>> = const { RefCell::new(None) };
    /// Whether this thread is inside [`with_workers_awake`].
    pub(super) static KEEPING_AWAKE: Cell<bool> = const { Cell::new(false) };
    /// 0 for a caller, and 1 upwards for the helpers. It decides which share of a loop the thread
    /// starts on.
    pub(super) static THREAD_INDEX: Cell<usize> = const { Cell::new(0) };
    /// Whether this helper is on a job, or polling for the next.
    static BUSY: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body`, which shares out many short jobs, with `threads − 1` helpers kept awake for them.
pub fn with_workers_awake<R>(threads: usize, body: impl FnOnce() -> R) -> R {
    if threads <= 1 || KEEPING_AWAKE.get() {
        return body();
    }
    let Some(pool) = thread_pool() else { return body() };
    let team = spawn_team(pool, threads - 1, usize::MAX);
    let _dismiss = OnDrop(|| {
        team.dismiss();
        AWAKE_TEAM.set(None);
        KEEPING_AWAKE.set(false);
    });
    AWAKE_TEAM.set(Some(team.clone()));
    KEEPING_AWAKE.set(true);
    body()
}

/// Starts a team that serves up to `jobs` jobs. The caller never waits for it through rayon: on a
/// thread of the user's own pool, rayon would run their other tasks meanwhile, which could deadlock
/// on a lock that the caller holds.
fn spawn_team(pool: &rayon::ThreadPool, helpers: usize, jobs: usize) -> Arc<WorkerTeam> {
    let team = Arc::new(WorkerTeam::default());
    for index in 0..helpers {
        let team = team.clone();
        pool.spawn(move || {
            // A helper that is already inside another job, or polling, returns to that.
            let outermost = !BUSY.replace(true);
            team.serve(index, jobs);
            if outermost {
                poll_for_jobs();
                BUSY.set(false);
            }
        });
    }
    team
}

/// Has a helper run the pool's jobs until none has come for [`IDLE_POLL_TIME`].
fn poll_for_jobs() {
    let mut idle_since = Instant::now();
    loop {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => idle_since = Instant::now(),
            _ if idle_since.elapsed() < IDLE_POLL_TIME => std::thread::yield_now(),
            _ => return,
        }
    }
}

/// Runs `job` here, and on up to `threads − 1` helpers.
pub(super) fn run_on_threads(threads: usize, job: &(dyn Fn() + Sync)) {
    if threads <= 1 {
        return job();
    }
    let Some(pool) = thread_pool() else { return job() };
    let job = || {
        let was_parallel = IN_PARALLEL_JOB.replace(true);
        let _restore = OnDrop(|| IN_PARALLEL_JOB.set(was_parallel));
        job();
    };
    if KEEPING_AWAKE.get() {
        // The pool's threads are all in the team, so a job nested in one of its jobs runs on this
        // thread alone.
        let Some(team) = AWAKE_TEAM.take() else { return job() };
        let _put_back = OnDrop(|| AWAKE_TEAM.set(Some(team.clone())));
        // SAFETY: only this thread leads the team, and it has just taken it out of `AWAKE_TEAM`.
        return unsafe { team.lead(threads - 1, &job) };
    }
    // SAFETY: the team is new, and no other thread has it to lead.
    unsafe { spawn_team(pool, threads.min(count()) - 1, 1).lead(threads - 1, &job) }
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
fn thread_pool() -> Option<&'static rayon::ThreadPool> {
    if POOL.load(Acquire).is_null() {
        crate::cpu::fork::register_handlers();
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
            .start_handler(|index| THREAD_INDEX.set(index + 1))
            .num_threads((count() - 1).max(1))
            .build()
            .ok()
    };
    pool.get_or_init(build).as_ref()
}
