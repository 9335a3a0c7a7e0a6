//! Where each slot's row lies: in the index's file, or in a [`Spool`] until the next save.
//!
//! A row's checksum is kept here, and not beside it. So a record that has been erased or used again is
//! noticed as surely as one that is damaged.

use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;

use super::NONE;
use super::file::Version;
use super::list::{Codes, List};
use super::spool::Spool;
use crate::array::f16;
use crate::driver::internal::Aligned;
use crate::driver::internal::simd::prefetch;
use crate::driver::internal::threads::chunk_ranges;
use crate::ops::store::bits::Bits;
use crate::ops::store::file::checksum;
use crate::ops::store::pages::Paged;
use crate::{GpuError, Result};

/// Rows are moved this many bytes at a time.
const PIECE_BYTES: usize = 1 << 18;
/// A spool is compacted once its dead rows outweigh its live ones by this many bytes.
const SPARE_SPOOL_BYTES: u64 = 16 << 20;
/// Rounding a row to `f16` may move it by this share of its length, which is twice what normal numbers lose.
const MAX_ROUNDING: f64 = 1.0 / 1024.0;

/// A clone shares its memory.
#[derive(Clone, Debug)]
pub struct Storage {
    pub dim: usize,
    pub is_half: bool,
    /// For each slot, its record in the spool or the file, or [`NONE`].
    pub records: Paged<u32>,
    pub checksums: Paged<u32>,
    /// The slots whose rows are in the spool.
    pub spooled: Bits,
    pub spool: Option<Arc<Spool>>,
    /// The state of the file that the index was last read from or written to.
    pub saved: Option<Arc<Version>>,
    /// Where a spool is made.
    pub folder: Option<PathBuf>,
}

pub fn row_checksum(bytes: &[u8]) -> u32 {
    checksum(bytes) as u32
}

impl Storage {
    pub fn new(dim: usize, is_half: bool, folder: Option<PathBuf>) -> Self {
        let (records, checksums) = (Paged::new(1), Paged::new(1));
        Self {
            dim,
            is_half,
            records,
            checksums,
            spooled: Bits::default(),
            spool: None,
            saved: None,
            folder,
        }
    }

    /// The bytes of a row.
    pub fn record_len(&self) -> usize {
        self.dim * if self.is_half { size_of::<f16>() } else { size_of::<f32>() }
    }

    /// The rows to move at a time.
    pub fn piece_len(&self) -> usize {
        PIECE_BYTES.div_ceil(self.record_len().max(1))
    }

    /// The codes of the list that has `number`, which are read from the file if this is their first use.
    pub fn codes<'a>(&self, number: u32, list: &'a List) -> Result<&'a Codes> {
        match (list.codes.get(), &self.saved) {
            (Some(codes), _) => Ok(codes),
            (None, Some(saved)) => saved.read_list(number, list),
            (None, None) => unreachable!("only a list from a file is unread"),
        }
    }

    /// Starts to bring into the cache what reading the row in `slot` needs first.
    #[inline]
    pub fn prefetch_entry(&self, slot: u32) {
        prefetch(self.records.at(slot as usize));
        prefetch(self.checksums.at(slot as usize));
    }

    /// The file and the record of the row in `slot`, unless it is in the spool.
    #[inline]
    pub fn in_file(&self, slot: u32) -> Option<(&Version, u32)> {
        let saved = self.saved.as_ref()?;
        if self.spooled.contains(slot) {
            return None;
        }
        Some((saved, *self.records.at(slot as usize)))
    }

    pub fn read(&self, slots: &[u32]) -> Result<Aligned<f32>> {
        let mut rows = Aligned::zeroed(slots.len() * self.dim)?;
        self.read_into(slots, &mut rows, &mut Vec::new())?;
        Ok(rows)
    }

    /// `halves` is scratch space.
    pub fn read_into(&self, slots: &[u32], rows: &mut [f32], halves: &mut Vec<f16>) -> Result<()> {
        if !self.is_half || slots.is_empty() {
            return self.read_bytes(slots, cast_slice_mut(rows));
        }
        for (slots, rows) in
            slots.chunks(self.piece_len()).zip(rows.chunks_mut(self.piece_len() * self.dim))
        {
            halves.resize(rows.len(), f16::ZERO);
            self.read_bytes(slots, cast_slice_mut(halves))?;
            halves.convert_to_f32_slice(rows);
        }
        Ok(())
    }

    /// The rows of `slots` as they are stored, checked. Consecutive records are read together.
    pub fn read_bytes(&self, slots: &[u32], mut out: &mut [u8]) -> Result<()> {
        let record_len = self.record_len();
        let record = |slot: u32| u64::from(*self.records.at(slot as usize));
        let follows = |&a: &u32, &b: &u32| {
            record(a) + 1 == record(b) && self.spooled.contains(a) == self.spooled.contains(b)
        };
        for run in slots.chunk_by(follows) {
            let first = record(run[0]);
            let rows =
                out.split_off_mut(..run.len() * record_len).expect("there is room for each slot");
            let is_intact =
                |at: usize, row: &[u8]| row_checksum(row) == *self.checksums.at(run[at] as usize);
            match (&self.spool, &self.saved) {
                (Some(spool), _) if self.spooled.contains(run[0]) => {
                    spool.read(first, rows)?;
                    if !rows.chunks(record_len).enumerate().all(|(at, row)| is_intact(at, row)) {
                        let reason =
                            "a row that was kept in a temporary file there is damaged".into();
                        return Err(GpuError::BadIndexFile { path: spool.folder.clone(), reason });
                    }
                }
                (_, Some(saved)) => saved.read_rows(first, rows, is_intact)?,
                _ => unreachable!("a row is in the spool or in the file"),
            }
        }
        Ok(())
    }

    /// Stores a row of `values` for each of `slots`. Those are free, or follow the last slot in order.
    pub fn add(&mut self, slots: &[u32], values: &[f32]) -> Result<()> {
        if slots.is_empty() {
            return Ok(());
        }
        let spool = self.spool_with_room(slots.len())?;
        let dim = self.dim;
        let mut halves = Vec::new();
        let more = slots.iter().filter(|&&slot| slot as usize >= self.records.len()).count();
        self.records.grow(more)?;
        self.checksums.grow(more)?;
        for piece in chunk_ranges(0..slots.len(), self.piece_len()) {
            let rows = &values[piece.start * dim..piece.end * dim];
            if !self.is_half {
                self.append(&spool, &slots[piece], cast_slice(rows))?;
                continue;
            }
            halves.resize(rows.len(), f16::ZERO);
            halves.convert_from_f32_slice(rows);
            if let Some(at) = rows
                .chunks(dim)
                .zip(halves.chunks(dim))
                .position(|(row, halves)| !is_close(row, halves))
            {
                return Err(GpuError::BeyondHalf { row: piece.start + at });
            }
            self.append(&spool, &slots[piece], cast_slice(&halves))?;
        }
        Ok(())
    }

    fn append(&mut self, spool: &Spool, slots: &[u32], rows: &[u8]) -> Result<()> {
        let records = spool.append(rows)?..;
        for ((&slot, row), record) in slots.iter().zip(rows.chunks(self.record_len())).zip(records)
        {
            self.records.set(slot as usize, record as u32)?;
            self.checksums.set(slot as usize, row_checksum(row))?;
            self.spooled.set(slot, true);
        }
        Ok(())
    }

    /// The spool, which is a new one if the last has become wasteful or cannot take `more` rows.
    fn spool_with_room(&mut self, more: usize) -> Result<Arc<Spool>> {
        let most = 2 * self.spooled.count() as u64 + SPARE_SPOOL_BYTES / self.record_len() as u64;
        let serves = |spool: &&Arc<Spool>| {
            spool.len() <= most
                && spool.len() + (more as u64) < NONE.into()
                && !spool.is_inherited()
        };
        if let Some(spool) = self.spool.as_ref().filter(serves) {
            return Ok(spool.clone());
        }
        let old = self.clone();
        let spool = Arc::new(Spool::new(self.folder.as_deref(), self.record_len())?);
        for slots in Vec::from_iter(old.spooled.iter()).chunks(self.piece_len()) {
            let mut rows = vec![0; slots.len() * self.record_len()];
            old.read_bytes(slots, &mut rows)?;
            self.append(&spool, slots, &rows)?;
        }
        Ok(self.spool.insert(spool).clone())
    }

    pub fn remove(&mut self, slots: &[u32]) -> Result<()> {
        for &slot in slots {
            self.records.set(slot as usize, NONE)?;
            self.spooled.set(slot, false);
        }
        Ok(())
    }
}

fn is_close(row: &[f32], halves: &[f16]) -> bool {
    let (mut square, mut moved) = (0.0, 0.0);
    for (&value, half) in row.iter().zip(halves) {
        square += f64::from(value).powi(2);
        moved += f64::from(value - half.to_f32_const()).powi(2);
    }
    moved <= MAX_ROUNDING.powi(2) * square
}
