//! The seam between this layer and a kind of device.
//!
//! Each family of kernels has a folder, with its trait in `mod.rs` and the two back ends beside it.
//! All else in the crate is written once, in terms of these. A back end is given checked arguments
//! on its own device, and never an empty array.

use bytemuck::Pod;

use crate::driver::{DeviceSlice, DeviceSliceMut, Kernel, Launch};
use crate::error::Result;
use crate::map::Map;
use crate::module::Site;
use crate::reduce::Reduce;
use crate::scan::Scan;
use crate::select::Select;
use crate::sort::Sort;

pub(crate) trait Backend: Map + Reduce + Scan + Select + Sort + Sync {}

impl<B: Map + Reduce + Scan + Select + Sort + Sync> Backend for B {}

pub(crate) struct Cpu;

pub(crate) struct Cuda;

/// A row-major array seen as three axes: those before one of interest, that one, and those after.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

impl Extent {
    pub fn around(shape: &[u32], axis: usize) -> Self {
        let product = |lens: &[u32]| crate::layout::len_of(lens) as usize;
        Self {
            outer: product(&shape[..axis]),
            len: shape[axis] as usize,
            inner: product(&shape[axis + 1..]),
        }
    }
}

const ON_THE_CPU: &str = "the CPU's back end is given only the CPU's memory";

impl Cpu {
    pub fn read<'a, T: Pod>(bytes: &DeviceSlice<'a, u8>) -> &'a [T] {
        bytemuck::cast_slice(bytes.as_host().expect(ON_THE_CPU))
    }

    pub fn write<'a, T: Pod>(bytes: DeviceSliceMut<'a, u8>) -> &'a mut [T] {
        bytemuck::cast_slice_mut(bytes.into_host().expect(ON_THE_CPU))
    }
}

impl Cuda {
    /// The threads in a block of every kernel here: `THREADS` in their sources.
    pub const THREADS: u32 = 256;

    /// The blocks that have `threads` threads between them.
    pub fn blocks(threads: usize) -> u32 {
        threads.div_ceil(Self::THREADS as usize) as u32
    }

    /// Passes an output that the kernel can do without.
    pub fn write_or_null<'a>(
        launch: Launch<'a>,
        output: Option<DeviceSliceMut<'a, u8>>,
    ) -> Launch<'a> {
        match output {
            Some(output) => launch.write(output),
            None => launch.value(0u64),
        }
    }

    /// The function `name` of a `.cu` file that calls its element type `Element`. `more` is put before
    /// the file, and `variant` must determine it.
    pub fn kernel(
        site: &Site,
        name: &str,
        element: &str,
        (variant, more): (&str, impl Fn() -> String),
        file: &str,
    ) -> Result<Kernel> {
        let source = || Self::source(&[&format!("typedef {element} Element;\n"), &more(), file]);
        Ok(Kernel::cached(
            &site.context,
            [name, element, variant].join(" ").as_bytes(),
            name,
            source,
        )?)
    }

    /// A kernel's whole source: the definitions that all share, then `parts`.
    pub fn source(parts: &[&str]) -> String {
        format!(
            "#define THREADS {}\n{}{}",
            Self::THREADS,
            include_str!("element.cu"),
            parts.concat()
        )
    }
}
