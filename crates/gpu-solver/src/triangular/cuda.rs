//! Triangular solves through cuBLAS.

use super::{Form, Triangular};
use crate::cuda::{Code, Cuda, by_precision};
use crate::matrix::{Matrix, MatrixMut};
use crate::{Real, Result};

impl<T: Real> Triangular<T> for Cuda {
    fn trsm(&self, form: Form, alpha: T, a: Matrix<'_, T>, mut b: MatrixMut<'_, T>) -> Result<()> {
        let session = self.session()?;
        let (m, n, ldb) = b.sizes();
        let (pa, pb) =
            (a.data.device_ptr(&session.stream)?, b.data.device_ptr_mut(&session.stream)?);
        // SAFETY: the matrices were checked against their buffers, which are ordered on the stream.
        // cuBLAS reads `alpha` before it returns.
        Ok(unsafe {
            by_precision!(T: session.cublas, cublasStrsm_v2 | cublasDtrsm_v2,
                session.blas, form.side.code(), form.triangle.code(), form.transpose.code(), form.diagonal.code(),
                m, n, std::ptr::from_ref(&alpha).cast(), pa.cast(), a.ld as i32, pb.cast(), ldb)
        }?)
    }
}
