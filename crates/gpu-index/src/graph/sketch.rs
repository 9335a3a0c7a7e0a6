//! Each node has a *sketch* of its links: the sign of each coordinate of each neighbour's residual from
//! the node. From those [`signs`](crate::space::signs) a search estimates the scores of all 32
//! neighbours at once, without reading any of them (as in SymphonyQG, arXiv 2411.12229).

use bytemuck::{cast_slice, cast_slice_mut};

use super::{DEGREE, Links};
use crate::Metric;
use crate::driver::internal::simd::*;
use crate::space::frame::{CHUNK, unpack};
use crate::space::signs::{self, Quantiser, ResidualTerms, Tables};
use crate::space::{Points, Precision};

/// Residuals between neighbours are short compared with a query, so its lookup tables must be precise.
pub const LOOKUPS: usize = 2;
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
    // Prefetch about 1 KiB of the neighbours' codes ahead.
    let lead = (1024 / points.frame.code_len()).clamp(1, DEGREE);
    links[..lead].iter().for_each(|&link| points.prefetch(Precision::Codes, link));
    own.resize(bits.len(), [[0.0; 16]; 4]);
    dispatch!(simd => {
        let code = points.code(node);
        let zero = f32x16::splat(simd, 0.0);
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
            let byte_offset = signs::byte_offset(index);
            let other = points.code(link);
            let mut quantiser = Quantiser::new(simd);
            for ((from, to), bits) in own.iter().zip(other.bytes.as_chunks().0).zip(&mut *bits) {
                for quarter in 0..4 {
                    let from = f32x16::load_array_ref(simd, &from[quarter]);
                    let step = unpack(simd, to, quarter as u32).mul_sub(other.norms.step, from);
                    [bits[2 * quarter][byte_offset], bits[2 * quarter + 1][byte_offset]] = quantiser.add(simd, from, step);
                }
            }
            let ResidualTerms { square, slope, start_product } = quantiser.finish(own_sum);
            slopes[index] = slope;
            offsets[index] = match points.frame.metric {
                Metric::InnerProduct => 0.0,
                _ => square + slope * start_product,
            };
        }
    });
}

/// Estimates the scores of a node's neighbours from its own `score`, and returns a mask of those below
/// `limit`. It prefetches the `next` sketch as it goes.
#[inline(always)]
pub fn estimate<S: Simd>(
    simd: S,
    tables: &Tables,
    sketch: &[u8],
    [score, limit]: [f32; 2],
    estimates: &mut [f32; DEGREE],
    next: &[u8],
) -> u32 {
    let (factors, bits) = sketch.split_at(FACTORS);
    let (next_factors, next_bits) = next.split_at(FACTORS);
    prefetch_all(next_factors);
    let factors = cast_slice::<_, [f32; 8]>(factors);
    let mut below = 0;
    let [products] = Tables::products::<S, 1, LOOKUPS>(simd, [tables], bits, next_bits);
    for (part, products) in products.into_iter().enumerate() {
        let offsets = f32x8::load_array_ref(simd, &factors[part]) + score;
        let scores = offsets - f32x8::load_array_ref(simd, &factors[4 + part]) * products;
        scores.store_slice(&mut estimates[8 * part..][..8]);
        below |= (scores.simd_lt(limit).to_bitmask() as u32) << (8 * part);
    }
    below
}
