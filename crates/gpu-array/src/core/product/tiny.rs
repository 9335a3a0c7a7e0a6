//! One product of matrices on the CPU that is too small to be worth a call of the BLAS.

use std::ops::{AddAssign, Mul};

use bytemuck::Pod;

use crate::core::DynArray;
use crate::dtype::with_type;
use crate::error::Result;
use crate::kernels::Cpu;
use crate::layout::advance;
use crate::{Complex, DType};

/// The most multiplications. A complex product has far more to prepare for the BLAS.
const MAX_REAL: usize = 512;
const MAX_COMPLEX: usize = 4096;

/// A matrix's first offset, and its strides down and across.
type Steps = (usize, isize, isize);

/// `None` unless the operands are such matrices, or one is a vector, of one type and fitting sizes.
#[inline]
pub(super) fn multiply(a: &DynArray, b: &DynArray) -> Result<Option<DynArray>> {
    let (m, k, n, shape) = match (a.shape(), b.shape()) {
        (&[m, k], &[rows, n]) if k == rows => (m, k, n, &[m, n][..]),
        (&[m, k], &[rows]) if k == rows => (m, k, 1, &a.shape()[..1]),
        (&[k], &[rows, n]) if k == rows => (1, k, n, &b.shape()[1..]),
        _ => return Ok(None),
    };
    let most = match a.dtype {
        DType::F32 | DType::F64 => MAX_REAL,
        DType::ComplexF32 | DType::ComplexF64 => MAX_COMPLEX,
        _ => 0,
    };
    let work = m.saturating_mul(k).saturating_mul(n);
    if !(1..=most).contains(&work) || a.dtype != b.dtype || a.device().is_gpu() {
        return Ok(None);
    }

    let steps = |array: &DynArray| {
        let layout = &array.layout;
        let strides = array.strides();
        (layout.offset() - layout.span().start, strides[0], strides[strides.len() - 1])
    };
    let mut product = a.factory().dense(a.dtype, shape)?;
    DynArray::read([a, b], |[left, right]| {
        with_type!([F32 f32, F64 f64, ComplexF32 Complex<f32>, ComplexF64 Complex<f64>], a.dtype, T => {
            let out = Cpu::write::<T>(product.bytes_mut());
            sum_products((Cpu::read(&left), steps(a)), (Cpu::read(&right), steps(b)), k, n, out);
        });
        Ok(())
    })?;
    Ok(Some(product.finish()))
}

fn sum_products<T: Pod + AddAssign + Mul<Output = T>>(
    (a, (a_first, a_down, a_across)): (&[T], Steps),
    (b, (b_first, b_down, b_across)): (&[T], Steps),
    k: usize,
    n: usize,
    out: &mut [T],
) {
    for (row, out) in out.chunks_exact_mut(n).enumerate() {
        for (column, out) in out.iter_mut().enumerate() {
            let (left, right) = (advance(a_first, a_down, row), advance(b_first, b_across, column));
            let mut sum = T::zeroed();
            for step in 0..k {
                sum += a[advance(left, a_across, step)] * b[advance(right, b_down, step)];
            }
            *out = sum;
        }
    }
}
