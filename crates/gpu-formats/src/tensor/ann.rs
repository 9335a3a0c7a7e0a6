//! The formats of the nearest-neighbour benchmarks: TEXMEX's `.fvecs` and Big ANN's `.fbin`, and their
//! kin. They have no magic and do not state their type, so their length must fit exactly.

use std::io::{BufReader, Read};

use super::{Description, Elements, Scalar, Tensor};
use crate::error::{Result, refuse};
use crate::options::choose_tensor;
use crate::source::Source;

const BUFFER: u64 = 1 << 18;

pub fn open_vecs(source: Source, scalar: Scalar) -> Result<Tensor> {
    let dim = i32::from_le_bytes(source.clone().read_array()?);
    if dim <= 0 {
        refuse!("its first row claims {dim} values");
    }
    let (len, row_bytes) = (source.left(), dim as u64 * scalar.size() as u64);
    let stride = 4 + row_bytes;
    if len % stride != 0 {
        refuse!(
            "it is truncated or of another type: a row of {dim} values takes {stride} bytes, and it has {len}"
        );
    }
    let bytes = BufReader::with_capacity(BUFFER.min(len) as usize, source);
    let rows = PrefixedRows { bytes, dim, row_bytes, next_row: 0, left: 0 };
    Ok(Description::usual(vec![len / stride, dim as u64], scalar).with(rows))
}

/// Rows that each come after their length.
struct PrefixedRows {
    bytes: BufReader<Source>,
    dim: i32,
    row_bytes: u64,
    next_row: u64,
    /// The bytes of the current row that are still to be read.
    left: u64,
}

impl Elements for PrefixedRows {
    fn read(&mut self, _: u64, _: Scalar, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            if self.left == 0 {
                let mut prefix = [0; 4];
                self.bytes.read_exact(&mut prefix)?;
                let (row, claimed, dim) = (self.next_row, i32::from_le_bytes(prefix), self.dim);
                if claimed != dim {
                    refuse!("row {row} claims {claimed} values, and row 0 has {dim}");
                }
                (self.next_row, self.left) = (row + 1, self.row_bytes);
            }
            let count = self.left.min(out.len() as u64);
            let (part, rest) = out.split_at_mut(count as usize);
            self.bytes.read_exact(part)?;
            (out, self.left) = (rest, self.left - count);
        }
        Ok(())
    }
}

pub fn open_bin(mut source: Source, scalar: Scalar, name: Option<&str>) -> Result<Tensor> {
    let description = describe_bin(&mut source, scalar)?;
    let (needed, present, names) =
        (description.bytes() as u64, source.left(), parts(&description, &source));
    if !names.is_empty() {
        return match choose_tensor(&names, name)? {
            0 => description.at(source),
            _ => Description { scalar: Scalar::F32, ..description }.at(source.after(needed)),
        };
    }
    if present > needed {
        refuse!(
            "it is damaged or of another type: the shape {:?} needs {needed} bytes of data, and {present} follow the header",
            description.shape
        );
    }
    description.at(source)
}

/// The names in a `.ibin` file.
pub fn names(mut source: Source) -> Result<Vec<String>> {
    Ok(parts(&describe_bin(&mut source, Scalar::I32)?, &source))
}

fn describe_bin(source: &mut Source, scalar: Scalar) -> Result<Description> {
    let shape = [source.read_array()?, source.read_array()?];
    let description =
        Description::usual(shape.map(|len| u32::from_le_bytes(len).into()).into(), scalar);
    description.expect_within(source.left())?;
    Ok(description)
}

/// A file of ground truth has its distances after its ids, under the one header.
fn parts(description: &Description, data: &Source) -> Vec<String> {
    let doubled = data.left() > 0 && u128::from(data.left()) == 2 * description.bytes();
    if doubled && description.scalar == Scalar::I32 {
        vec!["ids".into(), "distances".into()]
    } else {
        Vec::new()
    }
}
