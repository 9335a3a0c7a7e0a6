"""Other shapes for the same elements. Each is a view where strides allow one."""

import itertools
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._arguments import along, array_of, axis_index, axis_indices, integers, is_column_major
from ._core import ndarray
from ._typing import ArrayLike, Axis, Shape

__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "diagonal", "dsplit", "expand_dims", "flip", "fliplr", "flipud", "hsplit",
    "matrix_transpose", "may_share_memory", "moveaxis", "ndim", "permute_dims", "ravel", "reshape",
    "rot90", "shape", "shares_memory", "size", "split", "squeeze", "swapaxes", "transpose",
    "unstack", "vsplit",
]  # fmt: skip

broadcast_shapes = numpy.broadcast_shapes


def viewable(a: ArrayLike) -> ndarray:
    """An array to take views of. A scalar is never written, so it gives a copy."""
    x = array_of(a)
    return _core.asarray(x, None, None, True) if x._is_scalar else x


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if type(a) is ndarray else numpy.shape(a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, or the length of an axis."""
    if axis is not None:
        return shape(a)[axis]
    return a.size if type(a) is ndarray else numpy.size(a)


def reshape(
    a: ArrayLike, /, shape: Shape, order: str | None = None, *, copy: bool | None = None
) -> ndarray:
    """The same elements in the same order under another shape. One length may be -1."""
    x = viewable(a)
    if order is not None and is_column_major(order, x):
        return reshape(x.T, integers(shape)[::-1], copy=copy).T
    if copy:
        x = x.copy()
    result = _core.reshape(x, shape)
    if copy is False and not (x._is_contiguous or may_share_memory(x, result)):
        raise ValueError(f"copy=False, but the shape {result.shape} needs a copy")
    return result


def ravel(a: ArrayLike, order: str | None = None) -> ndarray:
    """The elements as a contiguous vector."""
    x = viewable(a)
    if order == "K":
        x = _in_memory_order(x)
    elif order is not None and is_column_major(order, x):
        x = x.T
    return _core.reshape(x if x._is_contiguous else x.copy(), x.size)


def _in_memory_order(x: ndarray) -> ndarray:
    """With the largest strides first. An axis of stride 0 or length 1 stays where it is."""
    steps = [abs(stride) * (length > 1) for stride, length in zip(x.strides, x.shape, strict=True)]
    moved = iter(sorted(range(x.ndim), key=lambda axis: -steps[axis]))
    return _core.permute(x, [next(moved) if step else axis for axis, step in enumerate(steps)])


def transpose(a: ArrayLike, /, axes: Shape | None = None) -> ndarray:
    """The axes in another order, or else reversed."""
    return viewable(a).T if axes is None else _core.permute(viewable(a), axes)


permute_dims = transpose


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> ndarray:
    """Two axes exchanged."""
    x = viewable(a)
    order = list(range(x.ndim))
    first, second = axis_index(axis1, x.ndim), axis_index(axis2, x.ndim)
    order[first], order[second] = second, first
    return _core.permute(x, order)


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """The last two axes exchanged."""
    if ndim(x) < 2:
        raise ValueError(f"a matrix has two axes, and this has the shape {shape(x)}")
    return swapaxes(x, -1, -2)


def moveaxis(a: ArrayLike, source: Shape, destination: Shape) -> ndarray:
    """Some axes at new positions, with the others in their old order."""
    x = viewable(a)
    moved, positions = axis_indices(source, x.ndim), axis_indices(destination, x.ndim)
    if len(moved) != len(positions):
        raise ValueError(f"the axes {source} cannot move to the positions {destination}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for position, axis in sorted(zip(positions, moved, strict=True)):
        order.insert(position, axis)
    return _core.permute(x, order)


def expand_dims(a: ArrayLike, /, axis: Shape) -> ndarray:
    """New axes of length 1, at these positions in the result."""
    x = viewable(a)
    rank = x.ndim + len(integers(axis))
    added = axis_indices(axis, rank)
    return x[tuple(None if position in added else slice(None) for position in range(rank)) or ...]


def squeeze(a: ArrayLike, /, axis: Axis = None) -> ndarray:
    """Without those axes of length 1, or else without all of them."""
    return _core.squeeze(viewable(a), axis)


def _at_least(arrays: tuple[ArrayLike, ...], keys: list[tuple[Any, ...]]) -> Any:
    """`keys` has the index that adds axes to an array of each rank that is too low."""
    results = [x[keys[x.ndim]] if x.ndim < len(keys) else x for x in map(viewable, arrays)]
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arrays: ArrayLike) -> Any:
    """Each array with at least one axis."""
    return _at_least(arrays, [(None,)])


def atleast_2d(*arrays: ArrayLike) -> Any:
    """Each array with at least two axes. A vector becomes a row."""
    return _at_least(arrays, [(None, None), (None,)])


def atleast_3d(*arrays: ArrayLike) -> Any:
    """Each array with at least three axes."""
    return _at_least(arrays, [(None, None, None), (None, ..., None), (..., None)])


def broadcast_to(array: ArrayLike, /, shape: Shape) -> ndarray:
    """A read-only view, broadcast to `shape`."""
    return _core.broadcast_to(viewable(array), shape)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[ndarray, ...]:
    """The arrays, broadcast to their common shape."""
    all_ = [viewable(x) for x in arrays]
    common = broadcast_shapes(*(x.shape for x in all_))
    return tuple(x if x.shape == common else _core.broadcast_to(x, common) for x in all_)


def flip(m: ArrayLike, /, axis: Axis = None) -> ndarray:
    """The elements in reverse order along those axes, or else along all."""
    return _core.flip(viewable(m), axis)


def fliplr(m: ArrayLike) -> ndarray:
    """The columns in reverse order."""
    return flip(m, 1)


def flipud(m: ArrayLike) -> ndarray:
    """The rows in reverse order."""
    return flip(m, 0)


def rot90(m: ArrayLike, k: int = 1, axes: tuple[int, int] = (0, 1)) -> ndarray:
    """Rotated `k` times by 90 degrees, from the first of `axes` toward the second."""
    x = viewable(m)
    first, second = axis_indices(axes, x.ndim)
    for _ in range(k % 4):
        x = swapaxes(flip(x, second), first, second)
    return x


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A read-only view of a diagonal, along a last axis that takes the place of those two."""
    view = _core.diagonal(moveaxis(a, (axis1, axis2), (-2, -1)), offset)
    _core.make_read_only(view)
    return view


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[ndarray, ...]:
    """The views at each index of `axis`."""
    return tuple(moveaxis(x, axis, 0))


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Splits into views at the given indices, or into that many sections of nearly equal length."""
    x = viewable(ary)
    axis = axis_index(axis, x.ndim)
    if ndim(indices_or_sections) > 0:
        bounds = [0, *integers(indices_or_sections), x.shape[axis]]
    else:
        sections = int(indices_or_sections)
        if sections <= 0:
            raise ValueError(f"there must be at least one section, not {sections}")
        length, remainder = divmod(x.shape[axis], sections)
        bounds = [length * section + min(section, remainder) for section in range(sections + 1)]
    return [along(x, axis, slice(start, stop)) for start, stop in itertools.pairwise(bounds)]


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Splits into views at the given indices, or into that many sections of equal length."""
    parts = array_split(ary, indices_or_sections, axis)
    if ndim(indices_or_sections) == 0 and parts[0].shape != parts[-1].shape:
        raise ValueError(
            f"an axis of length {shape(ary)[axis]} cannot be split into {len(parts)} equal sections"
        )
    return parts


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` into rows."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` into columns, or along a vector."""
    return split(ary, indices_or_sections, int(ndim(ary) > 1))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def may_share_memory(a: ArrayLike, b: ArrayLike, /) -> bool:
    """Whether the memory bounds of the two arrays overlap."""
    if type(a) is ndarray and type(b) is ndarray:
        return a.device == b.device and _core.may_share_memory(a, b)
    return numpy.may_share_memory(numpy.asarray(a), numpy.asarray(b))


def shares_memory(a: ArrayLike, b: ArrayLike, /) -> bool:
    """Whether the two have an element in common. On a GPU it is `may_share_memory`."""
    if any(type(x) is ndarray and x.device.ordinal is not None for x in (a, b)):
        return may_share_memory(a, b)
    return numpy.shares_memory(numpy.asarray(a), numpy.asarray(b))
