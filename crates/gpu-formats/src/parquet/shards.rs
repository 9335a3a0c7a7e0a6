//! The files of a Parquet data set in a folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Format;
use crate::error::{Result, refuse};

/// Only a loop of links goes deeper.
const DEEPEST: usize = 16;

/// The shards in `folder` and below it, relative to it, with `part-2` before `part-10`.
pub fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut shards, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inner) = pending.pop() {
        if inner.iter().count() > DEEPEST {
            refuse!("it has folders more than {DEEPEST} deep: {}", inner.display());
        }
        for entry in fs::read_dir(folder.join(&inner))? {
            let entry = entry?;
            // Spark and Hive keep their bookkeeping under such names.
            if entry.file_name().to_string_lossy().starts_with(['.', '_']) {
                continue;
            }
            if entry.path().is_dir() {
                pending.push(inner.join(entry.file_name()));
            } else if is_shard(&entry.path()) {
                shards.push(inner.join(entry.file_name()));
            }
        }
    }
    if shards.is_empty() {
        refuse!("it is a folder with no Parquet files in it");
    }
    shards.sort_by_cached_key(|path| (natural_key(&path.to_string_lossy()), path.clone()));
    Ok(shards)
}

/// Some engines give their shards no extension.
fn is_shard(path: &Path) -> bool {
    let mut magic = [0; 4];
    Format::of_extension(path) == Some(Format::Parquet)
        || (path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && &magic == b"PAR1")
}

/// The name with each run of digits padded to one length.
fn natural_key(name: &str) -> Vec<u8> {
    const DIGITS: usize = 20;
    let mut key = Vec::new();
    for run in
        name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit())
    {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + DIGITS.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    key
}

/// The columns that are only in the names of folders, as `year` is in `year=2024/part-0.parquet`.
pub fn partition_keys(shards: &[PathBuf]) -> Vec<String> {
    let folders = shards.iter().filter_map(|shard| shard.parent()).flatten();
    let keys = folders.filter_map(|folder| Some(folder.to_str()?.split_once('=')?.0));
    BTreeSet::from_iter(keys).into_iter().map(String::from).collect()
}
