//! Changing an array's elements in place.
//!
//! The borrow checker rules out overlap: what is written is borrowed exclusively, so `x += xᵀ` does
//! not compile. [`ArrayBase::assign_with`] is for that.
//!
//! ```compile_fail,E0502
//! let mut x = gpu_array::ArrOgpuModule::default().ones::<f32>(&[2, 2]).unwrap();
//! x += &x.transpose().unwrap();
//! ```

use std::ops;

use super::metadata::signed;
use super::{AbleElementWise, ArrayBase, Expr, GpuArray, GpuArrayViewMut, IntoExpr, StorageMut};
use crate::error::{ArrOgpuErr, Result};
use crate::{
    Arithmetic, Bits, DynArray, Element, Indices, Number, Op, Operand, SliceRangeNegativeAble,
};

/// Writing. The value broadcasts to the array's shape, and no array is allocated.
///
/// ```
/// use gpu_array::s;
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let (mut a, row) = (module.zeros::<i32>(&[2, 3])?, module.arange(1, 4, 1)?);
/// a.index_mut(&[0])?.assign(&(&row * &row))?;
/// a.slicing_mut(s![.., -1])?.add_assign(&10)?;
/// a -= &row;
/// a.copy_within(s![0, ..2], s![1, 1..])?;
/// assert_eq!(a.to_vec()?, [0, 2, 16, -1, 0, 2]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: StorageMut<Element = T>> ArrayBase<S> {
    /// A mutable view of the whole array.
    pub fn view_mut(&mut self) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        Ok(ArrayBase::wrap(self.array.clone()))
    }

    /// [`slicing`](Self::slicing), for writing: `a.slicing_mut(s![.., 0])?.assign(&1.0)`.
    pub fn slicing_mut(
        &mut self,
        ranges: &[SliceRangeNegativeAble],
    ) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        self.array.slicing(ranges).map(ArrayBase::wrap)
    }

    /// [`index`](Self::index), for writing.
    pub fn index_mut<I: Indices + ?Sized>(
        &mut self,
        indices: &I,
    ) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        self.array.index(indices).map(ArrayBase::wrap)
    }

    /// [`permute`](Self::permute), for writing.
    pub fn permute_mut(&mut self, axes: &[u32]) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        self.array.permute(&signed(axes)).map(ArrayBase::wrap)
    }

    /// [`diagonal`](Self::diagonal), for writing.
    pub fn diagonal_mut(&mut self) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        self.array.diagonal(0).map(ArrayBase::wrap)
    }

    /// Sets the elements to `value`: an array, a view, a scalar, or an expression, which is evaluated
    /// straight into place.
    pub fn assign<A: AbleElementWise<T> + ?Sized>(&mut self, value: &A) -> Result<()> {
        self.array.assign(value.operand().0)
    }

    /// Sets one part of the array to another, as NumPy's `a[to] = a[from]` does. They may overlap.
    pub fn copy_within(
        &mut self,
        from: &[SliceRangeNegativeAble],
        to: &[SliceRangeNegativeAble],
    ) -> Result<()> {
        self.array.slicing(to)?.assign(self.array.slicing(from)?)
    }

    /// Sets a part of the array to an expression of the array itself, as if that were computed whole first.
    ///
    /// ```
    /// use gpu_array::s;
    ///
    /// # let module = gpu_array::ArrOgpuModule::default();
    /// let mut a = module.arange(1, 5, 1)?.into_shape(&[2, 2])?;
    /// a.assign_with(s![1], |a| Ok(a.index(&[1])?.into_expr() - 3 * a.index(&[0])?))?;
    /// assert_eq!(a.to_vec()?, [1, 2, 0, -2]);
    /// # Ok::<(), gpu_array::ArrOgpuErr>(())
    /// ```
    pub fn assign_with<'a>(
        &'a mut self,
        to: &[SliceRangeNegativeAble],
        value: impl for<'s> FnOnce(&'s GpuArrayViewMut<'a, GpuArray<T>>) -> Result<Expr<'s, T>>,
    ) -> Result<()> {
        // The view's type says that `'a` outlasts `'s`, so the expression may borrow other arrays too.
        // Nothing that borrows the view can leave the closure in any other way.
        let whole = self.view_mut()?;
        let value = value(&whole)?;
        whole.array.slicing(to)?.assign(value.array)
    }

    /// Sets the elements to `value` where `mask` is true: `np.copyto(a, value, where=mask)`. The mask
    /// broadcasts like any operand, so unlike that of [`masked`](Self::masked), a vector picks columns.
    pub fn assign_where<M, A>(&mut self, mask: &M, value: &A) -> Result<()>
    where
        M: AbleElementWise<bool> + ?Sized,
        A: AbleElementWise<T> + ?Sized,
    {
        match mask.operand().0 {
            Operand::Array(mask) => self.array.assign_where(&mask, value.operand().0),
            scalar => {
                let mask = scalar.to_array("assign", bool::DTYPE, self.array.factory())?;
                self.array.assign_where(&mask, value.operand().0)
            }
        }
    }

    /// Clears and returns the error of a failed in-place operator.
    ///
    /// An operator such as `+=` cannot return one. It leaves the elements as they were, and every
    /// later use of the array returns its error until this is called. Methods such as
    /// [`add_assign`](Self::add_assign) return theirs at once.
    pub fn take_error(&mut self) -> Option<ArrOgpuErr> {
        self.array.take_error()
    }

    fn update(&mut self, op: Op, operand: Operand<'_>) -> Result<()> {
        let operands = [(&self.array).into(), operand.borrowed()];
        self.array.assign_result(&DynArray::compute(op, T::DTYPE, &operands)?)
    }
}

/// `"+=": AddAssign::add_assign, add, Arithmetic;` gives the method `add_assign`, which returns its
/// error, and the operator `+=`, which stores its error in the array.
macro_rules! in_place {
    ($($symbol:literal: $trait:ident :: $method:ident, $op:ident, $class:ident;)*) => {
        /// In-place arithmetic that returns its errors.
        impl<T: Element, S: StorageMut<Element = T>> ArrayBase<S> {$(
            #[doc = concat!("`self ", $symbol, " value`.")]
            pub fn $method<A: AbleElementWise<T> + ?Sized>(&mut self, value: &A) -> Result<()>
            where
                T: $class,
            {
                self.update(Op::$op, value.operand().0)
            }
        )*}

        $(
            /// A failure is held by the array: see [`take_error`](ArrayBase::take_error).
            impl<'a, T: $class, S: StorageMut<Element = T>, R: IntoExpr<'a, T>> ops::$trait<R> for ArrayBase<S> {
                fn $method(&mut self, value: R) {
                    if let Err(error) = self.update(Op::$op, value.into_operand().0) {
                        self.array.hold_error(error);
                    }
                }
            }
        )*
    };
}

in_place! {
    "+=": AddAssign::add_assign, add, Arithmetic;
    "-=": SubAssign::sub_assign, sub, Arithmetic;
    "*=": MulAssign::mul_assign, mul, Arithmetic;
    "/=": DivAssign::div_assign, div, Arithmetic;
    "%=": RemAssign::rem_assign, remainder, Number;
    "&=": BitAndAssign::bitand_assign, bitwise_and, Bits;
    "|=": BitOrAssign::bitor_assign, bitwise_or, Bits;
    "^=": BitXorAssign::bitxor_assign, bitwise_xor, Bits;
}
