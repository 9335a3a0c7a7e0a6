//! An open index file: its headers, checked reads of its blocks, and which of its versions are being read.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::{fmt, io};

use bytemuck::{Zeroable, bytes_of_mut};
use memmap2::{MmapOptions, MmapRaw};
use same_file::Handle;

use super::disk::read_at;
use super::layout::{Block, FORMAT, HEADERS, Header};
use super::version::Version;
use crate::driver::internal::lock;
use crate::driver::internal::zeroed_vec;
use crate::ops::store::file::io_error;
use crate::{GpuError, Result};

/// An open file, which an index shares with its snapshots.
#[derive(Debug)]
pub struct SharedFile {
    pub file: File,
    pub path: PathBuf,
    /// The same path made absolute, in case the working directory changes.
    pub absolute: PathBuf,
    /// The file as long as it was when it was opened, if rows are to be copied from a map.
    map: Option<MmapRaw>,
    /// The versions of the file that are still being read.
    versions: Mutex<Vec<Weak<Version>>>,
}

impl SharedFile {
    pub fn new(file: File, path: &Path) -> Arc<Self> {
        Self::with_map(file, path, None)
    }

    fn with_map(file: File, path: &Path, map: Option<MmapRaw>) -> Arc<Self> {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Arc::new(Self { file, path: path.into(), absolute, map, versions: Mutex::default() })
    }

    pub fn is_same_file(&self, other: &File) -> bool {
        let handle = |file: &File| file.try_clone().and_then(Handle::from_file).ok();
        handle(other).is_some_and(|other| handle(&self.file) == Some(other))
    }

    /// Whether `path` leads to this file, or to another that has replaced it.
    pub fn is_named_by(&self, path: &Path) -> bool {
        if !path.is_file() {
            return false;
        }
        let is_same_name = match (path.canonicalize(), self.absolute.canonicalize()) {
            (Ok(path), Ok(own)) => path == own,
            _ => false,
        };
        is_same_name || File::open(path).is_ok_and(|named| self.is_same_file(&named))
    }

    /// Its path, if that now names a different file.
    pub fn replacement(&self) -> Option<&Path> {
        if !self.absolute.is_file() {
            return None;
        }
        let named = File::open(&self.absolute).ok()?;
        (!self.is_same_file(&named)).then_some(&self.absolute)
    }

    /// # Safety
    ///
    /// Nothing may make the file shorter than its latest state while this lives.
    pub unsafe fn mapped(file: File, path: &Path) -> Result<Arc<Self>> {
        let map = MmapOptions::new().map_raw_read_only(&file).map_err(io_error("map", path))?;
        // Without this, a row that is not in the page cache brings dozens of others with it.
        #[cfg(unix)]
        let _ = map.advise(memmap2::Advice::Random);
        Ok(Self::with_map(file, path, Some(map)))
    }

    /// Where `extent` starts in the map, if that has all of it.
    #[inline]
    pub fn in_map(&self, extent: &Range<u64>) -> Option<*const u8> {
        let map = self.map.as_ref().filter(|map| extent.end <= map.len() as u64)?;
        Some(map.as_ptr().wrapping_add(extent.start as usize))
    }

    pub fn invalid(&self, reason: impl fmt::Display) -> GpuError {
        GpuError::BadIndexFile { path: self.path.clone(), reason: reason.to_string() }
    }

    pub fn read(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        read_at(&self.file, bytes, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.invalid("it is truncated"),
            _ => io_error("read", &self.path)(error),
        })
    }

    /// The header of the latest state, and whether each of the two in the file is that.
    pub fn header(&self) -> Result<(Header, [bool; 2])> {
        let mut headers = [Header::zeroed(); 2];
        let mut read = |at: usize| self.read(bytes_of_mut(&mut headers[at]), HEADERS[at]);
        let outcome = read(0).and_then(|()| read(1));
        if headers.iter().all(|header| header.signature != FORMAT.signature)
            && !FORMAT.is_stored_at(&self.path)
        {
            if let Err(error @ GpuError::Io { .. }) = outcome {
                return Err(error);
            }
            return Err(self.invalid(format_args!("it does not start as {} does", FORMAT.name)));
        }
        outcome?;
        let latest =
            headers.into_iter().filter(Header::is_intact).max_by_key(|header| header.generation);
        let latest = latest.ok_or_else(|| self.invalid("its header is damaged"))?;
        if latest.version > FORMAT.version {
            return Err(GpuError::NewerIndexFile {
                path: self.path.clone(),
                found: latest.version,
                newest: FORMAT.version,
            });
        }
        let latest = Header::new(latest.generation, latest.root);
        Ok((latest, headers.map(|header| header == latest)))
    }

    /// The error for a failed checksum: either another writer has replaced the state under `header`, or
    /// the file is damaged.
    pub fn mismatch(&self, header: &Header, what: impl fmt::Display) -> GpuError {
        match self.header() {
            Ok((latest, _)) if latest != *header => {
                GpuError::IndexChanged { path: self.path.clone() }
            }
            _ => self.invalid(format_args!("{what} is damaged")),
        }
    }

    /// Fills `bytes` with a block of the state under `header`, which messages call `what`.
    pub fn read_into(
        &self,
        header: &Header,
        block: Block,
        what: impl fmt::Display,
        bytes: &mut [u8],
    ) -> Result<()> {
        self.read(bytes, block.offset)?;
        if block.holds(bytes) { Ok(()) } else { Err(self.mismatch(header, what)) }
    }

    /// The same, into new memory. The block lies within the file.
    pub fn read_block(
        &self,
        header: &Header,
        block: Block,
        what: impl fmt::Display,
    ) -> Result<Vec<u8>> {
        let mut bytes = zeroed_vec(block.len as usize)?;
        self.read_into(header, block, what, &mut bytes)?;
        Ok(bytes)
    }

    pub fn is_mapped(&self) -> bool {
        self.map.is_some()
    }

    /// Records that `version` is being read, until it is dropped.
    pub fn register(&self, version: &Arc<Version>) {
        let mut versions = lock(&self.versions);
        versions.retain(|version| version.strong_count() > 0);
        versions.push(Arc::downgrade(version));
    }

    pub fn versions(&self) -> Vec<Arc<Version>> {
        lock(&self.versions).iter().filter_map(Weak::upgrade).collect()
    }
}
