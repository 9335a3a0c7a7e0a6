//! Determinants, from the pivots of the LU factorisation. They are multiplied on the host.

use std::f64::consts::LN_2;

use super::batch::Batch;
use super::lu::PackedLu;
use super::schur::times_power_of_two;
use crate::error::Result;
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, Complex, DType, DynArray, Element, Field, GpuArray};

/// A determinant as `sign · exp(logabsdet)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Slogdet<T: Element = f32> {
    /// Of magnitude 1, or 0 for a singular matrix.
    pub sign: GpuArray<T>,
    /// The natural logarithm of the magnitude, or −∞ for a singular matrix.
    pub logabsdet: GpuArray<T::Real>,
}

/// The determinant of a square matrix. As in NumPy, one beyond the type's range becomes 0 or an
/// infinity: [`slogdet`] has no such limit.
///
/// ```
/// # use gpu_array::linalg;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let batch = module.array_from_vector(&[2.0, 1.0, 0.0, 3.0, 0.0, 1.0, 1.0, 0.0], &[2, 2, 2])?;
/// assert_eq!(linalg::det(&batch)?.to_vec()?, [6.0, -1.0]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
pub fn det<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    GpuArray::adopt(as_dyn_array(a).det()?)
}

/// The sign and the logarithm of the determinant of a square matrix.
pub fn slogdet<T: Field, A: AbleElementWise<T> + ?Sized>(a: &A) -> Result<Slogdet<T>> {
    let (sign, logabsdet) = as_dyn_array(a).slogdet()?;
    Ok(Slogdet { sign: GpuArray::adopt(sign)?, logabsdet: GpuArray::adopt(logabsdet)? })
}

impl DynArray {
    /// [`linalg::det`](super::det()).
    pub fn det(&self) -> Result<Self> {
        let all = Determinants::of("det", self)?;
        all.map(all.batch.dtype, times_power_of_two)
    }

    /// The `sign` and the `logabsdet` of [`linalg::slogdet`](super::slogdet()).
    pub fn slogdet(&self) -> Result<(Self, Self)> {
        let all = Determinants::of("slogdet", self)?;
        let sign = |fraction: Complex<f64>, _| {
            if fraction == Complex::ZERO { Complex::ZERO } else { fraction / fraction.norm() }
        };
        let logarithm = |fraction: Complex<f64>, exponent| {
            (fraction.norm().ln() + f64::from(exponent) * LN_2).into()
        };
        Ok((all.map(all.batch.dtype, sign)?, all.map(all.batch.dtype.real(), logarithm)?))
    }
}

/// Each is a fraction and a power of two, so that no partial product leaves the range.
struct Determinants {
    batch: Batch,
    values: Vec<(Complex<f64>, i32)>,
}

impl Determinants {
    fn of(operation: &'static str, a: &DynArray) -> Result<Self> {
        let batch = Batch::square(operation, a)?;
        let factors = PackedLu::new(&batch, a)?;
        let n = batch.n as usize;
        let diagonals = factors.packed.diagonal(0)?.to_vec::<Complex<f64>>()?;
        let pivots = factors.pivots.to_vec::<i32>()?;
        let determinant = |matrix: usize| {
            let steps = diagonals[matrix * n..].iter().zip(&pivots[matrix * n..]).zip(1..=batch.n);
            steps.fold((Complex::ONE, 0), |(product, total), ((&element, &pivot), row)| {
                let (fraction, exponent) = split(element);
                let (product, carry) =
                    split(product * if pivot == row { fraction } else { -fraction });
                (product, total + exponent + carry)
            })
        };
        let values = (0..batch.count as usize).map(determinant).collect();
        Ok(Self { batch, values })
    }

    fn map(
        &self,
        dtype: DType,
        value: impl Fn(Complex<f64>, i32) -> Complex<f64>,
    ) -> Result<DynArray> {
        let values: Vec<_> =
            self.values.iter().map(|&(fraction, exponent)| value(fraction, exponent)).collect();
        let values = self.batch.factory.upload(&values, &self.batch.axes)?;
        if dtype.is_complex() { values } else { values.real()? }.cast(dtype)
    }
}

/// A number whose larger part is from ½ to 1, or zero, and the power of two that was taken out of it.
fn split(number: Complex<f64>) -> (Complex<f64>, i32) {
    let (_, exponent) = libm::frexp(number.re.abs().max(number.im.abs()));
    (times_power_of_two(number, -exponent), exponent)
}
