//! Storing on the CPU: threads take runs of blocks, or tiles.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Map;
use crate::driver::internal::streaming;
use crate::driver::internal::threads;
use crate::dtype::with_size;
use crate::error::Result;
use crate::kernels::evaluate::cpu::Evaluator;
use crate::kernels::evaluate::indexer::{Block, Indexer, prefetch_run};
use crate::kernels::evaluate::plan::Plan;
use crate::kernels::evaluate::registers::CACHE_LINE;
use crate::kernels::evaluate::tile::Tile;
use crate::kernels::program::Program;
use crate::kernels::{BytesMut, Cpu};
use crate::layout::advance;

/// A few registers of this size fit any first-level cache together.
const BLOCK_BYTES: usize = streaming::MAX_BLOCK_BYTES;
/// When the data come from memory, shorter blocks overlap the arithmetic with the loads more finely.
const STREAMED_BLOCK_BYTES: usize = 2048;
/// A tile's rows and columns are long enough to be read from memory at speed, and it fits the
/// second-level cache.
const TILE_ROWS: usize = 128;
const TILE_ROW_BYTES: usize = 2048;
const MAX_TILE_COLUMNS: usize = 512;
/// How many of a tile's rows ahead its other operands are prefetched.
const ROWS_AHEAD: usize = 2;
/// What a thread takes at a time: enough to keep the prefetchers streaming.
const TASK_POINTS: usize = 1 << 15;
/// A streamed task ends by waiting for its stores, so those are longer.
const STREAMED_TASK_POINTS: usize = 1 << 18;

impl Map for Cpu {
    fn map(&self, program: &Program<'_>, destination: BytesMut<'_>, tiled: bool) -> Result<()> {
        let plan = Plan::new(program, &[]);
        let size = program.dtype().size();
        let memory: &mut [u8] = Cpu::write(destination);
        let destination = Destination {
            start: memory.as_mut_ptr(),
            len: memory.len() / size,
            size,
            indexer: Indexer::new(&program.shape, &program.accesses[0]),
            is_read: plan.reads_target(),
            last_step: program.steps.len() - 1,
            borrow: PhantomData,
        };
        match program.shape[..] {
            [.., rows, columns] if tiled => {
                store_tiles(&plan, &destination, program.len(), rows, columns)
            }
            _ => store_runs(&plan, &destination, program.len()),
        }
        Ok(())
    }
}

fn store_runs(plan: &Plan<'_>, destination: &Destination<'_>, points: usize) {
    let size = destination.size;
    let may_stream = !destination.is_read
        && destination.indexer.is_flat()
        && streaming::is_worthwhile(points * size);
    let register_bytes = if may_stream { STREAMED_BLOCK_BYTES } else { BLOCK_BYTES };
    let blocking = plan.blocking(&destination.indexer, register_bytes);
    // The points in one batch of non-temporal stores.
    let burst = match blocking.capacity {
        0 => BLOCK_BYTES / size,
        capacity => capacity,
    };
    let streamed = may_stream && burst * size <= streaming::MAX_BLOCK_BYTES;
    let longest_task = if streamed { STREAMED_TASK_POINTS } else { TASK_POINTS };

    // Every thread gets the same number of tasks, which start on cache lines of their own.
    let workers = plan.threads(size);
    let task = points.div_ceil(points.div_ceil(longest_task).next_multiple_of(workers));
    let tasks = (points, task.next_multiple_of(CACHE_LINE).next_multiple_of(blocking.multiple));
    let scratch = || (Evaluator::new(plan, blocking.capacity), Vec::new());
    threads::for_each_range(workers, tasks, scratch, |(evaluator, old), task| {
        if !streamed {
            for block in blocking.blocks(task) {
                // SAFETY: the blocks do not overlap, and each is visited once.
                unsafe { destination.store(evaluator, block, old) }
            }
            return;
        }
        let first = destination.indexer.offset_of(task.start);
        // SAFETY: the tasks do not overlap, and each is visited once.
        let out = unsafe { destination.bytes(first..first + task.len()) };
        streaming::write(out, burst * size, |offset, out| {
            let start = task.start + offset / size;
            for block in blocking.blocks(start..start + out.len() / size) {
                let out = &mut out[(block.start - start) * size..][..block.len() * size];
                evaluator.write(block, &[], out);
            }
        });
    });
}

fn store_tiles(
    plan: &Plan<'_>,
    destination: &Destination<'_>,
    points: usize,
    rows: usize,
    columns: usize,
) {
    let tile_columns = (TILE_ROW_BYTES / plan.widest()).min(MAX_TILE_COLUMNS);
    let tiles_down = rows.div_ceil(TILE_ROWS);
    let tiles_across = columns.div_ceil(tile_columns);
    let tile = |index: usize| {
        let band = index / tiles_across;
        let top = band % tiles_down * TILE_ROWS;
        let left = index % tiles_across * tile_columns;
        Tile {
            start: (band / tiles_down * rows + top) * columns + left,
            rows: TILE_ROWS.min(rows - top),
            columns: tile_columns.min(columns - left),
            row_len: columns,
        }
    };
    let tiles = points / (rows * columns) * tiles_down * tiles_across;
    let largest = tile(0);
    // Small tiles are taken several at a time, if that leaves some for every thread.
    let tiles_in_task =
        TASK_POINTS.div_ceil(largest.buffer_len()).min(tiles.div_ceil(threads::count()));
    let capacity = (BLOCK_BYTES / plan.widest()).min(largest.buffer_len());
    let scratch = || (Evaluator::for_tiles(plan, capacity, largest.buffer_len()), Vec::new());
    let workers = plan.threads(destination.size);
    // A tile's rows are too short for their old contents to be prefetched well, so it is worth
    // streaming an output of half the usual size.
    let streamed = tiles_across > 1
        && !destination.is_read
        && destination.indexer.is_flat()
        && streaming::is_worthwhile(2 * points * destination.size);
    // The block that is some rows further down, if the tiles' rows are not consecutive anyway.
    let ahead_of = |block: Block| {
        let start = block.start + ROWS_AHEAD * columns;
        (tiles_across > 1 && start < points).then(|| Block::run(start, block.len()))
    };
    threads::for_each_range(workers, (tiles, tiles_in_task), scratch, |(evaluator, old), task| {
        for tile in task.map(tile) {
            evaluator.load_tile(tile);
            if streamed {
                let blocks = tile.blocks(capacity).map(|block| {
                    let first = destination.indexer.offset_of(block.start);
                    // SAFETY: the tiles and their blocks do not overlap, and each is visited once.
                    (block, unsafe { destination.bytes(first..first + block.len()) })
                });
                streaming::write_blocks(blocks, |block, out| {
                    if let Some(later) = ahead_of(block) {
                        evaluator.prefetch(later);
                    }
                    evaluator.write(block, &[], out);
                });
                continue;
            }
            for block in tile.blocks(capacity) {
                if let Some(later) = ahead_of(block) {
                    evaluator.prefetch(later);
                    destination.prefetch(later);
                }
                // SAFETY: as above.
                unsafe { destination.store(evaluator, block, old) }
            }
        }
    });
}

/// Memory that several threads write at once, each the elements of its own blocks.
struct Destination<'m> {
    start: *mut u8,
    /// The number of elements, and the bytes in each.
    len: usize,
    size: usize,
    indexer: Indexer,
    is_read: bool,
    last_step: usize,
    borrow: PhantomData<&'m mut [u8]>,
}

// SAFETY: the memory is reached only through unsafe methods, whose callers keep to separate elements.
unsafe impl Sync for Destination<'_> {}

impl Destination<'_> {
    fn prefetch(&self, block: Block) {
        if let Some(offsets) = self.indexer.consecutive(block) {
            prefetch_run(self.start, offsets.start * self.size, offsets.len() * self.size);
        }
    }

    /// # Safety
    ///
    /// Nothing else uses these elements while the result lives.
    #[allow(clippy::mut_from_ref, reason = "that is the type's purpose")]
    #[inline]
    unsafe fn bytes(&self, offsets: Range<usize>) -> &mut [u8] {
        // SAFETY: the caller has the elements to itself.
        unsafe {
            self.elements(offsets.start * self.size..offsets.end * self.size, self.len * self.size)
        }
    }

    /// The memory as `len` of `T`, of which this gives `range`.
    ///
    /// # Safety
    ///
    /// The memory holds `len` aligned `T`, and nothing else uses those in `range` while the result lives.
    #[allow(clippy::mut_from_ref, reason = "that is the type's purpose")]
    #[inline]
    unsafe fn elements<T: Pod>(&self, range: Range<usize>, len: usize) -> &mut [T] {
        assert!(range.start <= range.end && range.end <= len, "a layout lies within its memory");
        // SAFETY: the range is within the memory, and the caller has it to itself.
        unsafe {
            std::slice::from_raw_parts_mut(self.start.cast::<T>().add(range.start), range.len())
        }
    }

    /// `old` is scratch space for the block's present values.
    ///
    /// # Safety
    ///
    /// No other thread is storing any of the block's points. A destination's points have separate
    /// offsets, so none is touching these elements either.
    unsafe fn store(&self, evaluator: &mut Evaluator<'_>, block: Block, old: &mut Vec<u64>) {
        let bytes = if self.is_read { block.len() * self.size } else { 0 };
        old.resize(old.len().max(bytes.div_ceil(size_of::<u64>())), 0);
        let old = &mut cast_slice_mut(old)[..bytes];
        if let Some(offsets) = self.indexer.consecutive(block) {
            // SAFETY: these are the block's elements.
            let out = unsafe { self.bytes(offsets) };
            old.copy_from_slice(&out[..bytes]);
            return evaluator.write(block, old, out);
        }
        // SAFETY: `T` has the size of an element, and the rest is the caller's promise.
        with_size!(self.size, T => unsafe { self.store_strided::<T>(evaluator, block, cast_slice_mut(old)) });
    }

    /// # Safety
    ///
    /// As for [`store`](Self::store), and `T` has the size of an element.
    unsafe fn store_strided<T: Pod>(
        &self,
        evaluator: &mut Evaluator<'_>,
        block: Block,
        old: &mut [T],
    ) {
        assert!(self.start.cast::<T>().is_aligned());
        // SAFETY: it is given only this block's offsets, and no slice of them is kept.
        let elements =
            |first: usize, len: usize| unsafe { self.elements::<T>(first..first + len, self.len) };
        if self.is_read {
            self.indexer.for_each_run(block, |first, step, run| match step {
                1 => old[run.clone()].copy_from_slice(elements(first, run.len())),
                _ => (0..).zip(&mut old[run]).for_each(|(index, old)| {
                    *old = elements(advance(first, step, index), 1)[0];
                }),
            });
        }
        let [values, _] = evaluator.values(block, [self.last_step; 2], cast_slice(old));
        let values: &[T] = cast_slice(values);
        if self.indexer.has_short_rows(block) {
            let store = |offset, point| elements(offset, 1)[0] = values[point];
            return self.indexer.for_each_point(block, store);
        }
        self.indexer.for_each_run(block, |first, step, run| match step {
            1 => elements(first, run.len()).copy_from_slice(&values[run]),
            _ => (0..).zip(&values[run]).for_each(|(index, &value)| {
                elements(advance(first, step, index), 1)[0] = value;
            }),
        });
    }
}
