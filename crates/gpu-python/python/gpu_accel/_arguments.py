"""Arguments that many functions share: `axis`, `order` and `out`."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _core
from ._core import ndarray
from ._typing import ArrayLike, Axis, DTypeLike


def array_of(x: ArrayLike) -> ndarray:
    """One of our arrays or scalars as it is, and a copy of anything else."""
    if type(x) is ndarray:
        return x
    from ._conversion import asarray

    return asarray(x)


def beside(x: ArrayLike, neighbour: ndarray, dtype: Any = None) -> ndarray:
    """`x` as an array on the device of `neighbour`."""
    if type(x) is ndarray and not x._is_scalar:
        return _core.asarray(x, dtype, None, None)
    return _core.asarray(x, dtype, neighbour.device, None)


def promoted(*operands: ArrayLike) -> list[ndarray]:
    """The operands as arrays of one type and device. A Python number takes the others' type."""
    dtype = _core.common_dtype(operands)
    devices = (x.device for x in operands if type(x) is ndarray)
    device = max(devices, key=lambda device: device.ordinal is not None, default=None)
    return [_core.asarray(x, dtype, device, None) for x in operands]


def integers(values: Any) -> tuple[int, ...]:
    """One integer or several."""
    if isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0:
        return tuple(map(operator.index, values))
    return (operator.index(values),)


def axis_index(axis: SupportsIndex, ndim: int) -> int:
    return normalize_axis_index(operator.index(axis), ndim)


def axis_indices(axis: Axis, ndim: int) -> tuple[int, ...]:
    """The axes, counted from the first. None means all."""
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(integers(axis), ndim)


def along(x: ndarray, axis: int, key: Any) -> ndarray:
    """`x[:, …, key]`, with the key at an `axis` that is not negative."""
    return x[(slice(None),) * axis + (key,)]


def flat_or_axis(x: ArrayLike, axis: SupportsIndex | None) -> tuple[ndarray, int]:
    """Without an axis, a function works on the flattened array."""
    x = array_of(x)
    if axis is None or x.ndim == 0:
        return _core.reshape(x, -1 if x.size else 0), axis_index(axis or 0, 1)
    return x, axis_index(axis, x.ndim)


def is_column_major(order: str | None, x: ndarray | None = None) -> bool:
    """Whether `order` asks for Fortran's. Under "A" that depends on `x`."""
    if order not in (None, "C", "F", "A", "K", "c", "f"):
        raise ValueError(f"order is {order!r}, and must be C, F, A or K")
    if order == "A" and x is not None:
        return x.T._is_contiguous and not x._is_contiguous
    return order in ("F", "f")


def writable(out: Any, name: str = "out") -> ndarray:
    """An array to write to. One of NumPy's is shared, and not copied."""
    if isinstance(out, numpy.ndarray):
        return _core.asarray(out, None, None, False)
    if type(out) is not ndarray:
        raise TypeError(f"{name} must be an array, not {type(out).__name__}")
    return out


def into(out: Any, result: ndarray) -> ndarray:
    """The result, or `out` once the result is in it."""
    if out is None:
        return result
    target = writable(out)
    if target.shape != result.shape:
        raise ValueError(f"out has the shape {target.shape}, and the result {result.shape}")
    target[...] = beside(result, target) if result._is_scalar else result.to_device(target.device)
    return out  # type: ignore[no-any-return]


def accumulated(a: ArrayLike, dtype: DTypeLike, out: Any) -> Any:
    """`a` in the type that a reduction works in: `dtype`, or else one that holds that of `out`."""
    if dtype is None and not hasattr(out, "dtype"):
        return a
    x = array_of(a)
    return x.astype(numpy.promote_types(x.dtype, out.dtype) if dtype is None else dtype, copy=False)
