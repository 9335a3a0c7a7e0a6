//! LU through cuSOLVER, and through cuBLAS for many small matrices.

use super::Lu;
use crate::cuda::{Cuda, by_precision, suits_batched_routines};
use crate::driver::internal::BufferExt;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use crate::matrix::{Matrix, MatrixMut, Scratch};
use crate::{Real, Result, Transpose};

impl<T: Real> Lu<T> for Cuda {
    fn getrf(
        &self,
        a: MatrixMut<'_, T>,
        pivots: DeviceSliceMut<'_, i32>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if !suits_batched_routines(&a) {
            // cuSOLVER is not told its workspace's length, so could not refuse one that overflowed.
            crate::cuda::check_fits_int("m · n", a.rows as i64 * a.columns as i64)?;
        }
        // The identity has no tie between pivots, so no row of it is exchanged.
        self.with_finite_input(a, info, T::from(1), |mut a, mut info| {
            if !suits_batched_routines(&a) {
                return self.getrf_each(a, pivots, info);
            }
            self.getrf_batched(a.view_mut(), pivots, info.reborrow())?;
            // cuBLAS promises only some zero pivot.
            self.find_zero_pivots(a.view(), info)
        })
    }

    fn permute(
        &self,
        transpose: Transpose,
        pivots: DeviceSlice<'_, i32>,
        b: MatrixMut<'_, T>,
    ) -> Result<()> {
        self.exchange_rows(b, pivots, transpose)
    }

    fn solve(
        &self,
        (a, transpose): (Matrix<'_, T>, Transpose),
        b: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let context = a.data.context();
        let scales = self.scales(b.view(), None)?;
        let mut factors = Scratch::new(context, a.shape(), a.count)?;
        let mut pivots = DeviceBuffer::scratch(context, a.rows * a.count)?;
        self.copy(factors.view_mut(), None, (a, transpose), None)?;
        self.getrf(factors.view_mut(), pivots.as_slice_mut(), info.reborrow())?;
        self.getrs(Transpose::No, factors.view(), pivots.as_slice(), b)?;
        self.unscale(&scales, None, info)
    }
}

impl Cuda {
    /// The matrices are finite and square.
    fn getrf_batched<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        mut pivots: DeviceSliceMut<'_, i32>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let session = self.blas()?;
        let stream = &session.stream;
        let (_, n, lda) = a.sizes();
        let first = a.data.device_ptr_mut(stream)?;
        let pivots = pivots.device_ptr_mut(stream)?;
        let info = info.device_ptr_mut(stream)?;
        let table = session.table(a.matrix_pointers(first))?;
        let pointers = table.as_slice().device_ptr(stream)?;
        // SAFETY: the table points to matrices that were checked against their buffer, and all of the
        // buffers are ordered on the stream.
        Ok(unsafe {
            by_precision!(T: session.library, cublasSgetrfBatched | cublasDgetrfBatched,
                session.handle, n, pointers.cast(), lda, pivots, info, a.count as i32)
        }?)
    }

    /// The matrices are finite.
    fn getrf_each<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        mut pivots: DeviceSliceMut<'_, i32>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let session = self.solver()?;
        let stream = &session.stream;
        let (m, n, lda) = a.sizes();
        let order = a.rows.min(a.columns);
        let first = a.data.device_ptr_mut(stream)?;
        let pivots = pivots.device_ptr_mut(stream)?;
        let info = info.device_ptr_mut(stream)?;
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.library, cusolverDnSgetrf_bufferSize | cusolverDnDgetrf_bufferSize,
                    session.handle, m, n, first.cast(), lda, len),
                a.matrix_pointers(first),
                |index, a, work, _| by_precision!(T: session.library, cusolverDnSgetrf | cusolverDnDgetrf,
                    session.handle, m, n, a.cast(), lda, work.cast(),
                    pivots.wrapping_add(index * order), info.wrapping_add(index)),
            )
        }
    }
}
