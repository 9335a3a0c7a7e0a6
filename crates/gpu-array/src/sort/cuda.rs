//! Sorting on a GPU, with the kernels in `sort.cu`: tiles in shared memory, then merges.

use super::Sort;
use crate::array::memory::Dense;
use crate::backend::Cuda;
use crate::error::Result;

/// The keys that one block sorts: 16 KiB of shared memory at most, so several blocks run together.
const TILE: usize = 2048;

impl Sort for Cuda {
    fn sort_rows(&self, keys: &mut Dense, len: usize, _wanted: usize) -> Result<()> {
        let (site, dtype, total) = (keys.memory.site, keys.memory.dtype, keys.layout.len());
        let kernel = |name| {
            Self::kernel(
                site,
                name,
                dtype.cuda(),
                ("", || format!("#define TILE {TILE}u\n")),
                include_str!("sort.cu"),
            )
        };

        let mut run = len.next_power_of_two().min(TILE);
        let runs = total / len * len.div_ceil(run);
        let launch = kernel("sort_runs")?.on(site.stream()).write(keys.memory.bytes_mut()?);
        let launch = launch.value(len as u32).value(run as u32).value(runs as u32);
        // SAFETY: the arguments are the kernel's, and each block keeps to its own runs of the keys.
        unsafe { launch.launch(runs.div_ceil(TILE / run) as u32, Self::THREADS) }?;

        while run < len {
            let mut merged = Dense::with_layout(site, dtype, keys.layout.clone())?;
            let launch = kernel("merge_runs")?
                .on(site.stream())
                .read(keys.memory.bytes()?)
                .write(merged.memory.bytes_mut()?);
            // SAFETY: the arguments are the kernel's, and it moves each key to a place of its own.
            unsafe {
                launch
                    .value(len as u32)
                    .value(run as u32)
                    .value(total as u32)
                    .launch(Self::blocks(total), Self::THREADS)
            }?;
            (*keys, run) = (merged, 2 * run);
        }
        Ok(())
    }
}
