//! Which type an operation is computed in, given its operands': NumPy's choice for each of its ufuncs.

use smallvec::SmallVec;

use super::all_shared;
use crate::core::small;
use crate::core::{DynArray, Operand};
use crate::error::{ArrOgpuErr, Result, counted};
use crate::internal::ApplyExt;
use crate::kernels::operations::Bound;
use crate::{DType, Kind, Op, Scalar};

/// The exponents that [`simple_power`] handles.
const SIMPLE_POWERS: [f64; 4] = [1.0, 2.0, -1.0, 0.5];

impl DynArray {
    #[inline(never)]
    fn promote_and_apply(op: Op, operands: &[Operand<'_>]) -> Result<Self> {
        let arrays = || operands.iter().filter_map(Operand::array);
        arrays().try_for_each(Self::check)?;
        let first = match arrays().next() {
            Some(first) if operands.len() == op.arity() => first,
            _ => {
                let arity = counted(op.arity(), "operand", "operands");
                let reason = format!("it takes {arity}, and one must be an array");
                return Err(ArrOgpuErr::invalid(op.name(), reason));
            }
        };
        let common = Operand::common_dtype(operands);
        let special = match op {
            Op::pow if common.is_float() => simple_power(common, operands)?,
            _ if is_comparison(op) => compare_integers(op, operands)?,
            _ => None,
        };
        if let Some(result) = special {
            return Ok(result);
        }
        let (op, dtype) = match (op, common.kind()) {
            (Op::add, Kind::Bool) => (Op::bitwise_or, common),
            (Op::mul, Kind::Bool) => (Op::bitwise_and, common),
            (Op::sub | Op::negative | Op::sign, Kind::Bool) => {
                return Err(ArrOgpuErr::bad_type(op.name(), common, "use `^` or `!`, or cast it"));
            }
            (Op::abs, Kind::Bool) => return first.copy(),
            (Op::floor | Op::ceil | Op::trunc | Op::round, _) if !common.is_inexact() => {
                return first.copy();
            }
            (Op::div, _) => (op, common.mean_dtype()),
            (Op::logical_and | Op::logical_or | Op::logical_xor | Op::logical_not, _) => {
                (op, DType::Bool)
            }
            (Op::clip, Kind::Signed | Kind::Unsigned) => return clip_integers(common, operands),
            _ => match op.bound() {
                Bound::Inexact | Bound::Float => (op, inexact_dtype(common, operands)),
                Bound::Arithmetic | Bound::Number | Bound::Integer if common == DType::Bool => {
                    (op, DType::I8)
                }
                _ => (op, common),
            },
        };
        if op.result_type(dtype).is_none() {
            let wanted = if matches!(op.bound(), Bound::Bits | Bound::Integer) {
                "integers"
            } else {
                "real numbers"
            };
            return Err(ArrOgpuErr::bad_type(op.name(), common, format!("it takes {wanted}")));
        }
        if all_shared(operands)
            && let Some(result) = small::apply(op, dtype, operands)
        {
            return Ok(result);
        }
        Self::compute(op, dtype, operands)
    }
}

impl ApplyExt for DynArray {
    fn apply(op: Op, operands: &[Operand<'_>]) -> Result<Self> {
        let (op, operands) = as_square(op, operands);
        if all_shared(operands)
            && let Some(dtype) = plain_dtype(op, operands)
            && let Some(result) = small::apply(op, dtype, operands)
        {
            return Ok(result);
        }
        Self::promote_and_apply(op, operands)
    }
}

/// `x ** 2` is a square, which is quicker and exact.
#[inline(always)]
fn as_square<'o, 'a>(op: Op, operands: &'o [Operand<'a>]) -> (Op, &'o [Operand<'a>]) {
    match (op, operands) {
        (Op::pow, [base, Operand::Scalar(Scalar::Int(2))])
            if base.dtype().is_some_and(|dtype| dtype != DType::Bool) =>
        {
            (Op::square, &operands[..1])
        }
        _ => (op, operands),
    }
}

/// The dtype that `op` is computed in, or `None` if these operands need a special case of
/// `promote_and_apply`.
#[inline(always)]
pub(in crate::core) fn plain_dtype(op: Op, operands: &[Operand<'_>]) -> Option<DType> {
    let common = Operand::common_dtype(operands);
    let is_signed = |operand: &Operand<'_>| match *operand {
        Operand::Scalar(Scalar::Int(value)) => i64::try_from(value).is_ok(),
        _ => operand.dtype() == Some(DType::I64),
    };
    match (op, common.kind()) {
        _ if operands.len() != op.arity() => None,
        (Op::logical_and | Op::logical_or | Op::logical_xor | Op::logical_not, kind) => {
            (kind == Kind::Bool).then_some(common)
        }
        (Op::pow, Kind::Float) => {
            let is_simple = |exponent: Scalar| SIMPLE_POWERS.contains(&exponent.to_f64());
            (!operands[1].scalar().is_some_and(is_simple)).then_some(common)
        }
        (Op::pow, _) => None,
        // Integers that no one type holds have a float for their common type, but compare exactly.
        (_, Kind::Float) if is_comparison(op) => {
            let is_whole = |operand: &Operand<'_>| operand.dtype().is_some_and(DType::is_integer);
            (!operands.iter().all(is_whole)).then_some(common)
        }
        (_, Kind::Float | Kind::Complex) => Some(common),
        (Op::div, _) => Some(common.mean_dtype()),
        (Op::bitwise_and | Op::bitwise_or | Op::bitwise_xor, _) => Some(common),
        (Op::clip, _) | (_, Kind::Bool) => None,
        _ if is_comparison(op) => operands.iter().all(is_signed).then_some(DType::I64),
        _ if matches!(op.bound(), Bound::Inexact | Bound::Float) => None,
        _ => Some(common),
    }
}

impl Op {
    /// The result for operands that are all numbers, with its type. It is `None` if that takes more
    /// than one kernel; the caller then uses [`DynArray::apply`] on an array of rank 0.
    pub fn apply_to_numbers(self, operands: &[Operand<'_>]) -> Option<(Scalar, DType)> {
        let (op, operands) = as_square(self, operands);
        let dtype = plain_dtype(op, operands)?;
        let ([x, y] | [x @ y]) = operands else { return None };
        let (kernel, _) = op.kernel(dtype)?;
        let x = x.to_words(dtype)?;
        let y = y.to_words(dtype)?;
        let mut result = [0u64; 2];
        let x = &bytemuck::bytes_of(&x)[..dtype.size()];
        let y = &bytemuck::bytes_of(&y)[..dtype.size()];
        let output = op.output(dtype);
        kernel([x, y, y], (&mut bytemuck::bytes_of_mut(&mut result)[..output.size()]).into());
        Some((Scalar::from_bytes(output, bytemuck::bytes_of(&result)), output))
    }
}

/// The dtype for a function of floats. Each integer operand becomes a float before promotion, so
/// `i8` with `u8` gives `f16`, as each does alone.
fn inexact_dtype(common: DType, operands: &[Operand<'_>]) -> DType {
    let floats = operands.iter().filter_map(Operand::dtype).map(DType::to_inexact);
    if common.is_integer() && operands.iter().all(|operand| operand.dtype().is_some()) {
        floats.fold(DType::F16, DType::promote)
    } else {
        common.to_inexact()
    }
}

fn is_comparison(op: Op) -> bool {
    matches!(
        op,
        Op::equal | Op::not_equal | Op::less | Op::less_equal | Op::greater | Op::greater_equal
    )
}

/// A bound beyond the type's range leaves that side open.
fn clip_integers(dtype: DType, operands: &[Operand<'_>]) -> Result<DynArray> {
    let mut operands: SmallVec<[Operand<'_>; 3]> = operands.iter().map(Operand::borrowed).collect();
    if let (Some(range), [_, low, high]) = (dtype.integer_range(), &mut operands[..]) {
        if let Operand::Scalar(Scalar::Int(low)) = low {
            *low = *range.start().max(low);
        }
        if let Operand::Scalar(Scalar::Int(high)) = high {
            *high = *range.end().min(high);
        }
    }
    DynArray::compute(Op::clip, dtype, &operands)
}

/// A float to one of the powers that a cheaper operation gives exactly.
fn simple_power(dtype: DType, operands: &[Operand<'_>]) -> Result<Option<DynArray>> {
    let (Some(base), Some(exponent)) = (operands[0].array(), operands[1].scalar()) else {
        return Ok(None);
    };
    let power = match exponent.to_f64() {
        1.0 => base.cast(dtype),
        2.0 => base.converted(dtype)?.square(),
        -1.0 => base.converted(dtype)?.reciprocal(),
        // The power is 0 and infinity where the root is -0 and NaN.
        0.5 => base
            .equal(f64::NEG_INFINITY)?
            .select(f64::INFINITY, base.converted(dtype)?.sqrt()?.abs()?),
        _ => return Ok(None),
    };
    power.map(Some)
}

/// Compares integers exactly, if their common type would not hold them both.
fn compare_integers(op: Op, operands: &[Operand<'_>]) -> Result<Option<DynArray>> {
    let common = Operand::common_dtype(operands);
    let sized = |operand: &'_ Operand<'_>| match *operand {
        Operand::Scalar(scalar) => scalar.dtype(),
        _ => operand.dtype().unwrap_or(common),
    };
    let holds_all = common.is_integer()
        && operands.iter().all(|operand| operand.expect_to_fit(op.name(), common).is_ok());
    let is_whole = |operand: &Operand<'_>| {
        matches!(operand, Operand::Scalar(Scalar::Int(_))) || sized(operand).is_integer()
    };
    if holds_all || !operands.iter().all(is_whole) {
        return Ok(None);
    }
    let [left, right] = [sized(&operands[0]), sized(&operands[1])];
    if left.promote(right).is_integer() || !left.is_integer() || !right.is_integer() {
        return DynArray::compute(op, left.promote(right), operands).map(Some);
    }

    // One is a `u64` and the other is signed. Where that is negative, it compares as -1 does with 0.
    let factory = operands.iter().find_map(Operand::array).map(DynArray::factory);
    let Some(factory) = factory else { return Ok(None) };
    let left = operands[0].to_array(op.name(), left, factory)?;
    let right = operands[1].to_array(op.name(), right, factory)?;
    let left_is_signed = left.dtype.kind() == Kind::Signed;
    let is_negative = if left_is_signed { &left } else { &right }.less(0)?;
    let if_negative = match op {
        Op::equal => false,
        Op::not_equal => true,
        Op::less | Op::less_equal => left_is_signed,
        _ => !left_is_signed,
    };
    let otherwise = DynArray::compute(op, DType::U64, &[left.into(), right.into()])?;
    is_negative.select(if_negative, otherwise).map(Some)
}
