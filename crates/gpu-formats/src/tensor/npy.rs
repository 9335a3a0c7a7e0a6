//! NumPy's `.npy`: a magic string, a version, the length of a header, the header, then the elements.

use std::io::Read;

use super::npy_header::Header;
use super::{Description, Scalar, Tensor};
use crate::error::{Result, quoted, refuse};
use crate::source::Source;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own default limit.
const MAX_HEADER_BYTES: usize = 10_000;

pub fn open(mut source: Source) -> Result<Tensor> {
    let (description, _) = describe(&mut source)?;
    description.contiguous(source)
}

/// Reads the header. Returns what it describes, and its length in bytes.
pub fn describe(file: &mut impl Read) -> Result<(Description, u64)> {
    let mut bytes = Vec::new();
    let mut read_to = |bytes: &mut Vec<u8>, len: usize| {
        file.take((len - bytes.len()) as u64).read_to_end(bytes)?;
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            refuse!("it is not a .npy file: it does not begin with \\x93NUMPY");
        }
        if bytes.len() < len {
            refuse!("it is truncated: it ends after {} bytes, within its header", bytes.len());
        }
        Ok(())
    };

    read_to(&mut bytes, 8)?;
    let prefix_len = match [bytes[6], bytes[7]] {
        [1, 0] => 10,
        [2 | 3, 0] => 12,
        [major, minor] => refuse!("its version is {major}.{minor}, and only 1.0 to 3.0 are known"),
    };
    read_to(&mut bytes, prefix_len)?;
    let text_len = bytes[8..].iter().rfold(0, |len, &byte| len << 8 | usize::from(byte));
    if text_len > MAX_HEADER_BYTES {
        refuse!("its header claims {text_len} bytes, and the limit is {MAX_HEADER_BYTES}");
    }
    read_to(&mut bytes, prefix_len + text_len)?;
    let text = String::from_utf8_lossy(&bytes[prefix_len..]);
    let Header { descriptor, fortran_order, shape } = Header::parse(&text)?;
    let scalar = match descriptor.strip_prefix(['<', '>', '|', '=']).unwrap_or(descriptor) {
        "b1" => Scalar::Bool,
        "u1" => Scalar::U8,
        "i1" => Scalar::I8,
        "u2" => Scalar::U16,
        "i2" => Scalar::I16,
        "u4" => Scalar::U32,
        "i4" => Scalar::I32,
        "u8" => Scalar::U64,
        "i8" => Scalar::I64,
        "f2" => Scalar::F16,
        "f4" => Scalar::F32,
        "f8" => Scalar::F64,
        "c8" => Scalar::Complex64,
        "c16" => Scalar::Complex128,
        code if code.starts_with('O') => {
            refuse!("it holds pickled Python objects, and only numbers can be read")
        }
        _ => refuse!(
            "its element type {} is not a boolean, or a number whose parts have up to 64 bits",
            quoted(descriptor)
        ),
    };
    let native_is_big = cfg!(target_endian = "big") && !descriptor.starts_with('<');
    let description = Description {
        scalar,
        big_endian: descriptor.starts_with('>') || native_is_big,
        column_major: fortran_order && shape.len() > 1,
        shape,
    };
    Ok((description, bytes.len() as u64))
}

/// All that comes before the elements of a row-major array in a `.npy` file. It ends on a multiple of 64 bytes.
///
/// # Panics
///
/// If the shape has far more than NumPy's 64 axes.
pub fn preamble(descriptor: &str, shape: Vec<u64>) -> Vec<u8> {
    let text = Header { descriptor, fortran_order: false, shape }.text();
    let len = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let claimed = u16::try_from(len).expect("the limit on an array's rank keeps its header short");
    let padded = format!("{text:0$}\n", len - 1);
    [MAGIC, &[1, 0], &claimed.to_le_bytes(), padded.as_bytes()].concat()
}
