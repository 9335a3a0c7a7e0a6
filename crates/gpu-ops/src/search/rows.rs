//! The matrices that a search takes, brought to one row-major form.

use std::ops::Range;

use crate::array::ndarray::{self, ArrayRef, ArrayView, Data, Dimension};
use crate::array::{ArrayBase, GpuArray, Storage};
use crate::driver::internal::zeroed_vec;
use crate::driver::{Context, DeviceSlice};
use crate::error::{GpuError, Result};
use crate::internal::ErrorExt;

/// Rows of `f32`: a reference to an array or view of ours or of ndarray, an ndarray view, a slice of
/// vectors, or a plain slice as one row.
///
/// Contiguous rows are read where they lie, and others are copied first.
///
/// ```
/// use gpu_ops::array::{ArrOgpuModule, ndarray::array};
/// use gpu_ops::{Metric, knn};
///
/// let ours = ArrOgpuModule::default().array_from_vector(&[0.0, 0.0, 3.0, 4.0], &[2, 2])?;
/// let expected = knn(&ours, &[3.0, 3.0], 1, Metric::L2)?;
/// assert_eq!(knn(&array![[0.0, 0.0], [3.0, 4.0]], &[3.0, 3.0], 1, Metric::L2)?, expected);
/// assert_eq!(knn(&vec![vec![0.0, 0.0], vec![3.0, 4.0]], &[3.0, 3.0], 1, Metric::L2)?, expected);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub trait Rows: Sealed {}

impl<R: Sealed> Rows for R {}

pub trait Sealed {
    fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>>;
}

#[derive(Debug)]
pub struct Matrix<'a> {
    pub(super) values: Values<'a>,
    pub(super) rows: usize,
    pub(super) dim: usize,
    /// The device that it must be searched on, if it is an array of ours.
    pub(super) input_context: Option<Context>,
}

#[derive(Debug)]
pub(super) enum Values<'a> {
    Borrowed(DeviceSlice<'a, f32>),
    HostCopy(Vec<f32>),
    DeviceCopy(GpuArray),
}

impl<'a> Matrix<'a> {
    fn new(
        operation: &'static str,
        values: Values<'a>,
        shape: &[usize],
        input_context: Option<Context>,
    ) -> Result<Self> {
        match *shape {
            [dim] => Ok(Self { values, rows: 1, dim, input_context }),
            [rows, dim] => Ok(Self { values, rows, dim, input_context }),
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

impl Sealed for &[f32] {
    fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
        Matrix::new(operation, Values::Borrowed((*self).into()), &[self.len()], None)
    }
}

/// Copies `rows`, which must be of one length, into a matrix.
fn joined(rows: &[impl AsRef<[f32]>], operation: &'static str) -> Result<Matrix<'static>> {
    let dim = rows.first().map_or(0, |row| row.as_ref().len());
    let mut copy = zeroed_vec(rows.len().saturating_mul(dim))?;
    for (index, row) in rows.iter().map(AsRef::as_ref).enumerate() {
        let what = format_args!("the length of row {index}");
        GpuError::expect_size(operation, what, row.len(), dim as u128)?;
        copy[index * dim..][..dim].copy_from_slice(row);
    }
    Matrix::new(operation, Values::HostCopy(copy), &[rows.len(), dim], None)
}

macro_rules! rows_of_plain_values {
    ($([$($size:ident)*] $one:ty, $many:ty;)*) => {$(
        impl<$(const $size: usize),*> Sealed for &$one {
            fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
                Matrix::new(operation, Values::Borrowed(self[..].into()), &[self.len()], None)
            }
        }

        impl<$(const $size: usize),*> Sealed for &[$one] {
            fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
                joined(self, operation)
            }
        }

        impl<$(const $size: usize),*> Sealed for &$many {
            fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
                joined(self, operation)
            }
        }

        impl<const ROWS: usize, $(const $size: usize),*> Sealed for &[$one; ROWS] {
            fn matrix(&self, operation: &'static str) -> Result<Matrix<'_>> {
                joined(&self[..], operation)
            }
        }
    )*};
}

rows_of_plain_values! {
    [] Vec<f32>, Vec<Vec<f32>>;
    [DIM] [f32; DIM], Vec<[f32; DIM]>;
}
