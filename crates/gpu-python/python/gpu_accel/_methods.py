"""The methods of `ndarray` that are written in Python. `_core.pyi` declares them."""

import math
import sys
from collections.abc import Iterator
from types import GenericAlias, ModuleType
from typing import Any

import numpy

from . import (
    _conversion,
    _core,
    _dispatch,
    _elementwise,
    _exchange,
    _files,
    _joining,
    _products,
    _reductions,
    _selection,
    _shapes,
    _sorting,
)
from ._arguments import beside
from ._core import ndarray
from ._typing import ArrayLike, DeviceLike, DTypeLike

_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Flags:
    """How an array's elements lie, and whether they can be written."""

    def __init__(self, x: ndarray) -> None:
        self._array = x
        self.c_contiguous = self.contiguous = x._is_contiguous
        self.f_contiguous = x.T._is_contiguous

    @property
    def writeable(self) -> bool:
        return self._array._is_writable

    @writeable.setter
    def writeable(self, wanted: bool) -> None:
        if not wanted:
            _core.make_read_only(self._array)
        elif not self.writeable:
            raise ValueError("a read-only array cannot be made writable; copy it")

    def __getitem__(self, name: str) -> bool:
        full = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}.get(name, name.lower())
        return bool(getattr(self, full))


class Flat:
    """An array's elements by their positions in row-major order."""

    def __init__(self, x: ndarray) -> None:
        self._array = x

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[ndarray]:
        return iter(self._array.ravel())

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> Any:
        return numpy.array(self._array.ravel(), dtype)

    def __getitem__(self, key: Any) -> ndarray:
        return self._array.ravel()[key].copy()

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        x, flat = self._array, self._array.ravel()
        if numpy.ndim(values) > 0:
            values = _joining.resize(beside(values, x), flat[key].shape)
        flat[key] = values
        if not x._is_contiguous:
            x[...] = flat.reshape(x.shape)


def _one_or_all(values: tuple[Any, ...]) -> Any:
    """Both `x.reshape(2, 3)` and `x.reshape((2, 3))` are allowed."""
    return values[0] if len(values) == 1 else values


class Methods:
    """Only a list. Its entries become those of `ndarray`, which is what `self` is."""

    __array_priority__ = 100.0
    __array__ = _exchange.to_numpy
    __array_ufunc__ = _dispatch.array_ufunc
    __array_function__ = _dispatch.array_function
    __class_getitem__: Any = classmethod(GenericAlias)
    __cuda_array_interface__ = property(_exchange.cuda_array_interface)
    __dlpack__ = _exchange.to_dlpack
    __dlpack_device__ = _exchange.dlpack_device
    __reduce_ex__ = _exchange.reduce_for_pickle
    __divmod__ = _elementwise.divmod

    all, any = _reductions.all, _reductions.any
    argmax, argmin = _reductions.argmax, _reductions.argmin
    cumprod, cumsum = _reductions.cumprod, _reductions.cumsum
    max, min, prod, sum = _reductions.max, _reductions.min, _reductions.prod, _reductions.sum
    mean, std, var = _reductions.mean, _reductions.std, _reductions.var
    argpartition, argsort = _sorting.argpartition, _sorting.argsort
    searchsorted = _sorting.searchsorted
    choose, nonzero = _selection.choose, _selection.nonzero
    put, take = _selection.put, _selection.take
    diagonal, ravel = _shapes.diagonal, _shapes.ravel
    squeeze, swapaxes = _shapes.squeeze, _shapes.swapaxes
    clip, round = _elementwise.clip, _elementwise.round
    dot, trace = _products.dot, _products.trace
    repeat = _joining.repeat
    tofile = _files.tofile

    mT = property(_shapes.matrix_transpose)
    flags = property(Flags)
    flat = property(Flat, lambda self, values: Flat(self).__setitem__(slice(None), values))
    real = property(_elementwise.real, lambda self, values: self.real.__setitem__(..., values))
    imag = property(_elementwise.imag, lambda self, values: self.imag.__setitem__(..., values))
    itemsize = property(lambda self: self.dtype.itemsize, doc="The bytes in one element.")
    nbytes = property(lambda self: self.size * self.dtype.itemsize, doc="The bytes in all of them.")

    def __array_namespace__(self: Any, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in _VERSIONS:
            raise ValueError(
                f"{api_version!r} is not a version of the standard up to {_VERSIONS[-1]}"
            )
        return sys.modules["gpu_accel"]

    def __iter__(self: Any) -> Iterator[ndarray]:
        if self.ndim == 0:
            raise TypeError("an array of rank 0 cannot be iterated over")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self: Any, value: ArrayLike) -> bool:
        return bool(numpy.any(self == value))

    def __complex__(self: Any) -> complex:
        if self.ndim > 0:
            raise TypeError(
                f"only an array of rank 0 is a Python number, not the shape {self.shape}"
            )
        return complex(_core.item(self))

    def __pos__(self: Any) -> ndarray:
        return _elementwise.positive(self)

    def __rdivmod__(self: Any, other: ArrayLike) -> tuple[ndarray, ndarray]:
        return _elementwise.divmod(other, self)

    def __imatmul__(self: Any, other: ArrayLike) -> ndarray:
        return _products.matmul(self, other, self)

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        return int(self.round()) if ndigits is None else self.round(ndigits)

    def __floor__(self: Any) -> int:
        return int(_elementwise.floor(self))

    def __ceil__(self: Any) -> int:
        return int(_elementwise.ceil(self))

    def __trunc__(self: Any) -> int:
        return int(self)

    def __sizeof__(self: Any) -> int:
        """Dask spills by this. Deferred work is done first, since it holds its inputs' memory."""
        _core.evaluate(self)
        steps = zip(self.shape, self.strides, strict=True)
        stored = math.prod(length if stride else min(length, 1) for length, stride in steps)
        return int(object.__sizeof__(self) + stored * self.itemsize)

    def __copy__(self: Any) -> ndarray:
        return self.copy()  # type: ignore[no-any-return]

    def __deepcopy__(self: Any, memo: Any) -> ndarray:
        return self.copy()  # type: ignore[no-any-return]

    def __repr__(self: Any) -> str:
        text = repr(_printable(self))
        if self.device.ordinal is None:
            return text
        return f"{text[:-1]}, device='{self.device}')"

    def __str__(self: Any) -> str:
        return str(_printable(self))

    def __format__(self: Any, spec: str) -> str:
        return format(_printable(self), spec)

    def to_device(self: Any, device: DeviceLike, /, *, stream: None = None) -> ndarray:
        """The array itself if it is on `device`, and otherwise a copy there."""
        if stream is not None:
            raise ValueError("gpu_accel orders its own work, so stream must be None")
        return _core.asarray(self, None, device, None)

    def get(self: Any) -> Any:
        """A copy that is NumPy's, as under CuPy."""
        return _conversion.asnumpy(self)

    def astype(
        self: Any,
        dtype: DTypeLike,
        order: str | None = None,
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> ndarray:
        """The values with another element type."""
        if casting != "unsafe" and not numpy.can_cast(self.dtype, dtype, casting):
            raise TypeError(
                f"the rule {casting!r} cannot cast {self.dtype} to {numpy.dtype(dtype)}"
            )
        result = _conversion.astype(self, dtype, copy=copy)
        return result if order is None else _conversion.asarray(result, order=order)

    def copy(self: Any, order: str | None = None) -> ndarray:
        """A copy, which is in row-major order unless another is asked for."""
        if self._is_scalar:
            return _core.cast(self, self.dtype)
        return _core.copy(self) if order is None else _conversion.copy(self, order)

    def view(self: Any, dtype: DTypeLike = None) -> ndarray:
        """A view of the same bits as another type. One of booleans as numbers is read-only."""
        x = _shapes.viewable(self)
        dtype = x.dtype if dtype is None or dtype is ndarray else _core.checked_dtype(dtype)
        if dtype == x.dtype:
            return x[...]
        if dtype.kind == "b":
            raise TypeError(f"not every {x.dtype} is a boolean, so there is no view; use astype")
        if dtype.itemsize == x.itemsize and x.dtype != bool:
            return _core.reinterpret(x, dtype)
        view = _exchange.view_of_bytes(x, dtype)
        if x.dtype == bool:
            _core.make_read_only(view)
        return view

    def reshape(
        self: Any, *shape: Any, order: str | None = None, copy: bool | None = None
    ) -> ndarray:
        """The same elements under another shape. One length may be -1."""
        if order is None and copy is None and not self._is_scalar:
            return _core.reshape(self, shape[0] if len(shape) == 1 else shape)
        return _shapes.reshape(self, _one_or_all(shape), order, copy=copy)

    def transpose(self: Any, *axes: Any) -> ndarray:
        """A view with the axes in another order, or else reversed."""
        return _shapes.transpose(self, _one_or_all(axes) if axes else None)

    def flatten(self: Any, order: str | None = None) -> ndarray:
        """A copy of the elements as a vector."""
        return _shapes.ravel(self, order).copy()

    def conj(self: Any) -> ndarray:
        """The complex conjugate."""
        return _core.conj(self)

    conjugate = conj

    def compress(
        self: Any, condition: ArrayLike, axis: int | None = None, out: Any = None
    ) -> ndarray:
        """The entries of `axis` where the vector `condition` holds."""
        return _selection.compress(condition, self, axis, out)

    def fill(self: Any, value: ArrayLike) -> None:
        """Sets every element."""
        self[...] = value

    def sort(
        self: Any, axis: int = -1, kind: str | None = None, *, stable: bool | None = None
    ) -> None:
        """Sorts in place."""
        self[...] = _core.sort(self, axis)

    def partition(self: Any, kth: Any, axis: int = -1) -> None:
        """Partitions in place."""
        self[...] = _sorting.partition(self, kth, axis)

    def item(self: Any, *index: Any) -> Any:
        """An element as a Python number: the only one, or that at a flat or a full index."""
        if not index:
            return _core.item(self)
        key = _one_or_all(index)
        return _core.item((self if isinstance(key, tuple) else self.ravel())[key])

    def is_integer(self: Any) -> bool:
        """Whether a real scalar is a whole number."""
        return float(_number(self, "is_integer", "iuf")).is_integer()

    def as_integer_ratio(self: Any) -> tuple[int, int]:
        """The fraction in lowest terms that equals a real scalar."""
        return _number(self, "as_integer_ratio", "iuf").as_integer_ratio()  # type: ignore[no-any-return]

    def bit_count(self: Any) -> int:
        """How many bits are set in the absolute value of an integer scalar."""
        return int(_number(self, "bit_count", "iu")).bit_count()

    def tolist(self: Any) -> Any:
        """The elements as nested lists of Python's numbers."""
        return _core.item(self) if self.ndim == 0 else numpy.asarray(self).tolist()

    def tobytes(self: Any, order: Any = "C") -> bytes:
        """The bytes of the elements."""
        return numpy.asarray(self).tobytes(order)


def _number(x: ndarray, method: str, kinds: str) -> Any:
    """The Python number, for a method that only scalars of those kinds have."""
    if x.ndim > 0 or x.dtype.kind not in kinds:
        raise TypeError(f"{method} is not for {x.dtype} of the shape {x.shape}")
    return _core.item(x)


def _printable(x: ndarray) -> Any:
    """What NumPy prints in the array's place."""
    return x.dtype.type(_core.item(x)) if x._is_scalar else numpy.asarray(x)


def attach() -> None:
    """Gives `ndarray` these methods."""
    implicit = {
        "__module__",
        "__doc__",
        "__dict__",
        "__weakref__",
        "__firstlineno__",
        "__static_attributes__",
    }
    for name, member in vars(Methods).items():
        if name not in implicit:
            setattr(ndarray, name, member)
