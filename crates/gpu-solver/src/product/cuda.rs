//! Products through cuBLAS, in its default math mode, which does not use TF32.

use std::ptr::from_ref;

use super::Product;
use crate::cuda::{Cuda, by_precision};
use crate::matrix::{Matrix, MatrixMut};
use crate::{Real, Result, Transpose};

impl<T: Real> Product<T> for Cuda {
    fn gemm(
        &self,
        alpha: T,
        (a, transa): (Matrix<'_, T>, Transpose),
        (b, transb): (Matrix<'_, T>, Transpose),
        beta: T,
        mut c: MatrixMut<'_, T>,
    ) -> Result<()> {
        let (m, n, ldc) = c.sizes();
        let k = transa.stored(a.rows, a.columns).1 as i32;
        // cuBLAS does not promise to leave the factors unread when `alpha` is zero.
        if k == 0 || alpha == T::from(0i8) {
            return self.scale_and_shift(c, beta, T::from(0i8));
        }
        let session = self.blas()?;
        let (lda, ldb) = (a.ld as i32, b.ld as i32);
        let (alpha, beta) = (from_ref(&alpha), from_ref(&beta));
        let pa = a.data.device_ptr(&session.stream)?;
        let pb = b.data.device_ptr(&session.stream)?;
        let pc = c.data.device_ptr_mut(&session.stream)?;
        // SAFETY: the matrices were checked against their buffers, which are ordered on the stream.
        // cuBLAS reads `alpha` and `beta` before it returns.
        Ok(unsafe {
            if c.count == 1 {
                by_precision!(T: session.library, cublasSgemm_v2 | cublasDgemm_v2,
                    session.handle, transa.code(), transb.code(), m, n, k,
                    alpha.cast(), pa.cast(), lda, pb.cast(), ldb, beta.cast(), pc.cast(), ldc)
            } else {
                by_precision!(T: session.library, cublasSgemmStridedBatched | cublasDgemmStridedBatched,
                    session.handle, transa.code(), transb.code(), m, n, k,
                    alpha.cast(), pa.cast(), lda, a.stride as i64, pb.cast(), ldb, b.stride as i64,
                    beta.cast(), pc.cast(), ldc, c.stride as i64, c.count as i32)
            }
        }?)
    }
}
