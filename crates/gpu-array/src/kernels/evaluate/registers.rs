//! Scratch buffers for a block's intermediate values. They are the registers of the program's
//! interpreter, not of the processor.

use std::cell::Cell;

use bytemuck::{cast_slice_mut, pod_read_unaligned};

use crate::driver::internal::Aligned;
use crate::driver::internal::simd::dispatch;
use crate::dtype::with_size;

pub(crate) const CACHE_LINE: usize = 64;
/// A thread keeps this much from one program to the next.
const MAX_KEPT_BYTES: usize = 1 << 19;

thread_local! {
    static KEPT: Cell<Aligned<u8>> = Cell::default();
}

/// Equal parts of one allocation, each starting on a cache line. Their initial contents are
/// arbitrary.
pub(super) struct Registers {
    bytes: Aligned<u8>,
    pitch: usize,
}

impl Registers {
    pub fn new(count: usize, len: usize) -> Self {
        // The extra cache line avoids 4K aliasing: a load from one register would wait for a store
        // to another that is a multiple of 4 KiB away.
        let pitch = len.next_multiple_of(CACHE_LINE) + CACHE_LINE;
        let mut bytes = KEPT.try_with(Cell::take).unwrap_or_default();
        bytes.resize(count * pitch).expect("a program's registers are few and short");
        Self { bytes, pitch }
    }

    #[inline]
    pub fn get(&self, register: usize) -> &[u8] {
        &self.bytes[register * self.pitch..]
    }

    #[inline]
    pub fn get_mut(&mut self, register: usize) -> &mut [u8] {
        &mut self.bytes[register * self.pitch..]
    }

    /// One register for writing, and a way to read the others.
    #[inline]
    pub fn split<'s>(&'s mut self, register: usize) -> (&'s mut [u8], impl Fn(usize) -> &'s [u8]) {
        let pitch = self.pitch;
        let (before, rest) = self.bytes.split_at_mut(register * pitch);
        let (own, after) = rest.split_at_mut(pitch);
        let (before, after) = (&*before, &*after);
        (own, move |other: usize| {
            if other < register {
                &before[other * pitch..]
            } else {
                &after[(other - register - 1) * pitch..]
            }
        })
    }
}

impl Drop for Registers {
    fn drop(&mut self) {
        if self.bytes.len() <= MAX_KEPT_BYTES {
            // A thread that is ending keeps nothing.
            let _ = KEPT.try_with(|kept| kept.set(std::mem::take(&mut self.bytes)));
        }
    }
}

/// Repeats `element` all along `out`.
pub(crate) fn fill(out: &mut [u8], element: &[u8]) {
    with_size!(element.len(), T => {
        let out = cast_slice_mut::<u8, T>(out);
        let element = pod_read_unaligned(element);
        dispatch!(narrow _ => out.fill(element))
    });
}

/// Makes each of the first elements of `values` into a row of `row_len` copies of itself.
pub(super) fn spread_rows(values: &mut [u8], size: usize, row_len: usize) {
    with_size!(size, T => {
        let values = cast_slice_mut::<u8, T>(values);
        dispatch!(narrow _ => for row in (0..values.len() / row_len).rev() {
            let element = values[row];
            values[row * row_len..][..row_len].fill(element);
        })
    });
}
