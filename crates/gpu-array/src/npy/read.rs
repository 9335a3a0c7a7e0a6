//! Reads a file chunk by chunk, converting each straight into its place in the array.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::header::{Description, describe};
use super::{CHUNK, io_error};
use crate::DType;
use crate::array::memory::Dense;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{Layout, len_of};
use crate::module::Site;

pub(super) fn read(site: &'static Site, path: &Path, dtype: DType) -> Result<Dense> {
    let mut source = Source::open(path)?;
    let mut array = Dense::scratch(site, dtype, &source.description.shape)?;
    let layout = &array.layout;
    let in_file_order =
        if source.description.fortran_order { layout.transposed() } else { layout.clone() };
    source.fill(&mut array, &in_file_order)?;
    Ok(array)
}

/// A file whose header has been read.
#[derive(Debug)]
pub(super) struct Source {
    pub file: File,
    pub path: PathBuf,
    pub description: Description,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).map_err(io_error(path))?;
        let description = describe(&mut file, path)?;
        let metadata = file.metadata().map_err(io_error(path))?;
        let present = metadata.len().saturating_sub(description.header_len as u64);
        let source = Self { file, path: path.into(), description };
        if metadata.is_file() && present < source.needed() {
            return Err(source.truncated(&present.to_string()));
        }
        Ok(source)
    }

    /// Reads the next elements into the `places` of `array`.
    pub fn fill(&mut self, array: &mut Dense, places: &Layout) -> Result<()> {
        let (site, dtype, size) = (array.memory.site, array.memory.dtype, self.description.size);
        let mut buffer = vec![0u64; (places.len().min(CHUNK as usize) * size).div_ceil(8)];
        for part in places.chunks(CHUNK) {
            let bytes = &mut cast_slice_mut::<u64, u8>(&mut buffer)[..part.len() * size];
            self.file.read_exact(bytes).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => self.truncated("fewer"),
                _ => io_error(&self.path)(error),
            })?;
            if self.description.swapped {
                bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            let chunk =
                upload(site, &self.description.code, bytes, &part, dtype)?.ok_or_else(|| {
                    self.bad(format!("it holds a uint64 that is too large for {dtype}"))
                })?;
            chunk.into_term().cast(dtype).store(site, array.memory.bytes_mut()?, &part)?;
        }
        Ok(())
    }

    pub fn bad(&self, reason: String) -> ArrOgpuErr {
        ArrOgpuErr::BadFile { path: self.path.clone(), reason }
    }

    fn needed(&self) -> u64 {
        u64::from(len_of(&self.description.shape)) * self.description.size as u64
    }

    fn truncated(&self, found: &str) -> ArrOgpuErr {
        let (shape, needed) = (&self.description.shape, self.needed());
        self.bad(format!(
            "it is truncated: the shape {shape:?} needs {needed} bytes of data, and {found} follow the header"
        ))
    }
}

/// The chunk as an array of the nearest type that we have; `None` if its values do not fit one.
fn upload(
    site: &'static Site,
    code: &str,
    bytes: &mut [u8],
    part: &Layout,
    wanted: DType,
) -> Result<Option<Dense>> {
    fn widened<T: Pod, U: Pod>(bytes: &[u8], widen: impl Fn(T) -> U) -> Vec<U> {
        cast_slice(bytes).iter().map(|&value| widen(value)).collect()
    }
    let array = |dtype, bytes: &[u8]| {
        let mut array = Dense::scratch(site, dtype, part.shape())?;
        array.memory.bytes_mut()?.copy_from_host(bytes, site.stream())?;
        Ok(Some(array))
    };
    match code {
        "i1" => array(DType::I32, cast_slice(&widened::<i8, i32>(bytes, i32::from))),
        "i2" => array(DType::I32, cast_slice(&widened::<i16, i32>(bytes, i32::from))),
        "u2" => array(DType::I32, cast_slice(&widened::<u16, i32>(bytes, i32::from))),
        "u8" if wanted.is_float() => {
            array(DType::F64, cast_slice(&widened(bytes, |value: u64| value as f64)))
        }
        "u8" if cast_slice::<u8, i64>(bytes).iter().all(|&value| value >= 0) => {
            array(DType::I64, bytes)
        }
        "b1" => array(DType::U8, &widened(bytes, |byte: u8| byte.min(1))),
        _ => DType::ALL
            .iter()
            .find(|dtype| dtype.npy() == code)
            .map_or(Ok(None), |&dtype| array(dtype, bytes)),
    }
}
