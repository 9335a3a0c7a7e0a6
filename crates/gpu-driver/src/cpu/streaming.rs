//! Writing an output that is too large for the caches.
//!
//! An ordinary store first reads its cache line from memory, only to overwrite it. A non-temporal
//! store skips that read, which is a quarter of the traffic of an addition.

/// An output of this size evicts itself from most last-level caches before it is read.
const MIN_STREAMED_BYTES: usize = 32 << 20;

/// The longest block that [`write()`] takes.
pub const MAX_BLOCK_BYTES: usize = 4096;

/// Whether an output of `bytes` should go through [`write()`].
#[inline]
pub fn is_worthwhile(bytes: usize) -> bool {
    cfg!(target_arch = "x86_64") && bytes >= MIN_STREAMED_BYTES
}

/// Fills `out` in blocks of `block_bytes`. `fill` is given each block's offset, and space to write it in.
pub fn write(out: &mut [u8], block_bytes: usize, fill: impl FnMut(usize, &mut [u8])) {
    write_blocks((0..).step_by(block_bytes).zip(out.chunks_mut(block_bytes)), fill);
}

/// The same for `blocks` that lie anywhere. Each comes with a key, which `fill` is given.
#[cfg(target_arch = "x86_64")]
pub fn write_blocks<'a, K>(
    blocks: impl Iterator<Item = (K, &'a mut [u8])>,
    mut fill: impl FnMut(K, &mut [u8]),
) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    #[repr(align(64))]
    struct Block([u8; MAX_BLOCK_BYTES]);

    struct Fence;

    impl Drop for Fence {
        fn drop(&mut self) {
            // SAFETY: every x86-64 processor has the instruction.
            unsafe { _mm_sfence() }
        }
    }

    let mut block = Block([0; MAX_BLOCK_BYTES]);
    let _fence = Fence;
    for (key, out) in blocks {
        let values = &mut block.0[..out.len()];
        fill(key, values);
        let Ok(words) = bytemuck::try_cast_slice_mut::<u8, __m128i>(out) else {
            out.copy_from_slice(values);
            continue;
        };
        for (word, &value) in words.iter_mut().zip(bytemuck::cast_slice(values)) {
            // SAFETY: the word is aligned and ours, and the fence comes before its borrow ends.
            unsafe { _mm_stream_si128(word, value) }
        }
    }
}

/// Fills the blocks with ordinary stores. Other processors detect a run of whole-line stores, and skip
/// the read by themselves.
#[cfg(not(target_arch = "x86_64"))]
pub fn write_blocks<'a, K>(
    blocks: impl Iterator<Item = (K, &'a mut [u8])>,
    mut fill: impl FnMut(K, &mut [u8]),
) {
    blocks.for_each(|(key, out)| fill(key, out));
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_byte_arrives_at_any_alignment() {
        for skipped in [0, 3, 16] {
            let mut out = vec![0; 5000];
            super::write(&mut out[skipped..], 1024, |offset, block| {
                (offset..).zip(block).for_each(|(index, byte)| *byte = (index % 251) as u8);
            });
            assert!(
                out[skipped..]
                    .iter()
                    .enumerate()
                    .all(|(index, &byte)| usize::from(byte) == index % 251)
            );
        }
    }
}
