//! Matrices in plain `f64` loops, and the measure of a residual.

use std::ops::{Index, Mul};

use gpu_solver::{Real, Transpose, Triangle};

/// LAPACK's tests allow 30, and count in units half as large.
const THRESHOLD: f64 = 15.0;

pub trait Precision: Real + Into<f64> {
    const EPSILON: f64;
    /// Its square overflows, and its reciprocal's underflows.
    const HUGE: f64;

    fn round(value: f64) -> Self;
}

impl Precision for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const HUGE: f64 = 1e28;

    fn round(value: f64) -> Self {
        value as f32
    }
}

impl Precision for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const HUGE: f64 = 1e280;

    fn round(value: f64) -> Self {
        value
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Column by column.
    pub elements: Vec<f64>,
}

impl Matrix {
    pub fn new(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> f64) -> Self {
        let elements = (0..rows * columns).map(|index| element(index % rows, index / rows));
        Self { rows, columns, elements: elements.collect() }
    }

    pub fn from_rows<const N: usize>(rows: &[[f64; N]]) -> Self {
        Self::new(rows.len(), N, |i, j| rows[i][j])
    }

    pub fn identity(order: usize) -> Self {
        Self::new(order, order, |i, j| f64::from(i == j))
    }

    pub fn map(&self, mut change: impl FnMut(usize, usize, f64) -> f64) -> Self {
        Self::new(self.rows, self.columns, |i, j| change(i, j, self[(i, j)]))
    }

    pub fn with(&self, index: (usize, usize), value: f64) -> Self {
        self.map(|i, j, x| if (i, j) == index { value } else { x })
    }

    pub fn rounded<T: Precision>(&self) -> Self {
        self.map(|_, _, x| T::round(x).into())
    }

    pub fn t(&self) -> Self {
        Self::new(self.columns, self.rows, |i, j| self[(j, i)])
    }

    pub fn op(&self, transpose: Transpose) -> Self {
        if transpose == Transpose::Yes { self.t() } else { self.clone() }
    }

    /// The top left corner, extended with zeros if it is larger than the matrix.
    pub fn resized(&self, rows: usize, columns: usize) -> Self {
        Self::new(
            rows,
            columns,
            |i, j| if i < self.rows && j < self.columns { self[(i, j)] } else { 0.0 },
        )
    }

    /// One triangle, with `other` in the rest.
    pub fn triangle(&self, triangle: Triangle, other: f64) -> Self {
        self.map(
            |i, j, x| if i == j || (i < j) == (triangle == Triangle::Upper) { x } else { other },
        )
    }

    pub fn with_diagonal(&self, value: f64) -> Self {
        self.map(|i, j, x| if i == j { value } else { x })
    }

    /// The largest column sum, which is NaN if any element is.
    pub fn norm(&self) -> f64 {
        let sum = |j| (0..self.rows).map(|i| self[(i, j)].abs()).sum::<f64>().abs();
        (0..self.columns).map(sum).max_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// Asserts that this is `expected`, to the rounding of sums of `len` terms of size `scale`.
    #[track_caller]
    pub fn assert_near<T: Precision>(&self, expected: &Self, len: usize, scale: f64) {
        assert_eq!((self.rows, self.columns), (expected.rows, expected.columns));
        let error = self.map(|i, j, x| x - expected[(i, j)]).norm();
        let units = error / scale / (len.max(1) as f64 * T::EPSILON);
        assert!(error == 0.0 || units < THRESHOLD, "the residual is {units} times n·ε");
    }

    /// Asserts that this product of factors is `a`.
    #[track_caller]
    pub fn assert_rebuilds<T: Precision>(&self, a: &Self) {
        self.assert_near::<T>(a, a.rows.max(a.columns), a.norm());
    }

    /// Asserts that `a` times this is `b`, with a small backward error.
    #[track_caller]
    pub fn assert_solves<T: Precision>(&self, a: &Self, b: &Self) {
        (a * self).assert_near::<T>(b, a.rows, a.norm() * self.norm());
    }

    #[track_caller]
    pub fn assert_orthonormal<T: Precision>(&self) {
        (&self.t() * self).assert_near::<T>(&Self::identity(self.columns), self.rows, 1.0);
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.elements[j * self.rows + i]
    }
}

impl Mul for &Matrix {
    type Output = Matrix;

    fn mul(self, other: Self) -> Matrix {
        assert_eq!(self.columns, other.rows);
        let rows = self.t();
        Matrix::new(self.rows, other.columns, |i, j| {
            let [x, y] = [(&rows, i), (other, j)].map(|(a, j)| &a.elements[j * a.rows..][..a.rows]);
            x.iter().zip(y).map(|(x, y)| x * y).sum()
        })
    }
}
