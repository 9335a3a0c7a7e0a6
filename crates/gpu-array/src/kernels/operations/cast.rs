//! Conversion between element types on the CPU. `element.cu` has the same rules for a GPU.

#![allow(clippy::unnecessary_cast, reason = "one expression serves every pair of types")]

use bytemuck::cast_slice;
use half::bf16;

use super::Kernel;
use super::loops::simd;
use crate::DType::{self, BF16, Bool, F16, F32, I8, I16, I32, U8, U16};
use crate::dtype::with_type;

/// A type that kernels do not compute in converts only to and from the one that they do.
pub fn kernel(from: DType, to: DType) -> Option<Kernel> {
    Some(match (from, to) {
        (F16, F32) => |[x, ..], out| super::f16::widen(cast_slice(x), out),
        (F32, F16) => |[x, ..], out| super::f16::narrow(cast_slice(x), out),
        (BF16, F32) => |x, out| simd(x, out, |[x, ..]: [bf16; 3]| x.to_f32()),
        (F32, BF16) => |x, out| simd(x, out, |[x, ..]| bf16::from_f32(x)),
        (I8, I32) => |x, out| simd(x, out, |[x, ..]: [i8; 3]| i32::from(x)),
        (I16, I32) => |x, out| simd(x, out, |[x, ..]: [i16; 3]| i32::from(x)),
        (U16, I32) => |x, out| simd(x, out, |[x, ..]: [u16; 3]| i32::from(x)),
        (I32, I8) => |x, out| simd(x, out, |[x, ..]: [i32; 3]| x as i8),
        (I32, I16 | U16) => |x, out| simd(x, out, |[x, ..]: [i32; 3]| x as i16),
        (F32, I32) => |x, out| simd(x, out, |[x, ..]| saturating_i32(x)),
        (F32, U8) => |x, out| simd(x, out, |[x, ..]| saturating_i32(x).clamp(0, 255) as u8),
        // Integers of one size have the same bits, and wrap alike.
        _ if from.is_integer() && to.is_integer() && from.size() == to.size() => super::copy,
        (_, Bool) => {
            with_type!(number, from, T => (|x, out| simd(x, out, |[x, ..]: [T; 3]| u8::from(x != 0 as T))) as Kernel)?
        }
        _ => {
            with_type!(any, from, T => with_type!(number, to, U => (|x, out| simd(x, out, |[x, ..]: [T; 3]| x as U)) as Kernel))??
        }
    })
}

/// `x as i32`, in a form that the compiler vectorises.
#[inline(always)]
fn saturating_i32(x: f32) -> i32 {
    let fits = x.abs() < -(i32::MIN as f32);
    // SAFETY: what is converted is finite and within the range of `i32`.
    let whole = unsafe { (if fits { x } else { 0.0 }).to_int_unchecked() };
    let limit = if x > 0.0 { i32::MAX } else { i32::MIN };
    if fits || x.is_nan() { whole } else { limit }
}
