//! The array whose element type is a value. Every operation is written once, here.
//!
//! [`storage`] holds the elements, or the work that will give them, and [`deferral`] decides when that
//! work runs. The other modules are the operations, composed from the families in [`crate::kernels`].

mod creation;
mod deferral;
mod display;
mod element;
mod elementwise;
mod factory;
mod foreign;
mod histogram;
mod host;
mod joining;
mod operand;
mod order;
mod padding;
mod product;
mod random;
mod reduce;
mod repetition;
mod select;
mod signal;
mod small;
mod storage;
mod views;
mod writing;

use std::sync::Arc;

pub(crate) use factory::{Dense, Factory};
pub use foreign::Export;
pub use histogram::Bins;
pub use operand::Operand;
pub use order::UniqueValues;
pub use padding::Padding;
pub(crate) use product::Matrices;
pub use random::Generator;
pub use reduce::Axes;
pub use select::Selector;
pub use signal::Overlap;
use storage::Storage;

use crate::error::{ArrOgpuErr, Result};
use crate::layout::{Layout, axis_index, checked_len, len_up_to};
use crate::module::DeviceState;
use crate::{ArrOgpuModule, DType};

/// An n-dimensional array whose element type is a value, with NumPy's meaning throughout.
///
/// It is a handle: a clone or a view shares the elements, and a write through one shows in all of
/// them, from any thread. Types promote, axes may be negative, indices are `i64`, and the size is
/// limited only by memory.
///
/// Elementwise work is deferred until its result is needed, and then runs as one pass. That changes
/// no result: a write first computes whatever still has to read the old values.
///
/// ```
/// use gpu_array::{ArrOgpuModule, Axes, DType, DynArray, s};
///
/// let module = ArrOgpuModule::default();
/// let x = DynArray::from_slice(&module, &[1i16, 2, 3, 5, 7, 9], &[2, 3])?;
/// let centred = &x - x.mean(Axes::keep(-1))?;
/// assert_eq!(centred.dtype(), DType::F64);
///
/// x.slicing(s![.., 1..])?.assign(x.slicing(s![.., ..-1])?)?;
/// assert_eq!(x.to_vec::<i16>()?, [1, 1, 2, 5, 5, 7]);
/// assert_eq!(centred.to_vec::<f64>()?, [-1.0, 0.0, 1.0, -2.0, 0.0, 2.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
///
/// A method returns its errors. An operator cannot, so its result keeps the error, and every use of
/// that returns it. [`checked`](Self::checked) asks at once.
#[derive(Clone)]
pub struct DynArray {
    storage: Arc<Storage>,
    layout: Layout,
    dtype: DType,
    is_writable: bool,
    mode: Mode,
}

/// What prevents an array from being written while deferred work has yet to read it. A result takes
/// the greatest of its operands' modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    /// The storage tracks its pending readers. Every `DynArray` that a user holds has this mode.
    Shared,
    /// Nothing is tracked: the function that builds the work runs it before it returns or writes.
    Local,
    /// Nothing is tracked: the borrow checker prevents the write. Such arrays also keep to the
    /// typed arrays' limit on size.
    Typed,
}

impl Mode {
    /// The elements in `shape`, if an array may have it.
    #[inline]
    pub fn checked_len(self, shape: &[usize]) -> Result<usize> {
        if self != Self::Typed {
            return checked_len(shape);
        }
        len_up_to(shape, u32::MAX as usize).ok_or_else(|| ArrOgpuErr::TooLarge {
            shape: shape.iter().map(|&len| len as u64).collect(),
        })
    }
}

impl DynArray {
    /// The module of the array's device.
    pub fn module(&self) -> &'static Arc<ArrOgpuModule> {
        self.device().module()
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The elements between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        self.layout.strides()
    }

    /// The number of axes.
    #[inline]
    pub fn dim(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether some axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements are contiguous, in row-major order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// Whether it can be written. Broadcast views and sliding windows cannot.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// The array, or the error that an operator left in it.
    pub fn checked(self) -> Result<Self> {
        self.check()?;
        Ok(self)
    }

    /// An operator's result: on failure, an empty array that holds the error.
    pub(crate) fn or_error_array(result: Result<Self>, factory: Factory, dtype: DType) -> Self {
        result.unwrap_or_else(|error| {
            let empty = factory.dense(dtype, &[0]).expect("no memory is needed").finish();
            empty.hold_error(error);
            empty
        })
    }

    /// Converts to the mode that users hold. The array is computed, and no other handle of it can
    /// be used again.
    pub(crate) fn into_shared(self) -> Self {
        Self { mode: Mode::Shared, ..self }
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.storage.check()
    }

    /// The layout. Operations start from this or from [`axis`](Self::axis), so that a held error
    /// comes before any error about the empty array that holds it.
    #[inline]
    pub(crate) fn layout(&self) -> Result<&Layout> {
        self.check()?;
        Ok(&self.layout)
    }

    /// The layout, even of an array that holds an error.
    #[inline]
    pub(crate) fn raw_layout(&self) -> &Layout {
        &self.layout
    }

    pub(crate) fn axis(&self, operation: &'static str, axis: isize) -> Result<usize> {
        axis_index(operation, axis, self.layout()?.rank())
    }

    #[inline]
    pub(crate) fn device(&self) -> &'static DeviceState {
        self.storage.device
    }

    /// Makes arrays with this one's device and mode.
    #[inline]
    pub(crate) fn factory(&self) -> Factory {
        Factory { device: self.device(), mode: self.mode }
    }

    /// A handle on which operations are always deferred, and are not tracked. Their result must
    /// pass through [`Factory::adopt`], or be stored or reduced, before the caller returns.
    pub(crate) fn local(&self) -> Self {
        Self { mode: self.mode.max(Mode::Local), ..self.clone() }
    }

    /// Checks that neither array holds an error, and that both are on one device.
    pub(crate) fn expect_same_device(&self, other: &Self, operation: &'static str) -> Result<()> {
        self.check()?;
        other.check()?;
        self.device().check_same_device(other.device(), operation)
    }

    pub(crate) fn expect_real(&self, operation: &'static str) -> Result<()> {
        self.check()?;
        if self.dtype.is_complex() {
            return Err(ArrOgpuErr::bad_type(operation, self.dtype, "it takes real numbers"));
        }
        Ok(())
    }

    /// The length of an array that must have one axis.
    pub(crate) fn vector_len(&self, operation: &'static str) -> Result<usize> {
        match *self.layout()?.shape() {
            [len] => Ok(len),
            _ => Err(ArrOgpuErr::bad_shape(operation, self.shape(), "it must have one axis")),
        }
    }
}
