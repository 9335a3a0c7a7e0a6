//! CUDA's calls go to the context that is current on their thread. Other libraries count on that too, so
//! ours is current only while we call.

use std::ops::Deref;
use std::ptr;

use super::Gpu;
use crate::Result;
use crate::sys::Driver;
use crate::sys::types::driver::CUcontext;

/// The driver, with one GPU current on this thread. Dropping it puts back what was current before.
#[derive(Debug)]
#[must_use = "the GPU is current only while this lives"]
pub struct Current {
    driver: &'static Driver,
    /// The context to restore: null if there was none, and `None` if this GPU's was current
    /// already.
    previous: Option<CUcontext>,
}

impl Gpu {
    #[inline]
    pub(crate) fn make_current(&self) -> Result<Current> {
        let driver = self.driver;
        let ours = self.raw.0.cast();
        let mut previous = ptr::null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { driver.cuCtxGetCurrent(&mut previous) }?;
        if previous == ours {
            return Ok(Current { driver, previous: None });
        }
        // SAFETY: the context is retained until the process ends.
        unsafe { driver.cuCtxSetCurrent(ours) }?;
        Ok(Current { driver, previous: Some(previous) })
    }
}

impl Current {
    /// Leaves the GPU current.
    pub(crate) fn keep(mut self) {
        self.previous = None;
    }
}

impl Deref for Current {
    type Target = Driver;

    #[inline]
    fn deref(&self) -> &Driver {
        self.driver
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: it is null, or was current on this thread; the raw pointer makes the guard `!Send`.
            let _ = unsafe { self.driver.cuCtxSetCurrent(previous) };
        }
    }
}
