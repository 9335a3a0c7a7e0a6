//! Fourier transforms of contiguous rows.

mod cpu;
mod cuda;
mod pairs;

use super::{Bytes, BytesMut};
use crate::DType;
use crate::error::Result;
use crate::module::DeviceState;

pub(crate) trait Fft {
    fn transform(&self, job: FftJob<'_>) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transform {
    Forward,
    Inverse,
    /// From `len` real numbers to the first `len / 2 + 1` terms of their spectrum.
    FromReal,
    /// Back from those. The first term and, of an even length, the last count as real.
    ToReal,
}

pub(crate) struct FftJob<'a> {
    pub device: &'static DeviceState,
    pub transform: Transform,
    /// `f32` or `f64`.
    pub real: DType,
    /// The length of a signal.
    pub len: usize,
    pub rows: usize,
    /// A factor for every result.
    pub scale: f64,
    pub input: Bytes<'a>,
    pub out: BytesMut<'a>,
}

impl Transform {
    /// The real numbers in a row of the input, and in one of the output.
    fn row_lens(self, len: usize) -> [usize; 2] {
        let half_spectrum = 2 * (len / 2 + 1);
        match self {
            Self::Forward | Self::Inverse => [2 * len; 2],
            Self::FromReal => [len, half_spectrum],
            Self::ToReal => [half_spectrum, len],
        }
    }
}
