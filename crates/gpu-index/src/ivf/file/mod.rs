//! Saves and opens an index. `docs/index-format.md` has the layout.

mod commit;
#[cfg(test)]
mod crashes;
pub mod disk;
mod layout;
mod open;
mod shared_file;
mod version;

use std::fs::File;
use std::io;
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use version::Version;

use self::commit::{Prepared, Target};
use self::disk::Disk;
use self::layout::FORMAT;
use self::shared_file::SharedFile;
use super::IvfIndex;
use super::reload::retry_during_commits;
use super::storage::Storage;
use crate::array::internal::{delete_abandoned_temporaries, write_atomically};
use crate::lock::{UnlockGuard, exclusively, if_locked};
use crate::ops::store::bits::Bits;
use crate::ops::store::file::{self, expect_little_endian, io_error};
use crate::ops::store::snapshot::publish;
use crate::{IndexFileLock, Result, parallel};

impl IvfIndex {
    /// Opens a saved index. It reads the ids and labels now, each list when a search first needs it, and a row
    /// whenever one does. Damage is an error when it is met.
    ///
    /// Updates leave the file as it is until they are [saved](Self::save). Under
    /// [`lock_file`](Self::lock_file), it finishes the erasure of a save that was interrupted.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::open(&SharedFile::new(file::open(path)?.0, path))
    }

    /// [`load`](Self::load), but rows are copied from a memory map, which saves a system call for each.
    /// Searches of rows that are in the page cache are then quicker.
    ///
    /// # Safety
    ///
    /// Nothing may truncate the file while the index lives, as copying another over it does. [`save`](Self::save)
    /// never does, in any process. A disk that fails to read a mapped row ends the process with a signal.
    pub unsafe fn load_mapped(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // SAFETY: the caller's promise is the one that this needs.
        let shared = unsafe { SharedFile::mapped(file::open(path)?.0, path) }?;
        Self::open(&shared)
    }

    fn open(shared: &Arc<SharedFile>) -> Result<Self> {
        let path = &shared.path;
        let index = retry_during_commits(path, || open::read(shared, None))?;
        // A writer that repeats an interrupted removal finds the rows gone, and may never save.
        let saved = index.saved_version();
        let recover = || match open_to_commit(shared, path) {
            Some(file) => Target::open(&file, shared, &saved.contents).map(drop),
            None => Ok(()),
        };
        if_locked(path, recover).transpose()?;
        Ok(index)
    }

    /// Writes the index to a file. A crash or a full disk leaves the old index there, or the new.
    ///
    /// Into the file that it was last read from or saved to, it writes only what has changed, and then erases the
    /// rows, codes and labels that have gone. Any other file is replaced whole. The index reads its rows from `path`
    /// from then on.
    ///
    /// If another writer has saved to this index's own file since it was read or last saved, saving there fails with
    /// [`IndexChanged`](crate::GpuError::IndexChanged) and keeps that writer's state. A snapshot counts as another
    /// writer. Concurrent writers avoid that by holding [`lock_file`](Self::lock_file) from loading to saving.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_own =
            self.storage.load().saved.as_ref().is_some_and(|saved| saved.shared.is_named_by(path));
        if !is_own {
            return self.with_latest(|index| index.replace_file(path));
        }
        // What a killed full save has left may hold the rows that this one erases.
        delete_abandoned_temporaries(path);
        match exclusively(path, || self.update_file(path)) {
            Ok(outcome) => outcome,
            // A file that is read-only, or has just been deleted, cannot be locked.
            Err(error) if matches!(error.kind(), PermissionDenied | NotFound) => {
                self.saved_version().expect_no_other_save(path)?;
                self.replace_file(path)
            }
            Err(error) => Err(io_error("lock", path)(error)),
        }
    }

    /// Saves to its own file, whose lock the caller holds. One that would be half empty is rewritten.
    fn update_file(&self, path: &Path) -> Result<()> {
        let saved = self.saved_version();
        saved.expect_no_other_save(path)?;
        let is_mostly_full = 2 * self.len() > saved.contents.directory.capacity() as usize;
        let shared = saved.shared.clone();
        // A commit copies aside the rows that it erases from any version that is still held.
        drop(saved);
        if is_mostly_full
            && let Some(file) = open_to_commit(&shared, path)
            && self.commit(&shared, &file)?
        {
            return Ok(());
        }
        self.replace_file(path)
    }

    /// Puts a new file at `path`, and reads its rows from that from now on.
    fn replace_file(&self, path: &Path) -> Result<()> {
        let storage = self.storage.load_full();
        let written = self.write_whole(&storage, path)?;
        self.switch_storage(&storage, written);
        Ok(())
    }

    /// The state of its file that it last read or saved. The index must have a file.
    fn saved_version(&self) -> Arc<Version> {
        self.storage.load().saved.clone().expect("the index has a file")
    }

    /// Writes the whole index to another file, such as a backup, and goes on reading from its own.
    pub fn save_copy(&self, path: impl AsRef<Path>) -> Result<()> {
        self.with_latest(|index| {
            index.write_whole(&index.storage.load_full(), path.as_ref()).map(drop)
        })
    }

    /// Reads every list and row, and so finds any damage now.
    pub fn verify(&self) -> Result<()> {
        self.with_latest(|index| {
            let storage = index.storage.load_full();
            let slots = index.catalog.ids.live_slots();
            let lists = index.partition.lists.iter().enumerate();
            parallel::try_for_each(
                lists,
                || (),
                |(), (number, list)| storage.codes(number as u32, list).map(drop),
            )?;
            parallel::try_for_each(slots.chunks(storage.piece_len()), Vec::new, |rows, slots| {
                rows.resize(slots.len() * storage.record_len(), 0);
                storage.read_bytes(slots, rows)
            })
        })
    }

    /// Whether the file at `path` starts as an IVF index does, for a program that takes any kind of index. It is
    /// false if the file cannot be read.
    pub fn is_stored_at(path: impl AsRef<Path>) -> bool {
        FORMAT.is_stored_at(path.as_ref())
    }

    /// Waits until nobody else holds this lock on the index at `path`, as
    /// [`GraphIndex::lock_file`](crate::GraphIndex::lock_file) does.
    pub fn lock_file(path: impl AsRef<Path>) -> Result<IndexFileLock> {
        IndexFileLock::new(path.as_ref())
    }

    /// Reads the latest state of its file. The index must have no unsaved changes.
    pub(super) fn read_again(&self) -> Result<Self> {
        let saved = self.saved_version();
        let mut latest =
            open::read(&saved.shared, Some((&self.partition, &saved.contents.directory)))?;
        // Audits still hold while few rows have changed. A save that changes many seldom keeps most lists.
        let lists = self.partition.lists.iter().zip(&*latest.partition.lists);
        let kept: usize =
            lists.filter(|(old, new)| Arc::ptr_eq(old, new)).map(|(list, _)| list.len).sum();
        if latest.tuning.is_none() && self.tuning.is_none() {
            latest.planner.monitor = self.planner.monitor.clone();
            latest.planner.changes = self.planner.changes;
            latest.planner.note_changes(self.len().max(latest.len()) - kept);
        }
        Ok(self.pass_frozen_to(latest))
    }

    fn write_whole(&self, storage: &Storage, path: &Path) -> Result<Arc<Version>> {
        expect_little_endian().map_err(io_error("write", path))?;
        let mut written = None;
        // The new file is locked until it has its name. The index keeps it open, and that lock must not
        // keep other writers waiting.
        let mut unlock = None;
        write_atomically(path, io_error("write", path), |file| {
            let failed = io_error("write", path);
            if !file.metadata().map_err(&failed)?.is_file() {
                return Err(failed(io::Error::other(
                    "an IVF index reads from its file, so that cannot be a pipe or a device",
                )));
            }
            unlock = Some(UnlockGuard::new(file.try_clone().map_err(&failed)?));
            let target = Target { disk: &*file, path, len: 0 };
            let Prepared { contents, .. } = target.prepare(self, storage, None)?;
            target.switch_to(&contents.directory)?;
            target.erase(&contents.directory, [].into_iter())?;
            let shared = SharedFile::new(file.try_clone().map_err(failed)?, path);
            shared.header()?;
            written = Some(Version::new(shared, contents));
            Ok(())
        })?;
        Ok(written.expect("the file has been written"))
    }

    /// Writes what has changed into `shared`, unless that has had another commit meanwhile.
    fn commit(&self, shared: &Arc<SharedFile>, disk: &impl Disk) -> Result<bool> {
        let storage = self.storage.load_full();
        let Some(base) = storage.saved.as_ref().filter(|base| Arc::ptr_eq(&base.shared, shared))
        else {
            return Ok(false);
        };
        let Some(target) = Target::open(disk, shared, &base.contents)? else { return Ok(false) };
        target.begin(&base.contents.directory)?;
        let Prepared { contents, obsolete, replaced } =
            target.prepare(self, &storage, Some(&base.contents))?;
        // Snapshots may still have lists that are being replaced, and not have read them yet.
        for (number, old) in base.contents.lists.iter().enumerate() {
            let is_kept = contents.lists.get(number).is_some_and(|new| new.ptr_eq(old));
            if !is_kept && let Some(list) = old.upgrade() {
                storage.codes(number as u32, &list)?;
            }
        }
        target
            .switch_to(&contents.directory)
            .inspect_err(|_| base.note_failed_commit(contents.directory.header))?;

        let latest = Version::new(shared.clone(), contents);
        self.switch_storage(&storage, latest.clone());
        drop(storage);
        for version in shared.versions() {
            if !Arc::ptr_eq(&version, &latest) {
                version.preserve_rows(&obsolete)?;
            }
        }
        target.erase(&latest.contents.directory, replaced.into_iter())?;
        Ok(true)
    }

    /// Reads its rows from `saved` from now on.
    fn switch_storage(&self, storage: &Storage, saved: Arc<Version>) {
        let records = saved.contents.records.clone();
        let spooled = Bits::default();
        let storage =
            Storage { records, spooled, spool: None, saved: Some(saved), ..storage.clone() };
        self.storage.store(Arc::new(storage));
        self.is_saved.store(true, Relaxed);
        self.overrides_frozen.store(false, Relaxed);
        publish(self);
    }
}

/// Opens the file at `path` for writing, if it is `shared` and may be changed in place. One with a second
/// hard link may not: whoever has that name expects it to stay as it is, as with any other index.
fn open_to_commit(shared: &SharedFile, path: &Path) -> Option<File> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.permissions().readonly() {
        return None;
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 {
        return None;
    }
    let file = File::options().read(true).write(true).open(path).ok()?;
    (metadata.len() > 0 && shared.is_same_file(&file)).then_some(file)
}
