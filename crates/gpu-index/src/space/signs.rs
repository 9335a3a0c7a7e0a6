//! One-bit quantisation of a residual from a known point, which both indexes use (RaBitQ, arXiv
//! 2405.12497).
//!
//! For a residual `r` with signs `b`, and any `v`, `⟨v, r⟩ ≈ f·⟨v, b⟩` with `f = ‖r‖² / ‖r‖₁`. The error grows
//! with `‖v‖`, so for a distance `v` is the query less the point `c` that `r` starts from. The score of
//! `c + r` is then that of `c` plus `‖r‖² + 2f·⟨c, b⟩ − 2f·⟨q, b⟩`. Only the last term depends on the query,
//! and it is a sum of lookups in tables of 16 bytes: one shuffle instruction does 32 of them.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::driver::internal::simd::*;

/// The residuals whose bits are interleaved. Each eight coordinates have a byte for each of them.
pub const LANES: usize = 32;

/// Which of those bytes belongs to the residual `lane`. It is the order in which the sums come out.
#[inline(always)]
pub const fn byte_offset(lane: usize) -> usize {
    lane % 8 * 4 + lane / 8
}

/// Quantises a residual, sixteen coordinates at a time.
pub struct Quantiser<S: Simd> {
    square: f32x16<S>,
    length: f32x16<S>,
    start_rising: f32x16<S>,
}

/// The scalars that are stored with a residual's bits.
pub struct ResidualTerms {
    /// `‖r‖²`.
    pub square: f32,
    /// `2f`.
    pub slope: f32,
    /// `⟨c, b⟩`.
    pub start_product: f32,
}

impl<S: Simd> Quantiser<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = f32x16::splat(simd, 0.0);
        Self { square: zero, length: zero, start_rising: zero }
    }

    /// The signs of the next sixteen coordinates of the `residual` from `start`.
    #[inline(always)]
    pub fn add(&mut self, simd: S, start: f32x16<S>, residual: f32x16<S>) -> [u8; 2] {
        let rises = residual.simd_gt(0.0);
        self.square = residual.mul_add(residual, self.square);
        self.length += residual.abs();
        self.start_rising += rises.select(start, f32x16::splat(simd, 0.0));
        (rises.to_bitmask() as u16).to_le_bytes()
    }

    /// `start_sum` is the sum of all that `add` was given as the start.
    #[inline(always)]
    pub fn finish(self, start_sum: f32x16<S>) -> ResidualTerms {
        let square = self.square.reduce_sum();
        let slope = 2.0 * square / self.length.reduce_sum().max(f32::MIN_POSITIVE);
        ResidualTerms {
            square,
            slope,
            start_product: (self.start_rising * 2.0 - start_sum).reduce_sum(),
        }
    }
}

/// For each four coordinates of a query, the sum of each subset of them.
#[derive(Debug, Default)]
pub struct Tables {
    /// In steps, and raised so that the least is 0.
    pub sums: Vec<[u32; 4]>,
    /// `⟨q, b⟩` is `gain` times the total of the lookups, less `bias`.
    pub gain: f32,
    pub bias: f32,
}

impl Tables {
    /// All of them add up in 16 bits, with room for half a step of rounding in each coordinate.
    const MAX_TOTAL: f32 = 32_000.0;

    /// Builds the tables for `query`, scaled so that `lookups` entries, 2 or 4, add up in a byte. Fewer
    /// are more precise, and more are quicker.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, query: &[f32], lookups: usize) {
        // Rounding four coordinates can add two steps.
        let max_entry = (256 / lookups - 3) as f32;
        let query = query.as_chunks::<64>().0;
        let (mut largest, mut total) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for chunk in query {
            let [a, b, c, d] = fours(simd, chunk);
            let range = a.abs() + b.abs() + c.abs() + d.abs();
            largest = largest.max(range);
            total += range;
        }
        let step = (largest.reduce_max() / max_entry)
            .max(total.reduce_sum() / Self::MAX_TOTAL)
            .max(f32::MIN_POSITIVE);

        self.sums.resize(query.len() * 16, [0; 4]);
        let mut total = i32x16::splat(simd, 0);
        for (chunk, tables) in query.iter().zip(self.sums.as_chunks_mut::<16>().0) {
            let mut steps = [i32x16::splat(simd, 0); 4];
            let mut raise = i32x16::splat(simd, 0);
            for (steps, values) in steps.iter_mut().zip(fours(simd, chunk)) {
                *steps = (values * step.recip()).round_ties_even().to_int();
                raise -= steps.min(0);
                total += steps.abs();
            }
            // A word holds four entries. Borrows between its bytes cancel, as each ends up in range.
            let first = raise * 0x0101_0101 + steps[0] * 0x0100_0100 + steps[1] * 0x0101_0000;
            let (third, fourth) = (steps[2] * 0x0101_0101, steps[3] * 0x0101_0101);
            let (a, b) = first.interleave(first + fourth);
            let (c, d) = (first + third).interleave(first + third + fourth);
            let ((a, c), (b, d)) = (a.interleave(c), b.interleave(d));
            for (words, tables) in [a, c, b, d].iter().zip(tables.as_chunks_mut::<4>().0) {
                words.store_slice(cast_slice_mut(tables));
            }
        }
        self.gain = 2.0 * step;
        self.bias = total.reduce_sum() as f32 * step;
    }

    /// `⟨q, b⟩` for each of [`LANES`] residuals and each of the `queries`, which were filled for this many `LOOKUPS`.
    ///
    /// It fetches the bits that are read `next` as it goes: asking for all of those at once would stall.
    #[inline(always)]
    pub fn products<S: Simd, const N: usize, const LOOKUPS: usize>(
        simd: S,
        queries: [&Self; N],
        bits: &[u8],
        next: &[u8],
    ) -> [[f32x8<S>; 4]; N] {
        let lines = bits.as_chunks::<LANES>().0.as_chunks::<2>().0;
        let mut tables = [&[][..]; N];
        for at in 0..N {
            tables[at] = &cast_slice::<_, [[u8; 16]; 4]>(&queries[at].sums)[..lines.len()];
        }
        let (mut both, mut odd) = ([u16x16::splat(simd, 0); N], [u16x16::splat(simd, 0); N]);
        for (line, (bits, next)) in
            lines.iter().zip(&next.as_chunks::<64>().0[..lines.len()]).enumerate()
        {
            prefetch(next);
            let ([a, b], [c, d]) = (nibbles(simd, &bits[0]), nibbles(simd, &bits[1]));
            for at in 0..N {
                let tables = &tables[at][line];
                let first = look_up(simd, &tables[0], a) + look_up(simd, &tables[1], b);
                let second = look_up(simd, &tables[2], c) + look_up(simd, &tables[3], d);
                let sums: &[u8x32<S>] =
                    if LOOKUPS == 4 { &[first + second] } else { &[first, second] };
                for sums in sums {
                    both[at] += sums.bitcast::<u16x16<S>>();
                    odd[at] += sums.bitcast::<u16x16<S>>() >> 8;
                }
            }
        }
        let mut products = [[f32x8::splat(simd, 0.0); 4]; N];
        for at in 0..N {
            let even = (both[at] - (odd[at] << 8)).bitcast::<u32x8<S>>();
            let odd = odd[at].bitcast::<u32x8<S>>();
            for (product, totals) in
                products[at].iter_mut().zip([even & 0xffff, odd & 0xffff, even >> 16, odd >> 16])
            {
                *product = totals.cast_signed().to_float::<f32x8<S>>() * queries[at].gain
                    - queries[at].bias;
            }
        }
        products
    }
}

/// The low and the high four bits of each byte.
#[inline(always)]
fn nibbles<S: Simd>(simd: S, bytes: &[u8; LANES]) -> [u8x32<S>; 2] {
    let bytes = u8x32::load_array_ref(simd, bytes);
    [bytes & 15, (bytes.bitcast::<u16x16<S>>() >> 4).bitcast::<u8x32<S>>() & 15]
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[u8; 16], nibbles: u8x32<S>) -> u8x32<S> {
    u8x32::block_splat(u8x16::load_array_ref(simd, table)).swizzle_dyn_within_blocks(nibbles)
}

/// The first, second, third and fourth of each four values.
#[inline(always)]
fn fours<S: Simd>(simd: S, chunk: &[f32; 64]) -> [f32x16<S>; 4] {
    let parts = chunk.as_chunks::<16>().0;
    let (a, b) = f32x16::load_array_ref(simd, &parts[0]).deinterleave(parts[1]);
    let (c, d) = f32x16::load_array_ref(simd, &parts[2]).deinterleave(parts[3]);
    let ((first, third), (second, fourth)) = (a.deinterleave(c), b.deinterleave(d));
    [first, second, third, fourth]
}
