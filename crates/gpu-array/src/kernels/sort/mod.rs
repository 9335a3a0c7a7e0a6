//! Sorts rows of `i32` or `i64`. Every other type is turned into such keys first.

mod cpu;
mod cuda;
mod network;

use std::ops::Range;

use crate::DType;
use crate::driver::DeviceBuffer;
use crate::error::Result;
use crate::module::DeviceState;

pub(crate) trait Sort {
    /// Sorts each row far enough to settle `job.wanted`. It may replace `keys` with another buffer.
    fn sort_rows(&self, job: SortJob<'_>, keys: &mut DeviceBuffer<u8>) -> Result<()>;
}

#[derive(Clone, Copy)]
pub(crate) struct SortJob<'a> {
    pub device: &'static DeviceState,
    pub dtype: DType,
    pub row_len: usize,
    pub wanted: WantedRanks<'a>,
    /// The half-open range of bits to sort by, of which the highest is a sign bit. Keys that are
    /// equal in those bits must be in order already.
    pub bits: (u32, u32),
}

/// How much of a row's order is asked for.
#[derive(Clone, Copy)]
pub(crate) struct WantedRanks<'a> {
    /// The ranks whose keys must end up in place. They ascend, and do not overlap.
    pub ranks: &'a [Range<usize>],
    /// Whether the other keys must be kept, each on its side of those. Otherwise they may be lost.
    pub keeps_others: bool,
}
