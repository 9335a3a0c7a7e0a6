"""Copies that join, repeat, extend or shorten arrays."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._arguments import along, array_of, axis_index, beside, flat_or_axis, integers, into
from ._core import ndarray
from ._shapes import atleast_1d, atleast_2d, atleast_3d, moveaxis, ndim, ravel
from ._typing import ArrayLike, Axis, DTypeLike, Shape

__all__ = [
    "append", "block", "column_stack", "concat", "concatenate", "delete", "dstack", "hstack",
    "insert", "pad", "repeat", "resize", "roll", "stack", "tile", "vstack",
]  # fmt: skip

Arrays = Sequence[ArrayLike] | ndarray


def _join(arrays: Arrays, axis: SupportsIndex, is_new: bool, out: Any, dtype: DTypeLike) -> ndarray:
    result = _core.join(list(arrays), axis, is_new)
    return into(out, result if dtype is None else result.astype(dtype, copy=False))


def concatenate(
    arrays: Arrays, /, axis: SupportsIndex | None = 0, out: Any = None, *, dtype: DTypeLike = None
) -> ndarray:
    """The arrays end to end along `axis`. With None they are flattened first."""
    if axis is None:
        return _join([ravel(x) for x in arrays], 0, False, out, dtype)
    return _join(arrays, axis, False, out, dtype)


concat = concatenate


def stack(
    arrays: Arrays, /, axis: SupportsIndex = 0, out: Any = None, *, dtype: DTypeLike = None
) -> ndarray:
    """Arrays of one shape along a new axis."""
    return _join(arrays, axis, True, out, dtype)


def _with_rank(arrays: Arrays, rank: int) -> list[ArrayLike]:
    at_least = (atleast_1d, atleast_2d, atleast_3d)[rank - 1]
    return [x if ndim(x) >= rank else at_least(x) for x in arrays]


def vstack(tup: Arrays, *, dtype: DTypeLike = None) -> ndarray:
    """The arrays one above another."""
    return concatenate(_with_rank(tup, 2), 0, dtype=dtype)


def hstack(tup: Arrays, *, dtype: DTypeLike = None) -> ndarray:
    """The arrays side by side."""
    arrays = _with_rank(tup, 1)
    return concatenate(arrays, int(bool(arrays) and ndim(arrays[0]) > 1), dtype=dtype)


def dstack(tup: Arrays) -> ndarray:
    """The arrays along a third axis."""
    return concatenate(_with_rank(tup, 3), 2)


def column_stack(tup: Arrays) -> ndarray:
    """The arrays side by side, with each vector as a column."""
    return concatenate([x if ndim(x) >= 2 else atleast_2d(x).T for x in tup], 1)


def block(arrays: Any) -> ndarray:
    """An array from nested lists of blocks. The innermost lists join along the last axis."""

    def depth_and_rank(part: Any) -> tuple[int, int]:
        if not isinstance(part, list):
            return 0, ndim(part)
        found = [depth_and_rank(inner) for inner in part]
        if len({depth for depth, _ in found}) != 1:
            raise ValueError("the lists of blocks must be equally deep, and not empty")
        return found[0][0] + 1, max(rank for _, rank in found)

    def assemble(part: Any, depth: int) -> ndarray:
        if depth > 0:
            return concatenate([assemble(inner, depth - 1) for inner in part], -depth)
        x = array_of(part)
        return _core.reshape(x, (1,) * (max(total, rank) - x.ndim) + x.shape)

    total, rank = depth_and_rank(arrays)
    return assemble(arrays, total) if total else array_of(arrays).copy()


def append(arr: ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None) -> ndarray:
    """A copy with `values` at its end."""
    return concatenate([arr, values], axis)


def delete(arr: ArrayLike, obj: Any, axis: SupportsIndex | None = None) -> ndarray:
    """A copy without the entries of `axis` that `obj` picks."""
    x, axis = flat_or_axis(arr, axis)
    is_kept = _core.full(x.shape[axis], True, bool, x.device)
    is_kept[list(obj) if isinstance(obj, tuple) else obj] = False
    return along(x, axis, is_kept)


def insert(
    arr: ArrayLike, obj: Any, values: ArrayLike, axis: SupportsIndex | None = None
) -> ndarray:
    """A copy with `values` before the entries of `axis` that `obj` picks."""
    x, axis = flat_or_axis(arr, axis)
    length, values = x.shape[axis], beside(values, x, x.dtype)
    places = numpy.arange(*obj.indices(length)) if isinstance(obj, slice) else numpy.asarray(obj)
    if ((places < -length) | (places > length)).any():
        raise IndexError(f"an index in {obj} is out of range for axis {axis}, of length {length}")
    if places.size == 1:
        values = _core.reshape(values, (1,) * (x.ndim - values.ndim) + values.shape)
        values = moveaxis(values, 0, axis) if places.ndim == 0 else values
        places = numpy.repeat(places, values.shape[axis])
    places = numpy.where(places < 0, places + length, places).astype(int)
    places[places.argsort(stable=True)] += numpy.arange(places.size)

    shape = (*x.shape[:axis], length + places.size, *x.shape[axis + 1 :])
    result, before = ndarray(shape, x.dtype, device=x.device), (slice(None),) * axis
    is_old = numpy.ones(shape[axis], bool)
    is_old[places] = False
    result[(*before, places)] = values
    result[(*before, is_old)] = x
    return result


def repeat(a: ArrayLike, /, repeats: ArrayLike, axis: SupportsIndex | None = None) -> ndarray:
    """Each entry of `axis` several times in a row."""
    x, axis = flat_or_axis(a, axis)
    if isinstance(repeats, int):
        return _core.repeat(x, repeats, axis)
    counts = beside(repeats, x)
    if counts.size == 1:
        return _core.repeat(x, counts.item(), axis)
    return _core.repeat_each(x, counts if counts.size else counts.astype(int), axis)


def tile(A: ArrayLike, reps: Shape) -> ndarray:
    """The whole array several times along each axis."""
    return _core.tile(array_of(A), reps)


def resize(a: ArrayLike, new_shape: Shape) -> ndarray:
    """The elements over and over, until they fill `new_shape`."""
    x, result = ravel(a), ndarray(new_shape, array_of(a).dtype, device=array_of(a).device)
    if x.size == 0:
        return result
    return _core.reshape(tile(x, -(-result.size // x.size))[: result.size], result.shape)


def roll(a: ArrayLike, /, shift: Shape, axis: Axis = None) -> ndarray:
    """The elements moved along, with those that leave one end coming in at the other."""
    x = array_of(a)
    if axis is None:
        return _core.reshape(roll(ravel(x), shift, 0), x.shape)
    shifts, axes = integers(shift), integers(axis)
    count = max(len(shifts), len(axes)) if shifts and axes else 0
    if {len(shifts), len(axes)} - {1, count}:
        raise ValueError(f"the shifts {shifts} do not match the axes {axes}")
    for at in range(count):
        along_ = axis_index(axes[at % len(axes)], x.ndim)
        x = _core.roll(x, shifts[at % len(shifts)] % max(x.shape[along_], 1), along_)
    return x if count else x.copy()


def pad(
    array: ArrayLike, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0
) -> ndarray:
    """A copy with a border: `constant`, `edge`, `reflect`, `symmetric` or `wrap`."""
    x = array_of(array)
    widths = numpy.broadcast_to(numpy.asarray(pad_width), (x.ndim, 2)).tolist()
    result = _core.pad(x, [pair[0] for pair in widths], [pair[1] for pair in widths], mode)
    constants = numpy.asarray(constant_values)
    if mode == "constant" and constants.any():
        for axis, (first, last) in enumerate(numpy.broadcast_to(constants, (x.ndim, 2))):
            before = widths[axis][0]
            along(result, axis, slice(before))[...] = first
            along(result, axis, slice(before + x.shape[axis], None))[...] = last
    return result
