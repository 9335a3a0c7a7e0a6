//! Dot products of bytes, which most processors do three or four times as fast as those of `f32`.
//!
//! [`dispatch_dot!`] is [`simd::dispatch!`](super::simd::dispatch) with a second token, a [`Dot`].
//!
//! An instruction that only some processors of a level have is compared with [`Widening`] when it is
//! first chosen, and is passed over if they differ.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use std::sync::OnceLock;

#[cfg(target_arch = "x86_64")]
use fearless_simd::{Avx2, Avx512};

use super::simd::*;
pub use crate::simd_dispatch_dot as dispatch_dot;

/// The best instruction that this processor has for adding up products of bytes.
///
/// Each lane of a sum gains the products of the four pairs of bytes that lie in it. The unsigned bytes
/// must be below 128: then no instruction saturates, and all give the same sums.
pub trait Dot<S: Simd>: Copy {
    /// `sums` plus the products.
    fn add(self, sums: S::i32s, small: S::u8s, signed: S::i8s) -> S::i32s;

    /// [`add`](Self::add) for two pairs of vectors, whose signed bytes lie within ±64.
    #[inline(always)]
    fn add_two(self, sums: S::i32s, small: [S::u8s; 2], signed: [S::i8s; 2]) -> S::i32s {
        self.add(self.add(sums, small[0], signed[0]), small[1], signed[1])
    }
}

/// Multiplies bytes as 16-bit numbers, at any level.
#[derive(Clone, Copy, Debug)]
pub struct Widening;

impl<S: Simd> Dot<S> for Widening {
    #[inline(always)]
    fn add(self, sums: S::i32s, small: S::u8s, signed: S::i8s) -> S::i32s {
        let (small, signed) = (small.bitcast::<S::i16s>(), signed.bitcast::<S::i16s>());
        let pairs = (small & 0xff) * (signed << 8 >> 8) + (small >> 8) * (signed >> 8);
        let pairs = pairs.bitcast::<S::i32s>();
        sums + (pairs << 16 >> 16) + (pairs >> 16)
    }
}

/// Whether `dot` gives the sums of [`Widening`], on the extremes of each byte and on values that
/// differ from lane to lane.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn matches_widening<S: Simd>(simd: S, dot: impl Dot<S>) -> bool {
    // Beyond 16 bits, and different in each lane.
    let sums = S::i32s::from_fn(simd, |lane| (lane as i32 - 2) * 100_003);
    let smalls = [S::u8s::splat(simd, 127), S::u8s::from_fn(simd, |at| (at * 37 % 128) as u8)];
    let varied = S::i8s::from_fn(simd, |at| (at * 91) as i8);
    let mut matches = true;
    for small in smalls {
        for signed in [S::i8s::splat(simd, -128), S::i8s::splat(simd, 127), varied] {
            // The compiler must not work the answer out in the processor's place.
            let found = dot.add(sums, std::hint::black_box(small), signed);
            matches &= found.as_slice() == Dot::<S>::add(Widening, sums, small, signed).as_slice();
        }
    }
    matches
}

/// `candidate`, if there is one and it passes `test`. The test runs once, and `verdict` keeps its
/// result.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline]
fn tested<D: Copy>(
    candidate: Option<D>,
    verdict: &OnceLock<bool>,
    test: impl FnOnce(D) -> bool,
) -> Option<D> {
    candidate.filter(|&dot| *verdict.get_or_init(|| test(dot)))
}

#[cfg(target_arch = "x86_64")]
type Sums<S> = <S as Simd>::i32s;
#[cfg(target_arch = "x86_64")]
type Small<S> = <S as Simd>::u8s;
#[cfg(target_arch = "x86_64")]
type Signed<S> = <S as Simd>::i8s;

#[cfg(target_arch = "x86_64")]
impl Dot<Self> for Avx2 {
    #[inline(always)]
    fn add(self, sums: Sums<Self>, small: Small<Self>, signed: Signed<Self>) -> Sums<Self> {
        // SAFETY: the token proves that the processor has AVX2.
        let quads = unsafe {
            let pairs = _mm256_maddubs_epi16(small.into(), signed.into());
            _mm256_madd_epi16(pairs, _mm256_set1_epi16(1))
        };
        sums + Sums::<Self>::simd_from(self, quads)
    }

    #[inline(always)]
    fn add_two(
        self,
        sums: Sums<Self>,
        small: [Small<Self>; 2],
        signed: [Signed<Self>; 2],
    ) -> Sums<Self> {
        // SAFETY: the token proves that the processor has AVX2.
        let quads = unsafe {
            let first = _mm256_maddubs_epi16(small[0].into(), signed[0].into());
            let second = _mm256_maddubs_epi16(small[1].into(), signed[1].into());
            _mm256_madd_epi16(_mm256_add_epi16(first, second), _mm256_set1_epi16(1))
        };
        sums + Sums::<Self>::simd_from(self, quads)
    }
}

#[cfg(target_arch = "x86_64")]
impl Dot<Self> for Avx512 {
    #[inline(always)]
    fn add(self, sums: Sums<Self>, small: Small<Self>, signed: Signed<Self>) -> Sums<Self> {
        // SAFETY: the token proves that the processor has Ice Lake's AVX-512, which includes VNNI.
        unsafe { _mm512_dpbusd_epi32(sums.into(), small.into(), signed.into()) }.simd_into(self)
    }
}

/// The proof that a processor with AVX2 has AVX-VNNI too.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug)]
pub struct AvxVnni(Avx2);

#[cfg(target_arch = "x86_64")]
impl AvxVnni {
    /// The proof, if the processor has the instructions and they give the right sums.
    #[inline]
    pub fn detect(simd: Avx2) -> Option<Self> {
        static VERDICT: OnceLock<bool> = OnceLock::new();
        let candidate = is_x86_feature_detected!("avxvnni").then_some(Self(simd));
        tested(candidate, &VERDICT, |dot| dot.vectorize(|| matches_widening(simd, dot)))
    }

    /// Runs `body` with the instructions enabled.
    #[inline(always)]
    pub fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,avxvnni,bmi1,bmi2,cmpxchg16b,f16c,fma,lzcnt,movbe,popcnt")]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `self` proves AVX-VNNI, and the token in it proves the others.
        unsafe { enabled(body) }
    }
}

#[cfg(target_arch = "x86_64")]
impl Dot<Avx2> for AvxVnni {
    #[inline(always)]
    fn add(self, sums: Sums<Avx2>, small: Small<Avx2>, signed: Signed<Avx2>) -> Sums<Avx2> {
        // SAFETY: `self` proves that the processor has the instruction.
        let sums = unsafe { _mm256_dpbusd_avx_epi32(sums.into(), small.into(), signed.into()) };
        sums.simd_into(self.0)
    }
}

/// The proof that an Arm processor has the dot-product instructions.
#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy, Debug)]
pub struct DotProd(fearless_simd::Neon);

#[cfg(target_arch = "aarch64")]
impl DotProd {
    /// The proof, if the processor has the instructions and they give the right sums.
    #[inline]
    pub fn detect(simd: fearless_simd::Neon) -> Option<Self> {
        static VERDICT: OnceLock<bool> = OnceLock::new();
        let candidate = std::arch::is_aarch64_feature_detected!("dotprod").then_some(Self(simd));
        tested(candidate, &VERDICT, |dot| dot.vectorize(|| matches_widening(simd, dot)))
    }

    /// Runs `body` with the instructions enabled.
    #[inline(always)]
    pub fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "neon,dotprod")]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `self` proves both.
        unsafe { enabled(body) }
    }
}

#[cfg(target_arch = "aarch64")]
impl Dot<fearless_simd::Neon> for DotProd {
    #[inline(always)]
    fn add(
        self,
        sums: fearless_simd::i32x4<fearless_simd::Neon>,
        small: fearless_simd::u8x16<fearless_simd::Neon>,
        signed: fearless_simd::i8x16<fearless_simd::Neon>,
    ) -> fearless_simd::i32x4<fearless_simd::Neon> {
        use std::arch::aarch64::{int8x16_t, int32x4_t, uint8x16_t};

        /// Its intrinsic is not stable. Bytes below 128 read the same as signed ones.
        #[inline]
        #[target_feature(enable = "dotprod")]
        fn sdot(mut sums: int32x4_t, small: uint8x16_t, signed: int8x16_t) -> int32x4_t {
            // SAFETY: the instruction is enabled, and touches only these registers.
            unsafe {
                std::arch::asm!(
                    "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                    inout(vreg) sums, in(vreg) small, in(vreg) signed,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            sums
        }
        // SAFETY: `self` proves that the processor has the instruction.
        unsafe { sdot(sums.into(), small.into(), signed.into()) }.simd_into(self.0)
    }
}

/// `dispatch_dot!((simd, dot) => expression)` binds the current level and its best [`Dot`].
#[macro_export]
#[doc(hidden)]
macro_rules! simd_dispatch_dot {
    (($simd:pat, $dot:pat) => $body:expr) => {{
        use $crate::internal::{bytes, simd::Level, simd::Simd};
        macro_rules! with {
            ($enabler:expr, $tokens:expr) => {{
                let ($simd, $dot) = $tokens;
                $enabler.vectorize(
                    #[inline(always)]
                    || $body,
                )
            }};
        }
        match Level::current() {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(token) => with!(token, (token, token)),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(token) => match bytes::AvxVnni::detect(token) {
                Some(vnni) => with!(vnni, (token, vnni)),
                None => with!(token, (token, token)),
            },
            #[cfg(target_arch = "aarch64")]
            Level::Neon(token) => match bytes::DotProd::detect(token) {
                Some(dot) => with!(dot, (token, dot)),
                None => with!(token, (token, bytes::Widening)),
            },
            Level::Portable(token) => with!(token, (token, bytes::Widening)),
        }
    }};
}

#[cfg(test)]
mod tests {
    use super::*;

    #[inline(always)]
    fn check<S: Simd>(simd: S, dot: impl Dot<S>) {
        let small = S::u8s::from_fn(simd, |at| if at < 8 { 127 } else { (at * 37 % 128) as u8 });
        let full = S::i8s::from_fn(simd, |at| if at < 4 { -128 } else { (at * 91) as i8 });
        let half = S::i8s::from_fn(simd, |at| if at < 4 { 64 } else { (at * 29 % 129) as i8 % 65 });
        let plain = |signed: S::i8s, lane: usize| -> i32 {
            (4 * lane..4 * lane + 4).map(|at| i32::from(small[at]) * i32::from(signed[at])).sum()
        };
        let start = S::i32s::splat(simd, 5);
        let (one, two) = (dot.add(start, small, full), dot.add_two(start, [small; 2], [half; 2]));
        for lane in 0..S::i32s::LEN {
            assert_eq!((one[lane], two[lane]), (5 + plain(full, lane), 5 + 2 * plain(half, lane)));
        }
    }

    #[test]
    fn sums_are_those_of_a_plain_loop_at_the_extremes_too() {
        dispatch_dot!((simd, dot) => check(simd, dot));
        dispatch!(simd => check(simd, Widening));
    }

    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    mod self_test {
        use super::*;

        /// Passes its operands through a fault before it multiplies them.
        #[derive(Clone, Copy, Debug)]
        enum Faulty {
            DropsTheSums,
            LosesTheSign,
            ReversesTheBytes,
        }

        impl<S: Simd> Dot<S> for Faulty {
            fn add(self, mut sums: S::i32s, mut small: S::u8s, mut signed: S::i8s) -> S::i32s {
                match self {
                    Self::DropsTheSums => sums.as_mut_slice().fill(0),
                    Self::LosesTheSign => signed &= 0x7f,
                    Self::ReversesTheBytes => small.as_mut_slice().reverse(),
                }
                Dot::<S>::add(Widening, sums, small, signed)
            }
        }

        #[test]
        fn a_faulty_instruction_is_passed_over() {
            for faulty in [Faulty::DropsTheSums, Faulty::LosesTheSign, Faulty::ReversesTheBytes] {
                let test = |dot| matches_widening(Fallback::new(), dot);
                assert!(tested(Some(faulty), &OnceLock::new(), test).is_none(), "{faulty:?}");
            }
        }

        #[test]
        fn an_instruction_is_tried_once_and_never_where_it_is_absent() {
            let verdict = OnceLock::new();
            assert_eq!(tested(None::<u8>, &verdict, |_| unreachable!()), None);
            assert_eq!(tested(Some(1), &verdict, |_| true), Some(1));
            assert_eq!(tested(Some(1), &verdict, |_| unreachable!()), Some(1));
        }

        /// Falling back would otherwise hide a fault of ours from every other test.
        #[test]
        fn this_processors_instruction_is_chosen() {
            assert!(dispatch_dot!((simd, dot) => matches_widening(simd, dot)));
            match Level::narrow() {
                #[cfg(target_arch = "x86_64")]
                Level::Avx2(simd) => {
                    let present = is_x86_feature_detected!("avxvnni");
                    assert_eq!(AvxVnni::detect(simd).is_some(), present);
                }
                #[cfg(target_arch = "aarch64")]
                Level::Neon(simd) => {
                    let present = std::arch::is_aarch64_feature_detected!("dotprod");
                    assert_eq!(DotProd::detect(simd).is_some(), present);
                }
                _ => {}
            }
        }
    }
}
