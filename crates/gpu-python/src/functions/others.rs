//! Views, copies, sorting, selecting and signals.

use gpu_accel::array::{DType, DynArray, Operand, Overlap, Padding};
use pyo3::prelude::*;

use super::arguments::{Count, axes};
use super::{Integers, KeepArray, Lens, functions};
use crate::array::{Array, SHORT_WORK, is_heavy, run};
use crate::device::{self, Device};
use crate::dtype::Type;
use crate::error::{Result, value_error};
use crate::input::{self, Argument, Input};
use crate::interpreter::detach;

functions! {
    fn evaluate(x;) => x.evaluate()?;
    fn may_share_memory(x, y;) => x.may_share_memory(y)?;

    fn reshape(x; shape: Integers) => KeepArray(x.reshape(&shape.0)?);
    fn permute(x; order: Integers) => KeepArray(x.permute(&order.0)?);
    fn broadcast_to(x; shape: Lens) => KeepArray(x.broadcast(&shape.0)?);
    fn squeeze(x; axis: Option<Integers>) => KeepArray(x.squeeze(axes(axis, false))?);
    fn flip(x; axis: Option<Integers>) => KeepArray(x.flip(axes(axis, false))?);
    fn diagonal(x; k: i64) => KeepArray(x.diagonal(k)?);
    fn sliding_windows(x; len: Count, axis: isize) => KeepArray(x.sliding_windows(len.0, axis)?);
    fn reinterpret(x; dtype: Type) => KeepArray(x.reinterpret(dtype.0)?);
    fn real(x;) => KeepArray(x.real()?);
    fn imag(x;) => KeepArray(x.imag()?);

    fn copy(x;) => KeepArray(x.copy()?);
    fn cast(x; dtype: Type) => x.cast(dtype.0)?;
    fn complex(x, y;) => x.complex(y)?;
    fn conj(x;) => x.conj()?;
    fn angle(x;) => x.angle()?;
    fn nextafter(x, y;) => x.nextafter(y)?;
    fn triu(x; k: i64) => x.triu(k)?;
    fn tril(x; k: i64) => x.tril(k)?;
    fn repeat(x; count: Count, axis: isize) long => x.repeat(count.0, axis)?;
    fn repeat_each(x, counts; axis: isize) long => x.repeat_each(counts, axis)?;
    fn tile(x; counts: Lens) long => KeepArray(x.tile(&counts.0)?);
    fn roll(x; shift: i64, axis: isize) => x.roll(shift, axis)?;
    fn pad(x; before: Lens, after: Lens, mode: String) long => {
        let padding = match mode.as_str() {
            "constant" => Padding::Constant(false.into()),
            "edge" => Padding::Edge,
            "reflect" => Padding::Reflect,
            "symmetric" => Padding::Symmetric,
            "wrap" => Padding::Wrap,
            _ => return Err(value_error(format!(
                "pad: the mode {mode:?} is not one of constant, edge, reflect, symmetric and wrap"
            ))),
        };
        KeepArray(x.pad(&before.0.into_iter().zip(after.0).collect::<Vec<_>>(), padding)?)
    };

    fn take(x, indices; axis: isize) => x.take(indices, axis)?;
    fn take_along_axis(x, indices; axis: isize) => x.take_along_axis(indices, axis)?;
    fn put_along_axis(x, indices, values; axis: isize) => x.put_along_axis(indices, values, axis)?;
    fn assign_where(x, mask, values;) => x.assign_where(mask, values)?;
    fn nonzero(x;) => x.nonzero()?;

    fn sort(x; axis: isize) => x.sort(axis)?;
    fn argsort(x; axis: isize, descending: bool)
        => if descending { x.argsort_descending(axis)? } else { x.argsort(axis)? };
    fn partition(x; ranks: Vec<i64>, axis: isize) => x.partition(&ranks, axis)?;
    fn argpartition(x; ranks: Vec<i64>, axis: isize) => x.argpartition(&ranks, axis)?;
    fn top_k(x; k: Count, axis: isize) => x.top_k(k.0, axis)?;
    fn searchsorted(x, values; right: bool)
        => if right { x.searchsorted_right(values)? } else { x.searchsorted(values)? };
    fn isin(x, values;) => x.isin(values)?;
    fn unique_values(x;) => x.unique_values()?;
    fn unique(x;) => {
        let unique = x.unique()?;
        vec![
            KeepArray(unique.values),
            KeepArray(unique.indices),
            KeepArray(unique.inverse_indices),
            KeepArray(unique.counts),
        ]
    };

    fn interp(x, xp, fp;) => x.interp(xp, fp)?;
    fn convolve(x, y; mode: String) => x.convolve(y, match mode.as_str() {
        "full" => Overlap::Full,
        "same" => Overlap::Same,
        "valid" => Overlap::Valid,
        _ => return Err(value_error(format!("the mode {mode:?} is not one of full, same and valid"))),
    })?;
}

fn on_one_device(py: Python<'_>, mut inputs: Vec<Input>) -> Result<(Vec<DynArray>, bool)> {
    let is_long = Input::gather(py, &mut inputs.iter_mut().collect::<Vec<_>>())?;
    Ok((inputs.into_iter().map(|input| input.array).collect(), is_long))
}

#[pyfunction]
fn join(py: Python<'_>, inputs: Vec<Input>, axis: isize, is_new_axis: bool) -> Result<Array> {
    let (arrays, is_long) = on_one_device(py, inputs)?;
    let join = if is_new_axis { DynArray::stack } else { DynArray::concatenate };
    Ok(Array::new(run(py, is_long, || join(&arrays, axis))?))
}

#[pyfunction]
fn einsum(py: Python<'_>, subscripts: &str, inputs: Vec<Input>) -> Result<Array> {
    let (arrays, _) = on_one_device(py, inputs)?;
    // One operand may come back as a view, which must not be of borrowed memory.
    let copied = |sum: DynArray| if arrays.len() == 1 { sum.copy() } else { Ok(sum) };
    let operands: Vec<_> = arrays.iter().collect();
    Ok(detach(py, || Array::result(copied(DynArray::einsum(subscripts, &operands)?)?))?)
}

/// NumPy's `where`.
#[pyfunction]
fn select(
    condition: &Bound<'_, PyAny>,
    x: &Bound<'_, PyAny>,
    y: &Bound<'_, PyAny>,
) -> Result<Array> {
    let (py, neighbour) = (condition.py(), input::neighbour([condition, x, y]));
    let argument = |object| Argument::new(object, neighbour.as_deref());
    let (condition, x, y) = (argument(condition)?, argument(x)?, argument(y)?);
    let operands = [condition.operand(), x.operand(), y.operand()];
    let mut arrays = operands.iter().filter_map(|operand| match operand {
        Operand::Array(array) => Some(&**array),
        _ => None,
    });
    let module = arrays
        .clone()
        .next()
        .map_or_else(crate::array::cpu, |array| Ok((**array.module()).clone()))?;
    let (is_long, condition) = (arrays.any(is_heavy), input::to_array(&operands[0], &module)?);
    let [_, x, y] = operands;
    Ok(Array::new(run(py, is_long, || condition.select(x, y))?))
}

/// It is also what calling `ndarray` does.
#[pyfunction]
#[pyo3(signature = (shape, dtype = None, *, device = None))]
fn zeros(
    py: Python<'_>,
    shape: Lens,
    dtype: Option<Type>,
    device: Option<Device>,
) -> Result<Array> {
    let (module, dtype) =
        (device::module(device.as_ref())?, dtype.map_or(DType::F64, |dtype| dtype.0));
    let len = shape.0.iter().fold(1usize, |len, &side| len.saturating_mul(side));
    Ok(Array::new(run(py, len > SHORT_WORK, || DynArray::zeros(&module, &shape.0, dtype))?))
}

pub fn add_irregular_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(zeros, module)?)?;
    module.add_function(wrap_pyfunction!(join, module)?)?;
    module.add_function(wrap_pyfunction!(einsum, module)?)?;
    module.add_function(wrap_pyfunction!(select, module)?)
}
