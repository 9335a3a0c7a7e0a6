//! Makes arrays on a device, for the operations to fill.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::storage::{MAX_INLINE_BYTES, Memory, Storage};
use super::{DynArray, Mode};
use crate::driver::internal::BufferExt;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Pod};
use crate::error::{ArrOgpuErr, Result, counted};
use crate::kernels::BytesMut;
use crate::layout::{Layout, len_of};
use crate::module::DeviceState;
use crate::{ArrOgpuModule, DType, Element};

/// A device, and the mode of the arrays that are made on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factory {
    pub device: &'static DeviceState,
    pub mode: Mode,
}

/// A new row-major array that nothing shares yet, and so is written without a lock.
#[derive(Debug)]
pub(crate) struct Dense {
    pub factory: Factory,
    pub dtype: DType,
    pub layout: Layout,
    pub buffer: DeviceBuffer<u8>,
}

impl ArrOgpuModule {
    pub(crate) fn factory(&self, mode: Mode) -> Result<Factory> {
        Ok(Factory { device: self.state()?, mode })
    }
}

impl Factory {
    /// A new array with arbitrary contents, like `np.empty`. The caller writes every element.
    #[inline]
    pub fn dense(self, dtype: DType, shape: &[usize]) -> Result<Dense> {
        let bytes = self.mode.checked_len(shape)?.saturating_mul(dtype.size());
        let buffer = DeviceBuffer::scratch(&self.device.context, bytes)?;
        Ok(Dense { factory: self, dtype, layout: Layout::dense(shape), buffer })
    }

    /// A new host array whose bytes `fill` writes. `None` if it cannot be made.
    #[inline(always)]
    pub fn filled(
        self,
        dtype: DType,
        shape: &[usize],
        fill: impl FnOnce(&mut [u8]),
    ) -> Option<DynArray> {
        let storage = self.filled_storage(len_of(shape) * dtype.size(), fill)?;
        Some(self.array_over(storage, dtype, shape))
    }

    /// The storage of a [`filled`](Self::filled) array.
    #[inline(always)]
    pub(super) fn filled_storage(
        self,
        bytes: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Option<Arc<Storage>> {
        let context = &self.device.context;
        if bytes <= MAX_INLINE_BYTES && !context.device().is_gpu() {
            return Some(Storage::inline(self.device, bytes, fill));
        }
        let mut buffer = DeviceBuffer::scratch(context, bytes).ok()?;
        fill(buffer.as_slice_mut().into_host()?);
        Some(Storage::with_memory(self.device, Memory::Owned(buffer)))
    }

    /// The row-major array that takes up all of `storage`.
    #[inline(always)]
    pub(super) fn array_over(
        self,
        storage: Arc<Storage>,
        dtype: DType,
        shape: &[usize],
    ) -> DynArray {
        DynArray {
            storage,
            layout: Layout::dense(shape),
            dtype,
            is_writable: true,
            mode: self.mode,
        }
    }

    pub fn zeroed(self, dtype: DType, shape: &[usize]) -> Result<Dense> {
        let mut dense = self.dense(dtype, shape)?;
        dense.bytes_mut().zero(self.device.stream())?;
        Ok(dense)
    }

    /// A copy of the host's `values`, which are in row-major order.
    pub fn upload<T: Element>(self, values: &[T], shape: &[usize]) -> Result<DynArray> {
        self.upload_bytes(T::DTYPE, bytemuck::cast_slice(values), shape)
    }

    pub fn upload_bytes(self, dtype: DType, bytes: &[u8], shape: &[usize]) -> Result<DynArray> {
        let len = self.mode.checked_len(shape)?;
        let given = bytes.len() / dtype.size();
        if len != given {
            let reason = format!(
                "it has {}, and {} given",
                counted(len, "element", "elements"),
                counted(given, "value was", "values were")
            );
            return Err(ArrOgpuErr::bad_shape("array_from_slice", shape, reason));
        }
        let mut dense = self.dense(dtype, shape)?;
        dense.bytes_mut().copy_from_host(bytes, self.device.stream())?;
        Ok(dense.finish())
    }

    /// Turns `array` into a result of this factory's mode: computed, row-major, and the only owner
    /// of its memory. It is copied only if it is not all of that already.
    pub fn adopt(self, array: DynArray) -> Result<DynArray> {
        self.mode.checked_len(array.layout()?.shape())?;
        if Arc::strong_count(&array.storage) == 1 {
            // Synchronises with the drops of other threads' handles, as `Arc::get_mut` does.
            fence(Ordering::Acquire);
            array.evaluate()?;
            let fills_storage = array.len() * array.dtype.size() == array.storage.byte_len();
            if fills_storage
                && array.is_contiguous()
                && array.storage.is_owned()
                && array.is_writable
            {
                return Ok(DynArray {
                    layout: Layout::dense(array.shape()),
                    mode: self.mode,
                    ..array
                });
            }
        }
        Ok(DynArray { mode: self.mode, ..array.computed_copy()? })
    }
}

impl Dense {
    #[inline]
    pub fn bytes_mut(&mut self) -> BytesMut<'_> {
        self.buffer.as_slice_mut()
    }

    pub fn slice<T: Pod>(&self) -> Result<DeviceSlice<'_, T>> {
        Ok(self.buffer.as_slice().cast()?)
    }

    pub fn slice_mut<T: Pod>(&mut self) -> Result<DeviceSliceMut<'_, T>> {
        Ok(self.bytes_mut().cast()?)
    }

    /// Turns the buffer into an array that can be shared.
    #[inline]
    pub fn finish(self) -> DynArray {
        let Self { factory: Factory { device, mode }, dtype, layout, buffer } = self;
        let storage = Storage::with_memory(device, Memory::Owned(buffer));
        DynArray { storage, layout, dtype, is_writable: true, mode }
    }
}
