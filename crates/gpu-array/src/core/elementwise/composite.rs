//! Elementwise methods that are made of the table's operations.

use crate::core::{DynArray, Operand};
use crate::error::Result;
use crate::internal::ApplyExt;
use crate::{DType, Op};

/// NumPy's defaults for `isclose`.
const RELATIVE_TOLERANCE: f64 = 1e-5;
const ABSOLUTE_TOLERANCE: f64 = 1e-8;

impl DynArray {
    /// The complex numbers with these real parts and those imaginary ones.
    pub fn complex<'a>(&'a self, imaginary: impl Into<Operand<'a>>) -> Result<Self> {
        let parts = [self.into(), imaginary.into()];
        let dtype = Operand::common_dtype(&parts).to_complex();
        let [re, im] = parts;
        Self::from_parts(dtype, re, im)
    }

    /// The complex conjugate. A real number is its own.
    #[doc(alias = "conjugate")]
    pub fn conj(&self) -> Result<Self> {
        if self.dtype.is_complex() { self.conjugated() } else { self.copy() }
    }

    /// [`conj`](Self::conj), but the array itself if it is real.
    pub(crate) fn conjugated(&self) -> Result<Self> {
        if !self.dtype.is_complex() {
            return self.clone().checked();
        }
        let (re, im) = self.parts()?;
        Self::from_parts(self.dtype, re, -im)
    }

    /// The angle of each number from the positive real axis, in `[-π, π]`.
    pub fn angle(&self) -> Result<Self> {
        if !self.dtype.is_complex() {
            return Self::apply(Op::atan2, &[0.into(), self.into()]);
        }
        let (re, im) = self.parts()?;
        im.atan2(re)
    }

    /// The square of the magnitude, of floats.
    pub(crate) fn abs_squared(&self) -> Result<Self> {
        if !self.dtype.is_complex() {
            return self.square();
        }
        let (re, im) = self.parts()?;
        re.square()?.add(im.square()?)
    }

    /// Complex numbers times real ones. An infinite part leaves the other as it is.
    pub(crate) fn scaled_by(&self, factor: Operand<'_>) -> Result<Self> {
        let (re, im) = self.parts()?;
        Self::from_parts(self.dtype, re.mul(factor.borrowed())?, im.mul(factor.borrowed())?)
    }

    /// Floats to a whole power.
    pub(crate) fn powi(&self, power: i32) -> Result<Self> {
        let wide = self.converted(self.dtype.wide())?;
        let result = match power {
            3 => wide.square()? * &wide,
            _ if power.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS => wide.pow(power)?,
            // An `f32` would round such a power, and could lose whether it is odd.
            _ => self.converted(self.dtype.promote(DType::F64))?.pow(power)?,
        };
        result.converted(self.dtype)
    }

    /// The next number of this type after `self` in the direction of `toward`.
    pub fn nextafter<'a>(&'a self, toward: impl Into<Operand<'a>>) -> Result<Self> {
        let operands = [self.into(), toward.into()];
        let dtype = Operand::common_dtype(&operands).real().to_inexact();
        let [x, y] = operands.map(|operand| {
            operand.to_array("nextafter", dtype, self.factory())?.converted(DType::F64)
        });
        let (x, y) = (x?, y?);
        let fraction_bits = dtype.digits() as i32 - 1;
        let least_normal = libm::scalbn(1.0, 1 - dtype.max_exponent());
        let least = libm::scalbn(least_normal, -fraction_bits);
        let overflow = libm::scalbn(1.0, dtype.max_exponent() + 1);

        // Among the normal numbers a step is one unit of the significand; below them it is fixed.
        let up = y.greater(&x)?;
        let unit = 1i64 << (52 - fraction_bits);
        let bits = x.clip(-overflow, overflow)?.reinterpreted(DType::I64)?;
        let stepped =
            (bits + up.logical_xor(x.less(0)?)?.select(unit, -unit)?).reinterpreted(DType::F64)?;
        let nudged = (&x + up.select(least, -least)?).copysign(x.equal(0)?.select(&y, &x)?)?;
        let next = x.abs()?.less_equal(least_normal)?.select(nudged, stepped)?;
        (up | y.less(&x)?).select(next, x.isnan()?.select(&x, &y)?)?.converted(dtype)
    }

    /// Whether `|self - other| <= atol + rtol * |other|`. Infinities are close to themselves, and NaN to
    /// nothing.
    pub fn isclose<'a>(
        &'a self,
        other: impl Into<Operand<'a>>,
        rtol: f64,
        atol: f64,
    ) -> Result<Self> {
        let operands = [self.into(), other.into()];
        let dtype = Operand::common_dtype(&operands).mean_dtype().wide();
        let [x, y] = operands.map(|operand| operand.to_array("isclose", dtype, self.factory()));
        let (x, y) = (x?, y?);
        let is_near = x.sub(&y)?.abs()?.less_equal(y.abs()? * rtol + atol)?;
        (is_near & y.isfinite()?).bitwise_or(x.equal(&y)?)
    }

    /// Whether every element [is close](Self::isclose), with NumPy's `rtol` of 1e-5 and `atol` of 1e-8.
    pub fn allclose<'a>(&'a self, other: impl Into<Operand<'a>>) -> Result<bool> {
        let own = self.local();
        own.isclose(other.into().borrowed(), RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)?
            .all(..)?
            .item()
    }

    /// Whether the two have the same shape and equal elements.
    pub fn array_equal(&self, other: &Self) -> Result<bool> {
        self.expect_same_device(other, "array_equal")?;
        Ok(self.shape() == other.shape() && self.local().equal(other)?.all(..)?.item()?)
    }

    /// A copy with NaN as zero, and each infinity as the largest finite number of its sign.
    pub fn nan_to_num(&self) -> Result<Self> {
        let Some(limits) = self.dtype.float_info() else { return self.copy() };
        if self.dtype.is_complex() {
            let (re, im) = self.parts()?;
            return Self::from_parts(self.dtype, re.nan_to_num()?, im.nan_to_num()?);
        }
        self.isnan()?.select(0, self.clip(-limits.max, limits.max)?)
    }
}
