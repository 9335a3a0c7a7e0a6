//! A file's rows in memory, in as much precision as they have.

use std::ops::Range;

use anyhow::Result;
use gpu_accel::array::{MappedVectors, VectorFile};
use gpu_accel::ndarray::{Array2, ArrayView2, Axis};
use gpu_accel::ops::Floats;

use crate::progress;

/// Rows as `f32`, mapped where the file allows it.
pub enum RowsF32 {
    Mapped(MappedVectors),
    Read(Array2<f32>),
}

impl RowsF32 {
    pub fn view(&self) -> ArrayView2<'_, f32> {
        match self {
            Self::Mapped(rows) => rows.view(),
            Self::Read(rows) => rows.view(),
        }
    }
}

/// Rows as `f32` if the file's types show that nothing is lost by that, and otherwise as `f64`.
pub enum Block {
    F32(RowsF32),
    F64(Array2<f64>),
}

impl Block {
    pub fn view(&self) -> Floats<'_> {
        match self {
            Self::F32(rows) => rows.view().into(),
            Self::F64(rows) => rows.view().into(),
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::F32(all) => Self::F32(RowsF32::Read(all.view().select(Axis(0), rows))),
            Self::F64(all) => Self::F64(all.select(Axis(0), rows)),
        }
    }

    /// The rows as `f32`, and also the `f64` originals if rounding has changed any.
    pub fn into_f32(self) -> (RowsF32, Option<Array2<f64>>) {
        match self {
            Self::F32(rows) => (rows, None),
            Self::F64(rows) => {
                let is_changed = rows.iter().any(|&value| f64::from(value as f32) != value);
                (RowsF32::Read(rows.mapv(|value| value as f32)), is_changed.then_some(rows))
            }
        }
    }
}

/// All the rows of a file that has just been opened.
pub fn read_all(file: &mut VectorFile) -> Result<Block> {
    let _spinner = progress::spinner("reading");
    read_block(file, 0..file.rows())
}

/// The block of `rows`, which must start where the last block ended.
pub fn read_block(file: &mut VectorFile, rows: Range<usize>) -> Result<Block> {
    if !file.fits_f32() {
        return Ok(Block::F64(file.read_host_as(rows.len())?));
    }
    // SAFETY: this process never writes to its inputs, and replaces any other file by renaming. If
    // another does write to one, any bytes are valid floats, and the result is discarded by
    // `Inputs::expect_unchanged` or the process is ended by `exit_if_truncated`.
    let rows = match unsafe { file.map(rows.clone()) } {
        Ok(Some(mapped)) => RowsF32::Mapped(mapped),
        Err(error) if file.position() != rows.start => return Err(error.into()),
        // Some file systems cannot map, and then every block is read.
        _ => RowsF32::Read(file.read_host(rows.len())?),
    };
    Ok(Block::F32(rows))
}
