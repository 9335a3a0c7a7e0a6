//! `linalg`, against ndarray's products and problems whose answers are known exactly.

mod bad_input;
mod factorisations;
mod ill_conditioned;
mod least_squares;
mod wide;

use fastrand::Rng;
use gpu_array::linalg::Real;
use gpu_array::ndarray::{Array2, ArrayRef, Dimension};
use gpu_array::{ArrOgpuModule, ArrayBase, Element, GpuArray, Storage};

/// `f32` or `f64`.
trait Precision: Real + Into<f64> {
    const EPSILON: f64;
    /// Its square overflows, and its reciprocal is normal.
    const HUGE: f64;
}

impl Precision for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const HUGE: f64 = 1e30;
}

impl Precision for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const HUGE: f64 = 1e300;
}

fn array<T: Real>(values: &[f64], shape: &[u32]) -> GpuArray<T> {
    ArrOgpuModule::default().array_from_slice(values, shape).unwrap().cast().unwrap()
}

fn values<T: Precision>(a: &ArrayBase<impl Storage<Element = T>>) -> Vec<f64> {
    a.to_vec().unwrap().into_iter().map(Into::into).collect()
}

fn upload<T: Real>(values: &ArrayRef<f64, impl Dimension>) -> GpuArray<T> {
    ArrOgpuModule::default().array_from_ndarray(values).unwrap().cast().unwrap()
}

fn matrix<T: Element + Into<f64>>(a: &ArrayBase<impl Storage<Element = T>>) -> Array2<f64> {
    a.to_ndarray().unwrap().mapv(Into::into).into_dimensionality().unwrap()
}

/// Small whole numbers, whose products are exact.
fn random(seed: u64, rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = Rng::with_seed(seed);
    Array2::from_shape_simple_fn((rows, columns), || rng.i8(-9..=9).into())
}

#[track_caller]
fn assert_near<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len());
    for (x, y) in found.into_iter().zip(expected) {
        assert!((x - y).abs() <= tolerance * y.abs().max(1.0), "{x} is not {y}");
    }
}
