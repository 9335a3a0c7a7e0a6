//! Which axes a reduction runs along.

use std::ops::RangeFull;

use smallvec::SmallVec;

use crate::core::DynArray;
use crate::error::Result;
use crate::layout::{AxisSet, Shape};

/// The axes that a method works along: `..` for all, an `isize`, or a list of them. A negative one
/// counts from the end.
///
/// A reduction's result lacks those axes, unless they come from [`Axes::keep`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    /// `None` for all.
    listed: Option<SmallVec<[isize; 4]>>,
    keep: bool,
    /// The name that errors give, if the user called a typed method with another name.
    method: Option<&'static str>,
}

impl Axes {
    /// The same axes, which a reduction is to keep with length 1: NumPy's `keepdims=True`.
    #[doc(alias = "keepdims")]
    pub fn keep(axes: impl Into<Self>) -> Self {
        Self { keep: true, ..axes.into() }
    }

    pub(crate) fn of_method(method: &'static str, axes: &[u32]) -> Self {
        let listed = axes.iter().map(|&axis| axis as isize).collect();
        Self { listed: Some(listed), keep: false, method: Some(method) }
    }

    pub(crate) fn is_all(&self) -> bool {
        self.listed.is_none()
    }

    pub(crate) fn of(&self, array: &DynArray, operation: &'static str) -> Result<AxisSet> {
        let rank = array.layout()?.rank();
        let operation = self.method.unwrap_or(operation);
        match &self.listed {
            Some(axes) => AxisSet::new(operation, axes, rank),
            None => Ok(AxisSet::all(rank)),
        }
    }

    pub(in crate::core) fn checked(
        &self,
        array: &DynArray,
        operation: &'static str,
    ) -> Result<CheckedAxes> {
        let operation = self.method.unwrap_or(operation);
        Ok(CheckedAxes { operation, axes: self.of(array, operation)?, keep: self.keep })
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self { listed: None, keep: false, method: None }
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self { listed: Some(axes.into()), keep: false, method: None }
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl<const N: usize> From<&[isize; N]> for Axes {
    fn from(axes: &[isize; N]) -> Self {
        axes[..].into()
    }
}

impl From<Vec<isize>> for Axes {
    fn from(axes: Vec<isize>) -> Self {
        axes[..].into()
    }
}

/// [`Axes`] that have been checked against an array, and the method that they are for.
#[derive(Clone, Copy)]
pub(in crate::core) struct CheckedAxes {
    pub operation: &'static str,
    pub axes: AxisSet,
    pub keep: bool,
}

impl CheckedAxes {
    pub fn with_keepdims(self) -> Self {
        Self { keep: true, ..self }
    }

    /// How many elements go into each result.
    pub fn count(self, array: &DynArray) -> usize {
        let reduced = (0..array.dim()).filter(|&axis| self.axes.contains(axis));
        reduced.fold(1, |count, axis| count.saturating_mul(array.shape()[axis]))
    }

    pub fn result_shape(self, array: &DynArray) -> Shape {
        let len = |(axis, &len): (usize, &usize)| {
            if self.axes.contains(axis) { self.keep.then_some(1) } else { Some(len) }
        };
        array.shape().iter().enumerate().filter_map(len).collect()
    }

    /// The array with the kept axes first, and the reduced ones as one last axis.
    pub fn rows(self, array: &DynArray) -> Result<DynArray> {
        let (reduced, kept) = self.axes.partition(array.dim());
        let shape: Shape =
            kept.iter().map(|&axis| array.shape()[axis]).chain([self.count(array)]).collect();
        array.with_layout(array.layout.permuted(&[&kept[..], &reduced].concat())).to_shape(&shape)
    }
}
