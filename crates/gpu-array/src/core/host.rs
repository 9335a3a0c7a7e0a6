//! Moving elements between the host and an array, and so between devices.

use super::{DynArray, Factory, Mode};
use crate::driver::Device;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::MAX_RANK;
use crate::{ArrOgpuModule, Element, Scalar};

/// Reading waits for the work that the elements come from.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[1u8, 2, 3, 4], &[2, 2])?;
/// assert_eq!(a.transpose()?.to_vec::<u8>()?, [1, 3, 2, 4]);
/// assert_eq!(a.max(..)?.item::<f64>()?, 4.0);
/// assert!(a.to_vec::<i8>().is_err());
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// An array of `shape` with a copy of `values`, which are in row-major order.
    pub fn from_slice<T: Element>(
        module: &ArrOgpuModule,
        values: &[T],
        shape: &[usize],
    ) -> Result<Self> {
        module.factory(Mode::Shared)?.upload(values, shape)
    }

    /// The elements, in row-major order. `T` is their type, or one that they [can be cast](crate::DType::can_cast)
    /// to safely.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.check()?;
        if !self.dtype.can_cast(T::DTYPE) {
            let reason = format!("not all its values are also {}; `cast` converts them", T::DTYPE);
            return Err(ArrOgpuErr::bad_type("to_vec", self.dtype, reason));
        }
        let stored =
            Self::read([&self.packed(T::DTYPE)?], |[bytes]| Ok(bytes.cast()?.to_vec()?))?;
        Ok(stored.into_iter().map(T::from_stored).collect())
    }

    /// The element of an array that has exactly one, as in [`to_vec`](Self::to_vec).
    pub fn item<T: Element>(&self) -> Result<T> {
        self.expect_one_element()?;
        Ok(self.to_vec()?[0])
    }

    /// The element of an array that has exactly one, whatever its type.
    pub fn to_scalar(&self) -> Result<Scalar> {
        self.expect_one_element()?;
        self.get(&[0; MAX_RANK][..self.dim()])
    }

    pub(super) fn item_through_copy(&self) -> Result<Scalar> {
        self.expect_one_element()?;
        Ok(Scalar::from_bytes(self.dtype, &self.to_bytes()?))
    }

    /// The bytes of the elements, in row-major order.
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        Self::read([&self.packed(self.dtype)?], |[bytes]| Ok(bytes.to_vec()?))
    }

    fn expect_one_element(&self) -> Result<()> {
        match self.layout()?.len() {
            1 => Ok(()),
            len => Err(ArrOgpuErr::bad_shape(
                "item",
                self.shape(),
                format!("it has {len} elements, not one"),
            )),
        }
    }

    /// A contiguous copy on `device`. Between two GPUs it passes through the host's memory.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        self.copy_to(ArrOgpuModule::on(device)?.factory(self.mode)?)
    }

    pub(crate) fn copy_to(&self, factory: Factory) -> Result<Self> {
        if std::ptr::eq(self.device(), factory.device) {
            return factory.adopt(self.clone());
        }
        let mut copy = factory.dense(self.dtype, self.layout()?.shape())?;
        Self::read([&self.packed(self.dtype)?], |[bytes]| {
            let mut target = copy.bytes_mut();
            Ok(match (bytes.as_host(), target.reborrow().into_host()) {
                (_, Some(target)) => bytes.copy_to_host(target, self.device().stream()),
                (Some(bytes), None) => target.copy_from_host(bytes, factory.device.stream()),
                (None, None) => target.copy_from_host(&bytes.to_vec()?, factory.device.stream()),
            }?)
        })?;
        Ok(copy.finish())
    }
}
