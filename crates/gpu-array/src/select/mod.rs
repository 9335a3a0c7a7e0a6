//! Reading and writing elements at indices that an array gives.
//!
//! Indices are checked before use, so on a GPU these methods wait for them.

mod cpu;
mod cuda;
mod masks;

use crate::array::contract::view_of;
use crate::array::memory::Dense;
use crate::backend::Extent;
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::error::{ArrOgpuErr, Result};
use crate::expression::Term;
use crate::layout::{Layout, axis_index, checked_len};
use crate::module::Site;
use crate::{
    AbleElementWise, ArrayBase, ArrayCompute, DType, Element, Expr, GpuArray, Integer, Number,
    Storage, StorageMut,
};

/// Both methods pair entry `[o, i, c]` of a `[outer, indices.len(), inner]` array with entry
/// `[o, indices[i], c]` of one of `extent`.
pub(crate) trait Select {
    /// Every index is within the extent.
    fn take(
        &self,
        source: DeviceSlice<'_, u8>,
        extent: Extent,
        indices: DeviceSlice<'_, u32>,
        out: &mut Dense,
    ) -> Result<()>;

    /// Entries whose index is beyond the extent are left out.
    fn scatter(&self, job: Scatter<'_>) -> Result<()>;
}

pub(crate) struct Scatter<'a> {
    pub site: &'static Site,
    /// When adding, a type of 4 or 8 bytes.
    pub dtype: DType,
    pub add: bool,
    pub values: DeviceSlice<'a, u8>,
    pub indices: DeviceSlice<'a, u32>,
    pub extent: Extent,
    pub destination: DeviceSliceMut<'a, u8>,
}

/// Selection by index arrays. A negative index counts from the end.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[5, 1, 3, 4, 9, 2], &[2, 3])?;
/// let columns = module.array_from_slice(&[-1, 0], &[2])?;
/// assert_eq!(a.take(&columns, 1)?.to_vec()?, [3, 5, 2, 4]);
/// assert_eq!(a.take_along_axis(&a.argsort(1)?, 1)?.to_vec()?, [1, 3, 5, 2, 4, 9]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The entries of `axis` at `indices`, whose shape takes the axis's place: `a[indices]` for axis 0.
    pub fn take<I: Integer, A: ArrayCompute<I> + ?Sized>(
        &self,
        indices: &A,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        let axis = axis_index("take", axis, self.dim())?;
        self.take_checked(&self.positions("take", &view_of(indices).expr(), axis)?.eval()?, axis)
    }

    /// For each place of `indices`, the element there but with that index along `axis`. With those of
    /// [`argsort`](Self::argsort), it sorts. The other axes broadcast.
    pub fn take_along_axis<I: Integer, A: ArrayCompute<I> + ?Sized>(
        &self,
        indices: &A,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        let axis = axis_index("take_along_axis", axis, self.dim())?;
        let fits = |(other, (&len, &own)): (usize, (&u32, &u32))| {
            other == axis || len == own || len == 1 || own == 1
        };
        if indices.dim() != self.dim()
            || !self.shape().iter().zip(indices.shape()).enumerate().all(fits)
        {
            let reason = format!("they need the same rank, and must broadcast but for axis {axis}");
            return Err(ArrOgpuErr::mismatch(
                "take_along_axis",
                self.shape(),
                indices.shape(),
                reason,
            ));
        }
        self.take_along_checked(
            self.positions("take_along_axis", &view_of(indices).expr(), axis)?,
            axis,
        )
    }

    pub(crate) fn take_checked(
        &self,
        positions: &GpuArray<u32>,
        axis: usize,
    ) -> Result<GpuArray<T>> {
        let mut result =
            Dense::scratch(self.site(), T::DTYPE, &self.selection_shape(positions.shape(), axis)?)?;
        if result.layout.len() > 0 {
            let (backend, extent) = (self.site().backend, Extent::around(self.shape(), axis));
            self.operand().read_as(T::DTYPE, |source| {
                backend.take(source, extent, positions.as_device_slice()?, &mut result)
            })?;
        }
        Ok(GpuArray::new(result))
    }

    /// Reads the owning array's memory as one axis, at places that the layout gives.
    pub(crate) fn take_along_checked(
        &self,
        positions: Expr<'_, u32>,
        axis: usize,
    ) -> Result<GpuArray<T>> {
        let starts = Expr::<u32>::new(Term::positions(self.site(), &self.layout.start_of(axis)));
        let memory = self.with_layout(Layout::dense(&[self.pointer().1]));
        memory.take_checked(&(starts + positions * self.stride()[axis]).eval()?, 0)
    }

    /// The indices as positions along `axis`, once they are known to be within it.
    fn positions<'a, I: Integer>(
        &self,
        operation: &'static str,
        indices: &Expr<'a, I>,
        axis: usize,
    ) -> Result<Expr<'a, u32>> {
        self.site().expect_same(indices.term.site()?, operation)?;
        let (indices, len) = (indices.cast::<i64>(), self.shape()[axis]);
        let positions = indices.less(0).select(&indices + i64::from(len), &indices);
        let outside = positions.less(0) | positions.greater_equal(i64::from(len));
        if outside.any()?.item()? {
            let first = outside.argmax()?;
            let index = indices.eval()?.flatten()?.take_checked(&first, 0)?.item()?;
            return Err(ArrOgpuErr::IndexOutOfRange { operation, index, axis: axis as u32, len });
        }
        Ok(positions.cast())
    }

    fn selection_shape(&self, indices: &[u32], axis: usize) -> Result<Vec<u32>> {
        let shape = [&self.shape()[..axis], indices, &self.shape()[axis + 1..]].concat();
        checked_len(&shape).map(|_| shape)
    }
}

/// Writing by index arrays. The values broadcast to the shape that [`take`](Self::take) would give.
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
    /// NumPy's `add.at`. On a GPU the order of those additions, and so their rounding, may vary, and
    /// `f32` and `bf16` subnormals become zero.
    pub fn scatter_add<I, A, V>(&mut self, indices: &A, values: &V, axis: u32) -> Result<()>
    where
        T: Number,
        I: Integer,
        A: ArrayCompute<I> + ?Sized,
        V: AbleElementWise<T> + ?Sized,
    {
        self.check_and_scatter(&view_of(indices).expr(), values, axis, true)
    }

    /// Sets the entries of `axis` at `indices` to `values`: `a[indices] = values` for axis 0. Where an
    /// index is repeated, the CPU keeps the last value, and a GPU any one for each element.
    pub fn put<I, A, V>(&mut self, indices: &A, values: &V, axis: u32) -> Result<()>
    where
        I: Integer,
        A: ArrayCompute<I> + ?Sized,
        V: AbleElementWise<T> + ?Sized,
    {
        self.check_and_scatter(&view_of(indices).expr(), values, axis, false)
    }

    fn check_and_scatter<I: Integer, V: AbleElementWise<T> + ?Sized>(
        &mut self,
        indices: &Expr<'_, I>,
        values: &V,
        axis: u32,
        add: bool,
    ) -> Result<()> {
        let operation = if add { "scatter_add" } else { "put" };
        let (axis, term) = (axis_index(operation, axis, self.dim())?, values.term());
        let shape = self.selection_shape(indices.shape()?, axis)?;
        Layout::dense(term.shape()?).broadcast(operation, &shape)?;
        term.placed()?.map_or(Ok(()), |site| self.site().expect_same(site, operation))?;
        let positions = self.positions(operation, indices, axis)?.eval()?;
        self.scatter(&positions, values, axis, add)
    }

    fn scatter<V: AbleElementWise<T> + ?Sized>(
        &mut self,
        positions: &GpuArray<u32>,
        values: &V,
        axis: usize,
        add: bool,
    ) -> Result<()> {
        let (site, shape) = (self.site(), self.selection_shape(positions.shape(), axis)?);
        // A GPU has atomic addition only for the wider types.
        let dtype = match T::DTYPE {
            DType::U8 if add => DType::U32,
            other if add => other.wide(),
            other => other,
        };
        let ready = values.as_array().filter(|array| *array.layout.shape() == shape);
        let mut spread = None;
        let values = match ready {
            Some(array) => array,
            None => {
                let spread = spread.insert(Dense::scratch(site, dtype, &shape)?);
                values.term().cast(dtype).store(
                    site,
                    spread.memory.bytes_mut()?,
                    &spread.layout,
                )?;
                spread.operand()
            }
        };
        if values.layout.len() == 0 || self.is_empty() {
            return Ok(());
        }

        let (extent, indices) = (Extent::around(self.shape(), axis), positions.as_device_slice()?);
        let run = |destination: DeviceSliceMut<'_, u8>| {
            values.read_as(dtype, |values| {
                site.backend.scatter(Scatter {
                    site,
                    dtype,
                    add,
                    values,
                    indices,
                    extent,
                    destination,
                })
            })
        };
        if dtype == T::DTYPE && self.is_contiguous() {
            return run(self.contiguous_bytes_mut()?);
        }
        let mut copy = self.operand().term().cast(dtype).eval()?;
        run(copy.memory.bytes_mut()?)?;
        self.store(&copy.operand().term().cast(T::DTYPE))
    }
}
