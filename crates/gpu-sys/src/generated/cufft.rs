// Written by `cargo xtask codegen` from `entry_points.txt`. Edit that file, not this one.

use std::ffi::*;

use crate::loader::{Api, Opened};
use crate::types::cufft::*;
use crate::{CallError, Library, Unavailable};

/// The entry points that this project calls in [`Library::Cufft`], all resolved.
///
/// # Safety
///
/// Each method has the contract that NVIDIA documents for the function of its name.
#[derive(Debug)]
pub struct Cufft {
    cufftGetProperty: unsafe extern "C" fn(libraryPropertyType, *mut c_int) -> c_uint,
    cufftCreate: unsafe extern "C" fn(*mut cufftHandle) -> c_uint,
    cufftDestroy: unsafe extern "C" fn(cufftHandle) -> c_uint,
    cufftSetAutoAllocation: unsafe extern "C" fn(cufftHandle, c_int) -> c_uint,
    cufftMakePlanMany64: unsafe extern "C" fn(
        cufftHandle,
        c_int,
        *mut c_longlong,
        *mut c_longlong,
        c_longlong,
        c_longlong,
        *mut c_longlong,
        c_longlong,
        c_longlong,
        cufftType,
        c_longlong,
        *mut usize,
    ) -> c_uint,
    cufftSetStream: unsafe extern "C" fn(cufftHandle, cudaStream_t) -> c_uint,
    cufftSetWorkArea: unsafe extern "C" fn(cufftHandle, *mut c_void) -> c_uint,
    cufftExecC2C:
        unsafe extern "C" fn(cufftHandle, *mut cufftComplex, *mut cufftComplex, c_int) -> c_uint,
    cufftExecZ2Z: unsafe extern "C" fn(
        cufftHandle,
        *mut cufftDoubleComplex,
        *mut cufftDoubleComplex,
        c_int,
    ) -> c_uint,
    cufftExecR2C: unsafe extern "C" fn(cufftHandle, *mut f32, *mut cufftComplex) -> c_uint,
    cufftExecD2Z: unsafe extern "C" fn(cufftHandle, *mut f64, *mut cufftDoubleComplex) -> c_uint,
    cufftExecC2R: unsafe extern "C" fn(cufftHandle, *mut cufftComplex, *mut f32) -> c_uint,
    cufftExecZ2D: unsafe extern "C" fn(cufftHandle, *mut cufftDoubleComplex, *mut f64) -> c_uint,
}

impl Cufft {
    /// The symbols that the loader verifies before the first call.
    pub const ENTRY_POINTS: &[&str] = &[
        "cufftGetProperty",
        "cufftCreate",
        "cufftDestroy",
        "cufftSetAutoAllocation",
        "cufftMakePlanMany64",
        "cufftSetStream",
        "cufftSetWorkArea",
        "cufftExecC2C",
        "cufftExecZ2Z",
        "cufftExecR2C",
        "cufftExecD2Z",
        "cufftExecC2R",
        "cufftExecZ2D",
    ];

    /// Calls `cufftGetProperty`.
    #[inline]
    pub unsafe fn cufftGetProperty(
        &self,
        property: libraryPropertyType,
        value: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftGetProperty)(property, value) };
        CallError::check(Self::LIBRARY, "cufftGetProperty", status)
    }

    /// Calls `cufftCreate`.
    #[inline]
    pub unsafe fn cufftCreate(&self, plan: *mut cufftHandle) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftCreate)(plan) };
        CallError::check(Self::LIBRARY, "cufftCreate", status)
    }

    /// Calls `cufftDestroy`.
    #[inline]
    pub unsafe fn cufftDestroy(&self, plan: cufftHandle) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftDestroy)(plan) };
        CallError::check(Self::LIBRARY, "cufftDestroy", status)
    }

    /// Calls `cufftSetAutoAllocation`.
    #[inline]
    pub unsafe fn cufftSetAutoAllocation(
        &self,
        plan: cufftHandle,
        allocates: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftSetAutoAllocation)(plan, allocates) };
        CallError::check(Self::LIBRARY, "cufftSetAutoAllocation", status)
    }

    /// Calls `cufftMakePlanMany64`.
    #[inline]
    pub unsafe fn cufftMakePlanMany64(
        &self,
        plan: cufftHandle,
        rank: c_int,
        n: *mut c_longlong,
        inembed: *mut c_longlong,
        istride: c_longlong,
        idist: c_longlong,
        onembed: *mut c_longlong,
        ostride: c_longlong,
        odist: c_longlong,
        kind: cufftType,
        batch: c_longlong,
        work_bytes: *mut usize,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cufftMakePlanMany64)(
                plan, rank, n, inembed, istride, idist, onembed, ostride, odist, kind, batch,
                work_bytes,
            )
        };
        CallError::check(Self::LIBRARY, "cufftMakePlanMany64", status)
    }

    /// Calls `cufftSetStream`.
    #[inline]
    pub unsafe fn cufftSetStream(
        &self,
        plan: cufftHandle,
        stream: cudaStream_t,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftSetStream)(plan, stream) };
        CallError::check(Self::LIBRARY, "cufftSetStream", status)
    }

    /// Calls `cufftSetWorkArea`.
    #[inline]
    pub unsafe fn cufftSetWorkArea(
        &self,
        plan: cufftHandle,
        work: *mut c_void,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftSetWorkArea)(plan, work) };
        CallError::check(Self::LIBRARY, "cufftSetWorkArea", status)
    }

    /// Calls `cufftExecC2C`.
    #[inline]
    pub unsafe fn cufftExecC2C(
        &self,
        plan: cufftHandle,
        from: *mut cufftComplex,
        to: *mut cufftComplex,
        direction: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftExecC2C)(plan, from, to, direction) };
        CallError::check(Self::LIBRARY, "cufftExecC2C", status)
    }

    /// Calls `cufftExecZ2Z`.
    #[inline]
    pub unsafe fn cufftExecZ2Z(
        &self,
        plan: cufftHandle,
        from: *mut cufftDoubleComplex,
        to: *mut cufftDoubleComplex,
        direction: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftExecZ2Z)(plan, from, to, direction) };
        CallError::check(Self::LIBRARY, "cufftExecZ2Z", status)
    }

    /// Calls `cufftExecR2C`.
    #[inline]
    pub unsafe fn cufftExecR2C(
        &self,
        plan: cufftHandle,
        from: *mut f32,
        to: *mut cufftComplex,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftExecR2C)(plan, from, to) };
        CallError::check(Self::LIBRARY, "cufftExecR2C", status)
    }

    /// Calls `cufftExecD2Z`.
    #[inline]
    pub unsafe fn cufftExecD2Z(
        &self,
        plan: cufftHandle,
        from: *mut f64,
        to: *mut cufftDoubleComplex,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftExecD2Z)(plan, from, to) };
        CallError::check(Self::LIBRARY, "cufftExecD2Z", status)
    }

    /// Calls `cufftExecC2R`.
    #[inline]
    pub unsafe fn cufftExecC2R(
        &self,
        plan: cufftHandle,
        from: *mut cufftComplex,
        to: *mut f32,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftExecC2R)(plan, from, to) };
        CallError::check(Self::LIBRARY, "cufftExecC2R", status)
    }

    /// Calls `cufftExecZ2D`.
    #[inline]
    pub unsafe fn cufftExecZ2D(
        &self,
        plan: cufftHandle,
        from: *mut cufftDoubleComplex,
        to: *mut f64,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cufftExecZ2D)(plan, from, to) };
        CallError::check(Self::LIBRARY, "cufftExecZ2D", status)
    }
}

impl Api for Cufft {
    const LIBRARY: Library = Library::Cufft;

    fn resolve(library: &Opened) -> Result<Self, Unavailable> {
        // SAFETY: each field has its symbol's C signature, as checked below.
        unsafe {
            Ok(Self {
                cufftGetProperty: library.function("cufftGetProperty")?,
                cufftCreate: library.function("cufftCreate")?,
                cufftDestroy: library.function("cufftDestroy")?,
                cufftSetAutoAllocation: library.function("cufftSetAutoAllocation")?,
                cufftMakePlanMany64: library.function("cufftMakePlanMany64")?,
                cufftSetStream: library.function("cufftSetStream")?,
                cufftSetWorkArea: library.function("cufftSetWorkArea")?,
                cufftExecC2C: library.function("cufftExecC2C")?,
                cufftExecZ2Z: library.function("cufftExecZ2Z")?,
                cufftExecR2C: library.function("cufftExecR2C")?,
                cufftExecD2Z: library.function("cufftExecD2Z")?,
                cufftExecC2R: library.function("cufftExecC2R")?,
                cufftExecZ2D: library.function("cufftExecZ2D")?,
            })
        }
    }
}

/// Fails to compile where the table disagrees with cudarc's reading of NVIDIA's headers.
#[cfg(check_signatures)]
mod signatures {
    use std::ffi::*;

    use cudarc::cufft::sys::*;

    const _: unsafe fn(libraryPropertyType, *mut c_int) -> cufftResult = cufftGetProperty;
    const _: unsafe fn(*mut cufftHandle) -> cufftResult = cufftCreate;
    const _: unsafe fn(cufftHandle) -> cufftResult = cufftDestroy;
    const _: unsafe fn(cufftHandle, c_int) -> cufftResult = cufftSetAutoAllocation;
    const _: unsafe fn(
        cufftHandle,
        c_int,
        *mut c_longlong,
        *mut c_longlong,
        c_longlong,
        c_longlong,
        *mut c_longlong,
        c_longlong,
        c_longlong,
        cufftType,
        c_longlong,
        *mut usize,
    ) -> cufftResult = cufftMakePlanMany64;
    const _: unsafe fn(cufftHandle, cudaStream_t) -> cufftResult = cufftSetStream;
    const _: unsafe fn(cufftHandle, *mut c_void) -> cufftResult = cufftSetWorkArea;
    const _: unsafe fn(cufftHandle, *mut cufftComplex, *mut cufftComplex, c_int) -> cufftResult =
        cufftExecC2C;
    const _: unsafe fn(
        cufftHandle,
        *mut cufftDoubleComplex,
        *mut cufftDoubleComplex,
        c_int,
    ) -> cufftResult = cufftExecZ2Z;
    const _: unsafe fn(cufftHandle, *mut f32, *mut cufftComplex) -> cufftResult = cufftExecR2C;
    const _: unsafe fn(cufftHandle, *mut f64, *mut cufftDoubleComplex) -> cufftResult =
        cufftExecD2Z;
    const _: unsafe fn(cufftHandle, *mut cufftComplex, *mut f32) -> cufftResult = cufftExecC2R;
    const _: unsafe fn(cufftHandle, *mut cufftDoubleComplex, *mut f64) -> cufftResult =
        cufftExecZ2D;
}
