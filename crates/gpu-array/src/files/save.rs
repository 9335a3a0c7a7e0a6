//! Writes an array as a `.npy` file.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use gpu_formats::npy_preamble;

use super::{CHUNK_ELEMENTS, Format, io_error, write_atomically};
use crate::DynArray;
use crate::error::{ArrOgpuErr, Result};

pub(super) fn save(array: &DynArray, path: &Path) -> Result<()> {
    if Format::is_promised_by(path) && Format::of_extension(path) != Some(Format::Npy) {
        let reason =
            format!("it writes NumPy's format, so name the file .npy, and not {}", path.display());
        return Err(ArrOgpuErr::invalid("save", reason));
    }
    write_atomically(path, io_error(path), |file| write_to(file, array, path))
}

fn write_to(file: &mut File, array: &DynArray, path: &Path) -> Result<()> {
    let dtype = if array.dtype().npy().is_empty() { array.dtype().wide() } else { array.dtype() };
    let order = match dtype.size() {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    let shape = array.shape().iter().map(|&len| len as u64).collect();
    let preamble = npy_preamble(&format!("{order}{}", dtype.npy()), shape);
    file.write_all(&preamble).map_err(io_error(path))?;

    array.layout()?.for_each_chunk(CHUNK_ELEMENTS, &mut |part| {
        let bytes = array.with_layout(part).packed(dtype)?.to_bytes()?;
        file.write_all(&bytes).map_err(io_error(path))
    })
}
