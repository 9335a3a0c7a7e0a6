//! Moving elements between the host and an array, and so between devices.

use ndarray::{ArrayD, ArrayRef, Dimension, IxDyn};

use super::memory::Dense;
use super::storage::Storage;
use super::{ArrayBase, GpuArray};
use crate::driver::Device;
use crate::driver::cpu::zeroed_vec;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{checked_len, narrowed};
use crate::{ArrOgpuModule, Element};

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
        let len = checked_len(shape)?;
        if len as usize != values.len() {
            let reason = format!("it has {len} elements, and {} values were given", values.len());
            return Err(ArrOgpuErr::bad_shape("array_from_slice", shape, reason));
        }
        let site = self.site()?;
        let mut array = Dense::scratch(site, T::DTYPE, shape)?;
        array.memory.bytes_mut()?.copy_from_host(bytemuck::cast_slice(values), site.stream())?;
        Ok(GpuArray::new(array))
    }

    /// A copy of an ndarray array or view, in any layout.
    pub fn array_from_ndarray<T: Element, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<GpuArray<T>> {
        let shape = narrowed(array.shape().iter().map(|&len| len as u64))?;
        if let Some(values) = array.as_slice() {
            return self.array_from_slice(values, &shape);
        }
        if let Some(values) = array.t().to_slice() {
            let reversed: Vec<_> = shape.into_iter().rev().collect();
            return self.array_from_slice(values, &reversed)?.transpose()?.contiguous();
        }
        let mut values = T::from_stored(zeroed_vec(array.len())?);
        values.iter_mut().zip(array.iter()).for_each(|(value, &element)| *value = element);
        self.array_from_slice(&values, &shape)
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
        self.operand().read_as(T::DTYPE, |bytes| Ok(T::from_stored(bytes.cast()?.to_vec()?)))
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
        if self.len() != 1 {
            return Err(ArrOgpuErr::bad_shape(
                "item",
                self.shape(),
                format!("it has {} elements, not one", self.len()),
            ));
        }
        Ok(self.to_vec()?[0])
    }

    /// A contiguous copy on `device`. Between two GPUs it passes through the host's memory.
    pub fn to_device(&self, device: &Device) -> Result<GpuArray<T>> {
        let site = ArrOgpuModule::on(device)?.site()?;
        if self.module().device()? == device {
            return self.contiguous();
        }
        let mut copy = Dense::scratch(site, T::DTYPE, self.shape())?;
        self.operand().read_as(T::DTYPE, |bytes| {
            let mut target = copy.memory.bytes_mut()?;
            Ok(match (bytes.as_host(), target.reborrow().into_host()) {
                (_, Some(target)) => bytes.copy_to_host(target, bytes.context().default_stream()),
                (Some(bytes), None) => target.copy_from_host(bytes, site.stream()),
                (None, None) => target.copy_from_host(&bytes.to_vec()?, site.stream()),
            }?)
        })?;
        Ok(GpuArray::new(copy))
    }

    /// A copy as an ndarray array. `into_dimensionality` gives that a fixed rank.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        let shape: Vec<_> = self.shape().iter().map(|&len| len as usize).collect();
        let array = ArrayD::from_shape_vec(IxDyn(&shape), self.to_vec()?);
        array.map_err(|error| ArrOgpuErr::bad_shape("to_ndarray", self.shape(), error.to_string()))
    }
}
