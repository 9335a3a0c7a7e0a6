//! The data sets of numbers in an HDF5 file, such as ann-benchmarks' `train` and `test`.
//!
//! Links to other files are not followed.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use hdf5_reader::error::Error as Hdf5Error;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::layout::{ChunkIndexing, DataLayout};
use hdf5_reader::{
    ByteOrder, Dataset, Datatype, H5Type, Hdf5File, RangeRequestStorage, SliceInfo, SliceInfoElem,
};

use super::{Description, Elements, MAX_DEFLATE_RATIO, MAX_RANK, Scalar, Tensor};
use crate::error::{Error, Result, catching_panics, refuse};
use crate::options::choose_tensor;
use crate::source::Source;

/// Rows are read about this many bytes at a time.
const BLOCK_BYTES: u64 = 4 << 20;
/// A band is the rows that one chunk spans. Up to this size it is read whole, so that no chunk is
/// decompressed twice.
const MAX_BAND_BYTES: u64 = 64 << 20;

impl From<Hdf5Error> for Error {
    fn from(error: Hdf5Error) -> Self {
        match error {
            Hdf5Error::Io(error) => error.into(),
            other => {
                Self::Bad(format!("it is truncated, damaged or not HDF5 that can be read: {other}"))
            }
        }
    }
}

pub fn names(source: Source) -> Result<Vec<String>> {
    catching_panics(|| paths(&open_file(source)?))
}

pub fn open(source: Source, name: Option<&str>) -> Result<Tensor> {
    let file_len = source.remaining();
    catching_panics(|| {
        let file = open_file(source)?;
        let names = paths(&file)?;
        let name = &names[choose_tensor(&names, name.map(|name| name.trim_start_matches('/')))?];
        let data = file.dataset(name)?;
        let Some((scalar, order)) = scalar(data.dtype()) else {
            refuse!("{name:?} does not hold floats or integers of up to 64 bits");
        };
        if has_spare_chunks(&file, &data)? {
            refuse!(
                "{name:?} has chunks set aside for longer rows, which cannot be read; copy it without `maxshape`"
            );
        }
        let shape = data.shape().to_vec();
        let description = Description {
            big_endian: order == ByteOrder::BigEndian,
            ..Description::row_major(shape, scalar)
        };
        let ratio = if data.chunks().is_some() { MAX_DEFLATE_RATIO } else { 1 };
        if description.shape.len() > MAX_RANK
            || description.bytes() > u128::from(file_len) * u128::from(ratio)
        {
            refuse!(
                "{name:?} claims the shape {:?}, which {file_len} bytes cannot hold",
                description.shape
            );
        }
        let rows = data.shape().first().copied().unwrap_or(1);
        let row_bytes = (description.bytes() as u64 / rows.max(1)).max(1);
        let band = data.chunks().and_then(|chunk| chunk.first().copied()).map_or(1, u64::from);
        let band = band.min(MAX_BAND_BYTES / row_bytes).max(1);
        let block_rows = (BLOCK_BYTES / row_bytes).max(1).next_multiple_of(band);
        let data = Mutex::new(data);
        Ok(description.with_elements(Blocks {
            data,
            rows,
            block_rows,
            next_row: 0,
            block: Vec::new(),
            taken: 0,
        }))
    })
}

fn open_file(source: Source) -> Result<Hdf5File> {
    let len = source.remaining();
    let read = move |offset, count: usize| Ok(source.after(offset).peek(count as u64)?);
    let file = Hdf5File::from_storage(Arc::new(RangeRequestStorage::new(len, read)))?;
    let claimed = file.superblock().eof_address;
    if claimed > len {
        refuse!("it is truncated: it claims {claimed} bytes, and has {len}");
    }
    Ok(file)
}

/// The path of every data set.
fn paths(file: &Hdf5File) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![(String::new(), file.root_group()?)];
    while let Some((prefix, group)) = pending.pop() {
        // Links may make a cycle.
        if seen.insert(group.address()) {
            let (groups, data_sets) = group.member_names()?;
            paths.extend(data_sets.iter().map(|name| format!("{prefix}{name}")));
            for name in groups.iter().rev() {
                pending.push((format!("{prefix}{name}/"), group.group(name)?));
            }
        }
    }
    Ok(paths)
}

/// HDF5 numbers a fixed array of chunks by the maximum shape. hdf5-reader numbers them by the current
/// shape, and would give wrong values where the two differ.
fn has_spare_chunks(file: &Hdf5File, data: &Dataset) -> Result<bool> {
    let (Some(chunk), Some(max_shape)) = (data.chunks(), data.max_dims()) else { return Ok(false) };
    let is_fixed_array = |message: &HdfMessage| {
        let HdfMessage::DataLayout(message) = message else { return false };
        let DataLayout::Chunked { chunk_indexing, .. } = &message.layout else { return false };
        matches!(chunk_indexing, Some(ChunkIndexing::FixedArray { .. } | ChunkIndexing::Implicit))
    };
    let mut row_axes = data.shape().iter().zip(max_shape).zip(chunk).skip(1);
    let differs = row_axes.any(|((len, max_len), chunk)| {
        let chunk = u64::from(chunk.max(1));
        len.div_ceil(chunk) != max_len.div_ceil(chunk)
    });
    Ok(differs && file.get_or_parse_header(data.address())?.messages.iter().any(is_fixed_array))
}

fn scalar(datatype: &Datatype) -> Option<(Scalar, ByteOrder)> {
    use Scalar::*;
    let (choices, size, order) = match *datatype {
        Datatype::FloatingPoint { size, byte_order } => (&[F16, F32, F64][..], size, byte_order),
        Datatype::FixedPoint { size, signed: true, byte_order } => {
            (&[I8, I16, I32, I64][..], size, byte_order)
        }
        Datatype::FixedPoint { size, signed: false, byte_order } => {
            (&[U8, U16, U32, U64][..], size, byte_order)
        }
        _ => return None,
    };
    choices.iter().find(|scalar| scalar.size() == usize::from(size)).map(|&scalar| (scalar, order))
}

/// A data set, read some rows at a time.
struct Blocks {
    data: Mutex<Dataset>,
    rows: u64,
    block_rows: u64,
    next_row: u64,
    block: Vec<u8>,
    taken: usize,
}

impl Blocks {
    fn next_block<const SIZE: usize>(&mut self) -> Result<Vec<u8>> {
        let data = self.data.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut slice = SliceInfo::all(data.ndim());
        let start = self.next_row;
        self.next_row = self.rows.min(start + self.block_rows);
        if let Some(rows) = slice.selections.first_mut() {
            *rows = SliceInfoElem::Slice { start, end: self.next_row, step: 1 };
        }
        let elements = data.read_slice::<Element<SIZE>>(&slice)?;
        let bytes: Vec<[u8; SIZE]> = elements.iter().map(|element| element.0).collect();
        Ok(bytes.into_flattened())
    }
}

impl Elements for Blocks {
    fn read(&mut self, _: u64, scalar: Scalar, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            if self.taken == self.block.len() {
                self.block = catching_panics(|| match scalar.size() {
                    1 => self.next_block::<1>(),
                    2 => self.next_block::<2>(),
                    4 => self.next_block::<4>(),
                    _ => self.next_block::<8>(),
                })?;
                self.taken = 0;
                if self.block.is_empty() {
                    refuse!("it is damaged: a data set has fewer elements than its shape");
                }
            }
            let count = std::io::Read::read(&mut &self.block[self.taken..], out)?;
            out = &mut out[count..];
            self.taken += count;
        }
        Ok(())
    }
}

/// An element's bytes as the file has them, whatever its type. The crate has no `f16` of its own.
#[derive(Clone)]
struct Element<const SIZE: usize>([u8; SIZE]);

impl<const SIZE: usize> H5Type for Element<SIZE> {
    fn hdf5_type() -> Datatype {
        Datatype::FixedPoint {
            size: SIZE as u8,
            signed: false,
            byte_order: ByteOrder::LittleEndian,
        }
    }

    fn from_bytes(bytes: &[u8], _: &Datatype) -> Result<Self, Hdf5Error> {
        let bytes = bytes
            .first_chunk()
            .ok_or_else(|| Hdf5Error::InvalidData("an element is cut short".into()))?;
        Ok(Self(*bytes))
    }

    fn element_size(_: &Datatype) -> usize {
        SIZE
    }
}
