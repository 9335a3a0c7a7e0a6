//! NumPy's `.npy` files.

mod header;
mod read;
mod rows;
mod write;

pub use rows::NpyRows;

use std::io;
use std::path::Path;

use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, ArrayBase, Element, GpuArray, Storage};

/// Files are read and written this many elements at a time, so neither needs a second whole copy.
const CHUNK: u32 = 1 << 20;

/// Arrays from files.
impl ArrOgpuModule {
    /// Reads a `.npy` file as `f32`, converting from whichever real type it has.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<GpuArray> {
        self.load_as(path)
    }

    /// Reads a `.npy` file, converting its elements as [`cast`](ArrayBase::cast) does.
    ///
    /// The file may be of any version, byte order and memory order, and hold floats, integers or
    /// booleans. Complex, structured and pickled arrays are refused.
    pub fn load_as<T: Element>(&self, path: impl AsRef<Path>) -> Result<GpuArray<T>> {
        read::read(self.site()?, path.as_ref(), T::DTYPE).map(GpuArray::new)
    }
}

impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
    /// Writes a `.npy` file. An existing one is replaced only once the new one is whole.
    ///
    /// NumPy has no `bf16`, so that is saved as `f32`, which loses nothing.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write::write(self.operand(), path.as_ref())
    }
}

pub(crate) fn io_error(path: &Path) -> impl Fn(io::Error) -> ArrOgpuErr {
    |source| ArrOgpuErr::Io { path: path.into(), source: source.into() }
}
