//! Writes a file under a temporary name, and renames it once it is whole.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Puts what `write` writes at `path`. If anything fails, what was there is left as it was.
///
/// `failed` makes the caller's kind of error from one of ours.
pub fn write_atomically<E>(
    path: &Path,
    failed: impl Fn(io::Error) -> E,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    // A link keeps pointing at the file. A pipe or device cannot be replaced, and a link to what has
    // no name, as `/dev/stdout` may be, must not be.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let existing = fs::symlink_metadata(&target).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&mut File::create(&target).map_err(&failed)?);
    }
    // Renaming over it would need only the folder's permission.
    if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
        return Err(failed(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only")));
    }

    let folder =
        target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file =
        tempfile::Builder::new().make_in(folder, |name| File::create_new(name)).map_err(&failed)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions()).map_err(&failed)?;
    }
    write(file.as_file_mut())?;
    file.as_file().sync_all().map_err(&failed)?;
    file.persist(&target).map_err(|error| failed(error.error))?;
    // This makes the new name durable too. Not every system can do it, and the file is in place.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
