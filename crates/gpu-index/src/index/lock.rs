//! Turns at changing an index's file.

use std::fs::File;
use std::io;
use std::path::Path;

use super::GraphIndex;
use crate::Result;
use crate::ops::store::file::io_error;

/// A turn at changing an index's file, from [`GraphIndex::lock_file`]. It ends when this is dropped.
#[derive(Debug)]
#[must_use = "the turn ends when this is dropped"]
pub struct IndexFileLock {
    _file: File,
}

impl GraphIndex {
    /// Waits until nobody else holds this lock on the index at `path`, in any process.
    ///
    /// Writers that each lock, load, change and save, once for each lock, lose none of each other's
    /// changes. Readers need no lock, and never wait.
    ///
    /// ```
    /// # use gpu_index::GraphIndex;
    /// # let path = std::env::temp_dir().join(format!("shared-{}.index", std::process::id()));
    /// # gpu_index::GpuIndexBuilder::new(Default::default())?.build()?.save(&path)?;
    /// let turn = GraphIndex::lock_file(&path)?;
    /// let mut index = GraphIndex::load(&path)?;
    /// index.add_rows(&[1.0, 2.0])?;
    /// index.save(&path)?;
    /// drop(turn);
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn lock_file(path: impl AsRef<Path>) -> Result<IndexFileLock> {
        let path = path.as_ref();
        Ok(IndexFileLock { _file: lock(path).map_err(io_error("open", path))? })
    }
}

/// Waits for the lock on the file that `path` names. A save puts a new file there, so a lock that was
/// long in coming may be on one that has been replaced.
#[cfg(unix)]
fn lock(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::MetadataExt;
    loop {
        let file = File::options().read(true).write(true).open(path)?;
        file.lock()?;
        let (locked, named) = (file.metadata()?, path.metadata()?);
        if (locked.dev(), locked.ino()) == (named.dev(), named.ino()) {
            return Ok(file);
        }
    }
}

/// Here a lock would shut readers out, so it is on a file beside the index.
#[cfg(not(unix))]
fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path.canonicalize()?.with_added_extension("lock"))?;
    file.lock().map(|()| file)
}
