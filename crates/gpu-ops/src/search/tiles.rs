//! The screen in `f32`: a matrix product whose results never leave the registers.
//!
//! Queries lie across the vector lanes, in panels that are packed once. Rows are prepared a tile at a
//! time, which stays in the second-level cache while every panel passes over it. The innermost loop
//! multiplies one panel by a few rows, and compares the sums with each query's limit on the spot.

use super::cpu::Corpus;
use super::screen::{lanes, load};
use super::task::Task;
use crate::driver::internal::Aligned;
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, SimdMask, dispatch, registers};
use crate::error::Result;
use crate::store::bits::set_bits;

/// The rows that are multiplied by a panel at once. Their sums and the panel's vectors fill most of the
/// registers.
const GROUP: usize = 6;
/// Half of the smallest second-level cache in use.
const TILE_BYTES: usize = 128 << 10;

/// Prepared queries, as the screen needs them. Each list is padded to whole panels.
struct Panels {
    /// For each panel and dimension, its queries side by side.
    values: Aligned<f32>,
    squares: Vec<f32>,
    weights: Vec<f32>,
    limits: Vec<f32>,
}

impl Task<'_> {
    pub(super) fn screen_in_floats(&mut self) -> Result<()> {
        dispatch!(simd => if registers_of(simd) == 32 && self.queries.len > 2 * lanes(simd) {
            self.tiles::<_, 4>(simd)
        } else {
            self.tiles::<_, 2>(simd)
        })
    }

    #[inline(always)]
    fn tiles<S: Simd, const VECTORS: usize>(&mut self, simd: S) -> Result<()> {
        let Corpus { base, screen, centre, .. } = self.corpus;
        let dim = base.dim;
        let width = VECTORS * lanes(simd);
        let mut panels = self.pack(width)?;
        let tile_rows = (TILE_BYTES / size_of::<f32>() / dim.max(8))
            .clamp(4 * GROUP, self.rows.len().max(4 * GROUP))
            .next_multiple_of(GROUP);
        let (mut tile, mut biases) = (vec![0.0; tile_rows * dim], vec![0.0; tile_rows]);

        for first in self.rows.clone().step_by(tile_rows) {
            let rows = tile_rows.min(self.rows.end - first);
            for row in 0..rows {
                let prepared = &mut tile[row * dim..][..dim];
                biases[row] = screen.bias(screen.prepare(base.row(first + row), centre, prepared));
            }
            for start in (0..self.queries.len).step_by(width) {
                for group in (0..rows).step_by(GROUP) {
                    let scores = score::<S, VECTORS>(
                        simd,
                        &panels.values[start * dim..][..width * dim],
                        &panels.weights[start..],
                        &tile[group * dim..][..GROUP * dim],
                        &biases[group..],
                    );
                    if any_passes(simd, &scores, &panels.limits[start..]) {
                        let scores = &scores[..GROUP.min(rows - group)];
                        self.examine(simd, scores, first + group, start, &mut panels)?;
                    }
                }
            }
        }
        Ok(())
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
    ) -> Result<()> {
        for (row, scores) in (first_row..).zip(scores) {
            for (start, scores) in (first_query..).step_by(lanes(simd)).zip(scores) {
                let passed = scores.simd_ge(load(simd, &panels.limits[start..])).to_bitmask();
                for query in set_bits(passed as u32).map(|lane| start + lane) {
                    if query < self.queries.len
                        && self.corpus.allows(row)
                        && self.offer(query, row)?
                    {
                        panels.limits[query] = self.limit(query, panels.squares[query]);
                    }
                }
            }
        }
        Ok(())
    }

    fn pack(&self, width: usize) -> Result<Panels> {
        let Corpus { screen, centre, .. } = self.corpus;
        let dim = self.queries.dim;
        let padded = self.queries.len.next_multiple_of(width);
        let mut values = Aligned::zeroed(padded * dim)?;
        let mut prepared = vec![0.0; dim];
        let mut squares = vec![0.0; padded];
        let mut weights = vec![1.0; padded];
        let mut limits = vec![f32::INFINITY; padded];
        for query in 0..self.queries.len {
            let square = screen.prepare(self.queries.row(query), centre, &mut prepared);
            squares[query] = square;
            weights[query] = screen.weight(square);
            limits[query] = self.limit(query, square);
            let panel = values[query / width * width * dim..].chunks_exact_mut(width);
            panel
                .zip(&prepared)
                .for_each(|(interleaved, &value)| interleaved[query % width] = value);
        }
        Ok(Panels { values, squares, weights, limits })
    }
}

/// The left side of the screen's test, for one panel and one group of rows.
#[inline(always)]
fn score<S: Simd, const VECTORS: usize>(
    simd: S,
    panel: &[f32],
    weights: &[f32],
    group: &[f32],
    biases: &[f32],
) -> [[S::f32s; VECTORS]; GROUP] {
    let lanes = lanes(simd);
    let dim = group.len() / GROUP;
    let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; GROUP];
    for row in 0..GROUP {
        for vector in 0..VECTORS {
            sums[row][vector] = load(simd, &weights[vector * lanes..]) * biases[row];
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
fn registers_of<S: Simd>(_: S) -> usize {
    registers::<S>()
}
