//! Between typed arrays and [`DynArray`]. Neither side ever sees the other's writes.

use super::{ArrayBase, GpuArray, Storage};
use crate::error::{ArrOgpuErr, Result};
use crate::{DynArray, Element};

/// Nothing is copied.
///
/// ```
/// use gpu_array::{DynArray, GpuArray};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let sum = DynArray::from(module.ones::<f32>(&[2])?) + DynArray::from(module.ones::<u8>(&[2])?);
/// assert_eq!(GpuArray::<f32>::try_from(sum)?.to_vec()?, [2.0, 2.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element> From<GpuArray<T>> for DynArray {
    fn from(array: GpuArray<T>) -> Self {
        array.array.into_shared()
    }
}

/// A copy. If there is no memory for it, the result holds the error.
impl<S: Storage> From<&ArrayBase<S>> for DynArray {
    fn from(array: &ArrayBase<S>) -> Self {
        Self::or_error_array(array.array.computed_copy(), array.array.factory(), array.dtype())
            .into_shared()
    }
}

/// The element type must be `T`. The elements are copied only if another handle shares them, or they are
/// not a whole row-major array.
impl<T: Element> TryFrom<DynArray> for GpuArray<T> {
    type Error = ArrOgpuErr;

    fn try_from(array: DynArray) -> Result<Self> {
        array.check()?;
        if array.dtype() != T::DTYPE {
            let reason = format!("{} was asked for; `cast` converts it", T::DTYPE);
            return Err(ArrOgpuErr::bad_type("GpuArray::try_from", array.dtype(), reason));
        }
        Self::adopt(array)
    }
}
