//! Changing an array's elements in place.
//!
//! The borrow checker rules out overlap: what is written is borrowed exclusively, so `x += xᵀ` does
//! not compile.
//!
//! ```compile_fail,E0502
//! let mut x = gpu_array::ArrOgpuModule::default().ones::<f32>(&[2, 2]).unwrap();
//! x += &x.transpose().unwrap();
//! ```

use std::ops;

use super::storage::{BorrowedMut, StorageMut};
use super::{ArrayBase, GpuArray, GpuArrayViewMut};
use crate::driver::DeviceSliceMut;
use crate::error::{ArrOgpuErr, Result};
use crate::expression::Term;
use crate::layout::Layout;
use crate::{AbleElementWise, Bits, Element, IntoExpr, Number, Op, SliceRangeNegativeAble};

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
/// assert_eq!(a.to_vec()?, [0, 2, 16, -1, -2, 7]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Element, S: StorageMut<Element = T>> ArrayBase<S> {
    /// A mutable view of the whole array.
    pub fn view_mut(&mut self) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        Ok(self.with_layout_mut(self.layout.clone()))
    }

    /// [`slicing`](Self::slicing), for writing: `a.slicing_mut(s![.., 0])?.assign(&1.0)`.
    pub fn slicing_mut(
        &mut self,
        ranges: &[SliceRangeNegativeAble],
    ) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        Ok(self.with_layout_mut(self.layout.sliced("slicing", ranges)?))
    }

    /// [`index`](Self::index), for writing.
    pub fn index_mut(&mut self, indices: &[i32]) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        Ok(self.with_layout_mut(self.layout.indexed(indices)?))
    }

    /// [`permute`](Self::permute), for writing.
    pub fn permute_mut(&mut self, axes: &[u32]) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        Ok(self.with_layout_mut(self.layout.permuted(axes)?))
    }

    /// [`diagonal`](Self::diagonal), for writing.
    pub fn diagonal_mut(&mut self) -> Result<GpuArrayViewMut<'_, GpuArray<T>>> {
        Ok(self.with_layout_mut(self.layout.diagonal()?))
    }

    /// Sets the elements to `value`: an array, a view, a scalar, or an expression, which is evaluated
    /// straight into place.
    pub fn assign<A: AbleElementWise<T> + ?Sized>(&mut self, value: &A) -> Result<()> {
        self.store(&value.term())
    }

    /// Sets the elements to `value` where `mask` is true: `np.copyto(a, value, where=mask)`. The mask
    /// broadcasts like any operand, so unlike that of [`masked`](Self::masked), a vector picks columns.
    pub fn assign_where<M, A>(&mut self, mask: &M, value: &A) -> Result<()>
    where
        M: AbleElementWise<bool> + ?Sized,
        A: AbleElementWise<T> + ?Sized,
    {
        self.store(&Term::select(mask.term(), value.term(), self.current()))
    }

    /// Clears and returns the error of a failed in-place operator.
    ///
    /// An operator such as `+=` cannot return one. It leaves the elements as they were, and every
    /// later use of the array returns its error until this is called. Methods such as
    /// [`add_assign`](Self::add_assign) return theirs at once.
    pub fn take_error(&mut self) -> Option<ArrOgpuErr> {
        self.storage.memory_mut().held_error.take().map(|error| *error)
    }

    pub(crate) fn with_layout_mut(&mut self, layout: Layout) -> GpuArrayViewMut<'_, GpuArray<T>> {
        ArrayBase { storage: BorrowedMut::new(self.storage.memory_mut()), layout }
    }

    /// The bytes of an array that is known to be contiguous.
    pub(crate) fn contiguous_bytes_mut(&mut self) -> Result<DeviceSliceMut<'_, u8>> {
        let memory = self.storage.memory_mut();
        let range = memory.range(&self.layout);
        Ok(memory.bytes_mut()?.into_slice(range)?)
    }

    /// The elements as they are before a store, for use in what is stored.
    pub(crate) fn current(&self) -> Term<'static> {
        Term::target(T::DTYPE, self.shape())
    }

    pub(crate) fn store(&mut self, term: &Term<'_>) -> Result<()> {
        let memory = self.storage.memory_mut();
        term.store(memory.site, memory.bytes_mut()?, &self.layout)
    }

    pub(crate) fn update(&mut self, op: Op, operand: Term<'_>) -> Result<()> {
        self.store(&Term::apply(op, [self.current(), operand]))
    }
}

macro_rules! in_place {
    ($($symbol:literal: $trait:ident :: $method:ident, $op:ident, $class:ident;)*) => {
        /// In-place arithmetic that returns its errors.
        impl<T: Element, S: StorageMut<Element = T>> ArrayBase<S> {$(
            #[doc = concat!("`self ", $symbol, " value`.")]
            pub fn $method<A: AbleElementWise<T> + ?Sized>(&mut self, value: &A) -> Result<()>
            where
                T: $class,
            {
                self.update(Op::$op, value.term())
            }
        )*}

        $(
            /// A failure is held by the array: see [`take_error`](ArrayBase::take_error).
            impl<'a, T: $class, S: StorageMut<Element = T>, R: IntoExpr<'a, T>> ops::$trait<R> for ArrayBase<S> {
                fn $method(&mut self, value: R) {
                    if let Err(error) = self.update(Op::$op, value.into_expr().term) {
                        self.storage.memory_mut().held_error = Some(Box::new(error));
                    }
                }
            }
        )*
    };
}

in_place! {
    "+=": AddAssign::add_assign, add, Number;
    "-=": SubAssign::sub_assign, sub, Number;
    "*=": MulAssign::mul_assign, mul, Number;
    "/=": DivAssign::div_assign, div, Number;
    "%=": RemAssign::rem_assign, remainder, Number;
    "&=": BitAndAssign::bitand_assign, bitwise_and, Bits;
    "|=": BitOrAssign::bitor_assign, bitwise_or, Bits;
    "^=": BitXorAssign::bitxor_assign, bitwise_xor, Bits;
}
