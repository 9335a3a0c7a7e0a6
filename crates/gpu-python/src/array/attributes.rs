//! An array's attributes, and its conversions to Python's numbers.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use gpu_accel::array::{Complex, DynArray, Scalar};
use gpu_accel::driver;
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

use super::object::{Object, Pointer, entry, slot};
use super::{Array, Content};
use crate::device::Device;
use crate::dtype::{self, number_to_python};
use crate::error::{Result, type_error, value_error};
use crate::functions::Integers;

type Getter = for<'py> fn(Python<'py>, &Content) -> Result<Object<'py>>;

fn object<'py>(py: Python<'py>, value: impl IntoPyObject<'py>) -> Result<Object<'py>> {
    Ok(value.into_bound_py_any(py)?)
}

const ATTRIBUTES: [(&CStr, &CStr, Getter); 11] = [
    (c"shape", c"The length of each axis. Setting it reshapes the array in place.", |py, x| {
        Ok(PyTuple::new(py, x.shape())?.into_any())
    }),
    (c"dtype", c"The element type, as a NumPy dtype.", |py, x| Ok(dtype::to_python(py, x.dtype()))),
    (c"ndim", c"The number of axes.", |py, x| object(py, x.shape().len())),
    (c"size", c"The number of elements.", |py, x| object(py, x.size())),
    (c"strides", c"The bytes between neighbours along each axis.", |py, x| {
        let (strides, size) =
            (x.stored().map_or(&[][..], DynArray::strides), x.dtype().size() as isize);
        Ok(PyTuple::new(py, strides.iter().map(|stride| stride.wrapping_mul(size)))?.into_any())
    }),
    (c"device", c"Where the elements are.", |py, x| {
        let device = x.stored().map(|array| array.module().device().cloned()).transpose()?;
        object(py, Device(device.unwrap_or_else(driver::Device::cpu)))
    }),
    (c"T", c"A view with the axes in reverse order.", |py, x| match x {
        Content::Array(array) => Array::new(array.transpose()?).into_object(py),
        scalar => Array::result(scalar.array()?.copy()?)?.into_object(py),
    }),
    (c"is_deferred", c"Whether the elements have yet to be computed.", |py, x| {
        object(py, x.stored().is_some_and(DynArray::is_deferred))
    }),
    (c"_is_scalar", c"", |py, x| object(py, x.is_scalar())),
    (c"_is_contiguous", c"", |py, x| object(py, x.stored().is_none_or(DynArray::is_contiguous))),
    (c"_is_writable", c"", |py, x| object(py, x.stored().is_none_or(DynArray::is_writable))),
];

unsafe extern "C" fn get(this: Pointer, position: *mut c_void) -> Pointer {
    let getter = ATTRIBUTES[position.addr()].2;
    // SAFETY: Python is calling the slot.
    unsafe {
        slot([this], null_mut(), |[this]| {
            Ok(getter(this.py(), &Array::expect(this)?.content())?.into_ptr())
        })
    }
}

unsafe extern "C" fn set_shape(this: Pointer, shape: Pointer, _: *mut c_void) -> c_int {
    let reshape = |this: &Object<'_>, shape: Option<&Object<'_>>| {
        let shape =
            shape.ok_or_else(|| PyAttributeError::new_err("the shape cannot be deleted"))?;
        let (Integers(shape), this) = (shape.extract()?, Array::expect(this)?);
        let array = this.storage()?;
        let reshaped = array.reshape(&shape)?;
        if !(array.is_contiguous() || reshaped.may_share_memory(&array)?) {
            return Err(
                PyAttributeError::new_err("the new shape needs a copy; use reshape()").into()
            );
        }
        this.replace(Content::Array(reshaped)).map(|()| 0)
    };
    // SAFETY: Python is calling the slot, with a shape that is null only to delete it.
    unsafe {
        slot([this], -1, |[this]| {
            reshape(this, Borrowed::from_ptr_or_opt(this.py(), shape).as_deref())
        })
    }
}

fn real_value(py: Python<'_>, x: &Content) -> Result<Scalar> {
    if !x.shape().is_empty() {
        let shape = x.shape();
        return Err(type_error(format!(
            "only an array of rank 0 is a Python number, and this has the shape {shape:?}; use item()"
        )));
    }
    match x.value(py)? {
        Scalar::Complex(_) => {
            Err(type_error("a complex number is not a real one; take real or abs"))
        }
        value => Ok(value),
    }
}

/// The slot of a function of the array alone, which gives `$failure` if it raises.
macro_rules! unary {
    ($slot:ident, $output:ty, $failure:expr, |$py:ident, $x:ident| $body:expr) => {{
        unsafe extern "C" fn function(this: Pointer) -> $output {
            let work = |$py: Python<'_>, $x: &Content| -> Result<$output> { $body };
            // SAFETY: Python is calling the slot.
            unsafe {
                slot([this], $failure, |[this]| work(this.py(), &Array::expect(this)?.content()))
            }
        }
        entry!($slot, function as unsafe extern "C" fn(Pointer) -> $output)
    }};
}

pub(super) use unary;

fn len(x: &Content) -> Result<isize> {
    x.shape()
        .first()
        .map(|&len| len as isize)
        .ok_or_else(|| type_error("an array of rank 0 has no len()"))
}

pub(super) fn slots() -> Vec<ffi::PyType_Slot> {
    let definition =
        |(position, &(name, doc, _)): (usize, &(&CStr, &CStr, Getter))| ffi::PyGetSetDef {
            name: name.as_ptr(),
            get: Some(get),
            set: if name == c"shape" { Some(set_shape) } else { None },
            doc: doc.as_ptr(),
            closure: std::ptr::without_provenance_mut(position),
        };
    let table: Vec<_> =
        ATTRIBUTES.iter().enumerate().map(definition).chain([Default::default()]).collect();
    vec![
        entry!(Py_tp_getset, table.leak().as_mut_ptr()),
        unary!(Py_mp_length, isize, -1, |_py, x| len(x)),
        unary!(Py_sq_length, isize, -1, |_py, x| len(x)),
        unary!(Py_nb_bool, c_int, -1, |py, x| match (x, x.size()) {
            (&Content::Number(Scalar::Bool(truth), _), _) => Ok(truth.into()),
            (_, 1) => Ok((x.value(py)?.to_complex() != Complex::ZERO).into()),
            (_, size) => Err(value_error(format!(
                "the truth value of an array with {size} elements is ambiguous; use any() or all()"
            ))),
        }),
        unary!(Py_nb_float, Pointer, null_mut(), |py, x| Ok(PyFloat::new(
            py,
            real_value(py, x)?.to_f64()
        )
        .into_ptr())),
        unary!(Py_nb_int, Pointer, null_mut(), |py, x| {
            Ok(py
                .get_type::<PyInt>()
                .call1((number_to_python(py, real_value(py, x)?),))?
                .into_ptr())
        }),
        unary!(Py_nb_index, Pointer, null_mut(), |py, x| match x.dtype() {
            dtype if dtype.is_integer() => Ok(number_to_python(py, real_value(py, x)?).into_ptr()),
            dtype => Err(type_error(format!(
                "an array of {} is not an index",
                dtype::to_python(py, dtype)
            ))),
        }),
        unary!(Py_tp_hash, isize, -1, |py, x| match x.is_scalar() {
            true => Ok(number_to_python(py, x.value(py)?).hash()?),
            false => Err(type_error("unhashable type: 'gpu_accel.ndarray'")),
        }),
    ]
}
