//! The formats of the nearest-neighbour benchmarks: TEXMEX's `.fvecs` and Big ANN's `.fbin`, and their
//! variants. They have no magic and do not state their type, so their length must fit exactly.

use std::io::{BufReader, Read};

use super::{Description, Elements, Scalar, Tensor};
use crate::error::{Result, refuse};
use crate::options::choose_tensor;
use crate::source::Source;

const BUFFER_BYTES: u64 = 1 << 18;

pub fn open_vecs(source: Source, scalar: Scalar) -> Result<Tensor> {
    let dim = i32::from_le_bytes(source.clone().read_array()?);
    if dim <= 0 {
        refuse!("its first row claims {dim} values");
    }
    let len = source.remaining();
    let row_bytes = dim as u64 * scalar.size() as u64;
    let stride = 4 + row_bytes;
    if !len.is_multiple_of(stride) {
        refuse!(
            "it is truncated or of another type: a row of {dim} values takes {stride} bytes, and it has {len}"
        );
    }
    let bytes = BufReader::with_capacity(BUFFER_BYTES.min(len) as usize, source);
    let rows = PrefixedRows { bytes, dim, row_bytes, next_row: 0, remaining: 0 };
    Ok(Description::row_major(vec![len / stride, dim as u64], scalar).with_elements(rows))
}

/// Rows that each come after their length.
struct PrefixedRows {
    bytes: BufReader<Source>,
    dim: i32,
    row_bytes: u64,
    next_row: u64,
    /// The bytes of the current row that are still to be read.
    remaining: u64,
}

impl Elements for PrefixedRows {
    fn read(&mut self, _: u64, _: Scalar, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            if self.remaining == 0 {
                let mut prefix = [0; 4];
                self.bytes.read_exact(&mut prefix)?;
                let row = self.next_row;
                let claimed = i32::from_le_bytes(prefix);
                let dim = self.dim;
                if claimed != dim {
                    refuse!("row {row} claims {claimed} values, and row 0 has {dim}");
                }
                self.next_row += 1;
                self.remaining = self.row_bytes;
            }
            let count = self.remaining.min(out.len() as u64);
            let (part, rest) = out.split_at_mut(count as usize);
            self.bytes.read_exact(part)?;
            out = rest;
            self.remaining -= count;
        }
        Ok(())
    }
}

pub fn open_bin(mut source: Source, scalar: Scalar, name: Option<&str>) -> Result<Tensor> {
    let description = describe_bin(&mut source, scalar)?;
    let needed = description.bytes() as u64;
    let present = source.remaining();
    let names = tensor_names(&description, &source);
    if !names.is_empty() {
        return match choose_tensor(&names, name)? {
            0 => description.contiguous(source),
            _ => {
                Description { scalar: Scalar::F32, ..description }.contiguous(source.after(needed))
            }
        };
    }
    if present > needed {
        refuse!(
            "it is damaged or of another type: the shape {:?} needs {needed} bytes of data, and {present} follow the header",
            description.shape
        );
    }
    description.contiguous(source)
}

/// The names in a `.ibin` file.
pub fn names(mut source: Source) -> Result<Vec<String>> {
    Ok(tensor_names(&describe_bin(&mut source, Scalar::I32)?, &source))
}

fn describe_bin(source: &mut Source, scalar: Scalar) -> Result<Description> {
    let shape = [source.read_array()?, source.read_array()?];
    let description =
        Description::row_major(shape.map(|len| u32::from_le_bytes(len).into()).into(), scalar);
    description.expect_within(source.remaining())?;
    Ok(description)
}

/// The names of the tensors, if there are two: a ground-truth file has distances after its ids, under one header.
fn tensor_names(description: &Description, data: &Source) -> Vec<String> {
    let doubled = data.remaining() > 0 && u128::from(data.remaining()) == 2 * description.bytes();
    if doubled && description.scalar == Scalar::I32 {
        vec!["ids".into(), "distances".into()]
    } else {
        Vec::new()
    }
}
