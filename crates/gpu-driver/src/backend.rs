//! The back-end trait, which the CPU and CUDA both implement.
//!
//! A back end gives raw memory, queues and copies. Pooling, ordering between streams and all
//! checking are written once, above it.

use std::ffi::c_void;
use std::panic::RefUnwindSafe;
use std::time::Duration;

use crate::Result;

/// A stream or event, as its back end knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(pub *mut c_void);

// SAFETY: CUDA's streams and events may be used from any thread, and the CPU's events hold a mutex.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// A block of device memory. On a GPU the host cannot dereference its pointers.
#[derive(Debug)]
pub(crate) struct Allocation {
    /// What the allocator returned.
    pub base: *mut u8,
    /// The first usable byte, aligned to 64 bytes or more.
    pub start: *mut u8,
    pub bytes: usize,
}

// SAFETY: it owns its memory like a `Box`, and gives no access to it.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

/// # Safety
///
/// Each unsafe method needs handles and allocations that this back end made and has not destroyed,
/// and device pointers with `bytes` (or the host slice's length) of such memory behind them.
pub(crate) trait Backend: Sync + RefUnwindSafe {
    /// `None` when memory has run out. Memory that the host can read is initialised.
    fn allocate(&self, bytes: usize) -> Result<Option<Allocation>>;
    /// No queued work may use the allocation.
    unsafe fn free(&self, allocation: &Allocation);
    /// The device's free and total bytes, if the system reports them.
    fn capacity(&self) -> Result<Option<(u64, u64)>>;

    /// Waits for the work on all of the device's streams.
    fn synchronize(&self) -> Result<()>;

    fn create_stream(&self) -> Result<Handle>;
    unsafe fn destroy_stream(&self, stream: Handle);
    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()>;
    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()>;

    fn create_event(&self, timed: bool) -> Result<Handle>;
    unsafe fn destroy_event(&self, event: Handle);
    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()>;
    unsafe fn synchronize_event(&self, event: Handle) -> Result<()>;
    /// The time between two events, which must both be timed and complete.
    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration>;

    /// Copies from the host. `from` may be reused on return, though the copy may still be queued.
    unsafe fn upload(&self, from: &[u8], to: *mut u8, stream: Handle) -> Result<()>;
    /// Copies to the host, and returns when `to` is filled.
    unsafe fn download(&self, from: *const u8, to: &mut [u8], stream: Handle) -> Result<()>;
    /// Copies within the device. The two ranges must not overlap.
    unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize, stream: Handle)
    -> Result<()>;
    unsafe fn zero(&self, to: *mut u8, bytes: usize, stream: Handle) -> Result<()>;
}
