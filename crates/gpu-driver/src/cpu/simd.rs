//! The one SIMD interface: code is written once against [`Simd`], and [`dispatch!`] compiles it for
//! each instruction set and picks one when the program runs.
//!
//! Only what is inlined into the dispatched expression gets the instruction set, so every function
//! and closure that it calls must be `#[inline(always)]`.

use std::str::FromStr;
use std::sync::OnceLock;

pub use fearless_simd::prelude::*;
pub use fearless_simd::{
    Fallback, SimdFloatElement, f32x4, f32x8, f32x16, f64x4, f64x8, i32x16, i64x8, u8x16, u8x32,
    u8x64, u16x16, u16x32, u32x8, u32x16,
};

use crate::settings;
pub use crate::simd_dispatch as dispatch;

/// An instruction set, with the proof that this processor has it.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    /// AVX-512 as Ice Lake and Zen 4 have it.
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    /// AVX2 with FMA.
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    /// Arm's Advanced SIMD.
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    /// Plain Rust, vectorised as far as the compiler's baseline allows.
    Portable(Fallback),
}

impl Level {
    /// The level in use: the best there is, unless `GPU_ACCEL_SIMD` names another.
    #[inline]
    pub fn current() -> Self {
        static CURRENT: OnceLock<Level> = OnceLock::new();
        *CURRENT.get_or_init(|| {
            settings::active()
                .ok()
                .and_then(|active| active.simd)
                .unwrap_or_else(|| Self::available()[0])
        })
    }

    /// The level in use, but AVX2 in place of AVX-512.
    #[inline]
    pub fn narrow() -> Self {
        match Self::current() {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(token) => {
                token.level().as_avx2().map_or(Self::Portable(Fallback::new()), Self::Avx2)
            }
            level => level,
        }
    }

    /// The levels that this processor has, best first.
    pub fn available() -> Vec<Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Self::Neon),
            Some(Self::Portable(Fallback::new())),
        ];
        candidates.into_iter().flatten().collect()
    }

    /// The name that `GPU_ACCEL_SIMD` knows it by.
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable(_) => "portable",
        }
    }
}

impl FromStr for Level {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::available()
            .into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(name))
            .ok_or(())
    }
}

/// Whether `mul_add` rounds once, as it does at every level but the portable one.
#[inline(always)]
pub fn has_fma<S: Simd>(simd: S) -> bool {
    !simd.level().is_fallback()
}

/// The vector registers that a kernel may count on.
pub const fn registers<S: Simd>() -> usize {
    if cfg!(target_arch = "aarch64") || S::u8s::LEN == 64 { 32 } else { 16 }
}

/// Whether a library that picks its own instruction set may have wider vectors than ours: at the
/// portable level, or where the processor's AVX-512 is older than Ice Lake's.
pub fn has_unused_wider_vectors() -> bool {
    match Level::current() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => is_x86_feature_detected!("avx512f"),
        level => matches!(level, Level::Portable(_)),
    }
}

/// Reads `rows` down their lanes, and writes that along them: a square is transposed. There are 1,
/// 2, 4, 8 or 16 rows.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdBase<S>, const ROWS: usize>(rows: [V; ROWS]) -> [V; ROWS] {
    /// A perfect shuffle, which moves one bit of the row number into the lane number.
    #[inline(always)]
    fn shuffle<S: Simd, V: SimdBase<S>, const ROWS: usize>(rows: [V; ROWS]) -> [V; ROWS] {
        let mut mixed = rows;
        for row in 0..ROWS / 2 {
            (mixed[2 * row], mixed[2 * row + 1]) = rows[row].interleave(rows[row + ROWS / 2]);
        }
        mixed
    }
    // A loop might not be unrolled, and would then keep the rows in memory.
    let rows = if const { ROWS >= 2 } { shuffle(rows) } else { rows };
    let rows = if const { ROWS >= 4 } { shuffle(rows) } else { rows };
    let rows = if const { ROWS >= 8 } { shuffle(rows) } else { rows };
    if const { ROWS >= 16 } { shuffle(rows) } else { rows }
}

/// Starts to bring the line at `address` into the cache. Any address will do.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts to bring all of `values` into the cache. Any address will do.
#[inline(always)]
pub fn prefetch_all<T>(values: *const [T]) {
    let start = values.cast::<u8>();
    let before = start.addr() % 64;
    for offset in (0..before + values.len() * size_of::<T>()).step_by(64) {
        prefetch(start.wrapping_add(offset).wrapping_sub(before));
    }
}

/// Keeps the portable copy of a kernel out of its callers, each of which would optimise it again.
#[inline(never)]
pub fn apart<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// `dispatch!(simd => expression)` evaluates the expression with `simd` bound to the current level.
///
/// `dispatch!(narrow simd => expression)` uses [`Level::narrow`], and so is compiled once less. It is
/// for loops that memory or latency limits.
#[macro_export]
#[doc(hidden)]
macro_rules! simd_dispatch {
    (narrow $simd:pat => $body:expr) => {{
        use $crate::internal::simd::Level;
        match Level::narrow() {
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(token) => $crate::simd_dispatch!(@with token, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            Level::Neon(token) => $crate::simd_dispatch!(@with token, $simd => $body),
            _ => $crate::simd_dispatch!(@portable $simd => $body),
        }
    }};
    ($simd:pat => $body:expr) => {{
        use $crate::internal::simd::Level;
        match Level::current() {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(token) => $crate::simd_dispatch!(@with token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(token) => $crate::simd_dispatch!(@with token, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            Level::Neon(token) => $crate::simd_dispatch!(@with token, $simd => $body),
            Level::Portable(_) => $crate::simd_dispatch!(@portable $simd => $body),
        }
    }};
    (@portable $simd:pat => $body:expr) => {{
        let $simd = $crate::internal::simd::Fallback::new();
        $crate::internal::simd::apart(#[inline(always)] || $body)
    }};
    (@with $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        $crate::internal::simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
}
