//! Element types, which Python sees as NumPy's own dtype objects.

use std::ffi::{CStr, c_long};

use gpu_accel::array::{DType, Kind, Scalar};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyType};

use crate::error::{Result, type_error};

const LONG_IS_64_BITS: bool = size_of::<c_long>() == 8;

/// Each type with its format in the buffer protocol, the most used first. NumPy has no `bf16`.
const FORMATS: [(DType, &CStr); 14] = [
    (DType::F64, c"d"),
    (DType::F32, c"f"),
    (DType::I64, if LONG_IS_64_BITS { c"l" } else { c"q" }),
    (DType::Bool, c"?"),
    (DType::I32, c"i"),
    (DType::ComplexF64, c"Zd"),
    (DType::ComplexF32, c"Zf"),
    (DType::U8, c"B"),
    (DType::I8, c"b"),
    (DType::I16, c"h"),
    (DType::U16, c"H"),
    (DType::U32, c"I"),
    (DType::U64, if LONG_IS_64_BITS { c"L" } else { c"Q" }),
    (DType::F16, c"e"),
];

/// What we use of NumPy.
pub struct NumPy {
    pub module: Py<PyModule>,
    pub ndarray: Py<PyType>,
    pub generic: Py<PyType>,
    /// For each of [`FORMATS`], the dtype and the type of its scalars.
    types: Vec<(Py<PyAny>, Py<PyAny>)>,
}

static NUMPY: PyOnceLock<NumPy> = PyOnceLock::new();

pub fn load(py: Python<'_>) -> PyResult<()> {
    let module = py.import("numpy")?;
    let class = |name| PyResult::Ok(module.getattr(name)?.cast_into::<PyType>()?.unbind());
    let objects = |&(dtype, _): &(DType, &CStr)| {
        let object =
            module.call_method1("dtype", (format!("{}{}", letter(dtype), dtype.size()),))?;
        PyResult::Ok((object.clone().unbind(), object.getattr("type")?.unbind()))
    };
    let types = FORMATS.iter().map(objects).collect::<PyResult<_>>()?;
    let (ndarray, generic) = (class("ndarray")?, class("generic")?);
    let _ = NUMPY.set(py, NumPy { module: module.unbind(), ndarray, generic, types });
    Ok(())
}

#[inline]
pub fn numpy(py: Python<'_>) -> &NumPy {
    NUMPY.get(py).expect("it is loaded with the module")
}

fn letter(dtype: DType) -> char {
    match dtype.kind() {
        Kind::Bool => 'b',
        Kind::Unsigned => 'u',
        Kind::Signed => 'i',
        Kind::Float => 'f',
        Kind::Complex => 'c',
    }
}

fn position(dtype: DType) -> usize {
    FORMATS.iter().position(|&(known, _)| known == dtype).expect("no array here is of bf16")
}

pub fn format(dtype: DType) -> &'static CStr {
    FORMATS[position(dtype)].1
}

pub fn to_python(py: Python<'_>, dtype: DType) -> Bound<'_, PyAny> {
    numpy(py).types[position(dtype)].0.bind(py).clone()
}

/// The type that `object` is NumPy's very dtype or scalar type for.
#[inline]
pub fn recognise(object: &Bound<'_, PyAny>) -> Option<DType> {
    let types = &numpy(object.py()).types;
    let found = types.iter().position(|(dtype, scalar)| object.is(dtype) || object.is(scalar))?;
    Some(FORMATS[found].0)
}

/// Anything that `numpy.dtype` takes, in this machine's byte order.
#[derive(Clone, Copy)]
pub struct Type(pub DType);

impl FromPyObject<'_, '_> for Type {
    type Error = crate::error::Error;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        if let Some(dtype) = recognise(&object) {
            return Ok(Self(dtype));
        }
        let py = object.py();
        let dtype = numpy(py).module.bind(py).call_method1(intern!(py, "dtype"), (object,))?;
        if !dtype.getattr(intern!(py, "isnative"))?.is_truthy()? {
            let cure = "convert with numpy.asarray first";
            return Err(type_error(format!(
                "gpu_accel has only this machine's byte order, not {dtype}; {cure}"
            )));
        }
        let kind: char = dtype.getattr(intern!(py, "kind"))?.extract()?;
        let size: usize = dtype.getattr(intern!(py, "itemsize"))?.extract()?;
        let found =
            FORMATS.iter().find(|&&(known, _)| (letter(known), known.size()) == (kind, size));
        let refusal = || {
            type_error(format!(
                "gpu_accel has no arrays of dtype {dtype}: it has bool, the integers, float16 to \
                 float64, complex64 and complex128"
            ))
        };
        found.map(|&(known, _)| Self(known)).ok_or_else(refusal)
    }
}

/// A `bool`, `int`, `float` or `complex`.
pub fn number_to_python(py: Python<'_>, number: Scalar) -> Bound<'_, PyAny> {
    let Ok(object) = match number {
        Scalar::Bool(value) => value.into_pyobject(py).map(|value| value.to_owned().into_any()),
        Scalar::Int(value) => match i64::try_from(value) {
            Ok(value) => value.into_pyobject(py).map(Bound::into_any),
            Err(_) => (value as u64).into_pyobject(py).map(Bound::into_any),
        },
        Scalar::Float(value) => value.into_pyobject(py).map(Bound::into_any),
        Scalar::Complex(value) => Ok(PyComplex::from_doubles(py, value.re, value.im).into_any()),
    };
    object
}
