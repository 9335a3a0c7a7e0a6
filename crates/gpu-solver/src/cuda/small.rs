//! Launches the kernels of `small.cu`, which factor a whole batch of small matrices at once.
//!
//! cuSOLVER's routines take one matrix a call, and a small one leaves nearly all of a GPU idle.

use super::kernels::layout;
use super::{Cuda, NULL, element_name};
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Kernel, Launch, Pod, Stream};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{Eigenvectors, Real, Result, Transpose, Triangle};

const THREADS: usize = 32;
/// Room for two matrices of 32 × 32 and their values.
const SHARED_ELEMENTS: usize = 2304;
/// A thread's sums are plain ones, whose error grows with their length.
const MOST_ROWS: usize = 512;
const MOST_COLUMNS: usize = 128;
/// Jacobi's methods need a thread for each pair of columns.
const MOST_JACOBI_COLUMNS: usize = 2 * THREADS;
/// A warp takes about as long over a matrix that is not in shared memory as cuSOLVER does over this many.
const FEWEST_SPILLED: usize = 16;

/// How a kernel shares a batch out: the threads for each matrix, and the elements that they work in.
#[derive(Clone, Copy)]
pub struct Teams {
    size: usize,
    room: usize,
    count: usize,
}

/// The elements of a `Matrix` in `small.cu`.
fn room_for(rows: usize, columns: usize) -> usize {
    rows * (columns | 1)
}

impl Teams {
    /// `None` if the batch is better left to cuSOLVER.
    fn new<D>(a: &Strided<D>, threads: usize, room: usize) -> Option<Self> {
        let fewest = if room <= SHARED_ELEMENTS { 2 } else { FEWEST_SPILLED };
        if a.count < fewest || a.rows.max(a.columns) > MOST_ROWS {
            return None;
        }
        let teams_that_fit = (SHARED_ELEMENTS / room).max(1);
        let size = threads.max(THREADS.div_ceil(teams_that_fit)).next_power_of_two().min(THREADS);
        Some(Self { size, room, count: a.count })
    }

    pub fn for_qr<D>(a: &Strided<D>) -> Option<Self> {
        let teams = || Self::new(a, a.columns, room_for(a.rows, a.columns) + a.columns);
        if a.columns <= MOST_COLUMNS { teams() } else { None }
    }

    pub fn for_eigen<D>(a: &Strided<D>) -> Option<Self> {
        let n = a.rows;
        let teams = || Self::new(a, n.div_ceil(2), 2 * room_for(n, n) + 2 * n);
        if n <= MOST_JACOBI_COLUMNS { teams() } else { None }
    }

    /// For tall matrices, of whose left vectors `left` are wanted.
    pub fn for_svd<D>(a: &Strided<D>, left: usize) -> Option<Self> {
        let (m, n) = a.shape();
        let vectors = if left == 0 { room_for(n, n) } else { room_for(m, left) };
        let teams = || Self::new(a, n.div_ceil(2), room_for(m, n) + vectors + 2 * n);
        if n <= MOST_JACOBI_COLUMNS && left <= MOST_COLUMNS { teams() } else { None }
    }

    /// # Safety
    ///
    /// `arguments` adds the rest of the kernel's, for the batch that these teams were made for.
    unsafe fn run<T: Real>(
        self,
        stream: &Stream,
        name: &str,
        arguments: impl FnOnce(Launch<'_>) -> Launch<'_>,
    ) -> Result<()> {
        let element = element_name::<T>();
        let source = || {
            let (layout, kernels) = (include_str!("layout.cu"), include_str!("small.cu"));
            format!(
                "using T = {element};\nconstexpr int SHARED_ELEMENTS = {SHARED_ELEMENTS};\n{layout}{kernels}"
            )
        };
        let key = format!("small {name} {element}");
        let kernel = Kernel::cached(stream.context(), key.as_bytes(), name, source)?;

        let mut spill = None;
        let mut launch = kernel.on(stream).value([self.size, self.room]);
        launch = match self.room > SHARED_ELEMENTS {
            true => launch.write(
                spill.insert(DeviceBuffer::<T>::scratch(stream.context(), self.count * self.room)?),
            ),
            false => launch.value(NULL),
        };
        let blocks = self.count.div_ceil(THREADS / self.size);
        // SAFETY: each team has its room, and the rest is the caller's promise.
        Ok(unsafe { arguments(launch).launch(blocks as u32, THREADS as u32) }?)
    }
}

/// Passes memory by its address, once it is ordered on the stream.
fn output<T: Pod>(mut data: DeviceSliceMut<'_, T>, stream: &Stream) -> Result<usize> {
    Ok(data.device_ptr_mut(stream)?.addr())
}

impl Cuda {
    /// The matrices are finite.
    pub fn factor_small_qr<T: Real>(
        &self,
        teams: Teams,
        a: MatrixMut<'_, T>,
        tau: DeviceSliceMut<'_, T>,
    ) -> Result<()> {
        let (stream, layout) = (&self.stream(), layout(&a, Transpose::No));
        let (a, tau) = (output(a.data, stream)?, output(tau, stream)?);
        // SAFETY: the arguments are the kernel's, and were checked against their buffers.
        unsafe {
            teams.run::<T>(stream, "factor_qr", |launch| launch.value(a).value(layout).value(tau))
        }
    }

    pub fn form_small_q<T: Real>(
        &self,
        teams: Teams,
        a: MatrixMut<'_, T>,
        tau: DeviceSlice<'_, T>,
    ) -> Result<()> {
        let (stream, layout, count) =
            (&self.stream(), layout(&a, Transpose::No), tau.len() / a.count);
        let (a, tau) = (output(a.data, stream)?, tau.device_ptr(stream)?.addr());
        // SAFETY: the arguments are the kernel's, and were checked against their buffers.
        unsafe {
            teams.run::<T>(stream, "form_q", |launch| {
                launch.value(a).value(layout).value(tau).value(count)
            })
        }
    }

    /// The matrices are finite, and their largest elements are near one.
    pub fn diagonalize_small<T: Real>(
        &self,
        teams: Teams,
        (vectors, triangle): (Eigenvectors, Triangle),
        a: MatrixMut<'_, T>,
        w: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let (stream, whole) = (&self.stream(), layout(&a, Transpose::No));
        let columns = if vectors == Eigenvectors::Yes { a.columns } else { 0 };
        let wanted = layout(&Strided { columns, ..a.view() }, Transpose::No);
        let side: i32 = if triangle == Triangle::Upper { 1 } else { -1 };
        let (a, w, info) = (output(a.data, stream)?, output(w, stream)?, output(info, stream)?);
        // SAFETY: the arguments are the kernel's, and were checked against their buffers.
        unsafe {
            teams.run::<T>(stream, "decompose_symmetric", |launch| {
                launch.value(a).value(whole).value(side).value(wanted).value(w).value(info)
            })
        }
    }

    /// The same holds of these, which are tall.
    pub fn decompose_small<T: Real>(
        &self,
        teams: Teams,
        a: Matrix<'_, T>,
        s: DeviceSliceMut<'_, T>,
        [u, vt]: [MatrixMut<'_, T>; 2],
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let (stream, whole) = (&self.stream(), layout(&a, Transpose::No));
        let (left, right) = (layout(&u, Transpose::No), layout(&vt, Transpose::Yes));
        let (a, s, info) =
            (a.data.device_ptr(stream)?.addr(), output(s, stream)?, output(info, stream)?);
        let (u, v) = (output(u.data, stream)?, output(vt.data, stream)?);
        // SAFETY: the arguments are the kernel's, and were checked against their buffers.
        unsafe {
            teams.run::<T>(stream, "decompose_tall", |launch| {
                launch
                    .value(a)
                    .value(whole)
                    .value(s)
                    .value(u)
                    .value(left)
                    .value(v)
                    .value(right)
                    .value(info)
            })
        }
    }
}
