//! Copies between host and GPU through two pinned buffers, so that the host fills or empties one
//! while the GPU's copy engine works on the other. One core cannot keep up with the bus, so
//! several share the host's side.
//!
//! Uploads always come this way. CUDA may read the source of an asynchronous copy after the call
//! returns, and only memory of our own is sure to be there then.

use std::{ptr, slice};

use super::Gpu;
use crate::Result;
use crate::backend::{Backend, Handle};
use crate::cpu::threads;
use crate::internal::lock;
use crate::sys::types::driver::CUdeviceptr;

/// Long enough to hide a copy's fixed cost, and short enough to stay in the host's cache.
const BUFFER_BYTES: usize = 8 << 20;
/// What one thread copies at a time.
const PIECE_BYTES: usize = 512 << 10;
/// The copy engine is quickest from aligned addresses.
const ALIGNMENT: usize = 256;

/// Allocated at first use, and kept until the process ends.
#[derive(Default)]
pub(super) struct Staging {
    /// The one being filled comes first.
    buffers: Vec<PinnedBuffer>,
}

struct PinnedBuffer {
    memory: Handle,
    /// Follows the last copy queued on this buffer.
    done: Handle,
    /// Small uploads share a buffer, so that the host need not wait between them. They must be on one
    /// stream, for `done` to follow them all.
    stream: Option<Handle>,
    used: usize,
}

impl Gpu {
    /// Threads that copy at the same time each get buffers of their own.
    pub(super) fn with_staging(&self, copy: impl FnOnce(&mut Staging) -> Result<()>) -> Result<()> {
        let mut staging = lock(&self.idle_staging).pop().unwrap_or_default();
        let outcome = staging.prepare(self).and_then(|()| copy(&mut staging));
        // A stream may have been destroyed meanwhile. A copy that succeeds remembers only its own.
        if outcome.is_err() {
            staging.buffers.iter_mut().for_each(|buffer| buffer.stream = None);
        }
        lock(&self.idle_staging).push(staging);
        outcome
    }
}

fn copy_on_threads(from: &[u8], to: &mut [u8]) {
    let copy = |(): &mut (), start: usize, piece: &mut [u8]| {
        piece.copy_from_slice(&from[start..][..piece.len()])
    };
    threads::for_each_chunk(threads::for_bytes(from.len()), (to, PIECE_BYTES), || (), copy);
}

impl Staging {
    /// # Safety
    ///
    /// `stream` is alive, and `to` has `from.len()` bytes of the GPU's memory behind it.
    pub unsafe fn upload(
        &mut self,
        gpu: &Gpu,
        from: &[u8],
        to: CUdeviceptr,
        stream: Handle,
    ) -> Result<()> {
        for (chunk, to) in from.chunks(BUFFER_BYTES).zip((to..).step_by(BUFFER_BYTES)) {
            let current = &self.buffers[0];
            if current.stream != Some(stream) || current.used + chunk.len() > BUFFER_BYTES {
                self.switch(gpu)?.stream = Some(stream);
            }
            let buffer = &mut self.buffers[0];
            // SAFETY: the bytes from `used` on are in the buffer, and no queued copy reads them.
            unsafe {
                let pinned = buffer.memory.0.byte_add(buffer.used);
                copy_on_threads(chunk, slice::from_raw_parts_mut(pinned.cast(), chunk.len()));
                buffer.used += chunk.len().next_multiple_of(ALIGNMENT);
                gpu.make_current()?.cuMemcpyHtoDAsync_v2(
                    to,
                    pinned,
                    chunk.len(),
                    stream.0.cast(),
                )?;
                gpu.record(buffer.done, stream)?;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `stream` is alive, and `from` has `to.len()` bytes of the GPU's memory behind it.
    pub unsafe fn download(
        &mut self,
        gpu: &Gpu,
        from: CUdeviceptr,
        to: &mut [u8],
        stream: Handle,
    ) -> Result<()> {
        let mut in_flight = None;
        for (chunk, from) in to.chunks_mut(BUFFER_BYTES).zip((from..).step_by(BUFFER_BYTES)) {
            let buffer = self.switch(gpu)?;
            // SAFETY: the buffer is idle and holds a chunk.
            unsafe {
                gpu.make_current()?.cuMemcpyDtoHAsync_v2(
                    buffer.memory.0,
                    from,
                    chunk.len(),
                    stream.0.cast(),
                )?;
                gpu.record(buffer.done, stream)?;
            }
            if let Some(previous) = in_flight.replace(chunk) {
                self.buffers[1].finish_download(gpu, previous)?;
            }
        }
        in_flight.map_or(Ok(()), |last| self.buffers[0].finish_download(gpu, last))
    }

    /// Forgets a destroyed stream, because a new one may be given the same handle.
    pub fn forget_stream(&mut self, stream: Handle) {
        for buffer in &mut self.buffers {
            buffer.stream.take_if(|last| *last == stream);
        }
    }

    /// Switches to the other buffer, once its copies are done.
    fn switch(&mut self, gpu: &Gpu) -> Result<&mut PinnedBuffer> {
        // SAFETY: the event is this GPU's, and is never destroyed.
        unsafe { gpu.synchronize_event(self.buffers[1].done) }?;
        self.buffers.swap(0, 1);
        let buffer = &mut self.buffers[0];
        buffer.stream = None;
        buffer.used = 0;
        Ok(buffer)
    }

    fn prepare(&mut self, gpu: &Gpu) -> Result<()> {
        while self.buffers.len() < 2 {
            let driver = gpu.make_current()?;
            let done = gpu.create_event(false)?;
            let mut memory = ptr::null_mut();
            // SAFETY: the pointer is to a live handle.
            if let Err(error) = unsafe { driver.cuMemHostAlloc(&mut memory, BUFFER_BYTES, 0) } {
                // SAFETY: nothing else knows the event.
                unsafe { gpu.destroy_event(done) };
                return Err(error.into());
            }
            self.buffers.push(PinnedBuffer { memory: Handle(memory), done, stream: None, used: 0 });
        }
        Ok(())
    }
}

impl PinnedBuffer {
    /// Waits for the download of `to.len()` bytes that was last queued here, and hands it over.
    fn finish_download(&self, gpu: &Gpu, to: &mut [u8]) -> Result<()> {
        // SAFETY: the event is this GPU's, and once it has happened the copy has written those bytes.
        unsafe {
            gpu.synchronize_event(self.done)?;
            copy_on_threads(slice::from_raw_parts(self.memory.0.cast(), to.len()), to);
        }
        Ok(())
    }
}
