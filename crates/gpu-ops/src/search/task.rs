//! One thread's search: which screen it uses, and the exact distances of the pairs that pass.

use std::ops::Range;

use super::Hit;
use super::codes::MAX_DIMENSIONS;
use super::cpu::Corpus;
use super::host::RowSlice;
use super::neighbors::HitHeap;
use crate::driver::internal::simd::{Level, Simd, dispatch};
use crate::error::{GpuError, Result};
use crate::internal::MetricExt;

/// With fewer queries a panel of them is mostly padding, and computing every distance is quicker.
pub(super) const MIN_SCREENED: usize = 4;
/// With fewer queries, encoding the rows costs more than it saves.
const MIN_TO_ENCODE_FOR: usize = 48;
/// Up to here, reading the rows takes longer than multiplying them, and codes are a quarter as long.
const MAX_BANDWIDTH_BOUND: usize = 8;
/// Below this, scaling a product of bytes costs what the bytes save.
const MIN_CODED_DIMENSIONS: usize = 32;

pub(super) struct Task<'a> {
    pub corpus: Corpus<'a>,
    /// The rows still to be searched. The first is at the start of a panel.
    pub rows: Range<usize>,
    pub queries: RowSlice<'a>,
    /// A heap of `k` for each query.
    pub hits: &'a mut [Hit],
    pub k: usize,
}

impl Task<'_> {
    pub fn run(mut self) -> Result<()> {
        if self.is_worth_using_codes() {
            self.screen_in_bytes()?;
        }
        if !self.rows.is_empty() && self.queries.len >= MIN_SCREENED {
            return self.screen_in_floats();
        }
        dispatch!(simd => {
            for row in self.rows.clone() {
                if !self.corpus.allows(row) {
                    continue;
                }
                for query in 0..self.queries.len {
                    self.offer_inlined(simd, query, row)?;
                }
            }
            Ok(())
        })
    }

    fn is_worth_using_codes(&self) -> bool {
        let RowSlice { len: queries, dim, .. } = self.queries;
        let quicker = (MIN_CODED_DIMENSIONS..=MAX_DIMENSIONS).contains(&dim)
            && !matches!(Level::current(), Level::Portable(_));
        match self.corpus.codes {
            Some(_) => quicker || queries <= MAX_BANDWIDTH_BOUND,
            None => quicker && queries >= MIN_TO_ENCODE_FOR,
        }
    }

    /// Computes a pair's distance, and says whether the row is among the query's nearest so far.
    pub fn offer(&mut self, query: usize, row: usize) -> Result<bool> {
        dispatch!(simd => self.offer_inlined(simd, query, row))
    }

    #[inline(always)]
    fn offer_inlined<S: Simd>(&mut self, simd: S, query: usize, row: usize) -> Result<bool> {
        let a = self.queries.row(query);
        let b = self.corpus.base.row(row);
        let distance = self.corpus.screen.metric.between(simd, a, b);
        if !distance.is_finite() {
            return Err(GpuError::NotFinite { matrix: "base", row });
        }
        let id = self.corpus.ids.map_or(row as u64, |ids| *ids.at(row));
        // Adding zero turns -0 into 0, so that the two tie.
        let hit = Hit { id, distance: distance as f32 + 0.0 };
        Ok(HitHeap(&mut self.hits[query * self.k..][..self.k]).offer(hit))
    }

    /// The right side of the screen's test, for a query whose prepared squared norm is `square`.
    #[inline]
    pub fn limit(&self, query: usize, square: f32) -> f32 {
        self.corpus.screen.limit(square, self.hits[query * self.k].distance)
    }
}
