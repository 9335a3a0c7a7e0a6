//! Arrays and vectors in files. gpu-formats parses them, and this module copies their contents to a device.

mod csv_rows;
mod input;
mod load;
mod save;
mod vectors;

pub use csv_rows::CsvRows;
pub use gpu_formats::{
    DecimalMark, Format, LabelColumn, LeftOut, ReadOptions, delete_abandoned_temporaries,
    write_atomically,
};
pub use input::InputFile;
pub use vectors::{MappedVectors, VectorFile};

use std::io;
use std::path::{Path, PathBuf};

use gpu_formats::{Error, NO_ROWS};
use load::Reader;

use crate::core::Mode;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, ArrayBase, DynArray, Element, GpuArray, Storage};

/// Files are read and written this many elements at a time, so neither needs a second whole copy.
const CHUNK_ELEMENTS: usize = 1 << 20;

/// Arrays from files.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("counts.npy");
/// module.arange(1, 4, 1)?.save(&path)?;
/// assert_eq!(module.load_as::<i32>(&path)?.to_vec()?, [1, 2, 3]);
/// assert_eq!(module.load(&path)?.to_vec()?, [1.0, 2.0, 3.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl ArrOgpuModule {
    /// Reads a file of any [`Format`] as `f32`, converting from whichever real type it has.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<GpuArray> {
        self.load_as(path)
    }

    /// Reads a file of any [`Format`].
    ///
    /// An array may be of any byte order and memory order, and hold numbers or booleans, which are
    /// converted as [`cast`](ArrayBase::cast) does. Structured and pickled arrays are refused.
    ///
    /// A table gives the matrix of its values, and one that `T` cannot hold is an error. A
    /// [`VectorFile`] has its labels, and says what was left out.
    pub fn load_as<T: Element>(&self, path: impl AsRef<Path>) -> Result<GpuArray<T>> {
        self.load_with(path, &ReadOptions::default())
    }

    /// [`load_as`](Self::load_as), for a file of several tensors or an ambiguous table.
    ///
    /// ```
    /// use gpu_array::{DecimalMark, ReadOptions};
    ///
    /// # let module = gpu_array::ArrOgpuModule::default();
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("sales.csv");
    /// std::fs::write(&path, "1.234;2\n")?;
    /// assert!(module.load(&path).is_err());
    /// let options = ReadOptions::default().decimal_mark(DecimalMark::Comma);
    /// assert_eq!(module.load_with::<f32>(&path, &options)?.to_vec()?, [1234.0, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load_with<T: Element>(
        &self,
        path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<GpuArray<T>> {
        let reader = Reader::open(&InputFile::open(path)?, options)?;
        GpuArray::adopt(reader.read_all(self.factory(Mode::Typed)?, Some(T::DTYPE))?)
    }
}

impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// Writes a `.npy` file. An existing one is replaced only once the new one is whole, and
    /// never if it is read-only. A name that promises another format, such as `a.csv`, is an error.
    ///
    /// NumPy has no `bf16`, so that is saved as `f32`, which loses nothing.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.array.save(path)
    }
}

impl DynArray {
    /// Reads a file of any [`Format`]. An array keeps its own type, and a table's values are `f64`.
    pub fn load(module: &ArrOgpuModule, path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(module, path, &ReadOptions::default())
    }

    /// [`load`](Self::load), for a file of several tensors or an ambiguous table.
    pub fn load_with(
        module: &ArrOgpuModule,
        path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Self> {
        Reader::open(&InputFile::open(path)?, options)?
            .read_all(module.factory(Mode::Shared)?, None)
    }

    /// Writes a `.npy` file, as [`ArrayBase::save`] does.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.evaluate()?;
        save::save(self, path.as_ref())
    }
}

impl ArrOgpuErr {
    /// Whether it is for a table with a header or a schema but no rows, as an empty partition is saved.
    ///
    /// Any line of words passes for a header, so skip a shard only if it gives this error when it is opened
    /// with [`ReadOptions::matching`] and the other shards' names, or no names if they have none.
    pub fn is_empty_table(&self) -> bool {
        matches!(self, Self::BadFile { reason, .. } if reason == NO_ROWS)
    }
}

/// The names that [`ReadOptions::tensor`] can choose from. None, if the file's format has no names.
pub fn tensor_names(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let path = path.as_ref();
    gpu_formats::names(&InputFile::open(path)?.0, None).map_err(in_file(path))
}

/// Reads a list of ids, exactly: one row or one column of integers that are not negative, in any
/// [`Format`]. In text they may be one to a line. Of a table, the column called `id` is taken.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ids.txt");
/// std::fs::write(&path, "70\n9007199254740993\n")?;
/// assert_eq!(gpu_array::load_ids(&path, &Default::default())?, [70, 9007199254740993]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_ids(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vec<u64>> {
    InputFile::open(path)?.read_ids(options)
}

/// The paths of the files in `folder` and its subfolders, as [`gpu_formats::files_below`] chooses and orders
/// them. Each starts with `folder`.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = gpu_formats::files_below(folder).map_err(in_file(folder))?;
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// Adds the file's path to an error from gpu-formats.
fn in_file(path: &Path) -> impl Fn(Error) -> ArrOgpuErr {
    |error| match error {
        Error::Io(source) => io_error(path)(source),
        Error::Bad(reason) | Error::Missing(reason) => {
            ArrOgpuErr::BadFile { path: path.into(), reason }
        }
        Error::Ambiguous { reason, option } => {
            ArrOgpuErr::AmbiguousFile { path: path.into(), reason, option }
        }
    }
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> ArrOgpuErr {
    |source| ArrOgpuErr::Io { path: path.into(), source: source.into() }
}
