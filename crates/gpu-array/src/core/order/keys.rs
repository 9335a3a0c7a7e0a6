//! Signed integers that are in the same order as the elements they stand for.

use crate::core::DynArray;
use crate::error::Result;
use crate::{DType, Scalar};

/// How the elements of one real type become keys.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    element: DType,
    /// `i64` for the 8-byte types, and `i32` for the others.
    pub dtype: DType,
    /// The float of the same size.
    float: DType,
    pub bits: u32,
}

impl Keys {
    pub fn of(element: DType) -> Self {
        match element.size() {
            8 => Self { element, dtype: DType::I64, float: DType::F64, bits: 64 },
            _ => Self { element, dtype: DType::I32, float: DType::F32, bits: 32 },
        }
    }

    /// Every NaN comes last, whatever its sign.
    pub fn encode(self, values: &DynArray) -> Result<DynArray> {
        match self.element {
            DType::U32 | DType::U64 => values.reinterpreted(self.dtype)?.bitwise_xor(self.least()),
            element if element.is_float() => {
                let bits = values.converted(self.float)?.reinterpreted(self.dtype)?;
                bits.order_key(Scalar::Int(
                    Scalar::Float(f64::INFINITY).to_words(self.float)[0].into(),
                ))
            }
            _ => values.converted(self.dtype),
        }
    }

    pub fn decode(self, keys: &DynArray) -> Result<DynArray> {
        match self.element {
            DType::U32 | DType::U64 => (keys ^ self.least()).reinterpreted(self.element),
            element if element.is_float() => {
                keys.order_key(self.greatest())?.reinterpreted(self.float)?.converted(element)
            }
            element => keys.converted(element),
        }
    }

    fn least(self) -> Scalar {
        Scalar::Int(-1 << (self.bits - 1))
    }

    fn greatest(self) -> Scalar {
        Scalar::Int((1 << (self.bits - 1)) - 1)
    }
}
