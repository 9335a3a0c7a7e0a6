//! The element types.
//!
//! They are types at the surface and [`DType`] values below it. So every kernel is compiled once, in
//! this crate, and what a user's program instantiates is a thin wrapper.

use std::fmt::{self, Debug, Display};

use bytemuck::{NoUninit, Pod};
use half::{bf16, f16};

/// What an array can hold: `f32`, `f64`, [`f16`](struct@f16), [`bf16`], `i32`, `i64`, `u8`, `u32` or `bool`.
///
/// Nothing converts between them but [`cast`](crate::ArrayBase::cast).
pub trait Element: NoUninit + Debug + Display + PartialOrd + Send + Sync + Sealed {
    /// The type as a value.
    const DTYPE: DType;
    /// What sums and products give: `i64` for integers and `bool`, else the type itself.
    type Sum: Number;
    /// What means and variances give: `f64` for integers and `bool`, else the type itself.
    type Mean: Float;
}

/// An element with arithmetic: any but `bool`. Integers wrap, and dividing one by zero gives 0.
pub trait Number: Element {}

/// `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
pub trait Float: Number<Sum = Self, Mean = Self> {
    /// What it is computed and accumulated in: `f32` for the half types, else the type itself.
    type Wide: Float;
}

/// An element with bitwise logic: an integer or `bool`.
pub trait Bits: Element {}

/// `i32`, `i64`, `u8` or `u32`.
pub trait Integer: Number + Bits {}

pub trait Sealed: Sized {
    /// The type of the same bytes that any bytes are valid for.
    type Stored: Pod;

    fn from_stored(stored: Vec<Self::Stored>) -> Vec<Self>;
    fn to_f64(self) -> f64;
    /// `None` for a float.
    fn to_i64(self) -> Option<i64>;
}

macro_rules! elements {
    ($($ty:ident: $variant:ident, $cuda:literal, $npy:literal, sum $sum:ty, mean $mean:ty;)*) => {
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
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$ty>()),* }
            }

            pub(crate) fn name(self) -> &'static str {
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

        $(impl Element for $ty {
            const DTYPE: DType = DType::$variant;
            type Sum = $sum;
            type Mean = $mean;
        })*
    };
}

elements! {
    f32:  F32,  "float",         "f4", sum f32,  mean f32;
    f64:  F64,  "double",        "f8", sum f64,  mean f64;
    f16:  F16,  "Half",          "f2", sum f16,  mean f16;
    bf16: BF16, "Brain",         "",   sum bf16, mean bf16;
    i32:  I32,  "int",           "i4", sum i64,  mean f64;
    i64:  I64,  "long long",     "i8", sum i64,  mean f64;
    u8:   U8,   "unsigned char", "u1", sum i64,  mean f64;
    u32:  U32,  "unsigned",      "u4", sum i64,  mean f64;
    bool: Bool, "bool",          "b1", sum i64,  mean f64;
}

macro_rules! numbers {
    (floats: $($ty:ty as $wide:ty),*) => {$(
        impl Float for $ty {
            type Wide = $wide;
        }

        numbers!($ty, |value| value.into(), None);
    )*};
    (integers: $($ty:ty),*) => {$(
        impl Integer for $ty {}
        impl Bits for $ty {}

        numbers!($ty, |value| value as f64, Some(value.into()));
    )*};
    ($ty:ty, |$value:ident| $to_f64:expr, $to_i64:expr) => {
        impl Number for $ty {}

        #[allow(unused_variables, clippy::useless_conversion)]
        impl Sealed for $ty {
            type Stored = Self;

            fn from_stored(stored: Vec<Self>) -> Vec<Self> {
                stored
            }

            fn to_f64(self) -> f64 {
                let $value = self;
                $to_f64
            }

            fn to_i64(self) -> Option<i64> {
                let $value = self;
                $to_i64
            }
        }
    };
}

numbers!(floats: f32 as f32, f64 as f64, f16 as f32, bf16 as f32);
numbers!(integers: i32, i64, u8, u32);

impl Bits for bool {}

impl Sealed for bool {
    type Stored = u8;

    fn from_stored(stored: Vec<u8>) -> Vec<Self> {
        stored.into_iter().map(|byte| byte != 0).collect()
    }

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn to_i64(self) -> Option<i64> {
        Some(self.into())
    }
}

impl DType {
    pub(crate) fn is_float(self) -> bool {
        matches!(self.wide(), Self::F32 | Self::F64)
    }

    /// The binary digits in a float's significand.
    pub(crate) fn digits(self) -> u32 {
        match self {
            Self::F16 => f16::MANTISSA_DIGITS,
            Self::BF16 => bf16::MANTISSA_DIGITS,
            Self::F32 => f32::MANTISSA_DIGITS,
            _ => f64::MANTISSA_DIGITS,
        }
    }

    /// The nearest value of a float type.
    pub(crate) fn rounded(self, value: f64) -> f64 {
        match self {
            Self::F32 => (value as f32).into(),
            Self::F16 => f16::from_f64(value).into(),
            Self::BF16 => bf16::from_f64(value).into(),
            _ => value,
        }
    }

    /// The type that it is computed in. Kernels know the half types only as something to cast.
    pub(crate) fn wide(self) -> Self {
        if matches!(self, Self::F16 | Self::BF16) { Self::F32 } else { self }
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// `with_type!(class, dtype, T => expression)` evaluates the expression with `T` naming the Rust type
/// that kernels use for `dtype`. It is `None` if the type is not of that class.
macro_rules! with_type {
    (float, $($rest:tt)*) => { with_type!([F32 f32, F64 f64], $($rest)*) };
    (integer, $($rest:tt)*) => { with_type!([I32 i32, I64 i64, U8 u8, U32 u32], $($rest)*) };
    (number, $($rest:tt)*) => { with_type!([F32 f32, F64 f64, I32 i32, I64 i64, U8 u8, U32 u32], $($rest)*) };
    (bits, $($rest:tt)*) => { with_type!([I32 i32, I64 i64, U8 | Bool u8, U32 u32], $($rest)*) };
    (any, $($rest:tt)*) => { with_type!([F32 f32, F64 f64, I32 i32, I64 i64, U8 | Bool u8, U32 u32], $($rest)*) };
    (f32, $($rest:tt)*) => { with_type!([F32 f32], $($rest)*) };
    (f64, $($rest:tt)*) => { with_type!([F64 f64], $($rest)*) };
    (i64, $($rest:tt)*) => { with_type!([I64 i64], $($rest)*) };
    (bool, $($rest:tt)*) => { with_type!([Bool u8], $($rest)*) };
    ([$($($variant:ident)|+ $ty:ty),*], $dtype:expr, $alias:ident => $body:expr) => {
        match $dtype {
            $($($crate::DType::$variant)|+ => {
                #[allow(dead_code)]
                type $alias = $ty;
                Some($body)
            })*
            _ => None,
        }
    };
}

/// `with_size!(bytes, T => expression)` names an unsigned `T` of an element's size, for kernels that
/// only move elements.
macro_rules! with_size {
    ($bytes:expr, $alias:ident => $body:expr) => {
        match $bytes {
            1 => {
                type $alias = u8;
                $body
            }
            2 => {
                type $alias = u16;
                $body
            }
            4 => {
                type $alias = u32;
                $body
            }
            _ => {
                type $alias = u64;
                $body
            }
        }
    };
}

pub(crate) use {with_size, with_type};
