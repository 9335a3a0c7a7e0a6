//! NumPy's broadcasting: shapes line up at their last axes, and a length of 1 stretches.

use super::{Dims, Layout, checked_len};
use crate::error::{ArrOgpuErr, Result};

/// The shape that both broadcast to.
pub fn broadcast_shapes(operation: &'static str, left: &[u32], right: &[u32]) -> Result<Dims> {
    let (longer, shorter) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = Dims::from_slice(longer);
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
pub fn broadcast_strides(shape: &[u32], strides: &[u32], rank: usize) -> Dims {
    let mut result = Dims::from_elem(0, rank);
    for (result, (&len, &stride)) in result.iter_mut().rev().zip(shape.iter().zip(strides).rev()) {
        *result = if len == 1 { 0 } else { stride };
    }
    result
}

impl Layout {
    pub(crate) fn broadcast(&self, operation: &'static str, shape: &[u32]) -> Result<Self> {
        if *broadcast_shapes(operation, &self.shape, shape)? != *shape {
            return Err(ArrOgpuErr::mismatch(
                operation,
                &self.shape,
                shape,
                "the first does not stretch to the second",
            ));
        }
        let stride = broadcast_strides(&self.shape, &self.stride, shape.len());
        Ok(Self::new(shape.into(), stride, self.offset))
    }
}
