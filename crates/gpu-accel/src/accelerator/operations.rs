//! The accelerator's own computations. Each hands its arrays to the layer below.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use candle_core::{Error, Result};

use super::{GPUAccelerator, wrap};
use crate::array::{ArrOgpuErr, ArrOgpuModule};
use crate::driver::internal::threads::even_part;
use crate::ndarray::{Array1, Array2, ArrayRef, Dimension, s};
use crate::ops::GpuArrayOps;
use crate::ops::internal::{cosine_similarities_on, on_each_device, split_over_devices};

/// The benchmark's matrices grow until one product takes this long, or is this large.
const LONG_ENOUGH: Duration = Duration::from_millis(10);
const MAX_SIDE: u32 = 8192;

impl GPUAccelerator {
    /// The cosine of the angle between `query` and each row of `vectors`. A zero vector scores 0.
    pub fn cosine_similarity_batch(
        &self,
        query: &Array1<f32>,
        vectors: &Array2<f32>,
    ) -> Result<Array1<f32>> {
        cosine_similarities_on(vectors, query, self.device_id()?)
            .map(Array1::from_vec)
            .map_err(wrap)
    }

    /// [`cosine_similarity_batch`](Self::cosine_similarity_batch), with the rows split among all devices.
    pub fn multi_gpu_similarity_search(
        &self,
        query: &Array1<f32>,
        vectors: &Array2<f32>,
    ) -> Result<Array1<f32>> {
        let rows = vectors.nrows();
        let devices = self.devices.as_deref().unwrap_or_default();
        let devices = &devices[..devices.len().min(rows)];
        if devices.len() < 2 || vectors.ncols() != query.len() {
            return self.cosine_similarity_batch(query, vectors);
        }
        let scores = on_each_device(devices, |device| {
            let rows = vectors.slice(s![even_part(rows, devices.len(), device), ..]);
            cosine_similarities_on(rows, query, device as u32)
        });
        Ok(Array1::from_vec(scores.map_err(wrap)?.concat()))
    }

    /// The matrix product.
    ///
    /// ```
    /// # use gpu_accel::{GPUAccelerator, ndarray::array};
    /// let product = GPUAccelerator::global().matmul(&array![[1.0, 2.0]], &array![[3.0], [4.0]])?;
    /// assert_eq!(product, array![[11.0]]);
    /// # Ok::<(), gpu_accel::candle_core::Error>(())
    /// ```
    pub fn matmul(&self, a: &Array2<f32>, b: &Array2<f32>) -> Result<Array2<f32>> {
        let (m, k) = a.dim();
        let (b_rows, n) = b.dim();
        if k != b_rows {
            return Err(Error::ShapeMismatchBinaryOp {
                lhs: a.dim().into(),
                rhs: b.dim().into(),
                op: "matmul",
            });
        }
        let product =
            GpuArrayOps::matrix_multiply(&row_major(a), &row_major(b), m, n, k, self.device_id()?);
        Array2::from_shape_vec((m, n), product.map_err(wrap)?).map_err(wrap)
    }

    /// The elementwise sum of `vectors`. An empty list is an error.
    ///
    /// ```
    /// # use gpu_accel::{GPUAccelerator, ndarray::array};
    /// let sum = GPUAccelerator::global().add_vectors(&[array![1.0, 2.0], array![3.0, 4.0]])?;
    /// assert_eq!(sum, array![4.0, 6.0]);
    /// # Ok::<(), gpu_accel::candle_core::Error>(())
    /// ```
    pub fn add_vectors(&self, vectors: &[Array1<f32>]) -> Result<Array1<f32>> {
        let vectors: Vec<_> = vectors.iter().map(|vector| row_major(vector)).collect();
        let slices: Vec<_> = vectors.iter().map(|vector| &vector[..]).collect();
        GpuArrayOps::sum_arrays(&slices, self.device_id()?).map(Array1::from_vec).map_err(wrap)
    }

    /// Cuts `data` into a contiguous chunk for each device, and calls `process_fn` on them all at once,
    /// each with its device's index. The results are joined in the input's order.
    ///
    /// An error or a panic in one call is an error that names the device.
    ///
    /// ```
    /// # use gpu_accel::GPUAccelerator;
    /// let doubled = GPUAccelerator::global()
    ///     .multi_gpu_batch_process(&[1, 2, 3], |chunk, _device| Ok(chunk.iter().map(|x| 2 * x).collect()))?;
    /// assert_eq!(doubled, [2, 4, 6]);
    /// # Ok::<(), String>(())
    /// ```
    pub fn multi_gpu_batch_process<T, F>(
        &self,
        data: &[T],
        process_fn: F,
    ) -> std::result::Result<Vec<T>, String>
    where
        T: Clone + Send + Sync,
        F: Fn(&[T], usize) -> std::result::Result<Vec<T>, String> + Send + Sync,
    {
        self.current_device().map_err(|reason| reason.to_string())?;
        split_over_devices(data.len(), self.device_count(), |chunk, device| {
            process_fn(&data[chunk], device)
        })
    }

    /// The current device's GFLOP/s, measured on a warmed-up `f32` product of resident matrices.
    pub fn benchmark(&self) -> Result<f64> {
        ArrOgpuModule::on(self.current_device()?)
            .and_then(|module| matmul_gflops(&module))
            .map_err(wrap)
    }

    fn device_id(&self) -> Result<u32> {
        self.current_device()?;
        Ok(self.current as u32)
    }
}

fn matmul_gflops(module: &ArrOgpuModule) -> std::result::Result<f64, ArrOgpuErr> {
    let mut side = 256;
    loop {
        let matrix = module.random(0).uniform::<f32>(&[side, side])?;
        let time = || {
            let start = Instant::now();
            let _product = matrix.matmul(&matrix)?;
            module.synchronize()?;
            Ok::<_, ArrOgpuErr>(start.elapsed())
        };
        let _warm_up = time()?;
        let best = time()?.min(time()?);
        if best >= LONG_ENOUGH || side >= MAX_SIDE {
            return Ok(2.0 * f64::from(side).powi(3) / best.as_secs_f64() / 1e9);
        }
        side *= 2;
    }
}

pub(super) fn row_major<D: Dimension>(array: &ArrayRef<f32, D>) -> Cow<'_, [f32]> {
    match array.as_slice() {
        Some(slice) => Cow::Borrowed(slice),
        None => array.iter().copied().collect(),
    }
}
