//! Selection by boolean masks. The result's size depends on the data, so on a GPU these wait for it.

use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::axis_index;
use crate::reduce::Fold;
use crate::{ArrayBase, ArrayCompute, Element, Expr, GpuArray, Storage};

/// Selection by masks.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_vector(&[3.0, -1.0, 0.0, 2.0], &[2, 2])?;
/// assert_eq!(a.masked(&a.greater(&0.0)?)?.to_vec()?, [3.0, 2.0]);
/// assert_eq!(a.flatnonzero()?.to_vec()?, [0, 1, 3]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// The entries where `mask` is true: `a[mask]`. The mask has the shape of the leading axes, and
    /// one axis takes their place.
    pub fn masked<M: ArrayCompute<bool> + ?Sized>(&self, mask: &M) -> Result<GpuArray<T>> {
        let Some(rest) = self.shape().strip_prefix(&mask.shape()[..]) else {
            return Err(ArrOgpuErr::mismatch(
                "masked",
                self.shape(),
                mask.shape(),
                "a mask has the shape of the leading axes",
            ));
        };
        let mask = view_of(mask);
        self.site().expect_same(mask.site(), "masked")?;
        self.to_shape(&[&[mask.len() as u32], rest].concat())?.take_checked(&mask.flatnonzero()?, 0)
    }

    /// The entries of `axis` where the one-dimensional `mask` is true: `a[:, mask]` for axis 1.
    pub fn compress<M: ArrayCompute<bool> + ?Sized>(
        &self,
        mask: &M,
        axis: u32,
    ) -> Result<GpuArray<T>> {
        let axis = axis_index("compress", axis, self.dim())?;
        if *mask.shape() != [self.shape()[axis]] {
            let reason = format!("the mask needs one entry for each along axis {axis}");
            return Err(ArrOgpuErr::mismatch("compress", self.shape(), mask.shape(), reason));
        }
        let mask = view_of(mask);
        self.site().expect_same(mask.site(), "compress")?;
        self.take_checked(&mask.flatnonzero()?, axis)
    }

    /// Where the elements other than zero come in row-major order.
    pub fn flatnonzero(&self) -> Result<GpuArray<u32>> {
        let flat = self.flatten()?;
        let mask = flat.expr().cast::<bool>();
        let mut ranks = mask.cast::<u32>().eval()?.running::<u32>(Fold::Sum, 0)?;
        let count = if ranks.is_empty() { 0 } else { ranks.index(&[-1])?.item()? };
        let slots = mask.select(Expr::<u32>::new(ranks.current()) - 1, u32::MAX);
        ranks.store(&slots.term)?;

        let mut result = self.module().scratch(&[count])?;
        result.scatter(&ranks, &Expr::indices(self.site(), flat.shape(), 0), 0, false)?;
        Ok(result)
    }

    /// For each axis, the indices along it of the elements other than zero.
    pub fn nonzero(&self) -> Result<Vec<GpuArray<u32>>> {
        let (flat, dense) = (self.flatnonzero()?, crate::layout::Layout::dense(self.shape()));
        dense.axes().map(|(len, stride)| (&flat / stride % len).eval()).collect()
    }
}
