//! Ends the command with an error when memory runs out.
//!
//! The library reports that for its arrays and tables. Rust aborts for anything smaller, and a large allocation
//! that has only just fitted leaves a small one to fail.

use std::alloc::{GlobalAlloc, Layout, System};

/// A larger allocation is one of the library's fallible ones: it reports the size, or manages without.
const MAX_SMALL_BYTES: usize = 8 << 20;

struct ReportingAllocator;

#[global_allocator]
static ALLOCATOR: ReportingAllocator = ReportingAllocator;

#[inline]
fn exit_if_failed(memory: *mut u8, size: usize) -> *mut u8 {
    const MESSAGE: &[u8] = b"error: cannot allocate on cpu: out of memory\n";
    if memory.is_null() && size <= MAX_SMALL_BYTES {
        // SAFETY: the message has that length, and neither call allocates or unwinds.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    memory
}

// SAFETY: every call is passed to the system's allocator, and its result is returned unchanged.
unsafe impl GlobalAlloc for ReportingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the same contract that `System` has.
        exit_if_failed(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        exit_if_failed(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        exit_if_failed(unsafe { System.realloc(memory, layout, size) }, size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
