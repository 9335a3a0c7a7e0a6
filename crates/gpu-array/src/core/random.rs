//! Seeded random numbers from a counter-based generator.

use std::f64::consts::TAU;
use std::ops::Range;

use super::{DynArray, Factory, Mode, Operand};
use crate::error::{ArrOgpuErr, Result};
use crate::layout::Layout;
use crate::{ArrOgpuModule, DType, Scalar};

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

/// Random arrays, which have the same values as those of the [`Generator`]'s typed methods.
impl DynArray {
    /// Real floats spread evenly over `[0, 1)`.
    pub fn uniform(generator: &mut Generator, shape: &[usize], dtype: DType) -> Result<Self> {
        generator.draw_uniform(Mode::Shared, shape, dtype)
    }

    /// Normal numbers of mean 0 and variance 1, by the Box–Muller transform.
    pub fn normal(generator: &mut Generator, shape: &[usize], dtype: DType) -> Result<Self> {
        generator.draw_normal(Mode::Shared, shape, dtype)
    }

    /// Whole numbers spread over `range`, evenly to within its length over 2⁶³.
    pub fn integers(
        generator: &mut Generator,
        range: Range<i128>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Self> {
        generator.draw_integers(Mode::Shared, range, shape, dtype)
    }

    /// The numbers below `len`, shuffled.
    pub fn permutation(generator: &mut Generator, len: usize) -> Result<Self> {
        generator.draw_permutation(Mode::Shared, len, DType::I64)
    }
}

impl Generator {
    pub(crate) fn draw_uniform(
        &mut self,
        mode: Mode,
        shape: &[usize],
        dtype: DType,
    ) -> Result<DynArray> {
        expect_float("uniform", dtype)?;
        let values = fraction(&self.bits(mode, shape)?, dtype.digits(), dtype.wide())?;
        self.module.factory(mode)?.adopt(values.converted(dtype)?)
    }

    pub(crate) fn draw_normal(
        &mut self,
        mode: Mode,
        shape: &[usize],
        dtype: DType,
    ) -> Result<DynArray> {
        expect_float("normal", dtype)?;
        let first = self.bits(mode, shape)?;
        let wide = dtype.wide();
        let second = if wide.digits() <= 32 { &first << 32 } else { self.bits(mode, shape)? };
        let above_zero = 1.0 - fraction(&first, wide.digits(), wide)?;
        let radius = (above_zero.log()? * -2.0).sqrt()?;
        let values = radius * (fraction(&second, wide.digits(), wide)? * TAU).cos()?;
        self.module.factory(mode)?.adopt(values.converted(dtype)?)
    }

    pub(crate) fn draw_integers(
        &mut self,
        mode: Mode,
        range: Range<i128>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<DynArray> {
        let Ok(count @ 1..) = i64::try_from(range.end.saturating_sub(range.start)) else {
            let reason = format!("{range:?} does not hold from 1 to 2⁶³ - 1 numbers");
            return Err(ArrOgpuErr::invalid("integers", reason));
        };
        for end in [range.start, range.end - 1] {
            Operand::Scalar(Scalar::Int(end)).expect_to_fit("integers", dtype)?;
        }
        let values = self.bits(mode, shape)? % count
            + Operand::Element(Scalar::Int(range.start), DType::I64);
        self.module.factory(mode)?.adopt(values.converted(dtype)?)
    }

    pub(crate) fn draw_permutation(
        &mut self,
        mode: Mode,
        len: usize,
        dtype: DType,
    ) -> Result<DynArray> {
        let keys = self.bits(mode, &[len])?.computed_copy()?;
        self.module.factory(mode)?.adopt(keys.argsort(0)?.converted(dtype)?)
    }

    /// Sixty-four random bits for each element, as work that is only recorded.
    fn bits(&mut self, mode: Mode, shape: &[usize]) -> Result<DynArray> {
        let factory: Factory = self.module.factory(mode.max(Mode::Local))?;
        let len = mode.checked_len(shape)?;
        let positions = factory.offsets(Layout::dense(shape), DType::for_indices(len))?;
        let counters = positions.converted(DType::I64)? + self.drawn.cast_signed();
        self.drawn = self.drawn.wrapping_add(len as u64);
        counters.threefry(self.seed.cast_signed())
    }
}

fn expect_float(operation: &'static str, dtype: DType) -> Result<()> {
    if dtype.is_float() {
        Ok(())
    } else {
        Err(ArrOgpuErr::bad_type(operation, dtype, "it gives real floats"))
    }
}

/// The highest `digits` bits, as a number below 1.
fn fraction(bits: &DynArray, digits: u32, dtype: DType) -> Result<DynArray> {
    let mut whole = (bits >> (64 - digits)) & ((1i64 << digits) - 1);
    if digits < 32 {
        // Vector units convert the narrower integers far more quickly.
        whole = whole.converted(DType::I32)?;
    }
    whole.converted(dtype)?.mul(libm::scalbn(1.0, -digits.cast_signed()))
}
