//! Medians and quantiles, by partitioning only as far as their ranks need.

use super::keys::Keys;
use super::single_ranks;
use crate::DType;
use crate::core::{Axes, DynArray};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::sort::WantedRanks;

/// Whether a NaN makes the result NaN, or is left out.
#[derive(Clone, Copy, PartialEq)]
enum Nan {
    Propagate,
    Omit,
}

/// Order statistics of real numbers. Between two ranks they are linear, as NumPy's are by default.
/// Integers give `f64`, and no elements give NaN.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[7, 1, 3, 5], &[4])?;
/// assert_eq!(a.median(..)?.item::<f64>()?, 4.0);
/// assert_eq!(a.quantiles(&[0.0, 0.25], ..)?.to_vec::<f64>()?, [1.0, 2.5]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// The middle element, or the mean of the middle two, or NaN if there is one.
    pub fn median(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.order_statistics("median", &[0.5], axes.into(), Nan::Propagate)?.index(&[0])
    }

    /// The value below which the fraction `q` of the elements lie.
    #[doc(alias = "percentile")]
    pub fn quantile(&self, q: f64, axes: impl Into<Axes>) -> Result<Self> {
        self.order_statistics("quantile", &[q], axes.into(), Nan::Propagate)?.index(&[0])
    }

    /// Several [`quantile`](Self::quantile)s at once, along a new first axis.
    pub fn quantiles(&self, qs: &[f64], axes: impl Into<Axes>) -> Result<Self> {
        self.order_statistics("quantiles", qs, axes.into(), Nan::Propagate)
    }

    /// The [`median`](Self::median) of what is not NaN.
    pub fn nanmedian(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.order_statistics("nanmedian", &[0.5], axes.into(), Nan::Omit)?.index(&[0])
    }

    /// The [`quantile`](Self::quantile) of what is not NaN.
    pub fn nanquantile(&self, q: f64, axes: impl Into<Axes>) -> Result<Self> {
        self.order_statistics("nanquantile", &[q], axes.into(), Nan::Omit)?.index(&[0])
    }

    /// The [`quantiles`](Self::quantiles) of what is not NaN.
    pub fn nanquantiles(&self, qs: &[f64], axes: impl Into<Axes>) -> Result<Self> {
        self.order_statistics("nanquantiles", qs, axes.into(), Nan::Omit)
    }

    fn order_statistics(
        &self,
        operation: &'static str,
        qs: &[f64],
        axes: Axes,
        nan: Nan,
    ) -> Result<Self> {
        self.expect_real(operation)?;
        if let Some(q) = qs.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            let reason = format!("q is {q}, and must be from 0 to 1");
            return Err(ArrOgpuErr::invalid(operation, reason));
        }
        let over = axes.checked(self, operation)?;
        let dtype = self.dtype.mean_dtype();
        let shape = [&[qs.len()], &over.result_shape(self)[..]].concat();
        if self.is_empty() || qs.is_empty() {
            return self.factory().full(&shape, f64::NAN.into(), dtype);
        }

        let rows = over.rows(&self.local())?;
        let len = over.count(self);
        let last = rows.dim() - 1;
        let counts;
        let ranks;
        let mut has_nan = None;
        if nan == Nan::Omit && self.dtype.is_float() {
            // The ranks depend on each row's count, so the rows are sorted whole.
            counts = rows.equal(&rows)?.count_nonzero(Axes::keep(-1))?;
            ranks = std::iter::once(0..len).collect();
        } else {
            counts = rows.factory().constant(len, DType::I64)?;
            if self.dtype.is_float() {
                has_nan = Some(rows.isnan()?.any(Axes::keep(-1))?);
            }
            let exact = qs.iter().map(|q| q * (len - 1) as f64);
            let neighbours = exact.flat_map(|rank| [rank.floor() as usize, rank.ceil() as usize]);
            ranks = single_ranks(neighbours.collect());
        }
        let keys = Keys::of(self.dtype);
        let sorted =
            keys.encode(&rows)?.sorted_keys(WantedRanks { ranks: &ranks, keeps_others: false })?;

        // A row with nothing in it gives its first element, which is NaN.
        let fractions = rows.factory().upload(qs, &[qs.len()])?;
        let exact = (fractions * (counts - 1).maximum(0)?).computed_copy()?;
        let value_at = |rank: Self| {
            let rank = rank.converted(DType::I64)?.minimum(len - 1)?;
            keys.decode(&sorted.take_along_in_bounds(&rank, last)?)?.converted(DType::F64)
        };
        let low = value_at(exact.floor()?)?;
        let high = value_at(exact.ceil()?)?;
        let values = lerp(&low, &high, &(&exact - exact.floor()?))?;
        let values = match has_nan {
            Some(has_nan) => has_nan.select(f64::NAN, values)?,
            None => values,
        };
        self.factory().adopt(values.converted(dtype)?.moved(last, 0).to_shape(&shape)?)
    }
}

/// Interpolates from `low` to `high`. It measures from the nearer end, so that it is monotonic in
/// `fraction`.
fn lerp(low: &DynArray, high: &DynArray, fraction: &DynArray) -> Result<DynArray> {
    let gap = high - low;
    let rest = 1.0 - fraction;
    let near = fraction.less(0.5)?.select(low + &gap * fraction, high - &gap * &rest)?;
    let weighted = gap.isfinite()?.select(near, low * rest + high * fraction)?;
    low.equal(high)?.select(low, weighted)
}
