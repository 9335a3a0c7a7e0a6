//! The symmetric eigenproblem through cuSOLVER, or our kernel for a batch of small matrices. Either is
//! given a scaled, finite copy.

use super::Eigen;
use crate::cuda::{Cuda, Teams, by_precision};
use crate::driver::DeviceSliceMut;
use crate::matrix::{MatrixMut, Scratch};
use crate::{Eigenvectors, Real, Result, Transpose, Triangle};

impl<T: Real> Eigen<T> for Cuda {
    fn syevd(
        &self,
        vectors: Eigenvectors,
        triangle: Triangle,
        a: MatrixMut<'_, T>,
        mut w: DeviceSliceMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let scales = self.scales(a.view(), Some(triangle))?;
        let mut scaled = Scratch::new(a.data.context(), a.shape(), a.count)?;
        scaled.data.as_slice_mut().zero(&self.stream())?;
        self.copy(scaled.view_mut(), Some(triangle), (a.view(), Transpose::No), Some(&scales))?;
        self.diagonalize(vectors, triangle, scaled.view_mut(), w.reborrow(), info.reborrow())?;
        if vectors == Eigenvectors::Yes {
            self.copy(a, None, (scaled.view(), Transpose::No), None)?;
        }
        self.unscale(&scales, Some(w), info)
    }
}

impl Cuda {
    fn diagonalize<T: Real>(
        &self,
        vectors: Eigenvectors,
        triangle: Triangle,
        mut a: MatrixMut<'_, T>,
        mut w: DeviceSliceMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if let Some(teams) = Teams::for_eigen(&a) {
            return self.diagonalize_small(teams, (vectors, triangle), a, w, info);
        }
        let session = self.solver()?;
        let stream = &session.stream;
        let (n, _, lda) = a.sizes();
        let order = a.rows;
        let first = a.data.device_ptr_mut(stream)?;
        let w = w.device_ptr_mut(stream)?;
        let info = info.device_ptr_mut(stream)?;
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.library, cusolverDnSsyevd_bufferSize | cusolverDnDsyevd_bufferSize,
                    session.handle, vectors.code(), triangle.code(), n, first.cast(), lda, w.cast(), len),
                a.matrix_pointers(first),
                |index, a, work, len| by_precision!(T: session.library, cusolverDnSsyevd | cusolverDnDsyevd,
                    session.handle, vectors.code(), triangle.code(), n, a.cast(), lda,
                    w.wrapping_add(index * order).cast(), work.cast(), len, info.wrapping_add(index)),
            )
        }
    }
}
