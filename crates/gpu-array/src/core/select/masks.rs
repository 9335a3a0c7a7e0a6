//! Selection by boolean masks. The result's size depends on the data, so on a GPU these wait for it.

use super::selection::Selection;
use crate::DType;
use crate::core::DynArray;
use crate::core::joining::join;
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::Cpu;
use crate::kernels::reduce::Fold;
use crate::kernels::select::Transfer;
use crate::kernels::select::mask::CountedMask;
use crate::layout::Layout;

/// A longer array is searched in pieces of this length, which bounds the counts that are kept.
const PIECE: usize = 1 << 26;

/// Selection by masks.
impl DynArray {
    /// The entries where `mask` is true: `a[mask]`. The mask has the shape of the leading axes, and
    /// one axis takes their place.
    pub fn masked(&self, mask: &Self) -> Result<Self> {
        self.expect_same_device(mask, "masked")?;
        let Some(rest) = self.shape().strip_prefix(mask.shape()) else {
            let reason = "a mask has the shape of the leading axes";
            return Err(ArrOgpuErr::mismatch("masked", self.shape(), mask.shape(), reason));
        };
        self.to_shape(&[&[mask.len()], rest].concat())?.take_in_bounds(&mask.flat_positions()?, 0)
    }

    /// The entries of `axis` where the one-dimensional `mask` is true: `a[:, mask]` for axis 1.
    pub fn compress(&self, mask: &Self, axis: isize) -> Result<Self> {
        let axis = self.axis("compress", axis)?;
        self.expect_same_device(mask, "compress")?;
        if *mask.shape() != [self.shape()[axis]] {
            let reason = format!("the mask needs one entry for each along axis {axis}");
            return Err(ArrOgpuErr::mismatch("compress", self.shape(), mask.shape(), reason));
        }
        self.take_in_bounds(&mask.flat_positions()?, axis)
    }

    /// Where the nonzero elements come in row-major order.
    pub fn flatnonzero(&self) -> Result<Self> {
        self.flat_positions()?.converted(DType::I64)
    }

    /// For each axis, the indices along it of the nonzero elements.
    pub fn nonzero(&self) -> Result<Vec<Self>> {
        self.nonzero_positions()?.iter().map(|indices| indices.converted(DType::I64)).collect()
    }

    /// [`nonzero`](Self::nonzero), as `u32` if that holds them.
    pub(crate) fn nonzero_positions(&self) -> Result<Vec<Self>> {
        let flat = self.flat_positions()?;
        if self.dim() == 1 {
            return Ok(vec![flat]);
        }
        let along = |(len, stride): (usize, isize)| {
            if flat.is_empty() { flat.copy() } else { flat.floor_divide(stride)?.remainder(len) }
        };
        Layout::dense(self.shape()).axes().map(along).collect()
    }

    /// [`flatnonzero`](Self::flatnonzero), as `u32` if that holds them.
    pub(crate) fn flat_positions(&self) -> Result<Self> {
        let dtype = DType::for_indices(self.len());
        if self.device().is_gpu() {
            return self.positions_by_ranks(dtype);
        }
        let mask = self.packed(DType::Bool)?;
        Self::read([&mask], |[bytes]| {
            let counted = CountedMask::new(Cpu::read(&bytes));
            let mut found = self.factory().dense(dtype, &[counted.total()])?;
            match dtype {
                DType::U32 => {
                    counted.write_positions(Cpu::write(found.bytes_mut()), |at| at as u32)
                }
                _ => counted.write_positions(Cpu::write(found.bytes_mut()), |at| at as i64),
            }
            Ok(found.finish())
        })
    }

    /// A running count of the mask says where each position goes.
    fn positions_by_ranks(&self, dtype: DType) -> Result<Self> {
        let flat = self.local().ravel()?;
        let mut pieces = Vec::new();
        for start in (0..self.len().max(1)).step_by(PIECE) {
            let range = start..self.len().min(start + PIECE);
            let mask = flat.part(0, range.clone()).converted(DType::Bool)?;
            let ranks = mask.scan(Fold::Sum, 0, DType::U32)?;
            let count = if ranks.is_empty() { 0 } else { ranks.index(&[-1])?.item::<u32>()? };
            // A slot past the end leaves its position out.
            ranks.assign(mask.select(&ranks - 1, count)?)?;

            let found = self.factory().dense(dtype, &[count as usize])?.finish();
            let positions =
                flat.factory().offsets(Layout::dense(&[self.len()]).part(0, range), dtype)?;
            Selection::new("nonzero", &found, 0, vec![ranks])?
                .write(Transfer::Put, &positions.into())?;
            pieces.push(found);
        }
        if pieces.len() == 1 { Ok(pieces.remove(0)) } else { join("nonzero", &pieces, 0) }
    }
}
