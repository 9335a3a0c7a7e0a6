//! Iterative refinement by the corrected seminormal equations (Björck).
//!
//! The gradient `aᵀ · (b − a · x)` vanishes at the solution. It is computed in twice the precision of
//! `f64`, and the inverse of the triangle turns it into a correction. Each step shrinks the error by
//! about ε times the condition number of the scaled matrix, however large the residual is.

use ndarray::{ArcArray2, Array1, ArrayRef2, ArrayView2};

use super::Model;
use super::host::{download, norm};
use super::solution::Solution;
use crate::DynArray;
use crate::driver::internal::simd::dispatch;
use crate::driver::internal::threads;
use crate::error::Result;

/// Enough steps to reach full precision at the worst condition number that the rank cut-off allows.
const MAX_STEPS: usize = 16;
/// The rows in one thread's part of a pass. Being fixed, it keeps sums the same on any machine.
const ROWS_PER_JOB: usize = 4096;

/// Rows of a problem, on the host.
#[derive(Clone, Debug)]
pub struct Rows {
    a: ArcArray2<f64>,
    b: ArcArray2<f64>,
    weights: Option<Vec<f64>>,
}

impl Rows {
    pub fn new(a: &DynArray, b: &DynArray, weights: Option<Vec<f64>>) -> Result<Self> {
        Ok(Self { a: download(a)?.into_shared(), b: download(b)?.into_shared(), weights })
    }

    fn len(&self) -> usize {
        self.a.nrows()
    }
}

/// Improves the solution for each target of `blocks`, and gives the norms of their residuals. The
/// columns of `reduced` have the same inner products as the model's terms.
pub fn refine(
    blocks: &[Rows],
    reduced: &ArrayRef2<f64>,
    model: Model,
    solution: &mut Solution,
) -> Array1<f64> {
    let Solution { x, inverses, chosen, .. } = solution;
    let refine_target = |target: usize| {
        let problem = Problem { blocks, model, inverse: inverses[chosen[target]].view() };
        let mut column = x.column_mut(target);
        let start = column.iter().map(|&value| DoubleDouble::from(value)).collect();
        let (best, residual_norm) = problem.converge(target, start);
        column.iter_mut().zip(&best).for_each(|(value, best)| *value = best.rounded());

        // Where the terms cancel, rounding the coefficients can be most of what they leave.
        let dropped: Array1<_> =
            best.iter().map(|x| DoubleDouble::sum(x.high, x.low).low).collect();
        residual_norm.hypot(norm(&reduced.dot(&dropped)))
    };
    (0..blocks[0].b.ncols()).map(refine_target).collect()
}

/// A problem, with a generalised inverse of its reduced matrix.
struct Problem<'a> {
    blocks: &'a [Rows],
    model: Model,
    inverse: ArrayView2<'a, f64>,
}

impl Problem<'_> {
    /// A step is kept only if it leaves less to correct, so this never makes a solution worse.
    fn converge(&self, target: usize, mut x: Vec<DoubleDouble>) -> (Vec<DoubleDouble>, f64) {
        // Residuals are counted in a power of two near the targets, to keep their products in range.
        let targets = self.blocks.iter().flat_map(|rows| rows.b.column(target));
        let largest = targets.fold(f64::MIN_POSITIVE, |most, b| most.max(b.abs()));
        let unit = libm::scalbn(1.0, libm::ilogb(largest));

        let mut state = self.evaluate(target, &x, unit);
        for _ in 0..MAX_STEPS {
            let step = self.inverse.dot(&state.misfit) * unit;
            let next: Vec<_> = x.iter().zip(&step).map(|(x, &step)| x.plus(step.into())).collect();
            if x.iter().zip(&next).all(|(x, next)| x.rounded() == next.rounded()) {
                break;
            }
            let next_state = self.evaluate(target, &next, unit);
            if norm(&next_state.misfit) < norm(&state.misfit) {
                (x, state) = (next, next_state);
            } else {
                break;
            }
        }
        (x, state.squares.sqrt() * unit)
    }

    fn evaluate(&self, target: usize, x: &[DoubleDouble], unit: f64) -> State {
        let jobs_of = |rows| {
            let starts = (0..Rows::len(rows)).step_by(ROWS_PER_JOB);
            starts.map(move |start| (rows, start..rows.len().min(start + ROWS_PER_JOB)))
        };
        let jobs: Vec<_> = self.blocks.iter().flat_map(jobs_of).collect();
        let elements: usize = self.blocks.iter().map(|rows| rows.a.len()).sum();
        let sums = threads::map(threads::for_flops(elements * 256), jobs.len(), |job| {
            let (rows, range) = jobs[job].clone();
            // Nothing here is vectorised, but dispatching compiles it with the hardware's fused
            // multiply-add.
            dispatch!(_simd => self.sums(rows, range, target, x, unit))
        });

        let penalty = |(term, x): (usize, &DoubleDouble)| match term {
            0 if self.model.intercept => DoubleDouble::from(0.0),
            _ => x.times(-self.model.ridge).times(unit.recip()),
        };
        let mut gradient: Vec<_> = x.iter().enumerate().map(penalty).collect();
        for (part, _) in &sums {
            gradient.iter_mut().zip(part).for_each(|(sum, &part)| *sum = sum.plus(part));
        }
        let gradient: Array1<_> = gradient.into_iter().map(DoubleDouble::rounded).collect();
        let squares = sums.iter().fold(0.0, |sum, (_, squares)| sum + squares);
        State { misfit: self.inverse.t().dot(&gradient), squares }
    }

    /// What some rows contribute to the gradient, and to the sum of squared residuals.
    #[inline(always)]
    fn sums(
        &self,
        rows: &Rows,
        range: std::ops::Range<usize>,
        target: usize,
        x: &[DoubleDouble],
        unit: f64,
    ) -> (Vec<DoubleDouble>, f64) {
        let mut gradient = vec![DoubleDouble::from(0.0); x.len()];
        let mut squares = 0.0;
        let mut row = vec![1.0; x.len()];
        let first = usize::from(self.model.intercept);
        for i in range {
            row[first..].copy_from_slice(rows.a.row(i).as_slice().expect("rows are contiguous"));
            let mut residual = DoubleDouble::from(rows.b[(i, target)]);
            for (x, &element) in x.iter().zip(&row) {
                residual = residual.plus(x.times(-element));
            }
            let residual = DoubleDouble::sum(residual.high, residual.low).times(unit.recip());
            let weighted = residual.times(rows.weights.as_ref().map_or(1.0, |weights| weights[i]));
            squares += weighted.rounded() * residual.rounded();
            for (sum, &element) in gradient.iter_mut().zip(&row) {
                *sum = sum.plus(weighted.times(element));
            }
        }
        (gradient, squares)
    }
}

struct State {
    /// The part of the residual that the columns could still explain.
    misfit: Array1<f64>,
    squares: f64,
}

/// The number `high + low`, with the rounding errors of `high` gathered in `low` (Ogita, Rump and
/// Oishi).
#[derive(Clone, Copy)]
struct DoubleDouble {
    high: f64,
    low: f64,
}

impl From<f64> for DoubleDouble {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl DoubleDouble {
    /// Knuth's exact sum.
    #[inline(always)]
    fn sum(x: f64, y: f64) -> Self {
        let high = x + y;
        let from_y = high - x;
        Self { high, low: (x - (high - from_y)) + (y - from_y) }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let sum = Self::sum(self.high, other.high);
        Self { low: self.low + (sum.low + other.low), ..sum }
    }

    #[inline(always)]
    fn times(self, factor: f64) -> Self {
        let high = self.high * factor;
        Self { high, low: self.low.mul_add(factor, self.high.mul_add(factor, -high)) }
    }

    #[inline(always)]
    fn rounded(self) -> f64 {
        self.high + self.low
    }
}
