//! New arrays from one, repeated or shifted along an axis.

use super::DynArray;
use super::joining::join;
use crate::DType;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::Shape;

/// Copies that repeat or shift the elements.
impl DynArray {
    /// Each entry of `axis`, `count` times in a row.
    pub fn repeat(&self, count: usize, axis: isize) -> Result<Self> {
        let axis = self.axis("repeat", axis)?;
        self.repeated_along(axis, axis + 1, count)
    }

    /// Entry `i` of `axis`, `counts[i]` times in a row.
    pub fn repeat_each(&self, counts: &Self, axis: isize) -> Result<Self> {
        let index = self.axis("repeat_each", axis)?;
        self.expect_same_device(counts, "repeat_each")?;
        if *counts.shape() != [self.shape()[index]] {
            let reason = format!("there must be one count for each entry of axis {index}");
            return Err(ArrOgpuErr::mismatch("repeat_each", self.shape(), counts.shape(), reason));
        }
        if counts.dtype.is_inexact() || counts.local().less(0)?.any(..)?.item()? {
            let reason = "the counts must be integers, and not negative";
            return Err(ArrOgpuErr::invalid("repeat_each", reason));
        }
        // A sum of floats does not wrap, and is exact for any array that could be made.
        let total = counts.local().converted(DType::F64)?.sum(..)?.item::<f64>()? as usize;
        let mut shape = Shape::from_slice(self.shape());
        shape[index] = total;
        self.mode.checked_len(&shape)?;
        let ends = counts.converted(DType::I64)?.cumsum(0)?;
        self.take(&ends.searchsorted_right(&self.factory().indices(total, 0)?)?, axis)
    }

    /// The whole array, `counts[i]` times along axis `i`. The shorter of the two lists is filled out
    /// with leading ones.
    pub fn tile(&self, counts: &[usize]) -> Result<Self> {
        let shape = [&vec![1; counts.len().saturating_sub(self.dim())], self.shape()].concat();
        let mut whole = shape.clone();
        for (len, &count) in whole.iter_mut().rev().zip(counts.iter().rev()) {
            *len = len.saturating_mul(count);
        }
        if self.mode.checked_len(&whole)? == 0 {
            return self.factory().full(&whole, false.into(), self.dtype);
        }
        let mut tiled = self.to_shape(&shape)?;
        for (axis, &count) in
            (0..shape.len()).rev().zip(counts.iter().rev()).filter(|&(_, &count)| count != 1)
        {
            tiled = tiled.repeated_along(axis, axis, count)?;
        }
        self.factory().adopt(tiled)
    }

    /// The elements moved `shift` places along `axis`, those that fall off one end coming in at the other.
    pub fn roll(&self, shift: i64, axis: isize) -> Result<Self> {
        let axis = self.axis("roll", axis)?;
        let len = self.shape()[axis];
        let cut = len - shift.rem_euclid(len.max(1) as i64) as usize;
        join("roll", &[self.part(axis, cut..len), self.part(axis, 0..cut)], axis)
    }

    /// The difference from each entry of `axis` to the next. Booleans give whether they differ.
    pub fn diff(&self, axis: isize) -> Result<Self> {
        let axis = self.axis("diff", axis)?;
        let len = self.shape()[axis];
        let later = self.part(axis, len.min(1)..len);
        let earlier = self.part(axis, 0..len.saturating_sub(1));
        if self.dtype == DType::Bool { later.not_equal(earlier) } else { later.sub(earlier) }
    }

    /// Makes `axis` `count` times as long, by broadcasting along a new axis at `new_axis` and
    /// merging the two.
    fn repeated_along(&self, axis: usize, new_axis: usize, count: usize) -> Result<Self> {
        let mut shape = Shape::from_slice(self.shape());
        shape[axis] = shape[axis].saturating_mul(count);
        self.mode.checked_len(&shape)?;
        let mut spread = Shape::from_slice(self.shape());
        spread.insert(new_axis, count);
        self.with_new_axis(new_axis)?.broadcast(&spread)?.computed_copy()?.to_shape(&shape)
    }
}
