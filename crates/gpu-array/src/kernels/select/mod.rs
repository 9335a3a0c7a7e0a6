//! Reading and writing elements at indices that an array gives.

mod cpu;
mod cuda;
pub(crate) mod mask;

use super::{Bytes, BytesMut, Extent};
use crate::DType;
use crate::error::Result;
use crate::module::DeviceState;

pub(crate) trait Select {
    fn select(&self, job: SelectJob<'_>) -> Result<()>;
}

/// Pairs entry `[o, i, c]` of an `[outer, indices.len(), inner]` array with entry `[o, indices[i], c]`
/// of one of `extent`. Entries whose index is beyond the extent are left out.
pub(crate) struct SelectJob<'a> {
    pub device: &'static DeviceState,
    pub transfer: Transfer,
    pub dtype: DType,
    pub extent: Extent,
    /// `u32` or `i64`.
    pub index_dtype: DType,
    pub indices: Bytes<'a>,
    /// For `Put` and `Add`, this may be a single element, which is used for every index.
    pub from: Bytes<'a>,
    pub to: BytesMut<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transfer {
    /// Gathers from the indexed array.
    Take,
    /// Scatters to the indexed array.
    Put,
    /// Adds to the indexed array. The type is a real one of 4 or 8 bytes.
    Add,
}

impl SelectJob<'_> {
    fn count(&self) -> usize {
        self.indices.len() / self.index_dtype.size()
    }

    fn repeats_one_value(&self) -> bool {
        self.transfer != Transfer::Take && self.from.len() == self.dtype.size()
    }
}
