//! The minimum-norm solution of a wide problem that is well conditioned, by QR of the transpose.
//! That costs a small part of what an SVD does.

use ndarray::Array1;

use super::host::{
    column_norms, download, identity, norm, on_cpu, product, residual_norms, substitute,
};
use super::reduction::Reduced;
use super::scaled_svd::RESIDUAL_EPSILONS;
use super::solution::{Solution, Tolerance};
use crate::error::Result;
use crate::linalg::Triangle;

/// QR's error is in proportion to the longest column, so it would swamp one far shorter than this.
const LARGEST_LENGTH_RATIO: f64 = 1024.0;

/// Gives `None` unless the rows are clearly independent and each fit is at rounding level. `scales`
/// are the lengths of the columns.
pub fn solve(
    problem: &Reduced,
    scales: &Array1<f64>,
    tolerance: Tolerance,
) -> Result<Option<Solution>> {
    let Reduced { r: a, c, rest } = problem;
    let longest = scales.iter().copied().fold(0.0, f64::max);
    let shortest = scales.iter().copied().fold(f64::INFINITY, f64::min);
    if shortest == 0.0 || longest > LARGEST_LENGTH_RATIO * shortest {
        return Ok(None);
    }

    let (q, r) = on_cpu(&a.t())?.qr()?;
    let r = download(&r)?;
    let r_inverse = substitute(&r.t(), &identity(r.nrows())?, Triangle::Lower)?;
    // This bounds the condition number of the matrix with unit columns.
    let condition = norm(&r) * norm(&r_inverse) * (longest / shortest);
    let has_full_rank = condition * tolerance.cutoff() < 1.0;
    if !has_full_rank {
        return Ok(None);
    }

    let inverse = product(&download(&q)?, &r_inverse)?;
    let x = product(&inverse, c)?;
    let residuals = residual_norms(a, &x, c, rest)?;
    let lengths = column_norms(c);
    let fits = (0..x.ncols()).all(|side| {
        let rounding = tolerance.epsilon * norm(&(&x.column(side) * scales));
        residuals[side] + rounding <= RESIDUAL_EPSILONS * tolerance.epsilon * lengths[side]
    });
    Ok(fits.then(|| Solution::new(x, inverse)))
}
