//! One thread's search: a matrix product whose results never leave the registers.
//!
//! Queries lie across the vector lanes, in panels that are packed once. Rows are prepared a tile at a
//! time, which stays in the second-level cache while every panel passes over it. The innermost loop
//! multiplies one panel by a few rows, and compares the sums with each query's limit on the spot.

use std::ops::Range;

use super::cpu::HostRows;
use super::neighbors::Nearest;
use super::screen::{Screen, UNBOUNDED};
use super::{Hit, Metric};
use crate::driver::cpu::simd::{Simd, SimdBase, SimdFloat, SimdMask, dispatch, registers};

/// The rows that meet a panel together. With a panel's vectors, their sums fill most of the registers.
const GROUP: usize = 6;
/// Half of the smallest second-level cache in use.
const TILE_BYTES: usize = 128 << 10;
/// With fewer queries a panel is mostly padding, and computing every distance directly is quicker.
const FEWEST_SCREENED: usize = 4;

pub(super) struct Task<'a> {
    pub base: HostRows<'a>,
    pub rows: Range<usize>,
    pub queries: HostRows<'a>,
    pub screen: Screen,
    pub centre: &'a [f32],
    /// A heap of `k` for each query.
    pub hits: &'a mut [Hit],
    pub k: usize,
}

/// Prepared queries, as the screen needs them. Each list is padded to whole panels.
struct Panels {
    /// For each panel and dimension, its queries side by side.
    values: Aligned,
    squares: Vec<f32>,
    weights: Vec<f32>,
    limits: Vec<f32>,
}

impl Task<'_> {
    /// `None` if some value is not finite.
    pub fn run(mut self) -> Option<()> {
        dispatch!(simd => if self.queries.len < FEWEST_SCREENED {
            self.directly(simd)
        } else if registers_of(simd) == 32 && self.queries.len > 2 * lanes(simd) {
            self.screened::<_, 4>(simd)
        } else {
            self.screened::<_, 2>(simd)
        })
    }

    #[inline(always)]
    fn directly<S: Simd>(&mut self, simd: S) -> Option<()> {
        for row in self.rows.clone() {
            for query in 0..self.queries.len {
                self.offer(simd, query, row)?;
            }
        }
        Some(())
    }

    /// Gives the query's farthest hit afterwards.
    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, query: usize, row: usize) -> Option<f32> {
        let distance =
            self.screen.metric.between(simd, self.queries.row(query), self.base.row(row));
        let mut nearest = Nearest(&mut self.hits[query * self.k..][..self.k]);
        // Adding zero turns -0 into 0, so that the two tie.
        nearest.offer(Hit { id: row as u64, distance: distance as f32 + 0.0 });
        distance.is_finite().then_some(nearest.farthest())
    }

    #[inline(always)]
    fn screened<S: Simd, const VECTORS: usize>(&mut self, simd: S) -> Option<()> {
        let (dim, width) = (self.base.dim, VECTORS * lanes(simd));
        let mut panels = self.pack(simd, width);
        let tile_rows = (TILE_BYTES / size_of::<f32>() / dim.max(8))
            .clamp(4 * GROUP, self.rows.len().max(4 * GROUP))
            .next_multiple_of(GROUP);
        let (mut tile, mut bonuses) = (vec![0.0; tile_rows * dim], vec![0.0; tile_rows]);

        for first in self.rows.clone().step_by(tile_rows) {
            let rows = tile_rows.min(self.rows.end - first);
            for row in 0..rows {
                bonuses[row] = self.screen.bonus(self.prepare(
                    simd,
                    self.base.row(first + row),
                    &mut tile[row * dim..][..dim],
                ));
            }
            for start in (0..self.queries.len).step_by(width) {
                for group in (0..rows).step_by(GROUP) {
                    let panel = &panels.values.get()[start * dim..][..width * dim];
                    let scores = score::<S, VECTORS>(
                        simd,
                        panel,
                        &panels.weights[start..],
                        &tile[group * dim..][..GROUP * dim],
                        &bonuses[group..],
                    );
                    if any_passes(simd, &scores, &panels.limits[start..]) {
                        self.examine(
                            simd,
                            &scores[..GROUP.min(rows - group)],
                            first + group,
                            start,
                            &mut panels,
                        )?;
                    }
                }
            }
        }
        Some(())
    }

    /// Offers each pair that passes the screen, and tightens its query's limit.
    #[inline(always)]
    fn examine<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        scores: &[[S::f32s; VECTORS]],
        first_row: usize,
        first_query: usize,
        panels: &mut Panels,
    ) -> Option<()> {
        for (row, scores) in (first_row..).zip(scores) {
            for (start, scores) in (first_query..).step_by(lanes(simd)).zip(scores) {
                let mut passed = scores.simd_ge(load(simd, &panels.limits[start..])).to_bitmask();
                while passed != 0 {
                    let query = start + passed.trailing_zeros() as usize;
                    passed &= passed - 1;
                    if query < self.queries.len {
                        let farthest = self.offer(simd, query, row)?;
                        panels.limits[query] = self.screen.limit(panels.squares[query], farthest);
                    }
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn pack<S: Simd>(&self, simd: S, width: usize) -> Panels {
        let (dim, padded) = (self.base.dim, self.queries.len.next_multiple_of(width));
        let (mut values, mut prepared) = (Aligned::new(padded * dim), vec![0.0; dim]);
        let (mut squares, mut weights, mut limits) =
            (vec![0.0; padded], vec![1.0; padded], vec![f32::INFINITY; padded]);
        for query in 0..self.queries.len {
            squares[query] = self.prepare(simd, self.queries.row(query), &mut prepared);
            (weights[query], limits[query]) =
                (self.screen.weight(squares[query]), f32::NEG_INFINITY);
            let panel = values.get_mut()[query / width * width * dim..].chunks_exact_mut(width);
            panel
                .zip(&prepared)
                .for_each(|(side_by_side, &value)| side_by_side[query % width] = value);
        }
        Panels { values, squares, weights, limits }
    }

    /// Prepares a row as [`screen`](super::screen) says, and gives its squared norm. One that is not
    /// finite is unbounded, so it is offered, and found out there.
    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, row: &[f32], out: &mut [f32]) -> f32 {
        for ((out, value), centre) in out.iter_mut().zip(row).zip(self.centre) {
            *out = value - centre;
        }
        let (square, [least, most]) = (squared_norm(simd, out), self.screen.bounded);
        if !(least..=most).contains(&square) {
            out.fill(0.0);
            return UNBOUNDED;
        }
        if self.screen.metric == Metric::Cosine {
            let scale = square.sqrt().recip();
            for value in out {
                *value *= scale;
            }
        }
        square
    }
}

/// The left side of the screen's test, for one panel and one group of rows.
#[inline(always)]
fn score<S: Simd, const VECTORS: usize>(
    simd: S,
    panel: &[f32],
    weights: &[f32],
    group: &[f32],
    bonuses: &[f32],
) -> [[S::f32s; VECTORS]; GROUP] {
    let (lanes, dim) = (lanes(simd), group.len() / GROUP);
    let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; GROUP];
    for row in 0..GROUP {
        for vector in 0..VECTORS {
            sums[row][vector] = load(simd, &weights[vector * lanes..]) * bonuses[row];
        }
    }
    for (index, queries) in panel.chunks_exact(VECTORS * lanes).take(dim).enumerate() {
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: `row` is below `GROUP` and `index` below `dim`.
            let value = S::f32s::splat(simd, unsafe { *group.get_unchecked(row * dim + index) });
            for (vector, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, &queries[vector * lanes..]).mul_add(value, *sum);
            }
        }
    }
    sums
}

#[inline(always)]
fn any_passes<S: Simd, const VECTORS: usize>(
    simd: S,
    scores: &[[S::f32s; VECTORS]; GROUP],
    limits: &[f32],
) -> bool {
    let mut passed = S::mask32s::splat(simd, false);
    for vector in 0..VECTORS {
        let mut best = scores[0][vector];
        for scores in &scores[1..] {
            best = best.max(scores[vector]);
        }
        passed |= best.simd_ge(load(simd, &limits[vector * lanes(simd)..]));
    }
    passed.any_true()
}

#[inline(always)]
fn squared_norm<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut sums = [S::f32s::splat(simd, 0.0); 2];
    let mut pairs = values.chunks_exact(2 * lanes(simd));
    for pair in &mut pairs {
        for (half, sum) in sums.iter_mut().enumerate() {
            let values = load(simd, &pair[half * lanes(simd)..]);
            *sum = values.mul_add(values, *sum);
        }
    }
    pairs
        .remainder()
        .iter()
        .fold((sums[0] + sums[1]).reduce_sum(), |sum, value| sum + value * value)
}

#[inline(always)]
fn lanes<S: Simd>(_: S) -> usize {
    S::f32s::LEN
}

#[inline(always)]
fn registers_of<S: Simd>(_: S) -> usize {
    registers::<S>()
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32]) -> S::f32s {
    S::f32s::from_slice(simd, &values[..lanes(simd)])
}

/// Values that start on a cache line, so that no vector load straddles two.
struct Aligned(Vec<f32>, usize);

impl Aligned {
    fn new(len: usize) -> Self {
        let values = vec![0.0; len + 16];
        let start = values.as_ptr().addr().wrapping_neg() % 64 / size_of::<f32>();
        Self(values, start)
    }

    fn get(&self) -> &[f32] {
        &self.0[self.1..]
    }

    fn get_mut(&mut self) -> &mut [f32] {
        &mut self.0[self.1..]
    }
}
