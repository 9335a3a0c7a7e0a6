//! The parsers: from a file's bytes to a [`Tensor`].
//!
//! Nothing in this folder knows of paths, devices or the rest of the crate, so the fuzzers compile it by
//! itself. A parser may assume nothing of its input, and checks each size that a header claims against
//! the file's length before anything is allocated for it.

mod ann;
mod fault;
mod format;
mod npy;
mod npy_header;
mod npz;
mod options;
mod safetensors;
mod source;
mod tensor;
mod text;

pub use fault::Fault;
pub use format::Format;
pub use npy::preamble as npy_preamble;
pub use options::{LabelColumn, ReadOptions};
pub use source::Source;
pub use tensor::{Scalar, Tensor};
pub use text::{DecimalMark, NamedColumns};

use fault::Result;

/// The tensor that `options` choose from a file in `format`.
pub fn open(source: Source, format: Format, options: &ReadOptions) -> Result<Tensor> {
    let name = options.tensor.as_deref();
    match format {
        Format::Npy => npy::open(source),
        Format::Npz => npz::open(source, name),
        Format::Safetensors => safetensors::open(source, name),
        Format::Fvecs => ann::open_vecs(source, Scalar::F32),
        Format::Ivecs => ann::open_vecs(source, Scalar::I32),
        Format::Bvecs => ann::open_vecs(source, Scalar::U8),
        Format::Fbin => ann::open_bin(source, Scalar::F32, name),
        Format::Ibin => ann::open_bin(source, Scalar::I32, name),
        Format::U8bin => ann::open_bin(source, Scalar::U8, name),
        Format::I8bin => ann::open_bin(source, Scalar::I8, name),
        Format::Words => text::open_words(source, options),
        Format::Table => text::open_table(source, options),
    }
}

/// The names of a file's tensors, in its own order. None, if it has one tensor with no name.
pub fn names(source: Source, format: Format) -> Result<Vec<String>> {
    match format {
        Format::Npz => npz::names(source),
        Format::Safetensors => safetensors::names(source),
        Format::Ibin => ann::names(source),
        _ => Ok(Vec::new()),
    }
}
