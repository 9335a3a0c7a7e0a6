//! The loops that the table's Rust expressions run in.
//!
//! An expression is written for one element, without branches that the compiler cannot turn into
//! selections. The compiler then vectorises the loop for each instruction set, and every set rounds alike.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::scalar::is_nan;
use crate::driver::cpu::simd::{dispatch, has_fma};

/// Each form's time for one element, as the bytes that memory would deliver meanwhile.
#[allow(non_upper_case_globals)]
pub mod cost {
    pub const simd: usize = 1;
    pub const series: usize = 12;
    pub const scalar: usize = 100;
}

/// An expression that vectorises.
pub fn simd<T: Pod, O: Pod>(arguments: [&[u8]; 3], out: &mut [u8], function: impl Fn([T; 3]) -> O) {
    dispatch!(_ => each(arguments, out, #[inline(always)] |out, values| *out = function(values)));
}

/// One that does not, and so is compiled only once.
pub fn scalar<T: Pod, O: Pod>(
    arguments: [&[u8]; 3],
    out: &mut [u8],
    function: impl Fn([T; 3]) -> O,
) {
    each(arguments, out, |out, values| *out = function(values));
}

/// A vectorised series that gives NaN where it does not hold, and the scalar function for those
/// places. The series need fused multiply-adds, so without them the scalar function does it all.
pub fn series<T: Pod, O: Pod + PartialOrd>(
    arguments: [&[u8]; 3],
    out: &mut [u8],
    fast: impl Fn([T; 3]) -> O,
    exact: impl Fn([T; 3]) -> O,
) {
    let gaps = dispatch!(simd => if has_fma(simd) {
        let mut gaps = false;
        each(arguments, out, #[inline(always)] |out, values| {
            *out = fast(values);
            gaps |= is_nan(*out);
        });
        Some(gaps)
    } else {
        None
    });
    if gaps != Some(false) {
        each(arguments, out, |out: &mut O, values| {
            if gaps.is_none() || is_nan(*out) {
                *out = exact(values);
            }
        });
    }
}

pub fn select<T: Pod>([conditions, if_true, if_false]: [&[u8]; 3], out: &mut [u8]) {
    let choices = cast_slice::<u8, T>(if_true).iter().zip(cast_slice::<u8, T>(if_false));
    let out = cast_slice_mut::<u8, T>(out);
    dispatch!(_ => for ((out, &condition), (&if_true, &if_false)) in out.iter_mut().zip(conditions).zip(choices) {
        *out = std::hint::select_unpredictable(condition != 0, if_true, if_false);
    });
}

#[inline(always)]
fn each<T: Pod, O: Pod>(
    [x, y, z]: [&[u8]; 3],
    out: &mut [u8],
    mut visit: impl FnMut(&mut O, [T; 3]),
) {
    let out = cast_slice_mut::<u8, O>(out);
    let len = out.len();
    let (x, y, z) = (
        &cast_slice::<u8, T>(x)[..len],
        &cast_slice::<u8, T>(y)[..len],
        &cast_slice::<u8, T>(z)[..len],
    );
    for index in 0..len {
        // SAFETY: all four slices are `len` long. A check that the optimiser failed to remove
        // would keep the loop from being vectorised.
        unsafe {
            visit(
                out.get_unchecked_mut(index),
                [*x.get_unchecked(index), *y.get_unchecked(index), *z.get_unchecked(index)],
            )
        }
    }
}
