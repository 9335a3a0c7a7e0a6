//! Ends the command with an error when memory runs out.
//!
//! The library reports that for its arrays and tables. Rust aborts for anything smaller, and a large allocation
//! that has only just fitted leaves a small one to fail.

use std::alloc::{GlobalAlloc, Layout, System};

/// A larger allocation is the library's, which names its size or does without it.
const SMALL: usize = 8 << 20;

struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

#[inline]
fn checked(memory: *mut u8, size: usize) -> *mut u8 {
    const MESSAGE: &[u8] = b"error: cannot allocate on cpu: out of memory\n";
    if memory.is_null() && size <= SMALL {
        // SAFETY: the message has that length, and neither call allocates or unwinds.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    memory
}

// SAFETY: every call is passed to the system's allocator, and gives what that gave.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that this needs.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(memory, layout, size) }, size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
