//! Merging axes that step through memory as one, and reshaping without a copy where that allows.

use smallvec::SmallVec;

use super::{Layout, checked_len};
use crate::error::{ArrOgpuErr, Result};

/// The fewest axes, as lengths and strides, that visit the same places in the same order.
pub fn merged_axes(axes: impl Iterator<Item = (u32, u32)>) -> SmallVec<[(u32, u32); 4]> {
    let mut merged = SmallVec::<[(u32, u32); 4]>::new();
    for (len, stride) in axes.filter(|&(len, _)| len != 1) {
        match merged.last_mut() {
            Some(outer) if outer.1 == stride.wrapping_mul(len) => {
                *outer = (outer.0.wrapping_mul(len), stride)
            }
            _ => merged.push((len, stride)),
        }
    }
    merged
}

impl Layout {
    /// The same elements in the same order under `shape`; `None` if no strides can do that.
    pub(crate) fn reshaped(&self, shape: &[u32]) -> Result<Option<Self>> {
        let len = checked_len(shape)?;
        if len as usize != self.len() {
            let reason = format!("they have {} and {len} elements", self.len());
            return Err(ArrOgpuErr::mismatch("to_shape", &self.shape, shape, reason));
        }
        let mut layout = Self { offset: self.offset, ..Self::dense(shape) };
        if self.is_contiguous() {
            return Ok(Some(layout));
        }
        // Each new axis must be cut from one merged axis, innermost first.
        let mut sources = merged_axes(self.axes());
        for (&len, stride) in
            shape.iter().zip(layout.stride.iter_mut()).rev().filter(|&(&len, _)| len != 1)
        {
            let Some((remaining, step)) =
                sources.pop().filter(|source| source.0.is_multiple_of(len))
            else {
                return Ok(None);
            };
            *stride = step;
            if remaining > len {
                sources.push((remaining / len, step.wrapping_mul(len)));
            }
        }
        Ok(Some(layout))
    }

    /// Parts of at most `most` elements, which together have them all in row-major order.
    pub(crate) fn chunks(&self, most: u32) -> Vec<Self> {
        let (len, rows) = (self.len() as u32, self.shape.first().copied().unwrap_or(1));
        if len <= most {
            return Vec::from_iter((len > 0).then(|| self.clone()));
        }
        match most / (len / rows) {
            0 => (0..rows).flat_map(|row| self.entry(row).chunks(most)).collect(),
            each => (0..rows)
                .step_by(each as usize)
                .map(|row| self.part(0, row..rows.min(row.saturating_add(each))))
                .collect(),
        }
    }
}
