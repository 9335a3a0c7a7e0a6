//! `gpu-accel info`: what would run where, and what to do about whatever is missing.

use std::io::Write;

use anyhow::Result;
use gpu_accel::driver::internal::{simd, threads};
use gpu_accel::driver::{self, Context, Device, DeviceChoice};
use gpu_accel::sys::{self, Library, Loaded, Unavailable, Version};
use serde_json::{Value, json};

/// A library's version and file, or why it cannot be used.
type LibraryStatus = Result<(Version, String), Unavailable>;

fn status<A>(library: Result<&Loaded<A>, Unavailable>) -> LibraryStatus {
    library.map(|loaded| (loaded.version(), loaded.path().display().to_string()))
}

/// Where a GPU is required and there is none, this prints its report and then fails.
pub fn run(json: bool, out: &mut impl Write) -> Result<()> {
    let libraries = [
        (Library::Driver, status(sys::driver())),
        (Library::Nvrtc, status(sys::nvrtc())),
        (Library::Cublas, status(sys::cublas())),
        (Library::Cusolver, status(sys::cusolver())),
        (Library::Cufft, status(sys::cufft())),
    ];
    let devices = Device::all();
    let usable = devices.as_deref().unwrap_or_default();
    if json {
        writeln!(out, "{}", as_json(usable, &libraries)?)?
    } else {
        print(usable, &libraries, out)?
    }
    devices?;
    Ok(())
}

/// Why each GPU that the driver sees is left out, where others are in use.
fn gpus_left_out(devices: &[Device]) -> Vec<driver::Error> {
    let seen =
        if devices.iter().any(Device::is_gpu) { Device::cuda_count().unwrap_or(0) } else { 0 };
    (0..seen).filter_map(|ordinal| Device::cuda(ordinal).err()).collect()
}

fn print(
    devices: &[Device],
    libraries: &[(Library, LibraryStatus)],
    out: &mut impl Write,
) -> Result<()> {
    writeln!(
        out,
        "gpu-accel {}, device choice: {}\n\nDevices",
        env!("CARGO_PKG_VERSION"),
        DeviceChoice::current()?
    )?;
    for (index, device) in devices.iter().enumerate() {
        writeln!(out, "  {index}  {device}  {}", device.name()?)?;
        if let Some(gpu) = device.gpu_properties() {
            let (major, minor) = gpu.compute_capability;
            writeln!(
                out,
                "     compute capability {major}.{minor}, {} multiprocessors",
                gpu.multiprocessors
            )?;
        }
        writeln!(out, "     {}", Context::new(device)?.memory_info()?)?;
    }
    if let Some(reason) = Device::why_no_gpu() {
        writeln!(out, "  No GPU is in use: {reason}")?;
    }
    for reason in gpus_left_out(devices) {
        writeln!(out, "  Left out: {reason}")?;
    }

    writeln!(
        out,
        "\nCPU\n  threads: {}, vector instructions: {}\n\nLibraries",
        threads::count(),
        simd::Level::current().name()
    )?;
    for (library, status) in libraries {
        match status {
            Ok((version, path)) => writeln!(out, "  {library:<12} {version}, from {path}")?,
            Err(reason) => writeln!(out, "  {library:<12} unusable: {reason}")?,
        }
    }
    Ok(())
}

fn as_json(devices: &[Device], libraries: &[(Library, LibraryStatus)]) -> Result<Value> {
    let device = |device: &Device| -> Result<Value> {
        let memory = Context::new(device)?.memory_info()?;
        let gpu = device.gpu_properties();
        Ok(json!({
            "device": device.to_string(),
            "name": device.name()?,
            "total_bytes": memory.total,
            "free_bytes": memory.free,
            "compute_capability": gpu.map(|gpu| gpu.compute_capability),
            "multiprocessors": gpu.map(|gpu| gpu.multiprocessors),
        }))
    };
    let library = |(library, status): &(Library, LibraryStatus)| match status {
        Ok((version, path)) => {
            json!({ "name": library.to_string(), "version": version.to_string(), "path": path })
        }
        Err(reason) => json!({ "name": library.to_string(), "error": reason.to_string() }),
    };
    Ok(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "device_choice": DeviceChoice::current()?.to_string(),
        "devices": devices.iter().map(device).collect::<Result<Vec<_>>>()?,
        "why_no_gpu": Device::why_no_gpu().map(|reason| reason.to_string()),
        "gpus_left_out": gpus_left_out(devices).iter().map(ToString::to_string).collect::<Vec<_>>(),
        "threads": threads::count(),
        "simd": simd::Level::current().name(),
        "libraries": libraries.iter().map(library).collect::<Vec<_>>(),
    }))
}
