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
                let values = values.converted(self.float)?;
                self.flip_negatives(
                    &values.isnan()?.select(self.greatest(), values.reinterpreted(self.dtype)?)?,
                )
            }
            _ => values.converted(self.dtype),
        }
    }

    pub fn decode(self, keys: &DynArray) -> Result<DynArray> {
        match self.element {
            DType::U32 | DType::U64 => (keys ^ self.least()).reinterpreted(self.element),
            element if element.is_float() => {
                self.flip_negatives(keys)?.reinterpreted(self.float)?.converted(element)
            }
            element => keys.converted(element),
        }
    }

    /// A negative float's bits grow as it falls. Doing this twice undoes it.
    fn flip_negatives(self, bits: &DynArray) -> Result<DynArray> {
        bits.less(0)?.select(bits ^ self.greatest(), bits)
    }

    fn least(self) -> Scalar {
        Scalar::Int(-1 << (self.bits - 1))
    }

    fn greatest(self) -> Scalar {
        Scalar::Int((1 << (self.bits - 1)) - 1)
    }
}
