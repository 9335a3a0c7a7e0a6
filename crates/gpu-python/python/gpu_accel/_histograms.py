"""Counts of the elements that fall in bins."""

import math
from collections.abc import Callable
from typing import Any

import numpy

from . import _core
from ._arguments import array_of, beside
from ._core import ndarray
from ._creation import linspace
from ._shapes import atleast_2d, ravel
from ._sorting import searchsorted
from ._typing import ArrayLike

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def _span(x: ndarray) -> float:
    return float(x.max()) - float(x.min())


def _freedman_diaconis(x: ndarray) -> float:
    low, high = _core.quantiles(x, [0.25, 0.75], None, False)
    return float(2 * (high - low) * x.size ** (-1 / 3))


def _doane(x: ndarray) -> float:
    n, spread = x.size, float(x.std())
    if n <= 2 or spread == 0:
        return 0.0
    skew = float((((x - x.mean()) / spread) ** 3).mean())
    error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return _span(x) / (1 + math.log2(n) + math.log2(1 + abs(skew) / error))


# The width that each rule gives to the bins for some values.
_WIDTHS: dict[str, Callable[[ndarray], float]] = {
    "auto": lambda x: min(max(_WIDTHS["fd"](x), _WIDTHS["sqrt"](x) / 2), _WIDTHS["sturges"](x)),
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x: _span(x) / (2 * x.size ** (1 / 3)),
    "scott": lambda x: float(x.std() * (24 * math.sqrt(math.pi) / x.size) ** (1 / 3)),
    "sqrt": lambda x: _span(x) / math.sqrt(x.size),
    "sturges": lambda x: _span(x) / (math.log2(x.size) + 1),
}


def _limits(x: ndarray, given: Any) -> tuple[float, float]:
    """The outer edges, which by default are the least and the greatest value."""
    if given is None:
        given = (x.min(), x.max()) if x.size else (0, 1)
    low, high = map(float, given)
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"the range from {low} to {high} must be finite, and must not descend")
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def _count_by_rule(x: ndarray, rule: str, given: Any) -> int:
    if rule == "stone":
        raise NotImplementedError("gpu_accel has no rule 'stone' for bins")
    if rule not in _WIDTHS:
        raise ValueError(f"the rule {rule!r} for bins is not one of {', '.join(_WIDTHS)}")
    low, high = _limits(x, given)
    inside = x if given is None else x[(x >= low) & (x <= high)]
    width = _WIDTHS[rule](inside.astype(float, copy=False)) if inside.size else 0
    if width == 0:
        return 1
    return math.ceil((high - low) / (width if x.dtype.kind == "f" else max(width, 1)))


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
    """The counts in each bin, and the bins' edges. `bins` is their number, the edges or a rule."""
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError("a rule for bins takes no weights")
        a = ravel(a)
        bins = _count_by_rule(a, bins, range)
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


def histogram_bin_edges(
    a: ArrayLike, bins: ArrayLike = 10, range: Any = None, weights: ArrayLike = None
) -> ndarray:
    """The edges that `histogram` gives."""
    return histogram(a, bins, range, None, weights)[1]


def _edges(values: ndarray, bins: ArrayLike, limits: Any) -> ndarray:
    if numpy.ndim(bins) == 0:
        if bins < 1:
            raise ValueError(f"there must be at least one bin, not {bins}")
        dtype = values.dtype if limits is None and values.dtype.kind == "f" else None
        low, high = _limits(values, limits)
        return array_of(linspace(low, high, bins + 1, dtype=dtype, device=values.device))
    edges = beside(bins, values).copy()
    if edges.ndim != 1 or (edges[1:] < edges[:-1]).any():
        raise ValueError("the edges of the bins must be a vector that ascends")
    return edges


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, list[ndarray]]:
    """The counts of points in each cell of a grid, and the edges along each axis.

    `sample` is an array with a row for each point, or a list with a vector for each axis.
    """
    columns = atleast_2d(array_of(sample).T if hasattr(sample, "shape") else sample)
    rank = len(columns)
    if columns.ndim != 2 or not 1 <= rank <= 64:
        raise ValueError(
            f"points have from 1 to 64 coordinates, unlike the shape {columns.T.shape}"
        )
    bins = bins if numpy.iterable(bins) else [bins] * rank
    ranges = [None] * rank if range is None else range
    if len(bins) != rank or len(ranges) != rank:
        raise ValueError(f"bins and range must have an entry for each of the {rank} axes")

    edges = list(map(_edges, columns, bins, ranges))
    cells: Any = 0
    is_inside: Any = True
    for values, along in zip(columns, edges, strict=True):
        bin_ = searchsorted(along, values, "right") - 1 - (values == along[-1])
        is_inside = is_inside & (values >= along[0]) & (values <= along[-1])
        cells = cells * (len(along) - 1) + bin_
    shape = [len(along) - 1 for along in edges]
    picked = None if weights is None else beside(weights, is_inside)[is_inside]
    counts = bincount(cells[is_inside], picked, math.prod(shape)).astype(float).reshape(shape)
    if density:
        counts = counts / counts.sum()
        for axis, along in enumerate(edges):
            widths = along[1:] - along[:-1]
            counts = counts / widths[(...,) + (None,) * (rank - 1 - axis)]
    return counts, edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """`histogramdd` in a plane. Unless `bins` has two entries, it is for both axes."""
    is_pair = numpy.iterable(bins) and len(list(bins)) == 2
    points = _core.join([x, y], 1, True)
    counts, edges = histogramdd(points, bins if is_pair else (bins, bins), range, density, weights)
    return counts, edges[0], edges[1]
