//! Keeps freed memory for reuse, up to a bound.
//!
//! A fresh allocation is slow on both devices: `cuMemAlloc` takes tens of microseconds and
//! `cuMemFree` waits for the GPU, while on the CPU the page faults cost more than an addition.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::history::StreamHistory;
use crate::backend::Allocation;
use crate::internal::lock;
use crate::{Context, Error, Result, settings};

/// Bounds the search for a block of the right size.
const MAX_BLOCKS: usize = 1024;

#[derive(Debug)]
pub(super) struct Block {
    pub allocation: Allocation,
    /// `None` on the CPU, whose work is never left queued.
    pub history: Option<Box<StreamHistory>>,
}

#[derive(Debug)]
pub(crate) struct Pool {
    /// Blocks below this size bypass the pool.
    min_block_bytes: usize,
    limit: usize,
    idle: Mutex<Idle>,
    in_use: AtomicUsize,
    peak: AtomicUsize,
}

#[derive(Debug, Default)]
struct Idle {
    /// The least recently freed first.
    blocks: VecDeque<Block>,
    bytes: usize,
}

impl Pool {
    /// Small blocks are left to `malloc`, which reuses them itself, and without a shared lock.
    pub fn for_cpu() -> Self {
        Self::new(16 << 10, 1 << 30)
    }

    /// The pool leaves most of a GPU to other programs.
    pub fn for_gpu(memory_bytes: usize) -> Self {
        Self::new(1, memory_bytes / 4)
    }

    fn new(min_block_bytes: usize, default_limit: usize) -> Self {
        let limit =
            settings::active().ok().and_then(|active| active.pool_bytes).unwrap_or(default_limit);
        Self { min_block_bytes, limit, idle: Mutex::default(), in_use: 0.into(), peak: 0.into() }
    }

    pub(super) fn take(&self, context: &Context, bytes: usize) -> Result<Block> {
        let class = size_class(bytes);
        let block = if self.is_pooled(class) {
            match self.reuse(class) {
                Some(block) => block,
                None => self.allocate(context, class)?,
            }
        } else {
            self.allocate(context, bytes)?
        };
        let in_use =
            self.in_use.fetch_add(block.allocation.bytes, Relaxed) + block.allocation.bytes;
        if in_use > self.peak() {
            self.peak.fetch_max(in_use, Relaxed);
        }
        Ok(block)
    }

    pub(super) fn give_back(&self, context: &Context, block: Block) {
        let bytes = block.allocation.bytes;
        self.in_use.fetch_sub(bytes, Relaxed);
        if !self.is_pooled(size_class(bytes)) {
            return release(context, block);
        }
        let mut evicted = Vec::new();
        let mut idle = lock(&self.idle);
        idle.bytes += bytes;
        idle.blocks.push_back(block);
        while (idle.bytes > self.limit || idle.blocks.len() > MAX_BLOCKS)
            && let Some(oldest) = idle.blocks.pop_front()
        {
            idle.bytes -= oldest.allocation.bytes;
            evicted.push(oldest);
        }
        drop(idle);
        evicted.into_iter().for_each(|block| release(context, block));
    }

    pub fn trim(&self, context: &Context) {
        let idle = std::mem::take(&mut *lock(&self.idle));
        idle.blocks.into_iter().for_each(|block| release(context, block));
    }

    /// Keeps other threads out of the pool until the result is dropped.
    #[cfg(unix)]
    pub fn pause(&'static self) -> impl Sized {
        lock(&self.idle)
    }

    pub fn in_use(&self) -> usize {
        self.in_use.load(Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    pub fn idle_bytes(&self) -> usize {
        lock(&self.idle).bytes
    }

    fn is_pooled(&self, class: usize) -> bool {
        (self.min_block_bytes..=self.limit).contains(&class)
    }

    /// Takes the most recently freed block of this size, which is the likeliest to be in the cache.
    fn reuse(&self, bytes: usize) -> Option<Block> {
        let mut idle = lock(&self.idle);
        let position = idle.blocks.iter().rposition(|block| block.allocation.bytes == bytes)?;
        idle.bytes -= bytes;
        idle.blocks.remove(position)
    }

    fn allocate(&self, context: &Context, bytes: usize) -> Result<Block> {
        let mut allocation = context.backend().allocate(bytes)?;
        if allocation.is_none() {
            self.trim(context);
            allocation = context.backend().allocate(bytes)?;
        }
        let device = context.device();
        let allocation =
            allocation.ok_or_else(|| Error::OutOfMemory { bytes, device: device.clone() })?;
        Ok(Block { allocation, history: device.is_gpu().then(Box::default) })
    }
}

fn release(context: &Context, block: Block) {
    if let Some(history) = &block.history {
        history.synchronize();
    }
    // SAFETY: the block is this back end's, has no other owner, and has no work queued on it.
    unsafe { context.backend().free(&block.allocation) }
}

/// Rounds up to one of eight sizes for each doubling, so that near sizes share blocks and at most an
/// eighth is wasted. No GPU allocation is smaller than 256 bytes anyway.
fn size_class(bytes: usize) -> usize {
    let step = (1 << bytes.max(1).ilog2() >> 3).max(256);
    (bytes + step - 1) & !(step - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_blocks_are_reused_and_the_oldest_leave_first() {
        let context = Context::cpu();
        let pool = Pool { limit: 3 << 20, ..Pool::for_cpu() };
        let [a, b, c] =
            [1 << 20, 2 << 20, 1 << 19].map(|bytes| pool.take(&context, bytes).unwrap());
        let address = b.allocation.start;
        for block in [a, b, c] {
            pool.give_back(&context, block);
        }
        assert_eq!((pool.in_use(), pool.peak(), pool.idle_bytes()), (0, 7 << 19, 5 << 19));

        let nearly_b = pool.take(&context, (2 << 20) - 1000).unwrap();
        assert_eq!(nearly_b.allocation.start, address);
        pool.give_back(&context, nearly_b);
        pool.trim(&context);
        assert_eq!(pool.idle_bytes(), 0);
    }
}
