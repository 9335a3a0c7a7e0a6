//! Screens rows by their one-byte codes, under the error bound of [`codes`](super::codes).
//!
//! A panel of rows stays in the first-level cache while the queries pass over it, a bundle at a time. For
//! a batch that makes the most of the multipliers. One query is a bundle by itself, and then the rows'
//! codes are simply read once, in order.
//!
//! The bound is wide, so many pairs pass only because of it. Their exact distances are deferred: by the
//! time they are looked at again, the query's limit has tightened and rules most of them out.

use std::ops::Range;

use super::allowed::ones;
use super::codes::{CodedQueries, Encoder, PANEL, Terms, groups, panel_len};
use super::cpu::Corpus;
use super::screen::{lanes, load};
use super::task::{MIN_SCREENED, Task};
use crate::driver::internal::Aligned;
use crate::driver::internal::bytes::{Dot, dispatch_dot};
use crate::driver::internal::simd::{Bytes, prefetch};
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, SimdInt, SimdMask, registers};
use crate::driver::internal::threads::chunk_ranges;
use crate::error::Result;
use crate::store::bits::set_bits;

/// The most that [`Dot::add_two`] takes.
const MAX_QUERY_CODE: i8 = 64;
/// Deferred pairs are looked at again once there are this many per hit, or `MAX_DEFERRED` in all.
const DEFERRED_PER_HIT: usize = 32;
const MAX_DEFERRED: usize = 1 << 17;
/// An exact distance costs what the bytes save on about this many pairs.
const PAIRS_PER_MISS: usize = 32;
/// How far ahead of a scan its codes are asked for.
const PREFETCH_BYTES: usize = 2048;

/// A pair that passed the screen only because of the error bound.
struct DeferredPair {
    row: usize,
    query: u32,
    score: f32,
}

struct ByteScreen<'t, 'a> {
    task: &'t mut Task<'a>,
    limits: Vec<f32>,
    deferred: Vec<DeferredPair>,
    /// The exact distances that were computed for nothing.
    misses: usize,
}

impl Task<'_> {
    /// Stops early, leaving the rest in `self.rows`, if the codes prove too coarse for the data, as in
    /// tight clusters.
    pub(super) fn screen_in_bytes(&mut self) -> Result<()> {
        let has_few_queries = self.queries.len < MIN_SCREENED;
        let mut byte_screen =
            ByteScreen { task: self, limits: Vec::new(), deferred: Vec::new(), misses: 0 };
        dispatch_dot!((simd, dot) => byte_screen.run_in_shape(simd, dot, has_few_queries))
    }
}

impl ByteScreen<'_, '_> {
    /// Chooses the tile's shape, in queries and in vectors of rows, to suit the registers.
    #[inline(always)]
    fn run_in_shape<S: Simd>(
        &mut self,
        simd: S,
        dot: impl Dot<S>,
        has_few_queries: bool,
    ) -> Result<()> {
        if has_few_queries {
            if const { S::f32s::LEN == 16 } {
                self.run::<S, 1, 2>(simd, dot)
            } else {
                self.run::<S, 1, 4>(simd, dot)
            }
        } else if const { registers::<S>() == 32 } {
            self.run::<S, 8, 2>(simd, dot)
        } else {
            self.run::<S, 4, 2>(simd, dot)
        }
    }

    #[inline(always)]
    fn run<S: Simd, const QUERIES: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        dot: impl Dot<S>,
    ) -> Result<()> {
        let Corpus { base, screen, centre, codes, allowed, .. } = self.task.corpus;
        let coded = self.code_queries(QUERIES);
        let bundles = coded.words.as_chunks::<QUERIES>().0.chunks_exact(1 + groups(base.dim));
        let mut encoder = Encoder::new(screen, centre);
        let mut own_bytes = Aligned::zeroed(if codes.is_some() { 0 } else { panel_len(base.dim) })?;
        let mut own_terms = Terms::default();

        let all = self.task.rows.clone();
        for rows in chunk_ranges(all.clone(), PANEL) {
            let panel = rows.start / PANEL;
            let wanted = allowed.map_or(ones(rows.len()), |allowed| allowed.panels[panel]);
            let (bytes, terms) = match codes {
                _ if wanted == 0 => continue,
                Some(codes) => codes.panel(panel),
                None => {
                    encoder.panel(base, rows.clone(), &mut own_bytes, &mut own_terms);
                    (&own_bytes[..], &own_terms)
                }
            };
            for (first, words) in (0..).step_by(QUERIES).zip(bundles.clone()) {
                for lane in (0..PANEL).step_by(VECTORS * lanes(simd)) {
                    let sums = products::<S, QUERIES, VECTORS>(simd, dot, bytes, lane, words);
                    for (query, sums) in (first..).zip(sums) {
                        let scores = bounds(simd, sums, coded.factors[query], terms, lane);
                        let passed = passes(simd, scores, self.limits[query]) << lane & wanted;
                        if passed != 0 {
                            let mut stored = [0.0; PANEL];
                            for (at, scores) in (lane..).step_by(lanes(simd)).zip(scores) {
                                scores.store_slice(&mut stored[at..][..lanes(simd)]);
                            }
                            self.examine(&coded, query, rows.start, terms, passed, &stored)?;
                        }
                    }
                }
            }
            if QUERIES > 1 && self.is_too_coarse(all.start..rows.end) {
                self.task.rows.start = rows.end;
                return self.flush_deferred(&coded);
            }
        }
        self.task.rows.start = all.end;
        self.flush_deferred(&coded)
    }

    fn code_queries(&mut self, bundle: usize) -> CodedQueries {
        let Corpus { screen, centre, .. } = self.task.corpus;
        let coded = CodedQueries::new(self.task.queries, screen, centre, MAX_QUERY_CODE, bundle);
        self.limits = vec![f32::NEG_INFINITY; self.task.queries.len];
        // No score reaches NaN, so nothing passes for the padding.
        self.limits.resize(coded.squares.len(), f32::NAN);
        coded
    }

    /// For each row of a panel that passed for `query`, computes the exact distance now or defers it.
    #[inline(never)]
    fn examine(
        &mut self,
        coded: &CodedQueries,
        query: usize,
        first_row: usize,
        [_, lengths, errors, _]: &Terms,
        passed: u32,
        scores: &[f32; PANEL],
    ) -> Result<()> {
        let [_, length, error, _] = coded.factors[query];
        for lane in set_bits(passed) {
            let row = first_row + lane;
            let score = scores[lane];
            if score - (error * lengths[lane] + length * errors[lane]) >= self.limits[query] {
                self.offer(coded, query, row)?;
            } else {
                self.deferred.push(DeferredPair { row, query: query as u32, score });
            }
        }
        if self.deferred.len() >= MAX_DEFERRED.min(DEFERRED_PER_HIT * self.task.hits.len()) {
            self.trim_deferred(coded)?;
        }
        Ok(())
    }

    /// Drops the deferred pairs that are now ruled out. If that frees too little, computes the distances
    /// of the rest.
    fn trim_deferred(&mut self, coded: &CodedQueries) -> Result<()> {
        let before = self.deferred.len();
        self.deferred.retain(|pair| pair.score >= self.limits[pair.query as usize]);
        if self.deferred.len() > before / 4 * 3 { self.flush_deferred(coded) } else { Ok(()) }
    }

    fn flush_deferred(&mut self, coded: &CodedQueries) -> Result<()> {
        for DeferredPair { row, query, score } in std::mem::take(&mut self.deferred) {
            if score >= self.limits[query as usize] {
                self.offer(coded, query as usize, row)?;
            }
        }
        Ok(())
    }

    fn offer(&mut self, coded: &CodedQueries, query: usize, row: usize) -> Result<()> {
        if self.task.offer(query, row)? {
            self.limits[query] = self.task.limit(query, coded.squares[query]);
        } else {
            self.misses += 1;
        }
        Ok(())
    }

    /// Whether the screen in `f32` would have been quicker on the rows `seen`. At the start, while the
    /// limits are loose, any screen lets much through.
    #[inline]
    fn is_too_coarse(&self, seen: Range<usize>) -> bool {
        let pairs = seen.len().saturating_mul(self.task.queries.len);
        self.misses > pairs / PAIRS_PER_MISS + DEFERRED_PER_HIT * self.task.hits.len()
    }
}

/// The products of a bundle's codes with those of a panel's rows, from `lane` on.
#[inline(always)]
fn products<S: Simd, const QUERIES: usize, const VECTORS: usize>(
    simd: S,
    dot: impl Dot<S>,
    panel: &[u8],
    lane: usize,
    words: &[[i32; QUERIES]],
) -> [[S::i32s; VECTORS]; QUERIES] {
    let width = S::u8s::LEN;
    let mut sums = [[S::i32s::splat(simd, 0); VECTORS]; QUERIES];
    for (sums, &start) in sums.iter_mut().zip(&words[0]) {
        *sums = [S::i32s::splat(simd, start); VECTORS];
    }
    let pairs = panel.as_chunks::<{ 4 * PANEL }>().0.as_chunks::<2>().0;
    for (pair, words) in pairs.iter().zip(words[1..].as_chunks::<2>().0) {
        if QUERIES == 1 {
            for line in (0..size_of_val(pair)).step_by(64) {
                prefetch(pair.as_ptr().wrapping_byte_add(PREFETCH_BYTES + line));
            }
        }
        let mut rows = [[S::u8s::splat(simd, 0); 2]; VECTORS];
        for (vector, rows) in rows.iter_mut().enumerate() {
            for (row, group) in rows.iter_mut().zip(pair) {
                *row = S::u8s::from_slice(simd, &group[4 * lane + vector * width..][..width]);
            }
        }
        for (query, sums) in sums.iter_mut().enumerate() {
            let first = S::i32s::splat(simd, words[0][query]).bitcast();
            let second = S::i32s::splat(simd, words[1][query]).bitcast();
            for (sum, rows) in sums.iter_mut().zip(rows) {
                *sum = dot.add_two(*sum, rows, [first, second]);
            }
        }
    }
    sums
}

/// Upper bounds on the left side of the screen's test, for one query.
#[inline(always)]
fn bounds<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: [S::i32s; VECTORS],
    [step, length, error, weight]: [f32; 4],
    [steps, lengths, errors, biases]: &Terms,
    lane: usize,
) -> [S::f32s; VECTORS] {
    let mut scores = [S::f32s::splat(simd, 0.0); VECTORS];
    for (vector, (score, sum)) in scores.iter_mut().zip(sums).enumerate() {
        let at = lane + vector * lanes(simd);
        let rest = load(simd, &errors[at..]).mul_add(length, load(simd, &biases[at..]) * weight);
        let rest = load(simd, &lengths[at..]).mul_add(error, rest);
        *score = (sum.to_float::<S::f32s>() * load(simd, &steps[at..])).mul_add(step, rest);
    }
    scores
}

/// A bit for each score that reaches `limit`.
#[inline(always)]
fn passes<S: Simd, const VECTORS: usize>(simd: S, scores: [S::f32s; VECTORS], limit: f32) -> u32 {
    let mut passed = 0;
    for (vector, scores) in scores.into_iter().enumerate() {
        passed |= (scores.simd_ge(limit).to_bitmask() as u32) << (vector * lanes(simd));
    }
    passed
}
