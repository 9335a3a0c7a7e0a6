"""Arrays from other objects, and of other types."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy

from . import _core
from ._arguments import array_of, is_column_major
from ._core import ndarray
from ._exchange import from_cuda_array
from ._typing import ArrayLike, DeviceLike, DTypeLike

__all__ = [
    "array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "asnumpy", "astype",
    "copy", "eval", "frombuffer", "fromiter",
]  # fmt: skip

_PLAIN = (list, tuple, numpy.ndarray, float, int)


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> ndarray:
    """`obj` as one of our arrays.

    One of ours is returned as it is, if nothing has to change. Anything else is copied, so that
    work on it can be deferred. With `copy=False` its memory is shared, and that work runs at once.
    """
    if type(obj) is ndarray:
        if dtype is not None:
            obj = _without_imaginary(obj, dtype)
    elif type(obj) in (list, tuple) and obj and type(obj[0]) is ndarray and obj[0].ndim > 0:
        if copy is False:
            raise ValueError("copy=False, but a list of arrays needs a copy")
        obj, copy = _without_imaginary(_core.join(obj, 0, True), dtype), None
    elif type(obj) not in _PLAIN and hasattr(obj, "__cuda_array_interface__"):
        obj, copy = from_cuda_array(obj, device), copy is not False
    elif dtype is not None and isinstance(obj, numpy.ndarray) and obj.dtype.kind in "cOSU":
        obj = numpy.asarray(obj, dtype, copy=False if copy is False else None)

    if order is None:
        return _core.asarray(obj, dtype, device, copy)
    result = _core.asarray(obj, dtype, device, copy)
    rows = result.T if is_column_major(order, result) else result
    if rows._is_contiguous or order in ("A", "K"):
        return result
    if copy is False:
        raise ValueError(f"copy=False, but the order {order} needs a copy")
    packed = _core.asarray(rows, None, None, True)
    return packed if rows is result else packed.T


def _without_imaginary(x: ndarray, dtype: DTypeLike) -> ndarray:
    if x.dtype.kind == "c" and dtype is not None and numpy.dtype(dtype).kind not in "cb":
        message = "casting complex numbers to a real type discards the imaginary part"
        warnings.warn(message, numpy.exceptions.ComplexWarning, stacklevel=3)
        return _core.asarray(_core.real(x), None, None, True)
    return x


asanyarray = asarray


def array(
    object: ArrayLike,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    subok: bool = False,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> ndarray:
    """A new array with the values of `object`, and at least `ndmin` axes."""
    result = asarray(object, dtype, order, device=device, copy=copy)
    if result.ndim < ndmin:
        return _core.reshape(result, (1,) * (ndmin - result.ndim) + result.shape)
    return result


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> ndarray:
    """`a` in row-major order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike = None) -> ndarray:
    """`a` in column-major order, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def asnumpy(a: ArrayLike) -> numpy.ndarray[Any, Any]:
    """A copy that is NumPy's, wherever `a` is."""
    return numpy.array(a)


def copy(a: ArrayLike, order: str | None = None) -> ndarray:
    """A copy, which is in row-major order unless another is asked for."""
    return asarray(a, None, order, copy=True)


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None
) -> ndarray:
    """`x` with another element type. Floats that no integer holds saturate, and NaN gives 0."""
    x, dtype = array_of(x), _core.checked_dtype(dtype)
    if not copy and x.dtype == dtype and device in (None, x.device):
        return x  # type: ignore[no-any-return]
    result = _core.asarray(_without_imaginary(x, dtype), dtype, device, True)
    return result[()] if x._is_scalar else result


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1) -> ndarray:
    """A vector of the values that `iter` gives."""
    return asarray(numpy.fromiter(iter, dtype, count))


def frombuffer(buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0) -> ndarray:
    """A vector over the bytes of `buffer`, on the CPU. Unaligned or swapped ones are copied."""
    return shared_or_copied(numpy.frombuffer(buffer, dtype, count, offset))


def shared_or_copied(host: numpy.ndarray[Any, Any]) -> ndarray:
    """A copy is read-only, since a write to it would not reach the memory that was asked for."""
    if host.dtype.isnative and host.flags.aligned:
        return asarray(host, copy=False)
    x = asarray(host, device="cpu")
    _core.make_read_only(x)
    return x


def eval(*arrays: ndarray) -> None:
    """Computes whatever is deferred in the arrays, and waits for it."""
    for x in arrays:
        if type(x) is not ndarray:
            raise TypeError(f"eval takes gpu_accel's arrays, not {type(x).__name__}")
        _core.evaluate(x)
    for x in arrays:
        if x.device.ordinal is not None:
            x.device.synchronize()
