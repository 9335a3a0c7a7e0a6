//! Conversion between `f16` and `f32`. The `half` crate makes a call for every eight elements, so on
//! x86 it gets only what is left over.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::Output;

pub fn widen(from: &[f16], to: Output<'_>) {
    #[cfg(target_arch = "x86_64")]
    let (from, to) = x86::widen(from, to);
    from.convert_to_f32_slice(to.zeroed());
}

pub fn narrow(from: &[f32], to: Output<'_>) {
    #[cfg(target_arch = "x86_64")]
    let (from, to) = x86::narrow(from, to);
    to.zeroed::<f16>().convert_from_f32_slice(from);
}

/// Each function converts whole groups of eight, and returns the rest of its input and output.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};

    use bytemuck::{Pod, cast};

    use super::{Output, f16};
    use crate::driver::internal::simd::{Level, Simd};

    pub fn widen<'a, 'b>(from: &'a [f16], to: Output<'b>) -> (&'a [f16], Output<'b>) {
        // SAFETY: `in_eights` calls it only at a level that has F16C.
        in_eights::<_, f32>(from, to, |eight| cast(unsafe { _mm256_cvtph_ps(cast(eight)) }))
    }

    pub fn narrow<'a, 'b>(from: &'a [f32], to: Output<'b>) -> (&'a [f32], Output<'b>) {
        const MODE: i32 = _MM_FROUND_TO_NEAREST_INT;
        // SAFETY: as above.
        in_eights::<_, f16>(from, to, |eight| cast(unsafe { _mm256_cvtps_ph::<MODE>(cast(eight)) }))
    }

    #[inline(always)]
    fn in_eights<'a, 'b, T: Pod, U: Pod>(
        from: &'a [T],
        to: Output<'b>,
        convert: impl Fn([T; 8]) -> [U; 8],
    ) -> (&'a [T], Output<'b>) {
        let Level::Avx2(simd) = Level::narrow() else { return (from, to) };
        let (eights, rest) = from.as_chunks();
        let (done, left) = to.split_at(eights.len() * size_of::<[U; 8]>());
        let (groups, _) = done.elements::<[U; 8]>();
        simd.vectorize(
            #[inline(always)]
            move || {
                for (index, &eight) in eights.iter().enumerate() {
                    // SAFETY: `done` has room for every group of eight.
                    unsafe { groups.add(index).write(convert(eight)) };
                }
            },
        );
        (rest, left)
    }
}
