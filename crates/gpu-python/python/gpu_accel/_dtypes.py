"""Questions about element types. The types themselves are NumPy's."""

from typing import Any

import numpy

from . import _core
from ._core import Device, ndarray
from ._typing import ArrayLike, DeviceLike, DTypeLike

__all__ = [
    "can_cast", "finfo", "iinfo", "iscomplexobj", "isdtype", "isrealobj", "isscalar", "result_type",
]  # fmt: skip

_NAMES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
)


def _type_of(x: Any) -> Any:
    return x.dtype if isinstance(x, ndarray | numpy.ndarray | numpy.generic) else x


def result_type(*arrays_and_dtypes: Any) -> numpy.dtype[Any]:
    """The type of a result of all of these."""
    return numpy.result_type(*map(_type_of, arrays_and_dtypes))


def can_cast(from_: Any, to: DTypeLike, /, casting: Any = "safe") -> bool:
    """Whether the rule `casting` allows that conversion."""
    return numpy.can_cast(_type_of(from_), to, casting)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether `dtype` is of a `kind` such as "real floating", or of one of a tuple of them."""
    return numpy.isdtype(dtype, kind)


def isscalar(element: Any) -> bool:
    """Whether it is a number, and not an array."""
    return element._is_scalar if type(element) is ndarray else numpy.isscalar(element)


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether its type is complex."""
    return x.dtype.kind == "c" if type(x) is ndarray else numpy.iscomplexobj(x)


def isrealobj(x: ArrayLike) -> bool:
    """Whether its type is not complex."""
    return not iscomplexobj(x)


class finfo:
    """The limits of a floating-point type, as Python's numbers."""

    def __init__(self, type: Any, /) -> None:
        info = numpy.finfo(_type_of(type))
        self.dtype: numpy.dtype[Any] = info.dtype
        self.bits, self.nmant, self.precision = int(info.bits), int(info.nmant), int(info.precision)
        self.minexp, self.maxexp = int(info.minexp), int(info.maxexp)
        self.eps, self.epsneg = float(info.eps), float(info.epsneg)
        self.min, self.max = float(info.min), float(info.max)
        self.tiny = self.smallest_normal = float(info.smallest_normal)
        self.smallest_subnormal = float(info.smallest_subnormal)
        self.resolution = float(info.resolution)

    def __repr__(self) -> str:
        return repr(numpy.finfo(self.dtype))


def iinfo(type: Any, /) -> Any:
    """The limits of an integer type."""
    return numpy.iinfo(_type_of(type))


class _Devices(tuple[Device, ...]):
    """The standard's 2025.12 gives a tuple where its 2024.12 gives a list. This joins with
    either."""

    def __add__(self, others: Any) -> Any:
        return [*self, *others] if isinstance(others, list) else super().__add__(others)


class NamespaceInfo:
    """What the array API standard lets a library ask of the namespace."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        return _core.devices()[0]

    def devices(self) -> tuple[Device, ...]:
        return _Devices(dict.fromkeys([*_core.devices(), Device("cpu")]))

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, numpy.dtype[Any]]:
        return {
            "real floating": numpy.dtype(numpy.float64),
            "complex floating": numpy.dtype(numpy.complex128),
            "integral": numpy.dtype(numpy.int64),
            "indexing": numpy.dtype(numpy.int64),
        }

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, numpy.dtype[Any]]:
        every = {name: numpy.dtype(name) for name in _NAMES.split()}
        return {
            name: dtype for name, dtype in every.items() if kind is None or isdtype(dtype, kind)
        }
