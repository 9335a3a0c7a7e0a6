//! The accumulator behind `linalg.LeastSquares`.

use std::sync::Mutex;

use gpu_accel::array::linalg::{self, Model, Real, RowSummary};
use gpu_accel::array::{DType, DynArray, GpuArray};
use gpu_accel::driver::internal::lock;
use pyo3::prelude::*;

use crate::array::Array;
use crate::error::Result;
use crate::input::Input;
use crate::interpreter::detach;
use crate::search::HostRows;

#[pyclass(module = "gpu_accel._core", frozen)]
pub struct LeastSquares(Mutex<linalg::LeastSquares>);

/// The fields of `linalg.Regression`, as a dictionary.
#[derive(IntoPyObject)]
struct Regression {
    coefficients: Array,
    standard_errors: Array,
    residual_std: Array,
    r_squared: Array,
    rank: usize,
    condition_number: f64,
    rows: u64,
    degrees_of_freedom: f64,
}

impl LeastSquares {
    fn push_as<T: Real>(&self, a: DynArray, b: DynArray, weights: Option<DynArray>) -> Result<()> {
        let (a, b) = (GpuArray::<T>::try_from(a)?, GpuArray::<T>::try_from(b)?);
        match weights {
            None => lock(&self.0).push(&a, &b)?,
            Some(weights) => lock(&self.0).push_weighted(&a, &b, &GpuArray::try_from(weights)?)?,
        }
        Ok(())
    }
}

#[pymethods]
impl LeastSquares {
    #[new]
    fn new(columns: u32, targets: u32) -> Self {
        Self(linalg::LeastSquares::new(columns, targets).into())
    }

    /// The arrays are on one device, and all `float32` or all `float64`.
    fn push(&self, py: Python<'_>, a: Input, b: Input, weights: Option<Input>) -> Result<()> {
        let weights = weights.map(|weights| weights.array);
        detach(py, || match a.array.dtype() {
            DType::F32 => self.push_as::<f32>(a.array, b.array, weights),
            _ => self.push_as::<f64>(a.array, b.array, weights),
        })
    }

    fn summary(&self, py: Python<'_>) -> Result<(Array, u64, f64)> {
        let RowSummary { factor, rows, epsilon } = detach(py, || lock(&self.0).summary())?;
        Ok((Array::from_ndarray(&factor)?, rows, epsilon))
    }

    fn merge(&self, py: Python<'_>, factor: HostRows, rows: u64, epsilon: f64) -> Result<()> {
        let summary = RowSummary { factor: factor.view()?.to_owned(), rows, epsilon };
        Ok(detach(py, || lock(&self.0).merge_summary(summary))?)
    }

    fn solve(&self, py: Python<'_>, intercept: bool, ridge: f64) -> Result<Regression> {
        let model = Model::default().intercept(intercept).ridge(ridge);
        let fit = detach(py, || lock(&self.0).solve_with(model))?;
        Ok(Regression {
            coefficients: Array::from_ndarray(&fit.coefficients)?,
            standard_errors: Array::from_ndarray(&fit.standard_errors)?,
            residual_std: Array::from_ndarray(&fit.residual_std)?,
            r_squared: Array::from_ndarray(&fit.r_squared)?,
            rank: fit.rank,
            condition_number: fit.condition_number,
            rows: fit.rows,
            degrees_of_freedom: fit.degrees_of_freedom,
        })
    }
}
