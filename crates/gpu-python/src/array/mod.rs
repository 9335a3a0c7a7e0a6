//! The class `ndarray`: what it holds, and its attributes.

mod indexing;
mod operators;

use std::borrow::Cow;
use std::cell::{Ref, RefCell};

use gpu_accel::array::{ArrOgpuErr, ArrOgpuModule, DType, DynArray, Operand, Scalar};
use gpu_accel::driver;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyInt, PyTuple};

pub use operators::apply;

use crate::device::{self, Device};
use crate::dtype::{self, Type, number_to_python};
use crate::error::{Result, type_error, value_error};
use crate::functions::Lens;

/// Work on more elements than this is long enough to let other threads run.
const SHORT_WORK: usize = 4096;

/// An n-dimensional array on the CPU or a GPU, with NumPy's meaning.
///
/// `ndarray(shape, dtype=float)` makes one, as `empty` does.
#[pyclass(name = "ndarray", module = "gpu_accel", frozen, weakref)]
#[derive(Debug)]
pub struct Array(RefCell<Content>);

// SAFETY: the cell is used only by a thread that holds the global interpreter lock: each way in takes a
// `Python` token, a `Ref` cannot be sent into `detach`, and the module declares that it needs the lock.
unsafe impl Sync for Array {}

/// Where NumPy gives a scalar, we give an array of rank 0 that behaves as one: it is hashable, and `+=`
/// makes a new one.
#[derive(Debug)]
pub enum Content {
    /// A scalar of the CPU, which takes no storage.
    Number(Scalar, DType),
    /// A scalar that stays on its GPU, or whose memory someone has asked for.
    Scalar(DynArray),
    Array(DynArray),
}

impl Content {
    #[inline]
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
    if is_long { py.detach(work) } else { work() }
}

impl Array {
    /// An array or a view, of any rank.
    #[inline]
    pub fn new(array: DynArray) -> Self {
        Self(RefCell::new(Content::Array(array)))
    }

    #[inline]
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
    pub fn content(&self, _: Python<'_>) -> Ref<'_, Content> {
        self.0.borrow()
    }

    /// A handle on the elements, through which they can be written. A number gets storage for good.
    pub fn storage(&self, py: Python<'_>) -> Result<DynArray> {
        let content = self.content(py);
        let (array, is_stored) = (content.array()?.into_owned(), content.stored().is_some());
        drop(content);
        if !is_stored {
            self.replace(py, Content::Scalar(array.clone()))?;
        }
        Ok(array)
    }

    fn replace(&self, _: Python<'_>, content: Content) -> Result<()> {
        let in_use = |_| value_error("the array cannot be changed while another thread uses it");
        let old = std::mem::replace(&mut *self.0.try_borrow_mut().map_err(in_use)?, content);
        // Dropping it may run Python's code, which must find the cell free.
        drop(old);
        Ok(())
    }

    /// The element of an array that has only one.
    #[inline]
    pub fn value(&self, py: Python<'_>) -> Result<Scalar> {
        match &*self.content(py) {
            &Content::Number(value, _) => Ok(value),
            Content::Scalar(array) | Content::Array(array) => {
                Ok(run(py, is_heavy(array), || array.to_scalar())?)
            }
        }
    }

    fn value_of_rank_0(&self, py: Python<'_>) -> Result<Scalar> {
        if self.ndim(py) > 0 {
            let shape = self.shape(py)?;
            return Err(type_error(format!(
                "only an array of rank 0 is a Python number, and this has the shape {shape}; use item()"
            )));
        }
        self.value(py)
    }

    fn real_value(&self, py: Python<'_>) -> Result<Scalar> {
        match self.value_of_rank_0(py)? {
            Scalar::Complex(_) => {
                Err(type_error("a complex number is not a real one; take real or abs"))
            }
            value => Ok(value),
        }
    }
}

#[pymethods]
impl Array {
    #[new]
    #[pyo3(signature = (shape, dtype = None, *, device = None))]
    fn create(
        py: Python<'_>,
        shape: Lens,
        dtype: Option<Type>,
        device: Option<Device>,
    ) -> Result<Self> {
        let (module, dtype) =
            (device::module(device.as_ref())?, dtype.map_or(DType::F64, |dtype| dtype.0));
        let is_long =
            shape.0.iter().fold(1usize, |len, &side| len.saturating_mul(side)) > SHORT_WORK;
        Ok(Self::new(run(py, is_long, || DynArray::zeros(&module, &shape.0, dtype))?))
    }

    /// The element type, as a NumPy dtype.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        dtype::to_python(py, self.content(py).dtype())
    }

    /// The length of each axis. Setting it reshapes the array in place.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.content(py).shape())
    }

    #[setter]
    fn set_shape(&self, py: Python<'_>, shape: crate::functions::Integers) -> Result<()> {
        let array = self.storage(py)?;
        let reshaped = array.reshape(&shape.0)?;
        if !(array.is_contiguous() || reshaped.may_share_memory(&array)?) {
            let message = "the new shape needs a copy of the elements; use reshape()";
            return Err(pyo3::exceptions::PyAttributeError::new_err(message).into());
        }
        self.replace(py, Content::Array(reshaped))
    }

    /// The bytes between neighbours along each axis.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let content = self.content(py);
        let (strides, size) =
            (content.stored().map_or(&[][..], DynArray::strides), content.dtype().size());
        PyTuple::new(py, strides.iter().map(|stride| stride.wrapping_mul(size as isize)))
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self, py: Python<'_>) -> usize {
        self.content(py).shape().len()
    }

    /// The number of elements.
    #[getter]
    fn size(&self, py: Python<'_>) -> usize {
        self.content(py).stored().map_or(1, DynArray::len)
    }

    /// Where the elements are.
    #[getter]
    fn device(&self, py: Python<'_>) -> Result<Device> {
        Ok(Device(match self.content(py).stored() {
            Some(array) => array.module().device()?.clone(),
            None => driver::Device::cpu(),
        }))
    }

    /// A view with the axes in reverse order.
    #[getter(T)]
    fn transposed(&self, py: Python<'_>) -> Result<Self> {
        Ok(Self::new(self.content(py).array()?.transpose()?))
    }

    /// Whether the elements have yet to be computed.
    #[getter]
    fn is_deferred(&self, py: Python<'_>) -> bool {
        self.content(py).stored().is_some_and(DynArray::is_deferred)
    }

    #[getter]
    fn _is_scalar(&self, py: Python<'_>) -> bool {
        !matches!(*self.content(py), Content::Array(_))
    }

    #[getter]
    fn _is_contiguous(&self, py: Python<'_>) -> bool {
        self.content(py).stored().is_none_or(DynArray::is_contiguous)
    }

    #[getter]
    fn _is_writable(&self, py: Python<'_>) -> bool {
        self.content(py).stored().is_none_or(DynArray::is_writable)
    }

    fn _make_read_only(&self, py: Python<'_>) -> Result<()> {
        self.replace(py, Content::Array(self.storage(py)?.read_only()))
    }

    fn _item<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(number_to_python(py, self.value(py)?))
    }

    fn __len__(&self, py: Python<'_>) -> Result<usize> {
        let len = self.content(py).shape().first().copied();
        len.ok_or_else(|| type_error("an array of rank 0 has no len()"))
    }

    fn __bool__(&self, py: Python<'_>) -> Result<bool> {
        match self.size(py) {
            1 => Ok(self.value(py)?.to_complex() != gpu_accel::array::Complex::ZERO),
            size => Err(value_error(format!(
                "the truth value of an array with {size} elements is ambiguous; use any() or all()"
            ))),
        }
    }

    fn __float__(&self, py: Python<'_>) -> Result<f64> {
        Ok(self.real_value(py)?.to_f64())
    }

    fn __int__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(py.get_type::<PyInt>().call1((number_to_python(py, self.real_value(py)?),))?)
    }

    fn __complex__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyComplex>> {
        let value = self.value_of_rank_0(py)?.to_complex();
        Ok(PyComplex::from_doubles(py, value.re, value.im))
    }

    fn __index__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        if !self.content(py).dtype().is_integer() {
            return Err(type_error(format!("an array of {} is not an index", self.dtype(py))));
        }
        Ok(number_to_python(py, self.value_of_rank_0(py)?))
    }

    fn __hash__(&self, py: Python<'_>) -> Result<isize> {
        if !self._is_scalar(py) {
            return Err(type_error("unhashable type: 'gpu_accel.ndarray'"));
        }
        Ok(self._item(py)?.hash()?)
    }
}
