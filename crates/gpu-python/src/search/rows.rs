//! NumPy's matrices, read in place.

use gpu_accel::ndarray::ArrayView2;
use gpu_accel::ops::Floats;
use pyo3::buffer::{Element, PyUntypedBuffer};
use pyo3::prelude::*;

use crate::error::{Result, value_error};

/// A row-major matrix of `float32` or `float64`.
pub struct HostRows(PyUntypedBuffer);

impl FromPyObject<'_, '_> for HostRows {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        PyUntypedBuffer::get(&object).map(Self)
    }
}

impl HostRows {
    pub fn floats(&self) -> Result<Floats<'_>> {
        if self.0.item_size() == size_of::<f64>() {
            self.view().map(Floats::F64)
        } else {
            self.view().map(Floats::F32)
        }
    }

    pub fn view<T: Element>(&self) -> Result<ArrayView2<'_, T>> {
        let (&[rows, columns], true) = (self.0.shape(), self.0.is_c_contiguous()) else {
            return Err(value_error("the rows must be a contiguous matrix"));
        };
        let values = match rows * columns {
            0 => &[],
            // SAFETY: the buffer has that many aligned `T`, and keeps them while it lives. As with NumPy,
            // Python's threads must not write what another is using.
            len => unsafe {
                std::slice::from_raw_parts(self.0.as_typed::<T>()?.buf_ptr().cast(), len)
            },
        };
        ArrayView2::from_shape((rows, columns), values)
            .map_err(|error| value_error(error.to_string()))
    }
}
