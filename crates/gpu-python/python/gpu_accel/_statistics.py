"""Quantiles, histograms and covariances."""

from collections.abc import Callable
from typing import Any

import numpy

from . import _core
from ._arguments import array_of, beside, into
from ._core import ndarray
from ._creation import linspace
from ._reductions import average
from ._shapes import atleast_2d
from ._sorting import searchsorted
from ._typing import ArrayLike, Axis, DTypeLike

__all__ = [
    "bincount", "corrcoef", "cov", "histogram", "histogram2d", "median", "nanmedian",
    "nanpercentile", "nanquantile", "percentile", "quantile",
]  # fmt: skip


def _quantiles(
    find: Callable[..., ndarray],
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis,
    keepdims: bool,
    method: str,
) -> ndarray:
    if method != "linear":
        raise NotImplementedError(f"gpu_accel has only the method 'linear', not {method!r}")
    shares = numpy.asarray(q, float)
    found = find(a, shares.ravel().tolist(), axis, bool(keepdims))
    if shares.ndim == 0:
        return found[0]
    found = found.reshape(shares.shape + found.shape[1:])
    return found.astype(numpy.promote_types(found.dtype, numpy.asarray(q).dtype), copy=False)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The values that the shares `q` of the elements are below."""
    return into(out, _quantiles(_core.quantiles, a, q, axis, keepdims, method))


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The `quantile` of what is not NaN."""
    return into(out, _quantiles(_core.nanquantiles, a, q, axis, keepdims, method))


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """`quantile`, with `q` in per cent."""
    return quantile(a, numpy.asarray(q) / 100, axis, out, method=method, keepdims=keepdims)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The `percentile` of what is not NaN."""
    return nanquantile(a, numpy.asarray(q) / 100, axis, out, method=method, keepdims=keepdims)


def median(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The middle element, or the mean of the middle two."""
    return quantile(a, 0.5, axis, out, keepdims=keepdims)


def nanmedian(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The `median` of what is not NaN."""
    return nanquantile(a, 0.5, axis, out, keepdims=keepdims)


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """How often each number from 0 up occurs, or the sum of its weights."""
    return _core.bincount(x, x if weights is None else weights, weights is not None, minlength)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray]:
    """The counts in each bin, and the bins' edges. `bins` is their number, or the edges."""
    if isinstance(bins, str):
        raise NotImplementedError(f"gpu_accel has no rule {bins!r} for bins: give their number")
    given = numpy.asarray(bins, float).tolist() if numpy.ndim(bins) else None
    limits = None if range is None else (float(range[0]), float(range[1]))
    counts, edges = _core.histogram(
        a,
        a if weights is None else weights,
        weights is not None,
        bins if given is None else 0,
        limits,
        given,
    )
    if given is not None:
        edges = beside(bins, counts).copy()
    if density:
        return counts / (edges[1:] - edges[:-1]).astype(float) / counts.sum(), edges
    return counts if weights is None else counts.astype(
        _core.common_dtype([weights]), copy=False
    ), edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """The counts of points in each cell of a grid, and the edges along each axis."""
    is_pair = isinstance(bins, list | tuple) and len(bins) == 2
    cells: Any = 0
    edges = []
    is_inside: Any = True
    for values, wanted, limits in zip(
        map(array_of, (x, y)), bins if is_pair else (bins, bins), range or (None, None), strict=True
    ):
        if numpy.ndim(wanted) == 0:
            low, high = map(float, (values.min(), values.max()) if limits is None else limits)
            margin = 0.5 if low == high else 0.0
            wanted = linspace(low - margin, high + margin, wanted + 1, device=values.device)
        along = beside(wanted, values)
        bin_ = searchsorted(along, values, "right") - 1 - (values == along[-1])
        is_inside = is_inside & (values >= along[0]) & (values <= along[-1])
        cells = cells * (len(along) - 1) + bin_
        edges.append(along)
    heights, widths = (along[1:] - along[:-1] for along in edges)
    picked = None if weights is None else beside(weights, is_inside)[is_inside]
    counts = bincount(array_of(cells)[is_inside], picked, heights.size * widths.size)
    counts = counts.astype(float).reshape(heights.size, widths.size)
    if density:
        counts = counts / counts.sum() / heights[:, None] / widths
    return counts, edges[0], edges[1]


def _variables(m: ArrayLike, y: ArrayLike, rowvar: bool, dtype: DTypeLike) -> ndarray:
    """A row for each variable."""
    parts = [
        atleast_2d(x) if rowvar or numpy.ndim(x) < 2 else array_of(x).T
        for x in (m, y)
        if x is not None
    ]
    rows: ndarray = parts[0] if len(parts) == 1 else _core.join(parts, 0, False)
    return rows.astype(
        numpy.promote_types(rows.dtype, float) if dtype is None else dtype, copy=False
    )


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike = None,
) -> ndarray:
    """The covariance of each variable with each other. They are the rows, if `rowvar`."""
    rows, ddof = _variables(m, y, rowvar, dtype), int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        return _core.cov(rows, ddof).squeeze()
    reliabilities = 1.0 if aweights is None else beside(aweights, rows, float)
    weights = array_of(reliabilities * (1.0 if fweights is None else beside(fweights, rows, float)))
    centred = rows - average(rows, 1, weights, keepdims=True)
    divisor = weights.sum() - ddof * (weights * reliabilities).sum() / weights.sum()
    return (centred @ (centred * weights).conj().T / divisor).squeeze()  # type: ignore[no-any-return]


def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> ndarray:
    """Pearson's correlation of each variable with each other."""
    return _core.corrcoef(_variables(x, y, rowvar, dtype)).squeeze()
