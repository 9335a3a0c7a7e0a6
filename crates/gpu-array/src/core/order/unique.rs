//! The distinct values of an array, found by sorting it.

use crate::core::DynArray;
use crate::error::Result;
use crate::kernels::reduce::Fold;
use crate::{DType, s};

/// The result of [`DynArray::unique`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UniqueValues {
    /// The distinct values, ascending.
    pub values: DynArray,
    /// Where each first comes in row-major order.
    pub indices: DynArray,
    /// For each element of the array, which of the values it is.
    pub inverse_indices: DynArray,
    /// How often each occurs.
    pub counts: DynArray,
}

impl DynArray {
    /// The distinct values of the whole array. As in the array API standard, each NaN is distinct.
    #[doc(alias = "unique_all")]
    pub fn unique(&self) -> Result<UniqueValues> {
        self.unique_as(DType::I64)
    }

    /// The `values` of [`unique`](Self::unique), without the work of finding the rest.
    pub fn unique_values(&self) -> Result<Self> {
        let sorted = self.ravel()?.sort(0)?;
        sorted.masked(&sorted.starts_of_runs()?)
    }

    pub(crate) fn unique_as(&self, index_dtype: DType) -> Result<UniqueValues> {
        let factory = self.factory();
        let flat = self.ravel()?;
        let order = flat.order("unique", 0, false, usize::MAX, index_dtype)?;
        let sorted = flat.take_in_bounds(&order, 0)?;
        let is_new = sorted.starts_of_runs()?;

        let starts = is_new.flat_positions()?.converted(index_dtype)?;
        let counts = factory.full(starts.shape(), self.len().into(), index_dtype)?;
        counts.slicing(s![..-1])?.assign(starts.slicing(s![1..])?)?;
        counts.sub_assign(&starts)?;
        let inverse = factory.dense(index_dtype, flat.shape())?.finish();
        inverse.put(&order, is_new.scan(Fold::Sum, 0, index_dtype)? - 1, 0)?;
        Ok(UniqueValues {
            values: sorted.take_in_bounds(&starts, 0)?,
            indices: order.take_in_bounds(&starts, 0)?,
            inverse_indices: inverse.to_shape(self.shape())?,
            counts,
        })
    }

    /// Whether each element of a vector differs from the one before it.
    fn starts_of_runs(&self) -> Result<Self> {
        let is_new = self.factory().full(self.shape(), true.into(), DType::Bool)?;
        is_new
            .slicing(s![1..])?
            .assign(self.slicing(s![1..])?.not_equal(self.slicing(s![..-1])?)?)?;
        Ok(is_new)
    }
}
