//! The tests' handle on the emulator that the product has loaded.
//!
//! A test binary links its own, idle copy of this crate, so everything here goes through symbols
//! looked up in the shared library. `cuda/api/control.rs` is the other end.

use std::path::Path;

use libloading::Library;

use crate::Counters;
use crate::install::DRIVER;

/// The device number that asks for totals.
pub(crate) const ALL_DEVICES: usize = usize::MAX;

/// Reads the emulator's counters and injects failures. Both are shared by the whole process.
#[derive(Clone, Copy, Debug)]
pub struct Control {
    counters: extern "C" fn(usize) -> Counters,
    fail_allocations: extern "C" fn(u64, u64),
    injected_failures: extern "C" fn() -> u64,
}

impl Control {
    /// Attaches to the driver in `GPU_ACCEL_CUDA_PATH`, or returns `None` if that is not the
    /// emulator.
    pub fn attach() -> Option<Self> {
        let folders = std::env::var_os("GPU_ACCEL_CUDA_PATH")?;
        let driver = std::env::split_paths(&folders)
            .filter(|folder| !folder.as_os_str().is_empty())
            .map(|folder| folder.join(DRIVER))
            .find(|driver| driver.exists())?;
        Self::open(&driver)
    }

    fn open(driver: &Path) -> Option<Self> {
        // SAFETY: The user named this library as the CUDA driver, which the product loads too.
        // Only the emulator has these symbols, with these types, and it is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(driver).ok()?));
            Some(Self {
                counters: *library.get("gpu_emulator_counters").ok()?,
                fail_allocations: *library.get("gpu_emulator_fail_allocations").ok()?,
                injected_failures: *library.get("gpu_emulator_injected_failures").ok()?,
            })
        }
    }

    /// The totals over all devices, with what belongs to none.
    pub fn counters(&self) -> Counters {
        (self.counters)(ALL_DEVICES)
    }

    /// The counters of the device with this ordinal: all zero if there is no such device.
    pub fn device_counters(&self, ordinal: usize) -> Counters {
        (self.counters)(ordinal)
    }

    /// Lets the next `after` allocations succeed, then fails `count` as out of memory.
    ///
    /// Device memory, pinned memory and cuBLAS and cuSOLVER handles all count as allocations. This
    /// replaces any earlier request, and sets [`Self::injected_failures`] to zero.
    pub fn fail_allocations(&self, after: u64, count: u64) {
        (self.fail_allocations)(after, count);
    }

    /// How many allocations the latest [`Self::fail_allocations`] has failed.
    pub fn injected_failures(&self) -> u64 {
        (self.injected_failures)()
    }

    /// Stops failing allocations, and returns how many were failed.
    pub fn clear_failures(&self) -> u64 {
        let injected = self.injected_failures();
        self.fail_allocations(0, 0);
        injected
    }
}
