//! `.safetensors`: the length of a header, the header in JSON, then each tensor's bytes. The format's
//! own crate checks that the shapes and offsets agree.

use std::io::{self, BufReader, Read};

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::{Description, Scalar, Tensor};
use crate::error::{Result, refuse};
use crate::options::choose_tensor;
use crate::source::Source;

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub fn names(source: Source) -> Result<Vec<String>> {
    Ok(header(source)?.0.offset_keys())
}

pub fn open(source: Source, name: Option<&str>) -> Result<Tensor> {
    let (metadata, data) = header(source)?;
    let names = metadata.offset_keys();
    let name = &names[choose_tensor(&names, name)?];
    let info = metadata.info(name).expect("the header listed this name");
    let scalar = match info.dtype {
        Dtype::BOOL => Scalar::Bool,
        Dtype::U8 => Scalar::U8,
        Dtype::I8 => Scalar::I8,
        Dtype::U16 => Scalar::U16,
        Dtype::I16 => Scalar::I16,
        Dtype::U32 => Scalar::U32,
        Dtype::I32 => Scalar::I32,
        Dtype::U64 => Scalar::U64,
        Dtype::I64 => Scalar::I64,
        Dtype::F16 => Scalar::F16,
        Dtype::BF16 => Scalar::BF16,
        Dtype::F32 => Scalar::F32,
        Dtype::F64 => Scalar::F64,
        Dtype::C64 => Scalar::Complex64,
        other => refuse!("{name:?} holds {other}, and floats of under 16 bits cannot be read"),
    };
    let shape = info.shape.iter().map(|&len| len as u64).collect();
    Description::row_major(shape, scalar).contiguous(data.after(info.data_offsets.0 as u64))
}

/// The header, and what follows it.
fn header(mut source: Source) -> Result<(Metadata, Source)> {
    let len = u64::from_le_bytes(source.read_array()?);
    if len > MAX_HEADER_BYTES {
        refuse!("its header claims {len} bytes, and the limit is {MAX_HEADER_BYTES}");
    }
    if len > source.remaining() {
        refuse!(
            "it is truncated: its header claims {len} bytes, and {} follow",
            source.remaining()
        );
    }
    let data = source.after(len);
    let metadata: Metadata = match serde_json::from_reader(BufReader::new(source.take(len))) {
        Ok(metadata) => metadata,
        Err(error) if error.is_io() => return Err(io::Error::from(error).into()),
        Err(error) => refuse!("its header is damaged: {error}"),
    };
    let needed = metadata.data_len() as u64;
    let present = data.remaining();
    if needed != present {
        let state = if needed > present { "truncated" } else { "damaged" };
        refuse!("it is {state}: its tensors need {needed} bytes, and {present} follow the header");
    }
    Ok((metadata, data))
}
