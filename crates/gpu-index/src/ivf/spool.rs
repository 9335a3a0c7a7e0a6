//! An anonymous temporary file for rows that have not been saved yet. It is append-only, so snapshots
//! share it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::file::disk::{Disk, read_at};
use crate::Result;
use crate::ops::store::file::io_error;

#[derive(Debug)]
pub struct Spool {
    file: File,
    pub folder: PathBuf,
    /// The bytes of a row.
    record_len: u64,
    records: AtomicU64,
    process: u32,
}

impl Spool {
    /// In `folder` if that can be written to, and else in the system's temporary folder.
    pub fn new(folder: Option<&Path>, record_len: usize) -> Result<Self> {
        let open = |folder: PathBuf| {
            let file =
                tempfile::tempfile_in(&folder).map_err(io_error("make a file in", &folder))?;
            let record_len = record_len as u64;
            let process = std::process::id();
            Ok(Self { file, folder, record_len, records: 0.into(), process })
        };
        if let Some(folder) = folder
            && let Ok(spool) = open(folder.into())
        {
            return Ok(spool);
        }
        open(std::env::temp_dir())
    }

    pub fn len(&self) -> u64 {
        self.records.load(Relaxed)
    }

    /// A forked child has the same file, and must not append where its parent will.
    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Appends `rows`, and returns the record number of the first.
    pub fn append(&self, rows: &[u8]) -> Result<u64> {
        let first = self.records.fetch_add(rows.len() as u64 / self.record_len, Relaxed);
        let written = self.file.write_at(rows, first * self.record_len);
        written.map(|()| first).map_err(io_error("keep rows in", &self.folder))
    }

    pub fn read(&self, first: u64, rows: &mut [u8]) -> Result<()> {
        read_at(&self.file, rows, first * self.record_len)
            .map_err(io_error("read rows back from", &self.folder))
    }
}
