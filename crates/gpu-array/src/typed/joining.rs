//! New typed arrays from several, or from one that is repeated, shifted or padded.

use super::contract::as_dyn_array;
use super::metadata::lens;
use super::{AbleElementWise, ArrayBase, GpuArray, Storage};
use crate::error::Result;
use crate::{Arithmetic, DynArray, Element, Padding};

/// Joins arrays end to end along `axis`. Their other lengths must agree.
///
/// To mix arrays and views, take a view of each array.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let (a, b) = (module.arange(0, 2, 1)?, module.arange(7, 9, 1)?);
/// assert_eq!(gpu_array::concatenate(&[&a, &b], 0)?.to_vec()?, [0, 1, 7, 8]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[doc(alias = "concat")]
pub fn concatenate<T: Element, A: AbleElementWise<T> + ?Sized>(
    arrays: &[&A],
    axis: u32,
) -> Result<GpuArray<T>> {
    GpuArray::adopt(DynArray::concatenate(&handles(arrays), axis as isize)?)
}

/// Joins arrays of one shape along a new axis at position `axis`.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let (a, b) = (module.arange(0, 2, 1)?, module.arange(7, 9, 1)?);
/// assert_eq!(gpu_array::stack(&[&a, &b], 1)?.to_vec()?, [0, 7, 1, 8]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn stack<T: Element, A: AbleElementWise<T> + ?Sized>(
    arrays: &[&A],
    axis: u32,
) -> Result<GpuArray<T>> {
    GpuArray::adopt(DynArray::stack(&handles(arrays), axis as isize)?)
}

pub(super) fn handles<T, A: AbleElementWise<T> + ?Sized>(arrays: &[&A]) -> Vec<DynArray> {
    arrays.iter().map(|&array| as_dyn_array(array).into_owned()).collect()
}

/// Copies that repeat, shift or pad the elements.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[1, 4, 9], &[3])?;
/// assert_eq!(a.repeat(2, 0)?.to_vec()?, [1, 1, 4, 4, 9, 9]);
/// assert_eq!(a.tile(&[2])?.to_vec()?, [1, 4, 9, 1, 4, 9]);
/// assert_eq!(a.roll(1, 0)?.to_vec()?, [9, 1, 4]);
/// assert_eq!(a.diff(0)?.to_vec()?, [3, 5]);
/// assert_eq!(a.pad(&[(1, 2)], gpu_array::Padding::Constant(0))?.to_vec()?, [0, 1, 4, 9, 0, 0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// Each entry of `axis`, `count` times in a row.
    pub fn repeat(&self, count: u32, axis: u32) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.repeat(count as usize, axis as isize)?)
    }

    /// Entry `i` of `axis`, `counts[i]` times in a row.
    pub fn repeat_each<A: AbleElementWise<u32> + ?Sized>(
        &self,
        counts: &A,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.repeat_each(&self.array.operand_array(counts), axis as isize)?)
    }

    /// The whole array, `counts[i]` times along axis `i`. The shorter of the two lists is filled out
    /// with leading ones.
    pub fn tile(&self, counts: &[u32]) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.tile(&lens(counts))?)
    }

    /// The elements moved `shift` places along `axis`, those that fall off one end coming in at the other.
    pub fn roll(&self, shift: i64, axis: u32) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.roll(shift, axis as isize)?)
    }

    /// The difference from each entry of `axis` to the next.
    pub fn diff(&self, axis: u32) -> Result<GpuArray<T>>
    where
        T: Arithmetic,
    {
        GpuArray::adopt(self.array.diff(axis as isize)?)
    }

    /// A copy with a border. `widths` has the entries before and after for each axis, or one pair for all.
    pub fn pad(&self, widths: &[(u32, u32)], padding: Padding<T>) -> Result<GpuArray<T>> {
        let widths: Vec<_> =
            widths.iter().map(|&(before, after)| (before as usize, after as usize)).collect();
        GpuArray::adopt(self.array.pad(&widths, padding.untyped())?)
    }
}
