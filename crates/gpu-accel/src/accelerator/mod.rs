//! One object for programs that hold ndarray arrays and candle tensors.

mod operations;
mod tensors;

use std::sync::{Arc, OnceLock};

use candle_core::{Device as CandleDevice, Error as CandleError, Result as CandleResult};

use crate::driver::internal::ContextExt;
use crate::driver::{self, Context, Device};

/// The kind of device that a [`GPUAccelerator`] computes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceType {
    /// The CPU.
    CPU,
    /// An NVIDIA GPU.
    CUDA,
}

/// Similarities, products and sums on ndarray's arrays, and conversions to candle's tensors.
///
/// Its devices are the usable GPUs, or the one CPU where there are none. A job too small to be worth
/// copying to a GPU stays on the CPU, unless `GPU_ACCEL_DEVICE=cuda` is set.
///
/// Without the `candle-cuda` feature, candle's devices and tensors are CPU ones, even while the
/// accelerator's own methods use a GPU.
///
/// ```
/// use gpu_accel::GPUAccelerator;
/// use gpu_accel::ndarray::array;
///
/// let scores = GPUAccelerator::global().cosine_similarity_batch(&array![1.0, 0.0], &array![[2.0, 0.0], [0.0, 5.0]])?;
/// assert_eq!(scores, array![1.0, 0.0]);
/// # Ok::<(), gpu_accel::candle_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GPUAccelerator {
    /// The devices, or why none is usable.
    devices: Result<Vec<Device>, Unusable>,
    /// One for each device, and never empty.
    candle_devices: Vec<CandleDevice>,
    current: usize,
}

/// Shared, because candle's errors cannot be cloned.
type Unusable = Arc<dyn std::error::Error + Send + Sync>;

/// If no device is usable, as under `GPU_ACCEL_DEVICE=cuda` with no GPU, each operation returns the reason.
impl Default for GPUAccelerator {
    fn default() -> Self {
        match find_devices() {
            Ok((devices, candle_devices)) => {
                Self { devices: Ok(devices), candle_devices, current: 0 }
            }
            Err(reason) => {
                Self { devices: Err(reason), candle_devices: vec![CandleDevice::Cpu], current: 0 }
            }
        }
    }
}

/// Our devices, and candle's for each.
fn find_devices() -> Result<(Vec<Device>, Vec<CandleDevice>), Unusable> {
    let devices = Device::all().map_err(|error| Arc::new(error) as Unusable)?;
    let candle_devices: CandleResult<Vec<_>> = devices.iter().map(candle_device).collect();
    let candle_devices = candle_devices.map_err(|error| Arc::new(error) as Unusable)?;
    Ok((devices, candle_devices))
}

fn candle_device(device: &Device) -> CandleResult<CandleDevice> {
    match device.gpu_properties() {
        Some(gpu) if cfg!(feature = "candle-cuda") => CandleDevice::new_cuda(gpu.ordinal as usize),
        _ => Ok(CandleDevice::Cpu),
    }
}

impl GPUAccelerator {
    /// The process's shared accelerator, made as by [`default`](Self::default) at first use.
    pub fn global() -> &'static Self {
        static GLOBAL: OnceLock<GPUAccelerator> = OnceLock::new();
        GLOBAL.get_or_init(Self::default)
    }

    /// An accelerator on the first device.
    pub fn new() -> CandleResult<Self> {
        let accelerator = Self::default();
        accelerator.current_device()?;
        Ok(accelerator)
    }

    /// What the accelerator's own methods compute on.
    pub fn device_type(&self) -> &DeviceType {
        if self.is_gpu_enabled() { &DeviceType::CUDA } else { &DeviceType::CPU }
    }

    /// Where its tensors are made: candle's CPU, unless the `candle-cuda` feature is on.
    pub fn device(&self) -> &CandleDevice {
        &self.candle_devices[self.current]
    }

    /// The candle device of each device: all candle's CPU, unless the `candle-cuda` feature is on.
    pub fn all_devices(&self) -> &[CandleDevice] {
        &self.candle_devices
    }

    /// Whether its devices are GPUs.
    pub fn is_gpu_enabled(&self) -> bool {
        self.current_device().is_ok_and(Device::is_gpu)
    }

    /// Whether it has more than one GPU.
    pub fn is_multi_gpu_available(&self) -> bool {
        self.device_count() > 1
    }

    /// The number of devices, which is at least 1.
    pub fn device_count(&self) -> usize {
        self.candle_devices.len()
    }

    /// Which device its methods use.
    pub fn current_device_index(&self) -> usize {
        self.current
    }

    /// Makes its methods use another device.
    pub fn switch_device(&mut self, device_index: usize) -> Result<(), String> {
        let count = self.devices.as_ref().map_err(ToString::to_string)?.len();
        if device_index >= count {
            return Err(format!("there is no device {device_index}: the count is {count}"));
        }
        self.current = device_index;
        Ok(())
    }

    /// The current device's memory, and this library's share of it, in words.
    pub fn memory_info(&self) -> String {
        let describe = |device: &Device| -> driver::Result<String> {
            Ok(format!("{}: {}", device.name()?, Context::of(device)?.memory_info()?))
        };
        match self.current_device() {
            Ok(device) => describe(device).unwrap_or_else(|error| error.to_string()),
            Err(reason) => reason.to_string(),
        }
    }

    fn current_device(&self) -> CandleResult<&Device> {
        match &self.devices {
            Ok(devices) => Ok(&devices[self.current]),
            Err(reason) => Err(wrap(reason.clone())),
        }
    }
}

/// One of our errors as candle's. This variant alone both shows its message and keeps it for downcasting.
fn wrap(error: impl std::error::Error + Send + Sync + 'static) -> CandleError {
    CandleError::Io(std::io::Error::other(error))
}
