"""Numbers taken apart into their bits, and put together from them."""

from typing import SupportsIndex

import numpy

from . import _core
from ._arguments import array_of, beside, flat_or_axis
from ._core import ndarray
from ._elementwise import _composed, _inexact, _where, isfinite
from ._shapes import moveaxis
from ._typing import ArrayLike

__all__ = ["frexp", "ldexp", "packbits", "unpackbits"]

# Where a float64 has its exponent, and what that field holds for 1.0.
_SHIFT, _FIELD, _BIAS = 52, 0x7FF, 1023


def _real_floats(name: str, x: ArrayLike) -> ndarray:
    floats = _inexact(x)
    if floats.dtype.kind == "c":
        raise TypeError(f"{name}: the element type {floats.dtype} is not supported")
    return floats


def _power_of_two(exponent: ndarray) -> ndarray:
    return ((exponent + _BIAS) << _SHIFT).view(float)


def frexp(x: ArrayLike, /) -> tuple[ndarray, ndarray]:
    """The fraction, of a size from 0.5 to below 1, and the power of two whose product is `x`."""
    floats = _real_floats("frexp", x)
    wide = floats.astype(float)
    # This makes subnormal numbers normal.
    is_tiny = abs(wide) < 2.0**-1000
    bits = _core.select(is_tiny, wide * 2.0**64, wide).view(numpy.int64)
    exponent = ((bits >> _SHIFT) & _FIELD) - (_BIAS - 1) - 64 * is_tiny
    fraction = ((bits & ~(_FIELD << _SHIFT)) | ((_BIAS - 1) << _SHIFT)).view(float)
    has_parts = isfinite(wide) & (wide != 0)
    return (
        _where(has_parts, fraction, wide).astype(floats.dtype),
        _where(has_parts, exponent, 0).astype(numpy.int32),
    )


@_composed
def ldexp(x1: ArrayLike, x2: ArrayLike) -> ndarray:
    """x1 * 2**x2, rounded once."""
    powers = array_of(x2)
    if powers.dtype.kind not in "iub":
        raise TypeError(f"ldexp: the powers are integers, not {powers.dtype}")
    floats = _real_floats("ldexp", beside(x1, powers))
    fraction, own = frexp(floats.astype(float))
    total = (beside(x2, floats).clip(-4000, 4000).astype(int) + own).clip(-1100, 1100)
    # Each half is a power that a float holds, and the first product is exact.
    half = total // 2
    return (fraction * _power_of_two(half) * _power_of_two(total - half)).astype(floats.dtype)


def _shifts(bitorder: str, x: ndarray) -> ndarray:
    """The place in a byte of each of eight bits in a row."""
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder is {bitorder!r}, and must be big or little")
    return beside(sorted(range(8), reverse=bitorder == "big"), x, numpy.uint8)


def _with_length(x: ndarray, length: int) -> ndarray:
    """With the last axis cut short, or filled up with zeros."""
    result = ndarray((*x.shape[:-1], length), x.dtype, device=x.device)
    result[..., : x.shape[-1]] = x[..., :length]
    return result


def packbits(a: ArrayLike, /, axis: SupportsIndex | None = None, bitorder: str = "big") -> ndarray:
    """A byte for every eight elements along `axis`, with a bit set for each that is not zero."""
    x, axis = flat_or_axis(a, axis)
    if x.dtype.kind not in "iub":
        raise TypeError(f"packbits takes integers or booleans, not {x.dtype}")
    count = -(-x.shape[axis] // 8)
    bits = _with_length(moveaxis(x != 0, axis, -1), 8 * count)
    eights = bits.reshape(*bits.shape[:-1], count, 8) << _shifts(bitorder, x)
    return moveaxis(eights.sum(-1, numpy.uint8), -1, axis)


def unpackbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    count: int | None = None,
    bitorder: str = "big",
) -> ndarray:
    """The bits of the bytes along `axis`: all, or `count` of them, or all but the last `-count`."""
    x, axis = flat_or_axis(a, axis)
    if x.dtype != numpy.uint8:
        raise TypeError(f"unpackbits takes uint8, not {x.dtype}")
    eights = (moveaxis(x, axis, -1)[..., None] >> _shifts(bitorder, x)) & 1
    bits = eights.reshape(*eights.shape[:-2], 8 * x.shape[axis])
    if count is not None:
        if count < -bits.shape[-1]:
            raise ValueError(f"{-count} bits cannot be left off {bits.shape[-1]}")
        bits = _with_length(bits, count if count >= 0 else bits.shape[-1] + count)
    return moveaxis(bits, -1, axis)
