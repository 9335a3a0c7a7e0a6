//! cuBLAS's product in mixed precision: `f16` or `bf16` factors, summed in `f32`, and stored as that or as
//! the factors are.

use std::ffi::{c_int, c_longlong, c_uint};

use half::{bf16, f16};

use super::cublas::is_transposed;
use super::session::{Call, call};
use super::{Code, non_null};
use crate::cuda::linalg::{self, Matrix, Operand};
use crate::cuda::memory::Memory;
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::Library::Cublas;
use crate::cuda::status::{Result, require};
use crate::cuda::table::Handle;

const R_32F: c_uint = 0;
const R_16F: c_uint = 2;
const R_16BF: c_uint = 14;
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
        let is_emulated = (alpha, beta, compute_type, algorithm)
            == (1.0, 0.0, COMPUTE_32F, DEFAULT_ALGORITHM)
            && [R_16F, R_16BF].contains(&a_type)
            && b_type == a_type
            && [R_32F, a_type].contains(&c_type);
        require!(is_emulated, InvalidValue, "this form of the product is not emulated");
        require!(
            a_type == R_16F || SETTINGS.capability.major >= 8,
            InvalidValue,
            "this GPU has no bf16"
        );
        let (transa, transb) = (is_transposed(transa)?, is_transposed(transb)?);
        let a =
            MixedOperand::new(&call, "A", (a, a_type, lda), if transa { (k, m) } else { (m, k) })?;
        let b =
            MixedOperand::new(&call, "B", (b, b_type, ldb), if transb { (n, k) } else { (k, n) })?;
        let c = MixedOperand::new(&call, "C", (c, c_type, ldc), (m, n))?;
        let members = (0..count).map(move |index| {
            [a.shifted(index, stride_a), b.shifted(index, stride_b), c.shifted(index, stride_c)]
        });
        for (index, [a, b, result]) in members.clone().enumerate() {
            call.uses(&[a.words, b.words], &[result.words])?;
            // The results are evenly spaced, so if any two overlap, one overlaps the first.
            if index > 0 {
                result.words.check_disjoint(&c.words)?;
            }
        }
        call.enqueue(move |memory| {
            for [a, b, c] in members {
                let left = a.load(memory)?.transposed_if(transa);
                let right = b.load(memory)?.transposed_if(transb);
                let mut result = Matrix::zeros((m as usize, n as usize));
                linalg::add_product(&mut result, alpha, &left, &right);
                c.store(memory, &result)?;
            }
            Ok(())
        })
    })
}

/// A matrix of any of the three types, as one of 16-bit words.
#[derive(Clone, Copy)]
struct MixedOperand {
    words: Operand<u16>,
    kind: c_uint,
}

impl MixedOperand {
    fn new(
        call: &Call,
        name: &'static str,
        (address, kind, leading): (usize, c_uint, c_int),
        (rows, columns): (c_int, c_int),
    ) -> Result<Self> {
        let each = Self::words_per_element(kind);
        require!(address.is_multiple_of(2 * each as usize), InvalidValue, "{name} is misaligned");
        Ok(Self {
            words: call.matrix(name, address, (rows * each, columns), leading * each)?,
            kind,
        })
    }

    fn words_per_element(kind: c_uint) -> c_int {
        if kind == R_32F { 2 } else { 1 }
    }

    fn shifted(self, index: i32, stride: i64) -> Self {
        Self {
            words: self
                .words
                .shifted(index, stride * i64::from(Self::words_per_element(self.kind))),
            ..self
        }
    }

    /// Loads a matrix of `f16` or `bf16`.
    fn load(&self, memory: &mut Memory) -> Result<Matrix<f32>> {
        let mut matrix = Matrix::zeros(self.words.shape);
        for (j, column) in self.words.columns(memory)?.enumerate() {
            for (to, &bytes) in matrix.column_mut(j).iter_mut().zip(column.as_chunks().0) {
                *to = if self.kind == R_16F {
                    f16::from_ne_bytes(bytes).into()
                } else {
                    bf16::from_ne_bytes(bytes).into()
                };
            }
        }
        Ok(matrix)
    }

    fn store(&self, memory: &mut Memory, matrix: &Matrix<f32>) -> Result {
        for (j, column) in self.words.columns(memory)?.enumerate() {
            let elements = column.chunks_mut(2 * Self::words_per_element(self.kind) as usize);
            for (&value, to) in matrix.column(j).iter().zip(elements) {
                match self.kind {
                    R_16F => to.copy_from_slice(&f16::from_f32(value).to_ne_bytes()),
                    R_16BF => to.copy_from_slice(&bf16::from_f32(value).to_ne_bytes()),
                    _ => to.copy_from_slice(&value.to_ne_bytes()),
                }
            }
        }
        Ok(())
    }
}
