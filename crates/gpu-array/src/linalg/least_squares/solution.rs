//! The rank and the solution of a reduced problem.
//!
//! The rank is that of the matrix with its columns scaled to length 1, so it does not depend on
//! their units. A triangle that is clearly nonsingular is solved by substitution, a
//! well-conditioned wide matrix by [`wide`], and any other by [`ScaledSvd`].

use ndarray::{Array1, Array2};

use super::host::{column_norms, copy, divide_rows, identity, is_finite, norm, substitute};
use super::reduction::Reduced;
use super::scaled_svd::ScaledSvd;
use super::wide;
use crate::DType;
use crate::error::{ArrOgpuErr, Result};
use crate::linalg::Triangle;
use crate::linalg::batch::default_cutoff;

/// What counts as zero.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// The precision of the data.
    pub epsilon: f64,
    /// The fraction of the largest singular value up to which another may be only rounding error.
    pub rounding: f64,
    /// The caller's choice of cut-off, in place of `rounding`.
    pub rtol: Option<f64>,
}

impl Tolerance {
    /// For a matrix of `m` rows and `n` columns, before its reduction.
    pub fn new(epsilon: f64, m: f64, n: f64) -> Self {
        Self { epsilon, rounding: default_cutoff(epsilon, m, n), rtol: None }
    }

    pub fn cutoff(self) -> f64 {
        self.rtol.unwrap_or(self.rounding)
    }
}

pub struct Solution {
    /// A column for each right-hand side.
    pub x: Array2<f64>,
    pub rank: usize,
    /// Generalised inverses `f` of the matrix `a`, each up to a rotation of its columns, so that a
    /// solution is `f · fᵀ · aᵀ · b`. The first has `rank` columns.
    pub inverses: Vec<Array2<f64>>,
    /// For each right-hand side, the index of the inverse that gave its solution.
    pub chosen: Vec<usize>,
}

impl Solution {
    /// The solution that one inverse gave for every right-hand side.
    pub fn new(x: Array2<f64>, inverse: Array2<f64>) -> Self {
        Self { chosen: vec![0; x.ncols()], rank: inverse.ncols(), inverses: vec![inverse], x }
    }

    /// Takes the columns `sides` of `x`, which `inverse` gave, in place of its own.
    pub fn replace(&mut self, sides: &[usize], x: &Array2<f64>, inverse: Array2<f64>) {
        for &side in sides {
            self.x.column_mut(side).assign(&x.column(side));
            self.chosen[side] = self.inverses.len();
        }
        self.inverses.push(inverse);
    }
}

pub fn solve(problem: &Reduced, tolerance: Tolerance) -> Result<Solution> {
    let overflow =
        || ArrOgpuErr::Overflow { operation: "lstsq", matrix: Vec::new(), dtype: DType::F64 };
    let scales = column_norms(&problem.r);
    if !scales.iter().all(|scale| scale.is_finite()) {
        return Err(overflow());
    }
    let solution = if_in_range(solve_scaled(problem, scales, tolerance))?;
    solution.filter(|solution| is_finite(&solution.x)).ok_or_else(overflow)
}

/// The inputs are finite, so these errors mean that a step overflowed or underflowed.
pub fn if_in_range<T>(result: Result<T>) -> Result<Option<T>> {
    use ArrOgpuErr::{NotFinite, Overflow, Singular};
    match result {
        Err(Overflow { .. } | NotFinite { .. } | Singular { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn solve_scaled(problem: &Reduced, scales: Array1<f64>, tolerance: Tolerance) -> Result<Solution> {
    let Reduced { r, c, .. } = problem;
    if (1..r.ncols()).contains(&r.nrows())
        && let Some(solution) = if_in_range(wide::solve(problem, &scales, tolerance))?.flatten()
    {
        return Ok(solution);
    }
    let scaled = divide_rows(copy(r)?.reversed_axes(), &scales).reversed_axes();
    if r.is_square()
        && let Some(inverse) = inverse_if_full_rank(&scaled, tolerance.cutoff())?
    {
        let x = substitute(r, c, Triangle::Upper)?;
        return Ok(Solution::new(x, divide_rows(inverse, &scales)));
    }

    ScaledSvd::new(problem, scaled, scales, tolerance)?.solve()
}

/// The inverse of a triangle, if it proves full rank. It costs a small part of what an SVD does.
fn inverse_if_full_rank(scaled: &Array2<f64>, cutoff: f64) -> Result<Option<Array2<f64>>> {
    let n = scaled.ncols();
    let inverse = if_in_range(substitute(scaled, &identity(n)?, Triangle::Upper))?;
    Ok(inverse.filter(|inverse| norm(inverse) * (n as f64).sqrt() * cutoff < 1.0))
}
