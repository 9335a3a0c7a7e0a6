//! Fast paths for small CPU arrays, which call a kernel directly. Building a program would take
//! longer than the work itself.
//!
//! Each function returns `None` if it does not handle the operands, if they are invalid, or if
//! another thread has one locked. The caller then takes the general path, which also reports any
//! error.

use std::sync::Arc;

use super::storage::{ReadGuard, Storage};
use super::{DynArray, Mode, Operand};
use crate::driver::internal::{streaming, threads};
use crate::kernels::reduce::{Fold, ShortFold};
use crate::kernels::small::{self, Input, Operation, scratch_bytes, with_scratch};
use crate::layout::{INLINE_RANK, Shape, broadcast_shapes, len_of};
use crate::{DType, Op};

/// Up to this many elements, the CPU computes an operation in the time that recording it would take.
pub(super) const SMALL: usize = 4096;

/// A number, or an array that no other thread can write.
enum LockedOperand<'a> {
    Number([u64; 2]),
    Array(&'a DynArray, ReadGuard<'a>),
}

impl<'a> LockedOperand<'a> {
    #[inline(always)]
    fn new(operand: &'a Operand<'_>, dtype: DType) -> Option<Self> {
        match operand.array() {
            Some(array) => Self::of_array(array, dtype),
            None => operand.to_words(dtype).map(Self::Number),
        }
    }

    #[inline(always)]
    fn of_array(array: &'a DynArray, dtype: DType) -> Option<Self> {
        if !small::converts(array.dtype, dtype) {
            return None;
        }
        let reading = if array.mode == Mode::Typed && Arc::strong_count(&array.storage) == 1 {
            // SAFETY: a typed array is written only through an exclusive borrow, and this is a
            // shared borrow of the only handle.
            unsafe { array.storage.read_unlocked() }
        } else {
            array.storage.try_read()
        };
        Some(Self::Array(array, reading?))
    }

    #[inline(always)]
    fn input(&self) -> Input<'_> {
        match self {
            Self::Number(words) => Input::Number(words),
            Self::Array(array, reading) => {
                Input::Array(reading.bytes(), &array.layout, array.dtype)
            }
        }
    }
}

/// `op` of the `operands` as `dtype`, in a new array of up to [`SMALL`] elements.
#[inline(always)]
pub(super) fn apply(op: Op, dtype: DType, operands: &[Operand<'_>]) -> Option<DynArray> {
    if let Some(result) = apply_directly(op, dtype, operands, SMALL) {
        return Some(result);
    }
    apply_in_scratch(op, dtype, operands)
}

/// [`apply`] for one or two contiguous operands of that dtype and one shape. They may have up to
/// `max_len` elements, provided that the work needs neither threads nor streaming stores.
///
/// Only the storage comes from a call, so the array itself is built where the caller wants it.
#[inline(always)]
pub(super) fn apply_directly(
    op: Op,
    dtype: DType,
    operands: &[Operand<'_>],
    max_len: usize,
) -> Option<DynArray> {
    let ([x, y] | [x @ y]) = operands else { return None };
    let first = x.array().or(y.array())?;
    let shape = first.shape();
    if shape.len() > INLINE_RANK {
        return None;
    }
    let storage = run_kernel(op, dtype, x, y, max_len)?;
    Some(first.factory().array_over(storage, op.output(dtype), shape))
}

/// A unary operation is given its operand twice.
#[inline(never)]
fn run_kernel(
    op: Op,
    dtype: DType,
    x: &Operand<'_>,
    y: &Operand<'_>,
    max_len: usize,
) -> Option<Arc<Storage>> {
    let (kernel, info) = op.kernel(dtype)?;
    let first = x.array().or(y.array())?;
    let len = first.len();
    let is_direct = |operand: &Operand<'_>| match operand.array() {
        Some(array) => {
            array.dtype == dtype && array.shape().iter().eq(first.shape()) && array.is_contiguous()
        }
        None => info.takes_a_scalar,
    };
    if len == 0 || len > max_len || !is_direct(x) || !is_direct(y) {
        return None;
    }
    if len > SMALL {
        let bytes = len.saturating_mul(info.cost + (op.arity() + 1) * dtype.size());
        if threads::for_bytes(bytes) > 1 || streaming::is_worthwhile(bytes) {
            return None;
        }
    }

    let (x, y) = (LockedOperand::new(x, dtype)?, LockedOperand::new(y, dtype)?);
    let (x, y) = (x.input().contiguous_bytes(dtype, len), y.input().contiguous_bytes(dtype, len));
    let bytes = len * op.output(dtype).size();
    first.factory().filled_storage(bytes, |out| kernel([x, y, y], out.into()))
}

/// [`apply`] for operands that must be broadcast, gathered or converted first.
pub(super) fn apply_in_scratch(op: Op, dtype: DType, operands: &[Operand<'_>]) -> Option<DynArray> {
    broadcast(Operation::of(op, dtype)?, op.output(dtype), operands)
}

/// [`DynArray::select`] as `dtype`.
pub(super) fn select(dtype: DType, operands: &[Operand<'_>; 3]) -> Option<DynArray> {
    broadcast(Operation::select(dtype), dtype, operands)
}

#[inline(never)]
fn broadcast(operation: Operation, output: DType, operands: &[Operand<'_>]) -> Option<DynArray> {
    let mut arrays = operands.iter().filter_map(Operand::array);
    let first = arrays.next()?;
    let mut wider = None::<Shape>;
    for array in arrays.filter(|array| !array.shape().iter().eq(first.shape())) {
        let so_far = wider.as_deref().unwrap_or(first.shape());
        wider = Some(broadcast_shapes("apply", so_far, array.shape()).ok()?);
    }
    let shape = wider.as_deref().unwrap_or(first.shape());
    if !(1..=SMALL).contains(&shape.iter().fold(1usize, |len, &side| len.saturating_mul(side))) {
        return None;
    }

    let lock = |position: usize| match operands.get(position) {
        Some(operand) => LockedOperand::new(operand, operation.dtypes[position]),
        None => Some(LockedOperand::Number([0; 2])),
    };
    let (x, y, z) = (lock(0)?, lock(1)?, lock(2)?);
    let inputs = &[x.input(), y.input(), z.input()][..operands.len()];
    first.factory().filled(output, shape, |out| {
        with_scratch(scratch_bytes(shape), |scratch| operation.run(inputs, shape, scratch, out));
    })
}

impl DynArray {
    /// A copy as `dtype`.
    pub(super) fn small_copy(&self, dtype: DType) -> Option<Self> {
        if !(1..=SMALL).contains(&self.len()) {
            return None;
        }
        let locked = LockedOperand::of_array(self, dtype)?;
        self.factory().filled(dtype, self.shape(), |out| {
            if self.dtype == dtype {
                return locked.input().write(dtype, self.shape(), out, &mut []);
            }
            with_scratch(scratch_bytes(self.shape()), |[spare]| {
                locked.input().write(dtype, self.shape(), out, spare);
            });
        })
    }

    /// Sets the elements to `op` of themselves and `value`, computed in the array's own type, or
    /// without an `op` to `value`. The operands are read whole before anything is written, so they
    /// may overlap.
    pub(super) fn small_write(&self, op: Option<Op>, value: &Operand<'_>) -> Option<()> {
        let shape = self.shape();
        let dtype = self.dtype;
        let fits = |array: &Self| {
            let mut pairs = array.shape().iter().rev().zip(shape.iter().rev());
            array.dim() <= shape.len() && pairs.all(|(&own, &wanted)| own == wanted || own == 1)
        };
        if !(1..=SMALL).contains(&self.len())
            || !self.is_writable
            || !value.array().is_none_or(fits)
        {
            return None;
        }
        let operation = match op {
            Some(op) => Some(Operation::of(op, dtype)?),
            None => None,
        };
        let is_own = |array: &&Self| Arc::ptr_eq(&array.storage, &self.storage);
        let own = value.array().filter(is_own).filter(|array| small::converts(array.dtype, dtype));
        let locked = if own.is_some() {
            LockedOperand::Number([0; 2])
        } else {
            LockedOperand::new(value, dtype)?
        };
        let mut writing = self.storage.try_write()?;

        with_scratch(scratch_bytes(shape), |[values, spare, x, y]| {
            let values = &mut values[..len_of(shape) * dtype.size()];
            let value = own.map_or(locked.input(), |own| {
                Input::Array(writing.bytes(), &own.layout, own.dtype)
            });
            match operation {
                Some(operation) => {
                    let inputs = [Input::Array(writing.bytes(), &self.layout, dtype), value];
                    operation.run(&inputs, shape, [spare, x, y, &mut []], values);
                }
                None => value.write(dtype, shape, values, spare),
            }
            // SAFETY: the array is writable, and the inputs, which may be the same memory, are not used again.
            small::scatter(values, &self.layout, dtype.size(), unsafe { writing.bytes_mut() });
        });
        Some(())
    }

    /// The elements of a vector at the `indices`, of which a negative one counts from the end.
    pub(super) fn small_take(&self, indices: &Self) -> Option<Self> {
        let (&[len], &[stride]) = (self.shape(), self.strides()) else { return None };
        if indices.len() > SMALL || !indices.dtype.is_integer() || indices.dtype == DType::U64 {
            return None;
        }
        let source = self.storage.try_read()?;
        let picks = LockedOperand::of_array(indices, DType::I64)?;
        let mut are_in_range = true;
        let taken = self.factory().filled(self.dtype, indices.shape(), |out| {
            if out.is_empty() {
                return;
            }
            with_scratch(scratch_bytes(indices.shape()), |[room, spare]| {
                let picks = picks.input().values(DType::I64, indices.shape(), false, room, spare);
                let vector = (self.layout.offset(), len, stride);
                are_in_range = small::take(source.bytes(), vector, self.dtype.size(), picks, out);
            });
        });
        if are_in_range { taken } else { None }
    }

    /// The `fold` of all the elements, or of their products with those of `factor`, which has the same
    /// shape, as an array of `shape`.
    pub(super) fn small_fold(
        &self,
        fold: Fold,
        factor: Option<&Self>,
        shape: &[usize],
    ) -> Option<Self> {
        let dtype = self.dtype;
        let other = factor.unwrap_or(self);
        let folder = ShortFold::new(fold, dtype, factor.is_some(), self.len())?;
        // The general path folds in memory order, and the order affects the rounding, so it must be
        // the same here.
        let long_strides = self.layout.axes().filter(|&(len, _)| len > 1);
        let is_in_order = long_strides.rev().is_sorted_by_key(|(_, stride)| stride.unsigned_abs());
        if other.dtype != dtype || !is_in_order {
            return None;
        }
        let first = LockedOperand::of_array(self, dtype)?;
        let second = LockedOperand::of_array(other, dtype)?;
        self.factory().filled(dtype, shape, |out| {
            with_scratch(scratch_bytes(self.shape()), |[x, y, states]| {
                let values =
                    |locked, room| Input::values(locked, dtype, self.shape(), false, room, &mut []);
                let x = values(first.input(), x);
                let y = if factor.is_some() { values(second.input(), y) } else { x };
                folder.run([x, y], states);
                out.copy_from_slice(&states[..dtype.size()]);
            });
        })
    }
}
