//! `f64` matrices on the host, which the CPU device factors wherever the data came from.
//!
//! ndarray aborts when memory runs out, so large matrices are allocated here, where that is an error.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayRef2, ArrayView2, Axis, Slice};

use crate::DynArray;
use crate::core::{Factory, Mode};
use crate::driver::internal::zeroed_vec;
use crate::error::Result;
use crate::linalg::Triangle;
use crate::module::DeviceState;

pub fn zeros(rows: usize, columns: usize) -> Result<Array2<f64>> {
    let elements = zeroed_vec(rows.saturating_mul(columns))?;
    Ok(Array2::from_shape_vec((rows, columns), elements).expect("the lengths agree"))
}

pub fn identity(order: usize) -> Result<Array2<f64>> {
    let mut matrix = zeros(order, order)?;
    matrix.diag_mut().fill(1.0);
    Ok(matrix)
}

pub fn copy(matrix: &ArrayRef2<f64>) -> Result<Array2<f64>> {
    concatenate(Axis(0), &[matrix.view()])
}

/// There is at least one part.
pub fn concatenate(axis: Axis, parts: &[ArrayView2<f64>]) -> Result<Array2<f64>> {
    let mut shape = parts[0].raw_dim();
    shape[axis.index()] = parts.iter().map(|part| part.len_of(axis)).sum();
    let mut whole = zeros(shape[0], shape[1])?;
    let mut start = 0;
    for part in parts {
        let end = start + part.len_of(axis);
        whole.slice_axis_mut(axis, Slice::from(start..end)).assign(part);
        start = end;
    }
    Ok(whole)
}

pub fn product(a: &ArrayRef2<f64>, b: &ArrayRef2<f64>) -> Result<Array2<f64>> {
    let mut result = zeros(a.nrows(), b.ncols())?;
    general_mat_mul(1.0, a, b, 0.0, &mut result);
    Ok(result)
}

/// `b − a · x`.
pub fn residual(a: &ArrayRef2<f64>, x: &ArrayRef2<f64>, b: &ArrayRef2<f64>) -> Result<Array2<f64>> {
    let mut result = copy(b)?;
    general_mat_mul(-1.0, a, x, 1.0, &mut result);
    Ok(result)
}

/// A row whose divisor is zero becomes zero.
pub fn divide_rows(mut matrix: Array2<f64>, divisors: &Array1<f64>) -> Array2<f64> {
    matrix.zip_mut_with(&divisors.view().insert_axis(Axis(1)), |element, &divisor| {
        *element = if divisor == 0.0 { 0.0 } else { *element / divisor };
    });
    matrix
}

/// A matrix whose row `destinations[i]` is row `i` of `rows`.
pub fn scatter_rows(rows: &ArrayRef2<f64>, destinations: &[i64]) -> Result<Array2<f64>> {
    let mut result = zeros(rows.nrows(), rows.ncols())?;
    for (&destination, row) in destinations.iter().zip(rows.rows()) {
        result.row_mut(destination as usize).assign(&row);
    }
    Ok(result)
}

/// Whatever is computed from it is downloaded before the caller returns.
pub fn on_cpu(matrix: &ArrayRef2<f64>) -> Result<DynArray> {
    Factory { device: DeviceState::cpu(), mode: Mode::Local }.upload_ndarray(matrix)
}

pub fn download(matrix: &DynArray) -> Result<Array2<f64>> {
    let shape = (matrix.shape()[0], matrix.shape()[1]);
    Ok(Array2::from_shape_vec(shape, matrix.to_vec()?).expect("the array is a matrix"))
}

pub fn substitute(
    a: &ArrayRef2<f64>,
    b: &ArrayRef2<f64>,
    triangle: Triangle,
) -> Result<Array2<f64>> {
    download(&on_cpu(a)?.solve_triangular(&on_cpu(b)?, triangle)?)
}

pub fn is_finite(matrix: &ArrayRef2<f64>) -> bool {
    matrix.iter().all(|x| x.is_finite())
}

/// The length of a vector, whatever its scale. It is NaN if an element is not finite.
pub fn norm<'a>(vector: impl IntoIterator<Item = &'a f64> + Clone) -> f64 {
    let unit = vector.clone().into_iter().fold(f64::MIN_POSITIVE, |most, x| most.max(x.abs()));
    vector.into_iter().fold(0.0, |sum, x| sum + (x / unit).powi(2)).sqrt() * unit
}

pub fn column_norms(matrix: &ArrayRef2<f64>) -> Array1<f64> {
    matrix.columns().into_iter().map(norm).collect()
}

/// The norm of each column of `b − a · x`, extended by one more element from `rest`.
pub fn residual_norms(
    a: &ArrayRef2<f64>,
    x: &ArrayRef2<f64>,
    b: &ArrayRef2<f64>,
    rest: &Array1<f64>,
) -> Result<Array1<f64>> {
    let mut norms = column_norms(&residual(a, x, b)?);
    norms.zip_mut_with(rest, |norm, &rest| *norm = norm.hypot(rest));
    Ok(norms)
}
