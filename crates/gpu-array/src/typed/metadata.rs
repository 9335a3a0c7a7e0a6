//! Layouts, shapes and axes in the `u32` of the typed arrays.

use smallvec::SmallVec;

use crate::layout::{Layout, Shape};

/// An array's layout: the numbers from which kernels find its elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetadataCompound {
    pub(super) shape: Vec<u32>,
    pub(super) stride: Vec<u32>,
    offset: u32,
}

impl MetadataCompound {
    /// The length of each axis.
    pub fn shape(&self) -> &[u32] {
        &self.shape
    }

    /// The elements between neighbours along each axis. A backward stride is its two's complement.
    pub fn stride(&self) -> &[u32] {
        &self.stride
    }

    /// Where the first element is in the owning array's memory.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    pub(super) fn of(layout: &Layout) -> Self {
        Self {
            shape: layout.shape().iter().map(|&len| len as u32).collect(),
            stride: layout.strides().iter().map(|&stride| stride as u32).collect(),
            offset: layout.offset() as u32,
        }
    }
}

pub(super) fn lens(shape: &[u32]) -> Shape {
    shape.iter().map(|&len| len as usize).collect()
}

pub(super) fn signed(axes: &[u32]) -> SmallVec<[isize; 4]> {
    axes.iter().map(|&axis| axis as isize).collect()
}
