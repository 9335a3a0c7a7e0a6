//! Operators on two single numbers, which is what a Python loop over elements spends its time on.
//!
//! This takes the pairs that need no promotion, and calls the expression in the core's table directly.

use gpu_accel::array::internal::Op;
use gpu_accel::array::{DType, Scalar};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use super::object::Object;
use super::{Array, Content};
use crate::input;

#[derive(Clone, Copy)]
enum Value {
    Float(f64),
    Int(i64),
}

impl Value {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Int(value) => value as f64,
        }
    }
}

/// The value of one of our scalars with its type, or that of a Python number, which has none.
#[inline(always)]
fn number(object: &Object<'_>) -> Option<(Value, Option<DType>)> {
    if let Some(array) = Array::of(object) {
        return match *array.content() {
            Content::Number(Scalar::Float(value), dtype) => {
                Some((Value::Float(value), Some(dtype)))
            }
            Content::Number(Scalar::Int(value), dtype) if dtype != DType::U64 => {
                Some((Value::Int(value as i64), Some(dtype)))
            }
            _ => None,
        };
    }
    if let Ok(float) = object.cast_exact::<PyFloat>() {
        return Some((Value::Float(float.value()), None));
    }
    Some((Value::Int(input::small_integer(object.cast_exact::<PyInt>().ok()?)?), None))
}

/// The result with its type, or `None` if the general path must find it.
#[inline(always)]
pub(super) fn apply(op: Op, left: &Object<'_>, right: &Object<'_>) -> Option<(Scalar, DType)> {
    let ((x, left_type), (y, right_type)) = (number(left)?, number(right)?);
    let has = |dtype| left_type == Some(dtype) || right_type == Some(dtype);
    let own = left_type.or(right_type)?;
    let is_alike = right_type.is_none_or(|dtype| dtype == own);
    let (value, dtype) = match (x, y) {
        (Value::Int(_), Value::Int(..0)) if op == Op::pow => return None,
        (Value::Int(x), Value::Int(y)) if op != Op::div && own == DType::I64 && is_alike => {
            (op.apply_to_primitives([x, y, y])?, own)
        }
        (Value::Int(x), Value::Int(y)) if op != Op::div => {
            (on_narrow_integers(op, [x, y], is_alike.then_some(own)?)?, own)
        }
        _ if has(DType::F64) || (own.is_integer() && is_alike) => {
            let (x, y) = (x.to_f64(), y.to_f64());
            let op = if op == Op::pow && y == 2.0 { Op::square } else { op };
            (op.apply_to_primitives([x, y, y])?, DType::F64)
        }
        _ if own == DType::F32 && is_alike => {
            (op.apply_to_primitives([x, y, y].map(|value| value.to_f64() as f32))?, own)
        }
        _ => return None,
    };
    Some((value, if matches!(value, Scalar::Bool(_)) { DType::Bool } else { dtype }))
}

/// The result in `i64` has the right low bits.
#[inline(always)]
fn on_narrow_integers(op: Op, [x, y]: [i64; 2], dtype: DType) -> Option<Scalar> {
    let range = dtype.integer_range()?;
    if !range.contains(&x.into()) || !range.contains(&y.into()) {
        return None;
    }
    Some(match op.apply_to_primitives([x, y, y])? {
        Scalar::Int(value) if !range.contains(&value) => Scalar::Int(value).cast(dtype),
        value => value,
    })
}
