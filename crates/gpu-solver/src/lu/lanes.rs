//! LU of many small matrices, one in each SIMD lane. Their columns are too short to vectorise, and
//! this way pivoting is a comparison and a selection, with no branch to mispredict.
//!
//! A group is one column-major matrix whose elements are vectors.

use super::cpu::mark_not_finite;
use crate::cpu::batch::{self, Cost};
use crate::cpu::{MatMut, Scalar, host, host_mut};
use crate::driver::internal::simd::{Select, Simd, SimdBase, SimdFloat, dispatch, prefetch};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{NOT_FINITE, Transpose};

/// The largest order. Beyond it a group leaves the L1 cache, and columns fill vectors.
pub const MAX_ORDER: usize = 16;
/// The matrices that a thread takes at a time. Every vector's length divides it.
const CHUNK_LEN: usize = 64;

pub fn is_suitable<D>(a: &Strided<D>) -> bool {
    a.rows == a.columns && a.rows <= MAX_ORDER && a.count >= 4
}

pub fn factor_all<T: Scalar>(a: MatrixMut<'_, T>, pivots: &mut [i32], info: &mut [i32]) {
    let cost = Cost::cubic(&a, 1);
    let strides = BatchStrides::of(&a, Transpose::No);
    let n = a.rows;
    let chunks = host_mut(a.data)
        .chunks_mut(CHUNK_LEN * strides.matrix)
        .zip(pivots.chunks_mut(CHUNK_LEN * n));
    batch::for_each(
        cost.in_groups(CHUNK_LEN),
        chunks.zip(info.chunks_mut(CHUNK_LEN)),
        |((a, pivots), info)| {
            dispatch!(narrow simd => factor_chunk(simd, n, (a, strides), pivots, info));
        },
    );
}

pub fn solve_all<T: Scalar>(
    a: &Matrix<'_, T>,
    transpose: Transpose,
    b: MatrixMut<'_, T>,
    info: &mut [i32],
) {
    let shape = b.shape();
    let a_strides = BatchStrides::of(a, transpose);
    let b_strides = BatchStrides::of(&b, Transpose::No);
    let chunks =
        host_mut(b.data).chunks_mut(CHUNK_LEN * b_strides.matrix).zip(info.chunks_mut(CHUNK_LEN));
    batch::for_each(
        Cost::cubic(a, 1).in_groups(CHUNK_LEN),
        chunks.enumerate(),
        |(chunk, (b, info))| {
            let a = &host(&a.data)[chunk * CHUNK_LEN * a_strides.matrix..];
            dispatch!(narrow simd => solve_chunk(simd, shape, (a, a_strides), (b, b_strides), info));
        },
    );
}

/// The strides of a batch's rows, columns and matrices.
#[derive(Clone, Copy)]
struct BatchStrides {
    row: usize,
    column: usize,
    matrix: usize,
}

impl BatchStrides {
    fn of<D>(a: &Strided<D>, transpose: Transpose) -> Self {
        let (row, column) = transpose.stored(1, a.ld);
        Self { row, column, matrix: a.stride }
    }

    /// Interleaves the matrices `matrices` of `data` into `group`, whose columns have `n` rows.
    #[inline(always)]
    fn gather<S: Simd, V: SimdBase<S>>(
        self,
        simd: S,
        data: &[V::Element],
        matrices: std::ops::Range<usize>,
        n: usize,
        group: &mut [V],
    ) {
        // Spare lanes repeat the last matrix.
        let starts: [usize; 16] =
            std::array::from_fn(|lane| (matrices.start + lane).min(matrices.end - 1) * self.matrix);
        let columns = group.len() / n;
        assert!(starts[V::LEN - 1] + (n - 1) * self.row + (columns - 1) * self.column < data.len());
        for (j, column) in group.chunks_exact_mut(n).enumerate() {
            for (i, element) in column.iter_mut().enumerate() {
                let offset = i * self.row + j * self.column;
                *element = V::from_fn(
                    simd,
                    // SAFETY: the last lane's last element is the furthest, and is within `data`.
                    #[inline(always)]
                    |lane| unsafe { *data.get_unchecked(offset + starts[lane]) },
                );
            }
        }
        // Reading across the matrices hides the pattern from the processor's own prefetcher.
        let next = data.as_ptr().wrapping_add(matrices.end * self.matrix);
        for offset in (0..group.len() * V::LEN).step_by(64 / size_of::<V::Element>()) {
            prefetch(next.wrapping_add(offset));
        }
    }

    /// The inverse of [`gather`](Self::gather), for matrices that are not transposed.
    #[inline(always)]
    fn scatter<S: Simd, V: SimdBase<S>>(
        self,
        group: &[V],
        n: usize,
        matrices: std::ops::Range<usize>,
        data: &mut [V::Element],
    ) {
        for (lane, member) in matrices.enumerate().take(V::LEN) {
            for (j, column) in group.chunks_exact(n).enumerate() {
                let to = &mut data[member * self.matrix + j * self.column..];
                to.iter_mut().zip(column).for_each(|(to, element)| *to = element.as_slice()[lane]);
            }
        }
    }
}

#[inline(always)]
fn factor_chunk<S: Simd, T: Scalar>(
    simd: S,
    n: usize,
    (a, strides): (&mut [T], BatchStrides),
    pivots: &mut [i32],
    info: &mut [i32],
) {
    let zero = <T::Native<S>>::splat(simd, T::ZERO);
    let lanes = <T::Native<S>>::LEN;
    let mut group = vec![zero; n * n];
    let mut rows = [zero; MAX_ORDER];
    for (index, (pivots, info)) in
        pivots.chunks_mut(lanes * n).zip(info.chunks_mut(lanes)).enumerate()
    {
        let matrices = index * lanes..index * lanes + info.len();
        strides.gather(simd, a, matrices.clone(), n, &mut group);
        let finite_check = zero_if_finite::<S, T>(simd, &group, n);
        let status = eliminate::<S, T>(simd, &mut group, &mut rows[..n], true);
        strides.scatter(&group, n, matrices.clone(), a);
        for (lane, (pivots, info)) in pivots.chunks_mut(n).zip(info).enumerate() {
            if finite_check[lane] != T::ZERO {
                let matrix = &mut a[(matrices.start + lane) * strides.matrix..];
                *info = mark_not_finite(MatMut::new(matrix, (n, n), strides.column), pivots);
                continue;
            }
            *info = status[lane].widen() as i32;
            pivots
                .iter_mut()
                .zip(&rows)
                .for_each(|(pivot, row)| *pivot = row[lane].widen() as i32 + 1);
        }
    }
}

#[inline(always)]
fn solve_chunk<S: Simd, T: Scalar>(
    simd: S,
    (n, nrhs): (usize, usize),
    (a, a_strides): (&[T], BatchStrides),
    (b, b_strides): (&mut [T], BatchStrides),
    info: &mut [i32],
) {
    let zero = <T::Native<S>>::splat(simd, T::ZERO);
    let lanes = <T::Native<S>>::LEN;
    let mut group = vec![zero; n * (n + nrhs)];
    let mut rows = [zero; MAX_ORDER];
    for (index, info) in info.chunks_mut(lanes).enumerate() {
        let matrices = index * lanes..index * lanes + info.len();
        a_strides.gather(simd, a, matrices.clone(), n, &mut group[..n * n]);
        b_strides.gather(simd, b, matrices.clone(), n, &mut group[n * n..]);
        let finite_check = zero_if_finite::<S, T>(simd, &group, n);
        let status = eliminate::<S, T>(simd, &mut group, &mut rows[..n], false);
        let (upper, solutions) = group.split_at_mut(n * n);
        for x in solutions.chunks_exact_mut(n) {
            for (k, column) in upper.chunks_exact(n).enumerate().rev() {
                let known = x[k] / column[k];
                x[k] = known;
                for (x, &factor) in x[..k].iter_mut().zip(column) {
                    *x = (-known).mul_add(factor, *x);
                }
            }
        }
        b_strides.scatter(solutions, n, matrices, b);
        for (lane, info) in info.iter_mut().enumerate() {
            *info = if finite_check[lane] == T::ZERO {
                status[lane].widen() as i32
            } else {
                NOT_FINITE
            };
        }
    }
}

/// Zero in each lane whose matrix is finite, since only such a number times zero is zero.
#[inline(always)]
fn zero_if_finite<S: Simd, T: Scalar>(simd: S, group: &[T::Native<S>], n: usize) -> T::Native<S> {
    let zero = <T::Native<S>>::splat(simd, T::ZERO);
    let mut finite_check = zero;
    for column in group.chunks_exact(n) {
        let mut column_sum = zero;
        for element in column {
            column_sum = element.mul_add(zero, column_sum);
        }
        finite_check += column_sum;
    }
    finite_check
}

/// Eliminates below the diagonal of a group with as many rows as `rows` has elements, and leaves the
/// pivots' rows there. It gives each lane's `info`. `L` is in order only if `keep_lower` is set.
#[inline(always)]
fn eliminate<S: Simd, T: Scalar>(
    simd: S,
    group: &mut [T::Native<S>],
    rows: &mut [T::Native<S>],
    keep_lower: bool,
) -> T::Native<S> {
    let n = rows.len();
    let (zero, one) = (<T::Native<S>>::splat(simd, T::ZERO), <T::Native<S>>::splat(simd, T::ONE));
    let mut status = zero;
    let mut chosen = [zero.simd_eq(one); MAX_ORDER];
    for k in 0..n {
        let (done, rest) = group.split_at_mut(k * n);
        let (current, later) = rest.split_at_mut(n);
        let own_row = <T::Native<S>>::splat(simd, T::from(k as u8));
        let mut row = own_row;
        let mut pivot = current[k];
        let mut candidate_row = own_row;
        for &candidate in &current[k + 1..] {
            let larger = candidate.abs().simd_gt(pivot.abs());
            candidate_row += one;
            (row, pivot) = (larger.select(candidate_row, row), larger.select(candidate, pivot));
        }
        rows[k] = row;
        let singular = pivot.simd_eq(zero);
        status = status.simd_eq(zero).select(singular.select(own_row + one, zero), status);

        let divisor = singular.select(one, pivot);
        let displaced = std::mem::replace(&mut current[k], pivot);
        let (multipliers, chosen) = (&mut current[k + 1..], &mut chosen[k + 1..n]);
        candidate_row = own_row;
        for (multiplier, chosen) in multipliers.iter_mut().zip(chosen.iter_mut()) {
            candidate_row += one;
            *chosen = row.simd_eq(candidate_row);
            *multiplier = chosen.select(displaced, *multiplier) / divisor;
        }
        for column in later.chunks_exact_mut(n) {
            let (head, below) = column.split_at_mut(k + 1);
            let displaced = head[k];
            let mut top = displaced;
            for (&element, chosen) in below.iter().zip(chosen.iter()) {
                top = chosen.select(element, top);
            }
            head[k] = top;
            for ((element, chosen), &multiplier) in
                below.iter_mut().zip(chosen.iter()).zip(multipliers.iter())
            {
                *element = (-top).mul_add(multiplier, chosen.select(displaced, *element));
            }
        }
        for column in done.chunks_exact_mut(n).take(if keep_lower { k } else { 0 }) {
            let (head, below) = column.split_at_mut(k + 1);
            for (element, chosen) in below.iter_mut().zip(chosen.iter()) {
                (head[k], *element) =
                    (chosen.select(*element, head[k]), chosen.select(head[k], *element));
            }
        }
    }
    status
}
