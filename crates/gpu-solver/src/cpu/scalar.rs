//! The element types of the CPU's kernels.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::kernel;
use crate::Real;
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloatElement, f32x4, f64x4};

/// What the CPU's kernels need of an element.
pub trait Scalar:
    Real
    + SimdFloatElement
    + Into<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
{
    /// A SIMD vector of four elements.
    type Quad<S: Simd>: SimdBase<S, Element = Self>;

    const ZERO: Self;
    const ONE: Self;
    /// Sums of squares in this range have neither overflowed nor lost digits to underflow.
    const SAFE_SQUARES: std::ops::Range<f64>;

    const EPSILON: f64;
    const LEAST_NORMAL: f64;
    /// The product of the `matrixmultiply` crate.
    const GEMM: kernel::Gemm<Self>;

    fn narrow(value: f64) -> Self;

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }
}

macro_rules! scalar {
    ($($ty:ident: $quad:ident, $gemm:ident);*) => {$(
        impl Scalar for $ty {
            type Quad<S: Simd> = $quad<S>;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const SAFE_SQUARES: std::ops::Range<f64> =
                ($ty::MIN_POSITIVE / $ty::EPSILON / $ty::EPSILON) as f64..$ty::MAX as f64;
            const EPSILON: f64 = $ty::EPSILON as f64;
            const LEAST_NORMAL: f64 = $ty::MIN_POSITIVE as f64;
            const GEMM: kernel::Gemm<Self> = matrixmultiply::$gemm;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as $ty
            }
        }
    )*};
}

scalar!(f32: f32x4, sgemm; f64: f64x4, dgemm);
