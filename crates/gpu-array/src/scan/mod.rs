//! Running sums and products.
//!
//! A back end scans chunks of the axis separately. The ends of the chunks are then scanned in the same
//! way and joined to the chunks after them, so chains of additions stay short at any length.

mod cpu;
mod cuda;

use crate::array::memory::{Dense, Operand};
use crate::backend::Extent;
use crate::driver::DeviceSlice;
use crate::error::Result;
use crate::expression::Term;
use crate::layout::{Layout, axis_index};
use crate::reduce::Fold;
use crate::{ArrayBase, DType, Element, GpuArray, Storage};

pub(crate) trait Scan {
    fn scan_chunk(&self) -> usize;

    /// Scans the middle axis of `input` into `out`, starting afresh every `scan_chunk` entries.
    fn scan(
        &self,
        fold: Fold,
        input: DeviceSlice<'_, u8>,
        extent: Extent,
        out: &mut Dense,
    ) -> Result<()>;
}

/// Running totals.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[1.0, 2.0, 3.0, 4.0], &[2, 2])?;
/// assert_eq!(a.cumsum(0)?.to_vec()?, [1.0, 2.0, 4.0, 6.0]);
/// assert_eq!(a.cumprod(1)?.to_vec()?, [1.0, 2.0, 3.0, 12.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The sum of the elements up to and including each one, along `axis`.
    #[doc(alias = "cumulative_sum")]
    pub fn cumsum(&self, axis: u32) -> Result<GpuArray<T::Sum>> {
        self.running(Fold::Sum, axis_index("cumsum", axis, self.dim())?)
    }

    /// The product of the elements up to and including each one, along `axis`.
    #[doc(alias = "cumulative_prod")]
    pub fn cumprod(&self, axis: u32) -> Result<GpuArray<T::Sum>> {
        self.running(Fold::Product, axis_index("cumprod", axis, self.dim())?)
    }

    pub(crate) fn running<U: Element>(&self, fold: Fold, axis: usize) -> Result<GpuArray<U>> {
        scan(self.operand(), fold, axis, U::DTYPE.wide())?.into_dtype(U::DTYPE).map(GpuArray::new)
    }
}

fn scan(array: Operand<'_>, fold: Fold, axis: usize, dtype: DType) -> Result<Dense> {
    let (site, shape) = (array.memory.site, array.layout.shape());
    let mut result = Dense::scratch(site, dtype, shape)?;
    if array.layout.len() == 0 {
        return Ok(result);
    }
    let extent = Extent::around(shape, axis);
    array.read_as(dtype, |input| site.backend.scan(fold, input, extent, &mut result))?;

    let [outer, len, inner, chunk] =
        [extent.outer, extent.len, extent.inner, site.backend.scan_chunk()].map(|size| size as u32);
    let (later, whole) = ((len - 1) / chunk, Layout::dense(&[outer, len, inner]));
    if later == 0 {
        return Ok(result);
    }
    let ends = whole.clone().stepped(1, chunk - 1, later, chunk);
    let carries = scan(Operand { memory: &result.memory, layout: &ends }, fold, 1, dtype)?;
    // The chunks between the first and the last are equally long, and so take one pass together.
    for (carried, rows, each) in [
        (0..later - 1, chunk..later * chunk, chunk),
        (later - 1..later, later * chunk..len, len - later * chunk),
    ] {
        let layout = whole.part(1, rows).split(1, [carried.len() as u32, each]);
        let carry =
            Term::load(&carries.memory, &carries.layout.part(1, carried).unsqueezed("cumsum", 2)?);
        let joined = Term::apply(fold.op(), [carry, Term::target(dtype, layout.shape())]);
        joined.store(site, result.memory.bytes_mut()?, &layout)?;
    }
    Ok(result)
}
