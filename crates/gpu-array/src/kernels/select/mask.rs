//! Finds the positions at which a mask on the CPU is true.

use bytemuck::Pod;

use crate::driver::internal::simd::{Simd, SimdBase, SimdMask, dispatch, u8x32};
use crate::driver::internal::threads;

/// What a thread takes at a time.
const PIECE: usize = 1 << 18;
/// The mask bytes that are packed into one word of bits.
const GROUP: usize = 32;
/// Writing a position takes as long as reading this many bytes.
const POSITION_COST: usize = 24;

/// A mask whose bytes are 0 or 1, with how many are true in each piece.
pub(crate) struct CountedMask<'a> {
    mask: &'a [u8],
    counts: Vec<usize>,
}

impl<'a> CountedMask<'a> {
    pub fn new(mask: &'a [u8]) -> Self {
        let count = |piece: usize| {
            let mut total = 0;
            let bytes = &mask[piece * PIECE..mask.len().min((piece + 1) * PIECE)];
            dispatch!(narrow simd => for_each_group(simd, bytes, |_, bits| total += bits.count_ones() as usize));
            total
        };
        let counts = match mask.len().div_ceil(PIECE) {
            1 => vec![count(0)],
            pieces => threads::map(threads::for_bytes(mask.len()), pieces, count),
        };
        Self { mask, counts }
    }

    pub fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    /// Fills `out`, which has [`total`](Self::total) entries.
    pub fn write_positions<I: Pod + Send>(
        &self,
        mut out: &mut [I],
        convert: impl Fn(usize) -> I + Sync,
    ) {
        let workers = threads::for_bytes(self.mask.len() + out.len() * POSITION_COST);
        let parts = self.counts.iter().map(|&count| out.split_off_mut(..count).unwrap_or_default());
        let pieces = self.mask.chunks(PIECE).zip(parts).enumerate();
        threads::for_each(workers, pieces, |(piece, (bytes, out))| {
            let mut done = 0;
            dispatch!(narrow simd => for_each_group(simd, bytes, #[inline(always)] |start, mut bits| {
                // Foreign memory may have changed since it was counted.
                let Some(out) = out.get_mut(done..done + bits.count_ones() as usize) else { return };
                let first = piece * PIECE + start;
                done += out.len();
                if let Ok(whole) = <&mut [I; GROUP]>::try_from(&mut *out) {
                    return (0..GROUP).for_each(|offset| whole[offset] = convert(first + offset));
                }
                for position in out {
                    *position = convert(first + bits.trailing_zeros() as usize);
                    bits &= bits - 1;
                }
            }));
        });
    }
}

/// Gives `visit` the start of each group, and a bit for each of its bytes.
#[inline(always)]
fn for_each_group<S: Simd>(simd: S, bytes: &[u8], mut visit: impl FnMut(usize, u32)) {
    let (groups, rest) = bytes.as_chunks::<GROUP>();
    for (index, group) in groups.iter().enumerate() {
        visit(index * GROUP, !u8x32::from_slice(simd, group).simd_eq(0).to_bitmask() as u32);
    }
    visit(
        bytes.len() - rest.len(),
        rest.iter().rev().fold(0, |bits, &byte| bits << 1 | u32::from(byte != 0)),
    );
}
