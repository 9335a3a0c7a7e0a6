//! Writes a file under a temporary name, and renames it once it is whole.
//!
//! The temporary names for a target are a fixed series, and a writer locks the one that it uses. So a
//! file of such a name that is not locked was left by a killed process, and the next save deletes it.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod system;

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// Each save looks for abandoned files under this many of its target's temporary names.
const SWEPT_NAMES: usize = 32;
/// Linux's limit on a chain of symbolic links.
const MAX_LINKS: u32 = 40;

/// Puts what `write` writes at `path`. If anything fails, what was there is left as it was.
///
/// A file that is replaced keeps its permissions, owner and group, and a link keeps pointing at it. A
/// pipe, a device or a descriptor such as `/dev/stdout` cannot be replaced, and is written to.
///
/// `convert_error` turns an I/O error into the caller's error type.
pub fn write_atomically<E>(
    path: &Path,
    convert_error: impl Fn(io::Error) -> E,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    match Destination::of(path).map_err(&convert_error)? {
        Destination::Stream(mut stream) => write(&mut stream),
        Destination::File { target, existing } => {
            let mut temporary =
                Temporary::beside(&target, existing.as_ref()).map_err(&convert_error)?;
            write(&mut temporary.file)?;
            temporary.rename_to(&target).map_err(&convert_error)
        }
    }
}

/// Deletes the temporary files that killed saves to `path` have left, as [`write_atomically`] does. It
/// is for a save that changes its file in place.
pub fn delete_abandoned_temporaries(path: &Path) {
    if let Ok(Destination::File { target, .. }) = Destination::of(path) {
        sweep_beside(&target);
    }
}

enum Destination {
    Stream(File),
    File { target: PathBuf, existing: Option<Metadata> },
}

impl Destination {
    /// Follows links one at a time, since the last may dangle and one on the way may be a descriptor.
    fn of(path: &Path) -> io::Result<Self> {
        let mut target = path.to_owned();
        for _ in 0..MAX_LINKS {
            if let Some(stream) = system::open_descriptor(&target) {
                return stream.map(Self::Stream);
            }
            let existing = match fs::symlink_metadata(&target) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Ok(Self::File { target, existing: None });
                }
                outcome => outcome?,
            };
            if existing.is_symlink() {
                target = folder_of(&target).join(fs::read_link(&target)?);
            } else if !existing.is_file() {
                return File::options().write(true).open(&target).map(Self::Stream);
            } else if existing.permissions().readonly() {
                // Renaming over it would need only the folder's permission.
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            } else {
                return Ok(Self::File { target, existing: Some(existing) });
            }
        }
        Err(io::Error::other("it is a loop of symbolic links"))
    }
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// A locked file, which is deleted when dropped unless it has been renamed.
struct Temporary {
    file: File,
    path: PathBuf,
    renamed: bool,
}

impl Temporary {
    fn beside(target: &Path, existing: Option<&Metadata>) -> io::Result<Self> {
        sweep_beside(target);
        for path in temporary_names(target) {
            let file = match system::create_new(&path, existing) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                outcome => outcome?,
            };
            // This fails on a file system with no locks. No file is deleted as abandoned there either.
            let _ = file.lock();
            // Another save may have deleted the file as abandoned just before it was locked.
            if system::is_still_at(&file, &path) {
                let temporary = Self { file, path, renamed: false };
                if let Some(existing) = existing {
                    system::copy_access(existing, &temporary.file)?;
                }
                return Ok(temporary);
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    fn rename_to(mut self, target: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        if !system::is_still_at(&self.file, &self.path) {
            return Err(io::Error::other(
                "its temporary file was deleted while it was being written",
            ));
        }
        fs::rename(&self.path, target)?;
        self.renamed = true;
        drop(self);
        // This makes the new name durable too. Some systems cannot, which is no error: the file is in place.
        let _ = File::open(folder_of(target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if !self.renamed && system::is_still_at(&self.file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn temporary_names(target: &Path) -> impl Iterator<Item = PathBuf> {
    // The target's name is hashed, because it may be too long to take a suffix.
    let mut digest = flate2::Crc::new();
    digest.update(target.file_name().unwrap_or_default().as_encoded_bytes());
    (0u32..).map(move |slot| folder_of(target).join(format!(".tmp{:08x}-{slot}", digest.sum())))
}

fn sweep_beside(target: &Path) {
    for path in temporary_names(target).take(SWEPT_NAMES) {
        delete_if_abandoned(&path);
    }
}

fn delete_if_abandoned(path: &Path) {
    if fs::symlink_metadata(path).is_ok_and(|found| found.is_file())
        && let Ok(file) = File::options().write(true).open(path)
        && file.try_lock().is_ok()
    {
        drop(Temporary { file, path: path.into(), renamed: false });
    }
}
