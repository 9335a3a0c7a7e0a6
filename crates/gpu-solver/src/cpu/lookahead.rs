//! Prefetching the next block of a product's factor while the current one is multiplied.
//!
//! Without it a product alternates between waiting for memory and computing, which costs a skinny
//! product about a fifth of its time.

use super::MatRef;

const CACHE_LINE: usize = 64;

/// The addresses that one tile prefetches: `start`, and then one for each pass of its loop, `step`
/// bytes apart. They need not be valid.
#[derive(Clone, Copy)]
pub struct Stream {
    pub start: *const u8,
    pub step: usize,
}

impl Stream {
    /// Stays on a line that is in the cache already.
    #[inline(always)]
    pub fn idle<T>(cached: *const T) -> Self {
        Self { start: cached.cast(), step: 0 }
    }
}

/// A block that is needed soon, cut into contiguous streams that each fit one tile's loop.
pub struct Upcoming {
    /// The column, or the row if the block is stored by rows, that is being handed out.
    line: *const u8,
    line_bytes: usize,
    line_stride: usize,
    lines_left: usize,
    /// How much of that line has been handed out.
    offset: usize,
    step: usize,
    passes: usize,
}

impl Upcoming {
    /// A tile's loop makes this many `passes`.
    #[inline(always)]
    pub fn new<T>(block: MatRef<'_, T>, passes: usize) -> Self {
        let block = if block.row_stride() == 1 { block } else { block.transpose() };
        let (mut len, mut lines) = block.shape();
        if len == 0 || passes == 0 {
            lines = 0;
        } else if block.col_stride() == len {
            len *= lines;
            lines = lines.min(1);
        }
        let line_bytes = len * size_of::<T>();
        Self {
            line: block.address(0, 0).cast_const().cast(),
            line_bytes,
            line_stride: block.col_stride() * size_of::<T>(),
            lines_left: lines,
            offset: 0,
            step: line_bytes.div_ceil(passes.max(1)).min(CACHE_LINE),
            passes,
        }
    }
}

impl Iterator for Upcoming {
    type Item = Stream;

    #[inline(always)]
    fn next(&mut self) -> Option<Stream> {
        if self.lines_left == 0 {
            return None;
        }
        let stream = Stream { start: self.line.wrapping_add(self.offset), step: self.step };
        self.offset += self.step * self.passes;
        if self.offset >= self.line_bytes {
            self.line = self.line.wrapping_add(self.line_stride);
            self.lines_left -= 1;
            self.offset = 0;
        }
        Some(stream)
    }
}
