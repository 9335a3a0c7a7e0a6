//! One state of an open file, and reading from it while later states replace it.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::{fmt, io};

use bytemuck::{Zeroable, bytes_of_mut};
use memmap2::{MmapOptions, MmapRaw};
use same_file::Handle;

use super::disk::{read_ahead, read_at};
use super::layout::{Block, Directory, FORMAT, HEADERS, Header};
use crate::driver::cpu::simd::prefetch;
use crate::driver::cpu::zeroed_vec;
use crate::driver::lock;
use crate::ivf::list::{Codes, List};
use crate::ivf::spool::Spool;
use crate::ops::store::bits::Bits;
use crate::ops::store::file::io_error;
use crate::ops::store::labels::Labels;
use crate::ops::store::pages::Paged;
use crate::{GpuError, Result};

/// An open file, which an index shares with its snapshots.
#[derive(Debug)]
pub struct Home {
    pub file: File,
    pub path: PathBuf,
    /// The same, whatever becomes of the working directory.
    pub absolute: PathBuf,
    /// The file as long as it was when it was opened, if rows are to be copied from a map.
    map: Option<MmapRaw>,
    /// The states of it that they still read.
    versions: Mutex<Vec<Weak<Version>>>,
}

impl Home {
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

    /// Its name, if another file has that now.
    pub fn replacement(&self) -> Option<&Path> {
        let named = self.absolute.is_file().then(|| File::open(&self.absolute))?.ok()?;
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
    fn in_map(&self, extent: &Range<u64>) -> Option<*const u8> {
        let map = self.map.as_ref().filter(|map| extent.end <= map.len() as u64)?;
        Some(map.as_ptr().wrapping_add(extent.start as usize))
    }

    pub fn bad(&self, reason: impl fmt::Display) -> GpuError {
        GpuError::BadIndexFile { path: self.path.clone(), reason: reason.to_string() }
    }

    fn read(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        read_at(&self.file, bytes, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.bad("it is truncated"),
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
            outcome.or_else(|error| {
                if matches!(error, GpuError::Io { .. }) { Err(error) } else { Ok(()) }
            })?;
            return Err(self.bad(format_args!("it does not start as {} does", FORMAT.name)));
        }
        outcome?;
        let latest =
            headers.into_iter().filter(Header::is_intact).max_by_key(|header| header.generation);
        let latest = latest.ok_or_else(|| self.bad("its header is damaged"))?;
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

    /// The error for something that is not as the state under `header` says.
    fn mismatch(&self, header: &Header, what: impl fmt::Display) -> GpuError {
        match self.header() {
            Ok((latest, _)) if latest != *header => {
                GpuError::IndexChanged { path: self.path.clone() }
            }
            _ => self.bad(format_args!("{what} is damaged")),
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
        self.read_into(header, block, what, &mut bytes).map(|()| bytes)
    }

    pub fn versions(&self) -> Vec<Arc<Version>> {
        lock(&self.versions).iter().filter_map(Weak::upgrade).collect()
    }
}

/// What a commit left in the file, as the index had it in memory.
#[derive(Debug)]
pub struct Contents {
    pub directory: Directory,
    /// For each slot.
    pub records: Paged<u32>,
    /// The records that no slot has.
    pub unused: Bits,
    // What differs from these three is what the next commit writes.
    pub list_of: Paged<u32>,
    pub labels: Labels,
    pub lists: Vec<Weak<List>>,
    pub code_len: usize,
}

#[derive(Debug)]
pub struct Version {
    pub home: Arc<Home>,
    pub contents: Contents,
    /// Its rows that this process has since erased from the file, and where each record is now.
    rescued: Mutex<Option<(Spool, HashMap<u64, u64>)>>,
}

impl Version {
    pub fn new(home: Arc<Home>, contents: Contents) -> Arc<Self> {
        let version = Arc::new(Self { home, contents, rescued: Mutex::default() });
        let mut versions = lock(&version.home.versions);
        versions.retain(|version| version.strong_count() > 0);
        versions.push(Arc::downgrade(&version));
        drop(versions);
        version
    }

    pub fn path(&self) -> &Path {
        &self.home.path
    }

    pub fn is_latest(&self) -> Result<bool> {
        Ok(self.home.header()?.0 == self.contents.directory.header)
    }

    /// The error for needing what another writer has replaced.
    pub fn changed(&self) -> GpuError {
        GpuError::IndexChanged { path: self.path().into() }
    }

    /// Reads `list`, which has `number` in this state.
    pub fn read_list<'a>(&self, number: u32, list: &'a List) -> Result<&'a Codes> {
        let Contents { directory, records, code_len, .. } = &self.contents;
        let (mut codes, block) =
            (Codes::zeroed(list.len, *code_len)?, directory.lists[number as usize].block);
        let read = self.home.read_into(
            &directory.header,
            block,
            format_args!("its list {number}"),
            codes.bytes_mut(),
        );
        // A commit reads a list for its snapshots before it erases it.
        if let Some(codes) = list.codes.get() {
            return Ok(codes);
        }
        read?;
        if codes.slots().any(|slot| slot as usize >= records.len()) {
            return Err(self
                .home
                .bad(format_args!("its list {number} has a row that is out of range")));
        }
        Ok(list.codes.get_or_init(|| codes))
    }

    /// Reads consecutive records from `first`. `is_intact` is given each row, and its position among them.
    pub fn read_rows(
        &self,
        first: u64,
        rows: &mut [u8],
        is_intact: impl Fn(usize, &[u8]) -> bool,
    ) -> Result<()> {
        let directory = &self.contents.directory;
        let count = rows.len() as u64 / directory.record_len;
        if first + count > directory.capacity().into() {
            return Err(self.home.bad("a list has a row that is not there"));
        }
        self.read_unchecked(first, rows)?;
        for (at, row) in rows.chunks_mut(directory.record_len as usize).enumerate() {
            let record = first + at as u64;
            let is_right =
                is_intact(at, row) || self.read_rescued(record, row)? && is_intact(at, row);
            if !is_right {
                return Err(self
                    .home
                    .mismatch(&directory.header, format_args!("its record {record}")));
            }
        }
        Ok(())
    }

    fn read_unchecked(&self, first: u64, mut rows: &mut [u8]) -> Result<()> {
        let directory = &self.contents.directory;
        for extent in directory.extents_of(first, rows.len() as u64 / directory.record_len) {
            let part = rows.split_off_mut(..(extent.end - extent.start) as usize);
            let part = part.expect("the extents add up to the rows");
            // Long runs are better left to the system's reading ahead.
            match self.home.in_map(&extent).filter(|_| part.len() as u64 == directory.record_len) {
                // SAFETY: the extent is within the map, and within the file by the promise of `Home::mapped`. No
                // reference to it is made. A commit may be writing there, and the copy then fails its checksum.
                Some(start) => unsafe {
                    start.copy_to_nonoverlapping(part.as_mut_ptr(), part.len())
                },
                None => self.home.read(part, extent.start)?,
            }
        }
        Ok(())
    }

    pub fn is_mapped(&self) -> bool {
        self.home.map.is_some()
    }

    /// Starts to bring a record into the cache, if it is mapped.
    #[inline]
    pub fn prefetch(&self, record: u32) {
        for extent in
            self.contents.directory.extents_of(record.into(), 1).take(self.is_mapped().into())
        {
            if let Some(start) = self.home.in_map(&extent) {
                (0..(extent.end - extent.start) as usize)
                    .step_by(64)
                    .for_each(|at| prefetch(start.wrapping_add(at)));
            }
        }
    }

    /// Starts to bring a record from the disk.
    pub fn read_ahead(&self, record: u32) {
        self.contents
            .directory
            .extents_of(record.into(), 1)
            .for_each(|extent| read_ahead(&self.home.file, extent));
    }

    fn read_rescued(&self, record: u64, row: &mut [u8]) -> Result<bool> {
        let rescued = lock(&self.rescued);
        let found =
            rescued.as_ref().and_then(|(spool, places)| Some((spool, *places.get(&record)?)));
        found.map_or(Ok(false), |(spool, place)| spool.read(place, row).map(|()| true))
    }

    /// Keeps a copy of those of the `doomed` slots' records that are its own, as they are about to be erased.
    pub fn rescue(&self, doomed: &[(u32, u32)]) -> Result<()> {
        let Contents { directory, records, .. } = &self.contents;
        let is_own = |&&(slot, record): &&(u32, u32)| {
            (slot as usize) < records.len() && *records.at(slot as usize) == record
        };
        let (mut rescued, mut row) = (lock(&self.rescued), vec![0; directory.record_len as usize]);
        for record in doomed.iter().filter(is_own).map(|&(_, record)| u64::from(record)) {
            let (spool, places) = match &mut *rescued {
                Some(rescued) if !rescued.0.is_inherited() => rescued,
                other => other
                    .insert((Spool::new(self.home.absolute.parent(), row.len())?, HashMap::new())),
            };
            if let Entry::Vacant(place) = places.entry(record) {
                self.read_unchecked(record, &mut row)?;
                place.insert(spool.append(&row)?);
            }
        }
        Ok(())
    }
}
