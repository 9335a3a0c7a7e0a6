//! Coefficients and statistics from an accumulator's triangle. Its columns have the same inner
//! products as those of the data, so it stands in for them in every formula.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::host::{column_norms, norm, on_cpu};
use super::reduction::Reduced;
use super::refinement::Problem;
use super::{LeastSquares, small};
use crate::DType;
use crate::error::{ArrOgpuErr, Result};
use crate::linalg::batch::default_cutoff;
use crate::linalg::{MatrixNorm, matrix_norm};

const SOLVE: &str = "LeastSquares::solve";

/// What [`LeastSquares::solve_with`] fits. The default has no intercept and no penalty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Model {
    pub(super) intercept: bool,
    pub(super) ridge: f64,
}

impl Model {
    /// Whether to fit a constant term, whose coefficient comes first.
    #[must_use]
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Adds `alpha` times the sum of the squared coefficients, the intercept aside, to what is
    /// minimised, as scikit-learn's `Ridge` does.
    #[must_use]
    pub fn ridge(self, alpha: f64) -> Self {
        Self { ridge: alpha, ..self }
    }
}

/// A fitted [`Model`], on the host. A statistic that the data do not define is NaN.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Regression {
    /// A row for each term, with the intercept first, and a column for each target. If the rank is less
    /// than the number of terms, these are the coefficients of least norm.
    pub coefficients: Array2<f64>,
    /// The standard deviation of each coefficient, if errors are independent with variances inverse to
    /// the weights.
    pub standard_errors: Array2<f64>,
    /// For each target, the root of the weighted sum of squared residuals over the degrees of freedom.
    pub residual_std: Array1<f64>,
    /// For each target, the share of its variation that the fit explains. The variation is about the
    /// mean if the terms can make a constant, and otherwise about zero.
    pub r_squared: Array1<f64>,
    /// The rank of the terms' matrix, with the penalty's rows.
    pub rank: usize,
    /// That matrix's condition number in the 2-norm, or infinity if its columns are dependent.
    pub condition_number: f64,
    /// The rows fitted, not counting those of weight zero.
    pub rows: u64,
    /// The rows less the rank; under a penalty, less the trace of the hat matrix.
    pub degrees_of_freedom: f64,
    /// Whether all the rows [were kept](LeastSquares::refining), and the coefficients refined.
    pub refined: bool,
}

impl Regression {
    pub(super) fn new(data: &LeastSquares, model: Model) -> Result<Self> {
        if !(0.0..f64::INFINITY).contains(&model.ridge) {
            let reason =
                format!("the penalty is {}, and must be finite and at least 0", model.ridge);
            return Err(ArrOgpuErr::invalid(SOLVE, reason));
        }
        let Some(triangle) = data.triangle.as_ref().filter(|_| data.rows > 0) else {
            return Err(ArrOgpuErr::invalid(SOLVE, "there are no rows to fit"));
        };
        let (columns, targets) = (data.columns as usize, data.targets as usize);
        let (a, sides) = triangle.view().split_at(Axis(1), columns);
        let (b, ones) = sides.split_at(Axis(1), targets);
        let terms =
            if model.intercept { ndarray::concatenate![Axis(1), ones, a] } else { a.to_owned() };
        let cutoff = default_cutoff(data.epsilon, data.rows as f64, terms.ncols() as f64);

        let penalised = with_penalty(&terms, model);
        let Fit { solution, inverse, rank } = Fit::new(&penalised, &sides, cutoff)?;
        let mut coefficients = solution.slice(s![.., ..targets]).to_owned();
        let misses = column_norms(&(&sides - terms.dot(&solution)));
        let residuals = match &data.kept {
            Some(blocks) => {
                Problem { blocks, model, inverse: inverse.view() }.refine(&mut coefficients).into()
            }
            None => misses.slice(s![..targets]).to_owned(),
        };

        // The coefficients are `influence` times the targets.
        let influence = inverse.slice(s![.., ..terms.nrows()]);
        let used = if model.ridge > 0.0 { (&terms.t() * &influence).sum() } else { rank as f64 };
        let degrees_of_freedom = (data.rows as f64 - used).max(0.0);
        let divisor = if degrees_of_freedom > 0.0 { degrees_of_freedom.sqrt() } else { f64::NAN };
        let residual_std = &residuals / divisor;

        let has_constant = model.intercept || misses[targets] <= 16.0 * cutoff * norm(ones);
        let variation = if has_constant { spreads(&b, &ones, cutoff) } else { column_norms(&b) };
        let explained = |(residual, &variation): (&f64, &f64)| {
            if variation > 0.0 { 1.0 - (residual / variation).powi(2) } else { f64::NAN }
        };

        // The least singular value is the more accurate for being taken as the inverse's largest.
        let two_norm = |matrix| matrix_norm(&on_cpu(matrix)?, MatrixNorm::Two)?.item();
        let regular = rank == terms.ncols();
        Ok(Self {
            coefficients,
            standard_errors: &column_norms(&influence.t()).insert_axis(Axis(1)) * &residual_std,
            r_squared: residuals.iter().zip(&variation).map(explained).collect(),
            residual_std,
            rank,
            condition_number: if regular {
                two_norm(&penalised)? * two_norm(&inverse)?
            } else {
                f64::INFINITY
            },
            rows: data.rows,
            degrees_of_freedom,
            refined: data.kept.is_some(),
        })
    }
}

/// `terms`, with a row that pulls each penalised coefficient toward zero.
fn with_penalty(terms: &Array2<f64>, model: Model) -> Array2<f64> {
    let first = if model.ridge > 0.0 { usize::from(model.intercept) } else { terms.ncols() };
    let penalty = Array2::eye(terms.ncols()) * model.ridge.sqrt();
    ndarray::concatenate![Axis(0), *terms, penalty.slice(s![first.., ..])]
}

/// The norm of each column of `b` about its mean, or zero where that is only rounding error.
fn spreads(b: &ArrayRef2<f64>, ones: &ArrayRef2<f64>, cutoff: f64) -> Array1<f64> {
    let direction = ones / norm(ones);
    let mut spreads = column_norms(&(b - direction.dot(&direction.t().dot(b))));
    spreads.zip_mut_with(&column_norms(b), |spread, whole| {
        *spread = if *spread > cutoff * whole { *spread } else { 0.0 };
    });
    spreads
}

struct Fit {
    solution: Array2<f64>,
    inverse: Array2<f64>,
    rank: usize,
}

impl Fit {
    /// Rows that `sides` lacks are zeros.
    fn new(terms: &Array2<f64>, sides: &ArrayRef2<f64>, cutoff: f64) -> Result<Self> {
        let (rows, count) = (terms.nrows(), sides.ncols());
        let mut all = Array2::zeros((rows, count + rows));
        all.slice_mut(s![..sides.nrows(), ..count]).assign(sides);
        all.slice_mut(s![.., count..]).diag_mut().fill(1.0);
        let overflow =
            || ArrOgpuErr::Overflow { operation: SOLVE, matrix: Vec::new(), dtype: DType::F64 };
        let Reduced { r, c, .. } =
            Reduced::new(&on_cpu(terms)?.view()?, &on_cpu(&all)?.view()?)?.ok_or_else(overflow)?;
        let (solved, rank) = small::solve(&r, &c, cutoff)?;
        let (solution, inverse) = solved.view().split_at(Axis(1), count);
        Ok(Self { solution: solution.to_owned(), inverse: inverse.to_owned(), rank })
    }
}
