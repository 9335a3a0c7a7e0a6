//! Descriptors, owners and the identity of a file, on Unix.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

/// Opens `path` if it stands for a descriptor, so that writing continues where that left off.
pub fn open_descriptor(path: &Path) -> Option<io::Result<File>> {
    let number: u32 = path.file_name()?.to_str()?.parse().ok()?;
    if fs::canonicalize(super::folder_of(path)).ok()? != fs::canonicalize("/dev/fd").ok()? {
        return None;
    }
    Some(match number {
        // A duplicate shares its position with whatever the process prints next.
        1 => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        2 => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => File::options().append(true).open(path),
    })
}

/// A file that is to replace another is private until it has that one's permissions.
pub fn create_new(path: &Path, existing: Option<&Metadata>) -> io::Result<File> {
    let mode = if existing.is_some() { 0o600 } else { 0o666 };
    File::options().read(true).write(true).create_new(true).mode(mode).open(path)
}

/// Whether `path` still leads to `file`.
pub fn is_still_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), fs::symlink_metadata(path)) {
        (Ok(open), Ok(named)) => (open.dev(), open.ino()) == (named.dev(), named.ino()),
        _ => false,
    }
}

/// Gives `file` the permissions of `existing`, and its owner and group as far as the system allows.
pub fn copy_access(existing: &Metadata, file: &File) -> io::Result<()> {
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    let owner = Some(existing.uid());
    let group = Some(existing.gid());
    let mut mode = existing.mode();
    // Only root may give a file away, and only a member may give it to a group.
    let _ = fchown(file, owner, group).or_else(|_| fchown(file, None, group));
    if file.metadata()?.gid() != existing.gid() {
        // The file has another group now, which must get no access that others lack.
        mode &= !GROUP | (mode & OTHERS) << 3;
    }
    file.set_permissions(Permissions::from_mode(mode))
}
