// Written by `cargo xtask codegen` from `entry_points.txt`. Edit that file, not this one.

use std::ffi::*;

use crate::loader::{Api, Opened};
use crate::types::cusolver::*;
use crate::{CallError, Library, Unavailable};

/// The entry points that this project calls in [`Library::Cusolver`], all resolved.
///
/// # Safety
///
/// Each method has the contract that NVIDIA documents for the function of its name.
#[derive(Debug)]
pub struct Cusolver {
    cusolverGetVersion: unsafe extern "C" fn(*mut c_int) -> c_uint,
    cusolverDnCreate: unsafe extern "C" fn(*mut cusolverDnHandle_t) -> c_uint,
    cusolverDnDestroy: unsafe extern "C" fn(cusolverDnHandle_t) -> c_uint,
    cusolverDnSetStream: unsafe extern "C" fn(cusolverDnHandle_t, cudaStream_t) -> c_uint,
    cusolverDnSgeqrf_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDgeqrf_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSgeqrf: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDgeqrf: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSorgqr_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDorgqr_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSorgqr: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *const f32,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDorgqr: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *const f64,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSormqr_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *const f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDormqr_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *const f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSormqr: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDormqr: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSgetrf_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDgetrf_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSgetrf: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDgetrf: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSpotrf_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDpotrf_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSpotrf: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDpotrf: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSpotrfBatched: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut *mut f32,
        c_int,
        *mut c_int,
        c_int,
    ) -> c_uint,
    cusolverDnDpotrfBatched: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut *mut f64,
        c_int,
        *mut c_int,
        c_int,
    ) -> c_uint,
    cusolverDnSsyevd_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDsyevd_bufferSize: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSsyevd: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDsyevd: unsafe extern "C" fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> c_uint,
    cusolverDnSgesvd_bufferSize:
        unsafe extern "C" fn(cusolverDnHandle_t, c_int, c_int, *mut c_int) -> c_uint,
    cusolverDnDgesvd_bufferSize:
        unsafe extern "C" fn(cusolverDnHandle_t, c_int, c_int, *mut c_int) -> c_uint,
    cusolverDnSgesvd: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_schar,
        c_schar,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut c_int,
    ) -> c_uint,
    cusolverDnDgesvd: unsafe extern "C" fn(
        cusolverDnHandle_t,
        c_schar,
        c_schar,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut c_int,
    ) -> c_uint,
}

impl Cusolver {
    /// The symbols that the loader verifies before the first call.
    pub const ENTRY_POINTS: &[&str] = &[
        "cusolverGetVersion",
        "cusolverDnCreate",
        "cusolverDnDestroy",
        "cusolverDnSetStream",
        "cusolverDnSgeqrf_bufferSize",
        "cusolverDnDgeqrf_bufferSize",
        "cusolverDnSgeqrf",
        "cusolverDnDgeqrf",
        "cusolverDnSorgqr_bufferSize",
        "cusolverDnDorgqr_bufferSize",
        "cusolverDnSorgqr",
        "cusolverDnDorgqr",
        "cusolverDnSormqr_bufferSize",
        "cusolverDnDormqr_bufferSize",
        "cusolverDnSormqr",
        "cusolverDnDormqr",
        "cusolverDnSgetrf_bufferSize",
        "cusolverDnDgetrf_bufferSize",
        "cusolverDnSgetrf",
        "cusolverDnDgetrf",
        "cusolverDnSpotrf_bufferSize",
        "cusolverDnDpotrf_bufferSize",
        "cusolverDnSpotrf",
        "cusolverDnDpotrf",
        "cusolverDnSpotrfBatched",
        "cusolverDnDpotrfBatched",
        "cusolverDnSsyevd_bufferSize",
        "cusolverDnDsyevd_bufferSize",
        "cusolverDnSsyevd",
        "cusolverDnDsyevd",
        "cusolverDnSgesvd_bufferSize",
        "cusolverDnDgesvd_bufferSize",
        "cusolverDnSgesvd",
        "cusolverDnDgesvd",
    ];

    /// Calls `cusolverGetVersion`.
    #[inline]
    pub unsafe fn cusolverGetVersion(&self, version: *mut c_int) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverGetVersion)(version) };
        CallError::check(Self::LIBRARY, "cusolverGetVersion", status)
    }

    /// Calls `cusolverDnCreate`.
    #[inline]
    pub unsafe fn cusolverDnCreate(
        &self,
        handle: *mut cusolverDnHandle_t,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnCreate)(handle) };
        CallError::check(Self::LIBRARY, "cusolverDnCreate", status)
    }

    /// Calls `cusolverDnDestroy`.
    #[inline]
    pub unsafe fn cusolverDnDestroy(&self, handle: cusolverDnHandle_t) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnDestroy)(handle) };
        CallError::check(Self::LIBRARY, "cusolverDnDestroy", status)
    }

    /// Calls `cusolverDnSetStream`.
    #[inline]
    pub unsafe fn cusolverDnSetStream(
        &self,
        handle: cusolverDnHandle_t,
        stream: cudaStream_t,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnSetStream)(handle, stream) };
        CallError::check(Self::LIBRARY, "cusolverDnSetStream", status)
    }

    /// Calls `cusolverDnSgeqrf_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnSgeqrf_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnSgeqrf_bufferSize)(handle, m, n, a, lda, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnSgeqrf_bufferSize", status)
    }

    /// Calls `cusolverDnDgeqrf_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnDgeqrf_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnDgeqrf_bufferSize)(handle, m, n, a, lda, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnDgeqrf_bufferSize", status)
    }

    /// Calls `cusolverDnSgeqrf`.
    #[inline]
    pub unsafe fn cusolverDnSgeqrf(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        tau: *mut f32,
        work: *mut f32,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnSgeqrf)(handle, m, n, a, lda, tau, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnSgeqrf", status)
    }

    /// Calls `cusolverDnDgeqrf`.
    #[inline]
    pub unsafe fn cusolverDnDgeqrf(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        tau: *mut f64,
        work: *mut f64,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnDgeqrf)(handle, m, n, a, lda, tau, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnDgeqrf", status)
    }

    /// Calls `cusolverDnSorgqr_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnSorgqr_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *const f32,
        lda: c_int,
        tau: *const f32,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnSorgqr_bufferSize)(handle, m, n, k, a, lda, tau, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnSorgqr_bufferSize", status)
    }

    /// Calls `cusolverDnDorgqr_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnDorgqr_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *const f64,
        lda: c_int,
        tau: *const f64,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnDorgqr_bufferSize)(handle, m, n, k, a, lda, tau, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnDorgqr_bufferSize", status)
    }

    /// Calls `cusolverDnSorgqr`.
    #[inline]
    pub unsafe fn cusolverDnSorgqr(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *mut f32,
        lda: c_int,
        tau: *const f32,
        work: *mut f32,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnSorgqr)(handle, m, n, k, a, lda, tau, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnSorgqr", status)
    }

    /// Calls `cusolverDnDorgqr`.
    #[inline]
    pub unsafe fn cusolverDnDorgqr(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *mut f64,
        lda: c_int,
        tau: *const f64,
        work: *mut f64,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnDorgqr)(handle, m, n, k, a, lda, tau, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnDorgqr", status)
    }

    /// Calls `cusolverDnSormqr_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnSormqr_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        side: cublasSideMode_t,
        trans: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *const f32,
        lda: c_int,
        tau: *const f32,
        c: *const f32,
        ldc: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cusolverDnSormqr_bufferSize)(
                handle, side, trans, m, n, k, a, lda, tau, c, ldc, lwork,
            )
        };
        CallError::check(Self::LIBRARY, "cusolverDnSormqr_bufferSize", status)
    }

    /// Calls `cusolverDnDormqr_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnDormqr_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        side: cublasSideMode_t,
        trans: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *const f64,
        lda: c_int,
        tau: *const f64,
        c: *const f64,
        ldc: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cusolverDnDormqr_bufferSize)(
                handle, side, trans, m, n, k, a, lda, tau, c, ldc, lwork,
            )
        };
        CallError::check(Self::LIBRARY, "cusolverDnDormqr_bufferSize", status)
    }

    /// Calls `cusolverDnSormqr`.
    #[inline]
    pub unsafe fn cusolverDnSormqr(
        &self,
        handle: cusolverDnHandle_t,
        side: cublasSideMode_t,
        trans: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *const f32,
        lda: c_int,
        tau: *const f32,
        c: *mut f32,
        ldc: c_int,
        work: *mut f32,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cusolverDnSormqr)(
                handle, side, trans, m, n, k, a, lda, tau, c, ldc, work, lwork, info,
            )
        };
        CallError::check(Self::LIBRARY, "cusolverDnSormqr", status)
    }

    /// Calls `cusolverDnDormqr`.
    #[inline]
    pub unsafe fn cusolverDnDormqr(
        &self,
        handle: cusolverDnHandle_t,
        side: cublasSideMode_t,
        trans: cublasOperation_t,
        m: c_int,
        n: c_int,
        k: c_int,
        a: *const f64,
        lda: c_int,
        tau: *const f64,
        c: *mut f64,
        ldc: c_int,
        work: *mut f64,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cusolverDnDormqr)(
                handle, side, trans, m, n, k, a, lda, tau, c, ldc, work, lwork, info,
            )
        };
        CallError::check(Self::LIBRARY, "cusolverDnDormqr", status)
    }

    /// Calls `cusolverDnSgetrf_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnSgetrf_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnSgetrf_bufferSize)(handle, m, n, a, lda, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnSgetrf_bufferSize", status)
    }

    /// Calls `cusolverDnDgetrf_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnDgetrf_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnDgetrf_bufferSize)(handle, m, n, a, lda, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnDgetrf_bufferSize", status)
    }

    /// Calls `cusolverDnSgetrf`.
    #[inline]
    pub unsafe fn cusolverDnSgetrf(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        work: *mut f32,
        ipiv: *mut c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnSgetrf)(handle, m, n, a, lda, work, ipiv, info) };
        CallError::check(Self::LIBRARY, "cusolverDnSgetrf", status)
    }

    /// Calls `cusolverDnDgetrf`.
    #[inline]
    pub unsafe fn cusolverDnDgetrf(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        work: *mut f64,
        ipiv: *mut c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnDgetrf)(handle, m, n, a, lda, work, ipiv, info) };
        CallError::check(Self::LIBRARY, "cusolverDnDgetrf", status)
    }

    /// Calls `cusolverDnSpotrf_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnSpotrf_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnSpotrf_bufferSize)(handle, uplo, n, a, lda, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnSpotrf_bufferSize", status)
    }

    /// Calls `cusolverDnDpotrf_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnDpotrf_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnDpotrf_bufferSize)(handle, uplo, n, a, lda, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnDpotrf_bufferSize", status)
    }

    /// Calls `cusolverDnSpotrf`.
    #[inline]
    pub unsafe fn cusolverDnSpotrf(
        &self,
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        work: *mut f32,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnSpotrf)(handle, uplo, n, a, lda, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnSpotrf", status)
    }

    /// Calls `cusolverDnDpotrf`.
    #[inline]
    pub unsafe fn cusolverDnDpotrf(
        &self,
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        work: *mut f64,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnDpotrf)(handle, uplo, n, a, lda, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnDpotrf", status)
    }

    /// Calls `cusolverDnSpotrfBatched`.
    #[inline]
    pub unsafe fn cusolverDnSpotrfBatched(
        &self,
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut *mut f32,
        lda: c_int,
        info: *mut c_int,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnSpotrfBatched)(handle, uplo, n, a, lda, info, count) };
        CallError::check(Self::LIBRARY, "cusolverDnSpotrfBatched", status)
    }

    /// Calls `cusolverDnDpotrfBatched`.
    #[inline]
    pub unsafe fn cusolverDnDpotrfBatched(
        &self,
        handle: cusolverDnHandle_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut *mut f64,
        lda: c_int,
        info: *mut c_int,
        count: c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnDpotrfBatched)(handle, uplo, n, a, lda, info, count) };
        CallError::check(Self::LIBRARY, "cusolverDnDpotrfBatched", status)
    }

    /// Calls `cusolverDnSsyevd_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnSsyevd_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *const f32,
        lda: c_int,
        w: *const f32,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnSsyevd_bufferSize)(handle, jobz, uplo, n, a, lda, w, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnSsyevd_bufferSize", status)
    }

    /// Calls `cusolverDnDsyevd_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnDsyevd_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *const f64,
        lda: c_int,
        w: *const f64,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnDsyevd_bufferSize)(handle, jobz, uplo, n, a, lda, w, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnDsyevd_bufferSize", status)
    }

    /// Calls `cusolverDnSsyevd`.
    #[inline]
    pub unsafe fn cusolverDnSsyevd(
        &self,
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        w: *mut f32,
        work: *mut f32,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnSsyevd)(handle, jobz, uplo, n, a, lda, w, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnSsyevd", status)
    }

    /// Calls `cusolverDnDsyevd`.
    #[inline]
    pub unsafe fn cusolverDnDsyevd(
        &self,
        handle: cusolverDnHandle_t,
        jobz: cusolverEigMode_t,
        uplo: cublasFillMode_t,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        w: *mut f64,
        work: *mut f64,
        lwork: c_int,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status =
            unsafe { (self.cusolverDnDsyevd)(handle, jobz, uplo, n, a, lda, w, work, lwork, info) };
        CallError::check(Self::LIBRARY, "cusolverDnDsyevd", status)
    }

    /// Calls `cusolverDnSgesvd_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnSgesvd_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnSgesvd_bufferSize)(handle, m, n, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnSgesvd_bufferSize", status)
    }

    /// Calls `cusolverDnDgesvd_bufferSize`.
    #[inline]
    pub unsafe fn cusolverDnDgesvd_bufferSize(
        &self,
        handle: cusolverDnHandle_t,
        m: c_int,
        n: c_int,
        lwork: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe { (self.cusolverDnDgesvd_bufferSize)(handle, m, n, lwork) };
        CallError::check(Self::LIBRARY, "cusolverDnDgesvd_bufferSize", status)
    }

    /// Calls `cusolverDnSgesvd`.
    #[inline]
    pub unsafe fn cusolverDnSgesvd(
        &self,
        handle: cusolverDnHandle_t,
        jobu: c_schar,
        jobvt: c_schar,
        m: c_int,
        n: c_int,
        a: *mut f32,
        lda: c_int,
        s: *mut f32,
        u: *mut f32,
        ldu: c_int,
        vt: *mut f32,
        ldvt: c_int,
        work: *mut f32,
        lwork: c_int,
        rwork: *mut f32,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cusolverDnSgesvd)(
                handle, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, rwork, info,
            )
        };
        CallError::check(Self::LIBRARY, "cusolverDnSgesvd", status)
    }

    /// Calls `cusolverDnDgesvd`.
    #[inline]
    pub unsafe fn cusolverDnDgesvd(
        &self,
        handle: cusolverDnHandle_t,
        jobu: c_schar,
        jobvt: c_schar,
        m: c_int,
        n: c_int,
        a: *mut f64,
        lda: c_int,
        s: *mut f64,
        u: *mut f64,
        ldu: c_int,
        vt: *mut f64,
        ldvt: c_int,
        work: *mut f64,
        lwork: c_int,
        rwork: *mut f64,
        info: *mut c_int,
    ) -> Result<(), CallError> {
        // SAFETY: the caller keeps the entry point's contract.
        let status = unsafe {
            (self.cusolverDnDgesvd)(
                handle, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, rwork, info,
            )
        };
        CallError::check(Self::LIBRARY, "cusolverDnDgesvd", status)
    }
}

impl Api for Cusolver {
    const LIBRARY: Library = Library::Cusolver;

    fn resolve(library: &Opened) -> Result<Self, Unavailable> {
        // SAFETY: each field has its symbol's C signature, as checked below.
        unsafe {
            Ok(Self {
                cusolverGetVersion: library.function("cusolverGetVersion")?,
                cusolverDnCreate: library.function("cusolverDnCreate")?,
                cusolverDnDestroy: library.function("cusolverDnDestroy")?,
                cusolverDnSetStream: library.function("cusolverDnSetStream")?,
                cusolverDnSgeqrf_bufferSize: library.function("cusolverDnSgeqrf_bufferSize")?,
                cusolverDnDgeqrf_bufferSize: library.function("cusolverDnDgeqrf_bufferSize")?,
                cusolverDnSgeqrf: library.function("cusolverDnSgeqrf")?,
                cusolverDnDgeqrf: library.function("cusolverDnDgeqrf")?,
                cusolverDnSorgqr_bufferSize: library.function("cusolverDnSorgqr_bufferSize")?,
                cusolverDnDorgqr_bufferSize: library.function("cusolverDnDorgqr_bufferSize")?,
                cusolverDnSorgqr: library.function("cusolverDnSorgqr")?,
                cusolverDnDorgqr: library.function("cusolverDnDorgqr")?,
                cusolverDnSormqr_bufferSize: library.function("cusolverDnSormqr_bufferSize")?,
                cusolverDnDormqr_bufferSize: library.function("cusolverDnDormqr_bufferSize")?,
                cusolverDnSormqr: library.function("cusolverDnSormqr")?,
                cusolverDnDormqr: library.function("cusolverDnDormqr")?,
                cusolverDnSgetrf_bufferSize: library.function("cusolverDnSgetrf_bufferSize")?,
                cusolverDnDgetrf_bufferSize: library.function("cusolverDnDgetrf_bufferSize")?,
                cusolverDnSgetrf: library.function("cusolverDnSgetrf")?,
                cusolverDnDgetrf: library.function("cusolverDnDgetrf")?,
                cusolverDnSpotrf_bufferSize: library.function("cusolverDnSpotrf_bufferSize")?,
                cusolverDnDpotrf_bufferSize: library.function("cusolverDnDpotrf_bufferSize")?,
                cusolverDnSpotrf: library.function("cusolverDnSpotrf")?,
                cusolverDnDpotrf: library.function("cusolverDnDpotrf")?,
                cusolverDnSpotrfBatched: library.function("cusolverDnSpotrfBatched")?,
                cusolverDnDpotrfBatched: library.function("cusolverDnDpotrfBatched")?,
                cusolverDnSsyevd_bufferSize: library.function("cusolverDnSsyevd_bufferSize")?,
                cusolverDnDsyevd_bufferSize: library.function("cusolverDnDsyevd_bufferSize")?,
                cusolverDnSsyevd: library.function("cusolverDnSsyevd")?,
                cusolverDnDsyevd: library.function("cusolverDnDsyevd")?,
                cusolverDnSgesvd_bufferSize: library.function("cusolverDnSgesvd_bufferSize")?,
                cusolverDnDgesvd_bufferSize: library.function("cusolverDnDgesvd_bufferSize")?,
                cusolverDnSgesvd: library.function("cusolverDnSgesvd")?,
                cusolverDnDgesvd: library.function("cusolverDnDgesvd")?,
            })
        }
    }
}

/// Fails to compile where the table disagrees with cudarc's reading of NVIDIA's headers.
#[cfg(check_signatures)]
mod signatures {
    use std::ffi::*;

    use cudarc::cusolver::sys::*;

    const _: unsafe fn(*mut c_int) -> cusolverStatus_t = cusolverGetVersion;
    const _: unsafe fn(*mut cusolverDnHandle_t) -> cusolverStatus_t = cusolverDnCreate;
    const _: unsafe fn(cusolverDnHandle_t) -> cusolverStatus_t = cusolverDnDestroy;
    const _: unsafe fn(cusolverDnHandle_t, cudaStream_t) -> cusolverStatus_t = cusolverDnSetStream;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSgeqrf_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDgeqrf_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSgeqrf;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDgeqrf;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSorgqr_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDorgqr_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *const f32,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSorgqr;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *const f64,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDorgqr;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *const f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSormqr_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *const f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDormqr_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSormqr;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasSideMode_t,
        cublasOperation_t,
        c_int,
        c_int,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDormqr;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSgetrf_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDgetrf_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSgetrf;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDgetrf;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSpotrf_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDpotrf_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSpotrf;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDpotrf;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut *mut f32,
        c_int,
        *mut c_int,
        c_int,
    ) -> cusolverStatus_t = cusolverDnSpotrfBatched;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cublasFillMode_t,
        c_int,
        *mut *mut f64,
        c_int,
        *mut c_int,
        c_int,
    ) -> cusolverStatus_t = cusolverDnDpotrfBatched;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *const f32,
        c_int,
        *const f32,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSsyevd_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *const f64,
        c_int,
        *const f64,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDsyevd_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut f32,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSsyevd;
    const _: unsafe fn(
        cusolverDnHandle_t,
        cusolverEigMode_t,
        cublasFillMode_t,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut f64,
        c_int,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDsyevd;
    const _: unsafe fn(cusolverDnHandle_t, c_int, c_int, *mut c_int) -> cusolverStatus_t =
        cusolverDnSgesvd_bufferSize;
    const _: unsafe fn(cusolverDnHandle_t, c_int, c_int, *mut c_int) -> cusolverStatus_t =
        cusolverDnDgesvd_bufferSize;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_schar,
        c_schar,
        c_int,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        c_int,
        *mut f32,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnSgesvd;
    const _: unsafe fn(
        cusolverDnHandle_t,
        c_schar,
        c_schar,
        c_int,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        c_int,
        *mut f64,
        *mut c_int,
    ) -> cusolverStatus_t = cusolverDnDgesvd;
}
