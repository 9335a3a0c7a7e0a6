//! Python's operators on arrays.

use std::borrow::Cow;
use std::ffi::c_int;
use std::ptr::null_mut;

use gpu_accel::array::internal::ApplyExt;
use gpu_accel::array::internal::Op;
use gpu_accel::array::internal::UpdateExt;
use gpu_accel::array::{DType, DynArray, Operand};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use super::attributes::unary;
use super::object::{Object, Pointer, entry, slot};
use super::{Array, Content, cpu, is_heavy, run, scalars};
use crate::error::{Result, value_error};
use crate::input::{self, Argument};
use crate::interpreter::detach;

/// `op` of the `operands`, which are on one device or are numbers.
#[inline]
pub fn apply<'py>(py: Python<'py>, op: Op, operands: &[Operand<'_>]) -> Result<Object<'py>> {
    if op == Op::pow {
        expect_whole_power(py, operands)?;
    }
    let mut is_long = None;
    for operand in operands {
        if let Operand::Array(array) = operand {
            is_long = Some(is_long == Some(true) || is_heavy(array));
        }
    }
    match is_long {
        Some(true) => detach(py, || Array::result(DynArray::apply(op, operands)?))?.into_object(py),
        Some(false) => match DynArray::apply(op, operands) {
            Ok(array) if array.dim() > 0 => Array::new(array).into_object(py),
            outcome => Array::result(outcome?)?.into_object(py),
        },
        None => match op.apply_to_numbers(operands) {
            Some((value, dtype)) => Array::number(value, dtype).into_object(py),
            None => apply_through_array(op, operands)?.into_object(py),
        },
    }
}

/// As in NumPy, since `10 ** -n` is meant to be a fraction.
fn expect_whole_power(py: Python<'_>, operands: &[Operand<'_>]) -> Result<()> {
    if !matches!(Operand::common_dtype(operands), DType::I8 | DType::I16 | DType::I32 | DType::I64)
    {
        return Ok(());
    }
    let least = match &operands[1] {
        Operand::Array(exponents) if exponents.is_empty() => return Ok(()),
        Operand::Array(exponents) => {
            run(py, is_heavy(exponents), || exponents.min(..)?.to_scalar())?
        }
        &Operand::Scalar(exponent) | &Operand::Element(exponent, _) => exponent,
    };
    if least.to_f64() < 0.0 {
        return Err(value_error(format!(
            "integers cannot be raised to the negative integer power {least}; use a float"
        )));
    }
    Ok(())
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

/// One operand at least is ours.
#[inline(always)]
fn binary<'py>(op: Op, left: &Object<'py>, right: &Object<'py>) -> Result<Object<'py>> {
    match scalars::apply(op, left, right) {
        Some((value, dtype)) => Array::number(value, dtype).into_object(left.py()),
        None => with_operands(left, right, |operands| match op {
            Op::mul if repeats_a_list(left, right) || repeats_a_list(right, left) => {
                Ok(not_implemented(left.py()))
            }
            _ => apply_binary(left.py(), op, operands),
        }),
    }
}

#[inline(never)]
fn apply_binary<'py>(py: Python<'py>, op: Op, operands: &[Operand<'_>; 2]) -> Result<Object<'py>> {
    apply(py, op, operands)
}

/// As with NumPy's integers, a scalar times a list repeats the list.
#[inline]
fn repeats_a_list(count: &Object<'_>, list: &Object<'_>) -> bool {
    (list.is_exact_instance_of::<PyList>() || list.is_exact_instance_of::<PyTuple>())
        && Array::of(count).is_some_and(|count| {
            count.content().is_scalar() && count.content().dtype().is_integer()
        })
}

/// It gives `NotImplemented` if one is another library's.
#[inline(always)]
fn with_operands<'py>(
    left: &Object<'py>,
    right: &Object<'py>,
    work: impl FnOnce(&[Operand<'_>; 2]) -> Result<Object<'py>>,
) -> Result<Object<'py>> {
    let is_reflected = Array::of(left).is_none();
    let (ours, other) = if is_reflected { (right, left) } else { (left, right) };
    let ours = Array::expect(ours)?.content();
    let Some(other) = Argument::beside(other, ours.stored())? else {
        return Ok(not_implemented(left.py()));
    };
    work(&if is_reflected {
        [other.operand(), ours.operand()]
    } else {
        [ours.operand(), other.operand()]
    })
}

/// An array is changed and given back. A scalar is left as it is, and so are its other names.
#[inline(always)]
fn in_place<'py>(op: Op, this: &Object<'py>, other: &Object<'py>) -> Result<Object<'py>> {
    match &*Array::expect(this)?.content() {
        Content::Array(array) => update(op, this, array, other),
        _ => binary(op, this, other),
    }
}

fn update<'py>(
    op: Op,
    this: &Object<'py>,
    array: &DynArray,
    other: &Object<'py>,
) -> Result<Object<'py>> {
    let Some(other) = Argument::beside(other, Some(array))? else {
        return Ok(not_implemented(this.py()));
    };
    let other = other.operand();
    if op == Op::pow {
        expect_whole_power(this.py(), &[array.into(), other.clone()])?;
    }
    run(this.py(), is_heavy(array), || array.update(op, other))?;
    Ok(this.clone())
}

fn product<'py>(left: &Object<'py>, right: &Object<'py>) -> Result<Object<'py>> {
    let py = left.py();
    with_operands(left, right, |[left, right]| {
        fn array<'a>(operand: &'a Operand<'_>) -> Result<Cow<'a, DynArray>> {
            match operand {
                Operand::Array(array) => Ok(Cow::Borrowed(array)),
                number => input::to_array(number, &cpu()?).map(Cow::Owned),
            }
        }
        let (left, right) = (array(left)?, array(right)?);
        run(py, is_heavy(&left) || is_heavy(&right), || Array::result(left.matmul(&right)?))?
            .into_object(py)
    })
}

/// The same `truth` for each element of `this`.
#[cold]
fn full_like<'py>(this: &Object<'py>, truth: bool) -> Result<Object<'py>> {
    let array = Array::expect(this)?.content().array()?.into_owned();
    Array::result(DynArray::full(array.module(), array.shape(), truth, DType::Bool)?)?
        .into_object(this.py())
}

unsafe extern "C" fn compare(left: Pointer, right: Pointer, comparison: c_int) -> Pointer {
    let work = |[left, right]: [&Object<'_>; 2]| {
        let op =
            [Op::less, Op::less_equal, Op::equal, Op::not_equal, Op::greater, Op::greater_equal];
        let op = op[comparison as usize];
        if matches!(op, Op::equal | Op::not_equal)
            && (right.is_none() || right.is_instance_of::<PyString>())
        {
            return Ok(full_like(left, op == Op::not_equal)?.into_ptr());
        }
        Ok(binary(op, left, right)?.into_ptr())
    };
    // SAFETY: Python is calling the slot.
    unsafe { slot([left, right], null_mut(), work) }
}

/// The slot of an operator. That of a power has a modulus too, which we do not take.
macro_rules! operator {
    ($slot:ident, |$left:ident, $right:ident| $body:expr) => {
        operator!($slot, |$left, $right,| $body)
    };
    ($slot:ident, |$left:ident, $right:ident, $($modulus:ident)?| $body:expr) => {{
        unsafe extern "C" fn function($left: Pointer, $right: Pointer $(, $modulus: Pointer)?) -> Pointer {
            // SAFETY: Python is calling the slot.
            unsafe {
                slot([$left, $right $(, $modulus)?], null_mut(), |[$left, $right $(, $modulus)?]| {
                    $(if !$modulus.is_none() {
                        return Ok(not_implemented($left.py()).into_ptr());
                    })?
                    Ok($body?.into_ptr())
                })
            }
        }
        entry!($slot, function as *const ())
    }};
}

pub(super) fn slots() -> Vec<ffi::PyType_Slot> {
    macro_rules! table {
        (binary { $($op:ident: $plain:ident, $in_place:ident;)* } unary { $($unary_op:ident: $unary:ident;)* }) => {
            vec![
                $(operator!($plain, |left, right| binary(Op::$op, left, right)),)*
                $(operator!($in_place, |left, right| in_place(Op::$op, left, right)),)*
                $(unary!($unary, Pointer, null_mut(), |py, x| Ok(apply(py, Op::$unary_op, &[x.operand()])?.into_ptr())),)*
            ]
        };
    }
    let mut slots = table! {
        binary {
            add: Py_nb_add, Py_nb_inplace_add;
            sub: Py_nb_subtract, Py_nb_inplace_subtract;
            mul: Py_nb_multiply, Py_nb_inplace_multiply;
            div: Py_nb_true_divide, Py_nb_inplace_true_divide;
            floor_divide: Py_nb_floor_divide, Py_nb_inplace_floor_divide;
            remainder: Py_nb_remainder, Py_nb_inplace_remainder;
            bitwise_and: Py_nb_and, Py_nb_inplace_and;
            bitwise_or: Py_nb_or, Py_nb_inplace_or;
            bitwise_xor: Py_nb_xor, Py_nb_inplace_xor;
            bitwise_left_shift: Py_nb_lshift, Py_nb_inplace_lshift;
            bitwise_right_shift: Py_nb_rshift, Py_nb_inplace_rshift;
        }
        unary {
            negative: Py_nb_negative;
            abs: Py_nb_absolute;
            bitwise_invert: Py_nb_invert;
        }
    };
    slots.extend([
        operator!(Py_nb_power, |left, right, modulus| binary(Op::pow, left, right)),
        operator!(Py_nb_inplace_power, |left, right, modulus| in_place(Op::pow, left, right)),
        operator!(Py_nb_matrix_multiply, |left, right| product(left, right)),
        entry!(Py_tp_richcompare, compare as ffi::richcmpfunc),
    ]);
    slots
}
