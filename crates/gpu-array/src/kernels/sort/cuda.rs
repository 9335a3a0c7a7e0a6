//! Sorting on a GPU, with the kernels in `sort.cu`: tiles in shared memory, then merges.

use super::{Sort, SortJob};
use crate::driver::DeviceBuffer;
use crate::error::Result;
use crate::kernels::{Cuda, IndexWidth};

/// The keys that one block sorts: 16 KiB of shared memory at most, so several blocks run together.
const TILE: usize = 2048;

impl Sort for Cuda {
    fn sort_rows(&self, job: SortJob<'_>, keys: &mut DeviceBuffer<u8>) -> Result<()> {
        let SortJob { device, dtype, row_len, .. } = job;
        let total = keys.len() / dtype.size();
        let width = IndexWidth::reaching(total);
        let index = |size: usize| width.bytes([size]);
        let kernel = |name| {
            let tile = ("", || format!("#define TILE {TILE}u\n"));
            Self::kernel(device, name, (dtype.cuda(), width), tile, include_str!("sort.cu"))
        };

        let mut run = row_len.next_power_of_two().min(TILE);
        let runs = total / row_len * row_len.div_ceil(run);
        let launch = kernel("sort_runs")?.on(device.stream()).write(&mut *keys);
        let launch = launch.bytes(&index(row_len)).value(run as u32).bytes(&index(runs));
        // SAFETY: the arguments are the kernel's, and each block keeps to its own runs of the keys.
        unsafe { launch.launch(runs.div_ceil(TILE / run) as u32, Self::THREADS) }?;

        while run < row_len {
            let mut merged = DeviceBuffer::scratch(&device.context, keys.len())?;
            let launch = kernel("merge_runs")?.on(device.stream()).read(&*keys).write(&mut merged);
            let launch = launch.bytes(&index(row_len)).bytes(&index(run)).bytes(&index(total));
            // SAFETY: the arguments are the kernel's, and it moves each key to an element of its own.
            unsafe { launch.launch(Self::blocks(total), Self::THREADS) }?;
            *keys = merged;
            run *= 2;
        }
        Ok(())
    }
}
