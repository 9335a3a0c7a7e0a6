//! Turns the rows of the [table](super::table) into [`Op`] and its kernels.

#![allow(
    clippy::unnecessary_cast,
    clippy::useless_conversion,
    reason = "a row serves several types"
)]

use std::any::Any;

use libm::Libm;

use super::scalar::{self, FloorDivide, Wrapping};
use super::{Bound, Kernel, loops, series, with_operations};
use crate::dtype::{round_to_odd, with_type};
use crate::{DType, Element, Scalar};

/// The names of a row's parameters.
macro_rules! names {
    (($x:ident $(, $y:ident: $operand:ident)*)) => { &[stringify!($x) $(, stringify!($y))*] };
}

/// A pattern that binds a row's parameters to the elements that a loop gives.
macro_rules! pattern {
    (($x:ident $(, $y:ident: $operand:ident)*)) => { [$x, $($y,)* ..] };
}

/// The type of a row's result for arguments of `$dtype`.
macro_rules! output_dtype {
    (T, $dtype:expr) => {
        $dtype
    };
    (Real, $dtype:expr) => {
        $dtype.real()
    };
    (bool, $dtype:expr) => {
        DType::Bool
    };
}

/// The type that a row's loop writes. A row whose result is `Real` has loops only for real types.
macro_rules! output_type {
    (bool) => {
        u8
    };
    ($other:ident) => {
        T
    };
}

/// One class's expressions, in the loop `$form`.
macro_rules! kernel {
    ($form:ident, $parameters:tt, $output:ident, ($($body:expr),+)) => {
        |arguments, out| loops::$form::<T, output_type!($output)>(
            arguments,
            out,
            $(#[inline(always)] |pattern!($parameters)| ($body).into()),+
        )
    };
}

/// One class's expression on single numbers. A series has none, since its loop chooses between two.
macro_rules! on_numbers {
    (series, $($rest:tt)*) => {
        None
    };
    ($form:ident, $parameters:tt, $output:ident, ($body:expr), $numbers:ident) => {
        (&$numbers as &dyn Any).downcast_ref::<[T; 3]>().map(|&pattern!($parameters)| {
            let value: output_type!($output) = ($body).into();
            number_of!($output, value)
        })
    };
}

macro_rules! number_of {
    (bool, $value:ident) => {
        Scalar::Bool($value != 0)
    };
    ($other:ident, $value:ident) => {
        Scalar::from($value)
    };
}

macro_rules! define_op {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident $parameters:tt -> $output:ident where $bound:ident {
            $($class:ident: $cuda:literal => $form:ident $bodies:tt),+ $(,)?
        }
    )*) => {
        /// A row of the table of elementwise operations, named as its method is.
        #[allow(non_camel_case_types, missing_docs)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Op { $($name),* }

        impl Op {
            /// Every row.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The name of its methods.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            #[inline]
            pub(super) fn parameters(self) -> &'static [&'static str] {
                match self { $(Self::$name => names!($parameters)),* }
            }

            #[inline]
            pub(crate) fn bound(self) -> Bound {
                match self { $(Self::$name => Bound::$bound),* }
            }

            #[inline]
            pub(crate) fn output(self, input: DType) -> DType {
                match self { $(Self::$name => output_dtype!($output, input)),* }
            }

            pub(super) fn cuda(self, dtype: DType) -> Option<&'static str> {
                match self { $(Self::$name => None $(.or(with_type!($class, dtype, T => $cuda)))+),* }
            }

            /// The row's expression for `N` on plain numbers, with no promotion. A missing argument repeats
            /// the last one. `None` if it has no such expression, or only a series.
            #[inline(always)]
            pub fn on_numbers<N: Element + Any>(self, numbers: [N; 3]) -> Option<Scalar> {
                match self {$(
                    Self::$name => None $(.or_else(|| with_type!($class, N::DTYPE, T => {
                        on_numbers!($form, $parameters, $output, $bodies, numbers)
                    })?))+
                ),*}
            }

            pub(crate) fn kernel(self, dtype: DType) -> Option<(Kernel, loops::Form)> {
                match self {$(
                    Self::$name => None $(.or(with_type!($class, dtype, T => {
                        (kernel!($form, $parameters, $output, $bodies) as Kernel, loops::form::$form)
                    })))+
                ),*}
            }
        }
    };
}

with_operations!(define_op);
