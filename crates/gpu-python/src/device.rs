//! Devices, and what `show_config` tells of them.

use gpu_accel::array::ArrOgpuModule;
use gpu_accel::driver::{self, internal::threads};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{Error, Result, value_error};
use crate::interpreter::detach;

/// Where an array lives: `Device("cpu")`, `Device("cuda")` or `Device("cuda:1")`.
///
/// Wherever a device is asked for, its name will do.
#[pyclass(module = "gpu_accel", frozen, eq, hash, str)]
#[derive(Clone, PartialEq)]
pub struct Device(pub driver::Device);

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.ordinal().hash(state);
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl FromPyObject<'_, '_> for Device {
    type Error = Error;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        if let Ok(device) = object.cast::<Self>() {
            return Ok(device.get().clone());
        }
        match object.cast::<PyString>() {
            Ok(name) => Self::new(name.to_str()?),
            Err(_) => {
                Err(value_error(format!("{} is not a device, or the name of one", object.repr()?)))
            }
        }
    }
}

#[pymethods]
impl Device {
    #[new]
    fn new(name: &str) -> Result<Self> {
        let ordinal = match name {
            "cpu" => return Ok(Self(driver::Device::cpu())),
            "cuda" => Some(0),
            _ => name.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()),
        };
        let unknown =
            || value_error(format!("{name:?} is not a device: expected cpu, cuda or cuda:N"));
        Ok(Self(driver::Device::cuda(ordinal.ok_or_else(unknown)?)?))
    }

    /// The product's name.
    #[getter]
    fn name(&self) -> Result<String> {
        Ok(self.0.name()?)
    }

    /// CUDA's number for a GPU, or None for the CPU.
    #[getter]
    pub fn ordinal(&self) -> Option<u32> {
        self.0.gpu_properties().map(|gpu| gpu.ordinal)
    }

    /// The bytes that arrays hold on it now, and the most that they have held.
    fn memory_in_use(&self) -> Result<(usize, usize)> {
        let memory = self.module()?.context()?.memory_info()?;
        Ok((memory.in_use, memory.peak_in_use))
    }

    /// Waits for all the work that is queued on it.
    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        detach(py, || Ok(self.module()?.synchronize()?))
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.to_string(),)
    }

    fn __repr__(&self) -> String {
        format!("Device('{self}')")
    }
}

impl Device {
    pub fn module(&self) -> Result<ArrOgpuModule> {
        Ok(ArrOgpuModule::on(&self.0)?)
    }
}

/// That of `device`, or else of the default one.
pub fn module(device: Option<&Device>) -> Result<ArrOgpuModule> {
    device.map_or_else(|| Ok(ArrOgpuModule::default()), Device::module)
}

/// The usable GPUs, or the CPU where there are none. The first is the default.
#[pyfunction]
fn devices(py: Python<'_>) -> Result<Vec<Device>> {
    Ok(detach(py, driver::Device::all)?.into_iter().map(Device).collect())
}

/// The CPU's threads and instruction set, and why no GPU is usable if none is.
#[pyfunction]
fn configuration() -> (usize, &'static str, Option<String>) {
    let reason = driver::Device::why_no_gpu().map(|reason| reason.to_string());
    (threads::count(), driver::internal::simd::Level::current().name(), reason)
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(configuration, module)?)
}
