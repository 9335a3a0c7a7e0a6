//! The matrices that a search takes, brought to one row-major form.

use std::ops::Range;

use crate::array::ndarray::{self, ArrayRef, ArrayView, Data, Dimension};
use crate::array::{ArrayBase, GpuArray, Storage};
use crate::driver::cpu::zeroed_vec;
use crate::driver::{Context, DeviceSlice};
use crate::error::{GpuError, Result};

/// Rows of `f32` to search: a reference to an array or view of ours or of ndarray, or an ndarray view.
///
/// Contiguous rows are read where they lie, and others are copied first.
pub trait Rows: Sealed {}

impl<R: Sealed> Rows for R {}

pub trait Sealed {
    fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>>;
}

#[derive(Debug)]
pub struct Matrix<'a> {
    values: Values<'a>,
    pub(super) rows: usize,
    pub(super) dim: usize,
    /// The device that it must be searched on, if it is an array of ours.
    pub(super) home: Option<Context>,
}

#[derive(Debug)]
enum Values<'a> {
    Borrowed(DeviceSlice<'a, f32>),
    HostCopy(Vec<f32>),
    DeviceCopy(GpuArray),
}

impl<'a> Matrix<'a> {
    fn new(
        operation: &'static str,
        values: Values<'a>,
        shape: &[usize],
        home: Option<Context>,
    ) -> Result<Self> {
        match *shape {
            [dim] => Ok(Self { values, rows: 1, dim, home }),
            [rows, dim] => Ok(Self { values, rows, dim, home }),
            _ => Err(GpuError::ShapeMismatch {
                operation,
                what: format!("the rank of the shape {shape:?}"),
                expected: 2,
                found: shape.len(),
            }),
        }
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Result<DeviceSlice<'_, f32>> {
        let all = match &self.values {
            Values::Borrowed(slice) => slice.clone(),
            Values::HostCopy(values) => values.as_slice().into(),
            Values::DeviceCopy(array) => array.as_device_slice()?,
        };
        Ok(all.slice(rows.start * self.dim..rows.end * self.dim)?)
    }
}

impl<S: Storage<Element = f32>> Sealed for &ArrayBase<S> {
    fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
        let values = if self.is_contiguous() {
            Values::Borrowed(self.as_device_slice()?)
        } else {
            Values::DeviceCopy(self.contiguous()?)
        };
        let shape: Vec<_> = self.shape().iter().map(|&len| len as usize).collect();
        Matrix::new(operation, values, &shape, Some(self.module().context()?.clone()))
    }
}

fn host_matrix<'a, D: Dimension>(
    array: &'a ArrayRef<f32, D>,
    operation: &'static str,
) -> Result<Matrix<'a>> {
    let values = match array.as_slice() {
        Some(values) => Values::Borrowed(values.into()),
        None => {
            let mut copy = zeroed_vec(array.len())?;
            copy.iter_mut().zip(array).for_each(|(copy, &value)| *copy = value);
            Values::HostCopy(copy)
        }
    };
    Matrix::new(operation, values, array.shape(), None)
}

impl<S: Data<Elem = f32>, D: Dimension> Sealed for &ndarray::ArrayBase<S, D> {
    fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
        host_matrix(self, operation)
    }
}

impl<D: Dimension> Sealed for ArrayView<'_, f32, D> {
    fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
        host_matrix(self, operation)
    }
}
