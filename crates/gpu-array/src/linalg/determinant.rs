//! Determinants, from the pivots of the LU factorisation. They are multiplied on the host.

use std::f64::consts::LN_2;

use super::batch::Batch;
use super::{LuFactors, Real, View};
use crate::array::contract::view_of;
use crate::error::Result;
use crate::{ArrayCompute, Element, GpuArray};

/// A determinant as `sign · exp(logabsdet)`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Slogdet<T: Element = f32> {
    /// 1, −1, or 0 for a singular matrix.
    pub sign: GpuArray<T>,
    /// The natural logarithm of the magnitude, or −∞ for a singular matrix.
    pub logabsdet: GpuArray<T>,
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
pub fn det<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<GpuArray<T>> {
    compiled!(plain: fn(View<T>) -> GpuArray<T>)(view_of(a))
}

/// The sign and the logarithm of the determinant of a square matrix.
pub fn slogdet<T: Real, A: ArrayCompute<T> + ?Sized>(a: &A) -> Result<Slogdet<T>> {
    compiled!(logarithmic: fn(View<T>) -> Slogdet<T>)(view_of(a))
}

fn plain<T: Real>(a: View<T>) -> Result<GpuArray<T>> {
    Determinants::of("det", a)?.map(libm::scalbn)
}

fn logarithmic<T: Real>(a: View<T>) -> Result<Slogdet<T>> {
    let all = Determinants::of("slogdet", a)?;
    Ok(Slogdet {
        sign: all.map(|fraction, _| if fraction == 0.0 { 0.0 } else { fraction.signum() })?,
        logabsdet: all
            .map(|fraction, exponent| fraction.abs().ln() + f64::from(exponent) * LN_2)?,
    })
}

/// Each is a fraction and a power of two, so that no partial product leaves the range.
struct Determinants(Batch, Vec<(f64, i32)>);

impl Determinants {
    fn of<T: Real>(operation: &'static str, a: View<T>) -> Result<Self> {
        let batch = Batch::square(operation, &a)?;
        let (factors, n) = (LuFactors::new(&batch, &a)?, batch.n as usize);
        let (diagonals, pivots) = (factors.packed.diagonal()?.to_vec()?, factors.pivots.to_vec()?);
        let determinant = |matrix: usize| {
            let steps = diagonals[matrix * n..].iter().zip(&pivots[matrix * n..]).zip(1..=batch.n);
            steps.fold((1.0, 0), |(product, total), ((element, &pivot), row)| {
                let (fraction, exponent) = libm::frexp(element.to_f64());
                let signed = if pivot == row { fraction } else { -fraction };
                let (product, carry) = libm::frexp(product * signed);
                (product, total + exponent + carry)
            })
        };
        let all = (0..batch.count as usize).map(determinant).collect();
        Ok(Self(batch, all))
    }

    fn map<T: Real>(&self, value: impl Fn(f64, i32) -> f64) -> Result<GpuArray<T>> {
        let Self(batch, all) = self;
        let values: Vec<_> = all.iter().map(|&(fraction, power)| value(fraction, power)).collect();
        batch.module.array_from_slice(&values, &batch.axes)?.cast()
    }
}
