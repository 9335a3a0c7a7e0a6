//! Where an array's elements are in its memory.
//!
//! Invariants, which only this module can break and which kernels trust:
//!
//! - An array has at most `u32::MAX` elements.
//! - Element `[i, j, …]` is at `offset + i · stride[0] + j · stride[1] + …`, **modulo 2³²**, and that
//!   is within the memory. So a backward stride is its two's complement, and a GPU's index
//!   arithmetic never needs 64 bits.
//! - Only broadcasting, which mutable views cannot do, makes two elements share a place.

mod axes;
mod broadcast;
mod per_axis;
mod reshape;
mod slicing;

use smallvec::SmallVec;

pub(crate) use axes::{axis_index, axis_set, position};
pub(crate) use broadcast::{broadcast_shapes, broadcast_strides};
pub(crate) use reshape::merged_axes;
pub use slicing::{NewAxis, SliceIndex, SliceRangeNegativeAble, r};

use self::per_axis::{PerAxis, copy_of};
use crate::error::{ArrOgpuErr, Result};

/// NumPy's limit.
const MAX_RANK: usize = 64;

pub(crate) type Dims = SmallVec<[u32; 4]>;

/// An array's layout: the record from which kernels find its elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetadataCompound {
    shape: PerAxis,
    stride: PerAxis,
    offset: u32,
}

pub(crate) type Layout = MetadataCompound;

impl MetadataCompound {
    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[u32] {
        &self.shape
    }

    /// The elements between neighbours along each axis. A backward stride is its two's complement.
    #[inline]
    pub fn stride(&self) -> &[u32] {
        &self.stride
    }

    /// Where the first element is in the owning array's memory.
    #[inline]
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// [`shape`](Self::shape), in the type that arrays give it in.
    pub(crate) fn shape_vec(&self) -> &Vec<u32> {
        self.shape.as_vec()
    }

    pub(crate) fn stride_vec(&self) -> &Vec<u32> {
        self.stride.as_vec()
    }

    /// The row-major layout of a shape that is known not to be too large.
    #[inline]
    pub(crate) fn dense(shape: &[u32]) -> Self {
        let mut stride = copy_of(shape);
        stride
            .iter_mut()
            .rfold(1u32, |step, entry| step.wrapping_mul(std::mem::replace(entry, step).max(1)));
        Self::new(copy_of(shape), stride, 0)
    }

    pub(crate) fn checked(shape: &[u32]) -> Result<Self> {
        checked_len(shape)?;
        Ok(Self::dense(shape))
    }

    fn from_axes(axes: impl IntoIterator<Item = (u32, u32)>, offset: u32) -> Self {
        let (shape, stride) = axes.into_iter().unzip();
        Self::new(shape, stride, offset)
    }

    #[inline]
    fn new(shape: Dims, stride: Dims, offset: u32) -> Self {
        Self { shape: shape.into(), stride: stride.into(), offset }
    }

    /// Each axis's length and stride.
    #[inline]
    pub(crate) fn axes(
        &self,
    ) -> impl DoubleEndedIterator<Item = (u32, u32)> + ExactSizeIterator + Clone {
        self.shape.iter().copied().zip(self.stride.iter().copied())
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        len_of(&self.shape) as usize
    }

    /// Whether the elements lie side by side in row-major order.
    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        let step = |expected: u32, (len, stride)| {
            (len == 1 || stride == expected).then(|| expected.wrapping_mul(len))
        };
        self.axes().try_rfold(1, step).is_some() || self.len() == 0
    }

    /// Whether every stride can be taken for the plain number that it looks like, as the BLAS will.
    pub(crate) fn is_forward(&self) -> bool {
        let reach =
            |(len, stride): (u32, u32)| u128::from(len.saturating_sub(1)) * u128::from(stride);
        u128::from(self.offset) + self.axes().map(reach).sum::<u128>() <= u32::MAX.into()
    }
}

/// The elements in a shape that is known not to be too large. An empty one's other axes may be.
#[inline]
pub(crate) fn len_of(shape: &[u32]) -> u32 {
    shape.iter().fold(1, |product, &len| product.wrapping_mul(len))
}

pub(crate) fn checked_len(shape: &[u32]) -> Result<u32> {
    let len = if shape.contains(&0) {
        Some(0)
    } else {
        shape.iter().try_fold(1u32, |product, &len| product.checked_mul(len))
    };
    let too_large =
        || ArrOgpuErr::TooLarge { shape: shape.iter().map(|&len| len.into()).collect() };
    len.filter(|_| shape.len() <= MAX_RANK).ok_or_else(too_large)
}

/// A shape from lengths that were computed or read, and may not even fit the type.
pub(crate) fn narrowed(shape: impl IntoIterator<Item = u64>) -> Result<Vec<u32>> {
    let shape: Vec<u64> = shape.into_iter().collect();
    let narrow: Option<Vec<u32>> = shape.iter().map(|&len| len.try_into().ok()).collect();
    narrow.filter(|narrow| checked_len(narrow).is_ok()).ok_or(ArrOgpuErr::TooLarge { shape })
}

/// How far a stride moves, in whichever direction. It guides the order of loops, never an address.
pub(crate) fn distance(stride: u32) -> u32 {
    stride.cast_signed().unsigned_abs()
}
