//! A bare loop of multiply-adds in registers, whose speed is the ceiling of a row of arithmetic.

use std::hint::black_box;

use gpu_solver::driver::internal::simd::{Simd, SimdFloat, dispatch, registers};
use gpu_solver::driver::internal::threads;

/// Some milliseconds of work, so that waking the threads does not count.
const STEPS: usize = 1 << 20;

/// An element type whose multiply-adds can be timed.
pub trait Precision {
    /// Runs the loop at the SIMD level in use, and returns the operations that it did.
    fn multiply_adds() -> usize;
}

impl Precision for f32 {
    fn multiply_adds() -> usize {
        #[inline(always)]
        fn at<S: Simd>(simd: S) -> usize {
            filling_registers::<S, S::f32s>(simd, 1e-10)
        }
        dispatch!(simd => at(simd))
    }
}

impl Precision for f64 {
    fn multiply_adds() -> usize {
        #[inline(always)]
        fn at<S: Simd>(simd: S) -> usize {
            filling_registers::<S, S::f64s>(simd, 1e-10)
        }
        dispatch!(simd => at(simd))
    }
}

/// Operations a second on all the threads. `time` gives the seconds that a call takes.
pub fn flops<T: Precision>(time: impl FnOnce(&mut dyn FnMut()) -> f64) -> f64 {
    let (threads, each) = (threads::count(), T::multiply_adds());
    let mut call = || threads::for_each(threads, 0..threads, |_| _ = T::multiply_adds());
    (threads * each) as f64 / time(&mut call)
}

/// Three quarters of the registers hold sums, which is enough to hide the instruction's latency.
#[inline(always)]
fn filling_registers<S: Simd, V: SimdFloat<S>>(simd: S, tiny: V::Element) -> usize {
    let tiny = V::splat(simd, tiny);
    if registers::<S>() == 32 { chains::<S, V, 24>(tiny) } else { chains::<S, V, 12>(tiny) }
}

#[inline(always)]
fn chains<S: Simd, V: SimdFloat<S>, const SUMS: usize>(tiny: V) -> usize {
    // The compiler must not learn that the sums are equal, or it would compute only one. They are
    // copied in and out, so that no pointer to them escapes and keeps them in memory.
    let (starts, tiny) = black_box(([tiny; SUMS], tiny));
    let mut sums = starts;
    for _ in 0..STEPS {
        for sum in &mut sums {
            *sum = sum.mul_add(tiny, *sum);
        }
    }
    black_box(sums.into_iter().fold(tiny, |total, sum| total + sum));
    2 * V::LEN * SUMS * STEPS
}
