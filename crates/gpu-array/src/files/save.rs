//! Writes an array as a `.npy` file.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use gpu_formats::npy_preamble;

use super::{CHUNK, Format, io_error, write_atomically};
use crate::array::memory::Operand;
use crate::error::{ArrOgpuErr, Result};

pub(super) fn save(array: Operand<'_>, path: &Path) -> Result<()> {
    if Format::is_promised_by(path) && Format::of_extension(path) != Some(Format::Npy) {
        let reason =
            format!("it writes NumPy's format, so name the file .npy, and not {}", path.display());
        return Err(ArrOgpuErr::invalid("save", reason));
    }
    write_atomically(path, io_error(path), |file| write_to(file, array, path))
}

fn write_to(file: &mut File, array: Operand<'_>, path: &Path) -> Result<()> {
    let dtype = Some(array.memory.dtype)
        .filter(|dtype| !dtype.npy().is_empty())
        .unwrap_or(array.memory.dtype.wide());
    let order = match dtype.size() {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    let shape = array.layout.shape().iter().map(|&len| len.into()).collect();
    let preamble = npy_preamble(&format!("{order}{}", dtype.npy()), shape);
    file.write_all(&preamble).map_err(io_error(path))?;

    for layout in array.layout.chunks(CHUNK) {
        let bytes =
            Operand { layout: &layout, ..array }.read_as(dtype, |bytes| Ok(bytes.to_vec()?))?;
        file.write_all(&bytes).map_err(io_error(path))?;
    }
    Ok(())
}
