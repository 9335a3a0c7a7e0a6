//! Fuses the matrix product with the top-k selection, for two vectors of queries at a time.
//!
//! Each lane of a vector follows one query, and keeps a sorted list by `min` and `max` alone. Within a
//! leaf only half of the distances are computed, and each also updates its target's list. A target has a
//! partial list in each lane, and those are merged at the end.

use std::sync::Mutex;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Nearest, POSITION, Selector, Sink, Task, Usage};
use crate::Result;
use crate::driver::internal::Aligned;
use crate::driver::internal::bytes::{Dot, dispatch_dot};
use crate::driver::internal::lock;
use crate::driver::internal::simd::*;
use crate::progress::ProgressSpan;
use crate::space::frame::BIAS;
use crate::space::{Points, Precision};

/// A tile is this many targets by two vectors of queries: eight sums, which fit any register file.
const TARGETS: usize = 4;
/// The ranks of the lists that are updated in one pass. For two vectors, this many fit the registers
/// too.
const RANKS: usize = 6;

pub struct Cpu<'a> {
    pub points: &'a Points,
    pub precision: Precision,
    pub usage: &'a Mutex<Usage>,
}

impl Selector for Cpu<'_> {
    fn nearest(
        &self,
        tasks: &[Task<'_>],
        k: usize,
        span: ProgressSpan<'_>,
        sink: Sink<'_>,
    ) -> Result<()> {
        let points = self.points;
        span.for_each(tasks.iter().enumerate(), Scratch::default, |scratch, (index, &task)| {
            match self.precision {
                Precision::Codes => {
                    dispatch_dot!((simd, dot) => scratch.run(simd, Products(points, dot), task, k))
                }
                Precision::Rows => {
                    dispatch!(simd => scratch.run(simd, Differences(points), task, k))
                }
            }?;
            sink(index, &scratch.nearest);
            Ok(())
        })?;
        lock(self.usage).batches += tasks.len();
        Ok(())
    }
}

/// How distances are computed, from points that are each an even number of 32-bit words.
trait Arithmetic<S: Simd>: Copy {
    fn words(self) -> usize;
    fn prefetch(self, slot: u32);
    /// Writes the words of `slot` as a target, and returns its scalars.
    fn target(self, slot: u32, words: &mut [u32]) -> Scalars;
    /// What a target's word becomes in a query.
    fn query(word: u32) -> u32;
    /// Adds two words' worth to the sums of a vector of queries.
    fn add(self, sums: S::u32s, queries: [S::u32s; 2], target: [S::u32s; 2]) -> S::u32s;
    fn distances(sums: S::u32s, queries: [S::u32s; 3], target: Scalars) -> S::f32s;
}

/// The bits of a point's square, its step and its sum.
type Scalars = [u32; 3];

#[derive(Clone, Copy)]
struct Products<'a, D>(&'a Points, D);

impl<S: Simd, D: Dot<S>> Arithmetic<S> for Products<'_, D> {
    #[inline(always)]
    fn words(self) -> usize {
        self.0.frame.code_len() / 4
    }

    #[inline(always)]
    fn prefetch(self, slot: u32) {
        self.0.prefetch(Precision::Codes, slot);
    }

    #[inline(always)]
    fn target(self, slot: u32, words: &mut [u32]) -> Scalars {
        let code = self.0.link_code(slot);
        cast_slice_mut(words).copy_from_slice(code.bytes);
        [code.norms.square.to_bits(), code.norms.step.to_bits(), code.norms.sum.cast_unsigned()]
    }

    /// Takes the bias from each byte. The top bits keep borrows from crossing between them.
    #[inline(always)]
    fn query(word: u32) -> u32 {
        ((word | 0x8080_8080) - 0x0101_0101 * u32::from(BIAS)) ^ 0x8080_8080
    }

    #[inline(always)]
    fn add(self, sums: S::u32s, [a, b]: [S::u32s; 2], [c, d]: [S::u32s; 2]) -> S::u32s {
        let (small, signed) = ([c.bitcast(), d.bitcast()], [a.bitcast(), b.bitcast()]);
        self.1.add_two(sums.bitcast(), small, signed).bitcast()
    }

    /// `nearest.cu` rounds in the same order.
    #[inline(always)]
    fn distances(sums: S::u32s, [squares, steps, own]: [S::u32s; 3], target: Scalars) -> S::f32s {
        let products: S::f32s = (sums - (own << BIAS.ilog2())).bitcast::<S::i32s>().to_float();
        let scales = steps.bitcast::<S::f32s>() * f32::from_bits(target[1]);
        let squares = squares.bitcast::<S::f32s>() + f32::from_bits(target[0]);
        (squares - (scales + scales) * products).max(0.0)
    }
}

#[derive(Clone, Copy)]
struct Differences<'a>(&'a Points);

impl<S: Simd> Arithmetic<S> for Differences<'_> {
    #[inline(always)]
    fn words(self) -> usize {
        self.0.frame.dim().next_multiple_of(2)
    }

    #[inline(always)]
    fn prefetch(self, slot: u32) {
        self.0.prefetch(Precision::Rows, slot);
    }

    #[inline(always)]
    fn target(self, slot: u32, words: &mut [u32]) -> Scalars {
        words.fill(0);
        words.iter_mut().zip(self.0.coordinates(slot)).for_each(|(word, x)| *word = x.to_bits());
        [0; 3]
    }

    #[inline(always)]
    fn query(word: u32) -> u32 {
        word
    }

    #[inline(always)]
    fn add(self, sums: S::u32s, queries: [S::u32s; 2], target: [S::u32s; 2]) -> S::u32s {
        let a = queries[0].bitcast::<S::f32s>() - target[0].bitcast::<S::f32s>();
        let b = queries[1].bitcast::<S::f32s>() - target[1].bitcast::<S::f32s>();
        a.mul_add(a, b.mul_add(b, sums.bitcast::<S::f32s>())).bitcast()
    }

    #[inline(always)]
    fn distances(sums: S::u32s, [squares, ..]: [S::u32s; 3], _: Scalars) -> S::f32s {
        // As integers, NaN and infinity are above the largest number.
        sums.min(f32::MAX.to_bits()).bitcast::<S::f32s>() + squares.bitcast::<S::f32s>()
    }
}

#[derive(Default)]
struct Scratch {
    /// The words of each target, and room for a whole last tile.
    targets: Aligned<u32>,
    scalars: Vec<Scalars>,
    /// Two vectors of queries for each word, and then for each scalar.
    panel: Aligned<u32>,
    words: Vec<u32>,
    /// Two vectors for each target: its distances from the panel's queries.
    keys: Aligned<u32>,
    /// Within a leaf, each target's partial lists: a vector for each rank.
    target_lists: Aligned<u32>,
    nearest: Vec<Nearest>,
}

impl Scratch {
    #[inline(always)]
    fn run<S: Simd, A: Arithmetic<S>>(
        &mut self,
        simd: S,
        arithmetic: A,
        task: Task<'_>,
        k: usize,
    ) -> Result<()> {
        let (queries, targets) = task.queries_and_targets();
        let within = matches!(task, Task::Within(_));
        let lanes = S::u32s::LEN;
        let words = arithmetic.words();
        self.targets.resize(targets.len().next_multiple_of(TARGETS) * words)?;
        self.scalars.clear();
        for (at, (&slot, row)) in targets.iter().zip(self.targets.chunks_mut(words)).enumerate() {
            arithmetic.prefetch(targets[(at + 6).min(targets.len() - 1)]);
            self.scalars.push(arithmetic.target(slot, row));
        }
        self.scalars.resize(targets.len().next_multiple_of(TARGETS), [0; 3]);
        self.panel.resize((words + 3) * 2 * lanes)?;
        self.words.resize(words, 0);
        self.keys.resize(targets.len().next_multiple_of(TARGETS) * 2 * lanes)?;
        let list_len = k.next_multiple_of(RANKS) * lanes;
        self.target_lists.resize(if within { targets.len() * list_len } else { 0 })?;
        self.target_lists.fill(u32::MAX);
        self.nearest.resize(queries.len() * k, Nearest(u32::MAX));

        for (first, block) in (0..).step_by(2 * lanes).zip(queries.chunks(2 * lanes)) {
            // A lane with no query has an infinite square, and so is nobody's neighbour.
            self.panel[words * 2 * lanes..][..2 * lanes].fill(f32::INFINITY.to_bits());
            for (lane, &slot) in block.iter().enumerate() {
                let (row, scalars) = if within {
                    (&self.targets[(first + lane) * words..][..words], self.scalars[first + lane])
                } else {
                    arithmetic.prefetch(queries[(first + lane + 2 * lanes).min(queries.len() - 1)]);
                    let scalars = arithmetic.target(slot, &mut self.words);
                    (&self.words[..], scalars)
                };
                let (lines, rest) = self.panel.split_at_mut(words * 2 * lanes);
                for (line, &word) in lines.chunks_exact_mut(2 * lanes).zip(row) {
                    line[lane] = A::query(word);
                }
                for (line, scalar) in rest.chunks_exact_mut(2 * lanes).zip(scalars) {
                    line[lane] = scalar;
                }
            }
            let count = if within { first + block.len() } else { targets.len() };
            self.compare(simd, arithmetic, count);
            let keys = &mut self.keys[..count * 2 * lanes];
            if within {
                let (earlier, own) = keys.split_at_mut(first * 2 * lanes);
                own.iter_mut().step_by(2 * lanes + 1).for_each(|itself| *itself = u32::MAX);
                select_for_targets(
                    simd,
                    earlier,
                    first as u32,
                    self.target_lists.chunks_exact_mut(list_len),
                );
            }
            select_for_queries(simd, keys, &mut self.nearest[first * k..][..block.len() * k], k);
        }
        for (nearest, target_lists) in
            self.nearest.chunks_mut(k).zip(self.target_lists.chunks_mut(list_len))
        {
            merge_lanes(simd, target_lists, nearest);
        }
        Ok(())
    }

    /// Fills the keys of the first `count` targets.
    #[inline(always)]
    fn compare<S: Simd, A: Arithmetic<S>>(&mut self, simd: S, arithmetic: A, count: usize) {
        let lanes = S::u32s::LEN;
        let words = arithmetic.words();
        let (panel, scalars) = self.panel.split_at(words * 2 * lanes);
        let scalars = &scalars[..6 * lanes];
        let tiles =
            self.targets.chunks_exact(TARGETS * words).zip(self.scalars.as_chunks::<TARGETS>().0);
        let outputs =
            (0..count).step_by(TARGETS).zip(self.keys.chunks_exact_mut(TARGETS * 2 * lanes));
        for ((first, keys), (rows, of_targets)) in outputs.zip(tiles) {
            let sums = tile(simd, arithmetic, panel, rows);
            for half in 0..2 {
                let of_queries = [
                    load(simd, scalars, half),
                    load(simd, scalars, 2 + half),
                    load(simd, scalars, 4 + half),
                ];
                for target in 0..TARGETS {
                    let distances =
                        A::distances(sums[target][half], of_queries, of_targets[target]);
                    let found =
                        distances.bitcast::<S::u32s>() & !POSITION | (first + target) as u32;
                    found.store_slice(&mut keys[(2 * target + half) * lanes..][..lanes]);
                }
            }
        }
    }
}

/// Writes each query's smallest `k` of `keys`, which it overwrites.
#[inline(always)]
fn select_for_queries<S: Simd>(simd: S, keys: &mut [u32], nearest: &mut [Nearest], k: usize) {
    let lanes = S::u32s::LEN;
    for first in (0..k).step_by(RANKS) {
        let mut lists = [[S::u32s::splat(simd, u32::MAX); RANKS]; 2];
        for keys in keys.chunks_exact_mut(2 * lanes) {
            for (list, keys) in lists.iter_mut().zip(keys.chunks_exact_mut(lanes)) {
                // The keys that drop out compete for the next ranks.
                insert::<S>(list, S::u32s::from_slice(simd, keys)).store_slice(keys);
            }
        }
        // Indexing lanes would otherwise keep the lists in memory all through the loop above.
        let lists = std::hint::black_box(lists);
        for (lane, nearest) in nearest.chunks_exact_mut(k).enumerate() {
            for (nearest, rank) in nearest[first..].iter_mut().zip(&lists[lane / lanes]) {
                *nearest = Nearest(rank[lane % lanes]);
            }
        }
    }
}

/// Offers each target the panel's queries, which are a leaf's members from `first` on.
#[inline(always)]
fn select_for_targets<'a, S: Simd>(
    simd: S,
    keys: &[u32],
    first: u32,
    lists: impl Iterator<Item = &'a mut [u32]>,
) {
    let lanes = S::u32s::LEN;
    let positions = S::u32s::from_fn(
        simd,
        #[inline(always)]
        |lane| first + lane as u32,
    );
    for (keys, list) in keys.chunks_exact(2 * lanes).zip(lists) {
        let mut low = load(simd, keys, 0) & !POSITION | positions;
        let mut high = load(simd, keys, 1) & !POSITION | (positions + lanes as u32);
        for ranks in list.chunks_exact_mut(RANKS * lanes) {
            for rank in ranks.chunks_exact_mut(lanes) {
                let mut held = [S::u32s::from_slice(simd, rank)];
                (low, high) = (insert::<S>(&mut held, low), insert::<S>(&mut held, high));
                held[0].store_slice(rank);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, words: &[u32], vector: usize) -> S::u32s {
    S::u32s::from_slice(simd, &words[vector * S::u32s::LEN..][..S::u32s::LEN])
}

/// The sums of each of a tile's targets with the panel's two vectors of queries.
#[inline(always)]
fn tile<S: Simd>(
    simd: S,
    arithmetic: impl Arithmetic<S>,
    panel: &[u32],
    rows: &[u32],
) -> [[S::u32s; 2]; TARGETS] {
    let panel = panel.chunks_exact(4 * S::u32s::LEN);
    let rows = cast_slice::<_, [u32; 2]>(rows);
    let len = panel.len();
    let rows: [_; TARGETS] = std::array::from_fn(|target| &rows[target * len..][..len]);
    let mut sums = [[S::u32s::splat(simd, 0); 2]; TARGETS];
    for (at, lines) in (0..len).zip(panel) {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let target = [S::u32s::splat(simd, row[at][0]), S::u32s::splat(simd, row[at][1])];
            for (half, sum) in sums.iter_mut().enumerate() {
                let queries = [load(simd, lines, half), load(simd, lines, 2 + half)];
                *sum = arithmetic.add(*sum, queries, target);
            }
        }
    }
    sums
}

/// Inserts each lane's key into that lane's sorted list, and returns the keys that drop out.
#[inline(always)]
fn insert<S: Simd>(list: &mut [S::u32s], mut keys: S::u32s) -> S::u32s {
    for held in list {
        (*held, keys) = (held.min(keys), held.max(keys));
    }
    keys
}

/// Merges the lists of all the lanes of `target_lists` into `nearest`.
#[inline(always)]
fn merge_lanes<S: Simd>(simd: S, target_lists: &mut [u32], nearest: &mut [Nearest]) {
    let lanes = S::u32s::LEN;
    let k = nearest.len();
    loop {
        let heads = load(simd, target_lists, 0);
        let mut key = heads.reduce_min();
        if key >= nearest[k - 1].0 {
            return;
        }
        let taken = heads.simd_eq(key);
        let mut behind = S::u32s::splat(simd, u32::MAX);
        for rank in target_lists.chunks_exact_mut(lanes).rev() {
            let held = S::u32s::from_slice(simd, rank);
            taken.select(behind, held).store_slice(rank);
            behind = held;
        }
        for Nearest(held) in &mut *nearest {
            (*held, key) = (key.min(*held), key.max(*held));
        }
    }
}
