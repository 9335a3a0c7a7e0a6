//! Runs a program on the CPU, one block of points at a time.
//!
//! Each step is a SIMD loop over a whole block, from registers that stay in the first-level cache.
//! Contiguous inputs are read in place, and the last step writes straight to its destination. A
//! value that is the same all along a block, such as a row's mean, is computed only once.

use bytemuck::cast_slice_mut;

use super::chain::Chain;
use super::indexer::{Block, prefetch_run};
use super::plan::{Instruction, Plan, Work};
use super::registers::{CACHE_LINE, Registers, fill, spread_rows};
use super::tile::Tile;
use crate::driver::internal::simd::prefetch;
use crate::kernels::operations::{Kernel, LoopInfo};
use crate::layout::advance;

/// One thread's state while it runs a plan.
pub(crate) struct Evaluator<'p> {
    plan: &'p Plan<'p>,
    registers: Registers,
    /// Each step's values for the current block.
    values: Vec<Value<'p>>,
    /// The tile that the transposed inputs' buffers hold, if the program runs in tiles.
    tile: Tile,
}

/// Where a step's values for the current block are.
#[derive(Clone, Copy)]
struct Value<'p> {
    location: Location<'p>,
    /// Whether it is constant over the block, so that only its first element is computed.
    is_uniform: bool,
    /// How many copies of a uniform value its register holds.
    copies: usize,
    /// For an input with a short period, such as a broadcast row: that period, and the first of two
    /// registers that hold enough repeats of it for a block to start anywhere in the period.
    cycle: Option<(usize, usize)>,
    /// For a transposed input: the first of the registers that make up its buffer for a tile.
    tile_buffer: Option<usize>,
}

#[derive(Clone, Copy)]
enum Location<'p> {
    /// This many bytes into a register.
    Register(usize, usize),
    /// Memory that starts with the values. The next block's are likely to follow them.
    Memory(&'p [u8]),
    Target,
}

impl Location<'_> {
    #[inline(always)]
    fn find<'s>(&'s self, register: impl FnOnce(usize) -> &'s [u8], target: &'s [u8]) -> &'s [u8] {
        match *self {
            Self::Register(index, start) => &register(index)[start..],
            Self::Memory(values) => values,
            Self::Target => target,
        }
    }
}

impl<'p> Evaluator<'p> {
    /// For blocks that need registers of up to `capacity` points.
    pub fn new(plan: &'p Plan<'p>, capacity: usize) -> Self {
        Self::for_tiles(plan, capacity, 0)
    }

    /// The same, with a buffer of `buffer_len` elements for each transposed input, unless that is 0.
    pub fn for_tiles(plan: &'p Plan<'p>, capacity: usize, buffer_len: usize) -> Self {
        let mut count = plan.registers;
        let mut values = Vec::with_capacity(plan.instructions.len());
        for Instruction { work, .. } in &plan.instructions {
            let mut value = Value {
                location: Location::Target,
                is_uniform: false,
                copies: 0,
                cycle: None,
                tile_buffer: None,
            };
            match work {
                Work::Scalar(bytes) => {
                    value = Value { location: Location::Memory(bytes), is_uniform: true, ..value }
                }
                Work::Load(_, indexer) if buffer_len > 0 && indexer.is_transposed() => {
                    value.tile_buffer = Some(count);
                    count += buffer_len.div_ceil(capacity);
                }
                Work::Load(_, indexer) if plan.points >= 4 * capacity => {
                    if let Some(period) = indexer.period().filter(|&period| period <= capacity) {
                        value.cycle = Some((period, count));
                        count += 2;
                    }
                }
                _ => {}
            }
            values.push(value);
        }

        let mut registers = Registers::new(count, capacity * plan.widest());
        for (Instruction { work, size, .. }, value) in plan.instructions.iter().zip(&values) {
            if let (Work::Load(memory, indexer), Some((period, register))) = (work, value.cycle) {
                let out = &mut registers.get_mut(register)[..(capacity + period) * size];
                indexer.gather(Block::run(0, capacity + period), *size, memory, out);
            }
        }
        Self { plan, registers, values, tile: Tile::default() }
    }

    /// Reads the transposed inputs for the blocks of `tile`, which come next.
    pub fn load_tile(&mut self, tile: Tile) {
        self.tile = tile;
        for (Instruction { work, size, .. }, value) in
            self.plan.instructions.iter().zip(&self.values)
        {
            if let (Work::Load(memory, indexer), Some(buffer)) = (work, value.tile_buffer) {
                let columns = (indexer.offset_of(tile.start), indexer.step());
                tile.load(*size, memory, columns, self.registers.get_mut(buffer));
            }
        }
    }

    /// Starts to fetch a later block of the inputs that are read in place.
    pub fn prefetch(&self, block: Block) {
        for Instruction { work, size, .. } in &self.plan.instructions {
            if let Work::Load(memory, indexer) = work
                && let Some(offsets) = indexer.consecutive(block)
            {
                prefetch_run(memory.as_ptr(), offsets.start * size, offsets.len() * size);
            }
        }
    }

    /// The block's values of two `steps`. Each is the last step or one of its arguments, so nothing
    /// has taken its register. `target` has the destination's values, if the program reads those.
    pub fn values<'s>(
        &'s mut self,
        block: Block,
        steps: [usize; 2],
        target: &'s [u8],
    ) -> [&'s [u8]; 2] {
        (0..=steps[0].max(steps[1])).for_each(|index| self.step(index, block, target));
        steps.into_iter().for_each(|step| self.expand_uniform(step, block.len()));
        steps.map(|step| self.values_of(step, block.len(), target))
    }

    /// Writes the block's values to `out`.
    pub fn write(&mut self, block: Block, target: &[u8], out: &mut [u8]) {
        let last = self.values.len() - 1;
        (0..last).for_each(|index| self.step(index, block, target));
        let Instruction { ref work, size, .. } = self.plan.instructions[last];
        let Value { cycle, tile_buffer, .. } = self.values[last];
        match work {
            Work::Compute(kernel, info, arguments) if !self.all_uniform(arguments) => {
                self.compute(last, (*kernel, *info, arguments), block.len(), target, Some(out));
            }
            Work::Chain(chain) => self.run_chain(last, chain, block.len(), target, Some(out)),
            Work::Load(memory, indexer) if cycle.is_none() && tile_buffer.is_none() => {
                indexer.gather(block, size, memory, out)
            }
            _ => {
                self.step(last, block, target);
                if self.values[last].is_uniform {
                    fill(out, self.values_of(last, 1, target));
                } else {
                    out.copy_from_slice(self.values_of(last, block.len(), target));
                }
            }
        }
    }

    /// The first `len` values of a step that has run.
    #[inline(always)]
    fn values_of<'s>(&'s self, step: usize, len: usize, target: &'s [u8]) -> &'s [u8] {
        let values = self.values[step].location.find(|index| self.registers.get(index), target);
        &values[..len * self.plan.instructions[step].size]
    }

    #[inline(always)]
    fn all_uniform(&self, steps: &[usize]) -> bool {
        steps.iter().all(|&step| self.values[step].is_uniform)
    }

    /// Runs step `index` on the block, and records where its values are.
    #[inline(always)]
    fn step(&mut self, index: usize, block: Block, target: &[u8]) {
        let Instruction { ref work, size, register, .. } = self.plan.instructions[index];
        let len = block.len();
        let own = Location::Register(register, 0);
        let (location, is_uniform) = match work {
            Work::Scalar(_) | Work::Target | Work::Absorbed => return,
            Work::Chain(chain) => {
                self.run_chain(index, chain, len, target, None);
                (own, false)
            }
            Work::Compute(kernel, info, arguments) => {
                let is_uniform = self.all_uniform(arguments);
                let len = if is_uniform { 1 } else { len };
                self.compute(index, (*kernel, *info, arguments), len, target, None);
                (own, is_uniform)
            }
            Work::Load(memory, indexer) => {
                let Value { cycle, tile_buffer, .. } = self.values[index];
                if let Some(buffer) = tile_buffer {
                    (Location::Register(buffer, self.tile.position(block) * size), false)
                } else if let (Some(first), 0 | 1) = (indexer.within_row(block), indexer.step()) {
                    (Location::Memory(&memory[first * size..]), indexer.step() == 0)
                } else if let Some((period, cycle)) = cycle {
                    (Location::Register(cycle, block.start % period * size), false)
                } else {
                    let out = &mut self.registers.get_mut(register)[..len * size];
                    indexer.gather(block, size, memory, out);
                    (own, false)
                }
            }
            Work::Offsets(indexer) => {
                let out = &mut self.registers.get_mut(register)[..len * size];
                indexer.for_each_run(block, |first, step, run| match size {
                    4 => write_offsets(&mut cast_slice_mut(out)[run], first, step, |offset| {
                        offset as u32
                    }),
                    _ => write_offsets(&mut cast_slice_mut(out)[run], first, step, |offset| {
                        offset as i64
                    }),
                });
                (own, false)
            }
            &Work::Fold(ref folder, argument) => {
                self.expand_uniform(argument, len);
                let (out, others) = self.registers.split(register);
                let items = self.values[argument].location.find(others, target);
                let row_len = self.plan.row_len;
                let rows = if len == row_len { 1 } else { len / row_len };
                folder.fold(items, rows, row_len, out);
                if rows > 1 {
                    spread_rows(&mut out[..len * size], size, row_len);
                }
                (own, rows == 1)
            }
        };
        let value = &mut self.values[index];
        value.location = location;
        value.is_uniform = is_uniform;
        value.copies = 0;
    }

    /// Runs step `index` on `len` points, into `out` or else its own register.
    #[inline(always)]
    fn compute(
        &mut self,
        index: usize,
        (kernel, info, arguments): (Kernel, LoopInfo, &[usize]),
        len: usize,
        target: &[u8],
        out: Option<&mut [u8]>,
    ) {
        let instructions = &self.plan.instructions[..];
        let Instruction { size, register, .. } = instructions[index];
        if len > 1 && !info.takes_a_scalar {
            arguments.iter().for_each(|&argument| self.expand_uniform(argument, len));
        }
        let (own, others) = self.registers.split(register);
        let mut slices = [&[][..]; 3];
        for (position, &argument) in arguments.iter().enumerate() {
            let value = &self.values[argument];
            let len = if value.is_uniform && info.takes_a_scalar { 1 } else { len };
            let values = value.location.find(&others, target);
            slices[position..].fill(&values[..len * instructions[argument].size]);
        }
        kernel(slices, out.unwrap_or_else(|| &mut own[..len * size]).into());
        drop(others);
        self.prefetch_after(index, len);
    }

    /// [`compute`](Self::compute), for a step that ends a chain.
    fn run_chain(
        &mut self,
        index: usize,
        chain: &Chain,
        len: usize,
        target: &[u8],
        out: Option<&mut [u8]>,
    ) {
        let Instruction { size, register, .. } = self.plan.instructions[index];
        let (own, others) = self.registers.split(register);
        let values = |step: usize| {
            let value = &self.values[step];
            &value.location.find(&others, target)
                [..if value.is_uniform { size } else { len * size }]
        };
        chain.run(values, out.unwrap_or_else(|| &mut own[..len * size]));
        drop(others);
        self.prefetch_after(index, len);
    }

    #[inline(always)]
    fn prefetch_after(&self, index: usize, len: usize) {
        if let Some(load) = self.plan.instructions[index].prefetches
            && let Location::Memory(memory) = self.values[load].location
        {
            let bytes = len * self.plan.instructions[load].size;
            let lines = memory[bytes..].chunks(CACHE_LINE).take(bytes / CACHE_LINE);
            lines.for_each(|line| prefetch(line.as_ptr()));
        }
    }

    /// Writes a uniform value out `len` times, for a loop that reads one for each point.
    #[inline(always)]
    fn expand_uniform(&mut self, step: usize, len: usize) {
        if self.values[step].is_uniform && self.values[step].copies < len {
            self.write_copies(step, len);
        }
    }

    fn write_copies(&mut self, step: usize, len: usize) {
        let Instruction { size, register, .. } = self.plan.instructions[step];
        let element = &mut [0; size_of::<[u64; 2]>()][..size];
        element.copy_from_slice(self.values_of(step, 1, &[]));
        fill(&mut self.registers.get_mut(register)[..len * size], element);
        self.values[step].location = Location::Register(register, 0);
        self.values[step].copies = len;
    }
}

/// Fills `values` with the offsets `first`, `first + step`, and so on.
fn write_offsets<T>(values: &mut [T], first: usize, step: isize, convert: impl Fn(usize) -> T) {
    for (index, value) in values.iter_mut().enumerate() {
        *value = convert(advance(first, step, index));
    }
}
