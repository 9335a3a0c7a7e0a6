//! The vectors in a file: read a block of rows at a time, or mapped.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use gpu_formats::{Contents, Scalar, Table};
use memmap2::{Mmap, MmapOptions};
use ndarray::{Array2, ArrayView2};

use super::load::{Reader, Runs, scalar_of};
use super::{CHUNK_ELEMENTS, Format, InputFile, LeftOut, ReadOptions, in_file, io_error};
use crate::core::Mode;
use crate::driver::Device;
use crate::driver::internal::zeroed_vec;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, DType, DynArray, Element, GpuArray};

/// A map of up to this many bytes is read in at once, which is quicker than a fault for each page.
const PREFAULT_UP_TO: usize = 256 << 20;

/// A matrix in a file of any [`Format`], with a vector in each row and labels if the file has them.
///
/// Only the labels are held in memory, so the file may be larger than memory, and than an array.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("words.txt");
/// std::fs::write(&path, "ant 0.5 1.5\nbee 2.5 3.5\ncow 4.5 5.5\n")?;
/// let mut file = gpu_array::VectorFile::open(&path)?;
/// assert_eq!((file.rows(), file.dim()), (3, 2));
/// assert_eq!(file.labels().unwrap(), ["ant", "bee", "cow"]);
///
/// let mut total = 0.0;
/// while file.position() < file.rows() {
///     total += file.read_host(2)?.sum();
/// }
/// assert_eq!(total, 18.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct VectorFile {
    reader: Reader,
    options: ReadOptions,
    rows: usize,
    dim: u32,
    position: usize,
    /// Why a read failed. It stopped part of the way through a block, so every later read fails too.
    failure: Option<ArrOgpuErr>,
}

impl VectorFile {
    /// Opens a matrix. An array of one axis is one row, and further axes of length 1 are ignored.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::default())
    }

    /// [`open`](Self::open), for a file of several tensors or an ambiguous table.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::from_input(&InputFile::open(path)?, options)
    }

    /// [`open_with`](Self::open_with), for an input that is open already.
    pub fn from_input(input: &InputFile, options: &ReadOptions) -> Result<Self> {
        Self::new(Reader::open(input, options)?, options, |len| [1, len])
    }

    /// [`open_with`](Self::open_with), but an array of one axis is one column.
    pub fn open_columns(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::new(Reader::open(&InputFile::open(path)?, options)?, options, |len| [len, 1])
    }

    pub(super) fn new(
        reader: Reader,
        options: &ReadOptions,
        shape_of_vector: fn(u64) -> [u64; 2],
    ) -> Result<Self> {
        let shape = &reader.tensor.shape;
        let refused = |why| Err(reader.bad(format!("it has the shape {shape:?}, and {why}")));
        let [rows, dim] = match squeezed(shape)[..] {
            [len] => shape_of_vector(len),
            [rows, dim] => [rows, dim],
            _ => return refused("must be a matrix or a vector"),
        };
        match (rows.try_into(), i32::try_from(dim)) {
            (Ok(rows), Ok(dim @ 1..)) => Ok(Self {
                reader,
                options: options.clone(),
                rows,
                dim: dim as u32,
                position: 0,
                failure: None,
            }),
            _ => refused("a row must have from 1 to 2147483647 values"),
        }
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        self.reader.input.path()
    }

    /// The format that it is read in.
    pub fn format(&self) -> Format {
        self.reader.format
    }

    /// The number of vectors.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The values in each vector.
    pub fn dim(&self) -> usize {
        self.dim as usize
    }

    /// The shape as the file gives it.
    pub fn shape(&self) -> &[u64] {
        &self.reader.tensor.shape
    }

    /// Whether the file's types show that `f32` holds every value exactly. Those of text never do.
    pub fn fits_f32(&self) -> bool {
        self.reader.tensor.fits_f32
    }

    /// The parts of a table that are not among its values.
    pub fn left_out(&self) -> &LeftOut {
        &self.reader.tensor.left_out
    }

    /// Whether the file has labels, in memory or not.
    pub fn has_labels(&self) -> bool {
        self.reader.tensor.label_column.is_some()
    }

    /// The word or label of each row, if the file has them and [`ReadOptions::label_memory`] allows.
    pub fn labels(&self) -> Option<&[String]> {
        self.reader.tensor.labels.as_deref()
    }

    /// The labels of `rows`, which must ascend, if the file has labels. This reads the file again.
    pub fn read_labels(&self, rows: &[u64]) -> Result<Option<Vec<String>>> {
        self.read_column(self.reader.tensor.label_column, |mut table, column| {
            table.texts(column, rows)
        })
    }

    /// The ids of the rows, if the file is a table with a column of whole numbers called `id`. This reads
    /// the file again.
    pub fn read_ids(&self) -> Result<Option<Vec<u64>>> {
        self.read_column(self.reader.tensor.id_column, |table, column| table.read_ids(vec![column]))
    }

    fn read_column<T>(
        &self,
        column: Option<usize>,
        read: impl FnOnce(Table, usize) -> gpu_formats::Result<T>,
    ) -> Result<Option<T>> {
        let Some(column) = column else { return Ok(None) };
        let (_, contents) =
            gpu_formats::open(&self.reader.input.0, &self.options).map_err(in_file(self.path()))?;
        let Contents::Table(table) = contents else { return Ok(None) };
        read(table, column).map(Some).map_err(in_file(self.path()))
    }

    /// The name of each column of values, if the file is a table with a header.
    pub fn column_names(&self) -> Option<&[String]> {
        self.reader.tensor.column_names.as_deref()
    }

    /// The rows that have been read.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The next `rows` rows, or as many as are left, converted as by
    /// [`load_as`](ArrOgpuModule::load_as). Once the file has given an error, it gives no more rows.
    pub fn read<T: Element>(&mut self, module: &ArrOgpuModule, rows: u32) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.block(module, rows, T::DTYPE)?)
    }

    /// [`read`](Self::read), as `f32` on the host, where a block may be larger than an array.
    pub fn read_host(&mut self, rows: usize) -> Result<Array2<f32>> {
        self.read_host_as(rows)
    }

    /// [`read_host`](Self::read_host), as another type.
    pub fn read_host_as<T: Element + Pod>(&mut self, rows: usize) -> Result<Array2<T>> {
        let rows = self.next_rows(rows)?;
        let dim = self.dim();
        let tensor = &mut self.reader.tensor;
        let mut values = zeroed_vec::<T>(rows.saturating_mul(dim))?;
        let scalar = scalar_of(T::DTYPE);
        let needs_no_cast = match tensor.scalar {
            Some(stored) => stored == scalar,
            // A table is parsed straight into any real type.
            None => !scalar.is_complex(),
        };
        if needs_no_cast && !tensor.column_major {
            let first = self.position as u64 * dim as u64;
            let outcome = tensor.read(first, scalar, bytemuck::cast_slice_mut(&mut values));
            let outcome = outcome.map_err(in_file(self.path()));
            self.advance(rows, outcome)?;
        } else {
            let host = ArrOgpuModule::on(&Device::cpu())?;
            for part in values.chunks_mut(CHUNK_ELEMENTS.next_multiple_of(dim)) {
                let block = self.read::<T>(&host, (part.len() / dim) as u32)?;
                block.as_device_slice()?.copy_to_host(part, host.state()?.stream())?;
            }
        }
        Ok(Array2::from_shape_vec((rows, dim), values).expect("there are rows × dim values"))
    }

    /// Maps `rows` without copying them. That takes aligned, row-major `f32` in this machine's byte
    /// order, in a `.npy`, `.fbin` or `.safetensors` file. For any other it gives `None`.
    ///
    /// # Safety
    ///
    /// Nothing may change or shorten the file while the map lives.
    pub unsafe fn map(&self, rows: Range<usize>) -> Result<Option<MappedVectors>> {
        if rows.start > rows.end || rows.end > self.rows {
            let noun = if self.rows == 1 { "row" } else { "rows" };
            let reason =
                format!("{} has {} {noun}, and not {rows:?}", self.path().display(), self.rows);
            return Err(ArrOgpuErr::invalid("map", reason));
        }
        let tensor = &self.reader.tensor;
        let dim = self.dim();
        let native = tensor.scalar == Some(Scalar::F32) && !tensor.swapped && !tensor.column_major;
        let (Some(file), Some(offset)) = (self.reader.input.0.file(), tensor.offset) else {
            return Ok(None);
        };
        if !native || offset % 4 != 0 {
            return Ok(None);
        }
        let Some(len) = rows.len().checked_mul(dim * 4) else { return Ok(None) };
        let mut options = MmapOptions::new();
        options.offset(offset + rows.start as u64 * dim as u64 * 4).len(len);
        if len <= PREFAULT_UP_TO {
            options.populate();
        }
        // SAFETY: the file was long enough for its shape, and the caller keeps it as it is.
        let bytes = unsafe { options.map(file) }.map_err(io_error(self.path()))?;
        Ok(Some(MappedVectors { bytes, shape: (rows.len(), dim) }))
    }

    fn block(&mut self, module: &ArrOgpuModule, rows: u32, dtype: DType) -> Result<DynArray> {
        let rows = self.next_rows(rows as usize)?;
        let first = self.position as u64;
        let runs = if self.reader.tensor.column_major {
            Runs { first, len: rows as u64, stride: self.rows as u64 }
        } else {
            Runs::contiguous(first * u64::from(self.dim))
        };
        let block = module.factory(Mode::Typed)?.dense(dtype, &[rows, self.dim()])?.finish();
        let outcome = self.reader.fill(&block, runs);
        self.advance(rows, outcome)?;
        Ok(block)
    }

    /// How many of the `wanted` rows are left to read.
    fn next_rows(&self, wanted: usize) -> Result<usize> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        Ok(wanted.min(self.rows - self.position))
    }

    /// Records the `outcome` of reading `rows` rows.
    fn advance(&mut self, rows: usize, outcome: Result<()>) -> Result<()> {
        self.failure = outcome.clone().err();
        outcome?;
        self.position += rows;
        Ok(())
    }
}

/// `shape` without axes of length 1, until it has two left. The last axis goes only if it must.
fn squeezed(shape: &[u64]) -> Vec<u64> {
    let mut shape = shape.to_vec();
    while shape.len() > 2
        && let Some(axis) = shape.iter().position(|&len| len == 1)
    {
        shape.remove(axis);
    }
    shape
}

impl fmt::Debug for VectorFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("VectorFile");
        fields.field("path", &self.path()).field("format", &self.format());
        fields.field("rows", &self.rows).field("dim", &self.dim).finish_non_exhaustive()
    }
}

/// Rows of a [`VectorFile`], which the system reads in as they are used, and may drop again.
#[derive(Debug)]
pub struct MappedVectors {
    bytes: Mmap,
    shape: (usize, usize),
}

impl MappedVectors {
    /// A view of the mapped rows.
    pub fn view(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape(self.shape, bytemuck::cast_slice(&self.bytes))
            .expect("the map is as long as its shape")
    }
}
