//! Reducing on the CPU.
//!
//! The reduced axis is cut into segments of a fixed length, which threads take in any order. A
//! segment is folded in two levels of short chains, and the segments are then merged in pairs.

use std::ops::Range;

use bytemuck::cast_slice;

use super::fold::{Folder, Index, Max, Min, Product, Sum, Value};
use super::{Fold, Reduce};
use crate::backend::{Cpu, Extent};
use crate::driver::DeviceSliceMut;
use crate::driver::cpu::simd::dispatch;
use crate::driver::cpu::threads::{self, pieces};
use crate::element::with_type;
use crate::error::Result;
use crate::expression::cpu::{Evaluator, Plan};
use crate::expression::program::Program;
use crate::expression::walk::Block;

/// The points evaluated at a time.
const BLOCK: usize = 2048;
/// The length of a chain of blocks, and of a chain of those chains, which makes a segment.
const CHAIN: usize = 16;
/// What a thread takes at a time, at least.
const TASK_POINTS: usize = 1 << 16;

impl Reduce for Cpu {
    fn reduce(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        let (plan, dtype) = (Plan::new(program), program.dtype());
        let job = Job { plan: &plan, extent, workers: plan.threads(program.len(), 0) };
        let done = match fold {
            Fold::Sum => with_type!(number, dtype, T => job.run::<Value<T, Sum>>(Cpu::write(out))),
            Fold::Product => {
                with_type!(number, dtype, T => job.run::<Value<T, Product>>(Cpu::write(out)))
            }
            Fold::Min => with_type!(any, dtype, T => job.run::<Value<T, Min>>(Cpu::write(out))),
            Fold::Max => with_type!(any, dtype, T => job.run::<Value<T, Max>>(Cpu::write(out))),
            Fold::ArgMin => with_type!(any, dtype, T => job.run::<Index<T, Min>>(Cpu::write(out))),
            Fold::ArgMax => with_type!(any, dtype, T => job.run::<Index<T, Max>>(Cpu::write(out))),
        };
        done.expect("sums are widened to a number first");
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Job<'p> {
    plan: &'p Plan<'p>,
    extent: Extent,
    workers: usize,
}

impl<'p> Job<'p> {
    fn run<F: Folder>(self, out: &mut [F::Output]) {
        let Extent { outer, len, inner } = self.extent;
        if inner == 1 && len <= BLOCK {
            return self.short_rows::<F>(out);
        }
        let segment = (BLOCK / inner).max(1) * CHAIN * CHAIN;
        if len <= segment {
            return self.cells::<F, _>(segment, out, F::finish);
        }
        let mut states = vec![F::State::default(); outer * len.div_ceil(segment) * inner];
        self.cells::<F, _>(segment, &mut states, |state| state);
        for (states, out) in
            states.chunks_mut(len.div_ceil(segment) * inner).zip(out.chunks_mut(inner))
        {
            merge_rows::<F>(states, inner);
            out.iter_mut().zip(states).for_each(|(out, state)| *out = F::finish(*state));
        }
    }

    fn evaluator(self) -> Evaluator<'p> {
        self.plan.evaluator(BLOCK.min(self.extent.outer * self.extent.len * self.extent.inner))
    }

    /// Each result comes from consecutive points, and a block holds one or more whole rows of them.
    fn short_rows<F: Folder>(self, out: &mut [F::Output]) {
        let len = self.extent.len;
        let (block_rows, task_rows) = (BLOCK / len, BLOCK / len * (TASK_POINTS / BLOCK));
        threads::for_each_with(
            self.workers,
            out.chunks_mut(task_rows).enumerate(),
            || self.evaluator(),
            |evaluator, (task, out)| {
                for (out, row) in
                    out.chunks_mut(block_rows).zip((task * task_rows..).step_by(block_rows))
                {
                    let items: &[F::Item] =
                        cast_slice(evaluator.values(Block::run(row * len, out.len() * len), &[]));
                    dispatch!(simd => for (out, row) in out.iter_mut().zip(items.chunks_exact(len)) {
                        *out = F::finish(F::run(simd, row, 0));
                    });
                }
            },
        );
    }

    /// Fills `out`, which has `inner` entries for each segment of each outer index.
    fn cells<F: Folder, X: Send>(
        self,
        segment: usize,
        out: &mut [X],
        convert: impl Fn(F::State) -> X + Sync,
    ) {
        let Extent { len, inner, .. } = self.extent;
        let segments = len.div_ceil(segment);
        let task_entries =
            (TASK_POINTS / len.min(segment)).max(1).next_multiple_of(inner.min(BLOCK));
        let scratch = || Chains::<F> {
            evaluator: self.evaluator(),
            extent: self.extent,
            total: Vec::new(),
            chain: Vec::new(),
        };
        threads::for_each_with(
            self.workers,
            out.chunks_mut(task_entries).enumerate(),
            scratch,
            |chains, (task, mut out)| {
                let mut entry = task * task_entries;
                while !out.is_empty() {
                    let (cell, column) = (entry / inner, entry % inner);
                    let (first, width) =
                        (cell % segments * segment, out.len().min(inner - column).min(BLOCK));
                    let states = chains.fold(
                        cell / segments,
                        first..len.min(first + segment),
                        column..column + width,
                    );
                    let (done, rest) = out.split_at_mut(width);
                    done.iter_mut().zip(states).for_each(|(out, &state)| *out = convert(state));
                    (out, entry) = (rest, entry + width);
                }
            },
        );
    }
}

/// One thread's accumulators.
struct Chains<'p, F: Folder> {
    evaluator: Evaluator<'p>,
    extent: Extent,
    total: Vec<F::State>,
    chain: Vec<F::State>,
}

impl<F: Folder> Chains<'_, F> {
    /// The state of each of `columns` over `rows` of the reduced axis.
    ///
    /// Where a block holds several rows, it is folded as one wide row with as many copies of each
    /// column, which keeps the vectors full however few the columns are.
    fn fold(&mut self, outer: usize, rows: Range<usize>, columns: Range<usize>) -> &[F::State] {
        let Self { evaluator, extent: Extent { len, inner, .. }, total, chain } = self;
        let copies = (BLOCK / *inner).max(1);
        total.clear();
        for rows in pieces(rows, copies * CHAIN) {
            chain.clear();
            for rows in pieces(rows, copies) {
                let block = Block::run(
                    (outer * *len + rows.start) * *inner + columns.start,
                    rows.len() * columns.len(),
                );
                let (items, index): (&[F::Item], _) =
                    (cast_slice(evaluator.values(block, &[])), rows.start);
                if *inner == 1 {
                    accumulate::<F>(chain, &[dispatch!(simd => F::run(simd, items, index))]);
                } else if chain.is_empty() {
                    chain.extend(items.iter().map(|&item| F::start(item, index)));
                } else {
                    dispatch!(simd => F::absorb(simd, chain, items, index));
                }
            }
            accumulate::<F>(total, chain);
        }
        for (copy, states) in total.chunks_mut(columns.len()).enumerate().skip(1) {
            states.iter_mut().for_each(|state| *state = F::shifted(*state, copy));
        }
        merge_rows::<F>(total, columns.len());
        &total[..columns.len()]
    }
}

/// Merges `states` into the front of `total`, or starts `total` with them.
fn accumulate<F: Folder>(total: &mut Vec<F::State>, states: &[F::State]) {
    if total.is_empty() { total.extend_from_slice(states) } else { merge::<F>(total, states) }
}

/// Merges rows of `width` states in pairs, until the first has them all.
fn merge_rows<F: Folder>(mut states: &mut [F::State], width: usize) {
    while states.len() > width {
        let (kept, folded) = states.split_at_mut((states.len() / width).div_ceil(2) * width);
        merge::<F>(kept, folded);
        states = kept;
    }
}

fn merge<F: Folder>(states: &mut [F::State], others: &[F::State]) {
    dispatch!(simd => F::merge_each(simd, states, others));
}
