//! NumPy's `.npz`: a zip archive of `.npy` files. One is unpacked as it is read, so it need not fit in
//! memory, and its checksum is compared once its last element has been read.

use std::io::{self, BufReader, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::{Elements, MAX_DEFLATE_RATIO, Scalar, Tensor, npy};
use crate::error::{Error, Result, refuse};
use crate::options::choose_tensor;
use crate::source::{Source, Stream};

type Archive = ZipArchive<BufReader<Source>>;

pub fn names(source: Source) -> Result<Vec<String>> {
    let (_, _, names) = list(source)?;
    Ok(names)
}

pub fn open(source: Source, name: Option<&str>) -> Result<Tensor> {
    let (mut archive, indices, names) = list(source.clone())?;
    let entry = archive.by_index_raw(indices[choose_tensor(&names, name)?]).map_err(damaged)?;
    let packed = entry.compressed_size();
    let size = entry.size();
    let data = source.after(entry.data_start().unwrap_or(u64::MAX));
    if packed > data.remaining() {
        refuse!(
            "it is truncated: an array claims {packed} bytes, and {} are left",
            data.remaining()
        );
    }
    let data = data.take(packed);
    let (unpacked, max_size): (Stream, _) = match entry.compression() {
        _ if entry.encrypted() => refuse!("it is encrypted"),
        CompressionMethod::STORE => (Box::new(data), packed),
        CompressionMethod::DEFLATE => {
            (Box::new(DeflateDecoder::new(data)), packed.saturating_mul(MAX_DEFLATE_RATIO))
        }
        other => refuse!("it is compressed by method {other}, and only deflate can be read"),
    };
    if size > max_size {
        refuse!("it is damaged: an array claims {size} bytes, which {packed} cannot hold");
    }

    let mut bytes = CrcReader::new(unpacked.take(size));
    let (description, header_len) = npy::describe(&mut bytes)?;
    description.expect_within(size - header_len)?;
    let len = description.bytes() as u64;
    let mut member = Member { bytes, remaining: len, checksum: entry.crc32() };
    if !description.column_major {
        return Ok(description.with_elements(member));
    }
    // A block of rows has a part in every column, and a stream cannot be read in that order.
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut member.bytes, &mut copy)?;
    member.finish()?;
    Ok(description.with_elements(Source::new(copy, len)))
}

/// The archive, and the indices and names of its arrays.
fn list(source: Source) -> Result<(Archive, Vec<usize>, Vec<String>)> {
    let archive = ZipArchive::new(BufReader::new(source)).map_err(damaged)?;
    let mut indices = Vec::new();
    let mut names = Vec::new();
    for (index, file_name) in archive.file_names_raw().enumerate() {
        if let Some(name) = file_name.strip_suffix(b".npy") {
            indices.push(index);
            names.push(String::from_utf8_lossy(name).into_owned());
        }
    }
    if names.is_empty() && !archive.is_empty() {
        refuse!(
            "it is a zip archive with no .npy file in it; save a workbook as CSV, and a pickled PyTorch file as .safetensors"
        );
    }
    Ok((archive, indices, names))
}

/// One `.npy` file in the archive, after its header.
struct Member {
    bytes: CrcReader<io::Take<Stream>>,
    /// The bytes of elements that are still to be read.
    remaining: u64,
    checksum: u32,
}

impl Member {
    fn finish(&mut self) -> Result<()> {
        io::copy(&mut self.bytes, &mut io::sink())?;
        if self.bytes.crc().sum() != self.checksum {
            refuse!("it is damaged: an array does not match its checksum");
        }
        Ok(())
    }
}

impl Elements for Member {
    fn read(&mut self, _: u64, _: Scalar, out: &mut [u8]) -> Result<()> {
        self.bytes.read_exact(out)?;
        self.remaining = self.remaining.saturating_sub(out.len() as u64);
        if self.remaining == 0 { self.finish() } else { Ok(()) }
    }
}

fn damaged(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => error.into(),
        other => Error::Bad(format!("it is truncated, damaged or not a .npz file: {other}")),
    }
}
