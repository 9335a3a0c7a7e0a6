//! Reducing on the CPU.
//!
//! The reduced axis is cut into segments of a fixed length, which threads take in any order. A
//! segment is folded in two levels of short chains, and the segments are then merged in pairs.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::fold::STREAMS;
use super::items::Rows;
use super::kernels::{Convert, Kernels, SHORT_ROW_BYTES};
use super::{Fold, Reduce};
use crate::driver::DeviceSliceMut;
use crate::driver::internal::Aligned;
use crate::driver::internal::threads::{self, chunk_ranges};
use crate::error::Result;
use crate::kernels::evaluate::cpu::Evaluator;
use crate::kernels::evaluate::indexer::Block;
use crate::kernels::evaluate::plan::Plan;
use crate::kernels::program::{Action, Program};
use crate::kernels::{Cpu, Extent};
use crate::{DType, Op};

/// The points evaluated at a time.
pub(super) const BLOCK: usize = 2048;
/// The same for a program of bytes, whose blocks would otherwise be too short to amortise their
/// overhead.
const BYTE_BLOCK: usize = 16384;
/// The blocks that are accumulated in sequence, as one chain. This many chains make a segment.
const CHAIN: usize = 16;
/// Bytes are only ever compared, so their segments may be shorter, for more threads to share.
const BYTE_CHAINS: usize = 2;
/// The blocks that a thread takes at a time, at least.
const TASK_BLOCKS: usize = 32;

impl Reduce for Cpu {
    fn reduce(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        let last = program.steps.len() - 1;
        let (kernels, steps) = of_products(program, fold, extent)
            .unwrap_or_else(|| (Kernels::new(fold, program.dtype()), [last; 2]));
        let plan = Plan::new(program, &steps);
        let (block, chains) =
            if plan.widest() == 1 { (BYTE_BLOCK, BYTE_CHAINS) } else { (BLOCK, CHAIN) };
        let flat = plan.flat(steps[0]).zip(plan.flat(steps[1])).map(Into::into);
        let workers = plan.threads(0);
        Job { plan: &plan, kernels, steps, flat, extent, block, workers }
            .run(chains, Cpu::write(out))
    }
}

/// For a sum of products, the loops that multiply as they add, and the steps that are the factors.
fn of_products(program: &Program<'_>, fold: Fold, extent: Extent) -> Option<(Kernels, [usize; 2])> {
    if fold != Fold::Sum {
        return None;
    }
    let last = program.steps.last()?;
    let steps = match (last.action, &last.arguments[..]) {
        (Action::Apply(Op::mul), &[x, y]) => [x, y],
        (Action::Apply(Op::square), &[x]) => [x, x],
        _ => return None,
    };
    let halved = extent.inner == 1 && extent.len * last.dtype.size() <= SHORT_ROW_BYTES;
    if halved {
        return None;
    }
    Some((Kernels::of_products(last.dtype)?, steps))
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
        let row = Rows::packed([bytemuck::cast_slice(values); 2], 1, values.len());
        rows(&row, bytemuck::bytes_of_mut(&mut state));
        state
    };
    if values.len() <= BLOCK {
        return run(values);
    }
    let mut states = [0.0; CHAIN];
    states.iter_mut().zip(values.chunks(BLOCK)).for_each(|(state, block)| *state = run(block));
    run(&states[..values.len().div_ceil(BLOCK)])
}

/// One reduction, as all its threads see it.
struct Job<'p> {
    plan: &'p Plan<'p>,
    kernels: Kernels,
    /// The steps whose values the kernels read.
    steps: [usize; 2],
    /// Their memory, if it can be read in place. The kernels then take many blocks at once.
    flat: Option<[&'p [u8]; 2]>,
    extent: Extent,
    block: usize,
    workers: usize,
}

impl Job<'_> {
    fn run(&self, chains: usize, out: &mut [u8]) -> Result<()> {
        let Extent { outer, len, inner } = self.extent;
        let Kernels { state_size, out_size, finish, .. } = self.kernels;
        let segment = (self.block / inner).max(1) * CHAIN * chains;
        if inner == 1 && len <= self.block {
            self.short_rows(out);
        } else if len <= segment {
            self.cells(segment, out, out_size, finish);
        } else {
            let row = inner * state_size;
            let segments = len.div_ceil(segment);
            let mut states = Aligned::zeroed(outer * segments * row)?;
            self.cells(segment, &mut states, state_size, |states, out| out.copy_from_slice(states));
            for (states, out) in
                states.chunks_mut(segments * row).zip(out.chunks_mut(inner * out_size))
            {
                self.kernels.merge_rows(states, row);
                finish(&states[..row], out);
            }
        }
        Ok(())
    }

    fn scratch(&self) -> Scratch<'_> {
        let Extent { outer, len, inner } = self.extent;
        let capacity = self.block.min(outer * len * inner);
        let words = (capacity * self.kernels.state_size).div_ceil(size_of::<u64>());
        Scratch { evaluator: Evaluator::new(self.plan, capacity), states: vec![0; 2 * words] }
    }

    /// The items from point `start` on. Unless the job is flat, there are only `len` of them.
    #[inline]
    fn items<'s>(
        &'s self,
        evaluator: &'s mut Evaluator<'_>,
        start: usize,
        len: usize,
    ) -> [&'s [u8]; 2] {
        match self.flat {
            Some(memory) => memory.map(|memory| &memory[start * self.kernels.item_size..]),
            None => evaluator.values(Block::run(start, len), self.steps, &[]),
        }
    }

    /// Each result comes from consecutive points, and a block holds one or more whole rows of them.
    fn short_rows(&self, out: &mut [u8]) {
        let len = self.extent.len;
        let Kernels { out_size, .. } = self.kernels;
        let block_rows = self.block / len;
        // A task's states must fit where those of a block's points would.
        let whole_tasks = self.flat.is_some() && len >= TASK_BLOCKS && !self.kernels.halves(len);
        let step = if whole_tasks { TASK_BLOCKS * block_rows } else { block_rows };
        let tasks = (out, TASK_BLOCKS * block_rows * out_size);
        threads::for_each_chunk(
            self.workers,
            tasks,
            || self.scratch(),
            |scratch, start, out| {
                for (index, out) in out.chunks_mut(step * out_size).enumerate() {
                    self.fold_rows(scratch, start / out_size + index * step, out);
                }
            },
        );
    }

    /// Fills `out` from the rows from `first` on.
    fn fold_rows(&self, scratch: &mut Scratch<'_>, first: usize, out: &mut [u8]) {
        let Kernels { item_size, state_size, out_size, rows, halve, finish, .. } = self.kernels;
        let (evaluator, mut latest, mut spare) = scratch.parts();
        let count = out.len() / out_size;
        let mut len = self.extent.len;
        let mut factors = self.items(evaluator, first * len, count * len);
        while let Some(halve) = halve
            && self.kernels.halves(len)
        {
            let items = &factors[0][..count * len * item_size];
            len /= 2;
            if len == 1 {
                return halve(items, out);
            }
            halve(items, &mut spare[..count * len * item_size]);
            (latest, spare) = (spare, latest);
            factors = [&latest[..]; 2];
        }
        let states = &mut spare[..count * state_size];
        rows(&Rows::packed(factors, count, len), states);
        finish(states, out);
    }

    /// Reduces each *cell*: one segment of one outer index. It fills `out`, which has `inner`
    /// entries of `size` bytes for each cell.
    fn cells(&self, segment: usize, out: &mut [u8], size: usize, convert: Convert) {
        let Extent { len, inner, .. } = self.extent;
        let segments = len.div_ceil(segment);
        let task_entries = (TASK_BLOCKS * self.block / len.min(segment))
            .max(1)
            .next_multiple_of(inner.min(self.block));
        threads::for_each_chunk(
            self.workers,
            (out, task_entries * size),
            || self.scratch(),
            |scratch, start, mut out| {
                let mut entry = start / size;
                while !out.is_empty() {
                    let cell = entry / inner;
                    let column = entry % inner;
                    let first = cell % segments * segment;
                    let width = (out.len() / size).min(inner - column).min(self.block);
                    let (done, rest) = out.split_at_mut(width * size);
                    let rows = first..len.min(first + segment);
                    convert(
                        self.fold(scratch, cell / segments, rows, column..column + width),
                        done,
                    );
                    out = rest;
                    entry += width;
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
        let Extent { len, inner, .. } = self.extent;
        let kernels = self.kernels;
        let (evaluator, total, chain) = scratch.parts();
        let copies = (self.block / inner).max(1);
        let row = columns.len() * kernels.state_size;
        let at_once = match (self.flat, inner) {
            (None, _) => 1,
            (_, 1) => CHAIN,
            _ => STREAMS,
        };
        // The bytes of states that a chain over `rows` ends with.
        let ending =
            |rows: &Range<usize>| row * if inner == 1 { 1 } else { rows.len().min(copies) };
        let total_len = ending(&rows);
        for (index, rows) in chunk_ranges(rows, copies * CHAIN).enumerate() {
            let states = if index == 0 { &mut *total } else { &mut *chain };
            let mut next = rows.start;
            let mut blocks = 0;
            while next < rows.end {
                let each = copies.min(rows.end - next);
                let start = (outer * len + next) * inner + columns.start;
                let read = Rows {
                    factors: self.items(evaluator, start, each * columns.len()),
                    count: ((rows.end - next) / each).min(at_once),
                    len: each * columns.len(),
                    pitch: copies * inner,
                    index: (next, copies),
                };
                match inner {
                    1 => (kernels.rows)(&read, &mut states[blocks * row..]),
                    _ => (kernels.columns)(&read, states, blocks == 0),
                }
                next += read.count * each;
                blocks += read.count;
            }
            if inner == 1 {
                self.kernels.merge_rows(&mut states[..blocks * row], row);
            }
            if index > 0 {
                (kernels.merge)(&chain[..ending(&rows)], total);
            }
        }
        let total = &mut total[..total_len];
        for (copy, states) in total.chunks_mut(row).enumerate().skip(1) {
            (kernels.shift)(copy, states);
        }
        self.kernels.merge_rows(total, row);
        &total[..row]
    }
}

/// One thread's scratch space.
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
