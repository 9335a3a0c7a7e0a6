//! The rows that the CPU searches: a matrix of the caller's, or an index's pages.

use super::host::{HostRows, RowSlice};
use super::screen::Screen;
use crate::error::{GpuError, Result};
use crate::store::pages::Paged;

#[derive(Clone, Copy)]
pub(crate) struct Base<'a> {
    values: Values<'a>,
    pub len: usize,
    pub dim: usize,
}

#[derive(Clone, Copy)]
enum Values<'a> {
    Contiguous(RowSlice<'a>),
    Paged(&'a Paged<f32>),
}

impl<'a> Base<'a> {
    pub fn contiguous(rows: RowSlice<'a>) -> Self {
        Self { values: Values::Contiguous(rows), len: rows.len, dim: rows.dim }
    }

    pub fn paged(rows: &'a Paged<f32>) -> Self {
        Self { values: Values::Paged(rows), len: rows.len(), dim: rows.width() }
    }

    #[inline(always)]
    pub fn row(self, index: usize) -> &'a [f32] {
        match self.values {
            Values::Contiguous(rows) => rows.row(index),
            Values::Paged(rows) => rows.get(index),
        }
    }

    pub fn centre(self, screen: Screen) -> Vec<f32> {
        screen.centre(self.dim, screen.sample(self.len).map(|row| self.row(row)))
    }

    /// Names the first row that holds NaN or an infinity.
    pub fn expect_finite(self, matrix: &'static str) -> Result<()> {
        let row = (0..self.len).find(|&row| !HostRows::is_finite(self.row(row)));
        row.map_or(Ok(()), |row| Err(GpuError::NotFinite { matrix, row }))
    }
}
