// Written by `cargo xtask codegen` from `entry_points.txt`. Edit that file, not this one.

use std::ffi::*;

use crate::loader::{Api, Opened};
use crate::types::cublas::*;
use crate::{CallError, Library, Unavailable};

/// The entry points that this project calls in [`Library::Cublas`], all resolved.
///
/// # Safety
///
/// Each method has the contract that NVIDIA documents for the function of its name.
#[derive(Debug)]
pub struct Cublas {
    cublasGetProperty: unsafe extern "C" fn(libraryPropertyType, *mut c_int) -> c_uint,
    cublasCreate_v2: unsafe extern "C" fn(*mut cublasHandle_t) -> c_uint,
    cublasDestroy_v2: unsafe extern "C" fn(cublasHandle_t) -> c_uint,
    cublasSetStream_v2: unsafe extern "C" fn(cublasHandle_t, cudaStream_t) -> c_uint,
    cublasSetMathMode: unsafe extern "C" fn(cublasHandle_t, cublasMath_t) -> c_uint,
    cublasSgemm_v2: unsafe extern "C" fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        *const f32,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut f32,
        c_int,
    ) -> c_uint,
    cublasDgemm_v2: unsafe extern "C" fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        *const f64,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut f64,
        c_int,
    ) -> c_uint,
    cublasSgemmStridedBatched: unsafe extern "C" fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        *const f32,
        c_int,
        c_longlong,
        *const f32,
        c_int,
        c_longlong,
        *const f32,
        *mut f32,
        c_int,
        c_longlong,
        c_int,
    ) -> c_uint,
    cublasDgemmStridedBatched: unsafe extern "C" fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        *const f64,
        c_int,
        c_longlong,
        *const f64,
        c_int,
        c_longlong,
        *const f64,
        *mut f64,
        c_int,
        c_longlong,
        c_int,
    ) -> c_uint,
    cublasGemmStridedBatchedEx: unsafe extern "C" fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const c_void,
        *const c_void,
        cudaDataType,
        c_int,
        c_longlong,
        *const c_void,
        cudaDataType,
        c_int,
        c_longlong,
        *const c_void,
        *mut c_void,
        cudaDataType,
        c_int,
        c_longlong,
        c_int,
        cublasComputeType_t,
        cublasGemmAlgo_t,
    ) -> c_uint,
    cublasStrsm_v2: unsafe extern "C" fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f32,
        *const f32,
        c_int,
        *mut f32,
        c_int,
    ) -> c_uint,
    cublasDtrsm_v2: unsafe extern "C" fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f64,
        *const f64,
        c_int,
        *mut f64,
        c_int,
    ) -> c_uint,
    cublasStrsmBatched: unsafe extern "C" fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f32,
        *const *const f32,
        c_int,
        *const *mut f32,
        c_int,
        c_int,
    ) -> c_uint,
    cublasDtrsmBatched: unsafe extern "C" fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f64,
        *const *const f64,
        c_int,
        *const *mut f64,
        c_int,
        c_int,
    ) -> c_uint,
    cublasSgetrfBatched: unsafe extern "C" fn(
        cublasHandle_t,
        c_int,
        *const *mut f32,
        c_int,
        *mut c_int,
        *mut c_int,
        c_int,
    ) -> c_uint,
    cublasDgetrfBatched: unsafe extern "C" fn(
        cublasHandle_t,
        c_int,
        *const *mut f64,
        c_int,
        *mut c_int,
        *mut c_int,
        c_int,
    ) -> c_uint,
}

impl Cublas {
    /// The symbols that the loader verifies before the first call.
    pub const ENTRY_POINTS: &[&str] = &[
        "cublasGetProperty",
        "cublasCreate_v2",
        "cublasDestroy_v2",
        "cublasSetStream_v2",
        "cublasSetMathMode",
        "cublasSgemm_v2",
        "cublasDgemm_v2",
        "cublasSgemmStridedBatched",
        "cublasDgemmStridedBatched",
        "cublasGemmStridedBatchedEx",
        "cublasStrsm_v2",
        "cublasDtrsm_v2",
        "cublasStrsmBatched",
        "cublasDtrsmBatched",
        "cublasSgetrfBatched",
        "cublasDgetrfBatched",
    ];

    /// Calls `cublasGetProperty`.
    #[inline]
    pub unsafe fn cublasGetProperty(
        &self,
        property: libraryPropertyType,
        value: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cublasGetProperty)(property, value) };
        CallError::check(Self::LIBRARY, "cublasGetProperty", status)
    }

    /// Calls `cublasCreate_v2`.
    #[inline]
    pub unsafe fn cublasCreate_v2(&self, handle: *mut cublasHandle_t) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cublasCreate_v2)(handle) };
        CallError::check(Self::LIBRARY, "cublasCreate_v2", status)
    }

    /// Calls `cublasDestroy_v2`.
    #[inline]
    pub unsafe fn cublasDestroy_v2(&self, handle: cublasHandle_t) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cublasDestroy_v2)(handle) };
        CallError::check(Self::LIBRARY, "cublasDestroy_v2", status)
    }

    /// Calls `cublasSetStream_v2`.
    #[inline]
    pub unsafe fn cublasSetStream_v2(
        &self,
        handle: cublasHandle_t,
        stream: cudaStream_t,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cublasSetStream_v2)(handle, stream) };
        CallError::check(Self::LIBRARY, "cublasSetStream_v2", status)
    }

    /// Calls `cublasSetMathMode`.
    #[inline]
    pub unsafe fn cublasSetMathMode(
        &self,
        handle: cublasHandle_t,
        mode: cublasMath_t,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cublasSetMathMode)(handle, mode) };
        CallError::check(Self::LIBRARY, "cublasSetMathMode", status)
    }

    /// Calls `cublasSgemm_v2`.
    #[inline]
    pub unsafe fn cublasSgemm_v2(
        &self,
        handle: cublasHandle_t,
        transa: cublasOperation_t,
        transb: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        alpha: *const f32,
        a: *const f32,
        lda: c_int,
        b: *const f32,
        ldb: c_int,
        beta: *const f32,
        c: *mut f32,
        ldc: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasSgemm_v2)(
                handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc,
            )
        };
        CallError::check(Self::LIBRARY, "cublasSgemm_v2", status)
    }

    /// Calls `cublasDgemm_v2`.
    #[inline]
    pub unsafe fn cublasDgemm_v2(
        &self,
        handle: cublasHandle_t,
        transa: cublasOperation_t,
        transb: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        alpha: *const f64,
        a: *const f64,
        lda: c_int,
        b: *const f64,
        ldb: c_int,
        beta: *const f64,
        c: *mut f64,
        ldc: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasDgemm_v2)(
                handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc,
            )
        };
        CallError::check(Self::LIBRARY, "cublasDgemm_v2", status)
    }

    /// Calls `cublasSgemmStridedBatched`.
    #[inline]
    pub unsafe fn cublasSgemmStridedBatched(
        &self,
        handle: cublasHandle_t,
        transa: cublasOperation_t,
        transb: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        alpha: *const f32,
        a: *const f32,
        lda: c_int,
        stride_a: c_longlong,
        b: *const f32,
        ldb: c_int,
        stride_b: c_longlong,
        beta: *const f32,
        c: *mut f32,
        ldc: c_int,
        stride_c: c_longlong,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasSgemmStridedBatched)(
                handle, transa, transb, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta,
                c, ldc, stride_c, count,
            )
        };
        CallError::check(Self::LIBRARY, "cublasSgemmStridedBatched", status)
    }

    /// Calls `cublasDgemmStridedBatched`.
    #[inline]
    pub unsafe fn cublasDgemmStridedBatched(
        &self,
        handle: cublasHandle_t,
        transa: cublasOperation_t,
        transb: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        alpha: *const f64,
        a: *const f64,
        lda: c_int,
        stride_a: c_longlong,
        b: *const f64,
        ldb: c_int,
        stride_b: c_longlong,
        beta: *const f64,
        c: *mut f64,
        ldc: c_int,
        stride_c: c_longlong,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasDgemmStridedBatched)(
                handle, transa, transb, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta,
                c, ldc, stride_c, count,
            )
        };
        CallError::check(Self::LIBRARY, "cublasDgemmStridedBatched", status)
    }

    /// Calls `cublasGemmStridedBatchedEx`.
    #[inline]
    pub unsafe fn cublasGemmStridedBatchedEx(
        &self,
        handle: cublasHandle_t,
        transa: cublasOperation_t,
        transb: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        alpha: *const c_void,
        a: *const c_void,
        a_type: cudaDataType,
        lda: c_int,
        stride_a: c_longlong,
        b: *const c_void,
        b_type: cudaDataType,
        ldb: c_int,
        stride_b: c_longlong,
        beta: *const c_void,
        c: *mut c_void,
        c_type: cudaDataType,
        ldc: c_int,
        stride_c: c_longlong,
        count: c_int,
        compute_type: cublasComputeType_t,
        algorithm: cublasGemmAlgo_t,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasGemmStridedBatchedEx)(
                handle,
                transa,
                transb,
                m,
                n,
                k,
                alpha,
                a,
                a_type,
                lda,
                stride_a,
                b,
                b_type,
                ldb,
                stride_b,
                beta,
                c,
                c_type,
                ldc,
                stride_c,
                count,
                compute_type,
                algorithm,
            )
        };
        CallError::check(Self::LIBRARY, "cublasGemmStridedBatchedEx", status)
    }

    /// Calls `cublasStrsm_v2`.
    #[inline]
    pub unsafe fn cublasStrsm_v2(
        &self,
        handle: cublasHandle_t,
        side: cublasSideMode_t,
        uplo: cublasFillMode_t,
        trans: cublasOperation_t,
        diag: cublasDiagType_t,
        m: c_int,
        n: c_int,
        alpha: *const f32,
        a: *const f32,
        lda: c_int,
        b: *mut f32,
        ldb: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasStrsm_v2)(handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb)
        };
        CallError::check(Self::LIBRARY, "cublasStrsm_v2", status)
    }

    /// Calls `cublasDtrsm_v2`.
    #[inline]
    pub unsafe fn cublasDtrsm_v2(
        &self,
        handle: cublasHandle_t,
        side: cublasSideMode_t,
        uplo: cublasFillMode_t,
        trans: cublasOperation_t,
        diag: cublasDiagType_t,
        m: c_int,
        n: c_int,
        alpha: *const f64,
        a: *const f64,
        lda: c_int,
        b: *mut f64,
        ldb: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasDtrsm_v2)(handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb)
        };
        CallError::check(Self::LIBRARY, "cublasDtrsm_v2", status)
    }

    /// Calls `cublasStrsmBatched`.
    #[inline]
    pub unsafe fn cublasStrsmBatched(
        &self,
        handle: cublasHandle_t,
        side: cublasSideMode_t,
        uplo: cublasFillMode_t,
        trans: cublasOperation_t,
        diag: cublasDiagType_t,
        m: c_int,
        n: c_int,
        alpha: *const f32,
        a: *const *const f32,
        lda: c_int,
        b: *const *mut f32,
        ldb: c_int,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasStrsmBatched)(
                handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, count,
            )
        };
        CallError::check(Self::LIBRARY, "cublasStrsmBatched", status)
    }

    /// Calls `cublasDtrsmBatched`.
    #[inline]
    pub unsafe fn cublasDtrsmBatched(
        &self,
        handle: cublasHandle_t,
        side: cublasSideMode_t,
        uplo: cublasFillMode_t,
        trans: cublasOperation_t,
        diag: cublasDiagType_t,
        m: c_int,
        n: c_int,
        alpha: *const f64,
        a: *const *const f64,
        lda: c_int,
        b: *const *mut f64,
        ldb: c_int,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cublasDtrsmBatched)(
                handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, count,
            )
        };
        CallError::check(Self::LIBRARY, "cublasDtrsmBatched", status)
    }

    /// Calls `cublasSgetrfBatched`.
    #[inline]
    pub unsafe fn cublasSgetrfBatched(
        &self,
        handle: cublasHandle_t,
        n: c_int,
        a: *const *mut f32,
        lda: c_int,
        ipiv: *mut c_int,
        info: *mut c_int,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cublasSgetrfBatched)(handle, n, a, lda, ipiv, info, count) };
        CallError::check(Self::LIBRARY, "cublasSgetrfBatched", status)
    }

    /// Calls `cublasDgetrfBatched`.
    #[inline]
    pub unsafe fn cublasDgetrfBatched(
        &self,
        handle: cublasHandle_t,
        n: c_int,
        a: *const *mut f64,
        lda: c_int,
        ipiv: *mut c_int,
        info: *mut c_int,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cublasDgetrfBatched)(handle, n, a, lda, ipiv, info, count) };
        CallError::check(Self::LIBRARY, "cublasDgetrfBatched", status)
    }
}

impl Api for Cublas {
    const LIBRARY: Library = Library::Cublas;

    fn resolve(library: &Opened) -> Result<Self, Unavailable> {
        // SAFETY: each field has its symbol's C signature, as checked below.
        unsafe {
            Ok(Self {
                cublasGetProperty: library.function("cublasGetProperty")?,
                cublasCreate_v2: library.function("cublasCreate_v2")?,
                cublasDestroy_v2: library.function("cublasDestroy_v2")?,
                cublasSetStream_v2: library.function("cublasSetStream_v2")?,
                cublasSetMathMode: library.function("cublasSetMathMode")?,
                cublasSgemm_v2: library.function("cublasSgemm_v2")?,
                cublasDgemm_v2: library.function("cublasDgemm_v2")?,
                cublasSgemmStridedBatched: library.function("cublasSgemmStridedBatched")?,
                cublasDgemmStridedBatched: library.function("cublasDgemmStridedBatched")?,
                cublasGemmStridedBatchedEx: library.function("cublasGemmStridedBatchedEx")?,
                cublasStrsm_v2: library.function("cublasStrsm_v2")?,
                cublasDtrsm_v2: library.function("cublasDtrsm_v2")?,
                cublasStrsmBatched: library.function("cublasStrsmBatched")?,
                cublasDtrsmBatched: library.function("cublasDtrsmBatched")?,
                cublasSgetrfBatched: library.function("cublasSgetrfBatched")?,
                cublasDgetrfBatched: library.function("cublasDgetrfBatched")?,
            })
        }
    }
}

/// Fails to compile where the table disagrees with cudarc's reading of NVIDIA's headers.
#[cfg(check_signatures)]
mod signatures {
    use std::ffi::*;

    use cudarc::cublas::sys::*;

    const _: unsafe fn(libraryPropertyType, *mut c_int) -> cublasStatus_t = cublasGetProperty;
    const _: unsafe fn(*mut cublasHandle_t) -> cublasStatus_t = cublasCreate_v2;
    const _: unsafe fn(cublasHandle_t) -> cublasStatus_t = cublasDestroy_v2;
    const _: unsafe fn(cublasHandle_t, cudaStream_t) -> cublasStatus_t = cublasSetStream_v2;
    const _: unsafe fn(cublasHandle_t, cublasMath_t) -> cublasStatus_t = cublasSetMathMode;
    const _: unsafe fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        *const f32,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut f32,
        c_int,
    ) -> cublasStatus_t = cublasSgemm_v2;
    const _: unsafe fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        *const f64,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut f64,
        c_int,
    ) -> cublasStatus_t = cublasDgemm_v2;
    const _: unsafe fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        *const f32,
        c_int,
        c_longlong,
        *const f32,
        c_int,
        c_longlong,
        *const f32,
        *mut f32,
        c_int,
        c_longlong,
        c_int,
    ) -> cublasStatus_t = cublasSgemmStridedBatched;
    const _: unsafe fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        *const f64,
        c_int,
        c_longlong,
        *const f64,
        c_int,
        c_longlong,
        *const f64,
        *mut f64,
        c_int,
        c_longlong,
        c_int,
    ) -> cublasStatus_t = cublasDgemmStridedBatched;
    const _: unsafe fn(
        cublasHandle_t,
        cublasOperation_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const c_void,
        *const c_void,
        cudaDataType,
        c_int,
        c_longlong,
        *const c_void,
        cudaDataType,
        c_int,
        c_longlong,
        *const c_void,
        *mut c_void,
        cudaDataType,
        c_int,
        c_longlong,
        c_int,
        cublasComputeType_t,
        cublasGemmAlgo_t,
    ) -> cublasStatus_t = cublasGemmStridedBatchedEx;
    const _: unsafe fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f32,
        *const f32,
        c_int,
        *mut f32,
        c_int,
    ) -> cublasStatus_t = cublasStrsm_v2;
    const _: unsafe fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f64,
        *const f64,
        c_int,
        *mut f64,
        c_int,
    ) -> cublasStatus_t = cublasDtrsm_v2;
    const _: unsafe fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f32,
        *const *const f32,
        c_int,
        *const *mut f32,
        c_int,
        c_int,
    ) -> cublasStatus_t = cublasStrsmBatched;
    const _: unsafe fn(
        cublasHandle_t,
        cublasSideMode_t,
        cublasFillMode_t,
        cublasOperation_t,
        cublasDiagType_t,
        c_int,
        c_int,
        *const f64,
        *const *const f64,
        c_int,
        *const *mut f64,
        c_int,
        c_int,
    ) -> cublasStatus_t = cublasDtrsmBatched;
    const _: unsafe fn(
        cublasHandle_t,
        c_int,
        *const *mut f32,
        c_int,
        *mut c_int,
        *mut c_int,
        c_int,
    ) -> cublasStatus_t = cublasSgetrfBatched;
    const _: unsafe fn(
        cublasHandle_t,
        c_int,
        *const *mut f64,
        c_int,
        *mut c_int,
        *mut c_int,
        c_int,
    ) -> cublasStatus_t = cublasDgetrfBatched;
}
