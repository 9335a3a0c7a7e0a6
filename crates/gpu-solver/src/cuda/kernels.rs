//! Launches the kernels of `kernels.cu` on the handle's stream.

use super::Cuda;
use crate::driver::internal::BufferExt;
use crate::driver::internal::KernelExt;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Kernel, Launch, Stream};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{NOT_FINITE, Real, Result, Transpose, Triangle};

const THREADS: usize = 128;
/// Enough to fill any GPU. The kernels loop over whatever is beyond.
const MAX_BLOCKS: usize = 1 << 14;
/// The elements of one matrix that are worth a block of their own.
const ELEMENTS_PER_BLOCK: usize = 16 * THREADS;
pub const NULL: u64 = 0;

/// For each matrix, the power of two that brings its largest element near one, or zero if it has a
/// NaN or an infinity.
pub struct Scales<T>(DeviceBuffer<T>);

impl Cuda {
    /// Copies the `part` of `op(from)` that `to` has room for, or all of it. With scales, each matrix
    /// is multiplied by its own, and one that is not finite becomes zero.
    pub fn copy<T: Real>(
        &self,
        to: MatrixMut<'_, T>,
        part: Option<Triangle>,
        (from, transpose): (Matrix<'_, T>, Transpose),
        scales: Option<&Scales<T>>,
    ) -> Result<()> {
        let stream = self.stream();
        let target = layout(&to, Transpose::No);
        let source = layout(&from, transpose);
        assert!((0..3).all(|size| target[size] <= source[size]), "the source is large enough");
        let items = to.rows * to.columns * to.count;
        let launch = kernel::<T>(&stream, "copy_matrices")?
            .write(to.data)
            .value(target)
            .value(triangle_code(part))
            .read(from.data)
            .value(source);
        let launch = match scales {
            Some(scales) => launch.read(&scales.0),
            None => launch.value(NULL),
        };
        // SAFETY: the arguments are the kernel's, and the layouts lie within their buffers.
        unsafe { run(launch, items) }
    }

    /// `a = factor · a + shift · I`. It stands in where an inner size is zero, since cuBLAS and cuSOLVER
    /// have been reported to return then without writing their result.
    pub fn scale_and_shift<T: Real>(&self, a: MatrixMut<'_, T>, factor: T, shift: T) -> Result<()> {
        let stream = self.stream();
        let layout = layout(&a, Transpose::No);
        let items = a.rows * a.columns * a.count;
        let launch = kernel::<T>(&stream, "scale_and_shift")?.write(a.data).value(layout);
        // SAFETY: the arguments are the kernel's, and the layout lies within its buffer.
        unsafe { run(launch.value(factor).value(shift), items) }
    }

    /// Finds the scale of each matrix from one triangle of it, or from all of it.
    pub fn scales<T: Real>(&self, a: Matrix<'_, T>, part: Option<Triangle>) -> Result<Scales<T>> {
        let stream = self.stream();
        let layout = layout(&a, Transpose::No);
        let count = a.count;
        let find =
            |data: DeviceSlice<'_, T>, layout: [usize; 6], part, parts: usize| -> Result<_> {
                let mut found = DeviceBuffer::scratch(stream.context(), count * parts)?;
                let launch = kernel::<T>(&stream, "find_scales")?
                    .read(data)
                    .value(layout)
                    .value(triangle_code(part));
                // SAFETY: the arguments are the kernel's, and there is a result for each part of each matrix.
                unsafe { run(launch.value(parts).write(&mut found), count * parts * THREADS) }?;
                Ok(found)
            };
        let parts = (a.rows * a.columns / ELEMENTS_PER_BLOCK).clamp(1, MAX_BLOCKS);
        let found = find(a.data, layout, part, parts)?;
        Ok(Scales(if parts == 1 {
            found
        } else {
            find(found.as_slice(), [parts, 1, count, 1, 0, parts], None, 1)?
        }))
    }

    /// Divides each matrix's `values` by its scale, and sets its `info` if it was not finite.
    pub fn unscale<T: Real>(
        &self,
        Scales(scales): &Scales<T>,
        values: Option<DeviceSliceMut<'_, T>>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let stream = self.stream();
        let count = info.len();
        let len = values.as_ref().map_or(0, |values| values.len() / count);
        let launch = kernel::<T>(&stream, "unscale")?.read(scales).value(count);
        let launch = match values {
            Some(values) => launch.write(values),
            None => launch.value(NULL),
        };
        // SAFETY: the arguments are the kernel's, and `scales` and `info` are of the same batch.
        unsafe { run(launch.value(len).write(info).value(NOT_FINITE), count) }
    }

    /// Calls `factor` on a batch in place, after replacing each matrix that is not finite with
    /// `diagonal` times the identity. Those matrices then become NaN, and their `info` becomes
    /// `NOT_FINITE`. Given a NaN, cuSOLVER's QR can loop for ever, and its LU can read it as zero.
    pub fn with_finite_input<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
        diagonal: T,
        factor: impl FnOnce(MatrixMut<'_, T>, DeviceSliceMut<'_, i32>) -> Result<()>,
    ) -> Result<()> {
        let scales = self.scales(a.view(), None)?;
        self.fill_not_finite(a.view_mut(), &scales, T::from(0), diagonal)?;
        factor(a.view_mut(), info.reborrow())?;
        self.fill_not_finite(a, &scales, T::NOT_A_NUMBER, T::NOT_A_NUMBER)?;
        self.unscale(&scales, None, info)
    }

    /// Fills each matrix that was not finite with `value`, and its diagonal with `diagonal`.
    fn fill_not_finite<T: Real>(
        &self,
        a: MatrixMut<'_, T>,
        Scales(scales): &Scales<T>,
        value: T,
        diagonal: T,
    ) -> Result<()> {
        let stream = self.stream();
        let layout = layout(&a, Transpose::No);
        let launch = kernel::<T>(&stream, "fill_not_finite")?.write(a.data).value(layout);
        // SAFETY: the arguments are the kernel's, and there is a scale for each of these matrices.
        unsafe {
            run(launch.read(scales).value(value).value(diagonal), a.rows * a.columns * a.count)
        }
    }

    /// Makes each triangle finite, and indefinite from the first leading minor that was not.
    pub fn make_indefinite_if_not_finite<T: Real>(
        &self,
        a: MatrixMut<'_, T>,
        triangle: Triangle,
    ) -> Result<()> {
        let stream = self.stream();
        let layout = layout(&a, Transpose::No);
        let launch = kernel::<T>(&stream, "make_indefinite")?.write(a.data).value(layout);
        // SAFETY: the arguments are the kernel's, and the matrices are square and within their buffer.
        unsafe { run(launch.value(triangle_code(Some(triangle))), a.rows * a.columns * a.count) }
    }

    /// Applies LU's row exchanges, in reverse order if transposed. There is a pivot for each row of
    /// each matrix, or one set for all.
    pub fn exchange_rows<T: Real>(
        &self,
        b: MatrixMut<'_, T>,
        pivots: DeviceSlice<'_, i32>,
        transpose: Transpose,
    ) -> Result<()> {
        let stream = self.stream();
        let layout = layout(&b, Transpose::No);
        let step = if pivots.len() == b.rows { 0 } else { b.rows };
        let reversed = transpose == Transpose::Yes;
        let launch =
            kernel::<T>(&stream, "exchange_rows")?.write(b.data).value(layout).read(pivots);
        // SAFETY: the arguments are the kernel's, and it checks each pivot before it uses it.
        unsafe { run(launch.value(step).value(i32::from(reversed)), b.columns * b.count) }
    }

    /// Sets each `info` of an LU factorisation to its first zero pivot.
    pub fn find_zero_pivots<T: Real>(
        &self,
        a: Matrix<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        self.scan_diagonals("find_zero_pivots", a, info)
    }

    /// Lowers each `info` of a Cholesky factorisation to the first pivot that is not finite.
    pub fn check_diagonals<T: Real>(
        &self,
        a: Matrix<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        self.scan_diagonals("check_diagonals", a, info)
    }

    /// Runs one of the two kernels above, which take the same arguments.
    fn scan_diagonals<T: Real>(
        &self,
        name: &str,
        a: Matrix<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let stream = self.stream();
        let layout = layout(&a, Transpose::No);
        let launch = kernel::<T>(&stream, name)?.read(a.data).value(layout).write(info);
        // SAFETY: the arguments are the kernel's, and `info` is that of these square matrices.
        unsafe { run(launch, a.count) }
    }
}

/// `T` in CUDA C++.
pub fn element_name<T>() -> &'static str {
    if size_of::<T>() == size_of::<f32>() { "float" } else { "double" }
}

fn kernel<'a, T>(stream: &'a Stream, name: &str) -> Result<Launch<'a>> {
    let element = element_name::<T>();
    let source = || {
        let least = if element == "float" { "0x1p-126f" } else { "0x1p-1022" };
        let head = format!("using T = {element};\nconstexpr T LEAST_NORMAL = {least};\n");
        let (layout, kernels) = (include_str!("layout.cu"), include_str!("kernels.cu"));
        format!("{head}constexpr int THREADS = {THREADS};\n{layout}{kernels}")
    };
    let key = format!("solver {name} {element}");
    Ok(Kernel::cached(stream.context(), key.as_bytes(), name, source)?.on(stream))
}

/// # Safety
///
/// As for [`Launch::launch`].
unsafe fn run(launch: Launch<'_>, threads: usize) -> Result<()> {
    let blocks = threads.div_ceil(THREADS).min(MAX_BLOCKS);
    // SAFETY: the caller's obligation.
    Ok(unsafe { launch.launch(blocks as u32, THREADS as u32) }?)
}

/// The kernels' `Layout` of `op(a)`.
pub(super) fn layout<D>(a: &Strided<D>, transpose: Transpose) -> [usize; 6] {
    let (rows, columns) = transpose.stored(a.rows, a.columns);
    let (row, column) = transpose.stored(1, a.ld);
    [rows, columns, a.count, row, column, a.stride]
}

/// The kernels' `side`: 1 for the upper triangle, -1 for the lower, and 0 for the whole matrix.
pub(super) fn triangle_code(part: Option<Triangle>) -> i32 {
    match part {
        Some(Triangle::Upper) => 1,
        Some(Triangle::Lower) => -1,
        None => 0,
    }
}
