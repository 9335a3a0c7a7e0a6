//! Sorting, and what follows from it.
//!
//! A back end sorts only rows of `i32` or `i64`. Expressions turn every other type into such keys and
//! back, and put an index in a key's low half where the order is wanted, which also makes it stable.

mod cpu;
mod cuda;
mod keys;
mod network;

use keys::Key;

use crate::array::contract::view_of;
use crate::array::memory::Dense;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::axis_index;
use crate::reduce::Fold;
use crate::{ArrayBase, ArrayCompute, Element, Expr, GpuArray, Storage, s};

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

/// The result of [`unique`](ArrayBase::unique).
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T: Element = f32> {
    /// The distinct values, ascending.
    pub values: GpuArray<T>,
    /// Where each first comes in row-major order.
    pub indices: GpuArray<u32>,
    /// For each element of the array, which of the values it is.
    pub inverse_indices: GpuArray<u32>,
    /// How often each occurs.
    pub counts: GpuArray<u32>,
}

/// Sorting. NaN counts as greater than everything else.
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

    /// The distinct values of the whole array. As in the array API standard, each NaN is distinct.
    pub fn unique(&self) -> Result<Unique<T>> {
        let (module, flat) = (self.module(), self.flatten()?);
        let order = flat.argsort(0)?;
        let sorted = flat.take_checked(&order, 0)?;
        let mut is_new = module.full(flat.shape(), true)?;
        is_new
            .slicing_mut(s![1..])?
            .assign(&sorted.slicing(s![1..])?.expr().not_equal(&sorted.slicing(s![..-1])?))?;

        let starts = is_new.flatnonzero()?;
        let mut counts = module.full(starts.shape(), self.len() as u32)?;
        counts.slicing_mut(s![..-1])?.assign(&starts.slicing(s![1..])?)?;
        counts.sub_assign(&starts)?;
        let mut inverse = module.scratch::<u32>(flat.shape())?;
        inverse.put(&order, &(&is_new.running::<u32>(Fold::Sum, 0)? - 1), 0)?;
        Ok(Unique {
            values: sorted.take_checked(&starts, 0)?,
            indices: order.take_checked(&starts, 0)?,
            inverse_indices: inverse.into_shape(self.shape())?,
            counts,
        })
    }

    /// For each of `values`, how many elements of this sorted one-dimensional array are less.
    pub fn searchsorted<A: ArrayCompute<T> + ?Sized>(&self, values: &A) -> Result<GpuArray<u32>> {
        self.bisect(&view_of(values).expr(), |element, value| {
            element.less(value) | (!is_nan(element) & is_nan(value))
        })
    }

    /// Like [`searchsorted`](Self::searchsorted), counting equal elements too: `side="right"`.
    pub fn searchsorted_right<A: ArrayCompute<T> + ?Sized>(
        &self,
        values: &A,
    ) -> Result<GpuArray<u32>> {
        self.bisect(&view_of(values).expr(), |element, value| {
            element.less_equal(value) | is_nan(value)
        })
    }

    /// Every value's binary search takes its next step at once.
    fn bisect(
        &self,
        values: &Expr<'_, T>,
        before: impl for<'e> Fn(&Expr<'e, T>, &Expr<'e, T>) -> Expr<'e, bool>,
    ) -> Result<GpuArray<u32>> {
        let &[len] = &self.shape()[..] else {
            return Err(ArrOgpuErr::bad_shape(
                "searchsorted",
                self.shape(),
                "the sorted array has one axis",
            ));
        };
        self.site().expect_same(values.term.site()?, "searchsorted")?;
        let (mut counts, mut left) = (self.module().zeros::<u32>(values.shape()?)?, len);
        while left > 0 {
            let step = left.div_ceil(2);
            let probed = self.take_checked(&counts.add(&(step - 1))?, 0)?;
            counts.add_assign(&before(&probed.expr(), values).select(step, 0))?;
            left /= 2;
        }
        Ok(counts)
    }

    fn rows_along(&self, operation: &'static str, axis: u32) -> Result<ArrayBase<S::View<'_>>> {
        axis_index(operation, axis, self.dim())?;
        self.moveaxis(axis, self.dim() as u32 - 1)
    }
}

fn is_nan<'e, T: Element>(x: &Expr<'e, T>) -> Expr<'e, bool> {
    x.not_equal(x)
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
