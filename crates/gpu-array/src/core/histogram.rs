//! Counting the elements that fall in each bin.

use super::{DynArray, Operand};
use crate::DType;
use crate::error::{ArrOgpuErr, Result};

/// The elements whose bins are found at a time, which keeps those in the cache.
const PIECE: usize = 1 << 20;

/// The bins of a histogram. Each includes its lower edge, and the last its upper one too.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Bins<'a> {
    /// This many equal ones, from the least element to the greatest.
    Count(usize),
    /// This many equal ones, from one number to another.
    Range(usize, f64, f64),
    /// Those between ascending edges.
    Edges(&'a [f64]),
}

impl From<usize> for Bins<'_> {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl<'a> From<&'a [f64]> for Bins<'a> {
    fn from(edges: &'a [f64]) -> Self {
        Self::Edges(edges)
    }
}

/// Counting. With `weights`, which have the array's shape, it gives their sums in place of `i64` counts.
///
/// ```
/// # use gpu_array::DynArray;
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = DynArray::from_slice(&module, &[0, 3, 3, 4], &[4])?;
/// assert_eq!(a.bincount(None, 0)?.to_vec::<i64>()?, [1, 0, 0, 2, 1]);
/// let (counts, edges) = a.histogram(2, None)?;
/// assert_eq!((counts.to_vec::<i64>()?, edges.to_vec::<f64>()?), (vec![1, 3], vec![0.0, 2.0, 4.0]));
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl DynArray {
    /// How often each number from 0 to the greatest occurs, in a vector of at least `min_len`.
    pub fn bincount(&self, weights: Option<&Self>, min_len: usize) -> Result<Self> {
        self.vector_len("bincount")?;
        if self.dtype.is_inexact() {
            return Err(ArrOgpuErr::bad_type("bincount", self.dtype, "it counts integers"));
        }
        let mut len = min_len;
        if !self.is_empty() {
            let least = self.min(..)?.to_scalar()?;
            let greatest = self.max(..)?.to_scalar()?;
            if least.to_f64() < 0.0 {
                return Err(ArrOgpuErr::invalid("bincount", format!("{least} is negative")));
            }
            let needed =
                greatest.to_integer().and_then(|greatest| usize::try_from(greatest + 1).ok());
            len = len.max(needed.unwrap_or(usize::MAX));
        }
        self.accumulate_bins("bincount", weights, len, |values| Ok(values.clone()))
    }

    /// The counts of all the elements in each of `bins`, and the bins' edges. What is outside them, or
    /// NaN, is left out.
    pub fn histogram<'a>(
        &self,
        bins: impl Into<Bins<'a>>,
        weights: Option<&Self>,
    ) -> Result<(Self, Self)> {
        self.expect_real("histogram")?;
        match bins.into() {
            Bins::Count(count) if self.is_empty() => self.equal_bins(count, 0.0, 1.0, weights),
            Bins::Count(count) => self.equal_bins(
                count,
                self.min(..)?.to_scalar()?.to_f64(),
                self.max(..)?.to_scalar()?.to_f64(),
                weights,
            ),
            Bins::Range(count, low, high) => self.equal_bins(count, low, high, weights),
            Bins::Edges(edges) => self.given_bins(edges, weights),
        }
    }

    fn equal_bins(
        &self,
        count: usize,
        mut low: f64,
        mut high: f64,
        weights: Option<&Self>,
    ) -> Result<(Self, Self)> {
        let refuse = |reason: String| Err(ArrOgpuErr::invalid("histogram", reason));
        if low == high {
            low -= 0.5;
            high += 0.5;
        }
        if !((1..i32::MAX as usize).contains(&count) && low < high && (high - low).is_finite()) {
            return refuse(format!("there cannot be {count} bins from {low} to {high}"));
        }
        let dtype = self.dtype.mean_dtype();
        let edges = self
            .factory()
            .linspace([low.into(), high.into()], count + 1, true, dtype)?
            .computed_copy()?;
        if edges.diff(0)?.less_equal(0)?.any(..)?.item()? {
            return refuse(format!(
                "{dtype} cannot tell apart the edges of {count} bins from {low} to {high}"
            ));
        }

        let width = (high - low) / count as f64;
        let (first, last) = (dtype.rounded(low), dtype.rounded(high));
        let edge = |bin: &Self| (bin * width + low).converted(dtype);
        let counts = self.accumulate_bins("histogram", weights, count, |values| {
            let values = values.converted(dtype)?;
            // The nearest edge is right to within rounding, and comparing with that edge decides
            // the bin.
            let nearest = ((values.converted(DType::F64)? - low) / width).round()?;
            let bin = values
                .less(edge(&nearest)?)?
                .select(&nearest - 1.0, &nearest)?
                .clip(0, count - 1)?;
            let is_inside = values.greater_equal(first)? & values.less_equal(last)?;
            is_inside.select(bin, count)?.converted(DType::I32)
        })?;
        Ok((counts, edges))
    }

    fn given_bins(&self, edges: &[f64], weights: Option<&Self>) -> Result<(Self, Self)> {
        if edges.len() < 2 || !edges.is_sorted() {
            let reason = "there must be two edges or more, in ascending order";
            return Err(ArrOgpuErr::invalid("histogram", reason));
        }
        let count = edges.len() - 1;
        let last = edges[edges.len() - 1];
        let edges = self.factory().upload(edges, &[edges.len()])?;
        let counts = self.accumulate_bins("histogram", weights, count, |values| {
            let values = values.converted(DType::F64)?;
            // Below the first edge this wraps round, and so is left out too.
            let bin = edges.bisect(&(&values).into(), true)?.local() - 1;
            values.equal(last)?.select(count - 1, bin)
        })?;
        Ok((counts, edges))
    }

    /// Adds up `len` bins. `bins_of` gives those of some elements, or `len` or more to leave one out.
    fn accumulate_bins(
        &self,
        operation: &'static str,
        weights: Option<&Self>,
        len: usize,
        bins_of: impl Fn(&Self) -> Result<Self>,
    ) -> Result<Self> {
        if let Some(weights) = weights {
            self.expect_same_device(weights, operation)?;
            if weights.shape() != self.shape() {
                let reason = "there must be one weight for each element";
                return Err(ArrOgpuErr::mismatch(operation, self.shape(), weights.shape(), reason));
            }
        }
        let dtype = weights.map_or(DType::I64, |weights| weights.dtype.promote(DType::F64));
        let totals = self.factory().zeroed(dtype, &[len])?.finish();
        let values = self.local().ravel()?;
        let weights = weights.map(Self::ravel).transpose()?;
        // On a GPU, pieces would only add launches.
        let piece = if self.device().is_gpu() { self.len() } else { PIECE };
        for range in crate::driver::internal::threads::chunk_ranges(0..self.len(), piece) {
            let weights = weights
                .as_ref()
                .map_or(Operand::from(1), |weights| weights.part(0, range.clone()).into());
            totals.scatter_add_in_bounds(&bins_of(&values.part(0, range))?, weights)?;
        }
        Ok(totals)
    }
}
