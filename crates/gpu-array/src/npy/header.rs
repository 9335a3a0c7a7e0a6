//! What a `.npy` header says. ndarray-npy parses it, once we know that it is of a size and shape that
//! cannot make a parser allocate or recurse without bound.

use std::io::Read;
use std::path::Path;

use ndarray_npy::npy::header::Header;

use super::io_error;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::narrowed;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own default limit.
const LONGEST_HEADER: usize = 10_000;

#[derive(Debug)]
pub(super) struct Description {
    pub shape: Vec<u32>,
    pub fortran_order: bool,
    /// NumPy's code without the byte order, such as `f4`.
    pub code: String,
    pub size: usize,
    pub swapped: bool,
    /// The bytes before the first element.
    pub header_len: usize,
}

pub(super) fn describe(file: &mut impl Read, path: &Path) -> Result<Description> {
    let bad = |reason: String| ArrOgpuErr::BadFile { path: path.into(), reason };
    let mut bytes = Vec::new();
    let mut read_to = |bytes: &mut Vec<u8>, len: usize| {
        file.take((len - bytes.len()) as u64).read_to_end(bytes).map_err(io_error(path))?;
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(bad("it is not a .npy file: it does not begin with \\x93NUMPY".into()));
        }
        let short = || {
            bad(format!("it is truncated: it ends after {} bytes, within its header", bytes.len()))
        };
        if bytes.len() == len { Ok(()) } else { Err(short()) }
    };

    read_to(&mut bytes, 8)?;
    let prefix_len = if bytes[MAGIC.len()] == 1 { 10 } else { 12 };
    read_to(&mut bytes, prefix_len)?;
    let text_len = bytes[8..].iter().rfold(0, |len, &byte| len << 8 | usize::from(byte));
    if text_len > LONGEST_HEADER {
        return Err(bad(format!(
            "its header claims {text_len} bytes, and the limit is {LONGEST_HEADER}"
        )));
    }
    read_to(&mut bytes, prefix_len + text_len)?;
    // A plain array's header opens one brace, and one bracket for its shape.
    if bytes[prefix_len..].iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        return Err(bad(
            "it holds a structured array, and only arrays of plain numbers can be read".into(),
        ));
    }

    let header = Header::from_reader(&mut &bytes[..])
        .map_err(|error| bad(format!("its header is damaged: {error}")))?;
    let descriptor = header.type_descriptor.as_string().map_or("", String::as_str);
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    let size = match code.as_bytes() {
        [b'f', size @ (b'2' | b'4' | b'8')]
        | [b'i' | b'u', size @ (b'1' | b'2' | b'4' | b'8')]
        | [b'b', size @ b'1'] => usize::from(size - b'0'),
        [b'c', ..] => {
            return Err(bad(format!(
                "it holds complex numbers ({descriptor}), and only real ones can be read"
            )));
        }
        [b'O', ..] => {
            return Err(
                bad("it holds pickled Python objects, and only numbers can be read".into()),
            );
        }
        _ => {
            return Err(bad(format!(
                "its element type {} is not a float, an integer or a boolean",
                header.type_descriptor
            )));
        }
    };
    Ok(Description {
        shape: narrowed(header.shape.iter().map(|&len| len as u64))
            .map_err(|error| bad(error.to_string()))?,
        fortran_order: header.layout.is_fortran(),
        code: code.into(),
        size,
        swapped: descriptor.starts_with(if cfg!(target_endian = "little") { '>' } else { '<' }),
        header_len: bytes.len(),
    })
}
