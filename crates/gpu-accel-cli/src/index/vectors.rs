//! A file's rows on their way into an index, with their ids, labels and column names.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use gpu_accel::array::VectorFile;
use gpu_accel::ndarray::Array2;
use gpu_accel::prelude::*;

use crate::input::{self, Inputs, Reading, RowsF32};
use crate::output::counted;

/// All the rows of a file.
pub struct Vectors {
    pub file: VectorFile,
    pub rows: RowsF32,
    /// The same in `f64`, if `f32` has rounded them.
    pub exact: Option<Array2<f64>>,
}

impl Vectors {
    pub fn read(mut file: VectorFile) -> Result<Self> {
        let (rows, exact) = input::read_all(&mut file)?.into_f32();
        if exact.is_some()
            && let Some(row) =
                rows.view().outer_iter().position(|row| row.iter().any(|value| !value.is_finite()))
        {
            return Err(input::in_file(GpuError::NotFinite { matrix: "rows", row }, &file, 0));
        }
        Ok(Self { file, rows, exact })
    }

    /// The rows at `path`, with their columns matched to those of `index`.
    pub fn read_for(
        index: &impl VectorIndex,
        index_path: &Path,
        inputs: &mut Inputs,
        path: &Path,
        reading: &Reading,
    ) -> Result<Self> {
        let file = inputs.vectors(path, &reading.options_matching(index.column_names()))?;
        // An index that has never had a row takes rows of any length.
        if index.dim() > 0 {
            input::expect_dim(&file, index.dim(), &index_path.display().to_string())?;
        }
        Self::read(file)
    }

    /// An id for each row: those in the file `ids` if one is given, or else in the table's column `id`.
    pub fn ids(&self, ids: Option<&Path>, inputs: &mut Inputs) -> Result<Option<Vec<u64>>> {
        let Some(path) = ids else { return Ok(self.file.read_ids()?) };
        let ids = inputs.ids(path)?;
        let rows = self.file.rows();
        let path = path.display();
        let vectors = self.file.path().display();
        ensure!(
            ids.len() == rows,
            "{path} has {}, and {vectors} has {}",
            counted(ids.len(), "id"),
            counted(rows, "row")
        );
        Ok(Some(ids))
    }
}

/// An error from adding the rows of `file`, in the command's terms. `ids` is the file that gave their ids.
pub fn explain(error: GpuError, file: &VectorFile, ids: Option<&Path>) -> anyhow::Error {
    match (error, ids) {
        (GpuError::IdExists { id }, _) => {
            anyhow!("the id {id} is in the index already: give --upsert to replace its row")
        }
        (GpuError::KeyExists { key }, _) => {
            anyhow!("the key {key:?} is in the index already: give --upsert to replace its row")
        }
        (GpuError::RepeatedId { id }, Some(path)) => {
            anyhow!("{}: it has the id {id} twice", path.display())
        }
        (GpuError::RepeatedId { id }, None) => anyhow!(
            "{}: its column \"id\" has {id} twice; give each row its own, or rename the column, or see --ids",
            file.path().display()
        ),
        (GpuError::BeyondSingle { percent }, _) => anyhow!(
            "{}: an index holds float32, and that would make {percent}% of the neighbours of these rows wrong; \
                 subtract a common origin from all rows and queries, or use `search`, which keeps float64",
            file.path().display()
        ),
        (cause @ (GpuError::BeyondHalf { .. } | GpuError::ShapeMismatch { .. }), _) => {
            anyhow!("{}: {cause}", file.path().display())
        }
        (other, _) => input::in_file(other, file, 0),
    }
}

/// Gives the rows with `ids` the labels that they have in `file`, if it has any.
pub fn copy_labels(
    index: &mut impl VectorIndex,
    ids: &[u64],
    file: &VectorFile,
) -> Result<(), GpuError> {
    let labels = file.labels().unwrap_or_default();
    ids.iter().zip(labels).try_for_each(|(&id, label)| index.set_label(id, label))
}

/// Gives a new index the names of the columns of `file`, if they have any.
pub fn copy_column_names(index: &mut impl VectorIndex, file: &VectorFile) -> Result<(), GpuError> {
    match file.column_names() {
        Some(names) if names.len() == index.dim() => index.set_column_names(names.to_vec()),
        _ => Ok(()),
    }
}
