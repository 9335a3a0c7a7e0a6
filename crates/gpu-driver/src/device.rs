//! The devices, and the rules that choose among them.

use std::fmt;

use crate::cuda::{self, Gpu};
use crate::{DeviceChoice, Error, GpuProperties, Result, cpu, settings};

/// Reads the settings and looks for a GPU, so that a failure shows now and not at first use.
///
/// Calling it is optional. Finding no GPU is an error only under `GPU_ACCEL_DEVICE=cuda`.
pub fn init() -> Result<()> {
    Device::get(0).map(drop)
}

/// The CPU, or one NVIDIA GPU. It displays as `cpu` or `cuda:N`.
///
/// ```
/// use gpu_driver::Device;
///
/// for device in Device::all()? {
///     println!("{device}: {}", device.name()?);
/// }
/// if let Some(reason) = Device::why_no_gpu() {
///     println!("no GPU is used: {reason}");
///     assert_eq!(Device::get(0)?, Device::cpu());
/// }
/// # Ok::<(), gpu_driver::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(pub(crate) Option<&'static Gpu>);

impl Device {
    /// The CPU, which is always there.
    pub fn cpu() -> Self {
        Self(None)
    }

    /// The GPU that CUDA numbers `ordinal`, or the reason that it cannot be used.
    pub fn cuda(ordinal: u32) -> Result<Self> {
        let choice = DeviceChoice::current()?;
        if choice == DeviceChoice::Cpu
            || matches!(choice, DeviceChoice::CudaDevice(only) if only != ordinal)
        {
            return Err(Error::Hidden { choice, hidden: format!("GPU {ordinal}") });
        }
        Ok(Self(Some(cuda::usable_gpu(ordinal)?)))
    }

    /// How many GPUs CUDA sees, whether or not [`cuda`](Self::cuda) would give them.
    pub fn cuda_count() -> Result<u32> {
        cuda::gpu_count()
    }

    /// Entry `index` of [`all`](Self::all). Device 0 is the default device.
    pub fn get(index: u32) -> Result<Self> {
        let found = Self::first(index as usize + 1)?;
        found
            .get(index as usize)
            .cloned()
            .ok_or(Error::NoSuchDevice { index, count: found.len() as u32 })
    }

    /// The length of [`all`](Self::all), which is at least 1.
    pub fn count() -> Result<u32> {
        Ok(Self::all()?.len() as u32)
    }

    /// The usable GPUs, or the CPU alone where there are none.
    pub fn all() -> Result<Vec<Self>> {
        Self::first(usize::MAX)
    }

    /// Why no GPU is usable, and how to fix that; `None` if one is.
    pub fn why_no_gpu() -> Option<Error> {
        Self::first_gpus(1).err()
    }

    fn first(limit: usize) -> Result<Vec<Self>> {
        let choice = DeviceChoice::current()?;
        match Self::first_gpus(limit) {
            Err(_) if !choice.requires_gpu() => Ok(vec![Self::cpu()]),
            gpus => gpus,
        }
    }

    /// Trying a GPU creates its context, which takes time and memory, so this stops at `limit`.
    fn first_gpus(limit: usize) -> Result<Vec<Self>> {
        let count = match DeviceChoice::current()? {
            choice @ DeviceChoice::Cpu => {
                return Err(Error::Hidden { choice, hidden: "every GPU".into() });
            }
            DeviceChoice::CudaDevice(only) => return Ok(vec![Self::cuda(only)?]),
            DeviceChoice::Auto | DeviceChoice::Cuda => cuda::gpu_count()?,
        };
        let (first, limit) = match settings::active()?.local_rank {
            Some(rank) => (rank % count.max(1), 1),
            None => (0, limit),
        };
        let ordinals = (first..count).chain(0..first);
        let usable: Vec<_> = ordinals.flat_map(Self::cuda).take(limit).collect();
        if usable.is_empty() { Ok(vec![Self::cuda(0)?]) } else { Ok(usable) }
    }

    /// The product's name, such as `NVIDIA H100 80GB HBM3` or `CPU (AMD EPYC)`.
    pub fn name(&self) -> Result<String> {
        Ok(self.gpu_properties().map_or_else(cpu::name, |gpu| gpu.name.clone()))
    }

    /// Whether this is a GPU.
    #[inline]
    pub fn is_gpu(&self) -> bool {
        self.0.is_some()
    }

    /// The GPU's properties; `None` for the CPU.
    #[inline]
    pub fn gpu_properties(&self) -> Option<&GpuProperties> {
        self.0.map(|gpu| &gpu.properties)
    }

    fn ordinal(&self) -> Option<u32> {
        self.gpu_properties().map(|gpu| gpu.ordinal)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.ordinal() == other.ordinal()
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ordinal().map_or(DeviceChoice::Cpu, DeviceChoice::CudaDevice).fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
