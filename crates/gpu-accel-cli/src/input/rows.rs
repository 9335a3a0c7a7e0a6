//! A file's rows in memory, in as much precision as they have.

use std::ops::Range;

use anyhow::Result;
use gpu_accel::array::{MappedVectors, VectorFile};
use gpu_accel::ndarray::{Array2, ArrayView2, Axis};
use gpu_accel::ops::Floats;

use crate::progress;

/// Rows as `f32`, mapped where the file allows it.
pub enum Single {
    Mapped(MappedVectors),
    Read(Array2<f32>),
}

impl Single {
    pub fn view(&self) -> ArrayView2<'_, f32> {
        match self {
            Self::Mapped(rows) => rows.view(),
            Self::Read(rows) => rows.view(),
        }
    }
}

/// Rows as `f32` if the file's types show that nothing is lost by that, and otherwise as `f64`.
pub enum Block {
    Single(Single),
    Double(Array2<f64>),
}

impl Block {
    pub fn view(&self) -> Floats<'_> {
        match self {
            Self::Single(rows) => rows.view().into(),
            Self::Double(rows) => rows.view().into(),
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Single(all) => Self::Single(Single::Read(all.view().select(Axis(0), rows))),
            Self::Double(all) => Self::Double(all.select(Axis(0), rows)),
        }
    }

    /// The rows as `f32`, and also as they were if that has changed any.
    pub fn into_single(self) -> (Single, Option<Array2<f64>>) {
        match self {
            Self::Single(rows) => (rows, None),
            Self::Double(rows) => {
                let is_changed = rows.iter().any(|&value| f64::from(value as f32) != value);
                (Single::Read(rows.mapv(|value| value as f32)), is_changed.then_some(rows))
            }
        }
    }
}

/// All the rows of a file that has just been opened.
pub fn whole(file: &mut VectorFile) -> Result<Block> {
    let _spinner = progress::spinner("reading");
    block(file, 0..file.rows())
}

/// The `rows` that follow the last block.
pub fn block(file: &mut VectorFile, rows: Range<usize>) -> Result<Block> {
    if !file.fits_f32() {
        return Ok(Block::Double(file.read_host_as(rows.len())?));
    }
    // SAFETY: this process never writes to its inputs, and replaces any other file by renaming. If
    // another does write to one, any bytes are valid floats, and the result is discarded by
    // `Inputs::expect_unchanged` or the process is ended by `exit_if_truncated`.
    let rows = match unsafe { file.map(rows.clone()) } {
        Ok(Some(mapped)) => Single::Mapped(mapped),
        Err(error) if file.position() != rows.start => return Err(error.into()),
        // Some file systems cannot map, and then every block is read.
        _ => Single::Read(file.read_host(rows.len())?),
    };
    Ok(Block::Single(rows))
}
