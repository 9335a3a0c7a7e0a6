//! The table's operations on complex numbers, composed from those on their parts. The result is
//! fused like any other work, so it needs no kernels of its own on either device.
//!
//! The inverse functions follow Kahan's "Branch cuts for complex elementary functions", so the sign of a
//! zero picks the side of a cut. Infinities and NaNs give what C's Annex G says.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use crate::core::{DynArray, Operand};
use crate::error::{ArrOgpuErr, Result};
use crate::internal::ApplyExt;
use crate::{DType, Op};

/// Beyond this, `exp` is near overflow.
const LARGE_EXPONENT: f64 = 700.0;
/// Beyond this, `tanh` is 1 to every digit.
const TANH_SATURATED: f64 = 22.0;
/// A number with a larger part, or with none so large as the reciprocal, is scaled by 2 to `SCALING`
/// before its magnitude is taken.
const HUGE: f64 = 1e300;
const SCALING: i32 = 108;
/// A whole power up to this is taken by multiplying, which is exact where it can be.
const MAX_MULTIPLIED_POWER: f64 = 100.0;

/// The complex numbers `x + iy`.
#[derive(Clone)]
struct Parts {
    x: DynArray,
    y: DynArray,
}

/// `op` takes complex numbers, and at least one operand is an array.
pub(super) fn apply(op: Op, dtype: DType, operands: &[Operand<'_>]) -> Result<DynArray> {
    let mut arrays = operands.iter().filter_map(Operand::array);
    let first =
        arrays.next().ok_or_else(|| ArrOgpuErr::invalid(op.name(), "no operand is an array"))?;
    let mut shape = crate::layout::Shape::from_slice(first.layout()?.shape());
    for array in arrays {
        first.expect_same_device(array, op.name())?;
        shape = crate::layout::broadcast_shapes(op.name(), &shape, array.shape())?;
    }
    let operand = |position: usize| operands[position].to_array(op.name(), dtype, first.factory());
    let z = operand(0)?;
    let join = |Parts { x, y }| DynArray::from_parts(dtype, x, y);
    if operands.len() == 1 {
        return unary(op, &z, join);
    }

    let is_real =
        |operand: &Operand<'_>| !Operand::common_dtype(&[operand.borrowed()]).is_complex();
    let left = Parts::of(&z)?;
    let w = operand(1)?;
    match op {
        Op::div if is_real(&operands[1]) => {
            let divisor = operands[1].to_array(op.name(), dtype.real(), first.factory())?;
            join(Parts { x: left.x / &divisor, y: left.y / &divisor })
        }
        Op::div => join(left.divide(&Parts::of(&w)?)?),
        Op::pow => match operands[1].scalar().map(|power| power.to_complex()) {
            Some(power)
                if power.im == 0.0
                    && power.re.fract() == 0.0
                    && power.re.abs() <= MAX_MULTIPLIED_POWER =>
            {
                whole_power(&z, power.re as i32)
            }
            _ => join(Parts::precise(&z)?.power(&Parts::precise(&w)?)?),
        },
        Op::minimum => (z.less_equal(&w)? | z.isnan()?).select(&z, &w),
        Op::maximum => (z.greater_equal(&w)? | z.isnan()?).select(&z, &w),
        Op::logical_and | Op::logical_or | Op::logical_xor => DynArray::apply(op, operands),
        _ => left.compare(op, &Parts::of(&w)?),
    }
}

fn unary(op: Op, z: &DynArray, join: impl Fn(Parts) -> Result<DynArray>) -> Result<DynArray> {
    let Parts { x, y } = Parts::of(z)?;
    let precise = || Parts::precise(z);
    join(match op {
        Op::abs => return x.hypot(y),
        Op::isnan => return x.isnan()?.bitwise_or(y.isnan()?),
        Op::isinf => return x.isinf()?.bitwise_or(y.isinf()?),
        Op::isfinite => return x.isfinite()?.bitwise_and(y.isfinite()?),
        Op::logical_not => return z.logical_not(),
        Op::reciprocal => return DynArray::apply(Op::div, &[1.into(), z.into()]),
        Op::negative => Parts { x: -x, y: -y },
        Op::round => Parts { x: x.round()?, y: y.round()? },
        Op::sign => precise()?.sign()?,
        Op::sqrt => precise()?.sqrt()?,
        Op::exp => precise()?.exp()?,
        Op::expm1 => precise()?.expm1()?,
        Op::log => precise()?.log()?,
        Op::log1p => precise()?.log1p()?,
        Op::log2 => precise()?.log()?.times(LOG2_E),
        Op::log10 => precise()?.log()?.times(LOG10_E),
        Op::sinh => precise()?.sinh()?,
        Op::cosh => precise()?.cosh()?,
        Op::tanh => precise()?.tanh()?,
        Op::asin => precise()?.asin()?,
        Op::acos => precise()?.acos()?,
        Op::acosh => precise()?.acosh()?,
        Op::atanh => precise()?.atanh()?,
        // An odd function and its hyperbolic twin differ by an exchange of the parts.
        Op::sin => precise()?.swap().sinh()?.swap(),
        Op::tan => precise()?.swap().tanh()?.swap(),
        Op::asinh => precise()?.swap().asin()?.swap(),
        Op::atan => precise()?.swap().atanh()?.swap(),
        Op::cos => precise().map(|Parts { x, y }| Parts { x: -y, y: x })?.cosh()?,
        _ => return Err(ArrOgpuErr::bad_type(op.name(), z.dtype, "it takes real numbers")),
    })
}

fn whole_power(z: &DynArray, power: i32) -> Result<DynArray> {
    let Some(top_bit) = power.unsigned_abs().checked_ilog2() else {
        return z.factory().full(z.shape(), 1.into(), z.dtype);
    };
    let mut result = z.copy()?;
    for bit in (0..top_bit).rev() {
        result = result.square()?;
        if power.unsigned_abs() >> bit & 1 == 1 {
            result = result.mul(z)?;
        }
    }
    if power < 0 { result.reciprocal() } else { Ok(result) }
}

impl Parts {
    fn of(z: &DynArray) -> Result<Self> {
        z.parts().map(|(x, y)| Self { x, y })
    }

    /// In `f64`, where the steps of a formula cost an `f32` result neither digits nor range.
    fn precise(z: &DynArray) -> Result<Self> {
        let (x, y) = z.parts()?;
        Ok(Self { x: x.converted(DType::F64)?, y: y.converted(DType::F64)? })
    }

    fn swap(self) -> Self {
        Self { x: self.y, y: self.x }
    }

    fn times(self, factor: f64) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }

    fn choose(condition: &DynArray, if_true: Self, if_false: Self) -> Result<Self> {
        Ok(Self {
            x: condition.select(if_true.x, if_false.x)?,
            y: condition.select(if_true.y, if_false.y)?,
        })
    }

    fn is_zero(&self) -> Result<DynArray> {
        self.x.equal(0)?.bitwise_and(self.y.equal(0)?)
    }

    fn is_infinite(&self) -> Result<DynArray> {
        self.x.isinf()?.bitwise_or(self.y.isinf()?)
    }

    /// The real parts decide, unless they are equal. Nothing is in order with a NaN in either part.
    fn compare(&self, op: Op, other: &Self) -> Result<DynArray> {
        let by = |op, left: &DynArray, right: &DynArray| {
            DynArray::apply(op, &[left.into(), right.into()])
        };
        let (by_x, by_y) = (by(op, &self.x, &other.x)?, by(op, &self.y, &other.y)?);
        match op {
            Op::equal => by_x.bitwise_and(by_y),
            Op::not_equal => by_x.bitwise_or(by_y),
            _ => self.x.equal(&other.x)?.select(by_y, by_x & !(self.y.isnan()? | other.y.isnan()?)),
        }
    }

    /// Smith's method, in which no product overflows before the quotient does.
    fn divide(&self, divisor: &Self) -> Result<Self> {
        let is_wide = divisor.x.abs()?.greater_equal(divisor.y.abs()?)?;
        let Self { x: larger, y: smaller } =
            Self::choose(&is_wide, divisor.clone(), divisor.clone().swap())?;
        let Self { x: a, y: b } = Self::choose(&is_wide, self.clone(), self.clone().swap())?;
        let ratio = &smaller / &larger;
        let scale = &larger + &smaller * &ratio;
        let (a_ratio, b_ratio) = (&a * &ratio, &b * &ratio);
        let across = is_wide.select(&b - &a_ratio, &a_ratio - &b)?;
        let quotient = Self { x: (a + b_ratio) / &scale, y: across / &scale };
        Self::choose(&larger.equal(0)?, Self { x: &self.x / 0.0, y: &self.y / 0.0 }, quotient)
    }

    /// The number, brought where its magnitude neither overflows nor loses digits, and the exponent of
    /// two that was taken out.
    fn scaled(&self) -> Result<(Self, DynArray)> {
        let largest = self.x.abs()?.maximum(self.y.abs()?)?;
        let is_huge = largest.greater(HUGE)?;
        let is_tiny = largest.less(HUGE.recip())?;
        let by_size =
            |huge: f64, tiny: f64, other: f64| is_huge.select(huge, is_tiny.select(tiny, other)?);
        let factor = by_size(libm::scalbn(1.0, -SCALING), libm::scalbn(1.0, SCALING), 1.0)?;
        let exponent = by_size(SCALING.into(), (-SCALING).into(), 0.0)?;
        Ok((Self { x: &self.x * &factor, y: &self.y * &factor }, exponent))
    }

    fn sign(&self) -> Result<Self> {
        let (Self { x, y }, _) = self.scaled()?;
        let size = x.hypot(&y)?;
        let is_zero = self.is_zero()?;
        Ok(Self { x: is_zero.select(0.0, x / &size)?, y: is_zero.select(0.0, y / &size)? })
    }

    fn sqrt(&self) -> Result<Self> {
        let (Self { x, y }, exponent) = self.scaled()?;
        let half_scale = libm::scalbn(1.0, SCALING / 2);
        let unit = exponent
            .greater(0)?
            .select(half_scale, exponent.less(0)?.select(half_scale.recip(), 1.0)?)?;
        let larger = ((x.abs()? + x.hypot(&y)?) * 0.5).sqrt()? * unit;
        let smaller = larger.equal(0)?.select(0.0, self.y.abs()? / (&larger * 2.0))?;
        let root = Self { x: larger, y: smaller };
        let Self { x, y } = Self::choose(&self.x.less(0)?, root.clone().swap(), root)?;
        let is_infinite = self.y.isinf()?;
        Ok(Self {
            x: is_infinite.select(f64::INFINITY, x)?,
            y: is_infinite.select(&self.y, y.copysign(&self.y)?)?,
        })
    }

    /// `sizes.x · cos(y)` and `sizes.y · sin(y)`, for the imaginary part `y`. Where `is_large`, the
    /// sizes would overflow before the products do, so `large · exp(exponent)` replaces them,
    /// applied in two halves.
    fn rotated(
        &self,
        sizes: Self,
        is_large: &DynArray,
        large: Self,
        exponent: &DynArray,
    ) -> Result<Self> {
        let half = is_large.select((exponent * 0.5).exp()?, 1.0)?;
        let Self { x, y } =
            Self::choose(is_large, Self { x: large.x * &half, y: large.y * &half }, sizes)?;
        // Without an angle, a size that is exactly zero is still known, and so is an infinite one.
        let lacks_angle = !self.y.isfinite()?;
        let is_exact = self.x.equal(0)? & &lacks_angle;
        let keeps_x = (&is_exact & x.equal(0)?) | (lacks_angle & self.x.isinf()?);
        let cos = self.y.cos()?;
        let sin = self.y.sin()?;
        let cos = keeps_x.select(1.0, cos)?;
        let sin = (is_exact & y.equal(0)?).select(1.0, sin)?;
        let (x, y) = (x * cos * &half, y * sin * &half);
        // A real argument has a real result, even an infinite one.
        Ok(Self { x, y: (self.y.equal(0)? & !self.x.isfinite()?).select(&self.y, y)? })
    }

    fn exp(&self) -> Result<Self> {
        let size = self.x.exp()?;
        let one = self.x.factory().constant(1, DType::F64)?;
        let (sizes, large) = (Self { x: size.clone(), y: size }, Self { x: one.clone(), y: one });
        let result = self.rotated(sizes, &self.x.greater(LARGE_EXPONENT)?, large, &self.x)?;
        let vanishes = self.x.equal(f64::NEG_INFINITY)? & !self.y.isfinite()?;
        Ok(Self { x: vanishes.select(0.0, result.x)?, y: vanishes.select(0.0, result.y)? })
    }

    fn expm1(&self) -> Result<Self> {
        let Self { x, y } = self.exp()?;
        let near_zero = self.x.expm1()? * self.y.cos()? - (&self.y * 0.5).sin()?.square()? * 2.0;
        Ok(Self { x: self.x.abs()?.less(1.0)?.select(near_zero + 0.0, x - 1.0)?, y })
    }

    fn sinh(&self) -> Result<Self> {
        self.hyperbolic(false)
    }

    fn cosh(&self) -> Result<Self> {
        self.hyperbolic(true)
    }

    fn hyperbolic(&self, is_cosine: bool) -> Result<Self> {
        let half = self.x.factory().constant(0.5, DType::F64)?;
        let order = |parts: Self| if is_cosine { parts.swap() } else { parts };
        let sizes = order(Self { x: self.x.sinh()?, y: self.x.cosh()? });
        let large = order(Self { x: half.copysign(&self.x)?, y: half });
        let size = self.x.abs()?;
        self.rotated(sizes, &size.greater(LARGE_EXPONENT)?, large, &size)
    }

    fn tanh(&self) -> Result<Self> {
        let t = self.y.tan()?;
        let s = self.x.sinh()?;
        let beta = t.square()? + 1.0;
        let s_squared = s.square()?;
        let divisor = &beta * &s_squared + 1.0;
        let near = Self { x: &beta * (s_squared + 1.0).sqrt()? * s / &divisor, y: &t / divisor };
        let decay = (self.x.abs()? * -2.0).exp()?;
        let far =
            Self { x: self.x.sign()?, y: decay.equal(0)?.select(0.0, t / beta * 4.0 * &decay)? };
        let is_far =
            self.x.abs()?.greater(TANH_SATURATED)? & (self.y.isfinite()? | self.x.isinf()?);
        let Self { x, y } = Self::choose(&is_far, far, near)?;
        Ok(Self {
            x: self.x.equal(0)?.select(&self.x, x)?,
            y: self.y.equal(0)?.select(&self.y, y)?,
        })
    }

    fn log(&self) -> Result<Self> {
        let (Self { x, y }, exponent) = self.scaled()?;
        let size = x.hypot(&y)?;
        let larger = x.abs()?.maximum(y.abs()?)?;
        let smaller = x.abs()?.minimum(y.abs()?)?;
        // Near the unit circle, the magnitude's rounding would be most of its logarithm.
        let near_one = ((&larger - 1.0) * (&larger + 1.0) + smaller.square()?).log1p()? * 0.5;
        let is_near_one = size.greater(0.7)? & size.less(1.7)?;
        Ok(Self {
            x: is_near_one.select(near_one, size.log()? + exponent * LN_2)?,
            y: self.y.atan2(&self.x)?,
        })
    }

    fn log1p(&self) -> Result<Self> {
        let Self { x, y } = Self { x: &self.x + 1.0, y: self.y.clone() }.log()?;
        let near_zero = (&self.x * (&self.x + 2.0) + self.y.square()?).log1p()? * 0.5;
        Ok(Self { x: self.x.abs()?.maximum(self.y.abs()?)?.less(0.5)?.select(near_zero, x)?, y })
    }

    fn power(&self, exponent: &Self) -> Result<Self> {
        let Self { x, y } = self.log()?;
        let Self { x: c, y: d } = exponent;
        let power = Self { x: &x * c - &y * d, y: &x * d + &y * c }.exp()?;
        let of_zero = c.greater(0)?.select(0.0, f64::NAN)?;
        let Self { x, y } =
            Self::choose(&self.is_zero()?, Self { x: of_zero.clone(), y: of_zero }, power)?;
        let is_one = exponent.is_zero()?;
        Ok(Self { x: is_one.select(1.0, x)?, y: is_one.select(0.0, y)? })
    }

    /// The roots of `1 - z` and of `1 + z`.
    fn roots_beside_one(&self) -> Result<(Self, Self)> {
        let below = Self { x: 1.0 - &self.x, y: -&self.y }.sqrt()?;
        Ok((below, Self { x: &self.x + 1.0, y: self.y.clone() }.sqrt()?))
    }

    /// The inverse hyperbolic sine of the imaginary part of `conj(self) · other`, even if that overflows.
    fn asinh_of_cross(&self, other: &Self) -> Result<DynArray> {
        let cross = |scale: f64| &self.x * scale * &other.y - &self.y * scale * &other.x;
        let (whole, quarter) = (cross(1.0), cross(0.25));
        whole
            .isinf()?
            .select((quarter.abs()?.log()? + 3.0 * LN_2).copysign(&whole)?, whole.asinh()?)
    }

    fn infinity_along_y(&self) -> Result<DynArray> {
        self.y.signbit()?.select(f64::NEG_INFINITY, f64::INFINITY)
    }

    fn asin(&self) -> Result<Self> {
        let (a, b) = self.roots_beside_one()?;
        let is_infinite = self.is_infinite()?;
        let across = is_infinite.select(self.y.abs()?, &a.x * &b.x - &a.y * &b.y)?;
        Ok(Self {
            x: self.x.equal(0)?.select(&self.x, self.x.atan2(across)?)?,
            y: is_infinite.select(self.infinity_along_y()?, a.asinh_of_cross(&b)?)?,
        })
    }

    fn acos(&self) -> Result<Self> {
        let (a, b) = self.roots_beside_one()?;
        let finite = Self { x: a.x.atan2(&b.x)? * 2.0, y: b.asinh_of_cross(&a)? };
        let infinite = Self { x: self.y.abs()?.atan2(&self.x)?, y: -self.infinity_along_y()? };
        let Self { x, y } = Self::choose(&self.is_infinite()?, infinite, finite)?;
        Ok(Self { x: self.x.equal(0)?.select(FRAC_PI_2, x)?, y })
    }

    fn acosh(&self) -> Result<Self> {
        let Self { x, y } = self.acos()?;
        Ok(Self { x: y.abs()?, y: x.copysign(&self.y)? })
    }

    fn atanh(&self) -> Result<Self> {
        let size = self.x.abs()?;
        let y = &self.y;
        let distance = (1.0 - &size).hypot(y)?;
        let ratio = distance.isinf()?.select(0.0, &size / &distance * 4.0 / &distance)?;
        // Where the ratio overflows, the 1 that `log1p` adds to it makes no difference.
        let logarithm =
            ratio.isinf()?.select(2.0 * LN_2 - distance.log()? * 2.0, ratio.log1p()?)?;
        let logarithm = size.equal(0)?.select(0.0, logarithm)?;
        let across = ((1.0 - &size) * (&size + 1.0) - y.square()?) * 0.5;
        let is_infinite = self.is_infinite()?;
        let angle = is_infinite
            .select(y.clip(-1, 1)?, y)?
            .atan2(is_infinite.select(f64::NEG_INFINITY, across)?)?;
        Ok(Self { x: (logarithm * 0.25).copysign(&self.x)?, y: angle * 0.5 })
    }
}
