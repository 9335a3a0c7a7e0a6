//! Owned device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::pool::Block;
use super::{DeviceSlice, DeviceSliceMut};
use crate::internal::BufferExt;
use crate::internal::SliceMutExt;
use crate::{Context, Error, Pod, Result};

/// `len` elements in a device's memory: the device's `Box<[T]>`.
///
/// A buffer orders its own uses across streams: a read waits for the last write, and a write for
/// the readers. It may be dropped while work on it is queued.
///
/// ```
/// use gpu_driver::{Context, DeviceBuffer};
///
/// let context = Context::current()?;
/// let mut buffer = DeviceBuffer::from_slice(&context, &[1u32, 2, 3, 4])?;
/// buffer.slice_mut(1..3)?.zero(context.default_stream())?;
/// assert_eq!(buffer.to_vec()?, [1, 0, 0, 4]);
/// assert!(buffer.copy_to_host(&mut [0; 3]).is_err());
/// # Ok::<(), gpu_driver::Error>(())
/// ```
pub struct DeviceBuffer<T> {
    context: Context,
    /// `None` when there are no bytes to hold.
    block: Option<Block>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> DeviceBuffer<T> {
    /// A buffer of `len` zeros, as [`zeros`](Self::zeros) gives: none is ever uninitialised.
    pub fn new(context: &Context, len: usize) -> Result<Self> {
        Self::zeros(context, len)
    }

    /// A buffer of `len` zeros.
    pub fn zeros(context: &Context, len: usize) -> Result<Self> {
        let mut buffer = Self::scratch(context, len)?;
        buffer.as_slice_mut().zero(context.default_stream())?;
        Ok(buffer)
    }

    /// A copy of `values` on the device.
    pub fn from_slice(context: &Context, values: &[T]) -> Result<Self> {
        let mut buffer = Self::scratch(context, values.len())?;
        buffer.copy_from_host(values)?;
        Ok(buffer)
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

    /// Borrows the whole buffer.
    #[inline]
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        // Aligned for any element type, so that an empty slice can be cast like any other.
        let dangling = std::ptr::without_provenance_mut(64);
        let start = self.block.as_ref().map_or(dangling, |block| block.allocation.start);
        let history = self.block.as_ref().and_then(|block| block.history.as_deref());
        // SAFETY: the block holds `len` elements on this context's device, and `self` is borrowed.
        unsafe { DeviceSlice::from_parts(self.context.clone(), start.cast(), self.len, history) }
    }

    /// Borrows the whole buffer for writing.
    #[inline]
    pub fn as_slice_mut(&mut self) -> DeviceSliceMut<'_, T> {
        // SAFETY: `self` is borrowed exclusively for as long as the result lives.
        unsafe { DeviceSliceMut::assume_exclusive(self.as_slice()) }
    }

    /// Borrows a part of the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>> {
        self.as_slice().slice(range)
    }

    /// Borrows a part of the buffer for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_, T>> {
        self.as_slice_mut().into_slice(range)
    }

    /// Waits for the last write, and fills `values`, which must be of the same length.
    pub fn copy_to_host(&self, values: &mut [T]) -> Result<()> {
        self.as_slice().copy_to_host(values, self.context.default_stream())
    }

    /// Overwrites the buffer with `values`, which must be of the same length.
    pub fn copy_from_host(&mut self, values: &[T]) -> Result<()> {
        let stream = self.context.default_stream();
        self.as_slice_mut().copy_from_host(values, stream)
    }

    /// Waits for the last write, and gives the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().to_vec()
    }
}

impl<T: Pod> BufferExt for DeviceBuffer<T> {
    #[inline]
    fn scratch(context: &Context, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= 64, "device memory is aligned to 64 bytes") };
        let element_size = size_of::<T>();
        let bytes = len.checked_mul(element_size).filter(|&bytes| bytes <= isize::MAX as usize / 2);
        let block = match bytes {
            None => return Err(Error::SizeOverflow { len, element_size }),
            Some(0) => None,
            Some(bytes) => Some(context.pool().take(context, bytes)?),
        };
        Ok(Self { context: context.clone(), block, len, element: PhantomData })
    }

    fn into_bytes(mut self) -> DeviceBuffer<u8> {
        let context = self.context.clone();
        let block = self.block.take();
        let len = self.len * size_of::<T>();
        DeviceBuffer { context, block, len, element: PhantomData }
    }
}

impl<T> Drop for DeviceBuffer<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            self.context.pool().give_back(&self.context, block);
        }
    }
}

impl<T> fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "DeviceBuffer([{}; {}] on {})",
            std::any::type_name::<T>(),
            self.len,
            self.context.device()
        )
    }
}
