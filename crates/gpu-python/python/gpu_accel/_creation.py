"""New arrays: filled, evenly spaced, and matrices of a pattern."""

import builtins
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._arguments import array_of, integers, is_column_major, promoted
from ._conversion import asarray, astype
from ._core import ndarray
from ._elementwise import floor, log10, sign
from ._shapes import moveaxis, ravel
from ._typing import ArrayLike, DeviceLike, DTypeLike, Shape

__all__ = [
    "arange", "diag", "diagflat", "empty", "empty_like", "eye", "full", "full_like", "geomspace",
    "identity", "linspace", "logspace", "ones", "ones_like", "tri", "tril", "triu", "vander",
    "zeros", "zeros_like",
]  # fmt: skip


def zeros(
    shape: Shape, dtype: DTypeLike = None, order: str | None = None, *, device: DeviceLike = None
) -> ndarray:
    """An array of zeros."""
    if order is not None and is_column_major(order):
        return ndarray(integers(shape)[::-1], dtype, device=device).T
    return _core.zeros(shape, dtype, device=device)


def empty(
    shape: Shape, dtype: DTypeLike = None, order: str | None = None, *, device: DeviceLike = None
) -> ndarray:
    """An array whose values are not to be relied on."""
    return zeros(shape, dtype, order, device=device)


def ones(
    shape: Shape, dtype: DTypeLike = None, order: str | None = None, *, device: DeviceLike = None
) -> ndarray:
    """An array of ones."""
    return full(shape, True, float if dtype is None else dtype, order, device=device)


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """An array with `fill_value`, which broadcasts, everywhere."""
    if dtype is None:
        dtype = _core.asarray(fill_value, None, "cpu", None).dtype
    if isinstance(fill_value, bool | int) and not is_column_major(order):
        return _core.full(shape, fill_value, dtype, device)
    result = zeros(shape, dtype, order, device=device)
    result[...] = fill_value
    return result


def _like(x: ArrayLike, dtype: DTypeLike, shape: Shape | None, device: DeviceLike) -> Any:
    if type(x) is ndarray:
        device = x.device if device is None else device
    elif not isinstance(x, numpy.ndarray):
        x = asarray(x)
    elif dtype is None:
        dtype = x.dtype.newbyteorder("=")
    return x.shape if shape is None else shape, x.dtype if dtype is None else dtype, device


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """`full`, with the shape, type and device of `x` unless others are given."""
    shape, dtype, device = _like(x, dtype, shape, device)
    return full(shape, fill_value, dtype, order, device=device)


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = None,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """`zeros`, with the shape, type and device of `x` unless others are given."""
    shape, dtype, device = _like(x, dtype, shape, device)
    return zeros(shape, dtype, order, device=device)


empty_like = zeros_like


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str | None = None,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """`ones`, with the shape, type and device of `x` unless others are given."""
    return full_like(x, True, dtype, order, shape, device=device)


def arange(
    start: Any = 0,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """`start`, `start + step`, … up to but not including `stop`. One argument is the stop."""
    if stop is None:
        start, stop = 0, start
    step = 1 if step is None else step
    if dtype is None:
        kinds = (_core.common_dtype([number]).kind for number in (start, stop, step))
        dtype = numpy.float64 if builtins.any(kind in "fc" for kind in kinds) else numpy.int64
    return _core.arange(start, stop, step, dtype, device)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced numbers from `start` toward `stop`, which is the last if `endpoint`."""
    exact = _core.common_dtype([start, stop, 0.0])
    gaps = num.__index__() - bool(endpoint)
    if numpy.ndim(start) == numpy.ndim(stop) == 0:
        values = _core.linspace(start, stop, num, bool(endpoint), exact, device)
    else:
        start, stop, _ = promoted(start, stop, 0.0)
        counts = arange(num, dtype=exact, device=start.device)
        values = (
            counts[(...,) + (None,) * max(start.ndim, stop.ndim)] * ((stop - start) / max(gaps, 1))
            + start
        )
        if endpoint and gaps > 0:
            values[-1] = stop
        values = moveaxis(values, 0, axis)
    if dtype is not None:
        values = astype(
            floor(values) if numpy.dtype(dtype).kind in "iu" else values, dtype, copy=False
        )
    if retstep:
        start, stop, _ = promoted(start, stop, 0.0)
        return values, (stop - start) / gaps if gaps > 0 else numpy.nan
    return values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> ndarray:
    """`base` to the powers that `linspace` gives."""
    values: ndarray = base ** linspace(start, stop, num, endpoint, axis=axis)
    return values if dtype is None else astype(values, dtype)


def geomspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, dtype: DTypeLike = None
) -> ndarray:
    """`num` numbers from `start` toward `stop`, each the same multiple of the one before."""
    if start == 0 or stop == 0:
        raise ValueError("a geometric sequence cannot include zero")
    unit = sign(start)
    values = logspace(log10(start / unit), log10(stop / unit), num, endpoint) * unit
    values[:1] = start
    if endpoint and num > 1:
        values[-1] = stop
    return values if dtype is None else astype(values, dtype)


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """A matrix with ones on the diagonal that is `k` above the main one."""
    return _core.eye(N, N if M is None else M, k, float if dtype is None else dtype, device)


def identity(n: SupportsIndex, dtype: DTypeLike = None) -> ndarray:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def diag(v: ArrayLike, k: int = 0) -> ndarray:
    """The `k`th diagonal of a matrix, or the matrix that has a vector for that."""
    v = array_of(v)
    if v.ndim == 2:
        return v.diagonal(k)  # type: ignore[no-any-return]
    if v.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not the shape {v.shape}")
    result = zeros((v.size + abs(k),) * 2, v.dtype, device=v.device)
    _core.diagonal(result, k)[...] = v
    return result


def diagflat(v: ArrayLike, k: int = 0) -> ndarray:
    """The matrix with all the elements of `v` on its `k`th diagonal."""
    return diag(ravel(v), k)


def _as_matrices(m: ArrayLike) -> ndarray:
    x = array_of(m)
    return _core.broadcast_to(x, x.shape * 2) if x.ndim == 1 else x


def tril(m: ArrayLike, /, k: int = 0) -> ndarray:
    """A copy with zeros above the `k`th diagonal of each matrix."""
    return _core.tril(_as_matrices(m), k)


def triu(m: ArrayLike, /, k: int = 0) -> ndarray:
    """A copy with zeros below the `k`th diagonal of each matrix."""
    return _core.triu(_as_matrices(m), k)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float) -> ndarray:
    """A matrix with ones on and below its `k`th diagonal."""
    return tril(ones((N, N if M is None else M), dtype), k)


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> ndarray:
    """The matrix whose `N` columns are powers of the vector `x`."""
    x = array_of(x)
    if x.ndim != 1:
        raise ValueError(f"vander takes a vector, not the shape {x.shape}")
    dtype = numpy.promote_types(x.dtype, int)
    powers = arange(x.size if N is None else N, dtype=dtype, device=x.device)
    return x[:, None] ** (powers if increasing else powers[::-1])  # type: ignore[no-any-return]
