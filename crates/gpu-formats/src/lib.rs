//! Readers for the files that arrays, tables and embeddings come in. This is the part of
//! [gpu-accel](https://docs.rs/gpu-accel) that knows of no array and no device.
//!
//! An [`Input`] holds either a [`Tensor`], which is a shape and its elements, or a [`Table`], which is
//! named, typed columns. Both are read a piece at a time.
//!
//! ```
//! use gpu_formats::{Contents, Input, Kind, ReadOptions};
//!
//! let input = Input::from_bytes("flats.csv", b"id;city;area\n7;Oslo;40,5\n".to_vec());
//! let (_, Contents::Table(table)) = gpu_formats::open(&input, &ReadOptions::default())? else {
//!     unreachable!("CSV is a table");
//! };
//! let kinds: Vec<_> = table.columns().iter().map(|column| column.kind).collect();
//! assert_eq!(kinds, [Kind::Id, Kind::Text, Kind::Number]);
//! # Ok::<(), gpu_formats::Error>(())
//! ```
//!
//! A parser may assume nothing of its input. It checks each size that a header claims against the
//! file's length before anything is allocated for it.

mod atomic;
mod error;
mod folder;
mod format;
mod input;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod source;
mod table;
mod tensor;
mod text;
mod word2vec;

pub use atomic::{delete_abandoned_temporaries, write_atomically};
pub use error::{Error, NO_ROWS, Result};
pub use folder::files_below;
pub use format::Format;
pub use input::Input;
pub use options::{LabelColumn, ReadOptions};
pub use table::{Column, DecimalMark, Kind, LeftOut, Table};
pub use tensor::npy::preamble as npy_preamble;
pub use tensor::{Scalar, Tensor};

use error::refuse;
use tensor::{ann, npy, npz, safetensors};

/// What a file holds.
#[derive(Debug)]
pub enum Contents {
    /// An array, from a binary format.
    Tensor(Tensor),
    /// Columns, from text, Parquet or word vectors.
    Table(Table),
}

impl Contents {
    /// The tensor, or the table's values as a matrix.
    pub fn into_tensor(self, options: &ReadOptions) -> Result<Tensor> {
        match self {
            Self::Table(table) => table.into_matrix(options),
            Self::Tensor(_) if !options.columns.is_empty() => {
                refuse!("it is an array, and columns can be chosen only from a table")
            }
            Self::Tensor(tensor) => Ok(tensor),
        }
    }

    /// All of a list of ids, exactly.
    pub fn into_ids(self) -> Result<Vec<u64>> {
        match self {
            Self::Table(table) => table.into_ids(),
            Self::Tensor(tensor) => tensor.into_ids(),
        }
    }
}

/// The format of `input`, and the contents that `options` choose from it.
pub fn open(input: &Input, options: &ReadOptions) -> Result<(Format, Contents)> {
    use Contents::{Table, Tensor};

    let format = stated_or_detected(options.format, input)?;
    let name = options.tensor.as_deref();
    let contents = match format {
        Format::Npy => Tensor(npy::open(input.source()?)?),
        Format::Npz => Tensor(npz::open(input.source()?, name)?),
        Format::Safetensors => Tensor(safetensors::open(input.source()?, name)?),
        Format::Fvecs => Tensor(ann::open_vecs(input.source()?, Scalar::F32)?),
        Format::Ivecs => Tensor(ann::open_vecs(input.source()?, Scalar::I32)?),
        Format::Bvecs => Tensor(ann::open_vecs(input.source()?, Scalar::U8)?),
        Format::Fbin => Tensor(ann::open_bin(input.source()?, Scalar::F32, name)?),
        Format::Ibin => Tensor(ann::open_bin(input.source()?, Scalar::I32, name)?),
        Format::U8bin => Tensor(ann::open_bin(input.source()?, Scalar::U8, name)?),
        Format::I8bin => Tensor(ann::open_bin(input.source()?, Scalar::I8, name)?),
        Format::Table => Table(text::delimited::open(input.text()?, options)?),
        Format::JsonLines => Table(text::json_lines::open(input.text()?, options)?),
        Format::Words => Table(text::words::open(input.text()?, options)?),
        Format::Word2vec => Table(word2vec::open(input.source()?)?),
        #[cfg(feature = "hdf5")]
        Format::Hdf5 => Tensor(tensor::hdf5::open(input.source()?, name)?),
        #[cfg(not(feature = "hdf5"))]
        Format::Hdf5 => refuse!("it is HDF5, which needs gpu-accel's feature `hdf5`"),
        #[cfg(feature = "parquet")]
        Format::Parquet => Table(parquet::open(input, options)?),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => refuse!("it is Parquet, which needs gpu-accel's feature `parquet`"),
    };
    Ok((format, contents))
}

/// The names of a file's tensors, or of its columns of vectors, in its own order.
pub fn names(input: &Input, format: Option<Format>) -> Result<Vec<String>> {
    match stated_or_detected(format, input)? {
        Format::Npz => npz::names(input.source()?),
        Format::Safetensors => safetensors::names(input.source()?),
        Format::Ibin => ann::names(input.source()?),
        #[cfg(feature = "hdf5")]
        Format::Hdf5 => tensor::hdf5::names(input.source()?),
        format if format.has_names() => {
            match open(input, &ReadOptions::default().format(format))? {
                (_, Contents::Table(table)) => Ok(table.vector_names()),
                (_, Contents::Tensor(_)) => Ok(Vec::new()),
            }
        }
        _ => Ok(Vec::new()),
    }
}

fn stated_or_detected(format: Option<Format>, input: &Input) -> Result<Format> {
    match format {
        Some(format) => Ok(format),
        None => Format::detect(input),
    }
}

/// Compiles and runs the README's sample.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;
