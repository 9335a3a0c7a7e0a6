//! One number of any element type, on the host.

use std::fmt;

use bytemuck::NoUninit;
use half::{bf16, f16};
use num_complex::Complex;

use super::DType;

/// A number with no fixed width, like Python's. Combined with an array it takes that array's dtype,
/// unless it is of a higher [`Kind`](crate::Kind).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// A whole number.
    Int(i128),
    /// A real number.
    Float(f64),
    /// A complex number.
    Complex(Complex<f64>),
}

impl Scalar {
    /// The type of an array that is made from it alone.
    pub fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(value) if i64::try_from(value).is_ok() => DType::I64,
            Self::Int(value) if u64::try_from(value).is_ok() => DType::U64,
            Self::Int(_) | Self::Float(_) => DType::F64,
            Self::Complex(_) => DType::ComplexF64,
        }
    }

    /// The nearest `f64`, to the real part if it is complex.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
            Self::Complex(value) => value.re,
        }
    }

    /// The nearest complex number.
    pub fn to_complex(self) -> Complex<f64> {
        match self {
            Self::Complex(value) => value,
            real => real.to_f64().into(),
        }
    }

    /// The value of an integer or a boolean.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(_) | Self::Complex(_) => None,
        }
    }

    /// The value that an array of `dtype` would hold, by the rules of a cast.
    #[inline]
    pub fn cast(self, dtype: DType) -> Self {
        Self::from_bytes(dtype, &bytemuck::bytes_of(&self.to_words(dtype))[..dtype.size()])
    }

    /// The value as an element of `dtype`, in the leading bytes of two words.
    #[inline]
    pub(crate) fn to_words(self, dtype: DType) -> [u64; 2] {
        macro_rules! number {
            ($ty:ty) => {
                match self {
                    Self::Int(value) => words(value as $ty),
                    other => words(other.to_f64() as $ty),
                }
            };
        }
        match dtype {
            DType::Bool => words(self.to_complex() != Complex::ZERO),
            DType::I8 => number!(i8),
            DType::I16 => number!(i16),
            DType::I32 => number!(i32),
            DType::I64 => number!(i64),
            DType::U8 => number!(u8),
            DType::U16 => number!(u16),
            DType::U32 => number!(u32),
            DType::U64 => number!(u64),
            DType::F16 => words(f16::from_f32(round_to_odd(self.to_f64()) as f32)),
            DType::BF16 => words(bf16::from_f32(round_to_odd(self.to_f64()) as f32)),
            DType::F32 => number!(f32),
            DType::F64 => number!(f64),
            DType::ComplexF32 => words([self.to_complex().re as f32, self.to_complex().im as f32]),
            DType::ComplexF64 => words(self.to_complex()),
        }
    }

    /// The value of the element that `bytes` start with.
    #[inline]
    pub(crate) fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        fn read<T: bytemuck::Pod>(bytes: &[u8]) -> T {
            bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
        }
        match dtype {
            DType::Bool => Self::Bool(bytes[0] != 0),
            DType::I8 => read::<i8>(bytes).into(),
            DType::I16 => read::<i16>(bytes).into(),
            DType::I32 => read::<i32>(bytes).into(),
            DType::I64 => read::<i64>(bytes).into(),
            DType::U8 => read::<u8>(bytes).into(),
            DType::U16 => read::<u16>(bytes).into(),
            DType::U32 => read::<u32>(bytes).into(),
            DType::U64 => read::<u64>(bytes).into(),
            DType::F16 => read::<f16>(bytes).into(),
            DType::BF16 => read::<bf16>(bytes).into(),
            DType::F32 => read::<f32>(bytes).into(),
            DType::F64 => read::<f64>(bytes).into(),
            DType::ComplexF32 => read::<Complex<f32>>(bytes).into(),
            DType::ComplexF64 => read::<Complex<f64>>(bytes).into(),
        }
    }
}

#[inline]
fn words<T: NoUninit>(value: T) -> [u64; 2] {
    let mut words = [0; 2];
    bytemuck::bytes_of_mut(&mut words)[..size_of::<T>()]
        .copy_from_slice(bytemuck::bytes_of(&value));
    words
}

/// The nearest `f32` on either side whose last bit is set, unless `x` is an `f32` already. Rounding
/// that to a half type gives what rounding `x` at once would.
#[inline(always)]
pub(crate) fn round_to_odd(x: f64) -> f64 {
    let nearest = f64::from(x as f32);
    let toward_zero = (x as f32).to_bits().wrapping_sub(u32::from(nearest.abs() > x.abs()));
    if nearest == x || x.is_nan() { x } else { f32::from_bits(toward_zero | 1).into() }
}

macro_rules! scalars_from {
    ($($($ty:ty),+: |$value:ident| $scalar:expr;)*) => {$($(
        impl From<$ty> for Scalar {
            #[inline]
            #[allow(clippy::useless_conversion, reason = "a row serves several types")]
            fn from($value: $ty) -> Self {
                $scalar
            }
        }
    )+)*};
}

scalars_from! {
    bool: |value| Self::Bool(value);
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize: |value| Self::Int(value as i128);
    f16, bf16, f32, f64: |value| Self::Float(value.into());
    Complex<f32>, Complex<f64>: |value| Self::Complex(Complex::new(value.re.into(), value.im.into()));
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Complex(value) => value.fmt(f),
        }
    }
}
