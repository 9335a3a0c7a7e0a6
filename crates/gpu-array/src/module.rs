//! A device, as arrays see it.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use crate::backend::{Backend, Cpu, Cuda};
use crate::driver::{self, Context, Device, Stream, lock};
use crate::error::{ArrOgpuErr, Result};
use crate::solver::DnHandle;

/// A device with its stream and memory pool. It makes arrays, which then compute where they live.
///
/// Modules on one device are interchangeable.
///
/// ```
/// use gpu_array::{ArrOgpuModule, driver::Device};
///
/// let cpu = ArrOgpuModule::on(&Device::cpu())?;
/// assert_eq!(cpu.ones::<f32>(&[3])?.sum()?.item()?, 3.0);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArrOgpuModule(Result<&'static Site, driver::Error>);

/// The default device. If there is none to be had, as under `GPU_ACCEL_DEVICE=cuda` with no GPU,
/// each use of the module returns the reason.
impl Default for ArrOgpuModule {
    fn default() -> Self {
        Self(
            Device::get(0)
                .and_then(|device| Context::of(&device))
                .map(|context| Site::of(&context)),
        )
    }
}

impl ArrOgpuModule {
    /// The module of `device`.
    pub fn on(device: &Device) -> Result<Self> {
        Ok(Self(Ok(Site::of(&Context::of(device)?))))
    }

    /// The device that the module's arrays live on.
    pub fn device(&self) -> Result<&Device> {
        Ok(self.context()?.device())
    }

    /// The device's context. Arrays queue their work on its default stream.
    pub fn context(&self) -> Result<&Context> {
        Ok(&self.site()?.context)
    }

    /// Waits for all that arrays have queued, and reports any failure in it.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.site()?.stream().synchronize()?)
    }

    /// The handle that the module's products and factorisations share.
    #[doc(hidden)]
    pub fn solver(&self) -> Result<&'static DnHandle> {
        let site = self.site()?;
        if let Some(handle) = site.solver.get() {
            return Ok(handle);
        }
        let handle = DnHandle::on(&site.context)?;
        Ok(site.solver.get_or_init(|| handle))
    }

    pub(crate) fn site(&self) -> Result<&'static Site> {
        Ok(self.0.clone()?)
    }
}

/// What the arrays on one device share. There is one for each device, and it lasts for good, so that
/// an array refers to it without counting references.
pub(crate) struct Site {
    pub context: Context,
    pub backend: &'static dyn Backend,
    solver: OnceLock<DnHandle>,
    module: OnceLock<Arc<ArrOgpuModule>>,
}

impl Site {
    /// The one place where this layer chooses between devices.
    pub fn of(context: &Context) -> &'static Self {
        static SITES: Mutex<Vec<&Site>> = Mutex::new(Vec::new());
        let mut sites = lock(&SITES);
        if let Some(site) = sites.iter().find(|site| site.context == *context) {
            return site;
        }
        let backend: &dyn Backend = if context.device().is_gpu() { &Cuda } else { &Cpu };
        let site = Self {
            context: context.clone(),
            backend,
            solver: OnceLock::new(),
            module: OnceLock::new(),
        };
        let site = &*Box::leak(Box::new(site));
        sites.push(site);
        site
    }

    pub fn module(&'static self) -> &'static Arc<ArrOgpuModule> {
        self.module.get_or_init(|| Arc::new(ArrOgpuModule(Ok(self))))
    }

    pub fn stream(&self) -> &'static Stream {
        self.context.default_stream()
    }

    #[inline]
    pub fn expect_same(&self, other: &Self, operation: &'static str) -> Result<()> {
        if std::ptr::eq(self, other) {
            return Ok(());
        }
        let [left, right] = [self, other].map(|site| site.context.device().clone());
        Err(ArrOgpuErr::DifferentDevices { operation, left, right })
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.context.device())
    }
}

// Nothing in a site changes once it is set, so a panic can leave none of it half done.
impl std::panic::RefUnwindSafe for Site {}
