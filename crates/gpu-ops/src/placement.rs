//! Where work on the host's data runs, and how the data gets there and back.
//!
//! This is the one place where the layer chooses between devices.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::array::ArrOgpuModule;
use crate::driver::cpu::{threads, zeroed_vec};
use crate::driver::{
    Context, Device, DeviceBuffer, DeviceChoice, DeviceSlice, DeviceSliceMut, Event,
};
use crate::error::Result;

// Round figures for ordinary hardware. They decide only where a job runs, and near the break-even
// point either choice costs about the same.
const CORE_FLOPS_PER_SECOND: f64 = 50e9;
const TRANSFER_BYTES_PER_SECOND: f64 = 10e9;
/// A GPU call's launches and its wait for the result.
const ROUND_TRIP_SECONDS: f64 = 100e-6;
/// The driver's start, and a context.
const OPENING_SECONDS: f64 = 0.7;
/// Opening cuBLAS, and compiling a job's kernels.
const FIRST_JOB_SECONDS: f64 = 0.8;
/// Jobs that would each save less than starting costs go to a GPU once they have missed this many times that.
/// So a short program never pays for the start, and a long one pays at most a quarter more for trying.
const PATIENCE: f64 = 4.0;

/// The microseconds that a started GPU would have saved so far, or [`STARTED`].
static MISSED: AtomicU64 = AtomicU64::new(0);
const STARTED: u64 = u64::MAX;

/// What a job on the host's data costs.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The `f32` values that would cross to a GPU and back.
    pub values: usize,
    /// Its arithmetic.
    pub flops: f64,
}

impl Work {
    /// Whether a GPU is required or worth it. A job that is neither does not even look for one.
    #[inline]
    pub(crate) fn wants_gpu(self) -> Result<bool> {
        Ok(DeviceChoice::current()?.requires_gpu() || self.repays_transfer())
    }

    #[inline]
    fn repays_transfer(self) -> bool {
        let transfer = ROUND_TRIP_SECONDS
            + (self.values as f64 * size_of::<f32>() as f64) / TRANSFER_BYTES_PER_SECOND;
        let one_core = self.flops / CORE_FLOPS_PER_SECOND;
        one_core > transfer && repays_start(one_core / threads::count() as f64 - transfer)
    }
}

/// Whether a job that a started GPU would do this many `seconds` sooner should go to one.
fn repays_start(seconds: f64) -> bool {
    if seconds <= 0.0 {
        return false;
    }
    let start = FIRST_JOB_SECONDS + if Device::has_opened_a_gpu() { 0.0 } else { OPENING_SECONDS };
    let add = |missed: u64| {
        let missed = missed.saturating_add((seconds * 1e6) as u64);
        if seconds > start || missed as f64 > PATIENCE * start * 1e6 { STARTED } else { missed }
    };
    let (Ok(before) | Err(before)) =
        MISSED.fetch_update(Relaxed, Relaxed, |missed| Some(add(missed)));
    add(before) == STARTED
}

/// The GPUs that a job should be split over: all of them if one is required or worth it, else none.
pub fn gpus_for(work: Work) -> Result<Vec<Context>> {
    if !Place::choose(0, work)?.is_gpu() {
        return Ok(Vec::new());
    }
    Device::all()?.iter().map(|device| Ok(Context::of(device)?)).collect()
}

/// Runs `work`, and gives the time that it took on the default stream of `context`.
pub(crate) fn timed<T>(
    context: &Context,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Duration)> {
    let (start, end) = (Event::new(context)?, Event::new(context)?);
    start.record(context.default_stream())?;
    let result = work()?;
    end.record(context.default_stream())?;
    end.synchronize()?;
    Ok((result, end.elapsed_since(&start)?))
}

/// The device that a job runs on.
pub(crate) struct Place(pub Context);

impl Place {
    /// Device `device_id` if it is required or worth it, and otherwise the CPU.
    pub fn choose(device_id: u32, work: Work) -> Result<Self> {
        let device = match DeviceChoice::current()? {
            choice if choice.requires_gpu() => Device::get(device_id)?,
            _ if work.repays_transfer() => Device::get(device_id).unwrap_or(Device::cpu()),
            _ => Device::cpu(),
        };
        Ok(Self(Context::of(&device)?))
    }

    pub fn is_gpu(&self) -> bool {
        self.0.device().is_gpu()
    }

    pub fn module(&self) -> Result<ArrOgpuModule> {
        Ok(ArrOgpuModule::on(self.0.device())?)
    }

    /// `values`, which are here already or on the host, as memory of this device.
    pub fn input<'a>(&self, values: impl Into<DeviceSlice<'a, f32>>) -> Result<Staged<'a>> {
        let values = values.into();
        Ok(match values.as_host().filter(|_| self.is_gpu()) {
            Some(host) => Staged::Uploaded(DeviceBuffer::from_slice(&self.0, host)?),
            None => Staged::Borrowed(values),
        })
    }

    /// Has `write` fill memory of this device, which ends up in `out`.
    pub fn output(
        &self,
        out: &mut [f32],
        write: impl FnOnce(DeviceSliceMut<'_, f32>) -> Result<()>,
    ) -> Result<()> {
        if !self.is_gpu() {
            return write(out.into());
        }
        let mut buffer = DeviceBuffer::scratch(&self.0, out.len())?;
        write(buffer.as_slice_mut())?;
        Ok(buffer.copy_to_host(out)?)
    }

    /// [`output`](Self::output) into a new vector.
    pub fn new_output(
        &self,
        len: usize,
        write: impl FnOnce(DeviceSliceMut<'_, f32>) -> Result<()>,
    ) -> Result<Vec<f32>> {
        let mut out = zeroed_vec(len)?;
        self.output(&mut out, write)?;
        Ok(out)
    }

    /// How many `f32` values one buffer of a job that goes piece by piece should hold.
    pub fn piece_len(&self) -> usize {
        const MOST: usize = 1 << 26;
        // A job has a handful of such buffers, and leaves the rest of the memory to its caller.
        self.0
            .device()
            .gpu_properties()
            .map_or(MOST, |gpu| (gpu.memory_bytes / 16 / size_of::<f32>()).clamp(1, MOST))
    }

    /// The bytes that may stay on a GPU between jobs: three quarters of what is free, once there is room
    /// for a job's buffers.
    pub fn room_to_keep(&self) -> Result<usize> {
        let memory = self.0.memory_info()?;
        let free = memory.free.unwrap_or(0) as usize + memory.pooled;
        Ok(free.saturating_sub(8 * self.piece_len() * size_of::<f32>()) / 4 * 3)
    }
}

pub(crate) enum Staged<'a> {
    Borrowed(DeviceSlice<'a, f32>),
    Uploaded(DeviceBuffer<f32>),
}

impl Staged<'_> {
    pub fn slice(&self) -> DeviceSlice<'_, f32> {
        match self {
            Self::Borrowed(slice) => slice.clone(),
            Self::Uploaded(buffer) => buffer.as_slice(),
        }
    }
}
