//! The class `ndarray`: what it holds, and when work on it lets other threads run.

mod attributes;
mod indexing;
mod object;
mod operators;
mod scalars;

use std::borrow::Cow;
use std::cell::{Ref, RefCell};

use gpu_accel::array::Element;
use gpu_accel::array::{ArrOgpuErr, ArrOgpuModule, DType, DynArray, Operand, Scalar};
use gpu_accel::driver;
use gpu_accel::ndarray::{ArrayRef, Dimension};
pub(crate) use object::entry;
pub use object::{Object, Pointer, slot};
pub use operators::apply;
use pyo3::prelude::*;

use crate::dtype::number_to_python;
use crate::error::{Result, value_error};
use crate::interpreter::detach;

/// Work on more elements than this is long enough to let other threads run.
pub const SHORT_WORK: usize = 4096;

/// What an `ndarray` holds. Setting its shape changes that.
pub struct Array(RefCell<Content>);

/// Where NumPy gives a scalar, we give an array of rank 0 that behaves as one: it is hashable, and `+=`
/// makes a new one.
pub enum Content {
    /// A scalar of the CPU, which takes no storage.
    Number(Scalar, DType),
    /// A scalar that stays on its GPU, or whose memory someone has asked for.
    Scalar(DynArray),
    Array(DynArray),
}

impl Content {
    #[inline(always)]
    pub fn operand(&self) -> Operand<'_> {
        match self {
            &Self::Number(value, dtype) => Operand::Element(value, dtype),
            Self::Scalar(array) | Self::Array(array) => array.into(),
        }
    }

    #[inline]
    pub fn stored(&self) -> Option<&DynArray> {
        match self {
            Self::Number(..) => None,
            Self::Scalar(array) | Self::Array(array) => Some(array),
        }
    }

    /// A number gets storage of its own.
    pub fn array(&self) -> Result<Cow<'_, DynArray>> {
        match self {
            &Self::Number(value, dtype) => {
                Ok(Cow::Owned(DynArray::full(&cpu()?, &[], value, dtype)?))
            }
            Self::Scalar(array) | Self::Array(array) => Ok(Cow::Borrowed(array)),
        }
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        match self {
            Self::Number(_, dtype) => *dtype,
            Self::Scalar(array) | Self::Array(array) => array.dtype(),
        }
    }

    #[inline]
    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Array(_))
    }

    /// The element of an array that has only one.
    #[inline]
    fn value(&self, py: Python<'_>) -> Result<Scalar> {
        match self {
            &Self::Number(value, _) => Ok(value),
            Self::Scalar(array) | Self::Array(array) => {
                Ok(run(py, is_heavy(array), || array.to_scalar())?)
            }
        }
    }

    #[inline]
    fn size(&self) -> usize {
        self.stored().map_or(1, DynArray::len)
    }

    #[inline]
    fn shape(&self) -> &[usize] {
        self.stored().map_or(&[], DynArray::shape)
    }
}

pub fn cpu() -> Result<ArrOgpuModule> {
    Ok(ArrOgpuModule::on(&driver::Device::cpu())?)
}

#[inline]
pub fn is_on_gpu(array: &DynArray) -> bool {
    array.module().device().is_ok_and(driver::Device::is_gpu)
}

/// Whether using the array may take long.
#[inline]
pub fn is_heavy(array: &DynArray) -> bool {
    array.len() > SHORT_WORK || array.is_deferred() || is_on_gpu(array)
}

/// Runs `work`, without the interpreter's lock if it `is_long`.
#[inline]
pub fn run<T: Send>(py: Python<'_>, is_long: bool, work: impl FnOnce() -> T + Send) -> T {
    if is_long { detach(py, work) } else { work() }
}

impl Array {
    /// A copy of `values`, on the CPU.
    pub fn from_ndarray<T: Element, D: Dimension>(values: &ArrayRef<T, D>) -> Result<Self> {
        let by_rows = values.as_standard_layout();
        let elements = by_rows.as_slice().expect("the layout is standard");
        Ok(Self::new(DynArray::from_slice(&cpu()?, elements, values.shape())?))
    }

    /// An array or a view, of any rank.
    #[inline(always)]
    pub fn new(array: DynArray) -> Self {
        Self(RefCell::new(Content::Array(array)))
    }

    #[inline(always)]
    pub fn number(value: Scalar, dtype: DType) -> Self {
        Self(RefCell::new(Content::Number(value, dtype)))
    }

    /// What a computation gives, which is a scalar if it has rank 0. It shares its memory with no other array.
    #[inline]
    pub fn result(array: DynArray) -> Result<Self, ArrOgpuErr> {
        if array.dim() > 0 {
            Ok(Self::new(array))
        } else if is_on_gpu(&array) {
            Ok(Self(RefCell::new(Content::Scalar(array))))
        } else {
            Ok(Self::number(array.to_scalar()?, array.dtype()))
        }
    }

    #[inline]
    pub fn content(&self) -> Ref<'_, Content> {
        self.0.borrow()
    }

    /// A handle on the elements, through which they can be written. A number gets permanent storage.
    pub fn storage(&self) -> Result<DynArray> {
        let content = self.content();
        let (array, is_stored) = (content.array()?.into_owned(), content.stored().is_some());
        drop(content);
        if !is_stored {
            self.replace(Content::Scalar(array.clone()))?;
        }
        Ok(array)
    }

    /// The elements for another library. It gets a copy of a scalar, which must never change.
    pub fn to_lend(&self) -> Result<DynArray> {
        match &*self.content() {
            Content::Scalar(array) => Ok(array.copy()?),
            content => Ok(content.array()?.into_owned()),
        }
    }

    fn replace(&self, content: Content) -> Result<()> {
        let in_use = |_| value_error("the array cannot be changed while another thread uses it");
        let old = std::mem::replace(&mut *self.0.try_borrow_mut().map_err(in_use)?, content);
        // Dropping it may run Python's code, which must find the cell free.
        drop(old);
        Ok(())
    }
}

/// The element of an array that has only one, as a Python number.
#[pyfunction]
fn item<'py>(x: &Object<'py>) -> Result<Object<'py>> {
    Ok(number_to_python(x.py(), Array::expect(x)?.content().value(x.py())?))
}

#[pyfunction]
fn make_read_only(x: &Object<'_>) -> Result<()> {
    let x = Array::expect(x)?;
    x.replace(Content::Array(x.storage()?.read_only()))
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(item, module)?)?;
    module.add_function(wrap_pyfunction!(make_read_only, module)?)?;
    module.add_function(wrap_pyfunction!(indexing::add_at, module)?)?;
    object::add_to(module)
}
