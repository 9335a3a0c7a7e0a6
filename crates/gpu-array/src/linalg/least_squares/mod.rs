//! Least squares, in three steps:
//!
//! 1. [`reduction`]: the device reduces the rows to a triangle by orthogonal transformations.
//! 2. [`small`]: the host finds that triangle's rank and the solution of least norm, in `f64`.
//! 3. [`refinement`], if it is asked for, corrects the solution by residuals in doubled precision.
//!
//! [`accumulator`] takes the first step a block at a time, and [`regression`] adds the statistics.

mod accumulator;
mod host;
mod reduction;
mod refinement;
mod regression;
mod small;

use ndarray::{Array2, Axis, s};

pub use accumulator::LeastSquares;
use reduction::Reduced;
use refinement::{Problem, Rows};
pub use regression::{Model, Regression};

use super::batch::Batch;
use super::right_sides::as_matrices;
use super::{Real, View};
use crate::array::contract::view_of;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrayCompute, Element, GpuArray};

/// What [`lstsq`] finds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lstsq<T: Element = f32> {
    /// A row for each column of `a`, and a column for each of `b`; a vector if `b` is one.
    pub solution: GpuArray<T>,
    /// `‖a · x − b‖` for each column of `b`. NumPy's `residuals` are their squares.
    pub residual_norms: GpuArray<T>,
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

/// The `x` that minimises `‖a · x − b‖`, and the one of least norm if there are many.
///
/// `a` may have any shape and rank. The rank is judged with its columns scaled to length 1, so no
/// column is lost for being in small units. The device reduces `a` to `min(m, n)` rows, and the host
/// solves that problem in `f64`. The problems of a batch are solved one after another.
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
    T: Real,
    A: ArrayCompute<T> + ?Sized,
    B: ArrayCompute<T> + ?Sized,
{
    lstsq_with(a, b, LstsqOptions::default())
}

/// [`lstsq`] with a choice of cut-off, and with refinement.
pub fn lstsq_with<T, A, B>(a: &A, b: &B, options: LstsqOptions) -> Result<Lstsq<T>>
where
    T: Real,
    A: ArrayCompute<T> + ?Sized,
    B: ArrayCompute<T> + ?Sized,
{
    compiled!(solve_each: fn(View<T>, View<T>, LstsqOptions) -> Lstsq<T>)(
        view_of(a),
        view_of(b),
        options,
    )
}

fn solve_each<T: Real>(a: View<T>, b: View<T>, options: LstsqOptions) -> Result<Lstsq<T>> {
    let own = Batch::of("lstsq", &a)?;
    let (cutoff, sides) = (own.cutoff::<T>(options.rtol)?, as_matrices(&own, &b)?);
    let batch = Batch::of("lstsq", &sides)?;
    let matrices = a.broadcast(&batch.shape(&[own.m, own.n]))?;
    let columns: &[i32] = if b.dim() == 1 { &[] } else { &[batch.n] };
    let mut solution = batch.scratch::<T>(&[&[own.n], columns].concat())?;

    let (mut solutions, mut norms, mut ranks) = (Vec::<f64>::new(), Vec::new(), Vec::new());
    for position in 0..batch.count as usize {
        let matrix = batch.place(position);
        let index: Vec<_> = matrix.iter().map(|&index| index as i32).collect();
        let (one_a, one_b) = (matrices.index(&index)?, sides.index(&index)?);
        // The rows are read once: what is not finite in them shows in the triangle.
        let Some(reduced) = Reduced::new(&one_a, &one_b)? else {
            own.expect_finite("a", a.expr())?;
            own.expect_finite("b", b.expr())?;
            return Err(ArrOgpuErr::Overflow { operation: "lstsq", matrix, dtype: T::DTYPE });
        };
        let rows = options.refine.then(|| Rows::new(&one_a, &one_b, None)).transpose()?;
        let (x, residual_norms, rank) = solve_one(reduced, cutoff, rows)?;
        solutions.extend(&x);
        norms.extend(residual_norms);
        ranks.push(rank);
    }

    solution.assign(&own.module.array_from_slice(&solutions, solution.shape())?.expr().cast())?;
    batch.expect_in_range(&solution)?;
    let residual_norms = own.module.array_from_slice(&norms, &batch.shape(columns))?.cast()?;
    Ok(Lstsq { solution, residual_norms, rank: ranks.iter().copied().min().unwrap_or(0), ranks })
}

fn solve_one(
    Reduced { r, c, rest }: Reduced,
    cutoff: f64,
    rows: Option<Rows>,
) -> Result<(Array2<f64>, Vec<f64>, usize)> {
    let Some(rows) = rows else {
        let (x, rank) = small::solve(&r, &c, cutoff)?;
        let unreached =
            if rank < r.nrows() { &c - r.dot(&x) } else { Array2::zeros((0, c.ncols())) };
        let norms = host::column_norms(&unreached).into_iter().zip(rest).map(|(x, y)| x.hypot(y));
        return Ok((x, norms.collect(), rank));
    };
    let both = ndarray::concatenate![Axis(1), c, Array2::eye(r.nrows())];
    let (solved, rank) = small::solve(&r, &both, cutoff)?;
    let mut x = solved.slice(s![.., ..c.ncols()]).to_owned();
    let inverse = solved.slice(s![.., c.ncols()..]);
    let norms = Problem { blocks: &[rows], model: Model::default(), inverse }.refine(&mut x);
    Ok((x, norms, rank))
}
