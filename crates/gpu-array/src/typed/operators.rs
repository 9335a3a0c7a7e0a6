//! Rust's operators, each as the expression method of the same meaning.
//!
//! The left side is a reference, an expression or a scalar, never an owned array: `impl Add for GpuArray`
//! would take over `a.add(&b)` wherever `std::ops::Add` is imported.

use std::ops;

use half::{bf16, f16};

use super::{ArrayBase, Expr, GpuArray, GpuArrayView, IntoExpr, Storage};
use crate::{Arithmetic, Bits, Complex, Integer, Number, Op};

/// Calls `$define!` for each type that can be the left operand: `&ArrayBase`, `Expr` and `&Expr`.
/// It puts the type's extra generics, in brackets, and the type itself before the other arguments.
macro_rules! for_left_operands {
    ($define:ident!($($argument:tt)*), $element:ty) => {
        $define!([S: Storage<Element = $element>] &'a ArrayBase<S>, $($argument)*);
        $define!([] Expr<'a, $element>, $($argument)*);
        $define!([] &Expr<'a, $element>, $($argument)*);
    };
}

/// `impl<T: $class> Neg for $operand`, which adds a node for `Op::$name`.
macro_rules! unary {
    ([$($generics:tt)*] $operand:ty, $trait:ident::$method:ident, $name:ident, $class:ident) => {
        impl<'a, T: $class, $($generics)*> ops::$trait for $operand {
            type Output = Expr<'a, T>;

            fn $method(self) -> Expr<'a, T> {
                Expr::apply(Op::$name, T::DTYPE, &[(&self.array).into()])
            }
        }
    };
}

/// `impl<T: $class, R: IntoExpr<T>> Add<R> for $operand`, which adds a node for `Op::$name`.
macro_rules! binary {
    ([$($generics:tt)*] $operand:ty, $trait:ident::$method:ident, $name:ident, $class:ident) => {
        impl<'a, T: $class, R: IntoExpr<'a, T>, $($generics)*> ops::$trait<R> for $operand {
            type Output = Expr<'a, T>;

            fn $method(self, right: R) -> Expr<'a, T> {
                Expr::apply(Op::$name, T::DTYPE, &[(&self.array).into(), right.into_operand().0])
            }
        }
    };
}

/// `impl Add<$operand> for $scalar`, as in `1.0 + &a`. The second rule names the result's lifetime,
/// which is `'static` for an owned array.
macro_rules! scalar_first {
    ([$($generics:tt)*] $operand:ty, $trait:ident::$method:ident, $name:ident, $scalar:ty) => {
        scalar_first!(<'a> [$($generics)*] $operand => 'a, $trait::$method, $name, $scalar);
    };
    (<$($lifetime:lifetime)?> [$($generics:tt)*] $operand:ty => $borrow:lifetime, $trait:ident::$method:ident, $name:ident, $scalar:ty) => {
        impl<$($lifetime,)? $($generics)*> ops::$trait<$operand> for $scalar {
            type Output = Expr<$borrow, $scalar>;

            #[inline]
            fn $method(self, right: $operand) -> Self::Output {
                Expr::apply(Op::$name, <$scalar as crate::Element>::DTYPE, &[self.into_operand().0, (&right.array).into()])
            }
        }
    };
}

/// Implements each operator with an array on the left, and with each real type on the left. `also`
/// lists the complex types that have it. The orphan rule forbids one `impl` for all scalars.
macro_rules! arithmetic {
    ($($trait:ident::$method:ident, $name:ident, $class:ident, also [$($complex:ty),*];)*) => {$(
        for_left_operands!(binary!($trait::$method, $name, $class), T);
        arithmetic!(@scalars $trait::$method, $name: f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64 $(, $complex)*);
    )*};
    (@scalars $trait:ident::$method:ident, $name:ident: $($scalar:ty),*) => {$(
        for_left_operands!(scalar_first!($trait::$method, $name, $scalar), $scalar);
        scalar_first!(<> [] GpuArray<$scalar> => 'static, $trait::$method, $name, $scalar);
        scalar_first!([] GpuArrayView<'a, GpuArray<$scalar>>, $trait::$method, $name, $scalar);
    )*};
}

arithmetic! {
    Add::add, add, Arithmetic, also [Complex<f32>, Complex<f64>];
    Sub::sub, sub, Arithmetic, also [Complex<f32>, Complex<f64>];
    Mul::mul, mul, Arithmetic, also [Complex<f32>, Complex<f64>];
    Div::div, div, Arithmetic, also [Complex<f32>, Complex<f64>];
    Rem::rem, remainder, Number, also [];
}

for_left_operands!(binary!(BitAnd::bitand, bitwise_and, Bits), T);
for_left_operands!(binary!(BitOr::bitor, bitwise_or, Bits), T);
for_left_operands!(binary!(BitXor::bitxor, bitwise_xor, Bits), T);
for_left_operands!(binary!(Shl::shl, bitwise_left_shift, Integer), T);
for_left_operands!(binary!(Shr::shr, bitwise_right_shift, Integer), T);
for_left_operands!(unary!(Neg::neg, negative, Arithmetic), T);
for_left_operands!(unary!(Not::not, bitwise_invert, Bits), T);
