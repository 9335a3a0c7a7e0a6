//! The solution of a problem whose columns may be dependent, by the SVD of the matrix with unit
//! columns.
//!
//! Where the rank is less than the number of columns, each right-hand side has two candidates:
//!
//! - The truncated SVD of the scaled matrix. Its terms cancel least, so rounding harms its fit least.
//! - The solution of minimum norm in the columns' own units, which is NumPy's. It favours the largest
//!   columns, and if those are nearly parallel it cancels them so far that rounding ruins the fit.
//!
//! The second is chosen wherever it fits as well as the first.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::host::{copy, divide_rows, download, norm, on_cpu, product, residual, residual_norms};
use super::min_norm::Dependencies;
use super::reduction::Reduced;
use super::solution::{Solution, Tolerance, if_in_range};
use crate::error::Result;
use crate::linalg::batch::default_cutoff;

/// The minimum-norm solution may have this many times the rounding error of the truncated SVD.
const ROUNDING_GROWTH: f64 = 4.0;
/// The minimum-norm solution may add this fraction to the residual.
const RESIDUAL_SHARE: f64 = 1e-3;
/// The minimum-norm solution may have a residual of this many ε of the fitted values, whatever the
/// columns are.
pub const RESIDUAL_EPSILONS: f64 = 32.0;
/// If the singular values have a gap at the rank, the minimum norm is well determined. Then
/// cancellation may cost its solution this many ε of the fitted values.
const CANCELLED_EPSILONS: f64 = 1024.0;
/// A minimum norm that exceeds the other candidate's by more than this factor was computed wrongly.
const NORM_SLACK: f64 = 1.01;

/// Singular values below the cut-off are used only to make the residual this many times smaller.
const GAIN: f64 = 2.0;
/// A singular value this many times smaller than the one before it may be an exact dependency.
const GAP: f64 = 1000.0;

/// The SVD of a problem's matrix, with each column divided by its element of `scales`.
pub struct ScaledSvd<'a> {
    problem: &'a Reduced,
    tolerance: Tolerance,
    scales: Array1<f64>,
    u: Array2<f64>,
    values: Array1<f64>,
    v: Array2<f64>,
    rank: usize,
    /// `uᵀ · c`.
    projections: Array2<f64>,
}

impl<'a> ScaledSvd<'a> {
    pub fn new(
        problem: &'a Reduced,
        scaled: Array2<f64>,
        scales: Array1<f64>,
        tolerance: Tolerance,
    ) -> Result<Self> {
        let (u, s, vh) = on_cpu(&scaled)?.svd()?;
        drop(scaled);
        let values = Array1::from(s.to_vec()?);
        let u = download(&u)?;
        Ok(Self {
            problem,
            tolerance,
            scales,
            rank: count_above(&values, tolerance.cutoff()),
            projections: product(&u.t(), &problem.c)?,
            u,
            values,
            v: download(&vh)?.reversed_axes(),
        })
    }

    pub fn solve(&self) -> Result<Solution> {
        let mut solution = Solution::new(self.solution(self.rank)?, self.inverse(self.rank)?);
        if (1..self.scales.len()).contains(&self.rank) {
            if_in_range(self.prefer_min_norm(&mut solution))?;
            self.use_values_below_cutoff(&mut solution)?;
        }
        Ok(solution)
    }

    /// The coordinates along the first `count` right vectors that give these `projections`.
    fn coordinates(&self, projections: &ArrayRef2<f64>, count: usize) -> Result<Array2<f64>> {
        let values = self.values.slice(s![..count, ndarray::NewAxis]);
        Ok(copy(&projections.slice(s![..count, ..]))? / values)
    }

    /// The solution from the first `count` singular values.
    fn solution(&self, count: usize) -> Result<Array2<f64>> {
        let v = self.v.slice(s![.., ..count]);
        self.solve_and_correct(count, |y| Ok(divide_rows(product(&v, y)?, &self.scales)))
    }

    /// `to_solution` takes coordinates along the first `count` right vectors. One step of refinement
    /// makes up for its errors and for those of the SVD.
    fn solve_and_correct(
        &self,
        count: usize,
        to_solution: impl Fn(&Array2<f64>) -> Result<Array2<f64>>,
    ) -> Result<Array2<f64>> {
        let Reduced { r, c, .. } = self.problem;
        let x = to_solution(&self.coordinates(&self.projections, count)?)?;
        let residual_projections = product(&self.u.t(), &residual(r, &x, c)?)?;
        Ok(x + to_solution(&self.coordinates(&residual_projections, count)?)?)
    }

    fn inverse(&self, count: usize) -> Result<Array2<f64>> {
        let scaled = copy(&self.v.slice(s![.., ..count]))? / self.values.slice(s![..count]);
        Ok(divide_rows(scaled, &self.scales))
    }

    /// For one right-hand side, the fit that the first `count` singular values should give.
    fn predicted_fit(&self, side: usize, count: usize) -> Fit {
        let (used, unused) = self.projections.column(side).split_at(Axis(0), count);
        let coordinates = &used / &self.values.slice(s![..count]);
        let residual = norm(unused).hypot(self.problem.rest[side]);
        Fit { residual, term_norm: norm(&coordinates) }
    }

    /// The fit that each column of `x` does give.
    fn measured_fits(&self, x: &Array2<f64>) -> Result<Vec<Fit>> {
        let Reduced { r, c, rest } = self.problem;
        let residuals = residual_norms(r, x, c, rest)?;
        let term_norms = x.columns().into_iter().map(|x| norm(&(&x * &self.scales)));
        let fit = |(residual, term_norm)| Fit { residual, term_norm };
        Ok(residuals.into_iter().zip(term_norms).map(fit).collect())
    }

    /// Replaces each solution by that of minimum norm, if it fits as well.
    fn prefer_min_norm(&self, solution: &mut Solution) -> Result<()> {
        let (m, n) = self.problem.r.dim();
        let values = self.values.slice(s![..self.rank]);
        // A matrix whose rows are all independent is wide, and so was not rounded by a reduction.
        let rounding_error = if self.rank == m {
            default_cutoff(f64::EPSILON, m as f64, n as f64)
        } else {
            self.tolerance.rounding
        };
        let errors = rounding_error.min(self.tolerance.cutoff()) / 2.0 / &values;
        let dependencies = Dependencies::new(&self.v.slice(s![.., ..self.rank]), &errors)?;
        let cancellation = self.allowed_cancellation(&dependencies);
        let operator = dependencies.min_norm_operator(&self.scales)?;
        let x = self.solve_and_correct(self.rank, |y| product(&operator, y))?;

        let fits = self.measured_fits(&x)?;
        let is_better = |&side: &usize| {
            let is_longer = norm(x.column(side)) > NORM_SLACK * norm(solution.x.column(side));
            self.fits_as_well(side, fits[side], cancellation) && !is_longer
        };
        let sides: Vec<_> = (0..x.ncols()).filter(is_better).collect();
        solution.replace(&sides, &x, operator / values);
        Ok(())
    }

    /// The fraction of the fitted values that the minimum-norm solution may lose to cancellation.
    fn allowed_cancellation(&self, dependencies: &Dependencies) -> f64 {
        let Tolerance { epsilon, rounding, .. } = self.tolerance;
        let has_gap = count_above(&self.values, rounding.sqrt()) >= self.rank;
        if !has_gap {
            0.0
        } else if dependencies.have_whole_weights(&self.scales) {
            // Such a dependency is exact, so the minimum norm is given while half the digits last.
            epsilon.sqrt()
        } else {
            CANCELLED_EPSILONS * epsilon
        }
    }

    /// Whether `fit` is as good as the truncated SVD's, but for a fraction lost to `cancellation`.
    fn fits_as_well(&self, side: usize, fit: Fit, cancellation: f64) -> bool {
        let Tolerance { epsilon, rounding, rtol } = self.tolerance;
        let truncated = self.predicted_fit(side, self.rank);
        let fitted = norm(self.projections.slice(s![..self.rank, side]));
        let allowances = [
            ROUNDING_GROWTH * epsilon * truncated.term_norm,
            RESIDUAL_SHARE * truncated.residual,
            RESIDUAL_EPSILONS * epsilon * fitted,
            // A caller who sets the cut-off counts errors of that size as zero.
            rtol.unwrap_or(0.0) * fitted,
        ];
        let allowance = allowances.into_iter().fold(0.0, f64::max);
        let excess = fit.residual - truncated.residual;
        let is_only_rounding = excess <= allowance + rounding * fit.term_norm;
        is_only_rounding && excess + epsilon * fit.term_norm <= allowance.max(cancellation * fitted)
    }

    /// The default cut-off is a bound on rounding error, which is usually several times smaller. So
    /// the next few singular values may be real, and are used for the right-hand sides that they fit
    /// much better.
    fn use_values_below_cutoff(&self, solution: &mut Solution) -> Result<()> {
        let Tolerance { epsilon, rounding, rtol } = self.tolerance;
        if rtol.is_some() {
            return Ok(());
        }
        let Some(&next) = self.values.get(self.rank) else {
            return Ok(());
        };
        // After a gap, a value must exceed the rounding error that the reduction and the SVD give
        // an exact zero.
        let has_gap = self.values[self.rank - 1] > GAP * next;
        let least = if has_gap { epsilon + 2.0 * f64::EPSILON } else { epsilon / 2.0 };
        let most = count_above(&self.values, least);

        let best_count = |side| {
            let truncated = self.predicted_fit(side, self.rank);
            if has_gap && truncated.residual <= rounding * self.values[0] * truncated.term_norm {
                // An exact dependency could leave this much, and keeps its minimum-norm solution.
                return None;
            }
            let cost = |count| self.predicted_fit(side, count).with_rounding(epsilon);
            let best = (self.rank + 1..=most).min_by(|&i, &j| cost(i).total_cmp(&cost(j)));
            best.filter(|&count| GAIN * cost(count) < cost(self.rank))
        };
        let counts: Vec<_> = (0..solution.x.ncols()).map(best_count).collect();
        for count in (self.rank + 1..=most).filter(|&count| counts.contains(&Some(count))) {
            // A value that was only the SVD's own error does not give the fit that it promises.
            let x = self.solution(count)?;
            let fits = self.measured_fits(&x)?;
            let is_better = |&side: &usize| {
                let before = self.predicted_fit(side, self.rank).with_rounding(epsilon);
                counts[side] == Some(count) && GAIN * fits[side].residual < before
            };
            let sides: Vec<_> = (0..counts.len()).filter(is_better).collect();
            solution.replace(&sides, &x, self.inverse(count)?);
        }
        Ok(())
    }
}

/// How well a solution fits one right-hand side.
#[derive(Clone, Copy)]
struct Fit {
    residual: f64,
    /// The norm of the coefficients of the unit columns. Rounding error is in proportion to it.
    term_norm: f64,
}

impl Fit {
    fn with_rounding(self, epsilon: f64) -> f64 {
        self.residual + epsilon * self.term_norm
    }
}

/// How many of the descending `values` are above `share` times the first.
fn count_above(values: &Array1<f64>, share: f64) -> usize {
    values.iter().take_while(|&&value| value > share * values[0]).count()
}
