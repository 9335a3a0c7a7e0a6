//! Memory that crosses to and from other libraries without a copy.

mod buffer;
mod cuda;
mod dlpack;

pub use buffer::{borrow, share, slots};
use gpu_accel::array::{ArrOgpuModule, DType, DynArray, Export};
use pyo3::prelude::*;

use crate::array::{is_heavy, is_on_gpu, run};
use crate::error::Result;

/// An export. On a GPU, the borrower's work may still be queued when it lets go, and on streams that we
/// do not know, so the device is waited for before the memory can be used for anything else.
struct Loan(Export);

impl Loan {
    fn new(py: Python<'_>, array: &DynArray) -> Result<Self> {
        Ok(Self(run(py, is_heavy(array), || array.export())?))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if is_on_gpu(self.0.array())
            && let Ok(context) = self.0.array().module().context()
        {
            // A failure stays with the device, and its next use reports it.
            let _ = context.synchronize();
        }
    }
}

/// Other libraries take any byte but 0 for true, and our kernels only 1. If these booleans have such a byte,
/// this gives a copy of them that has none.
///
/// # Safety
///
/// As for [`DynArray::from_raw_parts`], during the call.
unsafe fn normalised_bools(
    module: &ArrOgpuModule,
    first: *mut u8,
    shape: &[usize],
    strides: &[isize],
) -> Result<Option<DynArray>> {
    // SAFETY: the caller's promise. The bytes are only read, and that is over when this returns.
    let bytes =
        unsafe { DynArray::from_raw_parts(module, DType::U8, first, shape, strides, || ()) }?;
    if bytes.is_empty() || bytes.max(..)?.item::<u8>()? <= 1 {
        return Ok(None);
    }
    let copy = bytes.not_equal(0)?;
    copy.evaluate()?;
    module.synchronize()?;
    Ok(Some(copy))
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(dlpack::to_dlpack, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::from_dlpack, module)?)?;
    module.add_function(wrap_pyfunction!(cuda::stream_of, module)?)?;
    module.add_function(wrap_pyfunction!(cuda::from_address, module)?)?;
    module.add_class::<cuda::Address>()
}
