//! What the emulator counts. The structure crosses from the shared library to the tests.

/// Running totals since the process began, and the resources that are held now.
///
/// Work is counted when it is queued, whether or not anything has waited for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Counters {
    /// Kernel launches.
    pub launches: u64,
    /// Calls of cuBLAS and cuSOLVER routines, a batch being one.
    pub library_calls: u64,
    /// Copies from the host to a device.
    pub uploads: u64,
    /// Copies from a device to the host.
    pub downloads: u64,
    /// Copies within a device.
    pub device_copies: u64,
    /// The bytes of the uploads.
    pub uploaded_bytes: u64,
    /// The bytes of the downloads.
    pub downloaded_bytes: u64,
    /// The bytes of the copies within a device.
    pub copied_bytes: u64,
    /// Times that the host waited for a stream, an event or a context.
    pub synchronizations: u64,
    /// Programs that NVRTC compiled. They belong to no device.
    pub compilations: u64,
    /// Successful allocations of device memory.
    pub allocations: u64,
    /// The bytes of those.
    pub allocated_bytes: u64,
    /// Allocations of device memory not yet freed.
    pub live_allocations: u64,
    /// The bytes in those allocations.
    pub live_bytes: u64,
    /// Streams not yet destroyed.
    pub live_streams: u64,
    /// Events not yet destroyed.
    pub live_events: u64,
    /// cuBLAS and cuSOLVER handles not yet destroyed.
    pub live_handles: u64,
    /// Violations of the API's rules and faults in queued work, each with a line on standard error.
    pub violations: u64,
}
