//! A graph as a list of steps over strided inputs: the form that both back ends take.

use smallvec::SmallVec;

use super::staging::{MOST_WEIGHT, input_weight};
use super::term::{Kind, Term, in_order};
use crate::driver::DeviceSlice;
use crate::error::Result;
use crate::layout::{Dims, Layout, broadcast_strides, len_of};
use crate::module::Site;
use crate::{DType, Op};

/// A value for each point of `shape`, which is not empty.
pub(crate) struct Program<'p> {
    pub site: &'static Site,
    pub shape: Dims,
    /// A program that is stored has its destination first.
    pub accesses: Vec<Access<'p>>,
    pub scalars: Vec<[u8; 8]>,
    /// Each after its arguments. The last is the result.
    pub steps: Vec<Step>,
}

/// An array as the program's points address it, under the invariants of [`crate::layout`].
pub(crate) struct Access<'p> {
    pub source: Source<'p>,
    pub dtype: DType,
    pub offset: u32,
    pub strides: Dims,
}

pub(crate) enum Source<'p> {
    Memory(DeviceSlice<'p, u8>),
    /// The values are the places themselves.
    Positions,
    /// The destination.
    Target,
}

pub(crate) struct Step {
    pub action: Action,
    pub dtype: DType,
    /// Earlier steps.
    pub arguments: SmallVec<[usize; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Of an entry of `accesses`.
    Load(usize),
    /// An entry of `scalars`.
    Scalar(usize),
    Cast,
    Reinterpret,
    Select,
    Apply(Op),
}

impl Term<'_> {
    /// Calls `run` on the term as a program over the shape of `target`, or else over its own.
    pub(crate) fn with_program<R>(
        &self,
        site: &'static Site,
        target: Option<&Layout>,
        run: impl FnOnce(Program<'_>) -> Result<R>,
    ) -> Result<R> {
        match self.lower(site, target, MOST_WEIGHT)? {
            Some(program) => run(program),
            None => run(self
                .staged()?
                .lower(site, target, usize::MAX)?
                .expect("there is no limit to exceed")),
        }
    }

    /// `None` if the program would weigh more than `limit`.
    fn lower(
        &self,
        site: &'static Site,
        target: Option<&Layout>,
        limit: usize,
    ) -> Result<Option<Program<'_>>> {
        let root = self.node()?;
        let shape = target.map_or_else(|| root.shape.clone(), |target| target.shape()[..].into());
        let rank = shape.len();
        let mut program =
            Program { site, shape, accesses: Vec::new(), scalars: Vec::new(), steps: Vec::new() };
        program.accesses.extend(target.map(|target| Access {
            source: Source::Target,
            dtype: root.dtype,
            offset: target.offset(),
            strides: target.stride()[..].into(),
        }));

        let mut step_of: Vec<usize> = Vec::new();
        for (node, places) in in_order(root) {
            let action = match &node.kind {
                Kind::Compute(action) => *action,
                Kind::Target => Action::Load(0),
                Kind::Scalar(bytes) => {
                    program.scalars.push(*bytes);
                    Action::Scalar(program.scalars.len() - 1)
                }
                Kind::Input { input, offset, strides } => Action::Load(program.intern(Access {
                    // SAFETY: the node is `self`'s, which the program borrows.
                    source: unsafe { input.source() }?,
                    dtype: node.dtype,
                    offset: *offset,
                    strides: broadcast_strides(&node.shape, strides, rank),
                })),
            };
            let arguments = places.iter().map(|&place| step_of[place]).collect();
            step_of.push(program.push(Step { action, dtype: node.dtype, arguments }));
            if program.steps.len()
                + program.accesses.len().saturating_sub(1) * (input_weight(rank) - 1)
                > limit
            {
                return Ok(None);
            }
        }
        Ok(Some(program))
    }
}

impl<'p> Program<'p> {
    pub fn len(&self) -> usize {
        len_of(&self.shape) as usize
    }

    pub fn dtype(&self) -> DType {
        self.steps[self.steps.len() - 1].dtype
    }

    /// An array that is named twice is read once.
    fn intern(&mut self, access: Access<'p>) -> usize {
        let same = |known: &Access<'_>| {
            (known.dtype, known.offset, &known.strides)
                == (access.dtype, access.offset, &access.strides)
                && match (&known.source, &access.source) {
                    (Source::Memory(known), Source::Memory(new)) => {
                        known.address() == new.address()
                    }
                    (known, new) => matches!((known, new), (Source::Positions, Source::Positions)),
                }
        };
        self.accesses.iter().position(same).unwrap_or_else(|| {
            self.accesses.push(access);
            self.accesses.len() - 1
        })
    }

    /// A step that is written twice is done once.
    fn push(&mut self, step: Step) -> usize {
        let same = |known: &Step| {
            (known.action, known.dtype, &known.arguments)
                == (step.action, step.dtype, &step.arguments)
        };
        self.steps.iter().position(same).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        })
    }

    /// The axes that are longer than 1.
    pub fn long_axes(&self) -> SmallVec<[usize; 4]> {
        (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1).collect()
    }

    /// Visits the points in the order of `axes`, which has all of the long ones. Neighbours along
    /// which every access steps as along one axis are merged, so contiguous arrays of any rank end
    /// up flat. At least one axis is left.
    pub fn arrange(&mut self, axes: &[usize]) {
        let (mut shape, mut kept) = (Dims::new(), SmallVec::<[usize; 4]>::new());
        for &axis in axes {
            let len = self.shape[axis];
            let continues = |outer: usize| {
                self.accesses
                    .iter()
                    .all(|access| access.strides[outer] == access.strides[axis].wrapping_mul(len))
            };
            match shape.last_mut().zip(kept.last_mut()) {
                Some((merged, outer)) if continues(*outer) => {
                    (*merged, *outer) = (*merged * len, axis)
                }
                _ => {
                    shape.push(len);
                    kept.push(axis);
                }
            }
        }
        for access in &mut self.accesses {
            access.strides = kept.iter().map(|&axis| access.strides[axis]).collect();
            access.strides.resize(kept.len().max(1), 1);
        }
        shape.resize(kept.len().max(1), 1);
        self.shape = shape;
    }
}

impl Access<'_> {
    pub fn inner_stride(&self) -> u32 {
        self.strides[self.strides.len() - 1]
    }

    /// Whether its neighbours in memory lie along `axis`, and those along the last axis are far apart.
    pub fn is_transposed(&self, axis: usize) -> bool {
        matches!(self.source, Source::Memory(_))
            && self.strides[axis] == 1
            && crate::layout::distance(self.inner_stride()) > 1
    }
}
