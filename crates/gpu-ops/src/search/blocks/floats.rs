//! Rows in `f32` or `f64`.

use crate::array::ndarray::{Array1, ArrayView2};
use crate::error::{GpuError, Result};

/// A matrix on the host, in either precision.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are those of the types")]
pub enum Floats<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
}

impl<'a> From<ArrayView2<'a, f32>> for Floats<'a> {
    fn from(rows: ArrayView2<'a, f32>) -> Self {
        Self::F32(rows)
    }
}

impl<'a> From<ArrayView2<'a, f64>> for Floats<'a> {
    fn from(rows: ArrayView2<'a, f64>) -> Self {
        Self::F64(rows)
    }
}

impl Floats<'_> {
    /// The numbers of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::F32(rows) => rows.dim(),
            Self::F64(rows) => rows.dim(),
        }
    }

    /// One row. It panics if there is no such row, as a slice does.
    pub fn row(&self, row: usize) -> Array1<f64> {
        match self {
            Self::F32(rows) => rows.row(row).mapv(f64::from),
            Self::F64(rows) => rows.row(row).to_owned(),
        }
    }

    /// Refuses NaN, and whatever `f32` would round to an infinity.
    pub(super) fn expect_finite(&self, matrix: &'static str) -> Result<()> {
        let row = match self {
            Self::F32(rows) => {
                rows.outer_iter().position(|row| !row.fold(true, |all, x| all & x.is_finite()))
            }
            Self::F64(rows) => rows
                .outer_iter()
                .position(|row| !row.fold(true, |all, &x| all & (x as f32).is_finite())),
        };
        row.map_or(Ok(()), |row| Err(GpuError::NotFinite { matrix, row }))
    }
}
