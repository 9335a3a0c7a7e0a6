//! Sorting and searching typed arrays.

use super::{AbleElementWise, ArrayBase, GpuArray, Storage};
use crate::error::Result;
use crate::{DType, Element};

/// The result of [`top_k`](ArrayBase::top_k).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TopK<T: Element = f32> {
    /// The greatest elements, greatest first.
    pub values: GpuArray<T>,
    /// Where along the axis each came from.
    pub indices: GpuArray<u32>,
}

/// The result of [`unique`](ArrayBase::unique).
#[derive(Clone, Debug)]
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

/// Sorting. NaN counts as greater than everything else, and complex numbers go by their real parts first.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[30, 10, 40, 20], &[4])?;
/// assert_eq!(a.sort(0)?.to_vec()?, [10, 20, 30, 40]);
/// assert_eq!(a.argsort(0)?.to_vec()?, [1, 3, 0, 2]);
/// let best = a.top_k(2, 0)?;
/// assert_eq!((best.values.to_vec()?, best.indices.to_vec()?), (vec![40, 30], vec![2, 0]));
/// assert_eq!(a.sort(0)?.searchsorted(&a)?.to_vec()?, [2, 0, 3, 1]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The elements in ascending order along `axis`. [`flip`](Self::flip) makes that descending.
    pub fn sort(&self, axis: u32) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.sort(axis as isize)?)
    }

    /// The indices that sort the elements along `axis`. Equal elements keep their order.
    pub fn argsort(&self, axis: u32) -> Result<GpuArray<u32>> {
        GpuArray::adopt(self.array.order(
            "argsort",
            axis as isize,
            false,
            usize::MAX,
            DType::U32,
        )?)
    }

    /// The `k` greatest elements along `axis`, or all if there are fewer. Ties go to the lower index.
    #[doc(alias = "topk")]
    pub fn top_k(&self, k: u32, axis: u32) -> Result<TopK<T>> {
        let (values, indices) = self.array.top_k_as(k as usize, axis as isize, DType::U32)?;
        Ok(TopK { values: GpuArray::adopt(values)?, indices: GpuArray::adopt(indices)? })
    }

    /// A copy in which the element at `rank` along `axis` is the one that sorting would put there, with
    /// none greater before it and none less after. A negative rank counts from the end.
    pub fn partition(&self, rank: i64, axis: u32) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.partition(&[rank], axis as isize)?)
    }

    /// The indices that [`partition`](Self::partition) the elements.
    pub fn argpartition(&self, rank: i64, axis: u32) -> Result<GpuArray<u32>> {
        GpuArray::adopt(self.array.argpartition(&[rank], axis as isize)?)
    }

    /// For each of `values`, how many elements of this sorted one-dimensional array are less.
    pub fn searchsorted<A: AbleElementWise<T> + ?Sized>(
        &self,
        values: &A,
    ) -> Result<GpuArray<u32>> {
        GpuArray::adopt(self.array.bisect(&values.operand().0, false)?)
    }

    /// Like [`searchsorted`](Self::searchsorted), counting equal elements too: `side="right"`.
    pub fn searchsorted_right<A: AbleElementWise<T> + ?Sized>(
        &self,
        values: &A,
    ) -> Result<GpuArray<u32>> {
        GpuArray::adopt(self.array.bisect(&values.operand().0, true)?)
    }

    /// Whether each element equals any of `values`, which may have any shape.
    pub fn isin<A: AbleElementWise<T> + ?Sized>(&self, values: &A) -> Result<GpuArray<bool>> {
        GpuArray::adopt(self.array.isin(&self.array.operand_array(values))?)
    }

    /// The distinct values of the whole array. As in the array API standard, each NaN is distinct.
    pub fn unique(&self) -> Result<Unique<T>> {
        let unique = self.array.unique_as(DType::U32)?;
        Ok(Unique {
            values: GpuArray::adopt(unique.values)?,
            indices: GpuArray::adopt(unique.indices)?,
            inverse_indices: GpuArray::adopt(unique.inverse_indices)?,
            counts: GpuArray::adopt(unique.counts)?,
        })
    }
}
