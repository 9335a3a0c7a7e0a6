//! Storing on the CPU: threads take runs of blocks, or rows of tiles.

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Map;
use crate::backend::Cpu;
use crate::driver::DeviceSliceMut;
use crate::driver::cpu::streaming;
use crate::driver::cpu::threads::{self, pieces};
use crate::element::with_size;
use crate::error::Result;
use crate::expression::cpu::{Evaluator, Plan};
use crate::expression::direct::Direct;
use crate::expression::program::Program;
use crate::expression::walk::{Block, Walk, advance, prefetch_run};
use crate::operations::fill_flat;

/// A few registers of this size fit any first-level cache together.
const BLOCK_BYTES: usize = streaming::MOST_BLOCK_BYTES;
/// When the data come from memory, shorter blocks overlap the arithmetic with the loads more finely.
const STREAMED_BLOCK_BYTES: usize = 2048;
/// Each row and column of a tile is then several cache lines long.
const TILE_SIDE: usize = 64;
/// What a thread takes at a time: enough to keep the prefetchers streaming.
const TASK_POINTS: usize = 1 << 16;
const TASK_COLUMNS: usize = TASK_POINTS / TILE_SIDE;

impl Map for Cpu {
    fn map(
        &self,
        program: &Program<'_>,
        destination: DeviceSliceMut<'_, u8>,
        tiled: bool,
    ) -> Result<()> {
        with_size!(program.dtype().size(), T => store::<T>(program, Cpu::write(destination), tiled));
        Ok(())
    }
}

fn store<T: Pod + Send>(program: &Program<'_>, memory: &mut [T], tiled: bool) {
    let (plan, len) = (Plan::new(program), program.len());
    let (walk, workers) =
        (Walk::new(&program.shape, &program.accesses[0]), plan.threads(len, size_of::<T>()));
    if let Some(places) = walk.consecutive(Block::run(0, len))
        && let Some(direct) = Direct::new(program)
    {
        let out = cast_slice_mut(&mut memory[places]);
        return fill_flat(out, size_of::<T>(), workers, &|start, out| direct.write(start, out));
    }
    let destination = Destination::new(memory, walk, plan.reads_target());
    let streamed = !tiled && !plan.reads_target() && streaming::pays(len * size_of::<T>());
    let block_bytes = if streamed { STREAMED_BLOCK_BYTES } else { BLOCK_BYTES };
    let capacity = len.min(if tiled { TILE_SIDE * TILE_SIDE } else { block_bytes / plan.widest() });
    let scratch = || (plan.evaluator(capacity), Vec::new());

    if let (true, &[.., rows, columns]) = (tiled, &program.shape[..]) {
        let (rows, columns) = (rows as usize, columns as usize);
        let (bands, parts) = (rows.div_ceil(TILE_SIDE), columns.div_ceil(TASK_COLUMNS));
        let tasks = len / (rows * columns) * bands * parts;
        threads::for_each_piece(workers, (tasks, 1), scratch, |(evaluator, old), task| {
            let (band, left) = (task.start / parts, task.start % parts * TASK_COLUMNS);
            let (matrix, top) = (band / bands * rows, band % bands * TILE_SIDE);
            let band = matrix + top..matrix + rows.min(top + TILE_SIDE);
            let part = left..columns.min(left + TASK_COLUMNS);
            for tile in pieces(part, TILE_SIDE) {
                let block = Block {
                    start: band.start * columns + tile.start,
                    rows: band.len(),
                    columns: tile.len(),
                };
                // SAFETY: the tiles do not overlap, and each is visited once.
                unsafe { destination.store(evaluator, block, old) }
            }
        });
    } else {
        threads::for_each_piece(workers, (len, TASK_POINTS), scratch, |(evaluator, old), task| {
            let whole = Block::run(task.start, task.len());
            if let Some(places) = destination.walk.consecutive(whole).filter(|_| streamed) {
                // SAFETY: the tasks do not overlap, and each is visited once.
                let out =
                    cast_slice_mut(unsafe { destination.elements(places.start, places.len()) });
                return streaming::write(out, capacity * size_of::<T>(), |offset, out| {
                    let block = Block::run(
                        task.start + offset / size_of::<T>(),
                        out.len() / size_of::<T>(),
                    );
                    evaluator.write(block, out);
                });
            }
            for run in pieces(task, capacity) {
                // SAFETY: the runs do not overlap, and each is visited once.
                unsafe { destination.store(evaluator, Block::run(run.start, run.len()), old) }
            }
        });
    }
}

/// Memory that several threads write at once, each the places of its own blocks.
struct Destination<'m, T> {
    start: *mut T,
    len: usize,
    walk: Walk,
    is_read: bool,
    borrow: PhantomData<&'m mut [T]>,
}

// SAFETY: the memory is reached only through unsafe methods, whose callers keep to separate places.
unsafe impl<T: Send> Sync for Destination<'_, T> {}

impl<'m, T: Pod> Destination<'m, T> {
    fn new(memory: &'m mut [T], walk: Walk, is_read: bool) -> Self {
        Self { start: memory.as_mut_ptr(), len: memory.len(), walk, is_read, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// Nothing else uses these places while the result lives.
    #[allow(clippy::mut_from_ref, reason = "that is the type's purpose")]
    unsafe fn elements(&self, first: usize, len: usize) -> &mut [T] {
        assert!(first + len <= self.len, "a layout lies within its memory");
        // SAFETY: the places are within the memory, and the caller has them to itself.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(first), len) }
    }

    /// `old` is scratch space for the block's present values.
    ///
    /// # Safety
    ///
    /// No other thread is storing any of the block's points. A destination's points have separate
    /// places, so none is touching these places either.
    unsafe fn store(&self, evaluator: &mut Evaluator<'_>, block: Block, old: &mut Vec<T>) {
        // SAFETY: it is given only this block's places, and no slice of them is kept.
        let elements = |first: usize, len: usize| unsafe { self.elements(first, len) };
        if let Some(places) = self.walk.consecutive(block).filter(|_| !self.is_read) {
            return evaluator.write(block, cast_slice_mut(elements(places.start, places.len())));
        }
        old.clear();
        if self.is_read {
            self.walk.for_each_run(block, |first, step, run| match step {
                1 => old.extend_from_slice(elements(first as usize, run.len())),
                _ => old.extend(
                    (0..run.len())
                        .map(|index| elements(advance(first, step, index) as usize, 1)[0]),
                ),
            });
        }
        let values: &[T] = cast_slice(evaluator.values(block, cast_slice(old)));
        self.walk.for_each_run(block, |first, step, run| match step {
            1 => {
                if block.rows > 1 {
                    prefetch_run(self.start, self.walk.row_ahead(first), run.len());
                }
                elements(first as usize, run.len()).copy_from_slice(&values[run]);
            }
            _ => (0..).zip(&values[run]).for_each(|(index, &value)| {
                elements(advance(first, step, index) as usize, 1)[0] = value
            }),
        });
    }
}
