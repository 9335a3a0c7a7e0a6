//! Our side of the rows that several suites time, each at its own size.

use gpu_array::{ArrOgpuModule, GpuArray};
use gpu_ops::{Metric, knn};
use gpu_solver::DnHandle;
use gpu_solver::driver::{Context, DeviceBuffer};

use crate::{Row, uniform};

/// The numbers of [`uniform`], in this shape on the default device.
pub fn array(seed: u32, shape: &[u32]) -> GpuArray {
    let values = uniform(seed, shape.iter().product::<u32>() as usize);
    ArrOgpuModule::default().array_from_vector(&values, shape).unwrap()
}

impl Row<'_> {
    /// The sum of two arrays, of these shapes.
    pub fn add(&mut self, left: &[u32], right: &[u32]) -> &mut Self {
        let (a, b) = (array(1, left), array(2, right));
        self.ours(|| a.add(&b))
    }

    /// Five operations that read three arrays and write one.
    pub fn fused_chain(&mut self, len: u32) -> &mut Self {
        let [a, b, c] = [1, 2, 3].map(|seed| array(seed, &[len]));
        self.ours(|| ((&a * &b + &c) * 0.5 - &a).abs().eval())
    }

    /// The product of two square matrices.
    pub fn matmul(&mut self, side: u32) -> &mut Self {
        let [a, b] = [1, 2].map(|seed| array(seed, &[side; 2]));
        self.ours(|| a.matmul(&b)).computes::<f32>(2.0 * f64::from(side).powi(3))
    }

    /// QR works in place, so a copy of the input is timed with it, for the peers too.
    pub fn geqrf(&mut self, m: i32, n: i32) -> &mut Self {
        let (context, handle) = (Context::current().unwrap(), DnHandle::new().unwrap());
        let a = DeviceBuffer::from_slice(&context, &uniform(1, (m * n) as usize)).unwrap();
        let mut tau = DeviceBuffer::new(&context, n as usize).unwrap();
        let mut info = DeviceBuffer::new(&context, 1).unwrap();
        let factor = |packed: &mut DeviceBuffer<f32>| {
            packed.as_slice_mut().copy_from(&a, context.default_stream())?;
            gpu_solver::geqrf(&handle, m, n, packed, m, &mut tau, &mut info)
        };
        let packed = DeviceBuffer::new(&context, a.len()).unwrap();
        let (m, n) = (f64::from(m), f64::from(n));
        self.ours_in_place(packed, factor, |packed| packed.to_vec().unwrap())
            .computes::<f32>(2.0 * n * n * (m - n / 3.0))
    }

    /// The ten nearest rows to each query.
    pub fn search(&mut self, base: &GpuArray, queries: &GpuArray) -> &mut Self {
        let products = base.len() as f64 * f64::from(queries.shape()[0]);
        self.ours(|| knn(base, queries, 10, Metric::L2)).computes::<f32>(2.0 * products)
    }
}
