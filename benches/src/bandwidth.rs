//! A bare loop that only reads and writes memory, whose speed is the ceiling of a row that moves as much.
//!
//! Bandwidth depends on which cache holds the data, and on how much of the traffic is written, so the
//! loop has the row's size and mix.

use std::hint::black_box;

use gpu_solver::driver::internal::simd::{Simd, SimdBase, dispatch, u32x16};
use gpu_solver::driver::internal::{Aligned, threads};

/// A cache line.
type Line = [u32; 16];

/// The lines that a step reads or writes. It divides as 1:1, 2:1, 3:1 and 1:2.
const STEP: usize = 12;
/// A thread works in one place or in this many in turn, since some prefetchers do more with several.
const PLACES: usize = 4;
/// A call repeats the loop until it has moved this much, so that waking the threads does not count.
const BYTES_PER_CALL: usize = 128 << 20;

/// A working set and its mix, rounded so that similar rows share one measurement.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    mebibytes: usize,
    /// How many of a step's lines are read.
    reads: usize,
}

impl Traffic {
    pub fn new(read: usize, written: usize) -> Self {
        let bytes = (read + written) as f64;
        Self {
            mebibytes: (bytes / f64::from(1 << 20)).round().max(1.0) as usize,
            reads: (STEP as f64 * read as f64 / bytes).round() as usize,
        }
    }

    /// Bytes a second, in the fastest form of the loop. `time` gives the seconds that a call takes.
    pub fn bandwidth(self, mut time: impl FnMut(&mut dyn FnMut()) -> f64) -> f64 {
        let (threads, step_bytes) = (threads::count(), size_of::<[Line; STEP]>());
        let steps = (self.mebibytes << 20).div_ceil(step_bytes * PLACES * threads) * PLACES;
        let lines = |each_step| Aligned::from_slice(&vec![[1; 16]; steps * each_step]).unwrap();
        let mut shares: Vec<_> =
            (0..threads).map(|_| (lines(self.reads), lines(STEP - self.reads))).collect();
        let bytes = threads * steps * step_bytes;
        let passes = BYTES_PER_CALL.div_ceil(bytes);

        let can_bypass = cfg!(target_arch = "x86_64") && self.reads < STEP;
        let forms = [(1, false), (PLACES, false), (1, true), (PLACES, true)];
        let times = forms.into_iter().filter(|form| can_bypass || !form.1).map(|form| {
            time(&mut || {
                threads::for_each(threads, shares.iter_mut(), |(from, to)| {
                    for _ in 0..passes {
                        let (from, to) = black_box((&from[..], &mut to[..]));
                        dispatch!(simd => pass(simd, from, to, steps, form));
                    }
                });
            })
        });
        (passes * bytes) as f64 / times.fold(f64::INFINITY, f64::min)
    }
}

/// Reads all of `from` and writes all of `to`, a little of each at every step.
#[inline(always)]
fn pass<S: Simd>(
    simd: S,
    from: &[Line],
    to: &mut [Line],
    steps: usize,
    (places, bypass_cache): (usize, bool),
) {
    let (reads, writes, apart) = (from.len() / steps, to.len() / steps, steps / places);
    let mut mixed = u32x16::splat(simd, black_box(1));
    for step in 0..apart {
        for place in 0..places {
            let at = place * apart + step;
            for line in &from[at * reads..][..reads] {
                mixed ^= u32x16::load_array_ref(simd, line);
            }
            for line in &mut to[at * writes..][..writes] {
                match bypass_cache {
                    #[cfg(target_arch = "x86_64")]
                    true => uncached::store(line, mixed.to_array()),
                    _ => mixed.store_array(line),
                }
            }
        }
    }
    #[cfg(target_arch = "x86_64")]
    uncached::fence();
    black_box(mixed.to_array());
}

#[cfg(target_arch = "x86_64")]
mod uncached {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    use super::Line;

    /// `line` must not be touched again before [`fence`].
    #[inline(always)]
    pub fn store(line: &mut Line, values: Line) {
        let (to, from) = (line.as_mut_ptr().cast::<__m128i>(), values.as_ptr().cast::<__m128i>());
        assert!(to.is_aligned());
        for word in 0..4 {
            // SAFETY: a line is four words, `to` is aligned, and `pass` ends with the fence.
            unsafe { _mm_stream_si128(to.add(word), _mm_loadu_si128(from.add(word))) }
        }
    }

    #[inline(always)]
    pub fn fence() {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _mm_sfence() }
    }
}
