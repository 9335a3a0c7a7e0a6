//! A shape and a way to read the elements, and the binary formats that hold one.

pub mod ann;
#[cfg(feature = "hdf5")]
pub mod hdf5;
pub mod npy;
mod npy_header;
pub mod npz;
pub mod safetensors;

use std::fmt;
use std::io::Read;

use crate::LeftOut;
use crate::error::{Result, refuse};
use crate::source::Source;

/// NumPy's limit, and that of our arrays.
const MAX_RANK: usize = 64;
/// Deflate's highest possible compression ratio.
const MAX_DEFLATE_RATIO: u64 = 1032;

/// The type of an element in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(
    missing_docs,
    reason = "the names are those of Rust's types, and NumPy's for the complex ones"
)]
pub enum Scalar {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    BF16,
    F32,
    F64,
    Complex64,
    Complex128,
}

impl Scalar {
    /// The bytes of one element.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::Complex64 => 8,
            Self::Complex128 => 16,
        }
    }

    /// Whether an element is a real and an imaginary part.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Where a tensor's elements come from.
pub trait Elements: Send + Sync {
    /// Fills `out` from element `first` on, in the file's order. Only those of a column-major tensor
    /// are asked for out of order, and only a table has any choice of `scalar`.
    fn read(&mut self, first: u64, scalar: Scalar, out: &mut [u8]) -> Result<()>;
}

/// Elements that are contiguous in a file.
impl Elements for Source {
    fn read(&mut self, first: u64, scalar: Scalar, out: &mut [u8]) -> Result<()> {
        Ok(self.after(first * scalar.size() as u64).read_exact(out)?)
    }
}

/// What a binary format's header says.
#[derive(Clone, Debug)]
pub struct Description {
    pub shape: Vec<u64>,
    pub scalar: Scalar,
    pub big_endian: bool,
    pub column_major: bool,
}

impl Description {
    /// Row-major and little-endian, as everything but NumPy's is.
    pub fn row_major(shape: Vec<u64>, scalar: Scalar) -> Self {
        Self { shape, scalar, big_endian: false, column_major: false }
    }

    pub fn bytes(&self) -> u128 {
        let size = self.scalar.size() as u128;
        self.shape.iter().fold(size, |bytes, &len| bytes.saturating_mul(len.into()))
    }

    /// Refuses a shape that needs more than the bytes that are `present`.
    pub fn expect_within(&self, present: u64) -> Result<()> {
        let shape = &self.shape;
        let needed = self.bytes();
        if shape.len() > MAX_RANK {
            refuse!("it has {} axes, and the limit is {MAX_RANK}", shape.len());
        }
        if needed > present.into() {
            refuse!(
                "it is truncated: the shape {shape:?} needs {needed} bytes of data, and {present} follow the header"
            );
        }
        Ok(())
    }

    /// The tensor whose elements are contiguous from `source` on.
    pub fn contiguous(self, source: Source) -> Result<Tensor> {
        self.expect_within(source.remaining())?;
        Ok(Tensor { offset: Some(source.position()), ..self.with_elements(source) })
    }

    /// The tensor whose elements come from a decoder.
    pub fn with_elements(self, elements: impl Elements + 'static) -> Tensor {
        Tensor {
            scalar: Some(self.scalar),
            fits_f32: self.scalar == Scalar::F32 || self.scalar.size() <= 2,
            swapped: self.big_endian != cfg!(target_endian = "big"),
            column_major: self.column_major,
            ..Tensor::new(self.shape, elements)
        }
    }
}

/// An array in a file, or the values of a table.
pub struct Tensor {
    /// The length of each axis.
    pub shape: Vec<u64>,
    /// `None` for a table, whose values are read as any type that holds them.
    pub scalar: Option<Scalar>,
    /// Whether the file's types show that `f32` holds every element exactly.
    pub fits_f32: bool,
    /// Whether the file's byte order is not this machine's.
    pub swapped: bool,
    /// Whether the first axis varies fastest.
    pub column_major: bool,
    /// Where the elements begin, if they are contiguous in the file itself.
    pub offset: Option<u64>,
    /// The column of a table that names its rows.
    pub label_column: Option<usize>,
    /// Its cells, unless they are more than [`ReadOptions::label_memory`](crate::ReadOptions::label_memory).
    pub labels: Option<Vec<String>>,
    /// The column of a table that is called `id` and holds whole numbers.
    pub id_column: Option<usize>,
    /// A name for each value in a row, if the table has them.
    pub column_names: Option<Vec<String>>,
    /// The parts of the table that are not among the elements.
    pub left_out: LeftOut,
    elements: Box<dyn Elements>,
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Tensor");
        fields.field("shape", &self.shape).field("scalar", &self.scalar).finish_non_exhaustive()
    }
}

impl Tensor {
    pub(crate) fn new(shape: Vec<u64>, elements: impl Elements + 'static) -> Self {
        Self {
            shape,
            scalar: None,
            fits_f32: false,
            swapped: false,
            column_major: false,
            offset: None,
            label_column: None,
            labels: None,
            id_column: None,
            column_names: None,
            left_out: LeftOut::default(),
            elements: Box::new(elements),
        }
    }

    /// The number of elements.
    pub fn size(&self) -> u64 {
        // The other axes of an empty tensor may be of any length.
        self.shape.iter().fold(1, |product, &len| product.saturating_mul(len))
    }

    /// Fills `out` with elements of the type `scalar`, in this machine's byte order, from number `first`
    /// on. They must be asked for in order, unless the tensor is column-major, and as its own type if it
    /// has one.
    pub fn read(&mut self, first: u64, scalar: Scalar, out: &mut [u8]) -> Result<()> {
        let size = self.size();
        let count = (out.len() / scalar.size()) as u64;
        let is_whole = out.len().is_multiple_of(scalar.size());
        if first.saturating_add(count) > size
            || !is_whole
            || self.scalar.unwrap_or(scalar) != scalar
        {
            refuse!(
                "its {size} elements do not include {} bytes of {scalar} at {first}",
                out.len()
            );
        }
        self.elements.read(first, scalar, out)?;
        if self.swapped {
            // The two parts of a complex number are swapped separately.
            let part_size = if scalar.is_complex() { scalar.size() / 2 } else { scalar.size() };
            out.chunks_exact_mut(part_size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// All of a list of integers, none of them negative.
    pub(crate) fn into_ids(mut self) -> Result<Vec<u64>> {
        const CHUNK: u64 = 1 << 16;
        if self.shape.iter().filter(|&&len| len > 1).count() > 1 {
            refuse!("it has the shape {:?}, and ids are one row or one column", self.shape);
        }
        let scalar = self.scalar.unwrap_or(Scalar::U64);
        let signed = match scalar {
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => true,
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => false,
            _ => refuse!("it holds {scalar}, and ids are integers"),
        };
        let len = self.size();
        let size = scalar.size();
        let mut ids = Vec::new();
        for first in (0..len).step_by(CHUNK as usize) {
            let mut bytes = vec![0; CHUNK.min(len - first) as usize * size];
            self.read(first, scalar, &mut bytes)?;
            ids.try_reserve(bytes.len() / size).map_err(std::io::Error::from)?;
            for id in bytes.chunks_exact_mut(size) {
                // The most significant byte goes first.
                if cfg!(target_endian = "little") {
                    id.reverse();
                }
                if signed && id[0] >= 0x80 {
                    refuse!("the id at position {} is negative", ids.len());
                }
                ids.push(id.iter().fold(0, |id, &byte| id << 8 | u64::from(byte)));
            }
        }
        Ok(ids)
    }
}
