//! Tasks on GPUs, in batches of one shape: the host gathers their codes, a kernel widens them, cuBLAS
//! multiplies, and a kernel keeps the nearest.
//!
//! Only two batches are on a GPU at once, so the rows need not fit it. While it computes one, the host
//! takes in the results of the one before and uploads the next. Several GPUs draw from one queue.

use std::mem::{replace, swap};
use std::sync::Mutex;

use super::{Devices, Nearest, POSITION, Selector, Sink, Task};
use crate::Result;
use crate::build::progress::Span;
use crate::driver::cpu::{threads, zeroed_vec};
use crate::driver::{Context, DeviceBuffer, Dim3, Event, Kernel, Launch, Stream, lock};
use crate::ops::on_each_device;
use crate::solver::{DnHandle, Transpose, gemm_strided_batched, half_products};
use crate::space::Points;
use crate::space::frame::BIAS;

const THREADS: usize = 128;
/// Sizes are rounded up to this, which suits tensor cores and puts more tasks in one shape.
const ROUNDING: usize = 32;
/// Enough for a GPU to run at full speed, and little enough for the stages to overlap.
const MOST_BATCH_BYTES: usize = 512 << 20;
/// A grid has at most this many rows of blocks.
const MOST_TASKS: usize = 65_535;

pub struct Cuda<'a> {
    pub points: &'a Points,
    pub devices: &'a Devices,
}

/// The room that each task of a batch has. `Shape` in `nearest.cu` is this and `k`.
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
    fn nearest(&self, tasks: &[Task<'_>], k: usize, span: Span<'_>, sink: Sink<'_>) -> Result<()> {
        let mut sorted: Vec<_> = tasks.iter().map(|&task| Shape::of(task)).zip(0..).collect();
        sorted.sort_unstable();
        let (queue, gpus) = (Mutex::new(&sorted[..]), &self.devices.gpus);
        // Each GPU's first batch is drawn here, so that none is idle because its thread started late.
        let firsts: Vec<_> = gpus.iter().map(|gpu| self.draw(&queue, gpu)).collect();
        let work = |index: usize| -> Result<()> {
            let Some(first) = firsts[index] else { return Ok(()) };
            let before = gpus[index].memory_info()?.in_use;
            let lane = || Lane::new(self, &gpus[index], (tasks, k), before);
            let [mut busy, mut free] = [lane()?, lane()?];
            let mut running = busy.start(first, None)?;
            while let Some(batch) = self.draw(&queue, &gpus[index]) {
                let next = free.start(batch, Some(&running))?;
                busy.finish(replace(&mut running, next), sink)?;
                swap(&mut busy, &mut free);
                let left = lock(&queue).len();
                span.report(1.0 - left as f32 / tasks.len() as f32)?;
            }
            busy.finish(running, sink)
        };
        // One GPU's failure ends the others' work too.
        let devices: Vec<_> = gpus.iter().map(|gpu| gpu.device().clone()).collect();
        let outcome = on_each_device(&devices, |at| work(at).inspect_err(|_| *lock(&queue) = &[]));
        // A cancellation is no device's fault, so it is reported first.
        span.report(1.0).and(outcome.map(drop))
    }
}

impl Cuda<'_> {
    /// As many tasks from the front of `queue` as suit `gpu`, and at least one.
    fn draw<'a>(&self, queue: &Mutex<Batch<'a>>, gpu: &Context) -> Option<Batch<'a>> {
        let mut queue = lock(queue);
        let &(shape, _) = queue.first()?;
        let memory = gpu.device().gpu_properties().map_or(0, |gpu| gpu.memory_bytes);
        let bytes =
            5 * shape.points * self.points.frame.code_len() + 4 * shape.queries * shape.targets;
        let most = ((memory / 8).min(MOST_BATCH_BYTES) / bytes).clamp(1, MOST_TASKS);
        let count = queue.iter().take(most).take_while(|task| task.0 == shape).count();
        queue.split_off(..count)
    }
}

/// A stream that takes every other batch of a GPU, from its upload to its download.
struct Lane<'a> {
    cuda: &'a Cuda<'a>,
    context: &'a Context,
    tasks: &'a [Task<'a>],
    k: usize,
    handle: DnHandle,
    stream: Stream,
    bytes_before: usize,
}

/// A batch that has been queued.
struct Running<'a> {
    batch: Batch<'a>,
    nearest: DeviceBuffer<Nearest>,
    /// Kept from the pool, where the other lane would take them and have to wait for this one.
    _operands: (DeviceBuffer<u8>, DeviceBuffer<[f32; 2]>, [DeviceBuffer<f32>; 2]),
    uploading: [Event; 2],
    computing: [Event; 2],
}

/// Runs `work`, which queues on `stream`, between two events.
fn timed<T>(stream: &Stream, work: impl FnOnce() -> Result<T>) -> Result<(T, [Event; 2])> {
    let events = [Event::new(stream.context())?, Event::new(stream.context())?];
    events[0].record(stream)?;
    let result = work()?;
    events[1].record(stream)?;
    Ok((result, events))
}

impl<'a> Lane<'a> {
    fn new(
        cuda: &'a Cuda<'_>,
        context: &'a Context,
        (tasks, k): (&'a [Task<'_>], usize),
        bytes_before: usize,
    ) -> Result<Self> {
        let (handle, stream) = (DnHandle::on(context)?, Stream::new(context)?);
        handle.set_stream(&stream)?;
        Ok(Self { cuda, context, tasks, k, handle, stream, bytes_before })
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

    /// The codes of a batch's points, and each one's square and step.
    fn gather(&self, batch: Batch<'_>) -> Result<(Vec<u8>, Vec<[f32; 2]>)> {
        let (points, shape) = (self.cuda.points, batch[0].0);
        let len = points.frame.code_len();
        let mut codes = zeroed_vec(batch.len() * shape.points * len)?;
        let mut scalars = vec![[f32::INFINITY, 0.0]; batch.len() * shape.points];
        let threads = threads::for_bytes(codes.len());
        let rooms = codes.chunks_mut(shape.points * len).zip(scalars.chunks_mut(shape.points));
        threads::for_each(threads, batch.iter().zip(rooms), |(&(_, task), (codes, scalars))| {
            let (queries, targets) = self.tasks[task].queries_and_targets();
            let targets = (shape.queries..shape.points).zip(targets);
            for (place, &slot) in queries.iter().enumerate().chain(targets) {
                let code = points.link_code(slot);
                codes[place * len..][..len].copy_from_slice(code.bytes);
                scalars[place] = [code.norms.square, code.norms.step];
            }
        });
        Ok((codes, scalars))
    }

    fn start<'b>(&self, batch: Batch<'b>, previous: Option<&Running<'_>>) -> Result<Running<'b>> {
        let (Shape { queries, targets, points }, count) = (batch[0].0, batch.len());
        let (host_codes, host_scalars) = self.gather(batch)?;
        let half = self.cuda.devices.mixed_precision;
        let factor_size = if half { 2 } else { 4 };
        let mut codes = DeviceBuffer::<u8>::scratch(self.context, host_codes.len())?;
        let mut scalars = DeviceBuffer::<[f32; 2]>::scratch(self.context, host_scalars.len())?;
        let mut factors =
            DeviceBuffer::<f32>::scratch(self.context, codes.len() * factor_size / 4)?;
        let mut products = DeviceBuffer::<f32>::scratch(self.context, count * queries * targets)?;
        let mut nearest = DeviceBuffer::scratch(self.context, count * queries * self.k)?;
        let in_use = self.context.memory_info()?.in_use.saturating_sub(self.bytes_before);
        // Compiling must not count as the GPU's time.
        let widen = self.kernel("widen", ("HALF", half.into()))?;
        let keep_least = self.kernel("keep_least", ("KEPT", self.k.max(4).next_power_of_two()))?;

        let ((), uploading) = timed(&self.stream, || {
            codes.as_slice_mut().copy_from_host(&host_codes, &self.stream)?;
            Ok(scalars.as_slice_mut().copy_from_host(&host_scalars, &self.stream)?)
        })?;
        if let Some(previous) = previous {
            // Kernels of both lanes at once would be no quicker, and their times would count twice.
            self.stream.wait(&previous.computing[1])?;
        }
        let ((), computing) = timed(&self.stream, || {
            let words = codes.len() / 4;
            let widen = widen.read(&codes).write(&mut factors).value(words as u32);
            // SAFETY: the arguments are the kernel's, and each buffer has four values for each word.
            unsafe { widen.launch(words.div_ceil(THREADS) as u32, THREADS as u32) }?;

            self.multiply(batch, &factors, &mut products)?;

            let shape = [queries, targets, points, self.k].map(|size| size as u32);
            let keep_least =
                keep_least.read(&products).read(&scalars).write(&mut nearest).value(shape);
            let grid = Dim3([queries.div_ceil(THREADS) as u32, count as u32, 1]);
            // SAFETY: the arguments are the kernel's and have that shape. A thread writes only its own keys.
            Ok(unsafe { keep_least.launch(grid, THREADS as u32) }?)
        })?;
        let usage = &mut *lock(&self.cuda.devices.usage);
        usage.peak_bytes = usage.peak_bytes.max(in_use);
        let _operands = (codes, scalars, [factors, products]);
        Ok(Running { batch, nearest, _operands, uploading, computing })
    }

    /// For each task, a column of products for each target.
    fn multiply(
        &self,
        batch: Batch<'_>,
        factors: &DeviceBuffer<f32>,
        products: &mut DeviceBuffer<f32>,
    ) -> Result<()> {
        let (Shape { queries, targets, points }, len) =
            (batch[0].0, self.cuda.points.frame.code_len());
        let [m, n, k, count] = [queries, targets, len, batch.len()].map(|size| size as i32);
        let (stride, first_target) = ((points * len) as i64, (points - targets) * len);
        if self.cuda.devices.mixed_precision {
            let a = factors.as_slice().cast::<u16>()?;
            half_products(
                &self.handle,
                [m, n, k, count],
                &a,
                &a.slice(first_target..)?,
                stride,
                products,
            )?;
        } else {
            let (b, stride_c) = (factors.slice(first_target..)?, (queries * targets) as i64);
            #[rustfmt::skip]
            gemm_strided_batched(
                &self.handle, Transpose::Yes, Transpose::No, m, n, k,
                1.0, factors, k, stride, &b, k, stride, 0.0, products, m, stride_c, count,
            )?;
        }
        Ok(())
    }

    fn finish(&self, running: Running<'_>, sink: Sink<'_>) -> Result<()> {
        let Running { batch, nearest, uploading, computing, .. } = &running;
        let mut host = zeroed_vec(nearest.len())?;
        let ((), downloading) = timed(&self.stream, || {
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

        let elapsed = |[start, end]: &[Event; 2]| end.elapsed_since(start);
        let (copying, computing) =
            (elapsed(uploading)? + elapsed(&downloading)?, elapsed(computing)?);
        let (half, gpu) =
            (self.cuda.devices.mixed_precision, self.context.device().gpu_properties());
        let usage = &mut *lock(&self.cuda.devices.usage);
        usage.batches += 1;
        usage.copying += copying;
        usage.computing += computing;
        usage.mixed_precision |= half;
        usage.tensor_cores |= half && gpu.is_some_and(|gpu| gpu.compute_capability >= (7, 0));
        Ok(())
    }
}
