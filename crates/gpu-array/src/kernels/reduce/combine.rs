//! The ways to combine two values on the CPU, one at a time or in vectors.
//!
//! Vectors here are 512 bits wide on every processor, in several registers where need be, so that all
//! of them add in the same order.

use bytemuck::Pod;

use crate::driver::internal::simd::{self, Select, Simd, SimdBase, SimdSplit};
use crate::kernels::operations::scalar::{Wrapping, greater, lesser};

/// An element with its vector.
pub(super) trait Lane: Wrapping + PartialOrd + Pod + Send + Sync {
    type Vector<S: Simd>: SimdSplit<S, Element = Self, Split: SimdSplit<S>>;
}

macro_rules! lanes {
    ($($ty:ty: $vector:ident),*) => {$(
        impl Lane for $ty {
            type Vector<S: Simd> = simd::$vector<S>;
        }
    )*};
}

lanes!(f32: f32x16, f64: f64x8, i32: i32x16, i64: i64x8, u8: u8x64, u32: u32x16);

/// An associative way to combine two values.
pub(super) trait Combine: 'static {
    fn combine<T: Lane>(x: T, y: T) -> T;
    fn combine_lanes<S: Simd, V: SimdBase<S>>(x: V, y: V) -> V;
}

macro_rules! combiners {
    ($($name:ident: |$x:ident, $y:ident| $scalar:expr, $vector:expr;)*) => {$(
        pub(super) struct $name;

        impl Combine for $name {
            #[inline(always)]
            fn combine<T: Lane>($x: T, $y: T) -> T {
                $scalar
            }

            #[inline(always)]
            fn combine_lanes<S: Simd, V: SimdBase<S>>($x: V, $y: V) -> V {
                $vector
            }
        }
    )*};
}

combiners! {
    Sum: |x, y| x.plus(y), x + y;
    Product: |x, y| x.times(y), x * y;
    Min: |x, y| lesser(x, y), or_nan(x, y, y.min(x));
    Max: |x, y| greater(x, y), or_nan(x, y, y.max(x));
}

/// The `extreme` of `y` and `x`, or NaN where either is.
#[inline(always)]
fn or_nan<S: Simd, V: SimdBase<S>>(x: V, y: V, extreme: V) -> V {
    // x86's instructions give their second operand if either is NaN, and Arm's give NaN.
    if !x.token().level().is_fallback() {
        return y.simd_ne(y).select(y, extreme);
    }
    (x.simd_ne(x) | y.simd_ne(y)).select(x + y, extreme)
}
