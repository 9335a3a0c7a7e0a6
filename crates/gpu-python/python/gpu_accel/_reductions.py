"""Sums, extremes, means and their running forms."""

import math
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._arguments import accumulated, array_of, axis_indices, beside, flat_or_axis, into
from ._core import ndarray
from ._elementwise import (
    abs,
    add,
    isnan,
    logical_and,
    logical_or,
    maximum,
    minimum,
    multiply,
    sqrt,
)  # fmt: skip
from ._shapes import broadcast_to
from ._typing import ArrayLike, Axis, DTypeLike

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "average", "count_nonzero", "cumprod",
    "cumsum", "cumulative_prod", "cumulative_sum", "logsumexp", "max", "mean", "min", "nanargmax",
    "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod", "nanstd",
    "nansum", "nanvar", "prod", "ptp", "softmax", "std", "sum", "var",
]  # fmt: skip


def _as(x: ArrayLike, dtype: DTypeLike) -> Any:
    return x if dtype is None else array_of(x).astype(dtype, copy=False)


def sum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum along those axes, or else of all the elements. It is added up as a tree."""
    if dtype is None and out is None and initial is None and where is True:
        return _core.sum(a, axis, bool(keepdims))
    return add.reduce(a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product along those axes, or else of all the elements."""
    if dtype is None and out is None and initial is None and where is True:
        return _core.prod(a, axis, bool(keepdims))
    return multiply.reduce(a, axis, dtype, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The least element, or NaN if there is one."""
    if out is None and initial is None and where is True:
        return _core.min(a, axis, bool(keepdims))
    return minimum.reduce(a, axis, None, out, keepdims, initial, where)


def max(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The greatest element, or NaN if there is one."""
    if out is None and initial is None and where is True:
        return _core.max(a, axis, bool(keepdims))
    return maximum.reduce(a, axis, None, out, keepdims, initial, where)


amin, amax = min, max


def ptp(a: ArrayLike, axis: Axis = None, out: Any = None, keepdims: bool = False) -> ndarray:
    """The greatest element less the least."""
    return into(out, max(a, axis, None, keepdims) - min(a, axis, None, keepdims))


def any(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether any element is other than zero."""
    return into(out, _core.any(a if where is True else logical_and(a, where), axis, bool(keepdims)))


def all(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether every element is other than zero."""
    tested = a if where is True else logical_or(a, array_of(where) == 0)
    return into(out, _core.all(tested, axis, bool(keepdims)))


def count_nonzero(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> ndarray:
    """How many elements are other than zero."""
    return _core.count_nonzero(a, axis, bool(keepdims))


def argmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the first NaN, or else the first least element, comes."""
    return into(out, _core.argmin(a, axis, bool(keepdims)))


def argmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the first NaN, or else the first greatest element, comes."""
    return into(out, _core.argmax(a, axis, bool(keepdims)))


def mean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The mean. Integers give float64."""
    a = accumulated(a, dtype, out)
    if where is True:
        return into(out, _as(_core.mean(a, axis, bool(keepdims)), dtype))
    x = array_of(a) * 1.0
    count = count_nonzero(broadcast_to(beside(where, x), x.shape), axis, keepdims=keepdims)
    return into(out, _as(sum(x, axis, keepdims=keepdims, where=where) / count, dtype or x.dtype))


def _ddof(ddof: float, correction: float | None) -> float:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction are the same thing: give one")
    return ddof if correction is None else correction


def var(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float | None = None,
) -> ndarray:
    """The variance, with the count less `ddof` as its divisor."""
    a, ddof = accumulated(a, dtype, out), _ddof(ddof, correction)
    if where is True:
        return into(out, _core.var(a, axis, bool(keepdims), ddof))
    x = array_of(a)
    squares = abs(x - mean(x, axis, keepdims=True, where=where)) ** 2
    count = count_nonzero(broadcast_to(beside(where, x), x.shape), axis, keepdims=keepdims)
    total = sum(squares, axis, keepdims=keepdims, where=where)
    return into(out, _as(total / maximum(count - ddof, 0), squares.dtype))


def std(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float | None = None,
) -> ndarray:
    """The square root of `var`."""
    x = array_of(accumulated(a, dtype, out))
    # The variance of half-precision numbers may overflow where its root does not.
    wide = numpy.float32 if x.dtype == numpy.float16 else None
    spread = sqrt(var(x, axis, wide, None, ddof, keepdims, where=where, correction=correction))
    return into(out, spread if wide is None else spread.astype(x.dtype))


def average(
    a: ArrayLike,
    axis: Axis = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and if `returned` the sum of the weights too."""
    x = array_of(a)
    if weights is None:
        result = mean(x, axis, keepdims=keepdims)
        count = math.prod(x.shape[entry] for entry in axis_indices(axis, x.ndim))
        return (
            (result, _core.full(result.shape, count, result.dtype, result.device))
            if returned
            else result
        )

    w = beside(weights, x)
    if w.shape != x.shape:
        axes = axis_indices(axis, x.ndim)
        if axis is None or w.shape != tuple(x.shape[entry] for entry in axes):
            raise ValueError(f"weights of the shape {w.shape} do not fit axis {axis} of {x.shape}")
        w = w.transpose(sorted(range(w.ndim), key=axes.__getitem__))
        w = w.reshape([length if entry in axes else 1 for entry, length in enumerate(x.shape)])
    floats = [numpy.float64] if x.dtype.kind in "biu" else []
    w = w.astype(numpy.result_type(x.dtype, w.dtype, *floats), copy=False)
    total = sum(w, axis, keepdims=keepdims)
    if any(total == 0):
        raise ZeroDivisionError("the weights sum to zero")
    result = sum(x * w, axis, keepdims=keepdims) / total
    return (result, broadcast_to(total, result.shape).copy()) if returned else result


def logsumexp(a: ArrayLike, axis: Axis = None, keepdims: bool = False) -> ndarray:
    """`log(sum(exp(a)))`, without overflow."""
    return _core.logsumexp(a, axis, bool(keepdims))


def softmax(x: ArrayLike, axis: Axis = None) -> ndarray:
    """`exp(x)`, scaled to sum to 1 along `axis`, without overflow."""
    return _core.softmax(x, axis)


def cumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Any = None
) -> ndarray:
    """The running sum along `axis`, or else of the flattened array."""
    return add.accumulate(*flat_or_axis(a, axis), dtype, out)


def cumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Any = None
) -> ndarray:
    """The running product along `axis`, or else of the flattened array."""
    return multiply.accumulate(*flat_or_axis(a, axis), dtype, out)


def _cumulative(
    scan: Any, x: ArrayLike, axis: SupportsIndex | None, dtype: DTypeLike, include_initial: bool
) -> ndarray:
    if axis is None and array_of(x).ndim > 1:
        raise ValueError("an array of several axes needs `axis`")
    x, axis = flat_or_axis(x, axis)
    result: ndarray = scan.accumulate(x, axis, dtype)
    if not include_initial:
        return result
    first = _core.full(
        (*x.shape[:axis], 1, *x.shape[axis + 1 :]), scan.identity, result.dtype, x.device
    )
    return _core.join([first, result], axis, False)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sum, which may start with 0."""
    return into(out, _cumulative(add, accumulated(x, dtype, out), axis, dtype, include_initial))


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    """The running product, which may start with 1."""
    return into(
        out, _cumulative(multiply, accumulated(x, dtype, out), axis, dtype, include_initial)
    )


def _nan_as(value: int, a: ArrayLike) -> ndarray:
    x = array_of(a)
    return _core.select(isnan(x), value, x) if x.dtype.kind in "fc" else x


def nansum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
) -> ndarray:
    """The sum of what is not NaN."""
    return sum(_nan_as(0, a), axis, dtype, out, keepdims)


def nanprod(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
) -> ndarray:
    """The product of what is not NaN."""
    return prod(_nan_as(1, a), axis, dtype, out, keepdims)


def nancumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Any = None
) -> ndarray:
    """The running sum of what is not NaN."""
    return cumsum(_nan_as(0, a), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Any = None
) -> ndarray:
    """The running product of what is not NaN."""
    return cumprod(_nan_as(1, a), axis, dtype, out)


def nanmin(a: ArrayLike, axis: Axis = None, out: Any = None, keepdims: bool = False) -> ndarray:
    """The least element that is not NaN."""
    return into(out, _core.nanmin(a, axis, bool(keepdims)))


def nanmax(a: ArrayLike, axis: Axis = None, out: Any = None, keepdims: bool = False) -> ndarray:
    """The greatest element that is not NaN."""
    return into(out, _core.nanmax(a, axis, bool(keepdims)))


def nanargmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the first `nanmin` comes."""
    return into(out, _core.nanargmin(a, axis, bool(keepdims)))


def nanargmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the first `nanmax` comes."""
    return into(out, _core.nanargmax(a, axis, bool(keepdims)))


def nanmean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
) -> ndarray:
    """The mean of what is not NaN."""
    return into(out, _core.nanmean(accumulated(a, dtype, out), axis, bool(keepdims)))


def nanvar(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """The variance of what is not NaN."""
    return into(out, _core.nanvar(accumulated(a, dtype, out), axis, bool(keepdims), ddof))


def nanstd(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """The square root of `nanvar`."""
    return into(out, sqrt(nanvar(accumulated(a, dtype, out), axis, None, None, ddof, keepdims)))
