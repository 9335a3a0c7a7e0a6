//! Runs a program on the CPU, one block of points at a time.
//!
//! Each step is a SIMD loop over a whole block, from registers that stay in the first-level cache.
//! Contiguous inputs are read where they lie, and the last step writes straight to its destination.

use bytemuck::cast_slice_mut;
use smallvec::SmallVec;

use super::program::{Action, Program, Source};
use super::walk::{Block, Walk, advance};
use crate::backend::Cpu;
use crate::driver::cpu::Aligned;
use crate::driver::cpu::simd::prefetch;
use crate::element::with_size;
use crate::operations::{self, Kernel};

const CACHE_LINE: usize = 64;
/// Inputs with fewer points are likely to be in a cache already.
const PREFETCHED_FROM: usize = 1 << 23;

/// A program with its kernels looked up and its registers assigned. Threads share it.
pub(crate) struct Plan<'p> {
    instructions: Vec<Instruction<'p>>,
    points: usize,
    registers: usize,
    /// The bytes of the widest element.
    widest: usize,
    /// Bytes that one point reads, or their equal in computing time.
    cost: usize,
}

struct Instruction<'p> {
    work: Work<'p>,
    size: usize,
    register: usize,
    /// The load whose next block is asked for after this step.
    prefetches: Option<usize>,
}

enum Work<'p> {
    Load(&'p [u8], Walk),
    Positions(Walk),
    Target,
    Scalar([u8; 8]),
    Compute(Kernel, &'p [usize]),
}

impl<'p> Plan<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let mut last_use = vec![0; program.steps.len()];
        for (index, step) in program.steps.iter().enumerate() {
            step.arguments.iter().for_each(|&argument| last_use[argument] = index);
        }

        let mut plan = Self {
            instructions: Vec::with_capacity(program.steps.len()),
            points: program.len(),
            registers: 0,
            widest: 1,
            cost: 0,
        };
        let mut free = SmallVec::<[usize; 8]>::new();
        for (index, step) in program.steps.iter().enumerate() {
            let size = step.dtype.size();
            let (work, cost) = match step.action {
                Action::Scalar(scalar) => (Work::Scalar(program.scalars[scalar]), 0),
                Action::Load(access) => {
                    let access = &program.accesses[access];
                    let work = match &access.source {
                        Source::Memory(bytes) => {
                            Work::Load(Cpu::read(bytes), Walk::new(&program.shape, access))
                        }
                        Source::Positions => Work::Positions(Walk::new(&program.shape, access)),
                        Source::Target => Work::Target,
                    };
                    (work, size)
                }
                action => {
                    let (kernel, form) = operations::kernel(
                        action,
                        program.steps[step.arguments[0]].dtype,
                        step.dtype,
                    );
                    (Work::Compute(kernel, &step.arguments), form.cost)
                }
            };
            // A scalar stays in its register from block to block, so that is not shared.
            let reusable = |work: &Work<'_>| !matches!(work, Work::Scalar(_));
            let register = reusable(&work).then(|| free.pop()).flatten().unwrap_or(plan.registers);
            for &argument in &step.arguments {
                let Instruction { work, register, .. } = &plan.instructions[argument];
                if last_use[argument] == index && reusable(work) && !free.contains(register) {
                    free.push(*register);
                }
            }
            plan.instructions.push(Instruction { work, size, register, prefetches: None });
            (plan.registers, plan.widest, plan.cost) =
                (plan.registers.max(register + 1), plan.widest.max(size), plan.cost + cost);
        }
        plan.spread_prefetches();
        plan
    }

    /// Memory would sit idle during the steps that work only on registers, so each of the last ones
    /// starts to fetch one input's next block.
    fn spread_prefetches(&mut self) {
        let steps = |is: fn(&Work<'_>) -> bool| -> SmallVec<[usize; 8]> {
            (0..self.instructions.len()).filter(|&step| is(&self.instructions[step].work)).collect()
        };
        let loads = steps(|work| matches!(work, Work::Load(_, walk) if walk.is_flat()));
        let computes = steps(|work| matches!(work, Work::Compute(..)));
        if computes.len() > 1 && self.points >= PREFETCHED_FROM {
            for (&load, &step) in
                loads.iter().rev().zip(computes.iter().rev()).filter(|(load, step)| load < step)
            {
                self.instructions[step].prefetches = Some(load);
            }
        }
    }

    pub fn widest(&self) -> usize {
        self.widest
    }

    /// The threads worth using on `points`, each of which also writes `written` bytes.
    pub fn threads(&self, points: usize, written: usize) -> usize {
        crate::driver::cpu::threads::for_bytes(points.saturating_mul(self.cost + written))
    }

    /// The memory of `step`, if that is a load whose places follow the points.
    pub fn flat(&self, step: usize) -> Option<&'p [u8]> {
        let Instruction { work: Work::Load(memory, walk), size, .. } = &self.instructions[step]
        else {
            return None;
        };
        walk.is_flat().then(|| &memory[walk.rest_of_row(0).0 * size..])
    }

    pub fn reads_target(&self) -> bool {
        self.instructions.iter().any(|instruction| matches!(instruction.work, Work::Target))
    }

    /// One thread's registers, for blocks of up to `capacity` points.
    pub fn evaluator(&self, capacity: usize) -> Evaluator<'_> {
        let mut registers = Registers::new(self.registers, capacity * self.widest);
        for Instruction { work, size, register, .. } in &self.instructions {
            if let Work::Scalar(bytes) = work {
                fill(&mut registers.split(*register).0[..capacity * size], &bytes[..*size]);
            }
        }
        let repeating = |Instruction { work, size, .. }: &Instruction<'_>| {
            let Work::Load(memory, walk) = work else { return None };
            let period = walk
                .period()
                .filter(|&period| period <= capacity && self.points >= 4 * capacity)?;
            let mut values = Registers::new(1, (capacity + period) * size);
            gather(
                walk,
                Block::run(0, capacity + period),
                *size,
                memory,
                &mut values.split(0).0[..(capacity + period) * size],
            );
            Some(Cycle { period, values })
        };
        let cycles = self.instructions.iter().map(repeating).collect();
        Evaluator {
            plan: self,
            registers,
            cycles,
            places: vec![Place::Register; self.instructions.len()],
        }
    }
}

pub(crate) struct Evaluator<'p> {
    plan: &'p Plan<'p>,
    registers: Registers,
    /// For each step, its values if they repeat.
    cycles: Vec<Option<Cycle>>,
    /// Where each step's values for the current block are.
    places: Vec<Place<'p>>,
}

/// An input with a short period, such as a broadcast row, written out for a block at any phase.
struct Cycle {
    period: usize,
    values: Registers,
}

#[derive(Clone, Copy)]
enum Place<'p> {
    Register,
    /// Memory that starts with the values. The next block's are likely to follow them.
    Memory(&'p [u8]),
    /// This many bytes into the step's cycle.
    Cycle(usize),
    Target,
}

impl Place<'_> {
    #[inline(always)]
    fn find<'s>(
        &'s self,
        register: impl FnOnce() -> &'s [u8],
        cycle: &'s Option<Cycle>,
        target: &'s [u8],
    ) -> &'s [u8] {
        match (self, cycle) {
            (Self::Memory(values), _) => values,
            (&Self::Cycle(phase), Some(cycle)) => &cycle.values.get(0)[phase..],
            (Self::Target, _) => target,
            _ => register(),
        }
    }
}

impl Evaluator<'_> {
    /// The block's values. `target` has the destination's, if the program reads those.
    pub fn values<'s>(&'s mut self, block: Block, target: &'s [u8]) -> &'s [u8] {
        let last = self.places.len() - 1;
        (0..=last).for_each(|index| self.step(index, block, target, None));
        self.found(last, block, target)
    }

    /// The block's values of two `steps`. Each is the last step or one of its arguments, so nothing
    /// has taken its register.
    pub fn values_of(&mut self, block: Block, steps: [usize; 2]) -> [&[u8]; 2] {
        (0..=steps[0].max(steps[1])).for_each(|index| self.step(index, block, &[], None));
        steps.map(|step| self.found(step, block, &[]))
    }

    #[inline(always)]
    fn found<'s>(&'s self, step: usize, block: Block, target: &'s [u8]) -> &'s [u8] {
        let Instruction { size, register, .. } = self.plan.instructions[step];
        &self.places[step].find(|| self.registers.get(register), &self.cycles[step], target)
            [..block.len() * size]
    }

    /// Writes the block's values to `out`. The program does not read its destination.
    pub fn write(&mut self, block: Block, out: &mut [u8]) {
        let last = self.places.len() - 1;
        (0..last).for_each(|index| self.step(index, block, &[], None));
        self.step(last, block, &[], Some(out));
    }

    #[inline(always)]
    fn step(&mut self, index: usize, block: Block, target: &[u8], out: Option<&mut [u8]>) {
        let Instruction { ref work, size, register, prefetches } = self.plan.instructions[index];
        let (own, others) = self.registers.split(register);
        let (direct, out) = (out.is_some(), out.unwrap_or(&mut own[..block.len() * size]));
        let mut place = Place::Register;
        match work {
            Work::Compute(kernel, arguments) => {
                let mut values = [&[][..]; 3];
                for (position, &argument) in arguments.iter().enumerate() {
                    let Instruction { size, register, .. } = self.plan.instructions[argument];
                    let found = self.places[argument].find(
                        || others(register),
                        &self.cycles[argument],
                        target,
                    );
                    values[position..].fill(&found[..block.len() * size]);
                }
                kernel(values, out.into());
                if let Some(load) = prefetches
                    && let Place::Memory(memory) = self.places[load]
                {
                    let bytes = block.len() * self.plan.instructions[load].size;
                    memory[bytes..]
                        .chunks(CACHE_LINE)
                        .take(bytes / CACHE_LINE)
                        .for_each(|line| prefetch(line.as_ptr()));
                }
            }
            Work::Load(memory, walk) => match (&self.cycles[index], walk.consecutive(block)) {
                (_, Some(places)) if !direct => {
                    place = Place::Memory(&memory[places.start * size..])
                }
                (Some(cycle), _) if block.rows == 1 => {
                    let phase = block.start % cycle.period * size;
                    place = Place::Cycle(phase);
                    if direct {
                        out.copy_from_slice(&cycle.values.get(0)[phase..][..out.len()]);
                    }
                }
                _ => gather(walk, block, size, memory, out),
            },
            Work::Positions(walk) => walk.for_each_run(block, |first, step, run| {
                let values = &mut cast_slice_mut::<u8, u32>(out)[run];
                values
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, value)| *value = advance(first, step, index));
            }),
            Work::Scalar(bytes) if direct => fill(out, &bytes[..size]),
            Work::Scalar(_) => {}
            Work::Target => place = Place::Target,
        }
        self.places[index] = place;
    }
}

fn gather(walk: &Walk, block: Block, size: usize, memory: &[u8], out: &mut [u8]) {
    with_size!(size, T => walk.gather::<T>(block, bytemuck::cast_slice(memory), cast_slice_mut(out)));
}

fn fill(out: &mut [u8], element: &[u8]) {
    with_size!(element.len(), T => cast_slice_mut::<u8, T>(out).fill(bytemuck::pod_read_unaligned(element)));
}

/// Equal stretches of one allocation, each starting on a cache line.
struct Registers {
    bytes: Aligned<u8>,
    pitch: usize,
}

impl Registers {
    fn new(count: usize, len: usize) -> Self {
        // One line more keeps a store to one register from looking like a load from the next, as it
        // would to the processor if they were a multiple of 4 KiB apart.
        let pitch = len.next_multiple_of(CACHE_LINE) + CACHE_LINE;
        let bytes = Aligned::zeroed(count * pitch).expect("staging bounds a program's registers");
        Self { bytes, pitch }
    }

    #[inline]
    fn get(&self, register: usize) -> &[u8] {
        &self.bytes[register * self.pitch..]
    }

    /// One register for writing, and a way to read the others.
    #[inline]
    fn split<'s>(&'s mut self, register: usize) -> (&'s mut [u8], impl Fn(usize) -> &'s [u8]) {
        let pitch = self.pitch;
        let (before, rest) = self.bytes.split_at_mut(register * pitch);
        let (own, after) = rest.split_at_mut(pitch);
        let (before, after) = (&*before, &*after);
        (own, move |other: usize| {
            if other < register {
                &before[other * pitch..]
            } else {
                &after[(other - register - 1) * pitch..]
            }
        })
    }
}
