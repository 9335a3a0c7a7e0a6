//! The core's methods as functions, with plain arguments. The package gives them NumPy's signatures.

mod arguments;
mod creation;
mod linalg;
mod others;
mod reductions;

pub use arguments::{Integers, Lens};
use gpu_accel::array::{ArrOgpuErr, DynArray};
use pyo3::prelude::*;

use crate::array::Array;

/// What a function gives, as Python is to see it.
trait Output {
    type Wrapped: Send;

    fn wrap(self) -> Result<Self::Wrapped, ArrOgpuErr>;
}

/// A result that stays an array at rank 0, as a view must.
struct KeepArray(DynArray);

impl Output for DynArray {
    type Wrapped = Array;

    #[inline]
    fn wrap(self) -> Result<Array, ArrOgpuErr> {
        Array::result(self)
    }
}

impl Output for KeepArray {
    type Wrapped = Array;

    #[inline]
    fn wrap(self) -> Result<Array, ArrOgpuErr> {
        Ok(Array::new(self.0))
    }
}

impl<T: Output> Output for Vec<T> {
    type Wrapped = Vec<T::Wrapped>;

    fn wrap(self) -> Result<Self::Wrapped, ArrOgpuErr> {
        self.into_iter().map(T::wrap).collect()
    }
}

impl<A: Output, B: Output> Output for (A, B) {
    type Wrapped = (A::Wrapped, B::Wrapped);

    fn wrap(self) -> Result<Self::Wrapped, ArrOgpuErr> {
        Ok((self.0.wrap()?, self.1.wrap()?))
    }
}

impl<A: Output, B: Output, C: Output> Output for (A, B, C) {
    type Wrapped = (A::Wrapped, B::Wrapped, C::Wrapped);

    fn wrap(self) -> Result<Self::Wrapped, ArrOgpuErr> {
        Ok((self.0.wrap()?, self.1.wrap()?, self.2.wrap()?))
    }
}

macro_rules! plain_outputs {
    ($($ty:ty),*) => {$(
        impl Output for $ty {
            type Wrapped = Self;

            fn wrap(self) -> Result<Self, ArrOgpuErr> {
                Ok(self)
            }
        }
    )*};
}

plain_outputs!((), bool, usize);

/// Defines functions, and an `add_to` that puts them in a module. A row reads:
///
/// ```text
/// fn name(arrays; other: Type, …) => expression;
/// ```
///
/// The arrays may be anything that NumPy makes one of, and the expression has them as `&DynArray` on one
/// device. It runs without the interpreter's lock if one is large, or if `long` follows the arguments.
macro_rules! functions {
    ($(fn $name:ident($($array:ident),*; $($other:ident: $ty:ty),*) $($long:ident)? => $body:expr;)*) => {
        $(
            #[pyo3::pyfunction]
            #[allow(unused_mut, clippy::too_many_arguments, clippy::needless_question_mark)]
            fn $name<'py>(
                py: pyo3::Python<'py>,
                $(mut $array: $crate::input::Input,)*
                $($other: $ty,)*
            ) -> $crate::error::Result<pyo3::Bound<'py, pyo3::PyAny>> {
                let is_long = $crate::input::Input::gather(py, &mut [$(&mut $array),*])?
                    $(|| stringify!($long) == "long")?;
                $(let $array = &$array.array;)*
                let work = move || -> $crate::error::Result<_> { Ok($crate::functions::Output::wrap($body)?) };
                Ok(pyo3::IntoPyObjectExt::into_bound_py_any($crate::array::run(py, is_long, work)?, py)?)
            }
        )*

        pub fn add_to(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
            use pyo3::types::PyModuleMethods;
            $(module.add_function(pyo3::wrap_pyfunction!($name, module)?)?;)*
            Ok(())
        }
    };
}

use functions;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    creation::add_to(module)?;
    linalg::add_to(module)?;
    reductions::add_to(module)?;
    others::add_to(module)?;
    others::add_irregular_to(module)
}
