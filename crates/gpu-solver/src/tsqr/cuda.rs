//! Tall QR on a GPU. Rows of up to [`MAX_TREE_ORDER`] columns go through the tree of `tsqr.cu`. Wider ones are
//! ample work for cuSOLVER, which factors each block of them below the triangle.

use super::{Columns, Tsqr};
use crate::cuda::{Cuda, element_name};
use crate::driver::internal::BufferExt;
use crate::driver::internal::KernelExt;
use crate::driver::{DeviceBuffer, Kernel, Launch, Stream};
use crate::matrix::{MatrixMut, Scratch, Strided};
use crate::qr::Qr;
use crate::{Real, Result, Transpose, Triangle};

const THREADS: usize = 256;
const WARP: usize = 32;
/// A thread then keeps four columns in its registers.
const MAX_TREE_ORDER: usize = 128;
/// Enough to fill any GPU. It does not depend on the device, so that all GPUs round alike.
const MAX_BLOCKS: usize = 1024;
/// A block takes at least this many rows for each column, which is what each level shrinks them by.
const FAN_IN: usize = 8;
/// For cuSOLVER. It bounds the workspace, and is still ample work for a GPU.
const BLOCK_ELEMENTS: usize = 1 << 24;

impl<T: Real> Tsqr<T> for Cuda {
    fn tsqr(&self, rows: usize, columns: Columns<'_, T>, r: MatrixMut<'_, T>) -> Result<()> {
        if r.rows <= MAX_TREE_ORDER {
            self.fold_as_tree(rows, columns, r)
        } else {
            self.fold_with_geqrf(rows, columns, r)
        }
    }
}

/// The columns, and the rows of each, that one thread holds.
fn tile(order: usize) -> (usize, usize) {
    let slots = order.div_ceil(WARP).next_power_of_two();
    (slots, if slots == 1 { 16 } else { 8 })
}

fn kernel<'a, T>(stream: &'a Stream, name: &str, order: usize) -> Result<Launch<'a>> {
    let element = element_name::<T>();
    let (slots, height) = tile(order);
    let source = || {
        let sizes =
            format!("constexpr int THREADS = {THREADS}, SLOTS = {slots}, HEIGHT = {height};");
        format!("using T = {element};\n{sizes}\n{}", include_str!("tsqr.cu"))
    };
    let key = format!("tsqr {name} {element} {slots}");
    Ok(Kernel::cached(stream.context(), key.as_bytes(), name, source)?.on(stream))
}

impl Cuda {
    fn fold_as_tree<T: Real>(
        &self,
        count: usize,
        columns: Columns<'_, T>,
        mut r: MatrixMut<'_, T>,
    ) -> Result<()> {
        let stream = &self.stream();
        let order = r.rows;
        let zeros = |len| -> Result<DeviceBuffer<f64>> {
            let mut buffer = DeviceBuffer::scratch(stream.context(), len)?;
            buffer.as_slice_mut().zero(stream)?;
            Ok(buffer)
        };
        let divide_rows = |rows: usize| {
            let block_rows = rows.div_ceil(MAX_BLOCKS).max(FAN_IN * order);
            let block_rows = block_rows.next_multiple_of(THREADS / WARP * tile(order).1);
            (block_rows, rows.div_ceil(block_rows))
        };

        // This is `Rows` in `tsqr.cu`.
        let mut rows = Vec::new();
        for (part, transpose) in columns
            .iter()
            .map(|(part, transpose)| (part.view(), *transpose))
            .chain([(r.view(), Transpose::No)])
        {
            let (row_stride, column_stride) = transpose.stored(1, part.ld);
            rows.extend([part.data.device_ptr(stream)?.addr(), row_stride, column_stride]);
        }
        let (left, transpose) = &columns[0];
        rows.extend([count, transpose.stored(left.rows, left.columns).1, order]);
        let rows = bytemuck::cast_slice(&rows);

        let (block_rows, mut blocks) = divide_rows(count + order);
        let mut largest = zeros(order)?;
        let mut triangles = zeros(blocks * order * order)?;
        // SAFETY: the arguments are the kernels'. The matrices were checked against their buffers, which are
        // ordered on the stream, and each block writes only its own triangle.
        unsafe {
            let find = kernel::<T>(stream, "find_largest", order)?.bytes(rows).value(block_rows);
            find.write(&mut largest).launch(blocks as u32, THREADS as u32)?;
            let fold = kernel::<T>(stream, "fold_rows", order)?
                .bytes(rows)
                .value(block_rows)
                .read(&largest);
            fold.write(&mut triangles).launch(blocks as u32, THREADS as u32)?;
            while blocks > 1 {
                let (block_rows, fewer) = divide_rows(blocks * order);
                let mut folded = zeros(fewer * order * order)?;
                let fold = kernel::<T>(stream, "fold_triangles", order)?
                    .read(&triangles)
                    .value(blocks * order);
                fold.value(block_rows)
                    .value(order)
                    .write(&mut folded)
                    .launch(fewer as u32, THREADS as u32)?;
                triangles = folded;
                blocks = fewer;
            }
            let unscale =
                kernel::<T>(stream, "unscale_triangle", order)?.read(&triangles).read(&largest);
            Ok(unscale
                .value(order)
                .write(r.data.reborrow())
                .value(r.ld)
                .launch(order as u32, THREADS as u32)?)
        }
    }

    /// Stacks each block of rows below the triangle, and factors the stack. `geqrf` leaves NaN
    /// throughout a stack that is not finite.
    fn fold_with_geqrf<T: Real>(
        &self,
        rows: usize,
        columns: Columns<'_, T>,
        mut r: MatrixMut<'_, T>,
    ) -> Result<()> {
        let context = r.data.context().clone();
        let order = r.rows;
        let mut tau = DeviceBuffer::scratch(&context, order)?;
        let mut info = DeviceBuffer::scratch(&context, 1)?;
        let step = (BLOCK_ELEMENTS / order).max(order);
        for start in (0..rows).step_by(step) {
            let height = step.min(rows - start);
            let mut stack = Scratch::new(&context, (order + height, order), 1)?;
            stack.data.as_slice_mut().zero(&self.stream())?;
            let top = Strided { rows: order, ..stack.view_mut() };
            self.copy(top, Some(Triangle::Upper), (r.view(), Transpose::No), None)?;

            let mut offset = order;
            for (source, transpose) in columns.iter().filter(|(source, _)| !source.is_empty()) {
                let width = transpose.stored(source.rows, source.columns).1;
                let (rows, columns) = transpose.stored(height, width);
                let data = source.data.slice(start * transpose.stored(1, source.ld).0..)?;
                let block = Strided { data, rows, columns, ..source.view() };
                let data = stack.data.slice_mut(offset..)?;
                let destination = Strided {
                    data,
                    rows: height,
                    columns: width,
                    ld: stack.ld,
                    stride: 0,
                    count: 1,
                };
                self.copy(destination, None, (block, *transpose), None)?;
                offset += width * stack.ld;
            }
            self.geqrf(stack.view_mut(), tau.as_slice_mut(), info.as_slice_mut())?;
            self.copy(r.view_mut(), Some(Triangle::Upper), (stack.view(), Transpose::No), None)?;
        }
        Ok(())
    }
}
