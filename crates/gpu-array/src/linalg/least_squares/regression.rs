//! Coefficients and statistics from an accumulator's equivalent rows. Their columns have the same
//! inner products as those of the data, so they stand in for them in every formula.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::LeastSquares;
use super::host::{column_norms, concatenate, copy, norm, product, residual, zeros};
use super::refinement::refine;
use super::ridge::{self, Penalised};
use super::solution::{Solution, Tolerance};
use crate::DType;
use crate::error::{ArrOgpuErr, Result};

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
    /// A row for each term, with the intercept first, and a column for each target. If the rank is
    /// less than the number of terms, these are the coefficients of minimum norm, as in
    /// [`lstsq`](super::lstsq).
    pub coefficients: Array2<f64>,
    /// The standard deviation of each coefficient, if errors are independent with variances inverse to
    /// the weights.
    pub standard_errors: Array2<f64>,
    /// For each target, the root of the weighted sum of squared residuals over the degrees of freedom.
    pub residual_std: Array1<f64>,
    /// For each target, the fraction of its variation that the fit explains. The variation is about
    /// the mean if the terms can make a constant, and otherwise about zero.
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
        let rows = match data.equivalent.to_matrix()? {
            Some(rows) if data.rows > 0 => rows,
            _ => return Err(ArrOgpuErr::invalid(SOLVE, "there are no rows to fit")),
        };
        let (columns, targets) = (data.columns as usize, data.targets as usize);
        let (a, sides) = rows.view().split_at(Axis(1), columns);
        let (b, ones) = sides.split_at(Axis(1), targets);
        let terms = if model.intercept { concatenate(Axis(1), &[ones, a]) } else { copy(&a) }?;
        let tolerance = Tolerance::new(data.epsilon, data.rows as f64, terms.ncols() as f64);

        let Some(Penalised { mut solution, condition_number }) =
            ridge::solve(&terms, &sides, model, tolerance)?
        else {
            let dtype = DType::F64;
            return Err(ArrOgpuErr::Overflow { operation: SOLVE, matrix: Vec::new(), dtype });
        };
        let error_norms = column_norms(&residual(&terms, &solution.x, &sides)?);
        let residuals = match &data.kept {
            Some(blocks) => refine(blocks, &terms, model, &mut solution),
            None => error_norms.slice(s![..targets]).to_owned(),
        };

        // The hat matrix is this product times its transpose.
        let used = if model.ridge > 0.0 {
            norm(&product(&terms, &solution.inverses[0])?).powi(2)
        } else {
            solution.rank as f64
        };
        let degrees_of_freedom = (data.rows as f64 - used).max(0.0);
        let divisor = if degrees_of_freedom > 0.0 { degrees_of_freedom.sqrt() } else { f64::NAN };
        let residual_std = &residuals / divisor;

        let cutoff = tolerance.rounding;
        let has_constant = model.intercept || error_norms[targets] <= 16.0 * cutoff * norm(ones);
        let variation = if has_constant { spreads(&b, &ones, cutoff)? } else { column_norms(&b) };
        let explained = |(residual, &variation): (&f64, &f64)| {
            if variation > 0.0 { 1.0 - (residual / variation).powi(2) } else { f64::NAN }
        };

        Ok(Self {
            coefficients: copy(&solution.x.slice(s![.., ..targets]))?,
            standard_errors: standard_errors(&terms, &solution, model, &residual_std)?,
            r_squared: residuals.iter().zip(&variation).map(explained).collect(),
            residual_std,
            rank: solution.rank,
            condition_number,
            rows: data.rows,
            degrees_of_freedom,
            refined: data.kept.is_some(),
        })
    }
}

fn standard_errors(
    terms: &Array2<f64>,
    solution: &Solution,
    model: Model,
    residual_std: &Array1<f64>,
) -> Result<Array2<f64>> {
    // The coefficients are `inverse · (terms · inverse)ᵀ` times the targets. Without a penalty the
    // second factor has orthonormal rows, and changes no length.
    let sensitivity = |inverse: &Array2<f64>| -> Result<_> {
        Ok(if model.ridge > 0.0 {
            column_norms(&product(&product(terms, inverse)?, &inverse.t())?)
        } else {
            column_norms(&inverse.t())
        })
    };
    let sensitivities = solution.inverses.iter().map(sensitivity).collect::<Result<Vec<_>>>()?;
    let mut errors = zeros(terms.ncols(), residual_std.len())?;
    for (target, mut column) in errors.columns_mut().into_iter().enumerate() {
        column.scaled_add(residual_std[target], &sensitivities[solution.chosen[target]]);
    }
    Ok(errors)
}

/// The norm of each column of `b` about its mean, or zero where that is only rounding error.
fn spreads(b: &ArrayRef2<f64>, ones: &ArrayRef2<f64>, cutoff: f64) -> Result<Array1<f64>> {
    let direction = ones / norm(ones);
    let mut spreads = column_norms(&residual(&direction, &product(&direction.t(), b)?, b)?);
    spreads.zip_mut_with(&column_norms(b), |spread, whole| {
        *spread = if *spread > cutoff * whole { *spread } else { 0.0 };
    });
    Ok(spreads)
}
