//! The inputs of the linalg suite. Matrices are stored by columns.

use crate::uniform;

/// The orders at which each factorisation is timed.
pub const ORDERS: [usize; 3] = [256, 1024, 2048];

/// A square matrix of [`uniform`] numbers.
pub fn general<T: From<f32>>(order: usize) -> Vec<T> {
    uniform(1, order * order).into_iter().map(T::from).collect()
}

/// [`general`] with a dominant diagonal, so that either triangle gives a positive definite matrix.
pub fn definite<T: From<f32>>(order: usize) -> Vec<T> {
    let mut a = uniform(1, order * order);
    a.iter_mut().step_by(order + 1).for_each(|x| *x = 4.0 * order as f32);
    a.into_iter().map(T::from).collect()
}

/// The logarithm of the magnitude of a diagonal's product. Near ties let LU's pivots differ between
/// contenders, but not this.
pub fn log_determinant(diagonal: impl IntoIterator<Item = f64>) -> Vec<f64> {
    vec![diagonal.into_iter().map(|x| x.abs().ln()).sum()]
}
