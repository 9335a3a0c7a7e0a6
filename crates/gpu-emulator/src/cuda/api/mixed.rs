//! cuBLAS's product in mixed precision, in the one form that the product uses: `Aᵀ·B` from `f16`
//! factors of an even depth, summed and stored in `f32`.

use std::ffi::{c_int, c_longlong, c_uint};

use super::cublas::batch;
use super::session::call;
use super::{Code, non_null};
use crate::cuda::linalg::{self, Matrix};
use crate::cuda::status::Library::Cublas;
use crate::cuda::status::require;
use crate::cuda::table::Handle;

const R_32F: c_uint = 0;
const R_16F: c_uint = 2;
const COMPUTE_32F: c_uint = 68;
const DEFAULT_ALGORITHM: c_int = -1;

#[unsafe(no_mangle)]
extern "C" fn cublasGemmStridedBatchedEx(
    handle: Handle,
    transa: c_uint,
    transb: c_uint,
    m: c_int,
    n: c_int,
    k: c_int,
    alpha: Option<&f32>,
    a: usize,
    a_type: c_uint,
    lda: c_int,
    stride_a: c_longlong,
    b: usize,
    b_type: c_uint,
    ldb: c_int,
    stride_b: c_longlong,
    beta: Option<&f32>,
    c: usize,
    c_type: c_uint,
    ldc: c_int,
    stride_c: c_longlong,
    count: c_int,
    compute_type: c_uint,
    algorithm: c_int,
) -> Code {
    call(Cublas, "cublasGemmStridedBatchedEx", handle, |mut call| {
        let (alpha, beta) = (*non_null(alpha)?, *non_null(beta)?);
        let is_emulated = ([transa, transb], beta, algorithm) == ([1, 0], 0.0, DEFAULT_ALGORITHM)
            && [a_type, b_type, c_type, compute_type] == [R_16F, R_16F, R_32F, COMPUTE_32F]
            && (i64::from(k | lda | ldb) | stride_a | stride_b) % 2 == 0;
        require!(is_emulated, InvalidValue, "this form of the product is not emulated");
        // Two halves are checked and loaded as one `f32`.
        let a = call.matrix::<f32>("A", a, (k / 2, m), lda / 2)?;
        let b = call.matrix::<f32>("B", b, (k / 2, n), ldb / 2)?;
        let c = call.matrix::<f32>("C", c, (m, n), ldc)?;
        let first = [(a, stride_a / 2), (b, stride_b / 2), (c, stride_c)];
        let members = batch(&mut call, first, count, true)?;
        call.enqueue(move |memory| {
            for [a, b, c] in members {
                let left = unpack(&a.load(memory)?, a.shape).transposed_if(true);
                let right = unpack(&b.load(memory)?, b.shape);
                let mut result = Matrix::zeros(c.shape);
                linalg::add_product(&mut result, alpha, &left, &right);
                c.store(memory, &result)?;
            }
            Ok(())
        })
    })
}

fn unpack(pairs: &Matrix<f32>, (rows, columns): (usize, usize)) -> Matrix<f32> {
    Matrix::from_fn((2 * rows, columns), |i, j| {
        half::f16::from_bits((pairs.column(j)[i / 2].to_bits() >> (i % 2 * 16)) as u16).to_f32()
    })
}
