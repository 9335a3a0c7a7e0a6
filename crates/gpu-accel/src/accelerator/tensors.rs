//! Between candle's tensors and arrays, ours or ndarray's.

use candle_core::{DType, Result, Tensor, WithDType};

use super::{GPUAccelerator, wrap};
use crate::array::{ArrOgpuModule, ArrayBase, Element, GpuArray, Storage};
use crate::ndarray::{Array1, Array2, ArrayD};

impl GPUAccelerator {
    /// A copy of `array`, in any layout, as a tensor on [`device`](Self::device).
    pub fn array_to_tensor(&self, array: &Array1<f32>) -> Result<Tensor> {
        self.current_device()?;
        Tensor::from_vec(array.to_vec(), array.len(), self.device())
    }

    /// A copy of `array`, in any layout, as a tensor on [`device`](Self::device).
    ///
    /// ```
    /// # use gpu_accel::{GPUAccelerator, ndarray::array};
    /// let accelerator = GPUAccelerator::global();
    /// let tensor = accelerator.array2_to_tensor(&array![[1.0, 2.0], [3.0, 4.0]])?;
    /// assert_eq!(accelerator.tensor_to_array2(&tensor.t()?)?, array![[1.0, 3.0], [2.0, 4.0]]);
    /// # Ok::<(), gpu_accel::candle_core::Error>(())
    /// ```
    pub fn array2_to_tensor(&self, array: &Array2<f32>) -> Result<Tensor> {
        self.current_device()?;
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

    /// A copy of an array or view of ours, from any device, as a tensor on [`device`](Self::device).
    ///
    /// The element type stays, and may be any but `bool`, which candle lacks. The elements pass through
    /// the host's memory.
    ///
    /// ```
    /// use gpu_accel::prelude::*;
    ///
    /// let accelerator = GPUAccelerator::global();
    /// let array = ArrOgpuModule::default().array_from_slice(&[1i64, 2, 3, 4], &[2, 2])?;
    /// let tensor = accelerator.gpu_array_to_tensor(&array.transpose()?)?;
    /// let back = accelerator.tensor_to_gpu_array::<i64>(&tensor.narrow(0, 1, 1)?)?;
    /// assert_eq!(back.to_vec()?, [2, 4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn gpu_array_to_tensor<T, S>(&self, array: &ArrayBase<S>) -> Result<Tensor>
    where
        T: Element + WithDType,
        S: Storage<Element = T>,
    {
        self.current_device()?;
        let shape: Vec<_> = array.shape().iter().map(|&len| len as usize).collect();
        Tensor::from_vec(array.to_vec().map_err(wrap)?, shape, self.device())
    }

    /// A copy of a tensor of `T`, in any layout and from any device, as an array on the current device.
    ///
    /// A tensor of another element type is an error: `Tensor::to_dtype` converts it.
    pub fn tensor_to_gpu_array<T: Element + WithDType>(
        &self,
        tensor: &Tensor,
    ) -> Result<GpuArray<T>> {
        let module = ArrOgpuModule::on(self.current_device()?).map_err(wrap)?;
        let elements = ArrayD::from_shape_vec(tensor.dims(), tensor.flatten_all()?.to_vec1()?);
        module.array_from_ndarray(&elements.map_err(wrap)?).map_err(wrap)
    }

    fn elements(&self, tensor: &Tensor) -> Result<Vec<f32>> {
        self.current_device()?;
        tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()
    }
}
