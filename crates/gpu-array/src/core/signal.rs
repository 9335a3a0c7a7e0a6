//! Convolution and interpolation of vectors.

use super::{DynArray, Padding};
use crate::DType;
use crate::error::{ArrOgpuErr, Result};

/// From this many taps on, a convolution is quicker as a product of matrices.
const MIN_PRODUCT_TAPS: usize = 11;
/// The results in a row of that product, and the most taps in one product.
const BLOCK: usize = 32;
const MAX_PRODUCT_TAPS: usize = 512;
/// The elements of the signal's windows that are laid out at a time.
const WINDOW_ELEMENTS: usize = 1 << 19;

/// Which results of a convolution are wanted: NumPy's `mode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    /// Wherever the two overlap at all.
    #[default]
    Full,
    /// The middle ones, as many as the longer has.
    Same,
    /// Where the shorter lies within the longer.
    Valid,
}

/// Operations on signals.
///
/// ```
/// use gpu_array::{DynArray, Overlap};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[1, 2, 3], &[3])?;
/// let taps = DynArray::from_slice(&module, &[1.0, 0.5], &[2])?;
/// assert_eq!(a.convolve(&taps, Overlap::Full)?.to_vec::<f64>()?, [1.0, 2.5, 4.0, 1.5]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The convolution of two vectors. It sums the products themselves, so each result is accurate to
    /// its own size, which one from Fourier transforms is not.
    pub fn convolve(&self, other: &Self, overlap: Overlap) -> Result<Self> {
        self.expect_same_device(other, "convolve")?;
        if self.vector_len("convolve")? == 0 || other.vector_len("convolve")? == 0 {
            let reason = "neither may be empty";
            return Err(ArrOgpuErr::mismatch("convolve", self.shape(), other.shape(), reason));
        }
        let dtype = self.dtype.promote(other.dtype);
        let (signal, taps) = if self.len() >= other.len() { (self, other) } else { (other, self) };
        let reach = taps.len() - 1;
        let (before, after) = match overlap {
            Overlap::Full => (reach, reach),
            Overlap::Same => (reach - reach / 2, reach / 2),
            Overlap::Valid => (0, 0),
        };
        let summed = if dtype == DType::Bool { DType::I64 } else { dtype.wide() };
        let signal = signal.local().packed(summed)?;
        let taps = taps.local().flip(..)?.packed(summed)?;
        let result =
            self.factory().dense(summed, &[signal.len() + before + after - reach])?.finish();

        // The results at each end overlap the zero padding, so they come from short padded copies
        // of the signal.
        let middle = before..result.len() - after;
        correlate(&signal, &taps, &result.part(0, middle.clone()))?;
        let head = signal.part(0, 0..reach);
        let tail = signal.part(0, signal.len() - reach..signal.len());
        correlate_end(&head, (before, 0), &taps, &result.part(0, 0..before))?;
        correlate_end(&tail, (0, after), &taps, &result.part(0, middle.end..result.len()))?;
        result.converted(dtype)
    }

    /// The piecewise linear function through the points `(xp, fp)`, at each element. `xp` ascends, and
    /// beyond its ends the function is constant.
    pub fn interp(&self, xp: &Self, fp: &Self) -> Result<Self> {
        [self, xp].into_iter().try_for_each(|array| array.expect_real("interp"))?;
        [xp, fp].into_iter().try_for_each(|array| self.expect_same_device(array, "interp"))?;
        let len = xp.vector_len("interp")?;
        if len == 0 || fp.shape() != xp.shape() {
            let reason = "they must be the same, and not empty";
            return Err(ArrOgpuErr::mismatch("interp", xp.shape(), fp.shape(), reason));
        }
        let dtype = self.dtype.promote(xp.dtype).promote(fp.dtype).mean_dtype();
        let x = self.local().packed(DType::F64)?.local();
        let xp = xp.local().packed(DType::F64)?;
        let fp = fp.local().packed(fp.dtype.promote(DType::F64))?;

        let below = xp.bisect(&(&x).into(), true)?;
        let left = (below.maximum(1)? - 1).computed_copy()?;
        let right = below.minimum(len - 1)?.computed_copy()?;
        let (x0, x1) = (xp.take_in_bounds(&left, 0)?, xp.take_in_bounds(&right, 0)?);
        let (y0, y1) = (fp.take_in_bounds(&left, 0)?, fp.take_in_bounds(&right, 0)?);
        let slope = (&y1 - &y0) / (&x1 - &x0);
        // Next to an infinite value, interpolating from one end gives NaN, so try the other.
        let from_left = &slope * (&x - &x0) + &y0;
        let inside = from_left.isnan()?.select(slope * (&x - x1) + &y1, &from_left)?;
        let is_level = left.equal(&right)? | x.equal(&x0)? | y0.equal(&y1)?;
        let values = x.isnan()?.select(&x, is_level.select(&y0, inside)?)?;
        self.factory().adopt(values.converted(dtype)?)
    }
}

/// [`correlate`] for an end of the signal, with `zeros` before and after it.
fn correlate_end(
    end: &DynArray,
    zeros: (usize, usize),
    taps: &DynArray,
    out: &DynArray,
) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let padded = end.pad(&[zeros], Padding::Constant(0.into()))?;
    if is_finite(taps)? {
        return correlate(&padded, taps, out);
    }
    // The padding is not part of the signal, so mask it out: zero times an infinite tap would be
    // NaN.
    let is_real = end.full_like(1)?.pad(&[zeros], Padding::Constant(0.into()))?;
    let windows = |array: &DynArray| array.sliding_windows(taps.len(), 0);
    out.assign(windows(&is_real)?.select(windows(&padded)? * taps, 0)?.sum(-1)?)
}

/// Writes the inner product of `taps` with each window of `signal`.
fn correlate(signal: &DynArray, taps: &DynArray, out: &DynArray) -> Result<()> {
    if taps.len() < MIN_PRODUCT_TAPS && out.len() > BLOCK {
        let term = |tap: usize| signal.local().part(0, tap..tap + out.len()) * taps.entry(0, tap);
        return out.assign((1..taps.len()).fold(term(0), |sum, tap| sum + term(tap)));
    }
    let blocks = out.len() / BLOCK;
    // The zeros in the product's matrix would spread an infinity or a NaN.
    let suits_product = signal.dtype.is_inexact() && blocks > 1;
    let done = if suits_product && is_finite(signal)? { blocks * BLOCK } else { 0 };
    if done > 0 {
        correlate_blocks(signal, taps, &out.part(0, 0..done).to_shape(&[blocks, BLOCK])?)?;
    }
    if done < out.len() {
        let windows = signal.part(0, done..signal.len()).sliding_windows(taps.len(), 0)?;
        out.part(0, done..out.len()).assign((windows * taps).sum(-1)?)?;
    }
    Ok(())
}

/// A block of results is a window of the signal times a Toeplitz matrix of the taps.
fn correlate_blocks(signal: &DynArray, taps: &DynArray, out: &DynArray) -> Result<()> {
    use crate::driver::internal::threads::chunk_ranges;

    for some in chunk_ranges(0..taps.len(), MAX_PRODUCT_TAPS) {
        let width = some.len() + BLOCK - 1;
        let padded = taps
            .part(0, some.clone())
            .pad(&[(BLOCK - 1, BLOCK - 1)], Padding::Constant(0.into()))?;
        let toeplitz = padded.sliding_windows(BLOCK, 0)?.flip(1)?.computed_copy()?;
        let windows = signal.part(0, some.start..signal.len()).layout.windows(0, width)?;
        let windows = signal.with_layout(windows.stepped(0, 0, out.shape()[0], BLOCK as isize));
        for rows in chunk_ranges(0..out.shape()[0], WINDOW_ELEMENTS / width) {
            let product = windows.part(0, rows.clone()).matmul(&toeplitz)?;
            let out = out.part(0, rows);
            if some.start == 0 { out.assign(product) } else { out.add_assign(product) }?;
        }
    }
    Ok(())
}

fn is_finite(array: &DynArray) -> Result<bool> {
    Ok(!array.dtype.is_inexact() || array.isfinite()?.all(..)?.item()?)
}
