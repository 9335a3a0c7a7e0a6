//! Histograms, covariance, convolution and interpolation of typed arrays.

use super::{AbleElementWise, ArrayBase, GpuArray, Storage};
use crate::error::Result;
use crate::{Arithmetic, Bins, Element, Float, Integer, Number, Overlap};

/// The result of [`histogram`](ArrayBase::histogram), or with `f64` counts that of a weighted one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Histogram<C: Element = i64> {
    /// What fell in each bin.
    pub counts: GpuArray<C>,
    /// The bins' edges, of which there is one more.
    pub edges: GpuArray<f64>,
}

/// Statistics and signals.
///
/// ```
/// use gpu_array::Overlap;
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let a = module.array_from_slice(&[0, 3, 3, 4], &[4])?;
/// assert_eq!(a.bincount(0)?.to_vec()?, [1, 0, 0, 2, 1]);
/// assert_eq!(a.histogram(2)?.counts.to_vec()?, [1, 3]);
/// assert_eq!(a.convolve(&module.ones(&[2])?, Overlap::Valid)?.to_vec()?, [3, 6, 7]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
impl<T: Arithmetic, S: Storage<Element = T>> ArrayBase<S> {
    /// How many of all the elements are in each of `bins`, which may be just their number. What is
    /// outside them, or NaN, is left out.
    pub fn histogram<'a>(&self, bins: impl Into<Bins<'a>>) -> Result<Histogram>
    where
        T: Number,
    {
        let (counts, edges) = self.array.histogram(bins, None)?;
        Ok(Histogram { counts: GpuArray::adopt(counts)?, edges: GpuArray::adopt(edges)? })
    }

    /// A [`histogram`](Self::histogram) that adds up a weight for each element.
    pub fn histogram_weighted<'a, W, A>(
        &self,
        bins: impl Into<Bins<'a>>,
        weights: &A,
    ) -> Result<Histogram<f64>>
    where
        T: Number,
        W: Number,
        A: AbleElementWise<W> + ?Sized,
    {
        let (counts, edges) =
            self.array.histogram(bins, Some(&self.array.operand_array(weights)))?;
        Ok(Histogram { counts: GpuArray::adopt(counts)?, edges: GpuArray::adopt(edges)? })
    }

    /// How often each number from 0 to the greatest occurs, in a vector of at least `min_len`.
    pub fn bincount(&self, min_len: u32) -> Result<GpuArray<i64>>
    where
        T: Integer,
    {
        GpuArray::adopt(self.array.bincount(None, min_len as usize)?)
    }

    /// A [`bincount`](Self::bincount) that adds up a weight for each element.
    pub fn bincount_weighted<W, A>(&self, weights: &A, min_len: u32) -> Result<GpuArray<f64>>
    where
        T: Integer,
        W: Number,
        A: AbleElementWise<W> + ?Sized,
    {
        GpuArray::adopt(
            self.array.bincount(Some(&self.array.operand_array(weights)), min_len as usize)?,
        )
    }

    /// The covariance of each row of a matrix with each other, over the columns, with their count less 1
    /// as its divisor. A vector is one row, and gives a number.
    pub fn cov(&self) -> Result<GpuArray<T::Mean>> {
        GpuArray::adopt(self.array.cov(1.0)?)
    }

    /// Pearson's correlation of each row of a matrix with each other.
    pub fn corrcoef(&self) -> Result<GpuArray<T::Mean>> {
        GpuArray::adopt(self.array.corrcoef()?)
    }

    /// The convolution of two vectors.
    pub fn convolve<A: AbleElementWise<T> + ?Sized>(
        &self,
        other: &A,
        overlap: Overlap,
    ) -> Result<GpuArray<T>> {
        GpuArray::adopt(self.array.convolve(&self.array.operand_array(other), overlap)?)
    }

    /// The piecewise linear function through the points `(xp, fp)`, at each element. `xp` ascends, and
    /// beyond its ends the function is constant.
    pub fn interp<X, F>(&self, xp: &X, fp: &F) -> Result<GpuArray<T>>
    where
        T: Float,
        X: AbleElementWise<T> + ?Sized,
        F: AbleElementWise<T> + ?Sized,
    {
        GpuArray::adopt(
            self.array.interp(&self.array.operand_array(xp), &self.array.operand_array(fp))?,
        )
    }
}
