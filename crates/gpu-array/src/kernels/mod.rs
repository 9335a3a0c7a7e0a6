//! The kernels, and the back-end trait that the CPU and CUDA both implement.
//!
//! Each family has a folder, with its trait in `mod.rs` and the two back ends beside it. All else in
//! the crate is written once, in terms of these. A back end is given checked arguments on its own
//! device, and never an empty array.

mod evaluate;
pub(crate) mod fft;
pub(crate) mod map;
pub(crate) mod operations;
pub(crate) mod program;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod select;
pub(crate) mod small;
pub(crate) mod sort;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Pod;
use smallvec::SmallVec;

use self::fft::Fft;
use self::map::Map;
use self::reduce::Reduce;
use self::scan::Scan;
use self::select::Select;
use self::sort::Sort;
use crate::driver::internal::KernelExt;
use crate::driver::{DeviceSlice, DeviceSliceMut, Kernel, Launch};
use crate::error::Result;
use crate::layout::len_of;
use crate::module::DeviceState;

pub(crate) trait Backend: Map + Reduce + Scan + Select + Sort + Fft + Sync {}

impl<B: Map + Reduce + Scan + Select + Sort + Fft + Sync> Backend for B {}

pub(crate) struct Cpu;

pub(crate) struct Cuda;

/// The memory of an input.
pub(crate) type Bytes<'a> = DeviceSlice<'a, u8>;
/// The memory of an output.
pub(crate) type BytesMut<'a> = DeviceSliceMut<'a, u8>;

/// A row-major array seen as three axes: those before one of interest, that one, and those after.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

impl Extent {
    pub fn around(shape: &[usize], axis: usize) -> Self {
        Self { outer: len_of(&shape[..axis]), len: shape[axis], inner: len_of(&shape[axis + 1..]) }
    }

    pub fn points(self) -> usize {
        self.outer * self.len * self.inner
    }
}

const ON_THE_CPU: &str = "the CPU's back end is given only the CPU's memory";

impl Cpu {
    #[inline]
    pub fn read<'a, T: Pod>(bytes: &Bytes<'a>) -> &'a [T] {
        bytemuck::cast_slice(bytes.as_host().expect(ON_THE_CPU))
    }

    #[inline]
    pub fn write<T: Pod>(bytes: BytesMut<'_>) -> &mut [T] {
        bytemuck::cast_slice_mut(bytes.into_host().expect(ON_THE_CPU))
    }
}

/// The type `Index` in a CUDA kernel. A GPU computes in 64 bits at half the rate or less, and divides
/// in them far more slowly, so each launch takes the narrow type if it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexWidth {
    Narrow,
    Wide,
}

static ALWAYS_WIDE: AtomicBool = AtomicBool::new(false);

/// Makes every later launch in the process use 64-bit indices, so that a test can run those kernels
/// on small arrays.
pub fn use_wide_indices() {
    ALWAYS_WIDE.store(true, Relaxed);
}

impl IndexWidth {
    /// The width for indices up to `largest`. The 32-bit type is used only up to `i32::MAX`, so
    /// that the indices of threads past the end, and one more loop step, do not overflow.
    pub fn reaching(largest: usize) -> Self {
        if i32::try_from(largest).is_ok() && !ALWAYS_WIDE.load(Relaxed) {
            Self::Narrow
        } else {
            Self::Wide
        }
    }

    fn cuda(self) -> &'static str {
        match self {
            Self::Narrow => "unsigned",
            Self::Wide => "unsigned long long",
        }
    }

    /// The bytes of a struct whose fields are all of type `Index`.
    pub fn bytes(self, fields: impl IntoIterator<Item = usize>) -> SmallVec<[u8; 64]> {
        let mut bytes = SmallVec::new();
        for field in fields {
            match self {
                Self::Narrow => bytes.extend_from_slice(&(field as u32).to_ne_bytes()),
                Self::Wide => bytes.extend_from_slice(&(field as u64).to_ne_bytes()),
            }
        }
        bytes
    }
}

impl Cuda {
    /// The threads in a block of every kernel here: `THREADS` in their sources.
    pub const THREADS: u32 = 256;

    pub const WARP: usize = 32;

    /// The threads that fold a row of `len` together. A warp needs no barrier, so it takes all but long rows.
    pub fn row_team(len: usize) -> usize {
        if len <= 1024 { Self::WARP } else { Self::THREADS as usize }
    }

    /// The blocks that have `threads` threads between them. The driver refuses a grid that is too long.
    pub fn blocks(threads: usize) -> u32 {
        threads.div_ceil(Self::THREADS as usize).try_into().unwrap_or(u32::MAX)
    }

    /// Passes an optional output, or a null pointer.
    pub fn write_or_null<'a>(launch: Launch<'a>, output: Option<BytesMut<'a>>) -> Launch<'a> {
        match output {
            Some(output) => launch.write(output),
            None => launch.value(0u64),
        }
    }

    /// The function `name` of a `.cu` file that calls its element type `Element`. The text from
    /// `more` is put before the file. `variant` is its part of the cache key, and so must differ
    /// whenever that text does.
    pub fn kernel(
        device: &DeviceState,
        name: &str,
        (element, width): (&str, IndexWidth),
        (variant, more): (&str, impl Fn() -> String),
        file: &str,
    ) -> Result<Kernel> {
        let key = [name, element, width.cuda(), variant].join(" ");
        let source =
            || Self::source(width, &[&format!("typedef {element} Element;\n"), &more(), file]);
        Ok(Kernel::cached(&device.context, key.as_bytes(), name, source)?)
    }

    /// A kernel's whole source: the definitions that all share, then `parts`.
    pub fn source(width: IndexWidth, parts: &[&str]) -> String {
        let threads = Self::THREADS;
        let index = width.cuda();
        let shared = include_str!("element.cu");
        format!("#define THREADS {threads}\ntypedef {index} Index;\n{shared}{}", parts.concat())
    }
}
