//! QR through cuSOLVER.

use super::Qr;
use crate::cuda::{Cuda, by_precision};
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use crate::matrix::{Matrix, MatrixMut};
use crate::{Real, Result, Side, Transpose};

impl<T: Real> Qr<T> for Cuda {
    fn geqrf(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        // Zeros need no reflection, so their `tau` is zero.
        self.screened(a, info, T::from(0), |a, info| self.factor_qr(a, tau, info))
    }

    fn orgqr(
        &self,
        mut a: MatrixMut<'_, T>,
        tau: DeviceSlice<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if tau.is_empty() {
            info.zero(&self.stream())?;
            return self.scale_and_shift(a, T::from(0i8), T::from(1i8));
        }
        let session = self.session()?;
        let (stream, (m, n, lda), k) = (&session.stream, a.sizes(), tau.len() / a.count);
        let (first, tau) = (a.data.device_ptr_mut(stream)?, tau.device_ptr(stream)?);
        let info = info.device_ptr_mut(stream)?;
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.cusolver, cusolverDnSorgqr_bufferSize | cusolverDnDorgqr_bufferSize,
                    session.solver, m, n, k as i32, first.cast(), lda, tau.cast(), len),
                a.members(first),
                |index, a, work, len| by_precision!(T: session.cusolver, cusolverDnSorgqr | cusolverDnDorgqr,
                    session.solver, m, n, k as i32, a.cast(), lda, tau.wrapping_add(index * k).cast(),
                    work.cast(), len, info.wrapping_add(index)),
            )
        }
    }

    fn ormqr(
        &self,
        side: Side,
        transpose: Transpose,
        a: Matrix<'_, T>,
        tau: DeviceSlice<'_, T>,
        mut c: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let session = self.session()?;
        let (stream, (m, n, ldc), (_, k, lda)) = (&session.stream, c.sizes(), a.sizes());
        // Like LAPACK's, this routine may change the reflections while it runs, and ours are only borrowed.
        let mut copy = DeviceBuffer::scratch(stream.context(), a.span())?;
        copy.as_slice_mut().copy_from(a.data.slice(..a.span())?, stream)?;
        let (a, tau) = (copy.as_slice_mut().device_ptr_mut(stream)?, tau.device_ptr(stream)?);
        let (c, info) = (c.data.device_ptr_mut(stream)?, info.device_ptr_mut(stream)?);
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.cusolver, cusolverDnSormqr_bufferSize | cusolverDnDormqr_bufferSize,
                    session.solver, side.code(), transpose.code(), m, n, k, a.cast(), lda, tau.cast(), c.cast(), ldc, len),
                [c],
                |_, c, work, len| by_precision!(T: session.cusolver, cusolverDnSormqr | cusolverDnDormqr,
                    session.solver, side.code(), transpose.code(), m, n, k, a.cast(), lda, tau.cast(), c.cast(), ldc,
                    work.cast(), len, info),
            )
        }
    }
}

impl Cuda {
    /// The matrices are finite.
    fn factor_qr<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        mut tau: DeviceSliceMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let session = self.session()?;
        let (stream, (m, n, lda)) = (&session.stream, a.sizes());
        let (first, tau) = (a.data.device_ptr_mut(stream)?, tau.device_ptr_mut(stream)?);
        let (info, k) = (info.device_ptr_mut(stream)?, a.rows.min(a.columns));
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.cusolver, cusolverDnSgeqrf_bufferSize | cusolverDnDgeqrf_bufferSize,
                    session.solver, m, n, first.cast(), lda, len),
                a.members(first),
                |index, a, work, len| by_precision!(T: session.cusolver, cusolverDnSgeqrf | cusolverDnDgeqrf,
                    session.solver, m, n, a.cast(), lda, tau.wrapping_add(index * k).cast(),
                    work.cast(), len, info.wrapping_add(index)),
            )
        }
    }
}
