//! Keeps the CPU usable in a forked child, which has only the thread that forked.

/// Has the system tell us of each fork from now on.
#[cfg(unix)]
pub fn watch() {
    use std::any::Any;
    use std::cell::Cell;

    thread_local! {
        static PAUSED_POOL: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
    }

    /// A lock that another thread held at the fork would stay locked in the child for good.
    extern "C" fn before() {
        let pause = || Box::new(crate::Context::cpu().pool().pause());
        let _ = PAUSED_POOL.try_with(|paused| paused.set(Some(pause())));
    }

    extern "C" fn in_parent() {
        let _ = PAUSED_POOL.try_with(Cell::take);
    }

    extern "C" fn in_child() {
        in_parent();
        super::threads::forget_helpers();
    }

    static WATCHING: std::sync::Once = std::sync::Once::new();
    WATCHING.call_once(|| {
        // SAFETY: the handlers do not unwind. The call fails only for want of memory, and then a
        // child merely works on one thread.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
}

/// Only Unix forks.
#[cfg(not(unix))]
pub fn watch() {}
