//! Fits an inner product's codes to the queries that will be asked.
//!
//! The error of an estimated product grows with the query's length. Where queries have most of that in a
//! few directions, as a language model's states do, rows are stretched along those and queries shrunk
//! by as much. Products stay the same, and their errors fall (after LeanVec-Sphering, arXiv 2410.22347). Only
//! the leading directions are used, so that a query costs `d` steps for each and not `d²` in all.

use std::sync::Arc;

use super::distance::Scaled;
use super::frame::inverse_length;
use crate::Result;
use crate::array::{ArrOgpuModule, linalg};
use crate::driver::Device;
use crate::driver::internal::simd::{Simd, dispatch};
use crate::ops::internal::HostRows;
use crate::random::sample;

const MAX_DIRECTIONS: usize = 32;
/// A direction found from fewer queries than this, for each, would mostly be chance.
const QUERIES_PER_DIRECTION: usize = 16;
const MAX_QUERIES: usize = 4096;
/// Stretching bends the graph too, so it must cut the variance of the errors by at least this factor.
const MIN_GAIN: f64 = 3.0;
/// A direction that is stretched less than this is not worth its time.
const MIN_STRETCH: f32 = 1.5;
/// This keeps the other directions within reach of a code's seven bits.
const MAX_STRETCH: f32 = 30.0;

/// For each of some orthonormal directions, its stretch and then its elements.
#[derive(Clone, Debug)]
pub struct Whitening(pub Arc<[f32]>);

impl Whitening {
    /// Fits to `queries`, which are finite. Returns `None` if they hardly favour any direction.
    pub fn fit(queries: &HostRows<'_>, seed: u64) -> Result<Option<Self>> {
        let count = queries.count.min(MAX_QUERIES);
        let dim = queries.dim;
        let directions = MAX_DIRECTIONS.min(count / QUERIES_PER_DIRECTION).min(dim / 2);
        if directions == 0 {
            return Ok(None);
        }
        let mut units = Vec::with_capacity(count * dim);
        for query in sample(seed, queries.count, count).map(|at| queries.row(at)) {
            let factor = f64::from(dispatch!(simd => inverse_length(simd, query)));
            units.extend(query.iter().map(|&value| f64::from(value) * factor));
        }
        let module = ArrOgpuModule::on(&Device::cpu())?;
        let matrix = module.array_from_slice(&units, &[count as u32, dim as u32])?;
        let svd = linalg::truncated_svd(&matrix, directions as u32)?;
        let (lengths, axes) = (svd.s.to_vec()?, svd.vh.to_vec()?);

        let energy = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
        let others = (dim - directions) as f64;
        let other_length = ((energy(&units) - energy(&lengths)).max(0.0) / others).sqrt();
        let mean_length = (lengths.iter().sum::<f64>() + others * other_length) / dim as f64;
        let gain = energy(&units) / dim as f64 / (mean_length * mean_length);
        if gain < MIN_GAIN {
            return Ok(None);
        }
        let mut records = Vec::new();
        for (length, axis) in lengths.iter().zip(axes.chunks(dim)) {
            // The error grows with the rows' length too, and the root makes the product of both least.
            let stretch = (length / other_length).sqrt() as f32;
            if stretch >= MIN_STRETCH {
                records.push(stretch.min(MAX_STRETCH));
                records.extend(axis.iter().map(|&value| value as f32));
            }
        }
        Ok(if records.is_empty() { None } else { Some(Self(records.into())) })
    }

    /// Whether it has whole records for vectors of `dim` elements, with values that `fit` could give.
    pub fn is_valid(&self, dim: usize) -> bool {
        let is_valid = |record: &[f32]| {
            (1.0..=MAX_STRETCH).contains(&record[0])
                && record[1..].iter().all(|it| it.abs() <= 1.001)
        };
        self.0.len().is_multiple_of(1 + dim) && self.0.chunks(1 + dim).all(is_valid)
    }

    /// Stretches a row, or shrinks a query.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, vector: &mut [f32], is_row: bool) {
        for record in self.0.chunks_exact(1 + vector.len()) {
            let stretch = if is_row { record[0] } else { record[0].recip() };
            let axis = &record[1..];
            let change = (stretch - 1.0) * Scaled(axis, 1.0).product(simd, Scaled(vector, 1.0));
            vector.iter_mut().zip(axis).for_each(|(value, along)| *value += change * along);
        }
    }
}
