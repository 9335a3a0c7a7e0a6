//! The LU and Cholesky factorisations, in LAPACK's representation. Each returns `info`.

use super::matrix::add_multiple;
use super::{Matrix, Real};

/// `getf2`: overwrites `a` with its factors, and also returns the one-based pivots.
pub fn lu<T: Real>(a: &mut Matrix<T>) -> (Vec<i32>, i32) {
    let mut pivots = Vec::new();
    let mut info = 0;
    for k in 0..a.rows.min(a.columns) {
        let size = |i: usize| a.column(k)[i].widen().abs();
        let row = (k..a.rows).fold(k, |best, i| if size(i) > size(best) { i } else { best });
        pivots.push(row as i32 + 1);
        (0..a.columns).for_each(|j| a.column_mut(j).swap(k, row));
        let pivot = a.column(k)[k];
        if pivot != T::ZERO {
            a.column_mut(k)[k + 1..].iter_mut().for_each(|x| *x = *x / pivot);
        } else if info == 0 {
            info = k as i32 + 1;
        }
        let multipliers = a.column(k)[k + 1..].to_vec();
        for j in k + 1..a.columns {
            let top = a.column(j)[k];
            add_multiple(&mut a.column_mut(j)[k + 1..], -top, &multipliers);
        }
    }
    (pivots, info)
}

/// `potf2` on the lower triangle. NVIDIA promises nothing about NaN, so it passes unreported.
pub fn cholesky<T: Real>(a: &mut Matrix<T>) -> i32 {
    for k in 0..a.rows {
        let pivot = a.column(k)[k];
        if pivot <= T::ZERO {
            return k as i32 + 1;
        }
        let root = T::narrow(pivot.widen().sqrt());
        a.column_mut(k)[k..].iter_mut().for_each(|x| *x = *x / root);
        let column = a.column(k).to_vec();
        for j in k + 1..a.rows {
            add_multiple(&mut a.column_mut(j)[j..], -column[j], &column[j..]);
        }
    }
    0
}
