//! QR through cuSOLVER, or our kernels for a batch of small matrices.

use super::Qr;
use crate::cuda::{Cuda, Teams, by_precision, check_fits_int};
use crate::driver::internal::BufferExt;
use crate::driver::internal::threads::chunk_ranges;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{Real, Result, Side, Transpose};

/// cuSOLVER counts its workspace in an `int`, which overflows silently. That of `orgqr` has this
/// many elements for each row, and that of `ormqr` this many for each element of the reflections.
const ORGQR_WORKSPACE: usize = 128;
const ORMQR_WORKSPACE: usize = 2;

impl<T: Real> Qr<T> for Cuda {
    fn geqrf(
        &self,
        a: MatrixMut<'_, T>,
        tau: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        // Zeros need no reflection, so their `tau` is zero.
        self.with_finite_input(a, info, T::from(0), |a, info| self.factor_qr(a, tau, info))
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
        if let Some(teams) = Teams::for_qr(&a) {
            info.zero(&self.stream())?;
            return self.form_small_q(teams, a, tau);
        }
        if a.rows * ORGQR_WORKSPACE > self.max_workspace() {
            return self.orgqr_via_ormqr(a, tau, info);
        }
        let session = self.solver()?;
        let stream = &session.stream;
        let (m, n, lda) = a.sizes();
        let k = tau.len() / a.count;
        let first = a.data.device_ptr_mut(stream)?;
        let tau = tau.device_ptr(stream)?;
        let info = info.device_ptr_mut(stream)?;
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.library, cusolverDnSorgqr_bufferSize | cusolverDnDorgqr_bufferSize,
                    session.handle, m, n, k as i32, first.cast(), lda, tau.cast(), len),
                a.matrix_pointers(first),
                |index, a, work, len| by_precision!(T: session.library, cusolverDnSorgqr | cusolverDnDorgqr,
                    session.handle, m, n, k as i32, a.cast(), lda, tau.wrapping_add(index * k).cast(),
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
        check_fits_int("the workspace for one reflection", 2 * (a.rows * ORMQR_WORKSPACE) as i64)?;
        let width = self.max_workspace() / ORMQR_WORKSPACE / a.rows;
        let mut blocks = chunk_ranges(0..a.columns, width).collect::<Vec<_>>();
        // Q is the product of the blocks in their order, and the one beside C comes first.
        if (side == Side::Left) == (transpose == Transpose::No) {
            blocks.reverse();
        }
        for block in blocks {
            let first = block.start;
            let columns = block.len();
            let data = a.data.slice(first * a.ld + first..)?;
            let reflections = Strided { data, rows: a.rows - first, columns, ..a.view() };
            let (skipped, rows, columns) = match side {
                Side::Left => (first, c.rows - first, c.columns),
                Side::Right => (first * c.ld, c.rows, c.columns - first),
            };
            let data = c.data.reborrow().into_slice(skipped..)?;
            let reflected = Strided { data, rows, columns, ld: c.ld, stride: 0, count: 1 };
            self.call_ormqr(
                (side, transpose),
                reflections,
                tau.slice(block)?,
                reflected,
                info.reborrow(),
            )?;
        }
        Ok(())
    }
}

impl Cuda {
    /// The elements of workspace that one call may take: a small part of the GPU, and far from wrapping.
    fn max_workspace(&self) -> usize {
        let gpu = self.stream().context().device().gpu_properties();
        gpu.map_or(0, |gpu| gpu.memory_bytes / 64).min(1 << 29)
    }

    /// `orgqr`, for matrices too tall for cuSOLVER's.
    fn orgqr_via_ormqr<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        tau: DeviceSlice<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let stream = self.stream();
        let count = tau.len() / a.count;
        let mut copy = DeviceBuffer::scratch(stream.context(), a.span())?;
        for index in 0..a.count {
            let data =
                a.data.reborrow().into_slice(index * a.stride..index * a.stride + copy.len())?;
            let mut q =
                Strided { data, rows: a.rows, columns: a.columns, ld: a.ld, stride: 0, count: 1 };
            copy.as_slice_mut().copy_from(q.data.as_slice(), &stream)?;
            self.scale_and_shift(q.view_mut(), T::from(0i8), T::from(1i8))?;
            let reflections = Strided {
                data: copy.as_slice(),
                rows: q.rows,
                columns: count,
                ld: q.ld,
                stride: 0,
                count: 1,
            };
            let tau = tau.slice(index * count..(index + 1) * count)?;
            let info = info.reborrow().into_slice(index..=index)?;
            self.ormqr(Side::Left, Transpose::No, reflections, tau, q, info)?;
        }
        Ok(())
    }

    /// One call of cuSOLVER's `ormqr`.
    fn call_ormqr<T: Real>(
        &self,
        (side, transpose): (Side, Transpose),
        a: Matrix<'_, T>,
        tau: DeviceSlice<'_, T>,
        mut c: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let session = self.solver()?;
        let stream = &session.stream;
        let (m, n, ldc) = c.sizes();
        let (_, k, lda) = a.sizes();
        // Like LAPACK's, this routine may change the reflections while it runs, and ours are only borrowed.
        let mut copy = DeviceBuffer::scratch(stream.context(), a.span())?;
        copy.as_slice_mut().copy_from(a.data.slice(..a.span())?, stream)?;
        let a = copy.as_slice_mut().device_ptr_mut(stream)?;
        let tau = tau.device_ptr(stream)?;
        let c = c.data.device_ptr_mut(stream)?;
        let info = info.device_ptr_mut(stream)?;
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.library, cusolverDnSormqr_bufferSize | cusolverDnDormqr_bufferSize,
                    session.handle, side.code(), transpose.code(), m, n, k, a.cast(), lda, tau.cast(), c.cast(), ldc, len),
                [c],
                |_, c, work, len| by_precision!(T: session.library, cusolverDnSormqr | cusolverDnDormqr,
                    session.handle, side.code(), transpose.code(), m, n, k, a.cast(), lda, tau.cast(), c.cast(), ldc,
                    work.cast(), len, info),
            )
        }
    }

    /// The matrices are finite.
    fn factor_qr<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        mut tau: DeviceSliceMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if let Some(teams) = Teams::for_qr(&a) {
            info.zero(&self.stream())?;
            return self.factor_small_qr(teams, a, tau);
        }
        check_fits_int("m · n", a.rows as i64 * a.columns as i64)?;
        let session = self.solver()?;
        let stream = &session.stream;
        let (m, n, lda) = a.sizes();
        let first = a.data.device_ptr_mut(stream)?;
        let tau = tau.device_ptr_mut(stream)?;
        let info = info.device_ptr_mut(stream)?;
        let k = a.rows.min(a.columns);
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.library, cusolverDnSgeqrf_bufferSize | cusolverDnDgeqrf_bufferSize,
                    session.handle, m, n, first.cast(), lda, len),
                a.matrix_pointers(first),
                |index, a, work, len| by_precision!(T: session.library, cusolverDnSgeqrf | cusolverDnDgeqrf,
                    session.handle, m, n, a.cast(), lda, tau.wrapping_add(index * k).cast(),
                    work.cast(), len, info.wrapping_add(index)),
            )
        }
    }
}
