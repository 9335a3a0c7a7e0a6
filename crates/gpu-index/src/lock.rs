//! Exclusive locks on index files, for writers.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use same_file::Handle;

use crate::Result;
use crate::driver;
use crate::ops::store::file::io_error;

/// The locks that this process holds. A save that is made under one of them must not wait for it.
static HELD: Mutex<Vec<Weak<HeldLock>>> = Mutex::new(Vec::new());

/// An exclusive lock on an index file, from [`GraphIndex::lock_file`](crate::GraphIndex::lock_file) or
/// [`IvfIndex::lock_file`](crate::IvfIndex::lock_file). It is released when this is dropped.
#[derive(Debug)]
#[must_use = "the lock is released when this is dropped"]
pub struct IndexFileLock {
    _held: Arc<HeldLock>,
}

#[derive(Debug)]
struct HeldLock {
    lock: File,
    /// The process that took the lock. A forked child inherits the file, and must neither use the lock
    /// nor release it.
    process: u32,
    index: Handle,
    /// Keeps this process's own threads from writing at the same time.
    in_use: Mutex<()>,
}

impl HeldLock {
    fn wait_for(path: &Path) -> io::Result<Arc<Self>> {
        let lock = lock(path)?;
        let process = std::process::id();
        Ok(Arc::new(Self {
            lock,
            process,
            index: Handle::from_path(path)?,
            in_use: Mutex::default(),
        }))
    }
}

impl Drop for HeldLock {
    /// Closing the file would not be enough while a child has it open too.
    fn drop(&mut self) {
        if self.process == std::process::id() {
            let _ = self.lock.unlock();
        }
    }
}

impl IndexFileLock {
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let held_lock = HeldLock::wait_for(path).map_err(io_error("open", path))?;
        let mut held = driver::internal::lock(&HELD);
        held.retain(|held_lock| held_lock.strong_count() > 0);
        held.push(Arc::downgrade(&held_lock));
        Ok(Self { _held: held_lock })
    }
}

/// Runs `work` while nobody else writes into the file at `path`.
pub fn exclusively<T>(path: &Path, work: impl FnOnce() -> T) -> io::Result<T> {
    let index = Handle::from_path(path)?;
    let is_own = |held_lock: &Arc<HeldLock>| {
        held_lock.index == index && held_lock.process == std::process::id()
    };
    let own = driver::internal::lock(&HELD).iter().filter_map(Weak::upgrade).find(is_own);
    let held_lock = match own {
        Some(held_lock) => held_lock,
        None => HeldLock::wait_for(path)?,
    };
    let _in_use = driver::internal::lock(&held_lock.in_use);
    Ok(work())
}

/// Waits for the lock on the file at `path`. A save may replace that file during the wait, and then the
/// new one is locked instead.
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

/// On Windows a lock would shut readers out, so it is taken on a file beside the index.
#[cfg(not(unix))]
fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path.canonicalize()?.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}
