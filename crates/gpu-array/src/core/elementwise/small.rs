//! One operation on small contiguous host arrays of one shape. Those need no program, and building one
//! would be most of their time.

use crate::core::{DynArray, Operand};
use crate::driver::cpu::{streaming, threads};
use crate::error::Result;
use crate::kernels::{Bytes, Cpu};
use crate::{DType, Op};

/// `None` unless the operands are such arrays of `dtype`, with at most `most_len` elements, or numbers.
#[inline]
pub(super) fn apply(
    op: Op,
    dtype: DType,
    operands: &[Operand<'_>],
    most_len: usize,
) -> Result<Option<DynArray>> {
    let Some(first) = operands.iter().find_map(Operand::array) else { return Ok(None) };
    let Some((kernel, form)) = op.kernel(dtype) else { return Ok(None) };
    let (len, mut number) = (first.len(), [0; 2]);
    let bytes = len.saturating_mul(form.cost + (operands.len() + 1) * dtype.size());
    if first.device().is_gpu()
        || len > most_len
        || threads::for_bytes(bytes) > 1
        || streaming::pays(bytes)
    {
        return Ok(None);
    }
    for operand in operands {
        match (operand.array(), operand.scalar()) {
            (Some(array), _) if is_alike(array, first, dtype) => {}
            (_, Some(scalar)) if form.takes_a_scalar && len > 0 => {
                operand.expect_to_fit(op.name(), dtype)?;
                number = scalar.to_words(dtype);
            }
            _ => return Ok(None),
        }
    }

    let mut result = first.factory().dense(op.output(dtype), first.shape())?;
    let operand = |position: usize| operands[position.min(operands.len() - 1)].array();
    let number = &bytemuck::bytes_of(&number)[..dtype.size()];
    let arrays = [0, 1, 2].map(|position| operand(position).unwrap_or(first));
    DynArray::read(arrays, |memory: [Bytes<'_>; 3]| {
        let slice = |position| operand(position).map_or(number, |_| Cpu::read(&memory[position]));
        kernel([0, 1, 2].map(slice), Cpu::write::<u8>(result.bytes_mut()).into());
        Ok(())
    })?;
    Ok(Some(result.finish()))
}

#[inline]
fn is_alike(array: &DynArray, first: &DynArray, dtype: DType) -> bool {
    array.dtype == dtype
        && std::ptr::eq(array.device(), first.device())
        && array.shape().iter().eq(first.shape())
        && array.is_contiguous()
        && !array.is_deferred()
}
