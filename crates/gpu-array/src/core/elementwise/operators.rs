//! Rust's operators on [`DynArray`], each as the method of the same meaning. One that fails gives an
//! array that holds the error.

use std::ops;

use crate::core::{DynArray, Operand};
use crate::internal::ApplyExt;
use crate::internal::UpdateExt;
use crate::{Complex, Op};

fn operate(op: Op, operands: &[Operand<'_>]) -> DynArray {
    DynArray::apply(op, operands).unwrap_or_else(|error| {
        let array = operands.iter().find_map(Operand::array).expect("one side is an array");
        DynArray::or_error_array(Err(error), array.factory(), array.dtype)
    })
}

/// Implements every form of each binary operator. `Add::add, AddAssign::add_assign, add;` gives
/// `a + b`, `&a + b`, `a += b` and `1.0 + a`, all as `Op::add`.
macro_rules! binary_operators {
    ($($trait:ident::$method:ident, $assign_trait:ident::$assign:ident, $op:ident;)*) => {$(
        binary_operator_for!(DynArray, $trait::$method, $op);
        binary_operator_for!(&DynArray, $trait::$method, $op);

        /// It writes the elements, which clones and views share. A failure is held by the array: see
        /// [`take_error`](DynArray::take_error).
        impl<'a, R: Into<Operand<'a>>> ops::$assign_trait<R> for DynArray {
            fn $assign(&mut self, right: R) {
                if let Err(error) = self.update(Op::$op, right.into()) {
                    self.hold_error(error);
                }
            }
        }
    )*};
    }

/// `impl Add<R> for $array` for any operand `R`, and the same operator with a number on the left.
macro_rules! binary_operator_for {
    ($array:ty, $trait:ident::$method:ident, $op:ident) => {
        impl<'a, R: Into<Operand<'a>>> ops::$trait<R> for $array {
            type Output = DynArray;

            fn $method(self, right: R) -> DynArray {
                operate(Op::$op, &[self.into(), right.into().borrowed()])
            }
        }

        // One type of each kind, so that the type of a literal is never ambiguous.
        number_on_the_left!(i64, $array, $trait::$method, $op);
        number_on_the_left!(f64, $array, $trait::$method, $op);
        number_on_the_left!(Complex<f64>, $array, $trait::$method, $op);
    };
}

/// `impl Add<$array> for $number`, as in `1.0 + a`.
macro_rules! number_on_the_left {
    ($number:ty, $array:ty, $trait:ident::$method:ident, $op:ident) => {
        impl ops::$trait<$array> for $number {
            type Output = DynArray;

            fn $method(self, right: $array) -> DynArray {
                operate(Op::$op, &[self.into(), right.into()])
            }
        }
    };
}

binary_operators! {
    Add::add, AddAssign::add_assign, add;
    Sub::sub, SubAssign::sub_assign, sub;
    Mul::mul, MulAssign::mul_assign, mul;
    Div::div, DivAssign::div_assign, div;
    Rem::rem, RemAssign::rem_assign, remainder;
    BitAnd::bitand, BitAndAssign::bitand_assign, bitwise_and;
    BitOr::bitor, BitOrAssign::bitor_assign, bitwise_or;
    BitXor::bitxor, BitXorAssign::bitxor_assign, bitwise_xor;
    Shl::shl, ShlAssign::shl_assign, bitwise_left_shift;
    Shr::shr, ShrAssign::shr_assign, bitwise_right_shift;
}

/// `Neg::neg for DynArray, negative;` implements `-a` as `Op::negative`.
macro_rules! unary_operators {
    ($($trait:ident::$method:ident for $array:ty, $op:ident;)*) => {$(
        impl ops::$trait for $array {
            type Output = DynArray;

            fn $method(self) -> DynArray {
                operate(Op::$op, &[self.into()])
            }
        }
    )*};
}

unary_operators! {
    Neg::neg for DynArray, negative;
    Neg::neg for &DynArray, negative;
    Not::not for DynArray, bitwise_invert;
    Not::not for &DynArray, bitwise_invert;
}
