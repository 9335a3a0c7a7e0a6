//! Running sums and products.
//!
//! A back end scans chunks of the axis separately. The ends of the chunks are then scanned in the same
//! way and joined to the chunks after them, so chains of additions stay short at any length.

use crate::DType;
use crate::core::DynArray;
use crate::error::Result;
use crate::internal::UpdateExt;
use crate::kernels::Extent;
use crate::kernels::reduce::Fold;
use crate::kernels::scan::ScanJob;
use crate::layout::Layout;

/// Running totals, in the type of a [`sum`](Self::sum).
impl DynArray {
    /// The sum of the elements up to and including each one, along `axis`.
    #[doc(alias = "cumulative_sum")]
    pub fn cumsum(&self, axis: isize) -> Result<Self> {
        let dtype = self.dtype.sum_dtype();
        self.scan(Fold::Sum, self.axis("cumsum", axis)?, dtype.wide())?.converted(dtype)
    }

    /// The product of the elements up to and including each one, along `axis`.
    #[doc(alias = "cumulative_prod")]
    pub fn cumprod(&self, axis: isize) -> Result<Self> {
        let dtype = self.dtype.sum_dtype();
        self.scan(Fold::Product, self.axis("cumprod", axis)?, dtype.wide())?.converted(dtype)
    }

    pub(in crate::core) fn scan(&self, fold: Fold, axis: usize, dtype: DType) -> Result<Self> {
        let device = self.device();
        let mut result = self.factory().dense(dtype, self.shape())?;
        if self.is_empty() {
            return Ok(result.finish());
        }
        let extent = Extent::around(self.shape(), axis);
        Self::read([&self.packed(dtype)?], |[input]| {
            device.backend.scan(ScanJob {
                device,
                fold,
                dtype,
                extent,
                input,
                out: result.bytes_mut(),
            })
        })?;

        let result = result.finish();
        let Extent { outer, len, inner } = extent;
        let chunk = device.backend.scan_chunk();
        let later = (len - 1) / chunk;
        let whole = Layout::dense(&[outer, len, inner]);
        if later == 0 {
            return Ok(result);
        }
        let ends = whole.clone().stepped(1, chunk - 1, later, chunk as isize);
        let carries = result.with_layout(ends).scan(fold, 1, dtype)?;
        // The chunks between the first and the last are equally long, and so take one pass together.
        for (carried, rows, each) in [
            (0..later - 1, chunk..later * chunk, chunk),
            (later - 1..later, later * chunk..len, len - later * chunk),
        ] {
            let chunks = result.with_layout(whole.part(1, rows).split(1, [carried.len(), each]));
            chunks.update(fold.op(), carries.part(1, carried).with_new_axis(2)?.into())?;
        }
        Ok(result)
    }
}
