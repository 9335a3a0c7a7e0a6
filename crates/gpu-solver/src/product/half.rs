//! Products of `f16` factors into `f32`, which cuBLAS runs on tensor cores. Only a GPU has them.

use std::ptr::from_ref;

use crate::driver::sys::types::cublas::{cublasComputeType_t, cublasGemmAlgo_t, cudaDataType};
use crate::driver::{DeviceMemory, DeviceMemoryMut};
use crate::matrix::Call;
use crate::{DnHandle, Error, Result, Transpose};

/// `C = Aᵀ·B` for `count` pairs that lie `stride` apart, where `A` is `k` × `m` and `B` is `k` × `n`.
///
/// The factors are the bits of `f16` values. No matrix is padded, and the results follow one another.
pub fn half_products(
    handle: &DnHandle,
    [m, n, k, count]: [i32; 4],
    a: &impl DeviceMemory<u16>,
    b: &impl DeviceMemory<u16>,
    stride: i64,
    c: &mut impl DeviceMemoryMut<f32>,
) -> Result<()> {
    const ROUTINE: &str = "half_products";
    let call = Call::new(ROUTINE, handle);
    let (rows, columns) = (call.at_least("m", m.into(), 1)?, call.at_least("n", n.into(), 1)?);
    let (depth, stride_c) = (call.at_least("k", k.into(), 1)?, i64::from(m) * i64::from(n));
    let a = call.matrix("a", a, (depth, rows), k, call.batch(count, stride)?)?;
    let b = call.matrix("b", b, (depth, columns), k, call.batch(count, stride)?)?;
    let mut c = call.matrix_mut("c", c, (rows, columns), m, call.batch(count, stride_c)?)?;
    let Some(cuda) = handle.cuda() else {
        let (name, requirement) = ("the number of GPUs".into(), "1".into());
        return Err(Error::InvalidArgument { routine: ROUTINE, name, value: 0, requirement });
    };

    let session = cuda.session()?;
    let (a, b) = (a.data.device_ptr(&session.stream)?, b.data.device_ptr(&session.stream)?);
    let c = c.data.device_ptr_mut(&session.stream)?;
    let (half, single) = (cudaDataType::CUDA_R_16F, cudaDataType::CUDA_R_32F);
    #[rustfmt::skip]
    // SAFETY: the matrices were checked against their buffers, which are ordered on the stream. The two
    // scalars have the type of the sums, and cuBLAS reads them before it returns.
    let status = unsafe {
        session.cublas.cublasGemmStridedBatchedEx(
            session.blas, Transpose::Yes.code(), Transpose::No.code(), m, n, k,
            from_ref(&1.0f32).cast(), a.cast(), half, k, stride, b.cast(), half, k, stride,
            from_ref(&0.0f32).cast(), c.cast(), single, m, stride_c, count,
            cublasComputeType_t::CUBLAS_COMPUTE_32F, cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        )
    };
    Ok(status?)
}
