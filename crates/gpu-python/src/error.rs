//! Our errors as the exceptions that NumPy raises for the same mistakes.

use std::io;

use gpu_accel::array::ArrOgpuErr;
use gpu_accel::driver;
use gpu_accel::ops::GpuError;
use pyo3::exceptions::{
    PyIndexError, PyKeyError, PyMemoryError, PyOSError, PyOverflowError, PyRuntimeError,
    PyTypeError, PyValueError,
};
use pyo3::prelude::*;

pyo3::import_exception!(numpy.exceptions, AxisError);
pyo3::import_exception!(numpy.linalg, LinAlgError);

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An exception that `?` makes from any layer's error. It is boxed, to keep results small.
#[derive(Debug)]
pub struct Error(Box<PyErr>);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        *error.0
    }
}

impl From<PyErr> for Error {
    #[cold]
    fn from(error: PyErr) -> Self {
        Self(Box::new(error))
    }
}

impl From<ArrOgpuErr> for Error {
    #[cold]
    fn from(error: ArrOgpuErr) -> Self {
        use ArrOgpuErr::*;
        let message = error.to_string();
        Self::from(match error {
            AxisOutOfRange { .. } => AxisError::new_err(message),
            IndexOutOfRange { .. } => PyIndexError::new_err(message),
            BadType { .. } => PyTypeError::new_err(message),
            ScalarOutOfRange { .. } => PyOverflowError::new_err(message),
            NotSquare { .. }
            | NotFinite { .. }
            | Singular { .. }
            | NotPositiveDefinite { .. }
            | NotConverged { .. }
            | Overflow { .. } => LinAlgError::new_err(message),
            Io { source, .. } => of_io(&source, message),
            Driver(error) => return error.into(),
            Solver(_) => PyRuntimeError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<driver::Error> for Error {
    #[cold]
    fn from(error: driver::Error) -> Self {
        use driver::Error::*;
        let message = error.to_string();
        Self::from(match error {
            OutOfMemory { .. } | SizeOverflow { .. } => PyMemoryError::new_err(message),
            InvalidSetting { .. } | NoSuchDevice { .. } | NoSuchGpu { .. } | WrongDevice { .. } => {
                PyValueError::new_err(message)
            }
            _ => PyRuntimeError::new_err(message),
        })
    }
}

impl From<GpuError> for Error {
    #[cold]
    fn from(error: GpuError) -> Self {
        use GpuError::*;
        let message = error.to_string().replace("`upsert_keyed`", "`upsert`");
        let message = message.replace("`lock_file`", "`lock_index`");
        let message = message.replace("use `save_copy` or save to", "save to");
        Self::from(match error {
            Array(error) => return error.into(),
            Driver(error) => return error.into(),
            UnknownId { .. } | UnknownKey { .. } => PyKeyError::new_err(message),
            Io { source, .. } => of_io(&source, message),
            OnDevice { .. } | WorkerLost { .. } | Cancelled | IndexChanged { .. } => {
                PyRuntimeError::new_err(message)
            }
            _ => PyValueError::new_err(message),
        })
    }
}

/// Python picks the subclass, such as `FileNotFoundError`, by the number.
fn of_io(source: &io::Error, message: String) -> PyErr {
    match source.raw_os_error() {
        Some(number) if cfg!(unix) => PyOSError::new_err((number, message)),
        _ => io::Error::new(source.kind(), message).into(),
    }
}

pub fn value_error(message: impl Into<String>) -> Error {
    PyValueError::new_err(message.into()).into()
}

pub fn type_error(message: impl Into<String>) -> Error {
    PyTypeError::new_err(message.into()).into()
}
