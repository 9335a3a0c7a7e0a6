//! An index's file: a header, then arrays, each under a checksum. `docs/index-format.md` has the layout.
//!
//! The sections that every file of a kind has come first, in a fixed order. From version 2 on, a list of
//! names follows, and a section for each name. A reader skips a name that it does not know, unless that
//! starts with a capital letter, which says that the file would be misread without it. A skipped section
//! is not saved again, so a new one that holds a user's data needs a capital too.

mod reader;
mod writer;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use twox_hash::XxHash3_128;

pub use self::reader::Reader;
pub use self::writer::Writer;
use crate::Metric;
use crate::error::{GpuError, Result};

/// The header and each section are padded with zeros to a multiple of this many bytes.
const ALIGNMENT: usize = 64;
/// A file stores a metric as its index in this list.
const METRICS: [Metric; 3] = [Metric::L2, Metric::Cosine, Metric::InnerProduct];

/// A kind of index file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Its first bytes.
    pub signature: [u8; 8],
    /// The version that is written, and the newest that is read.
    pub version: u32,
    /// What messages call it, such as "a graph index".
    pub name: &'static str,
}

impl Format {
    /// Whether the file at `path` starts with the signature. It is false if the file cannot be read.
    pub fn is_stored_at(self, path: &Path) -> bool {
        let mut start = [0; 8];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == self.signature
    }
}

/// What [`Reader::metric`] turns back into `metric`.
pub fn metric_number(metric: Metric) -> u32 {
    METRICS.iter().take_while(|&&other| other != metric).count() as u32
}

/// The low 64 bits of XXH3-128.
pub fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_128::oneshot(bytes) as u64
}

fn padding(len: usize) -> usize {
    len.wrapping_neg() % ALIGNMENT
}

/// Names the file and what was being done to it.
pub fn io_error(action: &'static str, path: &Path) -> impl Fn(io::Error) -> GpuError {
    move |source| GpuError::Io { action, path: path.into(), source: source.into() }
}

/// The arrays are written and mapped as they lie in memory.
pub fn expect_little_endian() -> io::Result<()> {
    if cfg!(target_endian = "big") {
        return Err(io::Error::other("index files need a little-endian processor"));
    }
    Ok(())
}

/// The file at `path`, and its length.
pub fn open(path: &Path) -> Result<(File, u64)> {
    let failed = io_error("read", path);
    let file = expect_little_endian().and_then(|()| File::open(path)).map_err(&failed)?;
    let size = file.metadata().map_err(&failed)?.len();
    Ok((file, size))
}

/// Each string as its length in eight bytes, and then its text.
fn join_strings<'a>(list: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for string in list {
        bytes.extend((string.len() as u64).to_le_bytes());
        bytes.extend(string.as_bytes());
    }
    bytes
}

fn split_strings(mut bytes: &[u8]) -> Option<Vec<String>> {
    let mut list = Vec::new();
    while !bytes.is_empty() {
        let (len, rest) = bytes.split_first_chunk()?;
        let (text, rest) = rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        list.push(str::from_utf8(text).ok()?.to_owned());
        bytes = rest;
    }
    Some(list)
}
