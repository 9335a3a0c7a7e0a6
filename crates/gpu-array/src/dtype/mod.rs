//! The element types.
//!
//! They are Rust types at the typed surface and [`DType`] values below it. So every kernel is compiled
//! once, in this crate, and what a user's program instantiates is a thin wrapper.

mod dispatch;
mod element;
mod promotion;
mod scalar;

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use half::{bf16, f16};
use num_complex::Complex;

pub(crate) use dispatch::{with_size, with_type};
pub use element::{Arithmetic, Bits, Element, Field, Float, Inexact, Integer, Number};
pub use scalar::Scalar;
pub(crate) use scalar::round_to_odd;

/// A family of element types. They are listed from lowest to highest, in the order of promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// `bool`.
    Bool,
    /// `u8` to `u64`.
    Unsigned,
    /// `i8` to `i64`.
    Signed,
    /// The real floating-point types.
    Float,
    /// The complex types.
    Complex,
}

macro_rules! dtypes {
    ($($variant:ident: $ty:ty, $kind:ident, cuda $cuda:literal, npy $npy:literal;)*) => {
        /// An element type, as a value. It displays as the Rust type's name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($ty), "`")] $variant),*
        }

        impl DType {
            /// Every element type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The bytes in one element.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$ty>()),* }
            }

            /// The family that it belongs to.
            #[inline]
            pub const fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind),* }
            }

            fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($ty)),* }
            }

            pub(crate) fn cuda(self) -> &'static str {
                match self { $(Self::$variant => $cuda),* }
            }

            /// NumPy's code without the byte order; empty if NumPy has no such type.
            pub(crate) fn npy(self) -> &'static str {
                match self { $(Self::$variant => $npy),* }
            }
        }
    };
}

dtypes! {
    F32:        f32,          Float,    cuda "float",           npy "f4";
    F64:        f64,          Float,    cuda "double",          npy "f8";
    F16:        f16,          Float,    cuda "Half",            npy "f2";
    BF16:       bf16,         Float,    cuda "Brain",           npy "";
    I32:        i32,          Signed,   cuda "int",             npy "i4";
    I64:        i64,          Signed,   cuda "long long",       npy "i8";
    U8:         u8,           Unsigned, cuda "unsigned char",   npy "u1";
    U32:        u32,          Unsigned, cuda "unsigned",        npy "u4";
    Bool:       bool,         Bool,     cuda "bool",            npy "b1";
    I8:         i8,           Signed,   cuda "signed char",     npy "i1";
    I16:        i16,          Signed,   cuda "short",           npy "i2";
    U16:        u16,          Unsigned, cuda "unsigned short",  npy "u2";
    U64:        u64,          Unsigned, cuda "u64",             npy "u8";
    ComplexF32: Complex<f32>, Complex,  cuda "Complex<float>",  npy "c8";
    ComplexF64: Complex<f64>, Complex,  cuda "Complex<double>", npy "c16";
}

impl DType {
    /// Whether it is a real floating-point type.
    #[inline]
    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    /// Whether it is a complex type.
    #[inline]
    pub fn is_complex(self) -> bool {
        self.kind() == Kind::Complex
    }

    /// Whether it is a signed or an unsigned integer type.
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// Whether it is a floating-point type, real or complex.
    pub fn is_inexact(self) -> bool {
        self.kind() >= Kind::Float
    }

    /// The type of a complex number's parts. Any other type is its own.
    #[inline]
    pub fn real(self) -> Self {
        match self {
            Self::ComplexF32 => Self::F32,
            Self::ComplexF64 => Self::F64,
            real => real,
        }
    }

    /// The least and the greatest value of an integer type.
    pub fn integer_range(self) -> Option<RangeInclusive<i128>> {
        let count = 1i128 << (8 * self.real().size());
        match self.kind() {
            Kind::Unsigned => Some(0..=count - 1),
            Kind::Signed => Some(-count / 2..=count / 2 - 1),
            _ => None,
        }
    }

    /// What NumPy's `finfo` tells of a floating-point type, or of a complex type's parts.
    pub fn float_info(self) -> Option<FloatInfo> {
        self.is_inexact().then(|| FloatInfo {
            epsilon: self.epsilon(),
            max: libm::scalbn(2.0 - self.epsilon(), self.max_exponent()),
            smallest_normal: libm::scalbn(1.0, 1 - self.max_exponent()),
        })
    }

    /// The binary digits in a float's significand.
    pub(crate) fn digits(self) -> u32 {
        match self.real() {
            Self::F16 => f16::MANTISSA_DIGITS,
            Self::BF16 => bf16::MANTISSA_DIGITS,
            Self::F32 => f32::MANTISSA_DIGITS,
            _ => f64::MANTISSA_DIGITS,
        }
    }

    pub(crate) fn epsilon(self) -> f64 {
        libm::scalbn(1.0, 1 - self.digits() as i32)
    }

    /// The exponent of a float's greatest power of two.
    pub(crate) fn max_exponent(self) -> i32 {
        let exponent_bits = 8 * self.real().size() as u32 - self.digits();
        (1 << (exponent_bits - 1)) - 1
    }

    /// The nearest value of a float type.
    pub(crate) fn rounded(self, value: f64) -> f64 {
        Scalar::Float(value).cast(self).to_f64()
    }

    /// The type that it is computed in. Kernels only cast the half types and narrow integers, which
    /// keeps those types from multiplying the build time.
    #[inline]
    pub(crate) fn wide(self) -> Self {
        match self {
            Self::F16 | Self::BF16 => Self::F32,
            Self::I8 | Self::I16 | Self::U16 => Self::I32,
            native => native,
        }
    }

    /// The narrowest type in which kernels take indices up to `len`.
    pub(crate) fn for_indices(len: usize) -> Self {
        if u32::try_from(len).is_ok() { Self::U32 } else { Self::I64 }
    }
}

/// The limits of a floating-point type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloatInfo {
    /// The distance from 1 to the next number.
    pub epsilon: f64,
    /// The greatest finite number.
    pub max: f64,
    /// The smallest positive normal number.
    pub smallest_normal: f64,
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
