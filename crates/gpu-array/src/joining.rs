//! New arrays from several, laid side by side.

use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{axis_index, narrowed};
use crate::{ArrayCompute, Element, GpuArray, GpuArrayView};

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
pub fn concatenate<T: Element, A: ArrayCompute<T> + ?Sized>(
    arrays: &[&A],
    axis: u32,
) -> Result<GpuArray<T>> {
    join("concatenate", &arrays.iter().map(|array| view_of(*array)).collect::<Vec<_>>(), axis)
}

/// Joins arrays of one shape along a new axis at position `axis`.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let (a, b) = (module.arange(0, 2, 1)?, module.arange(7, 9, 1)?);
/// assert_eq!(gpu_array::stack(&[&a, &b], 1)?.to_vec()?, [0, 7, 1, 8]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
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
