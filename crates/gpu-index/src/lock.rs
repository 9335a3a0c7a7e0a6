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

/// Releases the lock on a file when it is dropped. Closing the file would not be enough while a clone of
/// it is open, here or in a child process.
#[derive(Debug)]
pub struct UnlockGuard {
    file: File,
    /// The process that took the lock. A forked child inherits the file, and must neither use the lock
    /// nor release it.
    process: u32,
}

impl UnlockGuard {
    pub fn new(locked: File) -> Self {
        Self { file: locked, process: std::process::id() }
    }

    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }
}

impl Drop for UnlockGuard {
    fn drop(&mut self) {
        if !self.is_inherited() {
            let _ = self.file.unlock();
        }
    }
}

#[derive(Debug)]
struct HeldLock {
    guard: UnlockGuard,
    index: Handle,
    /// Keeps this process's own threads from writing at the same time.
    in_use: Mutex<()>,
}

impl HeldLock {
    fn wait_for(path: &Path) -> io::Result<Arc<Self>> {
        let guard = UnlockGuard::new(lock(path)?);
        Ok(Arc::new(Self { guard, index: Handle::from_path(path)?, in_use: Mutex::default() }))
    }

    /// The lock that this process holds on the file at `path`, if there is one.
    fn find(path: &Path) -> io::Result<Option<Arc<Self>>> {
        let index = Handle::from_path(path)?;
        let is_own = |held: &Arc<Self>| held.index == index && !held.guard.is_inherited();
        Ok(driver::internal::lock(&HELD).iter().filter_map(Weak::upgrade).find(is_own))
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
    let held_lock = match HeldLock::find(path)? {
        Some(held_lock) => held_lock,
        None => HeldLock::wait_for(path)?,
    };
    let _in_use = driver::internal::lock(&held_lock.in_use);
    Ok(work())
}

/// Runs `work` only if this process holds the lock on the file at `path`, and none of its threads is
/// writing there. It never waits.
pub fn if_locked<T>(path: &Path, work: impl FnOnce() -> T) -> Option<T> {
    let held_lock = HeldLock::find(path).ok()??;
    let _in_use = held_lock.in_use.try_lock().ok()?;
    Some(work())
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
