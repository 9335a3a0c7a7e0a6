//! Triangular solves through cuBLAS.

use super::{Form, Triangular};
use crate::cuda::{Cuda, by_precision, is_many_small};
use crate::matrix::{Matrix, MatrixMut};
use crate::{Real, Result};

/// CUDA 12.0's batched routine overflows its grid with many more right-hand sides.
const MOST_BATCHED_SIDES: i32 = 65_535;

impl<T: Real> Triangular<T> for Cuda {
    fn trsm(&self, form: Form, alpha: T, a: Matrix<'_, T>, mut b: MatrixMut<'_, T>) -> Result<()> {
        let session = self.blas()?;
        let (stream, (m, n, ldb), lda) = (&session.stream, b.sizes(), a.ld as i32);
        let Form { side, triangle, transpose, diagonal } = form;
        let (side, triangle, transpose, diagonal) =
            (side.code(), triangle.code(), transpose.code(), diagonal.code());
        let (alpha, count) = (std::ptr::from_ref(&alpha), b.count as i32);
        let (first_a, first_b) =
            (a.data.device_ptr(stream)?.cast_mut(), b.data.device_ptr_mut(stream)?);
        if is_many_small(&a) && m.max(n) <= MOST_BATCHED_SIDES {
            let (all_a, all_b) =
                (session.table(a.members(first_a))?, session.table(b.members(first_b))?);
            let (a, b) =
                (all_a.as_slice().device_ptr(stream)?, all_b.as_slice().device_ptr(stream)?);
            // SAFETY: the tables point to matrices that were checked against their buffers, and all
            // are ordered on the stream. cuBLAS reads `alpha` before it returns.
            return Ok(unsafe {
                by_precision!(T: session.library, cublasStrsmBatched | cublasDtrsmBatched,
                    session.handle, side, triangle, transpose, diagonal,
                    m, n, alpha.cast(), a.cast(), lda, b.cast(), ldb, count)
            }?);
        }
        for (a, b) in a.members(first_a).zip(b.members(first_b)) {
            // SAFETY: as above.
            unsafe {
                by_precision!(T: session.library, cublasStrsm_v2 | cublasDtrsm_v2,
                    session.handle, side, triangle, transpose, diagonal,
                    m, n, alpha.cast(), a.cast(), lda, b.cast(), ldb)
            }?;
        }
        Ok(())
    }
}
