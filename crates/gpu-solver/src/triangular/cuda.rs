//! Triangular solves through cuBLAS.

use super::{Form, Triangular};
use crate::cuda::{Cuda, by_precision, suits_batched_routines};
use crate::matrix::{Matrix, MatrixMut};
use crate::{Real, Result};

/// CUDA 12.0's batched routine overflows its grid with many more right-hand sides.
const MAX_BATCHED_RHS: i32 = 65_535;

impl<T: Real> Triangular<T> for Cuda {
    fn trsm(&self, form: Form, alpha: T, a: Matrix<'_, T>, mut b: MatrixMut<'_, T>) -> Result<()> {
        let session = self.blas()?;
        let stream = &session.stream;
        let (m, n, ldb) = b.sizes();
        let lda = a.ld as i32;
        let Form { side, triangle, transpose, diagonal } = form;
        let side = side.code();
        let triangle = triangle.code();
        let transpose = transpose.code();
        let diagonal = diagonal.code();
        let alpha = std::ptr::from_ref(&alpha);
        let count = b.count as i32;
        let first_a = a.data.device_ptr(stream)?.cast_mut();
        let first_b = b.data.device_ptr_mut(stream)?;
        if suits_batched_routines(&a) && m.max(n) <= MAX_BATCHED_RHS {
            let all_a = session.table(a.matrix_pointers(first_a))?;
            let all_b = session.table(b.matrix_pointers(first_b))?;
            let a = all_a.as_slice().device_ptr(stream)?;
            let b = all_b.as_slice().device_ptr(stream)?;
            // SAFETY: the tables point to matrices that were checked against their buffers, and all
            // are ordered on the stream. cuBLAS reads `alpha` before it returns.
            return Ok(unsafe {
                by_precision!(T: session.library, cublasStrsmBatched | cublasDtrsmBatched,
                    session.handle, side, triangle, transpose, diagonal,
                    m, n, alpha.cast(), a.cast(), lda, b.cast(), ldb, count)
            }?);
        }
        for (a, b) in a.matrix_pointers(first_a).zip(b.matrix_pointers(first_b)) {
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
