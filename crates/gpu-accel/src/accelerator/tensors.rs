//! Between ndarray's arrays and candle's tensors.

use candle_core::{DType, Result, Tensor};

use super::{GPUAccelerator, wrap};
use crate::ndarray::{Array1, Array2};

impl GPUAccelerator {
    /// A copy of `array`, in any layout, as a tensor on [`device`](Self::device).
    pub fn array_to_tensor(&self, array: &Array1<f32>) -> Result<Tensor> {
        self.own_device()?;
        Tensor::from_vec(array.to_vec(), array.len(), self.device())
    }

    /// A copy of `array`, in any layout, as a tensor on [`device`](Self::device).
    pub fn array2_to_tensor(&self, array: &Array2<f32>) -> Result<Tensor> {
        self.own_device()?;
        Tensor::from_vec(
            super::operations::row_major(array).into_owned(),
            array.dim(),
            self.device(),
        )
    }

    /// A copy of a tensor with one axis, from any device and converted to `f32`.
    pub fn tensor_to_array(&self, tensor: &Tensor) -> Result<Array1<f32>> {
        tensor.dims1()?;
        self.elements(tensor).map(Array1::from_vec)
    }

    /// A copy of a tensor with two axes, from any device and converted to `f32`.
    pub fn tensor_to_array2(&self, tensor: &Tensor) -> Result<Array2<f32>> {
        Array2::from_shape_vec(tensor.dims2()?, self.elements(tensor)?).map_err(wrap)
    }

    fn elements(&self, tensor: &Tensor) -> Result<Vec<f32>> {
        self.own_device()?;
        tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()
    }
}
