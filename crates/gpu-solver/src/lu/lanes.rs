//! LU of many small matrices, one in each SIMD lane. Their columns are too short to vectorise, and
//! this way pivoting is a comparison and a selection, with no branch to mispredict.
//!
//! A group is one column-major matrix whose elements are vectors.

use super::cpu::reject;
use crate::cpu::batch::{self, Cost};
use crate::cpu::{MatMut, Scalar, host, host_mut};
use crate::driver::cpu::simd::{Select, Simd, SimdBase, SimdFloat, dispatch, prefetch};
use crate::matrix::{Matrix, MatrixMut, Strided};
use crate::{NOT_FINITE, Transpose};

/// The largest order. Beyond it a group leaves the nearest cache, and columns fill vectors.
pub const LARGEST: usize = 16;
/// The matrices that a thread takes at a time. Every vector's length divides it.
const RUN: usize = 64;

pub fn suits<D>(a: &Strided<D>) -> bool {
    a.rows == a.columns && a.rows <= LARGEST && a.count >= 4
}

pub fn factor_all<T: Scalar>(a: MatrixMut<'_, T>, pivots: &mut [i32], info: &mut [i32]) {
    let (cost, place, n) = (Cost::cubic(&a, 1), Place::of(&a, Transpose::No), a.rows);
    let runs = host_mut(a.data).chunks_mut(RUN * place.matrix).zip(pivots.chunks_mut(RUN * n));
    batch::for_each(cost.in_groups(RUN), runs.zip(info.chunks_mut(RUN)), |((a, pivots), info)| {
        dispatch!(narrow simd => factor_run(simd, n, (a, place), pivots, info));
    });
}

pub fn solve_all<T: Scalar>(
    a: &Matrix<'_, T>,
    transpose: Transpose,
    b: MatrixMut<'_, T>,
    info: &mut [i32],
) {
    let (shape, a_place, b_place) =
        (b.shape(), Place::of(a, transpose), Place::of(&b, Transpose::No));
    let runs = host_mut(b.data).chunks_mut(RUN * b_place.matrix).zip(info.chunks_mut(RUN));
    batch::for_each(Cost::cubic(a, 1).in_groups(RUN), runs.enumerate(), |(run, (b, info))| {
        let a = &host(&a.data)[run * RUN * a_place.matrix..];
        dispatch!(narrow simd => solve_run(simd, shape, (a, a_place), (b, b_place), info));
    });
}

/// The steps between a batch's rows, columns and matrices.
#[derive(Clone, Copy)]
struct Place {
    row: usize,
    column: usize,
    matrix: usize,
}

impl Place {
    fn of<D>(a: &Strided<D>, transpose: Transpose) -> Self {
        let (row, column) = transpose.stored(1, a.ld);
        Self { row, column, matrix: a.stride }
    }

    /// Interleaves the matrices `members` of `data` into `group`, whose columns have `n` rows.
    #[inline(always)]
    fn gather<S: Simd, V: SimdBase<S>>(
        self,
        simd: S,
        data: &[V::Element],
        members: std::ops::Range<usize>,
        n: usize,
        group: &mut [V],
    ) {
        // Spare lanes repeat the last matrix.
        let starts: [usize; 16] =
            std::array::from_fn(|lane| (members.start + lane).min(members.end - 1) * self.matrix);
        let columns = group.len() / n;
        assert!(starts[V::LEN - 1] + (n - 1) * self.row + (columns - 1) * self.column < data.len());
        for (j, column) in group.chunks_exact_mut(n).enumerate() {
            for (i, element) in column.iter_mut().enumerate() {
                let place = i * self.row + j * self.column;
                *element = V::from_fn(
                    simd,
                    // SAFETY: the last lane's last element is the furthest, and is within `data`.
                    #[inline(always)]
                    |lane| unsafe { *data.get_unchecked(place + starts[lane]) },
                );
            }
        }
        // Reading across the matrices hides the pattern from the processor's own prefetcher.
        let next = data.as_ptr().wrapping_add(members.end * self.matrix);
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
        members: std::ops::Range<usize>,
        data: &mut [V::Element],
    ) {
        for (lane, member) in members.enumerate().take(V::LEN) {
            for (j, column) in group.chunks_exact(n).enumerate() {
                let to = &mut data[member * self.matrix + j * self.column..];
                to.iter_mut().zip(column).for_each(|(to, element)| *to = element.as_slice()[lane]);
            }
        }
    }
}

#[inline(always)]
fn factor_run<S: Simd, T: Scalar>(
    simd: S,
    n: usize,
    (a, place): (&mut [T], Place),
    pivots: &mut [i32],
    info: &mut [i32],
) {
    let (zero, lanes) = (<T::Native<S>>::splat(simd, T::ZERO), <T::Native<S>>::LEN);
    let (mut group, mut rows) = (vec![zero; n * n], [zero; LARGEST]);
    for (index, (pivots, info)) in
        pivots.chunks_mut(lanes * n).zip(info.chunks_mut(lanes)).enumerate()
    {
        let members = index * lanes..index * lanes + info.len();
        place.gather(simd, a, members.clone(), n, &mut group);
        let probe = zero_if_finite::<S, T>(simd, &group, n);
        let status = eliminate::<S, T>(simd, &mut group, &mut rows[..n], true);
        place.scatter(&group, n, members.clone(), a);
        for (lane, (pivots, info)) in pivots.chunks_mut(n).zip(info).enumerate() {
            if probe[lane] != T::ZERO {
                let matrix = &mut a[(members.start + lane) * place.matrix..];
                *info = reject(MatMut::new(matrix, (n, n), place.column), pivots);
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
fn solve_run<S: Simd, T: Scalar>(
    simd: S,
    (n, nrhs): (usize, usize),
    (a, a_place): (&[T], Place),
    (b, b_place): (&mut [T], Place),
    info: &mut [i32],
) {
    let (zero, lanes) = (<T::Native<S>>::splat(simd, T::ZERO), <T::Native<S>>::LEN);
    let (mut group, mut rows) = (vec![zero; n * (n + nrhs)], [zero; LARGEST]);
    for (index, info) in info.chunks_mut(lanes).enumerate() {
        let members = index * lanes..index * lanes + info.len();
        a_place.gather(simd, a, members.clone(), n, &mut group[..n * n]);
        b_place.gather(simd, b, members.clone(), n, &mut group[n * n..]);
        let probe = zero_if_finite::<S, T>(simd, &group, n);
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
        b_place.scatter(solutions, n, members, b);
        for (lane, info) in info.iter_mut().enumerate() {
            *info = if probe[lane] == T::ZERO { status[lane].widen() as i32 } else { NOT_FINITE };
        }
    }
}

/// Zero in each lane whose matrix is finite, since only such a number times zero is zero.
#[inline(always)]
fn zero_if_finite<S: Simd, T: Scalar>(simd: S, group: &[T::Native<S>], n: usize) -> T::Native<S> {
    let zero = <T::Native<S>>::splat(simd, T::ZERO);
    let mut probe = zero;
    for column in group.chunks_exact(n) {
        let mut own = zero;
        for element in column {
            own = element.mul_add(zero, own);
        }
        probe += own;
    }
    probe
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
    let (mut status, mut chosen) = (zero, [zero.simd_eq(one); LARGEST]);
    for k in 0..n {
        let (done, rest) = group.split_at_mut(k * n);
        let (current, later) = rest.split_at_mut(n);
        let own_row = <T::Native<S>>::splat(simd, T::from(k as u8));
        let (mut row, mut pivot, mut candidate_row) = (own_row, current[k], own_row);
        for &candidate in &current[k + 1..] {
            let larger = candidate.abs().simd_gt(pivot.abs());
            candidate_row += one;
            (row, pivot) = (larger.select(candidate_row, row), larger.select(candidate, pivot));
        }
        rows[k] = row;
        let singular = pivot.simd_eq(zero);
        status = status.simd_eq(zero).select(singular.select(own_row + one, zero), status);

        let (divisor, displaced) =
            (singular.select(one, pivot), std::mem::replace(&mut current[k], pivot));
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
