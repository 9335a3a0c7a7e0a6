//! Fourier transforms on a GPU, by cuFFT, which is opened at its first use. The kernels in `fft.cu`
//! do what it leaves to its caller.

use std::collections::VecDeque;
use std::ffi::{c_int, c_longlong};
use std::ptr::null_mut;
use std::sync::Mutex;

use super::{Fft, FftJob, Transform};
use crate::DType;
use crate::driver::internal::BufferExt;
use crate::driver::internal::ContextExt;
use crate::driver::internal::SliceExt;
use crate::driver::internal::lock;
use crate::driver::sys::types::cufft::{cufftHandle, cufftType};
use crate::driver::sys::{self, Cufft};
use crate::driver::{self, Context, DeviceBuffer};
use crate::error::Result;
use crate::kernels::{Bytes, BytesMut, Cuda, IndexWidth};
use crate::module::DeviceState;

/// Making a plan takes milliseconds, so this many are kept. They hold no work area.
const KEPT_PLANS: usize = 16;
/// `CUFFT_FORWARD` and `CUFFT_INVERSE`.
const FORWARD: c_int = -1;
const INVERSE: c_int = 1;

/// A plan is taken out of the list while a thread uses it.
static PLANS: Mutex<VecDeque<Plan>> = Mutex::new(VecDeque::new());

impl Fft for Cuda {
    fn transform(&self, job: FftJob<'_>) -> Result<()> {
        let FftJob { device, transform, real, len, rows, scale, mut input, mut out } = job;
        // cuFFT overwrites a spectrum that it turns into real numbers, and wants even real input
        // aligned as complex numbers are.
        let mut copy;
        if transform == Transform::ToReal || !input.address().is_multiple_of(2 * real.size()) {
            copy = DeviceBuffer::scratch(&device.context, input.len())?;
            let [row_len, _] = transform.row_lens(len);
            let last = if len.is_multiple_of(2) { row_len - 1 } else { 1 };
            let zeroed = if transform == Transform::ToReal { [1, last] } else { [row_len; 2] };
            copy_rows(device, real, input, copy.as_slice_mut(), row_len, zeroed)?;
            input = copy.as_slice();
        }

        let plan = Plan::take(Problem::new(&device.context, transform, real, len, rows))?;
        let outcome = plan.run(transform, input, out.reborrow());
        plan.give_back();
        outcome?;
        if scale == 1.0 { Ok(()) } else { scale_all(device, real, out, scale) }
    }
}

#[derive(PartialEq)]
struct Problem {
    context: Context,
    kind: cufftType,
    len: usize,
    rows: usize,
}

impl Problem {
    fn new(context: &Context, transform: Transform, real: DType, len: usize, rows: usize) -> Self {
        let kind = match (transform, real) {
            (Transform::FromReal, DType::F32) => cufftType::CUFFT_R2C,
            (Transform::FromReal, _) => cufftType::CUFFT_D2Z,
            (Transform::ToReal, DType::F32) => cufftType::CUFFT_C2R,
            (Transform::ToReal, _) => cufftType::CUFFT_Z2D,
            (_, DType::F32) => cufftType::CUFFT_C2C,
            (_, _) => cufftType::CUFFT_Z2Z,
        };
        Self { context: context.clone(), kind, len, rows }
    }
}

struct Plan {
    problem: Problem,
    api: &'static Cufft,
    handle: cufftHandle,
    work_bytes: usize,
}

impl Plan {
    fn take(problem: Problem) -> driver::Result<Self> {
        let mut plans = lock(&PLANS);
        let kept = plans.iter().position(|plan| plan.problem == problem);
        let kept = kept.and_then(|position| plans.remove(position));
        drop(plans);
        kept.map_or_else(|| Self::new(problem), Ok)
    }

    fn give_back(self) {
        let mut plans = lock(&PLANS);
        plans.push_front(self);
        let oldest = if plans.len() > KEPT_PLANS { plans.pop_back() } else { None };
        // Destroying it waits for the GPU, which other threads need not do.
        drop(plans);
        drop(oldest);
    }

    fn new(problem: Problem) -> driver::Result<Self> {
        let api: &'static Cufft = sys::cufft()?;
        let _current = problem.context.enter()?;
        let mut handle = 0;
        // SAFETY: the pointer is to a live handle.
        unsafe { api.cufftCreate(&mut handle) }?;
        let mut plan = Self { problem, api, handle, work_bytes: 0 };
        let Problem { ref context, kind, len, rows } = plan.problem;
        let mut len = len as c_longlong;
        let rows = rows as c_longlong;
        let packed = null_mut();
        // SAFETY: the plan is new, and the pointers are to live numbers. With no embedding given,
        // the rows are packed and the strides are ignored. The stream is never destroyed.
        unsafe {
            api.cufftSetAutoAllocation(handle, 0)?;
            let work = &raw mut plan.work_bytes;
            api.cufftMakePlanMany64(
                handle, 1, &mut len, packed, 1, 0, packed, 1, 0, kind, rows, work,
            )?;
            api.cufftSetStream(handle, context.default_stream().as_raw().cast())?;
        }
        Ok(plan)
    }

    fn run(
        &self,
        transform: Transform,
        input: Bytes<'_>,
        mut out: BytesMut<'_>,
    ) -> driver::Result<()> {
        let Self { api, handle, .. } = self;
        let context = &self.problem.context;
        let stream = context.default_stream();
        let mut work = DeviceBuffer::<u8>::scratch(context, self.work_bytes.max(1))?;
        let area = work.as_slice_mut().device_ptr_mut(stream)?;
        let from = input.device_ptr(stream)?.cast_mut();
        let to = out.device_ptr_mut(stream)?;
        let direction = if transform == Transform::Forward { FORWARD } else { INVERSE };
        let _current = context.enter()?;
        // SAFETY: the arrays have the plan's sizes, are aligned and are ordered on its stream, as is the
        // work area. Only a transform to real numbers writes its input, which is then a copy.
        Ok(unsafe {
            api.cufftSetWorkArea(*handle, area.cast())?;
            match self.problem.kind {
                cufftType::CUFFT_C2C => {
                    api.cufftExecC2C(*handle, from.cast(), to.cast(), direction)
                }
                cufftType::CUFFT_Z2Z => {
                    api.cufftExecZ2Z(*handle, from.cast(), to.cast(), direction)
                }
                cufftType::CUFFT_R2C => api.cufftExecR2C(*handle, from.cast(), to.cast()),
                cufftType::CUFFT_D2Z => api.cufftExecD2Z(*handle, from.cast(), to.cast()),
                cufftType::CUFFT_C2R => api.cufftExecC2R(*handle, from.cast(), to.cast()),
                cufftType::CUFFT_Z2D => api.cufftExecZ2D(*handle, from.cast(), to.cast()),
            }
        }?)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        let context = &self.problem.context;
        // If the device has failed, the plan is lost with it.
        if let Ok(_current) = context.default_stream().synchronize().and_then(|()| context.enter())
        {
            // SAFETY: the plan is ours, and none of its work is queued.
            let _ = unsafe { self.api.cufftDestroy(self.handle) };
        }
    }
}

/// Copies rows of `row_len` real numbers, but for two `zeroed` columns.
fn copy_rows(
    device: &DeviceState,
    real: DType,
    from: Bytes<'_>,
    to: BytesMut<'_>,
    row_len: usize,
    zeroed: [usize; 2],
) -> Result<()> {
    let total = from.len() / real.size();
    let width = IndexWidth::reaching(total);
    let kernel =
        Cuda::kernel(device, "copy_rows", (real.cuda(), width), ("", String::new), SOURCE)?;
    let sizes = width.bytes([total, row_len, zeroed[0], zeroed[1]]);
    let launch = kernel.on(device.stream()).read(from).write(to).bytes(&sizes);
    // SAFETY: the arguments are the kernel's, and each thread copies one of the `total` numbers.
    Ok(unsafe { launch.launch(Cuda::blocks(total), Cuda::THREADS) }?)
}

fn scale_all(device: &DeviceState, real: DType, numbers: BytesMut<'_>, factor: f64) -> Result<()> {
    let total = numbers.len() / real.size();
    let width = IndexWidth::reaching(total);
    let kernel =
        Cuda::kernel(device, "scale_all", (real.cuda(), width), ("", String::new), SOURCE)?;
    let launch =
        kernel.on(device.stream()).write(numbers).value(factor).bytes(&width.bytes([total]));
    // SAFETY: the arguments are the kernel's, and each thread scales one of the `total` numbers.
    Ok(unsafe { launch.launch(Cuda::blocks(total), Cuda::THREADS) }?)
}

const SOURCE: &str = include_str!("fft.cu");
