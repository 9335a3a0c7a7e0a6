//! Streams files of vectors into a builder.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::{IvfBuilder, IvfIndex};
use crate::array::internal::files_below;
use crate::array::ndarray::Array2;
use crate::array::{ReadOptions, VectorFile};
use crate::ops::check_f32_ranking;
use crate::ops::store::batch::expect_count;
use crate::ops::store::column_names::ColumnNames;
use crate::progress::Reporter;
use crate::{GpuError, Result};

/// A file is read this many values at a time, or fewer under a small budget.
const BLOCK_VALUES: usize = 1 << 22;

impl IvfBuilder {
    /// Adds the rows of a file in any format that [`VectorFile`] reads, or of all [the files](Self::files_in) of a
    /// folder, as [`add_file`](Self::add_file) does. A table with no rows is skipped if it has a
    /// schema or the others' column names, unless all are so.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// std::fs::write(folder.path().join("part-1.csv"), "id,x,y\n7,0.5,0\n")?;
    /// std::fs::write(folder.path().join("part-2.csv"), "id,y,x\n9,4,3.5\n")?;
    ///
    /// let mut builder = gpu_index::IvfBuilder::new(Default::default())?;
    /// builder.add_path(folder.path())?;
    /// assert_eq!(*builder.build()?.row(9)?, [3.5, 4.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_path(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.add_path_with_progress(path, |_| ControlFlow::Continue(()))
    }

    /// [`add_path`](Self::add_path), calling `progress` as [`build_with_progress`](Self::build_with_progress) does.
    pub fn add_path_with_progress(
        &mut self,
        path: impl AsRef<Path>,
        mut progress: impl FnMut(f32) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        let files = Self::files_in(path)?;
        let mut copy = self.clone();
        let mut has_opened = false;
        let mut skipped = Vec::new();
        for (at, path) in files.iter().enumerate() {
            let options = match copy.column_names() {
                Some(names) => ReadOptions::default().matching(names),
                None => ReadOptions::default(),
            };
            let may_be_empty = has_opened || at + 1 < files.len();
            let mut file = match VectorFile::open_with(path, &options) {
                Err(error) if may_be_empty && error.is_empty_table() => {
                    skipped.push(path);
                    continue;
                }
                outcome => outcome?,
            };
            has_opened = true;
            let progress = |share| progress((at as f32 + share) / files.len() as f32);
            copy.add_file(&mut file, None, progress)?;
        }
        // Only the other shards' names tell a header from a line of damage.
        let options = ReadOptions::default().matching(copy.column_names().unwrap_or_default());
        for path in skipped {
            if let Err(error) = VectorFile::open_with(path, &options)
                && !error.is_empty_table()
            {
                return Err(error.into());
            }
        }
        *self = copy;
        Ok(())
    }

    /// The files in a folder and the folders in it, in the order of their names, with 2 before 10. Names that start
    /// with `.` or `_` are left out, and so are IVF indexes. For anything but a folder, it is just that path.
    pub fn files_in(path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Ok(vec![path.into()]);
        }
        let mut files = files_below(path)?;
        files.retain(|file| !(file.is_file() && IvfIndex::is_stored_at(file)));
        if files.is_empty() {
            return Err(in_file(path, GpuError::EmptyInput { operation: "add_path" }));
        }
        Ok(files)
    }

    /// The names of the columns of the first file that was added, if it had any.
    pub fn column_names(&self) -> Option<&[String]> {
        self.catalog.column_names.get()
    }

    /// Adds all the rows of a file that has just been opened, a block at a time, with their labels.
    ///
    /// Their ids are `ids` if those are given, or else a table's column `id`, or else follow the highest so far.
    /// Values of more precision than `f32` are refused if rounding them would change their neighbours.
    pub fn add_file(
        &mut self,
        file: &mut VectorFile,
        ids: Option<&[u64]>,
        progress: impl FnMut(f32) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        let mut copy = self.clone();
        copy.stream(file, ids, progress).map_err(|error| in_file(file.path(), error))?;
        *self = copy;
        Ok(())
    }

    fn stream(
        &mut self,
        file: &mut VectorFile,
        ids: Option<&[u64]>,
        progress: impl FnMut(f32) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        const OPERATION: &str = "add_file";
        let reporter = Reporter::new(progress);
        let count = file.rows();
        let is_first = self.is_empty();
        let ids: Cow<'_, [u64]> = if let Some(given) = ids {
            given.into()
        } else if let Some(column) = file.read_ids()? {
            column.into()
        } else {
            self.catalog.unused_ids(OPERATION, count)?.collect()
        };
        expect_count(OPERATION, "ids", ids.len(), count)?;

        let values = BLOCK_VALUES.min(self.config.memory_budget / 4 / size_of::<f64>());
        let mut first = 0;
        for block in ids.chunks((values / file.dim().max(1)).max(1)) {
            let rows = if file.fits_f32() {
                file.read_host(block.len())?
            } else {
                let exact: Array2<f64> = file.read_host_as(block.len())?;
                if first == 0 {
                    check_f32_ranking(exact.view(), self.config.metric)?;
                }
                exact.mapv(|value| value as f32)
            };
            self.add(block, &rows).map_err(|error| match error {
                GpuError::IdExists { id } => GpuError::RepeatedId { id },
                other => other.offset_row(first),
            })?;
            first += block.len();
            reporter.whole().report(first as f32 / count as f32)?;
        }
        for (&id, label) in ids.iter().zip(file.labels().unwrap_or_default()) {
            self.catalog.labels.set(id, label);
        }
        if is_first
            && let Some(names) = file.column_names()
            && Some(names.len()) == self.fixed_dim()
        {
            self.catalog.column_names = ColumnNames::new(names.to_vec(), names.len())?;
        }
        Ok(())
    }
}

/// Names the file in an error about its rows.
fn in_file(path: &Path, error: GpuError) -> GpuError {
    match error {
        GpuError::Cancelled | GpuError::Array(_) | GpuError::Driver(_) | GpuError::Io { .. } => {
            error
        }
        cause => GpuError::InFile { path: path.into(), cause: Box::new(cause) },
    }
}
