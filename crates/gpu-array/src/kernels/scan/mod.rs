//! Running sums and products, within chunks of an axis.

mod cpu;
mod cuda;

use super::reduce::Fold;
use super::{Bytes, BytesMut, Extent};
use crate::DType;
use crate::error::Result;
use crate::module::DeviceState;

pub(crate) trait Scan {
    fn scan_chunk(&self) -> usize;

    /// Scans the middle axis of the input, starting afresh every `scan_chunk` entries.
    fn scan(&self, job: ScanJob<'_>) -> Result<()>;
}

pub(crate) struct ScanJob<'a> {
    pub device: &'static DeviceState,
    pub fold: Fold,
    pub dtype: DType,
    pub extent: Extent,
    pub input: Bytes<'a>,
    pub out: BytesMut<'a>,
}
