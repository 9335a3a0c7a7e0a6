//! Batches of row-major matrices as the BLAS takes them.

use crate::DType;
use crate::core::{Dense, DynArray};
use crate::error::Result;
use crate::layout::{Strides, broadcast_strides, len_of, merge_axes, unravel};
use crate::solver::{Real, Transpose, gemm_strided_batched};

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
        let leading = |(count, ld): (usize, isize), (len, step): (usize, isize)| {
            let ld = if count == 1 { len as isize } else { ld };
            i32::try_from(ld).ok().filter(|_| (step == 1 || len == 1) && ld >= len as isize)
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

/// Row-major `C = A · B` is column-major `Cᵀ = Bᵀ · Aᵀ`.
pub(super) fn multiply<T: Real>(a: &DynArray, b: &DynArray, mut result: Dense) -> Result<DynArray> {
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
    let (each_call, matrix_len) = (count, m * n);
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
            gemm_strided_batched(
                handle,
                b.transpose,
                a.transpose,
                n as i32,
                m as i32,
                k as i32,
                T::from(1),
                &b_bytes.cast::<T>()?.slice(b_offset..)?,
                b.ld,
                b_step,
                &a_bytes.cast::<T>()?.slice(a_offset..)?,
                a.ld,
                a_step,
                T::from(0),
                &mut c.reborrow().into_slice(first * matrix_len..)?,
                n as i32,
                (m * n) as i64,
                count as i32,
            )?;
        }
        Ok(())
    })?;
    Ok(result.finish())
}
