//! Sorting, and what follows from it.
//!
//! A back end sorts only rows of `i32` or `i64`. Elementwise work turns every other type into such keys
//! and back, and puts an index in a key's low bits where the order is wanted, which also makes it stable.

mod keys;
mod quantile;
mod search;
mod unique;

use std::ops::Range;
use std::slice;

use keys::Keys;
pub use unique::UniqueValues;

use super::DynArray;
use crate::error::Result;
use crate::kernels::sort::{SortJob, WantedRanks};
use crate::layout::position;
use crate::{DType, Scalar};

/// Sorting. NaN counts as greater than everything else, and complex numbers go by their real parts first.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[30, 10, 40, 20], &[4])?;
/// assert_eq!(a.sort(-1)?.to_vec::<i32>()?, [10, 20, 30, 40]);
/// assert_eq!(a.argsort(-1)?.to_vec::<i64>()?, [1, 3, 0, 2]);
/// assert_eq!(a.partition(&[1], -1)?.index(&[1])?.item::<i32>()?, 20);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The elements in ascending order along `axis`. [`flip`](Self::flip) makes that descending.
    pub fn sort(&self, axis: isize) -> Result<Self> {
        self.along_rows("sort", axis, |rows| rows.sorted_rows(slice::from_ref(&(0..usize::MAX))))
    }

    /// The indices that sort the elements along `axis`. Equal elements keep their order.
    pub fn argsort(&self, axis: isize) -> Result<Self> {
        self.order("argsort", axis, false, usize::MAX, DType::I64)
    }

    /// [`argsort`](Self::argsort), greatest first. Equal elements still keep their order.
    pub fn argsort_descending(&self, axis: isize) -> Result<Self> {
        self.order("argsort_descending", axis, true, usize::MAX, DType::I64)
    }

    /// The `k` greatest elements along `axis`, greatest first, and their indices. If there are fewer, it
    /// gives them all. Ties go to the lower index.
    #[doc(alias = "topk")]
    pub fn top_k(&self, k: usize, axis: isize) -> Result<(Self, Self)> {
        self.top_k_as(k, axis, DType::I64)
    }

    pub(crate) fn top_k_as(
        &self,
        k: usize,
        axis: isize,
        index_dtype: DType,
    ) -> Result<(Self, Self)> {
        let indices = self.order("top_k", axis, true, k, index_dtype)?;
        Ok((self.take_along_in_bounds(&indices, self.axis("top_k", axis)?)?, indices))
    }

    /// A copy in which the elements at `ranks` along `axis` are those that sorting would put there, with
    /// none greater before them and none less after. A negative rank counts from the end.
    pub fn partition(&self, ranks: &[i64], axis: isize) -> Result<Self> {
        let ranks = self.checked_ranks("partition", ranks, axis)?;
        self.along_rows("partition", axis, |rows| rows.sorted_rows(&ranks))
    }

    /// The indices that [`partition`](Self::partition) the elements.
    pub fn argpartition(&self, ranks: &[i64], axis: isize) -> Result<Self> {
        let ranks = self.checked_ranks("argpartition", ranks, axis)?;
        let wanted = WantedRanks { ranks: &ranks, keeps_others: true };
        self.along_rows("argpartition", axis, |rows| rows.order_of_rows(false, wanted, usize::MAX))
    }

    /// The indices of the first `count` elements along `axis`, in sorted order.
    pub(crate) fn order(
        &self,
        operation: &'static str,
        axis: isize,
        descending: bool,
        count: usize,
        dtype: DType,
    ) -> Result<Self> {
        let first = 0..count;
        let wanted = WantedRanks { ranks: slice::from_ref(&first), keeps_others: false };
        self.along_rows(operation, axis, |rows| {
            rows.order_of_rows(descending, wanted, count)?.converted(dtype)
        })
    }

    fn checked_ranks(
        &self,
        operation: &'static str,
        ranks: &[i64],
        axis: isize,
    ) -> Result<Vec<Range<usize>>> {
        let axis = self.axis(operation, axis)?;
        let checked = ranks.iter().map(|&rank| position(operation, rank, axis, self.shape()[axis]));
        Ok(single_ranks(checked.collect::<Result<_>>()?))
    }

    /// Makes `axis` the last for `work`, and puts it back in the result.
    fn along_rows(
        &self,
        operation: &'static str,
        axis: isize,
        work: impl FnOnce(Self) -> Result<Self>,
    ) -> Result<Self> {
        let axis = self.axis(operation, axis)?;
        let last = self.dim() - 1;
        let result = work(self.local().moved(axis, last))?.moved(last, axis);
        self.factory().adopt(result)
    }

    /// A copy of the rows in which the elements of `ranks` are in place.
    fn sorted_rows(&self, ranks: &[Range<usize>]) -> Result<Self> {
        let wanted = WantedRanks { ranks, keeps_others: true };
        if self.dtype.is_complex() {
            return self.take_along_in_bounds(
                &self.order_of_rows(false, wanted, usize::MAX)?,
                self.dim() - 1,
            );
        }
        let keys = Keys::of(self.dtype);
        let sorted = keys.encode(self)?.sorted_keys(wanted)?;
        if self.dtype.size() != keys.dtype.size() || self.dtype == keys.dtype {
            return keys.decode(&sorted);
        }
        sorted.assign(keys.decode(&sorted)?.reinterpreted(keys.dtype)?)?;
        sorted.reinterpret(self.dtype)
    }

    /// Computes these keys into a new array, and sorts its rows far enough to settle the `wanted`
    /// ranks.
    fn sorted_keys(&self, wanted: WantedRanks<'_>) -> Result<Self> {
        self.sorted_by_bits(wanted, (0, 8 * self.dtype.size() as u32))
    }

    /// The same, for keys of which only some [`bits`](SortJob::bits) decide the order.
    fn sorted_by_bits(&self, wanted: WantedRanks<'_>, bits: (u32, u32)) -> Result<Self> {
        let mut keys = self.to_dense(self.dtype)?;
        let device = self.device();
        let row_len = self.shape()[self.dim() - 1];
        if !self.is_empty() && row_len > 1 && wanted.ranks.iter().any(|ranks| !ranks.is_empty()) {
            device.backend.sort_rows(
                SortJob { device, dtype: self.dtype, row_len, wanted, bits },
                &mut keys.buffer,
            )?;
        }
        Ok(keys.finish())
    }

    /// The first `count` indices of each row's order.
    ///
    /// An index and a whole key may not fit 64 bits together, so a key is sorted a digit at a time, the
    /// lowest first.
    fn order_of_rows(
        &self,
        descending: bool,
        wanted: WantedRanks<'_>,
        count: usize,
    ) -> Result<Self> {
        let last = self.dim() - 1;
        let len = self.shape()[last];
        if self.is_empty() {
            let shape = [&self.shape()[..last], &[count.min(len)]].concat();
            return Ok(self.factory().dense(DType::I64, &shape)?.finish());
        }
        let index_bits = usize::BITS - len.saturating_sub(1).leading_zeros();
        let indices = self.factory().indices(len, 0)?.converted(DType::I64)?;
        // Each digit, with the bit at which it ends once it is shifted above the index.
        let mut digits = Vec::new();
        for values in self.sorting_parts()? {
            let keys = Keys::of(values.dtype);
            // -0 must tie with 0.
            let values = if values.dtype.is_float() { values + 0.0 } else { values };
            let encoded = keys.encode(&values)?.converted(DType::I64)?;
            let encoded = if descending { !encoded } else { encoded };
            for shift in (0..keys.bits).step_by((63 - index_bits) as usize) {
                let digit = if shift == 0 { encoded.clone() } else { &encoded >> shift };
                let is_top = shift + 63 - index_bits >= keys.bits;
                digits.push(if is_top {
                    (digit, index_bits + keys.bits - shift)
                } else {
                    (digit & (i64::MAX >> index_bits), i64::BITS)
                });
            }
        }

        // Sort by one digit at a time. The index in the low bits keeps each pass stable.
        let mut order: Option<Self> = None;
        for (pass, (digit, end_bit)) in digits.iter().enumerate() {
            let digit = match &order {
                Some(order) => digit.take_along_in_bounds(order, last)?,
                None => digit.clone(),
            };
            let whole = 0..len;
            let (wanted, count) = if pass + 1 == digits.len() {
                (wanted, count.min(len))
            } else {
                (WantedRanks { ranks: slice::from_ref(&whole), keeps_others: true }, len)
            };
            let sorted = ((digit << index_bits) | &indices)
                .sorted_by_bits(wanted, (index_bits, *end_bit))?;
            let positions = sorted.part(last, 0..count) & Scalar::Int((1 << index_bits) - 1);
            order = Some(match order {
                Some(order) => order.take_along_in_bounds(&positions, last)?,
                None => positions,
            });
        }
        Ok(order.expect("a key has a digit"))
    }

    /// The real numbers that decide the order, the least significant first.
    fn sorting_parts(&self) -> Result<Vec<Self>> {
        if !self.dtype.is_complex() {
            return Ok(vec![self.clone()]);
        }
        let (re, im) = self.parts()?;
        // A NaN in either part puts a number after all the others.
        Ok(vec![im, re, self.isnan()?])
    }
}

/// Each of `ranks` as a range, in the order that the kernels take.
fn single_ranks(mut ranks: Vec<usize>) -> Vec<Range<usize>> {
    ranks.sort_unstable();
    ranks.dedup();
    ranks.into_iter().map(|rank| rank..rank + 1).collect()
}
