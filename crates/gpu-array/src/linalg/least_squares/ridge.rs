//! A ridge penalty as more rows of a least-squares problem.

use ndarray::{Array2, ArrayRef2, Axis, s};

use super::Model;
use super::host::{column_norms, download, is_finite, on_cpu, product, scatter_rows, zeros};
use super::reduction::Reduced;
use super::solution::{self, Solution, Tolerance};
use crate::error::Result;
use crate::linalg::MatrixNorm;

/// No coefficient's penalty is taken to be less than the square of this fraction of its column's
/// length. A smaller one would let terms cancel so far that rounding ruins the fit.
const MIN_PENALTY: f64 = 4.0 * f64::EPSILON;

/// The solution of a penalised problem, and the condition number of its matrix.
pub struct Penalised {
    pub solution: Solution,
    pub condition_number: f64,
}

/// Fits `terms`, which start with the intercept's column if there is one, to each of `sides`. The
/// penalty may be zero. It gives `None` if the problem overflows.
pub fn solve(
    terms: &ArrayRef2<f64>,
    sides: &ArrayRef2<f64>,
    model: Model,
    tolerance: Tolerance,
) -> Result<Option<Penalised>> {
    let first = usize::from(model.intercept);
    if model.ridge == 0.0 || terms.nrows() >= terms.ncols() - first {
        return solve_stacked(terms, sides, model, tolerance);
    }

    // The coefficients of a wide problem lie in the span of its rows, so it is solved there.
    let basis = row_space(terms, model)?;
    let narrow = solve_stacked(&product(terms, &basis)?, sides, model, tolerance)?;
    let Some(Penalised { mut solution, condition_number }) = narrow else { return Ok(None) };
    // Outside that span, the penalty alone gives the matrix its singular values.
    let outside = two_norm(terms)?.hypot(model.ridge.sqrt()) / model.ridge.sqrt();
    solution.rank += basis.nrows() - basis.ncols();
    solution.x = product(&basis, &solution.x)?;
    for inverse in &mut solution.inverses {
        *inverse = product(&basis, inverse)?;
    }
    Ok(Some(Penalised { solution, condition_number: condition_number.max(outside) }))
}

/// Adds a row that pulls each penalised coefficient toward zero.
fn solve_stacked(
    terms: &ArrayRef2<f64>,
    sides: &ArrayRef2<f64>,
    model: Model,
    tolerance: Tolerance,
) -> Result<Option<Penalised>> {
    let (m, n) = terms.dim();
    let penalties = if model.ridge > 0.0 { n - usize::from(model.intercept) } else { 0 };
    let mut a = zeros(m + penalties, n)?;
    let mut b = zeros(m + penalties, sides.ncols())?;
    a.slice_mut(s![..m, ..]).assign(terms);
    a.slice_mut(s![m.., n - penalties..]).diag_mut().fill(model.ridge.sqrt());
    b.slice_mut(s![..m, ..]).assign(sides);
    let Some(reduced) = Reduced::new(&on_cpu(&a)?, &on_cpu(&b)?)? else {
        return Ok(None);
    };
    drop(a);

    let solution = solution::solve(&reduced, tolerance)?;
    // The least singular value is the more accurate for being taken as the inverse's largest.
    let condition_number = if solution.rank == n {
        two_norm(&reduced.r)? * two_norm(&solution.inverses[0])?
    } else {
        f64::INFINITY
    };
    Ok(Some(Penalised { solution, condition_number }))
}

/// A column for the intercept, if there is one, and then a basis for the rows of the other terms.
/// The basis is orthonormal, except that it shrinks the terms which [`MIN_PENALTY`] applies to.
fn row_space(terms: &ArrayRef2<f64>, model: Model) -> Result<Array2<f64>> {
    let first = usize::from(model.intercept);
    let a = terms.slice(s![.., first..]);
    let lengths = column_norms(&a);
    let root = model.ridge.sqrt();
    let shrinkage = lengths.mapv(|length| root / root.hypot(MIN_PENALTY * length));

    // With the longest first, reflections keep each term's error in proportion to its own length.
    let mut order: Vec<_> = (0..a.ncols() as i64).collect();
    order.sort_by(|&i, &j| lengths[j as usize].total_cmp(&lengths[i as usize]));
    let mut sorted = zeros(a.ncols(), a.nrows())?;
    for (mut row, &term) in sorted.rows_mut().into_iter().zip(&order) {
        row.scaled_add(shrinkage[term as usize], &a.column(term as usize));
    }
    let q = scatter_rows(&download(&on_cpu(&sorted)?.qr()?.0)?, &order)?;

    let mut basis = zeros(terms.ncols(), first + a.nrows())?;
    basis.slice_mut(s![..first, ..first]).fill(1.0);
    basis.slice_mut(s![first.., first..]).assign(&(q * shrinkage.insert_axis(Axis(1))));
    Ok(basis)
}

/// It is infinite if the matrix has overflowed.
fn two_norm(matrix: &ArrayRef2<f64>) -> Result<f64> {
    if !is_finite(matrix) {
        return Ok(f64::INFINITY);
    }
    on_cpu(matrix)?.matrix_norm(MatrixNorm::Two)?.item()
}
