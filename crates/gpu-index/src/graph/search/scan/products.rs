//! The inner loops of a scan: products of codes, tested while they are still in registers.
//!
//! For a few queries, a lane of the result is a row. For more it is a query, and each word of a row is
//! spread over the lanes. Either way the rows' codes are read as they lie.

use bytemuck::cast_slice;

use super::MAX_SCANNED_SINGLY;
use super::shortlist::Shortlists;
use super::tile::{Gathered, Tile};
use crate::driver::internal::bytes::Dot;
use crate::driver::internal::simd::*;
use crate::ops::store::bits::set_bits;
use crate::space::Code;
use crate::space::frame::{BIAS, CHUNK};

/// The most queries that are multiplied by a row at a time.
pub const GROUP_QUERIES: usize = 32;
/// The lanes of the widest vector.
const MAX_LANES: usize = 16;
/// How many bytes of codes are prefetched ahead.
const PREFETCH_BYTES: usize = 4096;

pub struct CodedQueries {
    /// The bytes in a code.
    len: usize,
    /// Each one's signed steps.
    steps: Vec<i8>,
    /// The initial value of each one's sums, which cancels the rows' bias.
    starts: Vec<i32>,
    /// For each group, words of its queries side by side: first their starts, and then each four steps.
    interleaved: Vec<Line>,
}

/// Words that lie in one line of the cache.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([i32; MAX_LANES]);

impl CodedQueries {
    pub fn new(len: usize) -> Self {
        Self { len, steps: Vec::new(), starts: Vec::new(), interleaved: Vec::new() }
    }

    pub fn push(&mut self, code: Code<'_>) {
        self.steps.extend(code.bytes.iter().map(|byte| byte.wrapping_sub(BIAS).cast_signed()));
        self.starts.push(code.norms.sum.wrapping_mul(-i32::from(BIAS)));
    }

    /// Has `lists` examine each pair of a query and a row of `tile` that passes the test.
    #[inline(always)]
    pub fn score<S: Simd>(
        &mut self,
        tokens: (S, impl Dot<S>),
        tile: &Gathered<'_>,
        lists: &mut Shortlists,
    ) {
        // The tile's shape, in rows and in vectors of queries, suits the registers.
        match self.starts.len() {
            ..=MAX_SCANNED_SINGLY => self.singly(tokens, tile, lists),
            queries if queries <= S::i32s::LEN => self.together::<S, 8, 1>(tokens, tile, lists),
            _ if const { registers::<S>() == 32 } => self.together::<S, 8, 2>(tokens, tile, lists),
            _ => self.together::<S, 4, 2>(tokens, tile, lists),
        }
    }

    /// As [`score`](Self::score), with each query by itself.
    #[inline(always)]
    pub fn singly<S: Simd>(
        &self,
        (simd, dot): (S, impl Dot<S>),
        tile: &impl Tile,
        lists: &mut Shortlists,
    ) {
        let lanes = S::i32s::LEN;
        let lead = (PREFETCH_BYTES / self.len).max(4);
        let norms = tile.norms();
        let bounds = lists.bounds;
        for (query, &start) in self.starts.iter().enumerate() {
            let steps = &self.steps[query * self.len..][..self.len];
            let mut terms = lists.terms_of(query);
            for first in (0..norms.len()).step_by(lanes) {
                let mut sums = [S::i32s::splat(simd, 0); MAX_LANES / 4];
                for (sum, at) in sums.iter_mut().zip((first..first + lanes).step_by(4)) {
                    let rows = tile.four(at);
                    let (later, offset) = if tile.is_scattered_at(at + lead + 3) {
                        (tile.four(at + lead), 0)
                    } else {
                        (rows, PREFETCH_BYTES)
                    };
                    *sum = products_of_four(simd, dot, steps, &rows, (&later, offset));
                }
                let mut count = lanes / 4;
                while count > 1 {
                    count /= 2;
                    for at in 0..count {
                        sums[at] = add_pairs::<S>(sums[2 * at], sums[2 * at + 1]);
                    }
                }

                let [scale, a, b, limit] = terms;
                let [step, u, v] = bounds.row_terms(simd, &norms[first..]);
                let products = (sums[0] + start).to_float::<S::f32s>() * (step * scale);
                let sides = u.mul_add(a, v.mul_add(b, products));
                let passed = sides.simd_ge(limit).to_bitmask() as u32;
                if passed != 0 {
                    let mut stored = [0.0; MAX_LANES];
                    products.store_slice(&mut stored[..lanes]);
                    for lane in set_bits(passed & tile.wanted(first)) {
                        lists.examine(
                            query,
                            tile.slot(first + lane),
                            norms[first + lane],
                            stored[lane],
                        );
                    }
                    terms = lists.terms_of(query);
                }
            }
        }
    }

    /// Lays the queries side by side, in groups of `width`.
    fn pack(&mut self, width: usize) {
        let each = 1 + self.len / 4;
        let words = self.starts.len().next_multiple_of(width) * each;
        self.interleaved.resize(words.div_ceil(MAX_LANES), Line([0; MAX_LANES]));
        let packed: &mut [i32] = bytemuck::cast_slice_mut(&mut self.interleaved);
        for (query, (steps, &start)) in self.steps.chunks(self.len).zip(&self.starts).enumerate() {
            let words = steps.as_chunks::<4>().0.iter().map(|&four| bytemuck::cast(four));
            let group = packed[query / width * width * each..].chunks_mut(width);
            group
                .zip([start].into_iter().chain(words))
                .for_each(|(side, word)| side[query % width] = word);
        }
    }

    #[inline(always)]
    fn together<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        (simd, dot): (S, impl Dot<S>),
        tile: &Gathered<'_>,
        lists: &mut Shortlists,
    ) {
        let lanes = S::i32s::LEN;
        let lead = (PREFETCH_BYTES / self.len).max(ROWS);
        if self.interleaved.is_empty() {
            self.pack(VECTORS * lanes);
        }
        let groups = cast_slice::<_, i32>(&self.interleaved)
            .chunks_exact(VECTORS * lanes * (1 + self.len / 4));
        let mut terms = [[0.0; MAX_LANES]; 3];
        for first in (0..tile.slots.len()).step_by(ROWS) {
            if first % MAX_LANES == 0 {
                for at in (0..MAX_LANES).step_by(lanes) {
                    let next = lists.bounds.row_terms(simd, &tile.norms()[first + at..]);
                    for (terms, next) in terms.iter_mut().zip(next) {
                        next.store_slice(&mut terms[at..][..lanes]);
                    }
                }
            }
            let codes = &tile.codes[first..][..ROWS];
            let at = first % MAX_LANES;
            let step = &terms[0][at..][..ROWS];
            let u = &terms[1][at..][..ROWS];
            let v = &terms[2][at..][..ROWS];
            let later = if tile.is_scattered_at(first + lead + ROWS - 1) {
                (&tile.codes[first + lead..][..ROWS], 0)
            } else {
                (codes, lead * self.len)
            };
            for (group, words) in groups.clone().enumerate() {
                let sums = products_of_group::<S, ROWS, VECTORS>(
                    simd,
                    dot,
                    words,
                    codes,
                    (group == 0).then_some(later),
                );
                let queries = (group * VECTORS * lanes..).step_by(lanes);
                for (vector, query) in (0..VECTORS).zip(queries) {
                    let [scale, a, b, limit] = &lists.terms;
                    let scale = load(simd, scale, query);
                    let limit = load(simd, limit, query);
                    let (a, b) = (load(simd, a, query), load(simd, b, query));
                    let (mut products, mut sides) = ([scale; ROWS], [scale; ROWS]);
                    let mut any = S::mask32s::splat(simd, false);
                    for row in 0..ROWS {
                        products[row] =
                            sums[row][vector].to_float::<S::f32s>() * (scale * step[row]);
                        sides[row] = a.mul_add(u[row], b.mul_add(v[row], products[row]));
                        any |= sides[row].simd_ge(limit);
                    }
                    if any.any_true() {
                        let mut stored = [[0.0; MAX_LANES]; ROWS];
                        let mut passed = [0; ROWS];
                        for row in 0..ROWS {
                            products[row].store_slice(&mut stored[row][..lanes]);
                            passed[row] = sides[row].simd_ge(limit).to_bitmask() as u32;
                        }
                        examine_all(lists, tile, [query, first], &passed, &stored);
                    }
                }
            }
        }
    }
}

/// Examines the pairs that have a bit in `passed`: for each row from `first` on, the queries from `query` on.
#[inline(never)]
fn examine_all(
    lists: &mut Shortlists,
    tile: &Gathered<'_>,
    [query, first]: [usize; 2],
    passed: &[u32],
    products: &[[f32; MAX_LANES]],
) {
    for ((row, &passed), products) in (first..tile.slots.len()).zip(passed).zip(products) {
        for lane in set_bits(passed) {
            lists.examine(query + lane, tile.slots[row], tile.norms()[row], products[lane]);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], first: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[first..][..S::f32s::LEN])
}

/// The sums of neighbouring lanes: first those of `a`, and then those of `b`.
#[inline(always)]
fn add_pairs<S: Simd>(a: S::i32s, b: S::i32s) -> S::i32s {
    let (even, odd) = a.deinterleave(b);
    even + odd
}

/// A query's products with four `rows`, each as parts in a quarter of the lanes. It fetches what
/// lies `offset` bytes after the `later` rows.
#[inline(always)]
fn products_of_four<S: Simd>(
    simd: S,
    dot: impl Dot<S>,
    steps: &[i8],
    rows: &[&[u8]; 4],
    (later, offset): (&[&[u8]; 4], usize),
) -> S::i32s {
    let steps = steps.as_chunks::<CHUNK>().0;
    let lanes = S::u8s::LEN;
    let mut sums = [S::i32s::splat(simd, 0); 4];
    let mut chunks = [&[][..]; 4];
    for row in 0..4 {
        chunks[row] = &rows[row].as_chunks::<CHUNK>().0[..steps.len()];
    }
    for (at, steps) in steps.iter().enumerate() {
        for row in 0..4 {
            prefetch(later[row].as_ptr().wrapping_add(offset + at * CHUNK));
            let code = &chunks[row][at];
            if lanes == CHUNK {
                sums[row] = dot.add(
                    sums[row],
                    S::u8s::from_slice(simd, code),
                    S::i8s::from_slice(simd, steps),
                );
                continue;
            }
            for (code, steps) in code.chunks_exact(2 * lanes).zip(steps.chunks_exact(2 * lanes)) {
                let code = [
                    S::u8s::from_slice(simd, &code[..lanes]),
                    S::u8s::from_slice(simd, &code[lanes..]),
                ];
                let steps = [
                    S::i8s::from_slice(simd, &steps[..lanes]),
                    S::i8s::from_slice(simd, &steps[lanes..]),
                ];
                sums[row] = dot.add_two(sums[row], code, steps);
            }
        }
    }
    add_pairs::<S>(add_pairs::<S>(sums[0], sums[1]), add_pairs::<S>(sums[2], sums[3]))
}

/// The products of a group of queries, side by side, with `ROWS` `codes`. It fetches as
/// [`products_of_four`] does.
#[inline(always)]
fn products_of_group<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    dot: impl Dot<S>,
    words: &[i32],
    codes: &[&[u8]],
    later: Option<(&[&[u8]], usize)>,
) -> [[S::i32s; VECTORS]; ROWS] {
    let lanes = S::i32s::LEN;
    let width = VECTORS * S::i32s::LEN;
    let (starts, words) = words.split_at(width);
    let steps = words.len() / (2 * width);
    let mut sums = [[S::i32s::splat(simd, 0); VECTORS]; ROWS];
    let mut rows: [&[[[u8; 4]; 2]]; ROWS] = [&[]; ROWS];
    for row in 0..ROWS {
        rows[row] = &codes[row].as_chunks().0.as_chunks().0[..steps];
        for vector in 0..VECTORS {
            sums[row][vector] = S::i32s::from_slice(simd, &starts[vector * lanes..][..lanes]);
        }
    }
    for (step, words) in (0..steps).zip(words.chunks_exact(2 * width)) {
        // A chunk takes eight steps, which is one for each row or more.
        if let Some((later, offset)) = later {
            prefetch(later[step % ROWS].as_ptr().wrapping_add(offset + step / 8 * CHUNK));
        }
        let mut queries = [[S::i8s::splat(simd, 0); 2]; VECTORS];
        for (vector, queries) in queries.iter_mut().enumerate() {
            for (half, query) in queries.iter_mut().enumerate() {
                *query =
                    S::i32s::from_slice(simd, &words[half * width + vector * lanes..][..lanes])
                        .bitcast();
            }
        }
        for (sums, row) in sums.iter_mut().zip(rows) {
            let first = S::i32s::splat(simd, i32::from_ne_bytes(row[step][0])).bitcast();
            let second = S::i32s::splat(simd, i32::from_ne_bytes(row[step][1])).bitcast();
            for (sum, queries) in sums.iter_mut().zip(queries) {
                *sum = dot.add_two(*sum, [first, second], queries);
            }
        }
    }
    sums
}
