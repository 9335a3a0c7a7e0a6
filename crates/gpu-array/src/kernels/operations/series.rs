//! Elementary functions as straight-line code, which the compiler vectorises.
//!
//! Each reduces its argument to a short interval, and there sums a Taylor series that is long enough
//! for the type. A function returns NaN for the rare arguments that it does not handle, and the loop
//! around it asks the scalar library for those. All of them rely on fused multiply-adds.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_2_SQRT_PI, FRAC_PI_2, LOG2_E, SQRT_2};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// `f32` or `f64`, with the bit tricks that the series need.
pub trait Real:
    Copy
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const NAN: Self;
    const DOUBLE: bool;
    /// Adding this rounds a number to a whole one, and leaves that in the lowest bits.
    const ROUNDER: Self;
    const NORMAL: std::ops::RangeInclusive<Self>;
    /// π and ln 2, each as a sum of ever smaller parts.
    const PI: [Self; 3];
    const LN_2: [Self; 2];
    /// Up to this, `exp` is well short of overflow.
    const EXP_FINITE: Self;
    /// Beyond this, `exp` is zero or infinite.
    const EXP_SATURATED: Self;
    /// Up to this, three parts of π reduce an angle accurately.
    const ANGLE_LIMIT: Self;

    fn of(value: f64) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn abs(self) -> Self;
    /// Negated if `other` is negative.
    fn times_sign(self, other: Self) -> Self;
    /// Negated if the lowest bit of `rounded` is set.
    fn negated_if_odd(self, rounded: Self) -> Self;
    /// Two to the power of a whole number in the normal range.
    fn power_of_two(self) -> Self;
    /// `m` and `e` with `self = m · 2^e` and `√½ ≤ m < √2`, for a positive normal number.
    fn split(self) -> (Self, Self);
}

/// Implements [`Real`] from a type's constants: the low parts of π and ln 2, then `EXP_FINITE`,
/// `EXP_SATURATED` and `ANGLE_LIMIT`.
macro_rules! real {
    ($ty:ident, $bits:ident, pi $pi:expr, ln_2 $ln_2:expr, exp $finite:literal $saturated:literal, angle $angle:literal) => {
        impl Real for $ty {
            const NAN: Self = $ty::NAN;
            const DOUBLE: bool = $bits::BITS == 64;
            const ROUNDER: Self = 1.5 / $ty::EPSILON;
            const NORMAL: std::ops::RangeInclusive<Self> = $ty::MIN_POSITIVE..=$ty::MAX;
            const PI: [Self; 3] = [std::$ty::consts::PI, $pi[0], $pi[1]];
            const LN_2: [Self; 2] = [std::$ty::consts::LN_2, $ln_2];
            const EXP_FINITE: Self = $finite;
            const EXP_SATURATED: Self = $saturated;
            const ANGLE_LIMIT: Self = $angle;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $ty
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $ty::abs(self)
            }

            #[inline(always)]
            fn times_sign(self, other: Self) -> Self {
                $ty::from_bits(self.to_bits() ^ (other.to_bits() & 1 << ($bits::BITS - 1)))
            }

            #[inline(always)]
            fn negated_if_odd(self, rounded: Self) -> Self {
                $ty::from_bits(self.to_bits() ^ rounded.to_bits() << ($bits::BITS - 1))
            }

            #[inline(always)]
            fn power_of_two(self) -> Self {
                const BIAS: $ty = ($ty::MAX_EXP - 1) as $ty;
                $ty::from_bits(
                    (self + (Self::ROUNDER + BIAS)).to_bits() << ($ty::MANTISSA_DIGITS - 1),
                )
            }

            #[inline(always)]
            fn split(self) -> (Self, Self) {
                const FRACTION: u32 = $ty::MANTISSA_DIGITS - 1;
                const LOWEST: $bits = std::$ty::consts::FRAC_1_SQRT_2.to_bits();
                let shifted = self.to_bits().wrapping_add((1.0 as $ty).to_bits() - LOWEST);
                let exponent = $ty::from_bits(Self::ROUNDER.to_bits() | shifted >> FRACTION);
                let mantissa = $ty::from_bits((shifted & ((1 << FRACTION) - 1)) + LOWEST);
                (mantissa, exponent - (Self::ROUNDER + ($ty::MAX_EXP - 1) as $ty))
            }
        }
    };
}

real!(f32, u32, pi [-8.742278e-8, -3.430249e-15], ln_2 -1.9046542e-9, exp 88.0 105.0, angle 65536.0);
real!(f64, u64, pi [1.2246467991473532e-16, -2.9947698097183397e-33], ln_2 2.3190468138462996e-17, exp 709.0 750.0, angle 1e9);

const INVERSE_FACTORIALS: [f64; 22] = {
    let mut table = [1.0; 22];
    let mut factorial = 1.0;
    let mut n = 1;
    while n < table.len() {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

/// The length of a series: `single` for `f32`, and `double` for `f64`.
#[inline(always)]
fn terms<T: Real>(single: usize, double: usize) -> usize {
    if T::DOUBLE { double } else { single }
}

/// The sum of `coefficient(i) · xⁱ` for `i` below `terms`.
#[inline(always)]
fn polynomial<T: Real>(x: T, terms: usize, coefficient: impl Fn(usize) -> f64) -> T {
    let mut sum = T::of(coefficient(terms - 1));
    for power in (0..terms - 1).rev() {
        sum = sum.fma(x, T::of(coefficient(power)));
    }
    sum
}

/// `value` where `valid`, and NaN elsewhere.
#[inline(always)]
fn only_if<T: Real>(valid: bool, value: T) -> T {
    if valid { value } else { T::NAN }
}

/// NaN passes through.
#[inline(always)]
fn clamp<T: Real>(x: T, limit: T) -> T {
    let x = if x > limit { limit } else { x };
    if x < -limit { -limit } else { x }
}

/// `p` and `k` with `exp(x + low) = (1 + p) · 2^k`.
#[inline(always)]
fn exp_parts<T: Real>(x: T, low: Option<T>, terms: usize) -> (T, T) {
    let k = x.fma(T::of(LOG2_E), T::ROUNDER) - T::ROUNDER;
    let coarse = k.fma(-T::LN_2[0], x);
    let r = match low {
        Some(low) => coarse + k.fma(-T::LN_2[1], low),
        None => k.fma(-T::LN_2[1], coarse),
    };
    ((r * r).fma(polynomial(r, terms, |i| INVERSE_FACTORIALS[i + 2]), r), k)
}

/// Scaling in two halves reaches the subnormal and the infinite results too.
#[inline(always)]
fn exp_with<T: Real>(x: T, low: Option<T>) -> T {
    let (p, k) = exp_parts(clamp(x, T::EXP_SATURATED), low, terms::<T>(6, 12));
    let half = k.fma(T::of(0.5), T::ROUNDER) - T::ROUNDER;
    p.fma(half.power_of_two(), half.power_of_two()) * (k - half).power_of_two()
}

/// `exp` to the precision of an `f32`, in the range of an `f64`.
#[inline(always)]
fn coarse_exp(x: f64) -> f64 {
    let (p, k) = exp_parts(clamp(x, 200.0), None, 7);
    p.fma(k.power_of_two(), k.power_of_two())
}

#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    exp_with(x, None)
}

#[inline(always)]
pub fn expm1<T: Real>(x: T) -> T {
    let bounded = if x < T::of(-40.0) { T::of(-40.0) } else { x };
    only_if(x <= T::EXP_FINITE, bounded_expm1(bounded).abs().times_sign(x))
}

#[inline(always)]
fn bounded_expm1<T: Real>(x: T) -> T {
    let (p, k) = exp_parts(x, None, terms::<T>(6, 12));
    p.fma(k.power_of_two(), k.power_of_two() - T::of(1.0))
}

#[inline(always)]
pub fn sinh<T: Real>(x: T) -> T {
    let e = bounded_expm1(x.abs());
    only_if(x.abs() <= T::EXP_FINITE, (T::of(0.5) * (e + e / (e + T::of(1.0)))).times_sign(x))
}

#[inline(always)]
pub fn cosh<T: Real>(x: T) -> T {
    let e = exp(x.abs());
    only_if(x.abs() <= T::EXP_FINITE, e.fma(T::of(0.5), T::of(0.5) / e))
}

#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let twice = x.abs() + x.abs();
    let e = bounded_expm1(if twice > T::of(40.0) { T::of(40.0) } else { twice });
    (e / (e + T::of(2.0))).times_sign(x)
}

#[inline(always)]
pub fn sigmoid<T: Real>(x: T) -> T {
    let small = exp(-x.abs());
    (if x < T::of(0.0) { small } else { T::of(1.0) }) / (T::of(1.0) + small)
}

/// `log(m)` and `e` for `x = m · 2^e`, from `log(m) = 2 · atanh(s)` with `s = (m - 1) / (m + 1)`.
#[inline(always)]
fn log_parts<T: Real>(x: T, terms: usize) -> (T, T) {
    let (m, e) = x.split();
    let f = m - T::of(1.0);
    let s = f / (m + T::of(1.0));
    let series = polynomial(s * s, terms, |i| 2.0 / (2 * i + 3) as f64);
    // 2s = f - s·f, which leaves the rounding of s only in a small correction to the exact f.
    (s.fma((s * s).fma(series, -f), f), e)
}

/// A logarithm of `x`, given one that holds for the positive normal numbers.
#[inline(always)]
fn logarithm<T: Real>(x: T, normal: T) -> T {
    if x == T::of(0.0) {
        T::of(f64::NEG_INFINITY)
    } else {
        only_if((x >= *T::NORMAL.start()) & (x <= *T::NORMAL.end()), normal)
    }
}

#[inline(always)]
fn log_with<T: Real>(x: T, terms: usize) -> T {
    let (log_m, e) = log_parts(x, terms);
    logarithm(x, e.fma(T::LN_2[0], e.fma(T::LN_2[1], log_m)))
}

#[inline(always)]
pub fn log<T: Real>(x: T) -> T {
    log_with(x, terms::<T>(4, 10))
}

#[inline(always)]
pub fn log2<T: Real>(x: T) -> T {
    let (log_m, e) = log_parts(x, terms::<T>(4, 10));
    logarithm(x, log_m.fma(T::of(LOG2_E), e))
}

#[inline(always)]
pub fn log1p<T: Real>(x: T) -> T {
    let sum = T::of(1.0) + x;
    let lost = x - (sum - T::of(1.0));
    (log(sum) + lost / sum).abs().times_sign(x)
}

/// `exp(y · log |x|)` magnifies the logarithm's error, so that is taken in twice the precision.
#[inline(always)]
pub fn pow<T: Real>(x: T, y: T) -> T {
    let (base, exponent): (f64, f64) = (x.abs().into(), y.into());
    let size = T::of(if T::DOUBLE {
        let (log_high, log_low) = precise_log(base);
        let high = exponent * log_high;
        let low = exponent.fma(log_low, exponent.fma(log_high, -high));
        exp_with(high, Some(if high.abs() < f64::EXP_SATURATED { low } else { 0.0 }))
    } else {
        coarse_exp(exponent * log_with(base, 6))
    });
    let whole = exponent.floor() == exponent;
    let odd = whole & ((0.5 * exponent).floor() != 0.5 * exponent);
    only_if(whole | (x >= T::of(0.0)), if odd { size.times_sign(x) } else { size })
}

/// The logarithm as a sum of two parts. The terms `2s` and `⅔s³` keep their rounding errors.
#[inline(always)]
fn precise_log(x: f64) -> (f64, f64) {
    const TWO_THIRDS: [f64; 2] = [2.0 / 3.0, 3.700743415417188e-17];
    let (m, e) = x.split();
    let f = m - 1.0;
    let (divisor, divisor_low) = ordered_sum(2.0, f);
    let s = f / divisor;
    let s_low = s.fma(-divisor_low, s.fma(-divisor, f)) / divisor;

    let (square, square_low) = product(s, s);
    let (cube, cube_low) = product(square, s);
    let cube_low = (3.0 * square).fma(s_low, square_low.fma(s, cube_low));
    let (third, third_low) = product(cube, TWO_THIRDS[0]);
    let third_low = cube_low.fma(TWO_THIRDS[0], cube.fma(TWO_THIRDS[1], third_low));
    let rest = cube * square * polynomial(square, 10, |i| 2.0 / (2 * i + 5) as f64);

    let (log_m, log_m_low) = ordered_sum(2.0 * s, third);
    let (whole, whole_low) = product(e, f64::LN_2[0]);
    let (high, low) = ordered_sum(whole, log_m);
    let (high, low) = ordered_sum(
        high,
        low + log_m_low + e.fma(f64::LN_2[1], whole_low) + s_low.fma(2.0, third_low) + rest,
    );
    (logarithm(x, high), low)
}

/// A product and its rounding error.
#[inline(always)]
fn product(a: f64, b: f64) -> (f64, f64) {
    (a * b, a.fma(b, -(a * b)))
}

/// A sum and its rounding error, where `a` is zero or the larger.
#[inline(always)]
fn ordered_sum(a: f64, b: f64) -> (f64, f64) {
    (a + b, b - ((a + b) - a))
}

/// `x - turns · π`.
#[inline(always)]
fn reduce_angle<T: Real>(x: T, turns: T) -> T {
    turns.fma(-T::PI[2], turns.fma(-T::PI[1], turns.fma(-T::PI[0], x)))
}

#[inline(always)]
fn sine_series<T: Real>(r: T, terms: usize) -> T {
    let z = -(r * r);
    (r * z).fma(polynomial(z, terms, |i| INVERSE_FACTORIALS[2 * i + 3]), r)
}

/// The sine of an `r` within a right angle of 0. Near its peak the series would miss 1 by an ulp or
/// two.
#[inline(always)]
fn sine_of_reduced<T: Real>(r: T) -> T {
    let past_peak = r.abs() - T::of(FRAC_PI_2);
    // Within this of the peak, the next term of the cosine's series is an eighth of an ulp.
    let width = T::of(if size_of::<T>() == size_of::<f32>() { 0.02 } else { 1.3e-4 });
    let near_peak = (past_peak * past_peak).fma(T::of(-0.5), T::of(1.0)).times_sign(r);
    let series = sine_series(r, terms::<T>(6, 10));
    if past_peak.abs() < width { near_peak } else { series }
}

#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    let rounded = x.abs().fma(T::of(FRAC_1_PI), T::ROUNDER);
    let sine = sine_of_reduced(reduce_angle(x.abs(), rounded - T::ROUNDER));
    only_if(x.abs() <= T::ANGLE_LIMIT, sine.negated_if_odd(rounded).times_sign(x))
}

/// `cos(x) = ±sin((k + ½) · π - x)`.
#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    let rounded = x.abs().fma(T::of(FRAC_1_PI), T::of(-0.5)) + T::ROUNDER;
    let sine = sine_of_reduced(-reduce_angle(x.abs(), rounded - T::ROUNDER + T::of(0.5)));
    only_if(x.abs() <= T::ANGLE_LIMIT, sine.negated_if_odd(rounded))
}

#[inline(always)]
pub fn tan<T: Real>(x: T) -> T {
    let rounded = x.abs().fma(T::of(FRAC_2_PI), T::ROUNDER);
    let r = reduce_angle(x.abs(), (rounded - T::ROUNDER) * T::of(0.5));
    let sine = sine_series(r, terms::<T>(4, 8));
    let cosine = polynomial(-(r * r), terms::<T>(6, 9), |i| INVERSE_FACTORIALS[2 * i]);
    let odd = T::of(1.0).negated_if_odd(rounded) < T::of(0.0);
    let (above, below) = if odd { (-cosine, sine) } else { (sine, cosine) };
    only_if(x.abs() <= T::ANGLE_LIMIT, (above / below).times_sign(x))
}

/// The chance that a standard normal number exceeds `a ≥ 0`, to the precision of an `f32`.
#[inline(always)]
fn normal_tail(a: f64) -> f64 {
    /// The Chebyshev interpolant of `tail · exp(a² / 2) / u` for `a` up to 16, good to 4 parts in 10⁹.
    const FIT: [f64; 11] = [
        0.0997266258119413,
        0.09995598503244724,
        0.09112162829411656,
        0.09588899558245444,
        0.004131404902876822,
        0.20217207209503749,
        -0.26468745864932863,
        0.3538759254182426,
        -0.2618410067282237,
        0.09231998606365964,
        -0.012664157632671667,
    ];
    let u = 4.0 / (4.0 + a);
    coarse_exp(-0.5 * a * a) * u * polynomial(u, FIT.len(), |i| FIT[i])
}

#[inline(always)]
pub fn gelu(x: f32) -> f32 {
    let tail = normal_tail(x.abs().into());
    // The tail saturates before it reaches zero, so a huge x must not magnify it again.
    (if x < 0.0 { clamp(f64::from(x), 20.0) * tail } else { f64::from(x) * (1.0 - tail) }) as f32
}

#[inline(always)]
pub fn erf(x: f32) -> f32 {
    let a = f64::from(x.abs());
    let near_zero =
        a * polynomial(-a * a, 5, |i| FRAC_2_SQRT_PI * INVERSE_FACTORIALS[i] / (2 * i + 1) as f64);
    (if a < 0.25 { near_zero } else { normal_tail(a * SQRT_2).fma(-2.0, 1.0) } as f32).times_sign(x)
}

/// `erf(a) = −expm1(−a · (1 + q(a)))`, which is one formula for small and large `a` alike.
#[inline(always)]
pub fn precise_erf(x: f64) -> f64 {
    /// From here on it rounds to 1.
    const SATURATED: f64 = 5.93;
    /// The minimax fit of `q`, weighted by what its error does to `erf`, which is then good to 7 parts in 10¹⁷.
    const FIT: [f64; 23] = [
        0.1283791670955125,
        0.6366197723676116,
        0.10277260330005895,
        -0.01912844696304286,
        -0.00020919523050140184,
        0.0016962105309421128,
        -0.0005901468158987395,
        2.5955211329992278e-05,
        6.429000934503323e-05,
        -2.932354638164722e-05,
        2.795883467274296e-06,
        3.564657295788051e-06,
        -2.4297692249947044e-06,
        8.536931497552281e-07,
        -1.7408020264115238e-07,
        8.36468367736699e-09,
        7.784927654342666e-09,
        -3.153816149210551e-09,
        6.812360486073801e-10,
        -9.550262748995882e-11,
        8.723019613547087e-12,
        -4.756004705652248e-13,
        1.1803060126061245e-14,
    ];
    let a = clamp(x.abs(), SATURATED);
    // Two chains, of the even and the odd powers, take half as long as one.
    let even = polynomial(a * a, FIT.len() / 2, |i| FIT[2 * i + 2]);
    let odd = polynomial(a * a, FIT.len() / 2, |i| FIT[2 * i + 1]);
    let q = even.fma(a, odd).fma(a, FIT[0]);
    bounded_expm1(-a.fma(q, a)).abs().times_sign(x)
}

#[inline(always)]
pub fn hypot<T: Real>(x: T, y: T) -> T {
    let (x, y): (f64, f64) = (x.into(), y.into());
    let squares = x.fma(x, y * y);
    let is_in_range = ((squares > 1e-290) & (squares < 1e300)) | ((x == 0.0) & (y == 0.0));
    only_if(is_in_range, T::of(squares.sqrt()))
}

/// The quotient rounded down, and the remainder. The guess is right if it leaves less than `y`.
#[inline(always)]
pub fn floor_divide<T: Real>(x: T, y: T) -> (T, T) {
    let ratio = x / y;
    let zero = T::of(0.0);
    let nearest = (ratio + T::ROUNDER) - T::ROUNDER;
    let quotient =
        (if nearest > ratio { nearest - T::of(1.0) } else { nearest }).abs().times_sign(ratio);
    let left = (-quotient).fma(y, x).times_sign(y);
    let is_right = (left >= zero) & (left < y.abs()) & (ratio.abs() < T::ROUNDER * T::of(0.125));
    if is_right { (quotient, left.abs().times_sign(y)) } else { (T::NAN, T::NAN) }
}
