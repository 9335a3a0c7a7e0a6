//! Sorting, and what follows from it.
//!
//! A back end sorts only rows of `i32` or `i64`. Expressions turn every other type into such keys and
//! back, and put an index in a key's low half where the order is wanted, which also makes it stable.

mod cpu;
mod cuda;
mod keys;
mod network;
mod search;
mod unique;

use keys::Key;
pub use unique::Unique;

use crate::array::memory::Dense;
use crate::error::Result;
use crate::layout::axis_index;
use crate::{ArrayBase, Element, Expr, GpuArray, Storage};

pub(crate) trait Sort {
    /// Puts the least `wanted` keys of each row of `len` first, in ascending order.
    fn sort_rows(&self, keys: &mut Dense, len: usize, wanted: usize) -> Result<()>;
}

/// The result of [`top_k`](ArrayBase::top_k).
#[derive(Debug)]
#[non_exhaustive]
pub struct TopK<T: Element = f32> {
    /// The greatest elements, greatest first.
    pub values: GpuArray<T>,
    /// Where along the axis each came from.
    pub indices: GpuArray<u32>,
}

/// Sorting. NaN counts as greater than everything else.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[30, 10, 40, 20], &[4])?;
/// assert_eq!(a.sort(0)?.to_vec()?, [10, 20, 30, 40]);
/// assert_eq!(a.argsort(0)?.to_vec()?, [1, 3, 0, 2]);
/// let best = a.top_k(2, 0)?;
/// assert_eq!((best.values.to_vec()?, best.indices.to_vec()?), (vec![40, 30], vec![2, 0]));
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The elements in ascending order along `axis`. [`flip`](Self::flip) makes that descending.
    pub fn sort(&self, axis: u32) -> Result<GpuArray<T>> {
        let rows = self.rows_along("sort", axis)?;
        let sorted = if size_of::<T>() == 8 {
            sort_values::<T, i64>(&rows.expr())
        } else {
            sort_values::<T, i32>(&rows.expr())
        };
        last_axis_to(sorted?, axis)
    }

    /// The indices that sort the elements along `axis`. Equal elements keep their order.
    pub fn argsort(&self, axis: u32) -> Result<GpuArray<u32>> {
        let rows = self.rows_along("argsort", axis)?;
        last_axis_to(order(&rows.expr(), false, self.shape()[axis as usize])?, axis)
    }

    /// The `k` greatest elements along `axis`, or all if there are fewer. Ties go to the lower index.
    #[doc(alias = "topk", alias = "argpartition")]
    pub fn top_k(&self, k: u32, axis: u32) -> Result<TopK<T>> {
        let rows = self.rows_along("top_k", axis)?;
        let indices =
            last_axis_to(order(&rows.expr(), true, k.min(self.shape()[axis as usize]))?, axis)?;
        Ok(TopK { values: self.take_along_checked(indices.expr(), axis as usize)?, indices })
    }

    fn rows_along(&self, operation: &'static str, axis: u32) -> Result<ArrayBase<S::View<'_>>> {
        axis_index(operation, axis, self.dim())?;
        self.moveaxis(axis, self.dim() as u32 - 1)
    }
}

fn last_axis_to<T: Element>(rows: GpuArray<T>, axis: u32) -> Result<GpuArray<T>> {
    let last = rows.dim() as u32 - 1;
    if axis == last { Ok(rows) } else { rows.moveaxis(last, axis)?.contiguous() }
}

/// Evaluates `keys` and sorts the start of each row.
fn sorted<K: Key>(keys: &Expr<'_, K>, wanted: u32) -> Result<GpuArray<K>> {
    let mut keys = keys.eval()?.into_dense();
    if let (1.., 1.., Some(&len @ 2..)) = (keys.layout.len(), wanted, keys.layout.shape().last()) {
        keys.memory.site.backend.sort_rows(&mut keys, len as usize, wanted.min(len) as usize)?;
    }
    Ok(GpuArray::new(keys))
}

fn sort_values<T: Element, K: Key>(rows: &Expr<'_, T>) -> Result<GpuArray<T>> {
    let mut keys = sorted(&K::encode(rows), u32::MAX)?;
    if size_of::<T>() != size_of::<K>() {
        return K::decode(&keys.expr()).eval();
    }
    keys.store(&K::decode::<T>(&Expr::new(keys.current())).reinterpret::<K>().term)?;
    let mut values = keys.into_dense();
    values.memory.dtype = T::DTYPE;
    Ok(GpuArray::new(values))
}

/// The indices of the first `wanted` elements of each row, in sorted order.
fn order<T: Element>(rows: &Expr<'_, T>, descending: bool, wanted: u32) -> Result<GpuArray<u32>> {
    // -0 must tie with 0.
    let rows = if T::DTYPE.is_float() {
        rows.logical_not().select(Expr::constant(0.0), rows)
    } else {
        rows.clone()
    };
    let keys = if size_of::<T>() == 8 { i64::encode(&rows) } else { i32::encode(&rows).cast() };
    let keys = if descending { !keys } else { keys };
    if size_of::<T>() != 8 {
        return order_by(&keys, wanted);
    }
    // A 64-bit key leaves no room for an index, so its halves are sorted in turn, the low one first.
    let last = keys.shape()?.len() - 1;
    let by_low = order_by(&((&keys & 0xffff_ffff) - (1 << 31)), u32::MAX)?;
    let high = (keys >> 32).eval()?.take_along_checked(by_low.expr(), last)?;
    by_low.take_along_checked(order_by(&high.expr(), wanted)?.expr(), last)
}

/// [`order`] for keys in the range of `i32`.
fn order_by(keys: &Expr<'_, i64>, wanted: u32) -> Result<GpuArray<u32>> {
    let (shape, site) = (keys.shape()?, keys.term.site()?);
    let last = shape.len() - 1;
    let packed = sorted(&((keys << 32) | Expr::indices(site, shape, last).cast::<i64>()), wanted)?;
    packed.with_layout(packed.layout.part(last, 0..wanted.min(shape[last]))).cast()
}
