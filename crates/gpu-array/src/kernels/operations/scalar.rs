//! The table's longer Rust expressions. `scalar.cu` has their CUDA twins.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};
use std::ops::{Add, Mul, Sub};

use crate::Complex;

/// Arithmetic in which integers wrap.
pub trait Wrapping: Copy {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! arithmetic {
    ($($ty:ty),*: $plus:ident, $minus:ident, $times:ident) => {$(
        impl Wrapping for $ty {
            #[inline(always)]
            fn plus(self, other: Self) -> Self { self.$plus(other) }
            #[inline(always)]
            fn minus(self, other: Self) -> Self { self.$minus(other) }
            #[inline(always)]
            fn times(self, other: Self) -> Self { self.$times(other) }
        }
    )*};
}

arithmetic!(f32, f64, Complex<f32>, Complex<f64>: add, sub, mul);
arithmetic!(i32, i64, u8, u32, u64: wrapping_add, wrapping_sub, wrapping_mul);

#[inline(always)]
#[allow(clippy::eq_op, reason = "this is the test for NaN that integers have too")]
pub fn is_nan<T: PartialEq>(x: T) -> bool {
    x != x
}

#[inline(always)]
pub fn lesser<T: PartialOrd + Copy>(x: T, y: T) -> T {
    if (x < y) | is_nan(x) { x } else { y }
}

#[inline(always)]
pub fn greater<T: PartialOrd + Copy>(x: T, y: T) -> T {
    if (x > y) | is_nan(x) { x } else { y }
}

/// -1, 0 or 1.
#[inline(always)]
pub fn sign<T: PartialOrd + Default>(x: T) -> i8 {
    i8::from(x > T::default()) - i8::from(x < T::default())
}

/// Python's quotient and remainder. An integer divided by zero gives zeros. A float's quotient comes
/// from the exact remainder, since `floor(x / y)` may round up across a whole number.
pub trait FloorDivide: Sized {
    fn floor_divide(self, y: Self) -> (Self, Self);
}

macro_rules! floor_divide {
    (integers $($ty:ty),*) => {$(
        impl FloorDivide for $ty {
            fn floor_divide(self, y: Self) -> (Self, Self) {
                if y == 0 {
                    return (0, 0);
                }
                let quotient = self.wrapping_div(y);
                let remainder = self.wrapping_rem(y);
                if sign(remainder) * sign(y) < 0 { (quotient - 1, remainder + y) } else { (quotient, remainder) }
            }
        }
    )*};
    ($($ty:ty),*) => {$(
        impl FloorDivide for $ty {
            fn floor_divide(self, y: Self) -> (Self, Self) {
                let mut remainder = self % y;
                let ratio = self / y;
                let mut quotient = (self - remainder) / y;
                if remainder != 0.0 && (remainder < 0.0) != (y < 0.0) {
                    (quotient, remainder) = (quotient - 1.0, remainder + y);
                }
                let whole = quotient.floor() + Self::from(quotient - quotient.floor() > 0.5);
                (if y == 0.0 { ratio } else { whole.copysign(ratio) }, remainder.copysign(y))
            }
        }
    )*};
}

floor_divide!(f32, f64);
floor_divide!(integers i32, i64, u8, u32, u64);

/// The lowest 64 bits of the power.
pub fn power(base: i128, exponent: i128) -> i64 {
    if exponent < 0 && !matches!(base, -1 | 1) {
        return 0;
    }
    let mut result = 1i64;
    let mut base = base as i64;
    let mut bits = exponent.unsigned_abs() as u64;
    while bits != 0 {
        result = result.wrapping_mul(if bits & 1 == 1 { base } else { 1 });
        (base, bits) = (base.wrapping_mul(base), bits >> 1);
    }
    result
}

pub fn log_add_exp(x: f64, y: f64) -> f64 {
    if x == y { x + LN_2 } else { greater(x, y) + (-(x - y).abs()).exp().ln_1p() }
}

pub fn sigmoid(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

pub fn gelu(x: f64) -> f64 {
    /// What `FRAC_1_SQRT_2` lacks of 1/√2.
    const FRAC_1_SQRT_2_LOW: f64 = -4.833646656726457e-17;
    /// From about here down, `erfc` is subnormal and has fewer digits than the result.
    const TAIL: f64 = -37.0;
    if x < TAIL {
        return gelu_tail(x);
    }
    let t = -x * FRAC_1_SQRT_2;
    let mut erfc = libm::erfc(t);
    if x < 0.0 {
        // `erfc` magnifies the rounding of `t` by x². Its relative slope is about -(t + √(t² + 1.5)).
        let rounding = (-x).mul_add(FRAC_1_SQRT_2, -t) - x * FRAC_1_SQRT_2_LOW;
        erfc = (-rounding * (t + (t * t + 1.5).sqrt())).mul_add(erfc, erfc);
    }
    x * (0.5 * erfc)
}

/// The asymptotic series `-exp(-x²/2) / √(2π) · (1 - 1/x² + 3/x⁴ - 15/x⁶ + …)`.
fn gelu_tail(x: f64) -> f64 {
    const FRAC_1_SQRT_2PI: f64 = 0.3989422804014327;
    const UNDERFLOW: f64 = -40.0;
    if x < UNDERFLOW {
        return -0.0;
    }
    let square = x * x;
    let mut series = 0.0;
    for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = -odd / square * (1.0 + series);
    }
    let rounding = x.mul_add(x, -square);
    series -= 0.5 * rounding * (1.0 + series);
    -(-0.5 * square).exp() * series.mul_add(FRAC_1_SQRT_2PI, FRAC_1_SQRT_2PI)
}

/// Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw). It only adds, rotates and xors, so
/// it vectorises on any processor.
#[inline(always)]
pub fn threefry(counter: i64, key: i64) -> i64 {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let low = key as u32;
    let high = (key >> 32) as u32;
    let keys = [low, high, low ^ high ^ 0x1bd1_1bda];
    let mut a = (counter as u32).wrapping_add(low);
    let mut b = ((counter >> 32) as u32).wrapping_add(high);
    for group in 1..6 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            a = a.wrapping_add(b);
            b = b.rotate_left(rotation) ^ a;
        }
        a = a.wrapping_add(keys[group % 3]);
        b = b.wrapping_add(keys[(group + 1) % 3]).wrapping_add(group as u32);
    }
    i64::from(b) << 32 | i64::from(a)
}
