//! Sorts a few vectors of keys in registers, with a bitonic network.
//!
//! The keys are ranked down the lanes: key `lane · ROWS + row` is in vector `row`. Most comparisons are
//! then between whole vectors, and only the longest-range ones move keys between lanes.

use super::cpu::Key;
use crate::driver::internal::simd::{Select, Simd, SimdBase, SimdMask, transpose};

const MAX_ROWS: usize = 16;
/// The keys in the widest vector.
const MAX_LANES: usize = 16;

/// The most keys that [`sort`] takes.
#[inline(always)]
pub(super) fn capacity<S: Simd, K: Key>() -> usize {
    MAX_ROWS * K::Native::<S>::LEN
}

/// Sorts `keys`, or fills them with those of a `source`, sorted.
#[inline(always)]
pub(super) fn sort<S: Simd, K: Key>(simd: S, source: Option<&[K]>, keys: &mut [K]) {
    match keys.len().div_ceil(K::Native::<S>::LEN) {
        ..=2 => sort_in::<S, K, 2>(simd, source, keys),
        3..=8 => sort_in::<S, K, 8>(simd, source, keys),
        _ => sort_in::<S, K, MAX_ROWS>(simd, source, keys),
    }
}

/// Repeats a block for each of the numbers, which must be constants for the keys to stay in registers.
macro_rules! unrolled {
    ($name:ident in [$($number:literal),*] $body:block) => {$({
        const $name: usize = $number;
        $body
    })*};
}

#[inline(always)]
fn sort_in<S: Simd, K: Key, const ROWS: usize>(simd: S, source: Option<&[K]>, keys: &mut [K]) {
    let lanes = K::Native::<S>::LEN;
    let padded = &mut [K::MAX; MAX_ROWS * MAX_LANES][..ROWS * lanes];
    padded[..keys.len()].copy_from_slice(source.unwrap_or(keys));
    let mut rows = [K::Native::<S>::splat(simd, K::MAX); ROWS];
    for (row, keys) in rows.iter_mut().zip(padded.chunks_exact(lanes)) {
        *row = K::Native::<S>::from_slice(simd, keys);
    }

    // Each merge first compares a sorted run with the next one mirrored, then halves the distance.
    unrolled!(RUN in [1, 2, 4, 8] {
        if const { RUN < ROWS } {
            compare_rows::<S, _, ROWS, { 2 * RUN - 1 }>(&mut rows);
            unrolled!(DISTANCE in [4, 2, 1] {
                if const { DISTANCE < RUN } {
                    compare_rows::<S, _, ROWS, DISTANCE>(&mut rows);
                }
            });
        }
    });
    unrolled!(RUN in [1, 2, 4, 8] {
        if const { RUN < K::Native::<S>::LEN } {
            compare_mirrored::<S, _, ROWS, RUN>(simd, &mut rows);
            unrolled!(DISTANCE in [4, 2, 1] {
                if const { DISTANCE < RUN } {
                    compare_lanes::<S, _, ROWS, DISTANCE>(simd, &mut rows);
                }
            });
            unrolled!(DISTANCE in [8, 4, 2, 1] {
                compare_rows::<S, _, ROWS, DISTANCE>(&mut rows);
            });
        }
    });

    for (row, keys) in transpose(rows).iter().zip(padded.chunks_exact_mut(lanes)) {
        row.store_slice(keys);
    }
    keys.copy_from_slice(&padded[..keys.len()]);
}

/// Orders each row with the one whose number differs in the bits of `FLIP`.
#[inline(always)]
fn compare_rows<S: Simd, V: SimdBase<S>, const ROWS: usize, const FLIP: usize>(
    rows: &mut [V; ROWS],
) {
    for low in 0..ROWS {
        let high = low ^ FLIP;
        if low < high && high < ROWS {
            (rows[low], rows[high]) = (rows[low].min(rows[high]), rows[low].max(rows[high]));
        }
    }
}

/// Orders each lane with the one `DISTANCE` away.
#[inline(always)]
fn compare_lanes<S: Simd, V: SimdBase<S>, const ROWS: usize, const DISTANCE: usize>(
    simd: S,
    rows: &mut [V; ROWS],
) {
    let (upper, partners) = (lanes_with::<S, V>(simd, DISTANCE), flipping::<S, V>(simd, DISTANCE));
    for row in rows {
        let other = row.swizzle_dyn(partners);
        *row = upper.select(row.max(other), row.min(other));
    }
}

/// Orders each run of `RUN` whole lanes with the next one, back to front.
#[inline(always)]
fn compare_mirrored<S: Simd, V: SimdBase<S>, const ROWS: usize, const RUN: usize>(
    simd: S,
    rows: &mut [V; ROWS],
) {
    let upper = lanes_with::<S, V>(simd, RUN);
    let partners = flipping::<S, V>(simd, 2 * RUN - 1);
    for row in 0..ROWS / 2 {
        let other = rows[ROWS - 1 - row].swizzle_dyn(partners);
        let low = rows[row].min(other);
        let high = rows[row].max(other);
        (rows[row], rows[ROWS - 1 - row]) =
            (upper.select(high, low), upper.select(low, high).swizzle_dyn(partners));
    }
}

/// The lanes whose number has `bit` set.
#[inline(always)]
fn lanes_with<S: Simd, V: SimdBase<S>>(simd: S, bit: usize) -> V::Mask {
    V::Mask::from_bitmask(simd, [0xaaaa, 0xcccc, 0xf0f0, 0xff00][bit.ilog2() as usize])
}

/// The byte shuffle that swaps lanes whose numbers differ in the bits of `flip`.
#[inline(always)]
fn flipping<S: Simd, V: SimdBase<S>>(simd: S, flip: usize) -> V::ByteVector {
    V::ByteVector::from_fn(
        simd,
        #[inline(always)]
        |byte| (byte ^ (flip * size_of::<V::Element>())) as u8,
    )
}
