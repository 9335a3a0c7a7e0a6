//! The solver's handle: a device, a stream, and on a GPU its cuSOLVER and cuBLAS sessions.

use std::ffi::c_void;

use crate::cpu::{Cpu, Scalar};
use crate::cuda::Cuda;
use crate::driver::internal::ContextExt;
use crate::driver::{Context, Stream, sys};
use crate::internal::HandleExt;
use crate::real::Backend;
use crate::{Result, cusolverDnHandle_t};

/// What every routine takes first. It serves one device, and queues its work on one stream.
///
/// Threads may share a handle. On a GPU a lock then runs their calls one at a time.
#[derive(Debug)]
pub struct DnHandle {
    context: Context,
    cuda: Option<Cuda>,
}

impl DnHandle {
    /// A handle for the context last made on this thread, else for the default device.
    pub fn new() -> Result<Self> {
        Self::on(&Context::current()?)
    }

    /// A handle for `context`, bound to its default stream.
    pub fn on(context: &Context) -> Result<Self> {
        let handle = Self::lazy(context);
        if let Some(cuda) = &handle.cuda {
            cuda.blas()?;
            cuda.solver()?;
        }
        Ok(handle)
    }

    /// The context that the handle serves, which says where its work runs.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Queues later work on `stream`, after the handle's earlier work. The handle keeps it alive.
    pub fn set_stream(&self, stream: &Stream) -> Result<()> {
        self.context.check_same_device(stream.context())?;
        self.cuda.as_ref().map_or(Ok(()), |cuda| cuda.set_stream(stream))
    }

    /// The bound `CUstream`, or null on the CPU.
    pub fn stream(&self) -> Result<*mut c_void> {
        Ok(self.bound_stream().as_raw())
    }

    /// cuSOLVER's version, such as 12604, or the reason that it cannot be loaded.
    pub fn version() -> Result<i32> {
        let mut version = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { sys::cusolver()?.cusolverGetVersion(&mut version) }?;
        Ok(version)
    }

    /// cuSOLVER's own handle, or null on the CPU. It stays ours to destroy.
    pub fn as_raw(&self) -> cusolverDnHandle_t {
        let session = self.cuda.as_ref().and_then(|cuda| cuda.solver().ok());
        session.map_or(std::ptr::null_mut(), |session| session.handle)
    }

    /// All of the CPU's streams are alike, so there the default one stands for whichever was set.
    pub(crate) fn bound_stream(&self) -> Stream {
        self.cuda.as_ref().map_or_else(|| self.context.default_stream().clone(), Cuda::stream)
    }

    pub(crate) fn cuda(&self) -> Option<&Cuda> {
        self.cuda.as_ref()
    }

    /// The one place where this layer chooses between devices.
    pub(crate) fn backend<T: Scalar>(&self) -> &dyn Backend<T> {
        match &self.cuda {
            Some(cuda) => cuda,
            None => &Cpu,
        }
    }
}

impl HandleExt for DnHandle {
    fn lazy(context: &Context) -> Self {
        Self {
            context: context.clone(),
            cuda: context.device().is_gpu().then(|| Cuda::new(context)),
        }
    }
}

// The sessions release themselves. The handle still implements `Drop`, because that is part of its
// public API.
impl Drop for DnHandle {
    fn drop(&mut self) {}
}
