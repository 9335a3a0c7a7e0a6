//! From a row to its code: scale it, centre it, rotate it, and round each coordinate to seven bits.
//!
//! Seven, since then AVX2's products of bytes cannot saturate, and a GPU's `f16` holds them exactly.

use bytemuck::{Pod, Zeroable};

use super::centre::{self, OUTLIER};
use super::distance::Scaled;
use super::rotation::Rotation;
use super::whitening::Whitening;
use crate::Metric;
use crate::driver::internal::simd::*;
use crate::ops::internal::MetricExt;
use crate::ops::store::pages::Paged;
use crate::random::sample;

/// A code's length is a multiple of this.
pub const CHUNK: usize = 64;
/// A byte of a code is a coordinate, in steps, plus this.
pub const BIAS: u8 = 64;
const MAX_STEPS: f32 = 63.0;
/// Scaled coordinates are held within this, so that no sum of squares overflows.
pub const MAX_COORDINATE: f32 = 1e15;

/// A row at the very centre is inverted as if it were this far out.
const SMALLEST_INVERTED_SQUARE: f32 = 1e-15;

/// The rows that a frame is fitted to.
pub const CENTRE_SAMPLE: usize = 1024;

/// The scalars that are stored with a code.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Norms {
    /// What the row is multiplied by. It is 0 for a row that has no direction, under cosine.
    pub factor: f32,
    /// The quantisation step.
    pub step: f32,
    /// The squared length of the vector that the code stands for.
    pub square: f32,
    /// The sum of its coordinates, in steps.
    pub sum: i32,
}

impl Norms {
    /// The norms of the vector divided by its squared length, which has the same code.
    ///
    /// The greatest inner products are with rows on the outside of the data, wherever those lie. This
    /// brings all of them near the centre, and so near each other, and a graph then links them (Zhou
    /// et al., "Möbius transformation for fast inner product search on graph", 2019).
    #[inline(always)]
    pub fn inverted(self) -> Self {
        let inverse = self.square.max(SMALLEST_INVERTED_SQUARE).recip();
        Self { step: self.step * inverse, square: self.square * inverse * inverse, ..self }
    }
}

/// The coordinates in which an index's rows are coded.
#[derive(Clone, Debug)]
pub struct Frame {
    pub metric: Metric,
    /// A power of two that brings typical values near 1. Under cosine each row has its own factor.
    pub unit: f32,
    /// Near the mean of typical rows, once scaled.
    pub centre: Vec<f32>,
    /// Only under the inner product, and with sample queries.
    pub whitening: Option<Whitening>,
    /// Whether links go by the distances between [inverted](Norms::inverted) rows.
    pub is_inverted: bool,
    rotation: Rotation,
}

/// A vector on its way to a code. It is reused from one to the next.
#[derive(Debug, Default)]
pub struct Rotated {
    pub values: Vec<f32>,
    spare: Vec<f32>,
}

impl Frame {
    pub fn new(metric: Metric, unit: f32, centre: Vec<f32>, seed: u64) -> Self {
        let rotation = Rotation::new(code_len(centre.len()), seed);
        Self { metric, unit, centre, whitening: None, is_inverted: false, rotation }
    }

    /// The frame that suits `rows`.
    pub fn fit(metric: Metric, rows: &Paged<f32>, seed: u64) -> Self {
        let chosen = sample(seed, rows.len(), CENTRE_SAMPLE);
        let dim = rows.width();
        let size = |row: &[f32]| row.iter().fold(0.0f32, |most, value| most.max(value.abs()));
        let mut chosen: Vec<_> =
            chosen.map(|row| rows.get(row)).map(|row| (size(row), row)).collect();
        chosen.retain(|&(size, _)| size > 0.0);
        chosen.sort_by(|a, b| a.0.total_cmp(&b.0));
        let typical = chosen.get(chosen.len() / 2).map_or(1.0, |&(size, _)| size);
        chosen.retain(|&(size, _)| metric == Metric::Cosine || size <= OUTLIER * typical);

        let unit = 2.0f32.powi(-(typical.log2().round() as i32).clamp(-120, 120));
        let mut frame = Self::new(metric, unit, vec![0.0; dim], seed);
        frame.is_inverted = metric == Metric::InnerProduct;
        let with_factor = |&(_, row)| Scaled(row, dispatch!(simd => frame.factor(simd, row)));
        frame.centre = centre::of(&Vec::from_iter(chosen.iter().map(with_factor)), dim, seed);
        frame
    }

    #[inline(always)]
    pub fn dim(&self) -> usize {
        self.centre.len()
    }

    #[inline(always)]
    pub fn code_len(&self) -> usize {
        code_len(self.dim())
    }

    /// What `row` is multiplied by.
    #[inline(always)]
    pub fn factor<S: Simd>(&self, simd: S, row: &[f32]) -> f32 {
        match self.metric {
            Metric::Cosine => inverse_length(simd, row),
            _ => self.unit,
        }
    }

    /// Encodes `row` times `factor`, and leaves it in `rotated` too. Everything is `centred` except a
    /// query for inner products.
    #[inline(always)]
    pub fn encode<S: Simd>(
        &self,
        simd: S,
        (row, factor, centred): (&[f32], f32, bool),
        rotated: &mut Rotated,
        code: &mut [u8],
    ) -> Norms {
        let Rotated { values, spare } = rotated;
        values.resize(code.len(), 0.0);
        spare.resize(code.len(), 0.0);
        let weight = f32::from(centred);
        for ((value, x), centre) in values.iter_mut().zip(row).zip(&self.centre) {
            *value = (x * factor - weight * centre).clamp(-MAX_COORDINATE, MAX_COORDINATE);
        }
        if let Some(whitening) = &self.whitening {
            whitening.apply(simd, &mut values[..row.len()], centred);
            values
                .iter_mut()
                .for_each(|value| *value = value.clamp(-MAX_COORDINATE, MAX_COORDINATE));
        }
        values[row.len()..].fill(0.0);
        self.rotation.apply(simd, values, spare);
        Norms { factor, ..round(simd, values, code) }
    }

    /// Whether sums of squares of these scaled values are safe from overflow.
    #[inline(always)]
    pub fn holds(scaled: &[f32]) -> bool {
        scaled.iter().fold(true, |all, value| all & (value.abs() < MAX_COORDINATE))
    }
}

#[inline(always)]
pub fn code_len(dim: usize) -> usize {
    dim.max(1).next_multiple_of(CHUNK)
}

/// 1 over the length of `row`, or 0 if it has none.
#[inline(always)]
pub fn inverse_length<S: Simd>(simd: S, row: &[f32]) -> f32 {
    match -Metric::InnerProduct.between(simd, row, row) {
        0.0 => 0.0,
        square => (square.sqrt().recip() as f32).min(f32::MAX),
    }
}

/// Byte `4·lane + quarter` of a chunk holds its coordinate `16·quarter + lane`, so that shifts alone
/// pack and unpack it.
#[inline(always)]
pub fn round<S: Simd>(simd: S, values: &[f32], code: &mut [u8]) -> Norms {
    let mut largest = f32x16::splat(simd, 0.0);
    for values in values.as_chunks::<16>().0 {
        largest = largest.max(f32x16::load_array_ref(simd, values).abs());
    }
    let step = (largest.reduce_max() / MAX_STEPS).max(f32::MIN_POSITIVE);
    let (mut sum, mut square) = (i32x16::splat(simd, 0), i32x16::splat(simd, 0));
    for (values, code) in values.as_chunks::<CHUNK>().0.iter().zip(code.as_chunks_mut().0) {
        let mut packed = i32x16::splat(simd, 0);
        for (quarter, values) in (0..4).zip(values.as_chunks::<16>().0) {
            let steps = f32x16::load_array_ref(simd, values) * step.recip();
            let steps: i32x16<S> = steps.round_ties_even().to_int();
            sum += steps;
            square += steps * steps;
            packed |= (steps + i32::from(BIAS)) << (8 * quarter);
        }
        packed.bitcast::<u8x64<S>>().store_array(code);
    }
    let square = square.reduce_sum() as f32 * step * step;
    Norms { factor: 0.0, step, square, sum: sum.reduce_sum() }
}

/// Coordinates `16·quarter` onwards of a chunk, in steps.
#[inline(always)]
pub fn unpack<S: Simd>(simd: S, chunk: &[u8; CHUNK], quarter: u32) -> f32x16<S> {
    let words = u8x64::load_array_ref(simd, chunk).bitcast::<i32x16<S>>();
    ((words >> (8 * quarter) & 0xff) - i32::from(BIAS)).to_float()
}
