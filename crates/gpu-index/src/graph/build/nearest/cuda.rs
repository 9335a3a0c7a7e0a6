//! Tasks on GPUs, in batches of one shape: their codes are gathered, a kernel widens them, cuBLAS
//! multiplies, and a kernel keeps the nearest.
//!
//! Where the points do not fit a GPU, the host gathers the codes, and several GPUs draw from one queue. Only
//! two batches are on a GPU at once. While it computes one, the host takes in the results of the one before
//! and uploads the next.

use std::mem::{replace, swap};
use std::sync::Mutex;
use std::time::Duration;

use super::{Devices, MAX_TARGETS, Nearest, POSITION, Selector, Sink, Task};
use crate::Result;
use crate::driver::internal::BufferExt;
use crate::driver::internal::KernelExt;
use crate::driver::internal::lock;
use crate::driver::internal::{threads, zeroed_vec};
use crate::driver::{Context, DeviceBuffer, Dim3, Event, Kernel, Launch, Stream};
use crate::graph::NONE;
use crate::graph::build::resident::{Codes, Offers, Reservoirs};
use crate::ops::internal::{on_each_device, with_timing_events};
use crate::progress::ProgressSpan;
use crate::solver::internal::HandleExt;
use crate::solver::internal::{Half, half_products};
use crate::solver::{DnHandle, Transpose, gemm_strided_batched};
use crate::space::Points;
use crate::space::frame::BIAS;

const THREADS: usize = 128;
/// Sizes are rounded up to this, which suits tensor cores and puts more tasks in one shape.
const ROUNDING: usize = 32;
/// Enough for a GPU to run at full speed, and little enough for the stages to overlap.
const MAX_BATCH_BYTES: usize = 512 << 20;
/// The most that one query's nearest take, with the offers that are made of them.
const RESULT_BYTES: usize = 32 * 28;
/// A grid has at most this many rows of blocks.
const MAX_TASKS: usize = 65_535;

pub struct Cuda<'a> {
    pub points: &'a Points,
    /// Their codes, if those are on the one GPU that is used.
    pub resident: Option<&'a Codes>,
    pub devices: &'a Devices,
}

/// Where each task's nearest go.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    Host(Sink<'a>),
    /// For leaves of resident points.
    Reservoirs(&'a Reservoirs<'a>),
}

/// The padded sizes of each task of a batch. `Shape` in `nearest.cu` is this and `k`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    queries: usize,
    targets: usize,
    /// Queries and then targets; in a leaf they are the same points.
    points: usize,
}

impl Shape {
    fn of(task: Task<'_>) -> Self {
        let (queries, targets) = task.queries_and_targets();
        let [queries, targets] =
            [queries, targets].map(|slots| slots.len().next_multiple_of(ROUNDING));
        let points = if let Task::Within(_) = task { queries } else { queries + targets };
        Self { queries, targets, points }
    }
}

/// Tasks of one shape, by their numbers.
type Batch<'a> = &'a [(Shape, usize)];

impl Selector for Cuda<'_> {
    fn nearest(
        &self,
        tasks: &[Task<'_>],
        k: usize,
        span: ProgressSpan<'_>,
        sink: Sink<'_>,
    ) -> Result<()> {
        self.run(tasks, k, span, Destination::Host(sink))
    }
}

impl Cuda<'_> {
    pub fn run(
        &self,
        tasks: &[Task<'_>],
        k: usize,
        span: ProgressSpan<'_>,
        destination: Destination<'_>,
    ) -> Result<()> {
        let mut sorted: Vec<_> = tasks.iter().map(|&task| Shape::of(task)).zip(0..).collect();
        sorted.sort_unstable();
        let queue = Mutex::new(&sorted[..]);
        let gpus = &self.devices.gpus;
        // Each GPU's first batch is drawn here, so that none is idle because its thread started late.
        let firsts: Vec<_> = gpus.iter().map(|gpu| self.next_batch(&queue, gpu)).collect();
        let work = |index: usize| -> Result<()> {
            let Some(first) = firsts[index] else { return Ok(()) };
            let worker = || StreamWorker::new(self, index, (tasks, k), destination);
            let [mut busy, mut free] = [worker()?, worker()?];
            let mut running = busy.start(first, None)?;
            while let Some(batch) = self.next_batch(&queue, &gpus[index]) {
                let next = free.start(batch, Some(&running))?;
                busy.finish(replace(&mut running, next))?;
                swap(&mut busy, &mut free);
                let left = lock(&queue).len();
                span.report(1.0 - left as f32 / tasks.len() as f32)?;
            }
            busy.finish(running)
        };
        // One GPU's failure ends the others' work too.
        let devices: Vec<_> = gpus.iter().map(|gpu| gpu.device().clone()).collect();
        let outcome = on_each_device(&devices, |at| work(at).inspect_err(|_| *lock(&queue) = &[]));
        // A cancellation is no device's fault, so it is reported first.
        span.report(1.0)?;
        outcome.map(drop)
    }

    /// As many tasks from the front of `queue` as suit `gpu`, and at least one.
    fn next_batch<'a>(&self, queue: &Mutex<Batch<'a>>, gpu: &Context) -> Option<Batch<'a>> {
        let mut queue = lock(queue);
        let &(shape, _) = queue.first()?;
        let memory = gpu.device().gpu_properties().map_or(0, |gpu| gpu.memory_bytes);
        let bytes = 5 * shape.points * self.points.frame.code_len()
            + shape.queries * (4 * shape.targets + RESULT_BYTES);
        let most = ((memory / 8).min(MAX_BATCH_BYTES) / bytes).clamp(1, MAX_TASKS);
        let count = queue.iter().take(most).take_while(|task| task.0 == shape).count();
        queue.split_off(..count)
    }
}

/// One of a GPU's two streams. Each takes every other batch, from its upload to its download.
struct StreamWorker<'a> {
    cuda: &'a Cuda<'a>,
    context: &'a Context,
    tasks: &'a [Task<'a>],
    k: usize,
    handle: DnHandle,
    stream: Stream,
    destination: Destination<'a>,
    bytes_before: usize,
}

type Operands = (Codes, Option<DeviceBuffer<u32>>, [DeviceBuffer<f32>; 2], Option<Offers>);

/// A batch that has been queued.
struct Running<'a> {
    batch: Batch<'a>,
    nearest: DeviceBuffer<Nearest>,
    /// Not returned to the pool yet, where the other stream would take them and have to wait for this
    /// one.
    _operands: Operands,
    uploading: [Event; 2],
    computing: [Event; 2],
}

impl<'a> StreamWorker<'a> {
    fn new(
        cuda: &'a Cuda<'_>,
        gpu: usize,
        (tasks, k): (&'a [Task<'_>], usize),
        destination: Destination<'a>,
    ) -> Result<Self> {
        let context = &cuda.devices.gpus[gpu];
        let bytes_before = cuda.devices.bytes_before[gpu];
        let handle = DnHandle::lazy(context);
        let stream = Stream::new(context)?;
        handle.set_stream(&stream)?;
        Ok(Self { cuda, context, tasks, k, handle, stream, destination, bytes_before })
    }

    fn kernel(&self, name: &str, (define, value): (&str, usize)) -> Result<Launch<'_>> {
        let source = || {
            let shared = format!(
                "#define THREADS {THREADS}\n#define BIAS {BIAS}\n#define POSITION {POSITION}u"
            );
            format!("{shared}\n#define {define} {value}\n{}", include_str!("nearest.cu"))
        };
        let key = format!("index {name} {value}");
        Ok(Kernel::cached(self.context, key.as_bytes(), name, source)?.on(&self.stream))
    }

    /// The slots of a batch's points, padded with [`NONE`].
    fn slots(&self, batch: Batch<'_>) -> Vec<u32> {
        let shape = batch[0].0;
        let mut slots = vec![NONE; batch.len() * shape.points];
        for (&(_, task), padded) in batch.iter().zip(slots.chunks_mut(shape.points)) {
            let (queries, targets) = self.tasks[task].queries_and_targets();
            padded[..queries.len()].copy_from_slice(queries);
            padded[shape.points - shape.targets..][..targets.len()].copy_from_slice(targets);
        }
        slots
    }

    /// Fills `codes` with those of `slots`, from the host.
    fn upload(&self, slots: &[u32], codes: &mut Codes) -> Result<[Event; 2]> {
        let points = self.cuda.points;
        let len = self.cuda.points.frame.code_len();
        let mut bytes = zeroed_vec(slots.len() * len)?;
        let mut scalars = vec![[f32::INFINITY, 0.0]; slots.len()];
        let threads = threads::for_bytes(bytes.len());
        let outputs = bytes.chunks_mut(MAX_TARGETS * len).zip(scalars.chunks_mut(MAX_TARGETS));
        threads::for_each(
            threads,
            slots.chunks(MAX_TARGETS).zip(outputs),
            |(slots, (bytes, scalars))| {
                for (position, &slot) in slots.iter().enumerate().filter(|&(_, &slot)| slot != NONE)
                {
                    let code = points.link_code(slot);
                    bytes[position * len..][..len].copy_from_slice(code.bytes);
                    scalars[position] = [code.norms.square, code.norms.step];
                }
            },
        );
        let copy = || {
            codes.bytes.as_slice_mut().copy_from_host(&bytes, &self.stream)?;
            Ok(codes.scalars.as_slice_mut().copy_from_host(&scalars, &self.stream)?)
        };
        Ok(with_timing_events(&self.stream, copy)?.1)
    }

    fn start<'b>(&self, batch: Batch<'b>, previous: Option<&Running<'_>>) -> Result<Running<'b>> {
        let Shape { queries, targets, points } = batch[0].0;
        let count = batch.len();
        let host_slots = self.slots(batch);
        let half = self.cuda.devices.mixed_precision;
        let factor_size = if half { 2 } else { 4 };
        let mut codes =
            Codes::new(self.context, host_slots.len(), self.cuda.points.frame.code_len())?;
        let mut factors =
            DeviceBuffer::<f32>::scratch(self.context, codes.bytes.len() * factor_size / 4)?;
        let mut products = DeviceBuffer::<f32>::scratch(self.context, count * queries * targets)?;
        let mut nearest = DeviceBuffer::scratch(self.context, count * queries * self.k)?;
        // Compiling must not count as the GPU's time.
        let widen = self.kernel("widen", ("HALF", half.into()))?;
        let keep_least = self.kernel("keep_least", ("KEPT", self.k.max(4).next_power_of_two()))?;

        let mut slots = None;
        let uploading = if self.cuda.resident.is_some() {
            let slots = slots.insert(DeviceBuffer::scratch(self.context, host_slots.len())?);
            let copy = || Ok(slots.as_slice_mut().copy_from_host(&host_slots, &self.stream)?);
            let ((), events) = with_timing_events(&self.stream, copy)?;
            events
        } else {
            self.upload(&host_slots, &mut codes)?
        };
        if let Some(previous) = previous {
            // Running both streams' kernels at once would be no quicker, and would count their times
            // twice.
            self.stream.wait(&previous.computing[1])?;
        }
        let (offers, computing) = with_timing_events(&self.stream, || {
            if let Some((resident, slots)) = self.cuda.resident.zip(slots.as_ref()) {
                resident.gather(slots, &mut codes, &self.stream)?;
            }
            let words = codes.bytes.len() / 4;
            let widen = widen.read(&codes.bytes).write(&mut factors).value(words as u32);
            // SAFETY: the arguments are the kernel's, and each buffer has four values for each word.
            unsafe { widen.launch(words.div_ceil(THREADS) as u32, THREADS as u32) }?;

            self.multiply(batch, &factors, &mut products)?;

            let shape = [queries, targets, points, self.k].map(|size| size as u32);
            let keep_least =
                keep_least.read(&products).read(&codes.scalars).write(&mut nearest).value(shape);
            let grid = Dim3([queries.div_ceil(THREADS) as u32, count as u32, 1]);
            // SAFETY: the arguments are the kernel's and have that shape. A thread writes only its own keys.
            unsafe { keep_least.launch(grid, THREADS as u32) }?;

            match (self.destination, &slots) {
                (Destination::Reservoirs(all), Some(slots)) => {
                    all.merge((slots, points), &nearest, &self.stream).map(Some)
                }
                _ => Ok(None),
            }
        })?;
        let in_use = self.context.memory_info()?.in_use.saturating_sub(self.bytes_before);
        let usage = &mut *lock(&self.cuda.devices.usage);
        usage.peak_bytes = usage.peak_bytes.max(in_use);
        let _operands = (codes, slots, [factors, products], offers);
        Ok(Running { batch, nearest, _operands, uploading, computing })
    }

    /// For each task, a column of products for each target.
    fn multiply(
        &self,
        batch: Batch<'_>,
        factors: &DeviceBuffer<f32>,
        products: &mut DeviceBuffer<f32>,
    ) -> Result<()> {
        let Shape { queries, targets, points } = batch[0].0;
        let len = self.cuda.points.frame.code_len();
        let [m, n, k, count] = [queries, targets, len, batch.len()].map(|size| size as i32);
        let stride = (points * len) as i64;
        let first_target = (points - targets) * len;
        if self.cuda.devices.mixed_precision {
            let a = factors.as_slice().cast::<u16>()?;
            let b = a.slice(first_target..)?;
            let product = (products, m, i64::from(m * n));
            let transposes = [Transpose::Yes, Transpose::No];
            let sizes = [m, n, k, count];
            half_products(
                &self.handle,
                Half::F16,
                transposes,
                sizes,
                (&a, k, stride),
                (&b, k, stride),
                product,
            )?;
        } else {
            let b = factors.slice(first_target..)?;
            let stride_c = (queries * targets) as i64;
            #[rustfmt::skip]
            gemm_strided_batched(
                &self.handle, Transpose::Yes, Transpose::No, m, n, k,
                1.0, factors, k, stride, &b, k, stride, 0.0, products, m, stride_c, count,
            )?;
        }
        Ok(())
    }

    /// Hands a batch's results to `sink`, and gives the time of their download.
    fn download(
        &self,
        Running { batch, nearest, .. }: &Running<'_>,
        sink: Sink<'_>,
    ) -> Result<Duration> {
        let mut host = zeroed_vec(nearest.len())?;
        let ((), [start, end]) = with_timing_events(&self.stream, || {
            Ok(nearest.as_slice().copy_to_host(&mut host, &self.stream)?)
        })?;
        let results = batch.iter().zip(host.chunks(batch[0].0.queries * self.k));
        threads::for_each(
            threads::for_flops(256 * host.len()),
            results,
            |(&(_, task), nearest)| {
                sink(task, &nearest[..self.tasks[task].queries_and_targets().0.len() * self.k]);
            },
        );
        Ok(end.elapsed_since(&start)?)
    }

    fn finish(&self, running: Running<'_>) -> Result<()> {
        let downloading = match self.destination {
            Destination::Host(sink) => self.download(&running, sink)?,
            Destination::Reservoirs(_) => Duration::ZERO,
        };
        let elapsed = |[start, end]: &[Event; 2]| end.elapsed_since(start);
        let computing = elapsed(&running.computing)?;
        let copying = elapsed(&running.uploading)? + downloading;
        let half = self.cuda.devices.mixed_precision;
        let gpu = self.context.device().gpu_properties();
        let usage = &mut *lock(&self.cuda.devices.usage);
        usage.batches += 1;
        usage.copying += copying;
        usage.computing += computing;
        usage.mixed_precision |= half;
        usage.tensor_cores |= half && gpu.is_some_and(|gpu| gpu.compute_capability >= (7, 0));
        Ok(())
    }
}
