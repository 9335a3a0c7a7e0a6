//! The addresses and streams behind `__cuda_array_interface__`.

use gpu_accel::array::DynArray;
use pyo3::prelude::*;

use super::Loan;
use crate::array::Array;
use crate::device::Device;
use crate::dtype::Type;
use crate::error::{Result, value_error};
use crate::functions::{Integers, Lens};

/// An array's address, which others may write through for as long as this lives.
#[pyclass(module = "gpu_accel._core", frozen)]
pub struct Address(Loan);

#[pymethods]
impl Address {
    #[new]
    fn new(x: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(Loan::new(x.py(), &Array::expect(x)?.storage()?)?))
    }

    fn __int__(&self) -> usize {
        self.0.0.as_ptr().expose_provenance()
    }
}

/// The `CUstream` that arrays on a GPU queue their work on.
#[pyfunction]
pub fn stream_of(device: Device) -> Result<usize> {
    Ok(device.module()?.context()?.default_stream().as_raw().expose_provenance())
}

/// An array over the memory that `owner` describes, ready once `stream` has done its work. The strides
/// count elements.
#[pyfunction]
pub fn from_address(
    owner: Py<PyAny>,
    data: (usize, bool),
    shape: Lens,
    strides: Integers,
    dtype: Type,
    device: Device,
    stream: Option<std::num::NonZeroUsize>,
) -> Result<Array> {
    if !device.0.is_gpu() {
        return Err(value_error("a CUDA array cannot be on the CPU"));
    }
    let (module, (address, is_read_only)) = (device.module()?, data);
    if let Some(stream) = stream {
        // SAFETY: by the protocol, that is the producer's stream on this device.
        unsafe { module.context()?.default_stream().take_over_from(stream.get() as *mut _) }?;
    }
    let first = std::ptr::with_exposed_provenance_mut(address);
    // SAFETY: by the protocol, the memory is there while its owner lives, which the deleter sees to.
    let array = unsafe {
        DynArray::from_raw_parts(&module, dtype.0, first, &shape.0, &strides.0, move || {
            Python::try_attach(|_| drop(owner));
        })
    }?;
    Ok(Array::new(if is_read_only { array.read_only() } else { array }))
}
