//! Writes a file under a temporary name, and renames it once it is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use ndarray_npy::npy::header::{Header, Layout};

use super::{CHUNK, io_error};
use crate::array::memory::Operand;
use crate::error::Result;

pub(super) fn write(array: Operand<'_>, path: &Path) -> Result<()> {
    let failed = io_error(path);
    // A link keeps pointing at the file, and a pipe or device cannot be replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write_to(&mut File::create(&target).map_err(&failed)?, array, path);
    }

    let folder =
        target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file =
        tempfile::Builder::new().make_in(folder, |name| File::create_new(name)).map_err(&failed)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions()).map_err(&failed)?;
    }
    write_to(file.as_file_mut(), array, path)?;
    file.as_file().sync_all().map_err(&failed)?;
    file.persist(&target).map(drop).map_err(|error| failed(error.error))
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
    let header = || {
        let type_descriptor =
            format!("'{order}{}'", dtype.npy()).parse().map_err(io::Error::other)?;
        let shape = array.layout.shape().iter().map(|&len| len as usize).collect();
        Header { type_descriptor, layout: Layout::Standard, shape }
            .to_bytes()
            .map_err(io::Error::other)
    };
    header().and_then(|header| file.write_all(&header)).map_err(io_error(path))?;

    for layout in array.layout.chunks(CHUNK) {
        let bytes =
            Operand { layout: &layout, ..array }.read_as(dtype, |bytes| Ok(bytes.to_vec()?))?;
        file.write_all(&bytes).map_err(io_error(path))?;
    }
    Ok(())
}
