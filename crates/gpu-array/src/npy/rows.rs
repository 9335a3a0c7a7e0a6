//! Reads a matrix a block of rows at a time.

use std::io::{Seek, SeekFrom};
use std::path::Path;

use super::io_error;
use super::read::Source;
use crate::array::memory::Dense;
use crate::error::Result;
use crate::{ArrOgpuModule, DType, Element, GpuArray};

/// A `.npy` matrix or vector that is read in blocks of rows, so it need not fit in memory.
#[derive(Debug)]
pub struct NpyRows {
    source: Source,
    next: u32,
}

impl NpyRows {
    /// Opens any file of one or two axes that [`load_as`](ArrOgpuModule::load_as) reads.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let source = Source::open(path.as_ref())?;
        match &source.description.shape[..] {
            [_] | [_, _] => Ok(Self { source, next: 0 }),
            shape => Err(source.bad(format!("the shape {shape:?} is not a matrix or a vector"))),
        }
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> &[u32] {
        &self.source.description.shape
    }

    /// The next `rows` rows, or as many as are left, as a matrix. A vector is one column.
    pub fn read<T: Element>(&mut self, module: &ArrOgpuModule, rows: u32) -> Result<GpuArray<T>> {
        self.block(module, rows, T::DTYPE).map(GpuArray::new)
    }

    fn block(&mut self, module: &ArrOgpuModule, rows: u32, dtype: DType) -> Result<Dense> {
        let (all, columns) = (self.shape()[0], self.shape().get(1).copied().unwrap_or(1));
        let rows = rows.min(all - self.next);
        let mut block = Dense::scratch(module.site()?, dtype, &[rows, columns])?;
        let (layout, source) = (block.layout.clone(), &mut self.source);
        if source.description.fortran_order {
            for column in 0..columns {
                let before = u64::from(column) * u64::from(all) + u64::from(self.next);
                let [header, size] = [source.description.header_len, source.description.size];
                let start = SeekFrom::Start(header as u64 + before * size as u64);
                source.file.seek(start).map_err(io_error(&source.path))?;
                source.fill(&mut block, &layout.transposed().entry(column))?;
            }
        } else {
            source.fill(&mut block, &layout)?;
        }
        self.next += rows;
        Ok(block)
    }
}
