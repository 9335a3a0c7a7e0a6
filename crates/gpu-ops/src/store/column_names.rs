//! Names for the elements of an index's vectors, such as a table's header gives.

use std::sync::Arc;

use super::file::{Reader, Writer};
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;

const SECTION: &str = "column names";

/// A name for each element of a vector, or none at all.
#[derive(Clone, Debug, Default)]
pub struct ColumnNames(Option<Arc<[String]>>);

impl ColumnNames {
    /// Refuses `names` unless there are `dim` of them.
    pub fn new(names: Vec<String>, dim: usize) -> Result<Self> {
        GpuError::expect_size("set_column_names", "the number of names", names.len(), dim as u128)?;
        // An index whose dimension is still to be fixed has no columns to name.
        Ok(Self(if names.is_empty() { None } else { Some(names.into()) }))
    }

    /// The names, in the order of the elements.
    pub fn get(&self) -> Option<&[String]> {
        self.0.as_deref()
    }

    /// Adds their section, if there are names.
    pub fn write(&self, file: &mut Writer<'_>) {
        if let Some(names) = self.get() {
            file.named_strings(SECTION, names.iter().map(String::as_str));
        }
    }

    /// Reads what [`write`](Self::write) added.
    pub fn read(file: &mut Reader, dim: usize) -> Result<Self> {
        let Some(names) = file.named_strings(SECTION)? else { return Ok(Self::default()) };
        let count = names.len();
        Self::new(names, dim).map_err(|_| {
            file.invalid(format_args!(
                "the number of its column names is {count}, and must be {dim}"
            ))
        })
    }
}
