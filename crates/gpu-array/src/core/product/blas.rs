//! Batches of row-major matrices as the BLAS takes them.

use crate::DType;
use crate::core::{Dense, DynArray};
use crate::driver::{DeviceSlice, DeviceSliceMut, Pod};
use crate::error::Result;
use crate::layout::{Strides, broadcast_strides, len_of, merge_axes, unravel};
use crate::solver::internal::{Half, half_products};
use crate::solver::{self, DnHandle, Real, Transpose, gemm_strided_batched};

/// A batch of row-major matrices, as their column-major transposes. Its first element is its lowest.
pub(crate) struct Matrices {
    pub array: DynArray,
    pub transpose: Transpose,
    pub ld: i32,
}

impl Matrices {
    /// Copies only if neither axis is contiguous, a stride runs backward, or the type must change.
    pub fn new(source: &DynArray, dtype: DType) -> Result<Self> {
        let mut axes = source.layout()?.axes();
        let (Some(columns), Some(rows)) = (axes.next_back(), axes.next_back()) else {
            unreachable!("vectors became matrices")
        };
        // The leading dimension, if the second axis is contiguous and its lines do not overlap.
        let leading = |(count, ld): (usize, isize), (len, step): (usize, isize)| {
            let ld = if count == 1 { len as isize } else { ld };
            let is_valid = (step == 1 || len == 1) && ld >= len as isize;
            if is_valid { i32::try_from(ld).ok() } else { None }
        };
        let by_rows = leading(rows, columns).map(|ld| (Transpose::No, ld));
        let direct = by_rows.or_else(|| leading(columns, rows).map(|ld| (Transpose::Yes, ld)));
        let is_forward = source.layout.axes().all(|(len, stride)| len == 1 || stride >= 0);
        Ok(match direct {
            Some((transpose, ld)) if is_forward && source.dtype == dtype => {
                Self { array: source.clone(), transpose, ld }
            }
            _ => Self {
                array: source.to_dense(dtype)?.finish(),
                transpose: Transpose::No,
                ld: columns.0 as i32,
            },
        })
    }

    /// The stride along each of the `rank` axes of the result's batch.
    fn strides(&self, rank: usize) -> Strides {
        let own = self.array.dim() - 2;
        broadcast_strides(&self.array.shape()[..own], &self.array.strides()[..own], rank)
    }
}

/// The arguments of one call of the BLAS. Each matrix has its leading dimension and its stride.
struct Call<'a, T> {
    transposes: [Transpose; 2],
    /// `m`, `n`, `k` and the count.
    sizes: [i32; 4],
    factors: [(DeviceSlice<'a, T>, i32, i64); 2],
    product: (DeviceSliceMut<'a, T>, i32, i64),
}

pub(super) fn multiply<T: Real>(a: &DynArray, b: &DynArray, result: Dense) -> Result<DynArray> {
    for_each_call::<T>(a, b, result, |handle, call| {
        let Call { transposes: [transa, transb], sizes: [m, n, k, count], factors, product } = call;
        let [(a, lda, stride_a), (b, ldb, stride_b)] = factors;
        let (mut c, ldc, stride_c) = product;
        gemm_strided_batched(
            handle,
            transa,
            transb,
            m,
            n,
            k,
            T::from(1),
            &a,
            lda,
            stride_a,
            &b,
            ldb,
            stride_b,
            T::from(0),
            &mut c,
            ldc,
            stride_c,
            count,
        )
    })
}

fn half_format(dtype: DType) -> Option<Half> {
    match dtype {
        DType::F16 => Some(Half::F16),
        DType::BF16 => Some(Half::BF16),
        _ => None,
    }
}

/// Whether the device of `a` multiplies `dtype` as it is.
pub(super) fn has_tensor_cores(a: &DynArray, dtype: DType) -> bool {
    half_format(dtype).is_some_and(|format| format.has_tensor_cores_on(&a.device().context))
}

/// For a `result` whose type [has tensor cores](has_tensor_cores).
pub(super) fn multiply_halves(a: &DynArray, b: &DynArray, result: Dense) -> Result<DynArray> {
    let format = half_format(result.dtype).expect("the caller has checked");
    for_each_call::<u16>(
        a,
        b,
        result,
        |handle, Call { transposes, sizes, factors: [a, b], mut product }| {
            let product = (&mut product.0, product.1, product.2);
            half_products(
                handle,
                format,
                transposes,
                sizes,
                (&a.0, a.1, a.2),
                (&b.0, b.1, b.2),
                product,
            )
        },
    )
}

/// Row-major `C = A · B` is column-major `Cᵀ = Bᵀ · Aᵀ`.
fn for_each_call<T: Pod>(
    a: &DynArray,
    b: &DynArray,
    mut result: Dense,
    multiply: impl Fn(&DnHandle, Call<'_, T>) -> solver::Result<()>,
) -> Result<DynArray> {
    let handle = result.factory.device.solver()?;
    let (batch, &[mut m, n]) =
        result.layout.shape().split_last_chunk().expect("it is a batch of matrices");
    let k = a.shape()[a.dim() - 1];
    let (a, b) = (Matrices::new(a, result.dtype)?, Matrices::new(b, result.dtype)?);
    let strides = [a.strides(batch.len()), b.strides(batch.len())];

    // One call takes as many of the last batch axes as step evenly in both operands.
    let merged = merge_axes(batch, 0..batch.len(), strides.iter().map(|strides| &strides[..]));
    let mut count = merged.last().map_or(1, |last| last.len);
    let [a_step, b_step] =
        strides.each_ref().map(|strides| merged.last().map_or(0, |last| strides[last.axis] as i64));
    let each_call = count;
    let matrix_len = m * n;
    // Stacked rows against one matrix are one tall product.
    let is_stacked = a.transpose == Transpose::No && a_step == m as i64 * i64::from(a.ld);
    if b_step == 0 && is_stacked && i32::try_from(m * count).is_ok() {
        m *= count;
        count = 1;
    }

    let mut c = result.buffer.as_slice_mut().cast::<T>()?;
    DynArray::read([&a.array, &b.array], |[a_bytes, b_bytes]| {
        for first in (0..len_of(batch)).step_by(each_call) {
            let index = unravel(first, batch);
            let [a_offset, b_offset] = strides.each_ref().map(|strides| {
                index
                    .iter()
                    .zip(strides)
                    .map(|(&index, &stride)| index * stride as usize)
                    .sum::<usize>()
            });
            let call = Call {
                transposes: [b.transpose, a.transpose],
                sizes: [n, m, k, count].map(|size| size as i32),
                factors: [
                    (b_bytes.cast::<T>()?.slice(b_offset..)?, b.ld, b_step),
                    (a_bytes.cast::<T>()?.slice(a_offset..)?, a.ld, a_step),
                ],
                product: (c.reborrow().into_slice(first * matrix_len..)?, n as i32, (m * n) as i64),
            };
            multiply(handle, call)?;
        }
        Ok(())
    })?;
    Ok(result.finish())
}
