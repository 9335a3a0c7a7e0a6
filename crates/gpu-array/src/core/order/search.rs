//! Binary search in a sorted array, for many values at once.

use crate::DType;
use crate::core::{DynArray, Operand};
use crate::error::{ArrOgpuErr, Result};

/// Searching a sorted array, in which NaN comes last.
impl DynArray {
    /// For each of `values`, how many elements of this sorted one-dimensional array are less.
    pub fn searchsorted<'a>(&self, values: impl Into<Operand<'a>>) -> Result<Self> {
        self.bisect(&values.into(), false)?.converted(DType::I64)
    }

    /// Like [`searchsorted`](Self::searchsorted), counting equal elements too: `side="right"`.
    pub fn searchsorted_right<'a>(&self, values: impl Into<Operand<'a>>) -> Result<Self> {
        self.bisect(&values.into(), true)?.converted(DType::I64)
    }

    /// Whether each element equals any of `values`, which may have any shape.
    pub fn isin(&self, values: &Self) -> Result<Self> {
        self.expect_same_device(values, "isin")?;
        if values.is_empty() {
            return self.factory().full(self.shape(), false.into(), DType::Bool);
        }
        let sorted = values.ravel()?.sort(0)?;
        let nearest = sorted.bisect(&self.into(), false)?.minimum(sorted.len() - 1)?;
        self.equal(sorted.take_in_bounds(&nearest, 0)?)
    }

    /// `searchsorted`, with each step of the binary search taken for all the values together. The
    /// counts are `u32` if that holds them.
    pub(crate) fn bisect(&self, values: &Operand<'_>, is_right_side: bool) -> Result<Self> {
        let &[len] = self.layout()?.shape() else {
            let reason = "the sorted array has one axis";
            return Err(ArrOgpuErr::bad_shape("searchsorted", self.shape(), reason));
        };
        let values = match values.array() {
            Some(values) => values.clone(),
            None => {
                let own = values
                    .dtype()
                    .or(values.scalar().map(|value| value.dtype()))
                    .unwrap_or(self.dtype);
                let common = Operand::common_dtype(&[self.into(), values.borrowed()]);
                let dtype = if common.is_inexact() { common } else { own };
                values.to_array("searchsorted", dtype, self.factory())?
            }
        };
        self.expect_same_device(&values, "searchsorted")?;
        values.evaluate()?;

        let dtype = DType::for_indices(len);
        let counts = self.factory().zeroed(dtype, values.shape())?.finish();
        let value = values.local();
        let value_is_nan = values.local().not_equal(&values)?;
        let mut left = len;
        while left > 0 {
            let step = left.div_ceil(2);
            let element = self.take_in_bounds(&(counts.local() + (step - 1)), 0)?.local();
            let comes_before = if is_right_side {
                element.less_equal(&value)? | &value_is_nan
            } else {
                element.less(&value)? | (element.equal(&element)? & &value_is_nan)
            };
            counts.add_assign(comes_before.select(Operand::Element(step.into(), dtype), 0)?)?;
            left /= 2;
        }
        Ok(counts)
    }
}
