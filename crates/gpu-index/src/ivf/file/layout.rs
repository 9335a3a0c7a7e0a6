//! The layout of the file.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::ops::store::file::{Format, checksum};
use crate::stats::StatsRecord;

pub const FORMAT: Format = Format { signature: *b"GPUAFIVF", version: 1, name: "an IVF index" };
/// The root and the settings are each a container of sections, as a whole graph index is.
pub const CONTAINER: Format =
    Format { signature: *b"GPUAPART", version: 2, name: "a part of an IVF index" };

/// The two headers are in sectors of their own, so that no write can tear both.
pub const HEADERS: [u64; 2] = [0, 4096];
pub const FIRST_BLOCK: u64 = 8192;
/// The slots in a page of the catalog.
pub const PAGE_SLOTS: usize = 1024;
pub const NO_LABEL: u32 = u32::MAX;

// The bits of the summary's flags.
pub const HALF_ROWS: u32 = 1;
pub const FROZEN: u32 = 2;
pub const USED_TENSOR_CORES: u32 = 4;

/// Some bytes that are written once, and erased when no state has them any longer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Block {
    pub offset: u64,
    pub len: u64,
    pub checksum: u64,
}

impl Block {
    pub fn extent(self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.len)
    }

    pub fn holds(self, bytes: &[u8]) -> bool {
        self.len == bytes.len() as u64 && self.checksum == checksum(bytes)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub signature: [u8; 8],
    pub version: u32,
    /// 1 from before a commit writes anything else.
    is_changing: u32,
    /// The commits that the file has had.
    pub generation: u64,
    pub root: Block,
    checksum: u64,
}

impl Header {
    pub fn new(generation: u64, root: Block) -> Self {
        let header = Self {
            signature: FORMAT.signature,
            version: FORMAT.version,
            is_changing: 0,
            generation,
            root,
            checksum: 0,
        };
        Self { checksum: header.sum(), ..header }
    }

    /// The same state, marked as being changed.
    pub fn changing(self) -> Self {
        let header = Self { is_changing: 1, ..self };
        Self { checksum: header.sum(), ..header }
    }

    fn sum(&self) -> u64 {
        checksum(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)])
    }

    pub fn is_intact(&self) -> bool {
        self.signature == FORMAT.signature && self.checksum == self.sum()
    }
}

/// The root's first section.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Summary {
    pub seed: u64,
    pub next_id: u64,
    pub slots: u64,
    pub metric: u32,
    pub flags: u32,
    pub settings: Block,
    pub centroids: Block,
    pub stats: StatsRecord,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ListBlock {
    pub block: Block,
    pub rows: u64,
}

/// Room for consecutive records.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Segment {
    pub offset: u64,
    pub first_record: u32,
    pub records: u32,
}

/// A slot, in a page of the catalog.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub id: u64,
    pub list: u32,
    pub record: u32,
    pub checksum: u32,
    pub label_len: u32,
}

/// Everything that one state of the file takes up.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    pub header: Header,
    pub settings: Block,
    pub centroids: Block,
    pub lists: Vec<ListBlock>,
    pub pages: Vec<Block>,
    pub segments: Vec<Segment>,
    /// The bytes of a row.
    pub record_len: u64,
}

impl Directory {
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        let own = [self.header.root, self.settings, self.centroids].into_iter();
        own.chain(self.lists.iter().map(|list| list.block)).chain(self.pages.iter().copied())
    }

    /// The records that its segments have room for.
    pub fn capacity(&self) -> u32 {
        self.segments.last().map_or(0, |last| last.first_record + last.records)
    }

    /// Where `count` records from `first` lie, in order. They are below the capacity.
    pub fn extents_of(&self, first: u64, count: u64) -> impl Iterator<Item = Range<u64>> {
        let from =
            self.segments.partition_point(|segment| u64::from(segment.first_record) <= first);
        self.segments[from.saturating_sub(1)..].iter().map_while(move |segment| {
            let start = u64::from(segment.first_record);
            let own_start = first.max(start) - start;
            let own_end = (first + count).checked_sub(start)?.min(segment.records.into());
            let own = own_start..own_end;
            let at = |record: u64| segment.offset.saturating_add(record * self.record_len);
            (!own.is_empty()).then(|| at(own.start)..at(own.end))
        })
    }

    /// All that is taken, the headers included, in order.
    pub fn extents(&self) -> Vec<Range<u64>> {
        let rows = self.extents_of(0, self.capacity().into());
        let mut all: Vec<_> =
            self.blocks().map(Block::extent).chain(rows).filter(|it| !it.is_empty()).collect();
        all.push(0..FIRST_BLOCK);
        all.sort_unstable_by_key(|extent| extent.start);
        all
    }

    /// What lies between those, and where the last ends.
    pub fn gaps(&self) -> (Vec<Range<u64>>, u64) {
        let all = self.extents();
        let gaps =
            all.windows(2).map(|pair| pair[0].end..pair[1].start).filter(|gap| !gap.is_empty());
        (gaps.collect(), all[all.len() - 1].end)
    }
}
