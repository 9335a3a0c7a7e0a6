//! The few rows that stand in for all those an accumulator was given.

use ndarray::{ArcArray2, Array2, Axis};

use super::host::{concatenate, download, is_finite, on_cpu};
use super::reduction::fold;
use crate::error::Result;

/// Rows whose columns have the same inner products as those of the data. They never outnumber the
/// columns, nor the data's rows, so a wide table takes no more memory here than it did before.
#[derive(Clone, Debug, Default)]
pub struct EquivalentRows {
    /// The blocks as they came, until they would fill a square. From then on, one triangle.
    blocks: Vec<ArcArray2<f64>>,
    rows: usize,
}

impl EquivalentRows {
    /// Adds a finite block. It gives `false`, and changes nothing, if the result would overflow.
    pub fn add(&mut self, block: Array2<f64>) -> Result<bool> {
        let order = block.ncols();
        if self.rows + block.nrows() < order {
            self.rows += block.nrows();
            self.blocks.push(block.into_shared());
            return Ok(true);
        }
        let (columns, rows) = if self.rows == order {
            (on_cpu(&self.blocks[0].t())?, on_cpu(&block)?)
        } else {
            let mut parts: Vec<_> = self.blocks.iter().map(|block| block.view()).collect();
            parts.push(block.view());
            let rows = on_cpu(&concatenate(Axis(0), &parts)?)?;
            (rows.factory().zeroed(rows.dtype(), &[order; 2])?.finish(), rows)
        };
        fold(&columns, &rows.part(1, 0..0), &rows)?;
        let triangle = download(&columns)?.reversed_axes();
        if !is_finite(&triangle) {
            return Ok(false);
        }
        *self = Self { blocks: vec![triangle.into_shared()], rows: order };
        Ok(true)
    }

    /// All the rows, if there are any.
    pub fn to_matrix(&self) -> Result<Option<Array2<f64>>> {
        let parts: Vec<_> = self.blocks.iter().map(|block| block.view()).collect();
        if parts.is_empty() {
            return Ok(None);
        }
        concatenate(Axis(0), &parts).map(Some)
    }
}
