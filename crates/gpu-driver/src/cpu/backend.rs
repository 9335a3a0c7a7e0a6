//! The CPU's back end: work is done as it is queued, so there is never anything to wait for.

use std::slice;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{memory, threads};
use crate::Result;
use crate::backend::{Allocation, Backend, Handle};
use crate::internal::lock;

pub(crate) struct Cpu;

impl Cpu {
    pub const STREAM: Handle = Handle(std::ptr::null_mut());
}

/// What an event's handle points to: when it was last recorded.
type EventTime = Mutex<Instant>;

/// One huge page, so that no two threads fault in the same one.
const COPY_CHUNK: usize = 2 << 20;

fn copy(from: &[u8], to: &mut [u8]) {
    let chunks = to.chunks_mut(COPY_CHUNK).zip(from.chunks(COPY_CHUNK));
    threads::for_each(threads::for_bytes(from.len()), chunks, |(to, from)| {
        to.copy_from_slice(from)
    });
}

impl Backend for Cpu {
    fn allocate(&self, bytes: usize) -> Result<Option<Allocation>> {
        Ok(memory::allocate(bytes))
    }

    unsafe fn free(&self, allocation: &Allocation) {
        // SAFETY: the caller gives up an allocation of ours.
        unsafe { memory::free(allocation) }
    }

    fn capacity(&self) -> Result<Option<(u64, u64)>> {
        Ok(memory::capacity())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn create_stream(&self) -> Result<Handle> {
        Ok(Self::STREAM)
    }

    unsafe fn destroy_stream(&self, _: Handle) {}

    unsafe fn synchronize_stream(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn wait(&self, _: Handle, _: Handle) -> Result<()> {
        Ok(())
    }

    fn create_event(&self, _: bool) -> Result<Handle> {
        Ok(Handle(Box::into_raw(Box::new(EventTime::new(Instant::now()))).cast()))
    }

    unsafe fn destroy_event(&self, event: Handle) {
        // SAFETY: `create_event` made the box, and the caller gives it up.
        drop(unsafe { Box::from_raw(event.0.cast::<EventTime>()) });
    }

    unsafe fn record(&self, event: Handle, _: Handle) -> Result<()> {
        // SAFETY: a live event of ours points to an `EventTime`.
        *lock(unsafe { &*event.0.cast::<EventTime>() }) = Instant::now();
        Ok(())
    }

    unsafe fn synchronize_event(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration> {
        // SAFETY: a live event of ours points to an `EventTime`.
        let [start, end] =
            [start, end].map(|event| *lock(unsafe { &*event.0.cast::<EventTime>() }));
        Ok(end.saturating_duration_since(start))
    }

    unsafe fn upload(&self, from: &[u8], to: *mut u8, _: Handle) -> Result<()> {
        // SAFETY: the caller lends that many bytes of host memory.
        copy(from, unsafe { slice::from_raw_parts_mut(to, from.len()) });
        Ok(())
    }

    unsafe fn download(&self, from: *const u8, to: &mut [u8], _: Handle) -> Result<()> {
        // SAFETY: the caller lends that many bytes of host memory.
        copy(unsafe { slice::from_raw_parts(from, to.len()) }, to);
        Ok(())
    }

    unsafe fn copy(
        &self,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
        stream: Handle,
    ) -> Result<()> {
        // SAFETY: the caller lends two separate ranges of that many bytes of host memory.
        unsafe { self.upload(slice::from_raw_parts(from, bytes), to, stream) }
    }

    unsafe fn zero(&self, to: *mut u8, bytes: usize, _: Handle) -> Result<()> {
        // SAFETY: the caller lends that many bytes of host memory.
        let chunks = unsafe { slice::from_raw_parts_mut(to, bytes) }.chunks_mut(COPY_CHUNK);
        threads::for_each(threads::for_bytes(bytes), chunks, |chunk| chunk.fill(0));
        Ok(())
    }
}
