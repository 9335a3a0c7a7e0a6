//! New arrays from one, repeated or shifted along an axis.

use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{axis_index, narrowed};
use crate::{ArrayBase, ArrayCompute, Element, GpuArray, Number, Storage, concatenate};

/// Copies that repeat or shift the elements.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[1, 4, 9], &[3])?;
/// assert_eq!(a.repeat(2, 0)?.to_vec()?, [1, 1, 4, 4, 9, 9]);
/// assert_eq!(a.tile(&[2])?.to_vec()?, [1, 4, 9, 1, 4, 9]);
/// assert_eq!(a.roll(1, 0)?.to_vec()?, [9, 1, 4]);
/// assert_eq!(a.diff(0)?.to_vec()?, [3, 5]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// Each entry of `axis`, `count` times in a row.
    pub fn repeat(&self, count: u32, axis: u32) -> Result<GpuArray<T>> {
        let axis = axis_index("repeat", axis, self.dim())?;
        self.stretched(axis, axis + 1, count)
    }

    /// Entry `i` of `axis`, `counts[i]` times in a row.
    pub fn repeat_each<A: ArrayCompute<u32> + ?Sized>(
        &self,
        counts: &A,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        let (index, counts) = (axis_index("repeat_each", axis, self.dim())?, view_of(counts));
        if *counts.shape() != [self.shape()[index]] {
            let reason = format!("there must be one count for each entry of axis {axis}");
            return Err(ArrOgpuErr::mismatch("repeat_each", self.shape(), counts.shape(), reason));
        }
        let total = counts.sum()?.item()?;
        narrowed([total as u64])?;
        self.take(
            &counts.cumsum(0)?.searchsorted_right(&counts.module().arange(0, total, 1)?)?,
            axis,
        )
    }

    /// The whole array, `counts[i]` times along axis `i`. The shorter of the two lists is filled out
    /// with leading ones.
    pub fn tile(&self, counts: &[u32]) -> Result<GpuArray<T>> {
        let shape = [&vec![1; counts.len().saturating_sub(self.dim())], &self.shape()[..]].concat();
        let mut axes =
            (0..shape.len()).rev().zip(counts.iter().rev()).filter(|&(_, &count)| count != 1);
        axes.try_fold(self.to_shape(&shape)?.contiguous()?, |tiled, (axis, &count)| {
            tiled.stretched(axis, axis, count)
        })
    }

    /// The elements moved `shift` places along `axis`, those that fall off one end coming in at the other.
    pub fn roll(&self, shift: i64, axis: u32) -> Result<GpuArray<T>> {
        let index = axis_index("roll", axis, self.dim())?;
        let len = self.shape()[index];
        let cut = len - shift.rem_euclid(len.max(1).into()) as u32;
        concatenate(
            &[
                &self.with_layout(self.layout.part(index, cut..len)),
                &self.with_layout(self.layout.part(index, 0..cut)),
            ],
            axis,
        )
    }

    /// The difference from each entry of `axis` to the next.
    pub fn diff(&self, axis: u32) -> Result<GpuArray<T>>
    where
        T: Number,
    {
        let axis = axis_index("diff", axis, self.dim())?;
        let len = self.shape()[axis];
        let [later, earlier] = [len.min(1)..len, 0..len.saturating_sub(1)]
            .map(|range| self.with_layout(self.layout.part(axis, range)));
        later.sub(&earlier)
    }

    /// Makes `axis` longer by `count` times, by broadcasting along a new axis at `beside`.
    fn stretched(&self, axis: usize, beside: usize, count: u32) -> Result<GpuArray<T>> {
        let factor = |other: usize| if other == axis { u64::from(count) } else { 1 };
        let shape = narrowed(
            self.shape().iter().enumerate().map(|(other, &len)| u64::from(len) * factor(other)),
        )?;
        let mut spread = self.shape().clone();
        spread.insert(beside, count);
        self.unsqueeze(beside as u32)?.broadcast(&spread)?.contiguous()?.into_shape(&shape)
    }
}
