//! Scanning on a GPU, with the kernels in `scan.cu`.

use super::Scan;
use crate::array::memory::Dense;
use crate::backend::{Cuda, Extent};
use crate::driver::DeviceSlice;
use crate::error::Result;
use crate::reduce::Fold;

/// Short enough that a long axis gives every multiprocessor work.
const CHUNK: usize = 1024;

impl Scan for Cuda {
    fn scan_chunk(&self) -> usize {
        CHUNK
    }

    fn scan(
        &self,
        fold: Fold,
        input: DeviceSlice<'_, u8>,
        Extent { outer, len, inner }: Extent,
        out: &mut Dense,
    ) -> Result<()> {
        let (site, dtype) = (out.memory.site, out.memory.dtype);
        let definitions =
            || format!("#define CHUNK {CHUNK}u\n{}", fold.op().cuda_function("join", dtype));
        let (name, threads_each) =
            if inner == 1 && len >= 32 { ("scan_rows", 32) } else { ("scan_columns", 1) };
        let kernel = Self::kernel(
            site,
            name,
            dtype.cuda(),
            (fold.op().name(), definitions),
            include_str!("scan.cu"),
        )?;
        let chains = outer * len.div_ceil(CHUNK) * inner;
        let launch = kernel.on(site.stream()).read(input).write(out.memory.bytes_mut()?);
        let launch = launch.value(len as u32).value(inner as u32).value(chains as u32);
        // SAFETY: the arguments are the kernel's, both arrays have the extent, and chains do not overlap.
        Ok(unsafe { launch.launch(Self::blocks(chains * threads_each), Self::THREADS) }?)
    }
}
