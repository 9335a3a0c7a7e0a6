//! A file that is opened once, and can then be read in more than one way.

use std::io::Read;
use std::path::Path;

use gpu_formats::Input;

use super::{ReadOptions, in_file};
use crate::error::Result;

/// A file, a pipe or a folder of Parquet shards.
///
/// A pipe can be opened only once. This holds a nameless temporary copy of it, from which any number of
/// [`VectorFile`](super::VectorFile)s and [`CsvRows`](super::CsvRows) can be made.
///
/// ```
/// use gpu_array::{InputFile, ReadOptions, VectorFile};
///
/// let input = InputFile::from_reader("received.csv", &b"id,x,y\n70,1,2\n50,3,4\n"[..])?;
/// let options = ReadOptions::default();
/// assert_eq!(VectorFile::from_input(&input, &options)?.dim(), 2);
/// assert_eq!(input.read_ids(&options)?, [70, 50]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[derive(Clone, Debug)]
pub struct InputFile(pub(super) Input);

impl InputFile {
    /// Opens it, and reads nothing yet unless it is a pipe.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Input::open(&path).map(Self).map_err(in_file(path.as_ref()))
    }

    /// All that `reader` gives, such as standard input. The `name` is for messages, and for its extension.
    pub fn from_reader(name: impl AsRef<Path>, reader: impl Read) -> Result<Self> {
        Input::from_reader(&name, reader).map(Self).map_err(in_file(name.as_ref()))
    }

    /// The path or the name that it was opened by.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Reads it as [`load_ids`](super::load_ids) does.
    pub fn read_ids(&self, options: &ReadOptions) -> Result<Vec<u64>> {
        let ids = gpu_formats::open(&self.0, options).and_then(|(_, contents)| contents.into_ids());
        ids.map_err(in_file(self.path()))
    }

    /// An error if the file has been written to since it was opened, as what was read may be a mixture.
    pub fn expect_unchanged(&self) -> Result<()> {
        self.0.expect_unchanged().map_err(in_file(self.path()))
    }
}
