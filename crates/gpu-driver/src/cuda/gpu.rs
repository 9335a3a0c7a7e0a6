//! Decides whether a GPU is usable, once, when it is first asked for.
//!
//! Usable means that it accepts a kernel from our compiler, and that cuBLAS and cuSOLVER are installed with
//! the libraries that they need. Whatever lives on such a GPU is computed there, with no fallback half way.

use std::ffi::{CStr, c_int};
use std::sync::{Mutex, OnceLock};

use super::kernel::{self, Kernels};
use super::staging::Staging;
use crate::backend::Handle;
use crate::sys::types::driver::{CUdevice, CUdevice_attribute as Attribute};
use crate::sys::{self, Driver};
use crate::{Context, Error, Result};

/// What a GPU is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuProperties {
    /// Its number among the GPUs that CUDA sees.
    pub ordinal: u32,
    /// The product's name.
    pub name: String,
    /// Its architecture: `(9, 0)` for an H100.
    pub compute_capability: (u32, u32),
    /// Its streaming multiprocessors.
    pub multiprocessors: u32,
    /// All of its memory.
    pub memory_bytes: usize,
}

pub(crate) struct Gpu {
    pub properties: GpuProperties,
    pub context: OnceLock<Context>,
    pub(super) driver: &'static Driver,
    /// The primary context.
    pub(super) raw: Handle,
    /// Those that no copy is using.
    pub(super) stagings: Mutex<Vec<Staging>>,
    pub(super) kernels: Mutex<Kernels>,
}

type Verdicts = [OnceLock<Result<Gpu>>];

static VERDICTS: OnceLock<Result<Box<Verdicts>>> = OnceLock::new();

pub(crate) fn has_opened_a_gpu() -> bool {
    let is_open = |verdict: &OnceLock<Result<Gpu>>| matches!(verdict.get(), Some(Ok(_)));
    matches!(VERDICTS.get(), Some(Ok(verdicts)) if verdicts.iter().any(is_open))
}

fn verdicts() -> Result<&'static Verdicts> {
    let survey = || {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { sys::driver()?.cuDeviceGetCount(&mut count) }?;
        sys::nvrtc()?;
        sys::find_solvers()?;
        Ok((0..count).map(|_| OnceLock::new()).collect())
    };
    VERDICTS.get_or_init(survey).as_deref().map_err(Error::clone)
}

/// How many GPUs the driver sees, usable or not.
pub(crate) fn gpu_count() -> Result<u32> {
    Ok(verdicts()?.len() as u32)
}

pub(crate) fn usable_gpu(ordinal: u32) -> Result<&'static Gpu> {
    let verdicts = verdicts()?;
    let verdict = verdicts
        .get(ordinal as usize)
        .ok_or(Error::NoSuchGpu { ordinal, count: verdicts.len() as u32 })?;
    verdict.get_or_init(|| Gpu::open(ordinal)).as_ref().map_err(Error::clone)
}

impl Gpu {
    fn open(ordinal: u32) -> Result<Self> {
        let driver: &Driver = sys::driver()?;
        let mut device = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { driver.cuDeviceGet(&mut device, ordinal as c_int) }?;
        let properties = describe(driver, device, ordinal)?;
        let name = properties.name.clone();
        // Older ones lack the products of bytes that search uses, and atomic sums of `f64`.
        if properties.compute_capability < (6, 1) {
            return Err(Error::OldGpu { ordinal, name, capability: properties.compute_capability });
        }
        let unusable =
            |source| Error::UnusableGpu { ordinal, name: name.clone(), source: Box::new(source) };

        let mut raw = std::ptr::null_mut();
        // SAFETY: the pointer is to a live handle, and the device is the driver's own.
        unsafe { driver.cuDevicePrimaryCtxRetain(&mut raw, device) }
            .map_err(|error| unusable(error.into()))?;
        let gpu = Self {
            properties,
            context: OnceLock::new(),
            driver,
            raw: Handle(raw.cast()),
            stagings: Mutex::default(),
            kernels: Mutex::default(),
        };
        if let Err(error) = kernel::try_one(&gpu) {
            // SAFETY: this balances the retain above, and the context is not used again.
            let _ = unsafe { driver.cuDevicePrimaryCtxRelease_v2(device) };
            return Err(unusable(error));
        }
        Ok(gpu)
    }
}

fn describe(driver: &Driver, device: CUdevice, ordinal: u32) -> Result<GpuProperties> {
    let attribute = |which| {
        let mut value = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { driver.cuDeviceGetAttribute(&mut value, which, device) }.map(|()| value as u32)
    };
    let (mut name, mut memory_bytes) = ([0u8; 256], 0);
    // SAFETY: the name's length is given, short of its last zero, and the size is a live integer.
    unsafe {
        driver.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device)?;
        driver.cuDeviceTotalMem_v2(&mut memory_bytes, device)?;
    }
    Ok(GpuProperties {
        ordinal,
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        compute_capability: (
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        memory_bytes,
    })
}
