//! Sorting on a GPU. Short rows go through the network of `network.cu`, and the first few of a long row
//! through its filter. All else is the radix sort of `radix.cu`.

use std::ops::Range;

use super::{Sort, SortJob};
use crate::driver::internal::BufferExt;
use crate::driver::{DeviceBuffer, Launch};
use crate::error::Result;
use crate::kernels::{Cuda, IndexWidth};

/// The keys that one block's network sorts: 16 KiB of shared memory at most, so several blocks run together.
const NETWORK_TILE: usize = 2048;
/// With more, the filter would have to run the network after nearly every round.
const MAX_FILTERED: usize = 512;
/// The keys that one block ranks at a time.
const RADIX_TILE: usize = 4096;
const DIGIT_BITS: usize = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Rows are cut into parts until there are this many, which fill any GPU.
const BLOCKS_WANTED: usize = 1024;

impl Sort for Cuda {
    fn sort_rows(&self, job: SortJob<'_>, keys: &mut DeviceBuffer<u8>) -> Result<()> {
        let total = keys.len() / job.dtype.size();
        let rows = Rows { job, count: total / job.row_len, width: IndexWidth::reaching(total) };
        match *job.wanted.ranks {
            _ if job.row_len <= NETWORK_TILE => rows.sort_by_network(keys),
            [.., Range { end, .. }] if end <= MAX_FILTERED && !job.wanted.keeps_others => {
                rows.keep_least(end, keys)
            }
            _ => rows.sort_by_digits(keys),
        }
    }
}

struct Rows<'a> {
    job: SortJob<'a>,
    count: usize,
    width: IndexWidth,
}

impl Rows<'_> {
    fn kernel(&self, name: &str, tile: usize, file: &str) -> Result<Launch<'static>> {
        let SortJob { device, dtype, .. } = self.job;
        let tile = ("", || format!("#define TILE {tile}u\n"));
        Ok(Cuda::kernel(device, name, (dtype.cuda(), self.width), tile, file)?.on(device.stream()))
    }

    /// For rows of `len`: the keys in a block's part, which are a multiple of `unit`, and the parts in a row.
    fn split(&self, len: usize, unit: usize) -> (usize, usize) {
        let part_len = len.div_ceil(BLOCKS_WANTED.div_ceil(self.count)).next_multiple_of(unit);
        (part_len, len.div_ceil(part_len))
    }

    fn scratch(&self, bytes: usize) -> Result<DeviceBuffer<u8>> {
        Ok(DeviceBuffer::scratch(&self.job.device.context, bytes)?)
    }

    fn sort_by_network(&self, keys: &mut DeviceBuffer<u8>) -> Result<()> {
        let len = self.job.row_len;
        let padded = self.job.row_len.next_power_of_two();
        let launch =
            self.kernel("sort_short_rows", NETWORK_TILE, include_str!("network.cu"))?.write(keys);
        let launch =
            launch.value(len as u32).value(padded as u32).bytes(&self.width.bytes([self.count]));
        // SAFETY: the arguments are the kernel's, and each block keeps to its own rows.
        Ok(unsafe {
            launch.launch(self.count.div_ceil(NETWORK_TILE / padded) as u32, Cuda::THREADS)
        }?)
    }

    /// Puts each row's `k` smallest keys at its start. Each part finds its own, and those are
    /// filtered in turn.
    fn keep_least(&self, k: usize, keys: &mut DeviceBuffer<u8>) -> Result<()> {
        let stream = self.job.device.stream();
        let rows = keys.as_slice_mut().device_ptr_mut(stream)?.addr();
        let mut source = rows;
        let mut len = self.job.row_len;
        let mut found = Vec::new();
        loop {
            let (part_len, parts) = self.split(len, 4 * NETWORK_TILE);
            let (target, pitch) = if parts == 1 {
                (rows, self.job.row_len)
            } else {
                let mut least = self.scratch(self.count * parts * k * self.job.dtype.size())?;
                let address = least.as_slice_mut().device_ptr_mut(stream)?.addr();
                found.push(least);
                (address, k)
            };
            let launch = self
                .kernel("keep_least", NETWORK_TILE, include_str!("network.cu"))?
                .value(source)
                .value(target);
            let launch = launch
                .bytes(&self.width.bytes([len, part_len, parts]))
                .bytes(&self.width.bytes([pitch]))
                .value(k as u32);
            // SAFETY: the arguments are the kernel's, and their memory is ordered on the stream. A block
            // writes only its own `k` keys, and after it has read its part.
            unsafe { launch.launch((self.count * parts) as u32, Cuda::THREADS) }?;
            if parts == 1 {
                return Ok(());
            }
            source = target;
            len = parts * k;
        }
    }

    fn sort_by_digits(&self, keys: &mut DeviceBuffer<u8>) -> Result<()> {
        let SortJob { row_len, bits: (low, high), .. } = self.job;
        let file = include_str!("radix.cu");
        let (part_len, parts) = self.split(row_len, RADIX_TILE);
        let split = self.width.bytes([row_len, part_len, parts]);
        let blocks = self.count * parts;
        let table = |rows: usize| self.scratch(rows * DIGITS * split.len() / 3);
        let mut counts = table(blocks)?;
        let mut totals = table(self.count)?;
        let mut sorted = self.scratch(keys.len())?;
        for shift in (low..high).step_by(DIGIT_BITS) {
            let digit = [shift, high - 1];
            // SAFETY: the arguments are the kernels', and the tables have an entry for each digit
            // of each part and of each row. The counts give every key an offset of its own in its
            // row.
            unsafe {
                let count = self
                    .kernel("count_digits", RADIX_TILE, file)?
                    .read(&*keys)
                    .bytes(&split)
                    .value(digit);
                count.write(&mut counts).launch(blocks as u32, Cuda::THREADS)?;
                let scatter = self
                    .kernel("scatter_keys", RADIX_TILE, file)?
                    .read(&*keys)
                    .bytes(&split)
                    .value(digit);
                let scatter = if parts == 1 {
                    scatter.read(&counts).value(0u64)
                } else {
                    let scan = self
                        .kernel("scan_counts", RADIX_TILE, file)?
                        .write(&mut counts)
                        .bytes(&split);
                    scan.write(&mut totals)
                        .launch(Cuda::blocks(self.count * DIGITS * Cuda::WARP), Cuda::THREADS)?;
                    scatter.read(&totals).read(&counts)
                };
                scatter.write(&mut sorted).launch(blocks as u32, Cuda::THREADS)?;
            }
            std::mem::swap(keys, &mut sorted);
        }
        Ok(())
    }
}
