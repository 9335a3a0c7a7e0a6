//! A device's shared state: its default stream and its memory pool.

use std::cell::RefCell;
use std::fmt;
use std::sync::OnceLock;

use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::internal::ContextExt;
use crate::internal::Current;
use crate::memory::Pool;
use crate::{Device, Error, Result, Stream, settings};

/// Access to one device.
///
/// All contexts on a device are the same one, so buffers and streams pass freely between them. On a
/// GPU it is CUDA's primary context, which other CUDA libraries in the process share. It lasts until
/// the process ends.
///
/// ```
/// use gpu_driver::{Context, Device, DeviceBuffer};
///
/// let context = Context::new(&Device::get(0)?)?;
/// let buffer = DeviceBuffer::<f32>::zeros(&context, 1000)?;
/// assert_eq!(buffer.context(), &Context::current()?);
/// assert!(context.memory_info()?.in_use >= 4000);
/// # Ok::<(), gpu_driver::Error>(())
/// ```
#[derive(Clone)]
pub struct Context(&'static Shared);

pub(crate) struct Shared {
    device: Device,
    backend: &'static dyn Backend,
    pool: Pool,
    stream: OnceLock<Stream>,
}

thread_local! {
    static CURRENT: RefCell<Option<Context>> = const { RefCell::new(None) };
}

impl Context {
    /// The context of `device`, which also becomes this thread's [`current`](Self::current) one.
    pub fn new(device: &Device) -> Result<Self> {
        let context = Self::of(device)?;
        CURRENT.set(Some(context.clone()));
        Ok(context)
    }

    /// The context last made by [`new`](Self::new) on this thread, else the default device's.
    pub fn current() -> Result<Self> {
        match CURRENT.with_borrow(Clone::clone) {
            Some(context) => Ok(context),
            None => Self::of(&Device::get(0)?),
        }
    }

    pub(crate) fn cpu() -> Self {
        static CPU: OnceLock<Context> = OnceLock::new();
        let start = || {
            crate::cpu::fork::register_handlers();
            Self::leak(Device::cpu(), &Cpu, Pool::for_cpu(), Cpu::STREAM)
        };
        CPU.get_or_init(start).clone()
    }

    /// Creates a device's context, which lives until the process ends.
    fn leak(
        device: Device,
        backend: &'static dyn Backend,
        pool: Pool,
        stream: crate::backend::Handle,
    ) -> Self {
        let context =
            Self(Box::leak(Box::new(Shared { device, backend, pool, stream: OnceLock::new() })));
        context.0.stream.get_or_init(|| Stream::adopt(&context, stream));
        context
    }

    /// The device.
    #[inline]
    pub fn device(&self) -> &'static Device {
        &self.0.device
    }

    /// The stream that copies, arrays and new solver handles use.
    #[inline]
    pub fn default_stream(&self) -> &'static Stream {
        self.0.stream.wait()
    }

    /// Waits for the work on all of the device's streams, and reports any failure in it.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    /// Makes this the calling thread's CUDA context, as raw CUDA calls need. Our own calls do not need
    /// it, and leave the thread's context as they found it.
    pub fn bind(&self) -> Result<()> {
        if let Some(current) = self.enter()? {
            current.keep();
        }
        Ok(())
    }

    /// How much memory the device has, and how much of it this library holds.
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let (free, total) = self.backend().capacity()?.unzip();
        let pool = self.pool();
        Ok(MemoryInfo {
            total,
            free,
            in_use: pool.in_use(),
            peak_in_use: pool.peak(),
            pooled: pool.idle_bytes(),
        })
    }

    /// Gives the freed memory that is kept for reuse back to the system.
    pub fn trim_pool(&self) {
        self.pool().trim(self);
    }

    #[inline]
    pub(crate) fn backend(&self) -> &'static dyn Backend {
        self.0.backend
    }

    #[inline]
    pub(crate) fn pool(&self) -> &'static Pool {
        &self.0.pool
    }
}

impl ContextExt for Context {
    fn of(device: &Device) -> Result<Self> {
        settings::active()?;
        let Some(gpu) = device.0 else { return Ok(Self::cpu()) };
        if let Some(context) = gpu.context.get() {
            return Ok(context.clone());
        }
        let stream = gpu.create_stream()?;
        let mut unused = Some(stream);
        let context = gpu.context.get_or_init(|| {
            unused = None;
            Self::leak(device.clone(), gpu, Pool::for_gpu(gpu.properties.memory_bytes), stream)
        });
        if let Some(stream) = unused {
            // SAFETY: another thread made the context first, so nothing else knows this stream.
            unsafe { gpu.destroy_stream(stream) };
        }
        Ok(context.clone())
    }

    fn enter(&self) -> Result<Option<Current>> {
        self.device().0.map(|gpu| gpu.make_current()).transpose()
    }

    #[inline]
    fn check_same_device(&self, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::WrongDevice { expected: self.device().clone(), found: other.device().clone() })
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({})", self.device())
    }
}

/// A device's memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// All that the device has. For the CPU it is known on Linux only.
    pub total: Option<u64>,
    /// What no program holds. For the CPU it is known on Linux only.
    pub free: Option<u64>,
    /// What live buffers hold.
    pub in_use: usize,
    /// The most that live buffers have held at once.
    pub peak_in_use: usize,
    /// What was freed and is kept for reuse.
    pub pooled: usize,
}

impl fmt::Display for MemoryInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        if let Some((free, total)) = self.free.zip(self.total) {
            write!(f, "{:.0} MiB free of {:.0} MiB; ", mib(free), mib(total))?;
        }
        write!(
            f,
            "{:.1} MiB in use here, {:.1} MiB pooled",
            mib(self.in_use as u64),
            mib(self.pooled as u64)
        )
    }
}
