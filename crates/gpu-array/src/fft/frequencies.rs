//! The frequencies of a spectrum's terms, and their order.

use super::{Signal, run};
use crate::core::Mode;
use crate::error::{ArrOgpuErr, Result};
use crate::{ArrOgpuModule, Axes, DType, DynArray, Float, GpuArray};

/// The frequency of each term of the [`fft`](super::fft()) of `len` samples that are `spacing` apart, in
/// cycles for each unit of that.
pub fn fftfreq<T: Float>(module: &ArrOgpuModule, len: u32, spacing: f64) -> Result<GpuArray<T>> {
    let terms = terms("fftfreq", module, len, len)?;
    let cycles = terms.less(len.div_ceil(2))?.select(&terms, &terms - len)?;
    GpuArray::adopt(cycles * (f64::from(len) * spacing).recip())
}

/// [`fftfreq`] for the terms of an [`rfft`](super::rfft).
pub fn rfftfreq<T: Float>(module: &ArrOgpuModule, len: u32, spacing: f64) -> Result<GpuArray<T>> {
    GpuArray::adopt(
        terms("rfftfreq", module, len, len / 2 + 1)? * (f64::from(len) * spacing).recip(),
    )
}

fn terms(
    operation: &'static str,
    module: &ArrOgpuModule,
    len: u32,
    count: u32,
) -> Result<DynArray> {
    if len == 0 {
        return Err(ArrOgpuErr::invalid(operation, "there must be at least one sample"));
    }
    module.factory(Mode::Typed)?.indices(count as usize, 0)?.converted(DType::F64)
}

/// Moves the zero frequency to the middle of each of `axes`. `..` means all of them.
pub fn fftshift<A: Signal + ?Sized>(x: &A, axes: impl Into<Axes>) -> Result<A::Same> {
    run(x, |x| shift("fftshift", x, &axes.into(), 1))
}

/// The inverse of [`fftshift`].
pub fn ifftshift<A: Signal + ?Sized>(x: &A, axes: impl Into<Axes>) -> Result<A::Same> {
    run(x, |x| shift("ifftshift", x, &axes.into(), -1))
}

fn shift(operation: &'static str, x: &DynArray, axes: &Axes, direction: i64) -> Result<DynArray> {
    let (axes, _) = axes.of(x, operation)?.partition(x.dim());
    let roll = |array: DynArray, &axis: &usize| {
        array.roll(direction * (x.shape()[axis] / 2) as i64, axis as isize)
    };
    x.factory().adopt(axes.iter().try_fold(x.clone(), roll)?)
}
