//! The distinct values of an array, found by sorting it.

use crate::error::Result;
use crate::reduce::Fold;
use crate::{ArrayBase, Element, GpuArray, Storage, s};

/// The result of [`unique`](ArrayBase::unique).
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T: Element = f32> {
    /// The distinct values, ascending.
    pub values: GpuArray<T>,
    /// Where each first comes in row-major order.
    pub indices: GpuArray<u32>,
    /// For each element of the array, which of the values it is.
    pub inverse_indices: GpuArray<u32>,
    /// How often each occurs.
    pub counts: GpuArray<u32>,
}

/// Distinct values.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let unique = module.array_from_slice(&[5, 1, 5, 3], &[4])?.unique()?;
/// assert_eq!(unique.values.to_vec()?, [1, 3, 5]);
/// assert_eq!(unique.counts.to_vec()?, [1, 1, 2]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The distinct values of the whole array. As in the array API standard, each NaN is distinct.
    pub fn unique(&self) -> Result<Unique<T>> {
        let (module, flat) = (self.module(), self.flatten()?);
        let order = flat.argsort(0)?;
        let sorted = flat.take_checked(&order, 0)?;
        let mut is_new = module.full(flat.shape(), true)?;
        is_new
            .slicing_mut(s![1..])?
            .assign(&sorted.slicing(s![1..])?.expr().not_equal(&sorted.slicing(s![..-1])?))?;

        let starts = is_new.flatnonzero()?;
        let mut counts = module.full(starts.shape(), self.len() as u32)?;
        counts.slicing_mut(s![..-1])?.assign(&starts.slicing(s![1..])?)?;
        counts.sub_assign(&starts)?;
        let mut inverse = module.scratch::<u32>(flat.shape())?;
        inverse.put(&order, &(&is_new.running::<u32>(Fold::Sum, 0)? - 1), 0)?;
        Ok(Unique {
            values: sorted.take_checked(&starts, 0)?,
            indices: order.take_checked(&starts, 0)?,
            inverse_indices: inverse.into_shape(self.shape())?,
            counts,
        })
    }
}
