//! Rows on their way into an index, checked before anything changes.

use std::borrow::{Borrow, Cow};

use crate::ops::HostRows;
use crate::ops::store::rows::{expect_dim, ids_for};
use crate::{GpuError, Result};

/// Finite rows of the index's length, and a distinct id for each.
#[derive(Debug)]
pub struct Batch<'a> {
    pub ids: Vec<u64>,
    pub values: Cow<'a, [f32]>,
    pub dim: usize,
}

impl<'a> Batch<'a> {
    /// `dim` is the index's, or 0 if these rows are to fix it.
    pub fn new(
        operation: &'static str,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: HostRows<'a>,
        dim: usize,
    ) -> Result<Self> {
        let dim = if dim == 0 && rows.count > 0 { rows.dim } else { dim };
        if dim == 0 && rows.count > 0 {
            return Err(GpuError::EmptyInput { operation });
        }
        expect_dim(operation, dim)?;
        Ok(Self { ids: ids_for(operation, ids, &rows, dim)?, values: rows.values, dim })
    }
}
