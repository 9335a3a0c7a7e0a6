//! Launches the kernels of `small.cu`, which factor a whole batch of small matrices at once.
//!
//! cuSOLVER's routines take one matrix a call, and a small one leaves nearly all of a GPU idle.

use super::kernels::{layout, triangle_code};
use super::{Cuda, NULL, element_name};
use crate::driver::internal::BufferExt;
use crate::driver::internal::KernelExt;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Kernel, Launch, Pod, Stream};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{Eigenvectors, Real, Result, Transpose, Triangle};

const THREADS: usize = 32;
/// Room for two matrices of 32 × 32 and their values.
const SHARED_ELEMENTS: usize = 2304;
/// A thread's sums are plain ones, whose error grows with their length.
const MAX_ROWS: usize = 512;
const MAX_COLUMNS: usize = 128;
/// Jacobi's methods need a thread for each pair of columns.
const MAX_JACOBI_COLUMNS: usize = 2 * THREADS;
/// The smallest batch worth taking if the matrices do not fit shared memory: a warp then takes
/// about as long over one as cuSOLVER does over this many.
const MIN_SPILLED_BATCH: usize = 16;

/// How a kernel divides a batch: each of `count` matrices gets a team of `size` threads, and
/// `workspace` elements to work in.
#[derive(Clone, Copy)]
pub struct Teams {
    size: usize,
    workspace: usize,
    count: usize,
}

/// The elements of a `Matrix` in `small.cu`.
fn padded_len(rows: usize, columns: usize) -> usize {
    rows * (columns | 1)
}

impl Teams {
    /// `None` if the batch is better left to cuSOLVER.
    fn new<D>(a: &Strided<D>, threads: usize, workspace: usize) -> Option<Self> {
        let min_count = if workspace <= SHARED_ELEMENTS { 2 } else { MIN_SPILLED_BATCH };
        if a.count < min_count || a.rows.max(a.columns) > MAX_ROWS {
            return None;
        }
        let teams_that_fit = (SHARED_ELEMENTS / workspace).max(1);
        let size = threads.max(THREADS.div_ceil(teams_that_fit)).next_power_of_two().min(THREADS);
        Some(Self { size, workspace, count: a.count })
    }

    pub fn for_qr<D>(a: &Strided<D>) -> Option<Self> {
        if a.columns > MAX_COLUMNS {
            return None;
        }
        Self::new(a, a.columns, padded_len(a.rows, a.columns) + a.columns)
    }

    pub fn for_eigen<D>(a: &Strided<D>) -> Option<Self> {
        let n = a.rows;
        if n > MAX_JACOBI_COLUMNS {
            return None;
        }
        Self::new(a, n.div_ceil(2), 2 * padded_len(n, n) + 2 * n)
    }

    /// For tall matrices, of whose left vectors `left` are wanted.
    pub fn for_svd<D>(a: &Strided<D>, left: usize) -> Option<Self> {
        let (m, n) = a.shape();
        if n > MAX_JACOBI_COLUMNS || left > MAX_COLUMNS {
            return None;
        }
        let vectors = if left == 0 { padded_len(n, n) } else { padded_len(m, left) };
        Self::new(a, n.div_ceil(2), padded_len(m, n) + vectors + 2 * n)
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
        let mut launch = kernel.on(stream).value([self.size, self.workspace]);
        if self.workspace > SHARED_ELEMENTS {
            let buffer = DeviceBuffer::<T>::scratch(stream.context(), self.count * self.workspace)?;
            launch = launch.write(spill.insert(buffer));
        } else {
            launch = launch.value(NULL);
        }
        let blocks = self.count.div_ceil(THREADS / self.size);
        // SAFETY: each team has its workspace, and the rest is the caller's promise.
        Ok(unsafe { arguments(launch).launch(blocks as u32, THREADS as u32) }?)
    }
}

/// Passes memory by its address, once it is ordered on the stream.
fn output_address<T: Pod>(mut data: DeviceSliceMut<'_, T>, stream: &Stream) -> Result<usize> {
    Ok(data.device_ptr_mut(stream)?.addr())
}

impl Cuda {
    /// `geqrf` of finite matrices.
    pub fn factor_small_qr<T: Real>(
        &self,
        teams: Teams,
        a: MatrixMut<'_, T>,
        tau: DeviceSliceMut<'_, T>,
    ) -> Result<()> {
        let stream = &self.stream();
        let layout = layout(&a, Transpose::No);
        let (a, tau) = (output_address(a.data, stream)?, output_address(tau, stream)?);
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
        let stream = &self.stream();
        let layout = layout(&a, Transpose::No);
        let count = tau.len() / a.count;
        let a = output_address(a.data, stream)?;
        let tau = tau.device_ptr(stream)?.addr();
        // SAFETY: the arguments are the kernel's, and were checked against their buffers.
        unsafe {
            teams.run::<T>(stream, "form_q", |launch| {
                launch.value(a).value(layout).value(tau).value(count)
            })
        }
    }

    /// `syevd` of finite matrices whose largest elements are near one.
    pub fn diagonalize_small<T: Real>(
        &self,
        teams: Teams,
        (vectors, triangle): (Eigenvectors, Triangle),
        a: MatrixMut<'_, T>,
        w: DeviceSliceMut<'_, T>,
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let stream = &self.stream();
        let whole = layout(&a, Transpose::No);
        let columns = if vectors == Eigenvectors::Yes { a.columns } else { 0 };
        let wanted = layout(&Strided { columns, ..a.view() }, Transpose::No);
        let side = triangle_code(Some(triangle));
        let (a, w, info) = (
            output_address(a.data, stream)?,
            output_address(w, stream)?,
            output_address(info, stream)?,
        );
        // SAFETY: the arguments are the kernel's, and were checked against their buffers.
        unsafe {
            teams.run::<T>(stream, "decompose_symmetric", |launch| {
                launch.value(a).value(whole).value(side).value(wanted).value(w).value(info)
            })
        }
    }

    /// `gesvd` of tall, finite matrices whose largest elements are near one.
    pub fn decompose_small<T: Real>(
        &self,
        teams: Teams,
        a: Matrix<'_, T>,
        s: DeviceSliceMut<'_, T>,
        [u, vt]: [MatrixMut<'_, T>; 2],
        info: DeviceSliceMut<'_, i32>,
    ) -> Result<()> {
        let stream = &self.stream();
        let whole = layout(&a, Transpose::No);
        let (left, right) = (layout(&u, Transpose::No), layout(&vt, Transpose::Yes));
        let a = a.data.device_ptr(stream)?.addr();
        let s = output_address(s, stream)?;
        let info = output_address(info, stream)?;
        let (u, v) = (output_address(u.data, stream)?, output_address(vt.data, stream)?);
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
