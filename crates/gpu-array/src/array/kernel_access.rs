//! An array's memory as the driver and the solver take it, for running one's own code on it.

use super::memory::{Dense, Memory};
use super::storage::{Storage, StorageMut};
use super::{ArrayBase, GpuArray};
use crate::Element;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Pod};
use crate::error::{ArrOgpuErr, Result};
use crate::layout::Layout;
use crate::module::Site;

fn scattered(layout: &Layout) -> ArrOgpuErr {
    let reason = format!(
        "with the strides {:?} it is not contiguous; `contiguous()` gives a copy that is",
        layout.stride()
    );
    ArrOgpuErr::bad_shape("as_device_slice", layout.shape(), reason)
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
        Ok(self.operand().contiguous_bytes()?.ok_or_else(|| scattered(&self.layout))?.cast()?)
    }

    /// The memory of a contiguous array or view, for writing.
    pub fn as_device_slice_mut(&mut self) -> Result<DeviceSliceMut<'_, T>>
    where
        S: StorageMut,
    {
        if !self.is_contiguous() {
            return Err(scattered(&self.layout));
        }
        Ok(self.contiguous_bytes_mut()?.cast()?)
    }
}

impl<T: Element + Pod> GpuArray<T> {
    /// Takes over a buffer as a one-dimensional array on the buffer's device. Nothing is copied.
    pub fn from_buffer(buffer: DeviceBuffer<T>) -> Result<Self> {
        let layout = Layout::dense(&crate::layout::narrowed([buffer.len() as u64])?);
        let memory = Memory::new(Site::of(buffer.context()), T::DTYPE, buffer.into_bytes());
        Ok(Self::new(Dense { memory, layout }))
    }
}
