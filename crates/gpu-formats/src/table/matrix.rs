//! A table as a matrix. One pass counts the rows and gathers their labels, and a second reads the values.

use std::io;

use super::{Kind, Table};
use crate::error::{Result, refuse};
use crate::tensor::Elements;
use crate::{ReadOptions, Scalar, Tensor};

impl Table {
    /// The columns of values, with a label for each row if a column has them.
    pub(crate) fn into_matrix(mut self, options: &ReadOptions) -> Result<Tensor> {
        let columns = self.matrix_columns(options)?;
        let label_column = self.label_column(&columns, options);
        let (rows, labels) =
            self.first_pass(label_column, options.label_memory.unwrap_or(usize::MAX))?;

        let has_vector = columns.iter().any(|&at| matches!(self.columns[at].kind, Kind::Vector(_)));
        let column_names = if self.has_header && !has_vector {
            Some(columns.iter().map(|&at| self.columns[at].name.clone()).collect())
        } else {
            None
        };
        let fits_f32 = columns.iter().all(|&column| self.records.fits_f32(column));
        let id_column = self.id_column().filter(|column| !columns.contains(column));
        // In a file with no header, such as word vectors, the labels are not reported as left out.
        let left_out = match label_column {
            Some(label) if !self.has_header && self.columns[label].kind == Kind::Text => {
                self.left_out(&[&columns[..], &[label]].concat())
            }
            _ => self.left_out(&columns),
        };

        let mut tensor = self.into_tensor(columns, rows);
        tensor.column_names = column_names;
        tensor.fits_f32 = fits_f32;
        tensor.id_column = id_column;
        tensor.label_column = label_column;
        tensor.labels = labels;
        tensor.left_out = left_out;
        Ok(tensor)
    }

    pub(crate) fn into_ids(self) -> Result<Vec<u64>> {
        let columns = self.id_list_columns()?;
        self.read_ids(columns)
    }

    /// The ids in `columns`, exactly. They must make one row or one column.
    pub fn read_ids(mut self, columns: Vec<usize>) -> Result<Vec<u64>> {
        for &column in &columns {
            self.expect_column(column)?;
        }
        self.restart()?;
        let (rows, _) = self.first_pass(None, 0)?;
        self.into_tensor(columns, rows).into_ids()
    }

    fn into_tensor(mut self, columns: Vec<usize>, rows: u64) -> Tensor {
        self.learn_decimal_mark(&columns);
        let shape = vec![rows, self.width(&columns) as u64];
        Tensor::new(shape, Values { table: self, columns, row: Vec::new(), taken: 0 })
    }

    /// The number of rows, and the cells of `label_column` if they fit in `memory` bytes.
    fn first_pass(
        &mut self,
        label_column: Option<usize>,
        memory: usize,
    ) -> Result<(u64, Option<Vec<String>>)> {
        let mut labels = label_column.map(|column| (column, Vec::new()));
        let mut bytes = 0;
        let rows = loop {
            if labels.is_none()
                && let Some(rows) = self.records.rows()
            {
                break rows;
            }
            if !self.advance()? {
                break self.rows_read;
            }
            if let Some((column, labels)) = &mut labels {
                let label = self.records.cell(*column)?.text().into_owned();
                bytes += label.len() + size_of::<String>();
                labels.try_reserve(1).map_err(io::Error::from)?;
                labels.push(label);
            }
            if bytes > memory {
                labels = None;
            }
        };
        self.restart()?;
        Ok((rows, labels.map(|(_, labels)| labels)))
    }
}

/// Hands out the values of one row after another, in pieces of any length.
struct Values {
    table: Table,
    columns: Vec<usize>,
    /// The current row's values, and how many of their bytes have been read.
    row: Vec<u8>,
    taken: usize,
}

impl Elements for Values {
    fn read(&mut self, _: u64, scalar: Scalar, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            if self.taken == self.row.len() {
                self.row.clear();
                self.taken = 0;
                if !self.table.advance()? {
                    refuse!("it changed while it was being read");
                }
                self.table.append_row(&self.columns, scalar, &mut self.row)?;
            }
            let count = out.len().min(self.row.len() - self.taken);
            let (part, rest) = out.split_at_mut(count);
            part.copy_from_slice(&self.row[self.taken..][..count]);
            out = rest;
            self.taken += count;
        }
        Ok(())
    }
}
