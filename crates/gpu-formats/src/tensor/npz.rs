//! NumPy's `.npz`: a zip archive of `.npy` files. One is unpacked as it is read, so it need not fit in
//! memory, and its checksum is compared when its last element has been.

use std::io::{self, BufReader, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::{BEST_DEFLATE_RATIO, Elements, Scalar, Tensor, npy};
use crate::error::{Error, Result, refuse};
use crate::options::choose_tensor;
use crate::source::{Source, Stream};

type Archive = ZipArchive<BufReader<Source>>;

pub fn names(source: Source) -> Result<Vec<String>> {
    Ok(list(source)?.2)
}

pub fn open(source: Source, name: Option<&str>) -> Result<Tensor> {
    let (mut archive, indices, names) = list(source.clone())?;
    let entry = archive.by_index_raw(indices[choose_tensor(&names, name)?]).map_err(damaged)?;
    let (packed, size) = (entry.compressed_size(), entry.size());
    let data = source.after(entry.data_start().unwrap_or(u64::MAX));
    if packed > data.left() {
        refuse!("it is truncated: an array claims {packed} bytes, and {} are left", data.left());
    }
    let data = data.take(packed);
    let (unpacked, most): (Stream, _) = match entry.compression() {
        _ if entry.encrypted() => refuse!("it is encrypted"),
        CompressionMethod::STORE => (Box::new(data), packed),
        CompressionMethod::DEFLATE => {
            (Box::new(DeflateDecoder::new(data)), packed.saturating_mul(BEST_DEFLATE_RATIO))
        }
        other => refuse!("it is compressed by method {other}, and only deflate can be read"),
    };
    if size > most {
        refuse!("it is damaged: an array claims {size} bytes, which {packed} cannot hold");
    }

    let mut bytes = CrcReader::new(unpacked.take(size));
    let (description, header_len) = npy::describe(&mut bytes)?;
    description.expect_within(size - header_len)?;
    let len = description.bytes() as u64;
    let mut member = Member { bytes, left: len, checksum: entry.crc32() };
    if !description.column_major {
        return Ok(description.with(member));
    }
    // A block of rows has a part in every column, and a stream cannot be read in that order.
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut member.bytes, &mut copy)?;
    member.finish()?;
    Ok(description.with(Source::new(copy, len)))
}

/// The archive, and the indices and names of its arrays.
fn list(source: Source) -> Result<(Archive, Vec<usize>, Vec<String>)> {
    let archive = ZipArchive::new(BufReader::new(source)).map_err(damaged)?;
    let (indices, names) = (archive.file_names_raw().enumerate())
        .filter_map(|(index, name)| Some((index, name.strip_suffix(b".npy")?)))
        .map(|(index, name)| (index, String::from_utf8_lossy(name).into_owned()))
        .unzip::<_, _, Vec<_>, Vec<_>>();
    if names.is_empty() && !archive.is_empty() {
        refuse!(
            "it is a zip archive with no .npy file in it; save a workbook as CSV, and a pickled PyTorch file as .safetensors"
        );
    }
    Ok((archive, indices, names))
}

struct Member {
    bytes: CrcReader<io::Take<Stream>>,
    /// The bytes of elements that are still to be read.
    left: u64,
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
        self.left = self.left.saturating_sub(out.len() as u64);
        if self.left == 0 { self.finish() } else { Ok(()) }
    }
}

fn damaged(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => error.into(),
        other => Error::Bad(format!("it is truncated, damaged or not a .npz file: {other}")),
    }
}
