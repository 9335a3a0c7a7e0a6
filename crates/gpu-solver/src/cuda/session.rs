//! The handles of cuBLAS and cuSOLVER. Each library is opened, and its handle made, when it is first used.

use std::ffi::c_int;
use std::ptr;
use std::sync::{Mutex, MutexGuard};

use super::check_fits_int;
use crate::driver::internal::BufferExt;
use crate::driver::internal::ContextExt;
use crate::driver::internal::{Current, lock};
use crate::driver::sys::types::cublas::{cublasHandle_t, cublasMath_t};
use crate::driver::sys::{self, CallError, Cublas, Cusolver};
use crate::driver::{Context, DeviceBuffer, Event, Pod, Stream};
use crate::{Result, cusolverDnHandle_t};

/// The CUDA back end. A library handle is not for two threads at once, so the handles are behind a
/// lock.
#[derive(Debug)]
pub struct Cuda(Mutex<Handles>);

/// Each is null, or is bound to `stream`.
#[derive(Debug)]
struct Handles {
    blas: cublasHandle_t,
    solver: cusolverDnHandle_t,
    stream: Stream,
}

// SAFETY: the handles belong to a device, not to a thread, and each use makes that device current.
unsafe impl Send for Handles {}

/// Exclusive use of one library's handle, with its device current on this thread.
pub struct Session<'a, L: 'static, H> {
    pub library: &'static L,
    pub handle: H,
    pub stream: Stream,
    _current: Option<Current>,
    _lock: MutexGuard<'a, Handles>,
}

impl Cuda {
    pub fn new(context: &Context) -> Self {
        let stream = context.default_stream().clone();
        Self(Mutex::new(Handles { blas: ptr::null_mut(), solver: ptr::null_mut(), stream }))
    }

    pub fn blas(&self) -> Result<Session<'_, Cublas, cublasHandle_t>> {
        let library: &Cublas = sys::cublas()?;
        let mut handles = lock(&self.0);
        let stream = handles.stream.clone();
        let current = handles.stream.context().enter()?;
        if handles.blas.is_null() {
            // Without this, a product of halves may add its partial sums as halves.
            let mode = cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
            // SAFETY: the device is current, and the stream is its own and is kept alive here.
            unsafe {
                let blas = create(stream.context(), |handle| library.cublasCreate_v2(handle))?;
                library
                    .cublasSetStream_v2(blas, stream.as_raw().cast())
                    .and_then(|()| library.cublasSetMathMode(blas, mode))
                    .inspect_err(|_| _ = library.cublasDestroy_v2(blas))?;
                handles.blas = blas;
            }
        }
        Ok(Session { library, handle: handles.blas, stream, _current: current, _lock: handles })
    }

    pub fn solver(&self) -> Result<Session<'_, Cusolver, cusolverDnHandle_t>> {
        let library: &Cusolver = sys::cusolver()?;
        let mut handles = lock(&self.0);
        let stream = handles.stream.clone();
        let current = handles.stream.context().enter()?;
        if handles.solver.is_null() {
            // SAFETY: the device is current, and the stream is its own and is kept alive here.
            unsafe {
                let solver = create(stream.context(), |handle| library.cusolverDnCreate(handle))?;
                library
                    .cusolverDnSetStream(solver, stream.as_raw().cast())
                    .inspect_err(|_| _ = library.cusolverDnDestroy(solver))?;
                handles.solver = solver;
            }
        }
        Ok(Session { library, handle: handles.solver, stream, _current: current, _lock: handles })
    }

    pub fn stream(&self) -> Stream {
        lock(&self.0).stream.clone()
    }

    /// The libraries keep scratch space in their handles, so work on the new stream must wait for
    /// that on the old one.
    pub fn set_stream(&self, stream: &Stream) -> Result<()> {
        let mut handles = lock(&self.0);
        let earlier_work = Event::new(stream.context())?;
        earlier_work.record(&handles.stream)?;
        stream.wait(&earlier_work)?;
        let previous = handles.stream.clone();
        handles.bind(stream).inspect_err(|_| drop(handles.bind(&previous)))
    }
}

/// A handle allocates outside our pool, so if that fails the pool makes room for a second try.
fn create<H>(
    context: &Context,
    call: impl Fn(&mut *mut H) -> Result<(), CallError>,
) -> Result<*mut H> {
    let mut handle = ptr::null_mut();
    if call(&mut handle).is_err() {
        context.trim_pool();
        call(&mut handle)?;
    }
    Ok(handle)
}

impl Handles {
    fn bind(&mut self, stream: &Stream) -> Result<()> {
        let _current = stream.context().enter()?;
        self.stream = stream.clone();
        // SAFETY: the handles are alive, and the stream is their device's and is kept alive here.
        unsafe {
            if !self.blas.is_null() {
                sys::cublas()?.cublasSetStream_v2(self.blas, stream.as_raw().cast())?;
            }
            if !self.solver.is_null() {
                sys::cusolver()?.cusolverDnSetStream(self.solver, stream.as_raw().cast())?;
            }
        }
        Ok(())
    }
}

impl Drop for Handles {
    fn drop(&mut self) {
        // Failures here mean that the context has failed, and then there is nothing to release.
        let _current = self.stream.context().enter();
        let _ = self.stream.synchronize();
        // SAFETY: the handles are ours alone and idle, and their device is current.
        unsafe {
            if !self.solver.is_null() {
                let _ = sys::cusolver().map(|library| library.cusolverDnDestroy(self.solver));
            }
            if !self.blas.is_null() {
                let _ = sys::cublas().map(|library| library.cublasDestroy_v2(self.blas));
            }
        }
    }
}

impl<L, H> Session<'_, L, H> {
    /// Asks `size` how many elements of workspace a routine needs, and gives them to `run` with each
    /// of `matrices` and its index. They come from the pool and go back to it, so a repeated call
    /// allocates nothing.
    pub fn with_workspace<T: Pod>(
        &self,
        size: impl FnOnce(&mut c_int) -> Result<(), CallError>,
        matrices: impl IntoIterator<Item = *mut T>,
        run: impl Fn(usize, *mut T, *mut T, c_int) -> Result<(), CallError>,
    ) -> Result<()> {
        let mut len = 0;
        size(&mut len)?;
        check_fits_int("its workspace's length", len.into())?;
        let mut workspace = DeviceBuffer::<T>::scratch(self.stream.context(), len.max(1) as usize)?;
        let work = workspace.as_slice_mut().device_ptr_mut(&self.stream)?;
        Ok(matrices.into_iter().enumerate().try_for_each(|(index, a)| run(index, a, work, len))?)
    }

    /// The addresses of a batch's matrices, on the device, as the batched routines take them.
    pub fn table<T>(&self, matrices: impl Iterator<Item = *mut T>) -> Result<DeviceBuffer<usize>> {
        let addresses: Vec<_> = matrices.map(|matrix| matrix.addr()).collect();
        let mut table = DeviceBuffer::scratch(self.stream.context(), addresses.len())?;
        table.as_slice_mut().copy_from_host(&addresses, &self.stream)?;
        Ok(table)
    }
}
