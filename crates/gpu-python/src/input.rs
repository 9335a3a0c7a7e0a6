//! What Python gives where an array is wanted: ours, NumPy's, numbers and lists.
//!
//! NumPy's memory is borrowed for the call. Work on it runs at once, so nothing sees a later write.

use std::cell::Ref;

use gpu_accel::array::{ArrOgpuModule, Complex, DType, DynArray, Kind, Operand, Scalar};
use pyo3::exceptions::PyOverflowError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PySequence, PyString, PyTuple};

use crate::array::{Array, Content, Object, cpu, is_heavy, run};
use crate::device::{self, Device};
use crate::dtype::{self, Type, numpy};
use crate::error::{Error, Result, type_error, value_error};
use crate::interop;
use crate::interpreter::{call, detach};

/// An operand, for as long as the call lasts.
pub enum Argument<'a> {
    Ours(Ref<'a, Content>),
    Number(Scalar),
    /// One of NumPy's scalars.
    Element(Scalar, DType),
    Converted(Box<DynArray>),
}

impl<'a> Argument<'a> {
    /// Anything that NumPy makes an array of. The host's data go to the device of the `neighbour`, or
    /// else to the default one.
    #[inline]
    pub fn new(object: &'a Object<'_>, neighbour: Option<&DynArray>) -> Result<Self> {
        match Self::beside(object, neighbour)? {
            Some(argument) => Ok(argument),
            None => Self::of_host(object, neighbour, None),
        }
    }

    /// Like [`new`](Self::new), but `None` for other libraries' types, whose own operators must decide.
    #[inline(always)]
    pub fn beside(object: &'a Object<'_>, neighbour: Option<&DynArray>) -> Result<Option<Self>> {
        if let Some(array) = Array::of(object) {
            return Ok(Some(Self::Ours(array.content())));
        }
        if let Ok(float) = object.cast_exact::<PyFloat>() {
            return Ok(Some(Self::Number(Scalar::Float(float.value()))));
        }
        if let Some(integer) = object.cast_exact().ok().and_then(small_integer) {
            return Ok(Some(Self::Number(Scalar::Int(integer.into()))));
        }
        if let Some(value) = numpy_double(object) {
            return Ok(Some(Self::Element(value.into(), DType::F64)));
        }
        // This releases the references whose drop PyO3 defers outside its own functions.
        Python::attach(|_| Self::of_other(object, neighbour))
    }

    #[inline(never)]
    fn of_other(object: &Object<'_>, neighbour: Option<&DynArray>) -> Result<Option<Self>> {
        let (py, numpy) = (object.py(), numpy(object.py()));
        if object.is_instance(numpy.generic.bind(py))? {
            let dtype = match dtype::recognise(&object.get_type()) {
                Some(dtype) => dtype,
                None => match object.getattr(intern!(py, "dtype"))?.extract::<Type>() {
                    Ok(Type(dtype)) => dtype,
                    Err(_) => return Ok(None),
                },
            };
            let value = match dtype.kind() {
                Kind::Bool => Scalar::Bool(object.is_truthy()?),
                Kind::Unsigned => object.extract::<u64>()?.into(),
                Kind::Signed => object.extract::<i64>()?.into(),
                Kind::Float => object.extract::<f64>()?.into(),
                Kind::Complex => {
                    return Self::of_other(&object.call_method0(intern!(py, "item"))?, None).map(
                        |number| match number {
                            Some(Self::Number(value)) => Some(Self::Element(value, dtype)),
                            _ => None,
                        },
                    );
                }
            };
            return Ok(Some(Self::Element(value, dtype)));
        }
        if let Some(number) = number(object)? {
            return Ok(Some(Self::Number(number)));
        }
        let is_plain = object.is_instance_of::<PyList>()
            || object.is_instance_of::<PyTuple>()
            || object.is_instance(numpy.ndarray.bind(py))?;
        if !is_plain && object.hasattr(intern!(py, "__array_ufunc__"))? {
            return Ok(None);
        }
        if is_plain || object.cast::<PySequence>().is_ok() && !object.is_instance_of::<PyString>() {
            return Self::of_host(object, neighbour, None).map(Some);
        }
        // A `Fraction` or a `Decimal`.
        if object.hasattr(intern!(py, "as_integer_ratio"))? {
            return Ok(Some(Self::Number(Scalar::Float(object.extract()?))));
        }
        Ok(None)
    }

    /// A value for the elements of `array`. A list is read as their type, so that nothing is rounded on the way.
    #[inline(always)]
    pub fn assigned_to(object: &'a Object<'_>, array: &DynArray) -> Result<Self> {
        if object.is_exact_instance_of::<PyList>() || object.is_exact_instance_of::<PyTuple>() {
            return Python::attach(|_| Self::of_host(object, Some(array), Some(array.dtype())));
        }
        Self::new(object, Some(array))
    }

    fn of_host(
        object: &Object<'_>,
        neighbour: Option<&DynArray>,
        dtype: Option<DType>,
    ) -> Result<Self> {
        let module =
            neighbour.map_or_else(ArrOgpuModule::default, |array| (**array.module()).clone());
        Ok(Self::Converted(Box::new(moved(object.py(), host_array(object, dtype)?, &module)?)))
    }

    #[inline(always)]
    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Ours(content) => content.operand(),
            &Self::Number(value) => Operand::Scalar(value),
            &Self::Element(value, dtype) => Operand::Element(value, dtype),
            Self::Converted(array) => (&**array).into(),
        }
    }
}

/// The integer, if an `i64` holds it.
#[inline(always)]
pub fn small_integer(integer: &Bound<'_, PyInt>) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: the object is an integer, for which this raises nothing.
    let value = unsafe { pyo3::ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(value)
}

/// The value of a `numpy.float64`, which is a Python float too.
#[inline]
fn numpy_double(object: &Object<'_>) -> Option<f64> {
    let float = object.cast::<PyFloat>().ok()?;
    (dtype::recognise(&object.get_type()) == Some(DType::F64)).then(|| float.value())
}

/// A Python number, or one of a subclass.
fn number(object: &Object<'_>) -> Result<Option<Scalar>> {
    Ok(Some(if let Ok(truth) = object.cast::<PyBool>() {
        Scalar::Bool(truth.is_true())
    } else if object.is_instance_of::<PyInt>() {
        // One beyond 127 bits fits no integer type, and is of use only beside floats.
        object.extract().map(Scalar::Int).or_else(|_| object.extract().map(Scalar::Float))?
    } else if let Ok(float) = object.cast::<PyFloat>() {
        Scalar::Float(float.value())
    } else if let Ok(complex) = object.cast::<PyComplex>() {
        Scalar::Complex(Complex::new(complex.real(), complex.imag()))
    } else {
        return Ok(None);
    }))
}

/// An operand as an array. A number is put on the `module`'s device.
pub fn to_array(operand: &Operand<'_>, module: &ArrOgpuModule) -> Result<DynArray> {
    Ok(match *operand {
        Operand::Array(ref array) => array.clone().into_owned(),
        Operand::Scalar(value) => DynArray::full(module, &[], value, value.dtype())?,
        Operand::Element(value, dtype) => DynArray::full(module, &[], value, dtype)?,
    })
}

/// The array itself if it is on the `module`'s device, and otherwise a copy there.
fn moved(py: Python<'_>, array: DynArray, module: &ArrOgpuModule) -> Result<DynArray> {
    let device = module.device()?;
    if array.module().device()? == device {
        return Ok(array);
    }
    Ok(detach(py, || array.to_device(device))?)
}

/// The values of a list that has only Python's floats and our scalars of `f64`. Loops make many such.
fn floats_in(list: &Object<'_>) -> Option<Vec<f64>> {
    let float = |entry: Object<'_>| match Array::of(&entry).map(Array::content).as_deref() {
        Some(&Content::Number(Scalar::Float(value), DType::F64)) => Some(value),
        _ => entry.cast_exact::<PyFloat>().ok().map(|float| float.value()),
    };
    list.cast_exact::<PyList>().ok()?.iter().map(float).collect()
}

/// What NumPy makes of `object`, in NumPy's memory.
fn host_array(object: &Object<'_>, dtype: Option<DType>) -> Result<DynArray> {
    let (py, numpy) = (object.py(), numpy(object.py()));
    if object.get_type().is(&numpy.ndarray) {
        return interop::borrow(object);
    }
    if dtype.is_none_or(|dtype| dtype == DType::F64)
        && let Some(values) = floats_in(object)
    {
        return Ok(DynArray::from_slice(&cpu()?, &values, &[values.len()])?);
    }
    let module = numpy.module.bind(py);
    if object.is_instance(numpy.ndarray.bind(py))? && object.hasattr(intern!(py, "mask"))? {
        return Err(type_error("gpu_accel has no masked arrays; take filled() or compressed()"));
    }
    let dtype = dtype.map(|dtype| dtype::to_python(py, dtype));
    interop::borrow(&call(&module.getattr(intern!(py, "asarray"))?, (object, dtype), None)?)
}

/// A function's array. Unless it is one of ours, it may still move to the device of another.
pub struct Input {
    pub array: DynArray,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Stored,
    /// One of our numbers, which came from the CPU.
    Number,
    Host,
}

impl FromPyObject<'_, '_> for Input {
    type Error = Error;

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        let Some(ours) = Array::of(&object) else {
            return Ok(Self { array: host_array(&object, None)?, origin: Origin::Host });
        };
        let content = ours.content();
        let origin = if content.stored().is_some() { Origin::Stored } else { Origin::Number };
        Ok(Self { array: content.array()?.into_owned(), origin })
    }
}

impl Input {
    /// Moves the host's data to where the others are, or else to the default device. It is true if work
    /// on them may be long.
    #[inline]
    pub fn gather(py: Python<'_>, inputs: &mut [&mut Self]) -> Result<bool> {
        if inputs.iter().any(|input| input.origin != Origin::Stored) {
            let of = |origin| inputs.iter().find(|input| input.origin == origin);
            let leader =
                of(Origin::Stored).or(of(Origin::Number).filter(|_| of(Origin::Host).is_none()));
            let module = leader
                .map_or_else(ArrOgpuModule::default, |input| (**input.array.module()).clone());
            for input in inputs.iter_mut().filter(|input| input.origin != Origin::Stored) {
                input.array = moved(py, input.array.clone(), &module)?;
            }
        }
        Ok(inputs.iter().any(|input| is_heavy(&input.array)))
    }
}

/// The first of our stored arrays among the `objects`.
pub fn neighbour<'a, 'py: 'a>(
    objects: impl IntoIterator<Item = &'a Object<'py>>,
) -> Option<Ref<'a, DynArray>> {
    objects.into_iter().find_map(|object| {
        let content = Array::of(object)?.content();
        Ref::filter_map(content, Content::stored).ok()
    })
}

/// The standard's `asarray`, for an object that is not on someone else's GPU.
#[pyfunction]
fn asarray<'py>(
    object: &Object<'py>,
    dtype: Option<Type>,
    device: Option<Device>,
    copy: Option<bool>,
) -> Result<Object<'py>> {
    let (py, dtype) = (object.py(), dtype.map(|dtype| dtype.0));
    let (source, module, may_share) = if let Some(ours) = Array::of(object) {
        let content = ours.content();
        let source = content.array()?.into_owned();
        let module =
            device.map_or_else(|| Ok((**source.module()).clone()), |device| device.module())?;
        // A scalar is never written, so nothing may share its memory.
        let is_array = matches!(*content, Content::Array(_));
        (source, module, copy == Some(false) || is_array && copy.is_none())
    } else if copy == Some(false) {
        let keywords = pyo3::types::PyDict::new(py);
        keywords.set_item("copy", false)?;
        let host = numpy(py).module.bind(py).call_method("asarray", (object,), Some(&keywords))?;
        let source = interop::share(&host)?.ok_or_else(|| {
            value_error("copy=False, but the array's byte order, alignment or strides need a copy")
        })?;
        (source, device.map_or_else(cpu, |device| device.module())?, true)
    } else {
        // An array made from a list shares no memory.
        let source = host_array(object, dtype)?;
        let is_ours = source.is_writable();
        (source, device::module(device.as_ref())?, is_ours)
    };

    let (dtype, device) = (dtype.unwrap_or(source.dtype()), module.device()?);
    let is_there = source.module().device()? == device;
    if may_share && is_there && dtype == source.dtype() {
        if Array::of(object).is_some() {
            return Ok(object.clone());
        }
        return Array::new(source).into_object(py);
    }
    if copy == Some(false) {
        return Err(value_error("copy=False, but another dtype or device needs a copy"));
    }
    let convert = || match is_there {
        true => source.cast(dtype),
        false if dtype == source.dtype() => source.to_device(device),
        false => source.to_device(device)?.cast(dtype),
    };
    Array::new(run(py, is_heavy(&source) || !is_there, convert)?).into_object(py)
}

/// A number of any kind, without its type.
pub struct Number(pub Scalar);

impl FromPyObject<'_, '_> for Number {
    type Error = Error;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        if object.is_instance_of::<PyInt>() && object.extract::<i128>().is_err() {
            return Err(PyOverflowError::new_err("the integer has more than 127 bits").into());
        }
        match Argument::new(&object, None)?.operand() {
            Operand::Scalar(value) | Operand::Element(value, _) => Ok(Self(value)),
            Operand::Array(array) => Ok(Self(array.to_scalar()?)),
        }
    }
}

/// The dtype of a result of all the operands.
#[pyfunction]
fn common_dtype<'py>(py: Python<'py>, objects: Vec<Object<'py>>) -> Result<Object<'py>> {
    let arguments =
        objects.iter().map(|object| Argument::new(object, None)).collect::<Result<Vec<_>>>()?;
    let operands: Vec<_> = arguments.iter().map(Argument::operand).collect();
    Ok(dtype::to_python(py, Operand::common_dtype(&operands)))
}

/// NumPy's dtype for anything that names one of ours.
#[pyfunction]
fn checked_dtype(py: Python<'_>, dtype: Type) -> Object<'_> {
    dtype::to_python(py, dtype.0)
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(asarray, module)?)?;
    module.add_function(wrap_pyfunction!(common_dtype, module)?)?;
    module.add_function(wrap_pyfunction!(checked_dtype, module)?)
}
