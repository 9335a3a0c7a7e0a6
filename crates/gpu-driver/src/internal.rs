//! What the layers above need beyond the public API. It may change in any release.
//!
//! The traits add methods to the public types, and each is implemented beside its type.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use crate::cpu::{Aligned, bytes, simd, streaming, threads, vec_with_capacity, zeroed_vec};
pub use crate::cuda::{Current, has_opened_a_gpu};
pub use crate::memory::ForeignMemory;
use crate::{Context, Device, DeviceBuffer, DeviceSlice, Result};

/// Locks a mutex whose data no panic can leave half changed, so that poison may be ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// More methods of [`Context`].
pub trait ContextExt: Sized {
    /// Like [`Context::new`], but it leaves the user's current context as it is.
    fn of(device: &Device) -> Result<Self>;

    /// Like [`Context::bind`], but only until the guard is dropped. The CPU needs no guard.
    fn enter(&self) -> Result<Option<Current>>;

    /// Fails unless `other` is on this device.
    fn check_same_device(&self, other: &Self) -> Result<()>;
}

/// More methods of [`Kernel`](crate::Kernel).
pub trait KernelExt: Sized {
    /// Compiles one of our own kernels. `key` starts with a letter and determines the source and the
    /// name, so `source` is called only for a new key. Multiplications and additions are not fused,
    /// so they round as on the CPU.
    fn cached(
        context: &Context,
        key: &[u8],
        name: &str,
        source: impl Fn() -> String,
    ) -> Result<Self>;
}

/// More methods of [`DeviceBuffer`].
pub trait BufferExt: Sized {
    /// A buffer that holds whatever its memory last held, for a layer that writes all of it next.
    ///
    /// Reading it first gives arbitrary values, but is sound: the CPU's memory starts as zeros, a
    /// GPU's reaches Rust only as a copy that the driver wrote, and any bytes are a valid element.
    fn scratch(context: &Context, len: usize) -> Result<Self>;

    /// The same memory, as bytes.
    fn into_bytes(self) -> DeviceBuffer<u8>;
}

/// More methods of [`DeviceSlice`].
pub trait SliceExt<T> {
    /// Host memory that is not borrowed through a reference, and so may be written later.
    ///
    /// # Safety
    ///
    /// `cpu` is the CPU's context. The `elements` are aligned and initialised, and nothing else
    /// writes them while the result is in use.
    unsafe fn from_host_parts(cpu: &Context, elements: *mut [T]) -> Self;

    /// Where the elements start, to compare or to test for alignment. It makes no stream wait.
    fn address(&self) -> usize;
}

/// More methods of [`DeviceSliceMut`](crate::DeviceSliceMut).
pub trait SliceMutExt<'a, T> {
    /// For a layer that keeps readers and writers apart by itself.
    ///
    /// # Safety
    ///
    /// The elements are writable, and nothing else uses their block during `'a`.
    unsafe fn assume_exclusive(slice: DeviceSlice<'a, T>) -> Self;
}
