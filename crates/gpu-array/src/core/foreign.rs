//! Memory that crosses to or from another library without a copy.

use std::ptr::NonNull;

use super::storage::{Locks, Memory, Storage};
use super::{DynArray, Mode};
use crate::driver::internal::ForeignMemory;
use crate::error::{ArrOgpuErr, Result, counted};
use crate::kernels::{Bytes, BytesMut};
use crate::layout::Layout;
use crate::module::DeviceState;
use crate::{ArrOgpuModule, DType};

impl DynArray {
    /// An array over another library's memory on the module's device. `first` is the element whose
    /// indices are all 0, and the strides count elements. `deleter` is called once nothing uses the
    /// memory, and at once if this fails.
    ///
    /// Its owner may go on writing it between our calls, so work that reads it is never deferred. If
    /// two indices may mean one element, the array is read-only, and [`read_only`](Self::read_only) makes
    /// it so otherwise.
    ///
    /// ```
    /// use gpu_array::{ArrOgpuModule, DType, DynArray, driver::Device};
    ///
    /// let cpu = ArrOgpuModule::on(&Device::cpu())?;
    /// let mut values = vec![1i32, 2, 3, 4];
    /// let last = values.as_mut_ptr().wrapping_add(3).cast();
    /// // SAFETY: the deleter owns the vector, which has all four elements.
    /// let a = unsafe { DynArray::from_raw_parts(&cpu, DType::I32, last, &[4], &[-1], move || drop(values)) }?;
    /// assert_eq!(a.to_vec::<i32>()?, [4, 3, 2, 1]);
    /// # Ok::<(), gpu_array::ArrOgpuErr>(())
    /// ```
    ///
    /// # Safety
    ///
    /// - All the memory from the lowest element to the highest is initialised, on that device, and
    ///   stays so until `deleter` is called. A `bool` is 0 or 1.
    /// - It is writable, or the array is used only through a `read_only` view.
    /// - While one of our calls writes it, nothing else uses it, and while one reads it, nothing else
    ///   writes it. On a GPU that lasts until the module's stream has done the work.
    pub unsafe fn from_raw_parts(
        module: &ArrOgpuModule,
        dtype: DType,
        first: *mut u8,
        shape: &[usize],
        strides: &[isize],
        deleter: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        let (device, layout) = match foreign_layout(module, dtype, first, shape, strides) {
            Ok(found) => found,
            Err(error) => {
                deleter();
                return Err(error);
            }
        };
        let (start, bytes) = match layout.span().len() {
            0 => (NonNull::<u128>::dangling().as_ptr().cast(), 0),
            len => (first.wrapping_sub(layout.offset() * dtype.size()), len * dtype.size()),
        };
        // SAFETY: these are the bytes that the caller vouches for.
        let memory =
            unsafe { ForeignMemory::new(&device.context, start, bytes, Box::new(deleter)) };
        let storage = Storage::with_memory(device, Memory::Foreign(Box::new(memory)));
        let is_writable = !layout.may_overlap_itself();
        Ok(Self { storage, layout, dtype, is_writable, mode: Mode::Shared })
    }

    /// Lends the array's memory to another library, which may read it, and write it if the array is
    /// writable. Whatever is deferred in the array or on it is computed first. The other library must
    /// not use the memory during a call on any array that shares its storage.
    pub fn export(&self) -> Result<Export> {
        self.evaluate()?;
        self.storage.count_export(1);
        let mut export = Export { array: self.clone(), first: std::ptr::null_mut() };
        self.storage.evaluate_readers(usize::MAX)?;
        let locks = Locks::new([], Some(&self.storage));
        let memory = locks.bytes(&self.storage, self.byte_span())?;
        let start = memory.device_ptr(self.device().stream())?.cast_mut();
        let skipped = if self.is_empty() { 0 } else { self.layout.within_span().offset() };
        export.first = start.wrapping_add(skipped * self.dtype.size());
        Ok(export)
    }

    /// An array over a borrowed slice, which is written only if `is_writable`.
    ///
    /// # Safety
    ///
    /// Neither it nor pending work on it is used once the borrow is over. If it is writable, the borrow
    /// is exclusive.
    pub(crate) unsafe fn borrowing(
        bytes: Bytes<'_>,
        dtype: DType,
        shape: &[usize],
        is_writable: bool,
    ) -> Result<Self> {
        let len = bytes.len() / dtype.size();
        if Mode::Typed.checked_len(shape)? != len {
            let reason = format!("the slice has {}", counted(len, "element", "elements"));
            return Err(ArrOgpuErr::bad_shape("from_device_slice", shape, reason));
        }
        let device = DeviceState::of(bytes.context());
        // SAFETY: only the lifetime changes, and the caller keeps to it.
        let bytes = unsafe { std::mem::transmute::<Bytes<'_>, Bytes<'static>>(bytes) };
        let storage =
            Storage::with_memory(device, Memory::Borrowed(std::mem::MaybeUninit::new(bytes)));
        Ok(Self { storage, layout: Layout::dense(shape), dtype, is_writable, mode: Mode::Typed })
    }

    /// The memory from the lowest element to the highest, with no lock.
    ///
    /// # Safety
    ///
    /// Nothing writes it while the result is in use.
    pub(crate) unsafe fn unlocked_bytes(&self) -> Result<Bytes<'_>> {
        self.evaluate()?;
        // SAFETY: that is the caller's promise.
        unsafe { self.storage.bytes(self.byte_span()) }
    }

    /// # Safety
    ///
    /// The array is writable, and nothing else uses its memory while the result is in use.
    pub(crate) unsafe fn unlocked_bytes_mut(&mut self) -> Result<BytesMut<'_>> {
        self.evaluate()?;
        // SAFETY: that is the caller's promise.
        unsafe { self.storage.bytes_mut(self.byte_span()) }
    }

    /// The elements that the whole storage holds.
    pub(crate) fn storage_len(&self) -> usize {
        self.storage.byte_len() / self.dtype.size()
    }
}

fn foreign_layout(
    module: &ArrOgpuModule,
    dtype: DType,
    first: *mut u8,
    shape: &[usize],
    strides: &[isize],
) -> Result<(&'static DeviceState, Layout)> {
    let device = module.state()?;
    let layout = Layout::strided("from_raw_parts", shape, strides)?;
    // A GPU loads a whole element at once.
    let alignment = if device.is_gpu() { dtype.size() } else { dtype.size().min(size_of::<u64>()) };
    let lowest =
        first.addr().checked_sub(layout.offset() * dtype.size()).filter(|&lowest| lowest > 0);
    let fits = lowest
        .is_some_and(|lowest| lowest.checked_add(layout.span().len() * dtype.size()).is_some());
    if layout.len() > 0 && !(fits && first.addr().is_multiple_of(alignment)) {
        let reason =
            format!("{first:p} is not the address of such an array, aligned to {alignment} bytes");
        return Err(ArrOgpuErr::invalid("from_raw_parts", reason));
    }
    Ok((device, layout))
}

/// A loan of an array's memory, from [`DynArray::export`]. While it lives, the memory does, and work
/// that reads it is not deferred.
#[derive(Debug)]
pub struct Export {
    array: DynArray,
    first: *mut u8,
}

// SAFETY: the pointer is only handed out, and the array is `Send` and `Sync`.
unsafe impl Send for Export {}
// SAFETY: as for `Send`.
unsafe impl Sync for Export {}

impl Export {
    /// The array, which has the type, the shape and the strides.
    pub fn array(&self) -> &DynArray {
        &self.array
    }

    /// The device's address of the element whose indices are all 0. On a GPU, its values are there once
    /// the module's stream has done what is queued.
    pub fn as_ptr(&self) -> *mut u8 {
        self.first
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.array.storage.count_export(-1);
    }
}
