//! The formats, and telling which one a file is in.

use std::fmt;
use std::path::Path;

use crate::error::{Result, refuse};
use crate::tensor::npy;
use crate::text::{json_lines, words};
use crate::{Input, word2vec};

/// The extensions of other well-known formats. Saving under one of them would mislead.
const OTHER_EXTENSIONS: &[&str] = &[
    "arrow", "bz2", "feather", "gz", "json", "mat", "ods", "pickle", "pkl", "pt", "pth", "txt",
    "xls", "xlsx", "xml", "xz", "yaml", "zip", "zst",
];

/// A file format that can be read. It displays as its [`name`](Self::name).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's `.npy`.
    Npy,
    /// NumPy's `.npz`, stored or deflated.
    Npz,
    /// `.safetensors`.
    Safetensors,
    /// TEXMEX's `.fvecs`: rows of `f32`, each after its length.
    Fvecs,
    /// The same with `i32`.
    Ivecs,
    /// The same with `u8`.
    Bvecs,
    /// Big ANN's `.fbin`: the numbers of rows and columns, then the rows of `f32`.
    Fbin,
    /// The same with `i32`.
    Ibin,
    /// The same with `u8`.
    U8bin,
    /// The same with `i8`.
    I8bin,
    /// The text of word2vec, fastText and GloVe: a word and its numbers on each line.
    Words,
    /// CSV, TSV and other delimited text.
    Table,
    /// JSON Lines: an object or an array of numbers on each line.
    JsonLines,
    /// word2vec's binary format, which is usually called `.bin`.
    Word2vec,
    /// Parquet, as a file or a folder of shards. It needs the feature `parquet`.
    Parquet,
    /// HDF5. It needs the feature `hdf5`.
    Hdf5,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Npy,
        Self::Npz,
        Self::Safetensors,
        Self::Fvecs,
        Self::Ivecs,
        Self::Bvecs,
        Self::Fbin,
        Self::Ibin,
        Self::U8bin,
        Self::I8bin,
        Self::Words,
        Self::Table,
        Self::JsonLines,
        Self::Word2vec,
        Self::Parquet,
        Self::Hdf5,
    ];

    /// Its usual extension.
    pub fn name(self) -> &'static str {
        self.extensions()[0]
    }

    /// The format that a path's extension stands for, in either case.
    pub fn of_extension(path: impl AsRef<Path>) -> Option<Self> {
        let extension = path.as_ref().extension()?.to_str()?.to_ascii_lowercase();
        Self::ALL.iter().copied().find(|format| format.extensions().contains(&extension.as_str()))
    }

    /// Whether a path's extension names a known format, whether or not this crate reads it.
    pub fn is_promised_by(path: impl AsRef<Path>) -> bool {
        let extension = path.as_ref().extension().unwrap_or_default();
        Self::of_extension(&path).is_some()
            || OTHER_EXTENSIONS.iter().any(|other| extension.eq_ignore_ascii_case(other))
    }

    /// Whether [`ReadOptions::tensor`](crate::ReadOptions::tensor) chooses among a file's contents.
    pub fn has_names(self) -> bool {
        use Format::*;
        matches!(self, Npz | Safetensors | Ibin | Hdf5 | Parquet | JsonLines)
    }

    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Npy => &["npy"],
            Self::Npz => &["npz"],
            Self::Safetensors => &["safetensors"],
            Self::Fvecs => &["fvecs"],
            Self::Ivecs => &["ivecs"],
            Self::Bvecs => &["bvecs"],
            Self::Fbin => &["fbin"],
            Self::Ibin => &["ibin"],
            Self::U8bin => &["u8bin"],
            Self::I8bin => &["i8bin"],
            Self::Words => &["vec"],
            Self::Table => &["csv", "tsv", "tab"],
            Self::JsonLines => &["jsonl", "ndjson"],
            Self::Word2vec => &["word2vec"],
            Self::Parquet => &["parquet", "pq", "parq"],
            Self::Hdf5 => &["hdf5", "h5"],
        }
    }

    /// Judges by the first bytes where they are unambiguous, then by the extension, then by the contents.
    pub fn detect(input: &Input) -> Result<Self> {
        if input.is_folder() {
            return Ok(Self::Parquet);
        }
        let source = input.source()?;
        let start = source.peek(9)?;
        let is_gzip = source.is_gzip()?;
        let extension = Self::of_extension(input.path());
        Ok(match (&start[..], extension) {
            ([], _) => refuse!("it is empty"),
            _ if start.starts_with(npy::MAGIC) => Self::Npy,
            _ if start.starts_with(b"\x89HDF\r\n\x1a\n") => Self::Hdf5,
            // A zip archive's magic could also be the row count of a `.fbin`, so the extension counts too.
            ([b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..], None | Some(Self::Npy)) => Self::Npz,
            // `PAR1` could also be a column's name, so the first byte of a page header must follow.
            ([b'P', b'A', b'R', b'1', 0x15, ..], None) => Self::Parquet,
            ([_, _, _, _, 0, 0, 0, 0, b'{'], None) => Self::Safetensors,
            (_, None) if is_gzip => {
                let unpacked_name = input.path().file_stem().unwrap_or_default();
                Self::of_stream(input, Self::of_extension(unpacked_name))?
            }
            (_, None | Some(Self::Table | Self::Words)) => Self::of_stream(input, extension)?,
            (_, Some(format)) => format,
        })
    }

    /// Tells apart the formats that are read from start to end, which share extensions such as `.txt`.
    fn of_stream(input: &Input, extension: Option<Self>) -> Result<Self> {
        match extension {
            None | Some(Self::Table | Self::Words) => {}
            Some(format @ (Self::JsonLines | Self::Word2vec)) => return Ok(format),
            Some(format) => refuse!("it is a .{format} file compressed with gzip; unpack it first"),
        }
        if word2vec::is_binary(&input.source()?)? {
            return Ok(Self::Word2vec);
        }
        let text = input.text()?;
        let lines = text.first_lines()?;
        Ok(match extension {
            Some(Self::Words) => Self::Words,
            None if json_lines::is_json(&lines) => Self::JsonLines,
            _ if words::are_word_vectors(&lines) => Self::Words,
            _ => Self::Table,
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
