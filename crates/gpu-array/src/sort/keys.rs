//! Signed integers that are in the same order as the elements they stand for.

use crate::{DType, Element, Expr, Float, Integer};

/// `i64` for the 8-byte types, and `i32` for the others.
pub(super) trait Key: Integer {
    /// The float of the same size.
    type Float: Float;
    const MIN: Self;
    const MAX: Self;
    const SIGN_SHIFT: Self;

    /// Every NaN comes last, whatever its sign.
    fn encode<'a, T: Element>(values: &Expr<'a, T>) -> Expr<'a, Self> {
        match T::DTYPE {
            DType::U32 => values.reinterpret() ^ Self::MIN,
            dtype if dtype.is_float() => {
                let values = values.cast::<Self::Float>();
                Self::flip_negatives(values.isnan().select(Self::MAX, values.reinterpret()))
            }
            _ => values.cast(),
        }
    }

    fn decode<'a, T: Element>(keys: &Expr<'a, Self>) -> Expr<'a, T> {
        match T::DTYPE {
            DType::U32 => (keys ^ Self::MIN).reinterpret(),
            dtype if dtype.is_float() => {
                Self::flip_negatives(keys.clone()).reinterpret::<Self::Float>().cast()
            }
            _ => keys.cast(),
        }
    }

    /// A negative float's bits grow as it falls. Doing this twice undoes it.
    fn flip_negatives(bits: Expr<'_, Self>) -> Expr<'_, Self> {
        ((&bits >> Self::SIGN_SHIFT) & Self::MAX) ^ bits
    }
}

impl Key for i32 {
    type Float = f32;
    const MIN: Self = i32::MIN;
    const MAX: Self = i32::MAX;
    const SIGN_SHIFT: Self = 31;
}

impl Key for i64 {
    type Float = f64;
    const MIN: Self = i64::MIN;
    const MAX: Self = i64::MAX;
    const SIGN_SHIFT: Self = 63;
}
