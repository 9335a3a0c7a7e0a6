//! The element types as Rust types, and the traits that say what each can do.

use std::fmt::{Debug, Display};

use bytemuck::{NoUninit, Pod};
use half::{bf16, f16};
use num_complex::Complex;

use super::{DType, Scalar};

/// What an array can hold: `bool`, an integer of 8 to 64 bits, `f32`, `f64`, [`f16`](struct@f16),
/// [`bf16`], `Complex<f32>` or `Complex<f64>`.
///
/// In a typed array, nothing converts between them but [`cast`](crate::ArrayBase::cast).
pub trait Element:
    NoUninit + Debug + Display + PartialEq + Into<Scalar> + Send + Sync + Sealed
{
    /// The type as a value.
    const DTYPE: DType;
    /// What sums and products give: `i64` for `bool` and the integers but `u64`, else the type itself.
    type Sum: Arithmetic;
    /// What means give: `f64` for integers and `bool`, else the type itself.
    type Mean: Inexact;
    /// The type of a complex number's parts, else the type itself.
    type Real: Element;
}

/// An element with arithmetic: any but `bool`. Integers wrap, and dividing one by zero gives 0.
pub trait Arithmetic: Element {}

/// An integer or a real float.
pub trait Number: Arithmetic<Real = Self> + PartialOrd {}

/// A float, real or complex.
pub trait Inexact: Arithmetic<Sum = Self, Mean = Self> {}

/// `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
pub trait Float: Number + Inexact {
    /// What it is computed and accumulated in: `f32` for the half types, else the type itself.
    type Wide: Float;
}

/// A type that [`linalg`](crate::linalg) and [`fft`](crate::fft) work in: `f32`, `f64`, or a complex
/// number of either.
pub trait Field: Inexact {
    /// The complex type of the same precision.
    type Complex: Field;
}

/// An element with bitwise logic: an integer or `bool`.
pub trait Bits: Element<Real = Self> + PartialOrd {}

/// A signed or unsigned integer of 8 to 64 bits.
pub trait Integer: Number + Bits {}

pub trait Sealed: Sized {
    /// A type of the same size for which every bit pattern is valid: `u8` for `bool`, else the type
    /// itself.
    type Stored: Pod;

    fn from_stored(stored: Self::Stored) -> Self;
}

macro_rules! elements {
    ($($variant:ident: $ty:ty, sum $sum:ty, mean $mean:ty, real $real:ty, is [$($class:ident),*];)*) => {$(
        impl Element for $ty {
            const DTYPE: DType = DType::$variant;
            type Sum = $sum;
            type Mean = $mean;
            type Real = $real;
        }

        impl Sealed for $ty {
            type Stored = Self;

            fn from_stored(stored: Self) -> Self {
                stored
            }
        }

        impl Arithmetic for $ty {}

        $(impl $class for $ty {})*
    )*};
}

elements! {
    I8:   i8,   sum i64,  mean f64,  real i8,   is [Number, Bits, Integer];
    I16:  i16,  sum i64,  mean f64,  real i16,  is [Number, Bits, Integer];
    I32:  i32,  sum i64,  mean f64,  real i32,  is [Number, Bits, Integer];
    I64:  i64,  sum i64,  mean f64,  real i64,  is [Number, Bits, Integer];
    U8:   u8,   sum i64,  mean f64,  real u8,   is [Number, Bits, Integer];
    U16:  u16,  sum i64,  mean f64,  real u16,  is [Number, Bits, Integer];
    U32:  u32,  sum i64,  mean f64,  real u32,  is [Number, Bits, Integer];
    U64:  u64,  sum u64,  mean f64,  real u64,  is [Number, Bits, Integer];
    F16:  f16,  sum f16,  mean f16,  real f16,  is [Number, Inexact];
    BF16: bf16, sum bf16, mean bf16, real bf16, is [Number, Inexact];
    F32:  f32,  sum f32,  mean f32,  real f32,  is [Number, Inexact];
    F64:  f64,  sum f64,  mean f64,  real f64,  is [Number, Inexact];
    ComplexF32: Complex<f32>, sum Self, mean Self, real f32, is [Inexact];
    ComplexF64: Complex<f64>, sum Self, mean Self, real f64, is [Inexact];
}

impl Float for f16 {
    type Wide = f32;
}

impl Float for bf16 {
    type Wide = f32;
}

impl Float for f32 {
    type Wide = f32;
}

impl Float for f64 {
    type Wide = f64;
}

impl Field for f32 {
    type Complex = Complex<f32>;
}

impl Field for f64 {
    type Complex = Complex<f64>;
}

impl Field for Complex<f32> {
    type Complex = Self;
}

impl Field for Complex<f64> {
    type Complex = Self;
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
    type Sum = i64;
    type Mean = f64;
    type Real = bool;
}

impl Bits for bool {}

impl Sealed for bool {
    type Stored = u8;

    fn from_stored(byte: u8) -> Self {
        byte != 0
    }
}
