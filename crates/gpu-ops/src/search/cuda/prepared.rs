//! Rows as a GPU's screen multiplies them: in `f32`, or as directions in `f16` for tensor cores.
//!
//! A row of halves is a prepared row scaled to a length of 128, and the screen multiplies the lengths back
//! in. So all errors are shares of `‖q‖ · ‖b‖`:
//!
//! | Step | Its error, at most |
//! | --- | --- |
//! | Rounding the two rows | `2 · 2⁻¹¹` |
//! | The same for subnormal halves, even if they are read as zeros | `2 · √d · 2⁻²⁰` |
//! | Summing `d` exact products in `f32`, even if each sum is cut short by two bits | `d · 2⁻²¹` |
//! | Storing the sum as a half, even if that is cut short too | `2⁻¹⁰` |
//!
//! [`rounding`] is over their sum, and the screen adds it to each product.

use std::ops::Range;

use super::{THREADS, kernel, warps};
use crate::array::internal::ModuleExt;
use crate::driver::internal::BufferExt;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use crate::error::Result;
use crate::placement::Placement;
use crate::search::screen::Screen;
use crate::solver::Transpose::{No, Yes};
use crate::solver::gemm;
use crate::solver::internal::{Half, half_products};

/// Tensor cores are quickest where each row and each column starts on 16 bytes.
pub(super) const ALIGNMENT: usize = 8;
/// With longer rows, the bound on halves rules too little out.
const MAX_HALF_DIMENSIONS: usize = 8192;

/// The bound on the error of a cosine that is computed in halves.
fn rounding(dim: usize) -> f32 {
    1.01 / 512.0 + (dim + 16) as f32 / (1 << 20) as f32
}

/// `Margins` in `search.cu`.
pub(super) fn margins(screen: Screen, dim: usize) -> [f32; 3] {
    [screen.slack, screen.tiny, rounding(dim)]
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Floats,
    Halves,
}

impl Precision {
    pub fn quickest(placement: &Placement, dim: usize) -> Self {
        let has_halves = Half::F16.has_tensor_cores_on(&placement.context)
            && (1..=MAX_HALF_DIMENSIONS).contains(&dim);
        if has_halves { Self::Halves } else { Self::Floats }
    }

    /// The elements from one row to the next.
    fn pitch(self, dim: usize) -> usize {
        if self == Self::Halves { dim.next_multiple_of(ALIGNMENT) } else { dim }
    }

    pub fn row_bytes(self, dim: usize) -> usize {
        self.pitch(dim) * if self == Self::Halves { size_of::<u16>() } else { size_of::<f32>() }
    }
}

/// A device buffer of prepared rows.
pub(crate) struct Prepared {
    pub(super) precision: Precision,
    dim: usize,
    values: DeviceBuffer<u8>,
    squares: DeviceBuffer<f32>,
}

/// Some rows of a [`Prepared`].
#[derive(Clone)]
pub(crate) struct PreparedRows<'a> {
    of: &'a Prepared,
    rows: Range<usize>,
}

/// Launches the kernel that prepares rows.
pub(crate) struct Preparation<'a> {
    placement: &'a Placement,
    screen: Screen,
    centre: DeviceBuffer<f32>,
}

impl<'a> Preparation<'a> {
    pub fn new(placement: &'a Placement, screen: Screen, centre: &[f32]) -> Result<Self> {
        Ok(Self {
            placement,
            screen,
            centre: DeviceBuffer::from_slice(&placement.context, centre)?,
        })
    }

    /// Prepares the `raw` rows, whose numbers are `rows`, and writes them to `out` from row `first` on.
    /// `fault` is lowered to the number of any row that is not finite.
    pub fn run(
        &self,
        raw: DeviceSlice<'_, f32>,
        rows: Range<usize>,
        (out, first): (&mut Prepared, usize),
        fault: DeviceSliceMut<'_, u32>,
    ) -> Result<()> {
        let precision = out.precision;
        let dim = out.dim;
        let end = first + rows.len();
        let bytes = precision.row_bytes(dim);
        let launch =
            (kernel(self.placement, "prepare", self.screen.metric)?.read(raw).read(&self.centre))
                .write(out.values.slice_mut(first * bytes..end * bytes)?)
                .value(precision.pitch(dim) as u32)
                .value(u32::from(precision == Precision::Halves))
                .write(out.squares.slice_mut(first..end)?)
                .write(fault)
                .value([rows.start, rows.len(), dim, 0].map(|size| size as u32))
                .value(self.screen.bounded)
                .value(margins(self.screen, dim));
        // SAFETY: the arguments are the kernel's and have these sizes. A warp writes only its own row.
        Ok(unsafe { launch.launch(warps(rows.len()), THREADS as u32) }?)
    }

    /// The same, into new memory.
    pub(super) fn to_new(
        &self,
        precision: Precision,
        raw: DeviceSlice<'_, f32>,
        rows: Range<usize>,
        fault: DeviceSliceMut<'_, u32>,
    ) -> Result<Prepared> {
        let mut prepared =
            Prepared::new(self.placement, precision, [rows.len(), self.centre.len()])?;
        self.run(raw, rows, (&mut prepared, 0), fault)?;
        Ok(prepared)
    }
}

impl Prepared {
    pub fn new(
        placement: &Placement,
        precision: Precision,
        [rows, dim]: [usize; 2],
    ) -> Result<Self> {
        let values = DeviceBuffer::scratch(&placement.context, rows * precision.row_bytes(dim))?;
        Ok(Self {
            precision,
            dim,
            values,
            squares: DeviceBuffer::scratch(&placement.context, rows)?,
        })
    }

    pub fn all(&self) -> PreparedRows<'_> {
        PreparedRows { of: self, rows: 0..self.squares.len() }
    }
}

impl<'a> PreparedRows<'a> {
    pub(super) fn precision(&self) -> Precision {
        self.of.precision
    }

    pub(super) fn part(&self, rows: Range<usize>) -> Self {
        Self { of: self.of, rows: self.rows.start + rows.start..self.rows.start + rows.end }
    }

    pub(super) fn squares(&self) -> Result<DeviceSlice<'a, f32>> {
        Ok(self.of.squares.slice(self.rows.clone())?)
    }

    fn values(&self) -> Result<DeviceSlice<'a, u8>> {
        let bytes = self.of.precision.row_bytes(self.of.dim);
        Ok(self.of.values.slice(self.rows.start * bytes..self.rows.end * bytes)?)
    }

    /// Fills `scores` with a column of products for each of the `queries`, `pitch` apart and of their own type.
    pub(super) fn multiply(
        &self,
        placement: &Placement,
        queries: &Self,
        scores: &mut DeviceBuffer<f32>,
        pitch: usize,
    ) -> Result<()> {
        let handle = placement.module()?.solver()?;
        let a = self.values()?;
        let b = queries.values()?;
        let depth = self.precision().pitch(self.of.dim);
        let [m, n, k, ld, ldc] = [self.rows.len(), queries.rows.len(), depth, depth.max(1), pitch]
            .map(|size| size as i32);
        Ok(match self.precision() {
            Precision::Floats => gemm(
                handle,
                Yes,
                No,
                m,
                n,
                k,
                1.0f32,
                &a.cast()?,
                ld,
                &b.cast()?,
                ld,
                0.0,
                scores,
                ldc,
            ),
            Precision::Halves => {
                let a = a.cast()?;
                let b = b.cast()?;
                let mut scores = scores.as_slice_mut().cast::<u16>()?;
                half_products(
                    handle,
                    Half::F16,
                    [Yes, No],
                    [m, n, k, 1],
                    (&a, ld, 0),
                    (&b, ld, 0),
                    (&mut scores, ldc, 0),
                )
            }
        }?)
    }
}
