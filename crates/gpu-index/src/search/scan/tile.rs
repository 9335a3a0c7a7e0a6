//! The next rows of a scan, gathered so that its loops need not care which are allowed.

use std::ops::Range;
use std::ptr::slice_from_raw_parts;

use super::bounds::Bounds;
use crate::driver::cpu::simd::prefetch_all;
use crate::ops::store::filter::Allowed;
use crate::ops::store::pages::PAGE;
use crate::space::{Norms, Points};

/// Of scattered rows: few enough to stay in the first-level cache, and enough that most of their codes can
/// be fetched ahead.
const SCATTERED_ROWS: usize = 384;
/// Of dense ones: so few that gathering them does not hold up the stream of codes from memory.
const DENSE_ROWS: usize = 64;
/// How many pages ahead the norms of dense rows are fetched.
const NORMS_LEAD: usize = 6;
/// The most rows that a loop takes at a time.
const PADDING: usize = 16;

/// All but `slots` are padded to a multiple of [`PADDING`], with rows that pass for no query.
#[derive(Default)]
pub struct Tile<'a> {
    /// Whether it has most of the rows of its pages, so that the next codes follow these in memory.
    pub is_dense: bool,
    pub slots: Vec<u32>,
    pub codes: Vec<&'a [u8]>,
    pub norms: Vec<Norms>,
    /// The rows' terms in the test of [`scan`](super).
    pub step: Vec<f32>,
    pub u: Vec<f32>,
    pub v: Vec<f32>,
}

impl<'a> Tile<'a> {
    /// Takes the allowed rows of the first of `pages`, and leaves the other pages.
    #[inline(always)]
    pub fn fill(
        &mut self,
        points: &'a Points,
        allowed: Option<&Allowed>,
        pages: &mut Range<usize>,
        bounds: Bounds,
    ) {
        let Self { is_dense, slots, codes, norms, step, u, v } = self;
        let (len, first_page) = (points.codes.width(), pages.start);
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
            let all = || u32::MAX >> (first + PAGE).saturating_sub(points.len());
            let mut wanted = allowed.map_or_else(all, |allowed| allowed.of_page(page));
            let (page_codes, page_norms) = (points.codes.page(page), points.norms.page(page));
            if wanted.count_ones() > PAGE as u32 / 4 {
                prefetch_all(slice_from_raw_parts(
                    page_norms.as_ptr().wrapping_add(NORMS_LEAD * PAGE),
                    PAGE,
                ));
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
        for terms in [&mut *step, u, v] {
            terms.resize(padded, 0.0);
        }
        for (((norms, step), u), v) in norms.iter().zip(step).zip(u).zip(&mut *v) {
            *step = norms.step;
            [*u, *v] = bounds.row_terms(*norms);
        }
        v[slots.len()..].fill(f32::NAN);
    }
}
