//! Reads a file chunk by chunk, converting each straight into its place in an array.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpu_formats::{Scalar, Tensor};

use super::{CHUNK, Format, InputFile, ReadOptions, in_file};
use crate::DType;
use crate::array::memory::Dense;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::narrowed;
use crate::module::Site;

/// A file whose header has been read.
pub(super) struct Reader {
    pub input: InputFile,
    pub format: Format,
    pub tensor: Tensor,
}

/// Some of a file's elements: runs of `len` that are `stride` apart, from `first` on.
#[derive(Clone, Copy)]
pub(super) struct Runs {
    pub first: u64,
    pub len: u64,
    pub stride: u64,
}

impl Runs {
    pub fn unbroken(first: u64) -> Self {
        Self { first, len: u64::MAX, stride: 0 }
    }
}

impl Reader {
    pub fn open(input: &InputFile, options: &ReadOptions) -> Result<Self> {
        let (format, contents) =
            gpu_formats::open(&input.0, options).map_err(in_file(input.path()))?;
        let tensor = contents.into_tensor(options).map_err(in_file(input.path()))?;
        Ok(Self { input: input.clone(), format, tensor })
    }

    pub fn read_all(mut self, site: &'static Site, dtype: DType) -> Result<Dense> {
        let shape = narrowed(self.tensor.shape.iter().copied())
            .map_err(|error| self.bad(format!("{error}; a VectorFile reads more, in blocks")))?;
        let mut array = Dense::scratch(site, dtype, &shape)?;
        self.fill(&mut array, Runs::unbroken(0)).map(|()| array)
    }

    /// Fills `array` from `runs`, which are in the file's order.
    pub fn fill(&mut self, array: &mut Dense, runs: Runs) -> Result<()> {
        let (site, dtype) = (array.memory.site, array.memory.dtype);
        let places =
            if self.tensor.column_major { array.layout.transposed() } else { array.layout.clone() };
        let scalar = self.tensor.scalar.unwrap_or(scalar_of(dtype));
        let size = scalar.size();
        let mut buffer = vec![0u64; (places.len().min(CHUNK as usize) * size).div_ceil(8)];
        let mut done = 0;
        for part in places.chunks(CHUNK) {
            let bytes = &mut cast_slice_mut::<u64, u8>(&mut buffer)[..part.len() * size];
            let mut rest = &mut *bytes;
            while !rest.is_empty() {
                let (run, within) = (done / runs.len, done % runs.len);
                let count = (runs.len - within).min((rest.len() / size) as u64);
                let (piece, after) = rest.split_at_mut(count as usize * size);
                let first = runs.first + run * runs.stride + within;
                self.tensor.read(first, scalar, piece).map_err(in_file(self.input.path()))?;
                (rest, done) = (after, done + count);
            }
            let chunk =
                upload_nearest(site, scalar, bytes, part.shape(), dtype)?.ok_or_else(|| {
                    self.bad(format!("it holds a uint64 that is too large for {dtype}"))
                })?;
            chunk.into_term().cast(dtype).store(site, array.memory.bytes_mut()?, &part)?;
        }
        Ok(())
    }

    pub fn bad(&self, reason: String) -> ArrOgpuErr {
        ArrOgpuErr::BadFile { path: self.input.path().into(), reason }
    }
}

pub(super) fn scalar_of(dtype: DType) -> Scalar {
    match dtype {
        DType::Bool => Scalar::Bool,
        DType::U8 => Scalar::U8,
        DType::U32 => Scalar::U32,
        DType::I32 => Scalar::I32,
        DType::I64 => Scalar::I64,
        DType::F16 => Scalar::F16,
        DType::BF16 => Scalar::BF16,
        DType::F32 => Scalar::F32,
        DType::F64 => Scalar::F64,
    }
}

pub(super) fn upload(
    site: &'static Site,
    dtype: DType,
    bytes: &[u8],
    shape: &[u32],
) -> Result<Dense> {
    let mut array = Dense::scratch(site, dtype, shape)?;
    array.memory.bytes_mut()?.copy_from_host(bytes, site.stream())?;
    Ok(array)
}

/// The chunk as an array of the nearest type that we have; `None` if its values do not fit one.
fn upload_nearest(
    site: &'static Site,
    scalar: Scalar,
    bytes: &[u8],
    shape: &[u32],
    wanted: DType,
) -> Result<Option<Dense>> {
    fn widened<T: Pod, U: Pod>(bytes: &[u8], widen: impl Fn(T) -> U) -> Vec<U> {
        cast_slice(bytes).iter().map(|&value| widen(value)).collect()
    }
    let array = |dtype, bytes: &[u8]| upload(site, dtype, bytes, shape).map(Some);
    match scalar {
        Scalar::Bool => array(DType::U8, &widened(bytes, |byte: u8| byte.min(1))),
        Scalar::U8 => array(DType::U8, bytes),
        Scalar::I8 => array(DType::I32, cast_slice(&widened::<i8, i32>(bytes, i32::from))),
        Scalar::U16 => array(DType::I32, cast_slice(&widened::<u16, i32>(bytes, i32::from))),
        Scalar::I16 => array(DType::I32, cast_slice(&widened::<i16, i32>(bytes, i32::from))),
        Scalar::U32 => array(DType::U32, bytes),
        Scalar::I32 => array(DType::I32, bytes),
        Scalar::U64 if wanted.is_float() => {
            array(DType::F64, cast_slice(&widened(bytes, |value: u64| value as f64)))
        }
        Scalar::U64 if cast_slice::<u8, i64>(bytes).iter().any(|&value| value < 0) => Ok(None),
        Scalar::U64 | Scalar::I64 => array(DType::I64, bytes),
        Scalar::F16 => array(DType::F16, bytes),
        Scalar::BF16 => array(DType::BF16, bytes),
        Scalar::F32 => array(DType::F32, bytes),
        Scalar::F64 => array(DType::F64, bytes),
    }
}
