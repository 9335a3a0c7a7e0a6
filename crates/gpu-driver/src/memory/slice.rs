//! Borrowed device memory.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::DeviceBuffer;
use super::history::StreamHistory;
use crate::internal::ContextExt;
use crate::internal::SliceExt;
use crate::internal::SliceMutExt;
use crate::{Context, Error, Pod, Result, Stream, cpu};

/// Borrowed elements in a device's memory: the device's `&[T]`.
///
/// An ordinary slice converts into one on the CPU device, without a copy.
#[derive(Clone, Debug)]
pub struct DeviceSlice<'a, T> {
    context: Context,
    start: *mut T,
    len: usize,
    history: Option<&'a StreamHistory>,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared borrow of plain data, and the history has its own lock.
unsafe impl<T: Sync> Send for DeviceSlice<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for DeviceSlice<'_, T> {}

impl<'a, T: Pod> DeviceSlice<'a, T> {
    /// # Safety
    ///
    /// `start` is aligned and has `len` initialised elements of the context's device behind it, which
    /// nothing else writes during `'a`. On a GPU, `history` is that of their block.
    #[inline]
    pub(super) unsafe fn from_parts(
        context: Context,
        start: *mut T,
        len: usize,
        history: Option<&'a StreamHistory>,
    ) -> Self {
        Self { context, start, len, history, borrow: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context that the memory belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// A part of the slice.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::OutOfRange { start, end, len: self.len });
        }
        Ok(Self { start: self.start.wrapping_add(start), len: end - start, ..self.clone() })
    }

    /// The same bytes as elements of another type, if their size and alignment allow.
    #[inline]
    pub fn cast<U: Pod>(&self) -> Result<DeviceSlice<'a, U>> {
        let start = self.start.cast::<U>();
        let bytes = self.bytes();
        match bytes.checked_rem(size_of::<U>()) {
            // SAFETY: the bytes are aligned for `U` and hold a whole number of them, and any are valid.
            Some(0) if start.is_aligned() => Ok(unsafe {
                DeviceSlice::from_parts(
                    self.context.clone(),
                    start,
                    bytes / size_of::<U>(),
                    self.history,
                )
            }),
            _ => Err(Error::BadCast {
                bytes,
                address: start.addr(),
                target: std::any::type_name::<U>(),
            }),
        }
    }

    /// The elements themselves if they are on the CPU; `None` on a GPU.
    #[inline]
    pub fn as_host(&self) -> Option<&'a [T]> {
        if self.context.device().is_gpu() {
            return None;
        }
        // SAFETY: on the CPU the pointer is the host's, and `from_parts` gives the rest.
        Some(unsafe { std::slice::from_raw_parts(self.start, self.len) })
    }

    /// The device's address of the elements, for work that reads them on `stream`.
    ///
    /// The stream is made to wait for the last write. Queue the work before this borrow ends, and
    /// later writes, and the memory's next owner, will wait for it.
    #[inline]
    pub fn device_ptr(&self, stream: &Stream) -> Result<*const T> {
        stream.context().check_same_device(&self.context)?;
        if let Some(history) = self.history {
            history.read(stream)?;
        }
        Ok(self.start)
    }

    /// Fills `values`, which must be of the same length, through `stream`, and waits for that.
    pub fn copy_to_host(&self, values: &mut [T], stream: &Stream) -> Result<()> {
        same_length(self.len, values.len())?;
        let from = self.device_ptr(stream)?;
        if self.bytes() == 0 {
            return Ok(());
        }
        // SAFETY: the lengths agree, and `device_ptr` checked the device and ordered the read.
        unsafe {
            self.context.backend().download(
                from.cast(),
                bytemuck::cast_slice_mut(values),
                stream.handle(),
            )
        }
    }

    /// Waits for the last write, and gives the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = cpu::zeroed_vec(self.len)?;
        self.copy_to_host(&mut values, self.context.default_stream())?;
        Ok(values)
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }
}

impl<T: Pod> SliceExt<T> for DeviceSlice<'_, T> {
    #[inline]
    unsafe fn from_host_parts(cpu: &Context, elements: *mut [T]) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::from_parts(cpu.clone(), elements.cast(), elements.len(), None) }
    }

    #[inline]
    fn address(&self) -> usize {
        self.start.addr()
    }
}

/// Exclusively borrowed elements in a device's memory: the device's `&mut [T]`.
#[derive(Debug)]
pub struct DeviceSliceMut<'a, T>(DeviceSlice<'a, T>, PhantomData<&'a mut [T]>);

impl<'a, T: Pod> DeviceSliceMut<'a, T> {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The context that the memory belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Borrows the elements for reading.
    #[inline]
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        self.0.clone()
    }

    /// Borrows the elements again for a shorter time, so that this slice can be used afterwards.
    #[inline]
    pub fn reborrow(&mut self) -> DeviceSliceMut<'_, T> {
        DeviceSliceMut(self.0.clone(), PhantomData)
    }

    /// A part of the slice.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self(self.0.slice(range)?, PhantomData))
    }

    /// The same bytes as elements of another type, if their size and alignment allow.
    #[inline]
    pub fn cast<U: Pod>(self) -> Result<DeviceSliceMut<'a, U>> {
        Ok(DeviceSliceMut(self.0.cast()?, PhantomData))
    }

    /// The elements themselves if they are on the CPU; `None` on a GPU.
    #[inline]
    pub fn into_host(self) -> Option<&'a mut [T]> {
        if self.context().device().is_gpu() {
            return None;
        }
        // SAFETY: on the CPU the pointer is the host's, and the borrow is exclusive.
        Some(unsafe { std::slice::from_raw_parts_mut(self.0.start, self.0.len) })
    }

    /// The device's address of the elements, for work that writes them on `stream`.
    ///
    /// The stream is made to wait for every earlier use. Queue the work before using the elements
    /// in any other way, and later uses will wait for it.
    #[inline]
    pub fn device_ptr_mut(&mut self, stream: &Stream) -> Result<*mut T> {
        stream.context().check_same_device(self.context())?;
        if let Some(history) = self.0.history {
            history.write(stream)?;
        }
        Ok(self.0.start)
    }

    /// Queues a copy of `values`, which must be of the same length. They may be changed as soon as
    /// this returns.
    pub fn copy_from_host(&mut self, values: &[T], stream: &Stream) -> Result<()> {
        same_length(values.len(), self.len())?;
        let Some(to) = self.destination(stream)? else { return Ok(()) };
        // SAFETY: the lengths agree, and `destination` checked the device and ordered the write.
        unsafe {
            self.context().backend().upload(bytemuck::cast_slice(values), to, stream.handle())
        }
    }

    /// Queues a copy of `source`, which must be of the same length and on the same device.
    pub fn copy_from<'s>(
        &mut self,
        source: impl Into<DeviceSlice<'s, T>>,
        stream: &Stream,
    ) -> Result<()> {
        let source = source.into();
        same_length(source.len, self.len())?;
        let from = source.device_ptr(stream)?;
        let Some(to) = self.destination(stream)? else { return Ok(()) };
        // SAFETY: as for `copy_from_host`; an exclusive borrow cannot overlap the source.
        unsafe { self.context().backend().copy(from.cast(), to, source.bytes(), stream.handle()) }
    }

    /// Queues setting every byte to zero.
    pub fn zero(&mut self, stream: &Stream) -> Result<()> {
        let Some(to) = self.destination(stream)? else { return Ok(()) };
        // SAFETY: the bytes are this slice's, and `destination` checked the device and ordered the write.
        unsafe { self.context().backend().zero(to, self.0.bytes(), stream.handle()) }
    }

    /// Orders a write on `stream` and gives its address, or `None` when there is nothing to write.
    fn destination(&mut self, stream: &Stream) -> Result<Option<*mut u8>> {
        let start = self.device_ptr_mut(stream)?;
        Ok(if self.0.bytes() == 0 { None } else { Some(start.cast()) })
    }
}

impl<'a, T: Pod> SliceMutExt<'a, T> for DeviceSliceMut<'a, T> {
    #[inline]
    unsafe fn assume_exclusive(slice: DeviceSlice<'a, T>) -> Self {
        Self(slice, PhantomData)
    }
}

fn same_length(from: usize, to: usize) -> Result<()> {
    if from == to { Ok(()) } else { Err(Error::LengthMismatch { from, to }) }
}

impl<'a, T: Pod> From<&'a [T]> for DeviceSlice<'a, T> {
    fn from(values: &'a [T]) -> Self {
        // SAFETY: host memory is the CPU device's, and it is borrowed for `'a`.
        unsafe { Self::from_parts(Context::cpu(), values.as_ptr().cast_mut(), values.len(), None) }
    }
}

impl<'a, T: Pod> From<&'a mut [T]> for DeviceSliceMut<'a, T> {
    fn from(values: &'a mut [T]) -> Self {
        // SAFETY: host memory is the CPU device's, and it is borrowed exclusively for `'a`.
        unsafe {
            Self::assume_exclusive(DeviceSlice::from_parts(
                Context::cpu(),
                values.as_mut_ptr(),
                values.len(),
                None,
            ))
        }
    }
}

impl<'a, T: Pod> From<&'a DeviceBuffer<T>> for DeviceSlice<'a, T> {
    fn from(buffer: &'a DeviceBuffer<T>) -> Self {
        buffer.as_slice()
    }
}

impl<'a, T: Pod> From<&'a mut DeviceBuffer<T>> for DeviceSliceMut<'a, T> {
    fn from(buffer: &'a mut DeviceBuffer<T>) -> Self {
        buffer.as_slice_mut()
    }
}

impl<'a, T: Pod> From<&'a mut DeviceSliceMut<'_, T>> for DeviceSliceMut<'a, T> {
    fn from(slice: &'a mut DeviceSliceMut<'_, T>) -> Self {
        slice.reborrow()
    }
}

impl<'a, T: Pod> From<&DeviceSlice<'a, T>> for DeviceSlice<'a, T> {
    fn from(slice: &Self) -> Self {
        slice.clone()
    }
}
