//! What can go wrong with a device.

use crate::Device;
use crate::sys::{CallError, Unavailable};

/// The result of a call into the driver layer.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to find, set up or use a device.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    #[error("{name}={value:?} is not understood: expected {expected}")]
    InvalidSetting { name: &'static str, value: String, expected: &'static str },

    #[error("the settings are in force already: apply them before anything else uses the library")]
    SettingsInForce,

    #[error(transparent)]
    Unavailable(#[from] Unavailable),

    #[error("GPU_ACCEL_DEVICE={choice} hides {hidden}. Unset it, or set it to `auto`")]
    Hidden { choice: crate::DeviceChoice, hidden: String },

    #[error("there is no device {index}: the count is {count}")]
    NoSuchDevice { index: u32, count: u32 },

    #[error("there is no GPU {ordinal}: the driver sees {count}")]
    NoSuchGpu { ordinal: u32, count: u32 },

    #[error(
        "GPU {ordinal} ({name}) cannot run a trial kernel: {source}. Check that the GPU is free, \
         and that the driver is no older than NVRTC"
    )]
    UnusableGpu { ordinal: u32, name: String, source: Box<Error> },

    #[error("GPU {ordinal} ({name}) has compute capability {}.{}, and 6.1 is the least that works", capability.0, capability.1)]
    OldGpu { ordinal: u32, name: String, capability: (u32, u32) },

    #[error("NVRTC {nvrtc} cannot compile for compute capability {}.{}; name the folder of CUDA 12's libraries in GPU_ACCEL_CUDA_PATH", capability.0, capability.1)]
    UnsupportedGpu { nvrtc: crate::sys::Version, capability: (u32, u32) },

    #[error("{len} elements of {element_size} bytes are more than an address space holds")]
    SizeOverflow { len: usize, element_size: usize },

    #[error("cannot allocate {bytes} bytes on {device}: out of memory")]
    OutOfMemory { bytes: usize, device: Device },

    #[error("cannot copy {} into {to}: the lengths differ", elements(*from))]
    LengthMismatch { from: usize, to: usize },

    #[error("the range {start}..{end} is not within a buffer of {}", elements(*len))]
    OutOfRange { start: usize, end: usize, len: usize },

    #[error(
        "cannot read {bytes} bytes at {address:#x} as {target}: the size or alignment is wrong"
    )]
    BadCast { bytes: usize, address: usize, target: &'static str },

    #[error("work on {expected} cannot use something that belongs to {found}")]
    WrongDevice { expected: Device, found: Device },

    #[error("CUDA kernels need a GPU, and this context is the CPU's")]
    NotAGpu,

    #[error("an event has no time until it is recorded")]
    EventNotRecorded,

    #[error("kernel `{name}` does not compile:\n{log}")]
    Compile { name: String, log: String },

    #[error("the source has no `extern \"C\" __global__` function named `{name}`")]
    NoSuchKernel { name: String },

    #[error(transparent)]
    Cuda(#[from] CallError),
}

fn elements(count: usize) -> String {
    if count == 1 { "1 element".into() } else { format!("{count} elements") }
}
