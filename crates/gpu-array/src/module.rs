//! A device, as arrays see it.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use crate::driver::internal::ContextExt;
use crate::driver::internal::lock;
use crate::driver::{self, Context, Device, DeviceSlice, Stream};
use crate::error::{ArrOgpuErr, Result};
use crate::internal::ModuleExt;
use crate::kernels::{Backend, Cpu, Cuda};
use crate::solver::DnHandle;
use crate::solver::internal::HandleExt;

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
pub struct ArrOgpuModule(Result<&'static DeviceState, driver::Error>);

/// The default device. If there is none, as under `GPU_ACCEL_DEVICE=cuda` with no GPU, each use of
/// the module returns the reason.
impl Default for ArrOgpuModule {
    fn default() -> Self {
        Self(
            Device::get(0)
                .and_then(|device| Context::of(&device))
                .map(|context| DeviceState::of(&context)),
        )
    }
}

impl ArrOgpuModule {
    /// The module of `device`.
    pub fn on(device: &Device) -> Result<Self> {
        Ok(Self(Ok(DeviceState::of(&Context::of(device)?))))
    }

    /// The device that the module's arrays live on.
    pub fn device(&self) -> Result<&Device> {
        Ok(self.context()?.device())
    }

    /// The device's context. Arrays queue their work on its default stream.
    pub fn context(&self) -> Result<&Context> {
        Ok(&self.state()?.context)
    }

    /// Waits for all that arrays have queued, and reports any failure in it.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.state()?.stream().synchronize()?)
    }

    pub(crate) fn state(&self) -> Result<&'static DeviceState> {
        Ok(self.0.clone()?)
    }
}

impl ModuleExt for ArrOgpuModule {
    fn solver(&self) -> Result<&'static DnHandle> {
        self.state()?.solver()
    }
}

/// What the arrays on one device share. There is one for each device, and it is never freed, so
/// that an array can refer to it without a reference count.
pub(crate) struct DeviceState {
    pub context: Context,
    pub backend: &'static dyn Backend,
    solver: OnceLock<DnHandle>,
    module: OnceLock<Arc<ArrOgpuModule>>,
}

impl DeviceState {
    /// The one place where this layer chooses between devices.
    pub fn of(context: &Context) -> &'static Self {
        static CPU: OnceLock<DeviceState> = OnceLock::new();
        static GPUS: Mutex<Vec<&DeviceState>> = Mutex::new(Vec::new());
        // The CPU takes no lock, which a forked child could find held.
        if !context.device().is_gpu() {
            return CPU.get_or_init(|| Self::new(context, &Cpu));
        }
        let mut gpus = lock(&GPUS);
        if let Some(state) = gpus.iter().find(|state| state.context == *context) {
            return state;
        }
        let state = &*Box::leak(Box::new(Self::new(context, &Cuda)));
        gpus.push(state);
        state
    }

    fn new(context: &Context, backend: &'static dyn Backend) -> Self {
        Self { context: context.clone(), backend, solver: OnceLock::new(), module: OnceLock::new() }
    }

    pub fn cpu() -> &'static Self {
        Self::of(DeviceSlice::<u8>::from(&[][..]).context())
    }

    #[inline]
    pub fn is_gpu(&self) -> bool {
        self.context.device().is_gpu()
    }

    pub fn solver(&self) -> Result<&DnHandle> {
        Ok(self.solver.get_or_init(|| DnHandle::lazy(&self.context)))
    }

    pub fn module(&'static self) -> &'static Arc<ArrOgpuModule> {
        self.module.get_or_init(|| Arc::new(ArrOgpuModule(Ok(self))))
    }

    pub fn stream(&self) -> &'static Stream {
        self.context.default_stream()
    }

    #[inline]
    pub fn check_same_device(&self, other: &Self, operation: &'static str) -> Result<()> {
        if std::ptr::eq(self, other) {
            return Ok(());
        }
        let [left, right] = [self, other].map(|state| state.context.device().clone());
        Err(ArrOgpuErr::DifferentDevices { operation, left, right })
    }
}

impl fmt::Debug for DeviceState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.context.device())
    }
}

// Nothing here changes once it is set, so a panic can leave none of it half done.
impl std::panic::RefUnwindSafe for DeviceState {}
