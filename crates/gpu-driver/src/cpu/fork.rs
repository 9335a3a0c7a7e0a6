//! Keeps the CPU usable in a forked child, which has only the thread that forked.

/// Registers the handlers that run around each `fork`. Later calls do nothing.
#[cfg(unix)]
pub fn register_handlers() {
    use std::any::Any;
    use std::cell::Cell;

    thread_local! {
        static PAUSED_POOL: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
    }

    /// Takes the pool's lock: if another thread held it at the fork, it would never be released in
    /// the child.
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

    static REGISTERED: std::sync::Once = std::sync::Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: the handlers do not unwind. The call fails only for want of memory, and then a
        // child merely works on one thread.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
}

/// Only Unix forks.
#[cfg(not(unix))]
pub fn register_handlers() {}
