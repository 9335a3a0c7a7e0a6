//! Lists the files of a data set that is stored as a folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Result, refuse};

/// Only a loop of symbolic links goes deeper.
const MAX_DEPTH: usize = 16;

/// The files in `folder` and its subfolders, relative to it, in natural order: `part-2` before `part-10`.
///
/// Files and folders whose names start with `.` or `_` are left out, since Spark and Hive keep their
/// bookkeeping under such names. Links are followed, and folders more than 16 deep are an error.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(subfolder) = pending.pop() {
        if subfolder.iter().count() > MAX_DEPTH {
            refuse!("it has folders more than {MAX_DEPTH} deep: {}", subfolder.display());
        }
        for entry in fs::read_dir(folder.join(&subfolder))? {
            let entry = entry?;
            let name = entry.file_name();
            if name.to_string_lossy().starts_with(['.', '_']) {
                continue;
            }
            if entry.path().is_dir() {
                pending.push(subfolder.join(name));
            } else {
                files.push(subfolder.join(name));
            }
        }
    }
    files.sort_by_cached_key(|path| (natural_key(&path.to_string_lossy()), path.clone()));
    Ok(files)
}

/// The name with each run of digits padded with zeros to one length, so that numbers sort by value.
fn natural_key(name: &str) -> Vec<u8> {
    const DIGITS: usize = 20;
    let mut key = Vec::new();
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + DIGITS.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    key
}
