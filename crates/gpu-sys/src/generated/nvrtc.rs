// Written by `cargo xtask codegen` from `entry_points.txt`. Edit that file, not this one.

use std::ffi::*;

use crate::loader::{Api, Opened};
use crate::types::nvrtc::*;
use crate::{CallError, Library, Unavailable};

/// The entry points that this project calls in [`Library::Nvrtc`], all resolved.
///
/// # Safety
///
/// Each method has the contract that NVIDIA documents for the function of its name.
#[derive(Debug)]
pub struct Nvrtc {
    nvrtcVersion: unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_uint,
    nvrtcGetNumSupportedArchs: unsafe extern "C" fn(*mut c_int) -> c_uint,
    nvrtcGetSupportedArchs: unsafe extern "C" fn(*mut c_int) -> c_uint,
    nvrtcCreateProgram: unsafe extern "C" fn(
        *mut nvrtcProgram,
        *const c_char,
        *const c_char,
        c_int,
        *const *const c_char,
        *const *const c_char,
    ) -> c_uint,
    nvrtcDestroyProgram: unsafe extern "C" fn(*mut nvrtcProgram) -> c_uint,
    nvrtcCompileProgram: unsafe extern "C" fn(nvrtcProgram, c_int, *const *const c_char) -> c_uint,
    nvrtcGetProgramLogSize: unsafe extern "C" fn(nvrtcProgram, *mut usize) -> c_uint,
    nvrtcGetProgramLog: unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> c_uint,
    nvrtcGetCUBINSize: unsafe extern "C" fn(nvrtcProgram, *mut usize) -> c_uint,
    nvrtcGetCUBIN: unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> c_uint,
    nvrtcGetPTXSize: unsafe extern "C" fn(nvrtcProgram, *mut usize) -> c_uint,
    nvrtcGetPTX: unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> c_uint,
}

impl Nvrtc {
    /// The symbols that the loader verifies before the first call.
    pub const ENTRY_POINTS: &[&str] = &[
        "nvrtcVersion",
        "nvrtcGetNumSupportedArchs",
        "nvrtcGetSupportedArchs",
        "nvrtcCreateProgram",
        "nvrtcDestroyProgram",
        "nvrtcCompileProgram",
        "nvrtcGetProgramLogSize",
        "nvrtcGetProgramLog",
        "nvrtcGetCUBINSize",
        "nvrtcGetCUBIN",
        "nvrtcGetPTXSize",
        "nvrtcGetPTX",
    ];

    /// Calls `nvrtcVersion`.
    #[inline]
    pub unsafe fn nvrtcVersion(
        &self,
        major: *mut c_int,
        minor: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcVersion)(major, minor) };
        CallError::check(Self::LIBRARY, "nvrtcVersion", status)
    }

    /// Calls `nvrtcGetNumSupportedArchs`.
    #[inline]
    pub unsafe fn nvrtcGetNumSupportedArchs(&self, count: *mut c_int) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetNumSupportedArchs)(count) };
        CallError::check(Self::LIBRARY, "nvrtcGetNumSupportedArchs", status)
    }

    /// Calls `nvrtcGetSupportedArchs`.
    #[inline]
    pub unsafe fn nvrtcGetSupportedArchs(
        &self,
        architectures: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetSupportedArchs)(architectures) };
        CallError::check(Self::LIBRARY, "nvrtcGetSupportedArchs", status)
    }

    /// Calls `nvrtcCreateProgram`.
    #[inline]
    pub unsafe fn nvrtcCreateProgram(
        &self,
        program: *mut nvrtcProgram,
        source: *const c_char,
        name: *const c_char,
        header_count: c_int,
        headers: *const *const c_char,
        header_names: *const *const c_char,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.nvrtcCreateProgram)(program, source, name, header_count, headers, header_names)
        };
        CallError::check(Self::LIBRARY, "nvrtcCreateProgram", status)
    }

    /// Calls `nvrtcDestroyProgram`.
    #[inline]
    pub unsafe fn nvrtcDestroyProgram(&self, program: *mut nvrtcProgram) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcDestroyProgram)(program) };
        CallError::check(Self::LIBRARY, "nvrtcDestroyProgram", status)
    }

    /// Calls `nvrtcCompileProgram`.
    #[inline]
    pub unsafe fn nvrtcCompileProgram(
        &self,
        program: nvrtcProgram,
        option_count: c_int,
        options: *const *const c_char,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcCompileProgram)(program, option_count, options) };
        CallError::check(Self::LIBRARY, "nvrtcCompileProgram", status)
    }

    /// Calls `nvrtcGetProgramLogSize`.
    #[inline]
    pub unsafe fn nvrtcGetProgramLogSize(
        &self,
        program: nvrtcProgram,
        bytes: *mut usize,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetProgramLogSize)(program, bytes) };
        CallError::check(Self::LIBRARY, "nvrtcGetProgramLogSize", status)
    }

    /// Calls `nvrtcGetProgramLog`.
    #[inline]
    pub unsafe fn nvrtcGetProgramLog(
        &self,
        program: nvrtcProgram,
        log: *mut c_char,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetProgramLog)(program, log) };
        CallError::check(Self::LIBRARY, "nvrtcGetProgramLog", status)
    }

    /// Calls `nvrtcGetCUBINSize`.
    #[inline]
    pub unsafe fn nvrtcGetCUBINSize(
        &self,
        program: nvrtcProgram,
        bytes: *mut usize,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetCUBINSize)(program, bytes) };
        CallError::check(Self::LIBRARY, "nvrtcGetCUBINSize", status)
    }

    /// Calls `nvrtcGetCUBIN`.
    #[inline]
    pub unsafe fn nvrtcGetCUBIN(
        &self,
        program: nvrtcProgram,
        cubin: *mut c_char,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetCUBIN)(program, cubin) };
        CallError::check(Self::LIBRARY, "nvrtcGetCUBIN", status)
    }

    /// Calls `nvrtcGetPTXSize`.
    #[inline]
    pub unsafe fn nvrtcGetPTXSize(
        &self,
        program: nvrtcProgram,
        bytes: *mut usize,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetPTXSize)(program, bytes) };
        CallError::check(Self::LIBRARY, "nvrtcGetPTXSize", status)
    }

    /// Calls `nvrtcGetPTX`.
    #[inline]
    pub unsafe fn nvrtcGetPTX(
        &self,
        program: nvrtcProgram,
        ptx: *mut c_char,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.nvrtcGetPTX)(program, ptx) };
        CallError::check(Self::LIBRARY, "nvrtcGetPTX", status)
    }
}

impl Api for Nvrtc {
    const LIBRARY: Library = Library::Nvrtc;

    fn resolve(library: &Opened) -> Result<Self, Unavailable> {
        // SAFETY: each field has its symbol's C signature, as checked below.
        unsafe {
            Ok(Self {
                nvrtcVersion: library.function("nvrtcVersion")?,
                nvrtcGetNumSupportedArchs: library.function("nvrtcGetNumSupportedArchs")?,
                nvrtcGetSupportedArchs: library.function("nvrtcGetSupportedArchs")?,
                nvrtcCreateProgram: library.function("nvrtcCreateProgram")?,
                nvrtcDestroyProgram: library.function("nvrtcDestroyProgram")?,
                nvrtcCompileProgram: library.function("nvrtcCompileProgram")?,
                nvrtcGetProgramLogSize: library.function("nvrtcGetProgramLogSize")?,
                nvrtcGetProgramLog: library.function("nvrtcGetProgramLog")?,
                nvrtcGetCUBINSize: library.function("nvrtcGetCUBINSize")?,
                nvrtcGetCUBIN: library.function("nvrtcGetCUBIN")?,
                nvrtcGetPTXSize: library.function("nvrtcGetPTXSize")?,
                nvrtcGetPTX: library.function("nvrtcGetPTX")?,
            })
        }
    }
}

/// Fails to compile where the table disagrees with cudarc's reading of NVIDIA's headers.
#[cfg(check_signatures)]
mod signatures {
    use std::ffi::*;

    use cudarc::nvrtc::sys::*;

    const _: unsafe fn(*mut c_int, *mut c_int) -> nvrtcResult = nvrtcVersion;
    const _: unsafe fn(*mut c_int) -> nvrtcResult = nvrtcGetNumSupportedArchs;
    const _: unsafe fn(*mut c_int) -> nvrtcResult = nvrtcGetSupportedArchs;
    const _: unsafe fn(
        *mut nvrtcProgram,
        *const c_char,
        *const c_char,
        c_int,
        *const *const c_char,
        *const *const c_char,
    ) -> nvrtcResult = nvrtcCreateProgram;
    const _: unsafe fn(*mut nvrtcProgram) -> nvrtcResult = nvrtcDestroyProgram;
    const _: unsafe fn(nvrtcProgram, c_int, *const *const c_char) -> nvrtcResult =
        nvrtcCompileProgram;
    const _: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult = nvrtcGetProgramLogSize;
    const _: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult = nvrtcGetProgramLog;
    const _: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult = nvrtcGetCUBINSize;
    const _: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult = nvrtcGetCUBIN;
    const _: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult = nvrtcGetPTXSize;
    const _: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult = nvrtcGetPTX;
}
