//! The ways in which a call fails, and the number that each library gives them.

use std::ffi::CStr;

pub type Result<T = ()> = std::result::Result<T, Error>;

pub struct Error {
    pub status: Status,
    /// The rule that the caller broke. Without one, this is a failure that correct code can meet.
    pub violation: Option<String>,
}

/// Returns a violation with this status and message.
macro_rules! violation {
    ($status:ident, $($message:tt)+) => {
        return Err($crate::cuda::status::Error {
            status: $crate::cuda::status::Status::$status,
            violation: Some(format!($($message)+)),
        })
    };
}

/// Returns a violation unless the condition holds.
macro_rules! require {
    ($condition:expr, $($violation:tt)+) => {
        if !$condition {
            $crate::cuda::status::violation!($($violation)+);
        }
    };
}

pub(crate) use {require, violation};

impl Error {
    /// Says where the violation happened.
    pub fn within(self, location: &str) -> Self {
        Self {
            violation: self.violation.map(|violation| format!("{location}: {violation}")),
            ..self
        }
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Self { status, violation: None }
    }
}

/// Numbered as in the driver, but for the last two, which only NVRTC has.
#[derive(Clone, Copy)]
pub enum Status {
    InvalidValue = 1,
    OutOfMemory = 2,
    NotInitialized = 3,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidContext = 201,
    NoBinaryForGpu = 209,
    UnsupportedPtxVersion = 222,
    InvalidHandle = 400,
    NotFound = 500,
    NotReady = 600,
    IllegalAddress = 700,
    ContextIsDestroyed = 709,
    MisalignedAddress = 716,
    LaunchFailed = 719,
    NotSupported = 801,
    Unknown = 999,
    InvalidOption,
    Compilation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    Driver,
    Nvrtc,
    Cublas,
    Cusolver,
    Cufft,
}

impl Status {
    /// The nearest value of the library's own status type.
    pub fn code(self, library: Library) -> u32 {
        use Status::*;
        let blas_or_solver = |blas, solver| if library == Library::Cublas { blas } else { solver };
        match (library, self) {
            (Library::Driver, _) => self as u32,
            (Library::Nvrtc, InvalidValue) => 3,
            (Library::Nvrtc, InvalidHandle) => 4,
            (Library::Nvrtc, InvalidOption) => 5,
            (Library::Nvrtc, Compilation) => 6,
            (Library::Nvrtc, _) => 11,
            (Library::Cufft, InvalidHandle) => 1,
            (Library::Cufft, OutOfMemory) => 2,
            (Library::Cufft, InvalidValue) => 4,
            (Library::Cufft, _) => 6,
            (_, NotInitialized | InvalidContext | ContextIsDestroyed | InvalidHandle) => 1,
            (_, OutOfMemory) => blas_or_solver(3, 2),
            (_, InvalidValue) => blas_or_solver(7, 3),
            (_, IllegalAddress | MisalignedAddress | LaunchFailed) => blas_or_solver(13, 6),
            (_, NotSupported) => blas_or_solver(15, 9),
            _ => blas_or_solver(14, 7),
        }
    }
}

/// The names of the driver's statuses that the emulator returns, or that are worth forcing.
pub fn driver_name(code: u32) -> Option<&'static CStr> {
    Some(match code {
        0 => c"CUDA_SUCCESS",
        1 => c"CUDA_ERROR_INVALID_VALUE",
        2 => c"CUDA_ERROR_OUT_OF_MEMORY",
        3 => c"CUDA_ERROR_NOT_INITIALIZED",
        4 => c"CUDA_ERROR_DEINITIALIZED",
        34 => c"CUDA_ERROR_STUB_LIBRARY",
        46 => c"CUDA_ERROR_DEVICE_UNAVAILABLE",
        100 => c"CUDA_ERROR_NO_DEVICE",
        101 => c"CUDA_ERROR_INVALID_DEVICE",
        200 => c"CUDA_ERROR_INVALID_IMAGE",
        201 => c"CUDA_ERROR_INVALID_CONTEXT",
        209 => c"CUDA_ERROR_NO_BINARY_FOR_GPU",
        218 => c"CUDA_ERROR_INVALID_PTX",
        222 => c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        400 => c"CUDA_ERROR_INVALID_HANDLE",
        500 => c"CUDA_ERROR_NOT_FOUND",
        600 => c"CUDA_ERROR_NOT_READY",
        700 => c"CUDA_ERROR_ILLEGAL_ADDRESS",
        701 => c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
        709 => c"CUDA_ERROR_CONTEXT_IS_DESTROYED",
        716 => c"CUDA_ERROR_MISALIGNED_ADDRESS",
        719 => c"CUDA_ERROR_LAUNCH_FAILED",
        801 => c"CUDA_ERROR_NOT_SUPPORTED",
        803 => c"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
        804 => c"CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
        999 => c"CUDA_ERROR_UNKNOWN",
        _ => return None,
    })
}
