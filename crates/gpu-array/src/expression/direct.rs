//! Runs a program of one operation on the CPU with no registers: its kernel reads the operands where
//! they lie, a whole row at a time, and takes a broadcast one as a scalar.

use smallvec::SmallVec;

use super::program::{Action, Program, Source};
use super::walk::Walk;
use crate::backend::Cpu;
use crate::operations::{self, Kernel};

/// Shorter rows are better gathered into blocks.
const SHORTEST_ROW: usize = 256;

pub(crate) struct Direct<'p> {
    kernel: Kernel,
    operands: SmallVec<[Operand<'p>; 3]>,
    out_size: usize,
}

enum Operand<'p> {
    Scalar(&'p [u8]),
    /// Memory whose rows are contiguous or one element repeated, and the size of an element.
    Rows(&'p [u8], Walk, usize),
}

impl<'p> Direct<'p> {
    /// `None` if the program needs registers.
    pub fn new(program: &'p Program<'p>) -> Option<Self> {
        let last = program.steps.last()?;
        let first = &program.steps[*last.arguments.first()?];
        let operand = |&argument: &usize| {
            let step = &program.steps[argument];
            match step.action {
                Action::Scalar(scalar) => {
                    Some(Operand::Scalar(&program.scalars[scalar][..step.dtype.size()]))
                }
                Action::Load(access) => {
                    let access = &program.accesses[access];
                    let Source::Memory(bytes) = &access.source else { return None };
                    let walk = Walk::new(&program.shape, access);
                    (access.inner_stride() <= 1 && walk.row_len() >= SHORTEST_ROW)
                        .then(|| Operand::Rows(Cpu::read(bytes), walk, step.dtype.size()))
                }
                _ => None,
            }
        };
        let operands: SmallVec<_> = last.arguments.iter().map(operand).collect::<Option<_>>()?;
        let (kernel, form) = operations::kernel(last.action, first.dtype, last.dtype);
        let scalars = operands.iter().filter(|operand| match operand {
            Operand::Scalar(_) => true,
            Operand::Rows(_, walk, _) => walk.repeats_along_rows(),
        });
        let fits = scalars.count() <= usize::from(form.takes_a_scalar);
        fits.then_some(Self { kernel, operands, out_size: last.dtype.size() })
    }

    /// Writes the values of the points from `start` on.
    pub fn write(&self, mut start: usize, mut out: &mut [u8]) {
        while !out.is_empty() {
            let mut len = out.len() / self.out_size;
            let mut rows = [(&[][..], 0); 3];
            for (position, operand) in self.operands.iter().enumerate() {
                rows[position..].fill(match *operand {
                    Operand::Scalar(bytes) => (bytes, 0),
                    Operand::Rows(memory, ref walk, size) => {
                        let (place, left) = walk.rest_of_row(start);
                        len = len.min(left);
                        let memory = &memory[place * size..];
                        if walk.repeats_along_rows() {
                            (&memory[..size], 0)
                        } else {
                            (memory, size)
                        }
                    }
                });
            }
            let (row, rest) = out.split_at_mut(len * self.out_size);
            (self.kernel)(
                rows.map(|(row, size)| if size == 0 { row } else { &row[..len * size] }),
                row.into(),
            );
            (start, out) = (start + len, rest);
        }
    }
}
