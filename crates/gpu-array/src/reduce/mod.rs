//! Folds an expression's values along axes, without storing them.
//!
//! Every reduction is a tree whose shape depends only on the array's shape and strides. So rounding
//! error grows with the logarithm of the length, and the thread count changes nothing.

mod cpu;
mod cuda;
mod fold;
mod items;
pub(crate) mod join;
mod kernels;
mod methods;

use std::cmp::Reverse;

use crate::array::memory::Dense;
use crate::backend::Extent;
use crate::driver::DeviceSliceMut;
use crate::error::{ArrOgpuErr, Result};
use crate::expression::Term;
use crate::expression::program::Program;
use crate::layout::{Dims, Layout, axis_set, distance, len_of};
use crate::{DType, Op};

pub(crate) trait Reduce {
    /// Folds the middle axis of the program's points, seen as `extent`.
    fn reduce(
        &self,
        program: &Program<'_>,
        fold: Fold,
        extent: Extent,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()>;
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
    /// The operation that joins two values.
    pub fn op(self) -> Op {
        match self {
            Self::Sum => Op::add,
            Self::Product => Op::mul,
            Self::Min | Self::ArgMin => Op::minimum,
            Self::Max | Self::ArgMax => Op::maximum,
        }
    }

    /// Whether the result is where the value is, not the value.
    fn finds_index(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// The result for no values, where there is one.
    fn of_nothing(self) -> Option<u8> {
        match self {
            Self::Sum => Some(0),
            Self::Product => Some(1),
            _ => None,
        }
    }
}

/// Which axes to reduce, and for which method.
#[derive(Clone, Copy)]
pub(crate) struct Over<'a> {
    pub operation: &'static str,
    /// `None` for all.
    pub axes: Option<&'a [u32]>,
    pub keep_dim: bool,
}

impl Over<'_> {
    /// For each axis of `shape`, whether it is reduced.
    fn reduced(self, shape: &[u32]) -> Result<Vec<bool>> {
        self.axes.map_or_else(
            || Ok(vec![true; shape.len()]),
            |axes| axis_set(self.operation, axes, shape.len()),
        )
    }

    /// How many values go into each result.
    fn count(self, shape: &[u32]) -> Result<f64> {
        Ok(shape
            .iter()
            .zip(self.reduced(shape)?)
            .map(|(&len, reduced)| if reduced { len.into() } else { 1.0 })
            .product())
    }

    fn keeping_dims(self) -> Self {
        Self { keep_dim: true, ..self }
    }

    fn result_shape(self, shape: &[u32]) -> Result<Dims> {
        let len = |(&len, reduced): (&u32, bool)| {
            if reduced { self.keep_dim.then_some(1) } else { Some(len) }
        };
        Ok(shape.iter().zip(self.reduced(shape)?).filter_map(len).collect())
    }
}

impl Term<'_> {
    /// The result is of the type that this term is computed in, or `u32` for an index.
    pub(crate) fn reduce(&self, fold: Fold, over: Over<'_>) -> Result<Dense> {
        let (site, shape, dtype) = (self.site()?, self.shape()?, self.dtype()?.wide());
        let reduced = over.reduced(shape)?;
        let mut result = Dense::scratch(
            site,
            if fold.finds_index() { DType::U32 } else { dtype },
            &over.result_shape(shape)?,
        )?;
        if over.count(shape)? == 0.0 {
            let nothing = || {
                ArrOgpuErr::bad_shape(
                    over.operation,
                    shape,
                    "there is nothing to choose from along an empty axis",
                )
            };
            let value = Term::scalar(fold.of_nothing().ok_or_else(nothing)?).cast(dtype);
            value.store(site, result.memory.bytes_mut()?, &result.layout)?;
        }
        if len_of(shape) == 0 {
            return Ok(result);
        }

        self.cast(dtype).with_program(site, None, |mut program| {
            let (extent, kept) = arrange(&mut program, &reduced, fold);
            if kept.is_sorted() {
                return site.backend.reduce(&program, fold, extent, result.memory.bytes_mut()?);
            }
            // The results come in the input's memory order, which is not the order of its axes.
            let mut permuted = Dense::scratch(
                site,
                result.memory.dtype,
                &kept.iter().map(|&axis| shape[axis]).collect::<Dims>(),
            )?;
            site.backend.reduce(&program, fold, extent, permuted.memory.bytes_mut()?)?;
            let mut order: Dims = (0..kept.len() as u32).collect();
            order.sort_by_key(|&position| kept[position as usize]);
            let sorted = permuted.layout.permuted(&order)?;
            Term::load(&permuted.memory, &sorted).store(
                site,
                result.memory.bytes_mut()?,
                &Layout::dense(sorted.shape()),
            )
        })?;
        Ok(result)
    }
}

/// Orders the axes to follow the inputs' memory as far as can be with the reduced ones together.
/// Gives the three lengths, and the long axes that are kept, in their new order.
fn arrange(program: &mut Program<'_>, reduced: &[bool], fold: Fold) -> (Extent, Vec<usize>) {
    let spread = |axis: usize| {
        program.accesses.iter().map(|access| u64::from(distance(access.strides[axis]))).sum::<u64>()
    };
    let mut axes = program.long_axes();
    axes.sort_by_key(|&axis| Reverse(spread(axis)));

    let (head, inner) =
        axes.split_at(axes.iter().rposition(|&axis| reduced[axis]).map_or(0, |last| last + 1));
    let (mut middle, outer): (Vec<usize>, Vec<usize>) =
        head.iter().partition(|&&axis| reduced[axis]);
    if fold.finds_index() {
        // An index counts in row-major order, whatever the memory's.
        middle.sort_unstable();
    }
    let points = |axes: &[usize]| axes.iter().map(|&axis| program.shape[axis] as usize).product();
    let extent = Extent { outer: points(&outer), len: points(&middle), inner: points(inner) };
    program.arrange(&[&outer, &middle, inner].concat());
    (extent, [&outer, inner].concat())
}
