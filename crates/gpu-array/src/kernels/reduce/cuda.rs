//! Reducing on a GPU, with the kernel in `reduce.cu`.
//!
//! One launch does it where the results are many or the axis is short. Otherwise the axis is cut into
//! segments, to fill the GPU and keep each thread's chain short, and their results are reduced in turn.

use std::ops::Deref;

use smallvec::smallvec;

use super::{Fold, Reduce};
use crate::DType;
use crate::driver::internal::BufferExt;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use crate::error::Result;
use crate::kernels::evaluate::cuda::Specialization;
use crate::kernels::program::{Access, Action, Program, Source, Step};
use crate::kernels::{Cuda, Extent, IndexWidth};

/// Enough to fill the largest GPU. It is a constant, not read from the device, so that all GPUs
/// round alike.
const THREADS_WANTED: usize = 1 << 19;
/// A team is made no larger than leaves each thread this many packs to fold.
const MIN_PACKS_PER_THREAD: usize = 4;
/// An axis is split into segments, at the cost of a second launch, only if each thread keeps this
/// many.
const MIN_PACKS_PER_SEGMENT: usize = 16;
/// No thread folds more packs in sequence, which bounds the rounding error.
const MAX_PACKS_PER_SEGMENT: usize = 256;

/// How the work is shared out: `Split` in `reduce.cu`.
struct Split {
    len: usize,
    inner: usize,
    segments: usize,
    segment_len: usize,
    tiles: usize,
    width: usize,
    team_size: usize,
    teams: usize,
}

impl Split {
    fn new(Extent { outer, len, inner }: Extent, lanes: usize) -> Self {
        let (packs, step) = if inner == 1 { (1, lanes) } else { (inner / lanes, 1) };
        let width = packs.next_power_of_two().min(Cuda::WARP);
        let height = (len / step / MIN_PACKS_PER_THREAD)
            .next_power_of_two()
            .min(Cuda::THREADS as usize / width);
        let tiles = packs.div_ceil(width);

        let segments_wanted = THREADS_WANTED.div_ceil(outer * tiles * width * height);
        let chain = len
            .div_ceil(height * step * segments_wanted)
            .clamp(MIN_PACKS_PER_SEGMENT, MAX_PACKS_PER_SEGMENT);
        let segment_len = chain * height * step;
        let segments = len.div_ceil(segment_len);
        let team_size = width * height;
        let teams = outer * segments * tiles;
        Self { len, inner, segments, segment_len, tiles, width, team_size, teams }
    }

    /// A team for each row, as in `rows.cu`.
    fn of_rows(Extent { outer, len, inner }: Extent) -> Self {
        let team_size = Cuda::row_team(len);
        let teams = outer;
        Self { len, inner, segments: 1, segment_len: len, tiles: 1, width: 1, team_size, teams }
    }

    fn bytes(&self, index: IndexWidth) -> impl Deref<Target = [u8]> {
        let Self { len, inner, segments, segment_len, tiles, width, team_size, teams } = *self;
        index.bytes([len, inner, segments, segment_len, tiles, width, team_size, teams])
    }
}

impl Reduce for Cuda {
    fn reduce(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        reduce(program, fold, extent, Pass::First, out)
    }

    fn reduce_rows(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        reduce(program, fold, extent, Pass::Rows, out)
    }
}

/// Which launch of a reduction this is.
enum Pass<'a> {
    First,
    /// The only one, for [`Reduced::Rows`](super::Reduced::Rows).
    Rows,
    /// Over the partial results of an earlier pass, with their indices for `ArgMin` and `ArgMax`.
    Later(Option<DeviceSlice<'a, u8>>),
}

fn reduce(
    program: &Program<'_>,
    fold: Fold,
    extent: Extent,
    pass: Pass<'_>,
    out: DeviceSliceMut<'_, u8>,
) -> Result<()> {
    let Extent { outer, len, inner } = extent;
    let device = program.device;
    let dtype = program.dtype();
    // A pack may not reach into the next row, and more than 4 lanes of state would crowd shared memory.
    let whole_packs = |lanes: usize| {
        if inner == 1 {
            outer == 1 || len.is_multiple_of(lanes)
        } else {
            inner.is_multiple_of(lanes)
        }
    };
    let by_rows = matches!(pass, Pass::Rows);
    let specialization =
        Specialization::packed(program, 0, |lanes| !by_rows && lanes <= 4 && whole_packs(lanes));
    let split =
        if by_rows { Split::of_rows(extent) } else { Split::new(extent, specialization.lanes) };
    let kernel = specialization.kernel("reduce", &[fold as u8, (inner == 1).into()], || {
        let combine = fold.op().cuda_function("combine", dtype);
        let identity = fold.cuda_identity(dtype);
        let along = u8::from(inner == 1);
        let index = u8::from(fold.finds_index());
        format!("#define ALONG_ROWS {along}\n#define FINDS_INDEX {index}\n#define IDENTITY {identity}\n{combine}\n{}", include_str!("reduce.cu"))
    })?;

    let launch = |values: Option<DeviceSliceMut<'_, u8>>,
                  indices: Option<DeviceSliceMut<'_, u8>>| {
        let mut launch = kernel
            .on(device.stream())
            .bytes(&specialization.arguments()?)
            .bytes(&split.bytes(specialization.width));
        launch = match &pass {
            Pass::Later(Some(origins)) => launch.read(origins.clone()),
            _ => launch.value(0u64),
        };
        launch = Cuda::write_or_null(Cuda::write_or_null(launch, values), indices);
        // SAFETY: the arguments are the kernel's, and each output has an entry for each team's column.
        Ok(unsafe { launch.launch(Cuda::blocks(split.teams * split.team_size), Cuda::THREADS) }?)
    };
    if split.segments == 1 {
        return if fold.finds_index() { launch(None, Some(out)) } else { launch(Some(out), None) };
    }

    let extent = Extent { len: split.segments, ..extent };
    let partial =
        |dtype: DType| DeviceBuffer::scratch(&device.context, extent.points() * dtype.size());
    let mut values = partial(dtype)?;
    let mut indices = if fold.finds_index() { Some(partial(DType::U32)?) } else { None };
    launch(Some(values.as_slice_mut()), indices.as_mut().map(DeviceBuffer::as_slice_mut))?;
    let source = Source::Memory(values.as_slice());
    let partial_results = Program {
        device,
        shape: smallvec![extent.points()],
        accesses: vec![Access { source, dtype, offset: 0, strides: smallvec![1] }],
        scalars: Vec::new(),
        steps: vec![Step { action: Action::Load(0), dtype, arguments: smallvec![] }],
    };
    let pass = Pass::Later(indices.as_ref().map(DeviceBuffer::as_slice));
    reduce(&partial_results, fold, extent, pass, out)
}

impl Fold {
    /// The fold's identity element, as a CUDA expression. Conversion saturates, so infinity gives
    /// an integer's limit.
    pub(in crate::kernels) fn cuda_identity(self, dtype: DType) -> String {
        let infinity =
            |bits: &str| format!("Convert<{}>::from(__uint_as_float({bits}))", dtype.cuda());
        match (self, dtype) {
            (Self::Sum, _) | (Self::Max | Self::ArgMax, DType::Bool) => "0".into(),
            (Self::Product, _) => "1".into(),
            (Self::Min | Self::ArgMin, _) => infinity("0x7f800000u"),
            (Self::Max | Self::ArgMax, _) => infinity("0xff800000u"),
        }
    }
}
