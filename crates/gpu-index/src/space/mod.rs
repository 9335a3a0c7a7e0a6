//! An index's rows, and the distances between them.
//!
//! The graph is Euclidean under every metric: cosine scales each row to length 1, and the inner product
//! [inverts](Norms::inverted) it. Distances here are squared, and in the [`Frame`]'s units.
//!
//! Each row has a code of a byte a coordinate, on which nearly all work is done. Where rows lie closer
//! together than codes can tell, as in a tight cluster, the same algorithms run on the rows themselves.

mod centre;
mod distance;
pub mod frame;
pub mod query;
mod rotation;
pub mod signs;
pub mod whitening;

use std::sync::Arc;

pub use distance::{Code, Scaled};
use frame::Rotated;
pub use frame::{Frame, Norms};

use crate::Result;
use crate::driver::Pod;
use crate::driver::internal::bytes::dispatch_dot;
use crate::driver::internal::simd::{dispatch, prefetch, prefetch_all};
use crate::driver::internal::threads;
use crate::ops::store::pages::{PAGE, Paged};

/// Codes tell a row's neighbours apart if the one of this rank is farther than...
pub const RESOLVING_RANK: usize = 8;
/// ...this many times the squared distance that rounding alone puts between two rows.
pub const RESOLVING_RATIO: f32 = 9.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Codes,
    Rows,
}

/// A row and a code for each slot. A clone shares them.
#[derive(Clone, Debug)]
pub struct Points {
    pub frame: Arc<Frame>,
    pub rows: Paged<f32>,
    pub codes: Paged<u8>,
    pub norms: Paged<Norms>,
}

impl Points {
    /// Points whose `rows` are still to be [encoded](Self::encode_new).
    pub fn new(frame: Arc<Frame>, rows: Paged<f32>) -> Self {
        Self { codes: Paged::new(frame.code_len()), norms: Paged::new(1), frame, rows }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.norms.len()
    }

    #[inline(always)]
    pub fn row(&self, slot: u32) -> &[f32] {
        self.rows.get(slot as usize)
    }

    #[inline(always)]
    pub fn scaled(&self, slot: u32) -> Scaled<'_> {
        Scaled(self.row(slot), self.norms.at(slot as usize).factor)
    }

    /// The code that queries are scored against.
    #[inline(always)]
    pub fn code(&self, slot: u32) -> Code<'_> {
        Code { bytes: self.codes.get(slot as usize), norms: *self.norms.at(slot as usize) }
    }

    /// The code that links are chosen by.
    #[inline(always)]
    pub fn link_code(&self, slot: u32) -> Code<'_> {
        let code = self.code(slot);
        if self.frame.is_inverted { Code { norms: code.norms.inverted(), ..code } } else { code }
    }

    #[inline(always)]
    pub fn prefetch(&self, precision: Precision, slot: u32) {
        prefetch(self.norms.at(slot as usize));
        match precision {
            Precision::Codes => prefetch_all(self.codes.get(slot as usize)),
            Precision::Rows => prefetch_all(self.row(slot)),
        }
    }

    /// False for a zero row under cosine, which has no direction. The graph leaves such rows out.
    pub fn has_direction(&self, slot: u32) -> bool {
        self.norms.at(slot as usize).factor != 0.0
    }

    /// A row's values once scaled. Rows are duplicates if these are equal.
    pub fn coordinates(&self, slot: u32) -> impl Iterator<Item = f32> {
        let Scaled(row, factor) = self.scaled(slot);
        row.iter().map(move |value| value * factor)
    }

    /// Distances from `code` below this are mostly rounding.
    #[inline(always)]
    pub fn resolution(code: Code<'_>) -> f32 {
        RESOLVING_RATIO * 2.0 * code.noise() * code.bytes.len() as f32
    }

    /// The distance from the row in `from` to each of `to`, by which links are chosen.
    pub fn distances(&self, precision: Precision, from: u32, to: &[u32], out: &mut Vec<f32>) {
        out.clear();
        match precision {
            Precision::Codes => dispatch_dot!((simd, dot) => {
                let from = self.link_code(from);
                let (fours, rest) = to.as_chunks();
                for &[a, b, c, d] in fours {
                    let others =
                        [self.link_code(a), self.link_code(b), self.link_code(c), self.link_code(d)];
                    out.extend_from_slice(&from.distances((simd, dot), others));
                }
                for &other in rest {
                    out.push(from.distances((simd, dot), [self.link_code(other)])[0]);
                }
            }),
            Precision::Rows => dispatch!(simd => for &other in to {
                out.push(self.scaled(from).distance(simd, self.scaled(other)));
            }),
        }
    }

    /// Makes room for `more` points, after which adding and encoding them cannot fail.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        self.rows.reserve(more)?;
        self.codes.reserve(more)?;
        self.norms.reserve(more)
    }

    /// Codes the rows that have been appended since the last call.
    pub fn encode_new(&mut self) -> Result<()> {
        let slots = self.len()..self.rows.len();
        if slots.is_empty() {
            return Ok(());
        }
        self.codes.grow(slots.len())?;
        self.norms.grow(slots.len())?;
        let frame = &*self.frame;
        let rows = &self.rows;
        let len = self.codes.width();
        let pages = slots.start / PAGE..slots.end.div_ceil(PAGE);
        let codes = self.codes.pages_mut(pages.clone())?;
        let tasks = pages.clone().zip(codes).zip(self.norms.pages_mut(pages)?);
        let threads = threads::for_flops(64 * slots.len() * len);
        threads::for_each_with(
            threads,
            tasks,
            Rotated::default,
            |rotated, ((page, codes), norms)| {
                for slot in slots.start.max(page * PAGE)..slots.end.min((page + 1) * PAGE) {
                    let code = &mut codes[slot % PAGE * len..][..len];
                    norms[slot % PAGE] = encode_row(frame, rows.get(slot), rotated, code);
                }
            },
        );
        Ok(())
    }

    /// Overwrites `slot` with `row` and its code.
    pub fn replace(&mut self, slot: u32, row: &[f32], rotated: &mut Rotated) -> Result<()> {
        self.rows.get_mut(slot as usize)?.copy_from_slice(row);
        let norms = encode_row(&self.frame, row, rotated, self.codes.get_mut(slot as usize)?);
        self.norms.set(slot as usize, norms)
    }

    /// Copies the point in the slot `from` to the slot `to`.
    pub fn copy(&mut self, from: u32, to: u32) -> Result<()> {
        self.rows.copy_record(from as usize, to as usize)?;
        self.codes.copy_record(from as usize, to as usize)?;
        self.norms.copy_record(from as usize, to as usize)
    }

    /// Moves the point in slot `order[i]` to slot `i`. `order` names each slot once.
    pub fn reorder(&mut self, order: &[u32]) -> Result<()> {
        let threads = threads::for_bytes(self.len() * self.rows.width() * size_of::<f32>());
        let Self { rows, codes, norms, .. } = self;
        let (mut rows_moved, mut codes_moved) = (Ok(()), Ok(()));
        let jobs: [&mut (dyn FnMut() + Send); 2] =
            [&mut || rows_moved = permute(rows, order), &mut || {
                codes_moved = permute(codes, order).and_then(|()| permute(norms, order))
            }];
        threads::for_each(threads, jobs.into_iter(), |job| job());
        rows_moved.and(codes_moved)
    }

    /// A copy of the points in `slots`, numbered from 0.
    pub fn subset(&self, slots: &[u32]) -> Result<Self> {
        let mut subset = Self::new(self.frame.clone(), Paged::new(self.rows.width()));
        subset.reserve(slots.len())?;
        for &slot in slots {
            subset.rows.extend(self.row(slot), 1)?;
            subset.codes.extend(self.codes.get(slot as usize), 1)?;
            subset.norms.extend(self.norms.get(slot as usize), 1)?;
        }
        Ok(subset)
    }
}

fn encode_row(frame: &Frame, row: &[f32], rotated: &mut Rotated, code: &mut [u8]) -> Norms {
    dispatch!(simd => frame.encode(simd, (row, frame.factor(simd, row), true), rotated, code))
}

/// Makes record `order[i]` of `array` its record `i`, by following each cycle of `order`.
fn permute<T: Pod>(array: &mut Paged<T>, order: &[u32]) -> Result<()> {
    let width = array.width();
    let mut pages = array.pages_mut(0..order.len().div_ceil(PAGE))?;
    let within_page = |record: usize| record % PAGE * width..(record % PAGE + 1) * width;
    let mut is_placed = vec![false; order.len()];
    let (mut first, mut moving) = (Vec::new(), Vec::new());
    for start in 0..order.len() {
        if is_placed[start] {
            continue;
        }
        pages[start / PAGE][within_page(start)].clone_into(&mut first);
        let mut to = start;
        while order[to] as usize != start {
            let from = order[to] as usize;
            let later = order[order[from] as usize] as usize;
            prefetch_all(&pages[later / PAGE][within_page(later)]);
            pages[from / PAGE][within_page(from)].clone_into(&mut moving);
            pages[to / PAGE][within_page(to)].copy_from_slice(&moving);
            is_placed[to] = true;
            to = from;
        }
        pages[to / PAGE][within_page(to)].copy_from_slice(&first);
        is_placed[to] = true;
    }
    Ok(())
}
