//! Products of 16-bit floats, which cuBLAS runs on tensor cores and sums in `f32`. Only a GPU has them.

use std::ptr::from_ref;

use crate::driver::sys::types::cublas::{cublasComputeType_t, cublasGemmAlgo_t, cudaDataType};
use crate::driver::{Context, DeviceMemory, DeviceMemoryMut, Pod};
use crate::matrix::Call;
use crate::{DnHandle, Error, Result, Transpose};

/// The format of a product's factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// IEEE 754's.
    F16,
    /// The first half of an `f32`.
    BF16,
}

impl Half {
    /// Whether the device has tensor cores for it.
    pub fn has_tensor_cores_on(self, context: &Context) -> bool {
        let least = if self == Self::F16 { (7, 0) } else { (8, 0) };
        context.device().gpu_properties().is_some_and(|gpu| gpu.compute_capability >= least)
    }
}

/// What a product is stored as: `f32`, or the bits of its factors' format.
pub trait HalfProduct: Pod {}

impl HalfProduct for f32 {}
impl HalfProduct for u16 {}

/// [`gemm_strided_batched`](crate::gemm_strided_batched) with an `alpha` of one and a `beta` of zero, for
/// sizes of at least 1. Each matrix comes with its leading dimension and its stride.
pub fn half_products<C: HalfProduct>(
    handle: &DnHandle,
    format: Half,
    [transa, transb]: [Transpose; 2],
    [m, n, k, count]: [i32; 4],
    (a, lda, stride_a): (&impl DeviceMemory<u16>, i32, i64),
    (b, ldb, stride_b): (&impl DeviceMemory<u16>, i32, i64),
    (c, ldc, stride_c): (&mut impl DeviceMemoryMut<C>, i32, i64),
) -> Result<()> {
    const ROUTINE: &str = "half_products";
    let call = Call::new(ROUTINE, handle);
    let (rows, columns) = (call.at_least("m", m.into(), 1)?, call.at_least("n", n.into(), 1)?);
    let depth = call.at_least("k", k.into(), 1)?;
    let a = call.matrix("a", a, transa.stored(rows, depth), lda, call.batch(count, stride_a)?)?;
    let b =
        call.matrix("b", b, transb.stored(depth, columns), ldb, call.batch(count, stride_b)?)?;
    let mut c = call.matrix_mut("c", c, (rows, columns), ldc, call.batch(count, stride_c)?)?;
    let Some(cuda) = handle.cuda() else {
        let (name, requirement) = ("the number of GPUs".into(), "1".into());
        return Err(Error::InvalidArgument { routine: ROUTINE, name, value: 0, requirement });
    };

    let session = cuda.blas()?;
    let a = a.data.device_ptr(&session.stream)?;
    let b = b.data.device_ptr(&session.stream)?;
    let c = c.data.device_ptr_mut(&session.stream)?;
    let factor =
        if format == Half::F16 { cudaDataType::CUDA_R_16F } else { cudaDataType::CUDA_R_16BF };
    let product =
        if size_of::<C>() == size_of::<f32>() { cudaDataType::CUDA_R_32F } else { factor };
    #[rustfmt::skip]
    // SAFETY: the matrices were checked against their buffers, which are ordered on the stream. The two
    // scalars have the type of the sums, and cuBLAS reads them before it returns.
    let status = unsafe {
        session.library.cublasGemmStridedBatchedEx(
            session.handle, transa.code(), transb.code(), m, n, k,
            from_ref(&1.0f32).cast(), a.cast(), factor, lda, stride_a, b.cast(), factor, ldb, stride_b,
            from_ref(&0.0f32).cast(), c.cast(), product, ldc, stride_c, count,
            cublasComputeType_t::CUBLAS_COMPUTE_32F, cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        )
    };
    Ok(status?)
}
