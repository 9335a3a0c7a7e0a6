//! Reading and writing typed arrays by index arrays and masks. On a GPU these wait for the indices,
//! which are checked before use.

use super::{AbleElementWise, ArrayBase, GpuArray, Storage, StorageMut};
use crate::error::Result;
use crate::{Arithmetic, Element, Integer, Selector};

/// Selection. A negative index counts from the end.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[5, 1, 3, 4, 9, 2], &[2, 3])?;
/// let (rows, columns) = (module.array_from_slice(&[0, 1], &[2])?, module.array_from_slice(&[-1, 0], &[2])?);
/// assert_eq!(a.take(&columns, 1)?.to_vec()?, [3, 5, 2, 4]);
/// assert_eq!(a.take_at(&[&rows, &columns])?.to_vec()?, [3, 4]);
/// assert_eq!(a.take_along_axis(&a.argsort(1)?, 1)?.to_vec()?, [1, 3, 5, 2, 4, 9]);
/// assert_eq!(a.masked(&a.greater(&4)?)?.to_vec()?, [5, 9]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The entries of `axis` at `indices`, whose shape takes the axis's place: `a[indices]` for axis 0.
    pub fn take<I: Integer, A: AbleElementWise<I> + ?Sized>(
        &self,
        indices: &A,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.take(&self.array.operand_array(indices), axis as isize)?)
    }

    /// `a[i, j, …]`: an array of indices for each leading axis. They broadcast together, and their shape
    /// takes the place of those axes.
    pub fn take_at<I: Integer, A: AbleElementWise<I> + ?Sized>(
        &self,
        indices: &[&A],
    ) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.at(&selectors(indices))?)
    }

    /// For each index of `indices`, the element there but with that value for its index along `axis`.
    /// With those of [`argsort`](Self::argsort), it sorts. The other axes broadcast.
    pub fn take_along_axis<I: Integer, A: AbleElementWise<I> + ?Sized>(
        &self,
        indices: &A,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        GpuArray::adopt(
            self.array.take_along_axis(&self.array.operand_array(indices), axis as isize)?,
        )
    }

    /// The entries where `mask` is true: `a[mask]`. The mask has the shape of the leading axes, and
    /// one axis takes their place.
    pub fn masked<M: AbleElementWise<bool> + ?Sized>(&self, mask: &M) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.masked(&self.array.operand_array(mask))?)
    }

    /// The entries of `axis` where the one-dimensional `mask` is true: `a[:, mask]` for axis 1.
    pub fn compress<M: AbleElementWise<bool> + ?Sized>(
        &self,
        mask: &M,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.compress(&self.array.operand_array(mask), axis as isize)?)
    }

    /// Where the nonzero elements come in row-major order.
    pub fn flatnonzero(&self) -> Result<GpuArray<u32>> {
        GpuArray::adopt(self.array.flat_positions()?)
    }

    /// For each axis, the indices along it of the nonzero elements.
    pub fn nonzero(&self) -> Result<Vec<GpuArray<u32>>> {
        self.array.nonzero_positions()?.into_iter().map(GpuArray::adopt).collect()
    }
}

/// Writing by index arrays. The values broadcast to the shape that reading would give. Where an index is
/// repeated in a `put`, the CPU keeps the last value, and a GPU any one for each element.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let mut histogram = module.zeros::<u32>(&[4])?;
/// histogram.scatter_add(&module.array_from_slice(&[2, 0, 2], &[3])?, &1u32, 0)?;
/// assert_eq!(histogram.to_vec()?, [1, 0, 2, 0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: StorageMut<Element = T>> ArrayBase<S> {
    /// Adds `values` to the entries of `axis` at `indices`, once for each time that an index occurs:
    /// NumPy's `add.at`. On a GPU the order of those additions, and so their rounding, may vary.
    pub fn scatter_add<I, A, V>(&mut self, indices: &A, values: &V, axis: u32) -> Result<()>
    where
        T: Arithmetic,
        I: Integer,
        A: AbleElementWise<I> + ?Sized,
        V: AbleElementWise<T> + ?Sized,
    {
        self.array.scatter_add(
            &self.array.operand_array(indices),
            values.operand().0,
            axis as isize,
        )
    }

    /// [`scatter_add`](Self::scatter_add), at the elements that [`take_at`](Self::take_at) would read.
    pub fn add_at<I, A, V>(&mut self, indices: &[&A], values: &V) -> Result<()>
    where
        T: Arithmetic,
        I: Integer,
        A: AbleElementWise<I> + ?Sized,
        V: AbleElementWise<T> + ?Sized,
    {
        self.array.add_at(&selectors(indices), values.operand().0)
    }

    /// Sets the entries of `axis` at `indices` to `values`: `a[indices] = values` for axis 0.
    pub fn put<I, A, V>(&mut self, indices: &A, values: &V, axis: u32) -> Result<()>
    where
        I: Integer,
        A: AbleElementWise<I> + ?Sized,
        V: AbleElementWise<T> + ?Sized,
    {
        self.array.put(&self.array.operand_array(indices), values.operand().0, axis as isize)
    }

    /// Sets the elements that [`take_at`](Self::take_at) would read: `a[i, j, …] = values`.
    pub fn put_at<I, A, V>(&mut self, indices: &[&A], values: &V) -> Result<()>
    where
        I: Integer,
        A: AbleElementWise<I> + ?Sized,
        V: AbleElementWise<T> + ?Sized,
    {
        self.array.set_at(&selectors(indices), values.operand().0)
    }

    /// Sets the elements that [`take_along_axis`](Self::take_along_axis) would read.
    pub fn put_along_axis<I, A, V>(&mut self, indices: &A, values: &V, axis: u32) -> Result<()>
    where
        I: Integer,
        A: AbleElementWise<I> + ?Sized,
        V: AbleElementWise<T> + ?Sized,
    {
        self.array.put_along_axis(
            &self.array.operand_array(indices),
            values.operand().0,
            axis as isize,
        )
    }
}

fn selectors<I, A: AbleElementWise<I> + ?Sized>(indices: &[&A]) -> Vec<Selector> {
    super::joining::handles(indices).into_iter().map(Selector::Array).collect()
}
