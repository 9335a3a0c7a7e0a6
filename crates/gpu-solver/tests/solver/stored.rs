//! Matrices on the device, with padding that a routine must neither read nor write.

use gpu_solver::driver::DeviceBuffer;

use super::harness::context;
use super::reference::{Matrix, Precision};

/// A batch whose columns and matrices are set apart by NaNs.
pub struct Stored<T> {
    pub data: DeviceBuffer<T>,
    pub ld: i32,
    pub stride: i64,
    pub count: i32,
    shape: (usize, usize),
}

impl<T: Precision> Stored<T> {
    pub fn new(matrices: &[Matrix], (rows, columns): (usize, usize)) -> Self {
        let mut stored = Self::nan_filled((rows, columns), matrices.len());
        let mut data = stored.data.to_vec().unwrap();
        for (index, a) in matrices.iter().enumerate() {
            assert_eq!((a.rows, a.columns), (rows, columns));
            for (offset, &element) in stored.offsets(index).zip(&a.elements) {
                data[offset] = T::round(element);
            }
        }
        stored.data.copy_from_host(&data).unwrap();
        stored
    }

    pub fn one(a: &Matrix) -> Self {
        Self::new(std::slice::from_ref(a), (a.rows, a.columns))
    }

    /// Room for outputs, all NaN.
    pub fn nan_filled(shape: (usize, usize), count: usize) -> Self {
        let ld = shape.0 + 3;
        let stride = ld * shape.1 + 5;
        Self {
            data: nan_filled(stride * count),
            ld: ld as i32,
            stride: stride as i64,
            count: count as i32,
            shape,
        }
    }

    /// The matrices. It asserts that the padding is as it was.
    #[track_caller]
    pub fn read(&self) -> Vec<Matrix> {
        let mut data = values(&self.data);
        let (rows, columns) = self.shape;
        let mut take = |index| {
            let elements =
                self.offsets(index).map(|offset| std::mem::replace(&mut data[offset], f64::NAN));
            Matrix { rows, columns, elements: elements.collect() }
        };
        let matrices = (0..self.count as usize).map(&mut take).collect();
        assert!(data.iter().all(|x| x.is_nan()), "the padding was written");
        matrices
    }

    fn offsets(&self, index: usize) -> impl Iterator<Item = usize> {
        let (rows, columns) = self.shape;
        let column = move |j| index * self.stride as usize + j * self.ld as usize;
        (0..columns).flat_map(move |j| column(j)..column(j) + rows)
    }
}

pub fn nan_filled<T: Precision>(len: usize) -> DeviceBuffer<T> {
    DeviceBuffer::from_slice(&context(), &vec![T::round(f64::NAN); len]).unwrap()
}

/// A buffer of integers that no routine writes, so that a missing write shows.
pub fn integers(len: usize) -> DeviceBuffer<i32> {
    DeviceBuffer::from_slice(&context(), &vec![i32::MIN; len]).unwrap()
}

pub fn values<T: Precision>(buffer: &DeviceBuffer<T>) -> Vec<f64> {
    buffer.to_vec().unwrap().into_iter().map(Into::into).collect()
}

#[track_caller]
pub fn assert_succeeded(info: &DeviceBuffer<i32>) {
    assert_eq!(info.to_vec().unwrap(), vec![0; info.len()]);
}

/// Maps each item of a batch.
pub fn each<K, M>(batch: &[K], make: impl FnMut(&K) -> M) -> Vec<M> {
    batch.iter().map(make).collect()
}
