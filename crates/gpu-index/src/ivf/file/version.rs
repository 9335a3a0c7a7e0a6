//! One state of an open file, and reading from it while later states replace it.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use super::disk::read_ahead;
use super::layout::{Directory, Header};
use super::shared_file::SharedFile;
use crate::driver::internal::lock;
use crate::driver::internal::simd::prefetch;
use crate::ivf::list::{Codes, List};
use crate::ivf::spool::Spool;
use crate::ops::store::bits::Bits;
use crate::ops::store::file::io_error;
use crate::ops::store::labels::Labels;
use crate::ops::store::pages::Paged;
use crate::{GpuError, Result};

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
    pub shared: Arc<SharedFile>,
    pub contents: Contents,
    /// Copies of its rows that this process has since erased from the file, and each record's position
    /// in that spool.
    preserved: Mutex<Option<(Spool, HashMap<u64, u64>)>>,
    /// The header of a commit on top of this version that failed, but may have reached the file.
    failed_commit: Mutex<Option<Header>>,
}

impl Version {
    pub fn new(shared: Arc<SharedFile>, contents: Contents) -> Arc<Self> {
        let version = Arc::new(Self {
            shared,
            contents,
            preserved: Mutex::default(),
            failed_commit: Mutex::default(),
        });
        version.shared.register(&version);
        version
    }

    pub fn path(&self) -> &Path {
        &self.shared.path
    }

    pub fn is_latest(&self) -> Result<bool> {
        Ok(self.shared.header()?.0 == self.contents.directory.header)
    }

    pub fn note_failed_commit(&self, header: Header) {
        *lock(&self.failed_commit) = Some(header);
    }

    /// Fails if another writer has saved to `path` since this version, in place or by replacing the file.
    pub fn expect_no_other_save(&self, path: &Path) -> Result<()> {
        let named = match File::open(path) {
            Ok(named) => named,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(io_error("open", path)(error)),
        };
        if !self.shared.is_same_file(&named) {
            return Err(self.changed());
        }
        let (header, _) = self.shared.header()?;
        let is_own =
            header == self.contents.directory.header || *lock(&self.failed_commit) == Some(header);
        if is_own { Ok(()) } else { Err(self.changed()) }
    }

    /// The error for needing what another writer has replaced.
    pub fn changed(&self) -> GpuError {
        GpuError::IndexChanged { path: self.path().into() }
    }

    /// Reads `list`, which has `number` in this state.
    pub fn read_list<'a>(&self, number: u32, list: &'a List) -> Result<&'a Codes> {
        let Contents { directory, records, code_len, .. } = &self.contents;
        let mut codes = Codes::zeroed(list.len, *code_len)?;
        let block = directory.lists[number as usize].block;
        let read = self.shared.read_into(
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
                .shared
                .invalid(format_args!("its list {number} has a row that is out of range")));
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
            return Err(self.shared.invalid("a list has a row that is not there"));
        }
        self.read_unchecked(first, rows)?;
        for (at, row) in rows.chunks_mut(directory.record_len as usize).enumerate() {
            let record = first + at as u64;
            let is_right =
                is_intact(at, row) || self.read_preserved(record, row)? && is_intact(at, row);
            if !is_right {
                return Err(self
                    .shared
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
            let is_one_row = part.len() as u64 == directory.record_len;
            let mapped = if is_one_row { self.shared.in_map(&extent) } else { None };
            match mapped {
                // SAFETY: the extent is within the map, and within the file by the promise of `SharedFile::mapped`. No
                // reference to it is made. A commit may be writing there, and the copy then fails its checksum.
                Some(start) => unsafe {
                    start.copy_to_nonoverlapping(part.as_mut_ptr(), part.len())
                },
                None => self.shared.read(part, extent.start)?,
            }
        }
        Ok(())
    }

    pub fn is_mapped(&self) -> bool {
        self.shared.is_mapped()
    }

    /// Starts to bring a record into the cache, if it is mapped.
    #[inline]
    pub fn prefetch(&self, record: u32) {
        if !self.is_mapped() {
            return;
        }
        let Some(extent) = self.contents.directory.extents_of(record.into(), 1).next() else {
            return;
        };
        let Some(start) = self.shared.in_map(&extent) else { return };
        for offset in (0..(extent.end - extent.start) as usize).step_by(64) {
            prefetch(start.wrapping_add(offset));
        }
    }

    /// Starts to bring a record from the disk.
    pub fn read_ahead(&self, record: u32) {
        self.contents
            .directory
            .extents_of(record.into(), 1)
            .for_each(|extent| read_ahead(&self.shared.file, extent));
    }

    fn read_preserved(&self, record: u64, row: &mut [u8]) -> Result<bool> {
        let preserved = lock(&self.preserved);
        let Some((spool, positions)) = &*preserved else { return Ok(false) };
        let Some(&position) = positions.get(&record) else { return Ok(false) };
        spool.read(position, row)?;
        Ok(true)
    }

    /// Copies to a spool those of the `obsolete` records that this version still uses, as they are about
    /// to be erased.
    pub fn preserve_rows(&self, obsolete: &[(u32, u32)]) -> Result<()> {
        let Contents { directory, records, .. } = &self.contents;
        let is_own = |&&(slot, record): &&(u32, u32)| {
            (slot as usize) < records.len() && *records.at(slot as usize) == record
        };
        let mut preserved = lock(&self.preserved);
        let mut row = vec![0; directory.record_len as usize];
        for record in obsolete.iter().filter(is_own).map(|&(_, record)| u64::from(record)) {
            let (spool, positions) = match &mut *preserved {
                Some(preserved) if !preserved.0.is_inherited() => preserved,
                other => other.insert((
                    Spool::new(self.shared.absolute.parent(), row.len())?,
                    HashMap::new(),
                )),
            };
            if let Entry::Vacant(position) = positions.entry(record) {
                self.read_unchecked(record, &mut row)?;
                position.insert(spool.append(&row)?);
            }
        }
        Ok(())
    }
}
