//! The minimum-norm solution of independent equations whose unknowns differ widely in scale.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::host::{
    column_norms, concatenate, copy, download, identity, on_cpu, product, residual, scatter_rows,
    substitute,
};
use crate::error::Result;
use crate::linalg::Triangle;

/// A weight this close to a whole number counts as one.
const WHOLE_TOLERANCE: f64 = 0.01;
/// Beyond this, a weight is close to a whole number only by chance, or for lack of digits.
const LARGEST_WHOLE_WEIGHT: f64 = 1e6;

/// How the unit columns of a matrix depend on one another: the equations `vᵀ · z = y`, for its leading
/// right singular vectors `v`.
pub struct Dependencies(Echelon);

impl Dependencies {
    /// Each column of `v` may be in error by its element of `errors`.
    pub fn new(v: &ArrayRef2<f64>, errors: &Array1<f64>) -> Result<Self> {
        let mut relations = Echelon::new(v, &identity(v.ncols())?)?;

        // Rounding gives each dependent column a small spurious coefficient on every other, which
        // is zeroed here. Otherwise the minimum-norm solution would use it to fit a tiny column
        // with a huge one.
        let rounding_error = column_norms(&(copy(&relations.values)? * errors).t());
        relations.free.zip_mut_with(&rounding_error, |share, &rounding_error| {
            if share.abs() <= rounding_error {
                *share = 0.0;
            }
        });
        Ok(Self(relations))
    }

    /// Whether, for columns of lengths `scales`, each dependency is between two columns or has
    /// whole numbers for weights. Copies, totals, differences and indicators do, and a near
    /// dependency does not.
    pub fn have_whole_weights(&self, scales: &Array1<f64>) -> bool {
        let Echelon { unknowns, free, .. } = &self.0;
        let (basic, others) = unknowns.split_at(free.ncols());
        free.rows().into_iter().zip(others).all(|(shares, other)| {
            let terms = shares.iter().zip(basic).chain([(&1.0, other)]);
            let weights: Vec<_> = terms
                .filter(|(share, _)| **share != 0.0)
                .map(|(share, &column)| share.abs() / scales[column as usize])
                .collect();
            let least = weights.iter().copied().fold(f64::INFINITY, f64::min);
            weights.len() <= 2 || weights.iter().all(|weight| is_whole(weight / least))
        })
    }

    /// The matrix that takes `y` to the `x` of minimum norm for which `z = scales ∘ x` is a
    /// solution.
    pub fn min_norm_operator(self, scales: &Array1<f64>) -> Result<Array2<f64>> {
        let constraints = scatter_rows(&self.0.stacked()?, &self.0.unknowns)?;
        let constraints = constraints * scales.view().insert_axis(Axis(1));
        let unscaled = Echelon::new(&constraints, &self.0.values)?;
        // In a wide problem, each of these is as large as the data.
        drop((constraints, self));
        unscaled.min_norm()
    }
}

fn is_whole(weight: f64) -> bool {
    weight <= LARGEST_WHOLE_WEIGHT && (weight - weight.round()).abs() <= WHOLE_TOLERANCE
}

/// Independent equations, each solved for one unknown: `basic + freeᵀ · others = values`.
struct Echelon {
    /// The basic unknowns, then the others.
    unknowns: Vec<i64>,
    free: Array2<f64>,
    values: Array2<f64>,
}

impl Echelon {
    /// From `mᵀ · x = y`. Pivoting makes the unknowns with the largest coefficients basic, which
    /// keeps `free` small.
    fn new(m: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Self> {
        let (permutation, l, u) = on_cpu(m)?.lu()?;
        let (l, u) = (download(&l)?, download(&u)?);
        let (basic, others) = l.t().split_at(Axis(1), m.ncols());
        Ok(Self {
            unknowns: permutation.to_vec()?,
            free: substitute(&basic, &others, Triangle::Upper)?.reversed_axes(),
            values: substitute(&basic, &substitute(&u.t(), y, Triangle::Lower)?, Triangle::Upper)?,
        })
    }

    /// The coefficients, with a column for each equation.
    fn stacked(&self) -> Result<Array2<f64>> {
        concatenate(Axis(0), &[identity(self.free.ncols())?.view(), self.free.view()])
    }

    /// The basic unknowns are found last, so that each equation holds to its own scale.
    fn min_norm(&self) -> Result<Array2<f64>> {
        let (q, r) = on_cpu(&self.stacked()?)?.qr()?;
        let (q, r) = (download(&q)?, download(&r)?);
        let weights = substitute(&r.t(), &self.values, Triangle::Lower)?;
        let others = product(&q.slice(s![r.nrows().., ..]), &weights)?;
        let basic = residual(&self.free.t(), &others, &self.values)?;
        scatter_rows(&concatenate(Axis(0), &[basic.view(), others.view()])?, &self.unknowns)
    }
}
