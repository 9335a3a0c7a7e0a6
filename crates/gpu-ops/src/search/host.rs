//! Rows that lie one after another in the host's memory.

use std::borrow::Cow;
use std::ops::Range;

use super::rows::{Matrix, Rows, Values};
use super::screen::Screen;
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;

/// [`Rows`] in the host's memory, one after another.
#[derive(Debug)]
pub struct HostRows<'a> {
    /// `count` times `dim` of them.
    pub values: Cow<'a, [f32]>,
    /// The number of rows.
    pub count: usize,
    /// The length of each.
    pub dim: usize,
}

impl<'a> HostRows<'a> {
    /// Borrows `rows` if they are contiguous and on the host, and copies them otherwise.
    pub fn new(rows: &'a impl Rows, operation: &'static str) -> Result<Self> {
        let Matrix { values, rows: count, dim, .. } = rows.matrix(operation)?;
        let values = match values {
            Values::Borrowed(slice) => match slice.as_host() {
                Some(host) => Cow::Borrowed(host),
                None => Cow::Owned(slice.to_vec()?),
            },
            Values::HostCopy(values) => Cow::Owned(values),
            Values::DeviceCopy(array) => Cow::Owned(array.to_vec()?),
        };
        Ok(Self { values, count, dim })
    }

    /// Refuses rows whose length is not `dim`, and names the first that holds NaN or an infinity.
    pub fn check(&self, operation: &'static str, matrix: &'static str, dim: usize) -> Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        GpuError::expect_size(operation, "the length of a vector", self.dim, dim as u128)?;
        self.as_slice().expect_finite(matrix)
    }

    /// Whether `row` is free of NaN and infinities.
    #[inline]
    pub fn is_finite(row: &[f32]) -> bool {
        // Without an early exit, this loop is vectorised.
        row.iter().fold(true, |all, value| all & value.is_finite())
    }

    /// The row with this number.
    #[inline]
    pub fn row(&self, index: usize) -> &[f32] {
        self.as_slice().row(index)
    }

    /// A copy of the `chosen` rows.
    pub fn select(&self, chosen: impl ExactSizeIterator<Item = usize>) -> HostRows<'static> {
        let count = chosen.len();
        let mut values = Vec::with_capacity(chosen.len() * self.dim);
        for row in chosen {
            values.extend_from_slice(self.row(row));
        }
        HostRows { values: values.into(), count, dim: self.dim }
    }

    pub(crate) fn as_slice(&self) -> RowSlice<'_> {
        RowSlice { values: &self.values, len: self.count, dim: self.dim }
    }
}

/// A row-major matrix on the host.
#[derive(Clone, Copy)]
pub(crate) struct RowSlice<'a> {
    pub values: &'a [f32],
    pub len: usize,
    pub dim: usize,
}

impl<'a> RowSlice<'a> {
    pub(super) fn of(matrix: &'a Matrix<'_>) -> Result<Self> {
        let values = matrix
            .slice(0..matrix.rows)?
            .as_host()
            .expect("the CPU searches only what is on the host");
        Ok(Self { values, len: matrix.rows, dim: matrix.dim })
    }

    #[inline(always)]
    pub fn row(self, index: usize) -> &'a [f32] {
        &self.values[index * self.dim..][..self.dim]
    }

    pub fn centre(self, screen: Screen) -> Vec<f32> {
        screen.centre(self.dim, screen.sample(self.len).map(|row| self.row(row)))
    }

    pub fn part(self, rows: Range<usize>) -> Self {
        Self {
            values: &self.values[rows.start * self.dim..rows.end * self.dim],
            len: rows.len(),
            dim: self.dim,
        }
    }

    /// Names the first row that holds NaN or an infinity.
    pub(super) fn expect_finite(self, matrix: &'static str) -> Result<()> {
        let row = self.values.chunks(self.dim.max(1)).position(|row| !HostRows::is_finite(row));
        row.map_or(Ok(()), |row| Err(GpuError::NotFinite { matrix, row }))
    }
}
