//! Seeded random numbers from a counter-based generator.

use std::f64::consts::TAU;
use std::ops::Range;

use crate::error::{ArrOgpuErr, Result};
use crate::expression::Term;
use crate::layout::Layout;
use crate::{ArrOgpuModule, Expr, Float, GpuArray, Integer};

/// A stream of random numbers, from [`ArrOgpuModule::random`]. It is not for cryptography.
///
/// Draw `n` of the stream is the Threefry cipher of `n` under the seed, so a seed gives the same
/// numbers on every device and any number of threads. Normal numbers agree to the last few bits.
///
/// ```
/// let mut random = gpu_array::ArrOgpuModule::default().random(7);
/// let noise = random.normal::<f32>(&[10_000])?;
/// assert!((noise.std()?.item()? - 1.0).abs() < 0.05);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[derive(Clone, Debug)]
pub struct Generator {
    module: ArrOgpuModule,
    seed: u64,
    drawn: u64,
}

impl ArrOgpuModule {
    /// A generator of random arrays on this device.
    pub fn random(&self, seed: u64) -> Generator {
        Generator { module: self.clone(), seed, drawn: 0 }
    }
}

impl Generator {
    /// Numbers spread evenly over `[0, 1)`.
    pub fn uniform<T: Float>(&mut self, shape: &[u32]) -> Result<GpuArray<T>> {
        fraction::<T::Wide>(&self.bits(shape)?, T::DTYPE.digits()).cast().eval()
    }

    /// Normal numbers of mean 0 and variance 1, by the Box–Muller transform.
    pub fn normal<T: Float>(&mut self, shape: &[u32]) -> Result<GpuArray<T>> {
        let (first, digits) = (self.bits(shape)?, T::DTYPE.wide().digits());
        let second = if digits <= 32 { &first << 32 } else { self.bits(shape)? };
        let above_zero = Expr::<T::Wide>::constant(1.0) - fraction(&first, digits);
        let radius = (above_zero.log() * Expr::constant(-2.0)).sqrt();
        (radius * (fraction(&second, digits) * Expr::constant(TAU)).cos()).cast().eval()
    }

    /// Whole numbers spread over `range`, evenly to within its length over 2⁶³.
    pub fn integers<T: Integer>(&mut self, range: Range<T>, shape: &[u32]) -> Result<GpuArray<T>> {
        let (start, end) = (range.start.to_i64().unwrap_or(0), range.end.to_i64().unwrap_or(0));
        let Some(count @ 1..) = end.checked_sub(start) else {
            return Err(ArrOgpuErr::invalid(
                "integers",
                format!("{range:?} does not hold from 1 to 2⁶³ - 1 numbers"),
            ));
        };
        (self.bits(shape)? % count + start).cast().eval()
    }

    /// The numbers below `len`, shuffled.
    pub fn permutation(&mut self, len: u32) -> Result<GpuArray<u32>> {
        self.bits(&[len])?.eval()?.argsort(0)
    }

    fn bits(&mut self, shape: &[u32]) -> Result<Expr<'static, i64>> {
        let layout = Layout::checked(shape)?;
        let counters = Expr::<u32>::new(Term::positions(self.module.site()?, &layout))
            .cast::<i64>()
            + self.drawn.cast_signed();
        self.drawn = self.drawn.wrapping_add(layout.len() as u64);
        Ok(counters.threefry(self.seed.cast_signed()))
    }
}

/// The highest `digits` bits, as a number below 1.
fn fraction<T: Float>(bits: &Expr<'static, i64>, digits: u32) -> Expr<'static, T> {
    let whole = (bits >> i64::from(64 - digits)) & ((1i64 << digits) - 1);
    // Vector units convert the narrower integers far more quickly.
    let whole = if digits < 32 { whole.cast::<i32>().cast::<T>() } else { whole.cast() };
    whole * Expr::constant(libm::scalbn(1.0, -digits.cast_signed()))
}
