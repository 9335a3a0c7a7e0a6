//! Binary search in a sorted array, for many values at once.

use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrayBase, ArrayCompute, Element, Expr, GpuArray, Storage};

/// Searching a sorted array, in which NaN comes last.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let edges = module.array_from_slice(&[10, 20, 30], &[3])?;
/// let values = module.array_from_slice(&[20, 35, 5], &[3])?;
/// assert_eq!(edges.searchsorted(&values)?.to_vec()?, [1, 3, 0]);
/// assert_eq!(edges.searchsorted_right(&values)?.to_vec()?, [2, 3, 0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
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
        // Otherwise every step would copy a strided array again.
        let sorted = self.packed()?;
        while left > 0 {
            let step = left.div_ceil(2);
            let probed = sorted.take_checked(&counts.add(&(step - 1))?, 0)?;
            counts.add_assign(&before(&probed.expr(), values).select(step, 0))?;
            left /= 2;
        }
        Ok(counts)
    }
}

fn is_nan<'e, T: Element>(x: &Expr<'e, T>) -> Expr<'e, bool> {
    x.not_equal(x)
}
