//! New arrays from whole arrays and their parts, laid side by side.

use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{axis_index, narrowed};
use crate::{ArrayBase, ArrayCompute, Element, GpuArray, GpuArrayView, Number, Storage};

/// Joins arrays end to end along `axis`. Their other lengths must agree.
///
/// To mix arrays and views, take a view of each array.
#[doc(alias = "concat")]
pub fn concatenate<T: Element, A: ArrayCompute<T> + ?Sized>(
    arrays: &[&A],
    axis: u32,
) -> Result<GpuArray<T>> {
    join("concatenate", &arrays.iter().map(|array| view_of(*array)).collect::<Vec<_>>(), axis)
}

/// Joins arrays of one shape along a new axis at position `axis`.
pub fn stack<T: Element, A: ArrayCompute<T> + ?Sized>(
    arrays: &[&A],
    axis: u32,
) -> Result<GpuArray<T>> {
    let layer = |array: &&'_ A| {
        if array.shape() != arrays[0].shape() {
            return Err(ArrOgpuErr::mismatch(
                "stack",
                arrays[0].shape(),
                array.shape(),
                "they must be the same",
            ));
        }
        array.operand().layout.unsqueezed("stack", axis)
    };
    let layers = arrays.iter().map(|array| Ok(view_of(*array).with_layout(layer(array)?)));
    join("stack", &layers.collect::<Result<Vec<_>>>()?, axis)
}

fn join<T: Element>(
    operation: &'static str,
    parts: &[GpuArrayView<'_, GpuArray<T>>],
    axis: u32,
) -> Result<GpuArray<T>> {
    let first = parts
        .first()
        .ok_or_else(|| ArrOgpuErr::invalid(operation, "there are no arrays to join"))?;
    let axis = axis_index(operation, axis, first.dim())?;
    let mut shape: Vec<u64> = first.shape().iter().map(|&len| len.into()).collect();
    for part in &parts[1..] {
        let differs = |other: usize| other != axis && part.shape()[other] != first.shape()[other];
        if part.dim() != first.dim() || (0..first.dim()).any(differs) {
            return Err(ArrOgpuErr::mismatch(
                operation,
                first.shape(),
                part.shape(),
                format!("they may differ only along axis {axis}"),
            ));
        }
        first.site().expect_same(part.site(), operation)?;
        shape[axis] += u64::from(part.shape()[axis]);
    }

    let (mut result, mut start) = (first.module().scratch(&narrowed(shape)?)?, 0);
    for part in parts {
        let end = start + part.shape()[axis];
        result.with_layout_mut(result.layout.part(axis, start..end)).assign(part)?;
        start = end;
    }
    Ok(result)
}

/// Copies that repeat or shift the elements.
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
