//! Reductions, scans and statistics.

use gpu_accel::array::Bins;

use super::arguments::{Count, axes};
use super::{Integers, functions};

type Axis = Option<Integers>;

functions! {
    fn sum(x; axis: Axis, keep: bool) => x.sum(axes(axis, keep))?;
    fn prod(x; axis: Axis, keep: bool) => x.prod(axes(axis, keep))?;
    fn min(x; axis: Axis, keep: bool) => x.min(axes(axis, keep))?;
    fn max(x; axis: Axis, keep: bool) => x.max(axes(axis, keep))?;
    fn argmin(x; axis: Axis, keep: bool) => x.argmin(axes(axis, keep))?;
    fn argmax(x; axis: Axis, keep: bool) => x.argmax(axes(axis, keep))?;
    fn any(x; axis: Axis, keep: bool) => x.any(axes(axis, keep))?;
    fn all(x; axis: Axis, keep: bool) => x.all(axes(axis, keep))?;
    fn count_nonzero(x; axis: Axis, keep: bool) => x.count_nonzero(axes(axis, keep))?;
    fn mean(x; axis: Axis, keep: bool) => x.mean(axes(axis, keep))?;
    fn var(x; axis: Axis, keep: bool, ddof: f64) => x.var(axes(axis, keep), ddof)?;
    fn logsumexp(x; axis: Axis, keep: bool) => x.logsumexp(axes(axis, keep))?;
    fn softmax(x; axis: Axis) => x.softmax(axes(axis, false))?;
    fn cumsum(x; axis: isize) => x.cumsum(axis)?;
    fn cumprod(x; axis: isize) => x.cumprod(axis)?;

    fn nanmin(x; axis: Axis, keep: bool) => x.nanmin(axes(axis, keep))?;
    fn nanmax(x; axis: Axis, keep: bool) => x.nanmax(axes(axis, keep))?;
    fn nanargmin(x; axis: Axis, keep: bool) => x.nanargmin(axes(axis, keep))?;
    fn nanargmax(x; axis: Axis, keep: bool) => x.nanargmax(axes(axis, keep))?;
    fn nanmean(x; axis: Axis, keep: bool) => x.nanmean(axes(axis, keep))?;
    fn nanvar(x; axis: Axis, keep: bool, ddof: f64) => x.nanvar(axes(axis, keep), ddof)?;

    fn quantiles(x; qs: Vec<f64>, axis: Axis, keep: bool) => x.quantiles(&qs, axes(axis, keep))?;
    fn nanquantiles(x; qs: Vec<f64>, axis: Axis, keep: bool) => x.nanquantiles(&qs, axes(axis, keep))?;
    fn cov(x; ddof: f64) long => x.cov(ddof)?;
    fn corrcoef(x;) long => x.corrcoef()?;
    fn bincount(x, weights; is_weighted: bool, min_len: Count) long
        => x.bincount(is_weighted.then_some(weights), min_len.0)?;
    fn histogram(x, weights; is_weighted: bool, count: Count, range: Option<(f64, f64)>, edges: Option<Vec<f64>>) long => {
        let bins = match (&edges, range) {
            (Some(edges), _) => Bins::Edges(edges),
            (None, Some((low, high))) => Bins::Range(count.0, low, high),
            (None, None) => Bins::Count(count.0),
        };
        x.histogram(bins, is_weighted.then_some(weights))?
    };
}
