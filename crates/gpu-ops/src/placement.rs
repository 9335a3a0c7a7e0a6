//! Chooses the device that a job runs on, and copies its data there and back.
//!
//! The rules are all here, and each operation calls one of them: [`Placement::choose`] for host data,
//! [`Placement::for_inputs`] if some input may be on a device already, and [`gpus_for`] to use every GPU.
//! [`Work::wants_gpu`] lets a small job skip the choice.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::array::ArrOgpuModule;
use crate::driver::internal::BufferExt;
use crate::driver::internal::ContextExt;
use crate::driver::internal::{threads, zeroed_vec};
use crate::driver::{
    self, Context, Device, DeviceBuffer, DeviceChoice, DeviceSlice, DeviceSliceMut,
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
/// Jobs that are each too small to pay for starting a GPU go to one once their forgone savings add up to
/// this many times the start-up cost. So a short program never pays for the start, and a long one pays
/// at most a quarter more for trying.
const FORGONE_PER_START_COST: f64 = 4.0;

/// The microseconds that a started GPU would have saved so far, or [`STARTED`].
static FORGONE_MICROSECONDS: AtomicU64 = AtomicU64::new(0);
const STARTED: u64 = u64::MAX;

/// What a job on the host's data costs.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The `f32` values that would cross to a GPU and back.
    pub values: usize,
    /// Its floating-point operations.
    pub flops: f64,
}

impl Work {
    /// Whether a GPU is required or worth it. A job that is neither does not even look for one.
    #[inline]
    pub(crate) fn wants_gpu(self) -> Result<bool> {
        Ok(DeviceChoice::current()?.requires_gpu() || self.is_worth_the_copy())
    }

    #[inline]
    fn is_worth_the_copy(self) -> bool {
        let transfer = ROUND_TRIP_SECONDS
            + (self.values as f64 * size_of::<f32>() as f64) / TRANSFER_BYTES_PER_SECOND;
        let one_core = self.flops / CORE_FLOPS_PER_SECOND;
        one_core > transfer && is_worth_starting_gpu(one_core / threads::count() as f64 - transfer)
    }
}

/// Whether a job that a running GPU would finish this many `seconds` sooner justifies starting one.
fn is_worth_starting_gpu(seconds: f64) -> bool {
    if seconds <= 0.0 {
        return false;
    }
    let start = FIRST_JOB_SECONDS
        + if crate::driver::internal::has_opened_a_gpu() { 0.0 } else { OPENING_SECONDS };
    let add = |forgone: u64| {
        let forgone = forgone.saturating_add((seconds * 1e6) as u64);
        if seconds > start || forgone as f64 > FORGONE_PER_START_COST * start * 1e6 {
            STARTED
        } else {
            forgone
        }
    };
    let (Ok(before) | Err(before)) =
        FORGONE_MICROSECONDS.fetch_update(Relaxed, Relaxed, |forgone| Some(add(forgone)));
    add(before) == STARTED
}

/// The GPUs that a job should be split over: all of them if one is required or worth it, else none.
pub fn gpus_for(work: Work) -> Result<Vec<Context>> {
    if !Placement::choose(0, work)?.is_gpu() {
        return Ok(Vec::new());
    }
    Device::all()?.iter().map(|device| Ok(Context::of(device)?)).collect()
}

/// Starts the driver now if `GPU_ACCEL_DEVICE` requires a GPU, so that a missing one is reported early.
pub(crate) fn init_gpu_if_required() -> Result<()> {
    if DeviceChoice::current()?.requires_gpu() {
        driver::init()?;
    }
    Ok(())
}

/// The device that a job runs on.
pub(crate) struct Placement {
    pub context: Context,
}

impl Placement {
    /// Device `device_id` if it is required or worth it, and otherwise the CPU.
    pub fn choose(device_id: u32, work: Work) -> Result<Self> {
        let device = if DeviceChoice::current()?.requires_gpu() {
            Device::get(device_id)?
        } else if work.is_worth_the_copy() {
            Device::get(device_id).unwrap_or(Device::cpu())
        } else {
            Device::cpu()
        };
        Ok(Self { context: Context::of(&device)? })
    }

    /// The device that holds the inputs, if they are arrays of ours. Otherwise as [`choose`](Self::choose).
    pub fn for_inputs(input_context: Option<Context>, device_id: u32, work: Work) -> Result<Self> {
        match input_context {
            Some(context) => Ok(Self { context }),
            None => Self::choose(device_id, work),
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.context.device().is_gpu()
    }

    pub fn module(&self) -> Result<ArrOgpuModule> {
        Ok(ArrOgpuModule::on(self.context.device())?)
    }

    /// Makes `values` readable on this device, by uploading them if they are on the host and this is a
    /// GPU.
    pub fn input<'a>(&self, values: impl Into<DeviceSlice<'a, f32>>) -> Result<Staged<'a>> {
        let values = values.into();
        if self.is_gpu()
            && let Some(host) = values.as_host()
        {
            return Ok(Staged::Uploaded(DeviceBuffer::from_slice(&self.context, host)?));
        }
        Ok(Staged::Borrowed(values))
    }

    /// Calls `write` with memory of this device, and leaves what it wrote in `out`.
    pub fn output(
        &self,
        out: &mut [f32],
        write: impl FnOnce(DeviceSliceMut<'_, f32>) -> Result<()>,
    ) -> Result<()> {
        if !self.is_gpu() {
            return write(out.into());
        }
        let mut buffer = DeviceBuffer::scratch(&self.context, out.len())?;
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
        const MAX_LEN: usize = 1 << 26;
        let Some(gpu) = self.context.device().gpu_properties() else { return MAX_LEN };
        // A job has a handful of such buffers, and leaves the rest of the memory to its caller.
        (gpu.memory_bytes / 16 / size_of::<f32>()).clamp(1, MAX_LEN)
    }

    /// The bytes that may stay on a GPU between jobs: three quarters of what is free, once there is room
    /// for a job's buffers.
    pub fn resident_capacity(&self) -> Result<usize> {
        let memory = self.context.memory_info()?;
        let free = memory.free.unwrap_or(0) as usize + memory.pooled;
        Ok(free.saturating_sub(8 * self.piece_len() * size_of::<f32>()) / 4 * 3)
    }
}

/// An input on the job's device.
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
