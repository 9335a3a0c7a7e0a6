//! Small `f64` matrices on the host, which the CPU device factors wherever the data came from.

use ndarray::{Array1, Array2, ArrayRef2};

use crate::driver::Device;
use crate::error::Result;
use crate::linalg::{self, Real, Triangle, View};
use crate::{ArrOgpuModule, GpuArray};

pub fn on_cpu(matrix: &ArrayRef2<f64>) -> Result<GpuArray<f64>> {
    ArrOgpuModule::on(&Device::cpu())?.array_from_ndarray(matrix)
}

pub fn download<T: Real>(matrix: &View<T>) -> Result<Array2<f64>> {
    let shape = (matrix.shape()[0] as usize, matrix.shape()[1] as usize);
    let elements = matrix.to_vec()?.into_iter().map(T::to_f64).collect();
    Ok(Array2::from_shape_vec(shape, elements).expect("the view is a matrix"))
}

pub fn substitute(
    a: &ArrayRef2<f64>,
    b: &ArrayRef2<f64>,
    triangle: Triangle,
) -> Result<Array2<f64>> {
    download(&linalg::solve_triangular(&on_cpu(a)?, &on_cpu(b)?, triangle)?.view()?)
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
