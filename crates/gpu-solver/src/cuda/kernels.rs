//! Launches the kernels of `kernels.cu` on the handle's stream.

use super::Cuda;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Kernel, Launch, Stream};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{NOT_FINITE, Real, Result, Transpose, Triangle};

const THREADS: usize = 128;
/// Enough to fill any GPU. The kernels loop over whatever is beyond.
const MOST_BLOCKS: usize = 1 << 14;
/// The elements of one matrix that are worth a block of their own.
const PART_ELEMENTS: usize = 16 * THREADS;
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
        let (stream, target, source) =
            (self.stream(), layout(&to, Transpose::No), layout(&from, transpose));
        assert!((0..3).all(|size| target[size] <= source[size]), "the source is large enough");
        let items = to.rows * to.columns * to.count;
        let launch = kernel::<T>(&stream, "copy_matrices")?
            .write(to.data)
            .value(target)
            .value(side(part))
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
        let (stream, layout, items) =
            (self.stream(), layout(&a, Transpose::No), a.rows * a.columns * a.count);
        let launch = kernel::<T>(&stream, "scale_and_shift")?.write(a.data).value(layout);
        // SAFETY: the arguments are the kernel's, and the layout lies within its buffer.
        unsafe { run(launch.value(factor).value(shift), items) }
    }

    /// Examines `part` of each matrix, or all of it.
    pub fn scales<T: Real>(&self, a: Matrix<'_, T>, part: Option<Triangle>) -> Result<Scales<T>> {
        let (stream, layout, count) = (self.stream(), layout(&a, Transpose::No), a.count);
        let find =
            |data: DeviceSlice<'_, T>, layout: [usize; 6], part, parts: usize| -> Result<_> {
                let mut found = DeviceBuffer::scratch(stream.context(), count * parts)?;
                let launch =
                    kernel::<T>(&stream, "find_scales")?.read(data).value(layout).value(side(part));
                // SAFETY: the arguments are the kernel's, and there is a result for each part of each matrix.
                unsafe { run(launch.value(parts).write(&mut found), count * parts * THREADS) }?;
                Ok(found)
            };
        let parts = (a.rows * a.columns / PART_ELEMENTS).clamp(1, MOST_BLOCKS);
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
        let (stream, count) = (self.stream(), info.len());
        let len = values.as_ref().map_or(0, |values| values.len() / count);
        let launch = kernel::<T>(&stream, "unscale")?.read(scales).value(count);
        let launch = match values {
            Some(values) => launch.write(values),
            None => launch.value(NULL),
        };
        // SAFETY: the arguments are the kernel's, and `scales` and `info` are of the same batch.
        unsafe { run(launch.value(len).write(info).value(NOT_FINITE), count) }
    }

    /// Has `factor` factor a batch in place, with `diagonal` times the identity in place of each
    /// matrix that is not finite. Those then become NaN, and their `info` says why. Given a NaN,
    /// cuSOLVER's QR can loop for ever, and its LU can read it as zero.
    pub fn screened<T: Real>(
        &self,
        mut a: MatrixMut<'_, T>,
        mut info: DeviceSliceMut<'_, i32>,
        diagonal: T,
        factor: impl FnOnce(MatrixMut<'_, T>, DeviceSliceMut<'_, i32>) -> Result<()>,
    ) -> Result<()> {
        let scales = self.scales(a.view(), None)?;
        self.fill_rejected(a.view_mut(), &scales, T::from(0), diagonal)?;
        factor(a.view_mut(), info.reborrow())?;
        self.fill_rejected(a, &scales, T::NOT_A_NUMBER, T::NOT_A_NUMBER)?;
        self.unscale(&scales, None, info)
    }

    fn fill_rejected<T: Real>(
        &self,
        a: MatrixMut<'_, T>,
        Scales(scales): &Scales<T>,
        value: T,
        diagonal: T,
    ) -> Result<()> {
        let (stream, layout) = (self.stream(), layout(&a, Transpose::No));
        let launch = kernel::<T>(&stream, "fill_rejected")?.write(a.data).value(layout);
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
        let (stream, layout) = (self.stream(), layout(&a, Transpose::No));
        let launch = kernel::<T>(&stream, "make_indefinite")?.write(a.data).value(layout);
        // SAFETY: the arguments are the kernel's, and the matrices are square and within their buffer.
        unsafe { run(launch.value(side(Some(triangle))), a.rows * a.columns * a.count) }
    }

    /// There is a pivot for each row of each matrix, or one set for all.
    pub fn exchange_rows<T: Real>(
        &self,
        b: MatrixMut<'_, T>,
        pivots: DeviceSlice<'_, i32>,
        transpose: Transpose,
    ) -> Result<()> {
        let (stream, layout) = (self.stream(), layout(&b, Transpose::No));
        let (step, reversed) =
            (if pivots.len() == b.rows { 0 } else { b.rows }, transpose == Transpose::Yes);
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
        let (stream, layout) = (self.stream(), layout(&a, Transpose::No));
        let launch =
            kernel::<T>(&stream, "find_zero_pivots")?.read(a.data).value(layout).write(info);
        // SAFETY: the arguments are the kernel's, and `info` is that of these square matrices.
        unsafe { run(launch, a.count) }
    }

    /// Lowers each `info` of a Cholesky factorisation to the first pivot that is not finite.
    pub fn check_diagonals<T: Real>(
        &self,
        a: Matrix<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let (stream, layout) = (self.stream(), layout(&a, Transpose::No));
        let launch =
            kernel::<T>(&stream, "check_diagonals")?.read(a.data).value(layout).write(info);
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
    let blocks = threads.div_ceil(THREADS).min(MOST_BLOCKS);
    // SAFETY: the caller's obligation.
    Ok(unsafe { launch.launch(blocks as u32, THREADS as u32) }?)
}

/// The kernels' `Layout` of `op(a)`.
pub(super) fn layout<D>(a: &Strided<D>, transpose: Transpose) -> [usize; 6] {
    let ((rows, columns), (row, column)) =
        (transpose.stored(a.rows, a.columns), transpose.stored(1, a.ld));
    [rows, columns, a.count, row, column, a.stride]
}

fn side(part: Option<Triangle>) -> i32 {
    part.map_or(0, |triangle| if triangle == Triangle::Upper { 1 } else { -1 })
}
