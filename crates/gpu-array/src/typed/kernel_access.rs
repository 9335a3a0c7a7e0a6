//! An array's memory as the driver and the solver take it, for running one's own code on it.

use super::{ArrayBase, GpuArray, Storage, StorageMut};
use crate::core::{Dense, Factory, Mode};
use crate::driver::internal::BufferExt;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Pod};
use crate::error::{ArrOgpuErr, Result};
use crate::layout::Layout;
use crate::module::DeviceState;
use crate::{DynArray, Element};

fn expect_contiguous(array: &DynArray) -> Result<()> {
    if array.layout()?.is_contiguous() {
        return Ok(());
    }
    let strides = array.strides();
    let reason = format!(
        "with the strides {strides:?} it is not contiguous; `contiguous()` gives a copy that is"
    );
    Err(ArrOgpuErr::bad_shape("as_device_slice", array.shape(), reason))
}

/// Access for a [`Kernel`](crate::driver::Kernel) or a [`solver`](crate::solver) routine.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let mut a = module.zeros::<f32>(&[2, 2])?;
/// let stream = module.context()?.default_stream();
/// a.index_mut(&[1])?.as_device_slice_mut()?.copy_from_host(&[3.0, 4.0], stream)?;
/// assert_eq!(a.as_device_slice()?.to_vec()?, [0.0, 0.0, 3.0, 4.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element + Pod, S: Storage<Element = T>> ArrayBase<S> {
    /// The memory of a contiguous array or view.
    pub fn as_device_slice(&self) -> Result<DeviceSlice<'_, T>> {
        expect_contiguous(&self.array)?;
        // SAFETY: writing a typed array takes an exclusive borrow, which this one rules out.
        Ok(unsafe { self.array.unlocked_bytes() }?.cast()?)
    }

    /// The memory of a contiguous array or view, for writing.
    pub fn as_device_slice_mut(&mut self) -> Result<DeviceSliceMut<'_, T>>
    where
        S: StorageMut,
    {
        expect_contiguous(&self.array)?;
        // SAFETY: the borrow is exclusive, so no view or expression of the array can be used.
        Ok(unsafe { self.array.unlocked_bytes_mut() }?.cast()?)
    }
}

impl<T: Element + Pod> GpuArray<T> {
    /// Takes over a buffer as a one-dimensional array on the buffer's device. Nothing is copied.
    pub fn from_buffer(buffer: DeviceBuffer<T>) -> Result<Self> {
        let factory = Factory { device: DeviceState::of(buffer.context()), mode: Mode::Typed };
        let layout = Layout::dense(&[Mode::Typed.checked_len(&[buffer.len()])?]);
        Ok(Self::wrap(
            Dense { factory, dtype: T::DTYPE, layout, buffer: buffer.into_bytes() }.finish(),
        ))
    }
}
