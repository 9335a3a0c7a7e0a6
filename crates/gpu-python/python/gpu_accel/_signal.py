"""Differences, integrals, interpolation and convolution."""

import math
from typing import Any

import numpy

from . import _core
from ._arguments import along, array_of, axis_index, axis_indices, beside
from ._core import ndarray
from ._creation import arange, empty_like, ones
from ._elementwise import abs, cos
from ._shapes import atleast_1d, broadcast_to, moveaxis, ravel
from ._typing import ArrayLike, Axis

__all__ = [
    "blackman", "convolve", "correlate", "diff", "ediff1d", "gradient", "hamming", "hanning",
    "interp", "trapezoid", "unwrap",
]  # fmt: skip


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> ndarray:
    """The `n`th differences between neighbours along `axis`."""
    x = array_of(a)
    if n < 0:
        raise ValueError(f"the order cannot be negative, as {n} is")
    if n == 0:
        return x
    axis = axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        entry = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [beside(part, x) for part in (prepend, x, append) if part is not None]
        x = _core.join(
            [part if part.ndim else broadcast_to(part, entry) for part in parts], axis, False
        )
    for _ in range(min(n, x.shape[axis])):
        later, earlier = along(x, axis, slice(1, None)), along(x, axis, slice(-1))
        x = later != earlier if x.dtype == bool else later - earlier
    return x


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> ndarray:
    """The differences of the flattened array, between `to_begin` and `to_end`."""
    x = ravel(ary)
    parts = [
        ravel(beside(part, x)) for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None
    ]
    for part in parts:
        if not numpy.can_cast(part.dtype, x.dtype, "same_kind"):
            raise TypeError(f"ediff1d: the rule 'same_kind' cannot cast {part.dtype} to {x.dtype}")
    return _core.join([part.astype(x.dtype, copy=False) for part in parts], 0, False)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axis = None, edge_order: int = 1) -> Any:
    """The slope along each axis, by central differences. `varargs` has spacings or coordinates."""
    y = array_of(f)
    y = y if y.dtype.kind in "fc" else y.astype(float)
    axes = axis_indices(axis, y.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and numpy.ndim(spacings[0]) == 0:
        spacings = spacings * len(axes)
    if len(spacings) != len(axes) or edge_order not in (1, 2):
        raise ValueError(
            "gradient takes one spacing or one for each axis, and an edge_order of 1 or 2"
        )
    slopes = [
        moveaxis(_slopes(moveaxis(y, entry, -1), spacing, edge_order), -1, entry)
        for entry, spacing in zip(axes, spacings, strict=True)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slopes(y: ndarray, spacing: ArrayLike, edge_order: int) -> ndarray:
    if y.shape[-1] <= edge_order:
        raise ValueError(f"a slope of order {edge_order} needs more than {y.shape[-1]} points")
    is_even = numpy.ndim(spacing) == 0
    steps = (
        broadcast_to(beside(spacing, y, float), y.shape[-1] - 1)
        if is_even
        else diff(beside(spacing, y, float))
    )
    chords, before, after = diff(y) / steps, steps[:-1], steps[1:]
    result = empty_like(y)
    if is_even:
        result[..., 1:-1] = (y[..., 2:] - y[..., :-2]) / (2 * spacing)
    else:
        result[..., 1:-1] = (chords[..., :-1] * after + chords[..., 1:] * before) / (before + after)
    for end, inner in (0, 1), (-1, -2):
        # A parabola's slope changes evenly, and is the chord's halfway along it.
        chord = chords[..., end]
        result[..., end] = chord if edge_order == 1 else 2 * chord - result[..., inner]
    return result


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: float = 1.0, axis: int = -1) -> ndarray:
    """The integral along `axis`, by the trapezoidal rule."""
    heights = moveaxis(y, axis, -1)
    if x is None:
        widths: Any = dx
    else:
        widths = diff(x) if numpy.ndim(x) == 1 else diff(moveaxis(x, axis, -1))
    return ((heights[..., 1:] + heights[..., :-1]) * widths / 2.0).sum(-1)  # type: ignore[no-any-return]


def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> ndarray:
    """With multiples of `period` added, so that no step is larger than half of that."""
    x = moveaxis(p, axis, -1)
    steps, half = diff(x), period / 2
    wrapped = (steps + half) % period - half
    wrapped = _core.select((wrapped == -half) & (steps > 0), half, wrapped)
    corrections = _core.select(
        abs(steps) < (half if discont is None else discont), 0, wrapped - steps
    )
    result = x.astype(_core.common_dtype([x, period]))
    result[..., 1:] = x[..., 1:] + corrections.cumsum(-1)
    return moveaxis(result, -1, axis)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: Any = None,
    right: Any = None,
    period: float | None = None,
) -> ndarray:
    """The piecewise linear function through the points (xp, fp), at each of `x`."""
    x = array_of(x).astype(float, copy=False)
    points = beside(xp, x)
    if period is not None:
        if period == 0 or points.shape != numpy.shape(fp):
            raise ValueError("the period cannot be 0, and xp and fp must have one shape")
        period = math.fabs(period)
        points = points.astype(float) % period
        order = points.argsort()
        points, values = points[order], beside(fp, x)[order]
        # The last point comes again before the first, and the first after the last.
        points = _core.join([points[-1:] - period, points, points[:1] + period], 0, False)
        return interp(x % period, points, _core.join([values[-1:], values, values[:1]], 0, False))
    result = _core.interp(x, points, fp)
    if left is not None:
        result = _core.select(x < points[0], left, result)
    if right is not None:
        result = _core.select(x > points[-1], right, result)
    return result if result.ndim else result[()]


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """The convolution of two vectors: `full`, `same` or `valid`."""
    return _core.convolve(atleast_1d(a), atleast_1d(v), mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    """The cross-correlation of two vectors: `full`, `same` or `valid`."""
    x, y = array_of(a), array_of(v)
    if x.size < y.size:
        return correlate(y, x, mode)[::-1].conj()
    return convolve(x, y[::-1].conj(), mode)


def _cosine_window(length: int, *weights: float) -> ndarray:
    if length <= 1:
        return ones(max(length, 0))
    phases = arange(1 - length, length, 2) * (math.pi / (length - 1))
    return array_of(sum(weight * cos(order * phases) for order, weight in enumerate(weights)))


def hanning(M: int) -> ndarray:
    """Hann's window."""
    return _cosine_window(M, 0.5, 0.5)


def hamming(M: int) -> ndarray:
    """Hamming's window."""
    return _cosine_window(M, 0.54, 0.46)


def blackman(M: int) -> ndarray:
    """Blackman's window."""
    return _cosine_window(M, 0.42, 0.5, 0.08)
