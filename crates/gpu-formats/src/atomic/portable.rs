//! What stands in for `unix.rs` on a system with no descriptor paths and no numeric owners.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

pub fn open_descriptor(_: &Path) -> Option<io::Result<File>> {
    None
}

pub fn create_new(path: &Path, _: Option<&Metadata>) -> io::Result<File> {
    File::create_new(path)
}

/// Whether `path` still leads to `file`, as far as the time of their creation shows.
pub fn is_still_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => open.created().ok() == named.created().ok(),
        _ => false,
    }
}

pub fn copy_access(existing: &Metadata, file: &File) -> io::Result<()> {
    file.set_permissions(existing.permissions())
}
