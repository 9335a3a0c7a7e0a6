//! NumPy's rules for the type of a result.

use super::{DType, Kind, Scalar};

impl DType {
    /// The type that holds the values of both: NumPy's `promote_types`. No integer holds both a `u64`
    /// and a negative number, so those give `f64`.
    ///
    /// ```
    /// use gpu_array::DType;
    ///
    /// assert_eq!(DType::U8.promote(DType::I8), DType::I16);
    /// assert_eq!(DType::I32.promote(DType::F32), DType::F64);
    /// ```
    pub fn promote(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let (low, high) = if self.kind() <= other.kind() { (self, other) } else { (other, self) };
        match (low.kind(), high.kind()) {
            (Kind::Bool, _) => high,
            (_, Kind::Complex) => match low.real().promote(high.real()) {
                Self::F64 => Self::ComplexF64,
                _ => Self::ComplexF32,
            },
            (Kind::Unsigned, Kind::Signed) => match high.size().max(2 * low.size()) {
                2 => Self::I16,
                4 => Self::I32,
                8 => Self::I64,
                _ => Self::F64,
            },
            // Neither half type holds the other.
            (Kind::Float, Kind::Float) if low.size() == high.size() => Self::F32,
            (Kind::Unsigned | Kind::Signed, Kind::Float) if low.size() == 1 => high,
            (Kind::Unsigned | Kind::Signed, Kind::Float) => low.to_inexact().promote(high),
            _ if low.size() > high.size() => low,
            _ => high,
        }
    }

    /// The type of a result with a bare number, which decides only the kind.
    #[inline]
    pub fn promote_scalar(self, scalar: Scalar) -> Self {
        match scalar {
            Scalar::Int(_) if self == Self::Bool => Self::I64,
            Scalar::Float(_) if !self.is_inexact() => Self::F64,
            Scalar::Complex(_) if self.is_inexact() => self.promote(Self::ComplexF32),
            Scalar::Complex(_) => Self::ComplexF64,
            _ => self,
        }
    }

    /// Whether converting to `other` is what NumPy calls safe.
    pub fn can_cast(self, other: Self) -> bool {
        self.promote(other) == other
    }

    /// The type that a function such as `sin` gives: the smallest float that holds an integer.
    pub(crate) fn to_inexact(self) -> Self {
        match self.size() {
            _ if self.is_inexact() => self,
            1 => Self::F16,
            2 => Self::F32,
            _ => Self::F64,
        }
    }

    /// The type of a mean or a quotient.
    pub(crate) fn mean_dtype(self) -> Self {
        if self.is_inexact() { self } else { Self::F64 }
    }

    /// The type of a sum or a product.
    pub(crate) fn sum_dtype(self) -> Self {
        match self.kind() {
            Kind::Bool | Kind::Signed => Self::I64,
            Kind::Unsigned => Self::U64,
            Kind::Float | Kind::Complex => self,
        }
    }

    /// The complex type whose parts hold its values.
    pub(crate) fn to_complex(self) -> Self {
        self.promote(Self::ComplexF32)
    }
}
