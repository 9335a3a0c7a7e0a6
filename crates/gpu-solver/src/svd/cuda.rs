//! The SVD through cuSOLVER, or our kernel for a batch of small matrices. Either is given a scaled, finite
//! copy. Both refuse wide matrices, so those are transposed, and their two sets of vectors change places.

use std::ffi::c_schar;
use std::ptr;

use super::Svd;
use crate::cuda::{Cuda, Teams, by_precision};
use crate::driver::{DeviceSliceMut, Stream};
use crate::matrix::{Matrix, MatrixMut, Scratch};
use crate::{Real, Result, Transpose};

impl<T: Real> Svd<T> for Cuda {
    fn gesvd(
        &self,
        a: Matrix<'_, T>,
        mut s: DeviceSliceMut<'_, T>,
        u: MatrixMut<'_, T>,
        vt: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let scratch = |(rows, columns), transpose: Transpose| {
            Scratch::new(a.data.context(), transpose.stored(rows, columns), a.count)
        };
        let transpose = if a.rows < a.columns { Transpose::Yes } else { Transpose::No };
        let scales = self.scales(a.view(), None)?;
        let mut tall = scratch(a.shape(), transpose)?;
        self.copy(tall.view_mut(), None, (a.view(), transpose), Some(&scales))?;
        if transpose == Transpose::No {
            self.decompose_tall(tall.view_mut(), s.reborrow(), u, vt, info.reborrow())?;
        } else {
            let (mut v, mut ut) = (scratch(vt.shape(), transpose)?, scratch(u.shape(), transpose)?);
            self.decompose_tall(
                tall.view_mut(),
                s.reborrow(),
                v.view_mut(),
                ut.view_mut(),
                info.reborrow(),
            )?;
            self.copy(u, None, (ut.view(), transpose), None)?;
            self.copy(vt, None, (v.view(), transpose), None)?;
        }
        self.unscale(&scales, Some(s), info)
    }
}

impl Cuda {
    fn decompose_tall<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        mut s: DeviceSliceMut<'_, T>,
        u: MatrixMut<'_, T>,
        vt: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        if let Some(teams) = Teams::for_svd(&a, if u.is_empty() { 0 } else { u.columns }) {
            return self.decompose_small(teams, a.view(), s, [u, vt], info);
        }
        let session = self.solver()?;
        let stream = &session.stream;
        let (m, n, lda) = a.sizes();
        let values = a.columns;
        let first = a.data.device_ptr_mut(stream)?;
        let s = s.device_ptr_mut(stream)?;
        let (u, vt) = (Vectors::new(u, m, stream)?, Vectors::new(vt, n, stream)?);
        let info = info.device_ptr_mut(stream)?;
        // SAFETY: the arguments were checked against their buffers, which are ordered on the stream.
        // cuSOLVER allows `rwork` to be null.
        unsafe {
            session.with_workspace::<T>(
                |len| by_precision!(T: session.library, cusolverDnSgesvd_bufferSize | cusolverDnDgesvd_bufferSize,
                    session.handle, m, n, len),
                a.matrix_pointers(first),
                |index, a, work, len| by_precision!(T: session.library, cusolverDnSgesvd | cusolverDnDgesvd,
                    session.handle, u.job, vt.job, m, n, a.cast(), lda, s.wrapping_add(index * values).cast(),
                    u.member(index).cast(), u.ld, vt.member(index).cast(), vt.ld,
                    work.cast(), len, ptr::null_mut(), info.wrapping_add(index)),
            )
        }
    }
}

/// One side's vectors as cuSOLVER takes them.
struct Vectors<T> {
    job: c_schar,
    first: *mut T,
    ld: i32,
    stride: usize,
}

impl<T: Real> Vectors<T> {
    /// cuSOLVER checks the leading dimension against `rows` even if no vectors are wanted.
    fn new(mut vectors: MatrixMut<'_, T>, rows: i32, stream: &Stream) -> Result<Self> {
        if vectors.is_empty() {
            return Ok(Self { job: b'N' as c_schar, first: ptr::null_mut(), ld: rows, stride: 0 });
        }
        let job = if vectors.rows == vectors.columns { b'A' } else { b'S' } as c_schar;
        let first = vectors.data.device_ptr_mut(stream)?;
        Ok(Self { job, first, ld: vectors.ld as i32, stride: vectors.stride })
    }

    fn member(&self, index: usize) -> *mut T {
        self.first.wrapping_add(index * self.stride)
    }
}
