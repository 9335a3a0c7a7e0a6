//! A program made ready for the CPU: its loops looked up, its registers assigned, and its points cut
//! into blocks.

use std::ops::Range;

use smallvec::SmallVec;

use super::chain::{Chain, ChainFinder};
use super::indexer::{Block, Indexer};
use crate::driver::internal::threads;
use crate::kernels::Cpu;
use crate::kernels::operations::{self, Kernel, LoopInfo};
use crate::kernels::program::{Action, Program, Source, Step};
use crate::kernels::reduce::RowFolder;

/// Inputs with fewer bytes are likely to be in a cache already.
const PREFETCHED_FROM: usize = 16 << 20;
/// A row of this many bytes is worth the overhead of a block of its own.
const LONG_ROW_BYTES: usize = 512;

/// A program's instructions for the CPU. All the threads that run it share one plan.
pub(crate) struct Plan<'p> {
    pub(super) instructions: Vec<Instruction<'p>>,
    pub(super) points: usize,
    pub(super) row_len: usize,
    pub(super) registers: usize,
    /// The bytes of the widest element.
    widest: usize,
    /// Bytes that one point reads, with computing time counted as the bytes that could be read
    /// meanwhile.
    cost: usize,
}

/// One step of the program. `size` is the bytes in an element of its result.
pub(super) struct Instruction<'p> {
    pub work: Work<'p>,
    pub size: usize,
    pub register: usize,
    /// The load whose next block is prefetched after this step.
    pub prefetches: Option<usize>,
}

/// A step's `Action`, with its memory or its kernel looked up.
pub(super) enum Work<'p> {
    Load(&'p [u8], Indexer),
    Offsets(Indexer),
    Target,
    Scalar(&'p [u8]),
    Compute(Kernel, LoopInfo, &'p [usize]),
    Chain(Chain),
    /// Computed as part of a later step's chain.
    Absorbed,
    /// Folds each row of an earlier step.
    Fold(RowFolder, usize),
}

impl<'p> Work<'p> {
    fn new(program: &'p Program<'p>, step: &'p Step) -> Self {
        match step.action {
            Action::Scalar(word) => Self::Scalar(bytemuck::cast_slice(&program.scalars[word..])),
            Action::Load(access) => {
                let access = &program.accesses[access];
                match &access.source {
                    Source::Memory(bytes) => {
                        Self::Load(Cpu::read(bytes), Indexer::new(&program.shape, access))
                    }
                    Source::Offsets => Self::Offsets(Indexer::new(&program.shape, access)),
                    Source::Target => Self::Target,
                }
            }
            Action::FoldRow(fold) => {
                Self::Fold(RowFolder::new(fold, step.dtype), step.arguments[0])
            }
            action => {
                let from = program.steps[step.arguments[0]].dtype;
                let (kernel, info) = operations::kernel(action, from, step.dtype);
                Self::Compute(kernel, info, &step.arguments)
            }
        }
    }

    /// The steps whose values it reads.
    fn inputs(&self) -> SmallVec<[usize; 8]> {
        match self {
            Self::Compute(_, _, arguments) => SmallVec::from_slice(arguments),
            Self::Chain(chain) => chain.inputs().collect(),
            &Self::Fold(_, argument) => SmallVec::from_slice(&[argument]),
            _ => SmallVec::new(),
        }
    }

    /// A scalar stays in its register from block to block.
    fn shares_its_register(&self) -> bool {
        !matches!(self, Self::Scalar(_))
    }

    /// Bytes that it reads for one point, with computing time counted as the bytes that could be
    /// read meanwhile.
    fn cost(&self, size: usize) -> usize {
        match self {
            Self::Compute(_, info, _) => info.cost,
            Self::Chain(chain) => chain.links.len(),
            Self::Scalar(_) | Self::Absorbed => 0,
            _ => size,
        }
    }
}

/// Replaces runs of arithmetic with chains. The `wanted` steps are never absorbed, so their values
/// can be read.
fn find_chains(instructions: &mut [Instruction<'_>], steps: &[Step], wanted: &[usize]) {
    // A wanted step counts twice, so that no chain takes it for a value with a single use.
    let mut uses = SmallVec::<[usize; 16]>::from_elem(0, steps.len());
    let mut may_be_uniform = SmallVec::<[bool; 16]>::new();
    wanted.iter().for_each(|&step| uses[step] += 2);
    for (step, instruction) in steps.iter().zip(&*instructions) {
        step.arguments.iter().for_each(|&argument| uses[argument] += 1);
        may_be_uniform.push(match &instruction.work {
            Work::Scalar(_) | Work::Fold(..) => true,
            Work::Load(_, indexer) => indexer.step() == 0,
            Work::Compute(_, _, arguments) => arguments.iter().all(|&step| may_be_uniform[step]),
            _ => false,
        });
    }
    let finder = ChainFinder { steps, uses: &uses, may_be_uniform: &may_be_uniform };
    let mut absorbed = SmallVec::<[bool; 16]>::from_elem(false, steps.len());
    for (index, instruction) in instructions.iter_mut().enumerate().rev() {
        if absorbed[index] {
            instruction.work = Work::Absorbed;
        } else if let Some(chain) = finder.ending_at(index, &mut absorbed) {
            instruction.work = Work::Chain(chain);
        }
    }
}

impl<'p> Plan<'p> {
    /// `wanted` lists the steps whose values the caller will read. Each is the last step or one of
    /// its arguments.
    pub fn new(program: &'p Program<'p>, wanted: &[usize]) -> Self {
        let instruction = |step: &'p Step| Instruction {
            work: Work::new(program, step),
            size: step.dtype.size(),
            register: 0,
            prefetches: None,
        };
        let mut instructions: Vec<_> = program.steps.iter().map(instruction).collect();
        find_chains(&mut instructions, &program.steps, wanted);
        let mut plan = Self {
            registers: assign_registers(&mut instructions),
            points: program.len(),
            row_len: program.row_len(),
            widest: instructions.iter().map(|instruction| instruction.size).fold(1, usize::max),
            cost: instructions.iter().map(|Instruction { work, size, .. }| work.cost(*size)).sum(),
            instructions,
        };
        if plan.points.saturating_mul(plan.widest) >= PREFETCHED_FROM {
            plan.spread_prefetches();
        }
        plan
    }

    /// Memory would sit idle during the steps that work only on registers, so each of the last ones
    /// starts to fetch one input's next block.
    fn spread_prefetches(&mut self) {
        let steps = |is: fn(&Work<'_>) -> bool| -> SmallVec<[usize; 8]> {
            (0..self.instructions.len()).filter(|&step| is(&self.instructions[step].work)).collect()
        };
        let loads = steps(|work| matches!(work, Work::Load(_, indexer) if indexer.is_flat()));
        let computes = steps(|work| matches!(work, Work::Compute(..) | Work::Chain(_)));
        if computes.len() > 1 {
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

    /// The threads worth using, if each point also writes `written` bytes.
    pub fn threads(&self, written: usize) -> usize {
        threads::for_recurring_bytes(self.points.saturating_mul(self.cost + written))
    }

    /// The memory of `step`, if that is a load from contiguous memory.
    pub fn flat(&self, step: usize) -> Option<&'p [u8]> {
        let Instruction { work: Work::Load(memory, indexer), size, .. } = &self.instructions[step]
        else {
            return None;
        };
        indexer.is_flat().then(|| &memory[indexer.offset_of(0) * size..])
    }

    pub fn reads_target(&self) -> bool {
        self.works().any(|work| matches!(work, Work::Target))
    }

    /// How to cut the points for a `destination`, where registers may hold `register_bytes` each.
    pub fn blocking(&self, destination: &Indexer, register_bytes: usize) -> Blocking {
        let row_len = self.row_len;
        let most = self.points.min(register_bytes / self.widest);
        let has_long_rows = row_len * self.widest >= LONG_ROW_BYTES;
        if self.works().any(|work| matches!(work, Work::Fold(..))) {
            let capacity = if has_long_rows { row_len } else { most / row_len * row_len };
            return Blocking { capacity, longest: capacity, row_len: None, multiple: capacity };
        }
        // Within a row, an operand is read in place, or is a single number.
        let is_cheap_to_cross = |indexer: &Indexer| {
            indexer.is_flat() || indexer.period().is_some_and(|period| period <= most)
        };
        let crosses_rows = destination.is_flat() && self.indexers().all(is_cheap_to_cross);
        let is_flat = row_len == self.points;
        if (has_long_rows || is_flat) && destination.step() == 1 && self.needs_no_registers() {
            return Blocking { capacity: 0, longest: row_len, row_len: Some(row_len), multiple: 1 };
        }
        let row_len = (has_long_rows && !crosses_rows).then_some(row_len);
        Blocking { capacity: most, longest: most, row_len, multiple: 1 }
    }

    /// Whether it is one loop that can read a row of each operand where it lies.
    fn needs_no_registers(&self) -> bool {
        let Some((last, operands)) = self.instructions.split_last() else { return false };
        let most_uniform = match &last.work {
            Work::Compute(_, info, _) => usize::from(info.takes_a_scalar),
            Work::Chain(_) => usize::MAX,
            _ => return false,
        };
        let mut uniform = 0;
        for argument in last.work.inputs() {
            match &operands[argument].work {
                Work::Load(_, indexer) if indexer.step() == 1 => {}
                Work::Load(_, indexer) if indexer.step() == 0 => uniform += 1,
                Work::Scalar(_) => uniform += 1,
                _ => return false,
            }
        }
        uniform <= most_uniform
    }

    fn works(&self) -> impl Iterator<Item = &Work<'p>> {
        self.instructions.iter().map(|instruction| &instruction.work)
    }

    fn indexers(&self) -> impl Iterator<Item = &Indexer> {
        self.works()
            .filter_map(|work| if let Work::Load(_, indexer) = work { Some(indexer) } else { None })
    }
}

/// Gives each step a register, which is free again after the step's last use, and counts them.
fn assign_registers(instructions: &mut [Instruction<'_>]) -> usize {
    let mut last_use = SmallVec::<[usize; 16]>::from_elem(0, instructions.len());
    for (index, instruction) in instructions.iter().enumerate() {
        instruction.work.inputs().into_iter().for_each(|input| last_use[input] = index);
    }
    let mut count = 0;
    let mut free = SmallVec::<[usize; 8]>::new();
    for index in 0..instructions.len() {
        let work = &instructions[index].work;
        if matches!(work, Work::Absorbed) {
            continue;
        }
        let reused = if work.shares_its_register() { free.pop() } else { None };
        let register = reused.unwrap_or(count);
        for input in work.inputs().into_iter().filter(|&input| last_use[input] == index) {
            let Instruction { work, register, .. } = &instructions[input];
            if work.shares_its_register() && !free.contains(register) {
                free.push(*register);
            }
        }
        instructions[index].register = register;
        count = count.max(register + 1);
    }
    count
}

/// How a run of points is cut into blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocking {
    /// The points that a register must hold.
    pub capacity: usize,
    /// The most points in a block.
    pub longest: usize,
    /// The length of the rows, if no block may cross from one to the next.
    row_len: Option<usize>,
    /// Runs must start and end at multiples of this, but for the last.
    pub multiple: usize,
}

impl Blocking {
    #[inline]
    pub fn blocks(self, mut run: Range<usize>) -> impl Iterator<Item = Block> {
        let mut left_in_row = self.row_len.map_or(usize::MAX, |len| len - run.start % len);
        std::iter::from_fn(move || {
            let block = Block::run(run.start, run.len().min(self.longest).min(left_in_row));
            run.start += block.len();
            left_in_row -= block.len();
            if left_in_row == 0 {
                left_in_row = self.row_len.unwrap_or(usize::MAX);
            }
            (block.len() > 0).then_some(block)
        })
    }
}
