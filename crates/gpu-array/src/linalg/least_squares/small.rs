//! The rank and the least-norm solution of a reduced problem.
//!
//! The rank is that of the matrix with its columns scaled to length 1, so it does not depend on their
//! units. The norm that is least is still that of the unscaled solution.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::host::{column_norms, download, norm, on_cpu, substitute};
use crate::error::{ArrOgpuErr, Result};
use crate::linalg::{Triangle, lu, qr, svd};

/// The solution of `r · x = c`, and the rank of `r`, which is upper triangular or else wide.
pub fn solve(r: &Array2<f64>, c: &Array2<f64>, cutoff: f64) -> Result<(Array2<f64>, usize)> {
    solve_scaled(r, c, cutoff).map_err(|error| match error {
        // The inputs are finite, so a step failed for what an earlier one made of them.
        ArrOgpuErr::Overflow { .. } | ArrOgpuErr::NotFinite { .. } => ArrOgpuErr::Overflow {
            operation: "lstsq",
            matrix: Vec::new(),
            dtype: crate::DType::F64,
        },
        other => other,
    })
}

fn solve_scaled(r: &Array2<f64>, c: &Array2<f64>, cutoff: f64) -> Result<(Array2<f64>, usize)> {
    let n = r.ncols();
    let scales = column_norms(r).mapv(|norm| if norm > 0.0 { norm } else { 1.0 });
    let scaled = r / &scales;
    let unscaled = |z: Array2<f64>| z / scales.view().insert_axis(Axis(1));
    if r.is_square() && is_clearly_regular(&scaled, cutoff)? {
        return Ok((substitute(r, c, Triangle::Upper)?, n));
    }

    let factors = svd(&on_cpu(&scaled)?)?;
    let values = Array1::from(factors.s.to_vec()?);
    let rank = values.iter().take_while(|&&value| value > cutoff * values[0]).count();
    if rank == 0 {
        return Ok((Array2::zeros((n, c.ncols())), 0));
    }
    let (u, vh) = (download(&factors.u.view()?)?, download(&factors.vh.view()?)?);
    let v = vh.slice(s![..rank, ..]).reversed_axes();
    let y = u.slice(s![.., ..rank]).t().dot(c) / values.slice(s![..rank, ndarray::NewAxis]);
    if rank == n {
        return Ok((unscaled(v.dot(&y)), n));
    }

    // Rounding gives each dependent column a trace of every other. Were it kept, a huge column's
    // trace of a tiny one would be the cheapest way to fit it, and the fit would be lost.
    let mut relations = Echelon::new(&v, &y)?;
    let noise = cutoff / 2.0;
    relations.free.mapv_inplace(|share| if share.abs() <= noise { 0.0 } else { share });
    let constraints = relations.in_order(&relations.stacked()) * scales.insert_axis(Axis(1));
    Ok((Echelon::new(&constraints, &relations.values)?.least_norm()?, rank))
}

/// A bound from the inverse, which costs a small part of what singular values do.
fn is_clearly_regular(scaled: &Array2<f64>, cutoff: f64) -> Result<bool> {
    let n = scaled.ncols();
    match substitute(scaled, &Array2::eye(n), Triangle::Upper) {
        Ok(inverse) => Ok(norm(&inverse) * (n as f64).sqrt() * cutoff < 1.0),
        Err(ArrOgpuErr::Singular { .. } | ArrOgpuErr::Overflow { .. }) => Ok(false),
        Err(other) => Err(other),
    }
}

/// Independent equations, each solved for one unknown: `basic + freeᵀ · others = values`.
struct Echelon {
    /// The basic unknowns, then the others.
    unknowns: Vec<u32>,
    free: Array2<f64>,
    values: Array2<f64>,
}

impl Echelon {
    /// From `mᵀ · x = y`. Pivoting makes the weightiest unknowns basic, which keeps `free` small.
    fn new(m: &ArrayRef2<f64>, y: &ArrayRef2<f64>) -> Result<Self> {
        let factors = lu(&on_cpu(m)?)?;
        let (l, u) = (download(&factors.l.view()?)?, download(&factors.u.view()?)?);
        let (basic, others) = l.t().split_at(Axis(1), m.ncols());
        Ok(Self {
            unknowns: factors.permutation.to_vec()?,
            free: substitute(&basic, &others, Triangle::Upper)?.reversed_axes(),
            values: substitute(&basic, &substitute(&u.t(), y, Triangle::Lower)?, Triangle::Upper)?,
        })
    }

    /// The coefficients, with a column for each equation.
    fn stacked(&self) -> Array2<f64> {
        ndarray::concatenate![Axis(0), Array2::eye(self.free.ncols()), self.free]
    }

    /// Puts a row for each of `unknowns` back in its place.
    fn in_order(&self, rows: &Array2<f64>) -> Array2<f64> {
        let mut ordered = Array2::zeros(rows.dim());
        for (&unknown, row) in self.unknowns.iter().zip(rows.rows()) {
            ordered.row_mut(unknown as usize).assign(&row);
        }
        ordered
    }

    /// The basic unknowns are found last, so that each equation holds to its own scale.
    fn least_norm(&self) -> Result<Array2<f64>> {
        let factors = qr(&on_cpu(&self.stacked())?)?;
        let (q, r) = (download(&factors.q.view()?)?, download(&factors.r.view()?)?);
        let weights = substitute(&r.t(), &self.values, Triangle::Lower)?;
        let others = q.slice(s![r.nrows().., ..]).dot(&weights);
        let basic = &self.values - self.free.t().dot(&others);
        Ok(self.in_order(&ndarray::concatenate![Axis(0), basic, others]))
    }
}
