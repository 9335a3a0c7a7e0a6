//! DLPack's capsules. The package negotiates devices, versions and copies.

use dlpark::ffi::{
    DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned,
    DLPackVersion, DLTensor,
};
use dlpark::{DlpackFlags, Managed};
use gpu_accel::array::{DType, DynArray, Kind};
use gpu_accel::driver;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use super::{Loan, normalised_bools};
use crate::array::Array;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::interpreter::detach;

fn refusal(reason: impl ToString) -> Error {
    PyBufferError::new_err(reason.to_string()).into()
}

fn data_type(dtype: DType) -> DLDataType {
    let code = match dtype.kind() {
        Kind::Bool => DLDataTypeCode::BOOL,
        Kind::Unsigned => DLDataTypeCode::UINT,
        Kind::Signed => DLDataTypeCode::INT,
        Kind::Float if dtype == DType::BF16 => DLDataTypeCode::BFLOAT,
        Kind::Float => DLDataTypeCode::FLOAT,
        Kind::Complex => DLDataTypeCode::COMPLEX,
    };
    DLDataType { code, bits: (8 * dtype.size()) as u8, lanes: 1 }
}

/// Owns the memory, shape and strides that a tensor points to.
struct ExportedData {
    loan: Loan,
    shape: Vec<i64>,
    strides: Vec<i64>,
}

/// Boxes a managed tensor of either kind, with a deleter that frees it and its [`ExportedData`].
macro_rules! managed {
    ($kind:ident { $($field:ident: $value:expr),* }) => {{
        unsafe extern "C" fn delete(tensor: *mut $kind) {
            // SAFETY: both are the boxes made below, and a deleter is called once.
            drop(unsafe { Box::from_raw(Box::from_raw(tensor).manager_ctx.cast::<ExportedData>()) });
        }
        let tensor = Box::into_raw(Box::new($kind { deleter: Some(delete), $($field: $value),* }));
        // SAFETY: the tensor is whole and ours, and its deleter may run on any thread.
        unsafe { Managed::from_raw(tensor) }.map_err(refusal)?
    }};
}

/// A capsule of `x`. On a GPU, `stream` is the consumer's, by the protocol's numbers.
#[pyfunction]
pub fn to_dlpack<'py>(
    x: &Bound<'py, PyAny>,
    stream: Option<isize>,
    is_versioned: bool,
    is_copy: bool,
) -> Result<Bound<'py, PyAny>> {
    let (py, array) = (x.py(), Array::expect(x)?.to_lend()?);
    if !is_versioned && !array.is_writable() {
        return Err(refusal(
            "the array is read-only, which DLPack can say only from its version 1.0",
        ));
    }
    let loan = Loan::new(py, &array)?;
    let ordinal = Device(array.module().device()?.clone()).ordinal();
    let own = array.module().context()?.default_stream();
    match stream {
        _ if ordinal.is_none() => {}
        None => detach(py, || own.synchronize())?,
        Some(-1) => {}
        // SAFETY: by the protocol, that is the consumer's stream on this device.
        Some(stream @ 1..) => unsafe { own.hand_over_to(stream as *mut _) }?,
        Some(other) => return Err(refusal(format!("{other} is not a stream"))),
    }

    let mut exported = Box::new(ExportedData {
        loan,
        shape: array.shape().iter().map(|&len| len as i64).collect(),
        strides: array.strides().iter().map(|&stride| stride as i64).collect(),
    });
    let device_type = if ordinal.is_some() { DLDeviceType::CUDA } else { DLDeviceType::CPU };
    let tensor = DLTensor {
        data: exported.loan.0.as_ptr().cast(),
        device: DLDevice { device_type, device_id: ordinal.unwrap_or(0) as i32 },
        ndim: array.dim() as i32,
        dtype: data_type(array.dtype()),
        shape: exported.shape.as_mut_ptr(),
        strides: exported.strides.as_mut_ptr(),
        byte_offset: 0,
    };
    let context = Box::into_raw(exported).cast();
    if !is_versioned {
        return Ok(managed!(DLManagedTensor { dl_tensor: tensor, manager_ctx: context })
            .into_bound_py_any(py)?);
    }
    let mut flags = DlpackFlags::empty();
    flags.set(DlpackFlags::READ_ONLY, !array.is_writable());
    flags.set(DlpackFlags::IS_COPIED, is_copy);
    let version = DLPackVersion { major: 1, minor: 0 };
    let tensor = managed!(DLManagedTensorVersioned {
        version: version,
        flags: flags,
        dl_tensor: tensor,
        manager_ctx: context
    });
    Ok(tensor.into_bound_py_any(py)?)
}

/// The array in a capsule. One of `bfloat16` becomes a copy in `float32`, if it `may_copy`.
#[pyfunction]
pub fn from_dlpack(capsule: &Bound<'_, PyAny>, may_copy: bool) -> Result<Array> {
    let imported = dlpark::python::from_dlpack(capsule.as_borrowed(), None, None)?;
    let tensor = imported.validate().map_err(refusal)?;
    let device = match tensor.device() {
        DLDevice { device_type: DLDeviceType::CPU | DLDeviceType::CUDAHOST, .. } => {
            driver::Device::cpu()
        }
        DLDevice { device_type: DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED, device_id } => {
            driver::Device::cuda(device_id as u32)?
        }
        other => return Err(refusal(format!("gpu_accel cannot use memory on {other:?}"))),
    };
    let dtype = DType::ALL.iter().copied().find(|&dtype| data_type(dtype) == tensor.dtype());
    let dtype =
        dtype.ok_or_else(|| refusal(format!("gpu_accel has no arrays of {:?}", tensor.dtype())))?;
    let shape: Vec<_> = tensor.shape().iter().map(|&len| len as usize).collect();
    let strides: Vec<_> = tensor
        .strides_or_compact()
        .map_err(refusal)?
        .iter()
        .map(|&stride| stride as isize)
        .collect();
    let first =
        tensor.data_ptr().cast::<u8>().cast_mut().wrapping_add(tensor.byte_offset() as usize);
    let is_read_only = imported.flags().contains(DlpackFlags::READ_ONLY);

    let (module, deleter) = (Device(device).module()?, imported.into_deleter());
    if dtype == DType::Bool
        // SAFETY: the producer vouches for the memory until its deleter runs.
        && let Some(copy) = unsafe { normalised_bools(&module, first, &shape, &strides) }?
    {
        return if may_copy {
            Ok(Array::new(copy))
        } else {
            Err(refusal("some booleans are bytes above 1, which needs a copy"))
        };
    }
    // SAFETY: the producer vouches for the memory until its deleter runs, and has made it ready for our stream.
    let array = unsafe {
        DynArray::from_raw_parts(&module, dtype, first, &shape, &strides, move || drop(deleter))
    }
    .map_err(refusal)?;
    Ok(Array::new(match dtype {
        DType::BF16 if may_copy => array.cast(DType::F32)?,
        DType::BF16 => return Err(refusal("bfloat16 becomes float32, which takes a copy")),
        _ if is_read_only => array.read_only(),
        _ => array,
    }))
}
