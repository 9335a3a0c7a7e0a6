//! Arrays and vectors in files. [`formats`] parses them, and the rest brings what it finds to a device.

mod atomic;
mod csv_rows;
mod formats;
mod load;
mod save;
mod vectors;

pub use atomic::write_atomically;
pub use csv_rows::CsvRows;
pub use formats::{DecimalMark, Format, LabelColumn, ReadOptions};
pub use vectors::{MappedVectors, VectorFile};

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

use formats::{Fault, Source};
use load::Reader;

use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, ArrayBase, Element, GpuArray, Storage};

/// Files are read and written this many elements at a time, so neither needs a second whole copy.
const CHUNK: u32 = 1 << 20;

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

    /// Reads a file of any [`Format`], converting its elements as [`cast`](ArrayBase::cast) does.
    ///
    /// It may be of any byte order and memory order, and hold floats, integers or booleans. Complex,
    /// structured and pickled arrays are refused. Text gives a matrix, without its labels: a
    /// [`VectorFile`] has those.
    pub fn load_as<T: Element>(&self, path: impl AsRef<Path>) -> Result<GpuArray<T>> {
        self.load_with(path, &ReadOptions::default())
    }

    /// [`load_as`](Self::load_as), for a file of several tensors or a table that leaves doubt.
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
        Reader::open(path.as_ref(), options)?.read_all(self.site()?, T::DTYPE).map(GpuArray::new)
    }
}

impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// Writes a `.npy` file. An existing one is replaced only once the new one is whole, and
    /// never if it is read-only.
    ///
    /// NumPy has no `bf16`, so that is saved as `f32`, which loses nothing.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save::save(self.operand(), path.as_ref())
    }
}

/// The names that [`ReadOptions::tensor`] can choose from. None, if the file's format has no names.
pub fn tensor_names(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let path = path.as_ref();
    let names = open(path, None).and_then(|(_, source, format)| formats::names(source, format));
    names.map_err(in_file(path))
}

/// Reads a list of ids, exactly: one row or one column of integers that are not negative, in any
/// [`Format`]. In text they may be one to a line.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ids.txt");
/// std::fs::write(&path, "70\n9007199254740993\n")?;
/// assert_eq!(gpu_array::load_ids(&path, &Default::default())?, [70, 9007199254740993]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_ids(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vec<u64>> {
    let path = path.as_ref();
    let tensor = Reader::open(path, options)?.tensor;
    // In `id,year` the ids pass for labels. In pandas' `,0` the labels only count the rows.
    let is_id = |label: &String| label.parse::<u64>().is_ok();
    let is_list = |name: &String| name == "0" || name.ends_with("ids");
    let in_doubt = options.label_column.is_none()
        && tensor.labels.as_ref().is_some_and(|labels| labels.iter().all(is_id))
        && !tensor.column_names.iter().flatten().any(is_list);
    let ids = tensor.into_ids().map_err(in_file(path))?;
    if in_doubt {
        let reason = "it has two columns of whole numbers, and either may be the ids".into();
        return Err(in_file(path)(Fault::Ambiguous { reason, option: "label_column" }));
    }
    Ok(ids)
}

/// A pipe is first copied to a nameless temporary file, so that every parser can seek, and knows how
/// long its file is.
fn open(path: &Path, format: Option<Format>) -> Result<(Arc<File>, Source, Format), Fault> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_dir() {
        return Err(Fault::Io(io::ErrorKind::IsADirectory.into()));
    }
    if file.stream_position().is_err() {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut file, &mut copy)?;
        file = copy;
    }
    let file = Arc::new(file);
    let source = Source::new(file.clone(), file.metadata()?.len());
    let format = format.map_or_else(|| Format::detect(&source, Format::of_extension(path)), Ok)?;
    Ok((file, source, format))
}

fn in_file(path: &Path) -> impl Fn(Fault) -> ArrOgpuErr {
    |fault| match fault {
        Fault::Io(source) => io_error(path)(source),
        Fault::Bad(reason) => ArrOgpuErr::BadFile { path: path.into(), reason },
        Fault::Ambiguous { reason, option } => {
            ArrOgpuErr::AmbiguousFile { path: path.into(), reason, option }
        }
    }
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> ArrOgpuErr {
    |source| ArrOgpuErr::Io { path: path.into(), source: source.into() }
}
