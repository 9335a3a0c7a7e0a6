//! Rust's operators, each as the expression method of the same meaning.
//!
//! The left side is a reference or an expression, never an owned array: `impl Add for GpuArray` would
//! take over `a.add(&b)` wherever `std::ops::Add` is imported.

use std::ops;

use half::{bf16, f16};

use super::{Expr, IntoExpr};
use crate::{ArrayBase, Bits, Integer, Number, Storage};

/// Repeats an `impl` for each way that an array can be an operand.
macro_rules! for_operands {
    ($define:ident!($($argument:tt)*), $element:ty) => {
        $define!([S: Storage<Element = $element>] &'a ArrayBase<S>, $($argument)*);
        $define!([] Expr<'a, $element>, $($argument)*);
        $define!([] &Expr<'a, $element>, $($argument)*);
    };
}

macro_rules! unary {
    ([$($generics:tt)*] $operand:ty, $trait:ident::$method:ident, $name:ident, $class:ident) => {
        impl<'a, T: $class, $($generics)*> ops::$trait for $operand {
            type Output = Expr<'a, T>;

            fn $method(self) -> Expr<'a, T> {
                Expr::$name(&IntoExpr::into_expr(self))
            }
        }
    };
}

macro_rules! binary {
    ([$($generics:tt)*] $operand:ty, $trait:ident::$method:ident, $name:ident, $class:ident) => {
        impl<'a, T: $class, R: IntoExpr<'a, T>, $($generics)*> ops::$trait<R> for $operand {
            type Output = Expr<'a, T>;

            fn $method(self, right: R) -> Expr<'a, T> {
                Expr::$name(&IntoExpr::into_expr(self), right)
            }
        }
    };
}

macro_rules! scalar_first {
    ([$($generics:tt)*] $operand:ty, $trait:ident::$method:ident, $name:ident, $scalar:ty) => {
        impl<'a, $($generics)*> ops::$trait<$operand> for $scalar {
            type Output = Expr<'a, $scalar>;

            fn $method(self, right: $operand) -> Expr<'a, $scalar> {
                Expr::$name(&self.into_expr(), right)
            }
        }
    };
}

macro_rules! arithmetic {
    ($($trait:ident::$method:ident, $name:ident;)*) => {$(
        for_operands!(binary!($trait::$method, $name, Number), T);
        arithmetic!(@scalars $trait::$method, $name: f32, f64, f16, bf16, i32, i64, u8, u32);
    )*};
    (@scalars $trait:ident::$method:ident, $name:ident: $($scalar:ty),*) => {
        $(for_operands!(scalar_first!($trait::$method, $name, $scalar), $scalar);)*
    };
}

arithmetic! {
    Add::add, add;
    Sub::sub, sub;
    Mul::mul, mul;
    Div::div, div;
    Rem::rem, remainder;
}

for_operands!(binary!(BitAnd::bitand, bitwise_and, Bits), T);
for_operands!(binary!(BitOr::bitor, bitwise_or, Bits), T);
for_operands!(binary!(BitXor::bitxor, bitwise_xor, Bits), T);
for_operands!(binary!(Shl::shl, bitwise_left_shift, Integer), T);
for_operands!(binary!(Shr::shr, bitwise_right_shift, Integer), T);
for_operands!(unary!(Neg::neg, negative, Number), T);
for_operands!(unary!(Not::not, bitwise_invert, Bits), T);
