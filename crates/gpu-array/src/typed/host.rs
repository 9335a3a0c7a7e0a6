//! Moving elements between the host and an array, and so between devices.

use ndarray::{ArrayD, ArrayRef, Dimension, IxDyn};

use super::metadata::lens;
use super::{ArrayBase, GpuArray, Storage};
use crate::core::{Factory, Mode};
use crate::driver::Device;
use crate::driver::internal::vec_with_capacity;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, DynArray, Element};

/// Arrays from the host's data.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[1i64, 2, 3, 4], &[2, 2])?;
/// let b = module.array_from_ndarray(&gpu_array::ndarray::arr2(&[[1i64, 3], [2, 4]]).t())?;
/// assert_eq!(a.to_ndarray()?, b.to_ndarray()?);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl ArrOgpuModule {
    /// An `f32` array of `shape` with a copy of `values`, which are in row-major order.
    pub fn array_from_vector(&self, values: &[f32], shape: &[u32]) -> Result<GpuArray> {
        self.array_from_slice(values, shape)
    }

    /// An array of `shape` with a copy of `values`, which are in row-major order.
    pub fn array_from_slice<T: Element>(&self, values: &[T], shape: &[u32]) -> Result<GpuArray<T>> {
        self.factory(Mode::Typed)?.upload(values, &lens(shape)).map(GpuArray::wrap)
    }

    /// A copy of an ndarray array or view, in any layout.
    pub fn array_from_ndarray<T: Element, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<GpuArray<T>> {
        self.factory(Mode::Typed)?.upload_ndarray(array).map(GpuArray::wrap)
    }
}

impl Factory {
    pub(crate) fn upload_ndarray<T: Element, D: Dimension>(
        self,
        array: &ArrayRef<T, D>,
    ) -> Result<DynArray> {
        self.mode.checked_len(array.shape())?;
        if let Some(values) = array.as_slice() {
            return self.upload(values, array.shape());
        }
        if let Some(values) = array.t().to_slice() {
            return self.upload(values, array.t().shape())?.transpose()?.computed_copy();
        }
        let mut values = vec_with_capacity(array.len())?;
        values.extend(array.iter().copied());
        self.upload(&values, array.shape())
    }
}

/// Reading on the host. These wait for the work that the elements come from.
///
/// ```
/// use gpu_array::driver::Device;
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[1.0, 2.0, 3.0, 4.0], &[2, 2])?;
/// assert_eq!(a.transpose()?.to_vec()?, [1.0, 3.0, 2.0, 4.0]);
/// assert_eq!(a.to_device(&Device::cpu())?.index(&[1, 0])?.item()?, 3.0);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The elements, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.array.to_vec()
    }

    /// [`to_vec`](Self::to_vec), for those who accept a panic.
    ///
    /// # Panics
    ///
    /// If the device fails or memory runs out.
    pub fn get_heap(&self) -> Vec<T> {
        self.to_vec().unwrap_or_else(|error| panic!("get_heap: {error}"))
    }

    /// The element of an array that has exactly one.
    pub fn item(&self) -> Result<T> {
        self.array.item()
    }

    /// A contiguous copy on `device`. Between two GPUs it passes through the host's memory.
    pub fn to_device(&self, device: &Device) -> Result<GpuArray<T>> {
        self.array.to_device(device).map(GpuArray::wrap)
    }

    /// A copy as an ndarray array. `into_dimensionality` gives that a fixed rank.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        let shape = self.array.shape();
        let array = ArrayD::from_shape_vec(IxDyn(shape), self.to_vec()?);
        array.map_err(|error| ArrOgpuErr::bad_shape("to_ndarray", shape, error.to_string()))
    }
}
