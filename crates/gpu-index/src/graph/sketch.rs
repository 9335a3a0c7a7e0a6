//! Beside each node, a sketch of its links: one bit for each coordinate of the step to each neighbour.
//! From it a search estimates the scores of all 32 neighbours at once, without reading any of them
//! (RaBitQ, arXiv 2405.12497, laid out as in SymphonyQG, arXiv 2411.12229).
//!
//! For a step `r` with signs `b`, and any `v`, `⟨v, r⟩ ≈ f·⟨v, b⟩` with `f = ‖r‖² / ‖r‖₁`. The error
//! grows with `‖v‖`, so for a distance `v` is the query less the node `c`, and the neighbour's score is
//! the node's plus `‖r‖² + 2f·⟨c, b⟩ − 2f·⟨q, b⟩`. Only the last term depends on the query, and it is a
//! sum of lookups in tables of 16 bytes: one shuffle instruction does 32 of them.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{DEGREE, Links};
use crate::Metric;
use crate::driver::cpu::simd::*;
use crate::space::frame::{CHUNK, unpack};
use crate::space::{Points, Precision};

/// A sketch starts with each link's offset and then its slope, as `f32`.
const FACTORS: usize = 2 * DEGREE * size_of::<f32>();

/// The bytes of a sketch. After the factors, each eight coordinates have a byte for each link.
pub fn len(code_len: usize) -> usize {
    FACTORS + code_len / 8 * DEGREE
}

/// Sketches the `links` of `node`. `own` is scratch space.
pub fn encode(
    points: &Points,
    node: u32,
    links: &Links,
    own: &mut Vec<[[f32; 16]; 4]>,
    sketch: &mut [u8],
) {
    let (factors, bits) = sketch.split_at_mut(FACTORS);
    let (offsets, slopes) = cast_slice_mut::<_, f32>(factors).split_at_mut(DEGREE);
    let bits = bits.as_chunks_mut::<DEGREE>().0.as_chunks_mut::<{ CHUNK / 8 }>().0;
    // About this many bytes of the neighbours' codes are on their way at any time.
    let lead = (1024 / points.frame.code_len()).clamp(1, DEGREE);
    links[..lead].iter().for_each(|&link| points.prefetch(Precision::Codes, link));
    own.resize(bits.len(), [[0.0; 16]; 4]);
    dispatch!(simd => {
        let (code, zero) = (points.code(node), f32x16::splat(simd, 0.0));
        let mut own_sum = zero;
        for (chunk, own) in code.bytes.as_chunks().0.iter().zip(&mut *own) {
            for (quarter, own) in (0..).zip(own) {
                let values = unpack(simd, chunk, quarter) * code.norms.step;
                values.store_array(own);
                own_sum += values;
            }
        }
        for (index, &link) in links.iter().enumerate() {
            if let Some(&later) = links.get(index + lead) {
                points.prefetch(Precision::Codes, later);
            }
            // The order in which `Tables::estimate` finds its sums.
            let (place, other) = (index % 8 * 4 + index / 8, points.code(link));
            let (mut square, mut length, mut own_rising) = (zero, zero, zero);
            for ((from, to), bits) in own.iter().zip(other.bytes.as_chunks().0).zip(&mut *bits) {
                for quarter in 0..4 {
                    let from = f32x16::load_array_ref(simd, &from[quarter]);
                    let step = unpack(simd, to, quarter as u32).mul_sub(other.norms.step, from);
                    let rises = step.simd_gt(0.0);
                    square = step.mul_add(step, square);
                    length += step.abs();
                    own_rising += rises.select(from, zero);
                    let signs = (rises.to_bitmask() as u16).to_le_bytes();
                    [bits[2 * quarter][place], bits[2 * quarter + 1][place]] = signs;
                }
            }
            let square = square.reduce_sum();
            slopes[index] = 2.0 * square / length.reduce_sum().max(f32::MIN_POSITIVE);
            offsets[index] = match points.frame.metric {
                Metric::InnerProduct => 0.0,
                _ => square + slopes[index] * (own_rising * 2.0 - own_sum).reduce_sum(),
            };
        }
    });
}

/// For each four coordinates of a query, the sum of each subset of them.
#[derive(Debug, Default)]
pub struct Tables {
    /// In steps, and raised so that the least is 0.
    sums: Vec<[u32; 4]>,
    /// `⟨q, b⟩` is `gain` times the total of the lookups, less `bias`.
    gain: f32,
    bias: f32,
}

impl Tables {
    /// An entry is below 128 with rounding, so two add up in a byte.
    const MOST_ENTRY: f32 = 125.0;
    /// All of them add up in 16 bits, with room for half a step of rounding in each coordinate.
    const MOST_TOTAL: f32 = 32_000.0;

    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, query: &[f32]) {
        let query = query.as_chunks::<64>().0;
        let (mut largest, mut total) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for chunk in query {
            let [a, b, c, d] = fours(simd, chunk);
            let range = a.abs() + b.abs() + c.abs() + d.abs();
            (largest, total) = (largest.max(range), total + range);
        }
        let step = (largest.reduce_max() / Self::MOST_ENTRY)
            .max(total.reduce_sum() / Self::MOST_TOTAL)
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
        (self.gain, self.bias) = (2.0 * step, total.reduce_sum() as f32 * step);
    }

    /// Estimates the scores of a node's neighbours from its own, and marks those below `limit`.
    ///
    /// It fetches the sketch that is read `next` as it goes: asking for all of that at once would stall.
    #[inline(always)]
    pub fn estimate<S: Simd>(
        &self,
        simd: S,
        sketch: &[u8],
        [score, limit]: [f32; 2],
        estimates: &mut [f32; DEGREE],
        next: &[u8],
    ) -> u32 {
        let (factors, bits) = sketch.split_at(FACTORS);
        let tables = cast_slice::<_, [u8; 16]>(&self.sums).as_chunks::<4>().0;
        let (mut both, mut odd) = (u16x16::splat(simd, 0), u16x16::splat(simd, 0));
        let (next_factors, next_bits) = next.split_at(FACTORS);
        prefetch_all(next_factors);
        let lines = bits.as_chunks::<DEGREE>().0.as_chunks::<2>().0;
        for ((line, tables), next) in lines.iter().zip(tables).zip(next_bits.as_chunks::<64>().0) {
            prefetch(next);
            for (bits, tables) in line.iter().zip(tables.as_chunks::<2>().0) {
                let bits = u8x32::load_array_ref(simd, bits);
                let low = u8x32::block_splat(u8x16::load_array_ref(simd, &tables[0]));
                let high = u8x32::block_splat(u8x16::load_array_ref(simd, &tables[1]));
                let high_bits = (bits.bitcast::<u16x16<S>>() >> 4).bitcast::<u8x32<S>>();
                let sums = low.swizzle_dyn_within_blocks(bits & 15)
                    + high.swizzle_dyn_within_blocks(high_bits & 15);
                both += sums.bitcast::<u16x16<S>>();
                odd += sums.bitcast::<u16x16<S>>() >> 8;
            }
        }
        let (even, odd) = ((both - (odd << 8)).bitcast::<u32x8<S>>(), odd.bitcast::<u32x8<S>>());

        let factors = cast_slice::<_, [f32; 8]>(factors);
        let mut below = 0;
        for (part, totals) in
            [even & 0xffff, odd & 0xffff, even >> 16, odd >> 16].iter().enumerate()
        {
            let products = totals.cast_signed().to_float::<f32x8<S>>() * self.gain - self.bias;
            let offsets = f32x8::load_array_ref(simd, &factors[part]) + score;
            let scores = offsets - f32x8::load_array_ref(simd, &factors[4 + part]) * products;
            scores.store_slice(&mut estimates[8 * part..][..8]);
            below |= (scores.simd_lt(limit).to_bitmask() as u32) << (8 * part);
        }
        below
    }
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
