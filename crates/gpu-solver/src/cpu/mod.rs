//! What the CPU's routines share: views of checked matrices, and the loops over them.

pub mod batch;
mod blocks;
pub mod kernel;
pub mod lookahead;
pub mod range;
mod scalar;
mod thin;
mod transpose;
pub mod vector;
mod view;

use crate::driver::internal::ContextExt;
use crate::driver::{Context, Device, DeviceSlice, DeviceSliceMut, Pod};
use crate::matrix::{Matrix, MatrixMut, Scratch, Strided};
use crate::{Result, Transpose};

pub use blocks::{block_width, column_blocks, tapering_blocks};
pub use kernel::{Accum, multiply, subtract_lower};
pub use scalar::Scalar;
pub use transpose::copy;
pub use view::{Mat, MatMut, MatRef};

pub struct Cpu;

const ON_THE_CPU: &str = "the arguments were checked to be on the handle's device";

pub fn host<'a, T: Pod>(slice: &DeviceSlice<'a, T>) -> &'a [T] {
    slice.as_host().expect(ON_THE_CPU)
}

pub fn host_mut<'a, T: Pod>(slice: DeviceSliceMut<'a, T>) -> &'a mut [T] {
    slice.into_host().expect(ON_THE_CPU)
}

impl<'a, T: Pod> Matrix<'a, T> {
    /// Matrix `index` of the batch, with `transpose` applied.
    pub fn host(&self, index: usize, transpose: Transpose) -> MatRef<'a, T> {
        let data = if self.is_empty() { &[] } else { &host(&self.data)[index * self.stride..] };
        let matrix = MatRef::new(data, self.shape(), self.ld);
        if transpose == Transpose::Yes { matrix.transpose() } else { matrix }
    }
}

impl<'a, T: Pod + Send> MatrixMut<'a, T> {
    /// The first matrix, which is not empty.
    pub fn host_mut(self) -> MatMut<'a, T> {
        let Strided { data, rows, columns, ld, .. } = self;
        MatMut::new(host_mut(data), (rows, columns), ld)
    }

    /// The matrices of the batch, which are not empty.
    pub fn host_batch(self) -> impl ExactSizeIterator<Item = MatMut<'a, T>> + Send {
        let step = self.stride.max(self.span());
        let Strided { data, rows, columns, ld, count, .. } = self;
        let matrices = host_mut(data).chunks_mut(step).take(count);
        matrices.map(move |data| MatMut::new(data, (rows, columns), ld))
    }

    /// Like [`host_batch`](Self::host_batch), for an output that is empty if it is not wanted.
    pub fn host_batch_if_any(self) -> impl Iterator<Item = Option<MatMut<'a, T>>> + Send {
        let mut matrices = (!self.is_empty()).then(|| self.host_batch());
        std::iter::repeat_with(move || matrices.as_mut()?.next())
    }
}

/// A matrix of workspace. It holds whatever its memory last held.
pub enum Workspace<T> {
    /// From the allocator, since the threads that share a batch would contend for the pool's lock.
    Small(Mat<T>),
    /// From the pool, which avoids the page faults of fresh memory.
    Large(Scratch<T>),
}

impl<T: Scalar> Workspace<T> {
    pub fn new(rows: usize, columns: usize) -> Result<Self> {
        const SMALL: usize = 1024;
        if rows * columns <= SMALL {
            return Ok(Self::Small(Mat::zeros(rows, columns)));
        }
        // Columns start on cache lines, an odd number apart so that a row's elements share no cache set.
        let line = 64 / size_of::<T>();
        let ld = (rows.div_ceil(line) | 1) * line;
        let scratch = Scratch::new(&Context::of(&Device::cpu())?, (ld, columns), 1)?;
        Ok(Self::Large(Strided { rows, ..scratch }))
    }

    pub fn get(&mut self) -> MatMut<'_, T> {
        match self {
            Self::Small(matrix) => matrix.rb_mut(),
            Self::Large(scratch) => scratch.view_mut().host_mut(),
        }
    }
}

/// `matrix *= factor`. As in the BLAS, a zero factor clears even NaN.
pub fn scale<T: Scalar>(mut matrix: MatMut<'_, T>, factor: T) {
    if factor == T::ZERO {
        matrix.fill(T::ZERO);
    } else if factor != T::ONE {
        matrix.for_each_line(|line| line.iter_mut().for_each(|element| *element *= factor));
    }
}

/// Makes the columns from `first` on those of the identity.
pub fn set_identity<T: Scalar>(mut matrix: MatMut<'_, T>, first: usize) {
    matrix.rb_mut().get(.., first..).fill(T::ZERO);
    (first..matrix.ncols()).for_each(|j| matrix[(j, j)] = T::ONE);
}
