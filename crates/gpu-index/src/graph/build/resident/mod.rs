//! A build whose points fit one GPU. Their codes are uploaded once, and the reservoirs and the pruning stay
//! there too. The host sends lists of slots, and gets back each point's leaders, and at last its links.

use std::sync::Mutex;

use super::Draft;
use super::nearest::{Nearest, POSITION};
use super::reservoir::{CAPACITY, DIRECTION_BITS, Reservoir, USED};
use crate::Result;
use crate::driver::internal::Aligned;
use crate::driver::internal::BufferExt;
use crate::driver::internal::KernelExt;
use crate::driver::internal::lock;
use crate::driver::internal::threads::chunk_ranges;
use crate::driver::{Context, DeviceBuffer, Kernel, Launch, Stream};
use crate::graph::prune::MAX_REDUNDANCY;
use crate::graph::{DEGREE, Links};
use crate::space::frame::BIAS;
use crate::space::{Points, RESOLVING_RANK, RESOLVING_RATIO};

const THREADS: usize = 128;
/// Reservoirs are interleaved in groups of this many.
const GROUP: usize = 32;
/// What is gathered on the host for one upload.
const UPLOAD_BYTES: usize = 64 << 20;
/// Two batches of even the largest tasks fit this.
const MIN_ROOM_FOR_BATCHES: usize = 64 << 20;

/// Some points' codes on a GPU, and each one's square and step.
pub struct Codes {
    pub bytes: DeviceBuffer<u8>,
    pub scalars: DeviceBuffer<[f32; 2]>,
    code_len: usize,
}

fn kernel<'a>(stream: &'a Stream, name: &str) -> Result<Launch<'a>> {
    let source = || {
        let constants = [
            format!("THREADS {THREADS}"),
            format!("CAPACITY {CAPACITY}u"),
            format!("DEGREE {DEGREE}u"),
            format!("BIAS {BIAS}"),
            format!("POSITION {POSITION}u"),
            format!("USED {USED}u"),
            format!("DIRECTION_BITS {DIRECTION_BITS}u"),
            format!("RESOLVING_RANK {RESOLVING_RANK}u"),
            format!("RESOLVING_RATIO {RESOLVING_RATIO:?}f"),
            format!("MAX_REDUNDANCY {MAX_REDUNDANCY:?}f"),
        ];
        constants.map(|constant| format!("#define {constant}\n")).concat()
            + include_str!("resident.cu")
    };
    Ok(Kernel::cached(stream.context(), format!("resident {name}").as_bytes(), name, source)?
        .on(stream))
}

fn blocks(threads: usize) -> u32 {
    threads.div_ceil(THREADS) as u32
}

impl Codes {
    /// Room for the codes of `count` points.
    pub fn new(context: &Context, count: usize, code_len: usize) -> Result<Self> {
        let bytes = DeviceBuffer::scratch(context, count * code_len)?;
        Ok(Self { bytes, scalars: DeviceBuffer::scratch(context, count)?, code_len })
    }

    /// `None` if `gpu` has no room for the whole build.
    pub fn upload(gpu: &Context, points: &Points) -> Result<Option<Self>> {
        let count = points.len();
        let code_len = points.frame.code_len();
        let memory = gpu.memory_info()?;
        // The codes are there twice while they are put in order, and batches take a quarter of the GPU.
        let each = 2 * code_len + size_of::<([u64; CAPACITY], Links, [f32; 8])>();
        let batches = MIN_ROOM_FOR_BATCHES.max(memory.total.unwrap_or(0) as usize / 4);
        if count * each + batches > memory.free.unwrap_or(0) as usize + memory.pooled {
            return Ok(None);
        }
        let mut codes = Self::new(gpu, count, code_len)?;
        let stream = gpu.default_stream();
        for slots in chunk_ranges(0..count, UPLOAD_BYTES / code_len) {
            let bytes = points.codes.contiguous(slots.clone())?;
            codes
                .bytes
                .slice_mut(slots.start * code_len..slots.end * code_len)?
                .copy_from_host(&bytes, stream)?;
            let norms = slots.clone().map(|slot| points.link_code(slot as u32).norms);
            let scalars: Vec<_> = norms.map(|norms| [norms.square, norms.step]).collect();
            codes.scalars.slice_mut(slots)?.copy_from_host(&scalars, stream)?;
        }
        Ok(Some(codes))
    }

    pub fn context(&self) -> &Context {
        self.bytes.context()
    }

    /// `Codes` in `resident.cu`.
    fn argument(&self, stream: &Stream) -> Result<[usize; 3]> {
        let bytes = self.bytes.as_slice().device_ptr(stream)?;
        let scalars = self.scalars.as_slice().device_ptr(stream)?;
        Ok([bytes.addr(), scalars.addr(), self.code_len / size_of::<u32>()])
    }

    /// Fills `out` with the codes of `slots`, each of which is a point's or [`NONE`](crate::graph::NONE).
    pub fn gather(&self, slots: &DeviceBuffer<u32>, out: &mut Self, stream: &Stream) -> Result<()> {
        let words = out.bytes.len() / size_of::<u32>();
        let launch = kernel(stream, "gather_codes")?
            .value(self.argument(stream)?)
            .read(slots)
            .value(slots.len());
        // SAFETY: the arguments are the kernel's, and `out` has a code for each slot.
        Ok(unsafe {
            launch
                .write(&mut out.bytes)
                .write(&mut out.scalars)
                .launch(blocks(words), THREADS as u32)
        }?)
    }

    /// The points in `slots`, numbered from 0.
    pub fn subset(&self, slots: &[u32]) -> Result<Self> {
        let context = self.context();
        let mut subset = Self::new(context, slots.len(), self.code_len)?;
        self.gather(
            &DeviceBuffer::from_slice(context, slots)?,
            &mut subset,
            context.default_stream(),
        )?;
        Ok(subset)
    }
}

/// A reservoir for each of some points, on their GPU.
pub struct Reservoirs<'a> {
    codes: &'a Codes,
    /// The entries, and the head of each point's list of offers.
    memory: Mutex<(DeviceBuffer<u64>, DeviceBuffer<u32>)>,
}

/// What [`Reservoirs::merge`] has queued work on.
pub type Offers = (DeviceBuffer<u64>, DeviceBuffer<u32>);

impl<'a> Reservoirs<'a> {
    pub fn new(codes: &'a Codes) -> Result<Self> {
        let context = codes.context();
        let count = codes.scalars.len();
        let entries = DeviceBuffer::zeros(context, count.next_multiple_of(GROUP) * CAPACITY)?;
        Ok(Self { codes, memory: Mutex::new((entries, DeviceBuffer::zeros(context, count)?)) })
    }

    /// Offers each member of some leaves its `nearest` there, and offers it to each of those. Each leaf has
    /// `leaf_len` of the `slots`.
    pub fn merge(
        &self,
        (slots, leaf_len): (&DeviceBuffer<u32>, usize),
        nearest: &DeviceBuffer<Nearest>,
        stream: &Stream,
    ) -> Result<Offers> {
        let context = self.codes.context();
        let pairs = nearest.len();
        let count = self.codes.scalars.len();
        let mut offers = DeviceBuffer::<u64>::scratch(context, 2 * pairs)?;
        let mut following = DeviceBuffer::<u32>::scratch(context, 2 * pairs)?;
        let (entries, first_offers) = &mut *lock(&self.memory);
        // SAFETY: the arguments are the kernels'. Each pair writes its own two offers, and links them by an
        // atomic exchange. Each point then writes only its own reservoir.
        unsafe {
            (kernel(stream, "make_offers")?
                .value(self.codes.argument(stream)?)
                .read(slots)
                .read(nearest))
            .value(pairs as u32)
            .value(leaf_len as u32)
            .value((pairs / slots.len()) as u32)
            .write(&mut offers)
            .write(&mut following)
            .write(&mut *first_offers)
            .launch(blocks(pairs), THREADS as u32)?;
            (kernel(stream, "take_offers")?.read(&offers).read(&following).write(first_offers))
                .value(count as u32)
                .write(entries)
                .launch(blocks(count), THREADS as u32)?;
        }
        Ok((offers, following))
    }

    /// Prunes every point's candidates to links. Also downloads the reservoirs of those `nodes` whose
    /// candidates the codes cannot tell apart.
    pub fn prune(self, nodes: &[u32]) -> Result<Draft> {
        let context = self.codes.context();
        let count = self.codes.scalars.len();
        let stream = context.default_stream();
        let (entries, _) = &*lock(&self.memory);
        let mut pruned = DeviceBuffer::<Links>::scratch(context, count)?;
        let mut is_unresolved = DeviceBuffer::<u8>::scratch(context, count)?;
        let launch = kernel(stream, "prune")?.value(self.codes.argument(stream)?).read(entries);
        // SAFETY: the arguments are the kernel's, and a block writes only its own point's results.
        unsafe {
            launch
                .write(&mut pruned)
                .write(&mut is_unresolved)
                .launch(count as u32, CAPACITY as u32)
        }?;
        let mut links = Aligned::zeroed(count)?;
        pruned.copy_to_host(&mut links)?;

        let is_unresolved = is_unresolved.to_vec()?;
        let unresolved: Vec<_> =
            nodes.iter().copied().filter(|&node| is_unresolved[node as usize] != 0).collect();
        let mut reservoirs = Aligned::zeroed(if unresolved.is_empty() { 0 } else { count })?;
        for nodes in unresolved.chunks(UPLOAD_BYTES / size_of::<Reservoir>()) {
            let slots = DeviceBuffer::from_slice(context, nodes)?;
            let mut gathered = DeviceBuffer::<[u64; CAPACITY]>::scratch(context, nodes.len())?;
            let launch = kernel(stream, "gather_reservoirs")?
                .read(entries)
                .read(&slots)
                .write(&mut gathered);
            // SAFETY: the arguments are the kernel's, and there is room for each slot's entries.
            unsafe { launch.launch(nodes.len() as u32, CAPACITY as u32) }?;
            for (&node, entries) in nodes.iter().zip(gathered.to_vec()?) {
                reservoirs[node as usize] = Reservoir::of_entries(entries);
            }
        }
        Ok(Draft { links, unresolved, reservoirs })
    }
}
