"""Quantiles and covariances."""

import math
from collections.abc import Callable
from typing import Any

import numpy

from . import _core
from ._arguments import array_of, axis_indices, beside, into
from ._core import ndarray
from ._elementwise import ceil, floor, isnan, rint
from ._reductions import average
from ._shapes import atleast_2d, expand_dims, moveaxis
from ._typing import ArrayLike, Axis, DTypeLike

__all__ = [
    "corrcoef", "cov", "median", "nanmedian", "nanpercentile", "nanquantile", "percentile",
    "quantile",
]  # fmt: skip


# The ways to take a quantile from the elements whose ranks are next to its own.
_ROUNDINGS = {"lower": floor, "higher": ceil, "nearest": rint}


def _quantiles(
    a: ArrayLike, q: ArrayLike, axis: Axis, keepdims: bool, method: str, skips_nan: bool
) -> ndarray:
    shares = numpy.asarray(q, float)
    listed = shares.ravel().tolist()
    if method == "linear":
        find = _core.nanquantiles if skips_nan else _core.quantiles
        found = find(a, listed, axis, bool(keepdims))
    else:
        found = _by_rank(array_of(a), listed, axis, keepdims, method, skips_nan)
    if shares.ndim == 0:
        return found[0]
    found = found.reshape(shares.shape + found.shape[1:])
    if method in _ROUNDINGS:
        return found
    return found.astype(numpy.promote_types(found.dtype, numpy.asarray(q).dtype), copy=False)


def _by_rank(
    x: ndarray, shares: list[float], axis: Axis, keepdims: bool, method: str, skips_nan: bool
) -> ndarray:
    """The quantiles, along a first axis, by a method that does not interpolate."""
    if method not in (*_ROUNDINGS, "midpoint"):
        raise NotImplementedError(
            f"gpu_accel has the methods linear, lower, higher, nearest and midpoint, not {method!r}"
        )
    if not all(0 <= share <= 1 for share in shares):
        raise ValueError(f"q is {shares}, and must be from 0 to 1")
    axes = axis_indices(axis, x.ndim)
    lines = moveaxis(x, axes, range(-len(axes), 0))
    others, count = lines.shape[: x.ndim - len(axes)], math.prod(x.shape[own] for own in axes)
    lines = _core.sort(lines.reshape(*others, count), -1)
    numbers = (~isnan(lines)).sum(-1, keepdims=True)
    ranks = (numbers - 1).clip(0) * beside(shares, x, float)
    if not skips_nan:
        # A NaN is sorted last, and is every quantile of its line.
        ranks = _core.select(numbers < count, count - 1, ranks)

    def pick(rounding: Callable[[ndarray], ndarray]) -> ndarray:
        return _core.take_along_axis(lines, rounding(ranks).astype(int), -1)

    found = pick(floor) / 2 + pick(ceil) / 2 if method == "midpoint" else pick(_ROUNDINGS[method])
    found = moveaxis(found, -1, 0)
    return expand_dims(found, [own + 1 for own in axes]) if keepdims else found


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
    return into(out, _quantiles(a, q, axis, keepdims, method, skips_nan=False))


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
    return into(out, _quantiles(a, q, axis, keepdims, method, skips_nan=True))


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
