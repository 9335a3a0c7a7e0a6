// Written by `cargo xtask codegen` from `entry_points.txt`. Edit that file, not this one.

use std::ffi::*;

use crate::loader::{Api, Opened};
use crate::types::driver::*;
use crate::{CallError, Library, Unavailable};

/// The entry points that this project calls in [`Library::Driver`], all resolved.
///
/// # Safety
///
/// Each method has the contract that NVIDIA documents for the function of its name.
#[derive(Debug)]
pub struct Driver {
    cuInit: unsafe extern "C" fn(c_uint) -> c_uint,
    cuDriverGetVersion: unsafe extern "C" fn(*mut c_int) -> c_uint,
    cuGetErrorName: unsafe extern "C" fn(c_uint, *mut *const c_char) -> c_uint,
    cuDeviceGetCount: unsafe extern "C" fn(*mut c_int) -> c_uint,
    cuDeviceGet: unsafe extern "C" fn(*mut CUdevice, c_int) -> c_uint,
    cuDeviceGetName: unsafe extern "C" fn(*mut c_char, c_int, CUdevice) -> c_uint,
    cuDeviceGetAttribute: unsafe extern "C" fn(*mut c_int, CUdevice_attribute, CUdevice) -> c_uint,
    cuDeviceTotalMem_v2: unsafe extern "C" fn(*mut usize, CUdevice) -> c_uint,
    cuDevicePrimaryCtxRetain: unsafe extern "C" fn(*mut CUcontext, CUdevice) -> c_uint,
    cuDevicePrimaryCtxRelease_v2: unsafe extern "C" fn(CUdevice) -> c_uint,
    cuCtxGetCurrent: unsafe extern "C" fn(*mut CUcontext) -> c_uint,
    cuCtxSetCurrent: unsafe extern "C" fn(CUcontext) -> c_uint,
    cuCtxSynchronize: unsafe extern "C" fn() -> c_uint,
    cuMemGetInfo_v2: unsafe extern "C" fn(*mut usize, *mut usize) -> c_uint,
    cuMemAlloc_v2: unsafe extern "C" fn(*mut CUdeviceptr, usize) -> c_uint,
    cuMemFree_v2: unsafe extern "C" fn(CUdeviceptr) -> c_uint,
    cuMemHostAlloc: unsafe extern "C" fn(*mut *mut c_void, usize, c_uint) -> c_uint,
    cuMemcpyHtoDAsync_v2:
        unsafe extern "C" fn(CUdeviceptr, *const c_void, usize, CUstream) -> c_uint,
    cuMemcpyDtoHAsync_v2: unsafe extern "C" fn(*mut c_void, CUdeviceptr, usize, CUstream) -> c_uint,
    cuMemcpyDtoDAsync_v2: unsafe extern "C" fn(CUdeviceptr, CUdeviceptr, usize, CUstream) -> c_uint,
    cuMemsetD8Async: unsafe extern "C" fn(CUdeviceptr, c_uchar, usize, CUstream) -> c_uint,
    cuStreamCreate: unsafe extern "C" fn(*mut CUstream, c_uint) -> c_uint,
    cuStreamDestroy_v2: unsafe extern "C" fn(CUstream) -> c_uint,
    cuStreamSynchronize: unsafe extern "C" fn(CUstream) -> c_uint,
    cuStreamWaitEvent: unsafe extern "C" fn(CUstream, CUevent, c_uint) -> c_uint,
    cuEventCreate: unsafe extern "C" fn(*mut CUevent, c_uint) -> c_uint,
    cuEventDestroy_v2: unsafe extern "C" fn(CUevent) -> c_uint,
    cuEventRecord: unsafe extern "C" fn(CUevent, CUstream) -> c_uint,
    cuEventSynchronize: unsafe extern "C" fn(CUevent) -> c_uint,
    cuEventElapsedTime: unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> c_uint,
    cuModuleLoadData: unsafe extern "C" fn(*mut CUmodule, *const c_void) -> c_uint,
    cuModuleUnload: unsafe extern "C" fn(CUmodule) -> c_uint,
    cuModuleGetFunction: unsafe extern "C" fn(*mut CUfunction, CUmodule, *const c_char) -> c_uint,
    cuLaunchKernel: unsafe extern "C" fn(
        CUfunction,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        CUstream,
        *mut *mut c_void,
        *mut *mut c_void,
    ) -> c_uint,
}

impl Driver {
    /// The symbols that the loader verifies before the first call.
    pub const ENTRY_POINTS: &[&str] = &[
        "cuInit",
        "cuDriverGetVersion",
        "cuGetErrorName",
        "cuDeviceGetCount",
        "cuDeviceGet",
        "cuDeviceGetName",
        "cuDeviceGetAttribute",
        "cuDeviceTotalMem_v2",
        "cuDevicePrimaryCtxRetain",
        "cuDevicePrimaryCtxRelease_v2",
        "cuCtxGetCurrent",
        "cuCtxSetCurrent",
        "cuCtxSynchronize",
        "cuMemGetInfo_v2",
        "cuMemAlloc_v2",
        "cuMemFree_v2",
        "cuMemHostAlloc",
        "cuMemcpyHtoDAsync_v2",
        "cuMemcpyDtoHAsync_v2",
        "cuMemcpyDtoDAsync_v2",
        "cuMemsetD8Async",
        "cuStreamCreate",
        "cuStreamDestroy_v2",
        "cuStreamSynchronize",
        "cuStreamWaitEvent",
        "cuEventCreate",
        "cuEventDestroy_v2",
        "cuEventRecord",
        "cuEventSynchronize",
        "cuEventElapsedTime",
        "cuModuleLoadData",
        "cuModuleUnload",
        "cuModuleGetFunction",
        "cuLaunchKernel",
    ];

    /// Calls `cuInit`.
    #[inline]
    pub unsafe fn cuInit(&self, flags: c_uint) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuInit)(flags) };
        CallError::check(Self::LIBRARY, "cuInit", status)
    }

    /// Calls `cuDriverGetVersion`.
    #[inline]
    pub unsafe fn cuDriverGetVersion(&self, version: *mut c_int) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDriverGetVersion)(version) };
        CallError::check(Self::LIBRARY, "cuDriverGetVersion", status)
    }

    /// Calls `cuGetErrorName`.
    #[inline]
    pub unsafe fn cuGetErrorName(
        &self,
        error: c_uint,
        name: *mut *const c_char,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuGetErrorName)(error, name) };
        CallError::check(Self::LIBRARY, "cuGetErrorName", status)
    }

    /// Calls `cuDeviceGetCount`.
    #[inline]
    pub unsafe fn cuDeviceGetCount(&self, count: *mut c_int) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDeviceGetCount)(count) };
        CallError::check(Self::LIBRARY, "cuDeviceGetCount", status)
    }

    /// Calls `cuDeviceGet`.
    #[inline]
    pub unsafe fn cuDeviceGet(
        &self,
        device: *mut CUdevice,
        ordinal: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDeviceGet)(device, ordinal) };
        CallError::check(Self::LIBRARY, "cuDeviceGet", status)
    }

    /// Calls `cuDeviceGetName`.
    #[inline]
    pub unsafe fn cuDeviceGetName(
        &self,
        name: *mut c_char,
        len: c_int,
        device: CUdevice,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDeviceGetName)(name, len, device) };
        CallError::check(Self::LIBRARY, "cuDeviceGetName", status)
    }

    /// Calls `cuDeviceGetAttribute`.
    #[inline]
    pub unsafe fn cuDeviceGetAttribute(
        &self,
        value: *mut c_int,
        attribute: CUdevice_attribute,
        device: CUdevice,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDeviceGetAttribute)(value, attribute, device) };
        CallError::check(Self::LIBRARY, "cuDeviceGetAttribute", status)
    }

    /// Calls `cuDeviceTotalMem_v2`.
    #[inline]
    pub unsafe fn cuDeviceTotalMem_v2(
        &self,
        bytes: *mut usize,
        device: CUdevice,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDeviceTotalMem_v2)(bytes, device) };
        CallError::check(Self::LIBRARY, "cuDeviceTotalMem_v2", status)
    }

    /// Calls `cuDevicePrimaryCtxRetain`.
    #[inline]
    pub unsafe fn cuDevicePrimaryCtxRetain(
        &self,
        context: *mut CUcontext,
        device: CUdevice,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDevicePrimaryCtxRetain)(context, device) };
        CallError::check(Self::LIBRARY, "cuDevicePrimaryCtxRetain", status)
    }

    /// Calls `cuDevicePrimaryCtxRelease_v2`.
    #[inline]
    pub unsafe fn cuDevicePrimaryCtxRelease_v2(&self, device: CUdevice) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuDevicePrimaryCtxRelease_v2)(device) };
        CallError::check(Self::LIBRARY, "cuDevicePrimaryCtxRelease_v2", status)
    }

    /// Calls `cuCtxGetCurrent`.
    #[inline]
    pub unsafe fn cuCtxGetCurrent(&self, context: *mut CUcontext) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuCtxGetCurrent)(context) };
        CallError::check(Self::LIBRARY, "cuCtxGetCurrent", status)
    }

    /// Calls `cuCtxSetCurrent`.
    #[inline]
    pub unsafe fn cuCtxSetCurrent(&self, context: CUcontext) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuCtxSetCurrent)(context) };
        CallError::check(Self::LIBRARY, "cuCtxSetCurrent", status)
    }

    /// Calls `cuCtxSynchronize`.
    #[inline]
    pub unsafe fn cuCtxSynchronize(&self) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuCtxSynchronize)() };
        CallError::check(Self::LIBRARY, "cuCtxSynchronize", status)
    }

    /// Calls `cuMemGetInfo_v2`.
    #[inline]
    pub unsafe fn cuMemGetInfo_v2(
        &self,
        free: *mut usize,
        total: *mut usize,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemGetInfo_v2)(free, total) };
        CallError::check(Self::LIBRARY, "cuMemGetInfo_v2", status)
    }

    /// Calls `cuMemAlloc_v2`.
    #[inline]
    pub unsafe fn cuMemAlloc_v2(
        &self,
        pointer: *mut CUdeviceptr,
        bytes: usize,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemAlloc_v2)(pointer, bytes) };
        CallError::check(Self::LIBRARY, "cuMemAlloc_v2", status)
    }

    /// Calls `cuMemFree_v2`.
    #[inline]
    pub unsafe fn cuMemFree_v2(&self, pointer: CUdeviceptr) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemFree_v2)(pointer) };
        CallError::check(Self::LIBRARY, "cuMemFree_v2", status)
    }

    /// Calls `cuMemHostAlloc`.
    #[inline]
    pub unsafe fn cuMemHostAlloc(
        &self,
        pointer: *mut *mut c_void,
        bytes: usize,
        flags: c_uint,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemHostAlloc)(pointer, bytes, flags) };
        CallError::check(Self::LIBRARY, "cuMemHostAlloc", status)
    }

    /// Calls `cuMemcpyHtoDAsync_v2`.
    #[inline]
    pub unsafe fn cuMemcpyHtoDAsync_v2(
        &self,
        to: CUdeviceptr,
        from: *const c_void,
        bytes: usize,
        stream: CUstream,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemcpyHtoDAsync_v2)(to, from, bytes, stream) };
        CallError::check(Self::LIBRARY, "cuMemcpyHtoDAsync_v2", status)
    }

    /// Calls `cuMemcpyDtoHAsync_v2`.
    #[inline]
    pub unsafe fn cuMemcpyDtoHAsync_v2(
        &self,
        to: *mut c_void,
        from: CUdeviceptr,
        bytes: usize,
        stream: CUstream,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemcpyDtoHAsync_v2)(to, from, bytes, stream) };
        CallError::check(Self::LIBRARY, "cuMemcpyDtoHAsync_v2", status)
    }

    /// Calls `cuMemcpyDtoDAsync_v2`.
    #[inline]
    pub unsafe fn cuMemcpyDtoDAsync_v2(
        &self,
        to: CUdeviceptr,
        from: CUdeviceptr,
        bytes: usize,
        stream: CUstream,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemcpyDtoDAsync_v2)(to, from, bytes, stream) };
        CallError::check(Self::LIBRARY, "cuMemcpyDtoDAsync_v2", status)
    }

    /// Calls `cuMemsetD8Async`.
    #[inline]
    pub unsafe fn cuMemsetD8Async(
        &self,
        to: CUdeviceptr,
        value: c_uchar,
        bytes: usize,
        stream: CUstream,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuMemsetD8Async)(to, value, bytes, stream) };
        CallError::check(Self::LIBRARY, "cuMemsetD8Async", status)
    }

    /// Calls `cuStreamCreate`.
    #[inline]
    pub unsafe fn cuStreamCreate(
        &self,
        stream: *mut CUstream,
        flags: c_uint,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuStreamCreate)(stream, flags) };
        CallError::check(Self::LIBRARY, "cuStreamCreate", status)
    }

    /// Calls `cuStreamDestroy_v2`.
    #[inline]
    pub unsafe fn cuStreamDestroy_v2(&self, stream: CUstream) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuStreamDestroy_v2)(stream) };
        CallError::check(Self::LIBRARY, "cuStreamDestroy_v2", status)
    }

    /// Calls `cuStreamSynchronize`.
    #[inline]
    pub unsafe fn cuStreamSynchronize(&self, stream: CUstream) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuStreamSynchronize)(stream) };
        CallError::check(Self::LIBRARY, "cuStreamSynchronize", status)
    }

    /// Calls `cuStreamWaitEvent`.
    #[inline]
    pub unsafe fn cuStreamWaitEvent(
        &self,
        stream: CUstream,
        event: CUevent,
        flags: c_uint,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuStreamWaitEvent)(stream, event, flags) };
        CallError::check(Self::LIBRARY, "cuStreamWaitEvent", status)
    }

    /// Calls `cuEventCreate`.
    #[inline]
    pub unsafe fn cuEventCreate(
        &self,
        event: *mut CUevent,
        flags: c_uint,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuEventCreate)(event, flags) };
        CallError::check(Self::LIBRARY, "cuEventCreate", status)
    }

    /// Calls `cuEventDestroy_v2`.
    #[inline]
    pub unsafe fn cuEventDestroy_v2(&self, event: CUevent) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuEventDestroy_v2)(event) };
        CallError::check(Self::LIBRARY, "cuEventDestroy_v2", status)
    }

    /// Calls `cuEventRecord`.
    #[inline]
    pub unsafe fn cuEventRecord(&self, event: CUevent, stream: CUstream) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuEventRecord)(event, stream) };
        CallError::check(Self::LIBRARY, "cuEventRecord", status)
    }

    /// Calls `cuEventSynchronize`.
    #[inline]
    pub unsafe fn cuEventSynchronize(&self, event: CUevent) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuEventSynchronize)(event) };
        CallError::check(Self::LIBRARY, "cuEventSynchronize", status)
    }

    /// Calls `cuEventElapsedTime`.
    #[inline]
    pub unsafe fn cuEventElapsedTime(
        &self,
        milliseconds: *mut f32,
        start: CUevent,
        end: CUevent,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuEventElapsedTime)(milliseconds, start, end) };
        CallError::check(Self::LIBRARY, "cuEventElapsedTime", status)
    }

    /// Calls `cuModuleLoadData`.
    #[inline]
    pub unsafe fn cuModuleLoadData(
        &self,
        module: *mut CUmodule,
        image: *const c_void,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuModuleLoadData)(module, image) };
        CallError::check(Self::LIBRARY, "cuModuleLoadData", status)
    }

    /// Calls `cuModuleUnload`.
    #[inline]
    pub unsafe fn cuModuleUnload(&self, module: CUmodule) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuModuleUnload)(module) };
        CallError::check(Self::LIBRARY, "cuModuleUnload", status)
    }

    /// Calls `cuModuleGetFunction`.
    #[inline]
    pub unsafe fn cuModuleGetFunction(
        &self,
        function: *mut CUfunction,
        module: CUmodule,
        name: *const c_char,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cuModuleGetFunction)(function, module, name) };
        CallError::check(Self::LIBRARY, "cuModuleGetFunction", status)
    }

    /// Calls `cuLaunchKernel`.
    #[inline]
    pub unsafe fn cuLaunchKernel(
        &self,
        function: CUfunction,
        grid_x: c_uint,
        grid_y: c_uint,
        grid_z: c_uint,
        block_x: c_uint,
        block_y: c_uint,
        block_z: c_uint,
        shared_bytes: c_uint,
        stream: CUstream,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cuLaunchKernel)(
                function,
                grid_x,
                grid_y,
                grid_z,
                block_x,
                block_y,
                block_z,
                shared_bytes,
                stream,
                arguments,
                extra,
            )
        };
        CallError::check(Self::LIBRARY, "cuLaunchKernel", status)
    }
}

impl Api for Driver {
    const LIBRARY: Library = Library::Driver;

    fn resolve(library: &Opened) -> Result<Self, Unavailable> {
        // SAFETY: each field has its symbol's C signature, as checked below.
        unsafe {
            Ok(Self {
                cuInit: library.function("cuInit")?,
                cuDriverGetVersion: library.function("cuDriverGetVersion")?,
                cuGetErrorName: library.function("cuGetErrorName")?,
                cuDeviceGetCount: library.function("cuDeviceGetCount")?,
                cuDeviceGet: library.function("cuDeviceGet")?,
                cuDeviceGetName: library.function("cuDeviceGetName")?,
                cuDeviceGetAttribute: library.function("cuDeviceGetAttribute")?,
                cuDeviceTotalMem_v2: library.function("cuDeviceTotalMem_v2")?,
                cuDevicePrimaryCtxRetain: library.function("cuDevicePrimaryCtxRetain")?,
                cuDevicePrimaryCtxRelease_v2: library.function("cuDevicePrimaryCtxRelease_v2")?,
                cuCtxGetCurrent: library.function("cuCtxGetCurrent")?,
                cuCtxSetCurrent: library.function("cuCtxSetCurrent")?,
                cuCtxSynchronize: library.function("cuCtxSynchronize")?,
                cuMemGetInfo_v2: library.function("cuMemGetInfo_v2")?,
                cuMemAlloc_v2: library.function("cuMemAlloc_v2")?,
                cuMemFree_v2: library.function("cuMemFree_v2")?,
                cuMemHostAlloc: library.function("cuMemHostAlloc")?,
                cuMemcpyHtoDAsync_v2: library.function("cuMemcpyHtoDAsync_v2")?,
                cuMemcpyDtoHAsync_v2: library.function("cuMemcpyDtoHAsync_v2")?,
                cuMemcpyDtoDAsync_v2: library.function("cuMemcpyDtoDAsync_v2")?,
                cuMemsetD8Async: library.function("cuMemsetD8Async")?,
                cuStreamCreate: library.function("cuStreamCreate")?,
                cuStreamDestroy_v2: library.function("cuStreamDestroy_v2")?,
                cuStreamSynchronize: library.function("cuStreamSynchronize")?,
                cuStreamWaitEvent: library.function("cuStreamWaitEvent")?,
                cuEventCreate: library.function("cuEventCreate")?,
                cuEventDestroy_v2: library.function("cuEventDestroy_v2")?,
                cuEventRecord: library.function("cuEventRecord")?,
                cuEventSynchronize: library.function("cuEventSynchronize")?,
                cuEventElapsedTime: library.function("cuEventElapsedTime")?,
                cuModuleLoadData: library.function("cuModuleLoadData")?,
                cuModuleUnload: library.function("cuModuleUnload")?,
                cuModuleGetFunction: library.function("cuModuleGetFunction")?,
                cuLaunchKernel: library.function("cuLaunchKernel")?,
            })
        }
    }
}

/// Fails to compile where the table disagrees with cudarc's reading of NVIDIA's headers.
#[cfg(check_signatures)]
mod signatures {
    use std::ffi::*;

    use cudarc::driver::sys::*;

    const _: unsafe fn(c_uint) -> CUresult = cuInit;
    const _: unsafe fn(*mut c_int) -> CUresult = cuDriverGetVersion;
    const _: unsafe fn(CUresult, *mut *const c_char) -> CUresult = cuGetErrorName;
    const _: unsafe fn(*mut c_int) -> CUresult = cuDeviceGetCount;
    const _: unsafe fn(*mut CUdevice, c_int) -> CUresult = cuDeviceGet;
    const _: unsafe fn(*mut c_char, c_int, CUdevice) -> CUresult = cuDeviceGetName;
    const _: unsafe fn(*mut c_int, CUdevice_attribute, CUdevice) -> CUresult = cuDeviceGetAttribute;
    const _: unsafe fn(*mut usize, CUdevice) -> CUresult = cuDeviceTotalMem_v2;
    const _: unsafe fn(*mut CUcontext, CUdevice) -> CUresult = cuDevicePrimaryCtxRetain;
    const _: unsafe fn(CUdevice) -> CUresult = cuDevicePrimaryCtxRelease_v2;
    const _: unsafe fn(*mut CUcontext) -> CUresult = cuCtxGetCurrent;
    const _: unsafe fn(CUcontext) -> CUresult = cuCtxSetCurrent;
    const _: unsafe fn() -> CUresult = cuCtxSynchronize;
    const _: unsafe fn(*mut usize, *mut usize) -> CUresult = cuMemGetInfo_v2;
    const _: unsafe fn(*mut CUdeviceptr, usize) -> CUresult = cuMemAlloc_v2;
    const _: unsafe fn(CUdeviceptr) -> CUresult = cuMemFree_v2;
    const _: unsafe fn(*mut *mut c_void, usize, c_uint) -> CUresult = cuMemHostAlloc;
    const _: unsafe fn(CUdeviceptr, *const c_void, usize, CUstream) -> CUresult =
        cuMemcpyHtoDAsync_v2;
    const _: unsafe fn(*mut c_void, CUdeviceptr, usize, CUstream) -> CUresult =
        cuMemcpyDtoHAsync_v2;
    const _: unsafe fn(CUdeviceptr, CUdeviceptr, usize, CUstream) -> CUresult =
        cuMemcpyDtoDAsync_v2;
    const _: unsafe fn(CUdeviceptr, c_uchar, usize, CUstream) -> CUresult = cuMemsetD8Async;
    const _: unsafe fn(*mut CUstream, c_uint) -> CUresult = cuStreamCreate;
    const _: unsafe fn(CUstream) -> CUresult = cuStreamDestroy_v2;
    const _: unsafe fn(CUstream) -> CUresult = cuStreamSynchronize;
    const _: unsafe fn(CUstream, CUevent, c_uint) -> CUresult = cuStreamWaitEvent;
    const _: unsafe fn(*mut CUevent, c_uint) -> CUresult = cuEventCreate;
    const _: unsafe fn(CUevent) -> CUresult = cuEventDestroy_v2;
    const _: unsafe fn(CUevent, CUstream) -> CUresult = cuEventRecord;
    const _: unsafe fn(CUevent) -> CUresult = cuEventSynchronize;
    const _: unsafe fn(*mut f32, CUevent, CUevent) -> CUresult = cuEventElapsedTime_v2;
    const _: unsafe fn(*mut CUmodule, *const c_void) -> CUresult = cuModuleLoadData;
    const _: unsafe fn(CUmodule) -> CUresult = cuModuleUnload;
    const _: unsafe fn(*mut CUfunction, CUmodule, *const c_char) -> CUresult = cuModuleGetFunction;
    const _: unsafe fn(
        CUfunction,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        c_uint,
        CUstream,
        *mut *mut c_void,
        *mut *mut c_void,
    ) -> CUresult = cuLaunchKernel;
}
