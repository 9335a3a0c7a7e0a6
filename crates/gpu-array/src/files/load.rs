//! Reads a file chunk by chunk, converting each straight into its part of an array.

use bytemuck::{cast_slice, cast_slice_mut};
use gpu_formats::{Scalar, Tensor};

use super::{CHUNK_ELEMENTS, Format, InputFile, ReadOptions, in_file};
use crate::core::Factory;
use crate::driver::internal::zeroed_vec;
use crate::error::{ArrOgpuErr, Result};
use crate::{DType, DynArray};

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
    pub fn contiguous(first: u64) -> Self {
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

    /// Without a `dtype` it keeps the file's own, and text gives `f64`.
    pub fn read_all(mut self, factory: Factory, dtype: Option<DType>) -> Result<DynArray> {
        let dtype = dtype.or(self.tensor.scalar.map(dtype_of)).unwrap_or(DType::F64);
        let shape: Vec<_> =
            self.tensor.shape.iter().map(|&len| len.try_into().unwrap_or(usize::MAX)).collect();
        let too_large = |error| self.bad(format!("{error}; a VectorFile reads more, in blocks"));
        factory.mode.checked_len(&shape).map_err(too_large)?;
        let array = factory.dense(dtype, &shape)?.finish();
        self.fill(&array, Runs::contiguous(0))?;
        Ok(array)
    }

    /// Fills `array` from `runs`, which are in the file's order.
    pub fn fill(&mut self, array: &DynArray, runs: Runs) -> Result<()> {
        let dtype = array.dtype();
        let in_file_order =
            if self.tensor.column_major { array.transpose()? } else { array.clone() };
        // Text has only real numbers.
        let scalar = self.tensor.scalar.unwrap_or(scalar_of(dtype.real()));
        if scalar.is_complex() && !dtype.is_complex() {
            return Err(self.bad(format!("it holds complex numbers, which {dtype} cannot")));
        }
        let size = scalar.size();
        let mut buffer = zeroed_vec::<u64>((array.len().min(CHUNK_ELEMENTS) * size).div_ceil(8))?;
        let mut done = 0;
        in_file_order.layout()?.for_each_chunk(CHUNK_ELEMENTS, &mut |part| {
            let bytes = &mut cast_slice_mut::<u64, u8>(&mut buffer)[..part.len() * size];
            let mut rest = &mut *bytes;
            while !rest.is_empty() {
                let run = done / runs.len;
                let within = done % runs.len;
                let count = (runs.len - within).min((rest.len() / size) as u64);
                let (piece, after) = rest.split_at_mut(count as usize * size);
                let first = runs.first + run * runs.stride + within;
                self.tensor.read(first, scalar, piece).map_err(in_file(self.input.path()))?;
                rest = after;
                done += count;
            }
            if scalar == Scalar::Bool {
                bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            }
            let is_beyond_i64 =
                |bytes: &[u8]| cast_slice::<u8, i64>(bytes).iter().any(|&value| value < 0);
            if scalar == Scalar::U64
                && dtype.is_integer()
                && dtype != DType::U64
                && is_beyond_i64(bytes)
            {
                return Err(self.bad(format!("it holds a uint64 that is too large for {dtype}")));
            }
            let chunk = array.factory().upload_bytes(dtype_of(scalar), bytes, part.shape())?;
            array.with_layout(part).assign(chunk)
        })
    }

    pub fn bad(&self, reason: String) -> ArrOgpuErr {
        ArrOgpuErr::BadFile { path: self.input.path().into(), reason }
    }
}

macro_rules! same_types {
    ($($dtype:ident = $scalar:ident),*) => {
        pub(super) fn scalar_of(dtype: DType) -> Scalar {
            match dtype { $(DType::$dtype => Scalar::$scalar),* }
        }

        fn dtype_of(scalar: Scalar) -> DType {
            match scalar { $(Scalar::$scalar => DType::$dtype),* }
        }
    };
}

same_types! {
    Bool = Bool, I8 = I8, I16 = I16, I32 = I32, I64 = I64, U8 = U8, U16 = U16, U32 = U32, U64 = U64,
    F16 = F16, BF16 = BF16, F32 = F32, F64 = F64, ComplexF32 = Complex64, ComplexF64 = Complex128
}
