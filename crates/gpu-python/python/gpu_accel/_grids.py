"""Coordinates and indices over grids."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy

from . import _core
from ._arguments import array_of, integers, is_column_major
from ._core import ndarray
from ._creation import arange, linspace, ones, tri, triu
from ._elementwise import clip
from ._joining import column_stack, concatenate
from ._shapes import atleast_1d, broadcast_arrays, ravel
from ._typing import ArrayLike, DTypeLike, Shape

__all__ = [
    "c_", "diag_indices", "diag_indices_from", "fromfunction", "indices", "ix_", "meshgrid",
    "mgrid", "ndenumerate", "ogrid", "r_", "ravel_multi_index", "tril_indices", "tril_indices_from",
    "triu_indices", "triu_indices_from", "unravel_index",
]  # fmt: skip


def _spread(vectors: Sequence[ndarray]) -> list[ndarray]:
    """Each vector along an axis of its own."""
    rank = len(vectors)
    return [
        _core.reshape(x, (1,) * axis + (x.size,) + (1,) * (rank - axis - 1))
        for axis, x in enumerate(vectors)
    ]


def meshgrid(
    *arrays: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """For each vector, its values over the grid that all of them span."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is {indexing!r}, and must be xy or ij")
    grids: Sequence[ndarray] = _spread([array_of(x) for x in arrays])
    if indexing == "xy" and len(grids) > 1:
        grids = [grid.swapaxes(0, 1) for grid in grids]
    if not sparse:
        grids = broadcast_arrays(*grids)
    return tuple(grid.copy() if copy else grid for grid in grids)


def indices(dimensions: Shape, dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """For each axis of a shape, the index along it of every element."""
    grids = _spread([arange(length, dtype=dtype) for length in integers(dimensions)])
    return tuple(grids) if sparse else _core.join(broadcast_arrays(*grids), 0, True)


def fromfunction(
    function: Callable[..., Any], shape: Shape, *, dtype: DTypeLike = float, **options: Any
) -> Any:
    """`function` of the `indices` of a shape."""
    return function(*indices(shape, dtype), **options)


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], ndarray]]:
    """Each element after its index, in row-major order."""
    x = array_of(arr)
    return ((index, x[index]) for index in numpy.ndindex(x.shape if x.size else (0,)))


def ix_(*vectors: ArrayLike) -> tuple[ndarray, ...]:
    """An index that picks every combination of the entries that the vectors pick."""
    picks = [array_of(x) for x in vectors]
    picks = [x.nonzero()[0] if x.dtype == bool else x if x.size else x.astype(int) for x in picks]
    return tuple(_spread(picks))


def _of_slice(key: slice) -> ndarray:
    """An imaginary step is a count of points, of which the last is the stop."""
    start = 0 if key.start is None else key.start
    if isinstance(key.step, complex):
        return linspace(start, key.stop, int(abs(key.step)))  # type: ignore[no-any-return]
    return arange(start, key.stop, key.step)


class _Grid:
    """Indexed with slices, it gives the coordinates over the grid that they span."""

    def __init__(self, is_sparse: bool) -> None:
        self._is_sparse = is_sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _of_slice(key)
        vectors = [_of_slice(entry) for entry in key]
        dtype = _core.common_dtype(vectors)
        grids = _spread([x.astype(dtype, copy=False) for x in vectors])
        return tuple(grids) if self._is_sparse else _core.join(broadcast_arrays(*grids), 0, True)


class _Joiner:
    """Indexed with arrays, numbers and slices, it joins them."""

    def __init__(self, join: Callable[[list[ndarray]], ndarray]) -> None:
        self._join = join

    def __getitem__(self, key: Any) -> ndarray:
        entries = key if isinstance(key, tuple) else (key,)
        parts = [_of_slice(entry) if isinstance(entry, slice) else entry for entry in entries]
        dtype = _core.common_dtype(parts)
        return self._join([atleast_1d(_core.asarray(part, dtype, None, None)) for part in parts])


mgrid, ogrid = _Grid(is_sparse=False), _Grid(is_sparse=True)
r_, c_ = _Joiner(concatenate), _Joiner(column_stack)


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    """The index of the main diagonal."""
    return (arange(n),) * ndim


def diag_indices_from(arr: ndarray) -> tuple[ndarray, ...]:
    """The index of the main diagonal of `arr`."""
    return diag_indices(len(arr), arr.ndim)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The index of the elements on and below the `k`th diagonal."""
    return tri(n, m, k, bool).nonzero()


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The index of the elements on and above the `k`th diagonal."""
    return triu(ones((n, n if m is None else m), bool), k).nonzero()


def tril_indices_from(arr: ndarray, k: int = 0) -> tuple[ndarray, ...]:
    """`tril_indices` for the matrix `arr`."""
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


def triu_indices_from(arr: ndarray, k: int = 0) -> tuple[ndarray, ...]:
    """`triu_indices` for the matrix `arr`."""
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


def _positions(indices: ArrayLike) -> ndarray:
    x = array_of(indices)
    if x.dtype.kind not in "iub":
        raise TypeError(f"indices are integers, not {x.dtype}")
    return x.astype(numpy.int64, copy=False)


def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[ndarray, ...]:
    """The index along each axis of elements that are counted in row-major order, or in `order`."""
    if is_column_major(order):
        return unravel_index(indices, integers(shape)[::-1])[::-1]
    rest, lengths, entries = _positions(indices), integers(shape), []
    for length in reversed(lengths):
        entries.append(rest % length)
        rest = rest // length
    if ravel(rest).any() or (rest.size and 0 in lengths):
        raise ValueError(f"an index is out of range for the shape {lengths}")
    return tuple(reversed(entries))


def ravel_multi_index(
    multi_index: Sequence[ArrayLike], dims: Shape, mode: str = "raise", order: str = "C"
) -> ndarray:
    """The inverse of `unravel_index`. An index out of range can `raise`, `wrap` or `clip`."""
    if is_column_major(order):
        return ravel_multi_index(multi_index[::-1], integers(dims)[::-1], mode)
    flat = array_of(0)[()]
    for entry, length in zip(multi_index, integers(dims), strict=True):
        index = _positions(entry)
        if mode == "wrap":
            index = index % length
        elif mode == "clip":
            index = clip(index, 0, length - 1)
        elif ((index < 0) | (index >= length)).any():
            raise ValueError(f"an index is out of range for an axis of length {length}")
        flat = flat * length + index
    return flat
