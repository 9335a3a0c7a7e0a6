//! What each row of the table of operations should give, in `f64` and in `i128`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2};

use gpu_array::DType;
use gpu_array::internal::Op;

use super::samples::{rounded, spacing};

/// The bound on every function's error, in units in the last place.
pub const MOST_ULPS: f64 = 4.0;

/// The rows that users can call.
pub fn public_rows() -> impl Iterator<Item = Op> {
    Op::ALL
        .iter()
        .copied()
        .filter(|op| !matches!(op, Op::round_to_odd | Op::order_key | Op::threefry))
}

/// The rows that need not round correctly, in the `libm` crate's arithmetic.
pub fn function(op: Op) -> Option<fn(f64, f64) -> f64> {
    Some(match op {
        Op::pow => libm::pow,
        Op::hypot => libm::hypot,
        Op::atan2 => libm::atan2,
        Op::exp => |x, _| libm::exp(x),
        Op::expm1 => |x, _| libm::expm1(x),
        Op::log => |x, _| libm::log(x),
        Op::log1p => |x, _| libm::log1p(x),
        Op::log2 => |x, _| libm::log2(x),
        Op::log10 => |x, _| libm::log10(x),
        Op::sin => |x, _| libm::sin(x),
        Op::cos => |x, _| libm::cos(x),
        Op::tan => |x, _| libm::tan(x),
        Op::asin => |x, _| libm::asin(x),
        Op::acos => |x, _| libm::acos(x),
        Op::atan => |x, _| libm::atan(x),
        Op::sinh => |x, _| libm::sinh(x),
        Op::cosh => |x, _| libm::cosh(x),
        Op::tanh => |x, _| libm::tanh(x),
        Op::asinh => |x, _| libm::asinh(x),
        Op::acosh => |x, _| if x >= 1.0 { libm::acosh(x) } else { f64::NAN },
        Op::atanh => |x, _| libm::atanh(x),
        Op::erf => |x, _| libm::erf(x),
        Op::sigmoid => |x, _| if x < -40.0 { x.exp() } else { 1.0 / (1.0 + (-x).exp()) },
        Op::gelu => |x, _| gelu(x),
        Op::logaddexp => |x, y| match x - y {
            _ if x == y => x + LN_2,
            gap if gap > 0.0 => x + libm::log1p((-gap).exp()),
            gap => y + libm::log1p(gap.exp()),
        },
        Op::floor_divide => |x, y| {
            let below = f64::from(x % y != 0.0 && (x < 0.0) != (y < 0.0));
            if y == 0.0 { x / y } else { (((x - x % y) / y).round() - below).copysign(x / y) }
        },
        _ => return None,
    })
}

/// The rows that round once, if at all.
pub fn exact(op: Op, [x, y, z]: [f64; 3]) -> f64 {
    let or_nan = |x: f64, y: f64, value| if x.is_nan() || y.is_nan() { f64::NAN } else { value };
    match op {
        Op::add => x + y,
        Op::sub => x - y,
        Op::mul => x * y,
        Op::div => x / y,
        Op::remainder if x % y != 0.0 && (x < 0.0) != (y < 0.0) => x % y + y,
        Op::remainder => (x % y).copysign(y),
        Op::negative => -x,
        Op::abs => x.abs(),
        Op::sign => or_nan(x, x, f64::from(x > 0.0) - f64::from(x < 0.0)),
        Op::square => x * x,
        Op::reciprocal => 1.0 / x,
        Op::sqrt => x.sqrt(),
        Op::minimum => or_nan(x, y, x.min(y)),
        Op::maximum => or_nan(x, y, x.max(y)),
        Op::clip => or_nan(x, y, or_nan(z, z, x.max(y).min(z))),
        Op::relu => or_nan(x, x, x.max(0.0)),
        Op::floor => x.floor(),
        Op::ceil => x.ceil(),
        Op::trunc => x.trunc(),
        Op::round => libm::rint(x),
        Op::copysign => x.copysign(y),
        Op::isnan => x.is_nan().into(),
        Op::isinf => x.is_infinite().into(),
        Op::isfinite => x.is_finite().into(),
        Op::signbit => x.is_sign_negative().into(),
        _ => predicate(op, x, y, 0.0).into(),
    }
}

/// Before wrapping to the type, which has `bits`.
pub fn integer(op: Op, [x, y, z]: [i128; 3], bits: i128) -> i128 {
    let quotient = || if y == 0 { 0 } else { (x * y.signum()).div_euclid(y.abs()) };
    let count = if (0..bits).contains(&y) { y } else { 64 };
    match op {
        Op::add => x + y,
        Op::sub => x - y,
        Op::mul => x * y,
        Op::div | Op::floor_divide => quotient(),
        Op::remainder if y == 0 => 0,
        Op::remainder => x - y * quotient(),
        Op::pow if y < 0 => i128::from(x.abs() == 1) * x.pow((y & 1) as u32),
        Op::pow => {
            let high = x.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow((y >> 32) as u32);
            high.wrapping_mul(x.wrapping_pow(y as u32))
        }
        Op::negative => -x,
        Op::abs => x.abs(),
        Op::sign => x.signum(),
        Op::square => x * x,
        Op::minimum => x.min(y),
        Op::maximum => x.max(y),
        Op::clip => x.max(y).min(z),
        Op::relu => x.max(0),
        Op::bitwise_and => x & y,
        Op::bitwise_or => x | y,
        Op::bitwise_xor => x ^ y,
        Op::bitwise_invert if bits == 1 => 1 - x,
        Op::bitwise_invert => !x,
        Op::bitwise_left_shift => x << count,
        Op::bitwise_right_shift => x >> count,
        _ => predicate(op, x, y, 0).into(),
    }
}

fn predicate<T: PartialOrd>(op: Op, x: T, y: T, zero: T) -> bool {
    match op {
        Op::equal => x == y,
        Op::not_equal => x != y,
        Op::less => x < y,
        Op::less_equal => x <= y,
        Op::greater => x > y,
        Op::greater_equal => x >= y,
        Op::logical_and => x != zero && y != zero,
        Op::logical_or => x != zero || y != zero,
        Op::logical_xor => (x != zero) != (y != zero),
        Op::logical_not => x == zero,
        _ => panic!("{op:?} has no reference"),
    }
}

/// How far `value` is from `exact`, in units in the last place. A wrong sign, even on a zero, and a
/// wrong NaN or infinity are infinitely far.
pub fn ulps(value: f64, exact: f64, dtype: DType) -> f64 {
    if value.is_nan() || exact.is_nan() {
        if value.is_nan() && exact.is_nan() { 0.0 } else { f64::INFINITY }
    } else if value.is_sign_negative() != exact.is_sign_negative() {
        f64::INFINITY
    } else if value.is_infinite() || exact.is_infinite() {
        if value == rounded(exact, dtype) { 0.0 } else { f64::INFINITY }
    } else {
        (value - exact).abs() / spacing(exact, dtype)
    }
}

/// `x / 2 · erfc(-x / √2)`, with a term of Taylor's series for the rounding of the argument.
fn gelu(x: f64) -> f64 {
    if x.abs() > 50.0 {
        return if x < 0.0 { -0.0 } else { x };
    }
    let t = -x * FRAC_1_SQRT_2;
    let rounding = libm::fma(-x, FRAC_1_SQRT_2, -t) + x * 4.833646656726457e-17;
    x * ((libm::erfc(t) - rounding * FRAC_2_SQRT_PI * libm::exp(-t * t)) / 2.0)
}
