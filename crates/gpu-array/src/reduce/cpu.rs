//! Reducing on the CPU.
//!
//! The reduced axis is cut into segments of a fixed length, which threads take in any order. A
//! segment is folded in two levels of short chains, and the segments are then merged in pairs.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::kernels::{Convert, Kernels};
use super::{Fold, Reduce};
use crate::backend::{Cpu, Extent};
use crate::driver::DeviceSliceMut;
use crate::driver::cpu::Aligned;
use crate::driver::cpu::threads::{self, pieces};
use crate::error::Result;
use crate::expression::cpu::{Evaluator, Plan};
use crate::expression::program::Program;
use crate::expression::walk::Block;
use crate::{DType, Op};

/// The points evaluated at a time.
const BLOCK: usize = 2048;
/// The same for a program of bytes, whose blocks would otherwise be over before they repay their start.
const BYTE_BLOCK: usize = 16384;
/// The length of a chain of blocks, and of a chain of those chains, which makes a segment.
const CHAIN: usize = 16;
/// The blocks that a thread takes at a time, at least.
const TASK_BLOCKS: usize = 32;
/// Rows of up to this many bytes do not fill vectors, so many are halved together.
const SHORT_ROW_BYTES: usize = 64;

impl Reduce for Cpu {
    fn reduce(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        let (plan, kernels) = (Plan::new(program), Kernels::new(fold, program.dtype()));
        let block = if plan.widest() == 1 { BYTE_BLOCK } else { BLOCK };
        let workers = plan.threads(program.len(), 0);
        Job { plan: &plan, kernels, extent, block, workers }.run(Cpu::write(out))
    }
}

impl Op {
    /// Folds host values by `add` or `maximum`, if they are so few that making a program would be
    /// much of the time. `None` if they are not, or there are none.
    #[inline]
    pub fn fold_short_slice(self, values: &[f32]) -> Option<f32> {
        let fold = [Fold::Sum, Fold::Max].into_iter().find(|fold| fold.op() == self)?;
        (1..=BLOCK * CHAIN).contains(&values.len()).then(|| fold_chain(fold, values))
    }
}

fn fold_chain(fold: Fold, values: &[f32]) -> f32 {
    let rows = Kernels::new(fold, DType::F32).rows;
    let run = |values: &[f32]| {
        let mut state = 0.0;
        rows(bytemuck::cast_slice(values), bytemuck::bytes_of_mut(&mut state), values.len(), 0);
        state
    };
    if values.len() <= BLOCK {
        return run(values);
    }
    let mut states = [0.0; CHAIN];
    states.iter_mut().zip(values.chunks(BLOCK)).for_each(|(state, block)| *state = run(block));
    run(&states[..values.len().div_ceil(BLOCK)])
}

struct Job<'p> {
    plan: &'p Plan<'p>,
    kernels: Kernels,
    extent: Extent,
    block: usize,
    workers: usize,
}

impl Job<'_> {
    fn run(&self, out: &mut [u8]) -> Result<()> {
        let Extent { outer, len, inner } = self.extent;
        let Kernels { state_size, out_size, finish, .. } = self.kernels;
        let segment = (self.block / inner).max(1) * CHAIN * CHAIN;
        if inner == 1 && len <= self.block {
            self.short_rows(out);
        } else if len <= segment {
            self.cells(segment, out, out_size, finish);
        } else {
            let (row, segments) = (inner * state_size, len.div_ceil(segment));
            let mut states = Aligned::zeroed(outer * segments * row)?;
            self.cells(segment, &mut states, state_size, |states, out| out.copy_from_slice(states));
            for (states, out) in
                states.chunks_mut(segments * row).zip(out.chunks_mut(inner * out_size))
            {
                self.merge_rows(states, row);
                finish(&states[..row], out);
            }
        }
        Ok(())
    }

    fn scratch(&self) -> Scratch<'_> {
        let Extent { outer, len, inner } = self.extent;
        let capacity = self.block.min(outer * len * inner);
        let words = (capacity * self.kernels.state_size).div_ceil(size_of::<u64>());
        Scratch { evaluator: self.plan.evaluator(capacity), states: vec![0; 2 * words] }
    }

    /// Each result comes from consecutive points, and a block holds one or more whole rows of them.
    fn short_rows(&self, out: &mut [u8]) {
        let (len, Kernels { out_size, .. }) = (self.extent.len, self.kernels);
        let block_rows = self.block / len;
        let tasks = out.chunks_mut(TASK_BLOCKS * block_rows * out_size).enumerate();
        threads::for_each_with(
            self.workers,
            tasks,
            || self.scratch(),
            |scratch, (task, out)| {
                for (block, out) in
                    (task * TASK_BLOCKS..).zip(out.chunks_mut(block_rows * out_size))
                {
                    self.fold_rows(scratch, block * block_rows, out);
                }
            },
        );
    }

    /// Fills `out` from the rows from `first` on, which are within one block.
    fn fold_rows(&self, scratch: &mut Scratch<'_>, first: usize, out: &mut [u8]) {
        let Kernels { item_size, state_size, out_size, rows, halve, finish, .. } = self.kernels;
        let (evaluator, mut latest, mut spare) = scratch.parts();
        let (count, mut len) = (out.len() / out_size, self.extent.len);
        let mut items = evaluator.values(Block::run(first * len, count * len), &[]);
        while let Some(halve) = halve.filter(|_| len % 2 == 0 && len * item_size <= SHORT_ROW_BYTES)
        {
            len /= 2;
            if len == 1 {
                return halve(items, out);
            }
            halve(items, &mut spare[..count * len * item_size]);
            (latest, spare) = (spare, latest);
            items = &latest[..count * len * item_size];
        }
        let states = &mut spare[..count * state_size];
        rows(items, states, len, 0);
        finish(states, out);
    }

    /// Fills `out`, which has `inner` entries of `size` bytes for each segment of each outer index.
    fn cells(&self, segment: usize, out: &mut [u8], size: usize, convert: Convert) {
        let Extent { len, inner, .. } = self.extent;
        let segments = len.div_ceil(segment);
        let task_entries = (TASK_BLOCKS * self.block / len.min(segment))
            .max(1)
            .next_multiple_of(inner.min(self.block));
        let tasks = out.chunks_mut(task_entries * size).enumerate();
        threads::for_each_with(
            self.workers,
            tasks,
            || self.scratch(),
            |scratch, (task, mut out)| {
                let mut entry = task * task_entries;
                while !out.is_empty() {
                    let (cell, column) = (entry / inner, entry % inner);
                    let first = cell % segments * segment;
                    let width = (out.len() / size).min(inner - column).min(self.block);
                    let (done, rest) = out.split_at_mut(width * size);
                    let rows = first..len.min(first + segment);
                    convert(
                        self.fold(scratch, cell / segments, rows, column..column + width),
                        done,
                    );
                    (out, entry) = (rest, entry + width);
                }
            },
        );
    }

    /// The state of each of `columns` over `rows` of the reduced axis.
    ///
    /// Where a block holds several rows, it is folded as one wide row with as many copies of each
    /// column, which keeps the vectors full however few the columns are.
    fn fold<'s>(
        &self,
        scratch: &'s mut Scratch<'_>,
        outer: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> &'s [u8] {
        let (Extent { len, inner, .. }, kernels) = (self.extent, self.kernels);
        let (evaluator, total, chain) = scratch.parts();
        let (copies, row) = ((self.block / inner).max(1), columns.len() * kernels.state_size);
        // The bytes of states that a first block of `rows` starts.
        let started =
            |rows: &Range<usize>| row * if inner == 1 { 1 } else { rows.len().min(copies) };
        let total = &mut total[..started(&rows)];
        for (index, rows) in pieces(rows, copies * CHAIN).enumerate() {
            let states = if index == 0 { &mut *total } else { &mut chain[..started(&rows)] };
            for (index, rows) in pieces(rows, copies).enumerate() {
                let start = (outer * len + rows.start) * inner + columns.start;
                let items = evaluator.values(Block::run(start, rows.len() * columns.len()), &[]);
                match (inner, index) {
                    (1, 0) => (kernels.rows)(items, states, rows.len(), rows.start),
                    (1, _) => {
                        let mut words = [0u64; 2];
                        let own = &mut cast_slice_mut(&mut words)[..row];
                        (kernels.rows)(items, own, rows.len(), rows.start);
                        (kernels.merge)(own, states);
                    }
                    (_, 0) => (kernels.start)(items, states, rows.start),
                    _ => (kernels.absorb)(items, states, rows.start),
                }
            }
            if index > 0 {
                let len = states.len();
                (kernels.merge)(&chain[..len], total);
            }
        }
        for (copy, states) in total.chunks_mut(row).enumerate().skip(1) {
            (kernels.shift)(copy, states);
        }
        self.merge_rows(total, row);
        &total[..row]
    }

    /// Merges rows of `row` bytes of states in pairs, until the first has them all.
    fn merge_rows(&self, mut states: &mut [u8], row: usize) {
        while states.len() > row {
            let (kept, folded) = states.split_at_mut((states.len() / row).div_ceil(2) * row);
            (self.kernels.merge)(folded, kept);
            states = kept;
        }
    }
}

/// What one thread works in.
struct Scratch<'p> {
    evaluator: Evaluator<'p>,
    /// Room for a block's states, twice.
    states: Vec<u64>,
}

impl<'p> Scratch<'p> {
    fn parts(&mut self) -> (&mut Evaluator<'p>, &mut [u8], &mut [u8]) {
        let half = self.states.len() / 2;
        let (first, second) = self.states.split_at_mut(half);
        (&mut self.evaluator, cast_slice_mut(first), cast_slice_mut(second))
    }
}
