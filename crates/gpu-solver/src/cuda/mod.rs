//! What a GPU's routines share: the libraries' handles, workspace, and their option codes.

mod kernels;

use std::ffi::c_int;
use std::ptr;
use std::sync::{Mutex, MutexGuard};

use crate::driver::sys::types::cublas::cublasHandle_t;
use crate::driver::sys::types::{cublas, cusolver};
use crate::driver::sys::{self, CallError, Cublas, Cusolver};
use crate::driver::{Context, DeviceBuffer, Event, Pod, Stream, lock};
use crate::matrix::Strided;
use crate::{Diagonal, Eigenvectors, Result, Side, Transpose, Triangle, cusolverDnHandle_t};

/// A library handle is not for two threads at once, so calls take turns.
#[derive(Debug)]
pub struct Cuda(Mutex<Session>);

/// Both libraries' handles, bound to `stream`.
#[derive(Debug)]
pub struct Session {
    pub cublas: &'static Cublas,
    pub cusolver: &'static Cusolver,
    pub blas: cublasHandle_t,
    pub solver: cusolverDnHandle_t,
    pub stream: Stream,
}

// SAFETY: the handles belong to a device, not to a thread, and `Cuda::session` binds that device.
unsafe impl Send for Session {}

impl Cuda {
    pub fn new(context: &Context) -> Result<Self> {
        let mut session = Session {
            cublas: sys::cublas()?,
            cusolver: sys::cusolver()?,
            blas: ptr::null_mut(),
            solver: ptr::null_mut(),
            stream: context.default_stream().clone(),
        };
        context.bind()?;
        let (cublas, cusolver) = (session.cublas, session.cusolver);
        // SAFETY: the pointers are to live handles, and the device is current.
        unsafe {
            session.blas = create(context, |handle| cublas.cublasCreate_v2(handle))?;
            session.solver = create(context, |handle| cusolver.cusolverDnCreate(handle))?;
        }
        session.bind(context.default_stream())?;
        Ok(Self(Mutex::new(session)))
    }

    /// Takes the handles, with their device current on this thread.
    pub fn session(&self) -> Result<MutexGuard<'_, Session>> {
        let session = lock(&self.0);
        session.stream.context().bind()?;
        Ok(session)
    }

    pub fn stream(&self) -> Stream {
        lock(&self.0).stream.clone()
    }

    pub fn raw_solver(&self) -> cusolverDnHandle_t {
        lock(&self.0).solver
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

impl Session {
    /// The libraries keep scratch space in their handles, so work on the new stream must wait for
    /// that on the old one.
    pub fn set_stream(&mut self, stream: &Stream) -> Result<()> {
        let earlier_work = Event::new(stream.context())?;
        earlier_work.record(&self.stream)?;
        stream.wait(&earlier_work)?;
        let previous = self.stream.clone();
        self.bind(stream).inspect_err(|_| drop(self.bind(&previous)))
    }

    fn bind(&mut self, stream: &Stream) -> Result<()> {
        self.stream = stream.clone();
        // SAFETY: the handles are alive, and the stream is their device's and is kept alive here.
        unsafe {
            self.cublas.cublasSetStream_v2(self.blas, stream.as_raw().cast())?;
            Ok(self.cusolver.cusolverDnSetStream(self.solver, stream.as_raw().cast())?)
        }
    }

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
        expect_countable("its workspace's length", len.into())?;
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

impl Drop for Session {
    fn drop(&mut self) {
        // Failures here mean that the context has failed, and then there is nothing to release.
        let _ = self.stream.synchronize();
        // SAFETY: the handles are ours alone and idle, and waiting made their device current.
        unsafe {
            if !self.solver.is_null() {
                let _ = self.cusolver.cusolverDnDestroy(self.solver);
            }
            if !self.blas.is_null() {
                let _ = self.cublas.cublasDestroy_v2(self.blas);
            }
        }
    }
}

impl<D> Strided<D> {
    /// Rows, columns and leading dimension, which came in as these types.
    pub fn sizes(&self) -> (c_int, c_int, c_int) {
        (self.rows as c_int, self.columns as c_int, self.ld as c_int)
    }

    /// The address of each matrix, given the first's.
    pub fn members<T>(&self, first: *mut T) -> impl Iterator<Item = *mut T> {
        (0..self.count).map(move |index| first.wrapping_add(index * self.stride))
    }
}

/// Whether a batch suits the libraries' batched routines. They are made for matrices too small to
/// occupy a GPU one at a time, and are slower than a loop on larger ones.
pub fn is_many_small<D>(a: &Strided<D>) -> bool {
    const LARGEST: usize = 256;
    a.count > 1 && a.rows == a.columns && a.rows <= LARGEST
}

/// Calls the entry point of `T`'s precision. Pointers to `T` are passed with `.cast()`.
macro_rules! by_precision {
    ($ty:ty: $library:expr, $single:ident | $double:ident, $($argument:expr),* $(,)?) => {
        match size_of::<$ty>() {
            4 => $library.$single($($argument),*),
            _ => $library.$double($($argument),*),
        }
    };
}

pub(crate) use by_precision;

macro_rules! option_codes {
    ($($option:ident => $code:ty { $($ours:ident => $theirs:ident),* })*) => {$(
        impl $option {
            /// The option as NVIDIA's libraries number it.
            pub(crate) fn code(self) -> $code {
                match self {
                    $(Self::$ours => <$code>::$theirs),*
                }
            }
        }
    )*};
}

option_codes! {
    Transpose => cublas::cublasOperation_t { No => CUBLAS_OP_N, Yes => CUBLAS_OP_T }
    Side => cublas::cublasSideMode_t { Left => CUBLAS_SIDE_LEFT, Right => CUBLAS_SIDE_RIGHT }
    Triangle => cublas::cublasFillMode_t { Upper => CUBLAS_FILL_MODE_UPPER, Lower => CUBLAS_FILL_MODE_LOWER }
    Eigenvectors => cusolver::cusolverEigMode_t { No => CUSOLVER_EIG_MODE_NOVECTOR, Yes => CUSOLVER_EIG_MODE_VECTOR }
    Diagonal => cublas::cublasDiagType_t { NonUnit => CUBLAS_DIAG_NON_UNIT, Unit => CUBLAS_DIAG_UNIT }
}

/// cuSOLVER counts workspace in an `int`, and lets the count overflow.
pub fn expect_countable(name: &str, value: i64) -> Result<()> {
    if (0..=i32::MAX.into()).contains(&value) {
        return Ok(());
    }
    let requirement = format!("from 0 to {}: the matrix is too large", i32::MAX);
    Err(crate::Error::InvalidArgument {
        routine: "cuSOLVER",
        name: name.into(),
        value,
        requirement,
    })
}
