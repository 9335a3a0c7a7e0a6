//! NumPy's broadcasting: shapes line up at their last axes, and a length of 1 stretches.

use super::{Layout, Shape, Strides, checked_len, inline_copy};
use crate::error::{ArrOgpuErr, Result};

/// The shape that both broadcast to.
pub fn broadcast_shapes(operation: &'static str, left: &[usize], right: &[usize]) -> Result<Shape> {
    let (longer, shorter) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = inline_copy(longer);
    for (len, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            let reason = format!("the lengths {len} and {other} differ, and neither is 1");
            return Err(ArrOgpuErr::mismatch(operation, left, right, reason));
        }
    }
    checked_len(&shape)?;
    Ok(shape)
}

/// The strides that read an array as one of `rank` axes that it broadcasts to.
pub fn broadcast_strides(shape: &[usize], strides: &[isize], rank: usize) -> Strides {
    let mut result = Strides::from_elem(0, rank);
    for (result, (&len, &stride)) in result.iter_mut().rev().zip(shape.iter().zip(strides).rev()) {
        *result = if len == 1 { 0 } else { stride };
    }
    result
}

impl Layout {
    pub fn broadcast(&self, operation: &'static str, shape: &[usize]) -> Result<Self> {
        if *broadcast_shapes(operation, &self.shape, shape)? != *shape {
            let reason = "the first does not stretch to the second";
            return Err(ArrOgpuErr::mismatch(operation, &self.shape, shape, reason));
        }
        let strides = broadcast_strides(&self.shape, &self.strides, shape.len());
        Ok(Self { shape: shape.into(), strides, offset: self.offset })
    }
}
