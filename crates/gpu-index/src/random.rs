//! Random choices that depend on a seed and a position alone, and so not on threads or their order.

/// SplitMix64's output number `position + 1`. Saved indexes depend on it.
pub fn mix(seed: u64, position: u64) -> u64 {
    let mut x = seed.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

/// `count` of the numbers below `len`, or all of them, in order: one from each of `count` equal runs.
pub fn sample(seed: u64, len: usize, count: usize) -> impl ExactSizeIterator<Item = usize> {
    let count = count.min(len);
    (0..count).map(move |index| {
        let run = crate::driver::internal::threads::even_part(len, count, index);
        run.start + (mix(seed, index as u64) % run.len() as u64) as usize
    })
}

/// A number from 0 up to 1.
pub fn uniform(seed: u64, at: u64) -> f32 {
    (mix(seed, at) >> 40) as f32 / (1 << 24) as f32
}
