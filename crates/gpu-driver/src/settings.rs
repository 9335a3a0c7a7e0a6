//! The process's choices of device, threads and pooling. They are fixed at first use.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::OnceLock;
use std::{env, fmt};

use crate::cpu::simd::Level;
use crate::{Error, Result};

/// Which devices the process may use: the value of `GPU_ACCEL_DEVICE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// `auto`: the usable GPUs, or the CPU where there are none.
    #[default]
    Auto,
    /// `cpu`: the CPU, without looking for a GPU.
    Cpu,
    /// `cuda`: the usable GPUs. Everything that can run on one does, or fails.
    Cuda,
    /// `cuda:N`: like `cuda`, with that GPU as the only device.
    CudaDevice(u32),
}

impl DeviceChoice {
    /// The choice that is in force.
    #[inline]
    pub fn current() -> Result<Self> {
        Ok(active()?.device)
    }

    /// Whether falling back to the CPU is an error.
    pub fn requires_gpu(self) -> bool {
        matches!(self, Self::Cuda | Self::CudaDevice(_))
    }
}

const DEVICE: (&str, &str) = ("GPU_ACCEL_DEVICE", "auto, cpu, cuda or cuda:N");

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let choice = match text.to_ascii_lowercase().as_str() {
            "auto" => Some(Self::Auto),
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda),
            other => other.strip_prefix("cuda:").and_then(|n| n.parse().ok()).map(Self::CudaDevice),
        };
        choice.ok_or_else(|| Error::InvalidSetting {
            name: DEVICE.0,
            value: text.into(),
            expected: DEVICE.1,
        })
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda => f.write_str("cuda"),
            Self::CudaDevice(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

/// Choices made in code, which take the place of their environment variables.
///
/// ```standalone_crate
/// use gpu_driver::{Device, DeviceChoice, Settings};
///
/// Settings::default().device(DeviceChoice::Cpu).apply()?;
/// assert_eq!(Device::get(0)?, Device::cpu());
/// # Ok::<(), gpu_driver::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "settings do nothing until they are applied"]
pub struct Settings {
    device: Option<DeviceChoice>,
    threads: Option<NonZeroUsize>,
    local_rank: Option<u32>,
}

impl Settings {
    /// Overrides `GPU_ACCEL_DEVICE`.
    pub fn device(self, device: DeviceChoice) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Overrides `GPU_ACCEL_THREADS`, the cap on the CPU's threads.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// For one of several processes on a machine, numbered from 0. Its only device is GPU `rank` modulo the
    /// number of GPUs, or the next that is usable. A choice of `cpu` or `cuda:N` comes before this.
    pub fn local_rank(self, rank: u32) -> Self {
        Self { local_rank: Some(rank), ..self }
    }

    /// Puts the settings in force. It must come before any other use of the library.
    pub fn apply(self) -> Result<()> {
        ACTIVE.set(Ok(self.resolve()?)).map_err(|_| Error::SettingsInForce)
    }

    fn resolve(self) -> Result<Active> {
        let threads = ("GPU_ACCEL_THREADS", "a whole number from 1 up");
        let pool = ("GPU_ACCEL_POOL_MB", "a whole number of megabytes");
        let simd =
            ("GPU_ACCEL_SIMD", "portable, or one of avx2, avx512 and neon that this processor has");
        let device = match self.device {
            Some(device) => device,
            None => variable(DEVICE)?.unwrap_or_default(),
        };
        let threads = match self.threads {
            Some(threads) => Some(threads),
            None => variable(threads)?,
        };
        let pool_bytes =
            variable::<usize>(pool)?.map(|megabytes| megabytes.saturating_mul(1 << 20));
        Ok(Active {
            device,
            threads,
            local_rank: self.local_rank,
            pool_bytes,
            simd: variable(simd)?,
        })
    }
}

pub(crate) struct Active {
    pub device: DeviceChoice,
    pub threads: Option<NonZeroUsize>,
    pub local_rank: Option<u32>,
    pub pool_bytes: Option<usize>,
    pub simd: Option<Level>,
}

static ACTIVE: OnceLock<Result<Active>> = OnceLock::new();

#[inline]
pub(crate) fn active() -> Result<&'static Active> {
    ACTIVE.get_or_init(|| Settings::default().resolve()).as_ref().map_err(Error::clone)
}

/// Parses the variable `name`. `expected` describes its values, for the error. An empty variable
/// counts as unset, as it does in a shell.
fn variable<T: FromStr>((name, expected): (&'static str, &'static str)) -> Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    match value.trim() {
        "" => Ok(None),
        text => text.parse().map(Some).map_err(|_| Error::InvalidSetting { name, value, expected }),
    }
}
