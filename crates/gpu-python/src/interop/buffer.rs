//! The buffer protocol, through which NumPy's arrays become ours, and ours NumPy's.

use std::ffi::c_int;
use std::ptr::null_mut;

use gpu_accel::array::{DType, DynArray};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use super::{Loan, normalised_bools};
use crate::array::{Array, Object, Pointer, cpu, entry, is_on_gpu, slot};
use crate::dtype::{self, Type};
use crate::error::{Result, type_error};
use crate::interpreter::call;

/// An array over the memory of a NumPy array, unless its byte order, alignment or strides forbid that, or it has
/// booleans that are neither 0 nor 1.
pub fn share(host: &Bound<'_, PyAny>) -> Result<Option<DynArray>> {
    let py = host.py();
    let object = host.getattr(intern!(py, "dtype"))?;
    if dtype::recognise(&object).is_none()
        && !object.getattr(intern!(py, "isnative"))?.is_truthy()?
    {
        return Ok(None);
    }
    let Type(dtype) = object.extract()?;
    if host.getattr(intern!(py, "ndim"))?.extract::<usize>()? == 0 {
        // PyO3 takes no buffer that has no shape.
        let row = share(&host.call_method1(intern!(py, "reshape"), (1,))?)?;
        return Ok(row.map(|row| row.to_shape(&[])).transpose()?);
    }

    let (buffer, size) = (PyUntypedBuffer::get(host)?, dtype.size());
    let is_regular = buffer.item_size() == size
        && buffer.suboffsets().is_none()
        && buffer.buf_ptr().addr().is_multiple_of(size.min(size_of::<u64>()))
        && buffer.strides().iter().all(|stride| stride.unsigned_abs().is_multiple_of(size));
    if !is_regular {
        return Ok(None);
    }
    let shape = SmallVec::<[usize; 4]>::from_slice(buffer.shape());
    let strides: SmallVec<[isize; 4]> =
        buffer.strides().iter().map(|stride| stride / size as isize).collect();
    let (first, is_read_only) = (buffer.buf_ptr().cast(), buffer.readonly());
    if dtype == DType::Bool
        // SAFETY: the exporter keeps the elements while the buffer lives.
        && unsafe { normalised_bools(&cpu()?, first, &shape, &strides) }?.is_some()
    {
        return Ok(None);
    }
    // SAFETY: the exporter keeps the elements until the deleter releases its buffer, and they are written
    // only if it allows that. As with NumPy, Python's threads must not write what another is using.
    let array = unsafe {
        DynArray::from_raw_parts(&cpu()?, dtype, first, &shape, &strides, move || drop(buffer))
    }?;
    Ok(Some(if is_read_only { array.read_only() } else { array }))
}

/// A read-only array of the same values, over the same memory if that can be shared.
pub fn borrow(host: &Bound<'_, PyAny>) -> Result<DynArray> {
    if let Some(array) = share(host)? {
        return Ok(array.read_only());
    }
    let native = host.getattr("dtype")?.call_method1("newbyteorder", ("=",))?;
    let Type(dtype) = native.extract()?;
    let source =
        if dtype == DType::Bool { host.call_method1("view", ("u1",))? } else { host.clone() };
    let copy = call(&source.getattr("astype")?, (native, "C"), None)?;
    share(&copy)?.ok_or_else(|| type_error("the array's memory cannot be read"))
}

/// Owns the memory, shape and strides that a buffer points to.
struct ExportedData {
    loan: Loan,
    shape: Vec<isize>,
    strides: Vec<isize>,
}

pub fn slots() -> Vec<ffi::PyType_Slot> {
    vec![
        entry!(Py_bf_getbuffer, get_buffer as *const ()),
        entry!(Py_bf_releasebuffer, release_buffer as *const ()),
    ]
}

unsafe extern "C" fn get_buffer(this: Pointer, view: *mut ffi::Py_buffer, flags: c_int) -> c_int {
    // SAFETY: Python is calling the slot, with a view to fill. Its object must be null after a failure.
    unsafe {
        (&raw mut (*view).obj).write(null_mut());
        slot([this], -1, |[this]| lend(this, flags).map(|filled| view.write(filled)).map(|()| 0))
    }
}

unsafe extern "C" fn release_buffer(_: Pointer, view: *mut ffi::Py_buffer) {
    // SAFETY: Python gives back, once, each view that `lend` filled, and `internal` is its box.
    drop(unsafe { Box::from_raw((*view).internal.cast::<ExportedData>()) });
}

/// A view whose pointers hold until it is released.
fn lend(this: &Object<'_>, flags: c_int) -> Result<ffi::Py_buffer> {
    let array = Array::expect(this)?.to_lend()?;
    let asks = |wanted: c_int| flags & wanted == wanted;
    let (by_rows, by_columns) = (array.is_contiguous(), array.transpose()?.is_contiguous());
    let refusals = [
        (is_on_gpu(&array), "the array is on a GPU; numpy.asarray copies it to the host"),
        (asks(ffi::PyBUF_WRITABLE) && !array.is_writable(), "the array is read-only"),
        (
            !by_rows && (asks(ffi::PyBUF_C_CONTIGUOUS) || !asks(ffi::PyBUF_STRIDES)),
            "the array is not contiguous",
        ),
        (!by_columns && asks(ffi::PyBUF_F_CONTIGUOUS), "the array is not in column-major order"),
        (!by_rows && !by_columns && asks(ffi::PyBUF_ANY_CONTIGUOUS), "the array is not contiguous"),
        (array.len() > isize::MAX as usize / array.dtype().size(), "the array has too many bytes"),
    ];
    if let Some((_, reason)) = refusals.into_iter().find(|&(holds, _)| holds) {
        return Err(PyBufferError::new_err(reason).into());
    }

    let size = array.dtype().size() as isize;
    let mut exported = Box::new(ExportedData {
        loan: Loan::new(this.py(), &array)?,
        shape: array.shape().iter().map(|&len| len as isize).collect(),
        strides: array.strides().iter().map(|stride| stride.wrapping_mul(size)).collect(),
    });
    let if_asked = |wanted, list: &mut [isize]| {
        if asks(wanted) && !list.is_empty() { list.as_mut_ptr() } else { null_mut() }
    };
    Ok(ffi::Py_buffer {
        buf: exported.loan.0.as_ptr().cast(),
        len: array.len() as isize * size,
        itemsize: size,
        readonly: (!array.is_writable()).into(),
        ndim: if asks(ffi::PyBUF_ND) { array.dim() as c_int } else { 1 },
        format: if asks(ffi::PyBUF_FORMAT) {
            dtype::format(array.dtype()).as_ptr().cast_mut()
        } else {
            null_mut()
        },
        shape: if_asked(ffi::PyBUF_ND, &mut exported.shape),
        strides: if_asked(ffi::PyBUF_STRIDES, &mut exported.strides),
        suboffsets: null_mut(),
        internal: Box::into_raw(exported).cast(),
        obj: this.clone().into_ptr(),
    })
}
