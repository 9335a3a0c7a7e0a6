//! Optional names for rows, such as the words of word vectors, which are saved with the index.

use std::collections::BTreeMap;

use super::GraphIndex;
use crate::ops::store::column::Column;
use crate::ops::store::file::Reader;
use crate::{GpuError, Result};

pub type Labels = BTreeMap<u64, Box<str>>;

impl GraphIndex {
    /// Names the row with `id`. The name outlasts an upsert, and goes when the row is removed.
    ///
    /// ```
    /// # let mut builder = gpu_index::GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&[[0.0], [1.0]])?;
    /// let mut index = builder.build()?;
    /// index.set_label(1, "one")?;
    /// assert_eq!((index.label(0), index.label(1)), (None, Some("one")));
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn set_label(&mut self, id: u64, label: &str) -> Result<()> {
        self.ids.slot(id).ok_or(GpuError::UnknownId { id })?;
        self.labels.insert(id, label.into());
        Ok(())
    }

    /// The name of the row with `id`, if it has one.
    pub fn label(&self, id: u64) -> Option<&str> {
        self.labels.get(&id).map(|label| &**label)
    }
}

/// The two sections of a file: each label's id and length, and all their text.
pub fn flatten(labels: &Labels) -> (Vec<[u64; 2]>, String) {
    labels.iter().map(|(&id, label)| ([id, label.len() as u64], &**label)).unzip()
}

pub fn read(file: &mut Reader) -> Result<Labels> {
    let entries: Column<[u64; 2]> = file.section("labels", None)?;
    let text: Column<u8> = file.section("labels' text", None)?;
    let mut rest = &text[..];
    let label = |&[id, len]: &[u64; 2]| {
        Some((id, str::from_utf8(rest.split_off(..usize::try_from(len).ok()?)?).ok()?.into()))
    };
    entries.iter().map(label).collect::<Option<_>>().ok_or_else(|| file.bad("a label is not whole"))
}
