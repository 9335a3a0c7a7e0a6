//! The rows of the operation table, as methods of typed arrays and of expressions.
//!
//! An array's method is eager: it runs the CPU's kernel directly where it can, and otherwise
//! calls [`DynArray::compute_now`]. An expression's method only adds a node to the graph.

use super::{AbleElementWise, ArrayBase, Expr, GpuArray, IntoExpr, Storage};
use crate::error::Result;
use crate::kernels::operations::with_operations;
use crate::{
    Arithmetic, ArrayCompute, Bits, DynArray, Element, Float, Inexact, Integer, Number, Op, Operand,
};

/// The element type of a row's result: `-> Real` is `T::Real`, and `-> T` and `-> bool` are
/// themselves.
macro_rules! result_element {
    (Real) => {
        T::Real
    };
    ($result:ident) => {
        $result
    };
}

/// Gives typed arrays a method for each row. `pub fn add(x, y: A) -> T where Arithmetic { … }`
/// becomes:
///
/// ```text
/// pub fn add<A: AbleElementWise<T> + ?Sized>(&self, y: &A) -> Result<GpuArray<T>>
/// where
///     T: Arithmetic,
/// {
///     let operands = &[(&self.array).into(), y.operand().0];
///     if let Some(result) = DynArray::compute_directly(Op::add, T::DTYPE, operands) {
///         return Ok(GpuArray::wrap(result));
///     }
///     DynArray::compute_now(Op::add, T::DTYPE, operands).map(GpuArray::wrap)
/// }
/// ```
macro_rules! define_eager_methods {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($x:ident $(, $y:ident: $operand:ident)*) -> $result:ident
        where $bound:ident $cases:tt
    )*) => {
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
        #[allow(dead_code, reason = "only the core uses the private rows")]
        impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {$(
            $(#[$attribute])*
            $visibility fn $name<$($operand: AbleElementWise<T> + ?Sized),*>(
                &self $(, $y: &$operand)*
            ) -> Result<GpuArray<result_element!($result)>>
            where
                T: $bound,
            {
                let operands = &[(&self.array).into() $(, $y.operand().0)*];
                if let Some(result) = DynArray::compute_directly(Op::$name, T::DTYPE, operands) {
                    return Ok(GpuArray::wrap(result));
                }
                DynArray::compute_now(Op::$name, T::DTYPE, operands).map(GpuArray::wrap)
            }
        )*}
    };
}

with_operations!(define_eager_methods);

/// Gives expressions a method for each row. The same row becomes:
///
/// ```text
/// pub fn add(&self, y: impl IntoExpr<'a, T>) -> Expr<'a, T>
/// where
///     T: Arithmetic,
/// {
///     Expr::apply(Op::add, T::DTYPE, &[(&self.array).into(), y.into_operand().0])
/// }
/// ```
macro_rules! define_expression_methods {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($x:ident $(, $y:ident: $operand:ident)*) -> $result:ident
        where $bound:ident $cases:tt
    )*) => {
        /// Elementwise operations, added to the expression.
        #[allow(dead_code, reason = "only the core uses the private rows")]
        impl<'a, T: Element> Expr<'a, T> {$(
            $(#[$attribute])*
            $visibility fn $name(&self $(, $y: impl IntoExpr<'a, T>)*) -> Expr<'a, result_element!($result)>
            where
                T: $bound,
            {
                Expr::apply(Op::$name, T::DTYPE, &[(&self.array).into() $(, $y.into_operand().0)*])
            }
        )*}
    };
}

with_operations!(define_expression_methods);

/// For a caller that has the row as a value. Both panic unless it takes that many arguments of `T`.
impl Op {
    /// The eager method, cast to `U`.
    pub fn apply_to_arrays<T: Element, U: Element>(
        self,
        arguments: &[&dyn ArrayCompute<T>],
    ) -> Result<GpuArray<U>> {
        assert!(arguments.len() == self.arity() && self.result_type(T::DTYPE).is_some());
        let operands: Vec<_> = arguments.iter().map(|argument| argument.operand().0).collect();
        match DynArray::compute_directly(self, T::DTYPE, &operands) {
            Some(result) => GpuArray::adopt(result),
            None => GpuArray::adopt(DynArray::compute_now(self, T::DTYPE, &operands)?),
        }
    }

    /// The method of expressions, cast to `U`.
    pub fn apply_to_expressions<'a, T: Element, U: Element>(
        self,
        arguments: &[Expr<'a, T>],
    ) -> Expr<'a, U> {
        assert!(arguments.len() == self.arity() && self.result_type(T::DTYPE).is_some());
        let operands: Vec<Operand<'_>> =
            arguments.iter().map(|argument| (&argument.array).into()).collect();
        Expr::new(
            DynArray::compute(self, T::DTYPE, &operands)
                .and_then(|result| result.converted(U::DTYPE)),
        )
    }
}
