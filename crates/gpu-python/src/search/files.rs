//! Files of vectors, read a block at a time.

use std::path::PathBuf;
use std::sync::Mutex;

use gpu_accel::array::{self, LabelColumn, ReadOptions};
use gpu_accel::driver::internal::lock;
use gpu_accel::index::IvfBuilder;
use pyo3::prelude::*;

use crate::array::Array;
use crate::error::Result;
use crate::interpreter::detach;

#[pyclass(module = "gpu_accel._core", frozen)]
pub struct VectorFile(Mutex<array::VectorFile>);

#[pymethods]
impl VectorFile {
    /// `column` holds the vectors, and `key_column` their keys. Columns of numbers come in the order of `matching`.
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        column: Option<String>,
        key_column: Option<String>,
        matching: Option<Vec<String>>,
    ) -> Result<Self> {
        let mut options = ReadOptions::default().label_memory(0);
        if let Some(column) = column {
            options = options.tensor(column);
        }
        if let Some(key_column) = key_column {
            options = options.label_column(LabelColumn::Named(key_column));
        }
        if let Some(names) = matching {
            options = options.matching(&names);
        }
        Ok(Self(detach(py, || array::VectorFile::open_with(path, &options))?.into()))
    }

    /// The files in a folder and below it, in the order of their names.
    #[staticmethod]
    fn all_in(py: Python<'_>, path: PathBuf) -> Result<Vec<PathBuf>> {
        Ok(detach(py, || IvfBuilder::files_in(path))?)
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        let file = lock(&self.0);
        (file.rows(), file.dim())
    }

    #[getter]
    fn fits_float32(&self) -> bool {
        lock(&self.0).fits_f32()
    }

    /// The names of the columns that make up a vector, and of the others.
    #[getter]
    fn columns(&self) -> (Option<Vec<String>>, Vec<String>) {
        let file = lock(&self.0);
        (file.column_names().map(<[String]>::to_vec), file.left_out().columns.clone())
    }

    /// The next `rows` rows, as `float64` or else as `float32`.
    fn read(&self, py: Python<'_>, rows: usize, as_float64: bool) -> Result<Array> {
        detach(py, || {
            let mut file = lock(&self.0);
            if as_float64 {
                Array::from_ndarray(&file.read_host_as::<f64>(rows)?)
            } else {
                Array::from_ndarray(&file.read_host(rows)?)
            }
        })
    }

    /// The integers in the column `id`, if it has that.
    fn read_ids(&self, py: Python<'_>) -> Result<Option<Vec<u64>>> {
        Ok(detach(py, || lock(&self.0).read_ids())?)
    }

    /// The keys of `rows`, which ascend, if it has keys.
    fn read_keys(&self, py: Python<'_>, rows: Vec<u64>) -> Result<Option<Vec<String>>> {
        Ok(detach(py, || lock(&self.0).read_labels(&rows))?)
    }
}
