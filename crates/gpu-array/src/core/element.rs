//! Single elements, read and written without a view of each.

use super::{DynArray, Operand};
use crate::Scalar;
use crate::dtype::with_size;
use crate::error::Result;
use crate::layout::advance;

/// One element at a time. A negative index counts from the end.
///
/// ```
/// # use gpu_array::{DType, DynArray, Scalar};
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::zeros(&module, &[2, 3], DType::I32)?;
/// a.set(&[1, -1], 7)?;
/// assert_eq!(a.get(&[1, 2])?, Scalar::Int(7));
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The element at `index`, which has an entry for each axis. On a GPU this waits for the device.
    #[inline]
    pub fn get(&self, index: &[i64]) -> Result<Scalar> {
        match (self.storage.try_read(), self.first_byte(index)) {
            (Some(reading), Some(first)) => {
                Ok(Scalar::from_bytes(self.dtype, &reading.bytes()[first..]))
            }
            (reading, _) => {
                drop(reading);
                self.index(index)?.item_through_copy()
            }
        }
    }

    /// [`assign`](Self::assign)s `value` to the element, or the elements, at `index`.
    #[inline]
    pub fn set<'a>(&self, index: &[i64], value: impl Into<Operand<'a>>) -> Result<()> {
        let value = value.into();
        if self.try_set_directly(index, &value).is_some() {
            Ok(())
        } else {
            self.index(index)?.assign(value)
        }
    }

    #[inline]
    fn try_set_directly(&self, index: &[i64], value: &Operand<'_>) -> Option<()> {
        let words = value.to_words(self.dtype)?;
        let first = self.first_byte(index)?;
        if !self.is_writable {
            return None;
        }
        let mut writing = self.storage.try_write()?;
        // SAFETY: the array is writable, and nothing is read.
        let element = &mut unsafe { writing.bytes_mut() }[first..];
        with_size!(self.dtype.size(), T => {
            element[..size_of::<T>()].copy_from_slice(&bytemuck::bytes_of(&words)[..size_of::<T>()]);
        });
        Some(())
    }

    /// Where the element at `index` starts in the storage, if there is one.
    #[inline(always)]
    fn first_byte(&self, index: &[i64]) -> Option<usize> {
        let mut offset = self.layout.offset();
        for (&index, (len, stride)) in index.iter().zip(self.layout.axes()) {
            let position = usize::try_from(if index < 0 { index + len as i64 } else { index }).ok();
            offset = advance(offset, stride, position.filter(|&position| position < len)?);
        }
        (index.len() == self.dim()).then(|| offset * self.dtype.size())
    }
}
