//! A dense, column-major matrix on the host.

use super::Real;
use crate::cuda::status::{Result, require};

pub struct Matrix<T> {
    pub rows: usize,
    pub columns: usize,
    elements: Vec<T>,
}

impl<T: Real> Matrix<T> {
    pub fn zeros((rows, columns): (usize, usize)) -> Self {
        Self { rows, columns, elements: vec![T::ZERO; rows * columns] }
    }

    pub fn from_fn((rows, columns): (usize, usize), element: impl Fn(usize, usize) -> T) -> Self {
        let elements = (0..rows * columns).map(|index| element(index % rows, index / rows));
        Self { rows, columns, elements: elements.collect() }
    }

    pub fn column(&self, j: usize) -> &[T] {
        &self.elements[j * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [T] {
        &mut self.elements[j * self.rows..][..self.rows]
    }

    pub fn check_finite(&self) -> Result {
        check_finite(self.elements.iter())
    }

    /// Checks the lower triangle of a square matrix.
    pub fn check_lower_finite(&self) -> Result {
        check_finite((0..self.columns).flat_map(|j| &self.column(j)[j..]))
    }

    pub fn scale(&mut self, factor: T) {
        scale(&mut self.elements, factor);
    }

    pub fn transposed_if(self, transpose: bool) -> Self {
        if !transpose {
            return self;
        }
        let mut result = Self::zeros((self.columns, self.rows));
        for j in 0..self.columns {
            for (i, &element) in self.column(j).iter().enumerate() {
                result.column_mut(i)[j] = element;
            }
        }
        result
    }
}

/// NVIDIA does not say what its factorisations do with a NaN or an infinity, and some never return.
fn check_finite<'a, T: Real>(mut elements: impl Iterator<Item = &'a T>) -> Result {
    require!(elements.all(|x| x.widen().is_finite()), InvalidValue, "A is not finite");
    Ok(())
}

pub fn scale<T: Real>(x: &mut [T], factor: T) {
    for x in x {
        *x = *x * factor;
    }
}

/// y += a x.
pub fn add_multiple<T: Real>(y: &mut [T], a: T, x: &[T]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y = *y + a * x;
    }
}
