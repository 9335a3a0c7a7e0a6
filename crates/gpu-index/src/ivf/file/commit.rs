//! Writes a new state beside the old one, switches to it, and erases what only the old one had.
//!
//! | Step | After a crash in it, the file has |
//! | --- | --- |
//! | 0. Mark the second header as changing. Sync | the old state |
//! | 1. Write the rows and blocks that have changed, in free space. Sync | the old state |
//! | 2. Write the first header. Sync | the old state if it is torn, and else the new |
//! | 3. Write zeros over what has been replaced. Sync | the new state, and some of that |
//! | 4. Write the second header | the new state |
//!
//! Headers that differ show that a commit was interrupted. The next writer then starts by erasing all
//! the free space.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Zeroable, bytes_of, cast_slice};

use super::disk::Disk;
use super::layout::*;
use super::shared_file::SharedFile;
use super::version::Contents;
use crate::ivf::storage::Storage;
use crate::ivf::{IvfIndex, NONE};
use crate::ops::internal::ErrorExt;
use crate::ops::store::bits::Bits;
use crate::ops::store::file::{Writer, checksum, io_error, metric_number};
use crate::ops::store::pages::{PAGE, Paged};
use crate::{GpuError, Result};

/// A new segment has at least one record for this many that are there already.
const RECORDS_PER_SPARE: u32 = 16;
/// Segments start on a page of the operating system's.
const SEGMENT_ALIGNMENT: u64 = 4096;
const ZEROS_AT_ONCE: u64 = 1 << 20;

/// A file that is being written to.
pub struct Target<'a, D> {
    pub disk: &'a D,
    pub path: &'a Path,
    /// The bytes that it had at the start.
    pub len: u64,
}

impl<'a, D: Disk> Target<'a, D> {
    /// The file, cleaned up after any interrupted commit, or `None` if its state is no longer `base`.
    /// The caller holds its lock.
    pub fn open(disk: &'a D, shared: &'a SharedFile, base: &Contents) -> Result<Option<Self>> {
        let (header, is_current) = shared.header()?;
        if header != base.directory.header {
            return Ok(None);
        }
        let len = shared.file.metadata().map_err(io_error("read", &shared.path))?.len();
        let target = Self { disk, path: &shared.path, len };
        match is_current {
            [true, true] => return Ok(Some(target)),
            // A killed writer may not have synced its header, which must reach the disk before any zeros.
            [true, false] => target.sync()?,
            [false, _] => target.switch_to(&base.directory)?,
        }
        target.erase_free_space(base)?;
        Ok(Some(target))
    }

    fn write(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.disk.write_at(bytes, offset).map_err(io_error("write", self.path))
    }

    fn sync(&self) -> Result<()> {
        self.disk.sync().map_err(io_error("write", self.path))
    }

    /// Step 0: marks the file as being changed.
    pub fn begin(&self, current: &Directory) -> Result<()> {
        self.write(bytes_of(&current.header.changing()), HEADERS[1]).and_then(|()| self.sync())
    }

    /// Step 1: writes the new state in free space. If that fails, the file is cut back to its old
    /// length.
    pub fn prepare(
        &self,
        index: &IvfIndex,
        storage: &Storage,
        base: Option<&Contents>,
    ) -> Result<Prepared> {
        let (gaps, end) = base.map_or((Vec::new(), FIRST_BLOCK), |base| base.directory.gaps());
        let gaps = gaps.into_iter().map(|gap| (gap.end - gap.start, gap.start)).collect();
        let prepared = Draft { target: self, index, storage, base, gaps, end }.write();
        if prepared.is_err() {
            let _ = self.disk.set_len(self.len);
        }
        prepared
    }

    /// Step 2: makes `new` the file's state.
    pub fn switch_to(&self, new: &Directory) -> Result<()> {
        self.write(bytes_of(&new.header), HEADERS[0]).and_then(|()| self.sync())
    }

    /// Steps 3 and 4: writes zeros over `extents`, and marks the commit as complete.
    pub fn erase(
        &self,
        current: &Directory,
        extents: impl Iterator<Item = Range<u64>>,
    ) -> Result<()> {
        let mut extents: Vec<_> = extents.filter(|extent| !extent.is_empty()).collect();
        extents.sort_unstable_by_key(|extent| extent.start);
        let mut zeros = Vec::new();
        for run in extents.chunk_by(|a, b| a.end == b.start) {
            let end = run[run.len() - 1].end;
            for start in (run[0].start..end).step_by(ZEROS_AT_ONCE as usize) {
                zeros.resize(ZEROS_AT_ONCE.min(end - start) as usize, 0);
                self.write(&zeros, start)?;
            }
        }
        self.sync()?;
        self.write(bytes_of(&current.header), HEADERS[1])
    }

    fn erase_free_space(&self, current: &Contents) -> Result<()> {
        let (directory, (gaps, end)) = (&current.directory, current.directory.gaps());
        let records =
            current.unused.iter().flat_map(|record| directory.extents_of(record.into(), 1));
        self.erase(directory, gaps.into_iter().chain(records).chain(Some(end..self.len)))
    }
}

/// A state that is in the file, and that no header leads to yet.
pub struct Prepared {
    pub contents: Contents,
    /// The slot and the old record of each row that has been removed or replaced.
    pub obsolete: Vec<(u32, u32)>,
    /// All that is to be erased once it is the file's state.
    pub replaced: Vec<Range<u64>>,
}

struct Draft<'a, D> {
    target: &'a Target<'a, D>,
    index: &'a IvfIndex,
    storage: &'a Storage,
    base: Option<&'a Contents>,
    /// The length and the offset of each free extent.
    gaps: BTreeSet<(u64, u64)>,
    end: u64,
}

impl<D: Disk> Draft<'_, D> {
    fn write(mut self) -> Result<Prepared> {
        let IvfIndex { catalog, partition, .. } = self.index;
        let base = self.base;
        let old = base.map(|base| base.directory.clone()).unwrap_or_default();
        let mut new = Directory { record_len: self.storage.record_len() as u64, ..old.clone() };
        let (records, mut unused) = self.write_rows(&mut new)?;

        let mut obsolete = Vec::new();
        new.pages.resize(catalog.ids.slots().div_ceil(PAGE_SLOTS), Block::default());
        for page in self.changed_pages() {
            let slots = page * PAGE_SLOTS..catalog.ids.slots().min((page + 1) * PAGE_SLOTS);
            new.pages[page] = self.put(&self.page(slots.clone(), &records)?, new.pages[page])?;
            let Some(base) = base else { continue };
            for slot in slots.start..slots.end.min(base.records.len()) {
                let old_record = *base.records.at(slot);
                if old_record != NONE && old_record != *records.at(slot) {
                    obsolete.push((slot as u32, old_record));
                }
            }
        }
        for &(_, record) in obsolete.iter() {
            unused.set(record, true);
        }

        new.lists.resize(partition.lists.len(), ListBlock::zeroed());
        for (number, (list, stored)) in partition.lists.iter().zip(&mut new.lists).enumerate() {
            let before = base.and_then(|base| base.lists.get(number));
            if before.is_none_or(|before| before.as_ptr() != Arc::as_ptr(list)) {
                let lines = self.storage.codes(number as u32, list)?.lines();
                *stored = ListBlock {
                    block: self.put(cast_slice(lines), stored.block)?,
                    rows: list.len as u64,
                };
            }
        }
        let centroids =
            [cast_slice(&partition.centroids.norms), &partition.centroids.codes[..]].concat();
        new.centroids = self.put(&centroids, old.centroids)?;
        new.settings = self.put(&self.settings(), old.settings)?;
        let root = self.put(&self.root(&new), old.header.root)?;
        new.header = Header::new(old.header.generation.saturating_add(1), root);
        if self.end > self.target.len {
            self.target.disk.set_len(self.end).map_err(io_error("write", self.target.path))?;
        }
        self.target.sync()?;

        let kept: HashSet<Block> = new.blocks().collect();
        let blocks = old.blocks().filter(|block| !kept.contains(block)).map(Block::extent);
        let rows = obsolete.iter().flat_map(|&(_, record)| old.extents_of(record.into(), 1));
        let replaced = blocks.chain(rows).collect();
        let contents = Contents {
            directory: new,
            records,
            unused,
            list_of: partition.list_of.clone(),
            labels: catalog.labels.clone(),
            lists: partition.lists.iter().map(Arc::downgrade).collect(),
            code_len: partition.frame.code_len(),
        };
        Ok(Prepared { contents, obsolete, replaced })
    }

    /// Writes a block in the shortest gap that holds it, unless the `old` one has the same bytes.
    fn put(&mut self, bytes: &[u8], old: Block) -> Result<Block> {
        if old.holds(bytes) {
            return Ok(old);
        }
        let len = bytes.len() as u64;
        let offset = match self.gaps.range((len, 0)..).next().copied() {
            Some(gap @ (gap_len, offset)) => {
                self.gaps.remove(&gap);
                self.gaps.insert((gap_len - len, offset + len));
                offset
            }
            None => {
                self.end += len;
                self.end - len
            }
        };
        self.target.write(bytes, offset)?;
        Ok(Block { offset, len, checksum: checksum(bytes) })
    }

    /// Copies in the rows that are not in the file. Gives each slot's record, and the records that are left.
    fn write_rows(&mut self, new: &mut Directory) -> Result<(Paged<u32>, Bits)> {
        let storage = self.storage;
        let mut records = self.storage.records.clone();
        let (slots, mut unused) = match self.base {
            Some(base) => (Vec::from_iter(storage.spooled.iter()), base.unused.clone()),
            None => (self.index.catalog.ids.live_slots(), Bits::default()),
        };
        if slots.len() > unused.count() {
            let first_record = new.capacity();
            let needed = (slots.len() - unused.count()) as u32;
            let count = needed.max(first_record / RECORDS_PER_SPARE).min(NONE - first_record);
            GpuError::expect_at_most(
                "save",
                "the number of new rows",
                needed.into(),
                count as usize,
            )?;
            let offset = self.end.next_multiple_of(SEGMENT_ALIGNMENT);
            self.end = offset + u64::from(count) * new.record_len;
            new.segments.push(Segment { offset, first_record, records: count });
            for record in first_record..first_record + count {
                unused.set(record, true);
            }
        }

        let taken: Vec<_> = unused.iter().take(slots.len()).collect();
        let mut rows = Vec::new();
        for (slots, taken) in
            slots.chunks(storage.piece_len()).zip(taken.chunks(storage.piece_len()))
        {
            rows.resize(slots.len() * storage.record_len(), 0);
            storage.read_bytes(slots, &mut rows)?;
            let mut rest = &rows[..];
            for run in taken.chunk_by(|a, b| a + 1 == *b) {
                for extent in new.extents_of(run[0].into(), run.len() as u64) {
                    let part = rest.split_off(..(extent.end - extent.start) as usize);
                    self.target
                        .write(part.expect("the extents add up to the rows"), extent.start)?;
                }
            }
            for (&slot, &record) in slots.iter().zip(taken) {
                records.set(slot as usize, record)?;
                unused.set(record, false);
            }
        }
        Ok((records, unused))
    }

    /// The catalog pages to write. Pages in memory are copied on write, so one that has changed has a
    /// new address.
    fn changed_pages(&self) -> BTreeSet<usize> {
        let IvfIndex { catalog, partition, .. } = self.index;
        let slots = catalog.ids.slots();
        let Some(base) = self.base else { return (0..slots.div_ceil(PAGE_SLOTS)).collect() };
        let is_shared = |part: usize| {
            part * PAGE < base.list_of.len()
                && std::ptr::eq(base.list_of.page(part), partition.list_of.page(part))
        };
        let moved =
            (0..slots.div_ceil(PAGE)).filter(|&part| !is_shared(part)).map(|part| part * PAGE);
        let labelled =
            catalog.labels.changed_since(&base.labels).filter_map(|id| catalog.ids.slot(id));
        moved.chain(labelled.map(|slot| slot as usize)).map(|slot| slot / PAGE_SLOTS).collect()
    }

    fn page(&self, slots: Range<usize>, records: &Paged<u32>) -> Result<Vec<u8>> {
        let IvfIndex { catalog, partition, .. } = self.index;
        let mut entries = Vec::new();
        let mut text = String::new();
        for slot in slots {
            let Some(id) = catalog.ids.id(slot as u32) else {
                entries.push(Entry {
                    list: NONE,
                    record: NONE,
                    label_len: NO_LABEL,
                    ..Entry::zeroed()
                });
                continue;
            };
            let label = catalog.labels.get(id);
            let label_len = label.map_or(0, str::len) as u128;
            GpuError::expect_at_most(
                "save",
                "the length of a label",
                label_len,
                NO_LABEL as usize - 1,
            )?;
            text.extend(label);
            entries.push(Entry {
                id,
                list: *partition.list_of.at(slot),
                record: *records.at(slot),
                checksum: *self.storage.checksums.at(slot),
                label_len: label.map_or(NO_LABEL, |_| label_len as u32),
            });
        }
        Ok([cast_slice(&entries), text.as_bytes()].concat())
    }

    /// What only a build or a tuning changes.
    fn settings(&self) -> Vec<u8> {
        let IvfIndex { catalog, partition, planner, tuning, .. } = self.index;
        let mut file = Writer::default();
        file.section([partition.frame.unit]);
        file.section(&partition.frame.centre);
        file.section(&planner.calibration.table);
        catalog.column_names.write(&mut file);
        if let Some(tuning) = tuning {
            tuning.write(&mut file);
        }
        file.into_bytes(CONTAINER)
    }

    fn root(&self, new: &Directory) -> Vec<u8> {
        let IvfIndex { config, catalog, planner, stats, .. } = self.index;
        let flags = [
            (HALF_ROWS, config.half_rows),
            (FROZEN, planner.is_frozen),
            (USED_TENSOR_CORES, stats.used_tensor_cores),
        ];
        let mut file = Writer::default();
        file.section([Summary {
            seed: config.seed,
            next_id: catalog.next_id,
            slots: catalog.ids.slots() as u64,
            metric: metric_number(config.metric),
            flags: flags.iter().map(|&(bit, is_set)| if is_set { bit } else { 0 }).sum(),
            settings: new.settings,
            centroids: new.centroids,
            stats: stats.into(),
        }]);
        file.section(&new.lists);
        file.section(&new.pages);
        file.section(&new.segments);
        planner.write_signals(&mut file);
        file.into_bytes(CONTAINER)
    }
}
