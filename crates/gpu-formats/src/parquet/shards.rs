//! The files of a Parquet data set in a folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Result, refuse};
use crate::{Format, files_below};

/// The shards in `folder` and below it, relative to it, with `part-2` before `part-10`.
pub fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut shards = files_below(folder)?;
    shards.retain(|name| is_shard(&folder.join(name)));
    if shards.is_empty() {
        refuse!("it is a folder with no Parquet files in it");
    }
    Ok(shards)
}

/// Some engines give their shards no extension, so the magic bytes count too.
fn is_shard(path: &Path) -> bool {
    let mut magic = [0; 4];
    Format::of_extension(path) == Some(Format::Parquet)
        || (path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && &magic == b"PAR1")
}

/// The columns that are only in the names of folders, as `year` is in `year=2024/part-0.parquet`.
pub fn partition_keys(shards: &[PathBuf]) -> Vec<String> {
    let folders = shards.iter().filter_map(|shard| shard.parent()).flatten();
    let keys = folders.filter_map(|folder| Some(folder.to_str()?.split_once('=')?.0));
    let distinct: BTreeSet<_> = keys.collect();
    distinct.into_iter().map(String::from).collect()
}
