//! Reducing on a GPU, with the kernel in `reduce.cu`.
//!
//! One launch does it where the results are many or the axis is short. Otherwise the axis is cut into
//! segments, to fill the GPU and keep each thread's chain short, and their results are reduced in turn.

use bytemuck::{Pod, Zeroable};

use super::{Fold, Reduce};
use crate::DType;
use crate::array::memory::Dense;
use crate::backend::{Cuda, Extent};
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::error::Result;
use crate::expression::cuda::Variant;
use crate::expression::program::Program;
use crate::layout::Layout;

const WARP: usize = 32;
/// Enough to fill the largest GPU. It is no property of the device, so that all GPUs round alike.
const THREADS_WANTED: usize = 1 << 19;
/// The packs that one thread folds in a row: at least, for a thread to be worth having; at least, for
/// a second launch to be; and at most, to bound the rounding error.
const CHAIN: (usize, usize, usize) = (4, 16, 256);

/// How the work is shared out: `Cut` in `reduce.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cut {
    len: u32,
    inner: u32,
    segments: u32,
    segment_len: u32,
    tiles: u32,
    width: u32,
    team_size: u32,
    teams: u32,
}

impl Cut {
    fn new(Extent { outer, len, inner }: Extent, lanes: usize) -> Self {
        let (packs, step) = if inner == 1 { (1, lanes) } else { (inner / lanes, 1) };
        let width = packs.next_power_of_two().min(WARP);
        let height = (len / step / CHAIN.0).next_power_of_two().min(Cuda::THREADS as usize / width);
        let tiles = packs.div_ceil(width);

        let segments_wanted = THREADS_WANTED.div_ceil(outer * tiles * width * height);
        let chain = len.div_ceil(height * step * segments_wanted).clamp(CHAIN.1, CHAIN.2);
        let segment_len = chain * height * step;
        let segments = len.div_ceil(segment_len);
        bytemuck::cast(
            [
                len,
                inner,
                segments,
                segment_len,
                tiles,
                width,
                width * height,
                outer * segments * tiles,
            ]
            .map(|size| size as u32),
        )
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
        reduce(program, fold, extent, None, out)
    }
}

/// `origins` has the first pass's index for each of the program's points, if they are its results.
fn reduce(
    program: &Program<'_>,
    fold: Fold,
    extent: Extent,
    origins: Option<DeviceSlice<'_, u8>>,
    out: DeviceSliceMut<'_, u8>,
) -> Result<()> {
    let Extent { outer, len, inner } = extent;
    let (site, dtype) = (program.site, program.dtype());
    // A pack may not reach into the next row, and more than 4 lanes of state would crowd shared memory.
    let whole_packs = |lanes: usize| {
        if inner == 1 {
            outer == 1 || len.is_multiple_of(lanes)
        } else {
            inner.is_multiple_of(lanes)
        }
    };
    let variant = Variant::packed(program, 0, |lanes| lanes <= 4 && whole_packs(lanes));
    let cut = Cut::new(extent, variant.lanes);
    let kernel = variant.kernel("reduce", &[fold as u8, (inner == 1).into()], || {
        let (join, identity) = (fold.op().cuda_function("join", dtype), identity(fold, dtype));
        let (along, index) = (u8::from(inner == 1), u8::from(fold.finds_index()));
        format!("#define ALONG_ROWS {along}\n#define FINDS_INDEX {index}\n#define IDENTITY {identity}\n{join}\n{}", include_str!("reduce.cu"))
    })?;

    let launch = |values: Option<DeviceSliceMut<'_, u8>>,
                  indices: Option<DeviceSliceMut<'_, u8>>| {
        let mut launch = kernel.on(site.stream()).bytes(&variant.arguments()?).value(cut);
        launch = match origins.clone() {
            Some(origins) => launch.read(origins),
            None => launch.value(0u64),
        };
        launch = Cuda::write_or_null(Cuda::write_or_null(launch, values), indices);
        // SAFETY: the arguments are the kernel's, and each output has an entry for each team's column.
        Ok(unsafe {
            launch.launch(Cuda::blocks(cut.teams as usize * cut.team_size as usize), Cuda::THREADS)
        }?)
    };
    if cut.segments == 1 {
        return if fold.finds_index() { launch(None, Some(out)) } else { launch(Some(out), None) };
    }

    let extent = Extent { len: cut.segments as usize, ..extent };
    let partial = |dtype| {
        Dense::with_layout(site, dtype, Layout::dense(&[(outer * extent.len * inner) as u32]))
    };
    let (mut values, mut indices) =
        (partial(dtype)?, fold.finds_index().then(|| partial(DType::U32)).transpose()?);
    launch(
        Some(values.memory.bytes_mut()?),
        indices.as_mut().map(|indices| indices.memory.bytes_mut()).transpose()?,
    )?;
    let origins = indices.as_ref().map(|indices| indices.memory.bytes()).transpose()?;
    values
        .operand()
        .term()
        .with_program(site, None, |program| reduce(&program, fold, extent, origins, out))
}

/// The value that joining changes nothing by. Conversion saturates, so infinity gives an integer's limit.
fn identity(fold: Fold, dtype: DType) -> &'static str {
    match (fold, dtype) {
        (Fold::Sum, _) | (Fold::Max | Fold::ArgMax, DType::Bool) => "0",
        (Fold::Product, _) => "1",
        (Fold::Min | Fold::ArgMin, _) => "Convert<Result>::from(__uint_as_float(0x7f800000u))",
        (Fold::Max | Fold::ArgMax, _) => "Convert<Result>::from(__uint_as_float(0xff800000u))",
    }
}
