//! Turns the rows of the table into code. A row reads:
//!
//! ```text
//! /// The documentation of both methods.
//! pub fn name(x, y: A) -> T where Bound { class: "CUDA expression" => form(Rust expression), … }
//! ```
//!
//! - `A` names the type parameter of the eager method's operand. The result is `T` or `bool`.
//! - `Bound` is the trait of the element types that have the operation. Between them the classes, which
//!   are those of `with_type!`, must cover it. The half types need no class: they are computed as `f32`.
//! - In both expressions `T` is the element type. `form` is a function of [`loops`](super::loops).

macro_rules! operations {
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

            pub(super) fn parameters(self) -> &'static [&'static str] {
                match self { $(Self::$name => operations!(@names $parameters)),* }
            }

            pub(crate) fn output(self, input: DType) -> DType {
                match self { $(Self::$name => operations!(@output $output, input)),* }
            }

            pub(super) fn cuda(self, dtype: DType) -> Option<&'static str> {
                match self { $(Self::$name => None $(.or(with_type!($class, dtype, T => $cuda)))+),* }
            }

            pub(super) fn kernel(self, dtype: DType) -> Option<(Kernel, loops::Form)> {
                match self {$(
                    Self::$name => None $(.or(with_type!($class, dtype, T => {
                        (operations!(@kernel $form, $parameters, $output, $bodies) as Kernel, loops::form::$form)
                    })))+
                ),*}
            }
        }

        /// Elementwise operations, computed at once. An operand is an array, a view, an expression or
        /// a scalar, and broadcasts.
        ///
        /// ```
        /// # let module = gpu_array::ArrOgpuModule::default();
        /// let a = module.array_from_vector(&[-1.0, 4.0], &[2])?;
        /// assert_eq!(a.abs()?.sqrt()?.add(&1.0)?.to_vec()?, [2.0, 3.0]);
        /// assert_eq!(a.greater(&0.0)?.to_vec()?, [false, true]);
        /// # Ok::<(), gpu_array::ArrOgpuErr>(())
        /// ```
        impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
            $(operations!(@eager [$(#[$attribute])*] $visibility $name $parameters $output $bound);)*
        }

        /// Elementwise operations, added to the expression.
        impl<'a, T: Element> Expr<'a, T> {
            $(operations!(@lazy [$(#[$attribute])*] $visibility $name $parameters $output $bound);)*
        }
    };

    (@names ($x:ident $(, $y:ident: $operand:ident)*)) => { &[stringify!($x) $(, stringify!($y))*] };
    (@pattern ($x:ident $(, $y:ident: $operand:ident)*)) => { [$x, $($y,)* ..] };
    (@output T, $input:expr) => { $input };
    (@output bool, $input:expr) => { DType::Bool };

    (@kernel $form:ident, $parameters:tt, $output:ident, ($($body:expr),+)) => {
        (|arguments, out| loops::$form::<T, <$output as Sealed>::Stored>(
            arguments,
            out,
            $(#[inline(always)] |operations!(@pattern $parameters)| ($body).into()),+
        ))
    };

    (@eager [$($attribute:tt)*] $visibility:vis $name:ident ($x:ident $(, $y:ident: $operand:ident)*) $output:ident $bound:ident) => {
        $($attribute)*
        #[allow(dead_code, reason = "a private row needs only one of its methods")]
        $visibility fn $name<$($operand: AbleElementWise<T> + ?Sized),*>(&self $(, $y: &$operand)*) -> Result<GpuArray<$output>>
        where
            T: $bound,
        {
            Op::$name.apply_now(&[self $(, &Unsized($y))*]).map(GpuArray::new)
        }
    };

    (@lazy [$($attribute:tt)*] $visibility:vis $name:ident ($x:ident $(, $y:ident: $operand:ident)*) $output:ident $bound:ident) => {
        $($attribute)*
        #[allow(dead_code, reason = "a private row needs only one of its methods")]
        $visibility fn $name(&self $(, $y: impl IntoExpr<'a, T>)*) -> Expr<'a, $output>
        where
            T: $bound,
        {
            Expr::new(Term::apply(Op::$name, [self.term.clone() $(, $y.into_expr().term)*]))
        }
    };
}

pub(super) use operations;

use crate::array::contract::SealedOperand;
use crate::array::memory::Operand;
use crate::expression::Term;

/// Lets an operand that is a trait object already become one of another trait.
pub(super) struct Unsized<'a, A: ?Sized>(pub &'a A);

impl<A: SealedOperand + ?Sized> SealedOperand for Unsized<'_, A> {
    fn term(&self) -> Term<'_> {
        self.0.term()
    }

    fn as_array(&self) -> Option<Operand<'_>> {
        self.0.as_array()
    }
}
