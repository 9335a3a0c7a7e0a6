//! Eigenvalues and singular values of small square matrices, for which a reduction's bookkeeping
//! would cost more than its arithmetic.
//!
//! Each step rotates the largest pair of elements off the diagonal to zero (Jacobi, Kogbetliantz).
//! That removes a fixed share of what is left there, so it cannot fail to converge.

use crate::cpu::{MatMut, MatRef, Scalar};

/// The largest order.
pub const MAX_ORDER: usize = 8;

/// By columns, and padded with zeros.
type Square = [[f64; MAX_ORDER]; MAX_ORDER];

/// The ascending eigenvalues of the symmetric matrix whose lower triangle is `a`'s, and their
/// vectors. Its largest element is near one.
pub fn eigenvalues<T: Scalar>(a: MatRef<'_, T>, vectors: Option<MatMut<'_, T>>) -> Vec<f64> {
    let mut work = Rotated::new(a.nrows(), |i, j| a[(i.max(j), i.min(j))].widen());
    work.diagonalize(T::EPSILON, true);
    work.sorted(false, [None, vectors])
}

/// The descending singular values of `a`, whose largest element is near one, and their vectors.
pub fn singular_values<'a, T: Scalar>(
    a: MatRef<'_, T>,
    u: Option<MatMut<'a, T>>,
    v: Option<MatMut<'a, T>>,
) -> Vec<f64> {
    let mut work = Rotated::new(a.nrows(), |i, j| a[(i, j)].widen());
    work.diagonalize(T::EPSILON, false);
    for j in (0..work.order).filter(|&j| work.a[j][j].is_sign_negative()) {
        work.vectors[0][j] = work.vectors[0][j].map(|element| -element);
    }
    (0..work.order).for_each(|j| work.a[j][j] = work.a[j][j].abs());
    work.sorted(true, [u, v])
}

/// A matrix as `vectors[0] · a · vectors[1]ᵀ`.
struct Rotated {
    order: usize,
    a: Square,
    vectors: [Square; 2],
}

impl Rotated {
    fn new(order: usize, element: impl Fn(usize, usize) -> f64) -> Self {
        let [mut a, mut identity] = [Square::default(); 2];
        for j in 0..order {
            (0..order).for_each(|i| a[j][i] = element(i, j));
            identity[j][j] = 1.0;
        }
        Self { order, a, vectors: [identity; 2] }
    }

    /// The left vectors of a symmetric matrix are the same as the right, and are not kept.
    fn diagonalize(&mut self, epsilon: f64, symmetric: bool) {
        let Self { order, a, vectors: [u, v] } = self;
        let squares: f64 = a[..*order].iter().flatten().map(|element| element * element).sum();
        let negligible = squares * (epsilon / MAX_ORDER as f64).powi(2);
        loop {
            let (mut largest, mut p, mut q) = (negligible, 0, 0);
            for (j, column) in a[..*order].iter().enumerate() {
                for (i, earlier) in a[..j].iter().enumerate() {
                    let size = column[i] * column[i] + earlier[j] * earlier[j];
                    (largest, p, q) = if size > largest { (size, i, j) } else { (largest, p, q) };
                }
            }
            if p == q {
                return;
            }
            let [mut first, mut second] = [p, q].map(|i| [a[p][i], a[q][i]]);
            let mut symmetrize = Rotation::NONE;
            if !symmetric {
                symmetrize = Rotation::from_direction(first[0] + second[1], first[1] - second[0]);
                symmetrize.apply(&mut first, &mut second);
            }
            let tangent = tangent(second[1] - first[0], first[1] + second[0]);
            let right = Rotation::from_direction(1.0, tangent);
            let left = symmetrize.then(right);

            right.apply_to_columns(a, p, q);
            right.apply_to_columns(v, p, q);
            if !symmetric {
                left.apply_to_columns(u, p, q);
            }
            for column in &mut a[..*order] {
                (column[p], column[q]) = left.rotate(column[p], column[q]);
            }
            let shift = tangent * first[1].midpoint(second[0]);
            a[p][p] = first[0] - shift;
            a[q][q] = second[1] + shift;
            a[p][q] = 0.0;
            a[q][p] = 0.0;
        }
    }

    /// Gives the diagonal in order, and writes the left and right vectors in that order.
    fn sorted<T: Scalar>(&self, descending: bool, vectors: [Option<MatMut<'_, T>>; 2]) -> Vec<f64> {
        let key = |j: usize| (if descending { -self.a[j][j] } else { self.a[j][j] }, j);
        let mut sources = [0; MAX_ORDER];
        for j in 0..self.order {
            sources[(0..self.order).filter(|&other| key(other) < key(j)).count()] = j;
        }
        let sources = &sources[..self.order];
        for (side, out) in self.vectors.iter().zip(vectors) {
            let Some(mut out) = out else { continue };
            for (j, &source) in sources.iter().enumerate() {
                (0..self.order).for_each(|i| out[(i, j)] = T::narrow(side[source][i]));
            }
        }
        sources.iter().map(|&j| self.a[j][j]).collect()
    }
}

/// The tangent of the lesser angle that makes a symmetric 2 × 2 matrix diagonal, from the difference
/// along its diagonal and the sum off it.
fn tangent(gap: f64, coupling: f64) -> f64 {
    let divisor = gap + (gap * gap + coupling * coupling).sqrt().copysign(gap);
    if divisor.abs() > TINY { coupling / divisor } else { 0.0 }
}

/// Far below rounding error, and far above where its square would underflow.
const TINY: f64 = 1e-100;

#[derive(Clone, Copy)]
struct Rotation {
    cosine: f64,
    sine: f64,
}

impl Rotation {
    const NONE: Self = Self { cosine: 1.0, sine: 0.0 };

    fn from_direction(x: f64, y: f64) -> Self {
        let length = (x * x + y * y).sqrt();
        if length > TINY { Self { cosine: x / length, sine: y / length } } else { Self::NONE }
    }

    fn then(self, other: Self) -> Self {
        let (cosine, sine) = self.rotate(other.cosine, other.sine);
        Self { cosine, sine }
    }

    fn rotate(self, x: f64, y: f64) -> (f64, f64) {
        (self.cosine * x - self.sine * y, self.sine * x + self.cosine * y)
    }

    fn apply<const N: usize>(self, x: &mut [f64; N], y: &mut [f64; N]) {
        x.iter_mut().zip(y).for_each(|(x, y)| (*x, *y) = self.rotate(*x, *y));
    }

    /// `p` comes before `q`.
    fn apply_to_columns(self, matrix: &mut Square, p: usize, q: usize) {
        let (before, after) = matrix.split_at_mut(q);
        self.apply(&mut before[p], &mut after[0]);
    }
}
