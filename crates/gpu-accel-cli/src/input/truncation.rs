//! What happens when another process cuts short a file that this one has mapped.

/// Makes that end the command with a message and status 1, where the system would kill it with SIGBUS.
#[cfg(unix)]
pub fn exit_if_truncated() {
    use std::sync::atomic::{AtomicBool, Ordering};

    extern "C" fn report(_: libc::c_int) {
        const MESSAGE: &str =
            "error: an input was truncated, or its disk failed, while it was being read\n";
        static REPORTED: AtomicBool = AtomicBool::new(false);
        // SAFETY: POSIX allows these three calls in a signal handler, and the message is a constant.
        unsafe {
            // Several threads may meet the missing pages, and the first ends the process.
            while REPORTED.swap(true, Ordering::SeqCst) {
                libc::pause();
            }
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    // SAFETY: the handler has the signature that `signal` expects, and never returns to the fault.
    unsafe { libc::signal(libc::SIGBUS, report as extern "C" fn(_) as libc::sighandler_t) };
}

/// Windows lets no one truncate a mapped file.
#[cfg(not(unix))]
pub fn exit_if_truncated() {}
