//! The base of the class `ufunc`, so that a plain call such as `np.add(x, y)` runs no Python code.

use gpu_accel::array::internal::Op;
use gpu_accel::array::internal::UpdateExt;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::array::{Array, Object, apply};
use crate::error::{Result, type_error, value_error};
use crate::input::{Argument, neighbour};
use crate::interpreter;

/// A row of the table of elementwise operations, or none. Any other call goes to the subclass's `_call`.
#[pyclass(module = "gpu_accel._core", frozen, subclass)]
pub struct Elementwise(Option<Op>);

#[pymethods]
impl Elementwise {
    #[new]
    fn new(row: Option<&str>) -> Result<Self> {
        let find = |name: &str| {
            let found = Op::ALL.iter().copied().find(|op| op.name() == name);
            found.ok_or_else(|| value_error(format!("there is no operation {name:?}")))
        };
        Ok(Self(row.map(find).transpose()?))
    }

    #[pyo3(signature = (*operands, **options))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        operands: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> Result<Object<'py>> {
        let py = this.py();
        match this.get().0 {
            Some(op) if options.is_none() && operands.len() == op.arity() => call(op, operands),
            _ => Ok(interpreter::call(
                &this.getattr(intern!(py, "_call"))?,
                operands.clone(),
                options,
            )?),
        }
    }

    /// `target = self(target, value)`, in place.
    fn _update(&self, target: &Object<'_>, value: &Object<'_>) -> Result<()> {
        let op = self.0.ok_or_else(|| type_error("it is not a row of the table"))?;
        let array = Array::expect(target)?.storage()?;
        let value = Argument::new(value, Some(&array))?;
        let value = value.operand();
        Ok(crate::array::run(target.py(), crate::array::is_heavy(&array), || {
            array.update(op, value)
        })?)
    }
}

#[inline]
fn call<'py>(op: Op, objects: &Bound<'py, PyTuple>) -> Result<Object<'py>> {
    let (py, x) = (objects.py(), objects.get_borrowed_item(0)?);
    if op.arity() == 1 {
        return apply(py, op, &[Argument::new(&x, None)?.operand()]);
    }
    let (y, z) = (objects.get_borrowed_item(1)?, objects.get_borrowed_item(op.arity() - 1)?);
    let neighbour = neighbour([&*x, &*y, &*z]);
    let (x, y) =
        (Argument::new(&x, neighbour.as_deref())?, Argument::new(&y, neighbour.as_deref())?);
    if op.arity() == 2 {
        return apply(py, op, &[x.operand(), y.operand()]);
    }
    apply(py, op, &[x.operand(), y.operand(), Argument::new(&z, neighbour.as_deref())?.operand()])
}
