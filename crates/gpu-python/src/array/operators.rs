//! Python's operators on arrays.

#![allow(unsafe_op_in_unsafe_fn, reason = "PyO3's wrappers need it when a macro names the methods")]

use gpu_accel::array::{DynArray, Op, Operand};
use pyo3::basic::CompareOp;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::{Array, Content, cpu, is_heavy, run};
use crate::error::Result;
use crate::input::{self, Argument};

type Object<'py> = Bound<'py, PyAny>;

/// `op` of the `operands`, which are on one device or are numbers.
#[inline]
pub fn apply(py: Python<'_>, op: Op, operands: &[Operand<'_>]) -> Result<Array> {
    let mut is_long = None;
    for operand in operands {
        if let Operand::Array(array) = operand {
            is_long = Some(is_long == Some(true) || is_heavy(array));
        }
    }
    match is_long {
        Some(is_long) => Ok(run(py, is_long, || Array::result(DynArray::apply(op, operands)?))?),
        None => match op.apply_to_numbers(operands) {
            Some((value, dtype)) => Ok(Array::number(value, dtype)),
            None => apply_through_array(op, operands),
        },
    }
}

/// For numbers alone. One becomes an array, and that is one with a type of its own if there is any.
#[cold]
fn apply_through_array(op: Op, operands: &[Operand<'_>]) -> Result<Array> {
    let mut operands = operands.to_vec();
    let typed = operands.iter().position(|operand| matches!(operand, Operand::Element(..)));
    if let Some(operand) = operands.get_mut(typed.unwrap_or(0)) {
        *operand = input::to_array(operand, &cpu()?)?.into();
    }
    Ok(Array::result(DynArray::apply(op, &operands)?)?)
}

fn not_implemented(py: Python<'_>) -> Object<'_> {
    py.NotImplemented().into_bound(py)
}

impl Array {
    #[inline]
    fn binary<'py>(&self, op: Op, other: &Object<'py>, is_reflected: bool) -> Result<Object<'py>> {
        let (py, content) = (other.py(), self.content(other.py()));
        let Some(other) = Argument::beside(other, content.stored())? else {
            return Ok(not_implemented(py));
        };
        let result = match is_reflected {
            false => apply(py, op, &[content.operand(), other.operand()]),
            true => apply(py, op, &[other.operand(), content.operand()]),
        };
        Ok(Bound::new(py, result?)?.into_any())
    }

    /// As with NumPy's integers, a scalar times a list repeats the list.
    #[inline]
    fn multiply<'py>(&self, other: &Object<'py>, is_reflected: bool) -> Result<Object<'py>> {
        let py = other.py();
        if (other.is_exact_instance_of::<PyList>() || other.is_exact_instance_of::<PyTuple>())
            && self._is_scalar(py)
            && self.content(py).dtype().is_integer()
        {
            return Ok(not_implemented(py));
        }
        self.binary(Op::mul, other, is_reflected)
    }

    fn unary(&self, py: Python<'_>, op: Op) -> Result<Self> {
        apply(py, op, &[self.content(py).operand()])
    }

    fn product<'py>(&self, other: &Object<'py>, is_reflected: bool) -> Result<Object<'py>> {
        let (py, content) = (other.py(), self.content(other.py()));
        let Some(other) = Argument::beside(other, content.stored())? else {
            return Ok(not_implemented(py));
        };
        let own = content.array()?;
        let other = match other.operand() {
            Operand::Array(array) => array,
            number => std::borrow::Cow::Owned(input::to_array(&number, own.module())?),
        };
        let (left, right) = if is_reflected { (&*other, &*own) } else { (&*own, &*other) };
        let result =
            run(py, is_heavy(left) || is_heavy(right), || Array::result(left.matmul(right)?));
        Ok(Bound::new(py, result?)?.into_any())
    }

    /// An array is changed and given back. A scalar is left as it is, and so are its other names.
    #[inline]
    fn in_place<'py>(this: &Bound<'py, Self>, op: Op, other: &Object<'py>) -> Result<Object<'py>> {
        let (py, content) = (this.py(), this.get().content(this.py()));
        let Content::Array(array) = &*content else { return this.get().binary(op, other, false) };
        let Some(other) = Argument::beside(other, Some(array))? else {
            return Ok(not_implemented(py));
        };
        let other = other.operand();
        run(py, is_heavy(array), || array.update(op, other))?;
        Ok(this.clone().into_any())
    }
}

/// PyO3's in-place operators always give `self` back, so ours have other names, which the package
/// assigns to the real ones.
macro_rules! operators {
    ($($op:ident: $in_place:ident $(, $forward:ident, $reflected:ident)?;)*) => {
        #[pymethods]
        impl Array {$(
            fn $in_place<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
                Self::in_place(this, Op::$op, other)
            }

            $(
                fn $forward<'py>(&self, other: &Object<'py>) -> Result<Object<'py>> {
                    self.binary(Op::$op, other, false)
                }

                fn $reflected<'py>(&self, other: &Object<'py>) -> Result<Object<'py>> {
                    self.binary(Op::$op, other, true)
                }
            )?
        )*}
    };
}

operators! {
    add: _iadd, __add__, __radd__;
    sub: _isub, __sub__, __rsub__;
    mul: _imul;
    div: _itruediv, __truediv__, __rtruediv__;
    floor_divide: _ifloordiv, __floordiv__, __rfloordiv__;
    remainder: _imod, __mod__, __rmod__;
    pow: _ipow;
    bitwise_and: _iand, __and__, __rand__;
    bitwise_or: _ior, __or__, __ror__;
    bitwise_xor: _ixor, __xor__, __rxor__;
    bitwise_left_shift: _ilshift, __lshift__, __rlshift__;
    bitwise_right_shift: _irshift, __rshift__, __rrshift__;
}

#[pymethods]
impl Array {
    fn __mul__<'py>(&self, other: &Object<'py>) -> Result<Object<'py>> {
        self.multiply(other, false)
    }

    fn __rmul__<'py>(&self, other: &Object<'py>) -> Result<Object<'py>> {
        self.multiply(other, true)
    }

    fn __pow__<'py>(&self, other: &Object<'py>, modulus: &Object<'py>) -> Result<Object<'py>> {
        if modulus.is_none() {
            self.binary(Op::pow, other, false)
        } else {
            Ok(not_implemented(other.py()))
        }
    }

    fn __rpow__<'py>(&self, other: &Object<'py>, modulus: &Object<'py>) -> Result<Object<'py>> {
        if modulus.is_none() {
            self.binary(Op::pow, other, true)
        } else {
            Ok(not_implemented(other.py()))
        }
    }

    fn __matmul__<'py>(&self, other: &Object<'py>) -> Result<Object<'py>> {
        self.product(other, false)
    }

    fn __rmatmul__<'py>(&self, other: &Object<'py>) -> Result<Object<'py>> {
        self.product(other, true)
    }

    fn __richcmp__<'py>(&self, other: &Object<'py>, comparison: CompareOp) -> Result<Object<'py>> {
        let op = match comparison {
            CompareOp::Lt => Op::less,
            CompareOp::Le => Op::less_equal,
            CompareOp::Eq => Op::equal,
            CompareOp::Ne => Op::not_equal,
            CompareOp::Gt => Op::greater,
            CompareOp::Ge => Op::greater_equal,
        };
        self.binary(op, other, false)
    }

    fn __neg__(&self, py: Python<'_>) -> Result<Self> {
        self.unary(py, Op::negative)
    }

    fn __abs__(&self, py: Python<'_>) -> Result<Self> {
        self.unary(py, Op::abs)
    }

    fn __invert__(&self, py: Python<'_>) -> Result<Self> {
        self.unary(py, Op::bitwise_invert)
    }
}
