//! Folds a program's values along axes, without storing them.
//!
//! Every reduction is a tree whose shape depends only on the array's shape and strides. So rounding
//! error grows with the logarithm of the length, and the thread count changes nothing.

mod combine;
mod cpu;
mod cuda;
mod fold;
mod items;
mod kernels;
mod rows;

use std::cmp::Reverse;

pub(super) use rows::RowFolder;
pub(crate) use rows::ShortFold;

use super::operations::Op;
use super::program::Program;
use super::{BytesMut, Extent};
use crate::error::Result;
use crate::layout::{AxisSet, Shape};

pub(crate) trait Reduce {
    /// Folds the middle axis of the program's points, seen as `extent`.
    fn reduce(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: BytesMut<'_>,
    ) -> Result<()>;

    /// [`reduce`](Self::reduce), for [`Reduced::Rows`].
    fn reduce_rows(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: BytesMut<'_>,
    ) -> Result<()> {
        self.reduce(program, fold, extent, out)
    }
}

/// What a reduction folds.
#[derive(Clone, Copy)]
pub(crate) enum Reduced {
    /// These axes, in whichever order suits the memory.
    Axes(AxisSet),
    /// The last axis, which is longer than 1, in the same order as `Action::FoldRow` folds it. The
    /// result is then the same to the bit whether the fold is fused or stored.
    Rows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fold {
    Sum,
    Product,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

impl Fold {
    /// The operation that combines two values.
    pub fn op(self) -> Op {
        match self {
            Self::Sum => Op::add,
            Self::Product => Op::mul,
            Self::Min | Self::ArgMin => Op::minimum,
            Self::Max | Self::ArgMax => Op::maximum,
        }
    }

    /// Whether the result is where the value is, as a `u32`, and not the value.
    pub fn finds_index(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// The result for an empty axis, if there is one.
    pub fn identity(self) -> Option<u8> {
        match self {
            Self::Sum => Some(0),
            Self::Product => Some(1),
            _ => None,
        }
    }
}

/// Folds the `reduced` axes into `out`. The results come in the inputs' memory order, so this gives
/// the long axes that are kept, in that order.
pub(crate) fn reduce(
    mut program: Program<'_>,
    reduced: Reduced,
    fold: Fold,
    out: BytesMut<'_>,
) -> Result<Shape> {
    let mut axes = program.long_axes();
    let Reduced::Axes(reduced) = reduced else {
        let len = program.row_len();
        let extent = Extent { outer: program.len() / len, len, inner: 1 };
        program.arrange(&[&axes]);
        program.device.backend.reduce_rows(&program, fold, extent, out)?;
        axes.pop();
        return Ok(axes);
    };

    // Sort the axes into the inputs' memory order, then move the reduced ones together.
    let spread = |axis: usize| {
        let distances = program.accesses.iter().map(|access| access.strides[axis].unsigned_abs());
        distances.fold(0, usize::saturating_add)
    };
    axes.sort_by_key(|&axis| Reverse(spread(axis)));

    let after_reduced =
        axes.iter().rposition(|&axis| reduced.contains(axis)).map_or(0, |last| last + 1);
    let (head, inner) = axes.split_at(after_reduced);
    let (mut middle, outer): (Shape, Shape) =
        head.iter().copied().partition(|&axis| reduced.contains(axis));
    if fold.finds_index() {
        // An index counts in row-major order, whatever the memory's.
        middle.sort_unstable();
    }
    let points = |axes: &[usize]| axes.iter().map(|&axis| program.shape[axis]).product();
    let extent = Extent { outer: points(&outer), len: points(&middle), inner: points(inner) };
    let order: Shape = outer.iter().chain(&middle).chain(inner).copied().collect();
    program.arrange(&[&order]);
    program.device.backend.reduce(&program, fold, extent, out)?;
    Ok(outer.iter().chain(inner).copied().collect())
}
