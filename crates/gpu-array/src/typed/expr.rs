//! Elementwise work on typed arrays that has not run yet.

use std::fmt;
use std::marker::PhantomData;
use std::sync::OnceLock;

use super::contract::Opaque;
use super::{ArrayBase, GpuArray, Storage};
use crate::core::{Factory, Mode};
use crate::driver::{DeviceSlice, DeviceSliceMut, Pod};
use crate::error::Result;
use crate::internal::ExprExt;
use crate::module::DeviceState;
use crate::{DType, DynArray, Element, Op, Operand};

/// A computation on borrowed arrays that has not run yet.
///
/// Operators on references build one, and its methods extend it. [`eval`](Self::eval), a reduction
/// or an [`assign`](ArrayBase::assign) then runs it all in one pass, with no intermediate arrays.
/// An error, such as shapes that do not broadcast, is reported by that call.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let x = module.array_from_vector(&[-1.0, 0.0, 2.0], &[3])?;
/// let squared = &x * &x;
/// assert_eq!((&squared * &squared + 1.0).eval()?.to_vec()?, [2.0, 1.0, 17.0]);
/// assert_eq!(squared.greater(0.5).sum()?.item()?, 2);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr<'a, T = f32> {
    pub(crate) array: DynArray,
    shape: OnceLock<Box<[u32]>>,
    /// The lifetime has no destructor, so `x = (&x + 1.0).eval()?` compiles.
    borrow: PhantomData<(&'a (), T)>,
}

impl<'a, T: Element> Expr<'a, T> {
    pub(super) fn new(result: Result<DynArray>) -> Self {
        Self { array: within_limit(result, T::DTYPE), shape: OnceLock::new(), borrow: PhantomData }
    }

    /// `op` of operands of `dtype`, for which it gives `T`.
    pub(super) fn apply(op: Op, dtype: DType, operands: &[Operand<'_>]) -> Self {
        Self::new(DynArray::compute(op, dtype, operands))
    }

    /// Computes the expression into a new array.
    pub fn eval(&self) -> Result<GpuArray<T>> {
        self.array.computed_copy().map(GpuArray::wrap)
    }

    /// The shape that the result will have, or the error that evaluating would report.
    pub fn shape(&self) -> Result<&[u32]> {
        let shape = self.array.layout()?.shape();
        Ok(self.shape.get_or_init(|| shape.iter().map(|&len| len as u32).collect()))
    }

    /// Converts to another element type, as [`ArrayBase::cast`] does.
    pub fn cast<U: Element>(&self) -> Expr<'a, U> {
        Expr::new(self.array.converted(U::DTYPE))
    }
}

/// The array, or an error array if `result` failed or exceeds the typed arrays' limit on size.
fn within_limit(result: Result<DynArray>, dtype: DType) -> DynArray {
    match result.and_then(|array| Mode::Typed.checked_len(array.shape()).map(|_| array)) {
        Ok(array) => array,
        failure => DynArray::or_error_array(
            failure,
            Factory { device: DeviceState::cpu(), mode: Mode::Typed },
            dtype,
        ),
    }
}

impl<'a, T: Element + Pod> ExprExt<'a, T> for Expr<'a, T> {
    fn from_device_slice(slice: &DeviceSlice<'a, T>, shape: &[usize]) -> Result<Self> {
        // SAFETY: the expression, and all that is made from it, can be used only during `'a`.
        let array = unsafe { DynArray::borrowing(slice.cast()?, T::DTYPE, shape, false) }?;
        Ok(Self::new(Ok(array)))
    }

    fn eval_into_device_slice(&self, slice: DeviceSliceMut<'_, T>) -> Result<()> {
        // SAFETY: the slice is ours for this call, which the array does not outlive.
        let out = unsafe {
            DynArray::borrowing(slice.as_slice().cast()?, T::DTYPE, &[slice.len()], true)
        }?;
        out.assign(&self.array)
    }

    fn softmax_expr(&self, axis: u32) -> Result<Self> {
        Ok(Self::new(Ok(self.array.softmax(axis as isize)?)))
    }
}

impl<T: Element> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape() {
            Ok(shape) => write!(f, "Expr<{}>({shape:?})", T::DTYPE),
            Err(error) => write!(f, "Expr<{}>({error})", T::DTYPE),
        }
    }
}

/// An operand of an expression: a scalar, or an array, a view or an expression, owned or by reference.
pub trait IntoExpr<'a, T = f32>: Sealed {
    #[doc(hidden)]
    fn into_operand(self) -> Opaque<Operand<'a>>;
}

pub trait Sealed {}

impl<T: Element> Sealed for T {}
impl<S: Storage> Sealed for ArrayBase<S> {}
impl<S: Storage> Sealed for &ArrayBase<S> {}
impl<T> Sealed for Expr<'_, T> {}
impl<T> Sealed for &Expr<'_, T> {}

impl<'a, T: Element> IntoExpr<'a, T> for T {
    fn into_operand(self) -> Opaque<Operand<'a>> {
        Opaque(Operand::Element(self.into(), T::DTYPE))
    }
}

impl<'a, S: Storage + 'a> IntoExpr<'a, S::Element> for ArrayBase<S> {
    fn into_operand(self) -> Opaque<Operand<'a>> {
        Opaque(self.array.into())
    }
}

impl<'a, S: Storage> IntoExpr<'a, S::Element> for &'a ArrayBase<S> {
    fn into_operand(self) -> Opaque<Operand<'a>> {
        Opaque((&self.array).into())
    }
}

impl<'a, T: Element> IntoExpr<'a, T> for Expr<'a, T> {
    fn into_operand(self) -> Opaque<Operand<'a>> {
        Opaque(self.array.into())
    }
}

impl<'a, 'e: 'a, T: Element> IntoExpr<'a, T> for &Expr<'e, T> {
    fn into_operand(self) -> Opaque<Operand<'a>> {
        Opaque(self.array.clone().into())
    }
}
