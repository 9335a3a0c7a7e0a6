//! Singular values and symmetric eigenvalues by one-sided Jacobi rotations, in `f64`.

use super::{Matrix, Real, factorize, form_q};

const MAX_SWEEPS: usize = 60;

/// The descending values as a column, U and V, of a matrix no wider than tall. U has the shape of
/// `a`, or is square if it is `full`.
pub fn svd<T: Real>(a: &Matrix<T>, full: bool) -> [Matrix<T>; 3] {
    decompose(Matrix::from_fn((a.rows, a.columns), |i, j| a.column(j)[i].widen()), full)
        .map(|x| Matrix::from_fn((x.rows, x.columns), |i, j| T::narrow(x.column(j)[i])))
}

/// The ascending values as a column, and the vectors, from the lower triangle of `a`.
pub fn eigen<T: Real>(a: &Matrix<T>) -> [Matrix<T>; 2] {
    let n = a.rows;
    let element = |i: usize, j: usize| a.column(i.min(j))[i.max(j)].widen();
    // Beyond every Gershgorin disc, so that shift − A has its eigenvalues as its singular values.
    let radius = |j| (0..n).map(|i| element(i, j).abs()).sum::<f64>();
    let shift = (0..n).map(radius).fold(0.0, f64::max);
    let shifted = Matrix::from_fn((n, n), |i, j| f64::from(i == j) * shift - element(i, j));
    let [values, _, vectors] = decompose(shifted, false);
    [
        Matrix::from_fn((n, 1), |i, _| T::narrow(shift - values.column(0)[i])),
        Matrix::from_fn((n, n), |i, j| T::narrow(vectors.column(j)[i])),
    ]
}

fn decompose(mut a: Matrix<f64>, full: bool) -> [Matrix<f64>; 3] {
    let (m, n) = (a.rows, a.columns);
    let mut v = Matrix::from_fn((n, n), |i, j| f64::from(i == j));
    for _ in 0..MAX_SWEEPS {
        let pairs = (0..n).flat_map(|q| (0..q).map(move |p| [p, q]));
        if pairs.filter(|&pair| orthogonalize(&mut a, &mut v, pair)).count() == 0 {
            break;
        }
    }
    let norms: Vec<_> = (0..n).map(|j| dot(a.column(j), a.column(j)).sqrt()).collect();
    let mut order: Vec<_> = (0..n).collect();
    order.sort_by(|&p, &q| norms[q].total_cmp(&norms[p]));

    // The QR of orthogonal columns normalises them, and completes the basis where they are zero.
    let mut factors = Matrix::from_fn((m, n), |i, j| a.column(order[j])[i]);
    let taus = factorize(&mut factors);
    let shape = (m, if full { m } else { n });
    let padded = Matrix::from_fn(shape, |i, j| if j < n { factors.column(j)[i] } else { 0.0 });
    [
        Matrix::from_fn((n, 1), |i, _| norms[order[i]]),
        form_q(&padded, &taus),
        Matrix::from_fn((n, n), |i, j| v.column(order[j])[i] * factors.column(j)[j].signum()),
    ]
}

/// Rotates two columns of both matrices so that those of `a` are orthogonal, if they were not.
fn orthogonalize(a: &mut Matrix<f64>, v: &mut Matrix<f64>, [p, q]: [usize; 2]) -> bool {
    let [pp, qq, pq] = [[p, p], [q, q], [p, q]].map(|[i, j]| dot(a.column(i), a.column(j)));
    if pq.abs() <= 2.0 * f64::EPSILON * (pp.sqrt() * qq.sqrt()) || pp.min(qq) < f64::TINY {
        return false;
    }
    let cotangent = (qq - pp) / (2.0 * pq);
    let tangent = cotangent.signum() / (cotangent.abs() + cotangent.hypot(1.0));
    let cosine = 1.0 / tangent.hypot(1.0);
    for matrix in [a, v] {
        for i in 0..matrix.rows {
            let (x, y) = (matrix.column(p)[i], matrix.column(q)[i]);
            matrix.column_mut(p)[i] = cosine * (x - tangent * y);
            matrix.column_mut(q)[i] = cosine * (y + tangent * x);
        }
    }
    true
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}
