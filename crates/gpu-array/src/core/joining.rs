//! New arrays from several, laid side by side.

use super::DynArray;
use crate::DType;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{Shape, axis_index};

/// Joining. The arrays' types promote.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[1u8, 2], &[2])?;
/// assert_eq!(DynArray::stack(&[a.clone(), a / 2], -1)?.to_vec::<f64>()?, [1.0, 0.5, 2.0, 1.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// Joins arrays end to end along `axis`. Their other lengths must agree.
    #[doc(alias = "concat")]
    pub fn concatenate(arrays: &[Self], axis: isize) -> Result<Self> {
        join("concatenate", arrays, first_of("concatenate", arrays)?.axis("concatenate", axis)?)
    }

    /// Joins arrays of one shape along a new axis, which has the position `axis` in the result.
    pub fn stack(arrays: &[Self], axis: isize) -> Result<Self> {
        let first = first_of("stack", arrays)?;
        let axis = axis_index("stack", axis, first.layout()?.rank() + 1)?;
        let layer = |array: &Self| {
            if array.layout()?.shape() != first.shape() {
                let reason = "they must be the same";
                return Err(ArrOgpuErr::mismatch("stack", first.shape(), array.shape(), reason));
            }
            array.with_new_axis(axis)
        };
        join("stack", &arrays.iter().map(layer).collect::<Result<Vec<_>>>()?, axis)
    }
}

fn first_of<'a>(operation: &'static str, arrays: &'a [DynArray]) -> Result<&'a DynArray> {
    arrays.first().ok_or_else(|| ArrOgpuErr::invalid(operation, "there are no arrays to join"))
}

/// There is at least one part, and the first has `axis`.
pub(super) fn join(operation: &'static str, parts: &[DynArray], axis: usize) -> Result<DynArray> {
    let first = &parts[0];
    let mut shape = Shape::from_slice(first.shape());
    for part in &parts[1..] {
        first.expect_same_device(part, operation)?;
        let differs = |other: usize| other != axis && part.shape()[other] != first.shape()[other];
        if part.dim() != first.dim() || (0..first.dim()).any(differs) {
            let reason = format!("they may differ only along axis {axis}");
            return Err(ArrOgpuErr::mismatch(operation, first.shape(), part.shape(), reason));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }

    let dtype = parts.iter().map(DynArray::dtype).fold(DType::Bool, DType::promote);
    let result = first.factory().dense(dtype, &shape)?.finish();
    let mut start = 0;
    for part in parts {
        let end = start + part.shape()[axis];
        result.part(axis, start..end).assign(part)?;
        start = end;
    }
    Ok(result)
}
