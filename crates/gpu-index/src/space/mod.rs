//! An index's rows, and the distances between them.
//!
//! The graph is Euclidean under every metric: cosine scales each row to length 1, and the inner product
//! differs only in how a query scores rows. Distances here are squared, and in the [`Frame`]'s units.
//!
//! Each row has a code of a byte a coordinate, on which nearly all work is done. Where rows lie closer
//! together than codes can tell, as in a tight cluster, the same algorithms run on the rows themselves.

mod distance;
pub mod frame;
mod rotation;

use bytemuck::cast_slice_mut;
pub use distance::{Code, Scaled};
use frame::Rotated;
pub use frame::{Frame, Norms};

use crate::Result;
use crate::driver::cpu::bytes::dispatch_dot;
use crate::driver::cpu::simd::{dispatch, prefetch, prefetch_all};
use crate::driver::cpu::threads;
use crate::ops::store::column::Column;

/// Codes tell a row's neighbours apart if the one of this rank is farther than...
pub const RESOLVING_RANK: usize = 8;
/// ...this many times the squared distance that rounding alone puts between two rows.
const RESOLVING_RATIO: f32 = 9.0;

const ROWS_PER_TASK: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Codes,
    Rows,
}

/// A row and a code for each slot.
#[derive(Debug)]
pub struct Points {
    pub frame: Frame,
    pub rows: Column<f32>,
    pub codes: Column<u8>,
    pub norms: Column<Norms>,
}

impl Points {
    /// Points whose `rows` are still to be [encoded](Self::encode_new).
    pub fn new(frame: Frame, rows: Column<f32>) -> Self {
        Self { frame, rows, codes: Column::default(), norms: Column::default() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.norms.len()
    }

    #[inline(always)]
    pub fn row(&self, slot: u32) -> &[f32] {
        let dim = self.frame.dim();
        &self.rows[slot as usize * dim..][..dim]
    }

    #[inline(always)]
    pub fn scaled(&self, slot: u32) -> Scaled<'_> {
        Scaled(self.row(slot), self.norms[slot as usize].factor)
    }

    #[inline(always)]
    pub fn code(&self, slot: u32) -> Code<'_> {
        Code { bytes: self.code_bytes(slot), norms: self.norms[slot as usize] }
    }

    #[inline(always)]
    fn code_bytes(&self, slot: u32) -> &[u8] {
        let len = self.frame.code_len();
        &self.codes[slot as usize * len..][..len]
    }

    #[inline(always)]
    pub fn prefetch(&self, precision: Precision, slot: u32) {
        prefetch(&self.norms[slot as usize]);
        match precision {
            Precision::Codes => prefetch_all(self.code_bytes(slot)),
            Precision::Rows => prefetch_all(self.row(slot)),
        }
    }

    /// A zero row has no place on the sphere, so under cosine the graph leaves it out.
    pub fn has_place(&self, slot: u32) -> bool {
        self.norms[slot as usize].factor != 0.0
    }

    /// A row's values once scaled. Rows are twins if these are equal.
    pub fn coordinates(&self, slot: u32) -> impl Iterator<Item = f32> {
        let Scaled(row, factor) = self.scaled(slot);
        row.iter().map(move |value| value * factor)
    }

    /// Distances from `code` below this are mostly rounding.
    #[inline(always)]
    pub fn resolution(code: Code<'_>) -> f32 {
        RESOLVING_RATIO * 2.0 * code.noise() * code.bytes.len() as f32
    }

    /// The distance from the row in `from` to each of `to`.
    pub fn distances(&self, precision: Precision, from: u32, to: &[u32], out: &mut Vec<f32>) {
        out.clear();
        match precision {
            Precision::Codes => dispatch_dot!((simd, dot) => {
                let (from, (fours, rest)) = (self.code(from), to.as_chunks());
                for &[a, b, c, d] in fours {
                    let others = [self.code(a), self.code(b), self.code(c), self.code(d)];
                    out.extend_from_slice(&from.distances((simd, dot), others));
                }
                for &other in rest {
                    out.push(from.distances((simd, dot), [self.code(other)])[0]);
                }
            }),
            Precision::Rows => dispatch!(simd => for &other in to {
                out.push(self.scaled(from).distance(simd, self.scaled(other)));
            }),
        }
    }

    /// Makes room for `more` points, after which adding and encoding them cannot fail.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        self.rows.reserve(more * self.frame.dim())?;
        self.codes.reserve(more * self.frame.code_len())?;
        self.norms.reserve(more)
    }

    /// Codes the rows that have been appended since the last call.
    pub fn encode_new(&mut self) -> Result<()> {
        let Self { frame, rows, codes, norms } = self;
        let (dim, len) = (frame.dim().max(1), frame.code_len());
        let rows = &rows[norms.len() * dim..];
        let (codes, norms) = (codes.grow(rows.len() / dim * len)?, norms.grow(rows.len() / dim)?);
        let threads = threads::for_flops(64 * codes.len());
        let tasks = (rows.chunks(ROWS_PER_TASK * dim).zip(codes.chunks_mut(ROWS_PER_TASK * len)))
            .zip(norms.chunks_mut(ROWS_PER_TASK));
        threads::for_each_with(
            threads,
            tasks,
            Rotated::default,
            |rotated, ((rows, codes), norms)| {
                dispatch!(simd => {
                    for ((row, code), norms) in rows.chunks(dim).zip(codes.chunks_mut(len)).zip(norms) {
                        *norms = frame.encode(simd, (row, frame.factor(simd, row), true), rotated, code);
                    }
                })
            },
        );
        Ok(())
    }

    /// Moves the point in slot `order[i]` to slot `i`. `order` names each slot once.
    pub fn reorder(&mut self, order: &[u32]) -> Result<()> {
        let (rows, codes, norms) =
            (self.rows.to_mut()?, self.codes.to_mut()?, self.norms.to_mut()?);
        let columns: [&mut [u8]; 3] = [cast_slice_mut(rows), codes, cast_slice_mut(norms)];
        let threads = threads::for_bytes(columns[0].len());
        threads::for_each(threads, columns.into_iter(), |column| permute(column, order));
        Ok(())
    }

    /// A copy of the points in `slots`, numbered from 0.
    pub fn subset(&self, slots: &[u32]) -> Result<Self> {
        let mut subset = Self::new(self.frame.clone(), Column::default());
        subset.reserve(slots.len())?;
        for &slot in slots {
            subset.rows.extend(self.row(slot))?;
            subset.codes.extend(self.code_bytes(slot))?;
            subset.norms.extend(&[self.norms[slot as usize]])?;
        }
        Ok(subset)
    }
}

/// Puts record `order[i]` of `bytes` in place `i`, by following each cycle of `order`.
fn permute(bytes: &mut [u8], order: &[u32]) {
    let len = bytes.len() / order.len().max(1);
    let record = |place: usize| place * len..(place + 1) * len;
    let (mut placed, mut held) = (vec![false; order.len()], vec![0; len]);
    for start in 0..order.len() {
        if placed[start] {
            continue;
        }
        held.copy_from_slice(&bytes[record(start)]);
        let mut place = start;
        while order[place] as usize != start {
            let from = order[place] as usize;
            prefetch_all(&bytes[record(order[order[from] as usize] as usize)]);
            bytes.copy_within(record(from), place * len);
            (placed[place], place) = (true, from);
        }
        bytes[record(place)].copy_from_slice(&held);
        placed[place] = true;
    }
}
