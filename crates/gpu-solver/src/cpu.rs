//! What the CPU's routines share: checked matrices as faer's views, and vector kernels.
//!
//! faer is always called on one thread. The routines share work out themselves, under the driver's
//! thread policy, which knows better when a hand-off pays.

use faer::{Accum, MatMut, MatRef, Par};

use crate::driver::cpu::simd::{Simd, SimdBase, SimdFloat, SimdFloatElement};
use crate::driver::{DeviceSlice, DeviceSliceMut, Pod};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{Real, Transpose};

pub struct Cpu;

/// What the CPU's kernels need of an element.
pub trait Scalar: Real + faer::traits::RealField + SimdFloatElement + Into<f64> {
    const ZERO: Self;
    const ONE: Self;
    /// Sums of squares in this range have neither overflowed nor lost digits to underflow.
    const SAFE_SQUARES: std::ops::Range<f64>;

    fn narrow(value: f64) -> Self;
}

macro_rules! scalar {
    ($($ty:ident),*) => {$(
        impl Scalar for $ty {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const SAFE_SQUARES: std::ops::Range<f64> =
                ($ty::MIN_POSITIVE / $ty::EPSILON / $ty::EPSILON) as f64..$ty::MAX as f64;

            fn narrow(value: f64) -> Self {
                value as $ty
            }
        }
    )*};
}

scalar!(f32, f64);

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
        let matrix = match self.is_empty() {
            true => MatRef::from_column_major_slice(&[], self.rows, self.columns),
            false => {
                let data = &host(&self.data)[index * self.stride..];
                MatRef::from_column_major_slice_with_stride(data, self.rows, self.columns, self.ld)
            }
        };
        if transpose == Transpose::Yes { matrix.transpose() } else { matrix }
    }
}

impl<'a, T: Pod + Send> MatrixMut<'a, T> {
    /// The first matrix, which is not empty.
    pub fn host_mut(self) -> MatMut<'a, T> {
        let Strided { data, rows, columns, ld, .. } = self;
        MatMut::from_column_major_slice_with_stride_mut(host_mut(data), rows, columns, ld)
    }

    /// The `count` matrices of the batch, which are not empty.
    pub fn host_batch(self, count: usize) -> impl Iterator<Item = MatMut<'a, T>> + Send {
        let step = self.stride.max(self.span());
        let Strided { data, rows, columns, ld, .. } = self;
        let matrices = host_mut(data).chunks_mut(step).take(count);
        matrices.map(move |data| {
            MatMut::from_column_major_slice_with_stride_mut(data, rows, columns, ld)
        })
    }
}

/// `c = alpha · a · b`, or `c += alpha · a · b`, on the calling thread.
pub fn multiply<T: Scalar>(
    c: MatMut<'_, T>,
    accumulate: Accum,
    alpha: T,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    faer::linalg::matmul::matmul(c, accumulate, a, b, alpha, Par::Seq);
}

/// `matrix *= factor`. As in the BLAS, a zero factor clears even NaN.
pub fn scale<T: Scalar>(mut matrix: MatMut<'_, T>, factor: T) {
    if factor == T::ZERO {
        matrix.fill(T::ZERO);
    } else if factor != T::ONE {
        faer::zip!(matrix).for_each(|faer::unzip!(element)| *element *= factor);
    }
}

/// Cuts `matrix` into blocks of `width` columns, the last of which may be narrower.
pub fn column_blocks<T>(
    matrix: MatMut<'_, T>,
    width: usize,
) -> impl Iterator<Item = MatMut<'_, T>> {
    let mut rest = Some(matrix);
    std::iter::from_fn(move || {
        let matrix = rest.take().filter(|matrix| matrix.ncols() > 0)?;
        let width = width.min(matrix.ncols());
        let (block, tail) = matrix.split_at_col_mut(width);
        rest = Some(tail);
        Some(block)
    })
}

const COLUMN_MAJOR: &str = "the matrix is a block of a column-major one";

pub fn column<'a, T>(matrix: MatRef<'a, T>, index: usize) -> &'a [T] {
    matrix.col(index).try_as_col_major().expect(COLUMN_MAJOR).as_slice()
}

pub fn column_mut<'a, T>(matrix: MatMut<'a, T>, index: usize) -> &'a mut [T] {
    matrix.col_mut(index).try_as_col_major_mut().expect(COLUMN_MAJOR).as_slice_mut()
}

/// The inner product. Runs are summed in `f64`, so that a long `f32` column keeps its digits.
#[inline(always)]
pub fn dot<S: Simd, T: Scalar>(simd: S, x: &[T], y: &[T]) -> f64 {
    const RUN: usize = 4096;
    const CHAINS: usize = 4;
    let lanes = <T::Native<S>>::LEN;
    let mut total = 0.0;
    for (x, y) in x.chunks(RUN).zip(y.chunks(RUN)) {
        let mut sums = [<T::Native<S>>::splat(simd, T::ZERO); CHAINS];
        let (mut xs, mut ys) = (x.chunks_exact(CHAINS * lanes), y.chunks_exact(CHAINS * lanes));
        for (x, y) in (&mut xs).zip(&mut ys) {
            for (chain, sum) in sums.iter_mut().enumerate() {
                let x = <T::Native<S>>::from_slice(simd, &x[chain * lanes..][..lanes]);
                *sum =
                    x.mul_add(<T::Native<S>>::from_slice(simd, &y[chain * lanes..][..lanes]), *sum);
            }
        }
        let mut sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum();
        for (&x, &y) in xs.remainder().iter().zip(ys.remainder()) {
            sum += x * y;
        }
        total += sum.into();
    }
    total
}

/// `y += alpha · x`, which the compiler vectorises for the caller's instruction set.
#[inline(always)]
pub fn axpy<T: Scalar>(y: &mut [T], alpha: T, x: &[T]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y += alpha * x;
    }
}
