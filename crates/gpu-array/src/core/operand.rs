//! What an elementwise operation can be given.

use std::borrow::Cow;

use half::{bf16, f16};

use super::deferral::Argument;
use super::{DynArray, Factory};
use crate::error::{ArrOgpuErr, Result};
use crate::{Complex, DType, Scalar};

/// An operand of a [`DynArray`]'s method or operator. Arrays, references to them and numbers all
/// convert into one.
#[derive(Clone, Debug)]
pub enum Operand<'a> {
    /// An array.
    Array(Cow<'a, DynArray>),
    /// A bare number, which takes the type of the other operands if it is of their kind. An integer
    /// that does not fit that type is an error.
    Scalar(Scalar),
    /// A number that promotes as an array of its type would: one of NumPy's scalars.
    Element(Scalar, DType),
}

impl Operand<'_> {
    /// The type that NumPy gives a result of all the `operands`: its `result_type`.
    #[inline]
    pub fn common_dtype(operands: &[Operand<'_>]) -> DType {
        let mut common = DType::Bool;
        for dtype in operands.iter().filter_map(Operand::dtype) {
            if dtype != common {
                common = if common == DType::Bool { dtype } else { common.promote(dtype) };
            }
        }
        for operand in operands {
            if let Operand::Scalar(scalar) = *operand {
                common = common.promote_scalar(scalar);
            }
        }
        common
    }

    /// `None` for a bare number.
    #[inline]
    pub(crate) fn dtype(&self) -> Option<DType> {
        match self {
            Self::Array(array) => Some(array.dtype),
            Self::Element(_, dtype) => Some(*dtype),
            Self::Scalar(_) => None,
        }
    }

    #[inline]
    pub(crate) fn array(&self) -> Option<&DynArray> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// The value of an operand that is not an array.
    #[inline]
    pub(super) fn scalar(&self) -> Option<Scalar> {
        match *self {
            Self::Array(_) => None,
            Self::Scalar(scalar) => Some(scalar),
            Self::Element(scalar, dtype) => Some(scalar.cast(dtype)),
        }
    }

    pub(crate) fn borrowed(&self) -> Operand<'_> {
        match *self {
            Self::Array(ref array) => Operand::Array(Cow::Borrowed(array)),
            Self::Scalar(scalar) => Operand::Scalar(scalar),
            Self::Element(scalar, dtype) => Operand::Element(scalar, dtype),
        }
    }

    /// Checks that a number is representable in `dtype`. An array always passes.
    #[inline]
    pub(super) fn expect_to_fit(&self, operation: &'static str, dtype: DType) -> Result<()> {
        match (self, self.scalar()) {
            (&Self::Scalar(Scalar::Int(value)), _)
                if dtype.integer_range().is_some_and(|range| !range.contains(&value)) =>
            {
                Err(ArrOgpuErr::ScalarOutOfRange { operation, value, dtype })
            }
            (_, Some(Scalar::Complex(value))) if !dtype.is_complex() && dtype != DType::Bool => {
                Err(ArrOgpuErr::bad_type(operation, dtype, format!("it cannot hold {value}")))
            }
            _ => Ok(()),
        }
    }

    /// A number as the words of a `dtype`, if it [fits](Self::expect_to_fit).
    #[inline(always)]
    pub(super) fn to_words(&self, dtype: DType) -> Option<[u64; 2]> {
        use Scalar::{Float, Int};
        match (self, dtype) {
            (Self::Scalar(Float(value)) | Self::Element(Float(value), DType::F64), DType::F64) => {
                Some([value.to_bits(), 0])
            }
            (Self::Scalar(Int(value)) | Self::Element(Int(value), DType::I64), DType::I64) => {
                i64::try_from(*value).ok().map(|value| [value as u64, 0])
            }
            (Self::Element(value, own), _) if *own == dtype => Some(value.to_words(dtype)),
            _ => self.convert_to_words(dtype),
        }
    }

    fn convert_to_words(&self, dtype: DType) -> Option<[u64; 2]> {
        self.expect_to_fit("convert", dtype).ok()?;
        Some(self.scalar()?.to_words(dtype))
    }

    /// The operand as `dtype`, and then as `computed`.
    pub(super) fn to_argument(
        &self,
        operation: &'static str,
        dtype: DType,
        computed: DType,
    ) -> Result<Argument> {
        self.expect_to_fit(operation, dtype)?;
        Ok(match *self {
            Self::Array(ref array) => Argument::Array(array.converted(dtype)?.converted(computed)?),
            Self::Scalar(scalar) => Argument::scalar(scalar.cast(dtype), computed),
            Self::Element(scalar, own) => Argument::scalar(scalar.cast(own).cast(dtype), computed),
        })
    }

    /// The operand as an array of `dtype`. A number is put on the `factory`'s device.
    pub(crate) fn to_array(
        &self,
        operation: &'static str,
        dtype: DType,
        factory: Factory,
    ) -> Result<DynArray> {
        self.expect_to_fit(operation, dtype)?;
        match *self {
            Self::Array(ref array) => array.converted(dtype),
            Self::Scalar(scalar) => factory.constant(scalar, dtype),
            Self::Element(scalar, own) => factory.constant(scalar.cast(own), dtype),
        }
    }
}

impl From<DynArray> for Operand<'_> {
    #[inline]
    fn from(array: DynArray) -> Self {
        Self::Array(Cow::Owned(array))
    }
}

impl<'a> From<&'a DynArray> for Operand<'a> {
    #[inline]
    fn from(array: &'a DynArray) -> Self {
        Self::Array(Cow::Borrowed(array))
    }
}

macro_rules! bare_numbers {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Operand<'_> {
            #[inline]
            #[allow(clippy::useless_conversion, reason = "one of the types is `Scalar`")]
            fn from(value: $ty) -> Self {
                Self::Scalar(value.into())
            }
        }
    )*};
}

bare_numbers!(Scalar, bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
bare_numbers!(f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
