//! A batch of small problems, solved together on their device.
//!
//! One factorisation reduces them all. Those whose triangles are clearly nonsingular are then
//! solved by substitution, by the rule of [`solution`](super::solution). Only the others go to the
//! host, one by one.

use ndarray::{ArrayView3, s};

use super::host::{column_norms, copy};
use super::reduction::Reduced;
use super::solution::{Tolerance, if_in_range};
use super::{Solved, solve_one};
use crate::error::Result;
use crate::linalg::Triangle;
use crate::linalg::batch::Batch;
use crate::linalg::qr::PackedQr;
use crate::{DType, DynArray, Selector};

/// A taller problem is worth a reduction of its own, and in `f32` needs one to keep its accuracy.
const MAX_ROWS: i32 = 512;
const MAX_COLUMNS: i32 = 128;

/// `a` and `b` have the same batch axes. It gives `None` for a batch that must be solved one
/// problem at a time.
pub fn solve(a: &DynArray, b: &DynArray, tolerance: Tolerance) -> Result<Option<Solved>> {
    let Batch { count, m, n, .. } = Batch::of("lstsq", a)?;
    let sides = Batch::of("lstsq", b)?.n;
    if count < 2 || !(1..=m).contains(&n) || m > MAX_ROWS || !(1..=MAX_COLUMNS - n).contains(&sides)
    {
        return Ok(None);
    }
    let joined = DynArray::concatenate(&[a.local(), b.local()], -1)?;
    let joined = joined.to_shape(&[count, m, n + sides].map(|size| size as usize))?;
    let batch = Batch::of("lstsq", &joined)?;
    let triangles = PackedQr::new(&batch, &joined)?.r(batch.order())?.local().packed(DType::F64)?;
    // If any step is not finite, the caller solves the problems one at a time, which reports where.
    if if_in_range(batch.expect_in_range(&triangles))?.is_none() {
        return Ok(None);
    }
    if_in_range(solve_triangles(&triangles, n as usize, tolerance))
}

fn solve_triangles(triangles: &DynArray, n: usize, tolerance: Tolerance) -> Result<Solved> {
    let &[count, height, width] = triangles.shape() else { unreachable!("it is a batch") };
    let (top, below) = (triangles.part(1, 0..n), triangles.part(1, n..height));
    let (r, c) = (top.part(2, 0..n), top.part(2, n..width));
    let identity = DynArray::eye(triangles.module(), n, n, 0, DType::F64)?.local();
    let or_identity = |is_kept: &DynArray, matrices: &DynArray| {
        is_kept.to_shape(&[count, 1, 1])?.select(matrices, &identity)
    };

    let scaled = (&r / r.vector_norm(1, 2.0)?.unsqueeze(1)?).computed_copy()?;
    let has_pivots = scaled.diagonal(0)?.abs()?.greater(tolerance.cutoff())?.all(1)?;
    let inverses = or_identity(&has_pivots, &scaled)?
        .solve_triangular(&identity.unsqueeze(0)?, Triangle::Upper)?;
    let condition = inverses.to_shape(&[count, n * n])?.vector_norm(1, 2.0)? * (n as f64).sqrt();
    let is_nonsingular =
        (has_pivots & (condition * tolerance.cutoff()).less(1.0)?).computed_copy()?;

    let r = or_identity(&is_nonsingular, &r)?.computed_copy()?;
    let x = r.solve_triangular(&c, Triangle::Upper)?.local();
    let mut norms = below.part(2, n..width).vector_norm(1, 2.0)?.local();
    if tolerance.epsilon > f64::EPSILON {
        let rounding = x.converted(DType::F32)?.converted(DType::F64)? - &x;
        norms = norms.hypot(r.matmul(&rounding)?.vector_norm(1, 2.0)?)?;
    }
    let mut solved = Solved { solutions: x, norms: norms.computed_copy()?, ranks: vec![n; count] };

    let others = (!is_nonsingular).flatnonzero()?;
    if !others.is_empty() {
        solve_on_host(&triangles.take(&others, 0)?, &others, tolerance, &mut solved)?;
    }
    Ok(solved)
}

/// Replaces the results at `positions` with those of their `triangles`.
fn solve_on_host(
    triangles: &DynArray,
    positions: &DynArray,
    tolerance: Tolerance,
    solved: &mut Solved,
) -> Result<()> {
    let &[_, n, sides] = solved.solutions.shape() else { unreachable!("it is a batch") };
    let count = positions.len();
    let values = triangles.to_vec::<f64>()?;
    let on_host = ArrayView3::from_shape((count, triangles.shape()[1], n + sides), &values)
        .expect("that is its shape");
    let mut solutions = Vec::new();
    let mut norms = Vec::new();
    for (triangle, position) in on_host.outer_iter().zip(positions.to_vec::<i64>()?) {
        let r = copy(&triangle.slice(s![..n, ..n]))?;
        let c = copy(&triangle.slice(s![..n, n..]))?;
        let reduced = Reduced { r, c, rest: column_norms(&triangle.slice(s![n.., n..])) };
        let (x, residual_norms, rank) = solve_one(&reduced, tolerance, None)?;
        solutions.extend(&x);
        norms.extend(residual_norms);
        solved.ranks[position as usize] = rank;
    }
    let factory = triangles.factory();
    let index = [Selector::from(positions)];
    solved.solutions.set_at(&index, factory.upload::<f64>(&solutions, &[count, n, sides])?)?;
    solved.norms.set_at(&index, factory.upload::<f64>(&norms, &[count, sides])?)
}
