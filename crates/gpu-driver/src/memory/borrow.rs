//! Lets a routine take a whole buffer or a borrowed part of one alike.

use super::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use crate::Pod;

/// Device memory that can be read: a [`DeviceBuffer`], or a slice of one.
pub trait DeviceMemory<T> {
    /// Whether this is all of a buffer.
    #[doc(hidden)]
    const WHOLE: bool = false;

    /// Borrows all of the elements.
    fn device_slice(&self) -> DeviceSlice<'_, T>;
}

/// Device memory that can be written.
pub trait DeviceMemoryMut<T>: DeviceMemory<T> {
    /// Borrows all of the elements for writing.
    fn device_slice_mut(&mut self) -> DeviceSliceMut<'_, T>;
}

impl<T: Pod> DeviceMemory<T> for DeviceBuffer<T> {
    const WHOLE: bool = true;

    fn device_slice(&self) -> DeviceSlice<'_, T> {
        self.as_slice()
    }
}

impl<T: Pod> DeviceMemoryMut<T> for DeviceBuffer<T> {
    fn device_slice_mut(&mut self) -> DeviceSliceMut<'_, T> {
        self.as_slice_mut()
    }
}

impl<T: Pod> DeviceMemory<T> for DeviceSlice<'_, T> {
    fn device_slice(&self) -> DeviceSlice<'_, T> {
        self.clone()
    }
}

impl<T: Pod> DeviceMemory<T> for DeviceSliceMut<'_, T> {
    fn device_slice(&self) -> DeviceSlice<'_, T> {
        self.as_slice()
    }
}

impl<T: Pod> DeviceMemoryMut<T> for DeviceSliceMut<'_, T> {
    fn device_slice_mut(&mut self) -> DeviceSliceMut<'_, T> {
        self.reborrow()
    }
}
