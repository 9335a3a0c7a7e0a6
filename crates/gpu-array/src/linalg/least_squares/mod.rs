//! Least squares, in three steps:
//!
//! 1. [`reduction`]: the device reduces the rows to a triangle by orthogonal transformations.
//! 2. [`solution`]: the host finds that triangle's rank and the solution, in `f64`. Dependent columns
//!    take [`wide`], or else [`scaled_svd`] and [`min_norm`].
//! 3. [`refinement`], if it is asked for, corrects the solution by residuals in doubled precision.
//!
//! [`batched`] takes the first two steps for a whole batch of small problems, on the device.
//! [`accumulator`] takes the first step a block at a time, into [`equivalent`] rows. [`ridge`] adds
//! a penalty to those, and [`regression`] the statistics.

mod accumulator;
mod batched;
mod equivalent;
mod host;
mod min_norm;
mod reduction;
mod refinement;
mod regression;
mod ridge;
mod scaled_svd;
mod solution;
mod wide;

use ndarray::{Array1, Array2};

pub use accumulator::{LeastSquares, RowSummary};
use reduction::Reduced;
use refinement::{Rows, refine};
pub use regression::{Model, Regression};
use solution::{Solution, Tolerance};

use super::batch::Batch;
use super::complex;
use super::right_hand_sides::broadcast_rhs;
use crate::driver::internal::vec_with_capacity;
use crate::error::{ArrOgpuErr, Result};
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DynArray, Element, Field, GpuArray};

/// What [`lstsq`] finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lstsq<T: Element = f32> {
    /// A row for each column of `a`, and a column for each of `b`; a vector if `b` is one.
    pub solution: GpuArray<T>,
    /// `‖a · x − b‖` for each column of `b`. NumPy's `residuals` are their squares.
    pub residual_norms: GpuArray<T::Real>,
    /// The rank of `a`, or the least in a batch.
    pub rank: usize,
    /// The rank in each problem of the batch, in row-major order.
    pub ranks: Vec<usize>,
}

/// The choices that [`lstsq_with`] takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LstsqOptions {
    rtol: Option<f64>,
    refine: bool,
}

impl LstsqOptions {
    /// Counts singular values up to `rtol` times the largest as zero. They are those of `a` with its
    /// columns scaled to length 1. The default is [`matrix_rank`](super::matrix_rank)'s.
    #[must_use]
    pub fn rtol(self, rtol: f64) -> Self {
        Self { rtol: Some(rtol), ..self }
    }

    /// Whether to refine the solution until nearly every digit is right, however ill-conditioned a
    /// matrix of full rank is. That takes a few passes over a copy of the data, on the host.
    #[must_use]
    pub fn refine(self, refine: bool) -> Self {
        Self { refine, ..self }
    }
}

/// The `x` that minimises `‖a · x − b‖`, and the one of minimum norm if there are many.
///
/// `a` may have any shape and rank. The rank is judged with its columns scaled to length 1, so no
/// column is lost for being in small units. The fit comes before the norm: where rounding would
/// ruin the minimum-norm solution's fit, the norm of the scaled problem's solution is minimised
/// instead.
///
/// The device reduces `a` to `min(m, n)` rows, and the host solves that problem in `f64`. A batch
/// of small problems of full rank is solved on the device, all at once.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// // The columns are the same, so they share the weight.
/// let a = module.array_from_slice(&[1.0f64, 1.0, 2.0, 2.0, 3.0, 3.0], &[3, 2])?;
/// let fit = linalg::lstsq(&a, &module.array_from_slice(&[4.0, 8.0, 12.0], &[3])?)?;
/// assert_eq!((fit.rank, format!("{:.2}", fit.solution).as_str()), (1, "[2.00 2.00]"));
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn lstsq<T, A, B>(a: &A, b: &B) -> Result<Lstsq<T>>
where
    T: Field,
    A: AbleElementWise<T> + ?Sized,
    B: AbleElementWise<T> + ?Sized,
{
    lstsq_with(a, b, LstsqOptions::default())
}

/// [`lstsq`] with a choice of cut-off, and with refinement.
pub fn lstsq_with<T, A, B>(a: &A, b: &B, options: LstsqOptions) -> Result<Lstsq<T>>
where
    T: Field,
    A: AbleElementWise<T> + ?Sized,
    B: AbleElementWise<T> + ?Sized,
{
    let (solution, norms, ranks) = as_dyn_array(a).lstsq(&as_dyn_array(b), options)?;
    let rank = ranks.iter().copied().min().unwrap_or(0);
    Ok(Lstsq {
        solution: GpuArray::adopt(solution)?,
        residual_norms: GpuArray::adopt(norms)?,
        rank,
        ranks,
    })
}

impl DynArray {
    /// The `solution`, `residual_norms` and `ranks` of [`linalg::lstsq_with`](super::lstsq_with()).
    pub fn lstsq(&self, b: &Self, options: LstsqOptions) -> Result<(Self, Self, Vec<usize>)> {
        let own = Batch::of("lstsq", self)?.promoted_with(b);
        let a = complex::as_real(&own, self)?;
        let mut found = None;
        let solution = complex::solve_as_real(&own, b, |batch, b| {
            let (solution, norms, ranks) = solve_batch(
                batch,
                &a.converted(batch.dtype)?,
                &b.converted(batch.dtype)?,
                options,
            )?;
            found = Some((norms, ranks));
            Ok(solution)
        })?;
        let (norms, mut ranks) = found.expect("there is a solution");
        if own.dtype.is_complex() {
            ranks.iter_mut().for_each(|rank| *rank = rank.div_ceil(2));
        }
        Ok((solution, norms, ranks))
    }
}

/// The results for a batch, in `f64`, with one axis for all the problems.
struct Solved {
    solutions: DynArray,
    norms: DynArray,
    ranks: Vec<usize>,
}

fn solve_batch(
    own: &Batch,
    a: &DynArray,
    b: &DynArray,
    options: LstsqOptions,
) -> Result<(DynArray, DynArray, Vec<usize>)> {
    let rtol = options.rtol.map(|rtol| own.cutoff(Some(rtol))).transpose()?;
    let tolerance =
        Tolerance { rtol, ..Tolerance::new(own.dtype.epsilon(), own.m.into(), own.n.into()) };
    let sides = broadcast_rhs(own, b)?;
    let batch = Batch::of("lstsq", &sides)?;
    let matrices = a.broadcast(&batch.shape(&[own.m, own.n]))?;
    let columns: &[i32] = if b.dim() == 1 { &[] } else { &[batch.n] };
    let shape = batch.shape(&[&[own.n], columns].concat());

    own.factory.mode.checked_len(&shape)?;
    let together =
        if options.refine { None } else { batched::solve(&matrices, &sides, tolerance)? };
    let Solved { solutions, norms, ranks } = match together {
        Some(solved) => solved,
        None => {
            solve_one_by_one(&matrices, &sides, tolerance, options.refine).or_else(|error| {
                // The rows are read once: what is not finite in them shows as an overflow of the triangle.
                own.expect_finite("a", a)?;
                own.expect_finite("b", b)?;
                Err(error)
            })?
        }
    };
    let finish = |values: DynArray, shape: &[usize]| {
        own.factory.adopt(values.to_shape(shape)?.packed(own.dtype)?)
    };
    let solution = finish(solutions, &shape)?;
    batch.expect_in_range(&solution)?;
    Ok((solution, finish(norms, &batch.shape(columns))?, ranks))
}

/// `a` and `b` have the same batch axes.
fn solve_one_by_one(
    a: &DynArray,
    b: &DynArray,
    tolerance: Tolerance,
    refines: bool,
) -> Result<Solved> {
    let batch = Batch::of("lstsq", a)?;
    let sides = b.shape()[b.dim() - 1];
    let shape = [batch.count as usize, batch.n as usize, sides];
    let mut solutions = vec_with_capacity::<f64>(shape.iter().product())?;
    let mut norms = vec_with_capacity(shape[0] * sides)?;
    let mut ranks = vec_with_capacity(shape[0])?;
    for position in 0..shape[0] {
        let matrix = batch.batch_index(position);
        let (one_a, one_b) = (a.index(&matrix)?, b.index(&matrix)?);
        let Some(reduced) = Reduced::new(&one_a, &one_b)? else {
            return Err(ArrOgpuErr::Overflow { operation: "lstsq", matrix, dtype: batch.dtype });
        };
        let rows = if refines { Some(Rows::new(&one_a, &one_b, None)?) } else { None };
        let (x, residual_norms, rank) = solve_one(&reduced, tolerance, rows)?;
        solutions.extend(&x);
        norms.extend(residual_norms);
        ranks.push(rank);
    }
    let factory = b.local().factory();
    Ok(Solved {
        solutions: factory.upload(&solutions, &shape)?,
        norms: factory.upload(&norms, &[shape[0], sides])?,
        ranks,
    })
}

/// The solution, the norms of its residuals once it is rounded to the data's type, and the rank.
fn solve_one(
    reduced: &Reduced,
    tolerance: Tolerance,
    rows: Option<Rows>,
) -> Result<(Array2<f64>, Array1<f64>, usize)> {
    let Reduced { r, c, rest } = reduced;
    let mut solution = solution::solve(reduced, tolerance)?;
    let mut norms = match rows {
        Some(rows) => refine(&[rows], r, Model::default(), &mut solution),
        None if solution.rank < r.ncols() => host::residual_norms(r, &solution.x, c, rest)?,
        None => rest.clone(),
    };
    let Solution { x, rank, .. } = solution;
    if tolerance.epsilon > f64::EPSILON {
        let rounding = host::copy(&x)?.mapv_into(|value| f64::from(value as f32) - value);
        let error_norms = host::column_norms(&host::product(r, &rounding)?);
        norms.zip_mut_with(&error_norms, |norm, &miss| *norm = norm.hypot(miss));
    }
    Ok((x, norms, rank))
}
