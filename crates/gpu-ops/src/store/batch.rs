//! Rows on their way into an index, checked before anything changes.

use std::borrow::{Borrow, Cow};

use super::ids::{distinct, expect_slots};
use super::rows::expect_dim;
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;
use crate::search::HostRows;

/// Finite rows of the index's length, and a distinct id for each.
#[derive(Debug)]
pub struct Batch<'a> {
    /// One for each row.
    pub ids: Vec<u64>,
    /// The rows, one after another.
    pub values: Cow<'a, [f32]>,
    /// The length of each.
    pub dim: usize,
}

impl<'a> Batch<'a> {
    /// `dim` is the index's, or `None` if these rows are to fix it.
    pub fn new(
        operation: &'static str,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: HostRows<'a>,
        dim: Option<usize>,
    ) -> Result<Self> {
        let dim = match dim {
            Some(dim) => dim,
            None if rows.count == 0 => 0,
            None if rows.dim == 0 => return Err(GpuError::EmptyInput { operation }),
            None => rows.dim,
        };
        expect_dim(operation, dim)?;
        expect_slots(operation, rows.count as u128)?;
        let ids = distinct(ids, rows.count)?;
        expect_count(operation, "ids", ids.len(), rows.count)?;
        rows.check(operation, "vectors", dim)?;
        Ok(Self { ids, values: rows.values, dim })
    }

    /// No rows.
    pub fn empty(dim: usize) -> Self {
        Self { ids: Vec::new(), values: Cow::Borrowed(&[]), dim }
    }
}

/// Checks that there is one id or key, as `what` says, for each of `rows`.
pub fn expect_count(operation: &'static str, what: &str, found: usize, rows: usize) -> Result<()> {
    let counted = if found > rows { ", counted until there were too many," } else { "" };
    GpuError::expect_size(
        operation,
        format_args!("the number of {what}{counted}"),
        found,
        rows as u128,
    )
}
