//! The secular equation `1 + Σ zⱼ² / (pⱼ − λ) = 0`, which has a root after each of its poles `pⱼ`.
//! The poles are the eigenvalues of a merge's halves, or the squares of their singular values.
//!
//! The vectors need each `pⱼ − λ` to high relative accuracy, so a root is held as an offset from the
//! nearest pole, and no square is ever formed.

use super::deflation::Pole;
use super::{FLOPS_PER_PAIR, Problem};
use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, dispatch};
use crate::driver::internal::threads;

/// After this many steps of interpolation, every other step bisects.
const INTERPOLATION_STEPS: usize = 12;
/// Deflation keeps weights and gaps above ε, and so keeps roots further than this from the poles.
const MIN_OFFSET: f64 = 1e-100;
/// The roots that a thread takes at a time.
const CHUNK_LEN: usize = 32;

#[derive(Clone, Copy)]
pub struct Root {
    /// The value of the nearest pole.
    origin: f64,
    offset: f64,
    /// `slope · d + base` is the second factor of a pole's distance: `d + origin` for singular
    /// values, whose poles are squares, and 1 for eigenvalues.
    slope: f64,
    base: f64,
}

impl Root {
    fn new(problem: Problem, origin: f64, offset: f64) -> Self {
        let (slope, base) =
            if problem == Problem::SingularValues { (1.0, origin) } else { (0.0, 1.0) };
        Self { origin, offset, slope, base }
    }

    /// `p − λ`, for the pole of `value`.
    #[inline(always)]
    pub fn distance(self, value: f64) -> f64 {
        (value - self.origin) * (self.slope * value + self.base) - self.offset
    }

    pub fn value(self, problem: Problem) -> f64 {
        match problem {
            Problem::Eigenvalues => self.origin + self.offset,
            Problem::SingularValues => (self.origin * self.origin + self.offset).sqrt(),
        }
    }
}

/// Finds the roots, to about `accuracy`. The weights are then replaced by those for which these
/// roots are exact (Löwner), which is what keeps the vectors orthogonal.
pub fn solve(problem: Problem, poles: &mut [Pole], accuracy: f64) -> Vec<Root> {
    let values = &poles.iter().map(|pole| pole.value).collect::<Vec<_>>();
    let squares = &poles.iter().map(|pole| pole.weight.powi(2)).collect::<Vec<_>>();
    let equation = Equation { problem, values, squares, accuracy };
    let workers = threads::for_flops(poles.len().pow(2) * FLOPS_PER_PAIR);

    let mut roots = vec![Root::new(problem, 0.0, 0.0); poles.len()];
    threads::for_each(workers, roots.chunks_mut(CHUNK_LEN).enumerate(), |(chunk, roots)| {
        dispatch!(simd => for (index, root) in (chunk * CHUNK_LEN..).zip(roots) {
            *root = equation.root(simd, index);
        });
    });
    threads::for_each(
        workers,
        poles.chunks_mut(CHUNK_LEN).zip(values.chunks(CHUNK_LEN)),
        |(poles, chunk_values)| {
            let mut products = [1.0; CHUNK_LEN];
            dispatch!(_simd => for (root, &value) in roots.iter().zip(values) {
                let pole = Root::new(problem, value, 0.0);
                for (product, &this_value) in products.iter_mut().zip(chunk_values) {
                    *product *= root.distance(this_value) / if this_value == value { 1.0 } else { pole.distance(this_value) };
                }
            });
            for (pole, product) in poles.iter_mut().zip(products) {
                pole.weight = product.abs().sqrt().copysign(pole.weight);
            }
        },
    );
    roots
}

struct Equation<'a> {
    problem: Problem,
    values: &'a [f64],
    squares: &'a [f64],
    accuracy: f64,
}

impl Equation<'_> {
    /// Each step solves a model that has the two nearest poles and a constant (Li), and is kept
    /// within a bracket of the root.
    #[inline(always)]
    fn root<S: Simd>(&self, simd: S, index: usize) -> Root {
        let Self { problem, values, squares, accuracy } = *self;
        if let [square] = *squares {
            return Root::new(problem, values[0], square);
        }
        let is_last = index + 1 == values.len();
        let left = index - usize::from(is_last);
        // The nearer of the model's poles, and the other, as offsets from `left`.
        let (mut near, mut far) = if is_last { (1, 0) } else { (0, 1) };
        let mut gap = Root::new(problem, values[left + near], 0.0).distance(values[left + far]);
        let interval = if is_last { squares.iter().sum() } else { gap };
        let mut root = Root::new(problem, values[index], interval / 2.0);
        let mut low = MIN_OFFSET;
        let mut high = if is_last { 2.0 * interval } else { interval };
        let mut previous = f64::INFINITY;
        let mut fixed_weight = true;

        for step in 0.. {
            let outer = [
                sums(simd, root, &values[..left], &squares[..left]),
                sums(simd, root, &values[left + 2..], &squares[left + 2..]),
            ];
            let distances = [root.distance(values[left]), root.distance(values[left + 1])];
            let terms = [squares[left] / distances[0], squares[left + 1] / distances[1]];
            let rest = 1.0 + outer[0].0 + outer[1].0;
            let residual = rest + terms[0] + terms[1];
            if step == 0 && !is_last && residual < 0.0 {
                (near, far) = (1, 0);
                gap = -gap;
                root = Root::new(problem, values[index + 1], gap / 2.0);
            }
            let size = 1.0 - outer[0].0 + outer[1].0 + terms[0].abs() + terms[1].abs();
            let distance_from_pole = root.offset.abs();
            if (residual > 0.0) == (root.offset > 0.0) {
                high = distance_from_pole;
            } else {
                low = distance_from_pole;
            }
            if !(residual.abs() > accuracy * size && high - low > 4.0 * f64::EPSILON * high) {
                break;
            }

            // The outer poles' slopes are given to the far pole, or each to the pole on its side.
            fixed_weight ^= residual * previous > 0.0 && residual.abs() > 0.1 * previous.abs();
            previous = residual;
            let (near_slope, far_slope) = match (step, fixed_weight) {
                (0, _) => (0.0, 0.0),
                (_, true) => (0.0, outer[0].1 + outer[1].1),
                (_, false) => (outer[near].1, outer[far].1),
            };
            let constant = rest - distances[near] * near_slope - distances[far] * far_slope;
            let near_weight = squares[left + near] + distances[near].powi(2) * near_slope;
            let far_weight = squares[left + far] + distances[far].powi(2) * far_slope;
            let a = constant * gap + near_weight + far_weight;
            let b = near_weight * gap;
            let radical = (a * a - 4.0 * b * constant).abs().sqrt();
            let radical = if is_last { -radical } else { radical };
            let guess = if a * radical > 0.0 {
                2.0 * b / (a + radical)
            } else {
                (a - radical) / (2.0 * constant)
            };

            let sign = root.offset.signum();
            let use_guess = low < guess * sign
                && guess * sign < high
                && (step < INTERPOLATION_STEPS || step % 2 == 0);
            root.offset = if use_guess { guess } else { sign * (low * high).sqrt() };
        }
        root
    }
}

/// The sum of some of the equation's terms, and its derivative.
#[inline(always)]
fn sums<S: Simd>(simd: S, root: Root, values: &[f64], squares: &[f64]) -> (f64, f64) {
    let mut values = values.chunks_exact(S::f64s::LEN);
    let mut squares = squares.chunks_exact(S::f64s::LEN);
    let (mut sum, mut slope) = (S::f64s::splat(simd, 0.0), S::f64s::splat(simd, 0.0));
    for (value, square) in (&mut values).zip(&mut squares) {
        let value = S::f64s::from_slice(simd, value);
        let distance = (value - root.origin) * (value * root.slope + root.base) - root.offset;
        let reciprocal = S::f64s::splat(simd, 1.0) / distance;
        let term = S::f64s::from_slice(simd, square) * reciprocal;
        (sum, slope) = (sum + term, term.mul_add(reciprocal, slope));
    }
    let mut sum = sum.reduce_sum();
    let mut slope = slope.reduce_sum();
    for (&value, square) in values.remainder().iter().zip(squares.remainder()) {
        let reciprocal = 1.0 / root.distance(value);
        (sum, slope) = (sum + square * reciprocal, slope + square * reciprocal * reciprocal);
    }
    (sum, slope)
}
