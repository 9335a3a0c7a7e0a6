//! A GPU's back end: each method is one or two calls of the CUDA driver API.

use std::ptr;
use std::time::Duration;

use super::Gpu;
use crate::Result;
use crate::backend::{Allocation, Backend, Handle};
use crate::internal::lock;
use crate::sys::types::driver::{CUdeviceptr, CUevent_flags, CUstream_flags};

/// Up to this size the driver's own copy is as quick as ours through pinned memory.
const DIRECT_DOWNLOAD_BYTES: usize = 1 << 20;

pub(super) fn address(pointer: *const u8) -> CUdeviceptr {
    pointer.addr() as CUdeviceptr
}

// Failures to destroy are ignored: they mean that the context has failed or the process is ending.
impl Backend for Gpu {
    fn allocate(&self, bytes: usize) -> Result<Option<Allocation>> {
        let mut address = 0;
        // SAFETY: the pointer is to a live integer.
        match unsafe { self.make_current()?.cuMemAlloc_v2(&mut address, bytes) } {
            Err(error) if error.is_out_of_memory() => return Ok(None),
            status => status?,
        }
        let start = ptr::without_provenance_mut(address as usize);
        Ok(Some(Allocation { base: start, start, bytes }))
    }

    unsafe fn free(&self, allocation: &Allocation) {
        // SAFETY: the caller gives up an idle allocation of ours.
        let _ = self
            .make_current()
            .map(|driver| unsafe { driver.cuMemFree_v2(address(allocation.base)) });
    }

    fn capacity(&self) -> Result<Option<(u64, u64)>> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are to live integers.
        unsafe { self.make_current()?.cuMemGetInfo_v2(&mut free, &mut total) }?;
        Ok(Some((free as u64, total as u64)))
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: it needs only a current context.
        Ok(unsafe { self.make_current()?.cuCtxSynchronize() }?)
    }

    fn create_stream(&self) -> Result<Handle> {
        let mut stream = ptr::null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe {
            self.make_current()?
                .cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)
        }?;
        Ok(Handle(stream.cast()))
    }

    unsafe fn destroy_stream(&self, stream: Handle) {
        lock(&self.idle_staging).iter_mut().for_each(|staging| staging.forget_stream(stream));
        // SAFETY: the caller gives up a stream of ours, whose queued work CUDA lets finish.
        let _ =
            self.make_current().map(|driver| unsafe { driver.cuStreamDestroy_v2(stream.0.cast()) });
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the stream.
        Ok(unsafe { self.make_current()?.cuStreamSynchronize(stream.0.cast()) }?)
    }

    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        // SAFETY: the caller vouches for both.
        Ok(unsafe { self.make_current()?.cuStreamWaitEvent(stream.0.cast(), event.0.cast(), 0) }?)
    }

    fn create_event(&self, timed: bool) -> Result<Handle> {
        let flags = if timed {
            CUevent_flags::CU_EVENT_DEFAULT
        } else {
            CUevent_flags::CU_EVENT_DISABLE_TIMING
        };
        let mut event = ptr::null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { self.make_current()?.cuEventCreate(&mut event, flags as u32) }?;
        Ok(Handle(event.cast()))
    }

    unsafe fn destroy_event(&self, event: Handle) {
        // SAFETY: the caller gives up an event of ours, which CUDA keeps for those that wait on it.
        let _ =
            self.make_current().map(|driver| unsafe { driver.cuEventDestroy_v2(event.0.cast()) });
    }

    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for both.
        Ok(unsafe { self.make_current()?.cuEventRecord(event.0.cast(), stream.0.cast()) }?)
    }

    unsafe fn synchronize_event(&self, event: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the event.
        Ok(unsafe { self.make_current()?.cuEventSynchronize(event.0.cast()) }?)
    }

    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: the caller vouches for the events, and the pointer is to a live float.
        unsafe {
            self.make_current()?.cuEventElapsedTime(&mut milliseconds, start.0.cast(), end.0.cast())
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    unsafe fn upload(&self, from: &[u8], to: *mut u8, stream: Handle) -> Result<()> {
        if from.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller vouches for the destination and the stream.
        self.with_staging(|staging| unsafe { staging.upload(self, from, address(to), stream) })
    }

    unsafe fn download(&self, from: *const u8, to: &mut [u8], stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the source and the stream, and both ways have finished
        // with `to` when they return.
        unsafe {
            if to.len() <= DIRECT_DOWNLOAD_BYTES {
                self.make_current()?.cuMemcpyDtoHAsync_v2(
                    to.as_mut_ptr().cast(),
                    address(from),
                    to.len(),
                    stream.0.cast(),
                )?;
                return self.synchronize_stream(stream);
            }
            self.with_staging(|staging| staging.download(self, address(from), to, stream))
        }
    }

    unsafe fn copy(
        &self,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
        stream: Handle,
    ) -> Result<()> {
        // SAFETY: the caller vouches for both ranges and the stream.
        Ok(unsafe {
            self.make_current()?.cuMemcpyDtoDAsync_v2(
                address(to),
                address(from),
                bytes,
                stream.0.cast(),
            )
        }?)
    }

    unsafe fn zero(&self, to: *mut u8, bytes: usize, stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the range and the stream.
        Ok(unsafe { self.make_current()?.cuMemsetD8Async(address(to), 0, bytes, stream.0.cast()) }?)
    }
}
