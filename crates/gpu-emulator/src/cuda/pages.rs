//! Address space from the operating system, fenced by guard zones.

use std::ops::Range;

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE};

const PAGE: usize = 4096;
/// An access this close to a mapping cannot land in another.
pub const GUARD: usize = 16 * PAGE;
const FLAGS: i32 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/// Memory that starts out inaccessible.
///
/// Dropping it gives back the memory but keeps the addresses, so a dangling pointer never comes to
/// point at something else.
pub struct Pages {
    start: usize,
    bytes: usize,
}

impl Pages {
    pub fn reserve(bytes: usize) -> Option<Self> {
        let total = bytes.checked_next_multiple_of(PAGE)?.checked_add(2 * GUARD)?;
        // SAFETY: A new mapping, at an address that the system chooses, disturbs nothing.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), total, PROT_NONE, FLAGS, -1, 0) };
        (base != MAP_FAILED).then(|| Self { start: base as usize + GUARD, bytes })
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.bytes
    }

    pub fn set_accessible(&self, accessible: bool) {
        let protection = if accessible { libc::PROT_READ | libc::PROT_WRITE } else { PROT_NONE };
        // SAFETY: The pages are this mapping's own.
        let status = unsafe { libc::mprotect(self.start as *mut _, self.bytes, protection) };
        assert_eq!(status, 0, "mprotect: {}", std::io::Error::last_os_error());
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let start = self.start as *mut _;
        // SAFETY: This replaces only the mapping's own pages.
        unsafe { libc::mmap(start, self.bytes, PROT_NONE, FLAGS | MAP_FIXED, -1, 0) };
    }
}
