//! Cholesky through cuSOLVER.

use super::Cholesky;
use crate::cuda::{Cuda, by_precision, suits_batched_routines};
use crate::driver::DeviceSliceMut;
use crate::matrix::{MatrixMut, Scratch};
use crate::{Real, Result, Transpose, Triangle};

impl<T: Real> Cholesky<T> for Cuda {
    fn potrf(
        &self,
        triangle: Triangle,
        mut a: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        self.make_indefinite_if_not_finite(a.view_mut(), triangle)?;
        if suits_batched_routines(&a) {
            // The batched routine uses the other triangle as workspace, so it is given a copy.
            let mut copy = Scratch::new(a.data.context(), a.shape(), a.count)?;
            self.copy(copy.view_mut(), None, (a.view(), Transpose::No), None)?;
            self.potrf_batched(triangle, copy.view_mut(), info.reborrow())?;
            self.copy(a.view_mut(), Some(triangle), (copy.view(), Transpose::No), None)?;
        } else {
            self.potrf_each(triangle, a.view_mut(), info.reborrow())?;
        }
        // cuSOLVER does not promise to stop at a pivot that has overflowed.
        self.check_diagonals(a.view(), info)
    }
}

impl Cuda {
    fn potrf_batched<T: Real>(
        &self,
        triangle: Triangle,
        mut a: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let session = self.solver()?;
        let stream = &session.stream;
        let (n, _, lda) = a.sizes();
        let first = a.data.device_ptr_mut(stream)?;
        let info = info.device_ptr_mut(stream)?;
        let mut table = session.table(a.matrix_pointers(first))?;
        let pointers = table.as_slice_mut().device_ptr_mut(stream)?;
        // SAFETY: the table points to matrices within their buffer, and all are ordered on the stream.
        Ok(unsafe {
            by_precision!(T: session.library, cusolverDnSpotrfBatched | cusolverDnDpotrfBatched,
                session.handle, triangle.code(), n, pointers.cast(), lda, info, a.count as i32)
        }?)
    }

    fn potrf_each<T: Real>(
        &self,
        triangle: Triangle,
        mut a: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let session = self.solver()?;
        let stream = &session.stream;
        let (n, _, lda) = a.sizes();
        let first = a.data.device_ptr_mut(stream)?;
        let info = info.device_ptr_mut(stream)?;
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.library, cusolverDnSpotrf_bufferSize | cusolverDnDpotrf_bufferSize,
                    session.handle, triangle.code(), n, first.cast(), lda, len),
                a.matrix_pointers(first),
                |index, a, work, len| by_precision!(T: session.library, cusolverDnSpotrf | cusolverDnDpotrf,
                    session.handle, triangle.code(), n, a.cast(), lda, work.cast(), len, info.wrapping_add(index)),
            )
        }
    }
}
