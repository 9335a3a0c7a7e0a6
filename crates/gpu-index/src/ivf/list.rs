//! An inverted list: for each of its rows, the [`signs`] of its residual from the centroid, and the
//! terms that estimates need.
//!
//! For a row `c + r`, a query's score is estimated as `base + weight·offset − slope·⟨q, b⟩`, where the first two
//! terms come from the query and the centroid alone. Its standard error is the row's `error`, times the length of
//! the part of the query that the centroid does not account for.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use crate::array::bf16;
use crate::driver::DeviceBuffer;
use crate::driver::internal::simd::*;
use crate::driver::internal::vec_with_capacity;
use crate::space::Code;
use crate::space::frame::{CHUNK, unpack};
use crate::space::signs::{self, LANES, Quantiser, ResidualTerms};
use crate::{Metric, Result};

/// A word for each of 32 rows, or four bytes of bits for each.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [u32; LANES]);

/// A block has 32 rows. These are its first lines, and its bits follow.
pub const OFFSETS: usize = 0;
pub const FACTORS: usize = 1;
pub const SLOTS: usize = 2;
pub const BITS: usize = 3;

/// The lines of a block.
#[inline(always)]
pub fn block_len(code_len: usize) -> usize {
    BITS + code_len / 8 * LANES / size_of::<Line>()
}

/// What goes with a row's bits.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Terms {
    offset: f32,
    /// The slope in the high half and the error in the low half, each as a `bf16`.
    factors: u32,
}

impl Terms {
    /// For a row that cannot be encoded. Its error is infinite, so it is read whenever its list is
    /// searched.
    pub const UNKNOWN: Self = Self { offset: 0.0, factors: bf16::INFINITY.to_bits() as u32 };

    /// Writes the `bits` of `row`, which is in the frame, from `centroid`.
    #[inline(always)]
    pub fn encode<S: Simd>(
        simd: S,
        metric: Metric,
        row: &[f32],
        centroid: Code<'_>,
        bits: &mut [u8],
    ) -> Self {
        let mut quantiser = Quantiser::new(simd);
        let zero = f32x16::splat(simd, 0.0);
        let (mut start_sum, mut along) = (zero, zero);
        let chunks = row.as_chunks::<CHUNK>().0.iter().zip(centroid.bytes.as_chunks().0);
        for ((row, chunk), bits) in chunks.zip(bits.as_chunks_mut::<{ CHUNK / 8 }>().0) {
            for (quarter, (row, bits)) in
                (0..).zip(row.as_chunks().0.iter().zip(bits.as_chunks_mut().0))
            {
                let start = unpack(simd, chunk, quarter) * centroid.norms.step;
                let step = f32x16::load_array_ref(simd, row) - start;
                *bits = quantiser.add(simd, start, step);
                start_sum += start;
                along = start.mul_add(step, along);
            }
        }
        let ResidualTerms { square, slope, start_product } = quantiser.finish(start_sum);
        // With `cos` the cosine between the residual and its signs, the variance is `4‖r‖²(1 − cos²) /
        // (cos²(d − 1))`. The error is at least half the slope, to cover the rounding of a query's
        // tables.
        let len = row.len() as f32;
        let variance = (slope * slope * len - 4.0 * square) / (len - 1.0);
        let error = bf16::from_f32(variance.max(0.0).sqrt().max(slope / 2.0));
        let slope = bf16::from_f32(slope);
        let own = if metric == Metric::InnerProduct { -2.0 * along.reduce_sum() } else { square };
        let factors = u32::from(slope.to_bits()) << 16 | u32::from(error.to_bits());
        Self { offset: own + slope.to_f32() * start_product, factors }
    }

    /// The slope, which is roughly proportional to the row's distance from its centroid.
    pub fn slope(self) -> f32 {
        f32::from_bits(self.factors & 0xffff_0000)
    }
}

/// The rows of a list, in blocks. What lies past the last row is zeros.
#[derive(Clone)]
pub struct Codes {
    lines: Vec<Line>,
    len: usize,
    block_len: usize,
}

impl Codes {
    /// This many rows of zeros.
    pub fn zeroed(len: usize, code_len: usize) -> Result<Self> {
        let block_len = block_len(code_len);
        let mut lines = vec_with_capacity(len.div_ceil(LANES) * block_len)?;
        lines.resize(len.div_ceil(LANES) * block_len, Line::zeroed());
        Ok(Self { lines, len, block_len })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        cast_slice_mut(&mut self.lines)
    }

    #[inline(always)]
    fn word(&self, line: usize, row: usize) -> u32 {
        self.lines[row / LANES * self.block_len + line].0[row % LANES]
    }

    #[inline(always)]
    pub fn slot(&self, row: usize) -> u32 {
        self.word(SLOTS, row)
    }

    pub fn slots(&self) -> impl Iterator<Item = u32> {
        (0..self.len).map(|row| self.slot(row))
    }

    pub fn terms(&self, row: usize) -> Terms {
        Terms { offset: f32::from_bits(self.word(OFFSETS, row)), factors: self.word(FACTORS, row) }
    }

    pub fn bits(&self, row: usize) -> Vec<u8> {
        let bytes: &[u8] =
            cast_slice(&self.lines[row / LANES * self.block_len..][BITS..self.block_len]);
        bytes.iter().skip(signs::byte_offset(row % LANES)).step_by(LANES).copied().collect()
    }

    fn set(&mut self, row: usize, slot: u32, terms: Terms, bits: &[u8]) {
        let block = &mut self.lines[row / LANES * self.block_len..][..self.block_len];
        let lane = row % LANES;
        block[OFFSETS].0[lane] = terms.offset.to_bits();
        block[FACTORS].0[lane] = terms.factors;
        block[SLOTS].0[lane] = slot;
        for (bytes, &byte) in
            cast_slice_mut::<_, [u8; LANES]>(&mut block[BITS..]).iter_mut().zip(bits)
        {
            bytes[signs::byte_offset(lane)] = byte;
        }
    }

    pub fn push(&mut self, slot: u32, terms: Terms, bits: &[u8]) -> Result<()> {
        if self.len.is_multiple_of(LANES) {
            let len = self.lines.len() + self.block_len;
            // Doubling would take too much of a build's memory.
            if len > self.lines.capacity() {
                let mut grown = vec_with_capacity(len + self.lines.len() / 4)?;
                grown.extend_from_slice(&self.lines);
                self.lines = grown;
            }
            self.lines.resize(len, Line::zeroed());
        }
        self.len += 1;
        self.set(self.len - 1, slot, terms, bits);
        Ok(())
    }

    /// Removes `row` by moving the last row into its position.
    pub fn swap_remove(&mut self, row: usize) {
        self.len -= 1;
        let mut bits = self.bits(self.len);
        self.set(row, self.slot(self.len), self.terms(self.len), &bits);
        bits.fill(0);
        self.set(self.len, 0, Terms::default(), &bits);
        self.lines.truncate(self.len.div_ceil(LANES) * self.block_len);
    }
}

/// A list never changes: an update makes another. So snapshots share it, and its copies are never stale.
pub struct List {
    pub len: usize,
    /// A list of a file is read when it is first needed.
    pub codes: OnceLock<Codes>,
    /// Its lines on a GPU, from the first search there that needs them.
    pub resident: OnceLock<DeviceBuffer<u32>>,
}

impl List {
    pub fn unread(len: usize) -> Arc<Self> {
        Arc::new(Self { len, codes: OnceLock::new(), resident: OnceLock::new() })
    }

    pub fn new(mut codes: Codes) -> Arc<Self> {
        codes.lines.shrink_to_fit();
        Arc::new(Self { len: codes.len, codes: codes.into(), resident: OnceLock::new() })
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("List").field("len", &self.len).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_rows_leaves_the_bytes_of_a_list_that_never_had_them() {
        let filled = |slots: &[u32]| {
            let mut codes = Codes::zeroed(0, 64).unwrap();
            for &slot in slots {
                let terms = Terms { offset: slot as f32, factors: !slot };
                codes.push(slot, terms, &[0x80 | slot as u8; 8]).unwrap();
            }
            codes
        };
        let mut slots: Vec<_> = (1..=34).collect();
        let mut codes = filled(&slots);
        for row in [3, 32, 0] {
            codes.swap_remove(row);
            slots.swap_remove(row);
            assert_eq!(codes.bytes_mut(), filled(&slots).bytes_mut());
        }
    }
}
