//! Turns the rows of the [table](super::table) into [`Op`] and its kernels.
//!
//! `define_op!`, at the end, makes one variant of `Op` for each row, and one `match` arm in each of
//! its methods. The small macros before it each write one kind of arm. Their examples expand this
//! row:
//!
//! ```text
//! pub fn add(x, y: A) -> T where Arithmetic {
//!     float: "wrap(x) + wrap(y)" => arithmetic(x + y),
//!     integer: "wrap(x) + wrap(y)" => simd(x.plus(y)),
//! }
//! ```
//!
//! Here `(x, y: A)` is `$parameters`, `T` is `$result`, and the braces with their contents are
//! `$cases`.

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

// A row's signature

/// The parameters' names: `(x, y: A)` becomes `&["x", "y"]`.
macro_rules! parameter_names {
    (($x:ident $(, $y:ident: $operand:ident)*)) => { &[stringify!($x) $(, stringify!($y))*] };
}

/// A pattern that binds the parameters to the three elements that a loop passes: `(x, y: A)`
/// becomes `[x, y, ..]`.
macro_rules! parameter_pattern {
    (($x:ident $(, $y:ident: $operand:ident)*)) => { [$x, $($y,)* ..] };
}

/// The result's dtype for arguments of `$dtype`: `-> T` keeps it, `-> Real` takes that of its
/// parts, and `-> bool` is `DType::Bool`.
macro_rules! result_dtype {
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

/// The Rust type that a loop writes: `u8` for `-> bool`, and otherwise `T`. A row whose result is
/// `Real` has loops only for real types, so that is `T` too.
macro_rules! stored_type {
    (bool) => {
        u8
    };
    ($result:ident) => {
        T
    };
}

/// A value of the `stored_type!` as a [`Scalar`]: the `u8` of a `-> bool` row becomes
/// `Scalar::Bool`.
macro_rules! stored_to_scalar {
    (bool, $value:ident) => {
        Scalar::Bool($value != 0)
    };
    ($result:ident, $value:ident) => {
        Scalar::from($value)
    };
}

// One case of a row, in which `T` is the element type

/// A case as a CPU [`Kernel`]. `arithmetic(x + y)` becomes:
///
/// ```text
/// |arguments, out| loops::arithmetic::<T, T>(arguments, out, |[x, y, ..]| (x + y).into())
/// ```
///
/// A `series` has two expressions, and so passes two closures.
macro_rules! case_kernel {
    ($parameters:tt -> $result:ident, $loop_name:ident($($expression:expr),+)) => {
        |arguments, out| loops::$loop_name::<T, stored_type!($result)>(
            arguments,
            out,
            $(#[inline(always)] |parameter_pattern!($parameters)| ($expression).into()),+
        )
    };
}

/// A case applied to single numbers. `arithmetic(x + y)` becomes:
///
/// ```text
/// (&numbers as &dyn Any).downcast_ref::<[T; 3]>().map(|&[x, y, ..]| Scalar::from(x + y))
/// ```
///
/// The downcast only tells the compiler that the caller's type is `T`, and is optimised away. A
/// `series` becomes `None`, since only its loop can choose between its two expressions.
macro_rules! case_on_numbers {
    ($numbers:ident, $parameters:tt -> $result:ident, series $expressions:tt) => {
        None
    };
    ($numbers:ident, $parameters:tt -> $result:ident, $loop_name:ident($expression:expr)) => {
        (&$numbers as &dyn Any).downcast_ref::<[T; 3]>().map(|&parameter_pattern!($parameters)| {
            let value: stored_type!($result) = ($expression).into();
            stored_to_scalar!($result, value)
        })
    };
}

// A whole row. Each macro takes the first case whose class has `$dtype`, and is `None` if there is
// none.

/// The row's CUDA expression for `$dtype`:
///
/// ```text
/// None.or(with_type!(float, dtype, T => "wrap(x) + wrap(y)"))
///     .or(with_type!(integer, dtype, T => "wrap(x) + wrap(y)"))
/// ```
macro_rules! row_cuda_expression {
    ($dtype:expr, { $($class:ident: $cuda:literal => $loop_name:ident $expressions:tt),+ $(,)? }) => {
        None $(.or(with_type!($class, $dtype, T => $cuda)))+
    };
}

/// The row's CPU kernel for `$dtype`, with the properties of its loop:
///
/// ```text
/// None.or(with_type!(float, dtype, T => (case_kernel!(…), &loops::info::arithmetic)))
///     .or(with_type!(integer, dtype, T => (case_kernel!(…), &loops::info::simd)))
/// ```
macro_rules! row_kernel {
    (
        $dtype:expr, $parameters:tt -> $result:ident,
        { $($class:ident: $cuda:literal => $loop_name:ident $expressions:tt),+ $(,)? }
    ) => {
        None $(.or(with_type!($class, $dtype, T => {
            let kernel: Kernel = case_kernel!($parameters -> $result, $loop_name $expressions);
            (kernel, &loops::info::$loop_name)
        })))+
    };
}

/// The row's result for `$numbers`, which are of `$dtype`:
///
/// ```text
/// None.or_else(|| with_type!(float, dtype, T => case_on_numbers!(…))?)
///     .or_else(|| with_type!(integer, dtype, T => case_on_numbers!(…))?)
/// ```
macro_rules! row_on_numbers {
    (
        $dtype:expr, $numbers:ident, $parameters:tt -> $result:ident,
        { $($class:ident: $cuda:literal => $loop_name:ident $expressions:tt),+ $(,)? }
    ) => {
        None $(.or_else(|| with_type!($class, $dtype, T => {
            case_on_numbers!($numbers, $parameters -> $result, $loop_name $expressions)
        })?))+
    };
}

// The whole table

/// Defines [`Op`]. The example row becomes the variant `Op::add`, and an arm `Self::add => …` in
/// each method.
macro_rules! define_op {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident $parameters:tt -> $result:ident where $bound:ident $cases:tt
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

            /// The names by which its expressions refer to their arguments.
            #[inline]
            pub(super) fn parameters(self) -> &'static [&'static str] {
                match self { $(Self::$name => parameter_names!($parameters)),* }
            }

            /// The element types that have the operation.
            #[inline]
            pub(crate) fn bound(self) -> Bound {
                match self { $(Self::$name => Bound::$bound),* }
            }

            /// The result's dtype, for arguments of `input`.
            #[inline]
            pub(crate) fn output(self, input: DType) -> DType {
                match self { $(Self::$name => result_dtype!($result, input)),* }
            }

            /// The CUDA expression for arguments of `dtype`, if the row has one.
            pub(super) fn cuda(self, dtype: DType) -> Option<&'static str> {
                match self { $(Self::$name => row_cuda_expression!(dtype, $cases)),* }
            }

            /// The CPU kernel for arguments of `dtype`, if the row has one.
            pub(crate) fn kernel(self, dtype: DType) -> Option<(Kernel, &'static loops::LoopInfo)> {
                match self { $(Self::$name => row_kernel!(dtype, $parameters -> $result, $cases)),* }
            }

            /// The row's expression for `N` on plain numbers, with no promotion. A missing argument repeats
            /// the last one. `None` if it has no such expression, or only a series.
            #[inline(always)]
            pub fn apply_to_primitives<N: Element + Any>(self, numbers: [N; 3]) -> Option<Scalar> {
                match self {
                    $(Self::$name => row_on_numbers!(N::DTYPE, numbers, $parameters -> $result, $cases)),*
                }
            }
        }
    };
}

with_operations!(define_op);
