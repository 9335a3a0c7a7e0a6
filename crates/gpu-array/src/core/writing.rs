//! Changing an array's elements in place.

use super::elementwise::plain_dtype;
use super::{DynArray, Operand};
use crate::Op;
use crate::error::{ArrOgpuErr, Result};
use crate::internal::ApplyExt;
use crate::internal::UpdateExt;
use crate::layout::AxisSet;

/// Writing. It needs no `&mut`, since clones and views share the elements anyway. The value broadcasts
/// to the array's shape, and may overlap the array: it is as if it were read whole first.
///
/// ```
/// use gpu_array::{DType, DynArray};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let mut a = DynArray::arange(&module, 0, 4, 1, DType::I32)?.reshape(&[2, 2])?;
/// a += a.transpose()?;
/// a.index(&[0])?.assign(a.index(&[1])?)?;
/// assert_eq!(a.to_vec::<i32>()?, [3, 6, 3, 6]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// Sets the elements to `value`, which is [cast](Self::cast) to the array's type.
    pub fn assign<'a>(&self, value: impl Into<Operand<'a>>) -> Result<()> {
        let value = value.into();
        // Python's `a[i] += b` ends by assigning the view to itself.
        if self.is_writable && value.array().is_some_and(|array| array.is_same_view(self)) {
            return self.check();
        }
        if self.small_write(None, &value).is_some() {
            return Ok(());
        }
        self.store(&self.prepare_value("assign", &value, self.shape())?)
    }

    /// Sets the elements to `value` where `mask` is true: `np.copyto(a, value, where=mask)`. The mask
    /// broadcasts like any operand, so a vector picks columns.
    pub fn assign_where<'a>(&self, mask: &Self, value: impl Into<Operand<'a>>) -> Result<()> {
        let value = self.prepare_value("assign", &value.into(), self.shape())?;
        self.assign(mask.local().select(value, self)?)
    }

    /// Unlike an assigned value, a result may not have more axes than the array.
    pub(crate) fn assign_result(&self, result: &Self) -> Result<()> {
        result.layout()?.broadcast("assign", self.layout()?.shape())?;
        self.assign(result)
    }

    /// Clears and returns the error of a failed in-place operator.
    ///
    /// An operator such as `+=` cannot return one. It leaves the elements as they were, and every
    /// later use of them returns its error until this is called. Methods such as
    /// [`add_assign`](Self::add_assign) return theirs at once.
    pub fn take_error(&self) -> Option<ArrOgpuErr> {
        self.storage.replace_error(None)
    }

    pub(crate) fn hold_error(&self, error: ArrOgpuErr) {
        self.storage.replace_error(Some(error));
    }

    /// Checks that `value` can be written to a part of the array that has `shape`, and casts it to
    /// the array's dtype.
    pub(super) fn prepare_value(
        &self,
        operation: &'static str,
        value: &Operand<'_>,
        shape: &[usize],
    ) -> Result<Self> {
        self.check()?;
        if !self.is_writable {
            return Err(ArrOgpuErr::ReadOnly { operation });
        }
        let Some(array) = value.array() else {
            return value.to_array(operation, self.dtype, self.factory());
        };
        self.expect_same_device(array, operation)?;
        // As in NumPy, the value may have extra leading axes of length 1.
        let extra = array.dim().saturating_sub(shape.len());
        let array = if array.shape()[..extra].iter().all(|&len| len == 1) {
            array.with_layout(array.layout.without(AxisSet::all(extra)))
        } else {
            array.clone()
        };
        if array.shape() != shape {
            array.layout.broadcast(operation, shape)?;
        }
        array.local().converted(self.dtype)
    }
}

impl UpdateExt for DynArray {
    fn update(&self, op: Op, value: Operand<'_>) -> Result<()> {
        let operands = [self.into(), value.borrowed()];
        if plain_dtype(op, &operands) == Some(self.dtype)
            && op.output(self.dtype) == self.dtype
            && self.small_write(Some(op), &value).is_some()
        {
            return Ok(());
        }
        let result = Self::apply(op, &[self.local().into(), value])?;
        if result.dtype.kind() > self.dtype.kind() {
            let reason = format!("it cannot hold the result, which is {}", result.dtype);
            return Err(ArrOgpuErr::bad_type(op.name(), self.dtype, reason));
        }
        self.assign_result(&result)
    }
}

/// `"+=": add_assign, add;` gives the method `add_assign`, which calls `update` with `Op::add`.
macro_rules! in_place {
    ($($symbol:literal: $method:ident, $op:ident;)*) => {
        /// In-place arithmetic that returns its errors. As in NumPy, integers cannot take a float result.
        impl DynArray {$(
            #[doc = concat!("`self ", $symbol, " value`.")]
            pub fn $method<'a>(&self, value: impl Into<Operand<'a>>) -> Result<()> {
                self.update(Op::$op, value.into())
            }
        )*}
    };
}

in_place! {
    "+=": add_assign, add;
    "-=": sub_assign, sub;
    "*=": mul_assign, mul;
    "/=": div_assign, div;
}
