"""Sorting and searching, and arrays as sets."""

import math
from typing import Any, NamedTuple, SupportsIndex

import numpy

from . import _core
from ._arguments import array_of, axis_index, beside, flat_or_axis, integers
from ._core import ndarray
from ._elementwise import isnan, minimum
from ._shapes import moveaxis, ravel
from ._typing import ArrayLike, Shape

__all__ = [
    "argpartition", "argsort", "digitize", "intersect1d", "isin", "lexsort", "partition",
    "searchsorted", "setdiff1d", "setxor1d", "sort", "top_k", "union1d", "unique", "unique_all",
    "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> ndarray:
    """A sorted copy. NaN counts as greater than everything else."""
    x, axis = flat_or_axis(a, axis)
    result = _core.sort(x, axis)
    return _core.flip(result, axis).copy() if descending else result


def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> ndarray:
    """The indices that sort it. Equal elements always keep their order."""
    return _core.argsort(*flat_or_axis(a, axis), bool(descending))


def lexsort(keys: Any, axis: int = -1) -> ndarray:
    """The indices that sort by the last key, then by the one before, and so on."""
    first, *others = map(array_of, keys)
    order = argsort(first, axis)
    for key in others:
        order = _core.take_along_axis(
            order, argsort(_core.take_along_axis(key, order, axis), axis), axis
        )
    return order


def partition(a: ArrayLike, kth: Shape, axis: SupportsIndex | None = -1) -> ndarray:
    """A copy with the elements of those ranks in place, and the others on their sides."""
    x, axis = flat_or_axis(a, axis)
    return _core.partition(x, integers(kth), axis)


def argpartition(a: ArrayLike, kth: Shape, axis: SupportsIndex | None = -1) -> ndarray:
    """The indices that `partition` it."""
    x, axis = flat_or_axis(a, axis)
    return _core.argpartition(x, integers(kth), axis)


def top_k(a: ArrayLike, k: SupportsIndex, axis: SupportsIndex = -1) -> tuple[ndarray, ndarray]:
    """The `k` greatest elements along `axis`, greatest first, and their indices."""
    return _core.top_k(a, k, axis)


def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None
) -> ndarray:
    """For each of `v`, where it would go in the sorted vector `a`."""
    if side not in ("left", "right"):
        raise ValueError(f"side is {side!r}, and must be left or right")
    return _core.searchsorted(a if sorter is None else _core.take(a, sorter, 0), v, side == "right")


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> ndarray:
    """The number of the bin that each element falls in. The edges ascend or descend."""
    edges, side = array_of(bins), "left" if right else "right"
    if (edges[1:] >= edges[:-1]).all():
        return searchsorted(edges, x, side)
    if (edges[1:] <= edges[:-1]).all():
        return len(edges) - searchsorted(edges[::-1], x, side)
    raise ValueError("the bins must ascend or descend")


def isin(
    element: ArrayLike, test_elements: ArrayLike, assume_unique: bool = False, invert: bool = False
) -> ndarray:
    """Whether each element equals any of `test_elements`."""
    found = _core.isin(element, test_elements)
    return ~found if invert else found


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """The distinct values, their first places, each element's value, and their counts."""
    return UniqueAllResult(*_core.unique(x))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    found = unique_all(x)
    return UniqueCountsResult(found.values, found.counts)


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct values, and which of them each element is."""
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique_values(x: ArrayLike, /) -> ndarray:
    """The distinct values, ascending. Each NaN is distinct."""
    return _core.unique_values(x)


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values, or entries of `axis`, ascending, with what else is asked for."""
    x, wanted = array_of(ar), (return_index, return_inverse, return_counts)
    if axis is not None and x.ndim > 1:
        values, *others = _unique_entries(x, axis_index(axis, x.ndim))
    else:
        values, *others = unique_all(x) if any(wanted) else (unique_values(x),)
        nans = int(isnan(values).sum()) if equal_nan and x.dtype.kind in "fc" else 0
        if nans > 1:
            kept = len(values) - nans + 1
            values = values[:kept]
            if others:
                first, inverse, counts = others
                counts[kept - 1] = nans
                others = [first[:kept], minimum(inverse, kept - 1), counts[:kept]]
    extras = [extra for extra, is_wanted in zip(others, wanted, strict=False) if is_wanted]
    return (values, *extras) if extras else values


def _unique_entries(x: ndarray, axis: int) -> UniqueAllResult:
    entries = moveaxis(x, axis, 0)
    rows = entries.reshape(len(entries), math.prod(entries.shape[1:]))
    order = lexsort([ndarray(len(rows), bool, device=x.device), *rows.T[::-1]])
    is_new = _core.full(len(rows), True, bool, x.device)
    is_new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(1)
    inverse = ndarray(len(rows), numpy.int64, device=x.device)
    inverse[order] = is_new.cumsum() - 1
    first = order[is_new]
    return UniqueAllResult(
        _core.take(x, first, axis), first, inverse, _core.bincount(inverse, inverse, False, 0)
    )


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> ndarray:
    """The distinct values that are in either."""
    return unique(_core.join([ravel(ar1), ravel(ar2)], 0, False))  # type: ignore[no-any-return]


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that are in both, and if asked for where each first comes in either."""
    values = unique_values(ar1)
    both = values[isin(values, ar2)].astype(_core.common_dtype([values, beside(ar2, values)]))
    if not return_indices:
        return both
    found = (unique_all(beside(x, both)) for x in (ar1, ar2))
    return both, *(own.indices[searchsorted(own.values, both)] for own in found)


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The distinct values of the first that are not in the second."""
    values: ndarray = ravel(ar1) if assume_unique else unique(ar1)
    return values[isin(values, ar2, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The distinct values that are in exactly one."""
    return union1d(setdiff1d(ar1, ar2), setdiff1d(ar2, ar1))
