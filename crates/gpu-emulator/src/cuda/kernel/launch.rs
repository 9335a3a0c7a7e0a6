//! One launch of a kernel: its limits, its arguments and its grid.

use std::sync::Arc;

use super::block::run_block;
use super::processor::Processor;
use super::{Kernel, fiber};
use crate::cuda::memory::Memory;
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::{Result, require};
use crate::cuda::streams::Work;

const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];

pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Copies, made at the call as in CUDA, in units that align any argument.
    arguments: Vec<Vec<u128>>,
}

impl Launch {
    /// # Safety
    ///
    /// `arguments` is null, or holds a pointer to a value for each of the kernel's parameters.
    pub unsafe fn new(
        kernel: Arc<Kernel>,
        grid: [u32; 3],
        block: [u32; 3],
        arguments: *const *const u8,
    ) -> Result<Self> {
        let name = &kernel.name;
        for (what, size, limit) in [("grid", grid, MAX_GRID), ("block", block, MAX_BLOCK)] {
            require!(
                size.iter().zip(limit).all(|(size, limit)| (1..=limit).contains(size)),
                InvalidValue,
                "{name}: a {what} of {size:?} is empty or exceeds {limit:?}"
            );
        }
        let threads = volume(block);
        let bound = kernel.description.max_threads.min(fiber::STACKS);
        require!(threads <= bound, InvalidValue, "{name}: {threads} threads exceed its {bound}");

        let copy = |(index, &bytes): (usize, &usize)| {
            let mut copy = vec![0_u128; bytes.div_ceil(size_of::<u128>())];
            // SAFETY: The caller's obligation; and the copy has room for the value.
            unsafe {
                let is_present = !arguments.is_null() && !(*arguments.add(index)).is_null();
                require!(is_present, InvalidValue, "{name}: argument {index} is missing");
                copy.as_mut_ptr().cast::<u8>().copy_from(*arguments.add(index), bytes);
            }
            Ok(copy)
        };
        let arguments = kernel.parameters().iter().enumerate().map(copy).collect::<Result<_>>()?;
        Ok(Self { kernel, grid, block, arguments })
    }

    pub fn into_work(self, device: usize) -> Work {
        // Any aligned word of an argument may be a pointer.
        let words = self.arguments.iter().flatten().flat_map(|pair| [*pair, *pair >> 64]);
        Work {
            name: format!("kernel {}", self.kernel.name),
            addresses: words.map(|word| word as usize).collect(),
            job: Box::new(move |memory| self.run(memory, device)),
        }
    }

    fn run(&self, memory: &mut Memory, device: usize) -> Result {
        let arguments: Vec<_> = self.arguments.iter().map(|argument| argument.as_ptr()).collect();
        let mut processor = Processor::new(self, &arguments, memory, device);
        for block in SETTINGS.order.indices(volume(self.grid)) {
            let block = coordinates(block, self.grid);
            processor.begin_block(block);
            run_block(&mut processor, volume(self.block))
                .map_err(|error| error.within(&format!("block {block:?}")))?;
        }
        Ok(())
    }
}

pub fn volume(size: [u32; 3]) -> usize {
    size.iter().map(|&length| length as usize).product()
}

/// As in CUDA, x varies fastest.
pub fn coordinates(index: usize, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(|length| length as usize);
    [index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32)
}
