//! Why a library cannot be used, and why a call into one failed.

use std::ffi::CStr;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Library, Version};

/// Why a library cannot be used. The message ends with how to fix that.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Unavailable {
    #[error("this program was built without CUDA support. Build it with the `gpu` feature")]
    Disabled,

    #[error(
        "{library} not found: looked for {} in {}. {}",
        files.join(" or "), places.join(", "), library.remedy()
    )]
    NotFound { library: Library, files: Vec<String>, places: Vec<String> },

    #[error("{library} at {} does not load: {}. {}", path.display(), root_cause(&**source), library.remedy())]
    Broken { library: Library, path: PathBuf, source: Arc<dyn std::error::Error + Send + Sync> },

    #[error("{library} at {} lacks `{symbol}`, so it is too old or damaged. {}", path.display(), library.remedy())]
    MissingSymbol { library: Library, path: PathBuf, symbol: &'static str },

    #[error(
        "{} is the CUDA toolkit's stub, not a driver. Take its `stubs` folder off the library \
         search path, and install NVIDIA's driver if there is none",
        path.display()
    )]
    Stub { path: PathBuf },

    #[error(
        "the driver is too old: it runs CUDA {found}, and 12.0 is the least that works. Update it \
         to release 525 or later"
    )]
    DriverTooOld { found: Version },

    #[error("CUDA_VISIBLE_DEVICES={value:?} hides every GPU. Unset it, or name a GPU in it")]
    Hidden { value: String },

    #[error(
        "the driver sees no GPU. Check `nvidia-smi`; in a container, start it with `--gpus all`"
    )]
    NoGpu,

    #[error("{0}. Check `nvidia-smi`; after a driver update, restart the machine")]
    Failed(#[from] CallError),
}

/// The system loader's own words, which libloading keeps at the end of the chain of causes.
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// A status other than success, from a call into one of the libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallError {
    /// The library that was called.
    pub library: Library,
    /// The entry point.
    pub function: &'static str,
    /// The status, as the library numbers it.
    pub status: u32,
}

impl CallError {
    #[inline]
    pub(crate) fn check(library: Library, function: &'static str, status: u32) -> Result<(), Self> {
        if status == 0 { Ok(()) } else { Err(Self { library, function, status }) }
    }

    /// Whether the library could not allocate memory.
    pub fn is_out_of_memory(&self) -> bool {
        let out_of_memory = match self.library {
            Library::Nvrtc => 1,
            Library::Driver | Library::Cusolver | Library::Cufft => 2,
            Library::Cublas => 3,
        };
        self.status == out_of_memory
    }

    fn meaning(&self) -> Option<&'static str> {
        Some(match (self.library, self.status) {
            _ if self.is_out_of_memory() => "out of memory",
            (Library::Driver, status) => return driver_status_name(status),
            (Library::Nvrtc, 5) => "invalid option",
            (Library::Nvrtc, 6) => "compilation failed",
            (Library::Nvrtc, 7) => "its builtins library does not load",
            (Library::Cublas | Library::Cusolver, 1) => "not initialised",
            (Library::Cublas, 7) | (Library::Cusolver, 3) => "invalid value",
            (Library::Cublas, 8) | (Library::Cusolver, 4) => "unsupported architecture",
            (Library::Cublas, 13) | (Library::Cusolver, 6) => "execution failed",
            (Library::Cublas, 14) | (Library::Cusolver, 7) => "internal error",
            (Library::Cublas, 15) | (Library::Cusolver, 9) => "not supported",
            (Library::Cufft, 4) => "invalid value",
            (Library::Cufft, 5) => "internal error",
            (Library::Cufft, 6) => "execution failed",
            (Library::Cufft, 8) => "unsupported size",
            _ => return None,
        })
    }
}

/// The driver has a hundred statuses and gains more, so it is asked for their names.
fn driver_status_name(status: u32) -> Option<&'static str> {
    let mut name = std::ptr::null();
    // SAFETY: the call needs no `cuInit`, and on success gives a static C string.
    unsafe {
        crate::loader::uninitialised_driver().ok()?.cuGetErrorName(status, &mut name).ok()?;
        if name.is_null() { None } else { CStr::from_ptr(name).to_str().ok() }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} failed with status {}", self.library, self.function, self.status)?;
        self.meaning().map_or(Ok(()), |meaning| write!(f, " ({meaning})"))
    }
}

impl std::error::Error for CallError {}
