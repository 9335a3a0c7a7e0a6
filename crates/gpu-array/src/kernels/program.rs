//! Elementwise work as a list of steps over strided inputs: the form that both back ends take.
//!
//! A *point* is one index of the program's broadcast shape. Points are numbered in row-major order.

use smallvec::SmallVec;

use super::Bytes;
use super::operations::Op;
use super::reduce::Fold;
use crate::DType;
use crate::layout::{Shape, Strides, len_of, merge_axes};
use crate::module::DeviceState;

/// A value for each point of `shape`, which is not empty.
pub(crate) struct Program<'p> {
    pub device: &'static DeviceState,
    pub shape: Shape,
    /// The arrays that it reads. If the result is stored, the first is the destination.
    pub accesses: Vec<Access<'p>>,
    /// Each scalar starts on a word of its own.
    pub scalars: Vec<u64>,
    /// Each step comes after its arguments. The last is the result.
    pub steps: Vec<Step>,
}

/// An array as the program's points address it, under the invariants of [`crate::layout`].
pub(crate) struct Access<'p> {
    pub source: Source<'p>,
    pub dtype: DType,
    pub offset: usize,
    pub strides: Strides,
}

pub(crate) enum Source<'p> {
    Memory(Bytes<'p>),
    /// The values are the offsets themselves.
    Offsets,
    /// The destination.
    Target,
}

#[derive(PartialEq)]
pub(crate) struct Step {
    pub action: Action,
    pub dtype: DType,
    /// Earlier steps.
    pub arguments: SmallVec<[usize; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Reads this entry of `accesses`.
    Load(usize),
    /// Reads the scalar that starts at this word of `scalars`.
    Scalar(usize),
    Cast,
    /// The same bits as another type of the same size.
    Reinterpret,
    Select,
    Real,
    Imaginary,
    /// A complex number from its parts.
    Complex,
    Apply(Op),
    /// The sum or an extreme of the floats along the last axis, at each point of their row.
    FoldRow(Fold),
}

impl Program<'_> {
    pub fn len(&self) -> usize {
        len_of(&self.shape)
    }

    pub fn dtype(&self) -> DType {
        self.steps[self.steps.len() - 1].dtype
    }

    /// The length of the last axis, once the axes are arranged.
    pub fn row_len(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    pub fn folds_rows(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::FoldRow(_)))
    }

    /// The axes that are longer than 1.
    pub fn long_axes(&self) -> Shape {
        (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1).collect()
    }

    /// Reorders the axes as in `groups`, which must list every axis longer than 1. Within a group,
    /// adjacent axes are merged wherever every access allows it, so contiguous arrays of any rank
    /// end up with one axis. At least one axis is left.
    pub fn arrange(&mut self, groups: &[&[usize]]) {
        let mut merged = SmallVec::<[_; 4]>::new();
        for group in groups {
            let strides = self.accesses.iter().map(|access| &access.strides[..]);
            merged.extend(merge_axes(&self.shape, group.iter().copied(), strides));
        }
        let rank = merged.len().max(1);
        for access in &mut self.accesses {
            access.strides = merged.iter().map(|merged| access.strides[merged.axis]).collect();
            access.strides.resize(rank, 1);
        }
        self.shape = merged.iter().map(|merged| merged.len).collect();
        self.shape.resize(rank, 1);
    }
}

impl Access<'_> {
    pub fn inner_stride(&self) -> isize {
        self.strides[self.strides.len() - 1]
    }

    /// Whether its neighbours in memory lie along `axis`, and those along the last axis are far apart.
    pub fn is_transposed(&self, axis: usize) -> bool {
        matches!(self.source, Source::Memory(_))
            && self.strides[axis] == 1
            && self.inner_stride().unsigned_abs() > 1
    }

    /// The highest offset of any point of `shape`.
    pub fn reach(&self, shape: &[usize]) -> usize {
        let forward = |(len, &stride): (&usize, &isize)| (len - 1) * stride.max(0) as usize;
        self.offset + shape.iter().zip(&self.strides).map(forward).sum::<usize>()
    }
}
