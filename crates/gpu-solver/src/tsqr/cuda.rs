//! Tall QR on a GPU: each block of rows is copied below the triangle, and cuSOLVER factors the two.
//! `geqrf` screens each such stack, and leaves NaN throughout one that is not finite.

use super::{Columns, Tsqr};
use crate::cuda::Cuda;
use crate::driver::DeviceBuffer;
use crate::matrix::{MatrixMut, Scratch, Strided};
use crate::qr::Qr;
use crate::{Real, Result, Transpose, Triangle};

/// Bounds the workspace, and is still ample work for a GPU.
const BLOCK_ELEMENTS: usize = 1 << 24;

impl<T: Real> Tsqr<T> for Cuda {
    fn tsqr(&self, rows: usize, columns: Columns<'_, T>, mut r: MatrixMut<'_, T>) -> Result<()> {
        let (context, order) = (r.data.context().clone(), r.rows);
        let mut tau = DeviceBuffer::scratch(&context, order)?;
        let mut info = DeviceBuffer::scratch(&context, 1)?;
        let step = (BLOCK_ELEMENTS / order).max(order);
        for start in (0..rows).step_by(step) {
            let height = step.min(rows - start);
            let mut stack = Scratch::new(&context, (order + height, order), 1)?;
            stack.data.as_slice_mut().zero(&self.stream())?;
            let top = Strided { rows: order, ..stack.view_mut() };
            self.copy(top, Some(Triangle::Upper), (r.view(), Transpose::No), None)?;

            let mut corner = order;
            for (source, transpose) in columns.iter().filter(|(source, _)| !source.is_empty()) {
                let width = transpose.stored(source.rows, source.columns).1;
                let (rows, columns) = transpose.stored(height, width);
                let data = source.data.slice(start * transpose.stored(1, source.ld).0..)?;
                let block = Strided { data, rows, columns, ..source.view() };
                let data = stack.data.slice_mut(corner..)?;
                let place = Strided {
                    data,
                    rows: height,
                    columns: width,
                    ld: stack.ld,
                    stride: 0,
                    count: 1,
                };
                self.copy(place, None, (block, *transpose), None)?;
                corner += width * stack.ld;
            }
            self.geqrf(stack.view_mut(), tau.as_slice_mut(), info.as_slice_mut())?;
            self.copy(r.view_mut(), Some(Triangle::Upper), (stack.view(), Transpose::No), None)?;
        }
        Ok(())
    }
}
