//! The next rows of a scan, in a form in which its loops need not care which are allowed.

use std::ops::Range;
use std::ptr::slice_from_raw_parts;

use crate::driver::internal::simd::prefetch_all;
use crate::ops::store::filter::Allowed;
use crate::ops::store::pages::PAGE;
use crate::space::{Norms, Points};

/// A tile's size when the rows are scattered: small enough for the first-level cache, and large enough
/// that most of their codes can be prefetched.
const SCATTERED_ROWS: usize = 384;
/// Its size when they are dense: so small that gathering them does not stall the stream of codes from
/// memory.
const DENSE_ROWS: usize = 64;
/// How many pages ahead the norms of dense rows are fetched.
const NORMS_LEAD: usize = 6;
/// The most rows that a loop takes at a time.
const PADDING: usize = 16;
/// Gathering a row takes as long as reading this many bytes of codes.
const GATHERING_BYTES: usize = 128;

/// Some rows, of which some are to be searched.
pub trait Tile {
    /// The rows' norms, padded to a multiple of [`PADDING`]. There is a code for each.
    fn norms(&self) -> &[Norms];

    fn slot(&self, position: usize) -> u32;

    /// A bit for each of the next [`PADDING`] rows from `first` on that is to be searched.
    fn wanted(&self, first: usize) -> u32;

    /// The codes of four rows.
    fn four(&self, first: usize) -> [&[u8]; 4];

    /// Whether to fetch the codes at `position` by their addresses, and not as what follows in memory.
    fn is_scattered_at(&self, position: usize) -> bool;
}

/// The rows of `page` that are allowed, a bit for each.
#[inline(always)]
fn wanted_rows(points: &Points, allowed: Option<&Allowed>, page: usize) -> u32 {
    let all = || u32::MAX >> ((page + 1) * PAGE).saturating_sub(points.len());
    allowed.map_or_else(all, |allowed| allowed.of_page(page))
}

#[inline(always)]
fn prefetch_later_norms(page: &[Norms]) {
    prefetch_all(slice_from_raw_parts(page.as_ptr().wrapping_add(NORMS_LEAD * PAGE), PAGE));
}

/// A page, read where it lies.
pub struct Page<'a> {
    first_slot: u32,
    code_len: usize,
    codes: &'a [u8],
    norms: &'a [Norms],
    wanted: u32,
}

impl<'a> Page<'a> {
    /// Returns `None` if so few of the page's rows are allowed that it is quicker to gather them.
    #[inline(always)]
    pub fn new(points: &'a Points, allowed: Option<&Allowed>, page: usize) -> Option<Self> {
        let wanted = wanted_rows(points, allowed, page);
        let code_len = points.codes.width();
        if wanted.count_ones() as usize * (code_len + GATHERING_BYTES) < PAGE * code_len {
            return None;
        }
        let norms = &points.norms.page(page)[..PAGE];
        prefetch_later_norms(norms);
        let first_slot = (page * PAGE) as u32;
        let codes = points.codes.page(page);
        Some(Self { first_slot, code_len, codes, norms, wanted })
    }
}

impl Tile for Page<'_> {
    #[inline(always)]
    fn norms(&self) -> &[Norms] {
        self.norms
    }

    #[inline(always)]
    fn slot(&self, position: usize) -> u32 {
        self.first_slot + position as u32
    }

    #[inline(always)]
    fn wanted(&self, first: usize) -> u32 {
        self.wanted >> first
    }

    #[inline(always)]
    fn four(&self, first: usize) -> [&[u8]; 4] {
        let len = self.code_len;
        let (a, rest) = self.codes[first * len..].split_at(len);
        let (b, rest) = rest.split_at(len);
        let (c, rest) = rest.split_at(len);
        [a, b, c, &rest[..len]]
    }

    #[inline(always)]
    fn is_scattered_at(&self, _: usize) -> bool {
        false
    }
}

/// The allowed rows of several pages.
#[derive(Default)]
pub struct Gathered<'a> {
    /// Whether it has most of the rows of its pages, so that the next codes follow these in memory.
    is_dense: bool,
    pub slots: Vec<u32>,
    pub codes: Vec<&'a [u8]>,
    norms: Vec<Norms>,
}

impl Tile for Gathered<'_> {
    #[inline(always)]
    fn norms(&self) -> &[Norms] {
        &self.norms
    }

    #[inline(always)]
    fn slot(&self, position: usize) -> u32 {
        self.slots[position]
    }

    #[inline(always)]
    fn wanted(&self, first: usize) -> u32 {
        (1 << self.slots.len().saturating_sub(first).min(PADDING)) - 1
    }

    #[inline(always)]
    fn four(&self, first: usize) -> [&[u8]; 4] {
        self.codes[first..][..4].as_chunks().0[0]
    }

    #[inline(always)]
    fn is_scattered_at(&self, position: usize) -> bool {
        !self.is_dense && position < self.codes.len()
    }
}

impl<'a> Gathered<'a> {
    /// Takes the allowed rows of the first of `pages`, and leaves the other pages.
    #[inline(always)]
    pub fn fill(
        &mut self,
        points: &'a Points,
        allowed: Option<&Allowed>,
        pages: &mut Range<usize>,
    ) {
        let Self { is_dense, slots, codes, norms } = self;
        let len = points.codes.width();
        let first_page = pages.start;
        *is_dense = false;
        slots.clear();
        codes.clear();
        norms.clear();
        while slots.len() < SCATTERED_ROWS {
            *is_dense = 2 * slots.len() > (pages.start - first_page) * PAGE;
            if *is_dense && slots.len() >= DENSE_ROWS {
                break;
            }
            if let Some(allowed) = allowed {
                pages.start = allowed.next_page(pages.clone()).unwrap_or(pages.end);
            }
            let Some(page) = pages.next() else { break };
            let first = page * PAGE;
            let mut wanted = wanted_rows(points, allowed, page);
            let page_codes = points.codes.page(page);
            let page_norms = points.norms.page(page);
            if wanted.count_ones() > PAGE as u32 / 4 {
                prefetch_later_norms(page_norms);
            }
            if wanted == u32::MAX {
                slots.extend(first as u32..(first + PAGE) as u32);
                codes.extend((0..PAGE).map(|at| &page_codes[at * len..][..len]));
                norms.extend_from_slice(&page_norms[..PAGE]);
                continue;
            }
            while wanted != 0 {
                let at = wanted.trailing_zeros() as usize;
                wanted &= wanted - 1;
                slots.push((first + at) as u32);
                codes.push(&page_codes[at * len..][..len]);
                norms.push(page_norms[at]);
            }
        }

        let padded = slots.len().next_multiple_of(PADDING);
        codes.resize(padded, codes.last().copied().unwrap_or_default());
        norms.resize(padded, Norms::default());
    }
}
