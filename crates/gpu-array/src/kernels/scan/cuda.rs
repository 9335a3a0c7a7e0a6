//! Scanning on a GPU, with the kernels in `scan.cu`.

use super::{Scan, ScanJob};
use crate::error::Result;
use crate::kernels::{Cuda, Extent, IndexWidth};

/// Short enough that a long axis gives every multiprocessor work.
const CHUNK: usize = 1024;

impl Scan for Cuda {
    fn scan_chunk(&self) -> usize {
        CHUNK
    }

    fn scan(&self, ScanJob { device, fold, dtype, extent, input, out }: ScanJob<'_>) -> Result<()> {
        let Extent { outer, len, inner } = extent;
        // A complex number is more than a warp can shuffle.
        let shuffles = !dtype.is_complex();
        let definitions = || {
            let shuffles = u8::from(shuffles);
            let combine = fold.op().cuda_function("combine", dtype);
            format!("#define CHUNK {CHUNK}u\n#define SHUFFLES {shuffles}\n{combine}")
        };
        let (name, threads_each) = if shuffles && inner == 1 && len >= 32 {
            ("scan_rows", 32)
        } else {
            ("scan_columns", 1)
        };
        let width = IndexWidth::reaching(extent.points());
        let variant = (fold.op().name(), definitions);
        let kernel =
            Self::kernel(device, name, (dtype.cuda(), width), variant, include_str!("scan.cu"))?;
        let chains = outer * len.div_ceil(CHUNK) * inner;
        let mut launch = kernel.on(device.stream()).read(input).write(out);
        for size in [len, inner, chains] {
            launch = launch.bytes(&width.bytes([size]));
        }
        // SAFETY: the arguments are the kernel's, both arrays have the extent, and chains do not overlap.
        Ok(unsafe { launch.launch(Self::blocks(chains * threads_each), Self::THREADS) }?)
    }
}
