//! Turns the rows of the [table](super::table) into [`Op`] and its kernels.

#![allow(
    clippy::unnecessary_cast,
    clippy::useless_conversion,
    reason = "a row serves several types"
)]

use libm::Libm;

use super::scalar::{self, FloorDivide, Wrapping};
use super::{Bound, Kernel, loops, series, with_operations};
use crate::DType;
use crate::dtype::{round_to_odd, with_type};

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
