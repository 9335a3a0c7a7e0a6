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

/// A GPU's name, architecture and size.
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
    /// The pinned staging buffers that no copy is using.
    pub(super) idle_staging: Mutex<Vec<Staging>>,
    pub(super) kernels: Mutex<Kernels>,
}

/// For each GPU that the driver sees, the result of opening it, once that has been tried.
type GpuSlots = [OnceLock<Result<Gpu>>];

static GPU_SLOTS: OnceLock<Result<Box<GpuSlots>>> = OnceLock::new();

/// Whether the process has opened a GPU already, which is slow the first time. This call opens none.
pub fn has_opened_a_gpu() -> bool {
    let is_open = |slot: &OnceLock<Result<Gpu>>| matches!(slot.get(), Some(Ok(_)));
    matches!(GPU_SLOTS.get(), Some(Ok(gpu_slots)) if gpu_slots.iter().any(is_open))
}

fn gpu_slots() -> Result<&'static GpuSlots> {
    let count_gpus = || {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { sys::driver()?.cuDeviceGetCount(&mut count) }?;
        sys::nvrtc()?;
        sys::find_solvers()?;
        Ok((0..count).map(|_| OnceLock::new()).collect())
    };
    GPU_SLOTS.get_or_init(count_gpus).as_deref().map_err(Error::clone)
}

/// How many GPUs the driver sees, usable or not.
pub(crate) fn gpu_count() -> Result<u32> {
    Ok(gpu_slots()?.len() as u32)
}

pub(crate) fn usable_gpu(ordinal: u32) -> Result<&'static Gpu> {
    let gpu_slots = gpu_slots()?;
    let slot = gpu_slots
        .get(ordinal as usize)
        .ok_or(Error::NoSuchGpu { ordinal, count: gpu_slots.len() as u32 })?;
    slot.get_or_init(|| Gpu::open(ordinal)).as_ref().map_err(Error::clone)
}

impl Gpu {
    fn open(ordinal: u32) -> Result<Self> {
        let driver: &Driver = sys::driver()?;
        let mut device = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { driver.cuDeviceGet(&mut device, ordinal as c_int) }?;
        let properties = describe(driver, device, ordinal)?;
        let name = properties.name.clone();
        // Older GPUs lack the byte dot products (`dp4a`) that search uses, and atomic addition of
        // `f64`.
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
            idle_staging: Mutex::default(),
            kernels: Mutex::default(),
        };
        if let Err(error) = kernel::load_trial_kernel(&gpu) {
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
    let mut name = [0u8; 256];
    let mut memory_bytes = 0;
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
